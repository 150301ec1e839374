"""Keeping within a provider's requests and tokens per minute, together with other processes."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass

from aiservice.core.errors import DefinitionError, RateLimitError, StoreError
from aiservice.core.jsontext import as_text
from aiservice.core.model import Request
from aiservice.core.records import Record, RecordFormat
from aiservice.core.reply import Reply
from aiservice.core.store import Store, store_key
from aiservice.core.tokens import estimate_tokens, tokens_in
from aiservice.runtime.journal.leases import holding
from aiservice.stores import open_store
from aiservice.stores.queues import Queues

_SHARE = 0.975
_MINUTE = 60 / _SHARE
_CATCH_UP_SECONDS = 0.6
"""Unused time that may be made up for. The share above leaves room for it in every minute."""
_BOOKING_SECONDS = 1.0
"""Processes that saw the same opening take the turns after it, if these are so near, and do not race again."""
_GROUP_SECONDS = 0.2
"""The seconds of turns that one process books each time it holds the lease."""
_LONGEST_SLEEP = 0.25
_KEPT_RECORDS = 50
_SKEW_SECONDS = 1.0

WORKERS_STORE: ContextVar[Store | None] = ContextVar("aiservice.workers_store", default=None)
"""Where the workers of a job keep count for a model that names no store, or each would take the whole limit."""


class _Schedule(Record):
    """The moments from which the next request may go."""

    requests: float
    tokens: float
    hold: float


_SCHEDULE = RecordFormat(_Schedule, "a rate limit")


@dataclass(eq=False)
class _Wish:
    line: str
    tokens: float
    turn: float | None = None


class RateLimiter:
    """Spreads requests evenly, which suits a provider whether it counts in a bucket, a window or by the second."""

    def __init__(self, model: str, rpm: float | None, tpm: float | None, store: Store | str | None) -> None:
        if rpm is tpm is None:
            raise DefinitionError(
                f"{model}: store= here only shares a rate limit. Add rpm= or tpm=, or give the store to create()."
            )
        for name, limit in {"rpm": rpm, "tpm": tpm}.items():
            if limit is not None and (isinstance(limit, bool) or not isinstance(limit, int | float) or not limit > 0):
                raise DefinitionError(f"{model}: {name}= takes a positive number, not {limit!r}.")
        self._rpm, self._tpm = rpm, tpm
        self._own_store, self._is_private = open_store(store), store is None
        self._key = store_key("rate", "", model)
        self._line = Queues()
        self._step_back = 0.0, 0.0
        self._waiting: dict[_Wish, None] = {}
        self._queued_for_lease: set[object] = set()
        self._corrections: list[float] = []
        """Seconds by which the store's count of tokens has yet to be put right."""
        self._beyond_estimate: float | None = None
        """What recent calls took besides the estimate of their input: their output, and the estimate's error."""

    @property
    def _store(self) -> Store:
        return (WORKERS_STORE.get() if self._is_private else None) or self._own_store

    def __call__(self, request: Request, reply: Reply) -> AbstractAsyncContextManager[None]:
        """Around each attempt at a chat request."""
        asked = (
            tokens_in(request.messages) + sum(estimate_tokens(as_text(each.json)) for each in request.tools)
            if self._tpm
            else 0
        )
        output = min(request.settings.get("max_tokens") or 256, 4096)
        return self.turn(asked, output, lambda: reply.usage.total_tokens if reply.usage else 0)

    @asynccontextmanager
    async def turn(self, asked: int, output: int, counted: Callable[[], int]) -> AsyncIterator[None]:
        """Around any attempt, with the estimates of its tokens. `counted` gives the provider's count, or 0."""
        more = self._beyond_estimate
        reserved = max(1, asked + (output if more is None else more))
        await self._wait_for_room(reserved)
        hold, used = 0.0, reserved
        try:
            yield
        except RateLimitError as error:
            hold, used = time.time() + min(error.retry_after or 1, 120) if error.retryable else 0, 0
            raise
        finally:
            if counted():
                used, more = counted(), self._beyond_estimate
                self._beyond_estimate = used - asked if more is None else 0.8 * more + 0.2 * (used - asked)
            if self._tpm and used != reserved:
                self._corrections.append(_seconds(used, self._tpm) - _seconds(reserved, self._tpm))
            # Leases are what limits the rate on a busy store, so a correction goes with another's if there is one.
            if hold or (self._corrections and not (self._waiting or self._queued_for_lease)):
                with suppress(StoreError):  # The reply is worth more than its accounting.
                    async with self._changing() as schedule:
                        schedule["hold"] = max(schedule["hold"], hold)

    async def _wait_for_room(self, tokens: float) -> None:
        # Only the first in line asks the store. A line for each loop, as a sync call may be blocking another.
        own, ticket = _Wish(str(id(asyncio.get_running_loop())), tokens), None
        self._waiting[own] = None
        try:
            ticket = await self._line.enter(own.line, wait=True)
            while own.turn is None:
                await self._until(self._corrected_opening)
                async with self._changing() as schedule:
                    booked = self._book(schedule, own.line)
                for wish, turn in booked:
                    wish.turn = turn
                    self._waiting.pop(wish, None)
        finally:
            self._waiting.pop(own, None)
            self._line.leave(own.line, ticket)
        if own.turn > time.time():
            await asyncio.sleep(min(own.turn - time.time(), _BOOKING_SECONDS))
            await self._until(lambda schedule: schedule["hold"])

    def _book(self, schedule: _Schedule, line: str) -> list[tuple[_Wish, float]]:
        """Turns for the first in line, and for those behind it whose turns come soon after."""
        booked: list[tuple[_Wish, float]] = []
        for wish in [each for each in list(self._waiting) if each.line == line]:
            if booked and _opening(schedule) > max(time.time(), booked[0][1]) + _GROUP_SECONDS:
                break
            if (turn := self._reserve(schedule, wish.tokens)) is None:
                break
            booked.append((wish, turn))
        return booked

    async def _until(self, moment_in: Callable[[_Schedule], float]) -> None:
        while (wait := moment_in(await self._read()) - time.time()) > 0:
            await asyncio.sleep(min(wait, _LONGEST_SLEEP))  # Not longer, as a correction may make room.

    def _corrected_opening(self, schedule: _Schedule) -> float:
        schedule["tokens"] += sum(self._corrections)
        return _opening(schedule)

    def _reserve(self, schedule: _Schedule, tokens: float) -> float | None:
        """The moment at which the request may go, unless that is far off."""
        now, turn = time.time(), _opening(schedule)
        if turn > now + _BOOKING_SECONDS:
            return None
        earliest = max(now, turn) - _CATCH_UP_SECONDS
        if self._rpm:
            schedule["requests"] = max(schedule["requests"], earliest) + _MINUTE / self._rpm
        schedule["tokens"] = max(schedule["tokens"], earliest) + _seconds(tokens, self._tpm)
        return turn

    async def _read(self) -> _Schedule:
        records = await self._store.read(self._key, -1)
        last = _SCHEDULE.decode(records[0]) if records else _Schedule(requests=0, tokens=0, hold=0)
        written = last.get("at", 0)
        if self._step_back[0] != written:  # A record from the future shows by how much the clock has stepped back.
            ahead = written - time.time()
            self._step_back = written, ahead if ahead > _SKEW_SECONDS else 0
        back = self._step_back[1]
        return _Schedule(requests=last["requests"] - back, tokens=last["tokens"] - back, hold=last["hold"] - back)

    @asynccontextmanager
    async def _changing(self) -> AsyncIterator[_Schedule]:
        self._queued_for_lease.add(mark := object())
        try:
            async with holding(self._store, self._key, "a rate limit") as lease:
                schedule = await self._read()
                self._queued_for_lease.discard(mark)
                while self._corrections:
                    schedule["tokens"] += self._corrections.pop()
                yield schedule
                if lease.length >= _KEPT_RECORDS:
                    await self._store.delete(self._key, lease)
                await self._store.append(self._key, [_SCHEDULE.encode(schedule)], lease)
        finally:
            self._queued_for_lease.discard(mark)


def _opening(schedule: _Schedule) -> float:
    return max(schedule["requests"], schedule["tokens"], schedule["hold"])


def _seconds(tokens: float, tpm: float | None) -> float:
    """A minute's last request counts whole, so the others share what it leaves. One that leaves less goes alone."""
    if not tpm:
        return 0
    left = _SHARE * tpm - tokens
    return 60 * tokens / left if tokens < left else _MINUTE * max(1, tokens / tpm)
