// The cards of the approvals and questions that a run waits for. Each is answered by itself, at once.

import { runDetails } from "../api.js";
import { Form } from "../forms.js";
import { isObject, parse, pretty } from "../json.js";
import { answer, isOwn } from "../runs.js";
import { redraw, state, toast } from "../state.js";
import { button, data, h, hint } from "./elements.js";
import { fieldsView, formView, idOf, marked } from "./form.js";

const TEXT = { type: "string" };

export function requestCards(run) {
  return run.requests.map((request) => {
    const key = `request ${JSON.stringify([run.owner, run.run_id, request.id])}`;
    const send = async (value, outcome) => {
      state.answers[key] = "sending";
      redraw();
      try {
        await answer(run.run_id, { [request.id]: value });
        state.answers[key] = "sent";
        toast(outcome);
      } finally {
        if (state.answers[key] === "sending") delete state.answers[key];
      }
    };
    const content = request.question === null ? approval(run, request, key, send) : question(request, key, send);
    // The card takes the focus itself, so that a stray Enter approves nothing.
    const attributes = {
      key,
      tabIndex: -1,
      role: "group",
      "aria-label": request.question ?? `Approval of ${request.tool}`,
    };
    return h(
      "div.request",
      { ...attributes, "aria-busy": state.answers[key] === "sending" },
      content,
      misfit(run, key),
    );
  });
}

/** A request that is open again after its answer was sent has had that answer taken back. */
function misfit(run, key) {
  if (state.answers[key] !== "sent") return null;
  const cause = isOwn(run) && runDetails(run.run_id).value?.cause;
  return h(
    "p.notice.failed",
    { role: "alert" },
    cause || "That answer does not fit, so the run still waits. Correct it, and send it again.",
  );
}

function question({ question: text, answer_schema }, key, send) {
  const form = Form.of(key, "Answer", answer_schema ?? {});
  const submit = () => form.submit(({ Answer }) => send(Answer, "Answered."));
  return [
    h("p.title", text),
    formView(".stack", form, submit, fieldsView(form), h("div.actions", h("button.primary", "Send answer"))),
  ];
}

function approval(run, { tool, arguments: given }, key, send) {
  const title = h("p.title", h("code", tool), " needs approval");
  if (isOwn(run) && !state.about.is_approver) {
    return [title, given && data(given), hint("It is waiting for an approver. The answer will appear here.")];
  }
  const form = new Form(key, { properties: { edited: TEXT, reason: TEXT } });
  const edited = form.get(["edited"]);
  const approve = () => {
    const value = edited === undefined ? undefined : objectIn(edited);
    if (value === null) return form.mark({ '["edited"]': "Write the arguments as a JSON object." });
    return form.submit(() => send({ approved: true, arguments: value }, `Approved ${tool}.`));
  };
  const deny = () => form.submit(({ reason }) => send({ approved: false, reason }, `Denied ${tool}.`));
  const edit = () => {
    form.set(["edited"], edited === undefined ? pretty(given) : undefined);
    if (edited === undefined) redraw({ focus: `[id="${idOf(form, ["edited"])}"]` });
  };
  const typing = (name) => ({ value: form.get([name]) ?? "", onInput: ({ target }) => form.set([name], target.value) });
  const [attributes, problem] = marked(form, ["edited"]);
  const editor = h("textarea.code", {
    ...attributes,
    ...typing("edited"),
    "aria-label": "Arguments",
    spellcheck: false,
  });
  const actions = h(
    "div.actions",
    button(".primary", approve, "Approve"),
    button("", deny, "Deny"),
    h("input", { ...typing("reason"), placeholder: "Reason to deny", "aria-label": "Reason" }),
    button(".plain", edit, edited === undefined ? "Edit arguments" : "Undo edits"),
  );
  const submit = () => {
    const focused = document.activeElement;
    if (focused.matches("button")) return focused.click();
    return focused.matches("textarea") ? approve() : deny();
  };
  return [
    title,
    formView(".stack", form, submit, edited === undefined ? data(given) : h("div.field", editor, problem), actions),
  ];
}

function objectIn(text) {
  try {
    return isObject(parse(text)) ? parse(text) : null;
  } catch {
    return null;
  }
}
