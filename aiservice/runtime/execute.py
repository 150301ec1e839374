"""Running a call: the events that frame it, its journal, and the wait of a sync caller."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, ExitStack, contextmanager
from functools import partial
from typing import Any, TypeVar
from weakref import ref

from aiservice.core.batch_api import IN_BATCH
from aiservice.core.ceilings import ceilings
from aiservice.core.documents import Grounded, found_by, texts_in
from aiservice.core.errors import AiServiceError, Cancelled, DefinitionError, LimitError, Paused, ResumeError
from aiservice.core.events import ErrorEvent, PausedEvent, ResponseEnd, ResponseStart
from aiservice.core.result import Result
from aiservice.core.usage import total
from aiservice.runtime.call import NO_OPTIONS, OPTIONS, Call
from aiservice.runtime.chunks import TextChunks
from aiservice.runtime.context import RunContext
from aiservice.runtime.frames import FRAME, Frame, enclosing_run, note_pause
from aiservice.runtime.journal.journal import Journal
from aiservice.runtime.journal.steps import kept_value, with_kept_chunks
from aiservice.runtime.journal.stored_run import Unchecked
from aiservice.runtime.sync.channel import Channel, run_sync
from aiservice.runtime.sync.threads import THREAD_CALL

T = TypeVar("T")


async def execute(
    call: Call[T], channel: Channel[Any] | None = None, caller: Channel[Any] | None = None, in_line: bool = False
) -> Result[T]:
    """Run a call in this task, between its `response_start` and its `response_end`, `paused` or `error`.

    `in_line` says that the task is not users', so that no pause beside it will cancel it.
    """
    run = RunContext(call, channel, caller)
    events, thread_call, task = run.events, THREAD_CALL.get(), asyncio.current_task()
    tokens: list[Any] = [FRAME.set(Frame(ref(run), run.span, run.step))]
    if OPTIONS.get() is not NO_OPTIONS or call.options is not NO_OPTIONS:
        tokens.append(OPTIONS.set(call.options.for_nested_calls()))
    if thread_call and task:
        tokens.append(THREAD_CALL.set(None))
        thread_call.nested.add(task)
    events.emit([ResponseStart(origin=events.origin)])
    try:
        if (channel and channel.cancelled) or (thread_call and thread_call.cancelled):
            raise asyncio.CancelledError
        if run.frame:
            _check_nested(run, run.frame)
        if run.journal and run.owns_journal:
            value: T = await _journalled(run, run.journal)
        elif run.journal:
            value = await _nested(run, run.journal, in_line)
        else:
            value = await call.work(run)
        if events.chunks:
            events.emit_output(events.chunks.finish(value))
        result = run.result(value)
        if events.outer and run.parent and run.frame and (hits := found_by(run.id, events.log)):
            run.parent.pass_up((Grounded(texts_in(value) or result.text, hits),), run.frame.step)
        run.span.usage = result.usage
        run.span.end()
        events.emit([ResponseEnd(result, origin=events.origin)])
        return result
    except BaseException as error:
        _report(run, error)
        if events.recorder:
            events.recorder.failure = error
        raise
    finally:
        events.is_open = False
        if thread_call and task:
            thread_call.nested.discard(task)
        for token in tokens:
            token.var.reset(token)
        if run.step.halted:
            note_pause()
        try:
            if events.recorder:
                await events.recorder.close()
        finally:
            if events.listeners:
                await events.listeners.finish()


def _check_nested(run: RunContext, frame: Frame) -> None:
    call = run.call
    if len(run.path) > ceilings.nested_runs:
        raise ceilings.passed("nested_runs", f"The nesting of runs in {call.name}")
    # A wrapper that hides what it wraps must not hand a model the choice of a user or a conversation.
    for name in frame.models_choice if frame.tool else ():
        if call.runnable and name in call.runnable.trusted_names and name in call.arguments:
            raise DefinitionError(
                f"A model chose {name!r}, which {call.name} trusts. "
                f"Declare it as `{name}: Injected[...]` in the tool that passes it on."
            )


async def _nested(run: RunContext, journal: Journal, in_line: bool) -> Any:
    """Do the work of a run that is a step of another's journal."""
    call, events, is_users = run.call, run.events, bool(run.step.parent and run.step.parent.code)
    work: Callable[[], Awaitable[Any]] = partial(call.work, run)
    if is_users and events.channel and type(events.chunks) is TextChunks:
        work = partial(with_kept_chunks, run, journal, events.chunks)
    value = await journal.branch(run.step, work, False, in_line, is_awaited=events.channel is None)
    return kept_value(run, journal, call.codec, value) if call.codec and is_users else value


async def _journalled(run: RunContext, journal: Journal) -> Any:
    """Do the work of the run that owns the journal. Its lease is held until the store says how the attempt ended."""
    async with AsyncExitStack() as own:
        held = own
        if journal.durable:
            await journal.open(run, held)
        if journal.keeps_log:
            from aiservice.runtime.runlog.recorder import Recorder

            held = await Recorder(run, journal).begin(own)
        try:
            value = await (journal.log.unless_cancelled(run.call.work) if journal.log else run.call.work(run))
            if journal.refusal:
                raise journal.refusal
        except (Exception, KeyboardInterrupt, SystemExit, BaseExceptionGroup) as error:
            if run.step.halted or isinstance(journal.refusal, ResumeError):
                await journal.settle()
            if run.step.halted and not (journal.refusal or journal.is_check):
                await journal.suspend(run, held)
                if isinstance(error, Paused | Cancelled):  # Other branches may have added requests since.
                    raise journal.interruption() from None
            elif journal.durable and isinstance(error, Exception):
                await journal.fail(run, journal.refusal or error)
                if journal.refusal and journal.refusal is not error:
                    raise journal.refusal from None
                if journal.is_unchecked and isinstance(error, Paused | Cancelled):
                    raise Unchecked(
                        "It waits within a step, a tool or a node, whose code a check does not run."
                    ) from None
            raise
        except asyncio.CancelledError:
            await journal.end_early(run, "cancelled")
            raise
        if journal.durable:
            await journal.complete(run)
        return value


def _report(run: RunContext, error: BaseException) -> None:
    run.span.end(failed=not isinstance(error, Paused))
    if isinstance(error, LimitError):
        error.result = run.result(None)
    shown = Cancelled() if isinstance(error, asyncio.CancelledError) else error
    if isinstance(shown, AiServiceError):
        shown.usage = vars(error)["usage"] = total(run.transcript.usages)
    if isinstance(error, Paused):
        run.events.emit([PausedEvent(error.requests, usage=error.usage, origin=run.origin)])
    else:
        run.events.emit([ErrorEvent(shown, origin=run.origin)])


def execute_sync(call: Call[T]) -> Result[T]:
    if FRAME.get() is None:
        return run_sync(lambda channel: execute(call, channel, channel))
    with waiting_for_nested_run():
        return run_sync(lambda channel: execute(call, channel, channel))


@contextmanager
def waiting_for_nested_run() -> Iterator[None]:
    """Enclosing streams that are read on this thread cannot be read meanwhile."""
    around = enclosing_run()
    if IN_BATCH.get() and (call := THREAD_CALL.get()):
        call.leave_pool()
    with ExitStack() as stack:
        for reader in around.events.readers if around else ():
            if reader.reader_thread == threading.get_ident():
                stack.enter_context(reader.reader_blocked())
        try:
            yield
        except (Paused, Cancelled):
            note_pause()
            raise
