// JSON whose numbers keep their digits. JavaScript's own would round 1234567890123456789, and make 19.9 of 19.90.

/** It counts as its value in arithmetic, and is written as its digits. */
export class ExactNumber {
  constructor(digits) {
    this.digits = digits;
  }
  valueOf() {
    return Number(this.digits);
  }
  toString() {
    return this.digits;
  }
  toJSON() {
    return JSON.rawJSON(this.digits);
  }
}

export function parse(text) {
  return JSON.parse(text, (_, value, { source }) =>
    typeof value === "number" && String(value) !== source ? new ExactNumber(source) : value,
  );
}

export const pretty = (value) => JSON.stringify(value, null, 2);
export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
export const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);
export const isObject = (value) => value instanceof Object && Object.getPrototypeOf(value) === Object.prototype;

/** The object or list that a text holds, or else the text. */
export function structured(text) {
  try {
    return /^\s*[[{]/.test(text) ? parse(text) : text;
  } catch {
    return text;
  }
}
