"""New wording for a method's instructions and its fields' descriptions, searched for by GEPA."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, TypeVar

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch
from gepa.strategies.instruction_proposal import InstructionProposalSignature

from aiservice.bulk.items import Item
from aiservice.chat.model import ChatModel
from aiservice.core.errors import AiServiceError, LimitError
from aiservice.core.jsontext import as_text
from aiservice.core.tokens import estimate_tokens
from aiservice.core.usage import Usage
from aiservice.evals import prompts
from aiservice.evals.evaluation import KeyedCase
from aiservice.evals.report import Attempt
from aiservice.evals.trials import Trials, Variant
from aiservice.output.typed import TypedOutput
from aiservice.runtime.sync.threads import to_thread
from aiservice.service.learning import docstring_of

T = TypeVar("T")

_INSTRUCTIONS = "(instructions)"
_CALLS_A_CASE = 3
"""With the cases that choose among wordings, this bounds the search."""
_LONGEST_PROPOSAL = 2000
_MOST_PROPOSALS = 20
_USED_UP = "The search has used its share of the limits."


class WordingSearch:
    """GEPA's adapter. GEPA blocks, so it runs on a thread, and hands each call back to the caller's loop."""

    propose_new_texts = None

    def __init__(self, trials: Trials, start: Variant, writer: ChatModel, ceiling: float) -> None:
        self._trials, self._start, self._writer, self._ceiling = trials, start, writer, ceiling
        plan = trials.method.plan
        fields = plan.returns.output.fields if isinstance(plan.returns.output, TypedOutput) else {}
        self._seed = {_INSTRUCTIONS: plan.prompt.instruction}
        self._seed |= {name: node.get("description", "") for name, node in fields.items()}
        self._variants = {as_text(self._seed): start}
        self._loop, self._proposals = asyncio.get_running_loop(), 0
        self._waiting: Any = None
        self.stopped = ""
        """Why the search ended early, if it did."""

    async def best(self, cases: list[KeyedCase], seed: int) -> Variant:
        """Half of the cases give the writer its feedback, and the others choose among its wordings."""
        templates = {name: prompts.REWORD_FIELD.format(name=name) for name in self._seed}
        templates[_INSTRUCTIONS] = InstructionProposalSignature.default_prompt_template
        searched: Any = {
            "trainset": cases[1::2],
            "valset": cases[::2],
            "adapter": self,
            "reflection_lm": self._write,
            "reflection_prompt_template": templates,
            "max_metric_calls": _CALLS_A_CASE * len(cases),
            "stop_callbacks": lambda _: bool(self.stopped) or self._proposals >= _MOST_PROPOSALS,
            "logger": SimpleNamespace(log=lambda _: None),
        }
        try:
            found = await to_thread(lambda: optimize(self._seed, seed=seed, **searched), "tuning")
        except asyncio.CancelledError:
            self.stopped = "It was cancelled."
            if self._waiting:
                self._waiting.cancel()
            raise
        assert isinstance(found.best_candidate, dict)
        return self._variant(found.best_candidate)

    def _variant(self, wording: dict[str, str]) -> Variant:
        if (key := as_text(wording)) not in self._variants:
            changed, tuning = (
                {name: text for name, text in wording.items() if text != self._seed[name]},
                self._start.tuning,
            )
            if (instructions := changed.pop(_INSTRUCTIONS, None)) is not None:
                tuning = replace(tuning, instructions=instructions, replaces=docstring_of(self._trials.method))
            tuning = replace(tuning, descriptions=tuning.descriptions | changed)
            self._variants[key] = self._trials.variant("new wording", tuning)
        return self._variants[key]

    def _wait(self, work: Callable[[], Awaitable[T]], instead: T) -> T:
        async def run() -> T:
            return await work()

        if self.stopped:
            return instead
        self._waiting = waiting = asyncio.run_coroutine_threadsafe(run(), self._loop)
        return waiting.result()

    def evaluate(self, batch: list[KeyedCase], candidate: dict[str, str], capture_traces: bool = False) -> Any:
        variant = self._variant(candidate)
        if len(self._wait(lambda: self._trials.measure([variant], batch, self._ceiling), batch[:0])) < len(batch):
            self.stopped = self.stopped or _USED_UP
        attempts = [variant.attempts.get(each.key) or Attempt(each.key, None, scores={"": 0}) for each in batch]
        return EvaluationBatch(attempts, [each.score or 0 for each in attempts], attempts)

    def make_reflective_dataset(self, candidate: object, batch: Any, names: list[str]) -> Mapping[str, Sequence[Any]]:
        records = [
            {
                "Input": as_text(each.input),
                "Answer": as_text(each.error or each.value),
                "Feedback": f"It scored {each.score:.2f} of 1. The expected answer is {as_text(each.expected)}.",
            }
            for each in batch.trajectories
        ]
        return dict.fromkeys(names, records)

    def _write(self, prompt: str) -> str:
        return self._wait(lambda: self._propose(prompt), "")

    async def _propose(self, prompt: str) -> str:
        budget, self._proposals = self._trials.budget, self._proposals + 1
        most = Usage(2 * estimate_tokens(prompt), _LONGEST_PROPOSAL).priced(self._writer.provider.tariff)
        try:
            if budget.share_with(most) > self._ceiling:
                raise LimitError(_USED_UP)
            result = await self._writer.acall(prompt, max_tokens=_LONGEST_PROPOSAL, limits=budget.left)
        except AiServiceError as error:  # What was found before it still stands.
            self.stopped = str(error)
            return ""
        budget.count(Item(None, 0, usage=result.usage))
        return result.text
