"""The link between work that runs as a task and whoever waits for it.

These hold for every channel:

- It has one queue. The work puts batches of events or chunks in it, from any thread, and the reader takes them in
  that order. None comes last, after the outcome is set.
- A sync reader's thread also runs the work's sync tools. They come through the same queue, so the reader has seen all
  earlier events before a tool runs.
- The work waits for a reader that is behind, but never while the reader's thread is running a part of the work.
- A reader that is interrupted or dropped cancels the work, and waits until that has cleaned up.
- `cancel` takes no lock, so any thread or finaliser may call it.
"""

import asyncio
import atexit
import threading
import time
from _queue import Empty, SimpleQueue
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import Context, ContextVar, copy_context
from typing import Any, Generic, Literal, NoReturn, TypeAlias, TypeVar

from aiservice.core.errors import Cancelled
from aiservice.core.forking import in_forked_child, never_finalise
from aiservice.core.threads import callers_queue, shielded, wake
from aiservice.runtime.sync.bridge import bridge_loop
from aiservice.runtime.sync.threads import ThreadCall

T = TypeVar("T")
Reading: TypeAlias = Literal["events", "output", None]

SafePoint: TypeAlias = Literal["model", "tools"]

Mark: TypeAlias = SimpleQueue[None]

_SOON_SECONDS = 0.005

BACKLOG = 256
"""How many items the work may be ahead of its reader."""

BLOCKED_LOOPS: ContextVar[tuple[asyncio.AbstractEventLoop, ...]] = ContextVar("aiservice.blocked", default=())
"""The loops whose threads made the sync calls that this code is part of."""

_live_tasks: dict[object, "Channel[Any]"] = {}  # A loop holds its tasks only weakly.
_EXIT_SECONDS = 5


class Channel(Generic[T]):
    """Besides batches and thread calls, the queue carries futures and marks that say the reader has caught up."""

    _value: T
    unfinished: tuple[Callable[[], object], ...] = ()
    """Each closes what the work has begun on the reader's thread. That thread calls those that are left at the end."""

    def __init__(self, reading: Reading, sync: bool) -> None:
        self.reading, self.sync = reading, sync
        self.cancelled = self.finished = False
        self.stop_after: SafePoint | None = None
        self.backlog = 0
        self.reads = 0
        self.reader_thread = threading.get_ident()
        self.loop = bridge_loop() if sync else asyncio.get_running_loop()
        self._queue: SimpleQueue[list[Any] | ThreadCall[Any] | asyncio.Future[None] | Mark | None] = callers_queue()
        self._awaiting_items: set[asyncio.Future[None]] = set()
        self._awaiting_end: set[asyncio.Future[None]] = set()
        self._ended = callers_queue()
        self._task: asyncio.Task[Any] | None = None
        self._error: BaseException | None = None
        self._blocked, self._is_spawned = 0, False
        self._running: ThreadCall[Any] | None = None

    # The work's side.

    def start(self, work: Callable[[], Awaitable[T]], context: Context) -> None:
        if self.sync:
            if blocked := asyncio._get_running_loop():
                context.run(BLOCKED_LOOPS.set, (*BLOCKED_LOOPS.get(), blocked))
            self.loop.call_soon_threadsafe(self._spawn, work, context)
        else:
            self._spawn(work, context)

    def _spawn(self, work: Callable[[], Awaitable[T]], context: Context) -> None:
        if not self._is_spawned:
            self._is_spawned = True
            _live_tasks[self.loop.create_task(self._run(work), context=context)] = self

    async def _run(self, work: Callable[[], Awaitable[T]]) -> None:
        self._task = asyncio.current_task()
        try:
            if self.cancelled and not self.reading:  # A stream is still given its first and last events.
                raise asyncio.CancelledError
            self._value = await work()
        except asyncio.CancelledError as error:
            self._error = Cancelled()
            self._error.usage = vars(error).get("usage", self._error.usage)
        except BaseException as error:
            self._error = error
        _live_tasks.pop(self._task, None)
        self._task, self.finished = None, True
        self._ended.put(None)
        self.put(None)
        for sleeper in list(self._awaiting_end):
            wake(sleeper)

    def put(self, item: "list[Any] | ThreadCall[Any] | asyncio.Future[None] | None") -> None:
        if type(item) is list:
            self.backlog += len(item)
        self._queue.put(item)
        for sleeper in list(self._awaiting_items):
            wake(sleeper)

    async def caught_up(self) -> None:
        """Wait until the reader has dealt with all that was put, and asks for more."""
        if self.backlog and not self._blocked and not self.cancelled:
            self.backlog = 0
            mark: asyncio.Future[None] = asyncio.get_running_loop().create_future()
            self.put(mark)
            await mark

    def catches_up_soon(self) -> bool:
        """`caught_up`, for a thread other than the loop's. Most readers are quick, and then the loop sleeps on."""
        if self.backlog and self.sync and not self._blocked:
            self._queue.put(mark := Mark())
            backlog, self.backlog = self.backlog, 0
            try:
                mark.get(timeout=_SOON_SECONDS)
            except Empty:
                self.backlog += backlog
        return not self.backlog

    @property
    def unread(self) -> bool:
        return not self._queue.empty() and not self._blocked

    def cancel(self) -> None:
        """Safe from any thread, and from a finaliser."""
        if not self.cancelled and not self.finished:
            self.cancelled = True
            if asyncio._get_running_loop() is self.loop:
                self._cancel_task()
            else:
                with suppress(RuntimeError):  # The loop has closed, and the task with it.
                    self.loop.call_soon_threadsafe(self._cancel_task)

    def _cancel_task(self) -> None:
        if self._task is not None:
            self._task.cancel()

    # The reader's side.

    @contextmanager
    def reader_blocked(self) -> Iterator[None]:
        """While the reader's thread runs part of the work, the work must not wait for the reader."""
        self._blocked += 1
        try:
            yield
        finally:
            self._blocked -= 1

    def take(self) -> list[Any] | None:
        """The next batch, or None at the end. Runs the thread calls that come before it."""
        self.reader_thread = threading.get_ident()
        try:
            while not (self.finished and self._queue.empty()):
                item = self._queue.get()
                if item is None:
                    self._queue.put(None)  # For any other thread that waits.
                    self._close_unfinished()
                if item is None or isinstance(item, list):
                    return item
                if isinstance(item, ThreadCall):
                    self._run_thread_call(item)
                elif isinstance(item, SimpleQueue):
                    item.put(None)
                elif not self.cancelled:
                    wake(item)
        except BaseException as error:
            self.interrupted(error)
            raise
        return None

    def interrupted(self, error: BaseException) -> None:
        """After Ctrl-C, which may come between any two lines. The work cleans up, unless it is pressed again."""
        if self._running and not self._running.has_ended:
            self._running.end(error)
        if not (self.cancelled or self.finished):
            self._blocked = 0
            self.loop.call_soon_threadsafe(self._spawn, _nothing, Context())  # In case the work was not yet started.
            self.stop()

    def _run_thread_call(self, thread_call: ThreadCall[Any]) -> None:
        if not self.cancelled:
            self._running = thread_call
            with self.reader_blocked():
                thread_call.run()
            self._running = None
            if isinstance(thread_call.error, KeyboardInterrupt):
                raise thread_call.error

    async def atake(self) -> list[Any] | None:
        try:
            while not (self.finished and self._queue.empty()):
                if self._queue.empty():
                    await self._sleep(self._awaiting_items, lambda: self.finished or not self._queue.empty())
                    continue
                item = self._queue.get()
                if item is None or isinstance(item, list):
                    return item
                if isinstance(item, asyncio.Future) and not self.cancelled:
                    wake(item)
        except asyncio.CancelledError:
            if not self.cancelled:
                await self.astop()
            raise
        return None

    async def _sleep(self, sleepers: set[asyncio.Future[None]], awake: Callable[[], bool]) -> None:
        sleeper: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        sleepers.add(sleeper)
        try:
            if not awake():  # Another thread may have acted before it could see the sleeper.
                await sleeper
        finally:
            sleepers.discard(sleeper)

    # Anyone's side. These take nothing from the queue, which may have a reader.

    def stop(self, timeout: float | None = None) -> None:
        """Cancel the work and, unless it needs this thread to end, wait for that."""
        self.cancel()
        needed = asyncio._get_running_loop() is self.loop or (
            self._blocked and self.reader_thread == threading.get_ident()
        )
        if self.sync and not (needed or self.finished):
            with suppress(Empty):
                self._ended.put(self._ended.get(timeout=timeout))
        self._close_unfinished()

    def _close_unfinished(self) -> None:
        while self.unfinished and self.finished and self.reader_thread == threading.get_ident():
            close, self.unfinished = self.unfinished[0], self.unfinished[1:]
            close()

    async def astop(self) -> None:
        self.cancel()
        with shielded():
            await self.ended()

    async def ended(self) -> None:
        await self._sleep(self._awaiting_end, lambda: self.finished)

    def outcome(self) -> T:
        if self._error is not None:
            raise self._error
        return self._value


def run_sync(work: Callable[[Channel[T]], Awaitable[T]]) -> T:
    """Run async work to its end from sync code."""
    channel: Channel[T] = Channel(None, sync=True)
    try:
        channel.start(lambda: work(channel), copy_context())
        channel.take()
    except BaseException as error:
        channel.interrupted(error)
        raise
    return channel.outcome()


async def _nothing() -> NoReturn:
    raise asyncio.CancelledError


@atexit.register
def _close_streams() -> None:
    """A stream that is left open has its turn stored and its leases released, as after `close()`."""
    streams = [channel for channel in list(_live_tasks.values()) if channel.sync and channel.reading]
    deadline = time.monotonic() + _EXIT_SECONDS
    for channel in streams:
        channel.cancel()
    for channel in streams:
        channel.stop(timeout=max(0, deadline - time.monotonic()))


def _after_fork() -> None:
    never_finalise(_live_tasks.copy())
    _live_tasks.clear()
    BLOCKED_LOOPS.set(())


in_forked_child(_after_fork)
