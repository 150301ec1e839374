"""The normaliser: whatever a dialect reports, in whatever order, becomes well-formed events and one message."""

import os
from bisect import bisect_right
from collections.abc import Callable, Hashable
from itertools import accumulate
from typing import Any

from aiservice.core import events
from aiservice.core.events import Event, Origin
from aiservice.core.jsontext import (
    FRACTION,
    JsonObject,
    as_text,
    decode_strictly,
    has_lost_digits,
    mend_surrogates,
    mended,
)
from aiservice.core.logprobs import TokenLogprob
from aiservice.core.media import Audio, File, Image
from aiservice.core.messages import Message, Opaque, Part, Text, Thinking, ToolCall
from aiservice.core.model_json import read_arguments
from aiservice.core.stop_sequences import StopSequences
from aiservice.core.think_tags import Opening, ThinkTags
from aiservice.core.usage import Usage


class _Block:
    """A part of the reply that is still growing."""

    __slots__ = ("echo", "half", "id", "kind", "name", "pieces", "placeholder", "position", "started", "vendor_id")

    def __init__(self, kind: type[Part], position: int, id: str) -> None:
        self.kind, self.position, self.id = kind, position, id
        self.pieces: list[str] = []
        self.half = self.name = self.vendor_id = ""
        self.echo: JsonObject | None = None
        self.started = False
        self.placeholder = ""
        """A call's first `{}`. Some servers send that, and then the real arguments."""

    def take(self, text: str) -> str:
        """Keep a delta and return what can be shown of it. Half an emoji waits for its other half."""
        if self.half or not text.isascii():
            text, self.half = self.half + text, ""
            if "\ud800" <= text[-1:] <= "\udbff":
                text, self.half = text[:-1], text[-1]
            text = mend_surrogates(text)
        self.pieces.append(text)
        return text


class Reply:
    """One model call's answer, as a dialect writes it.

    At most one block of text or thinking is open. Tool calls stay open side by side until `end` or `close`,
    because their fragments may interleave.
    """

    server_calls = counted_server_calls = 0
    """The calls of the vendor's own tools, and how many of them the usage accounts for."""

    def __init__(self, origin: Origin, label: str = "", splits_thinking: bool = True) -> None:
        """`label` keeps block ids apart where one step has two replies."""
        self.origin, self._label = origin, label
        self.events: list[Event] = []
        """Not yet published."""
        self.vendor: str | None = None
        self.usage: Usage | None = None
        self.finish_reason = ""
        """As in `Result`, or `continue` where the provider has paused and wants the reply sent back."""
        self.refusal = ""
        self.raw: Any = None
        """The provider's JSON, or a function that gives it."""
        self.logprobs: list[TokenLogprob] = []
        self.continuation: JsonObject | None = None
        """Fields with which the same request is to be sent again, for the rest of this reply."""
        self._stops: StopSequences | None = None
        self._parts: list[Part | _Block] = []
        self._prose: _Block | None = None
        self._calls: dict[Hashable, _Block] = {}
        self._call_ids: set[str] = set()
        self._tags = ThinkTags()
        self._tags.passed = not splits_thinking
        self.is_sent = False
        """Whether a request for it is under way, which is paid for even if nobody waits for the answer."""
        self.begun = False
        """Whether any output was reported, which a second attempt would repeat."""

    def forget(self) -> None:
        """Drop what a failed attempt left, before another one. Only for a reply that has not begun."""
        self.usage, self.finish_reason, self.refusal, self.raw = None, "", "", None
        self.logprobs, self._tags, self.is_sent = [], ThinkTags(), False

    def expect(self, opening: Opening, stops: StopSequences | None) -> None:
        """Before any text: how its thinking begins, and where it ends if the model cannot be told."""
        self._tags.opening, self._stops = opening, stops

    def text(self, text: str, echo: JsonObject | None = None) -> None:
        if not self._tags.passed:
            thinking, text = self._tags.split(text)
            self._write(Thinking, thinking, None)
        self._write(Text, self._stops.cut(text) if self._stops else text, echo)

    def thinking(self, text: str, echo: JsonObject | None = None) -> None:
        self._tags.opening = "written"  # This server has told the thinking from the answer itself.
        self._write(Thinking, text, echo)

    def tool_call(
        self, slot: Hashable, id: str = "", name: str = "", arguments: str = "", echo: JsonObject | None = None
    ) -> None:
        """Add a fragment to the call in `slot`. A new id starts a new call there."""
        if self._stops and self._stops.met:
            return
        block = self._calls.get(slot)
        if block is None or _starts_another(block, id, name, arguments):
            if not (id or name or arguments):
                return
            self.end(slot)
            self.end()
            block = self._calls[slot] = self._open(ToolCall)
        block.vendor_id, block.name = block.vendor_id or str(id), block.name or str(name)
        block.echo = echo or block.echo
        if block.name and not block.started:
            self._start_call(block)
        if not block.pieces and (block.placeholder + arguments).strip() == "{}":
            block.placeholder += arguments
        elif arguments and (shown := block.take(arguments)) and block.started:
            self.events.append(events.ToolCallDelta(shown, block.id, origin=self.origin))

    def end(self, slot: Hashable = ...) -> None:
        """End the tool call in `slot` or, without one, the open text or thinking."""
        if slot is not ...:
            self._finish(self._calls.pop(slot, None))
            return
        thinking, text = self._tags.flush()
        self._write(Thinking, thinking, None)
        if self._tags.unconfirmed and self._prose and self.finish_reason != "length":
            # No closing tag came, so what was shown as thinking was the answer.
            mistaken, self._prose, self._tags = self._prose, None, ThinkTags()
            self._tags.passed, text = True, "".join(mistaken.pieces)
            self._end(mistaken)
        self._write(Text, self._stops.cut(text) + self._stops.flush() if self._stops else text, None)
        self._finish(self._prose)
        self._prose = None

    def _finish(self, block: _Block | None) -> None:
        if block is not None:
            self._parts[block.position] = self._end(block)

    def add(self, part: Opaque | Image | Audio | File) -> None:
        """A part that arrives whole."""
        self.end()
        self._parts.append(part)
        self.begun = True
        if not isinstance(part, Opaque):
            self.report(events.MediaEvent, part)

    def report(self, event: Callable[..., Event], *fields: object) -> None:
        self.begun = True
        self.server_calls += event is events.ServerToolCall
        self.events.append(event(*fields, origin=self.origin))

    def filtered(self, reason: str) -> None:
        if self.finish_reason != "content_filter":
            self.finish_reason = "content_filter"
            self.report(events.ContentFilter, reason)

    def close(self) -> Message:
        """End all that is open, also after a failure, and return the message."""
        self.end()
        for slot in list(self._calls):
            self.end(slot)
        if self._stops and self._stops.met:
            self.finish_reason = ""
            room = sum(len(part.text) for part in self._parts if type(part) is Text)
            del self.logprobs[bisect_right(list(accumulate(len(scored.token) for scored in self.logprobs)), room) :]
        if self.refusal or self.finish_reason == "refusal":
            self.finish_reason, self.refusal = "refusal", mend_surrogates(self.refusal)
            self.events.append(events.Refusal(self.refusal, origin=self.origin))
        elif self.finish_reason not in ("length", "content_filter", "incomplete", "continue"):
            # Vendors say "stop" after a tool call, and the reverse; the calls themselves decide.
            self.finish_reason = "tool_calls" if self._call_ids else "stop"
        parts = tuple([_storable(part) for part in self._parts if not isinstance(part, _Block)])
        return Message("assistant", parts, vendor=self.vendor)

    def _open(self, kind: type[Part]) -> _Block:
        position, self.begun = len(self._parts), True
        block = _Block(kind, position, f"{self.origin.run_id}.{self.origin.step}.{self._label}{position}")
        self._parts.append(block)
        return block

    def _write(self, kind: type[Text | Thinking], text: str, echo: JsonObject | None) -> None:
        if not text and not echo:
            return
        block = self._prose
        if block is None or block.kind is not kind:
            self._finish(block)
            block = self._prose = self._open(kind)
        if echo:
            block.echo = echo
        if shown := block.take(text):
            self._show(block, shown)

    def _show(self, block: _Block, text: str) -> None:
        start, delta, _ = _PROSE_EVENTS[block.kind]
        if not block.started:
            block.started = True
            self.events.append(start(block.id, origin=self.origin))
        self.events.append(delta(text, block.id, origin=self.origin))

    def _start_call(self, block: _Block) -> None:
        # Some vendors send no id, or one id twice; each call needs its own for its result to answer.
        usable = block.vendor_id and block.vendor_id not in self._call_ids
        block.id = mend_surrogates(block.vendor_id) if usable else f"call_{os.urandom(12).hex()}"
        block.name, block.started = mend_surrogates(block.name), True
        self._call_ids.add(block.id)
        self.events.append(events.ToolCallStart(block.name, block.id, origin=self.origin))
        if early := "".join(block.pieces):
            self.events.append(events.ToolCallDelta(early, block.id, origin=self.origin))

    def _end(self, block: _Block) -> Part:
        if block.kind is ToolCall:
            if not block.started:
                block.name = "unnamed"
                self._start_call(block)
            if block.placeholder and not block.pieces:
                self.events.append(events.ToolCallDelta(block.take(block.placeholder), block.id, origin=self.origin))
            text = "".join(block.pieces)
            call = _parse_call(block, text)
            self.events.append(events.ToolCallEnd(text, block.id, call, origin=self.origin))
            return call
        if block.half:
            block.pieces.append("\ufffd")
            self._show(block, "\ufffd")
        text = "".join(block.pieces)
        if block.started:
            self.events.append(_PROSE_EVENTS[block.kind][2](text, block.id, origin=self.origin))
        return Text(text, echo=block.echo) if block.kind is Text else Thinking(text, echo=block.echo)


_PROSE_EVENTS: dict[type, tuple[Any, Any, Any]] = {
    Text: (events.TextStart, events.TextDelta, events.TextEnd),
    Thinking: (events.ThinkingStart, events.ThinkingDelta, events.ThinkingEnd),
}


def _storable(part: Part) -> Part:
    """An echo is kept as it came, which may be with half an emoji, as in a search's cut-off passage."""
    if part.echo:
        object.__setattr__(part, "echo", mended(part.echo))  # Not `replace`, which cannot make media.
    return part


def _starts_another(block: _Block, id: str, name: str, arguments: str) -> bool:
    if id and block.vendor_id:
        return id != block.vendor_id
    # Without ids, only a name that follows finished arguments tells a second call from a repeated name.
    last = block.pieces[-1] if block.pieces else "" if block.vendor_id else block.placeholder
    return bool(name and block.name) and (
        name != block.name or (last.rstrip().endswith("}") and arguments.startswith("{"))
    )


def _parse_call(block: _Block, text: str) -> ToolCall:
    try:
        arguments, is_strict = read_arguments(text.strip() or "{}")
    except ValueError:
        return ToolCall(block.id, block.name, malformed=text, echo=block.echo)
    written = None if is_strict else text
    if not is_strict or FRACTION.search(text):
        written = text if has_lost_digits(arguments) else written
        arguments = decode_strictly(as_text(arguments))  # With plain floats.
    return ToolCall(block.id, block.name, arguments, written=written, echo=block.echo)
