"""Handing work between an event loop and a thread: `ThreadCall` goes to a thread, and `LoopCall` to a loop.

A thread cannot be cancelled. So a cancellation goes to the tasks that the thread waits for, which raises `Cancelled`
in it, and the canceller then waits for the thread.
"""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from contextvars import Context, ContextVar, copy_context
from typing import Any, Generic, Self, TypeVar

from aiservice.core.ceilings import ceilings
from aiservice.core.errors import Cancelled
from aiservice.core.forking import in_forked_child
from aiservice.core.threads import Workers, callers_queue, outcome_of, shielded, wake
from aiservice.runtime.values import MISSING

T = TypeVar("T")

THREAD_CALL: ContextVar["ThreadCall[Any] | None"] = ContextVar("aiservice.thread_call", default=None)

_pools: dict[tuple[object, int], Workers] = {}
in_forked_child(_pools.clear)


def tool_threads(purpose: object, most: int | None = None) -> Workers:
    """Each depth of nesting has a pool, so that calls which wait for nested ones cannot take all the threads."""
    key = purpose, most or ceilings.tool_threads
    return _pools.get(key) or _pools.setdefault(key, Workers(key[1], "aiservice-tool"))


class ThreadCall(Generic[T]):
    """A sync function that another thread runs. Start it in a pool or give `run` to a thread, and await `result`."""

    _value: T

    def __init__(self, function: Callable[[], T], context: Context) -> None:
        self.error: BaseException | None = None
        self.cancelled = self.has_ended = False
        self.nested: set[asyncio.Task[Any]] = set()
        """The tasks that the function is waiting for."""
        self._function, self._context = function, context
        self._claim, self._has_place = threading.Lock(), threading.Lock()
        self._pool: Workers | None = None
        self._waiter: asyncio.Future[None] | None = None

    def start_in(self, pool: Workers) -> Self:
        self._pool = pool
        pool.submit(self.run)
        return self

    def run(self) -> bool:
        """Returns whether it was given up meanwhile, and another thread has taken this one's place."""
        if self._claim.acquire(blocking=False):
            try:
                self._context.run(THREAD_CALL.set, self)
                self._value = self._context.run(self._function)
            except BaseException as error:
                self.error = error
            self.end()
            return not self._has_place.acquire(blocking=False)
        return False

    def end(self, error: BaseException | None = None) -> None:
        self.error, self.cancelled, self.has_ended = self.error or error, False, True
        if waiter := self._waiter:
            wake(waiter)

    async def result(self, timeout: float | None, grace: float | None, outlasts_cancel: bool = False) -> T:
        """The function's value, or `MISSING` if it is given up after `timeout`.

        A cancellation waits `grace` seconds for a function that has started. With `outlasts_cancel`, its value is then
        returned, and it is for the caller to see that the task is `cancelling()`.
        """
        try:
            if not await self._wait(timeout):
                return MISSING  # type: ignore[no-any-return]
        except asyncio.CancelledError:
            with shielded():
                ended = self._cancel() and await self._wait(grace)
            if not (ended and outlasts_cancel) or isinstance(self.error, Cancelled):
                raise
        if self.error is not None:
            raise self.error
        return self._value

    async def _wait(self, timeout: float | None) -> bool:
        self._waiter = waiter = asyncio.get_running_loop().create_future()
        if not self.has_ended and timeout != 0:
            await (waiter if timeout is None else asyncio.wait([waiter], timeout=timeout))
        is_stuck = not (has_ended := self.has_ended) and self._cancel() and timeout != 0
        if is_stuck:
            self.leave_pool()
        return has_ended

    def leave_pool(self) -> None:
        """A function that may not return for hours, or ever, must not keep others' from running."""
        if self._pool and self._has_place.acquire(blocking=False):
            try:
                self._pool.add_thread()
            except RuntimeError:  # The system allows no more threads.
                self._has_place.release()

    def _cancel(self) -> bool:
        """Keep the function from starting or, if it has started, cancel the tasks that it waits for and return True."""
        if self._claim.acquire(blocking=False):
            return False
        was_cancelled, self.cancelled = self.cancelled, True
        for task in () if was_cancelled else list(self.nested):
            with suppress(RuntimeError):  # Its loop has closed.
                task.get_loop().call_soon_threadsafe(self._cancel_nested, task)
        return True

    def _cancel_nested(self, task: asyncio.Task[Any]) -> None:
        if task in self.nested:
            task.cancel()


async def to_thread(function: Callable[[], T], purpose: str = "library") -> T:
    """Run blocking code on a pool apart from the tools', which may be waiting for it. A cancellation does not wait."""
    return await ThreadCall(function, copy_context()).start_in(tool_threads(purpose)).result(None, grace=0)


class LoopCall(Generic[T]):
    """Async work that another thread's loop runs. Block on `wait`, or await `result`."""

    _task: asyncio.Task[tuple[T] | BaseException]

    def __init__(self, loop: asyncio.AbstractEventLoop, work: Callable[[], Awaitable[T]]) -> None:
        self._loop, self._work = loop, work

    def wait(self, within: ThreadCall[Any] | None) -> T:
        """The work is cancelled along with `within`, the call that this thread is running."""
        ended = callers_queue()
        self._loop.call_soon_threadsafe(self._start, ended.put, within)
        ended.get()
        return self._outcome()

    async def result(self) -> T:
        ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._loop.call_soon_threadsafe(self._start, lambda _: wake(ended), None)
        try:
            await ended
        except asyncio.CancelledError:
            self._loop.call_soon_threadsafe(lambda: self._task.cancel())
            raise
        return self._outcome()

    def _start(self, on_end: Callable[[Any], object], within: ThreadCall[Any] | None) -> None:
        THREAD_CALL.set(None)
        task = self._task = self._loop.create_task(outcome_of(self._work))
        if within:
            within.nested.add(task)
            task.add_done_callback(within.nested.discard)
            if within.cancelled:
                task.cancel()
        task.add_done_callback(on_end)  # Last, or the thread would wake only to wait for the loop's.

    def _outcome(self) -> T:
        outcome = Cancelled() if self._task.cancelled() else self._task.result()
        if isinstance(outcome, BaseException):
            raise Cancelled() if isinstance(outcome, asyncio.CancelledError) else outcome
        return outcome[0]


async def settle(tasks: Collection[asyncio.Task[Any]]) -> None:
    """Wait for all the tasks. A cancellation is passed on to them, and raised once they have ended."""
    try:
        await asyncio.wait(tasks)
    except asyncio.CancelledError:
        for task in tasks:
            task.cancel()
        with shielded():
            while not all(task.done() for task in tasks):
                with suppress(asyncio.CancelledError):
                    await asyncio.wait(tasks)
        raise
