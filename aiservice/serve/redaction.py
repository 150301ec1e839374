"""A run's events as far as a remote caller may see them. Every protocol translates these."""

import asyncio
from collections.abc import AsyncGenerator, Collection, Iterable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Any, Literal, Self, TypeAlias, get_args

from aiservice.core import events as e
from aiservice.core.documents import Hit, Retrieved
from aiservice.core.errors import Cancelled, DefinitionError, OutputError, Paused, ToolError, did_you_mean
from aiservice.core.events import Event, Origin
from aiservice.core.jsontext import lost_digits
from aiservice.core.messages import Message, Thinking, ToolCall, exact_arguments
from aiservice.core.pauses import PauseRequest
from aiservice.core.result import Result
from aiservice.core.usage import NO_USAGE, Usage
from aiservice.runtime.call import Call
from aiservice.runtime.chunks import ChunkEvent
from aiservice.runtime.events import EventSink
from aiservice.runtime.runlog.attached import AttachedRun
from aiservice.runtime.runlog.entries import Unstored
from aiservice.runtime.stream import Run, Stream
from aiservice.runtime.values import MISSING, digest
from aiservice.serve.access import Resumed, approvals
from aiservice.serve.callers import Caller, Refused, public_error
from aiservice.serve.endpoints import AnswerForm, ServedTool
from aiservice.tools import prompts

Detail: TypeAlias = Literal["reasoning", "tools", "sources", "trace", "requests", "errors"]
Read: TypeAlias = Literal["events", "output", "result"]
EVERYTHING: tuple[Detail, ...] = "reasoning", "tools", "sources", "trace"
"""What `"all"` stands for. System messages and exceptions' texts are revealed only by name."""

DONE, DENIED, FAILED = "Done.", "Denied.", "The tool failed."

_TEXT = e.TextStart, e.TextDelta, e.TextEnd, e.Narration
_THINKING = e.ThinkingStart, e.ThinkingDelta, e.ThinkingEnd
_SHOWN_WITH: dict[type[Event], Detail] = {
    **dict.fromkeys(_THINKING, "reasoning"),
    **dict.fromkeys([e.ToolCallStart, e.ToolCallDelta, e.ServerToolCall, e.ServerToolResult], "tools"),
    **dict.fromkeys([e.Custom, e.PlanEvent, e.Route], "tools"),
    **dict.fromkeys([Retrieved, e.Citation], "sources"),
    e.NodeStart: "trace",
}
"""What is passed on as it is, if that detail is revealed. An event that this module does not name never is."""


def details(reveal: Iterable[str] | str) -> frozenset[str]:
    names = frozenset([reveal] if isinstance(reveal, str) else reveal)
    if unknown := sorted(names - (known := {*get_args(Detail), "all"})):
        raise DefinitionError(f"reveal= has no {unknown[0]!r}. {did_you_mean(unknown[0], known)}")
    return names.union(EVERYTHING) - {"all"} if "all" in names else names


def shown_requests(requests: list[PauseRequest], caller: Caller, reveal: Collection[str]) -> list[PauseRequest]:
    """An approver must see what they approve."""
    return [
        each
        if "tools" in reveal or (caller.is_approver and each.question is None)
        else replace(each, arguments=None, written=None)
        for each in requests
    ]


def shown_call(call: ToolCall, reveal: Collection[str]) -> ToolCall:
    if "tools" not in reveal:
        return ToolCall(call.id, call.name)
    return ToolCall(call.id, call.name, call.arguments, written=lost_digits(exact_arguments(call)[0]))


def tool_id(key: str) -> str:
    """A model's own ids may repeat. A step's key does not, and outlasts a pause, but it is the tool's secret."""
    return f"call_{digest(key)[:24]}"


class RedactedRun:
    """It ends in one `response_end`, `paused` or `error`, whose error is a `Refused`, and never raises."""

    is_own = True
    gates: Mapping[str, bool] = {}
    _has_chunks = False

    failure: BaseException | None = None
    """Why the run has not ended well, once it has not."""

    def __init__(
        self, endpoint: AnswerForm, source: Call[Any] | Run[Any] | None, caller: Caller, reveal: Collection[str]
    ) -> None:
        """Without a source it just ends, as when only its owner can go on with a run that has been approved."""
        source = source or Call(endpoint.name, lambda _: asyncio.sleep(0))
        self.endpoint, self.caller, self._reveal = endpoint, caller, reveal
        self.left = asyncio.Event()
        """Is set when its client has left."""
        self._run = run = Run(source) if isinstance(source, Call) else source
        self.is_attached = isinstance(run, AttachedRun)
        """The run works in the background, and this only reads it."""
        self._own_path = (run.runnable.name,) if isinstance(run, AttachedRun) else endpoint.own_path(run.call)
        self._sourced: Result[Any] | None = None

    @property
    def grounds(self) -> dict[str, Sequence[Hit | e.Citation]]:
        """The result's sources and citations, once it has ended, if they are revealed. Chat protocols never ask."""
        return {"sources": result.sources, "citations": result.citations} if (result := self._sourced) else {}

    @classmethod
    def resuming(cls, resumed: Resumed, caller: Caller, reveal: Collection[str], run: Run[Any] | None = None) -> Self:
        """`run` reads the call, if that has gone to the background."""
        approver = caller if resumed.is_own else replace(caller, is_approver=True)
        feed = cls(resumed.endpoint, run or resumed.call, approver, reveal)
        feed.is_own, feed.gates = resumed.is_own, resumed.gates
        return feed

    def cancel(self) -> None:
        """Its client has left. That stops a run, unless the run works in the background."""
        self.left.set()
        Stream.cancel(self._run)

    def with_chunks(self) -> None:
        """Among the events, for a flow or a team: no text event of theirs is known to be the answer."""
        self._has_chunks = self.endpoint.plan is None and not self.endpoint.answers_in_text
        if isinstance(self._run, AttachedRun):
            self._run.reading.as_reply = True
        elif self._has_chunks:
            self._run.call.on_chunks = emit_chunks

    async def batches(self, read: Read) -> AsyncGenerator[list[Event], None]:
        run, last = self._run, Origin(self._run.run_id, self._own_path[:1])
        try:
            async with run:
                if self.is_own and read != "result":
                    async with aclosing((run if read == "events" else run.output()).batches()) as batches:
                        async for batch in batches:
                            yield self._shown(batch) if read == "events" else [ChunkEvent(each) for each in batch]
                result = await run
            if not self.is_own:
                result = Result(None, run_id=result.run_id)
            elif "sources" in self._reveal:
                self._sourced = result
            unsent = [each for each in result.events if each.group != "block"] if read != "events" else []
            yield [*self._shown(unsent), e.ResponseEnd(self._result(result), origin=last)]
        except Paused as paused:
            yield [self._paused(paused.requests, paused.usage, last._replace(run_id=paused.run_id))]
        except Exception as error:
            self.failure = error
            if not (self.left.is_set() and isinstance(error, Cancelled)):
                yield [self._failed(error, last)]

    def logged(self, events: list[Event], earlier: list[Event]) -> list[Event]:
        """What is shown of a log's events, with the end of each attempt. `earlier` gathers them for the result."""
        shown: list[Event | None] = []
        for event in events:
            earlier += [event] * (type(event) is not ChunkEvent)
            match event if len(event.path) == 1 else None:
                case e.ResponseEnd(Result(value=Unstored(as_json=value))) if value is MISSING:
                    lost = "The run is done, but its value is not JSON of the type that is now declared."
                    shown.append(self._failed(Refused(409, lost, OutputError), event.origin))
                case e.ResponseEnd(result):
                    value = result.value.as_json if isinstance(result.value, Unstored) else result.value
                    result = replace(result, events=earlier, value=value)
                    self._sourced = result if "sources" in self._reveal else None
                    shown.append(e.ResponseEnd(self._result(result), origin=event.origin))
                case e.PausedEvent(requests, usage=usage):
                    shown.append(self._paused(requests, usage, event.origin))
                case e.ErrorEvent(error):
                    shown.append(self._failed(self._as_raised(error, earlier), event.origin))
                case _:
                    shown.append(self._show(event))
        return [event for event in shown if event]

    def _as_raised(self, error: BaseException, earlier: list[Event]) -> BaseException:
        """A served tool's error result is meant for its caller, and a log does not keep that of an error."""
        told = (each.text for each in earlier if isinstance(each, e.ToolResult) and len(each.path) == 1)
        is_told = isinstance(self.endpoint, ServedTool) and str(error) in told
        return Refused(422, str(error), ToolError) if is_told else error

    def _paused(self, requests: list[PauseRequest], usage: Usage, origin: Origin) -> Event:
        shown = shown_requests(requests if self.is_own else approvals(requests), self.caller, self._reveal)
        return e.PausedEvent(shown, usage=self._usage(usage if self.is_own else NO_USAGE), origin=origin)

    def _failed(self, error: BaseException, origin: Origin) -> Event:
        told = public_error(error, is_logged=self.is_attached)
        told.usage = self._usage(told.usage if self.is_own else NO_USAGE)
        return e.ErrorEvent(told, origin=origin)

    def is_answer(self, event: Event) -> bool:
        """Whether the method itself emitted it, and not a run within it."""
        return event.origin.path == self._own_path

    def _shown(self, events: list[Event]) -> list[Event]:
        return [shown for event in events if (shown := self._show(event))]

    def _show(self, event: Event) -> Event | None:
        kind, tools = type(event), "tools" in self._reveal
        if kind in _TEXT:  # What a nested run says is a tool's result, and a typed answer's text is not yet checked.
            return event if tools or (self.endpoint.answers_in_text and self.is_answer(event)) else None
        if kind in _SHOWN_WITH:
            is_allowed = _SHOWN_WITH[kind] in self._reveal and (tools or kind not in _THINKING or self.is_answer(event))
            return event if is_allowed else None
        match event:
            case ChunkEvent() | e.ResponseStart() if len(event.path) == 1:
                return event if kind is not ChunkEvent or self._has_chunks else None
            case e.Retry(is_takeover=True) if tools or self.is_answer(event):
                return event
            case e.ToolCallEnd(call=call) if tools:
                return replace(event, call=ToolCall(call.id, call.name, call.arguments))
            case e.ToolStart(call):
                return replace(event, call=self._call(call))
            case e.ToolProgress(call) if tools:
                return replace(event, call=self._call(call))
            case e.ToolResult(call):
                shown = self._call(call)
                return replace(event, call=shown, message=self._tool_message(shown.id, event))
            case e.NodeEnd() if "trace" in self._reveal:
                return event if tools else replace(event, value=None)
            case e.UsageEvent(usage) if self.is_answer(event):
                return replace(event, usage=self._usage(usage))
            case e.StepStart() | e.StepEnd() | e.MediaEvent() | e.Refusal() if self.is_answer(event):
                return event
        return None

    def _call(self, call: ToolCall) -> ToolCall:
        return replace(shown_call(call, self._reveal), key=call.key and tool_id(call.key))

    def _tool_message(self, id: str, result: e.ToolResult) -> Message:
        if not result.is_error or ("errors" in self._reveal and "tools" in self._reveal):
            return result.message if "tools" in self._reveal else Message.tool(id, DONE)
        # Never what the model is told: with `on_tool_error=`, that is an exception's text.
        return Message.tool(
            id, {"denied": DENIED, "waiting": prompts.WAITING, None: FAILED}[result.held], is_error=True
        )

    def _usage(self, usage: Usage) -> Usage:
        return usage if "trace" in self._reveal else replace(usage, bills=())

    def _result(self, result: Result[Any]) -> Result[Any]:
        thinking = [Thinking(result.thinking)] if result.thinking and "reasoning" in self._reveal else []
        shown = Result(
            result.value,
            Message.assistant(*thinking),
            result.finish_reason,
            tool_calls=[self._call(each) for each in result.tool_calls],
            usage=self._usage(result.usage),
            session=result.session,
            run_id=result.run_id,
        )
        return replace(shown, trace=result.trace) if "trace" in self._reveal else shown


def emit_chunks(sink: EventSink, chunks: list[Any]) -> None:
    sink.emit([ChunkEvent(chunk, origin=sink.origin) for chunk in chunks])
