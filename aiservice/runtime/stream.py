"""`Run` and `Stream`, the handles on a streamed call."""

import asyncio
import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterator
from contextlib import nullcontext
from contextvars import copy_context
from functools import partial
from typing import Any, Generic, Self, TypeVar

from aiservice.core.errors import DefinitionError
from aiservice.core.events import Event
from aiservice.core.result import Result
from aiservice.runtime.call import Call
from aiservice.runtime.execute import execute, waiting_for_nested_run
from aiservice.runtime.frames import FRAME
from aiservice.runtime.sync.channel import Channel, Reading, SafePoint
from aiservice.runtime.values import MISSING

T = TypeVar("T")
Item = TypeVar("Item")

_NOTHING = nullcontext()


class RunReader(Generic[T]):
    """Starts its work when it is first read, and cancels it when the last handle on it is dropped."""

    def __init__(self, work: Callable[[Channel[Any], Channel[Any] | None], Awaitable[Result[T]]]) -> None:
        """The work is given the reader's channel and, if that is a sync reader's, the same again as its caller."""
        self.channel: Channel[Result[T]] | None = None
        self.cancelled = False
        self.stop_after: SafePoint | None = None
        self.task: asyncio.Task[Any] | None = None
        """The task that read last."""
        self._work = work
        self._context = copy_context()
        self._nested = FRAME.get() is not None
        self._batch: Iterator[Any] = iter(())
        self._raised = False

    def open(self, reading: Reading, sync: bool) -> Channel[Result[T]]:
        channel = self.channel
        if channel is None:
            channel = self.channel = Channel(reading, sync)
            channel.cancelled, channel.stop_after = self.cancelled, self.stop_after
            channel.start(partial(self._work, channel, channel if sync else None), self._context)
            if self.cancelled:  # By another thread, just now.
                channel.cancel()
        elif reading not in (channel.reading, None):
            raise DefinitionError("A run is read once, as events or as output(). Its Result keeps `.events`.")
        elif sync != channel.sync and not channel.finished:
            ways = "`for` and `.result()`" if channel.sync else "`async for` and `await`"
            raise DefinitionError(f"This run is already being read the other way. Go on with {ways}.")
        return channel

    def read(self, reading: Reading) -> Any:
        """The next item, or `MISSING` after the last."""
        try:
            channel = self.open(reading, sync=True)
            while (item := next(self._batch, MISSING)) is MISSING:
                with waiting_for_nested_run() if self._nested else _NOTHING:
                    if (batch := channel.take()) is None:
                        return self._end(channel)
                self._batch = iter(batch)
        except KeyboardInterrupt as error:
            if self.channel:
                self.channel.interrupted(error)
            raise
        channel.reads += 1
        return item

    async def aread(self, reading: Reading) -> Any:
        channel = self.open(reading, sync=False)
        while (item := next(self._batch, MISSING)) is MISSING:
            self.task = asyncio.current_task()
            if (batch := await channel.atake()) is None:
                return self._end(channel)
            self._batch = iter(batch)
        channel.reads += 1
        return item

    def rest_of_batch(self) -> list[Any]:
        return list(self._batch)

    def _end(self, channel: Channel[Result[T]]) -> Any:
        if not self._raised:
            self._raised = True
            channel.outcome()
        return MISSING

    def cancel(self) -> None:
        self.cancelled = True
        if self.channel:
            self.channel.cancel()

    def __del__(self) -> None:
        if self.channel and not sys.is_finalizing():
            # As with a generator, clean-up is over when `break` is. The bound is for a finaliser run under a lock.
            self.channel.stop(timeout=1)


class Stream(Generic[Item]):
    """A lazy iterator, for `for` or `async for`. Closing or dropping it cancels the run behind it."""

    def __init__(self, reader: RunReader[Any], reading: Reading) -> None:
        self._reader, self._reading = reader, reading

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Item:
        item: Item = self._reader.read(self._reading)
        if item is MISSING:
            raise StopIteration
        return item

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Item:
        item: Item = await self._reader.aread(self._reading)
        if item is MISSING:
            raise StopAsyncIteration
        return item

    async def batches(self) -> AsyncGenerator[list[Item], None]:
        """The same items, together with those that arrived at the same time."""
        async for first in self:
            yield [first, *self._reader.rest_of_batch()]

    def cancel(self, after: SafePoint | None = None) -> None:
        """Stop the run, from any thread. Its reader gets an `error` event, then `Cancelled`.

        With `after`, it stops once a model call or a round of tools has ended, and can be resumed.
        """
        if after is None:
            self._reader.cancel()
        elif after not in ("model", "tools"):
            raise DefinitionError(f'cancel(after={after!r}): the safe points are "model" and "tools".')
        else:
            self._reader.stop_after = after
            if self._reader.channel:
                self._reader.channel.stop_after = after

    def close(self) -> None:
        """Cancel the run unless it has finished, and wait for it to end."""
        self._reader.cancel()
        if self._reader.channel:
            self._reader.channel.stop()

    async def aclose(self) -> None:
        self._reader.cancel()
        if self._reader.channel:
            await self._reader.channel.astop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()


class Run(Stream[Event], Generic[T]):
    """A call that starts when it is first read. Iterate it for its events."""

    _reader: RunReader[T]

    def __init__(self, call: Call[T]) -> None:
        super().__init__(RunReader(partial(execute, call)), "events")
        self.run_id, self.call = call.id, call

    def output(self) -> Stream[Any]:
        """Just the answer: text as its deltas, any other value whole."""
        return Stream(self._reader, "output")

    def result(self) -> Result[T]:
        """Run to the end, passing over what is still unread."""
        while self._reader.read(None) is not MISSING:
            pass
        return self._reader.open(None, sync=True).outcome()

    def __await__(self) -> Generator[Any, None, Result[T]]:
        return self._aresult().__await__()

    async def _aresult(self) -> Result[T]:
        channel, task = self._reader.channel, self._reader.task
        if channel and task and task is not asyncio.current_task() and not task.done():
            # The events are that task's to read, for as long as it runs.
            ended = asyncio.ensure_future(channel.ended())
            try:
                await asyncio.wait([ended, task], return_when=asyncio.FIRST_COMPLETED)
            finally:
                ended.cancel()
            if channel.finished:
                return channel.outcome()
        while await self._reader.aread(None) is not MISSING:
            pass
        return self._reader.open(None, sync=False).outcome()
