"""Measuring variants of one method, within a budget and never twice on one case."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from aiservice.bulk.jobs import Keywords
from aiservice.core.errors import DefinitionError, LimitError
from aiservice.core.limits import Limits
from aiservice.evals.evaluation import Evaluation, KeyedCase, Scorers
from aiservice.evals.report import Attempt, EvalReport
from aiservice.evals.spending import StrictBudget
from aiservice.runtime.call import Options
from aiservice.service.method import PlannedRunnable
from aiservice.service.tuned import Tuning
from aiservice.stores import InProcessStore

_MARGIN = 2
"""The next cases may cost this many times as much as the dearest so far."""


@dataclass(eq=False)
class Variant:
    name: str
    tuning: Tuning
    evaluation: Evaluation
    attempts: dict[str, Attempt] = field(default_factory=dict)
    dearest: float = 0
    """The most that a case has taken, as a share of the budget."""

    def report(self, cases: list[KeyedCase]) -> EvalReport:
        return EvalReport(self.name, [self.attempts[each.key] for each in cases])


@dataclass
class Trials:
    function: Callable[..., Any]
    method: PlannedRunnable
    scorers: Scorers | None
    keywords: Keywords
    budget: StrictBudget
    options: Options
    store: InProcessStore = field(default_factory=InProcessStore)
    """The variants share their examples' vectors, and leave nothing of the cases in the service's own store."""

    def variant(self, name: str, tuning: Tuning) -> Variant:
        assert self.method.tuned_with
        function = self.method.tuned_with(tuning, self.store)
        if isinstance(self.function, partial):
            function = partial(function, *self.function.args, **self.function.keywords)
        evaluation = Evaluation(function, self.scorers, self.keywords)
        evaluation.budget, evaluation.options = self.budget, self.options
        return Variant(name, tuning, evaluation)

    def ceiling(self, share: float) -> float:
        """Where a stage has to stop that may use this share of what is left."""
        return self.budget.share + share * (1 - self.budget.share)

    async def measure(self, variants: list[Variant], cases: list[KeyedCase], ceiling: float) -> list[KeyedCase]:
        """Run all of them on as many of the cases as the budget allows, and return those cases.

        A batch that meets the limits is wasted. So the cases go in batches that are expected to fit.
        """
        done = 0
        while done < len(cases):
            if not (lacking := [each for each in variants if cases[done].key not in each.attempts]):
                done += 1
                continue
            room, price = ceiling - self.budget.share, _MARGIN * sum(each.dearest for each in lacking)
            # A batch is never larger than all before it, so that a cheap first case cannot mislead.
            size = max(1, min(len(each.attempts) for each in lacking))
            size = len(cases) if self.budget.limits == Limits() else min(size, int(room / price)) if price else size
            if room <= 0 or size < 1:
                break
            try:
                for variant in lacking:
                    await self._run(variant, cases[done : done + size], ceiling)
            except LimitError:
                break
        return cases[:done]

    async def _run(self, variant: Variant, cases: list[KeyedCase], ceiling: float) -> None:
        before, cases = self.budget.share, [each for each in cases if each.key not in variant.attempts]
        if before >= ceiling:
            raise LimitError("This stage has used its share.")
        refusals = self.budget.refusals
        report = await variant.evaluation.run(cases)
        if self.budget.refusals > refusals:
            raise LimitError("Some of the cases did not fit in the limits.")
        if report.errors:
            raise DefinitionError(f"tune() needs a score for every case. Mend the scorer. {report.errors[0]}")
        variant.attempts |= {attempt.case: attempt for attempt in report.attempts}
        variant.dearest = max(variant.dearest, (self.budget.share - before) / len(cases))
