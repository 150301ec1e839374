// The whole page: the sign-in form, or the navigation beside the view that the address names.

import { amend, isChat, methodHref } from "../address.js";
import { signIn } from "../session.js";
import { methodNamed, redraw, state } from "../state.js";
import { callView } from "./call.js";
import { chatView } from "./chat.js";
import { dialogView } from "./dialog.js";
import { button, empty, h, header, hint, iconButton } from "./elements.js";
import { comparisonView, evalsView, reportView } from "./evals.js";
import { runView } from "./run.js";
import { runsView } from "./runs.js";
import { sidebarView } from "./sidebar.js";
import { waitingView } from "./waiting.js";

const VIEWS = new Map(
  Object.entries({
    chat: chatView,
    call: callView,
    runs: runsView,
    run: runView,
    waiting: waitingView,
    evals: evalsView,
    report: reportView,
    compare: comparisonView,
  }),
);

export function page() {
  const offline = state.isOffline && "The server cannot be reached. This page goes on when it is back.";
  const messages = h("div.toasts", { role: "status" }, offline && h("p", offline), state.toast && h("p", state.toast));
  if (state.signIn !== null || !state.about) return [state.signIn !== null && signInView(), messages];
  if (!state.address.view) amend(methodHref(state.about.methods[0]));
  const { isMenuOpen, waiting, about } = state;
  const toggle = () => redraw({ isMenuOpen: !isMenuOpen });
  const bar = h(
    "header.bar",
    iconButton(isMenuOpen ? "remove" : "menu", "Menu", toggle, { class: "menu", "aria-expanded": isMenuOpen }),
    h("span.brand", about.title),
    waiting?.some((run) => run.requests.length) && h("a.badge", { href: "#/waiting" }, "Waiting"),
  );
  const skip = h(
    "div.skip",
    { role: "navigation", "aria-label": "Skip" },
    button("", () => redraw({ focus: "main" }), "Skip to the content"),
  );
  const main = h("main", { key: state.address.view }, currentView());
  return [
    h("div.shell", { class: isMenuOpen ? "with-menu" : null }, skip, bar, sidebarView(), main),
    dialogView(),
    messages,
  ];
}

function currentView() {
  const { view, name } = state.address;
  const method = methodNamed(name);
  const isKnown = ["chat", "call"].includes(view) ? method && (view === "call" || isChat(method)) : VIEWS.has(view);
  if (isKnown) return VIEWS.get(view)(state.address);
  return h(
    "div.work",
    header("Not found"),
    empty("There is nothing at this address", "Choose a method or a view from the navigation."),
  );
}

function signInView() {
  document.title = "Sign in · Playground";
  const onSubmit = (event) => {
    event.preventDefault();
    signIn(event.target.elements.token.value.trim().replace(/^.*#token=/, ""));
  };
  const input = h("input", { id: "token", type: "password", autocomplete: "off", required: true, "data-first": "" });
  const form = h(
    "form.stack.panel",
    { onSubmit },
    h("h1", "Sign in to the playground"),
    state.signIn && h("p.notice", { role: "alert" }, state.signIn),
    h("div.field", h("label", { for: "token" }, "Token"), input),
    hint(h("code", "aiservice serve"), " prints a link with the token when it starts. Paste either one here."),
    h("button.primary", "Sign in"),
  );
  return h("main.sign-in", form);
}
