"""Checks on what goes in and comes out, as interceptors."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from aiservice.chat import prompts
from aiservice.chat.intercepted import RunRequest
from aiservice.chat.step import AskAgain
from aiservice.core.errors import (
    Cancelled,
    DefinitionError,
    GuardrailError,
    LimitError,
    OutputError,
    Paused,
    Reprompt,
    ResumeError,
)
from aiservice.core.events import Fix
from aiservice.core.jsontext import as_text
from aiservice.core.messages import Message, Text, ToolCall
from aiservice.core.model import ModelReply, Request
from aiservice.core.usage import total
from aiservice.output.typed import Output, TypedOutput
from aiservice.runtime.callables import name_of
from aiservice.runtime.context import RunContext, this_run
from aiservice.runtime.frames import Visibility, hidden
from aiservice.runtime.interceptors import Proceed
from aiservice.runtime.journal.records import StepFormat, StepRecord
from aiservice.runtime.journal.steps import DurableStep
from aiservice.tools.callback import Callback
from aiservice.tools.round import ToolRunner


def callbacks(functions: Iterable[Callable[..., Any]], where: str) -> list[Callback]:
    if callable(functions):
        raise DefinitionError(f"{where} takes a list of functions.")
    return [check_of(function, f"{where} {name_of(function)}") for function in functions]


def check_of(function: Callable[..., Any], where: str) -> Callback:
    check = Callback(function, where, given=1)
    if not check.takes_values:  # It would pass everything, unseen.
        raise DefinitionError(f"{where} has no parameter for what it checks. Give it one, without a default.")
    return check


class _Textual(NamedTuple):
    """How a check that is annotated `str` is shown a typed value, and how its replacement is read."""

    text_of: Callable[[Any], str]
    parse: Callable[[str], Any]


async def _checked(
    run: RunContext, checks: list[Callback], value: Any, fit: Callable[[Any], Any], textual: _Textual | None = None
) -> Any:
    for check in checks:
        as_str = textual if check.takes_text and not isinstance(value, str) else None
        shown = as_str.text_of(value) if as_str else value
        if (replacement := await _verdict(run, check, shown)) is not None:
            try:
                if isinstance(replacement, bool) and not isinstance(shown, bool):
                    raise OutputError("a predicate's answer, which would pass for the number 0 or 1")
                if not as_str:
                    value = fit(replacement)
                elif replacement != shown:
                    value = as_str.parse(_text(replacement))
            except OutputError:
                cause = "text that does not fit the return type" if as_str and isinstance(replacement, str) else None
                raise DefinitionError(
                    f"{check.where} returned {cause or f'a {type(replacement).__name__}'}. Return None to pass, or a "
                    "replacement of the type it was given; raise GuardrailError to stop."
                ) from None
    return value


async def _verdict(run: RunContext, check: Callback, value: Any) -> Any:
    try:
        # A model that judges the text must not show it to this run's readers, nor quote it in the journal.
        with hidden(Visibility.OFF_RECORD):
            return await check(run, value)
    except (GuardrailError, DefinitionError, LimitError, Paused, Cancelled):
        raise
    except Exception as error:
        # As it is, it could be taken for the model's or a tool's failure, which a run recovers from.
        raise GuardrailError(
            f"{check.where} failed with {type(error).__name__}, so the call was stopped. See this error's cause."
        ) from error


def _text(replacement: object) -> str:
    if not isinstance(replacement, str):
        raise OutputError("not text")
    return replacement


class _GuardedRecord(StepRecord):
    message: Message


_GUARDED_STEP = StepFormat(_GuardedRecord)


@dataclass(frozen=True)
class InputGuard:
    checks: list[Callback]

    async def around_run(self, request: RunRequest, proceed: Proceed) -> Any:
        run = this_run()
        passed = await DurableStep(run, _GUARDED_STEP, "guarded").do(partial(self._passed, run, request.message))
        return await proceed(replace(request, message=passed["message"]))

    async def _passed(self, run: RunContext, message: Message) -> _GuardedRecord:
        if not message.parts:
            raise ResumeError(
                f"The run {run.id!r} stopped before its message was stored. Make the call again with its id."
            )
        if (text := await _checked(run, self.checks, message.text, _text)) != message.text:
            message = Message.user(text, *message.media)
        return {"message": message, "usage": total(run.transcript.usages)}  # So far, only judges have used any.


@dataclass
class _Rejections:
    """Only the provider is shown these, so they are kept here and not by the loop."""

    exchanges: dict[int, list[Message]] = field(default_factory=dict)
    """By how many of the turn's own messages came before."""
    count: int = 0


@dataclass(frozen=True, eq=False)
class OutputGuard:
    checks: list[Callback]
    output: Output | None
    retries: int

    async def around_model(self, request: Request, proceed: Proceed) -> ModelReply:
        run = this_run()
        rejections: _Rejections = run.notes.setdefault(self, _Rejections())
        messages = list(request.messages)
        ends = len(messages) - len(run.transcript.messages)
        for position, exchange in reversed(rejections.exchanges.items()):
            messages[ends + position : ends + position] = exchange
        unshown = [message for exchange in rejections.exchanges.values() for message in exchange]
        reply: ModelReply = await proceed(
            replace(request, messages=messages, stream=False, held_back=True, unshown=unshown)
        )
        text = request.answer_in(reply.message)
        if (
            text is None
            or reply.finish_reason == "continue"
            or (self.output and reply.finish_reason not in ("stop", "tool_calls"))
        ):
            return _without_words(request, reply)
        try:
            value, passed = await self.passed(run, text)
        except (Reprompt, OutputError) as objection:
            rejections.count += 1
            if rejections.count > self.retries:
                kind = GuardrailError if isinstance(objection, Reprompt) else OutputError
                error = kind(f"{run.call.name}: no reply passed in {rejections.count} attempts. Raise output_retries.")
            else:
                feedback = (
                    str(objection) if isinstance(objection, Reprompt) else prompts.INVALID.format(errors=objection)
                )
                rejections.exchanges.setdefault(len(run.transcript.messages), []).extend(
                    [Message.assistant(text), Message.user(feedback)]
                )
                error = AskAgain("A reply did not pass the output guardrails.", rejections.count)
        else:
            message = Message.assistant(passed, *reply.message.media)
            events = () if not self.output and passed != text else reply.events  # A citation may quote the reply.
            parsed = (value,) if self.output or (text.strip() and not passed.strip()) else None
            return replace(reply, message=message, raw=None, logprobs=None, events=events, parsed=parsed)
        raise error  # Out here, with no link to an objection that may quote the reply.

    async def around_tool(self, call: ToolCall, proceed: Proceed) -> Any:
        run, output = this_run(), self.output
        if call.name not in run.notes.get(ToolRunner, ()):
            return await proceed(call)
        with hidden():  # The tool may be a service, whose stream would be the answer.
            result: Message = await proceed(call)
        if result.is_error:
            return replace(result)  # A copy, so that a value that was too large to tell is not the answer either.
        try:
            if isinstance(output, TypedOutput):
                textual = _Textual(output.as_text, output.parse)
                value = await _checked(run, self.checks, output.coerce(result.text), output.coerce, textual)
                passed = output.as_text(value)
            else:
                _, passed = await self.passed(run, result.text)
        except (Reprompt, OutputError) as objection:
            kind = GuardrailError if isinstance(objection, Reprompt) else OutputError
        else:
            return result if passed == result.text else Message.tool(call.id, passed)
        raise kind(
            f"{run.call.name}: the result of the return_direct tool {call.name} did not pass, and no model wrote it "
            "that could try again. Mend the tool, or have the guardrail return a replacement."
        )

    async def passed(self, run: RunContext, text: str) -> tuple[Any, str]:
        """The value that has passed, and its text. That is written anew, as a guardrail sees nothing around a value."""
        output = self.output
        if output is None:
            return (passed := await _checked(run, self.checks, text, _text)), passed
        fixes: list[Fix] = []
        parsed = await run.apart(partial(output.parse, text, fixes), output.calls_users)
        run.events.emit_repair(fixes, run.origin)
        if isinstance(output, TypedOutput):
            value = await _checked(run, self.checks, parsed, output.coerce, _Textual(output.as_text, output.parse))
            return value, output.as_reply(value)
        texts = [(parsed, text)]  # The text that each of the parser's values was made from.

        def parse(replacement: str) -> Any:
            texts.append((value := output.parse(replacement), replacement))
            return value

        def text_of(value: object) -> str:
            return texts[-1][1] if value is texts[-1][0] else as_text(value)

        value = await _checked(run, self.checks, parsed, lambda replacement: replacement, _Textual(text_of, parse))
        return value, text_of(value)


def _without_words(request: Request, reply: ModelReply) -> ModelReply:
    """For a reply that is no answer: no guardrail has seen what it says, so nobody else may."""
    parts = tuple(
        part
        for part in reply.message.parts
        if not isinstance(part, Text)
        and not (isinstance(part, ToolCall) and request.answer_in(Message.assistant(part)) is not None)
    )
    return replace(reply, message=replace(reply.message, parts=parts), raw=None, logprobs=None)
