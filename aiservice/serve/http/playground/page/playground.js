// The page: it draws the state whenever that changes, and hears the keys that work everywhere.

import { runningReplies, stop, whileDrawing } from "./runs.js";
import { startSession } from "./session.js";
import { drawWith, redraw, state } from "./state.js";
import { render } from "./vendor/preact.js";
import { page } from "./views/shell.js";

const root = document.getElementById("page");

function moveFocus() {
  const find = (selector) => (document.querySelector("dialog[open]") ?? document).querySelector(selector);
  const target = state.focus === "main" ? (find("main [data-first]") ?? find("main h1")) : find(state.focus);
  if (!target) return;
  for (let fold = target.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  target.focus();
  state.focus = null;
}

function onEscape(event) {
  if (event.key !== "Escape" || event.defaultPrevented || event.isComposing || state.dialog) return;
  if (state.isMenuOpen) redraw({ isMenuOpen: false, focus: ".menu" });
  else runningReplies().forEach(stop);
}

if (JSON.rawJSON) {
  drawWith(() => {
    const hadFocus = document.activeElement;
    whileDrawing(() => render(page(), root));
    if (hadFocus && !hadFocus.isConnected) state.focus ??= "main"; // Or the keyboard would start again at the top.
    if (state.focus) moveFocus();
  });
  addEventListener("keydown", onEscape);
  setInterval(() => runningReplies().length && redraw(), 1000); // For the seconds that they have been waited for.
  startSession();
} else {
  root.textContent = "This browser would round long numbers. Use Chrome 123, Firefox 135, Safari 18.4 or a later one.";
}
