// A form for a method without a conversation, and the answer to it.

import { amend, href, methodHref } from "../address.js";
import { runDetails } from "../api.js";
import { Form } from "../forms.js";
import { asText } from "../json.js";
import { followed, newId, start } from "../runs.js";
import { methodNamed, persist, redraw, state } from "../state.js";
import { answerView, cancelButton, valueIn } from "./answer.js";
import { sendOrStop } from "./chat.js";
import { button, copyButton, h, header, hint, icon, section } from "./elements.js";
import { ratingButtons, saveAsCase } from "./feedback.js";
import { fieldsView, formView } from "./form.js";
import { inspectorView } from "./inspector.js";

export function callView({ name, query }) {
  const [method, runId] = [methodNamed(name), query.get("run")];
  const reply = runId && followed(runId);
  const run = reply && !reply.starting ? runDetails(runId).value : null;
  const formAt = (id) => new Form(`call ${name} ${id}`, method.schema, run?.arguments);
  const form = formAt(runId);
  const running = reply?.status === "running" && reply.isLive && reply;

  // A tool's arguments are checked within its run.
  if (reply?.error && reply.isLive && !(form.key in state.problems)) form.mark(form.problemsNamedIn(reply.error));

  // Each run has its own address and its own draft, so Back shows the input that belongs to the answer.
  const send = async (values) => {
    const [run_id, from] = [newId(), location.hash];
    const to = methodHref(method, { run: run_id });
    state.drafts[formAt(run_id).key] = structuredClone(form.draft);
    const starting = start({ method: name, arguments: values, run_id });
    amend(to, { isStep: true });
    persist();
    try {
      await starting;
      form.clear();
      redraw({ focus: "[aria-invalid=true], main .answer" });
    } catch (error) {
      formAt(run_id).clear();
      if (location.hash === to) amend(from);
      throw error;
    }
  };
  const submit = () => running || form.submit(send);
  const fields = fieldsView(form, { first: Object.keys(method.schema.properties ?? {})[0] });
  const actions = h(
    "div.actions",
    sendOrStop("Run", running),
    hint(running ? "Escape stops it." : "Ctrl-Enter runs it."),
  );
  const tools = reply?.status === "done" &&
    run && [
      copyButton("Copy the answer", () => asText(valueIn(reply))),
      ratingButtons(run),
      button(".small.plain", () => saveAsCase(run, valueIn(reply)), icon("case"), "Save as case"),
    ];
  const details = run && h("a.small", { href: href("run", runId) }, "Details");
  const answer =
    reply &&
    h(
      "div.answer",
      { tabIndex: -1, role: "log", "aria-label": "Answer" },
      section("Answer", answerView(reply, method, submit), h("div.actions.tools", tools, cancelButton(reply), details)),
    );
  const begin = runId && h("a.button.small.shrinks", { href: methodHref(method) }, icon("add"), h("span", "New call"));
  const content = h("div.content.narrow", formView(".stack", form, submit, fields, actions), answer);
  return [
    h("div.work", header(name, method.description, begin), h("div.scroller", content)),
    inspectorView(method, runId),
  ];
}
