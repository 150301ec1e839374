"""`evaluate`: one bulk job that makes the calls, and one for each scorer."""

import inspect
import json
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias, Unpack, get_origin

from pydantic_core import to_jsonable_python

from aiservice import bulk
from aiservice.bulk.items import Item, check_count
from aiservice.bulk.jobs import Keywords
from aiservice.bulk.progress import Progress
from aiservice.bulk.target import Target
from aiservice.core.errors import DefinitionError, LimitError
from aiservice.core.jsontext import as_text
from aiservice.core.limits import Limits
from aiservice.core.media import media_within
from aiservice.core.model import check_keywords
from aiservice.core.result import Result
from aiservice.evals.budget import EvalBudget
from aiservice.evals.report import FAILED, Attempt, EvalReport
from aiservice.evals.statistics import scipy_stats
from aiservice.learning.cases import Cases, CheckedCase, bare, field_types, read_cases, shown_name
from aiservice.output.decision import is_decision, labels_in, without_decision
from aiservice.runtime.call import OPTIONS
from aiservice.runtime.callables import bound_options, name_of, wrapped_by
from aiservice.runtime.stream import Stream
from aiservice.runtime.sync.channel import run_sync
from aiservice.runtime.values import digest
from aiservice.schema.signatures import plain
from aiservice.service.method import PlannedRunnable, plan_behind
from aiservice.templates import parts_of

Scorers: TypeAlias = Iterable[Callable[..., Any]] | Mapping[str, Callable[..., Any]] | Callable[..., Any]

EQUALS = "equals"
_GIVEN = "input", "value", "expected", "result"


def evaluate(
    function: Callable[..., Any],
    cases: Cases,
    scorers: Scorers | None = None,
    repeat: int = 1,
    **keywords: Unpack[Keywords],
) -> EvalReport:
    """Call a method, an agent, a flow or a function for each case, and score its answers.

    Args:
        scorers: Functions of `input`, `value`, `expected` or `result` that return a bool, or a number from 0 to 1.
            By default, a case scores 1 if its value equals `expected`.
        repeat: How often each case is called. Its score is the mean.
    """
    running = aevaluate(function, cases, scorers, repeat, **keywords)
    return run_sync(lambda _: running)


def aevaluate(
    function: Callable[..., Any],
    cases: Cases,
    scorers: Scorers | None = None,
    repeat: int = 1,
    **keywords: Unpack[Keywords],
) -> Awaitable[EvalReport]:
    """`evaluate`, to await."""
    check_keywords(keywords, Keywords.__optional_keys__, "evaluate")
    check_count("repeat", repeat)
    evaluation = Evaluation(function, scorers, keywords)
    return evaluation.run(evaluation.read(cases) * repeat)


@dataclass
class KeyedCase:
    key: str
    case: CheckedCase
    input: Any
    """What scorers are given. It has no trusted argument, which a judge would send to its model."""
    shown: Any
    """The input as a report has it."""


class _Scorer:
    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise DefinitionError(f"scorers= takes functions, not {function!r:.60}.")
        self.function, target = function, Target(function)
        self._takes: dict[str, str] = {}
        """What each parameter is given."""
        for name in target.parameters:
            hint = plain(target.hint(name))
            if (given := "result" if (get_origin(hint) or hint) is Result else name) in _GIVEN:
                self._takes[name] = "decision" if given == "value" and is_decision(hint) else given
            elif name in target.required:
                raise DefinitionError(
                    f"The scorer {name_of(function)} takes {name!r}. Name its parameters {', '.join(_GIVEN)}."
                )
        self.needs_expected, self.needs_result = "expected" in target.required, "result" in self._takes.values()
        if not self._takes:
            raise DefinitionError(f"The scorer {name_of(function)} looks at nothing. Give it a parameter `value`.")

    def arguments(self, item: Item[KeyedCase, Any]) -> dict[str, Any]:
        case = item.input.case
        given = {"input": item.input.input, "value": bare(item.value), "decision": item.value, "result": item._result}
        given |= {} if case.expected is ... else {"expected": case.expected}
        return {name: given[kind] for name, kind in self._takes.items() if kind in given}


class Evaluation:
    """All that can be refused is refused before `run`."""

    def __init__(self, function: Callable[..., Any], scorers: Scorers | None, keywords: Keywords) -> None:
        scipy_stats()
        self._function, self._keywords, self.options = function, keywords, OPTIONS.get().under(bound_options(function))
        self.target = Target(function, keywords.get("store"))
        self._scorers = {name: _Scorer(scorer) for name, scorer in _named(scorers).items()}
        self.scorer_names = [*self._scorers] or [EQUALS]
        runnable, self._is_stored = self.target.runnable, any(map(keywords.get, ("job", "store", "engine", "batch")))
        replays_all = isinstance(runnable, PlannedRunnable) and not runnable.plan.answerer
        self._needs_result = any(each.needs_result for each in self._scorers.values())
        if self._needs_result and self._is_stored and not replays_all:
            raise DefinitionError(
                f"A stored run of {self.target.name} gives back only its value, and a scorer takes the Result. "
                "Leave out job=, store=, engine= and batch=, or evaluate a method or an agent itself."
            )
        self._hint = without_decision(self.target.returns)
        self._fields = field_types(self._hint)
        if not isinstance(limits := keywords.get("limits") or Limits(), Limits):
            raise DefinitionError("limits= takes Limits(...) or None.")
        self.budget = EvalBudget(limits)
        judges = filter(None, (wrapped_by(each.function) for each in self._scorers.values()))
        for plan in filter(None, (plan_behind(part) for each in judges for part in (each.runnable, *each.parts))):
            for provider, _ in plan.model.candidates if plan.model else ():
                limits.check_price(provider)

    def read(self, cases: Cases) -> list[KeyedCase]:
        if arguments := self._keywords.get("arguments"):
            vars(self.target)["arguments"] = arguments
        needs_expected = not self._scorers or any(each.needs_expected for each in self._scorers.values())
        seen, keyed, trusted = Counter[str](), [], self.target.runnable.trusted_names
        parameters = self.target.parameters
        for case in read_cases(cases, self.target, needs_expected):
            untrusted = {name: value for name, value in case.arguments.items() if name not in trusted}
            # Without those at their defaults, so that a parameter can be added and the reports still pair.
            given = {name: value for name, value in untrusted.items() if not _is_default(value, parameters[name])}
            shown = given[self.target.first] if [*given] == [self.target.first] else given
            seen[content := digest([shown, case.expected])[:16]] += 1
            named = {*case.arguments, *(case.input if isinstance(case.input, Mapping) else ())}
            input = case.input if named.isdisjoint(trusted) else untrusted
            keyed.append(KeyedCase(f"{content}-{seen[content]}", case, input, _as_json(shown)))
        return keyed

    async def run(self, cases: list[KeyedCase]) -> EvalReport:
        try:
            return await self._run(cases)
        except LimitError as error:
            raise self.budget.as_given(error) from None

    async def _run(self, cases: list[KeyedCase]) -> EvalReport:
        keywords, items, attempts = self._keywords.copy(), [], []
        key, needs_result = keywords.get("key"), self._needs_result
        keywords["key"] = key and (lambda keyed: key(keyed.case.input))
        # A job of the same name that was no eval may have been shown each case's own answer.
        keywords |= {"arguments": lambda keyed: keyed.case.arguments, "version": f"eval {keywords.get('version')}"}
        keywords |= {"ordered": True, "limits": self.budget.left}
        if self._is_stored:
            keywords["job"] = keywords.get("job") or self.target.name
        async with self._job(self._function, cases, keywords, is_scored=True) as job:
            async for item in job:
                self.budget.count(item)
                attempts.append(self._attempt(item))
                item._result = item._result if needs_result else None
                items.append(item)
        answered = [item for item in items if item.error is None]
        if needs_result and keywords.pop("engine", None):  # Workers send back only values. The journal has the rest.
            again: Keywords = keywords | {"progress": lambda _: None, "limits": None}
            async with self._job(self._function, [item.input for item in answered], again, is_scored=True) as job:
                async for item in job:
                    answered[item.index]._result = item._result
        used = Progress()
        for name, scorer in self._scorers.items():
            await self._score(name, scorer, answered, attempts, keywords, used)
        return EvalReport(shown_name(self.target.runnable), attempts, used.tokens, used.cost)

    def _job(self, function: Callable[..., Any], inputs: list[Any], keywords: Keywords, **options: Any) -> Stream[Any]:
        token = OPTIONS.set(self.options._replace(run_id=None, **options))
        try:
            return bulk.map(function, inputs, **keywords)
        finally:
            OPTIONS.reset(token)

    async def _score(
        self, name: str, scorer: _Scorer, items: list[Any], attempts: list[Attempt], of_calls: Keywords, used: Progress
    ) -> None:
        keywords = Keywords(arguments=scorer.arguments, limits=self.budget.left, progress=False)
        keywords["concurrency"] = of_calls.get("concurrency")
        # Only what a model judges is stored. A job cannot see all that a plain function depends on.
        if (job := of_calls.get("job")) and wrapped_by(scorer.function) and not scorer.needs_result:
            keywords |= {"job": f"{job} {name}", "store": self.target.storage.store, "key": lambda item: item.input.key}
            keywords |= {"version": of_calls["version"], "keep_results": of_calls.get("keep_results", False)}
        # `options(model=...)` around an eval is for what it measures, and must not change the judge.
        async with self._job(scorer.function, items, keywords, model=None, settings={}) as scored:
            async for each in scored:
                self.budget.count(each)
                used.count(each)
                attempt, score = attempts[each.input.index], bare(each.value)
                score = score.item() if hasattr(score, "dtype") and not score.shape else score  # NumPy's bool.
                if each.error is None and isinstance(score, Real) and 0 <= float(score) <= 1:
                    attempt.scores[name] = float(score)
                else:
                    misfit = f"It returned {score!r:.80}. Return a bool, or a number from 0 to 1."
                    attempt.scorer_errors[name] = _told(each.error) or misfit

    def _attempt(self, item: Item[KeyedCase, Any]) -> Attempt:
        (used := Progress()).count(item)
        case, value, result = item.input.case, bare(item.value), item._result
        attempt = Attempt(item.input.key, item.input.shown, _as_json(case.expected), _as_json(value))
        attempt.error, attempt.tokens, attempt.cost = _told(item.error), used.tokens, used.cost
        attempt.seconds = result.trace.seconds if result and not item.is_reused else None
        try:
            self._compare(attempt, value, case)
        except Exception as error:  # `==` is users' code, and the other calls have been paid for.
            if not self._scorers:
                attempt.scorer_errors[EQUALS] = f"{_told(error)} Give scorers= a function that can compare these."
        return attempt

    def _compare(self, attempt: Attempt, value: Any, case: CheckedCase) -> None:
        if attempt.error:
            attempt.scores = dict.fromkeys(self.scorer_names, 0.0)
        elif not self._scorers:
            attempt.scores = {EQUALS: float(self._equals(value, case.expected))}
        if case.expected is ...:
            return
        fields = self._fields or (field_types(type(case.expected)) if plain(self._hint) is Any else {})
        parts = {name: (hint, _field(case.expected, name), _field(value, name)) for name, hint in fields.items()}
        for name, (hint, expected, given) in (parts or {"value": (self._hint, case.expected, value)}).items():
            if parts:
                attempt.fields[name] = float(not attempt.error and self._equals(given, expected))
            if labels_in(hint):
                attempt.labels[name] = _label(expected), FAILED if attempt.error else _label(given)

    def _equals(self, value: object, expected: object) -> bool:
        """Without a return type, a file's expected value is still the text or the JSON that it was."""
        if plain(self._hint) is Any and isinstance(expected, str | dict | list):
            if isinstance(expected, str) and isinstance(value, int | float):
                with suppress(ValueError):  # Such as TRUE, or 2.0 for 2.
                    return bool(value == json.loads(expected.lower()))
            return expected in (_as_json(value), as_text(_as_json(value)))
        return bool(value == expected)


def _named(scorers: Scorers | None) -> Mapping[str, Callable[..., Any]]:
    if isinstance(scorers, Mapping):
        return scorers
    if isinstance(scorers, str):
        raise DefinitionError(f"scorers= takes functions, not {scorers!r:.60}.")
    named, seen = {}, Counter[str]()
    for scorer in [scorers] if callable(scorers) else scorers or ():
        seen[name := name_of(scorer).strip("<>")] += 1
        named[name if seen[name] == 1 else f"{name} {seen[name]}"] = scorer
    return named


def _field(record: Any, name: str) -> Any:
    return record.get(name) if isinstance(record, Mapping) else getattr(record, name, None)


def _label(label: Any) -> str:
    return str(getattr(label, "name", label))


def _is_default(value: object, parameter: inspect.Parameter) -> bool:
    return parameter.default is not parameter.empty and digest(value) == digest(parameter.default)


def _as_json(value: object) -> Any:
    if [*media_within(value)]:  # A report has no room for their bytes.
        return f"{parts_of(value)[0]} (with attachments)".strip()
    if value is ...:
        return None
    with suppress(ValueError):  # It may contain itself.
        return to_jsonable_python(value, bytes_mode="hex", inf_nan_mode="strings", fallback=_opaque)
    return _opaque(value)


def _opaque(value: object) -> str:
    return f"<{type(value).__name__}>"


def _told(error: Exception | None) -> str | None:
    return None if error is None else f"{type(error).__name__}: {error}"
