"""Intervals and the paired test, for scores from 0 to 1. Each number in a list is that of one case."""

import math
from collections.abc import Sequence
from statistics import fmean, pvariance, stdev
from typing import Any, Self

from aiservice.core.errors import require_extra

ALPHA = 0.05
_MOST_PERMUTED = 200
"""With more differences than this, their mean is as good as normal."""
_POWER = 1.96 + 0.84
"""In standard errors: the drop that a test at 5% finds four times in five."""


class Score(float):
    """A mean, with its 95% interval."""

    mean: float
    low: float
    high: float

    def __new__(cls, mean: float, low: float = math.nan, high: float = math.nan) -> Self:
        score = super().__new__(cls, mean)
        score.mean, score.low, score.high = mean, float(low), float(high)
        return score

    def __repr__(self) -> str:
        return "none" if math.isnan(self) else f"{self.mean:.1%} ({self.low:.1%} to {self.high:.1%})"


def scipy_stats() -> Any:
    require_extra("evals", "An eval", "scipy")
    from scipy import stats

    return stats


def mean_score(scores: Sequence[float]) -> Score:
    """By Clopper and Pearson. No scores of that mean vary more than 0 and 1 do, so it holds for fractions too."""
    if not scores:
        return Score(math.nan)
    beta, right = scipy_stats().beta, math.fsum(scores)
    wrong = len(scores) - right
    low = beta.ppf(ALPHA / 2, right, wrong + 1) if right else 0
    return Score(right / len(scores), low, beta.ppf(1 - ALPHA / 2, right + 1, wrong) if wrong else 1)


def mean_difference(differences: Sequence[float]) -> Score:
    """As Bonett and Price do, it adds a case that was won and one that was lost: none may have been seen yet."""
    padded = [*differences, -1, 1]
    centre, margin = fmean(padded), scipy_stats().norm.ppf(1 - ALPHA / 2) * stdev(padded) / math.sqrt(len(padded))
    return Score(fmean(differences), max(-1, centre - margin), min(1, centre + margin))


def paired_p_value(differences: Sequence[float]) -> float:
    """Two-sided, by flipping signs. For scores of 0 and 1, that is McNemar's exact test."""
    stats, changed = scipy_stats(), [each for each in differences if each]
    if len(changed) < 2:
        return 1.0
    if len({*map(abs, changed)}) == 1:
        return float(stats.binomtest(sum(each > 0 for each in changed), len(changed)).pvalue)
    if len(changed) > _MOST_PERMUTED:
        return float(stats.ttest_1samp(changed, 0).pvalue)
    test = stats.permutation_test([changed], lambda each, axis: each.sum(axis), permutation_type="samples", rng=0)
    return float(test.pvalue)


def detectable_drop(differences: Sequence[float]) -> float:
    """The least drop that so many cases, as noisy as these, show four times in five. A drop adds noise of its own."""
    share = _POWER**2 / len(differences)
    return min(1.0, (share + math.sqrt(share**2 + 4 * share * pvariance(differences))) / 2)
