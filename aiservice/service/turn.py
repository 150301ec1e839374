"""One call of a service method: its plan, and its turn in a conversation."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from aiservice.chat.config import LoopConfig
from aiservice.chat.intercepted import intercepted
from aiservice.chat.loop import Loop
from aiservice.chat.model import ChatModel, resolve_model
from aiservice.chat.model_choice import ModelChoice
from aiservice.core.documents import Document, Hit, as_stored
from aiservice.core.errors import DefinitionError, LimitError, Paused, ProviderError, ResumeError, StoreError
from aiservice.core.ids import Session
from aiservice.core.jsontext import as_text, decode, mend_surrogates
from aiservice.core.messages import Message
from aiservice.core.model import Settings
from aiservice.core.store import Lease
from aiservice.core.threads import shielded
from aiservice.core.usage import total
from aiservice.memory import prompts
from aiservice.memory.log import ConversationLog, delete_conversation
from aiservice.memory.turns import BEGIN_STEP, WHOLE_TURN, BeginRecord, WholeTurnRecord
from aiservice.memory.windows import Past, Turns, Window
from aiservice.runtime.call import new_id
from aiservice.runtime.context import RunContext
from aiservice.runtime.journal.journal import Journal
from aiservice.runtime.journal.records import BARE_STEP, StepFormat, StepRecord
from aiservice.runtime.journal.steps import DurableStep
from aiservice.runtime.journal.storage import RunStorage
from aiservice.runtime.values import plain_data
from aiservice.service.prompt import Prompt
from aiservice.service.returns import Returns
from aiservice.tools.callback import Callback
from aiservice.tools.toolbox import RunTools, Toolbox

_log = logging.getLogger("aiservice")

_MOST_WINDOWS = 4
"""A `memory=` function may give each turn a window of another size."""


class _HistoryRecord(StepRecord):
    history: Turns


_HISTORY_STEP = StepFormat(_HistoryRecord)


class Answerer(Protocol):
    """The tool loop, or what stands in its place."""

    tools_ran: bool

    async def answer(self, system: list[Message], history: Turns, running: Sequence[Message]) -> Any: ...


@dataclass(frozen=True, slots=True)
class MemoryPlan:
    parameter: str | None
    """None where the service has one conversation in each scope."""
    window: Window | Callback


@dataclass(frozen=True, slots=True)
class MethodPlan:
    """All that is known of a method before it is called."""

    model: ChatModel | ModelChoice | None
    """None only for a team that needs none."""
    settings: Settings
    config: LoopConfig
    prompt: Prompt
    toolbox: Toolbox
    returns: Returns
    storage: RunStorage
    memory: MemoryPlan | None
    siblings_can_pause: bool
    """If no method of the service has a tool, no turn need ask whether another is waiting."""
    answerer: Callable[["MethodPlan", RunContext, RunTools], Answerer] | None = None
    """Answers in place of the tool loop, as a team does."""
    agent: str | None = None


async def run_turn(
    plan: MethodPlan, session: Session, rendered: tuple[list[Message], Message] | None, run: RunContext
) -> Any:
    try:
        run_tools = None if rendered else await plan.toolbox.equip(run)
        system, user = rendered or plan.prompt.render(run.call.arguments, run_tools.schemas if run_tools else ())
        if plan.prompt.system_function:
            system = await plan.prompt.system_function.before(system, run)
        return await intercepted(
            run, plan.config.interceptors, user, partial(_answer, plan, session, run, run_tools, system, user.text)
        )
    except (Exception, asyncio.CancelledError):
        is_logged = run.owns_journal and run.journal and run.journal.log and not run.journal.past.finished
        if plan.memory and is_logged and _OpenTurn not in run.notes:
            with shielded(), suppress(StoreError):
                log = ConversationLog(plan.storage, run.call.options.scope, session)
                await log.note_unbegun(run.id, run.call.options.turn_id)
        raise


async def _answer(
    plan: MethodPlan,
    session: Session,
    run: RunContext,
    run_tools: RunTools | None,
    system: list[Message],
    rendered_text: str,
    user: Message,
) -> Any:
    options, storage, journal = run.call.options, plan.storage, run.journal
    assert journal is not None
    run.transcript.question = user.text
    run_tools = run_tools or await plan.toolbox.equip(run)
    model: Any = options.model or plan.model
    run.notes[ChatModel] = model = await model.model_for(run) if isinstance(model, ModelChoice) else model
    loop: Answerer
    if plan.answerer:
        loop = plan.answerer(plan, run, run_tools)
    else:
        loop = Loop(run, model, plan.settings | options.settings, plan.config, run_tools)
    history = await _clients_history(run) if options.history or journal.durable else None
    if plan.memory is None or history is not None:
        await journal.record()
        run.transcript.messages[:] = [user]
        value = await loop.answer(system, history or [], [user])
    else:
        run.transcript.session, run.transcript.has_memory = session or None, True
        # A replay waits for no store, or it would fall behind the branches beside it.
        begin, stored = DurableStep(run, BEGIN_STEP, "begin"), DurableStep(run, BARE_STEP, "stored")
        if plan.siblings_can_pause and not stored.record:
            await _tell_of_waiting_runs(storage, session, run, run_tools)
        notice = storage.key("notice", options.scope, session, journal.run_id)
        turn = _OpenTurn(ConversationLog(storage, options.scope, session), run, journal, notice, begin, stored)
        turn.said = _said(plan, run, rendered_text == user.text)
        value = await turn.take(loop, await window_of(plan.memory, run), model, system, user)
    if storage.retain and not journal.is_check:
        await storage.sweep({"run": storage.delete_run, "memory": partial(delete_conversation, storage)})
    return value


def _said(plan: MethodPlan, run: RunContext, is_unchanged: bool) -> str | None:
    """What the caller passed, if the message has more in it than that. Text that a guardrail rewrote is left out."""
    prompt, trusted = plan.prompt, run.call.runnable.trusted_names if run.call.runnable else ()
    if is_plain(plan):
        return None
    passed = [value for name, value in run.call.arguments.items() if name in prompt.in_user and name not in trusted]
    return mend_surrogates("\n".join(value for value in passed if isinstance(value, str))) if is_unchanged else ""


def is_plain(plan: MethodPlan) -> bool:
    """Whether its user messages are just what callers pass, with no template around that."""
    return not plan.prompt.texts[1]


async def _clients_history(run: RunContext) -> Turns | None:
    """The turns that a chat client sent are a step, so that the run is resumed on them."""
    step = DurableStep(run, _HISTORY_STEP, "history", is_optional=True)
    if step.record or run.call.options.history is None:
        return step.record["history"] if step.record else None
    history = await run.call.options.history()
    await step.finish({"history": history})
    return history


@dataclass(slots=True)
class _OpenTurn:
    """Holds the conversation while the answer is made, and then writes the turn to it once."""

    conversation: ConversationLog
    run: RunContext
    journal: Journal
    notice: str
    begin: DurableStep[BeginRecord]
    stored: DurableStep[StepRecord]
    said: str | None = None
    was_cleared: bool = False
    """The conversation was cleared or rewound since this turn began. The answer then stays out of memory."""

    async def take(self, loop: Answerer, window: Window, model: ChatModel, system: list[Message], user: Message) -> Any:
        run, journal = self.run, self.journal
        began = self.begin.record
        user = began["message"] if began else user
        run.transcript.messages[:] = [user]
        if self.stored.record or journal.is_check:
            return await loop.answer(system, [], [user])

        async with self.conversation.turn(run) as lease:
            if given := None if began else run.call.options.turn_id:
                await self._make_way_for(given, lease)
            id, end = (began["turn"], began["end"]) if began else (given or new_id(), lease.length)
            if began and not (run.owns_journal or await self.conversation.has_begun(id, end)):
                self.was_cleared, end = True, 0
            elif began and lease.length > end + 1:
                self.was_cleared = await self.conversation.is_rewound_past(id, end)
            past = Past(self.conversation, min(end, lease.length), None if began else partial(_summarise, model))
            history = await window.view(past, [user])
            if await self.conversation.expire(lease):  # After the window, which has read the record that says so.
                history, end = [], 0
            if not began:
                if self._is_linked_first:
                    await self._link_run(id, lease)
                await self.begin.finish({"message": user, "turn": id, "end": end, "said": self.said})
            try:
                value = await loop.answer(system, history, [user])
            except BaseException as error:
                await self._interrupted(error, loop.tools_ran, id, lease)
                raise
            await self._store(id, lease)
            await self.stored.finish({})
            return value

    async def _make_way_for(self, turn_id: str, lease: Lease) -> None:
        """A turn that a chat client sends again takes the place of the earlier one, and of all after that."""
        position = await self.conversation.position_of(turn_id)
        if not self.run.call.options.is_new_turn:
            position = await self.conversation.position_of_unbegun(turn_id) if position is None else position
            if position is not None:
                await self.conversation.rewind(position, lease)
        elif position is not None and self.run.id not in await self.conversation.runs():
            raise ResumeError("This message has been sent before. Resume its stream, or regenerate.")

    async def _interrupted(self, error: BaseException, tools_ran: bool, id: str, lease: Lease) -> None:
        if self.run.step.halted and not self.was_cleared:
            if self.journal.storage.store is self.conversation.storage.store:
                self.journal.notices.add(self.notice)
                if self.journal.log and (tools_ran or self.run.transcript.replayed_tools):
                    so_far = decode(WHOLE_TURN.encode(self._record(id)))
                    self.journal.if_cancelled.setdefault(self.conversation.key, []).append(so_far)
            if not self._is_linked_first:
                await self._link_run(id, lease)
        # Tools had their effects, which later turns must know of even if this one is never finished.
        is_left = self.journal.refusal or (isinstance(error, StoreError) and self.journal.durable)
        if tools_ran and not (isinstance(error, Paused) or is_left):
            await self._store(id, lease)

    @property
    def _is_linked_first(self) -> bool:
        """Whether the run is in the store from its start, and not only once it pauses."""
        return self.journal.durable or (self.journal.log is not None and self.run.owns_journal)

    def _record(self, id: str) -> WholeTurnRecord:
        run, said = self.run, self.run.transcript
        turn = WholeTurnRecord(messages=said.messages, turn=id, run_id=self.journal.run_id, said=self.said)
        turn["method"], turn["model"], turn["usage"] = run.call.name, said.model, total(said.usages)
        if starts := self.conversation.starts:
            turn["starts"] = dict([*starts.items()][-_MOST_WINDOWS:])
        if sources := run.result(None).sources:
            turn["sources"] = list(map(_storable, as_stored(sources)))
        return turn

    async def _store(self, id: str, lease: Lease) -> None:
        if not self.was_cleared:
            trusted = self.run.trusted_arguments() if self.conversation.storage.followers else {}
            await self.conversation.append([self._record(id)], lease, trusted)

    async def _link_run(self, id: str, lease: Lease) -> None:
        """Let `clear()` find the turn's run or, if the turn is within another run, let that see the clearing."""
        link = WholeTurnRecord(messages=[], begun=id)
        if self.run.owns_journal:
            link = WholeTurnRecord(messages=[], run=self.journal.run_id, asks=id, method=self.run.call.name)
        await self.conversation.append([link], lease)
        self.run.notes[_OpenTurn] = True


def _storable(hit: Hit) -> Hit:
    """A retriever of the user's own may put anything in a document's metadata."""
    text, id = mend_surrogates(hit.text), str(hit.document.id)
    return Hit(Document(text, id, plain_data(hit.document.metadata) or {}), float(hit.score))


async def _tell_of_waiting_runs(storage: RunStorage, session: Session, run: RunContext, run_tools: RunTools) -> None:
    waiting = await storage.waiting(storage.key("notice", run.call.options.scope, session))
    lines = [
        prompts.FOR_ANSWER.format(question=request.question)
        if request.question
        else prompts.FOR_APPROVAL.format(tool=request.tool, arguments=as_text(request.arguments))
        for other in waiting
        if not (run.journal and other.run_id == run.journal.run_id)
        for request in other.requests
    ]
    if lines:
        run_tools.notes.append(prompts.WAITING.format(requests="\n".join(lines)))


async def window_of(memory: MemoryPlan, run: RunContext) -> Window:
    if not isinstance(memory.window, Callback):
        return memory.window
    window = await memory.window(run, run.call.arguments[memory.parameter] if memory.parameter else None)
    if not isinstance(window, Window):
        raise DefinitionError(f"{run.call.name}: the memory= function returned {window!r}. Return a MessageWindow.")
    return window


async def _summarise(own: ChatModel, model: ChatModel | str | None, instructions: str, text: str) -> str | None:
    try:
        result = await resolve_model(model or own, "Summary").acall(text, system=instructions, tool_choice=None)
    except (ProviderError, LimitError) as error:
        _log.warning("A summary failed, and will be tried again at the next turn: %s", error)
        return None
    return result.text.strip() if result.finish_reason == "stop" else None
