"""Events, results and errors as JSON."""

from contextlib import suppress
from typing import Any

from pydantic_core import to_json
from starlette.responses import Response

from aiservice.core import events as e
from aiservice.core.documents import Retrieved
from aiservice.core.errors import DefinitionError, error_to_json
from aiservice.core.events import Event
from aiservice.core.jsontext import JsonObject
from aiservice.core.result import Result, Span
from aiservice.core.usage import Usage
from aiservice.runtime.chunks import ChunkEvent
from aiservice.runtime.runlog.entries import entry_of
from aiservice.serve.callers import public_error
from aiservice.serve.redaction import RedactedRun


def as_bytes(data: object) -> bytes:
    """An event may carry a live object, whose repr is nobody's business."""
    return to_json(data, fallback=lambda _: None, bytes_mode="base64", inf_nan_mode="null")


def json_response(data: object, status: int = 200, media_type: str = "application/json") -> Response:
    return Response(as_bytes(data), status, {"cache-control": "no-store"}, media_type)


def error_json(error: BaseException) -> JsonObject:
    told = public_error(error)
    used = {"usage": usage_json(told.usage)} if told.usage.total_tokens else {}
    return {"error": {**error_to_json(told), "type": told.kind.__name__, **used}}


def error_response(error: BaseException) -> Response:
    data = error_json(error)
    response = json_response(data, data["error"]["status"])
    response.headers["x-should-retry"] = "false"  # Or OpenAI's SDKs would send it again, and tools run twice.
    if response.status_code == 401:
        response.headers["www-authenticate"] = "Bearer"
    return response


def event_json(feed: RedactedRun, event: Event) -> JsonObject:
    run_id, path, step, *_ = event.origin
    head = {"type": event.type, "run_id": run_id, "path": path, "step": step}
    if event.origin.number:
        head["number"] = event.number
    if feed.endpoint.narrates and feed.is_answer(event):
        head["narrates"] = True
    match event:
        case e.TextDelta(text, id):
            return {**head, "text": text, "id": id}
        case ChunkEvent(value):
            return {"type": event.type, "value": feed.endpoint.as_json(value, is_chunk=True)}
        case e.ErrorEvent(error):
            return head | error_json(error)
        case e.Retry():
            return head | entry_of(event)
        case e.PausedEvent(requests):
            return head | {"requests": requests, "usage": usage_json(event.usage)}
        case e.ResponseEnd(result):
            return head | {"result": result_json(feed, result)}
    fields = {name: value for name, value in vars(event).items() if name not in ("origin", "raw")}
    return head | fields | ({"retrieved": True} if isinstance(event, Retrieved) else {})


def result_json(feed: RedactedRun, result: Result[Any]) -> JsonObject:
    data: JsonObject = {"usage": usage_json(result.usage)}
    if feed.is_own:
        data["value"] = feed.endpoint.as_json(result.value)
        data |= {name: getattr(result, name) for name in ("thinking", "finish_reason", "tool_calls", "session")}
    for name, found in feed.grounds.items():
        data[name] = [{"title": each.title, "url": each.url, "text": each.text} for each in found]
    return data | ({"trace": _span_json(result.trace, result.trace.start)} if result.trace.name else {})


def usage_json(usage: Usage) -> JsonObject:
    data = {name: getattr(usage, name) for name in usage.__slots__}
    with suppress(DefinitionError):  # The `prices` extra is not installed.
        data["cost"] = usage.cost
    return data


def _span_json(span: Span, zero: float) -> JsonObject:
    own = {"kind": span.kind, "name": span.name, "start": span.start - zero, "seconds": span.seconds}
    children = [_span_json(each, zero) for each in span.children]
    return {**own, "failed": span.failed, "usage": usage_json(span.usage), "children": children}
