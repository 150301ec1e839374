"""A budget that is not passed. A job looks at its limits after each item, and this does before each request.

A request is sent only if the most that it can use fits beside what has been used and what the requests under way can
use. Its prompt has at most one token for each byte, and `max_tokens` bounds its reply.
"""

import asyncio
import math
import threading
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from aiservice.core.embeddings import Counted
from aiservice.core.errors import LimitError
from aiservice.core.jsontext import as_text
from aiservice.core.model import ModelReply, Request, Settings
from aiservice.core.prices import Tariff, least_cost
from aiservice.core.tokens import tokens_in
from aiservice.core.usage import UNKNOWN_USAGE, Usage
from aiservice.evals.budget import EvalBudget
from aiservice.runtime.interceptors import Proceed

_SHORT_REPLY, _LONG_REPLY = 2048, 32_000
"""For a method without `max_tokens`. Small servers refuse the second, so it is for models that have needed it."""
_TOOLS_PREAMBLE = 700
"""Vendors add instructions of their own to a prompt that has tools."""
_WAIT_SECONDS = 0.01


@dataclass(eq=False)
class _Reservation:
    reply_tokens: int
    most: dict[str, float]
    used: list[Usage] = field(default_factory=list)


class StrictBudget(EvalBudget):
    """It holds for the calls that are made while it is the `SPENDING_GUARD`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.refusals = 0
        """A call that was refused says nothing of how good its method is, even if a tool caught the error."""
        self._spent: Any = Counter()
        self._under_way: list[_Reservation] = []
        self._long_winded: set[str] = set()
        self._unseen_tokens = 0
        """The most by which a prompt has passed its bound, as one with a document does."""
        self._lock = threading.Lock()  # Nested sync calls run on other loops.

    def _used(self) -> dict[str, tuple[float, float]]:
        return {name: (limit, max(used, self._spent[name])) for name, (limit, used) in super()._used().items()}

    async def around_model(self, request: Request, proceed: Proceed) -> Any:
        if self.limits.tokens is None and self.limits.cost is None:
            return await proceed(request)
        own, name = request.settings.get("max_tokens"), request.provider.name
        is_long = request.stream or request.settings.get("reasoning") or name in self._long_winded
        wanted = own or (_LONG_REPLY if is_long else _SHORT_REPLY)
        reply, allowed = await self._send(request, proceed, wanted)
        if reply.finish_reason != "length" or allowed in (own, _LONG_REPLY):
            return reply
        if allowed < wanted:
            raise self._refusal()
        self._long_winded.add(name)
        return await self.around_model(request, proceed)

    async def _send(self, request: Request, proceed: Proceed, wanted: int) -> tuple[ModelReply, int]:
        schemas = [*request.tools, *filter(None, [request.output])]
        asked = tokens_in(request.messages, _bytes) + _TOOLS_PREAMBLE * bool(request.tools)
        asked += sum(_bytes(each.name + each.description + as_text(each.json)) for each in schemas)
        least = min(wanted, _SHORT_REPLY) if request.settings.get("reasoning") else 1  # Thinking has a least budget.
        async with self._reserved(asked + self._unseen_tokens, wanted, least, request.provider.tariff) as reservation:
            settings, before = request.settings | Settings(max_tokens=reservation.reply_tokens), len(request.spent)
            try:
                return await proceed(replace(request, settings=settings)), reservation.reply_tokens
            finally:
                reservation.used = request.spent[before:]
                self._unseen_tokens = max([self._unseen_tokens, *(e.input_tokens - asked for e in reservation.used)])

    @asynccontextmanager
    async def around_texts(self, texts: list[str], tariff: Tariff, counted: Counted) -> AsyncIterator[None]:
        async with self._reserved(sum(map(_bytes, texts)), 0, 0, tariff) as reservation:
            yield
            reservation.used = [Usage(counted.tokens).priced(tariff) if counted.tokens else UNKNOWN_USAGE]

    async def around_tool(self, call: Any, proceed: Proceed) -> Any:
        with self._lock:
            if not self._fits({"tool_calls": 1}):
                raise self._refusal()
            self._spent["tool_calls"] += 1
        return await proceed(call)

    @asynccontextmanager
    async def _reserved(self, asked: int, wanted: int, least: int, tariff: Tariff) -> AsyncIterator[_Reservation]:
        while not (reservation := self._reserve(asked, wanted, least, tariff)):
            await asyncio.sleep(_WAIT_SECONDS)
        try:
            yield reservation
        finally:
            with self._lock:
                self._under_way.remove(reservation)
                for usage in reservation.used:
                    self._spent.update(reservation.most if usage is UNKNOWN_USAGE else self._amounts(usage))

    def _reserve(self, asked: int, reply: int, least: int, tariff: Tariff) -> _Reservation | None:
        """None if others have to end first. A request that is alone makes do with a shorter reply."""
        with self._lock:
            while not self._fits(most := self._amounts(Usage(asked, reply).priced(tariff))):
                if self._under_way:
                    return None
                if reply <= least:
                    raise self._refusal()
                reply = max(least, reply * 3 // 4)
            self._under_way.append(reservation := _Reservation(reply, most))
            return reservation

    def _amounts(self, usage: Usage) -> dict[str, float]:
        cost = 0 if self.limits.cost is None else least_cost(usage.bills)  # Looking a price up needs an extra.
        return {"tokens": usage.total_tokens, "cost": math.inf if cost is None else cost}

    def _fits(self, more: dict[str, float]) -> bool:
        return all(
            used + more[name] + sum(each.most.get(name, 0) for each in self._under_way) <= limit
            for name, (limit, used) in self._used().items()
            if name in more
        )

    def _refusal(self) -> LimitError:
        self.refusals += 1
        return LimitError("What is left of the limits does not cover the next request.")


def _bytes(text: str) -> int:
    return len(text.encode(errors="replace"))
