// Signing in, and keeping up with the server while the page is open.

import { arrive } from "./address.js";
import { refresh, request } from "./api.js";
import { keepUp, refreshWaiting, stopReading } from "./runs.js";
import { begin, persist, redraw, state } from "./state.js";

const POLL_MS = 1500;
const tabs = new BroadcastChannel(`playground ${location.pathname}`);

export async function signIn(token) {
  if (!/^[ -~]*$/.test(token ?? "")) return redraw({ signIn: "A token has only ASCII letters, digits and signs." });
  state.token = token;
  persist();
  try {
    const about = await request("playground/api/about");
    if (token !== state.token) return;
    begin(about);
    redraw({ signIn: null, isOffline: false, focus: "main" });
    await refreshWaiting();
  } catch (error) {
    if (error.status === 0) redraw({ isOffline: true });
    else if (error.status !== 401) redraw({ signIn: error.message });
  }
}

export function signOut() {
  state.token = ""; // Not null, for which a reload would ask the other tabs.
  begin(null);
  redraw({ signIn: "", focus: "main" });
}

/** The token of a link such as `#token=…`. It is taken out of the history, and the view stays as it was. */
function takeToken() {
  const token = location.hash.match(/^#token=(.+)/) && new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) history.replaceState(null, "", state.address?.hash || location.pathname);
  return token;
}

/** So that a link which is opened in a new tab works, though no token is kept beyond its tab. */
function tokenOfAnotherTab() {
  return new Promise((resolve) => {
    tabs.addEventListener("message", ({ data }) => data.token && resolve(data.token));
    tabs.postMessage({ wantsToken: true });
    setTimeout(() => resolve(null), 150);
  });
}

async function poll() {
  if (state.signIn !== null || document.hidden) return;
  if (!state.about) return state.isOffline && signIn(state.token);
  try {
    await refreshWaiting();
    if (state.isOffline) {
      state.about = await request("playground/api/about"); // It may have come back with new code.
      state.isOffline = false;
      refresh();
    }
    keepUp();
  } catch (error) {
    if (error.status !== 0) return;
    stopReading(() => true); // A server that is shutting down waits for its open streams.
    redraw({ isOffline: true });
  }
}

export async function startSession() {
  tabs.onmessage = ({ data }) => data.wantsToken && state.signIn === null && tabs.postMessage({ token: state.token });
  addEventListener("hashchange", () => {
    const token = takeToken();
    arrive();
    if (token) signIn(token);
  });
  addEventListener("pagehide", persist);
  addEventListener("focus", () => refresh()); // A window beside this one may have changed what it shows.
  document.addEventListener("visibilitychange", () => {
    if (!document.hidden) return refresh();
    persist();
    stopReading((reply) => reply.reading); // All tabs share the browser's six connections to the server.
  });
  const token = takeToken();
  arrive();
  await signIn(token ?? state.token ?? (await tokenOfAnotherTab()));
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    await poll();
  }
}
