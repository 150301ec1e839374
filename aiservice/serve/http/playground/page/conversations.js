// A conversation as the page has it: the stored turns, and the messages that are still on their way there.

import { amend, go, methodHref } from "./address.js";
import { Failure, fetched, refresh, request, runDetails } from "./api.js";
import { draftOf, fieldOf, valueOf } from "./fields.js";
import { Form } from "./forms.js";
import { Reply } from "./reply.js";
import { followed, newId, start, stop } from "./runs.js";
import { methodNamed, persist, redraw, state, toast } from "./state.js";

const ofTurns = new WeakMap();

export class Conversation {
  /** `id` is undefined for one that has yet to begin, and where the caller has just one. */
  constructor(method, id) {
    Object.assign(this, { method, id, key: JSON.stringify([method.name, id]) });
    this.isNew = id === undefined && method.memory_id !== null;
    this.names = { method: method.name, id };
    this.stored = this.isNew
      ? { value: { turns: [] } }
      : fetched("conversations/read", { ...this.names, unfinished: true });
  }

  static at({ name, query }) {
    const [method, ids] = [methodNamed(name), query.getAll("id")];
    return new Conversation(method, method.memory_id === null ? undefined : ids.length > 1 ? ids : ids[0]);
  }

  /** Each has its `id`, `run_id`, `method`, the `text` and `media` of its message, and its `reply`. */
  get turns() {
    return (this.allTurns ??= this.#turns());
  }

  #turns() {
    let turns = this.stored.value?.turns ?? [];
    const sent = (state.sent[this.key] ?? []).filter((each) => !turns.some((turn) => turn.run_id === each.run_id));
    if (this.key in state.sent) state.sent[this.key] = sent;
    for (const turn of sent) {
      const replaced = turns.findIndex(({ id }) => id === turn.id);
      turns = turns.toSpliced(replaced < 0 ? turn.position : replaced, replaced < 0 ? 0 : Infinity, turn);
    }
    return turns.map((turn, index) => {
      const parts = turn.messages[0].parts;
      const text = parts.map((part) => part.text ?? "").join("") || inputOf(turn);
      return {
        ...turn,
        text,
        media: parts.filter((part) => "media_type" in part),
        reply: replyTo(turn, index === turns.length - 1),
      };
    });
  }

  /** `others` are the arguments of the last turn, which the next one starts with. Files are sent only once. */
  form(others) {
    const { schema, message, memory_id } = this.method;
    const id = this.id ?? (memory_id && (state.freshIds[this.key] ??= freshId(this.#idField(this.method))));
    const required = [...(schema.required ?? []), message, ...(memory_id ? [memory_id] : [])];
    const kept = Object.entries(others ?? {}).filter(([name, value]) => name !== message && !holdsFile(value));
    return new Form(`chat ${this.key}`, { ...schema, required }, { ...Object.fromEntries(kept), [memory_id]: id });
  }

  #idField({ schema, memory_id }) {
    return fieldOf(schema.properties[memory_id], schema.$defs);
  }

  /** The message leaves its form at once, and comes back if the server refuses it. */
  async send(form) {
    const values = form.read();
    if (!values) return;
    const { message, memory_id } = this.method;
    const typed = form.draft;
    const id = this.isNew ? values[memory_id] : this.id;
    const target = new Conversation(
      this.method,
      Array.isArray(id) ? id.map(String) : id === undefined ? id : String(id),
    );
    const left = Object.entries(typed).filter(([name, draft]) => name !== message && !holdsFile(draft));
    form.clear();
    state.drafts[`chat ${target.key}`] = Object.fromEntries(left);
    delete state.freshIds[this.key];
    const [from, to] = [location.hash, methodHref(this.method, { id: target.id })];
    amend(to, { isStep: this.isNew });
    try {
      await target.#start(this.method, values, newId(), this.turns.length);
    } catch (error) {
      state.drafts[form.key] = typed;
      if (location.hash === to) amend(from);
      form.refuse(error);
    }
  }

  /** As far as its run has kept them. */
  async argumentsOf({ run_id }) {
    const run = run_id && (await request("playground/api/run", { run_id }).catch(() => null));
    return run?.arguments ?? {};
  }

  /** Answer that turn anew, with the other arguments that it had. All later turns go. */
  async resend(turn, text, form) {
    const method = methodNamed(turn.method) ?? this.method;
    const [stored] = await Promise.all([this.argumentsOf(turn), this.#refuseIfBehind(turn)]);
    const values = { ...valueOf(form.field, form.draft, true, {}), ...stored };
    if (method.memory_id) {
      const field = this.#idField(method);
      values[method.memory_id] = valueOf(field, draftOf(field, this.id), true, {});
    }
    if (method.message) values[method.message] = text ?? stored[method.message] ?? turn.text;
    const own = Object.entries(values).filter(([name]) => name in method.schema.properties);
    await this.#start(
      method,
      Object.fromEntries(own),
      turn.id,
      this.turns.findIndex(({ id }) => id === turn.id),
    );
  }

  /** Another tab may have added turns, which would go without anyone having been told. */
  async #refuseIfBehind(turn) {
    const { turns } = await request("conversations/read", { ...this.names, unfinished: true });
    const later = turns.slice(turns.findIndex(({ id }) => id === turn.id) + 1);
    if (later.every((other) => this.turns.some(({ id }) => id === other.id))) return;
    refresh();
    throw new Failure(409, { message: "The conversation has gone on elsewhere. Read its new turns, and try again." });
  }

  async #start(method, values, id, position) {
    const before = state.sent[this.key] ?? [];
    const messages = [{ parts: [{ text: values[method.message] }] }];
    const turn = { id, run_id: newId(), method: method.name, messages, position };
    state.sent[this.key] = [...before.filter((other) => other.position < position), turn];
    persist();
    redraw();
    try {
      await start({ method: method.name, arguments: values, run_id: turn.run_id, turn_id: id });
    } catch (error) {
      state.sent[this.key] = before;
      throw error;
    }
  }

  async rename(title) {
    await request("conversations/rename", { ...this.names, title });
    refresh();
  }

  async delete() {
    await Promise.all(this.turns.filter(({ reply }) => reply.status === "running").map(({ reply }) => stop(reply)));
    await request("conversations/delete", this.names);
    for (const turn of this.turns) state.replies.delete(turn.run_id);
    delete state.sent[this.key];
    delete state.drafts[`chat ${this.key}`];
    state.fetched.clear();
    go(methodHref(this.method));
    toast("The conversation is deleted.");
  }
}

/** Of a turn under way that is only recorded, the conversation does not have the message yet. */
const inputOf = ({ run_id, messages }) => (run_id && messages.length === 1 && runDetails(run_id).value?.input) || "";

/** A turn that ended well is drawn from its messages. Of any other, only its run's events tell the whole story. */
function replyTo(turn, isLast) {
  const last = turn.messages.at(-1);
  const isWhole = last.role === "assistant" && !turn.messages.some((message) => message.is_error);
  const known = state.replies.get(turn.run_id);
  if (turn.run_id && (!isWhole || (known?.isLive && (isLast || known.status === "done")))) {
    const reply = followed(turn.run_id);
    if (turn.messages.length === 1 || !["gone", "unlogged"].includes(reply.status)) return reply;
  }
  if (!ofTurns.has(turn)) ofTurns.set(turn, Reply.ofTurn(turn, methodNamed(turn.method)?.narrates));
  return ofTurns.get(turn);
}

const holdsFile = (value) => value instanceof Object && ("media_type" in value || Object.values(value).some(holdsFile));

/** One that no conversation has yet, if the type leaves room for that. */
function freshId({ kind, schema, options, inner }) {
  if (kind === "integer") {
    const least = Number(schema.minimum ?? (schema.exclusiveMinimum ?? 0) + 1);
    const most = Number(schema.maximum ?? (schema.exclusiveMaximum ?? least + 2e9) - 1);
    return least + Math.floor(Math.random() * (most - least + 1));
  }
  if (kind === "tuple") return schema.prefixItems.map((each) => freshId(inner(each)));
  if (kind === "union" || options) return freshId(inner(options[0]));
  if (!schema.format?.startsWith("uuid"))
    return ["text", "any"].includes(kind) ? newId().slice(0, Number(schema.maxLength ?? 13)) : null;
  return "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replaceAll("x", () => Math.floor(Math.random() * 16).toString(16));
}
