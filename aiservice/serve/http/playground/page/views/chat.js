// A conversation with a method that has a memory.

import { go, href, methodHref } from "../address.js";
import { runDetails } from "../api.js";
import { Conversation } from "../conversations.js";
import { membersOf } from "../fields.js";
import { Form } from "../forms.js";
import { asText } from "../json.js";
import { stop } from "../runs.js";
import { methodNamed, redraw, state, toast } from "../state.js";
import { answerView, cancelButton, valueIn } from "./answer.js";
import { ask } from "./dialog.js";
import { absent, button, copyButton, empty, h, header, hint, icon, iconButton, media } from "./elements.js";
import { ratingButtons } from "./feedback.js";
import { fieldsView, formView, idOf, marked } from "./form.js";
import { plural } from "./formats.js";
import { inspectorView } from "./inspector.js";

export function chatView(address) {
  const conversation = Conversation.at(address);
  const { method, stored, turns } = conversation;
  const last = turns.at(-1);
  const run = last?.run_id && !last.reply.starting ? runDetails(last.run_id).value : null;
  const form = conversation.form(run?.method === method.name ? run.arguments : null);
  const running = turns.find(({ reply }) => reply.status === "running" && reply.isLive)?.reply;
  const views = turns.map((turn, index) =>
    turnView(conversation, turn, { form, running, run: turn === last && run, later: turns.length - index - 1 }),
  );
  const nothing = stored.value
    ? empty("Start a conversation", method.description || "Send a message to begin.")
    : absent(stored);
  const log = h(
    "div.thread",
    { role: "log", "aria-label": "Conversation", "aria-busy": Boolean(running) },
    views.length ? views : nothing,
  );
  const thread = h("div.pinned", { key: conversation.key, tabIndex: 0, role: "group", "aria-label": "Messages" }, log);
  return [
    h("div.work.chat", chatHeader(conversation), thread, composer(conversation, form, running)),
    inspectorView(method, last?.run_id),
  ];
}

function chatHeader(conversation) {
  const { method, stored, id, turns } = conversation;
  const title = stored.value?.title || turns[0]?.text || (turns.length ? "Untitled" : "New conversation");
  const rename = () => {
    const form = Form.of("rename", "Title", { type: "string", format: "line" }, title);
    ask({ title: "Rename the conversation", form, verb: "Rename", action: ({ Title }) => conversation.rename(Title) });
  };
  const remove = (title, about) => () =>
    ask({ title, about, verb: "Delete", isDangerous: true, action: () => conversation.delete() });
  const deleting = "Its messages and its runs are deleted for good.";
  const begin = method.memory_id
    ? () => go(methodHref(method))
    : remove(
        "Delete this conversation to begin anew?",
        `You have just one conversation with ${method.name}. ${deleting}`,
      );
  const actions = turns.length > 0 && [
    stored.value?.updated && iconButton("edit", "Rename", rename),
    iconButton("delete", "Delete", remove("Delete this conversation?", deleting)),
    h("button.small.shrinks", { type: "button", onClick: begin }, icon("add"), h("span", "New conversation")),
  ];
  return header(title, [method.name, id !== undefined && ` · ${method.memory_id} ${[id].flat().join(", ")}`], actions);
}

function turnView(conversation, turn, { form, running, run, later }) {
  const method = methodNamed(turn.method) ?? conversation.method;
  const canResend = !running && turn.reply.status !== "waiting";
  const resend = () => conversation.resend(turn, undefined, form);
  const regenerate = () => {
    if (!later) return resend().catch((error) => toast(error.message));
    const about = `The ${plural(later, "turn")} after this one will be taken out of the conversation.`;
    return ask({ title: "Answer this message anew?", about, verb: "Regenerate", isDangerous: true, action: resend });
  };
  const editing = new Form(`edit ${conversation.key} ${turn.id}`, {
    properties: { text: { type: "string" } },
    required: ["text"],
  });
  const edit = async () => {
    editing.set(["text"], (await conversation.argumentsOf(turn))[method.message] ?? turn.text);
    redraw({ focus: `[id="${idOf(editing, ["text"])}"]` });
  };
  const said = h(
    "div.said",
    canResend && method.message && iconButton("edit", "Edit", edit),
    h("div.bubble", turn.media.map(media), turn.text && h("p", turn.text)),
  );
  const isDone = turn.reply.status === "done";
  const tools = h(
    "div.actions.tools",
    isDone && copyButton("Copy the answer", () => asText(valueIn(turn.reply))),
    isDone && canResend && iconButton("again", "Regenerate", regenerate),
    isDone && run && ratingButtons(run),
    cancelButton(turn.reply),
    turn.run_id &&
      !["running", "gone"].includes(turn.reply.status) &&
      h("a.small", { href: href("run", turn.run_id) }, "Details"),
  );
  const message =
    editing.key in state.drafts ? editor(editing, later, (text) => conversation.resend(turn, text, form)) : said;
  return h("article.turn", { key: turn.id }, message, answerView(turn.reply, method, canResend && regenerate), tools);
}

function messageBox(form, name, more) {
  const [attributes, problem] = marked(form, [name]);
  const onInput = ({ target }) => form.set([name], target.value);
  return h(
    "div.field",
    h("textarea", { ...attributes, ...more, rows: 1, value: form.get([name]) ?? "", onInput, "data-sends": "" }),
    problem,
  );
}

function editor(form, later, resend) {
  const submit = () => form.submit(({ text }) => resend(text).then(() => form.clear()));
  const onKeyDown = (event) => {
    if (event.key !== "Escape") return;
    event.preventDefault();
    form.clear();
  };
  const warning = later > 0 && hint(`The ${plural(later, "turn")} after this one will go.`);
  const actions = h(
    "div.actions.end",
    warning,
    button("", () => form.clear(), "Cancel"),
    h("button.primary", "Save and send"),
  );
  return formView(
    ".stack.editor",
    form,
    submit,
    messageBox(form, "text", { "aria-label": "Edited message", onKeyDown }),
    actions,
  );
}

function composer(conversation, form, running) {
  const { message, memory_id } = conversation.method;
  const submit = () => {
    if (running) return;
    redraw({ focus: "main" });
    document.querySelector(".pinned").scrollTop = 0; // Which is its end.
    conversation.send(form);
  };
  const leftOut = conversation.isNew ? [message] : [message, memory_id];
  const others = membersOf(form.field).filter(([name]) => !leftOut.includes(name));
  const open = others.some(([name, field, isRequired]) => (isRequired && name !== memory_id) || field.kind === "file");
  const summary = h("summary", "Arguments: ", others.map(([name]) => name).join(", "));
  const box = messageBox(form, message, { placeholder: "Message", "aria-label": "Message", "data-first": "" });
  return formView(
    ".composer",
    form,
    submit,
    others.length > 0 && h("details.arguments", { open }, summary, fieldsView(form, { leftOut })),
    h("div.line", box, sendOrStop("Send", running)),
  );
}

/** The second click of a double click on Send must not stop the run. */
export function sendOrStop(verb, running) {
  const onClick = (event) => event.detail < 2 && stop(running);
  return running
    ? h("button", { key: "stop", type: "button", onClick }, "Stop")
    : h("button.primary", { key: "send" }, verb);
}
