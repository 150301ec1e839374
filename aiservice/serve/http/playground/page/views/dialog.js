// A question to the user that stands in front of the page.

import { Form } from "../forms.js";
import { redraw, state } from "../state.js";
import { button, h, hint } from "./elements.js";
import { fieldsView, formView } from "./form.js";

/** `action` is given the form's value. The dialog closes when that has succeeded. */
export function ask({ title, about, form = new Form("dialog", {}), fields = fieldsView, verb, isDangerous, action }) {
  form.clear();
  redraw({ dialog: { title, about, form, fields, verb, isDangerous, action } });
}

const close = () => document.querySelector("dialog")?.close();
const show = (element) => void (element && !element.open && element.showModal());

export function dialogView() {
  const { dialog } = state;
  if (!dialog) return null;
  const { title, about, form, fields, verb, isDangerous, action } = dialog;
  const submit = () => form.submit((value) => action(value).then(close));
  const onClose = () => {
    form.clear();
    if (state.dialog === dialog) state.dialog = null;
  };
  const buttons = h(
    "div.actions.end",
    button("", close, "Cancel"),
    h(isDangerous ? "button.danger" : "button.primary", verb),
  );
  const content = formView(".stack", form, submit, about && hint(about), fields(form), buttons);
  return h(
    "dialog",
    { ref: show, onClose, "aria-labelledby": "dialog-title" },
    h("h2", { id: "dialog-title" }, title),
    content,
  );
}
