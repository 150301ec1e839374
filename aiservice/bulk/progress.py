"""How far a job has come, and what it has used."""

import shutil
import sys
import time
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from aiservice.bulk.items import Item
from aiservice.core.errors import DefinitionError, LimitError, Paused
from aiservice.core.limits import Limits
from aiservice.core.prices import least_cost
from aiservice.core.usage import Usage

_BAR = 16


@dataclass
class Progress:
    """The counts take in what earlier runs of the job had finished."""

    total: int | None = None
    done: int = 0
    """With those that failed or paused."""
    failed: int = 0
    paused: int = 0
    reused: int = 0
    """How many results came from an earlier run of the job."""
    tokens: int = 0
    tool_calls: int = 0
    cost: float | None = 0.0
    """In US dollars, or None if a price is unknown."""
    rate: float = 0.0
    """Items a second, lately."""
    ended: bool = False
    in_batches: int = 0
    """How many requests are waiting in their vendors' batches."""
    least_cost: float | None = field(default=None, repr=False)
    """What counts against a limit. It is known even where a tier's price or a fee is not."""
    _marks: list[tuple[float, int]] = field(default_factory=lambda: [(time.monotonic(), 0)], repr=False)

    def __post_init__(self) -> None:
        self.least_cost = self.cost

    @property
    def seconds_left(self) -> float | None:
        return max(0, self.total - self.done) / self.rate if self.total is not None and self.rate else None

    def count(self, item: Item[Any, Any]) -> None:
        self.done += 1
        self.reused += item.is_reused
        self.paused += isinstance(item.error, Paused)
        self.failed += item.error is not None and not isinstance(item.error, Paused)
        self.tokens += item.usage.total_tokens
        self.tool_calls += item.tool_calls
        if self.least_cost is not None:
            cost, least = _costs(item.usage)
            # A reply that broke off has no counts, and must not end the counting.
            self.least_cost = None if least is None and item.error is None else self.least_cost + (least or 0)
            self.cost = None if self.cost is None or (cost is None and item.error is None) else self.cost + (cost or 0)

    def used(self, limit: str) -> float | None:
        return getattr(self, "least_cost" if limit == "cost" else limit)  # type: ignore[no-any-return]

    def check(self, limits: Limits) -> LimitError | None:
        for name in ("tokens", "cost", "tool_calls"):
            limit, used = getattr(limits, name), self.used(name)
            if limit is not None and used is None:
                return LimitError(
                    "The job cannot keep to its cost limit: a price is unknown. Pass price= to the model."
                )
            if limit is not None and used > limit:
                return passed(name, limit)
        return None

    def measure_rate(self) -> None:
        """Over the last half minute or so, as items that are only replayed go far faster than the rest."""
        now, marks = time.monotonic(), self._marks
        marks.append((now, self.done))
        while now - marks[1][0] > 30 and marks[1][1] < self.done:
            del marks[0]
        self.rate = (self.done - marks[0][1]) / max(now - marks[0][0], 1e-3)

    def __str__(self) -> str:
        parts = [f"{self.done:,}" + ("" if self.total is None else f"/{self.total:,}"), f"{self.rate:,.1f}/s"]
        parts += [f"{self.failed:,} failed", *([f"{self.paused:,} paused"] if self.paused else [])]
        parts += [f"{self.in_batches:,} requests in batches"] if self.in_batches else []
        parts += [f"{self.reused:,} from an earlier run"] if self.reused else []
        parts += [f"{self.tokens:,} tokens", "cost unknown" if self.cost is None else f"${self.cost:,.4f}"]
        if self.seconds_left is not None and not self.ended:
            parts.append(f"{timedelta(seconds=round(self.seconds_left))} left")
        return ", ".join(parts)


def passed(name: str, limit: object) -> LimitError:
    return LimitError(f"The job has used up its Limits({name}={limit}). Raise that, and run the job again to go on.")


def draw(progress: Progress) -> None:
    """One line of standard error, written over and over."""
    line, width = str(progress), shutil.get_terminal_size().columns - 1
    if progress.total and (room := min(_BAR, width - len(line) - 3)) > 3:
        line = f"[{'#' * min(room, room * progress.done // progress.total):{room}}] {line}"
    print(f"\r{line:{width}}", end="\n" if progress.ended else "", file=sys.stderr, flush=True)


def _costs(usage: Usage) -> tuple[float | None, float | None]:
    try:
        is_billed = sum(bill.input + bill.output for bill in usage.bills) == usage.total_tokens
        return usage.cost, least_cost(usage.bills) if is_billed else None
    except DefinitionError:  # The list of prices is not installed.
        return None, None
