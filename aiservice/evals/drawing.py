"""A report as lines for a terminal, and as HTML. What came from a case or a model is always shown as text."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import Environment

from aiservice.evals.statistics import Score

if TYPE_CHECKING:
    from aiservice.evals.report import EvalReport

_MOST_LABELS = 12
"""A confusion table with more is shown as its commonest mistakes."""
_BINS = 20


def shown(value: object, width: int = 200) -> str:
    """On one line, and without the characters that a terminal would obey."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    start = "".join(each if each.isprintable() else repr(each)[1:-1] for each in text[:width])
    return start + "…" * (len(text) > width)


def _scores(report: "EvalReport") -> list[tuple[str, Score]]:
    scorers = [*report.scorers.items()] if len(report.scorers) > 1 else []
    return [("score", report.score), *scorers, *((f".{name}", score) for name, score in report.fields.items())]


def _facts(report: "EvalReport") -> str:
    def used(tokens: int, cost: float | None) -> str:
        return f"{tokens:,} tokens, {'cost unknown' if cost is None else f'${cost:,.4f}'}"

    cases, calls = len({each.case for each in report.attempts}), len(report.attempts)
    facts = [f"{cases:,} cases, {calls:,} calls, {sum(bool(each.error) for each in report.attempts):,} failed"]
    facts.append(used(report.tokens, report.cost))
    if report.scorers_tokens:
        facts.append(f"Scorers: {used(report.scorers_tokens, report.scorers_cost)}")
    if latency := report.latency:
        facts.append(f"Latency: median {1000 * latency['median']:,.0f} ms, p95 {1000 * latency['p95']:,.0f} ms")
    return ". ".join(facts) + "."


def _confusion(counts: Counter[tuple[str, str]]) -> tuple[bool, list[list[str]]]:
    """Whether it is the whole table, and its rows with their header."""
    given = sorted({label for pair in counts for label in pair})
    if len(given) > _MOST_LABELS:
        mistakes = [[*pair, str(count)] for pair, count in counts.most_common() if pair[0] != pair[1]]
        return False, [["expected", "given", "calls"], *mistakes[:_MOST_LABELS]]
    rows = [[label, *(str(counts[label, other]) for other in given)] for label in sorted({pair[0] for pair in counts})]
    return True, [["expected \\ given", *given], *rows]


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    rows = [[shown(cell, 50) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def as_lines(report: "EvalReport") -> Iterator[str]:
    yield f"{shown(report.name)}: {_facts(report)}"
    yield from _aligned([[name, repr(score)] for name, score in _scores(report)])
    for name, counts in report.confusion.items():
        yield f"\nConfusion of {shown(name)}"
        yield from _aligned(_confusion(counts)[1])
    if worst := report.worst[:5]:
        yield "\nWorst cases"
    for each in worst:
        yield f"  {shown(each.input, 110)}"
        yield f"    expected {shown(each.expected, 100)}"
        yield f"    given    {shown(each.error or each.value, 100)}"
    if errors := report.errors:
        yield f"\nScorers failed {len(errors):,} times, and those calls have no score. {shown(errors[0], 300)}"


def as_html(report: "EvalReport", is_page: bool) -> str:
    seconds = [each.seconds for each in report.attempts if each.seconds]
    slowest = max(seconds, default=0)
    bins = Counter(min(_BINS - 1, int(_BINS * each / slowest)) for each in seconds)
    template = Environment(autoescape=True).from_string(Path(__file__).with_name("report.html").read_text("utf-8"))
    return template.render(
        report=report,
        is_page=is_page,
        facts=_facts(report),
        scores=_scores(report),
        tables={name: _confusion(counts) for name, counts in report.confusion.items()},
        bins=[bins[number] for number in range(_BINS)] if seconds else [],
        slowest=slowest,
        shown=shown,
    )
