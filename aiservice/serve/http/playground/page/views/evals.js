// Saved eval reports: their list, one of them, and two side by side.

import { amend, go, href } from "../address.js";
import { fetched } from "../api.js";
import { asText, isObject, isSame } from "../json.js";
import { absent, button, data, empty, figures, h, header, hint, scrolling, section, table } from "./elements.js";
import { count, dateAndTime, dollars, duration, percent, plural } from "./formats.js";

const PAGE = 50;
const MOST_LABELS = 12;
const VERDICTS = {
  better: "The new run is better",
  worse: "The new run is worse",
  unclear: "The difference could be chance",
};

const frame = (top, ...content) => h("div.work", top, h("div.scroller", h("div.content", content)));
const points = (share) => `${share > 0 ? "+" : ""}${(100 * share).toFixed(1)}`;
const range = ({ mean, low, high }) => mean !== null && `${percent(low)} to ${percent(high)}`;

/** A score on a scale from 0 to 100%, within its interval. */
function scoreView(score) {
  if (!score || score.mean === null) return "–";
  const interval = h("div.interval", { style: { left: percent(score.low), width: percent(score.high - score.low) } });
  const scale = h("div.scale", interval, h("div.mean", { style: { left: percent(score.mean) } }));
  return h("div.score", h("b", percent(score.mean)), scale, h("small.hint", range(score)));
}

const totals = ({ score, count: cases, tokens, cost, latency }) =>
  figures(
    ["Score", percent(score.mean), range(score)],
    ["Cases", count(cases)],
    ["Tokens", count(tokens)],
    ["Cost", dollars(cost)],
    "median" in latency && ["Median time", duration(latency.median), `95% within ${duration(latency.p95)}`],
  );

export function evalsView({ query }) {
  const listed = fetched("playground/api/reports");
  const [reports, chosen] = [listed.value?.reports, query.getAll("chosen")];
  const choose = (file) =>
    amend(
      href("evals", "", {
        chosen: chosen.includes(file) ? chosen.filter((each) => each !== file) : [...chosen.slice(-1), file],
      }),
    );
  const rows = reports?.map(({ file, error, ...report }) => {
    const box = h("input", {
      type: "checkbox",
      "aria-label": `Compare ${file}`,
      checked: chosen.includes(file),
      disabled: Boolean(error),
      onChange: () => choose(file),
    });
    const name = h("div.input", box, h("a", { href: href("report", file) }, file));
    const cells = error
      ? [h("span.problem", error), "", "", ""]
      : [report.name, scoreView(report.score), count(report.count), dollars(report.cost)];
    return { key: file, cells: [name, ...cells, dateAndTime(report.saved * 1000)] };
  });
  const [newer, older] = (reports ?? []).map(({ file }) => file).filter((file) => chosen.includes(file));
  const onClick = () => go(href("compare", "", { old: older, new: newer }));
  const compare =
    rows?.length > 1 && h("button.small.primary", { type: "button", disabled: !older, onClick }, "Compare two");
  const command = h("code", "aiservice eval TARGET CASES -o report.json");
  const nothing = listed.value
    ? empty("No reports yet", "Save some runs as cases, and then score them in the same folder:", command)
    : absent(listed);
  const list = rows?.length ? table("Reports", ["Report", "Of", "Score", "Cases ", "Cost ", "Saved"], rows) : nothing;
  return frame(header("Evals", "Saved reports, the latest first. Each score has its 95% interval.", compare), list);
}

/** A row for each field and each scorer, with a column for each report. */
function scoresView(titles, reports) {
  const rowsOf = (part, noun) => {
    const names = [...new Set(reports.flatMap((report) => Object.keys(report[part])))];
    const row = (name) => ({
      key: `${part} ${name}`,
      cells: [[h("code", name), h("span.hint", ` ${noun}`)], ...reports.map((report) => scoreView(report[part][name]))],
    });
    return part === "scorers" && names.length === 1 ? [] : names.map(row); // The only scorer's score is the report's.
  };
  const rows = [...rowsOf("fields", "field"), ...rowsOf("scorers", "scorer")];
  return rows.length > 0 && section("Scores", table("Scores", ["Part", ...titles], rows));
}

function confusionView(name, cells) {
  const labels = [...new Set(cells.flatMap(([expected, given]) => [expected, given]))].sort();
  const title = `Labels of ${name}`;
  if (labels.length > MOST_LABELS) {
    const worst = cells.filter(([expected, given]) => expected !== given).toSorted((one, other) => other[2] - one[2]);
    const rows = worst.slice(0, MOST_LABELS).map((cell) => ({ key: cell.join(" "), cells: cell }));
    return section(
      title,
      rows.length ? table(title, ["Expected", "Mistaken for", "Calls "], rows) : hint("None was mistaken."),
    );
  }
  const cell = (expected, given) => {
    const calls = cells.find((each) => each[0] === expected && each[1] === given)?.[2];
    return h("td", { class: calls && (expected === given ? "right" : "wrong") }, calls ?? "");
  };
  const head = h(
    "tr",
    h("th", "Expected ↓ Given →"),
    labels.map((label) => h("th", { scope: "col" }, label)),
  );
  const rows = labels.map((expected) =>
    h(
      "tr",
      h("th", { scope: "row" }, expected),
      labels.map((given) => cell(expected, given)),
    ),
  );
  return section(title, scrolling(title, h("table.confusion", h("thead", head), h("tbody", rows))));
}

/** Of an object, the fields that differ from those of `expected` are marked. */
function valueView(value, expected = value) {
  if (!isObject(value)) return data(value);
  const isWrong = (name) => isObject(expected) && !isSame(value[name], expected[name]);
  return h(
    "div.pairs",
    Object.entries(value).map(([name, each]) =>
      h(isWrong(name) ? "p.wrong" : "p", h("span.hint", name), " ", asText(each)),
    ),
  );
}

function outcome({ value, expected, error, scorer_errors }) {
  const failures = Object.entries(scorer_errors).map(([name, cause]) =>
    h("p.problem", `The scorer ${name} failed: ${cause}`),
  );
  return [error ? h("p.problem", error) : valueView(value, expected), failures];
}

function paged({ view, name, query }, all, draw) {
  const shown = Number(query.get("shown")) || PAGE;
  const more = () => amend(href(view, name, { ...Object.fromEntries(query), shown: shown + 4 * PAGE }));
  const rest = h(
    "div.actions.end",
    hint(`${count(shown)} of ${count(all.length)}`),
    button(".small", more, "Show more"),
  );
  return [draw(all.slice(0, shown).map((each, key) => ({ key, each }))), all.length > shown && rest];
}

export function reportView(address) {
  const found = fetched("playground/api/report", { file: address.name });
  const report = found.value;
  if (!report) return frame(header(address.name), absent(found));
  const cases = paged(address, report.cases, (shown) => {
    const rows = shown.map(({ key, each }) => ({
      key,
      cells: [valueView(each.input), valueView(each.expected), outcome(each), percent(each.score, 0)],
    }));
    return h("div.cases", table("Cases", ["Input", "Expected", "Given", "Score "], rows));
  });
  const confusions = Object.entries(report.confusion).map(([name, cells]) => confusionView(name, cells));
  return frame(
    header(address.name, `A report on ${report.name}`),
    h("div.panel", totals(report)),
    scoresView(["Score"], [report]),
    confusions.length > 0 && h("div.wraps", confusions),
    section("Cases, the worst first", cases),
  );
}

export function comparisonView(address) {
  const files = { old: address.query.get("old") ?? "", new: address.query.get("new") ?? "" };
  const found = fetched("playground/api/comparison", files);
  const swap = h("a.button.small", { href: href("compare", "", { old: files.new, new: files.old }) }, "Swap");
  const top = header("Comparison", `${files.old} and ${files.new}`, swap);
  if (!found.value) return frame(top, absent(found));
  const { verdict, difference, p_value, detectable, cases, unpaired, flipped } = found.value;
  const lost = flipped.filter(([was, now]) => now.score < was.score).length;
  const chance = p_value < 0.001 ? "p < 0.001" : `p = ${Number(p_value).toPrecision(2)}`;
  const summary = [
    `${points(difference.mean)} points (${points(difference.low)} to ${points(difference.high)}) on ${plural(cases, "case")}, ${chance}. `,
    `${count(flipped.length - lost)} got better and ${count(lost)} worse. `,
    verdict === "unclear" && `So many cases could have missed a drop of up to ${(100 * detectable).toFixed(1)} points.`,
    unpaired > 0 && ` Only one report has scored another ${plural(unpaired, "case")}.`,
  ];
  const side = (name, title) =>
    h(
      "div.stack.panel",
      h("h2.model", `${title}: `, h("a", { href: href("report", files[name]) }, files[name])),
      totals(found.value[name]),
    );
  const flips = paged(address, flipped, (shown) => {
    const rows = shown.map(({ key, each: [was, now] }) => {
      const change = h(
        `span.status.${now.score < was.score ? "failed" : "done"}`,
        `${percent(was.score, 0)} → ${percent(now.score, 0)}`,
      );
      return { key, cells: [valueView(now.input), valueView(now.expected), outcome(was), outcome(now), change] };
    });
    return h("div.cases", table("Flipped cases", ["Input", "Expected", "Old", "New", "Score "], rows));
  });
  return frame(
    top,
    h(`div.notice.${verdict}`, h("div", h("p.title", VERDICTS[verdict]), h("p", summary))),
    h("div.pair", side("old", "Old"), side("new", "New")),
    scoresView(["Old", "New"], [found.value.old, found.value.new]),
    section("Cases that flipped", flipped.length ? flips : hint("Every case has the same score in both.")),
  );
}
