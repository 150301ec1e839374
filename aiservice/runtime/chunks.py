"""What a reader of `Run.output()` is given."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from aiservice.core.events import Event, TextDelta

T = TypeVar("T")

REPLAYED = "replayed"
"""Is in the id of a block of text that an earlier attempt has shown."""


class ChunkEvent(Event, type="output", group="content"):
    """One item of `Run.output()`, for a front end that sends those among the events."""

    value: Any


@dataclass(frozen=True)
class Partial(Generic[T]):
    """A snapshot of an answer. Only the last is `done`, and has the validated `value`."""

    data: Any
    """The JSON so far. Its last string may be unfinished; a number never is."""
    done: bool = False
    value: T | None = None


def joined(chunks: list[Any], chunk_type: Any = Any) -> Any:
    """A stream's value. Text and bytes are concatenated, snapshots give their answer, and other chunks make a list."""
    if not chunks:
        return chunk_type() if chunk_type in (str, bytes) else []
    if isinstance(chunks[-1], Partial) and chunks[-1].done:
        return chunks[-1].value
    for kind in (str, bytes):
        if all(isinstance(chunk, kind) for chunk in chunks):
            return kind().join(chunks)
    return chunks[:]


class OutputChunks:
    """Turns a run's events into the chunks of its output. This base gives the value, whole, at the end."""

    wants_deltas = False
    answer_tool: str | None = None
    """The tool whose arguments are the answer, if the model is asked for it that way."""

    def feed(self, events: list[Event]) -> list[Any]:
        return []

    def finish(self, value: Any) -> list[Any]:
        return [value]


class OwnChunks(OutputChunks):
    """For work that calls `emit_output` itself."""

    def finish(self, value: Any) -> list[Any]:
        return []


class TextChunks(OutputChunks):
    wants_deltas = True
    _said = False

    def feed(self, events: list[Event]) -> list[Any]:
        deltas = [event.text for event in events if type(event) is TextDelta]
        self._said = self._said or bool(deltas)
        return deltas

    def finish(self, value: Any) -> list[Any]:
        return [] if self._said or not value else [value]  # An interceptor may have answered by itself.
