// The navigation: the methods, the other views, and the conversations or latest runs of the method on view.

import { arrive, href, isChat, methodHref } from "../address.js";
import { fetched } from "../api.js";
import { isSame } from "../json.js";
import { signOut } from "../session.js";
import { methodNamed, redraw, state } from "../state.js";
import { button, h, hint, icon } from "./elements.js";
import { when } from "./formats.js";

const PAGE = 30;

const item = (target, isCurrent, ...content) =>
  h(
    "li",
    { key: target },
    h(
      "a.item",
      {
        href: target,
        "aria-current": isCurrent ? "page" : undefined,
        onClick: () => target === location.hash && arrive(),
      },
      ...content,
    ),
  );

export function sidebarView() {
  const [{ title, caller, methods, has_evals }, { view, name }] = [state.about, state.address];
  const current = ["chat", "call"].includes(view) && methodNamed(name);
  const waiting = state.waiting?.filter((run) => run.requests.length).length;
  const methodItem = (method) =>
    item(
      methodHref(method),
      method === current,
      icon(method.edges ? "flow" : isChat(method) ? "chat" : "form"),
      h("span", method.name),
    );
  const isFleeting = (current ? [current] : methods).some((method) => !method.outlasts_restart);
  return h(
    "nav",
    { "aria-label": "Playground" },
    h("p.brand", { title }, title),
    h(
      "ul",
      item(href("runs"), view.startsWith("run"), icon("runs"), h("span", "Runs")),
      item(
        href("waiting"),
        view === "waiting",
        icon("waiting"),
        h("span", "Waiting"),
        waiting > 0 && h("b.badge", waiting),
      ),
      has_evals &&
        item(href("evals"), ["evals", "report", "compare"].includes(view), icon("evals"), h("span", "Evals")),
    ),
    h(
      "div.lists",
      h("p.label", "Methods"),
      h("ul", methods.map(methodItem)),
      current && (isChat(current) ? conversations(current) : calls(current)),
    ),
    isFleeting && hint("Without a ", h("code", "store="), ", conversations and runs last only as long as the server."),
    h(
      "div.spread.caller",
      h("span", [caller].flat().join(", ")),
      state.token && button(".small.plain", signOut, "Sign out"),
    ),
  );
}

function conversations(method) {
  const [ids, found] = [state.address.query.getAll("id"), []];
  const pages = state.pages[method.name] ?? 1;
  let page;
  for (let index = 0; index < pages && found.length === index * PAGE; index++) {
    page = fetched("conversations/list", { method: method.name, limit: PAGE, cursor: found.at(-1)?.cursor });
    found.push(...(page.value ?? []));
  }
  const items = found.map(({ id, title, updated }) => {
    const isCurrent = !method.memory_id || isSame([id].flat(), ids);
    return item(
      methodHref(method, { id: method.memory_id && id }),
      isCurrent,
      h("span", title || "Untitled"),
      h("time", when(updated)),
    );
  });
  const more =
    found.length === pages * PAGE &&
    button(".small.plain", () => redraw({ pages: { [method.name]: pages + 1 } }), "Show more");
  return [
    h("p.label", "Conversations"),
    h("ul.history", { "aria-label": "Conversations" }, items),
    page.value && !items.length && hint("None yet."),
    more,
  ];
}

function calls(method) {
  const found = fetched("playground/api/runs", { method: method.name, limit: 15 }).value;
  const items = found?.runs.map(({ run_id, input, created }) =>
    item(
      methodHref(method, { run: run_id }),
      run_id === state.address.query.get("run"),
      h("span", input || "No stored input"),
      h("time", when(created)),
    ),
  );
  const more =
    found?.cursor && h("a.button.small.plain", { href: href("runs", "", { method: method.name }) }, "All its runs");
  return [
    h("p.label", "Latest calls"),
    h("ul.history", { "aria-label": "Latest calls" }, items),
    found && !items.length && !more && hint("None yet."),
    more,
  ];
}
