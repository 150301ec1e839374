// The runs that wait for a person: the caller's own and, for an approver, the approvals of others.

import { href } from "../address.js";
import { request } from "../api.js";
import { answer, isOwn, refreshWaiting } from "../runs.js";
import { state, toast } from "../state.js";
import { ask } from "./dialog.js";
import { absent, button, empty, h, header } from "./elements.js";
import { count, dateAndTime } from "./formats.js";
import { requestCards } from "./requests.js";

const MOST_SHOWN = 100;

export function waitingView() {
  const runs = state.waiting;
  const nothing = runs ? empty("Nothing is waiting", "Approvals and questions appear here as they come.") : absent({});
  const more =
    runs?.length > MOST_SHOWN &&
    h("p.hint", `${count(runs.length - MOST_SHOWN)} later runs show as these are answered.`);
  const content = h("div.content.narrow", runs?.length ? runs.slice(0, MOST_SHOWN).map(runView) : nothing, more);
  return h("div.work", header("Waiting", "Approvals and questions, the oldest first."), h("div.scroller", content));
}

function runView(run) {
  const owner = [run.owner].flat().join(", ");
  const details = isOwn(run) && h("a", { href: href("run", run.run_id) }, "Details");
  const goOn = () =>
    answer(run.run_id).then(
      () => toast("The run goes on."),
      (error) => toast(error.message),
    );
  const forget = () => request("runs/forget", { run_id: run.run_id }).then(refreshWaiting);
  const remove = () =>
    ask({
      title: "Delete this run?",
      about: "Its steps and its events are deleted for good.",
      verb: "Delete",
      isDangerous: true,
      action: forget,
    });
  const actions = h("span.actions", button(".small", goOn, "Go on"), button(".small", remove, "Delete"));
  const answered = h("div.notice", h("p", "It has its answers. It is still working, or has failed since."), actions);
  const facts = h(
    "div.facts.hint",
    h("b", run.method),
    h("span", isOwn(run) ? "yours" : `for ${owner}`),
    h("span", dateAndTime(run.created)),
    details,
  );
  return h("div.stack", { key: `${owner} ${run.run_id}` }, facts, run.requests.length ? requestCards(run) : answered);
}
