"""The tool loop: ask the model, run its tools, and ask again until there is a valid answer."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import TYPE_CHECKING, Any, NotRequired

from aiservice.chat.asking import Asker
from aiservice.chat.config import LoopConfig
from aiservice.chat.judging import Judge
from aiservice.core.errors import (
    LimitError,
)
from aiservice.core.events import Event, Narration, TextEnd
from aiservice.core.jsontext import encode
from aiservice.core.logprobs import TokenLogprob
from aiservice.core.messages import Message, ToolCall, written_arguments
from aiservice.core.model import ModelReply, Settings
from aiservice.core.usage import total
from aiservice.memory.windows import Turns
from aiservice.runtime.context import RunContext
from aiservice.runtime.journal.records import StepFormat, StepRecord
from aiservice.runtime.journal.steps import DurableStep
from aiservice.runtime.values import MISSING
from aiservice.tools.round import ToolOutcome, ToolRunner
from aiservice.tools.toolbox import RunTools

if TYPE_CHECKING:
    from aiservice.chat.model import ChatModel


class _ModelRecord(StepRecord):
    message: Message
    finish_reason: str
    logprobs: NotRequired[Sequence[TokenLogprob] | None]
    fallback: NotRequired[int]
    """Which of the models answered."""
    rejected: NotRequired[bool]
    """The reply did not fit its type, and the model was asked again. Format 1 never says."""


_MODEL_STEP = StepFormat(_ModelRecord)
_MOST_INVALID_ROUNDS = 3


class Loop:
    """One turn. Each reply is a step of the journal, and is followed by a round of tools or by a verdict."""

    def __init__(
        self, run: RunContext, model: "ChatModel", overrides: Settings, config: LoopConfig, run_tools: RunTools
    ) -> None:
        self.tools_ran, self._said = False, run.transcript
        self._run, self._model, self._config = run, model, config
        self._asker = Asker(run, model.candidates, overrides, config, run_tools)
        self._judge = Judge(run, config, self._asker)
        self._tools = ToolRunner(run, run_tools.tools, config.on_tool_error)
        self._invalid_rounds: Counter[bytes] = Counter()

    async def answer(self, system: list[Message], history: Turns, running: Sequence[Message]) -> Any:
        run, config = self._run, self._config
        self._asker.begin(system, history, running)
        if config.retrieval:
            await config.retrieval.add_to(self._asker.sent, run, history, lambda: self._model)
        for _ in range(config.max_steps):
            value = await self._next_reply()
            if value is not MISSING:
                return value
        raise LimitError(
            f"{run.call.name} has no answer after max_steps={config.max_steps} model calls. "
            "Raise max_steps, or see whether a tool's result sends the model in circles."
        )

    async def _next_reply(self) -> Any:
        """Ask the model or replay what it said, and act on that. Returns the answer, or `MISSING` to go on."""
        run, said, asker, judge = self._run, self._said, self._asker, self._judge
        step, counted = DurableStep(run, _MODEL_STEP, "model"), len(said.usages)
        judge.is_format_1 = step.record is not None and "rejected" not in step.record
        if stored := step.record:
            reply = ModelReply(stored["message"], stored["finish_reason"], logprobs=stored.get("logprobs"))
            asker.use(stored.get("fallback", 0))
            # Format 1 does not say so, but only a rejected answer has another reply after it.
            stem, _, number = step.step.key.rpartition("-")
            is_followed = run.journal is not None and f"{stem}-{int(number) + 1}" in run.journal.past.finished
            judge.was_rejected = stored.get("rejected", is_followed)
        else:
            if run.journal and run.journal.must_admit:
                await run.journal.admit(step.step)
            reply = await asker.ask(step.step.key if run.journal and run.journal.durable else "", judge.output)
        asker.is_first_round = False
        said.end_with(reply)
        said.model = asker.provider.name
        is_answer = asker.strategy.is_answer
        calls_tools = reply.finish_reason == "tool_calls" and not all(map(is_answer, reply.message.tool_calls))
        # Judged before it is recorded: a reply that ends the run in an error is asked for anew by the next attempt.
        rejected, verdict = judge.rejected, partial(judge.value_of, reply, replayed=stored is not None)
        value = MISSING if calls_tools else await run.apart(verdict, bool(judge.output and judge.output.calls_users))
        if judge.fixes:
            run.events.emit_repair(judge.fixes, run.origin)
            judge.fixes = []
        if not stored:
            if self._config.narrates and (calls_tools or reply.finish_reason == "continue"):
                self._mark_narration()
            if run.journal:
                record = _ModelRecord(message=reply.message, finish_reason=reply.finish_reason, logprobs=reply.logprobs)
                record["rejected"] = judge.rejected > rejected
                # The usage includes the attempts that guardrails rejected, and their judges.
                record |= {"usage": total(said.usages[counted:]), "fallback": asker.position}
                if value is not MISSING and run.ends_with_its_answer:  # One write then has this and the run's end.
                    run.journal.buffer(step.unwritten(record))
                else:
                    await step.finish(record)
            await run.safe_point("model")
        return await self._use_tools(replayed=stored is not None) if calls_tools else value

    def _mark_narration(self) -> None:
        run = self._run
        own = (event for event in reversed(run.events.log) if event.run_id == run.id)
        step = [*takewhile(lambda event: event.step == run.origin.step, own)]
        marks: list[Event] = [Narration(end.text, end.id, origin=run.origin) for end in step if type(end) is TextEnd]
        if marks:
            run.events.emit(marks[::-1])

    async def _use_tools(self, replayed: bool) -> Any:
        """Run a round. Returns a value only if that ends the turn, else `MISSING`."""
        run, said = self._run, self._said
        message = said.message = self._asker.strategy.without_answer(said.message)
        outcomes = self._tools.plan(message.tool_calls, self._judge.is_format_1)
        if not self._config.auto_tool_call:
            self._keep_round([])
            return None if self._config.output else message.text
        try:
            await self._tools.run(outcomes)
        finally:
            self._keep_round(outcomes)
        if any(outcome.announced for outcome in outcomes):
            await run.safe_point("tools")
        self._stop_if_stuck(outcomes, replayed)
        if direct := next((outcome for outcome in outcomes if outcome.is_direct), None):
            # Its result says nothing of a call that failed beside it, so the model has to.
            has_failed = any(outcome.told().is_error and not outcome.is_direct for outcome in outcomes)
            if not has_failed or self._judge.is_format_1 or (direct.tool and direct.tool.ends_turn):
                return self._judge.direct(direct)
        if self._asker.run_tools.ask_again:
            await self._asker.renew_tools()
            self._tools = ToolRunner(run, self._asker.run_tools.tools, self._config.on_tool_error)
        return MISSING

    def _stop_if_stuck(self, outcomes: list[ToolOutcome], replayed: bool) -> None:
        if not all(outcome.is_invalid for outcome in outcomes):
            self._invalid_rounds.clear()
            return
        calls = encode([(outcome.call.name, written_arguments(outcome.call)) for outcome in outcomes])
        self._invalid_rounds[calls] += 1
        if self._invalid_rounds[calls] >= _MOST_INVALID_ROUNDS and not replayed:
            raise LimitError(
                f"{self._run.call.name}: the model made the same invalid call of {outcomes[0].call.name} "
                f"{_MOST_INVALID_ROUNDS} times. Describe the tool's parameters, or use a stronger model. "
                "What it was told is in this error's `.result`."
            )

    def _keep_round(self, outcomes: list[ToolOutcome]) -> None:
        said = self._said
        # History shows the arguments that ran, where a person has changed them.
        ran = {outcome.call.id: outcome.call.arguments for outcome in outcomes}
        if any(ran.get(call.id, call.arguments) is not call.arguments for call in said.message.tool_calls):
            parts = [
                replace(part, arguments=ran[part.id], written=None) if isinstance(part, ToolCall) else part
                for part in said.message.parts
            ]
            said.message = replace(said.message, parts=tuple(parts))
        self.tools_ran = self.tools_ran or any(outcome.started for outcome in outcomes)
        said.tool_calls += said.message.tool_calls
        for message in (said.message, *(outcome.told() for outcome in outcomes)):
            self._asker.keep(message)
