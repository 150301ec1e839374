"""Where a run's events go: to its log, its reader and its listeners, and on to the run around it."""

import asyncio
import inspect
import logging
from collections import deque
from collections.abc import Awaitable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from aiservice.core.events import Event, Fix, Origin, Repair, UsageEvent
from aiservice.core.threads import shielded, wake
from aiservice.runtime.call import Call, Listener
from aiservice.runtime.frames import Visibility
from aiservice.runtime.sync.bridge import is_bridge
from aiservice.runtime.sync.channel import BACKLOG, Channel
from aiservice.runtime.sync.threads import settle, to_thread

if TYPE_CHECKING:
    from aiservice.runtime.runlog.recorder import Recorder

_log = logging.getLogger("aiservice")


class EventSink:
    """Takes one run's events, from any thread."""

    def __init__(
        self, call: Call[Any], origin: Origin, channel: Channel[Any] | None, around: "EventSink | None", is_hidden: bool
    ) -> None:
        self.origin, self.channel = origin, channel
        self.around = around
        """The sink of the run around this one. Its listeners hear what this run uses, even if it is hidden."""
        self.outer = outer = None if is_hidden else around
        """The same, unless this run is hidden from it."""
        self.nested = Visibility.OPEN
        """The least that every run within this one is hidden. Above `OPEN`, its nodes' values are hidden too."""
        self.is_open = True
        self.log: list[Event] = []
        self.said: list[Any] | None = None
        """The chunks of the output, if the journal wants them."""
        self.recorder: Recorder | None = None
        """Keeps the events in the store, for a run that is started or recorded."""
        self.is_followed: bool = outer is not None and outer.is_followed
        """Whether a reader may attach to the run, or to one around it, who would want the deltas."""
        self._reading, self._on_chunks = channel.reading if channel else None, call.on_chunks
        self.chunks = call.chunks() if call.on_chunks or self._reading == "output" else None
        self.readers: list[Channel[Any]] = [each for each in outer.readers if each.reading == "events"] if outer else []
        """The channels of all who read this run as it works, which set its pace."""
        if channel and self._reading:
            self.readers.append(channel)
        self.listeners: ListenerQueue | None = self._queue_for(call.listeners) if call.listeners else None

    def _queue_for(self, listeners: Sequence[Listener]) -> "ListenerQueue | None":
        """A listener that hears these events through a run further out must not hear them twice."""
        sink, own, is_seen, told_usage = self.around, list(listeners), self.outer is not None, list[Listener]()
        while sink:
            further_out = sink.listeners.listeners if sink.listeners else ()
            told_usage += further_out
            own = [listener for listener in own if not (is_seen and listener in further_out)]
            is_seen = is_seen and sink.outer is not None
            sink = sink.around
        return ListenerQueue(own, told_usage) if own else None

    def emit(self, events: list[Event]) -> None:
        if self.chunks:
            self.emit_output(self.chunks.feed(events))
        sink: EventSink | None = self
        while sink is not None and sink.is_open:
            sink.log += events
            if sink.channel and sink._reading == "events":
                sink.channel.put(events)
            if sink.listeners:
                sink.listeners.put(events)
            if sink.recorder:
                sink.recorder.put(events)
            if sink.around and not sink.outer:
                sink.around.emit_usage([event for event in events if type(event) is UsageEvent])
            sink = sink.outer

    def emit_usage(self, events: Sequence[UsageEvent]) -> None:
        """Tell the listeners of this run and of those around it of requests that are no part of its stream."""
        sink: EventSink | None = self
        while events and sink is not None and sink.is_open:
            if sink.listeners:
                sink.listeners.put(events)
            if sink.recorder:
                sink.recorder.count(events)
            sink = sink.around

    def emit_repair(self, fixes: list[Fix], origin: Origin, tool: str | None = None) -> None:
        if fixes:
            self.emit([Repair(tuple(dict.fromkeys(fixes)), tool, origin=origin)])

    def emit_output(self, chunks: list[Any]) -> None:
        """Hand chunks of the answer to a reader of `Run.output()`."""
        if self.said is not None:
            self.said += chunks
        if chunks and self.recorder:
            self.recorder.put_chunks(chunks)
        if chunks and self._on_chunks:
            self._on_chunks(self, chunks)
        elif chunks and self.channel and self._reading == "output":
            self.channel.put(chunks)

    @property
    def wants_deltas(self) -> bool:
        if self.is_followed:
            return True
        return bool(self.chunks and self.chunks.wants_deltas) or any(each.reading == "events" for each in self.readers)

    async def pace(self, backlog: int = BACKLOG) -> None:
        """Wait for each reader that is more than `backlog` items behind."""
        for reader in self.readers:
            if reader.backlog > backlog and not reader.finished:
                await reader.caught_up()


class ListenerQueue:
    """Hands events to listeners in order, one at a time."""

    def __init__(self, listeners: Sequence[Listener], told_usage: Sequence[Listener]) -> None:
        """Those in `told_usage` hear of this run's usage from a run further out."""
        self.listeners = listeners
        self._of_usage = [listener for listener in listeners if listener not in told_usage]
        self._events: deque[Event] = deque()
        self._is_finished = False
        self._more: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._task = asyncio.create_task(self._serve())

    def put(self, events: Sequence[Event]) -> None:
        self._events += events
        wake(self._more)

    async def finish(self) -> None:
        """Wait until the listeners have heard every event."""
        self._is_finished = True
        self.put([])
        with shielded():
            await settle([self._task])

    async def _serve(self) -> None:
        # Sync calls share one loop, which a slow listener must not hold up.
        is_apart = is_bridge(asyncio.get_running_loop()) and not all(map(inspect.iscoroutinefunction, self.listeners))
        while not self._is_finished or self._events:
            if not self._events:
                await self._more
                self._more = asyncio.get_running_loop().create_future()
                continue
            calls = self._calls()
            while True:
                advance = partial(next, calls, None)
                if (pending := await to_thread(advance, "listeners") if is_apart else advance()) is None:
                    break
                with _logging_failure(pending[0]):
                    await pending[1]

    def _calls(self) -> Iterator[tuple[Event, Awaitable[object]]]:
        """Tell the listeners of the waiting events. It stops only where one of them has to be awaited."""
        while self._events:
            event = self._events.popleft()
            for listener in self._of_usage if type(event) is UsageEvent else self.listeners:
                pending = None
                with _logging_failure(event):
                    pending = listener(event)
                if inspect.isawaitable(pending):
                    yield event, pending


@contextmanager
def _logging_failure(event: Event) -> Iterator[None]:
    try:
        yield
    except Exception:  # An observer must not undo what it observes.
        _log.exception("A listener failed on a %s event.", event.type)
