"""Running items whose model calls go through their vendors' batch APIs.

Each item is an ordinary run, which waits for its answer. So tools, typed results and retries need no code here.
"""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from contextvars import Context
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

from aiservice.bulk.items import Item, ItemRunner, Throttle, is_stores_fault
from aiservice.bulk.progress import Progress
from aiservice.bulk.submissions import Submission, Submissions
from aiservice.core.batch_api import EXPIRED, IN_BATCH, OTHERS, BatchAnswer, BatchApi
from aiservice.core.ceilings import ceilings
from aiservice.core.errors import AiServiceError, ContextLengthError, ProviderError, RateLimitError
from aiservice.core.limits import Limits
from aiservice.core.threads import shielded
from aiservice.runtime.journal.leases import holding
from aiservice.runtime.sync.threads import LoopCall
from aiservice.runtime.values import digest
from aiservice.stores.listing import states

_log = logging.getLogger("aiservice")

IN_BATCHES_AT_ONCE = 10_000

_TICK_SECONDS, _QUIET_SECONDS, _LONGEST_WAIT = 0.1, 5, 120
"""A batch goes once all items wait, or no request has come for a while, or its first has waited long."""
_MOST_BATCHES = 50
"""For one model at once. Gemini allows 100."""
_ENVELOPE_BYTES = 1000
_MOST_LOSSES, _FIRST_WAVE = 5, 100
_MOST_REFUSALS, _LONGEST_PAUSE = 60, 1800
"""A queue that has no room at all is waited for, for about a day."""

_Unsent: TypeAlias = dict[str, tuple[bytes, asyncio.Future[Submission]]]
"""By id, each request's line, and where its batch is to be told."""


class BudgetThrottle(Throttle):
    """A batch is paid for once it is sent. So under a limit, only as many items begin as what is left will cover."""

    def __init__(self, most: int, limits: Limits, progress: Progress) -> None:
        self._limits = [(name, it) for name in ("tokens", "cost") if (it := getattr(limits, name)) is not None]
        super().__init__(min(most, _FIRST_WAVE) if self._limits else most)
        self._most, self._progress = most, progress

    def adjust(self, cuts_before: int, refused: bool) -> None:
        spent, done = [(it, self._progress.used(name)) for name, it in self._limits], self._progress.done
        if rooms := [(limit - used) * done / used for limit, used in spent if used]:
            # Only half, because the items that have ended are those with the fewest steps.
            self.limit = max(1, min(self._most, max(min(rooms) / 2, min(_FIRST_WAVE, *rooms))))


@dataclass(eq=False)
class _Lane:
    """The requests that may share a batch."""

    api: BatchApi
    room: int
    """For how many of them the vendor's queue has room."""
    unsent: _Unsent = field(default_factory=dict)
    under_way: set[Submission] = field(default_factory=set)
    last_added: float = 0
    refusals: int = 0
    losses: int = 0


@dataclass
class BatchRunner(ItemRunner):
    progress: Progress = field(default_factory=Progress)

    def __post_init__(self) -> None:
        self._submissions = Submissions(self.target.storage, self.batches_key)
        self._lanes: dict[Hashable, _Lane] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._busy = 0
        """The items that are running, less the requests that wait for a batch."""

    @asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        """One process at a time, or both would submit the same requests."""
        if (await states(self.target.storage.store, [self.batches_key]))[0].is_held:
            _log.warning("Another process has this job's batches. Waiting for it to end, or for its lease to.")
        async with holding(self.target.storage.store, self.batches_key, "the batches of a job"):
            self._loop = asyncio.get_running_loop()
            await self._submissions.load()
            try:
                yield
            finally:
                for task in (tasks := [*self._tasks]):
                    task.cancel()
                with shielded():
                    await asyncio.gather(*tasks, return_exceptions=True)

    async def run(self, item: Item[Any, Any], call: Any) -> bool:
        name, sends, answered, unanswered = digest(item.run_id)[:24], Counter[str](), list[str](), set[str]()

        async def send(api: BatchApi, step: str, body: bytes) -> BatchAnswer:
            sends[step := digest([step or body.decode(), api.form_of(body)])] += 1
            unanswered.add(id := f"{name}-{digest([step, sends[step]])[:24]}")
            work = partial(self._answer_to, api, id, body)
            answer = await (work() if asyncio.get_running_loop() is self._loop else LoopCall(self._loop, work).result())
            unanswered.remove(id)
            answered.append(id)
            return answer

        IN_BATCH.set(send)  # The item has a task of its own.
        if has_ended := await super().run(item, call):
            is_open = bool(item.error and (unanswered or is_stores_fault(item.error)))
            await self._submissions.item_ended(name, answered if item.error and not is_open else None, is_open)
        return has_ended

    async def _execute(self, call: Any) -> Any:
        self._busy += 1
        try:
            return await super()._execute(call)
        finally:
            self._busy -= 1

    async def _answer_to(self, api: BatchApi, id: str, body: bytes) -> BatchAnswer:
        lane = self._lanes.get(api.account) or self._lanes.setdefault(api.account, _Lane(api, api.most_requests))
        self._busy -= 1
        try:
            while True:
                sent = self._submissions.by_request.get(id) or await self._enqueue(lane, id, body)
                sent.outcome = sent.outcome or self._start(self._follow(lane, sent, []))
                if (answers := await asyncio.shield(sent.outcome)) is not None:
                    return answers.pop(id, None) or answers.get(OTHERS, EXPIRED)
        except AiServiceError as shared:
            error = copy(shared)
        finally:
            self._busy += 1
        if isinstance(error, ProviderError):
            error.retryable = False  # Another try would have another id, and might be paid for beside this one.
        raise error

    async def _enqueue(self, lane: _Lane, id: str, body: bytes) -> Submission:
        if len(line := lane.api.line(id, body)) > _most_bytes(lane.api):
            raise ContextLengthError(f"{lane.api.name} takes no request of {len(line):,} bytes in a batch. Send less.")
        if not lane.unsent:
            self._start(self._send_when_due(lane))
        lane.unsent[id], lane.last_added = (line, joined := self._loop.create_future()), time.monotonic()
        sent: Submission = await joined
        return sent

    async def _send_when_due(self, lane: _Lane) -> None:
        began, has_more = time.monotonic(), True
        while has_more:
            await asyncio.sleep(_TICK_SECONDS)
            quiet = time.monotonic() - lane.last_added
            is_due = quiet > (_TICK_SECONDS if self._busy <= 0 else _QUIET_SECONDS)
            if (is_due or time.monotonic() > began + _LONGEST_WAIT) and len(lane.under_way) < _MOST_BATCHES:
                taken, size = _Unsent(), 0
                for id in [*lane.unsent][: max(0, lane.room - sum(each.count for each in lane.under_way))]:
                    if (size := size + len(lane.unsent[id][0]) + 1) > _most_bytes(lane.api) and taken:
                        break
                    taken[id] = lane.unsent.pop(id)
                has_more = bool(lane.unsent)
                await self._send(lane, {id: each for id, each in taken.items() if not each[1].cancelled()})

    async def _send(self, lane: _Lane, taken: _Unsent) -> None:
        if not taken:
            return
        try:
            lane.under_way.add(sent := await self._submissions.add([*taken]))
        except AiServiceError as error:
            for _, joined in taken.values():
                if not joined.done():
                    joined.set_exception(error)
            return
        sent.outcome = self._start(self._follow(lane, sent, [line for line, _ in taken.values()]))
        for _, joined in taken.values():
            if not joined.done():
                joined.set_result(sent)

    async def _follow(self, lane: _Lane, sent: Submission, lines: list[bytes]) -> dict[str, BatchAnswer] | None:
        """None if its requests are to be sent again."""
        lane.under_way.add(sent)
        was_sent_now, self.progress.in_batches = bool(lines), self.progress.in_batches + sent.count
        try:
            answers = await self._submissions.follow(sent, lane.api, lines)
            if answers is not None:
                lane.room, lane.losses, lane.refusals = lane.api.most_requests, 0, 0
            elif (losses := lane.losses + was_sent_now) > _MOST_LOSSES:
                raise ProviderError(f"{lane.api.name} has failed to take a batch several times. Run the job again.")
            else:
                lane.losses = losses
            return answers
        except RateLimitError as error:
            if not error.retryable or sent.items or lane.refusals >= _MOST_REFUSALS:
                raise
            lane.room = sum(each.count for each in lane.under_way) // 2
            if not lane.room:  # Other jobs have filled the queue, so it is time that helps.
                lane.refusals += 1
                try:
                    await asyncio.sleep(min(max(error.retry_after or 0, 2**lane.refusals), _LONGEST_PAUSE))
                finally:
                    lane.room = lane.api.most_requests
            return None
        finally:
            lane.under_way.discard(sent)
            self.progress.in_batches -= sent.count

    def _start(self, work: Any) -> "asyncio.Task[Any]":
        self._tasks.add(task := self._loop.create_task(work, context=Context()))
        task.add_done_callback(self._tasks.discard)
        return task


def _most_bytes(api: BatchApi) -> int:
    return min(api.most_bytes, ceilings.payload_bytes) - _ENVELOPE_BYTES
