"""One round of tool calls."""

import asyncio
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NotRequired
from weakref import ref

from pydantic_core import to_jsonable_python

from aiservice.core.ceilings import ceilings
from aiservice.core.errors import Cancelled, DefinitionError, GuardrailError, Paused, StoreError, ToolError
from aiservice.core.events import Fix, Held, ToolResult, ToolStart
from aiservice.core.jsontext import as_text, check_depth, encode, lost_digits
from aiservice.core.messages import Message, ToolCall, exact_arguments
from aiservice.core.pauses import PauseRequest
from aiservice.runtime.codec import UnstorableError
from aiservice.runtime.context import RunContext
from aiservice.runtime.frames import FRAME, Frame, Step
from aiservice.runtime.interceptors import chained
from aiservice.runtime.journal.branches import code_on_this_loop
from aiservice.runtime.journal.records import StepFormat, StepRecord
from aiservice.runtime.journal.steps import DurableStep
from aiservice.runtime.sync.threads import settle
from aiservice.runtime.values import MISSING, holds_secret
from aiservice.tools import prompts
from aiservice.tools.bound import BoundTool
from aiservice.tools.callback import Callback
from aiservice.tools.sharing import explain_wrong_thread

_MOST_NAMES_TOLD = 128


class _ToolRecord(StepRecord):
    message: Message
    arguments: NotRequired[dict[str, Any]]
    """Only a tool that ran has them."""
    unknown: NotRequired[str]
    direct: NotRequired[bool]
    value: NotRequired[Any]


_TOOL_STEP = StepFormat(_ToolRecord)


class _Denied(ToolError):
    """A person has said no."""


@dataclass(slots=True)
class ToolOutcome:
    call: ToolCall
    tool: BoundTool | None
    step: Step
    durable: DurableStep[_ToolRecord] = field(init=False)
    is_denied: bool = False
    is_unknown: bool = False
    announced: bool = False
    started: bool = False
    value: Any = MISSING
    message: Message | None = None

    @property
    def is_direct(self) -> bool:
        return bool(self.tool and self.tool.options.get("return_direct")) and self.value is not MISSING

    @property
    def is_invalid(self) -> bool:
        """The call was answered with an error, though neither the tool nor a person had a say."""
        return self.told().is_error and not (self.started or self.is_denied)

    def replay(self, run: RunContext) -> bool:
        """Take the outcome from an earlier attempt, if that finished it."""
        self.durable = DurableStep(run, _TOOL_STEP, self.step)
        if record := self.durable.record:
            self.message, self.started = record["message"], "arguments" in record
            self.call = replace(self.call, arguments=record.get("arguments", self.call.arguments))
            self.value = record.get("value") if record.get("direct") else MISSING
            for each in run.lineage():
                each.transcript.replayed_tools += self.started
        return record is not None

    def fail(self, text: str) -> None:
        self.message = Message.tool(self.call.id, text, is_error=True)

    def told(self) -> Message:
        """Each call has exactly one result, however the round ended."""
        text = prompts.INTERRUPTED if self.started else prompts.NOT_RUN
        return self.message or Message.tool(self.call.id, text, is_error=True)


class ToolRunner:
    """Runs the tool calls of one run, each as a step of its journal."""

    def __init__(self, run: RunContext, tools: dict[str, BoundTool], on_error: Callback | None) -> None:
        self._run, self._tools, self._on_error = run, tools, on_error
        self._failure: BaseException | None = None
        self._is_format_1 = False
        if run.interceptors:
            run.notes[ToolRunner] = {  # An output guardrail checks what these tools return.
                name for name, each in tools.items() if each.options.get("return_direct") and not each.ends_turn
            }

    def plan(self, calls: list[ToolCall], is_format_1: bool = False) -> list[ToolOutcome]:
        """Calls that were stored in format 1 are read as they were when a person was asked about them."""
        self._is_format_1 = is_format_1
        if len(calls) > ceilings.tool_calls_per_round:
            raise ceilings.passed("tool_calls_per_round", "The number of tool calls in one reply")
        outcomes = []
        for call in calls:
            arguments = encode(call.arguments)
            check_depth(call.malformed or arguments.decode())
            step = self._run.step.child(f"tool {call.name}", arguments)
            outcomes.append(ToolOutcome(replace(call, key=step.key), self._named(call.name), step))
        return outcomes

    def _named(self, name: str) -> BoundTool | None:
        return self._tools.get(name) or next((tool for tool in self._tools.values() if name in tool.was), None)

    async def run(self, outcomes: list[ToolOutcome]) -> None:
        """Fill in the outcomes. A tool's exception, or else a pause, is raised once the others have ended."""
        journal = self._run.journal
        if left := [each for each in outcomes if not each.replay(self._run)]:
            await settle([asyncio.create_task(self._run_lane(lane)) for lane in self._lanes(left) if lane])
        if self._failure is not None:
            raise self._failure
        if journal and self._run.step.halted:
            raise journal.interruption()

    def _lanes(self, outcomes: list[ToolOutcome]) -> list[list[ToolOutcome]]:
        """Each call that may run alongside others has a lane of its own, and the rest share the last."""
        if len(outcomes) == 1:
            return [outcomes]
        called = {each.tool: None for each in outcomes if each.tool}
        live = {tool: tool.live_objects(self._run) for tool in called}
        users = Counter(id for each in outcomes if each.tool for id in live[each.tool])
        free = {tool for tool in called if tool.parallel and all(users[id] == 1 for id in live[tool])}
        alone = [[each] for each in outcomes if each.tool in free]
        return [*alone, [each for each in outcomes if each.tool not in free]]

    async def _run_lane(self, lane: list[ToolOutcome]) -> None:
        run, task = self._run, asyncio.current_task()
        for outcome in lane:
            span = run.span.begin("tool", outcome.call.name)
            chosen = outcome.tool.models_choice(outcome.call) if outcome.tool else ()
            FRAME.set(Frame(ref(run), span, outcome.step, chosen, outcome.call))
            try:
                await self._answer(outcome)
                await self._record(outcome)
                if task and task.cancelling():  # It was held back for a sync tool to finish.
                    raise asyncio.CancelledError
            except BaseException as error:  # Even SystemExit: left to the task, it would stop the loop.
                self._failure = self._failure or error
            span.end(failed=outcome.message is None or outcome.message.is_error)
            if outcome.announced:
                held: Held = "denied" if outcome.is_denied else "waiting" if outcome.step.halted else None
                run.events.emit([ToolResult(outcome.call, outcome.told(), held=held, origin=run.origin)])
            if self._failure is not None:
                return

    async def _answer(self, outcome: ToolOutcome) -> None:
        run, tool = self._run, outcome.tool
        try:
            values = await self._cleared(outcome)
            if values is None or tool is None:
                return
            if run.journal and run.journal.must_admit:
                await run.journal.admit(outcome.step, is_effect=tool.spec.is_wrapped)
            self._announce(outcome)
            await run.events.pace(backlog=0)  # A reader that stops at `tool_start` keeps the tool from running.
            await self._intercepted(outcome, tool, values)
        except Exception as error:
            if run.journal and run.journal.refusal:
                raise run.journal.refusal from None
            if outcome.step.halted:
                return
            if isinstance(error, ToolError):
                told, outcome.is_denied = str(error), isinstance(error, _Denied)
            elif (
                self._on_error
                and outcome.started
                and not isinstance(error, Cancelled | DefinitionError | GuardrailError | Paused | StoreError)
            ):
                told = await self._on_error(run, error, outcome.call)
            else:
                told = None
            if told is None:
                raise
            self._announce(outcome)
            outcome.fail(as_text(told))

    async def _intercepted(self, outcome: ToolOutcome, tool: BoundTool, values: dict[str, Any]) -> None:
        run, returned = self._run, None

        async def call_tool(call: ToolCall) -> Message:
            nonlocal returned
            given = dict(values) if call is outcome.call else tool.values(run, call, [], self._is_format_1)
            if run.journal and not tool.repeatable:
                await run.journal.start(outcome.step)
            outcome.started, outcome.step.code = True, code_on_this_loop()
            is_quiet = tool.yields and self._is_checked_first(call)
            try:
                returned = await tool.run(run, call, given, is_quiet)
            except Exception as error:
                explain_wrong_thread(error, call.name, is_async=tool.spec.is_async)
                raise
            if run.journal and run.journal.refusal:  # The tool has caught it.
                raise run.journal.refusal
            return returned.message

        result = await chained(run.interceptors, "around_tool", call_tool)(outcome.call)
        if returned and result is returned.message:
            outcome.value, outcome.message = returned
        elif isinstance(result, Message):
            outcome.value = MISSING if result.is_error else result.text
            outcome.message = replace(result, role="tool", tool_call_id=outcome.call.id)
        else:
            outcome.value, outcome.message = result, Message.tool(outcome.call.id, as_text(result))

    def _is_checked_first(self, call: ToolCall) -> bool:
        """Whether the tool's result is the answer, which an output guardrail may have to pass before anyone sees it."""
        run = self._run
        return call.name in run.notes.get(ToolRunner, ()) and any(
            hasattr(each, "around_tool") for each in run.interceptors
        )

    def _announce(self, outcome: ToolOutcome) -> None:
        if not outcome.announced:
            outcome.announced = True
            self._run.events.emit([ToolStart(outcome.call, origin=self._run.origin)])

    async def _cleared(self, outcome: ToolOutcome) -> dict[str, Any] | None:
        """The values to call the tool with, or None if the call has to wait. Raises `ToolError` if it may not run."""
        run, journal, call, tool = self._run, self._run.journal, outcome.call, outcome.tool
        if journal and outcome.step.key in journal.past.outcome_unknown and not (tool and tool.repeatable):
            outcome.started = outcome.is_unknown = True
            journal.unknown_tools.append(call.name)
            raise ToolError(prompts.UNKNOWN_OUTCOME)
        if tool is None:
            if journal and journal.past.was_waiting_in(outcome.step.key, journal.answers):
                raise journal.refuse(f"It was waiting in the tool {call.name}, and there is no such tool now.")
            raise ToolError(prompts.UNKNOWN_TOOL.format(name=call.name, known=self._names_near(call.name)))
        fixes: list[Fix] = []
        values = await run.apart(partial(tool.values, run, call, fixes, self._is_format_1), tool.calls_users)
        run.events.emit_repair(fixes, run.origin, call.name)
        # Once a person has been asked, their answer binds this call, whatever the tool's rule has become since.
        id = journal.approvals.get(outcome.step.key, "") if journal else ""
        if tool.approval and not (journal and journal.answers.get(id, {}).get("approved") is False):
            was_asked, id = id, outcome.step.child("approval", tool.approval.fingerprint).key
            if journal and not was_asked:
                journal.stop_if_check(outcome.step)
            if not was_asked and not await tool.approval.is_needed(run, call, values):
                return values
        if not id:
            return values
        if journal is None:
            raise DefinitionError(
                f"{call.name} needs approval, and a direct call cannot be resumed. Use a service or a @workflow."
            )
        if answer := journal.answers.get(id):
            if answer.get("approved") is not True:
                raise _Denied(prompts.DENIED.format(reason=answer.get("reason", "")).strip())
            try:
                approved = replace(call, arguments=answer["arguments"], written=answer.get("written", call.written))
                values = tool.values(run, approved, [], self._is_format_1)
                outcome.call = approved
                return values
            except ToolError as error:
                faults = str(error).removesuffix(prompts.CALL_AGAIN.format(name=call.name))  # That is for a model.
                journal.misfits[id] = (
                    f"The approved arguments do not fit {call.name}. {faults.rstrip()}\n"
                    "They replace all of the model's. To change only some, pass Approve(request.arguments | changes)."
                )
        journal.approvals[outcome.step.key], written = id, lost_digits(exact_arguments(call)[0])
        journal.ask(outcome.step, PauseRequest(id, call.name, call.arguments, written=written))
        return None

    def _names_near(self, name: str) -> str:
        from difflib import get_close_matches

        names = list(self._tools)
        return ", ".join(names if len(names) <= _MOST_NAMES_TOLD else get_close_matches(name, names, 10, 0)) or "none"

    async def _record(self, outcome: ToolOutcome) -> None:
        if (journal := self._run.journal) is None:
            return
        if outcome.step.halted:
            outcome.value, outcome.message = MISSING, None
            if outcome.started:
                outcome.fail(prompts.WAITING)
                await journal.unstart(outcome.step)
            return
        record = _ToolRecord(message=outcome.told())
        if outcome.started:
            record["arguments"] = outcome.call.arguments
        if outcome.is_unknown:
            record["unknown"] = outcome.call.name
        if outcome.is_direct and holds_secret(outcome.value):
            secret = UnstorableError(f"The result of {outcome.call.name} holds a secret. Leave that out.")
            await outcome.durable.finish(secret)
            return
        if outcome.is_direct:
            record["direct"], record["value"] = True, to_jsonable_python(outcome.value, fallback=lambda _: None)
        await outcome.durable.finish(record)
