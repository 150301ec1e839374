"""One run of a call: where it stands among other runs, whom it trusts, and what it has done so far."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, nullcontext
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from typing import Any, TypeVar

from aiservice.core.ceilings import ceilings
from aiservice.core.documents import Grounded
from aiservice.core.errors import Cancelled, DefinitionError
from aiservice.core.events import Origin, ResponseEnd, UsageEvent
from aiservice.core.ids import Session
from aiservice.core.logprobs import TokenLogprob
from aiservice.core.messages import Message, ToolCall
from aiservice.core.model import ModelReply
from aiservice.core.result import Result, Span
from aiservice.core.store import store_key
from aiservice.core.usage import Usage, total
from aiservice.runtime.call import NO_OPTIONS, OPTIONS, Call
from aiservice.runtime.events import EventSink
from aiservice.runtime.frames import FRAME, Frame, Step, Visibility, enclosing_run
from aiservice.runtime.interceptors import EVERYWHERE
from aiservice.runtime.journal.identity import CallArguments
from aiservice.runtime.journal.journal import Journal
from aiservice.runtime.sync.bridge import is_bridge
from aiservice.runtime.sync.channel import Channel, SafePoint
from aiservice.runtime.sync.threads import ThreadCall, tool_threads
from aiservice.runtime.values import MISSING

T = TypeVar("T")


@dataclass(slots=True)
class Transcript:
    """What a run has said and used so far. Its `Result` is made of this."""

    question: str = ""
    messages: list[Message] = field(default_factory=list)
    tool_calls: list[ToolCall] = field(default_factory=list)
    message: Message = Message("assistant", ())  # noqa: RUF009
    """The last reply. The next four fields are about it."""
    finish_reason: str = "stop"
    raw: Any = None
    model: str | None = None
    logprobs: Sequence[TokenLogprob] | None = None
    session: Session | None = None
    has_memory: bool = False
    state: Any = None
    usages: list[Usage] = field(default_factory=list)
    grounded: list[Grounded] = field(default_factory=list)
    replayed_tools: int = 0
    """How many tool calls of earlier attempts the run and its nested runs have passed over."""

    def end_with(self, reply: ModelReply | Result[Any]) -> None:
        self.message, self.finish_reason = reply.message, reply.finish_reason
        self.raw, self.logprobs = reply.raw, reply.logprobs


class RunContext:
    """What the work of a run is given.

    The run's own fields say where it stands, and are fixed once it has begun. All that the work produces goes to one
    of three parts: `events` for readers, `transcript` for the `Result`, and `journal` for a later attempt.
    """

    def __init__(self, call: Call[Any], channel: Channel[Any] | None, caller: Channel[Any] | None) -> None:
        parent, frame = current_frame()
        self.call, self.parent, self.frame, self.id = call, parent, frame, call.id
        self.caller = caller
        """Leads to the thread that made a sync call, which runs the sync tools."""
        self.path: tuple[str, ...] = (*parent.path, call.name) if parent else (call.name,)
        self.span = frame.span.begin("run", call.name) if frame else Span("run", call.name)
        self.untrusted: Collection[str] = call.untrusted or (frame.models_choice if frame else ())
        """The names of the arguments that a model or a remote caller chose."""
        self.visibility = max(frame.visibility, parent.events.nested) if parent and frame else Visibility.OPEN
        inherited = parent.meta if parent else {}
        self.meta: dict[str, Any] = {**inherited, **call.meta} if call.meta else inherited
        if call.options is not NO_OPTIONS:
            self.meta = self.meta | call.options.as_meta()
        origin = Origin(self.id, self.path, 0, self.meta)
        self.events: EventSink = EventSink(
            call, origin, channel, parent.events if parent else None, bool(self.visibility)
        )
        self.transcript = Transcript()
        self.journal: Journal | None = parent.journal if parent and self.visibility < Visibility.OFF_RECORD else None
        self.owns_journal = call.storage is not None and (self.journal is None or call.options.run_id is not None)
        self.step = self._first_step()
        around = parent.interceptors if parent else EVERYWHERE
        self.interceptors: list[object] = [each for each in around if getattr(each, "reaches_nested_runs", False)]
        self.notes: dict[object, Any] = {}
        """What interceptors and toolsets keep for this run, each under itself or its class."""
        self.quoted_turns: Sequence[str] = parent.quoted_turns if parent else ()
        """See `Request.quoted_turns`."""
        self.leases: list[tuple[int, str]] = []
        """The store's id and the key of each lease that the run holds."""

    def _first_step(self) -> Step:
        call, scope = self.call, self.call.options.scope
        if call.storage and self.owns_journal:
            self.journal = Journal(call.storage, scope, self.id, call.options.run_id is not None, call)
            return Step(self.journal.key)
        if self.frame and self.journal:
            names = call.runnable.step_names(call.storage) if call.runnable else [f".{call.name}"]
            arguments = CallArguments(call.arguments, call.runnable.signature.python if call.runnable else None, scope)
            return self.journal.begin(self.frame.step, names, arguments)
        return Step(store_key(scope, self.id))

    @property
    def origin(self) -> Origin:
        return self.events.origin

    @property
    def ends_with_its_answer(self) -> bool:
        """Whether nothing is done or waited for between the model's answer and the journal's last write."""
        is_alone = not (self.interceptors or self.events.readers or self.transcript.has_memory)
        return is_alone and self.owns_journal and self.call.storage is not None and not self.call.storage.retain

    def lineage(self) -> list["RunContext"]:
        """This run and those around it, from the inside out."""
        return [self, *self.parent.lineage()] if self.parent else [self]

    def trusted_argument(self, name: str, needed_by: str) -> Any:
        """The nearest call's argument of that name, or `MISSING`."""
        for run in self.lineage():
            if name in run.untrusted:
                raise DefinitionError(
                    f"{needed_by} takes {name!r} as Injected, but a model chose that argument of {run.call.name}. "
                    f"Declare it as `{name}: Injected[...]` there too."
                )
            if name in run.call.arguments:
                return run.call.arguments[name]
        return MISSING

    def trusted_arguments(self) -> dict[str, Any]:
        """The arguments of this call and those around it, without any that a model or a remote caller chose."""
        runs = reversed(self.lineage())
        return {name: value for run in runs for name, value in run.call.arguments.items() if name not in run.untrusted}

    def pass_options_on(self) -> None:
        """Let the call's model and settings hold for the calls that its own code makes, as in a workflow or a flow."""
        options = self.call.options
        OPTIONS.set(options.for_nested_calls()._replace(settings=options.settings, model=options.model))

    def count(self, usage: Usage, step: Step | None = None) -> None:
        for run in self.lineage():
            run.transcript.usages.append(usage)
        while step := (step or self.step).parent:
            step.usages.append(usage)

    def timing(self, name: str, step: Step) -> AbstractContextManager[None]:
        """Put the work within on the timeline of the run's log, if it has one."""
        log = self.journal.log if self.journal else None
        return log.timing(self.origin, name, step) if log else nullcontext()

    def pass_up(self, grounded: tuple[Grounded, ...], step: Step | None) -> None:
        """Tell that step, and the steps and runs around it that may hear, what a run within had for sources."""
        self.transcript.grounded += grounded
        while step:
            step.grounded += grounded
            step = None if step is self.step else step.parent
        if self.parent and self.frame and not self.visibility:
            self.parent.pass_up(grounded, self.frame.step)

    def adopt_nested_results(self) -> None:
        """Make what the runs just below this one have said its own, for work that asks no model itself."""
        for event in self.events.log:
            if isinstance(event, ResponseEnd) and len(event.path) == len(self.path) + 1:
                self.transcript.messages += event.result.messages
                self.transcript.tool_calls += event.result.tool_calls
                self.transcript.end_with(event.result)
                self.transcript.model = event.meta.get("model", self.transcript.model)

    async def safe_point(self, after: SafePoint) -> None:
        """Stop here if a reader has asked for that. Nothing is run or remembered that a reader walked away from."""
        await self.events.pace(backlog=0)
        if any(run.events.channel and run.events.channel.stop_after == after for run in self.lineage()):
            if self.journal is None:
                raise Cancelled
            self.step.halt()
            raise self.journal.interruption()

    async def in_thread(
        self,
        function: Callable[[], T],
        *,
        worker: bool = False,
        timeout: float | None = None,
        context: Context | None = None,
        outlasts_cancel: bool = False,
    ) -> T:
        """Run users' sync code on the sync caller's thread, or else on a worker. See `ThreadCall.result`."""
        call = ThreadCall(function, context or copy_context())
        if self.caller is None or self.caller.cancelled or worker or timeout is not None:
            call.start_in(tool_threads(len(self.path)))
            return await call.result(timeout, ceilings.cancelled_tool_seconds, outlasts_cancel)
        self.caller.put(call)
        return await call.result(timeout, None, outlasts_cancel)

    async def apart(self, function: Callable[[], T], calls_users: bool = True, worker: bool = False) -> T:
        """Sync calls share one loop, so users' code that may be slow runs on a thread. Any other loop is theirs."""
        if calls_users and is_bridge(asyncio.get_running_loop()):
            return await self.in_thread(function, worker=worker)
        return function()

    def result(self, value: T) -> Result[T]:
        said = self.transcript
        return Result(
            value,
            said.message,
            said.finish_reason,
            said.raw,
            said.messages,
            said.tool_calls,
            total(said.usages),
            self.events.log[:],
            self.span,
            said.session,
            self.id,
            said.state,
            said.grounded,
            said.logprobs,
        )


def current_frame() -> tuple[RunContext | None, Frame | None]:
    """The run and frame in which new work would start. Nothing starts in what is left of a run that has paused."""
    frame = FRAME.get()
    run = frame.run() if frame else None
    if run and run.events.is_open:
        if frame and frame.saw_pause and run.journal:
            raise run.journal.interruption()
        return run, frame
    if frame and any(step.halted for step in frame.step.lineage()):
        raise Cancelled("The run that started this task has paused. Its work goes on when that is resumed.")
    return None, None  # No run, or a task that has outlived the run which started it.


def this_run() -> RunContext:
    if (run := enclosing_run()) is None:
        raise DefinitionError("There is no run here. Call this from a tool, a node, a workflow or an interceptor.")
    return run


def report_usage(model: str, usage: Usage, counted: Usage | None = None) -> None:
    """Count a request that is no step of the current run, such as one for embeddings, and tell its listeners."""
    if (run := enclosing_run()) and (frame := FRAME.get()):
        run.count(counted or usage, Step("", frame.step))
        run.events.emit_usage([UsageEvent(usage, origin=run.origin._replace(meta={**run.meta, "model": model}))])
