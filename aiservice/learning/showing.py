"""The interceptor that puts examples in a request, or answers in the model's place.

It stands inside the guardrails and outside the cache. So it embeds only what the input guardrails have passed, its
answers meet the output guardrails, and a cached reply is for the very examples that were shown. Memory never has them.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from aiservice.chat.intercepted import RunRequest
from aiservice.core.decision import Decision
from aiservice.core.messages import Message, with_instruction
from aiservice.core.model import DRY_RUN, ModelReply, Request
from aiservice.learning import prompts
from aiservice.learning.pool import ExamplePool, ShownExample, group_of
from aiservice.runtime.call import Call
from aiservice.runtime.context import RunContext, this_run
from aiservice.runtime.interceptors import Proceed
from aiservice.runtime.journal.records import StepFormat, StepRecord
from aiservice.runtime.journal.steps import DurableStep
from aiservice.runtime.values import Withheld


class _DecidedRecord(StepRecord):
    answer: str
    confidence: float | None


_DECIDED_STEP = StepFormat(_DecidedRecord)


@dataclass
class _Asked:
    message: Message
    step: DurableStep[_DecidedRecord]
    shown: list[ShownExample] | None = None


@dataclass(eq=False)
class ShowExamples:
    pool: ExamplePool
    guarded: Collection[str]
    """The arguments whose text a guardrail or an interceptor may take out of the message."""

    async def around_run(self, request: RunRequest, proceed: Proceed) -> Any:
        run, pool = this_run(), self.pool
        step = DurableStep(run, _DECIDED_STEP, "decided", is_optional=True)
        run.notes[self] = _Asked(request.message, step)
        if record := step.record:
            for label in (label for label in pool.labels if pool.answer_of(label) == record["answer"]):
                run.notes[Decision] = Decision(label, record["confidence"], "examples")
        return await proceed(request)

    async def around_model(self, request: Request, proceed: Proceed) -> Any:
        run = this_run()
        asked: _Asked = run.notes[self]
        said = [message for message in request.messages if message.role != "system"]
        if len(said) > 1:
            run.notes.pop(Decision, None)  # A guardrail has turned the examples' answer down.
        # The examples say nothing of what went before in a conversation, or of what is attached.
        may_answer = len(said) == 1 and not (asked.message.media or DRY_RUN.get())
        if asked.shown is None:
            text, without = self._query(run, asked.message)
            chosen = run.notes.get(Decision) if may_answer else None
            chosen = (
                await self.pool.choose(text, without, may_answer, run.call.options.scope) if chosen is None else chosen
            )
            if isinstance(chosen, Decision):
                answer = self.pool.answer_of(chosen.value)
                if not asked.step.record:
                    await asked.step.finish({"answer": answer, "confidence": chosen.confidence})
                run.notes[Decision] = chosen
                return ModelReply(Message.assistant(answer))
            asked.shown = chosen
        return await proceed(self._with_examples(request, asked.shown, asked.message))

    def _query(self, run: RunContext, message: Message) -> tuple[str, set[str]]:
        """The text to compare the examples with, and the groups that an eval keeps out."""
        arguments, inputs = run.call.arguments, self.pool.inputs
        is_known = not any(isinstance(each, Withheld) for each in arguments.values())
        own = inputs.text(arguments) if is_known else message.text
        scored = [each.call for each in run.lineage() if each.call.options.is_scored]
        without = {group_of(own), *self.pool.groups_in(map(_untrusted_arguments, scored))} if scored else set()
        texts = inputs.texts(arguments) if is_known and self.guarded else {}
        is_unchanged = all(text in message.text for name, text in texts.items() if name in self.guarded)
        return own if is_unchanged else message.text, without

    def _with_examples(self, request: Request, shown: list[ShownExample], asked: Message) -> Request:
        """What is the same for all calls goes in the system message, and what differs as late as it can."""
        messages = list(request.messages)
        if not shown:
            return request
        if self.pool.is_fixed:
            return replace(request, messages=with_instruction(messages, _block(shown)))
        users = [place for place, message in enumerate(messages) if message.role == "user"]
        place = next((place for place in reversed(users) if messages[place].text.endswith(asked.text)), users[-1])
        if place == users[0] and len(request.tools) <= request.choice_is_ours:
            turns = [(Message.user(each.text), Message.assistant(each.answer)) for each in shown]
            messages[place:place] = [message for turn in turns for message in turn]
            return replace(request, messages=messages, has_example_turns=True)
        # As turns, they would pass for part of the conversation, and teach the model to do without its tools.
        messages[place] = Message.user(f"{_block(shown)}\n\n", *messages[place].parts)
        return replace(request, messages=messages, has_passing_parts=True)


def _untrusted_arguments(call: Call[Any]) -> dict[str, Any]:
    trusted = call.runnable.trusted_names if call.runnable else ()
    return {name: value for name, value in call.arguments.items() if name not in trusted}


def _block(shown: list[ShownExample]) -> str:
    framed = (prompts.EXAMPLE.format(input=_escaped(each.text), answer=_escaped(each.answer)) for each in shown)
    return "\n".join([prompts.HEADING, *framed])


def _escaped(text: str) -> str:
    """An example must not be able to end its own frame."""
    return re.sub(r"(?i)<(?=/?(example|input|answer)\b)", "&lt;", text)
