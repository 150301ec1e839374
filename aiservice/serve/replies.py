"""For every chat front end: a run as the parts of one reply."""

from collections.abc import AsyncGenerator, Iterable, Iterator
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Any, NamedTuple

from aiservice.core import events as e
from aiservice.core.documents import Retrieved
from aiservice.core.events import Event
from aiservice.core.jsontext import JsonObject, as_text
from aiservice.core.messages import Message, ToolCall
from aiservice.core.pauses import PauseRequest
from aiservice.runtime.call import new_id
from aiservice.runtime.chunks import ChunkEvent
from aiservice.serve.access import Binding
from aiservice.serve.callers import Refused
from aiservice.serve.redaction import DENIED, DONE, RedactedRun, tool_id

_BLOCKS = e.TextStart, e.TextDelta, e.TextEnd, e.ThinkingStart, e.ThinkingDelta, e.ThinkingEnd


class Source(Event, type="source", group="content"):
    title: str
    url: str | None


class Retracted(Event, type="retracted", group="lifecycle"):
    """These blocks, which are all of their step, were cut off with their process. The step is done again."""

    ids: list[str]


class Asked(NamedTuple):
    id: str
    """Names the run too, as a client sends nothing else back with the answer."""
    request: PauseRequest
    tool_id: str


class Asking(Event, type="asking", group="lifecycle"):
    """A pause, with the requests that the client can answer."""

    asked: list[Asked]


def is_narration(message: Message, narrates: bool) -> bool:
    """Whether a stored message's text is, in the conversation of a method that `narrates` or does not."""
    return narrates and bool(message.tool_calls)


def run_of(asked_id: str) -> str:
    return asked_id.rpartition(":")[0]


def answers_of(given: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """From answers by `Asked.id`: the run, and its answers by request."""
    runs = set(map(run_of, given))
    if len(runs) != 1:
        raise Refused(422, "answers: they must all be for one run.")
    return runs.pop(), {id.rpartition(":")[2]: answer for id, answer in given.items()}


class ChatReply:
    """A feed as one assistant message: its own text and reasoning, tool calls, sources and what it asks.

    Each tool call starts once, and has the same id before and after a pause.
    """

    def __init__(
        self, binding: Binding | None, feed: RedactedRun, known_tools: Iterable[str] = (), can_ask: bool = True
    ) -> None:
        self._binding, self.feed, self._started, self._can_ask = binding, feed, set(known_tools), can_ask
        self._said = False
        self._block = ""
        """Of text that no model call has framed."""
        self._step: tuple[str, int] | None = None
        self._blocks: dict[str, Event | None] = {}
        """Those of that step, each with the event that would end it if it is open."""
        feed.with_chunks()

    async def batches(self, streams: bool = True) -> AsyncGenerator[list[Event], None]:
        gates = [(tool_id(id), DONE if passed else DENIED) for id, passed in self.feed.gates.items()]
        # They were shown as tool calls, which no tool's result will end.
        yield [e.ToolResult(ToolCall(id, ""), Message.tool(id, told, is_error=told == DENIED)) for id, told in gates]
        async with aclosing(self.feed.batches("events" if streams else "result")) as batches:
            async for batch in batches:
                parts = [part for event in batch for part in self._parts(event)]
                if batch and isinstance(batch[-1], e.PausedEvent):
                    parts += await self._pause(batch[-1])
                yield parts

    def _parts(self, event: Event) -> Iterable[Event]:
        if type(event) not in _BLOCKS:
            return self._others(event)
        is_text, form = type(event) in _BLOCKS[:3], self.feed.endpoint
        # No chat protocol can take text back. So where it may be narration, the answer is said at the end.
        if not self.feed.is_answer(event) or (is_text and (form.narrates or not form.answers_in_text)):
            return ()
        self._said = self._said or is_text
        if isinstance(event, e.TextStart | e.ThinkingStart):
            self._blocks[event.id] = (e.TextEnd if is_text else e.ThinkingEnd)("", event.id)
        elif isinstance(event, e.TextEnd | e.ThinkingEnd):
            self._blocks[event.id] = None
        return (event,)

    def _others(self, event: Event) -> Iterator[Event]:
        match event:
            case ChunkEvent(str(text)):
                yield from self._say(text)
            case e.Narration(text, id) if self.feed.is_answer(event):
                self._blocks[id] = None
                yield from (e.ThinkingStart(id), e.ThinkingDelta(text, id), e.ThinkingEnd(text, id))
            case e.ToolProgress(call):
                yield replace(event, call=replace(call, id=call.key))
            case e.ToolStart(call):
                yield from self._start(call.key, call.name, call.arguments)
            case e.ToolResult(call) if event.held != "waiting":
                yield replace(event, call=replace(call, id=call.key))
            case Retrieved(data=hits):
                yield from (Source(hit.title, hit.url) for hit in hits)
            case e.Citation(url, title):
                yield Source(title or url or "", url)
            case e.StepStart():
                self._step, self._blocks = (event.run_id, event.step), {}
                yield event
            case e.Retry() if self._blocks and self._step == (event.run_id, event.step):
                yield from (*filter(None, self._blocks.values()), Retracted([*self._blocks]))
                self._blocks = {}
            case e.PlanEvent() | e.MediaEvent() | e.Custom():
                yield event
            case e.ResponseEnd(result):
                if not self._said and result.value is not None:
                    yield from self._say(as_text(self.feed.endpoint.as_json(result.value)))
                yield from (*self._end_block(), event)
            case e.ErrorEvent():
                yield from (*self._end_block(), event)

    def _start(self, id: str, name: str, arguments: JsonObject) -> Iterator[Event]:
        if id not in self._started:
            self._started.add(id)
            yield e.ToolStart(ToolCall(id, name, arguments))

    def _say(self, text: str) -> Iterator[Event]:
        if text and not self._block:
            self._block, self._said = new_id(), True
            yield from (e.StepStart(), e.TextStart(self._block))
        if text:
            yield e.TextDelta(text, self._block)

    def _end_block(self) -> list[Event]:
        id, self._block = self._block, ""
        return [e.TextEnd("", id)] if id else []

    async def _pause(self, paused: e.PausedEvent) -> list[Event]:
        # A step of their own, as a client sends its answers once no tool call of the last step is open.
        parts: list[Event] = [*self._end_block(), e.StepStart()]
        asked, caller = [], self.feed.caller
        keys: dict[str, str] = {}
        with suppress(Refused):  # The pause may be that of another server, which a tool has called.
            if self._binding:
                keys = await self._binding.tool_keys(caller, paused.run_id, [each.id for each in paused.requests])
        for request in paused.requests:
            if self._can_ask and (request.question is not None or caller.is_approver):
                asked.append(Asked(f"{paused.run_id}:{request.id}", request, tool_id(keys.get(request.id, request.id))))
                if request.question is None:
                    parts += self._start(asked[-1].tool_id, request.tool or "", request.arguments or {})
            else:
                notice = request.question or f"This is waiting for the approval of {request.tool}."
                parts += [*self._say(f"{notice} (Run {paused.run_id})"), *self._end_block()]
        return [*parts, Asking(asked, origin=paused.origin)]
