"""A tool that is a generator. What it yields is its progress, and what it returns is its result."""

import asyncio
import inspect
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import aclosing, closing
from contextvars import copy_context
from functools import partial
from typing import Any

from aiservice.core.errors import Cancelled
from aiservice.core.events import ToolProgress
from aiservice.core.messages import ToolCall
from aiservice.core.threads import shielded, within
from aiservice.runtime.context import RunContext
from aiservice.runtime.sync.channel import Channel
from aiservice.runtime.sync.threads import THREAD_CALL
from aiservice.runtime.values import MISSING, snapshot


class GeneratorCall:
    """One call of such a tool. A sync generator stays on one thread, as it may hold a connection or a lock."""

    def __init__(self, run: RunContext, call: ToolCall, is_quiet: bool) -> None:
        self._run, self._call, self._is_quiet = run, call, is_quiet
        self._yielded: list[Any] = []

    async def outcome(
        self,
        start: Callable[[], Any],
        convert: Callable[[Any], Any],
        is_async: bool,
        parallel: bool,
        timeout: float | None,
    ) -> Any:
        """What `convert` makes of its result, or `MISSING` after the timeout."""
        run, value = self._run, MISSING
        if is_async:
            value = start()
        elif run.caller in run.events.readers and run.caller and not (parallel or timeout):
            value = await self._by_turns(run.caller, self._steps(start, convert))
        else:
            work = partial(_to_the_end, self._steps(start, convert))
            value = await run.in_thread(work, worker=parallel, timeout=timeout, outlasts_cancel=True)
        if inspect.isawaitable(value) or inspect.isasyncgen(value):  # A decorator may be of the other kind.
            pending, value = value, MISSING
            async with within(timeout):
                found = await pending if inspect.isawaitable(pending) else pending
                value = await self._read(found) if inspect.isasyncgen(found) else found
        return value

    def _report(self, item: Any) -> None:
        self._yielded.append(item := snapshot(item))  # It may yield one dict again and again.
        if not self._is_quiet:
            self._run.events.emit([ToolProgress(self._call, item, origin=self._run.origin)])

    async def _read(self, source: AsyncGenerator[Any, Any]) -> list[Any]:
        async with aclosing(source):
            async for item in source:
                self._report(item)
                await self._run.events.pace()
                await asyncio.sleep(0)  # Or one that never waits could be neither read nor cancelled.
        return self._yielded

    def _steps(self, start: Callable[[], Any], convert: Callable[[Any], Any]) -> Generator[None, None, Any]:
        value = start()
        if inspect.isgenerator(value):
            with closing(value) as source:
                try:
                    while True:
                        item = next(source)
                        if (thread_call := THREAD_CALL.get()) and thread_call.cancelled:  # Or it has timed out.
                            raise Cancelled
                        self._report(item)
                        yield
                except StopIteration as stop:
                    value = self._yielded if stop.value is None else stop.value
        return value if inspect.isawaitable(value) or inspect.isasyncgen(value) else convert(value)

    async def _by_turns(self, reader: Channel[Any], steps: Generator[None, None, Any]) -> Any:
        """On the thread that reads the events, which gets each of them before the generator goes on."""
        run, context = self._run, copy_context()
        reader.unfinished += (close := partial(context.run, steps.close),)
        try:
            while not reader.cancelled:
                if ended := await run.in_thread(partial(_step, steps), context=context, outlasts_cancel=True):
                    return ended[0]
                if (task := asyncio.current_task()) and task.cancelling():
                    break
                await run.events.pace(backlog=0)
            raise asyncio.CancelledError
        finally:
            if not reader.cancelled:  # Else its thread takes no more work, and closes the generator as it leaves.
                with shielded():
                    await run.in_thread(steps.close, context=context)
                reader.unfinished = tuple(each for each in reader.unfinished if each is not close)


def _step(steps: Generator[None, None, Any]) -> tuple[Any] | None:
    try:
        return next(steps)
    except StopIteration as stop:
        return (stop.value,)


def _to_the_end(steps: Generator[None, None, Any]) -> Any:
    while not (ended := _step(steps)):
        pass
    return ended[0]
