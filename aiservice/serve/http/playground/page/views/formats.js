// Figures and times as people read them.

export const count = (number) => Number(number).toLocaleString("en");
export const plural = (number, noun) => `${count(number)} ${noun}${Number(number) === 1 ? "" : "s"}`;
export const percent = (share, digits = 1) => (share === null ? "–" : `${(100 * share).toFixed(digits)}%`);

export function dollars(cost) {
  if (cost === null || cost === undefined) return "–";
  return `$${Number(cost).toLocaleString("en", cost >= 0.1 ? { minimumFractionDigits: 2, maximumFractionDigits: 2 } : { maximumSignificantDigits: 2 })}`;
}

export function duration(seconds) {
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 120) return `${Number(seconds).toFixed(1)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

const [TIME, DAY, WHOLE] = [
  { timeStyle: "short" },
  { month: "short", day: "numeric" },
  { dateStyle: "medium", timeStyle: "medium" },
].map((style) => new Intl.DateTimeFormat(undefined, style));

export const dateAndTime = (time) => WHOLE.format(new Date(time));

/** The time if it is today, and otherwise the day. */
export function when(time) {
  const date = new Date(time);
  return (date.toDateString() === new Date().toDateString() ? TIME : DAY).format(date);
}
