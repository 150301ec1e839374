"""Events, results and errors as JSON."""

import re
from contextlib import suppress
from typing import Any

from pydantic_core import to_json
from starlette.responses import Response

from aiservice.core import events as e
from aiservice.core.documents import Hit, Retrieved
from aiservice.core.errors import DefinitionError, error_to_json
from aiservice.core.events import Event
from aiservice.core.jsontext import JsonObject
from aiservice.core.pauses import PauseRequest
from aiservice.core.result import Result, Span
from aiservice.core.usage import Usage
from aiservice.runtime.call import new_id
from aiservice.runtime.chunks import ChunkEvent
from aiservice.runtime.runlog.entries import entry_of
from aiservice.serve.callers import Refused, public_error
from aiservice.serve.redaction import RedactedRun

_MARK = new_id()
_MARKED = re.compile(rb'"%b(\d+)"' % _MARK.encode())


class _Verbatim:
    """JSON text that is sent as it is."""

    def __init__(self, text: str) -> None:
        self.data = text.encode()


def as_bytes(data: object) -> bytes:
    """An event may carry a live object, whose repr is nobody's business."""
    verbatim: list[bytes] = []

    def stand_in(value: object) -> str | None:
        if not isinstance(value, _Verbatim):
            return None
        verbatim.append(value.data)
        return f"{_MARK}{len(verbatim) - 1}"

    text = to_json(data, fallback=stand_in, bytes_mode="base64", inf_nan_mode="null")
    return _MARKED.sub(lambda found: verbatim[int(found[1])], text) if verbatim else text


def requests_json(requests: list[PauseRequest]) -> list[JsonObject]:
    """Each number in the arguments has the digits that the tool will get."""
    return [
        {name: value for name, value in vars(request).items() if name != "written"}
        | ({"arguments": _Verbatim(request.written)} if request.written else {})
        for request in requests
    ]


def source_json(hit: Hit) -> JsonObject:
    return {"title": hit.title, "url": hit.url, "document": hit.document, "score": hit.score}


def json_response(data: object, status: int = 200, media_type: str = "application/json") -> Response:
    return Response(as_bytes(data), status, {"cache-control": "no-store"}, media_type)


def error_json(error: BaseException) -> JsonObject:
    told = public_error(error)
    used = {"usage": usage_json(told.usage)} if told.usage.total_tokens else {}
    return {"error": {**error_to_json(told), "type": told.kind.__name__, **used}}


def error_response(error: BaseException, with_cause: bool = False) -> Response:
    data = error_json(error)
    if with_cause and not isinstance(error, Refused):
        data["error"]["cause"] = error_to_json(error)["message"]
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
            return head | {"requests": requests_json(requests), "usage": usage_json(event.usage)}
        case e.ResponseEnd(result):
            return head | {"result": result_json(feed, result)}
        case Retrieved(name, hits):
            return head | {"name": name, "data": [*map(source_json, hits)], "retrieved": True}
    return head | {name: value for name, value in vars(event).items() if name not in ("origin", "raw")}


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
