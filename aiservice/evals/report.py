"""What an eval measured. Only the attempts are stored, and every figure is worked out from them."""

import heapq
import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from statistics import fmean, median
from typing import Any, Literal, Self

from pydantic import TypeAdapter, ValidationError

from aiservice.core.errors import DefinitionError
from aiservice.evals.drawing import as_html, as_lines
from aiservice.evals.statistics import Score, mean_score
from aiservice.service.files import read_text

_WORST = 10
FAILED = "(failed)"


@dataclass
class Attempt:
    """One call for one case. Its input, expected value and value are JSON data."""

    case: str
    """The same for each repeat of the case, and in each report."""
    input: Any
    expected: Any = None
    value: Any = None
    error: str | None = None
    """What the call raised."""
    scores: dict[str, float] = field(default_factory=dict)
    scorer_errors: dict[str, str] = field(default_factory=dict)
    fields: dict[str, float] = field(default_factory=dict)
    labels: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For the value or each field that is a label: the expected one, and the one given."""
    tokens: int = 0
    cost: float | None = None
    seconds: float | None = None
    """None if the call failed, ran on a worker, or was replayed."""

    @property
    def score(self) -> float | None:
        """The mean of its scores, or None if a scorer failed."""
        return None if self.scorer_errors else fmean(self.scores.values())


@dataclass(repr=False)
class EvalReport:
    """It prints as a table, and shows as a page in a notebook."""

    name: str
    attempts: list[Attempt]
    scorers_tokens: int = 0
    scorers_cost: float | None = 0.0
    format: Literal[1] = 1

    def by_case(self, score: Callable[[Attempt], float | None] = lambda attempt: attempt.score) -> dict[str, float]:
        """Each case's mean over its repeats."""
        scores: dict[str, list[float]] = {}
        for attempt in self.attempts:
            if (one := score(attempt)) is not None:
                scores.setdefault(attempt.case, []).append(one)
        return {case: fmean(own) for case, own in scores.items()}

    def _scores(self, part: Callable[[Attempt], dict[str, float]]) -> dict[str, Score]:
        def score(name: str) -> Score:
            return mean_score([*self.by_case(lambda attempt: part(attempt).get(name)).values()])

        return {name: score(name) for name in dict.fromkeys(name for each in self.attempts for name in part(each))}

    @cached_property
    def score(self) -> Score:
        """Over all cases, but for those whose scorer failed."""
        return mean_score([*self.by_case().values()])

    @cached_property
    def scorers(self) -> dict[str, Score]:
        """Each scorer's own score."""
        return self._scores(lambda attempt: attempt.scores)

    @cached_property
    def fields(self) -> dict[str, Score]:
        """How often each field was as expected."""
        return self._scores(lambda attempt: attempt.fields)

    @cached_property
    def confusion(self) -> dict[str, Counter[tuple[str, str]]]:
        """For `value`, or each field that is a label: the calls by expected and given label."""
        tables: dict[str, Counter[tuple[str, str]]] = {}
        for attempt in self.attempts:
            for name, pair in attempt.labels.items():
                tables.setdefault(name, Counter())[pair] += 1
        return tables

    @property
    def errors(self) -> list[str]:
        """Of scorers. A call that fails is no error of the report: it scores 0."""
        return [
            f"The scorer {name} failed on {json.dumps(attempt.input, ensure_ascii=False):.80}: {error}"
            for attempt in self.attempts
            for name, error in attempt.scorer_errors.items()
        ]

    @property
    def worst(self) -> list[Attempt]:
        """Up to ten cases that fell short, the worst first, each with its worst attempt."""
        scores = self.by_case()
        short = sorted(
            (each for each in self.attempts if each.score not in (None, 1)), key=lambda each: -(each.score or 0)
        )
        attempts = {each.case: each for each in short}.values()
        return heapq.nsmallest(_WORST, attempts, key=lambda each: (scores[each.case], sum(each.fields.values())))

    @property
    def tokens(self) -> int:
        """Of the calls, without the scorers'."""
        return sum(attempt.tokens for attempt in self.attempts)

    @property
    def cost(self) -> float | None:
        """Of the calls, in US dollars, or None if a price is unknown."""
        costs = [each.cost for each in self.attempts if each.cost is not None or not each.error]
        return None if None in costs else sum(filter(None, costs), 0.0)

    @property
    def latency(self) -> dict[str, float]:
        """The `median` and the `p95` of a call's seconds. It is empty if no call was timed."""
        seconds = sorted(each.seconds for each in self.attempts if each.seconds is not None)
        return {"median": median(seconds), "p95": seconds[int(0.95 * len(seconds))]} if seconds else {}

    def __repr__(self) -> str:
        return "\n".join(as_lines(self))

    def _repr_html_(self) -> str:
        return as_html(self, is_page=False)

    def save(self, path: str | PathLike[str]) -> None:
        """As `.json`, which `load` reads, or as one `.html` page."""
        path = check_report_path(path)
        is_json = path.suffix.lower() == ".json"
        text = json.dumps(_REPORT.dump_python(self), indent=1) if is_json else as_html(self, is_page=True)
        path.write_text(text + "\n", "utf-8", errors="replace")

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """A report that was saved as JSON."""
        try:
            report: Self = _REPORT.validate_python(json.loads(read_text(Path(path), path, "the report")))  # type: ignore[assignment]
        except (ValidationError, json.JSONDecodeError):
            raise DefinitionError(f"{path} is no report of this version. Make one with evaluate(...).save().") from None
        return report


_REPORT = TypeAdapter(EvalReport)


def check_report_path(path: str | PathLike[str]) -> Path:
    if (path := Path(path)).suffix.lower() not in (".json", ".html") or not path.parent.is_dir():
        raise DefinitionError(
            f"A report cannot be saved as {path}. Name a .json or .html file in a folder that exists."
        )
    return path
