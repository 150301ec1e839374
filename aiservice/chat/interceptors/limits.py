"""Keeping a run, with all that it starts, within its `Limits`."""

import threading
from dataclasses import dataclass
from itertools import count
from typing import Any

from aiservice.core.errors import LimitError
from aiservice.core.limits import Limits
from aiservice.core.model import Request
from aiservice.core.prices import least_cost
from aiservice.core.threads import within
from aiservice.core.usage import UNKNOWN_USAGE
from aiservice.runtime.context import RunContext, this_run
from aiservice.runtime.frames import enclosing_run
from aiservice.runtime.interceptors import Proceed


@dataclass(frozen=True)
class Budget:
    """Holds a run to its limits."""

    limits: Limits

    async def around_run(self, request: Any, proceed: Proceed) -> Any:
        run = this_run()
        run.interceptors.insert(0, Meter(self.limits, run))
        async with within(self.limits.seconds, lambda: _passed(run, "seconds", self.limits.seconds)):
            return await proceed(request)


def _passed(run: RunContext, name: str, limit: object) -> LimitError:
    return LimitError(f"{run.call.name} has used up its Limits({name}={limit}). Raise that, or ask for less.")


class Meter:
    reaches_nested_runs = True

    def __init__(self, limits: Limits, run: RunContext) -> None:
        self.limits, self._run = limits, run
        self._tool_calls, self._too_many_calls = count(1), False
        self._counted, self._tokens, self._cost, self._has_unknown = 0, 0, 0.0, False
        self._lock = threading.Lock()  # Nested sync calls run on other loops.

    async def around_model(self, request: Request, proceed: Proceed) -> Any:
        self.limits.check_price(request.provider)
        self.check(before_call=True)
        reply = await proceed(request)
        self.check(before_call=False)
        return reply

    async def around_tool(self, call: Any, proceed: Proceed) -> Any:
        limit = self.limits.tool_calls
        if limit is not None and next(self._tool_calls) + self._run.transcript.replayed_tools > limit:
            self._too_many_calls = True
        self.check(before_call=False)
        return await proceed(call)

    def check(self, before_call: bool) -> None:
        """At every step, so that a nested run's error stays one even if a tool caught it."""
        limits = self.limits
        with self._lock:
            for each in self._run.transcript.usages[self._counted :]:
                self._counted += 1
                self._tokens += each.total_tokens
                if limits.cost is not None:  # Looking a price up needs an extra.
                    self._cost += sum(least_cost([bill]) or 0 for bill in each.bills)
                self._has_unknown |= UNKNOWN_USAGE.bills[0] in each.bills
        if self._too_many_calls:
            raise _passed(self._run, "tool_calls", limits.tool_calls)
        for name, limit, used in (("tokens", limits.tokens, self._tokens), ("cost", limits.cost, self._cost)):
            if limit is not None:
                if used > limit or (before_call and used == limit):
                    raise _passed(self._run, name, limit)
                if before_call and self._has_unknown:
                    raise LimitError(
                        f"{self._run.call.name} cannot keep to its Limits({name}={limit}): a provider did not say "
                        "what a call used. Use one that does, or limit seconds and tool_calls instead."
                    )


def check_limits() -> None:
    """Before a request that is no step of the run, such as one for embeddings."""
    for each in run.interceptors if (run := enclosing_run()) else ():
        if isinstance(each, Meter):
            each.check(before_call=True)
