"""The tool loop: ask the model, run its tools, and ask again until there is a valid answer."""

import logging
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, takewhile
from typing import TYPE_CHECKING, Any, NotRequired, TypeAlias

from aiservice.chat.interceptors.tool_search import ToolSearch
from aiservice.chat.step import show, take_step
from aiservice.core.errors import (
    ContextLengthError,
    DefinitionError,
    LimitError,
    OutputError,
    ProviderError,
    RateLimitError,
    RefusalError,
    TruncatedError,
    did_you_mean,
)
from aiservice.core.events import Event, Fix, Narration, Refusal, Retry, TextEnd
from aiservice.core.jsontext import as_text, encode
from aiservice.core.logprobs import TokenLogprob
from aiservice.core.messages import Message, Text, ToolCall, with_instruction, written_arguments
from aiservice.core.model import ModelReply, Provider, Request, Settings
from aiservice.core.usage import total
from aiservice.memory.shortening import halved
from aiservice.memory.windows import Turns
from aiservice.output import prompts
from aiservice.output.strategy import Strategy
from aiservice.output.streaming import Items
from aiservice.output.typed import Output, TypedOutput
from aiservice.runtime.call import Listener
from aiservice.runtime.chunks import REPLAYED
from aiservice.runtime.context import RunContext
from aiservice.runtime.journal.records import StepFormat, StepRecord
from aiservice.runtime.journal.steps import DurableStep
from aiservice.runtime.values import MISSING
from aiservice.tools.callback import Callback
from aiservice.tools.prompts import NEW_INSTRUCTIONS
from aiservice.tools.round import ToolOutcome, ToolRunner
from aiservice.tools.toolbox import RunTools

if TYPE_CHECKING:
    from aiservice.chat.model import ChatModel
    from aiservice.chat.retrieval import Retrieval

Candidate: TypeAlias = tuple[Provider, Settings]


class _ModelRecord(StepRecord):
    message: Message
    finish_reason: str
    logprobs: NotRequired[Sequence[TokenLogprob] | None]
    fallback: NotRequired[int]
    """Which of the models answered."""
    rejected: NotRequired[bool]
    """The reply did not fit its type, and the model was asked again. Format 1 never says."""


_log = logging.getLogger("aiservice")

_MODEL_STEP = StepFormat(_ModelRecord)
_MOST_INVALID_ROUNDS = 3


@dataclass(frozen=True, slots=True)
class LoopConfig:
    """How a loop treats replies. Fixed when a method is planned."""

    output: Output | None = None
    max_steps: int = 25
    output_retries: int = 2
    on_tool_error: Callback | None = None
    tool_search: int | None = None
    interceptors: list[object] = field(default_factory=list)
    listeners: Sequence[Listener] = ()
    retrieval: "Retrieval | None" = None
    auto_tool_call: bool = True
    reports_unfinished: bool = False
    """A cut-off or a refusal only shows in `finish_reason`, and does not raise."""
    narrates: bool = False
    """Text that a tool call follows is marked as narration."""


class Loop:
    """One turn. It adds to the transcript what memory is to keep, and shows the model rejected attempts as well."""

    def __init__(
        self, run: RunContext, model: "ChatModel", overrides: Settings, config: LoopConfig, run_tools: RunTools
    ) -> None:
        self.tools_ran, self._said = False, run.transcript
        self._run, self._overrides, self._config, self._run_tools = run, overrides, config, run_tools
        self._search: ToolSearch | None = None
        self._equip()
        self._output: Output | None = run.events.chunks if isinstance(run.events.chunks, Items) else config.output
        self._model, self._models = model, model.candidates
        self._system: list[Message] = []
        self._history: Turns = []
        self._sent: list[Message] = []
        self._reply = ModelReply(run.transcript.message)
        self._rejected, self._was_rejected = 0, False
        self._is_format_1 = False
        """The reply is a stored one, which was dealt with under the rules of that format's release."""
        self._fixes: list[Fix] = []
        self._invalid_rounds: Counter[bytes] = Counter()
        self._first_round = True
        self._use(0)

    def _equip(self) -> None:
        run, config, run_tools = self._run, self._config, self._run_tools
        if self._search:
            run.interceptors.remove(self._search)
        if self._search or (config.tool_search is not None and len(run_tools.tools) > config.tool_search):
            self._search = ToolSearch(run_tools)
            run.interceptors.insert(0, self._search)
        self._tools = ToolRunner(run, run_tools.tools, config.on_tool_error)

    def _use(self, position: int) -> None:
        """Go on with this one of the models, for the rest of the turn."""
        self._position = position
        self._provider, settings = self._models[position]
        self._settings = settings | self._overrides
        output, run_tools = self._config.output, self._run_tools
        self._strategy = Strategy(output.schema if output else None, self._provider, run_tools.schemas)
        if self._run.events.chunks:
            self._run.events.chunks.answer_tool = self._strategy.tool_name
        if self._first_round:  # It forces only that round's call, and a toolset may withdraw the tool afterwards.
            check_tool_choice(self._settings.get("tool_choice"), run_tools.tools, self._run.call.name)

    async def answer(self, system: list[Message], history: Turns, running: Sequence[Message]) -> Any:
        run, config = self._run, self._config
        self._system, self._history, self._sent = system, history, list(running)
        self._given_media = [media for message in running for media in message.media]
        if config.retrieval:
            await config.retrieval.add_to(self._sent, run, history, lambda: self._model)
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
        run, said = self._run, self._said
        step, counted = DurableStep(run, _MODEL_STEP, "model"), len(said.usages)
        self._is_format_1 = step.record is not None and "rejected" not in step.record
        if stored := step.record:
            self._reply = ModelReply(stored["message"], stored["finish_reason"], logprobs=stored.get("logprobs"))
            self._use(min(stored.get("fallback", 0), len(self._models) - 1))
            # Format 1 does not say so, but only a rejected answer has another reply after it.
            stem, _, number = step.step.key.rpartition("-")
            is_followed = run.journal is not None and f"{stem}-{int(number) + 1}" in run.journal.past.finished
            self._was_rejected = stored.get("rejected", is_followed)
        else:
            if run.journal and run.journal.must_admit:
                await run.journal.admit(step.step)
            await self._ask(step.step.key if run.journal and run.journal.durable else "")
        reply, self._first_round = self._reply, False
        said.end_with(reply)
        said.model = self._provider.name
        is_answer = self._strategy.is_answer
        calls_tools = reply.finish_reason == "tool_calls" and not all(map(is_answer, reply.message.tool_calls))
        # Judged before it is recorded: a reply that ends the run in an error is asked for anew by the next attempt.
        rejected, judge = self._rejected, partial(self._judge, replayed=stored is not None)
        value = MISSING if calls_tools else await run.apart(judge, bool(self._output and self._output.calls_users))
        if self._fixes:
            run.events.emit_repair(self._fixes, run.origin)
            self._fixes = []
        if not stored:
            if self._config.narrates and (calls_tools or reply.finish_reason == "continue"):
                self._mark_narration()
            if run.journal:
                record = _ModelRecord(message=reply.message, finish_reason=reply.finish_reason, logprobs=reply.logprobs)
                record["rejected"] = self._rejected > rejected
                # The usage includes the attempts that guardrails rejected, and their judges.
                record |= {"usage": total(said.usages[counted:]), "fallback": self._position}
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

    async def _ask(self, step: str) -> None:
        run, run_tools = self._run, self._run_tools
        while True:
            settings = self._settings
            if not self._first_round and settings.get("tool_choice") != "none":
                settings = settings | {"tool_choice": None}
            messages, note, instructions = [*self._system], None, run_tools.instructions
            if self._history:
                messages += chain.from_iterable(self._history)
                note = Message.system("\n\n".join(run_tools.notes)) if run_tools.notes else None
            elif run_tools.notes:
                instructions = instructions + run_tools.notes
            messages += [note, *self._sent] if note else self._sent
            if instructions:
                messages = with_instruction(messages, "\n\n".join(instructions))
            request = Request(self._provider, messages, settings, run_tools.schemas, stream=run.events.wants_deltas)
            request.note, request.has_passing_parts = note, bool(self._config.retrieval)
            request.conversation = self._said.session and (run.call.options.scope, self._said.session)
            request.server_tools, request.answer_in = run_tools.server_tools, self._strategy.answer_in
            request.given_media, request.step, request.quoted_turns = self._given_media, step, run.quoted_turns
            request.parse = self._output.parse if self._output else str
            if reply := await take_step(run, self._strategy.ask(request), self._recover):
                self._reply = reply
                return

    def _recover(self, error: ProviderError) -> bool:
        """After a failure before any output: whether the next model, or a shorter history, is worth a try."""
        too_long = isinstance(error, ContextLengthError)
        if self._position + 1 < len(self._models) and (
            too_long or error.retryable or isinstance(error, RateLimitError)
        ):
            failed, cause = self._provider.name, f"{type(error).__name__}, {error.status or 'no status'}"
            self._use(self._position + 1)
            _log.warning(
                "%s failed (%s), so the run %s falls back on %s.", failed, cause, self._run.id, self._provider.name
            )
        elif too_long and self._history:
            self._history = halved(self._history)
        else:
            return False
        return True

    def _judge(self, replayed: bool) -> Any:
        """The value of a reply that calls no tool, or `MISSING` if the model is to go on."""
        if self._said.finish_reason == "continue":
            self._keep(self._said.message)
            return MISSING
        value = self._final(replayed) if self._said.finish_reason in ("stop", "tool_calls") else self._unfinished()
        if replayed and value is not MISSING:  # Whoever reads this attempt's stream has not seen the answer yet.
            self._say(self._said.message.text, REPLAYED)
        return value

    def _say(self, text: str, label: str = "said") -> Message:
        """Show readers text that no model call is streaming."""
        return show(self._run, ModelReply(Message.assistant(text)), label).message

    def _keep(self, message: Message) -> None:
        self._said.messages.append(message)
        self._sent.append(message)

    def _unfinished(self) -> str:
        run, said, config = self._run, self._said, self._config
        message, cut_off = said.message, said.finish_reason == "length"
        asked_to_cut = self._settings.get("max_tokens") and not config.output and not message.tool_calls
        if config.reports_unfinished or (cut_off and asked_to_cut):
            self._keep(message)
            return message.text
        if cut_off:
            raise TruncatedError(
                f"{run.call.name}: the reply was cut off by the token limit. "
                "Raise max_tokens (on a server of your own, also its context), or ask for less.",
                text=self._strategy.as_answer(message).text if config.output else message.text,
            )
        if said.finish_reason == "incomplete":
            raise OutputError(
                f"{run.call.name}: the provider gave up before the reply was complete. Try again.", text=message.text
            )
        why = next((each.text for each in reversed(run.events.log) if isinstance(each, Refusal)), "") or message.text
        who = "the model refused" if said.finish_reason == "refusal" else "the provider's content filter stopped it"
        raise RefusalError(f"{run.call.name}: {who}. {why}".strip(), text=why)

    def _final(self, replayed: bool) -> Any:
        """The value of a reply that calls no tool or, if it is invalid and will be asked for again, `MISSING`."""
        run, said, config = self._run, self._said, self._config
        answer = self._strategy.as_answer(said.message)
        try:
            if replayed and self._was_rejected:  # Even if a newer type would take it, the run went on without it.
                if self._output:
                    self._output.parse(answer.text)
                raise OutputError("It does not fit the type." if self._output else prompts.EMPTY)
            [value] = self._reply.parsed or [self._value_of(answer, replayed)]
        except OutputError as invalid:
            if replayed and not self._was_rejected and run.journal:
                raise run.journal.refuse(
                    f"The stored reply of {run.call.name} no longer fits its type:\n{invalid}\n"
                ) from None
            self._rejected += 1
            error = OutputError(
                f"{run.call.name}: the reply is invalid after {self._rejected} attempt(s):\n{invalid}\n"
                f"{'Describe the fields, use' if self._output else 'Use'} a stronger model, or raise output_retries.",
                text=answer.text,
            )
            if self._rejected > config.output_retries and not replayed:
                raise error from invalid.__cause__
            if not replayed:
                run.events.emit([Retry(error, self._rejected, origin=run.origin)])
            is_blank = not (said.message.text.strip() or said.message.tool_calls)  # Vendors refuse such a message.
            self._sent += [said.message] * (not is_blank) + self._strategy.correction(said.message, str(invalid))
            return MISSING
        said.message, said.finish_reason = answer, "stop"
        self._keep(answer)
        return value

    def _value_of(self, answer: Message, replayed: bool) -> Any:
        output, fixes = self._output, list[Fix]()
        if output is None:
            if not (answer.text.strip() or answer.media or replayed or self._config.reports_unfinished):
                raise OutputError(prompts.EMPTY)
            return answer.text
        if self._is_format_1 and isinstance(self._config.output, TypedOutput):
            return self._config.output.parse_as_format_1(answer.text)
        value = output.parse(answer.text, fixes)
        self._fixes = fixes
        return value

    async def _use_tools(self, replayed: bool) -> Any:
        """Run a round. Returns a value only if that ends the turn, else `MISSING`."""
        run, said = self._run, self._said
        message = said.message = self._strategy.without_answer(said.message)
        outcomes = self._tools.plan(message.tool_calls, self._is_format_1)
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
            if not has_failed or self._is_format_1 or (direct.tool and direct.tool.ends_turn):
                return self._direct(direct)
        if self._run_tools.ask_again:
            await self._renew_tools()
        return MISSING

    async def _renew_tools(self) -> None:
        """New instructions follow the round's last result, so that all before it stays in vendors' caches."""
        self._run_tools, added = await self._run_tools.renewed()
        if added:
            last, text = self._sent[-1], NEW_INSTRUCTIONS.format(instructions="\n\n".join(added))
            self._sent[-1] = replace(last, parts=(*last.parts, Text(text)))
        self._equip()
        self._use(self._position)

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
            self._keep(message)

    def _direct(self, outcome: ToolOutcome) -> Any:
        """A tool's result as the answer, which readers and memory get as if the model had said it."""
        run, said, output = self._run, self._said, self._config.output
        if outcome.tool and outcome.tool.ends_turn:
            return None
        text = as_text(outcome.value) if outcome.told().is_error else outcome.told().text
        try:
            if isinstance(output, TypedOutput):
                value = output.coerce(outcome.value)
            else:
                value = output.parse(text) if output else text
        except OutputError as invalid:
            raise OutputError(
                f"{run.call.name}: the result of the return_direct tool {outcome.call.name} does not fit "
                f"the return type:\n{invalid}",
                text=text,
            ) from None
        said.message, said.finish_reason, said.logprobs = self._say(text), "stop", None
        self._keep(said.message)
        return value


def check_tool_choice(choice: str | None, tools: Collection[str], where: str) -> None:
    if choice is not None and choice not in (known := ["auto", "none", *(["required"] if tools else []), *tools]):
        raise DefinitionError(
            f"{where}: tool_choice={choice!r} fits none of its tools. {did_you_mean(str(choice), known)}"
        )
