"""How often the intervals cover the truth, and the paired test errs: `python -m benchmarks.learning.simulations`."""

import random
from collections.abc import Sequence

from aiservice.evals import Attempt, EvalReport, compare

KINDS = "right or wrong", "five repeats", "graded, rarely bad"
RATES = 0.5, 0.8, 0.95, 0.99


def report_of(scores: Sequence[Sequence[float]]) -> EvalReport:
    """Of each case, the scores of its repeats."""
    attempts = [
        Attempt(str(case), case, scores={"score": float(score)}) for case, own in enumerate(scores) for score in own
    ]
    return EvalReport("simulated", attempts)


def chances(lots: random.Random, rate: float, cases: int) -> list[float]:
    """Some cases are harder than others, for any system. Their mean chance is the rate."""
    return [lots.betavariate(2 * rate, 2 - 2 * rate) for _ in range(cases)]


def run(kind: str, lots: random.Random, own: list[float]) -> EvalReport:
    if kind == "graded, rarely bad":
        return report_of([[lots.uniform(0.8, 1) * (lots.random() < chance)] for chance in own])
    return report_of([[lots.random() < chance for _ in range(5 if kind == "five repeats" else 1)] for chance in own])


def coverage(kind: str, cases: int, trials: int) -> list[float]:
    """For each rate, the share of intervals that hold the true mean."""
    lots, shares = random.Random(0), []
    for rate in RATES:
        truth = 0.9 * rate if kind == "graded, rarely bad" else rate
        scores = (run(kind, lots, chances(lots, rate, cases)).score for _ in range(trials))
        shares.append(sum(score.low <= truth <= score.high for score in scores) / trials)
    return shares


def false_alarms(kind: str, cases: int, trials: int) -> float:
    """The share of trials in which two runs of one system get a verdict."""
    lots, alarms = random.Random(0), 0
    for _ in range(trials):
        own = chances(lots, 0.7, cases)
        alarms += compare(run(kind, lots, own), run(kind, lots, own)).verdict != "unclear"
    return alarms / trials


def found_drops(cases: int, trials: int) -> float:
    """The share of trials that find a drop of the size that a comparison of two equal runs calls detectable."""
    lots, found = random.Random(0), 0
    for _ in range(trials):
        own = chances(lots, 0.8, cases)
        drop = compare(run(KINDS[0], lots, own), run(KINDS[0], lots, own)).detectable
        worse = [chance * (1 - drop / 0.8) for chance in own]
        found += compare(run(KINDS[0], lots, own), run(KINDS[0], lots, worse)).verdict == "worse"
    return found / trials


if __name__ == "__main__":
    for cases in (20, 100):
        for kind in KINDS:
            covered, alarms = min(coverage(kind, cases, 1000)), false_alarms(kind, cases, 1000)
            print(f"{cases} cases, {kind}: {covered:.1%} covered at worst, {alarms:.1%} false alarms", flush=True)
    print(f"100 cases: {found_drops(100, 1000):.1%} of detectable drops found")
