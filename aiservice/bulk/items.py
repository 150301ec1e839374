"""Running items in this process, as many at once as the provider takes."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from aiservice.bulk.submissions import refuse_if_batches_are_out
from aiservice.bulk.target import Target
from aiservice.core.errors import (
    AiServiceError,
    AuthError,
    Cancelled,
    DefinitionError,
    Paused,
    RateLimitError,
    StoreError,
    ToolError,
)
from aiservice.core.events import Retry, ToolStart
from aiservice.core.pauses import PauseRequest
from aiservice.core.result import Result
from aiservice.core.usage import NO_USAGE, Usage
from aiservice.runtime.call import Options
from aiservice.runtime.codec import UnstorableError
from aiservice.runtime.context import RunContext
from aiservice.runtime.execute import execute
from aiservice.runtime.journal.stored_run import StoredRun
from aiservice.service.method import PlannedRunnable

Input = TypeVar("Input")
T = TypeVar("T")

CONCURRENCY = 16
_OF_A_JOB = re.compile(r"bulk-[0-9a-f]{12}-[0-9a-f]{32}-\d+")
_MOST_REFUSALS = 7
"""How often an item goes back in line after a call, with its own retries, has ended in a 429."""
_LONGEST_WAIT = 120


@dataclass(slots=True)
class Item(Generic[Input, T]):
    input: Input
    index: int
    """Its place among the inputs, from 0."""
    value: T | None = None
    error: Exception | None = None
    """What its call raised, which is `Paused` if it waits for answers."""
    usage: Usage = field(default=NO_USAGE, repr=False)
    """With that of the steps which an earlier run of the job had finished."""
    tool_calls: int = field(default=0, repr=False)
    run_id: str = field(default="", repr=False)
    is_reused: bool = field(default=False, repr=False)
    """An earlier run of the job had finished it."""
    _result: Result[T] | None = field(default=None, repr=False, compare=False)
    """Only for an eval, and only where the item ran in this process."""


def stops_job(error: Exception | None) -> bool:
    """Whether every later item would fail the same way."""
    if isinstance(error, RateLimitError):
        return not error.retryable or (error.retry_after or 0) > _LONGEST_WAIT
    return isinstance(error, AuthError) or is_stores_fault(error)


def is_stores_fault(error: Exception | None) -> bool:
    """Not a value that fails its declared type, which would stop the job at that item each time."""
    return isinstance(error, StoreError) and not isinstance(error, UnstorableError)


def check_count(name: str, count: object) -> None:
    if type(count) is not int or count < 1:
        raise DefinitionError(f"{name}= takes a whole number from 1 up, not {count!r}.")


class Throttle:
    """Halves the number of items at once when one of them meets a 429, and lets it grow back as they succeed."""

    def __init__(self, most: int) -> None:
        self.limit: float = most
        self._most = self._issued = most
        self._places = asyncio.Semaphore(most)
        self._cuts = 0

    async def enter(self) -> int:
        await self._places.acquire()
        return self._cuts

    def adjust(self, cuts_before: int, refused: bool) -> None:
        if not refused:
            self.limit = min(self._most, self.limit + max(1 / self.limit, 0.05))
        elif cuts_before == self._cuts:  # Those that began before the last cut say nothing of the present limit.
            self.limit, self._cuts = max(1, self.limit / 2), self._cuts + 1

    def leave(self, cuts_before: int, refused: bool) -> None:
        self.adjust(cuts_before, refused)
        self._issued -= 1
        while self._issued < int(self.limit):
            self._issued += 1
            self._places.release()


@dataclass
class ItemRunner:
    """Runs the items of one job or, on a worker, of one batch."""

    target: Target
    options: Options
    throttle: Throttle
    answers: Mapping[str, object]
    stopped: bool = False
    batches_key: str = ""
    """Under which the batches are stored that its job has sent to vendors."""

    def prepare(self, item: Item[Any, Any], arguments: Mapping[str, Any]) -> Any:
        """What to give `run`. An item that has no run id yet is not journalled."""
        resumes = frozenset[str]() if _OF_A_JOB.fullmatch(item.run_id) else None  # That id is made of the arguments.
        call = self.target.call(arguments, self.options._replace(run_id=item.run_id or None, resumes=resumes))
        item.run_id = call.id
        return call

    @asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        """Is around all of a job's items."""
        if self.batches_key:
            await refuse_if_batches_are_out(self.target.storage, self.batches_key)
        yield

    def _execute(self, call: Any) -> Awaitable[Any]:
        return execute(call)

    def stop(self) -> None:
        """Begin no more. Calls that are under way have been paid for, so they finish."""
        self.stopped = True

    async def run(self, item: Item[Any, Any], call: Any) -> bool:
        """Fill the item in. False if the job has stopped before that."""
        answered: set[str] = set()
        refusals = 0
        while await self._attempt(item, call):
            error = item.error
            if stops_job(error):
                self.stop()
            elif isinstance(error, Paused) and (new := [each for each in error.requests if each.id not in answered]):
                answered |= {each.id for each in new}
                if await self._answer(item, [each for each in new if each.id in self.answers]):
                    continue
            elif isinstance(error, RateLimitError) and self._can_repeat(item, call) and refusals < _MOST_REFUSALS:
                refusals += 1
                await asyncio.sleep(1 if error.retry_after is None else error.retry_after)
                continue
            return True
        return False

    def _can_repeat(self, item: Item[Any, Any], call: Any) -> bool:
        """Without a journal, only a call that has done nothing but ask its model."""
        return bool(call.options.run_id) or (isinstance(self.target.runnable, PlannedRunnable) and not item.tool_calls)

    async def _attempt(self, item: Item[Any, Any], call: Any) -> bool:
        runs: list[RunContext] = []

        def work(run: RunContext) -> Awaitable[Any]:
            runs.append(run)  # A call that fails has no Result, and what it used counts all the same.
            pending: Awaitable[Any] = call.work(run)
            return pending

        cuts, refused = await self.throttle.enter(), False
        try:
            if self.stopped:
                return False
            result = await self._execute(replace(call, work=work))
            item.value, item.error, item._result = result.value, None, result if call.options.is_scored else None
        except Exception as error:
            item.error, refused = error, isinstance(error, RateLimitError)
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            item.error = Cancelled()  # Of something that its code awaited.
        finally:
            if runs:
                run = runs.pop()
                item.usage = sum(run.transcript.usages, NO_USAGE)
                item.tool_calls = run.transcript.replayed_tools + sum(
                    type(each) is ToolStart for each in run.events.log
                )
                if item.error is None and run.journal and (tools := run.journal.unknown_tools):
                    item.value, item.error = (
                        None,
                        ToolError(
                            f"The tool {tools[0]} was interrupted, and its outcome is unknown. Check what it did. "
                            f"To run the item anew, forget() the run {item.run_id!r}."
                        ),
                    )
                item.is_reused = item.error is None and bool(run.journal and run.journal.is_replay)
                refused |= any(
                    type(each) is Retry and isinstance(each.error, RateLimitError) for each in run.events.log
                )
            self.throttle.leave(cuts, refused)
        return True

    async def _answer(self, item: Item[Any, Any], requests: list[PauseRequest]) -> bool:
        answers = {each.id: given(each) if callable(given := self.answers[each.id]) else given for each in requests}
        try:
            if answers:
                await (await StoredRun.find(self.target.storage, self.options.scope, item.run_id)).answer(answers)
        except AiServiceError as error:
            item.error = error
            return False
        return bool(answers)
