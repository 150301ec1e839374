// Each view has an address in the fragment, such as `#/chat/discuss?id=7`, so the app can be mounted anywhere.

import { redraw, state } from "./state.js";

export function href(view, name, query = {}) {
  const pairs = Object.entries(query).flatMap(([key, value]) => [value ?? []].flat().map((each) => [key, each]));
  const search = String(new URLSearchParams(pairs.filter(([, value]) => value !== "")));
  return `#/${view}${name ? `/${encodeURIComponent(name)}` : ""}${search && `?${search}`}`;
}

export const isChat = (method) => method.has_memory && method.message !== null;
export const methodHref = (method, query) => href(isChat(method) ? "chat" : "call", method.name, query);

function parsed(hash) {
  const [, view = "", name = "", search] = hash.match(/^#\/([^/?]*)(?:\/([^?]*))?(?:\?(.*))?$/) ?? [];
  const decoded = new URLSearchParams(`name=${name}`).get("name"); // Unlike decodeURIComponent, it never throws.
  return { hash, view, name: decoded, query: new URLSearchParams(search) };
}

/** Show what the address bar says, with all that was read before due to be read again. */
export function arrive() {
  for (const entry of state.fetched.values()) entry.isStale = true;
  redraw({ address: parsed(location.hash), isMenuOpen: false, dialog: null, focus: "main" });
}

export function go(hash) {
  if (hash !== location.hash) history.pushState(null, "", hash);
  arrive();
}

/** For another address of the view that is shown. The focus stays where it is. */
export function amend(hash, { isStep = false } = {}) {
  history[isStep ? "pushState" : "replaceState"](null, "", hash);
  redraw({ address: parsed(hash) });
}
