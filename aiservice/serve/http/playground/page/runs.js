// Starting, following, answering and stopping runs. Each works in the background, so the page only ever reads it.

import { events, refresh, request, runDetails } from "./api.js";
import { isSame } from "./json.js";
import { Reply } from "./reply.js";
import { redraw, state, toast } from "./state.js";

const MOST_KEPT = 500;
const POLLS_BEFORE_TAKEOVER = 3;
const shown = new Set();

export const newId = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36).padStart(13, "0");
export const isOwn = (waitingRun) => isSame(waitingRun.owner, state.about.scope);
export const waitingRun = (runId) => state.waiting?.find((run) => run.run_id === runId && isOwn(run));

function replyOf(runId) {
  if (!state.replies.has(runId)) state.replies.set(runId, Object.assign(new Reply(runId), { isBehind: true }));
  return state.replies.get(runId);
}

/** For views: the run's reply so far. Its events are read for as long as some view asks for it. */
export function followed(runId) {
  const reply = replyOf(runId);
  shown.add(reply);
  if (reply.isBehind && !reply.reading && !reply.starting && !state.isOffline && !document.hidden) read(reply);
  return reply;
}

/** Around the drawing of the page. A browser has only six connections to a server. */
export function whileDrawing(draw) {
  shown.clear();
  draw();
  stopReading((reply) => !shown.has(reply));
}

export function stopReading(matches) {
  for (const reply of [...state.replies.values()].filter(matches)) {
    reply.isBehind ||= Boolean(reply.reading) || reply.status === "failed";
    reply.reading?.abort();
    if (state.replies.size > MOST_KEPT) state.replies.delete(reply.runId);
  }
}

async function read(reply) {
  const { runId: run_id } = reply;
  Object.assign(reply, { reading: new AbortController(), isBehind: false });
  try {
    const body = { run_id, after: reply.count, read: "both" };
    for await (const batch of events("runs/follow", body, reply.reading.signal)) {
      const status = reply.status;
      for (const event of batch) {
        if (event.type === "error" && !event.number) return redraw({ isOffline: (reply.isBehind = true) });
        reply.see(event);
      }
      const hasBegunTurn = batch.some(({ type, step }) => type === "step_start" && step === 1);
      const hasNewStep = batch.some(({ type }) => /_(start|result)$/.test(type));
      if (status !== reply.status && (reply.isLive || reply.status === "waiting")) changed(reply);
      else refresh(({ body }) => reply.isLive && (hasBegunTurn || (hasNewStep && body.run_id === run_id)));
      reply.isLive ||= ["running", "waiting"].includes(reply.status);
    }
  } catch (error) {
    if (error.status === undefined) throw error;
    if (error.status === 0 || error.status === 401) reply.isBehind = true;
    if (error.status === 0) state.isOffline ||= !reply.reading.signal.aborted;
    else if (error.status === 409) reply.status = "unlogged";
    else if (error.status === 404) reply.status = "gone";
    else if (error.status !== 401) reply.fail(error);
  } finally {
    reply.reading = null;
    redraw();
  }
}

async function changed(reply) {
  refresh();
  await refreshWaiting().catch(() => {}); // The next poll says why.
  const { activeElement } = document;
  const isTyping = Boolean(activeElement?.value) || state.dialog;
  if (reply.status === "waiting" && reply.isLive && !isTyping && document.querySelector("main .request button")) {
    redraw({ focus: "main .request:has(button)" });
  }
}

/** `body` has the `method`, its `arguments` and a new `run_id`. It rejects if the server refuses the call. */
export async function start(body) {
  const starting = request("playground/api/send", { ...body, keeps_steps: !state.unstorable[body.method] });
  const reply = Object.assign(replyOf(body.run_id), { isLive: true, starting });
  try {
    await reply.starting;
  } finally {
    reply.starting = null;
    refresh();
  }
}

export async function stop(reply) {
  const cancel = () => request("runs/cancel", { run_id: reply.runId });
  const { starting } = reply;
  reply.isStopping = true;
  redraw();
  try {
    await cancel().catch((error) => (starting ? starting.then(cancel, () => {}) : Promise.reject(error)));
    reply.isBehind = true;
    await refreshWaiting();
  } catch (error) {
    reply.isStopping = false;
    toast(error.message);
  }
}

/** Those on view that Escape stops. */
export const runningReplies = () => [...shown].filter((reply) => reply.status === "running" && reply.isLive);

/** With no answers, the run just goes on. */
export async function answer(runId, answers = {}) {
  await request("playground/api/answer", { run_id: runId, answers });
  if (state.replies.has(runId)) Object.assign(replyOf(runId), { isBehind: true, isLive: true, heardAt: Date.now() });
  await refreshWaiting();
  refresh();
}

let [pollsSent, newestPoll] = [0, 0];

export async function refreshWaiting() {
  const [own, { about }] = [++pollsSent, state];
  const waiting = await request("runs/waiting");
  if (own < newestPoll || about !== state.about) return;
  newestPoll = own;
  const hasChanged = state.waiting && !isSame(waiting, state.waiting);
  state.waiting = waiting;
  for (const reply of state.replies.values()) {
    const asked = waitingRun(reply.runId)?.requests.map((each) => each.id) ?? null;
    if (reply.status === "waiting" && !isSame(asked, reply.asked)) Object.assign(reply, { asked, isBehind: true });
  }
  refresh(({ path }) => Boolean(hasChanged) && (path.startsWith("conversations/") || path.endsWith("/run")));
}

/** At each poll. A run that needs what only its owner's request brings, such as a secret, goes on from here. */
export function keepUp() {
  for (const reply of shown) {
    // A reload may have overtaken the request that stores the run.
    if (reply.status === "gone" && !reply.wasLookedFor) reply.isBehind = reply.wasLookedFor = true;
    if (!["running", "waiting"].includes(reply.status) || reply.starting) continue;
    const run = runDetails(reply.runId).value;
    const isAnswered = reply.status === "waiting" && reply.asked?.length === 0 && !reply.isBehind && !reply.reading;
    const isStuck = isAnswered || (run?.status === "abandoned" && run.keeps_steps);
    reply.stuckPolls = isStuck ? reply.stuckPolls + 1 : 0;
    if (reply.stuckPolls === (isAnswered ? 1 : POLLS_BEFORE_TAKEOVER)) {
      answer(reply.runId).catch((error) => toast(error.message));
    }
  }
  const isOpen = (run) => run?.status === "running" || (run?.status === "abandoned" && run.keeps_steps);
  refresh(({ value }) => isOpen(value) || Boolean(value?.runs?.some(isOpen)));
}
