// What a run has said and done, as parts to show. It is made from the run's events, or from a stored turn.

import { parse, pretty } from "./json.js";

export class Reply {
  /** "running", "waiting", "done", "failed", "denied" or "stopped". */
  status = "running";
  parts = [];
  /** By run, the sources that it was shown, so that `[1]` is the first. */
  sources = new Map();
  citations = [];
  /** The pieces of a flow's answer so far. */
  chunks = [];
  result = null;
  error = null;
  /** The ids of the requests that it waited for when that was last known. */
  asked = [];
  /** How many events it has seen. */
  count = 0;
  heardAt = Date.now();
  /** Whether it has been seen under way, and not just read after its end. */
  isLive = false;
  /** The request that starts it, and the controller of the one that reads its events, while those are under way. */
  starting = null;
  reading = null;
  /** Its log may have events that it has not seen. */
  isBehind = false;
  isStopping = false;
  stuckPolls = 0;
  #blocks = new Map();
  #tools = new Map();

  constructor(runId) {
    this.runId = runId;
  }

  static ofTurn(turn, narrates) {
    const reply = Object.assign(new Reply(turn.run_id), { status: "done" });
    reply.sources.set(turn.run_id, turn.sources);
    for (const message of turn.messages) {
      if (message.role === "tool") reply.#endTool(message.tool_call_id, message);
      const isNarration = narrates && message.parts.some((part) => part.type === "tool_call");
      for (const part of message.role === "assistant" ? message.parts : []) {
        const kind = isNarration && part.type === "text" ? "narration" : part.type;
        if (part.type === "tool_call") reply.#beginTool(part.id, part);
        else if (part.text) reply.parts.push({ kind, text: part.text, runId: turn.run_id });
        else if (part.media_type) reply.parts.push({ kind: "media", media: part });
      }
    }
    return reply;
  }

  see(event) {
    const { type, id, run_id: runId, step } = event;
    const by = event.path?.length > 1 ? event.path.at(-1) : null;
    Object.assign(this, { count: this.count + 1, heardAt: Date.now() });
    switch (type) {
      case "response_start":
        return Object.assign(this, { status: "running", error: null, chunks: [] });
      case "text_start":
      case "thinking_start":
        this.#blocks.set(id, { kind: type.split("_")[0], text: "", by, runId, step });
        return this.parts.push(this.#blocks.get(id));
      case "text_delta":
      case "thinking_delta":
        return (this.#blocks.get(id).text += event.text);
      case "narration":
        return Object.assign(this.#blocks.get(id) ?? {}, { kind: "narration" });
      case "retry": // Its process has died, and the step is done again.
        this.parts = this.parts.filter((part) => part.runId !== runId || part.step !== step);
        return (this.chunks = []);
      case "output":
        return this.chunks.push(event.value);
      case "tool_start":
        return this.#beginTool(event.call.key, event.call);
      case "tool_progress":
        return Object.assign(this.#tools.get(event.call.key) ?? {}, { progress: event.data });
      case "tool_result":
        return this.#endTool(event.call.key, event.message, event.held);
      case "server_tool_call":
        return this.#beginTool(id, event);
      case "server_tool_result":
        return this.#endTool(id, { parts: [{ text: pretty(event.content) }] });
      case "custom":
        if (event.retrieved) return this.sources.set(runId, [...(this.sources.get(runId) ?? []), ...event.data]);
        return this.parts.push({ kind: "note", name: event.name, data: event.data });
      case "plan":
        this.parts = this.parts.filter((part) => part.kind !== "plan" || part.by !== by);
        return this.parts.push({ kind: "plan", items: event.items, by });
      case "citation":
        return this.citations.push(event);
      case "media":
        return this.parts.push({ kind: "media", media: event.media });
      case "refusal":
        return this.parts.push({ kind: "text", text: event.text });
      case "paused":
        return Object.assign(this, { status: "waiting", asked: event.requests.map((request) => request.id) });
      case "response_end":
        return Object.assign(this, { status: "done", result: event.result });
      case "error":
        return this.fail(event.error);
    }
  }

  fail(error) {
    const wasDenied =
      error.type === "FlowDenied" || (error.type === "ToolError" && this.parts.at(-1)?.state === "denied");
    this.error = error;
    this.status = error.type === "Cancelled" ? "stopped" : wasDenied ? "denied" : "failed";
    // A tool that is cut off has an error for its result, or none.
    const lastRound = this.parts.slice(this.parts.findLastIndex((part) => part.kind !== "tool") + 1);
    const cutOff = this.status === "stopped" ? lastRound.filter((tool) => tool.state === "failed") : [];
    const open = [...this.#tools.values()].filter((tool) => ["running", "waiting"].includes(tool.state));
    for (const tool of [...open, ...cutOff]) tool.state = "stopped";
  }

  /** Those that `[1]` means in that run's text. A run without any passes on those of the only one that has some. */
  sourcesOf(runId) {
    return this.sources.get(runId) ?? (this.sources.size === 1 ? [...this.sources.values()][0] : []);
  }

  #beginTool(key, call) {
    const paused = this.#tools.get(key);
    const tool = paused && paused.state !== "done" ? paused : { kind: "tool", name: call.name };
    if (tool !== paused) this.parts.push(tool);
    Object.assign(tool, {
      arguments: call.written ? parse(call.written) : call.arguments,
      state: "running",
      progress: null,
      result: null,
    });
    this.#tools.set(key, tool);
  }

  #endTool(key, message, held) {
    const result = message.parts.map((part) => part.text ?? "").join("");
    Object.assign(this.#tools.get(key) ?? {}, { result, state: held ?? (message.is_error ? "failed" : "done") });
  }
}
