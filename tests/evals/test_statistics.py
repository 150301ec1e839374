"""Seeded simulations, and SciPy as a second opinion. `python -m benchmarks.learning.simulations` runs many more."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from aiservice.evals import compare
from benchmarks.learning.simulations import coverage, false_alarms, found_drops, report_of

outcomes = st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1, max_size=60)


@pytest.mark.parametrize("cases", [20, 21, 35, 100])
def test_an_interval_covers_every_true_rate_at_least_95_times_in_100(cases):
    scores = [report_of([[1]] * right + [[0]] * (cases - right)).score for right in range(cases + 1)]
    for rate in np.linspace(0.001, 0.999, 100):
        covering = [right for right, score in enumerate(scores) if score.low <= rate <= score.high]
        assert stats.binom.pmf(covering, cases, rate).sum() >= 0.95


@pytest.mark.parametrize("kind", ["right or wrong", "five repeats", "graded, rarely bad"])
def test_simulated_intervals_cover_and_equal_systems_are_rarely_told_apart(kind):
    assert min(coverage(kind, cases=20, trials=150)) >= 0.93
    assert false_alarms(kind, cases=20, trials=150 if kind == "right or wrong" else 40) <= 0.05


def test_the_drop_that_is_said_to_be_detectable_is_found_about_four_times_in_five():
    assert 0.7 <= found_drops(cases=100, trials=150) <= 0.95


@settings(max_examples=60)
@given(outcomes)
def test_right_and_wrong_agree_with_scipy(pairs):
    old, new = (report_of([[pair[side]] for pair in pairs]) for side in (0, 1))
    won, lost = pairs.count((False, True)), pairs.count((True, False))
    p_value = stats.binomtest(won, won + lost).pvalue if won + lost else 1
    comparison = compare(old, new)
    assert comparison.p_value == pytest.approx(p_value)
    assert comparison.verdict == ("unclear" if p_value >= 0.05 else "better" if won > lost else "worse")
    assert (comparison.difference, len(comparison.flipped)) == (pytest.approx((won - lost) / len(pairs)), won + lost)
    assert comparison.difference.low <= comparison.difference.mean <= comparison.difference.high
    interval = stats.binomtest(sum(pair[0] for pair in pairs), len(pairs)).proportion_ci()
    assert (old.score.low, old.score.high) == pytest.approx(tuple(interval), abs=1e-9)


@pytest.mark.parametrize("cases", [60, 400])
def test_graded_scores_agree_with_scipys_paired_t_test(cases):
    lots = random.Random(1)
    old = [lots.uniform(0.2, 0.8) for _ in range(cases)]
    new = [each + lots.uniform(-0.1, 0.11) for each in old]
    comparison = compare(report_of([[each] for each in old]), report_of([[each] for each in new]))
    assert comparison.p_value == pytest.approx(stats.ttest_rel(old, new).pvalue, abs=0.02)


def test_repeats_are_not_further_cases():
    once, often = ([[number < 15] * times for number in range(20)] for times in (1, 10))
    assert repr(report_of(often).score) == repr(report_of(once).score) == "75.0% (50.9% to 91.3%)"
    assert compare(report_of([[1] * 10] * 20), report_of(often)).verdict == "unclear"
