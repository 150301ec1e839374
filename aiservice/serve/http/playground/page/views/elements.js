// What all views are built from. A string only ever becomes a text node, so nothing that anyone writes is HTML.

import { isObject, pretty } from "../json.js";
import { toast } from "../state.js";
import { Component, h as element, isValidElement } from "../vendor/preact.js";

/** As in `h("a.small", {href}, "Text")`. The attributes may be left out, so data must never come second as it is. */
export function h(spec, ...rest) {
  const [tag, ...classes] = spec.split(".").filter(Boolean);
  const { class: more, ...attributes } = isObject(rest[0]) && !isValidElement(rest[0]) ? rest.shift() : {};
  return element(tag, { ...attributes, class: [...classes, more].filter(Boolean).join(" ") || undefined }, ...rest);
}

class Memo extends Component {
  shouldComponentUpdate({ inputs }) {
    return inputs.some((input, index) => input !== this.props.inputs[index]);
  }
  render({ view }) {
    return view();
  }
}

/** `view` is drawn again only when one of the inputs has changed. */
export const memo = (inputs, view) => element(Memo, { inputs, view });

class Fold extends Component {
  render({ summary, body, ...attributes }, { wasOpened }) {
    const onToggle = ({ target }) => target.open && this.setState({ wasOpened: true });
    return h(
      "details.fold",
      { ...attributes, onToggle },
      h("summary", summary),
      (wasOpened || attributes.open) && h("div.folded", body()),
    );
  }
}

/** `body` is a function, and is not drawn before the fold has been opened. */
export const fold = (summary, body, attributes) => element(Fold, { summary, body, ...attributes });

const ICONS = {
  chat: "M3 4h14v10H9l-4 3v-3H3z",
  form: "M4 3h12v14H4zM7 7h6M7 10h6M7 13h3",
  flow: "M7.5 2.5h5v4h-5zM2.5 13.5h5v4h-5zM12.5 13.5h5v4h-5zM10 6.5V10M5 13.5V10h10v3.5",
  runs: "M2 10h4l2.5-6 3 12L14 10h4",
  waiting: "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM10 6v4l3 2",
  evals: "M4 17V11M10 17V3M16 17V8",
  add: "M10 4v12M4 10h12",
  remove: "M5 5l10 10M15 5 5 15",
  edit: "M4 16l1-4 8.5-8.5 3 3L8 15zM12 5l3 3",
  again: "M16 10a6 6 0 1 1-2-4.5M15 2.5v3.5h-3.5",
  delete: "M4 6h12M8 6V3.5h4V6M5.5 6l.7 11h7.6l.7-11",
  copy: "M7 7h10v10H7zM13 7V3H3v10h4",
  good: "M3 9h3v8H3zM6 9l4-6.5c1.5 0 2 1 1.7 2.3L11 8h6l-1.5 9H6",
  bad: "M3 11h3V3H3zM6 11l4 6.5c1.5 0 2-1 1.7-2.3L11 12h6l-1.5-9H6",
  menu: "M3 5h14M3 10h14M3 15h14",
  case: "M5 3h10v14l-5-3.5L5 17z",
};

export const icon = (name) =>
  h("svg.icon", { viewBox: "0 0 20 20", "aria-hidden": true }, h("path", { d: ICONS[name] }));

/** `look` has its classes, as in ".primary". */
export const button = (look, onClick, ...content) => h(`button${look}`, { type: "button", onClick }, ...content);

export const iconButton = (name, label, onClick, attributes) =>
  h("button.plain.square", { type: "button", onClick, title: label, "aria-label": label, ...attributes }, icon(name));

export function copyButton(label, text) {
  const copy = () =>
    navigator.clipboard.writeText(text()).then(
      () => toast("Copied."),
      () => toast("The browser did not allow that."),
    );
  return navigator.clipboard && iconButton("copy", label, copy);
}

export const status = (name) => h(`span.status.${name}`, name === "cancelled" ? "stopped" : name);
export const hint = (...content) => h("p.hint", ...content);
export const empty = (title, ...content) => h("div.empty", h("p.title", title), hint(...content));
export const section = (title, ...content) => h("section.block", h("h2", title), ...content);
export const scrolling = (label, content) =>
  h("div.scrolls", { tabIndex: 0, role: "group", "aria-label": label }, content);

export function header(title, about, ...actions) {
  document.title = `${title} · Playground`;
  return h(
    "header.top",
    h("div", h("h1", { tabIndex: -1 }, title), about && h("div.hint", about)),
    h("div.actions", actions),
  );
}

/** What stands in for an answer of the server that is not there. */
export const absent = ({ error }) =>
  error
    ? h("p.notice.failed", { role: "alert" }, [error.message, error.cause].filter(Boolean).join("\n"))
    : h("p.working.late", "Loading");

/** `columns` are their titles. One that ends in a space is for numbers. */
export function table(label, columns, rows) {
  const look = (index) => ({
    class: columns[index].endsWith(" ") ? "number" : null,
    "data-column": columns[index].trim(),
  });
  const head = h(
    "thead",
    h(
      "tr",
      columns.map((title, index) => h("th", { ...look(index), scope: "col" }, title.trim())),
    ),
  );
  const body = rows.map(({ key, cells }) =>
    h(
      "tr",
      { key },
      cells.map((cell, index) => h("td", look(index), cell)),
    ),
  );
  return h("table.list", { "aria-label": label }, head, h("tbody", body));
}

export const figures = (...pairs) =>
  h(
    "dl.figures",
    pairs
      .filter(Boolean)
      .map(([label, value, note]) => h("div", h("dt", label), h("dd", value, note && h("small", note)))),
  );

const JSON_TOKEN = /("[^"\\]*(?:\\.[^"\\]*)*":?|-?\d[\d.eE+-]*|true|false|null)/;
const LONGEST_WORD = 2000;

/** Text as it is, and all else as coloured JSON. A `\n` within a string also breaks the line. */
export function data(value) {
  const tokens = () =>
    pretty(value ?? null)
      .split(JSON_TOKEN)
      .map((token, index) => {
        if (index % 2 === 0) return token;
        if (!token.startsWith('"')) return h("span.literal", token);
        if (token.endsWith(":")) return h("span.key", token);
        if (token.length > LONGEST_WORD && !token.includes(" "))
          return h("details.clipped", h("summary", `${token.slice(0, 40)}…`), token);
        return h(
          "span.string",
          token.split(/(\\.)/).map((piece) => (piece === "\\n" ? h("span.break", piece) : piece)),
        );
      });
  return memo([value], () => h("pre.data", typeof value === "string" ? value : tokens()));
}

export function media({ media_type, base64, url, name }) {
  const [src, label] = [`data:${media_type};base64,${base64}`, String(name ?? url ?? media_type)];
  if (base64 && media_type.startsWith("image/")) return h("img.media", { src, alt: name ?? "An image" });
  return base64 && media_type.startsWith("audio/") ? h("audio", { src, controls: true }) : h("span.chip", label);
}
