// The list of the caller's runs, with its filters.

import { amend, href } from "../address.js";
import { fetched, refresh } from "../api.js";
import { isRevealed, state } from "../state.js";
import { absent, empty, h, header, icon, iconButton, status, table } from "./elements.js";
import { ratingOf } from "./feedback.js";
import { count, dateAndTime, dollars } from "./formats.js";

const PAGE = 50;
const LAST_SECOND = 8.64e12; // Of a `Date`. A cursor comes from the address, which may have been mistyped.
const FILTERS = ["method", "status", "feedback", "tag"];
const STATUSES = {
  running: "Running",
  waiting: "Waiting",
  done: "Done",
  failed: "Failed",
  cancelled: "Stopped",
  abandoned: "Abandoned",
};
const FEEDBACK = { good: "Good", bad: "Bad", case: "Saved as a case", any: "Has feedback", none: "Has none" };

/** The server reads a stretch of the list at a time, so a rare filter shows what it has found as it reads on. */
function search(filters, cursor) {
  const runs = [];
  for (;;) {
    const stretch = fetched("playground/api/runs", { ...filters, cursor, limit: PAGE - runs.length });
    if (!stretch.value) return { runs, unread: stretch, since: cursor };
    runs.push(...stretch.value.runs);
    cursor = stretch.value.cursor;
    if (!cursor || runs.length === PAGE) return { runs, cursor };
    if (stretch.isLoading) return { runs, unread: stretch };
  }
}

export function runsView({ query }) {
  const filters = Object.fromEntries(FILTERS.filter((name) => query.get(name)).map((name) => [name, query.get(name)]));
  const { runs, cursor, unread, since } = search(filters, query.get("cursor"));
  const isFiltered = Object.keys(filters).length > 0;
  const nothing = isFiltered
    ? empty("No run matches", h("a", { href: href("runs") }, "Clear the filters"))
    : empty(
        "No runs yet",
        "Each call from this page shows here, and so does every other that is started, recorded or paused.",
      );
  const reading =
    parseFloat(since) < LAST_SECOND && !unread.error
      ? h("p.working", `Searching, back to ${dateAndTime(parseFloat(since) * 1000)}`)
      : unread && absent(unread);
  const pages = h(
    "div.actions.end",
    query.has("cursor") && h("a.button.small", { href: href("runs", "", filters) }, "Newest"),
    cursor && h("a.button.small", { href: href("runs", "", { ...filters, cursor }) }, "Older"),
  );
  const content = h(
    "div.content",
    filtersView(filters, runs),
    runs.length > 0 ? runsTable(runs, filters) : !unread && nothing,
    reading,
    pages,
  );
  const top = header(
    "Runs",
    "Your calls, the latest first.",
    iconButton("again", "Refresh", () => refresh()),
  );
  return h("div.work", top, h("div.scroller", { key: query.get("cursor") }, content));
}

function filtersView(filters, runs) {
  const onChange = ({ target }) =>
    amend(href("runs", "", { ...filters, [target.name]: target.value.trim() }), { isStep: true });
  const labelled = (label, control) => h("div.field", h("label", { for: `filter-${label}` }, label), control);
  const select = (label, choices) => {
    const [name, options] = [label.toLowerCase(), Object.entries({ "": "All", ...choices })];
    const attributes = { id: `filter-${label}`, name, value: filters[name] ?? "", onChange };
    return labelled(
      label,
      h(
        "select",
        attributes,
        options.map(([value, text]) => h("option", { value }, text)),
      ),
    );
  };
  const tags = [...new Set(runs.flatMap((run) => tagsOf(run)))].map((value) => h("option", { value }));
  const tag = {
    id: "filter-Tag",
    name: "tag",
    list: "tags",
    placeholder: "name=value",
    autocomplete: "off",
    onChange,
  };
  // The tag is typed without the state knowing, so it is set only when the address has another.
  const ref = (input) =>
    void (input && input.dataset.tag !== (filters.tag ?? "") && (input.value = input.dataset.tag = filters.tag ?? ""));
  return h(
    "div.filters",
    { role: "search" },
    select("Method", Object.fromEntries(state.about.methods.map(({ name }) => [name, name]))),
    select("Status", STATUSES),
    select("Feedback", FEEDBACK),
    isRevealed("trace") && labelled("Tag", [h("input", { ...tag, ref }), h("datalist", { id: "tags" }, tags)]),
  );
}

const tagsOf = (run) => Object.entries(run.tags).map((pair) => pair.join("="));

export const tagLinks = (run, filters = {}) =>
  tagsOf(run).map((tag) =>
    h("a.chip", { href: href("runs", "", { ...filters, tag }) }, tag.startsWith("rerun_of=") ? "rerun" : tag),
  );

function runsTable(runs, filters) {
  const rows = runs.map((run) => {
    const [rating, isCase] = [ratingOf(run.feedback), (run.feedback?.expected ?? null) !== null];
    const mark = (name, label) =>
      h(`span.mark.${name}`, { role: "img", title: label, "aria-label": label }, icon(name));
    const marks = [
      rating && mark(rating, FEEDBACK[rating]),
      isCase && mark("case", FEEDBACK.case),
      run.feedback?.comment && mark("chat", run.feedback.comment),
    ];
    const input = h(
      "div.input",
      h("a", { href: href("run", run.run_id) }, run.input || "No stored input"),
      tagLinks(run, filters),
    );
    const tokens = count(run.usage.input_tokens + run.usage.output_tokens);
    const cells = [
      input,
      run.method,
      status(run.status),
      marks,
      dateAndTime(run.created),
      tokens,
      dollars(run.usage.cost),
    ];
    return { key: run.cursor, cells: isRevealed("trace") ? cells : cells.slice(0, -1) };
  });
  return table(
    "Runs",
    ["Input", "Method", "Status", "Feedback", "Began", "Tokens ", ...(isRevealed("trace") ? ["Cost "] : [])],
    rows,
  );
}
