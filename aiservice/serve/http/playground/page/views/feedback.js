// What one can do with a run: rate it, keep it as a case, and have it done again.

import { go, href } from "../address.js";
import { refresh, request } from "../api.js";
import { Form } from "../forms.js";
import { methodNamed, state, toast } from "../state.js";
import { ask } from "./dialog.js";
import { data, h, iconButton } from "./elements.js";
import { formView, marked } from "./form.js";

export const ratingOf = (feedback) =>
  (feedback?.score ?? null) === null ? null : feedback.score >= 0.5 ? "good" : "bad";

/** The newest feedback takes the place of all before it, so what is not changed is sent again. */
async function give(run_id, changes) {
  const { feedback } = await request("playground/api/run", { run_id });
  await request("runs/feedback", { run_id, ...feedback, ...changes });
  refresh(({ path }) => path.startsWith("playground/api/run"));
  toast("Your feedback is saved.");
}

export function ratingButtons({ run_id, feedback }) {
  const rate = (score) => () => give(run_id, { score }).catch((error) => toast(error.message));
  const pressed = (rating) => ({ "aria-pressed": ratingOf(feedback) === rating });
  return [
    iconButton("good", "Good answer", rate(1), pressed("good")),
    iconButton("bad", "Bad answer", rate(0), pressed("bad")),
  ];
}

export function feedbackView(run) {
  const schema = { properties: { comment: { type: "string", default: "" } } };
  const form = new Form(`feedback ${run.run_id}`, schema, run.feedback);
  const submit = () => form.submit(({ comment = "" }) => give(run.run_id, { comment }));
  const onInput = ({ target }) => form.set(["comment"], target.value);
  const comment = h("input", {
    value: form.get(["comment"]) ?? "",
    onInput,
    placeholder: "What was good or wrong?",
    "aria-label": "Comment",
  });
  const expected = run.feedback?.expected ?? null;
  return [
    formView(".stack", form, submit, h("div.actions", ratingButtons(run), comment, h("button", "Save comment"))),
    expected !== null && h("div.value", h("p.label", "Expected"), data(expected)),
  ];
}

export function saveAsCase(run, value) {
  const method = methodNamed(run.method);
  const shown = run.feedback?.expected ?? value;
  const place = state.about.has_evals
    ? `It is kept with the run, and in ${run.method}.cases.jsonl.`
    : "It is kept with the run, where cases_from_feedback finds it.";
  ask({
    title: "Save as a case",
    about: `Correct the answer to what it should have been. ${place}${method.has_memory ? " A case has no earlier turns." : ""}`,
    form: Form.of("case", "expected", method.expected, method.is_decision ? shown?.value : shown),
    verb: "Save case",
    async action({ expected }) {
      const { file } = await request("playground/api/case", { run_id: run.run_id, expected });
      refresh();
      toast(file ? `The case is saved in ${file}.` : "The case is saved.");
    },
  });
}

export function runAgain(run) {
  const { models, takes_any_model } = state.about;
  const fields = (form) => {
    const [attributes, problem] = marked(form, ["model"]);
    const common = {
      ...attributes,
      value: form.get(["model"]) ?? "",
      onInput: ({ target }) => form.set(["model"], target.value),
    };
    const options = models.map((name) => h("option", { value: name }, name));
    const control = takes_any_model
      ? h("input", {
          ...common,
          placeholder: "vendor:name, or empty for its own",
          autocomplete: "off",
          spellcheck: false,
        })
      : h("select", common, h("option", { value: "" }, "Its own"), options);
    return h("div.field", h("label", { for: attributes.id }, "Model"), control, problem);
  };
  ask({
    title: "Run it again",
    about: `It gets the same input${methodNamed(run.method).has_memory ? " and earlier turns, and stays out of the conversation" : ""}. Its tools really run again.`,
    form: new Form("again", { properties: { model: { type: "string" } } }),
    fields,
    verb: "Run",
    async action({ model }) {
      const { run_id } = await request("playground/api/again", { run_id: run.run_id, model: model?.trim() });
      go(href("run", run.rerun_of ?? run.run_id, { beside: run_id }));
    },
  });
}
