"""Events as the entries of a run's log. An entry has an `origin` only where that differs from the one before."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any, NotRequired

from pydantic import ConfigDict, TypeAdapter, with_config
from typing_extensions import TypedDict

from aiservice.core import events as e
from aiservice.core.documents import Hit, Retrieved, as_stored
from aiservice.core.errors import StoreError, error_from_json, error_to_json
from aiservice.core.events import Event, Origin
from aiservice.core.ids import Scope, Session
from aiservice.core.jsontext import JsonObject, encode, mended
from aiservice.core.limits import Limits
from aiservice.core.result import Result
from aiservice.runtime.codec import Codec, UnstorableError
from aiservice.runtime.values import MISSING, plain_data

if TYPE_CHECKING:
    from aiservice.runtime.runnable import Runnable

EVENT_CLASSES = {kind.type: kind for kind in Event.__subclasses__() if kind.__module__ == e.__name__}
NO_EVENTS = "output", "request", "span"
"""The types of the entries that are no events, and have no number."""

adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)

_OF_ANY_RESULT = "message", "finish_reason", "usage", "session", "run_id"
_OF_THE_OUTERMOST = *_OF_ANY_RESULT, "messages", "tool_calls", "trace", "state", "_nested", "logprobs"


@with_config(ConfigDict(extra="allow"))
class _Meta(TypedDict):
    scope: NotRequired[Scope]
    session: NotRequired[Session]
    limits: NotRequired[Limits]


@dataclass(frozen=True)
class SentRequest:
    """One request of a recorded run."""

    model: str
    path: tuple[str, ...]
    step: int
    body: JsonObject
    """The JSON that was sent, without `extra_body`. For a model that is not behind HTTP, its messages and settings."""


@dataclass(frozen=True)
class Unstored:
    """Stands for a run's value that its type would not bring back."""

    cause: str
    as_json: Any = MISSING
    """What a remote caller would have got, if that is known."""


def codecs_of(runnable: "Runnable") -> tuple[Codec, Codec]:
    """For a run's value, and for each chunk of its output."""
    _, value, chunk = runnable.returns
    return Codec(value, f"The result of {runnable.name}"), Codec(chunk or runnable.chunk_type or value, "A chunk")


def entry_of(event: Event, value: Codec | None = None) -> JsonObject:
    """`value` is given for the last event of the run that owns the log."""
    if type(event) is e.TextDelta:  # Nearly all of them.
        return {"type": "text_delta", "text": event.text, "id": event.id}
    entry = {name: each for name, each in vars(event).items() if name != "origin"}
    match event:
        case e.ResponseEnd(result):
            entry = {name: getattr(result, name) for name in (_OF_THE_OUTERMOST if value else _OF_ANY_RESULT)}
            entry |= value_entry(result.value, value) if value else {"data": result.value}
        case e.Retry(error) | e.ErrorEvent(error):
            entry["error"] = error_to_json(error)
        case Retrieved():
            entry |= {"retrieved": True, "data": as_stored(event.data)}
    return {"type": event.type} | {name: mended(plain_data(each)) for name, each in entry.items()}


def value_entry(value: object, codec: Codec) -> JsonObject:
    try:
        return {"value": value if type(value) is str else codec.dump(value)}
    except UnstorableError:
        data = codec.as_json(value)
        return {"data": plain_data(value)} if data is MISSING else {"data": data, "is_by_type": True}


def with_origins(entries: Iterable[tuple[Origin, JsonObject]], outer: int = 0) -> list[JsonObject]:
    """Paths begin at the run that owns the log, without the `outer` runs around it, such as a decorator's."""
    stored, last = [], None
    for origin, entry in entries:
        if origin is not last:
            entry = {**entry, "origin": mended(plain_data((origin.run_id, origin.path[outer:], *origin[2:4])))}
        stored.append(entry)
        last = origin
    return stored


def origins_in(entries: Iterable[JsonObject]) -> Iterator[tuple[Origin, JsonObject]]:
    origin = Origin()
    for entry in entries:
        if "origin" in entry:
            run_id, path, step, meta = entry["origin"]
            origin = Origin(run_id, tuple(path), step, adapter(_Meta).validate_python(meta))
        yield origin, entry


def event_of(entry: JsonObject, origin: Origin, value: Codec | None = None) -> Event:
    """A kind of event that this program has no class for is a `custom` one of that name."""
    match entry["type"]:
        case "text_delta":
            return e.TextDelta(entry["text"], entry["id"], origin=origin)
        case "response_end":
            return e.ResponseEnd(_result(entry, value), origin=origin)
        case "error":
            return e.ErrorEvent(error_from_json(entry["error"]), origin=origin)
        case "retry":
            error, is_takeover = error_from_json(entry["error"]), entry["is_takeover"]
            return e.Retry(error, entry["attempt"], entry["delay"], is_takeover=is_takeover, origin=origin)
        case "custom" if entry.get("retrieved"):
            return Retrieved(entry["name"], adapter(list[Hit]).validate_python(entry["data"]), origin=origin)
        case kind if kind not in EVENT_CLASSES:
            data = {name: each for name, each in entry.items() if name not in ("origin", "logged_at")}
            return e.Custom(kind, data, origin=origin)
    event: Event = adapter(EVENT_CLASSES[entry["type"]]).validate_python({**entry, "origin": Origin()})
    object.__setattr__(event, "origin", origin)
    return event


def _result(entry: JsonObject, codec: Codec | None) -> Result[Any]:
    value = entry.get("data")
    if codec:
        try:
            value = codec.load(entry["value"])
        except (KeyError, StoreError):
            cause = "Its value does not come back through its declared type. Get it with resume()."
            value = Unstored(cause, value if entry.get("is_by_type") else MISSING)
    fields = {name: entry[name] for name in _OF_THE_OUTERMOST if name in entry}
    result: Result[Any] = adapter(Result[Any]).validate_json(encode({**fields, "value": None}))
    return replace(result, value=value)
