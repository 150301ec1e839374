// One run with all that is known of it, or two side by side.

import { href, isChat, methodHref } from "../address.js";
import { fetched, runDetails } from "../api.js";
import { pretty } from "../json.js";
import { answer, followed, stop } from "../runs.js";
import { isRevealed, methodNamed, toast } from "../state.js";
import { answerView, valueIn } from "./answer.js";
import { absent, button, copyButton, data, fold, h, header, hint, icon, media, section, status } from "./elements.js";
import { feedbackView, runAgain, saveAsCase } from "./feedback.js";
import { dateAndTime } from "./formats.js";
import { tagLinks } from "./runs.js";
import { flowView, timelineView, totalsView } from "./timeline.js";

export function runView({ name: runId, query }) {
  const all = [runId, ...query.getAll("beside").slice(0, 1)].map(runDetails);
  const missing = all.find((details) => !details.value);
  const runs = all.map((details) => details.value);
  const [top, content] = missing
    ? [missing.error && header("No such run"), absent(missing)]
    : runs.length > 1
      ? pair(runs)
      : single(runs[0]);
  return h("div.work", top, h("div.scroller", { key: runId }, h("div.content", content)));
}

function single(run) {
  const [method, reply] = [methodNamed(run.method), followed(run.run_id)];
  const home = isChat(method)
    ? h("a", { href: methodHref(method, { id: method.memory_id && run.memory_id }) }, "Conversation")
    : h("a", { href: methodHref(method, { run: run.run_id }) }, "Open in its form");
  const original =
    run.rerun_of && h("a", { href: href("run", run.rerun_of, { beside: run.run_id }) }, "Compare with the original");
  const about = h(
    "div.facts",
    status(run.status),
    h("span", run.method),
    h("span", dateAndTime(run.created)),
    home,
    original,
    tagLinks(run),
  );
  const goOn = () => answer(run.run_id).catch((error) => toast(error.message));
  const isIdle = ["failed", "abandoned"].includes(run.status) && run.keeps_steps;
  const actions = [
    ["running", "waiting"].includes(run.status) && run.log && button(".small", () => stop(reply), "Stop"),
    isIdle && !isChat(method) && button(".small", goOn, "Resume"),
    button(".small", () => saveAsCase(run, valueIn(reply)), icon("case"), "Save as case"),
    button(".small", () => runAgain(run), icon("again"), "Run again"),
  ];
  const graph = flowView(run.method, run);
  const story = h(
    "div.stack.wide",
    inputView(run),
    section("Answer", answerView(reply, method)),
    section("Feedback", feedbackView(run)),
    section("Requests", requestsView(run)),
  );
  const measures = h(
    "div.stack.wide.panel",
    totalsView(run),
    section("Timeline", timelineView(run)),
    graph && section("Graph", graph),
  );
  return [header(run.input || run.method, about, actions), h("div.columns", story, measures)];
}

/** Each section has both runs in one row, so that they stay level. */
function pair(runs) {
  const titles = runs.map((run, index) => `${index ? "Again" : "Original"}: ${modelsOf(run) || run.method}`);
  const both = (view) =>
    h(
      "div.pair",
      runs.map((run, index) => h("div.stack", h("p.label.side", titles[index]), view(run))),
    );
  const heading = (run, index) =>
    h(
      "div.spread",
      h("h2.model", titles[index]),
      h("div.actions", status(run.status), h("a", { href: href("run", run.run_id) }, "Open")),
    );
  return [
    header(
      runs[0].input || runs[0].method,
      `Two runs of ${runs[0].method}`,
      button(".small", () => runAgain(runs[0]), icon("again"), "Run again"),
    ),
    [
      h(
        "div.pair",
        runs.map((run, index) => h("div.stack.panel", heading(run, index), totalsView(run))),
      ),
      inputView(runs[0]),
      section(
        "Answer",
        both((run) => answerView(followed(run.run_id), methodNamed(run.method))),
      ),
      section("Feedback", both(feedbackView)),
      section("Timeline", both(timelineView)),
      section("Requests", both(requestsView)),
    ],
  ];
}

const modelsOf = (run) =>
  [...new Set(run.timeline?.filter((row) => row.kind === "model").map((row) => row.name))].join(", ");

const isFile = (value) => typeof value?.media_type === "string" && typeof value.base64 === "string";

function inputView({ arguments: given, unstored }) {
  const rows = Object.entries(given).map(([name, value]) =>
    h("div", h("dt", name), h("dd", isFile(value) ? media(value) : data(value))),
  );
  const left = unstored.map((name) => h("div", h("dt", name), h("dd", hint("Not stored, being secret or guarded."))));
  return section(
    "Input",
    rows.length + left.length > 0 ? h("dl.value.named", rows, left) : hint("It takes no arguments."),
  );
}

function requestsView({ run_id, status: stage }) {
  if (!isRevealed("requests"))
    return hint('They hold the system messages, so they are shown only with "requests" in reveal=.');
  const requests = fetched("playground/api/requests", { run_id });
  if (!requests.value) return absent(requests);
  if (!requests.value.length)
    return hint(
      stage === "running"
        ? "Each shows here once it has been answered."
        : "None was kept. It asked no model, or was made without record=True.",
    );
  return requests.value.map(({ model, path, body }, index) => {
    const summary = [`Request ${index + 1} to `, h("code", model), path.length > 1 && ` from ${path.at(-1)}`];
    return fold(summary, () => [
      h(
        "div.corner",
        copyButton("Copy the request", () => pretty(body)),
      ),
      data(body),
    ]);
  });
}
