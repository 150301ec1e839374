// A run's reply: its text, tools and sources, and how it stands.

import { runDetails } from "../api.js";
import { asText, structured } from "../json.js";
import { stop, waitingRun } from "../runs.js";
import { isRevealed, redraw, state } from "../state.js";
import { button, data, fold, h, hint, icon, media, status } from "./elements.js";
import { plural } from "./formats.js";
import { link, markdown } from "./markdown.js";
import { requestCards } from "./requests.js";

const LONGEST_PROGRESS = 120;

/** `retry` is given if a run that did not end well can be done again from here. */
export function answerView(reply, method, retry) {
  const sources = [...new Set([...reply.sources.values()].flat())];
  const idOf = (source) => `source-${encodeURIComponent(reply.runId)}-${sources.indexOf(source)}`;
  const prose = (text, runId) => {
    const own = reply.sourcesOf(runId);
    return markdown(text, own.length, (number) => citation(number, own[number - 1], idOf(own[number - 1])));
  };
  const numbered = [...reply.sources.values()].flatMap((own) =>
    own.map((source, index) => sourceView(source, index + 1, idOf(source))),
  );
  const all = [...numbered, ...reply.citations.map((source) => sourceView(source))];
  return h(
    "div.reply",
    { key: reply.runId },
    reply.parts.map((part) => partView(part, method, prose)),
    valueView(reply, method, prose),
    all.length > 0 && h("details.fold.sources", h("summary", plural(all.length, "source")), all),
    standing(reply, method, retry),
  );
}

/** The answer as text, for the clipboard and as the start of a case. */
export const valueIn = (reply) =>
  reply.result ? reply.result.value : reply.parts.findLast((part) => part.kind === "text")?.text;

export const cancelButton = (reply) =>
  reply.status === "waiting" && button(".small.plain", () => stop(reply), "Cancel this run");

function partView(part, method, prose) {
  switch (part.kind) {
    case "text":
      if (part.by) return fold(["Reply of ", h("code", part.by)], () => prose(part.text, part.runId));
      if (method.answers_in_text) return prose(part.text, part.runId);
      return "step" in part
        ? fold("Reply as the model wrote it", () => data(part.text))
        : h("div.value", data(structured(part.text)));
    case "narration":
      if (part.by) return fold(["Narration of ", h("code", part.by)], () => prose(part.text, part.runId));
      return h("div.narration", prose(part.text, part.runId));
    case "thinking":
      return fold("Reasoning", () => markdown(part.text));
    case "tool":
      return fold(["Tool ", h("code", part.name), status(part.state)], () => toolView(part));
    case "plan":
      return fold(
        "Plan",
        () => part.items.map(([text, stage]) => h("p", status(stage.replace("in_progress", "running")), " ", text)),
        { open: true },
      );
    case "note":
      return fold(part.name, () => data(part.data));
    case "media":
      return media(part.media);
  }
}

function toolView(tool) {
  if (!isRevealed("tools")) return hint("This app does not show what tools are given and return.");
  const result = tool.result !== null && [h("p.label", "Result"), data(structured(tool.result))];
  const progress = tool.progress !== null && [h("p.label", "Latest progress"), data(tool.progress)];
  return [h("p.label", "Arguments"), data(tool.arguments), progress, result];
}

/** A tool may yield anything. A dict with a `progress` number is read as an MCP host would read it. */
function progressText(yielded) {
  const { progress, total, message } = yielded;
  if (progress === undefined) return asText(yielded);
  const amount = total ? `${asText(progress)} of ${asText(total)}` : asText(progress);
  return message ? `${amount}, ${asText(message)}` : amount;
}

/** What the run returned, unless its text has just said the same. */
function valueView({ result, chunks, parts, runId }, method, prose) {
  if (!result && !chunks.length) return null;
  const value = result
    ? result.value
    : chunks.every((chunk) => typeof chunk === "string")
      ? chunks.join("")
      : [...chunks];
  if (typeof value !== "string") return h("div.value", data(value));
  const said = method.answers_in_text
    ? parts.filter((part) => part.kind === "text" && !part.by).map((part) => part.text.trim())
    : [];
  const isSaid =
    said.at(-1) === value.trim() || (said.length > 0 && said.join("").replace(/\s/g, "") === value.replace(/\s/g, ""));
  return !isSaid && (value.trim() ? prose(value, runId) : hint("The answer is empty."));
}

function citation(number, source, id) {
  const open = () => redraw({ focus: `[id="${id}"] > summary` });
  return h(
    "button.citation",
    { type: "button", onClick: open, title: titleOf(source), "aria-label": `Source ${number}: ${titleOf(source)}` },
    number,
  );
}

/** A document without a name is known by the hash of its content, which tells a reader nothing. */
function titleOf({ title, url, text, document }) {
  const name = document?.metadata.title ?? (/^[\da-f-]{16,}$/i.test(title) ? null : title);
  const opening = (document?.text ?? text ?? "").trim().split("\n")[0].replace(/^#+ /, "");
  return String(name || url || (opening.length > 80 ? `${opening.slice(0, 80)}…` : opening) || "A source");
}

function sourceView(source, number, id) {
  const [title, { document, url }] = [titleOf(source), source];
  const place = document?.metadata.title && source.title !== title && source.title;
  const summary = h("summary", number && h("span.citation", number), title);
  const body = h(
    "div.folded",
    (place || url) && hint(place, " ", url && link(url, String(url))),
    h("p.passage", document?.text ?? source.text),
  );
  return h("details.source", { id }, summary, body);
}

function standing(reply, method, retry) {
  const again = retry && button(".small", retry, icon("again"), "Retry");
  const waiting = waitingRun(reply.runId);
  switch (reply.status) {
    case "running":
      return working(reply, again);
    case "waiting":
      return waiting?.requests.length ? requestCards(waiting) : h("p.working.late", "Going on");
    case "unlogged":
      return waiting
        ? requestCards(waiting)
        : hint("This run has kept no events, as it was neither started nor recorded.");
    case "gone":
      return h("div.notice", h("p", "This run is not in the store. It was deleted, or was lost in a restart."), again);
    case "stopped":
      return h("div.notice", h("p", "Stopped."), again);
    case "denied":
      return h("div.notice", h("p", reply.error.message), again);
    case "failed": {
      const cause = isRevealed("errors") && runDetails(reply.runId).value?.cause;
      const told = h("div", h("p.title", reply.error.message), cause && cause !== reply.error.message && data(cause));
      // A store that could log this failure is sound, so it was a step's value that could not be stored.
      const unstored = retry && reply.error.type === "StoreError" && !state.unstorable[method.name];
      const without = () => {
        state.unstorable[method.name] = true;
        retry();
      };
      return h(
        "div.notice.failed",
        { role: "alert" },
        told,
        unstored ? button(".small", without, "Run without storing steps") : again,
      );
    }
  }
}

function working(reply, again) {
  const run = reply.starting ? null : runDetails(reply.runId).value;
  if (run?.status === "abandoned" && !run.keeps_steps) {
    return h("div.notice", h("p", "The process that worked on this run has ended."), again);
  }
  const seconds = Math.floor((Date.now() - reply.heardAt) / 1000);
  const tool = reply.parts.findLast((part) => part.state === "running");
  let text = tool ? `Running ${tool.name}` : "Waiting for the answer";
  if (tool && tool.progress !== null) text += `: ${progressText(tool.progress).slice(0, LONGEST_PROGRESS)}`;
  if (run?.status === "abandoned") text = "Its process has ended. Taking the run over";
  if (reply.isStopping) text = "Stopping";
  if (state.isOffline) text = "Waiting for the server";
  const isQuiet = seconds >= 2 || reply.parts.at(-1)?.kind !== "text" || reply.isStopping;
  const line = h(
    "p.working",
    { class: reply.isLive ? null : "late" },
    isQuiet ? text : "Writing",
    seconds >= 2 && h("span", { "aria-hidden": true }, `${seconds} s`),
  );
  return [line, run?.status === "running" && run.cause && hint(`Trying again after: ${run.cause}`)];
}
