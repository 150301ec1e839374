// The controls of a form.

import { blanksOf, isBlank, mayHaveFilledDefault, membersOf } from "../fields.js";
import { asText } from "../json.js";
import { redraw } from "../state.js";
import { button, h, icon, iconButton, media } from "./elements.js";

const INPUT_TYPES = { date: "date", password: "password" };
const EXAMPLES = { "date-time": "2027-03-01T09:30:00Z", time: "09:30", duration: "PT1H30M" };

export const idOf = (form, path) => `field-${encodeURIComponent(`${form.key} ${path.join(" ")}`)}`;

/** Ctrl-Enter submits it from any field. */
export function formView(look, form, submit, ...content) {
  const onSubmit = (event) => {
    event.preventDefault();
    submit();
  };
  const onKeyDown = (event) => {
    const sends = event.ctrlKey || event.metaKey || ("sends" in event.target.dataset && !event.shiftKey);
    if (event.key === "Enter" && sends && !event.isComposing) onSubmit(event);
  };
  const problem = form.problemAt([]);
  const alert = problem && h("p.notice.failed", { role: "alert", tabIndex: -1 }, problem);
  return h(`form${look}`, { key: form.key, noValidate: true, onSubmit, onKeyDown }, alert, ...content);
}

/** Those of the form's own fields that are not `leftOut`. `first` names the one that gets the focus in a new view. */
export function fieldsView(form, { leftOut = [], first } = {}) {
  const members = membersOf(form.field).filter(([name]) => !leftOut.includes(name));
  const views = members.map(([name, field, isRequired]) =>
    fieldView(form, field, [name], name, isRequired, name === first ? { "data-first": "" } : {}),
  );
  return members.length > 0 && h("div.fields", views);
}

/** What every control needs to show its problem, and to have that read out. */
export function marked(form, path) {
  const [id, problem] = [idOf(form, path), form.problemAt(path)];
  const attributes = { id, "aria-invalid": problem ? true : undefined, "aria-describedby": problem && `${id}-problem` };
  return [attributes, problem && h("small.problem", { id: `${id}-problem` }, problem)];
}

function fieldView(form, field, path, label, isRequired, more = {}) {
  const [attributes, problem] = marked(form, path);
  const isOptional = !isRequired || field.isNullable;
  const title = h("span", { class: isOptional ? "optional" : null }, label);
  const about = field.schema.description && field.kind !== "file" && h("small.hint", field.schema.description);
  const blank = !isRequired && mayHaveFilledDefault(field) && blankView(form, field, path, label);
  if (["object", "tuple", "list", "map", "union"].includes(field.kind)) {
    const content = groupView(form, field, path, label, isOptional);
    return h(
      "fieldset",
      { ...attributes, key: attributes.id, tabIndex: -1 },
      h("legend", title),
      about,
      content,
      blank,
      problem,
    );
  }
  const control = controlView(form, field, path, { ...attributes, ...more, "aria-required": !isOptional });
  return h(
    `div.field.${field.kind}`,
    { key: attributes.id },
    h("label", { for: attributes.id }, title),
    control,
    problem,
    about,
    blank,
  );
}

const blankName = ({ $blank }) => ($blank === null ? "None" : "Empty");

/** What has been typed or added there. */
function typedAt(form, path) {
  const draft = form.get(path);
  return isBlank(draft) ? undefined : draft;
}

/** The choice between a default and an empty value, as both have an empty control. */
function blankView(form, field, path, label) {
  const shown = "default" in field.schema ? JSON.stringify(field.schema.default) : "its default";
  const onChange = ({ target }) => form.set(path, target.checked ? { $blank: blanksOf(field)[0] } : undefined);
  const box = h("input", { type: "checkbox", checked: isBlank(form.get(path)), onChange });
  return h("label.blank.hint", box, `Leave ${label} empty, in place of ${shown}`);
}

function groupView(form, field, path, label, isOptional) {
  const draft = typedAt(form, path);
  const change = (value, focus) => () => {
    form.set(path, value);
    redraw({ focus: `[id="${idOf(form, path)}"] ${focus}` });
  };
  const control = ":is(input, select, textarea, button)";
  if (field.item) {
    const items = draft ?? [];
    const emptied = { $blank: field.kind === "map" ? {} : [] };
    const without = (index) => (items.length === 1 && mayHaveFilledDefault(field) ? emptied : items.toSpliced(index, 1));
    const entries = items.map((_, index) =>
      h(
        "div.entry",
        fieldView(form, field.inner(field.item), [...path, index], `${label} ${index + 1}`, true),
        iconButton("remove", `Remove ${label} ${index + 1}`, change(without(index), "> .add")),
      ),
    );
    const add = change([...items, null], `> .entry:nth-of-type(${items.length + 1}) ${control}`);
    return [entries, button(".small.add", add, icon("add"), `Add to ${label}`)];
  }
  if (isOptional && !draft) return button(".small.add", change({}, control), icon("add"), `Add ${label}`);
  const remove = isOptional && button(".small", change(undefined, "> .add"), `Remove ${label}`);
  if (field.kind === "union") {
    const [option, options] = [draft?.option ?? 0, field.options.map((each) => field.inner(each))];
    const names = options.map(({ schema, kind }) => schema.properties?.type?.const ?? schema.name ?? kind);
    const onChange = ({ target }) => form.set(path, { option: target.selectedIndex });
    const choices = names.map((name, index) => h("option", { value: index }, name));
    const select = h("select", { "aria-label": `Type of ${label}`, value: option, onChange }, choices);
    return [select, fieldView(form, options[option], [...path, "value"], names[option], true), remove];
  }
  const isOpen = ([, member, isRequired]) => !(isRequired && member.choices?.length === 1);
  const members = membersOf(field)
    .filter(isOpen)
    .map(([key, member, isRequired]) => {
      const name = field.kind === "tuple" ? `${label}: ${member.schema.title ?? key + 1}` : key;
      return fieldView(form, member, [...path, key], name, isRequired);
    });
  return [h("div.fields", members), remove];
}

function controlView(form, { kind, schema, choices }, path, attributes) {
  const [draft, blank] = [typedAt(form, path), isBlank(form.get(path)) && blankName(form.get(path))];
  const hasDefault = schema.default !== undefined && schema.default !== null;
  const example = EXAMPLES[schema.format] ?? (kind === "any" ? "JSON or text" : "");
  const placeholder = blank || (hasDefault ? asText(schema.default) : example);
  const onInput = ({ target }) =>
    form.set(path, schema.format === "password" ? { $secret: target.value } : target.value);
  const common = { ...attributes, value: draft?.$secret ?? draft ?? "", onInput };
  if (kind === "file") return fileView(form, path, attributes);
  if (kind === "choice") {
    const unset = h(
      "option",
      { value: "" },
      blank || (hasDefault ? `${placeholder} (default)` : choices.length === 1 ? asText(choices[0]) : ""),
    );
    return h(
      "select",
      common,
      unset,
      choices.map((each) => h("option", { value: asText(each) }, asText(each))),
    );
  }
  if (kind === "any" || (kind === "text" && !schema.format)) return h("textarea", { ...common, rows: 1, placeholder });
  // Not type=number, which rounds, and gives an empty value for what it cannot read.
  return h("input", { ...common, type: INPUT_TYPES[schema.format] ?? "text", placeholder, autocomplete: "off" });
}

function fileView(form, path, attributes) {
  const file = typedAt(form, path);
  const change = (value) => {
    form.set(path, value);
    redraw({ focus: `[id="${attributes.id}"]` });
  };
  if (file) {
    const remove = iconButton("remove", `Remove ${file.name ?? "the file"}`, () => change(undefined), attributes);
    return h("div.attached", media(file), remove);
  }
  const onChange = ({
    target: {
      files: [chosen],
    },
  }) => {
    const reader = new FileReader();
    reader.onload = () =>
      change({ name: chosen.name, media_type: chosen.type || "text/plain", base64: reader.result.split(",")[1] });
    if (chosen) reader.readAsDataURL(chosen);
  };
  return h("input", { ...attributes, type: "file", onChange });
}
