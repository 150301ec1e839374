"""What ends a turn: a valid answer, a tool's direct result, or a reply that is cut off or refused."""

from typing import Any

from aiservice.chat.asking import Asker
from aiservice.chat.config import LoopConfig
from aiservice.chat.step import show
from aiservice.core.errors import (
    OutputError,
    RefusalError,
    TruncatedError,
)
from aiservice.core.events import Fix, Refusal, Retry
from aiservice.core.jsontext import as_text
from aiservice.core.messages import Message
from aiservice.core.model import ModelReply
from aiservice.output import prompts
from aiservice.output.streaming import Items
from aiservice.output.typed import Output, TypedOutput
from aiservice.runtime.chunks import REPLAYED
from aiservice.runtime.context import RunContext
from aiservice.runtime.values import MISSING
from aiservice.tools.round import ToolOutcome


class Judge:
    """Makes one turn's answer from a reply or a tool's result, or has the model try again."""

    def __init__(self, run: RunContext, config: LoopConfig, asker: Asker) -> None:
        self._run, self._said, self._config, self._asker = run, run.transcript, config, asker
        self.output: Output | None = run.events.chunks if isinstance(run.events.chunks, Items) else config.output
        self.rejected = 0
        self.was_rejected = False
        """The reply is a stored one, after which the model was asked again."""
        self.is_format_1 = False
        """The reply is a stored one, which was dealt with under the rules of that format's release."""
        self.fixes: list[Fix] = []

    def value_of(self, reply: ModelReply, replayed: bool) -> Any:
        """The value of a reply that calls no tool, or `MISSING` if the model is to go on."""
        if self._said.finish_reason == "continue":
            self._asker.keep(self._said.message)
            return MISSING
        value = (
            self._final(reply, replayed) if self._said.finish_reason in ("stop", "tool_calls") else self._unfinished()
        )
        if replayed and value is not MISSING:  # Whoever reads this attempt's stream has not seen the answer yet.
            self._say(self._said.message.text, REPLAYED)
        return value

    def _unfinished(self) -> str:
        run, said, config = self._run, self._said, self._config
        message, cut_off = said.message, said.finish_reason == "length"
        asked_to_cut = self._asker.settings.get("max_tokens") and not config.output and not message.tool_calls
        if config.reports_unfinished or (cut_off and asked_to_cut):
            self._asker.keep(message)
            return message.text
        if cut_off:
            raise TruncatedError(
                f"{run.call.name}: the reply was cut off by the token limit. "
                "Raise max_tokens (on a server of your own, also its context), or ask for less.",
                text=self._asker.strategy.as_answer(message).text if config.output else message.text,
            )
        if said.finish_reason == "incomplete":
            raise OutputError(
                f"{run.call.name}: the provider gave up before the reply was complete. Try again.", text=message.text
            )
        why = next((each.text for each in reversed(run.events.log) if isinstance(each, Refusal)), "") or message.text
        who = "the model refused" if said.finish_reason == "refusal" else "the provider's content filter stopped it"
        raise RefusalError(f"{run.call.name}: {who}. {why}".strip(), text=why)

    def _final(self, reply: ModelReply, replayed: bool) -> Any:
        """The value of a reply that calls no tool or, if it is invalid and will be asked for again, `MISSING`."""
        run, said, config = self._run, self._said, self._config
        answer = self._asker.strategy.as_answer(said.message)
        try:
            if replayed and self.was_rejected:  # Even if a newer type would take it, the run went on without it.
                if self.output:
                    self.output.parse(answer.text)
                raise OutputError("It does not fit the type." if self.output else prompts.EMPTY)
            [value] = reply.parsed or [self._parsed(answer, replayed)]
        except OutputError as invalid:
            if replayed and not self.was_rejected and run.journal:
                raise run.journal.refuse(
                    f"The stored reply of {run.call.name} no longer fits its type:\n{invalid}\n"
                ) from None
            self.rejected += 1
            error = OutputError(
                f"{run.call.name}: the reply is invalid after {self.rejected} attempt(s):\n{invalid}\n"
                f"{'Describe the fields, use' if self.output else 'Use'} a stronger model, or raise output_retries.",
                text=answer.text,
            )
            if self.rejected > config.output_retries and not replayed:
                raise error from invalid.__cause__
            if not replayed:
                run.events.emit([Retry(error, self.rejected, origin=run.origin)])
            is_blank = not (said.message.text.strip() or said.message.tool_calls)  # Vendors refuse such a message.
            correction = self._asker.strategy.correction(said.message, str(invalid))
            self._asker.sent += correction if is_blank else [said.message, *correction]
            return MISSING
        said.message, said.finish_reason = answer, "stop"
        self._asker.keep(answer)
        return value

    def _parsed(self, answer: Message, replayed: bool) -> Any:
        output = self.output
        fixes: list[Fix] = []
        if output is None:
            if not (answer.text.strip() or answer.media or replayed or self._config.reports_unfinished):
                raise OutputError(prompts.EMPTY)
            return answer.text
        if self.is_format_1 and isinstance(self._config.output, TypedOutput):
            return self._config.output.parse_as_format_1(answer.text)
        value = output.parse(answer.text, fixes)
        self.fixes = fixes
        return value

    def direct(self, outcome: ToolOutcome) -> Any:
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
        self._asker.keep(said.message)
        return value

    def _say(self, text: str, label: str = "said") -> Message:
        """Show readers text that no model call is streaming."""
        return show(self._run, ModelReply(Message.assistant(text)), label).message
