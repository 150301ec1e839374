"""Token counts."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from aiservice.core.errors import AiServiceError
from aiservice.core.prices import Bill, Tariff, cost_of


@dataclass(frozen=True, slots=True)
class Usage:
    """The tokens of one or more model calls, and their cost."""

    input_tokens: int = 0
    """The whole prompt, cached tokens included."""
    output_tokens: int = 0
    """All that was generated, reasoning included."""
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    bills: tuple[Bill, ...] = field(default=(), repr=False, compare=False)
    is_estimated: bool = field(default=False, kw_only=True, repr=False)
    """Some of the counts are ours, because a request ended before its provider gave them."""

    @property
    def cost(self) -> float | None:
        """In US dollars, or None if any part of it is unknown. Worked out when it is asked for."""
        costs = [cost for bill in self.bills if (cost := cost_of(bill)) is not None]
        billed = sum(bill.input + bill.output for bill in self.bills)
        return sum(costs, 0.0) if len(costs) == len(self.bills) and billed == self.total_tokens else None

    def priced(self, tariff: Tariff, **details: float | str) -> "Usage":
        """That of one model call, with what it is charged by."""
        counts = self.input_tokens, self.output_tokens, self.cached_tokens, self.cache_write_tokens
        bills: Sequence[Bill] = (Bill(tariff, *counts),)
        if self.bills or details:  # A provider's own bills have its details, and no tariff yet.
            bills = tuple([bill._replace(tariff=tariff).with_details(**details) for bill in self.bills or bills])
        return Usage(*counts, self.reasoning_tokens, tuple(bills), is_estimated=self.is_estimated)

    @property
    def total_tokens(self) -> int:
        """Input and output together."""
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return other if self is NO_USAGE else total([self, other])


def total(usages: Sequence[Usage]) -> Usage:
    """In linear time, which `sum` would not take over their bills."""
    if len(usages) < 2:
        return usages[0] if usages else NO_USAGE
    return Usage(
        sum([each.input_tokens for each in usages]),
        sum([each.output_tokens for each in usages]),
        sum([each.cached_tokens for each in usages]),
        sum([each.cache_write_tokens for each in usages]),
        sum([each.reasoning_tokens for each in usages]),
        tuple([bill for each in usages for bill in each.bills]),
        is_estimated=any(each.is_estimated for each in usages),
    )


NO_USAGE = Usage()
UNKNOWN_USAGE = NO_USAGE.priced(None)
"""Of a call whose provider gave no counts."""

AiServiceError.usage = NO_USAGE  # From here, because this module needs that of the errors.
