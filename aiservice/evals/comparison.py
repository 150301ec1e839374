"""Whether one report is better than another, case by case."""

from dataclasses import dataclass
from os import PathLike
from typing import Any, Literal, NamedTuple

from aiservice.core.errors import DefinitionError
from aiservice.evals.drawing import shown
from aiservice.evals.report import EvalReport
from aiservice.evals.statistics import ALPHA, Score, detectable_drop, mean_difference, paired_p_value


class Flip(NamedTuple):
    """A case whose score has changed."""

    input: Any
    old: float
    new: float


@dataclass(frozen=True, repr=False)
class Comparison:
    """Of the cases that both reports have scored."""

    verdict: Literal["better", "worse", "unclear"]
    difference: Score
    """The new score less the old."""
    p_value: float
    flipped: list[Flip]
    """The largest loss first."""
    detectable: float
    """A smaller drop than this would be missed more than one time in five."""
    cases: int
    unpaired: int
    """How many cases only one of the reports has scored."""

    def __repr__(self) -> str:
        lost, change = [each for each in self.flipped if each.new < each.old], self.difference
        lines = [
            f"{self.verdict.capitalize()}: {100 * change.mean:+.1f} points ({100 * change.low:+.1f} to "
            f"{100 * change.high:+.1f}) on {self.cases:,} cases, p = {self.p_value:.2g}. "
            f"{len(self.flipped) - len(lost):,} got better and {len(lost):,} worse.",
            f"So many cases could have missed a drop of up to {100 * self.detectable:.1f} points.",
        ]
        if self.unpaired:
            lines.append(f"{self.unpaired:,} cases were left out, as only one of the reports has scored them.")
        return "\n".join([*lines, *(f"  worse: {shown(each.input, 100)}" for each in lost[:5])])


def compare(old: EvalReport | str | PathLike[str], new: EvalReport | str | PathLike[str]) -> Comparison:
    """A paired test at 5%. Each is a report, or the path of one that was saved as JSON."""
    old, new = _report(old), _report(new)
    check_scorers(old, _scorer_names(new))
    before, after = old.by_case(), new.by_case()
    inputs = {attempt.case: attempt.input for attempt in new.attempts}
    pairs = [Flip(inputs[case], before[case], after[case]) for case in sorted(before.keys() & after.keys())]
    if not pairs:
        raise DefinitionError("The reports have scored no case in common. Run both on the same cases.")
    differences = [round(each.new - each.old, 12) for each in pairs]
    difference, p_value = mean_difference(differences), paired_p_value(differences)
    flipped = [pair for pair, change in zip(pairs, differences, strict=True) if change]
    return Comparison(
        "unclear" if p_value >= ALPHA else "better" if difference > 0 else "worse",
        difference,
        p_value,
        sorted(flipped, key=lambda each: each.new - each.old),
        detectable_drop(differences),
        len(pairs),
        len(before.keys() ^ after.keys()),
    )


def assert_not_worse(old: EvalReport | str | PathLike[str], new: EvalReport) -> Comparison:
    """For a test. It also fails if a scorer did, as the cases without a score may be the very ones that got worse."""
    __tracebackhide__ = True
    if new.errors:
        raise AssertionError(new.errors[0])
    if (comparison := compare(old, new)).verdict == "worse":
        raise AssertionError(repr(comparison))
    return comparison


def check_scorers(old: EvalReport, names: list[str]) -> None:
    if (used := _scorer_names(old)) != sorted(names):
        raise DefinitionError(f"The old report was scored by {', '.join(used)}. Give the new one the same scorers.")


def _scorer_names(report: EvalReport) -> list[str]:
    return sorted({name for attempt in report.attempts for name in (*attempt.scores, *attempt.scorer_errors)})


def _report(given: EvalReport | str | PathLike[str]) -> EvalReport:
    if not isinstance(given, EvalReport | str | PathLike):
        raise DefinitionError(f"compare() takes what evaluate() returned, or the path of its JSON, not {given!r:.60}.")
    return given if isinstance(given, EvalReport) else EvalReport.load(given)
