"""One pass over a job's inputs: read a little ahead, have the items run, and hand them out."""

import asyncio
import logging
import time
from collections.abc import AsyncIterable, AsyncIterator, Callable, Coroutine, Iterable, Iterator, Mapping
from contextlib import nullcontext
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, TypeAlias

from aiservice.bulk.items import Item, ItemRunner, stops_job
from aiservice.bulk.progress import Progress, passed
from aiservice.bulk.run_ids import RunIds
from aiservice.core.limits import Limits
from aiservice.core.threads import shielded
from aiservice.runtime.context import RunContext
from aiservice.runtime.sync.threads import settle

_PULL_SECONDS = 0.02
"""A slow source is read for this long at a time, so that the items it has given need not wait for more."""
_REPORT_SECONDS = 0.25

_log = logging.getLogger("aiservice")

Prepared: TypeAlias = tuple[Item[Any, Any], Any]
"""An item, and what the runner made of its arguments."""


@dataclass
class JobRunner:
    runner: ItemRunner
    inputs: Iterable[Any] | AsyncIterable[Any]
    concurrency: int
    ordered: bool
    run_ids: RunIds | None
    """None if nothing is stored."""
    arguments: Callable[[Any], Mapping[str, Any]]
    limits: Limits
    progress: Progress
    report: Callable[[Progress], object] | None
    keep_results: bool

    def __post_init__(self) -> None:
        self._context = copy_context()
        self._window = self.concurrency + min(7 * self.concurrency, 2048)
        """How many items may be read and not yet handed out. Those after a slow one go on until it is full."""
        self._refill = min(self.concurrency // 2 + 1, 64)
        self._read = self._handed_out = 0
        self._finished: dict[int, Item[Any, Any]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._failure: BaseException | None = None
        self._changed, self._has_room = asyncio.Event(), asyncio.Event()

    async def work(self, run: RunContext) -> None:
        if self.run_ids:
            await self.run_ids.begin(self.keep_results)
        async with self.runner.working():
            await self._work(run)

    async def _work(self, run: RunContext) -> None:
        with self.run_ids or nullcontext():
            reporter = asyncio.create_task(self._keep_reporting(run))
            try:
                async with asyncio.timeout(self.limits.seconds) as timer:
                    self._feeder = self._start(self._feed(run))
                    await self._hand_out(run)
            except TimeoutError:
                if timer.expired():
                    raise passed("seconds", self.limits.seconds) from None
                raise
            finally:
                for task in (left := [reporter, *self._tasks]):
                    task.cancel()
                with shielded():
                    await settle(left)
                self.progress.ended = True
                with shielded():
                    await self._report(run)
                if self.progress.reused and not self.report:
                    _log.warning("%d of the job's results came from an earlier run.", self.progress.reused)

    async def _hand_out(self, run: RunContext) -> None:
        while self._tasks or self._changed.is_set():
            await self._changed.wait()
            self._changed.clear()
            ready: list[Item[Any, Any]] = []
            if not self.ordered:
                ready, self._finished = list(self._finished.values()), {}
            while item := self._finished.pop(self._handed_out + len(ready), None):
                ready.append(item)
            run.events.emit_output(ready)
            await run.events.pace(backlog=0)
            self._handed_out += len(ready)
            self._has_room.set()
        if self._failure:
            raise self._failure

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        # In the caller's context, not this run's, which would keep the events of every item.
        task = asyncio.create_task(work, context=self._context.copy())
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        return task

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._stop(error)
        self._changed.set()

    def _stop(self, error: BaseException) -> None:
        self._failure = self._failure or error
        self.runner.stop()
        self._feeder.cancel()

    async def _feed(self, run: RunContext) -> None:
        source: Iterator[Any] | AsyncIterator[Any] | None = None
        pulled: list[Prepared] = []

        def pull(most: int) -> bool:
            """On a sync caller's thread, to which a cursor or an ORM's rows may be bound."""
            nonlocal source
            source = source or iter(self.inputs)  # type: ignore[arg-type]
            deadline, end = time.monotonic() + _PULL_SECONDS, self._read + most
            for input in islice(source, most):  # type: ignore[arg-type]
                pulled.append(self._prepare(input))
                if time.monotonic() > deadline:
                    return True
            return self._read == end

        is_async = isinstance(self.inputs, AsyncIterable) and not (run.caller and isinstance(self.inputs, Iterable))
        context, more = copy_context(), True
        try:
            if is_async:
                async for input in self.inputs:  # type: ignore[union-attr]
                    self._submit([self._prepare(input)])
                    await self._room()
            while more and not is_async:
                room = await self._room()
                try:
                    more = await run.in_thread(partial(pull, room), context=context) if run.caller else pull(room)
                finally:
                    self._submit(pulled)
                    pulled.clear()
                await asyncio.sleep(0)
        except (Exception, KeyboardInterrupt, SystemExit) as error:  # What was read before it is still run.
            self._failure = self._failure or error

    async def _room(self) -> int:
        """For a good few at a time, which is cheaper than one by one."""
        while True:
            in_line = self.concurrency + 2 * self._refill - self._read + self.progress.done
            if (room := min(in_line, self._window - self._read + self._handed_out)) >= self._refill:
                return room
            self._has_room.clear()
            await self._has_room.wait()

    def _prepare(self, input: Any) -> Prepared:
        item: Item[Any, Any] = Item(input, self._read)
        self._read += 1
        try:
            arguments = self.arguments(input)
            if self.run_ids:
                item.run_id = self.run_ids.next(input, arguments)
            return item, self.runner.prepare(item, arguments)
        except Exception as error:
            item.error = error
            return item, None

    def _submit(self, prepared: list[Prepared]) -> None:
        for item, work in () if self._feeder.cancelling() else prepared:
            if item.error:
                self._finish(item)
            else:
                self._start(self._run(item, work))

    async def _run(self, item: Item[Any, Any], work: Any) -> None:
        if await self.runner.run(item, work):
            if item.error and stops_job(item.error):
                raise item.error
            self._finish(item)

    def _finish(self, item: Item[Any, Any]) -> None:
        self._finished[item.index] = item
        self._changed.set()
        self._has_room.set()
        self.progress.count(item)
        if error := self.progress.check(self.limits):
            self._stop(error)

    async def _keep_reporting(self, run: RunContext) -> None:
        try:
            while self.report:
                await asyncio.sleep(_REPORT_SECONDS)
                await self._report(run)
        except Exception as error:
            self._stop(error)

    async def _report(self, run: RunContext) -> None:
        if self.report:
            self.progress.measure_rate()
            await run.apart(partial(self.report, self.progress), worker=True)
