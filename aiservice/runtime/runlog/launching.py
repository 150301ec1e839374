"""Working on runs in the background of this process: those that it starts, and those that it takes over."""

import asyncio
import atexit
import inspect
import logging
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from contextvars import copy_context
from typing import Any, TypeAlias

from aiservice.core.batch_api import IN_BATCH
from aiservice.core.ceilings import ceilings
from aiservice.core.errors import Cancelled, DefinitionError, Paused, ResumeError, StoreError
from aiservice.core.forking import in_forked_child, never_finalise
from aiservice.core.store import Lease, store_key
from aiservice.runtime.call import NO_OPTIONS, OPTIONS, Call, Launch, Options
from aiservice.runtime.callables import is_async
from aiservice.runtime.execute import execute
from aiservice.runtime.frames import FRAME
from aiservice.runtime.journal.records import OPEN
from aiservice.runtime.journal.storage import RunStorage, sibling_key
from aiservice.runtime.journal.stored_run import StoredRun
from aiservice.runtime.runlog.cancelling import end_idle_run, end_if_cancelled, is_cancelled
from aiservice.runtime.runlog.earlier import EarlierAttempts
from aiservice.runtime.runlog.following import FoundRun
from aiservice.runtime.runlog.listing import ListedRun, StoredRuns, found_at, listed
from aiservice.runtime.runnable import Runnable
from aiservice.runtime.sync.bridge import is_bridge
from aiservice.runtime.sync.channel import BLOCKED_LOOPS, run_sync
from aiservice.runtime.sync.threads import THREAD_CALL, settle, to_thread
from aiservice.stores.listing import LONGEST_PAGE, states

Inject: TypeAlias = Callable[[ListedRun], Mapping[str, object] | Awaitable[Mapping[str, object]]]

_log = logging.getLogger("aiservice")

_MESSAGE_IS_LOST = "The run's process ended before its message was stored. Start it again, with its id or another."

_working: set[asyncio.Task[BaseException | None]] = set()


async def launch(call: Call[Any], within: AbstractAsyncContextManager[Any] | None = None) -> None:
    """Work on the call in a task of this loop. This returns once the run is stored, or raises if it cannot be.

    The call's options have a `Launch`. `within` is left when the work has ended.
    """
    order, loop, context = call.options.launch, asyncio.get_running_loop(), copy_context()
    assert order is not None
    begun = order.begun = loop.create_future()

    async def work() -> BaseException | None:
        try:
            async with within or nullcontext():
                with suppress(Paused):  # What it has done so far stands.
                    await execute(call)
        except (Exception, SystemExit, BaseExceptionGroup) as error:
            if begun.done() and not (isinstance(error, Cancelled) or getattr(error, "is_callers_fault", False)):
                _log.error("The started run %s of %s has failed.", call.options.run_id, call.name, exc_info=error)
            return error
        finally:
            if order.lease:
                await order.lease.release()
        return None

    context.run(_leave_caller)
    _working.add(task := loop.create_task(work(), context=context))
    task.add_done_callback(_working.discard)
    await asyncio.wait([begun, task], return_when=asyncio.FIRST_COMPLETED)
    if not begun.done() and (error := task.result()):
        raise error


def _leave_caller() -> None:
    """A started run is no part of whatever run or thread has started it."""
    FRAME.set(None)
    THREAD_CALL.set(None)
    IN_BATCH.set(None)
    BLOCKED_LOOPS.set(())
    OPTIONS.set(NO_OPTIONS)


async def finish_started_runs() -> None:
    """Give this loop's started runs `ceilings.shutdown_seconds` to end. The rest are left for another process."""
    if tasks := [task for task in list(_working) if task.get_loop() is asyncio.get_running_loop()]:
        _, left = await asyncio.wait(tasks, timeout=ceilings.shutdown_seconds)
        for task in left:
            task.cancel()
        await settle(tasks)


@atexit.register
def _finish_at_exit() -> None:
    if any(is_bridge(task.get_loop()) for task in list(_working)):
        run_sync(lambda _: finish_started_runs())


def _after_fork() -> None:
    never_finalise(_working.copy())
    _working.clear()


in_forked_child(_after_fork)


def call_again(runnable: Runnable, stored: StoredRun, options: Options, injected: Mapping[str, object]) -> Call[Any]:
    """The call that goes on with a stored run, for which no caller is at hand."""
    options = stored.options(options.under(runnable.bound))._replace(launch=options.launch)
    bound = stored.arguments(runnable, injected)
    call = runnable.make_call(options, bound.args, bound.kwargs)
    call.untrusted = (stored.call and stored.call.get("untrusted")) or ()
    return call


class Recovery:
    """Finds the started runs whose process has died, in every scope, and takes them over."""

    def __init__(self, runnables: Iterable[Runnable], inject: Inject | None = None) -> None:
        if inject is not None and not callable(inject):
            raise DefinitionError("recover(): inject= takes a function from a listed run to a dict of arguments.")
        self._homes, self._inject = StoredRuns(runnables, "").homes.values(), inject
        self._tried: dict[str, int] = {}
        """The runs that it could not go on with, each with the length that its log had."""

    async def take_over(self) -> list[str]:
        """Returns the ids of the runs that now go on here."""
        taken, tried, self._tried = list[str](), self._tried, {}
        for storage, named in self._homes:
            opened, name = await storage.store.keys(store_key("open")), store_key(storage.name)[:-1]
            keys = [sibling_key(key, "run") for key in opened if key.split("/")[2] == name]
            for page in [keys[start : start + LONGEST_PAGE] for start in range(0, len(keys), LONGEST_PAGE)]:
                for key, state in zip(page, await states(storage.store, page), strict=True):
                    if tried.get(key) == state.length or not state.is_held:
                        self._tried[key] = state.length
                    if not (state.is_held or tried.get(key) == state.length):
                        taken += filter(None, [await self._try(storage, named, key, state.length)])
        return taken

    async def _try(self, storage: RunStorage, named: Mapping[str, Runnable], key: str, length: int) -> str | None:
        try:
            found = await found_at(storage, named, key)
            orders = [OPEN.decode(each) for each in await storage.store.read(sibling_key(key, "open"), 0, 1)]
            if not orders or (length and (found is None or "arguments" in orders[0])):
                return None  # It has ended, or is another program's or an engine's.
            return await self._take(storage, key, length, found)
        except Exception as error:
            if isinstance(error, StoreError):
                del self._tried[key]
            cause = error if isinstance(error, ResumeError | StoreError) else type(error).__name__
            _log.warning("An abandoned run of %s cannot be taken over here: %s", storage.name, cause)
            return None

    async def _take(
        self, storage: RunStorage, key: str, length: int, found: tuple[FoundRun, bytes] | None
    ) -> str | None:
        stored, call, is_lost = None, None, False
        if found:
            run = await listed(*found, "abandoned")
            if found[0].runnable.bound and found[0].runnable.bound.scope not in ("", run.scope):
                return None  # What `with_options` gave one tenant must not serve another.
            stored = await StoredRun(storage, run.scope, run.run_id).load()
            is_lost = found[0].runnable.guards_its_message and not (stored.finished or stored.status)
            if stored.status in (None, "waiting") and not (is_lost or await is_cancelled(storage, key)):
                given = await self._injected(run)
                given = {name: value for name, value in given.items() if name in found[0].runnable.signature.parameters}
                call = call_again(found[0].runnable, stored, NO_OPTIONS._replace(launch=Launch()), given)
        if (lease := await storage.store.lease(key, wait=False)) is None:
            del self._tried[key]
            return None
        try:
            if lease.length != length:  # Another process has been quicker.
                return None
            if call and stored and call.options.launch and not await give_up_if_deadly(stored, lease):
                call.options.launch.lease, lease = lease, None
                await launch(call)
                return stored.run_id
            if await is_cancelled(storage, key):
                await end_if_cancelled(storage, key, lease)
            elif is_lost:
                await end_idle_run(storage, key, lease, "failed", ResumeError(_MESSAGE_IS_LOST))
            await storage.put(sibling_key(key, "open"), None)
            return None
        finally:
            if lease:
                await lease.release()

    async def _injected(self, run: ListedRun) -> Mapping[str, object]:
        if (inject := self._inject) is None:
            return {}
        given = inject(run) if is_async(inject) else await to_thread(lambda: inject(run))
        given = await given if inspect.isawaitable(given) else given
        if not isinstance(given, Mapping):
            raise ResumeError(f"inject= returned a {type(given).__name__}. Return a dict of arguments by name.")
        return given


async def give_up_if_deadly(stored: StoredRun, lease: Lease) -> bool:
    """A run that has taken several processes with it, at the same step, fails."""
    if EarlierAttempts(stored).takeovers < ceilings.takeovers:
        return False
    error = ceilings.passed("takeovers", "The number of processes that have died in one step of the run")
    _log.error("The run %s of %s has failed. %s", stored.run_id, stored.storage.name, error)
    await end_idle_run(stored.storage, stored.key, lease, "failed", error)
    return True
