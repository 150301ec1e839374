"""The concurrent branches of a journalled run: which is which, and keeping them in step with pauses and replays.

A branch is a task, or a piece of work on a thread pool. Its label is the order in which it was made, after the label of
the branch that made it. That is the same in every attempt, whichever branch is quicker.
"""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import cache, cached_property, partial, wraps
from heapq import heappop, heappush
from itertools import count
from typing import Any, TypeVar
from weakref import WeakKeyDictionary, WeakSet

from aiservice.core.ceilings import ceilings
from aiservice.core.errors import DefinitionError
from aiservice.core.forking import in_forked_child
from aiservice.core.threads import outcome_of, shielded, wake
from aiservice.runtime.call import OPTIONS
from aiservice.runtime.frames import FRAME, Frame
from aiservice.runtime.sync.threads import THREAD_CALL

T = TypeVar("T")

_TICKS = 12  # Enough turns of the loop for a branch to reach its next step through a few nested tasks.


class Code:
    """What is known of the users' code that runs in one step. Most has no branches, so its parts are made on use."""

    is_workflow = False

    @cached_property
    def made(self) -> dict[str, Iterator[int]]:
        return {}

    @cached_property
    def live(self) -> set[str]:
        return set()

    @cached_property
    def ended(self) -> "dict[str, asyncio.Future[Any] | Future[Any]]":
        return {}

    @cached_property
    def waiting(self) -> set[str]:
        """The branches that wait for the others to replay their steps."""
        return set()

    @cached_property
    def failures(self) -> list[tuple[str, Callable[[], None]]]:
        """The steps that have raised, each with its branch and a function that records it."""
        return []

    @cached_property
    def last(self) -> dict[str, str]:
        """The key of the step that each branch began last."""
        return {}

    def last_of_makers(self, branch: str) -> list[str]:
        return [self.last[maker] for maker in ("", *with_makers(branch)[:-1]) if maker in self.last]

    def go_past(self, branch: str) -> None:
        """The branch goes on, so it has dealt with its own failures and those of the branches that it made."""
        for failure in [each for each in self.failures if each[0].startswith(branch)]:
            with suppress(ValueError):  # Another thread has just done it.
                self.failures.remove(failure)
                failure[1]()


_BRANCH: ContextVar[tuple[Code, str] | None] = ContextVar("aiservice.branch", default=None)
_is_following = False
_started_in: WeakKeyDictionary[threading.Thread, Frame] = WeakKeyDictionary()
_started_in_scope: WeakSet[threading.Thread] = WeakSet()
_started_in_eval: WeakSet[threading.Thread] = WeakSet()
_POOLS = "concurrent.futures.", "anyio.", "trio."
"""Their threads serve anyone, and each piece of work brings its own scope."""


def with_makers(branch: str) -> list[str]:
    return [branch[: end + 1] for end, letter in enumerate(branch) if letter == "."]


def branch_in(code: Code) -> str:
    """The label of the running branch. The step's own is empty."""
    known = _BRANCH.get()
    return known[1] if known and known[0] is code else ""


def _new_branch() -> tuple[Code, str] | None:
    if not ((frame := FRAME.get()) and (code := frame.step.code)):
        return None
    parent = branch_in(code)
    code.live.add(label := f"{parent}{next(code.made.setdefault(parent, count(1)))}.")
    return code, label


def _ended(code: Code, label: str, future: "asyncio.Future[Any] | Future[Any]") -> None:
    code.ended[label] = future
    code.live.discard(label)
    if code.failures and not future.cancelled() and future.exception() is None:
        code.go_past(label)


class _LabellingFactory:
    def __init__(self, inner: Any) -> None:
        self._inner = inner

    def __call__(self, loop: asyncio.AbstractEventLoop, coroutine: Any, **keywords: Any) -> "asyncio.Task[Any]":
        branch = _new_branch() if keywords.get("context") is None else None
        token = _BRANCH.set(branch) if branch else None
        try:
            task: asyncio.Task[Any]
            task = (
                self._inner(loop, coroutine, **keywords)
                if self._inner
                else asyncio.Task(coroutine, loop=loop, **keywords)
            )
        finally:
            if token:
                _BRANCH.reset(token)
        if branch:
            task.add_done_callback(partial(_ended, *branch))
        return task


def code_on_this_loop() -> Code:
    """For users' code that is about to run. From now on, the loop labels the tasks that such code makes."""
    loop = asyncio._get_running_loop() if _is_following else None
    if loop and not isinstance(factory := loop.get_task_factory(), _LabellingFactory):
        loop.set_task_factory(_LabellingFactory(factory))
    return Code()


def follow_branches() -> None:
    """From the first `@step` or `@workflow` on. A step that has lost its run would be done again at each resume."""
    global _is_following
    _is_following = True
    follow_thread_pools()


@cache
def follow_thread_pools() -> None:
    """From now on, work on a `ThreadPoolExecutor` keeps its run and its scope. Python has no hook for that."""
    submit, start = ThreadPoolExecutor.submit, threading.Thread.start

    @wraps(submit)  # type: ignore[arg-type]
    def submit_in_run(
        pool: ThreadPoolExecutor, function: Callable[..., T], /, *args: Any, **kwargs: Any
    ) -> "Future[T]":
        if (branch := _new_branch() if _is_following else None) is None:
            if (options := OPTIONS.get()).scope:
                work = partial(function, *args, **kwargs)
                return submit(pool, _carrying, [(OPTIONS, options.for_nested_calls())], work)
            return submit(pool, function, *args, **kwargs)
        carried = [(variable, variable.get()) for variable in (FRAME, OPTIONS, THREAD_CALL)]
        token = FRAME.set(None)  # A thread that the pool starts now will also serve others.
        try:
            future = submit(pool, _carrying, [*carried, (_BRANCH, branch)], partial(function, *args, **kwargs))
        finally:
            FRAME.reset(token)
        future.add_done_callback(partial(_ended, *branch))
        return future

    @wraps(start)
    def start_in_run(thread: threading.Thread) -> None:
        if (frame := FRAME.get()) and frame.step.code and frame.step.code.is_workflow:
            _started_in[thread] = frame
        if (OPTIONS.get().scope or _was_started_in_scope()) and not _is_of_a_pool(thread):
            _started_in_scope.add(thread)
        if (OPTIONS.get().is_scored or was_started_in_eval()) and not _is_of_a_pool(thread):
            _started_in_eval.add(thread)
        start(thread)

    ThreadPoolExecutor.submit, threading.Thread.start = submit_in_run, start_in_run  # type: ignore[method-assign, assignment]


def _is_of_a_pool(thread: threading.Thread) -> bool:
    code = getattr(thread, "_target", None) or type(thread)
    return str(getattr(code, "__module__", "")).startswith(_POOLS)


def _was_started_in_scope() -> bool:
    return bool(_started_in_scope) and threading.current_thread() in _started_in_scope


def was_started_in_eval() -> bool:
    return bool(_started_in_eval) and threading.current_thread() in _started_in_eval


def refuse_lost_scope(where: str) -> None:
    """For a call without a scope. A thread cannot be given its starter's, since it may go on to serve other tenants."""
    if _was_started_in_scope():
        raise DefinitionError(
            f"{where} has no scope here: this thread was started within one, and a thread does not inherit it. "
            "Give the thread with_options(..., scope=...), or use a ThreadPoolExecutor or asyncio.to_thread."
        )


def _carrying(carried: list[tuple[ContextVar[Any], Any]], work: Callable[[], T]) -> T:
    tokens = [variable.set(value) for variable, value in carried]
    try:
        return work()
    finally:
        for token in tokens:
            token.var.reset(token)


def is_cut_off() -> bool:
    """Whether this thread or forked process was started by a workflow that is still running, and has lost its run."""
    frame = _started_in.get(threading.current_thread())
    run = frame.run() if frame else None
    return run is not None and run.events.is_open


def _after_fork() -> None:
    """A child cannot write to its parent's journal or reach its readers, so its calls are runs of their own."""
    if (frame := FRAME.get()) and frame.step.code and frame.step.code.is_workflow:
        _started_in[threading.current_thread()] = frame
    FRAME.set(None)
    THREAD_CALL.set(None)
    OPTIONS.set(OPTIONS.get()._replace(run_id=None) if frame else OPTIONS.get())


in_forked_child(_after_fork)


class ReplayOrder:
    """Lets steps end in the order in which they first did, so that a race between branches has the same winner."""

    def __init__(self) -> None:
        self._waiting: dict[asyncio.AbstractEventLoop, list[tuple[float, int, asyncio.Future[None]]]] = {}
        self._arrivals = count()

    async def wait(self, position: float) -> None:
        """Only for steps that have arrived: one that changed code no longer takes must hold nothing up."""
        loop = asyncio.get_running_loop()
        if loop not in self._waiting:
            self._waiting[loop] = []
            loop.call_soon(self._release, loop, _TICKS)
        heappush(self._waiting[loop], (position, next(self._arrivals), turn := loop.create_future()))
        await turn

    def _release(self, loop: asyncio.AbstractEventLoop, ticks: int) -> None:
        if not self._waiting[loop]:
            del self._waiting[loop]
            return
        if not ticks:
            wake(heappop(self._waiting[loop])[2])
        loop.call_soon(self._release, loop, ticks - 1 if ticks else _TICKS)


async def outlasting_pause(work: Callable[[], Awaitable[T]], is_paused: Callable[[], object]) -> T:
    """A TaskGroup answers one branch's pause by cancelling the others, which would leave their work half done."""
    task = asyncio.create_task(outcome_of(work), context=copy_context())  # With a context, it is no new branch.
    try:
        await asyncio.wait([task])
    except asyncio.CancelledError:
        with shielded():
            try:
                if is_paused():
                    await asyncio.wait([task], timeout=ceilings.cancelled_tool_seconds)
            finally:
                task.cancel()
                await asyncio.wait([task])
        raise
    if isinstance(ended := task.result(), BaseException):
        raise ended
    return ended[0]
