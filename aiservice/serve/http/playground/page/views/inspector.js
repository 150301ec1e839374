// Beside a chat or a form: how its latest run went.

import { href } from "../address.js";
import { runDetails } from "../api.js";
import { state } from "../state.js";
import { h, hint, section, status } from "./elements.js";
import { flowView, timelineView, totalsView } from "./timeline.js";

export function inspectorView(method, runId) {
  const details = runId && !state.replies.get(runId)?.starting ? runDetails(runId) : {};
  const run = details.value;
  const graph = flowView(method.name, run);
  const absent = details.error
    ? "This run was not kept."
    : "The time, the tokens and the steps of the latest run show here.";
  return h(
    "aside.inspector",
    { "aria-label": "Latest run", tabIndex: 0 },
    h(
      "div.spread",
      h("h2", "Latest run"),
      run && h("div.actions", status(run.status), h("a", { href: href("run", runId) }, "Open")),
    ),
    run ? [totalsView(run), timelineView(run)] : hint(absent),
    graph && section("Graph", graph),
  );
}
