"""A reply's parts as OpenAI's chunks, AG-UI's events and the AI SDK's UI message stream. No I/O."""

import time
from collections.abc import Iterator, Mapping
from typing import ClassVar

from aiservice.core import events as e
from aiservice.core.events import Event
from aiservice.core.jsontext import JsonObject, as_text
from aiservice.core.media import Media
from aiservice.core.messages import Message, Text, Thinking, ToolCall
from aiservice.core.usage import Usage
from aiservice.memory.turns import StoredTurn
from aiservice.runtime.call import new_id
from aiservice.serve.callers import public_error
from aiservice.serve.http.bodies import QUESTION_TOOL, CompletionsBody
from aiservice.serve.http.streaming import Translation
from aiservice.serve.http.wire import error_json
from aiservice.serve.replies import Asked, Asking, Retracted, Source, is_narration

_APPROVAL = {
    "type": "object",
    "properties": {"approved": {"type": "boolean"}, "reason": {"type": "string"}, "arguments": {"type": "object"}},
    "required": ["approved"],
}


class Completions(Translation):
    """It has no tool calls, which a client would take as its own to run."""

    ending = b"data: [DONE]\n\n"

    def __init__(self, body: CompletionsBody) -> None:
        self._head = {"id": f"chatcmpl-{new_id()}", "created": int(time.time()), "model": body.model}
        self._with_usage = (body.stream_options or {}).get("include_usage")
        self._begun: set[str] = set()

    def opening(self) -> list[JsonObject]:
        return [self._chunk({"role": "assistant", "content": ""})]

    def frames(self, event: Event) -> Iterator[JsonObject]:
        match event:
            case e.TextDelta(text):
                yield self._chunk({"content": text})
            case e.ThinkingDelta(text):
                yield self._chunk({"reasoning_content": text})
            case e.TextStart() | e.ThinkingStart():
                field = "content" if type(event) is e.TextStart else "reasoning_content"
                if field in self._begun:
                    yield self._chunk({field: "\n\n"})
                self._begun.add(field)
            case e.ErrorEvent(error):
                yield error_json(error)
            case Asking():
                yield self._chunk({}, "stop")
            case e.ResponseEnd(result):
                yield self._chunk({}, _finish(result.finish_reason))
                if self._with_usage:
                    yield {**self._chunk({}), "choices": [], "usage": _usage(result.usage)}

    def whole(self, events: list[Event]) -> JsonObject:
        deltas = [each["choices"][0]["delta"] for event in events[:-1] for each in self.frames(event)]
        text, narration = (
            "".join(each.get(field, "") for each in deltas) for field in ("content", "reasoning_content")
        )
        result = events[-1].result if isinstance(events[-1], e.ResponseEnd) else None
        message = {"role": "assistant", "content": text}
        if reasoning := "\n\n".join(filter(None, [narration, result.thinking if result else ""])):
            message["reasoning_content"] = reasoning
        choice = {"index": 0, "message": message, "finish_reason": _finish(result.finish_reason if result else "")}
        usage = _usage(result.usage if result else Usage())
        return {**self._head, "object": "chat.completion", "choices": [choice], "usage": usage}

    def _chunk(self, delta: JsonObject, finish: str | None = None) -> JsonObject:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return {**self._head, "object": "chat.completion.chunk", "choices": [choice]}


def _finish(reason: str) -> str:
    return "length" if reason == "length" else "stop"


def _usage(usage: Usage) -> JsonObject:
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.total_tokens,
    }


class AgUi(Translation):
    def __init__(self, thread_id: str, run_id: str) -> None:
        self._ids = {"threadId": thread_id, "runId": run_id}
        self._prefix = new_id()[:8]  # Steps are counted anew when a run is resumed.

    def opening(self) -> list[JsonObject]:
        return [{"type": "RUN_STARTED", **self._ids}]

    def frames(self, event: Event) -> Iterator[JsonObject]:
        message = {"messageId": f"{self._prefix}.{getattr(event, 'id', '')}"}
        match event:
            case e.TextDelta(text):
                yield {"type": "TEXT_MESSAGE_CONTENT", **message, "delta": text}
            case e.ThinkingDelta(text):
                yield {"type": "REASONING_MESSAGE_CONTENT", **message, "delta": text}
            case e.TextStart():
                yield {"type": "TEXT_MESSAGE_START", **message, "role": "assistant"}
            case e.TextEnd():
                yield {"type": "TEXT_MESSAGE_END", **message}
            case e.ThinkingStart():
                yield {"type": "REASONING_START", **message}
                yield {"type": "REASONING_MESSAGE_START", **message, "role": "reasoning"}
            case e.ThinkingEnd():
                yield {"type": "REASONING_MESSAGE_END", **message}
                yield {"type": "REASONING_END", **message}
            case e.ToolStart(call):
                yield {"type": "TOOL_CALL_START", "toolCallId": call.id, "toolCallName": call.name}
                yield {"type": "TOOL_CALL_ARGS", "toolCallId": call.id, "delta": as_text(call.arguments)}
                yield {"type": "TOOL_CALL_END", "toolCallId": call.id}
            case e.ToolResult(call):
                yield {"type": "TOOL_CALL_RESULT", "messageId": new_id(), "toolCallId": call.id, "content": event.text}
            case Retracted(ids):  # The protocol has no event that takes a message back.
                yield {"type": "CUSTOM", "name": "retracted", "value": [f"{self._prefix}.{id}" for id in ids]}
            case e.ErrorEvent(error):
                told = public_error(error)
                yield {"type": "RUN_ERROR", "message": str(told), "code": told.kind.__name__}
            case Asking(asked) if asked:
                outcome = {"type": "interrupt", "interrupts": [_interrupt(each) for each in asked]}
                yield {"type": "RUN_FINISHED", **self._ids, "outcome": outcome}
            case Asking() | e.ResponseEnd():
                yield {"type": "RUN_FINISHED", **self._ids}
            case _ if custom := _custom(event):
                yield {"type": "CUSTOM", "name": custom[0], "value": custom[1]}


def _interrupt(asked: Asked) -> JsonObject:
    request = asked.request
    if request.question is not None:
        return {
            "id": asked.id,
            "reason": "input_required",
            "message": request.question,
            "responseSchema": request.answer_schema,
        }
    about = {"toolCallId": asked.tool_id, "message": f"Approve {request.tool}?", "responseSchema": _APPROVAL}
    return {"id": asked.id, "reason": "tool_call", **about}


def _custom(event: Event) -> tuple[str, object] | None:
    match event:
        case Source(title, url):
            return "source", {"title": title, "url": url}
        case e.PlanEvent(items):
            return "plan", [each._asdict() for each in items]
        case e.ToolProgress(call, data):
            return "tool_progress", {"toolCallId": call.id, "data": data}
        case e.MediaEvent(media):
            return "file", {"url": media.uri, "mediaType": media.media_type}
        case e.Custom(name, data):
            return name, data
    return None


class UiMessages(Translation):
    headers: ClassVar = {"x-vercel-ai-ui-message-stream": "v1"}
    ending = b"data: [DONE]\n\n"
    _in_step = False

    def __init__(self, message_id: str | None = None) -> None:
        self._message_id = message_id

    def opening(self) -> list[JsonObject]:
        return [{"type": "start", "messageId": self._message_id} if self._message_id else {"type": "start"}]

    def frames(self, event: Event) -> Iterator[JsonObject]:
        if self._in_step and isinstance(event, e.StepStart | e.ResponseEnd):
            yield {"type": "finish-step"}
        match event:
            case e.TextDelta(text, id):
                yield {"type": "text-delta", "id": id, "delta": text}
            case e.ThinkingDelta(text, id):
                yield {"type": "reasoning-delta", "id": id, "delta": text}
            case e.TextStart() | e.TextEnd() | e.ThinkingStart() | e.ThinkingEnd():
                yield {"type": event.type.replace("thinking", "reasoning").replace("_", "-"), "id": event.id}
            case e.StepStart():
                self._in_step = True
                yield {"type": "start-step"}
            case Retracted():
                yield {"type": "reset-step"}
            case e.ToolStart(call):
                yield _tool_input(call.id, call.name, call.arguments)
            case e.ToolProgress(call, data):
                yield {"type": "tool-output-available", "toolCallId": call.id, "output": data, "preliminary": True}
            case e.ToolResult(call) if not event.is_error:
                yield {"type": "tool-output-available", "toolCallId": call.id, "output": event.text}
            case e.ToolResult(call) if event.held == "denied":
                yield {"type": "tool-output-denied", "toolCallId": call.id}
            case e.ToolResult(call):
                yield {"type": "tool-output-error", "toolCallId": call.id, "errorText": event.text}
            case Source(title, str(url)):
                yield {"type": "source-url", "sourceId": new_id(), "url": url, "title": title}
            case Source(title):
                yield {"type": "source-document", "sourceId": new_id(), "mediaType": "text/plain", "title": title}
            case e.MediaEvent(media):
                yield {"type": "file", "url": media.uri, "mediaType": media.media_type}
            case e.ErrorEvent(error):
                yield {"type": "error", "errorText": str(public_error(error))}
            case Asking(asked):
                yield from map(_ui_request, asked)
                yield from (
                    {"type": "finish-step"},
                    {"type": "finish", "finishReason": "tool-calls" if asked else "stop"},
                )
            case e.ResponseEnd(result):
                yield {"type": "finish", "finishReason": _finish(result.finish_reason)}
            case _ if custom := _custom(event):
                yield {"type": f"data-{custom[0]}", "data": custom[1]}


def _tool_input(id: str, name: str, arguments: JsonObject) -> JsonObject:
    return {"type": "tool-input-available", "toolCallId": id, "toolName": name, "input": arguments}


def _ui_request(asked: Asked) -> JsonObject:
    request = asked.request
    if request.question is None:
        return {"type": "tool-approval-request", "approvalId": asked.id, "toolCallId": asked.tool_id}
    return _tool_input(asked.id, QUESTION_TOOL, {"question": request.question, "schema": request.answer_schema})


def reply_id(turn_id: str) -> str:
    return f"{turn_id}-reply"


def ui_messages(turn: StoredTurn, narrates: bool) -> Iterator[JsonObject]:
    """A stored turn as the AI SDK's client holds it."""
    asked = turn.messages[:1] if turn.messages[0].role == "user" else []
    results = {message.tool_call_id: message for message in turn.messages}
    for message in asked:
        yield {"id": turn.id, "role": "user", "parts": [*_ui_parts(message, results, narrates)]}
    replies = [message for message in turn.messages if message.role == "assistant"]
    steps = ([{"type": "step-start"}, *_ui_parts(message, results, narrates)] for message in replies)
    if parts := [part for step in steps for part in step]:
        yield {"id": reply_id(turn.id), "role": "assistant", "parts": parts}


def _ui_parts(message: Message, results: Mapping[str | None, Message], narrates: bool) -> Iterator[JsonObject]:
    for part in message.parts:
        if isinstance(part, Text | Thinking):
            is_reply = isinstance(part, Text) and not is_narration(message, narrates)
            yield {"type": "text" if is_reply else "reasoning", "text": part.text}
        elif isinstance(part, ToolCall):
            call, told = {"type": f"tool-{part.name}", "toolCallId": part.id, "input": part.arguments}, results[part.id]
            state, field = ("output-error", "errorText") if told.is_error else ("output-available", "output")
            yield {**call, "state": state, field: told.text}
        elif isinstance(part, Media):
            yield {"type": "file", "url": part.uri, "mediaType": part.media_type}


def ag_ui_messages(turn: StoredTurn, narrates: bool) -> Iterator[JsonObject]:
    """A stored turn as an AG-UI client holds it."""
    for number, message in enumerate(turn.messages):
        id = f"{turn.id}-{number}" if number else turn.id
        calls = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": as_text(call.arguments)}}
            for call in message.tool_calls
        ]
        links = {"toolCalls": calls, "toolCallId": message.tool_call_id}
        if (text := message.text) and is_narration(message, narrates):
            yield {"id": f"{id}-narration", "role": "reasoning", "content": text}
            text = ""
        yield {"id": id, "role": message.role, "content": text} | {name: each for name, each in links.items() if each}
