// What a run has used, and its steps in time.

import { methodNamed } from "../state.js";
import { figures, h, hint, status } from "./elements.js";
import { count, dollars, duration, percent } from "./formats.js";
import { graphView } from "./graph.js";

const MOST_ROWS = 1000;
const PAUSES = { approval: "Approval of ", question: "", restart: "Taken over after its process ended" };

export function totalsView({ usage, timeline }) {
  const { input_tokens, cached_tokens, output_tokens, reasoning_tokens, is_estimated } = usage;
  const about = is_estimated ? "≈" : "";
  return figures(
    timeline && ["Time", duration(timeline[0].seconds)],
    timeline && ["Cost", dollars(usage.cost)],
    [
      "Tokens in",
      about + count(input_tokens),
      input_tokens > 0 && `${percent(cached_tokens / input_tokens, 0)} cached`,
    ],
    ["Tokens out", about + count(output_tokens), reasoning_tokens > 0 && `${count(reasoning_tokens)} reasoning`],
  );
}

export function timelineView({ timeline, log }) {
  if (!timeline)
    return hint(log ? 'A timeline is shown only with "trace" in reveal=.' : "This run has kept no events.");
  const whole = Math.max(timeline[0].seconds, 1e-6);
  const rows = timeline.slice(0, MOST_ROWS).map((row) => {
    const [isPause, { usage }] = [row.kind in PAUSES, row];
    const name = `${PAUSES[row.kind] ?? ""}${row.name}`;
    const time = isPause ? row.waited !== null && `waited ${duration(row.waited)}` : duration(row.seconds);
    const spent = usage
      ? [`${count(usage.input_tokens)} → ${count(usage.output_tokens)}`, usage.cost > 0 && dollars(usage.cost)]
      : [];
    const place = {
      marginLeft: `min(${(100 * row.start) / whole}%, 100% - 4px)`,
      width: `${(100 * row.seconds) / whole}%`,
    };
    const isPlain = row.state === "done" || (isPause && row.state === "paused");
    return h(
      `li.span.${row.kind}`,
      { "data-state": row.state },
      h(
        "p.name",
        { style: { paddingLeft: `${Math.min(row.depth, 8) * 0.75}rem` }, title: `${row.kind}: ${name}` },
        h("span", name),
        !isPlain && status(row.state),
      ),
      h("div.track", h("div.bar", { style: place })),
      h("p.spent", [...spent, time].filter(Boolean).join(" · ")),
    );
  });
  return [
    h("ol.timeline", rows),
    timeline.length > MOST_ROWS && hint(`And ${count(timeline.length - MOST_ROWS)} more steps.`),
  ];
}

/** A flow's graph, with each node as the run has left it. */
export function flowView(methodName, run) {
  const { edges } = methodNamed(methodName) ?? {};
  const own = (run?.timeline ?? []).filter((row) => row.depth === 1 && ["node", "approval"].includes(row.kind));
  const states = own.filter((row) => row.kind === "node" || row.state !== "paused").map((row) => [row.name, row.state]);
  return edges && graphView(edges, new Map(states));
}
