// Requests to the app, and the answers to them that views are drawn from.

import { parse } from "./json.js";
import { redraw, state } from "./state.js";

const MOST_KEPT = 300;

export class Failure extends Error {
  /** A status of 0 means that the server gave no answer. */
  constructor(status, { message, cause }) {
    super(message);
    Object.assign(this, { status, cause });
  }
}

async function send(path, body, signal) {
  const { token } = state;
  const headers = { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) };
  const response = await fetch(path, { method: "POST", headers, signal, body: JSON.stringify(body) }).catch(lost);
  if (response.ok) return response;
  const told = (await response.json().catch(() => null))?.error;
  if (!told?.message && response.status >= 502) lost(); // A proxy says that the app is away.
  if (response.status === 401 && token === state.token) {
    redraw({
      signIn: token ? "The server does not accept that token. It may have been restarted." : "",
      focus: "main",
    });
  }
  throw new Failure(response.status, told?.message ? told : { message: `The server answered ${response.status}.` });
}

function lost() {
  throw new Failure(0, { message: "The server cannot be reached." });
}

export async function request(path, body = {}) {
  return parse(await (await send(path, body)).text().catch(lost));
}

/** Server-sent events, in the batches in which they arrive. */
export async function* events(path, body, signal) {
  const response = await send(path, body, signal);
  if (response.status === 204) return;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pieces = [];
  for (let piece; !(piece = await reader.read().catch(lost)).done;) {
    pieces.push(piece.value);
    if (!piece.value.includes("\n")) continue;
    const lines = pieces.join("").split("\n");
    pieces = [lines.pop()];
    yield lines.filter((line) => line.startsWith("data: ")).map((line) => parse(line.slice(6)));
  }
}

/** For views: `{value, error}` as far as it is known. It is read if it has not been, or is stale. */
export function fetched(path, body = {}) {
  const key = `${path} ${JSON.stringify(body)}`;
  const entry = state.fetched.get(key) ?? { path, body, isStale: true };
  state.fetched.delete(key);
  state.fetched.set(key, entry); // So the first is the one that was used longest ago.
  if (state.fetched.size > MOST_KEPT) state.fetched.delete(state.fetched.keys().next().value);
  if (entry.isStale && !entry.isLoading && !state.isOffline) load(entry);
  return entry;
}

async function load(entry) {
  Object.assign(entry, { isStale: false, isLoading: true });
  try {
    Object.assign(entry, { value: await request(entry.path, entry.body), error: null });
  } catch (error) {
    if (error.status === 0) state.isOffline = entry.isStale = true;
    else Object.assign(entry, { value: undefined, error });
  }
  entry.isLoading = false;
  redraw();
}

/** Have what `matches` read again. Until then, views go on showing what they have. */
export function refresh(matches = () => true) {
  for (const entry of state.fetched.values()) entry.isStale ||= matches(entry);
  redraw();
}

export const runDetails = (run_id) => fetched("playground/api/run", { run_id });
