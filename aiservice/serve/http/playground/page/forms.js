// A form's draft and its problems, which the page's state holds under the form's key.

import { draftOf, fieldOf, fitted, problemsIn, valueOf } from "./fields.js";
import { redraw, state } from "./state.js";

const WHOLE = "[]";

export class Form {
  /** `schema` is an object's. `value` fills it in until something is typed. */
  constructor(key, schema, value) {
    this.key = key;
    this.field = fieldOf({ properties: {}, ...schema });
    this.initial = () => draftOf(this.field, value ?? {});
    if (key in state.drafts) state.drafts[key] = fitted(this.field, state.drafts[key]);
  }

  /** For one value, as the field `name`. */
  static of(key, name, schema, value) {
    return new Form(key, { properties: { [name]: schema }, required: [name], $defs: schema.$defs }, { [name]: value });
  }

  get draft() {
    return state.drafts[this.key] ?? (this.untouched ??= this.initial());
  }

  get(path) {
    return path.reduce((draft, key) => draft?.[key], this.draft);
  }

  set(path, value) {
    const { draft } = this;
    delete state.drafts[this.key]; // So that the drafts are in the order in which they were last changed.
    state.drafts[this.key] = draft;
    path.slice(0, -1).reduce((part, key) => (part[key] ??= {}), draft)[path.at(-1)] = value;
    const own = JSON.stringify(path).slice(0, -1);
    const isMended = (other) => other === WHOLE || other === `${own}]` || other.startsWith(`${own},`);
    state.problems[this.key] = Object.fromEntries(Object.entries(this.problems).filter(([other]) => !isMended(other)));
    redraw();
  }

  clear() {
    this.untouched = null;
    delete state.drafts[this.key];
    delete state.problems[this.key];
    redraw();
  }

  get problems() {
    return state.problems[this.key] ?? {};
  }

  problemAt(path) {
    return this.problems[JSON.stringify(path)];
  }

  /** Its value or, if a field is wrong, undefined. */
  read() {
    const problems = {};
    const value = valueOf(this.field, this.draft, true, problems);
    this.mark(problems);
    return Object.keys(problems).length ? undefined : value;
  }

  mark(problems) {
    state.problems[this.key] = problems;
    redraw(Object.keys(problems).length ? { focus: "[aria-invalid=true], form [role=alert]" } : {});
  }

  problemsNamedIn(error) {
    return error.status === 422 ? problemsIn(error.message, this.field, this.draft) : {};
  }

  /** Show a refusal of the server at the fields that it names, or else for the whole form. */
  refuse(error) {
    const problems = this.problemsNamedIn(error);
    this.mark(
      Object.keys(problems).length ? problems : { [WHOLE]: [error.message, error.cause].filter(Boolean).join("\n") },
    );
  }

  /** Give its value to `send`, once at a time, and show why that failed. */
  async submit(send) {
    const value = this.read();
    if (value === undefined || sending.has(this.key)) return;
    sending.add(this.key);
    try {
      await send(value);
    } catch (error) {
      if (error.status === undefined) throw error;
      this.refuse(error);
    } finally {
      sending.delete(this.key);
    }
  }
}

const sending = new Set();
