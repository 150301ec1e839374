"""Runs that outlive their callers: `start`, `attach` and `feedback`."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from functools import cache
from typing import Any, TypeVar, overload

from aiservice.core.errors import ResumeError, StoreError, require_extra
from aiservice.core.result import Result
from aiservice.runtime.call import OPTIONS, Call, Launch, new_id
from aiservice.runtime.callables import call_of
from aiservice.runtime.frames import FRAME
from aiservice.runtime.journal.resume import stored_runnable
from aiservice.runtime.journal.stored_run import StoredRun
from aiservice.runtime.runlog.attached import AttachedRun
from aiservice.runtime.runlog.launching import launch
from aiservice.runtime.runnable import Runnable
from aiservice.runtime.sync.channel import run_sync
from aiservice.service.services import runs_of
from aiservice.stores.listing import states
from aiservice.workflows import step

T = TypeVar("T")


def start(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> str:
    """Store a call of a service method, an agent, a flow or a workflow, work on it in the background, and give its id.

    With `engine=`, the address of a Temporal server or a client of one, a worker of that does the work.

    The run's result is the method's own, before any decorator of yours has changed it. A workflow that is replayed
    gets the id of the run that it started before.
    """
    starting = astart(function, *args, **kwargs)
    return run_sync(lambda _: starting)


def astart(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Coroutine[Any, Any, str]:
    """`start`, to await. The run works on this event loop."""
    # Not `async def`: the options that count are those around the call, wherever it is awaited.
    runnable = stored_runnable(function, "start")
    given = runnable.options
    engine = given.engine if "engine" in runnable.signature.parameters else kwargs.pop("engine", given.engine)
    run_id = given.run_id or (_id_step() if FRAME.get() else new_id)()
    options = OPTIONS.get()._replace(run_id=run_id, launch=Launch())
    call = call_of(function, options, *_as_stored(runnable, args, kwargs))
    if start_there := getattr(runs_of([runnable]), "start", None):
        starting: Coroutine[Any, Any, str] = start_there(call, engine)
        return starting
    return begin(runnable, call, engine, is_new=not (given.run_id or FRAME.get()))


def _as_stored(
    runnable: Runnable, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> tuple[Sequence[Any], Mapping[str, Any]]:
    """The caller goes on meanwhile, and may change what it has passed. The run works on copies, as a takeover would."""
    try:
        bound = runnable.__signature__.bind(*args, **kwargs)
    except TypeError:  # The call says so, unless a decorator takes these.
        return args, kwargs
    for name, value in bound.arguments.items():
        if not isinstance(value, str | int) and name not in runnable.trusted_names:
            with suppress(StoreError):
                bound.arguments[name] = runnable.codecs[name].load(runnable.codecs[name].dump(value))
    return bound.args, bound.kwargs


@cache
def _id_step() -> Callable[[], str]:
    """Within a run, the id is a step. So a replay of that run starts nothing twice."""

    def run_id() -> str:
        return new_id()

    return step(name="start")(run_id)


async def begin(
    runnable: Runnable,
    call: Call[Any],
    engine: object,
    is_new: bool = True,
    within: AsyncExitStack | None = None,
) -> str:
    """Send a call whose options have a run id and a `Launch` to the background. `within` is left when it is over."""
    options = call.options
    assert options.run_id is not None
    async with within or AsyncExitStack() as held:
        if not (is_new or await _has_work_left(runnable, call)):
            return options.run_id
        if engine:
            require_extra("temporal", "engine=", "temporalio")
            from aiservice.bulk.placing import place

            await place(runnable, call, engine)
        else:
            await launch(call, held.pop_all())
    return options.run_id


async def _has_work_left(runnable: Runnable, call: Call[Any]) -> bool:
    """To start a stored run again is to make sure that it goes on."""
    options = call.options
    stored = await StoredRun.find(runnable.storage, options.scope, options.run_id or "")
    if stored.call is None or stored.has_expired() or options.resumes is not None:
        return True
    if stored.call.get("log") != "started":
        raise ResumeError(f"The run {stored.run_id!r} was not started in the background. Use resume(), or another id.")
    stored.check_repeated(runnable, call.arguments)
    [state] = await states(stored.storage.store, [stored.key])
    return stored.status in (None, "failed") and not state.is_held


@overload
def attach(
    function: Callable[..., Awaitable[Result[T]] | Result[T]], run_id: str, after: int = 0
) -> AttachedRun[T]: ...
@overload
def attach(function: Callable[..., Awaitable[T]], run_id: str, after: int = 0) -> AttachedRun[T]: ...
@overload
def attach(function: Callable[..., T], run_id: str, after: int = 0) -> AttachedRun[T]: ...
def attach(function: Callable[..., Any], run_id: str, after: int = 0) -> AttachedRun[Any]:
    """Read a started or recorded run, in any process on its store. `after` is the number of the last event seen.

    An id that the scope does not have is a `ResumeError`: at once or, within an event loop, when the run is entered or
    read.
    """
    runnable = stored_runnable(function, "attach")
    run: AttachedRun[Any] = runs_of([runnable]).attach(run_id, after, runnable)
    if not asyncio._get_running_loop():
        run_sync(lambda _: run.__aenter__())
    return run


def feedback(
    function: Callable[..., object],
    run_id: str,
    score: float | None = None,
    comment: str | None = None,
    expected: object = None,
) -> None:
    """Say how good a stored run was, and what it should have given. It takes the place of earlier feedback."""
    run_sync(lambda _: afeedback(function, run_id, score, comment, expected))


async def afeedback(
    function: Callable[..., object],
    run_id: str,
    score: float | None = None,
    comment: str | None = None,
    expected: object = None,
) -> None:
    """`feedback`, to await."""
    await runs_of([stored_runnable(function, "feedback")]).rate(run_id, score, comment, expected)
