// Between a JSON Schema's values and drafts, which hold what was typed just as it was typed.

import { asText, ExactNumber, isObject, isSame, parse } from "./json.js";

const NUMBER = /^([+-]?)(\d*)(?:\.(\d*))?(e[+-]?\d+)?$/i;

/** What kind of control a schema needs. `inner` gives the fields within it, on demand, as a type may hold itself. */
export function fieldOf(schema, definitions = schema.$defs) {
  const { $ref, anyOf, oneOf, ...rest } = schema === true ? {} : schema;
  const inner = (each) => fieldOf(each, definitions);
  const field = (kind, more) => ({ kind, schema: rest, inner, ...more });
  if ($ref) return inner({ ...definitions[$ref.split("/").pop()], ...rest, name: $ref.split("/").pop() });
  const all = anyOf ?? oneOf ?? (Array.isArray(rest.type) ? rest.type.map((type) => ({ type })) : null);
  if (all) {
    const options = all.filter((each) => each.type !== "null");
    const [isNullable, { type: _, ...common }] = [options.length < all.length, rest];
    if (options.length === 1) return { ...inner({ ...options[0], ...common }), isNullable };
    const types = new Set(options.map((each) => each.type).filter((type) => type !== "integer"));
    const isDecimal = types.size === 2 && types.has("number") && types.has("string");
    const isPlain = options.every((each) => !each.$ref && !["object", "array"].includes(each.type));
    return field(isDecimal ? "decimal" : isPlain ? "any" : "union", { isNullable, options });
  }
  const choices = rest.enum ?? ("const" in rest ? [rest.const] : rest.type === "boolean" && [true, false]);
  if (choices) return field("choice", { choices });
  if (rest.properties?.base64 && rest.properties.media_type) return field("file");
  if (rest.properties) return field("object");
  if (rest.prefixItems) return field("tuple");
  if (rest.type === "array") return field("list", { item: rest.items ?? {} });
  if (isObject(rest.additionalProperties)) {
    const pair = [
      { type: "string", title: "key" },
      { ...rest.additionalProperties, title: "value" },
    ];
    return field("map", { item: { type: "array", prefixItems: pair } });
  }
  return field({ integer: "integer", number: "number", string: "text" }[rest.type] ?? "any");
}

/** Of an object or a tuple: each as its key, its field, and whether it is required. */
export function membersOf({ kind, schema, inner }) {
  if (kind === "tuple") return schema.prefixItems.map((each, index) => [index, inner(each), true]);
  return Object.entries(schema.properties).map(([name, each]) => [name, inner(each), schema.required?.includes(name)]);
}

/** An empty control leaves its field out, which gives the default. So these values have the draft `{$blank}`. */
export function blanksOf({ kind, isNullable, options }) {
  const any = !options ? [null, ""] : options.some(({ type }) => type === "string") ? [""] : [];
  const empty = { text: [""], any, list: [[]], map: [{}] }[kind] ?? [];
  return isNullable ? [null, ...empty] : empty;
}

export const isBlank = (draft) => isObject(draft) && "$blank" in draft;
const takesBlank = (field, value) => blanksOf(field).some((blank) => isSame(blank, value));

/** Of a field that may be left out. A schema often does not have the default of a list or a map. */
export function mayHaveFilledDefault(field) {
  if (!("default" in field.schema)) return Boolean(field.item) && !field.isNullable;
  return blanksOf(field).length > 0 && !takesBlank(field, field.schema.default);
}

export function draftOf(field, value) {
  if (takesBlank(field, value) && !isSame(value, field.schema.default)) return { $blank: value };
  if (value === undefined || value === null) return undefined;
  switch (field.kind) {
    case "object":
    case "tuple":
      return Object.fromEntries(membersOf(field).map(([key, member]) => [key, draftOf(member, value[key])]));
    case "list":
    case "map":
      return (field.kind === "map" ? Object.entries(value) : [value].flat(1)).map((each) =>
        draftOf(field.inner(field.item), each),
      );
    case "union": {
      const option = Math.max(
        0,
        field.options.findIndex((each) => suits(field.inner(each), value)),
      );
      return { option, value: draftOf(field.inner(field.options[option]), value) };
    }
    case "file":
      return value;
    case "any":
      return typeof value === "string" && anyOf(value) === value ? value : JSON.stringify(value);
    default:
      return asText(value);
  }
}

/** Without the parts that are of another shape than their field, whose type may have changed since they were typed. */
export function fitted(field, draft) {
  if (isBlank(draft)) return takesBlank(field, draft.$blank) ? draft : undefined;
  if (field.item)
    return Array.isArray(draft) ? draft.map((each) => fitted(field.inner(field.item), each) ?? null) : undefined;
  if (!["object", "tuple", "union", "file"].includes(field.kind))
    return typeof draft === "string" || draft?.$secret ? draft : undefined;
  if (!isObject(draft)) return undefined;
  if (field.kind === "file") return draft.media_type === undefined ? undefined : draft;
  if (field.kind !== "union")
    return Object.fromEntries(membersOf(field).map(([key, member]) => [key, fitted(member, draft[key])]));
  const option = draft.option in field.options ? draft.option : 0;
  return { option, value: fitted(field.inner(field.options[option]), draft.value) };
}

function suits(field, value) {
  if (field.kind === "object" && isObject(value)) {
    const fits = ([key, member, isRequired]) =>
      key in value ? member.kind !== "choice" || suits(member, value[key]) : !isRequired;
    return Object.keys(value).every((key) => key in field.schema.properties) && membersOf(field).every(fits);
  }
  if (field.kind === "choice") return field.choices.some((each) => asText(each) === asText(value));
  if (field.kind === "file") return isObject(value) && "media_type" in value;
  if (Array.isArray(value)) return ["list", "tuple"].includes(field.kind);
  if (isObject(value)) return ["map", "any"].includes(field.kind);
  return (typeof value === "string" ? ["text", "decimal"] : ["integer", "number"]).includes(field.kind);
}

/** The value, or undefined if it is left out. What is wrong goes into `problems`, by the path of its field. */
export function valueOf(field, draft, isRequired, problems, path = []) {
  if (isBlank(draft)) return draft.$blank;
  const refuse = (problem) => void (problems[JSON.stringify(path)] = problem);
  const within = (member, key, required) => valueOf(member, draft?.[key], required, problems, [...path, key]);
  const text = typeof draft === "string" ? draft : draft?.$secret;
  const isEmpty = draft === undefined || draft === null || text === "" || draft.length === 0;
  if (isEmpty && (!isRequired || field.isNullable)) return isRequired ? null : undefined;
  switch (field.kind) {
    case "object":
      return Object.fromEntries(
        membersOf(field).map(([key, member, required]) => [key, within(member, key, required)]),
      );
    case "tuple":
      return membersOf(field).map(([key, member]) => within(member, key, true));
    case "list":
    case "map": {
      const items = (draft ?? []).map((_, index) => within(field.inner(field.item), index, true));
      if (field.kind === "list") return items;
      return new Set(items.map(([key]) => key)).size < items.length
        ? refuse("A key is there twice.")
        : Object.fromEntries(items);
    }
    case "union":
      return within(field.inner(field.options[draft?.option ?? 0]), "value", true);
  }
  if (isEmpty) return field.choices?.length === 1 ? field.choices[0] : refuse("This is required.");
  if (field.kind === "file") return draft;
  if (field.kind === "text") return text;
  if (field.kind === "any") return anyOf(text);
  if (field.kind === "choice") return field.choices.find((each) => asText(each) === text);
  const [, sign, whole, fraction, exponent = ""] = text.trim().match(NUMBER) ?? [];
  if (field.kind === "integer" && (!whole || fraction !== undefined || exponent))
    return refuse("Enter a whole number.");
  if (!whole && !fraction) return field.kind === "decimal" ? text : refuse("Enter a number, such as 19.90.");
  const digits = `${sign.replace("+", "")}${BigInt(whole)}${fraction ? `.${fraction}` : ""}${exponent}`;
  // Pydantic reads a JSON number as a float first, so a Decimal keeps other digits than that has only as text.
  return field.kind === "decimal" && String(Number(digits)) !== digits ? digits : new ExactNumber(digits);
}

function anyOf(text) {
  try {
    return parse(text);
  } catch {
    return text; // If it takes no text, the server says so.
  }
}

/** The server names a field in lines such as `- tags.1: Too long`. Returns those by the path of the field. */
export function problemsIn(message, field, draft) {
  const problems = {};
  for (const [, place, problem] of message.matchAll(/^- (.+?): (.*)$/gm)) {
    const path = pathTo(field, draft, place.split("."));
    if (path.length) problems[JSON.stringify(path)] ??= problem;
  }
  return problems;
}

function pathTo(field, draft, [name, ...rest]) {
  if (name === undefined || isBlank(draft)) return [];
  const into = (key, member, names = rest) => [key, ...pathTo(member, draft?.[key], names)];
  if (field.kind === "union") return into("value", field.inner(field.options[draft?.option ?? 0]));
  if (field.kind === "list" && draft && name in draft) return into(Number(name), field.inner(field.item));
  const index = field.kind === "map" ? (draft ?? []).findIndex((pair) => pair?.[0] === name) : -1;
  if (index >= 0) return into(index, field.inner(field.item), rest[0] === "[key]" ? ["0"] : ["1", ...rest]);
  const member =
    ["object", "tuple"].includes(field.kind) && draft && membersOf(field).find(([key]) => String(key) === name);
  return member ? into(member[0], member[1]) : [];
}
