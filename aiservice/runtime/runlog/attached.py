"""`AttachedRun`: a stored run as a stream."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Any, Protocol, Self, TypeVar

from aiservice.core import events as e
from aiservice.core.errors import DefinitionError, OutputError, Paused, ResumeError
from aiservice.core.events import Event
from aiservice.core.result import Result
from aiservice.runtime.chunks import ChunkEvent
from aiservice.runtime.runlog.entries import SentRequest, Unstored
from aiservice.runtime.runnable import Runnable
from aiservice.runtime.stream import Run, RunReader
from aiservice.runtime.sync.channel import BACKLOG, Channel, SafePoint, run_sync

T = TypeVar("T")


class RunSource(Protocol):
    """A run in a store, or on a server."""

    @property
    def runnable(self) -> Runnable: ...

    def batches(self) -> AsyncGenerator[list[Event], None]: ...

    async def cancel(self) -> None: ...

    async def requests(self) -> list[SentRequest]: ...


class AttachedRun(Run[T]):
    """A run that works elsewhere, or has ended. Closing or dropping this only detaches from it."""

    def __init__(self, run_id: str, after: int, find: Callable[[], Awaitable[RunSource]], runnable: Runnable) -> None:
        if type(after) is not int or after < 0:
            raise DefinitionError(f"after= takes the number of the last event that was seen, or 0, not {after!r}.")
        self.run_id, self.runnable, self._find = run_id, runnable, find
        self.reading = _Reading(find, after)  # Not a method, or the work would keep this handle from being dropped.
        self._reader, self._reading = RunReader(self.reading.work), "events"

    def cancel(self, after: SafePoint | None = None) -> None:
        """Stop the run itself, in whichever process it works. Its readers get an `error` event, then `Cancelled`."""
        if after is not None:
            raise DefinitionError("An attached run is cancelled at once, and takes no after=.")
        run_sync(lambda _: self.acancel())

    async def acancel(self) -> None:
        """`cancel`, to await."""
        await (await self._find()).cancel()

    def requests(self) -> list[SentRequest]:
        """What a run with `record=True` has sent to its models so far."""
        return run_sync(lambda _: self.arequests())

    async def arequests(self) -> list[SentRequest]:
        """`requests`, to await."""
        return await (await self._find()).requests()

    async def __aenter__(self) -> Self:
        await self._find()
        return self


class _Reading:
    def __init__(self, find: Callable[[], Awaitable[RunSource]], after: int) -> None:
        self._find, self._after = find, after
        self.as_reply = False
        """The reader wants the chunks among the events, and nothing that is known to have been taken back."""

    async def work(self, channel: Channel[Any], _: object) -> Result[Any]:
        if channel.cancelled:
            raise asyncio.CancelledError
        source, seen, given = await self._find(), list[Event](), list[Event]()
        async with aclosing(source.batches()) as batches:
            is_first = True
            async for batch in batches:
                seen += [event for event in batch if type(event) is not ChunkEvent]
                if is_first and self._after > (last := seen[-1].number if seen else 0):
                    raise ResumeError(f"after={self._after} is past the run's last event, which is number {last}.")
                is_first, fresh = False, [event for event in batch if event.number > self._after]
                if channel.reading == "output":
                    items = _output(source.runnable, fresh, given)
                elif self.as_reply:
                    items = without_retracted(fresh)
                else:
                    items = [_shown(event) for event in fresh if type(event) is not ChunkEvent]
                if items and channel.reading:
                    channel.put(items)
                if channel.backlog > BACKLOG:
                    await channel.caught_up()
        if not seen:
            raise ResumeError(f"after={self._after} is past the run's last event.")
        result = outcome_of(seen)
        was_read = self._after and _is_text_the_answer(source.runnable, seen)
        if channel.reading == "output" and not (given or was_read):
            is_list = source.runnable.returns.chunk is not None and isinstance(result.value, list)
            channel.put(result.value[:] if is_list else [result.value])
        return result


def outcome_of(events: Sequence[Event]) -> Result[Any]:
    """What a run's last event says: its result, or an error to raise."""
    *earlier, last = events
    if isinstance(last, e.ResponseEnd):
        if isinstance(last.result.value, Unstored):
            raise OutputError(f"The run {last.run_id!r} is done. {last.result.value.cause}")
        return replace(last.result, events=earlier)
    if isinstance(last, e.PausedEvent):
        message = f"The run {last.run_id!r} waits for answers. Give them to resume()."
        paused = Paused(message, run_id=last.run_id, requests=last.requests)
        paused.usage = last.usage
        raise paused
    assert isinstance(last, e.ErrorEvent)
    raise last.error


def _shown(event: Event) -> Event:
    if isinstance(event, e.ResponseEnd) and isinstance(event.result.value, Unstored):
        return e.ResponseEnd(replace(event.result, value=None), origin=event.origin)
    return event


def _output(runnable: Runnable, events: list[Event], given: list[Event]) -> list[Any]:
    """The chunks among the events. `given` has those that the reader has been given, which cannot be taken back."""
    if any(map(_retracts, events)):
        kept = {*map(id, without_retracted([*given, *events]))}
        if not all(id(event) in kept for event in given):
            raise ResumeError("The run has begun its answer again, in a new attempt. Attach anew for all of that.")
    if _is_text_the_answer(runnable, events):
        own = [event for event in without_retracted(events) if type(event) is e.TextDelta and len(event.path) == 1]
        given += own
        return [event.text for event in own]
    given += (chunks := [event for event in without_retracted(events) if type(event) is ChunkEvent])
    return [event.value for event in chunks]


def _is_text_the_answer(runnable: Runnable, events: list[Event]) -> bool:
    """A stub of a server's method does not know whether that narrates, so the server's events say it."""
    narrates = runnable.narrates or (runnable.server and any(event.meta.get("narrates") for event in events))
    return runnable.answers_in_text and not narrates


def _retracts(event: Event) -> bool:
    return event.is_takeover if type(event) is e.Retry else type(event) is e.ResponseStart and len(event.path) == 1


def without_retracted(events: list[Event]) -> list[Event]:
    """Without the output of steps that were cut off by a takeover, and the chunks that a new attempt gives again."""
    if not any(map(_retracts, events)):
        return events
    kept, steps, is_over = [], set[tuple[str, int]](), False
    for event in reversed(events):
        is_said = event.group == "block" or type(event) is e.Narration
        is_void = is_over if type(event) is ChunkEvent else is_said and (event.run_id, event.step) in steps
        kept += [] if is_void else [event]
        if _retracts(event):
            is_over = True
            steps |= {(event.run_id, event.step)} if type(event) is e.Retry else set()
    return kept[::-1]
