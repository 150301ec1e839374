"""`tune`: look for changes on some of the cases, and keep those that the other cases support.

A held-back case, and any case with the same input, is never a candidate's example, nor feedback for new wording.
Each kind of change has one candidate tested on them, so that trying many does not make a lucky one pass.
"""

import inspect
import math
import random
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, TypedDict, Unpack

from aiservice.bulk.items import check_count
from aiservice.bulk.jobs import Keywords
from aiservice.chat.embeddings import embedding_model
from aiservice.chat.model import ChatModel, resolve_model
from aiservice.core.errors import DefinitionError, require_extra
from aiservice.core.limits import Limits
from aiservice.core.media import media_within
from aiservice.core.model import check_keywords
from aiservice.evals.comparison import compare
from aiservice.evals.evaluation import Evaluation, KeyedCase, Scorers
from aiservice.evals.report import EvalReport
from aiservice.evals.spending import StrictBudget
from aiservice.evals.trials import Trials, Variant
from aiservice.learning.cases import Cases, CheckedCase
from aiservice.learning.pool import MOST_FIXED, NEAREST, ExampleInputs, group_of
from aiservice.learning.showing import ShowExamples
from aiservice.output.typed import ParsedOutput
from aiservice.runtime.callables import layers, runnable_of
from aiservice.runtime.interceptors import SPENDING_GUARD
from aiservice.runtime.sync.channel import run_sync
from aiservice.schema.signatures import without_partial
from aiservice.service.learning import shape_hash
from aiservice.service.method import PlannedRunnable
from aiservice.service.tuned import Tuning

_FEWEST_HELD_BACK = 6
"""With fewer, the paired test can never pass."""
_CHEAPER = 0.9


class TuneKeywords(TypedDict, total=False):
    limits: Limits | None
    """For all that tuning does. What does not fit in them is not tried."""
    models: Iterable[ChatModel | str]
    """Cheaper models to try."""
    scorers: Scorers | None
    wording: ChatModel | str | bool
    """The model that proposes new wording: by default the method's own. False tries none."""
    held_back: int
    """How many cases test the changes: by default half of them, and at most 200."""
    sample: int
    """How many of the other cases choose among candidates: at most 100 by default."""
    tolerance: float
    """A cheaper variant is kept if it is shown to lose less than this: 0.05 by default."""
    seed: int
    concurrency: int | None


def tune(method: Callable[..., Any], cases: Cases, **keywords: Unpack[TuneKeywords]) -> Tuning:
    """Try examples, new wording and cheaper models for a service's method. Give the result to `create(tuned=)`."""
    running = atune(method, cases, **keywords)
    return run_sync(lambda _: running)


def atune(method: Callable[..., Any], cases: Cases, **keywords: Unpack[TuneKeywords]) -> Awaitable[Tuning]:
    """`tune`, to await."""
    check_keywords(keywords, TuneKeywords.__optional_keys__, "tune")
    return _Tuner(method, cases, keywords).run()


class _Tuner:
    def __init__(self, function: Callable[..., Any], cases: Cases, keywords: TuneKeywords) -> None:
        self._method = method = _tunable(function)
        plan, wording, scorers = method.plan, keywords.get("wording", True), keywords.get("scorers")
        scorers = [*scorers] if isinstance(scorers, Iterator) else scorers
        own = Keywords(limits=keywords.get("limits"), concurrency=keywords.get("concurrency"), progress=False)
        evaluation = Evaluation(function, scorers, own)
        self._trials = Trials(
            function, method, scorers, own, StrictBudget(evaluation.budget.limits), evaluation.options
        )
        if not isinstance(plan.model, ChatModel) and (wording is True or keywords.get("models")):
            raise DefinitionError(
                f"{method.where} has no one model. Leave out models=, and give wording= a model or False."
            )
        writer: Any = plan.model if wording is True else wording
        self._writer = None if wording is False else resolve_model(writer, "tune")
        if self._writer:
            require_extra("evals", "Trying new wording", "gepa")
        if isinstance(models := keywords.get("models") or (), str | ChatModel):
            raise DefinitionError("tune: models= takes a list of models.")
        self._models = [(resolve_model(model, "tune").name, model) for model in models]
        for model in filter(None, [self._writer, *(model for _, model in self._models)]):
            evaluation.budget.limits.check_price(resolve_model(model, "tune").provider)
        self._tolerance, self._seed, self._notes = keywords.get("tolerance", 0.05), keywords.get("seed", 0), list[str]()
        if not (isinstance(self._tolerance, int | float) and 0 <= self._tolerance < 1):
            raise DefinitionError(f"tune: tolerance= takes a share below 1, such as 0.05, not {self._tolerance!r}.")
        self._inputs = ExampleInputs(method)
        self._pool = next((each.pool for each in plan.config.interceptors if isinstance(each, ShowExamples)), None)
        self._split(evaluation.read(cases), keywords)
        start = method.tuning or Tuning(method.name, shape_hash(method))
        self._start = self._trials.variant("the method as it is", replace(start, notes=[]))

    def _group(self, case: CheckedCase) -> str:
        return group_of(self._inputs.text(case.arguments))

    def _split(self, cases: list[KeyedCase], keywords: TuneKeywords) -> None:
        count, sample = keywords.get("held_back", max(1, min(len(cases) // 2, 200))), keywords.get("sample", 100)
        check_count("held_back", count)
        check_count("sample", sample)
        cases.sort(key=lambda each: each.key)  # The order of the file's rows plays no part.
        random.Random(self._seed).shuffle(cases)
        self._held_back, self._groups = cases[:count], {self._group(each.case) for each in cases[:count]}
        others = [each for each in cases if self._group(each.case) not in self._groups]
        self._sample = others[:sample]
        if count < _FEWEST_HELD_BACK or len(self._sample) < 2:
            raise DefinitionError(
                f"tune() cannot show a gain with {min(count, len(cases))} cases held back and {len(others)} others "
                "that differ from them. Give it more cases: a few dozen at the least."
            )
        known = [*(each.case for each in cases), *(self._pool.cases.values() if self._pool else ())]
        usable = [each for each in known if each.expected is not ... and not [*media_within(each.arguments)]]
        self._examples = [*{(self._inputs.text(each.arguments), repr(each.expected)): each for each in usable}.values()]

    async def run(self) -> Tuning:
        token = SPENDING_GUARD.set(self._trials.budget)
        try:
            return await self._run()
        finally:
            SPENDING_GUARD.reset(token)

    async def _run(self) -> Tuning:
        trials, kept = self._trials, self._start
        stages = 1 + bool(self._writer) + bool(self._models)
        if candidates := self._with_examples(kept):
            ceiling = trials.ceiling(1 / stages)
            kept = await self._tested(
                kept, await self._best([kept, *candidates], trials.ceiling(0.4 / stages)), ceiling
            )
        if self._writer:
            from aiservice.evals.wording import WordingSearch

            ceiling = trials.ceiling(1 / (stages - 1))
            search = WordingSearch(trials, kept, self._writer, trials.ceiling(0.6 / (stages - 1)))
            best = await search.best(self._sample, self._seed)
            if best is kept:
                self._notes.append(f"No new wording did better. {search.stopped}".strip())
            kept = await self._tested(kept, best, ceiling, may_be_cheaper=False)
        if self._models:
            others = [
                trials.variant(name, replace(kept.tuning, model=model, needs_model=None))
                for name, model in self._models
            ]
            kept = await self._cheapest(kept, others)
        tuning = kept.tuning
        if tuning.examples and tuning.examples is not self._start.tuning.examples and tuning.nearest is not None:
            tuning = replace(tuning, examples=self._rows(self._examples))
            self._notes.append(
                f"After these tests, the held-back cases joined the examples: {len(self._examples):,} in all."
            )
        return replace(tuning, notes=self._notes)

    def _rows(self, cases: list[CheckedCase]) -> list[dict[str, Any]]:
        return [{"input": self._inputs.input_of(each.arguments), "expected": each.expected} for each in cases]

    def _with_examples(self, start: Variant) -> list[Variant]:
        rows = self._rows([each for each in self._examples if self._group(each) not in self._groups])
        if not rows or isinstance(self._method.plan.returns.output, ParsedOutput) or self._method.plan.answerer:
            return []
        choices: dict[str, tuple[Any, int | None]] = {}
        try:
            if isinstance(embeddings := self._pool.given.embeddings if self._pool else "local", str):
                embedding_model(embeddings)  # The local one needs an extra.
            for count in (count for count in (NEAREST // 2, NEAREST, 2 * NEAREST) if count < len(rows)):
                choices[f"the {count} nearest examples"] = rows, count
        except DefinitionError as error:
            self._notes.append(f"The nearest examples were not tried. {error}")
        if not (self._pool and self._pool.precision):  # Local answers need all the examples.
            lots = random.Random(self._seed)
            for count in sorted({min(len(rows), size) for size in (NEAREST // 2, MOST_FIXED)}):
                choices[f"{count} fixed examples"] = lots.sample(rows, count), None
            choices |= {"no examples": ([], None)} if self._pool else {}
        return [
            self._trials.variant(name, replace(start.tuning, examples=examples, nearest=nearest))
            for name, (examples, nearest) in choices.items()
        ]

    async def _best(self, variants: list[Variant], ceiling: float) -> Variant:
        """By successive halving: the better half of them goes on to twice as many cases. Of equals, the cheaper."""
        while len(variants) > 1:
            rounds = (len(variants) - 1).bit_length()
            wanted = self._sample[: max(8, len(self._sample) >> (rounds - 1))]
            if not (cases := await self._trials.measure(variants, wanted, ceiling)):
                self._notes.append("The limits left too little to try examples.")
                break
            reports = {variant: variant.report(cases) for variant in variants}
            variants = sorted(variants, key=lambda each: (-reports[each].score, reports[each].tokens))
            variants = variants[: (len(variants) + 1) // 2 if len(cases) == len(wanted) else 1]
        if variants[0] is self._start and self._start.attempts:
            self._notes.append("No other choice of examples did better.")
        return variants[0]

    async def _cheapest(self, kept: Variant, others: list[Variant]) -> Variant:
        """Each is tested against the same variant, so that small losses do not add up."""
        passed = []
        for number, other in enumerate(others):
            if await self._tested(kept, other, self._trials.ceiling(1 / (len(others) - number))) is other:
                passed.append(other)
        return min(passed, key=lambda each: _price(each.report(self._held_back[:_FEWEST_HELD_BACK])), default=kept)

    async def _tested(self, old: Variant, new: Variant, ceiling: float, may_be_cheaper: bool = True) -> Variant:
        """The new one if it is better on the held-back cases, or cheaper and shown to be about as good."""
        if new is old:
            return old
        cases = await self._trials.measure([old, new], self._held_back, ceiling)
        if len(cases) < _FEWEST_HELD_BACK:
            self._notes.append(f"Not kept: {new.name}. The limits left too little to test that.")
            return old
        before, after = old.report(cases), new.report(cases)
        comparison = compare(before, after)
        if before.cost and after.cost is not None:
            is_cheaper = after.cost < _CHEAPER * before.cost
        else:  # Without prices, a model of the list is cheaper because it is on the list.
            is_cheaper = new.tuning.model is not old.tuning.model or after.tokens < _CHEAPER * before.tokens
        is_level = comparison.verdict != "worse" and comparison.difference.low > -self._tolerance
        is_level = is_level and after.score > 0  # Or a model that is down would be as good as another that is.
        is_kept = comparison.verdict == "better" or (may_be_cheaper and is_cheaper and is_level)
        self._notes.append(
            f"{'Kept' if is_kept else 'Not kept'}: {new.name}. Score {before.score:.1%} to {after.score:.1%}, "
            f"tokens a call {before.tokens // len(cases):,} to {after.tokens // len(cases):,}. "
            + repr(comparison).splitlines()[0]
        )
        return new if is_kept else old


def _price(report: EvalReport) -> float:
    return math.inf if report.cost is None else report.cost


def _tunable(function: Callable[..., Any]) -> PlannedRunnable:
    method = runnable_of(function)
    # Variants are made from the interface, so a wrapper from elsewhere would be passed over.
    is_method = without_partial(function) is method or any(map(inspect.ismethod, layers(function)))
    if not (isinstance(method, PlannedRunnable) and method.tuned_with and is_method):
        raise DefinitionError(
            "tune() takes a method of a service, such as desk.triage. Put an agent behind an interface with agent=."
        )
    if method.plan.memory:
        raise DefinitionError(f"{method.where} has memory, so one trial would shape the next. Tune a method without.")
    if method.options.model:
        raise DefinitionError("Under options(model=...), tune() would measure another model than the method's own.")
    return method
