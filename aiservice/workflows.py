"""Plain functions as durable runs: `@workflow`, and the `@step`s in it."""

import asyncio
import inspect
import sys
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from datetime import timedelta
from functools import cache, partial, wraps
from types import MethodType
from typing import Any, TypedDict, TypeVar, Unpack, overload
from weakref import WeakValueDictionary

from aiservice.chat.intercepted import intercepted
from aiservice.core.errors import Cancelled, DefinitionError
from aiservice.core.messages import Message
from aiservice.core.model import check_keywords
from aiservice.core.store import Store
from aiservice.runtime.call import Call, Options
from aiservice.runtime.callables import bound_options, describe, fixed_keywords, is_generator, name_of, run_function
from aiservice.runtime.codec import Codec
from aiservice.runtime.context import RunContext, current_frame
from aiservice.runtime.frames import FRAME, Step, note_pause
from aiservice.runtime.journal.branches import code_on_this_loop, follow_branches, is_cut_off
from aiservice.runtime.journal.identity import CallArguments
from aiservice.runtime.journal.journal import Journal
from aiservice.runtime.journal.records import VALUE_STEP
from aiservice.runtime.journal.steps import DurableStep, dumped
from aiservice.runtime.journal.storage import RunStorage, seconds_to_retain
from aiservice.runtime.runnable import Runnable, former_names
from aiservice.runtime.sync.channel import run_sync
from aiservice.runtime.sync.threads import THREAD_CALL
from aiservice.runtime.values import digest
from aiservice.schema.signatures import read_signature, without_partial
from aiservice.stores import open_store
from aiservice.tools.declare import TOOL_MARK, options_of

F = TypeVar("F", bound=Callable[..., Any])


class Workflow(Runnable):
    """Passes for its function. Each call is a run with a journal."""

    stores_its_value = True
    place: tuple[str, str]
    """The module and the name of its function, if it is stored under that name."""

    def __init__(self, function: Callable[..., Any], storage: RunStorage) -> None:
        follow_branches()
        where = f"The workflow {storage.name}"
        _refuse_generator(function, where)
        spec, named = describe(function, where, with_return=True), without_partial(function)
        super().__init__(named if hasattr(named, "__code__") else named.__call__, spec.signature)  # type: ignore[operator]
        self.storage, self._function, self.name, self.is_async = storage, function, spec.name, spec.is_async
        self.trusted_names.update(spec.trusted)
        self.bound = bound_options(function)
        self.was = [former.name for former in storage.former]
        self.fixed, self.__name__, self.__doc__ = fixed_keywords(function), spec.name, named.__doc__
        if tool_options := options_of(function):
            setattr(self, TOOL_MARK, tool_options)
        _, value, chunk = spec.returns  # What says `Iterable` may return a stream, or a list.
        self._result = Codec(value if chunk is None else value | str | list[chunk], f"{where}: its result")  # type: ignore[valid-type]
        self._on_instances: Workflow | None = None

    def __get__(self, instance: object, owner: type | None = None) -> "Workflow":
        """On a method, it binds `self` as the method would."""
        if instance is None or not inspect.isfunction(self._function):
            return self
        method = MethodType(self._function, instance)
        if self._on_instances is None:  # Reading a signature is slow, so the first one serves every instance.
            template = Workflow(method, self.storage)
            template._function, self._on_instances = self._function, template
        bound = copy(self._on_instances)
        bound._function, bound.implied = method, {"(self)": instance}
        return bound

    def declaration(self) -> object:
        return self._function

    def make_call(self, options: Options, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Call[Any]:
        bound = self.bind(args, kwargs)
        call = self.call_of(options, partial(self._work, bound), bound.arguments)
        # Now, because it runs again from its start and may have changed its arguments by the time it pauses.
        record = self.call_record(bound.arguments, options)
        call.record = lambda: record
        return call

    def _work(self, bound: inspect.BoundArguments, run: RunContext) -> Awaitable[Any]:
        return intercepted(run, [], Message.user(), lambda _: self._answer(bound, run))

    async def _answer(self, bound: inspect.BoundArguments, run: RunContext) -> Any:
        assert run.journal is not None
        whole = DurableStep(run, VALUE_STEP, run.step)
        if whole.record:
            run.events.emit_output([value := run.journal.loaded(self._result, whole.record.get("value"))])
            return value
        await run.journal.record()
        run.pass_options_on()
        run.step.code = code_on_this_loop()
        run.step.code.is_workflow = True
        with _unless_halted(run.journal, run.step):
            value = await run_function(run, self._function, bound)
        await whole.finish(dumped(self._result, value))
        if run.owns_journal and not run.journal.is_check:
            await self.storage.sweep({"run": self.storage.delete_run})
        return value


class WorkflowKeywords(TypedDict, total=False):
    store: Store | str | None
    name: str | None
    retain: timedelta | float | None
    record: bool
    was: str | Sequence[str]
    """Its earlier name or names, under which runs may be waiting."""


@overload
def workflow(function: F, /) -> F: ...
@overload
def workflow(**keywords: Unpack[WorkflowKeywords]) -> Callable[[F], F]: ...
def workflow(function: Any = None, /, **keywords: Unpack[WorkflowKeywords]) -> Any:
    """Make a function a run that can pause and be resumed. Its steps and service calls are not done twice.

    It may be a method. If its object has a `pk` or an `id`, or is a model or a dataclass, a run goes on only with an
    equal one.
    """
    check_keywords(keywords, WorkflowKeywords.__optional_keys__, "@workflow")

    def make(function: Callable[..., Any]) -> Workflow:
        _check_callable(function, "workflow")
        name, store = keywords.get("name") or name_of(function), open_store(keywords.get("store"))
        retain = seconds_to_retain(keywords.get("retain"), name)
        former = [RunStorage(store, old, retain) for old in former_names(keywords.get("was", ()), name)]
        made = Workflow(function, RunStorage(store, name, retain, former, record=keywords.get("record")))
        if not keywords.get("name"):
            _claim_default_name(made, without_partial(function))
        return made

    return make if function is None else make(function)


_claims: WeakValueDictionary[tuple[int, str], Workflow] = WeakValueDictionary()
"""By the store's id and the name. A workflow keeps its store alive, so no other store can come to have that id."""


def _claim_default_name(made: Workflow, function: object) -> None:
    """Two functions that only happen to share a name would list, resume and recover each other's runs."""
    named: Any = function if hasattr(function, "__qualname__") else type(function)
    made.place = str(named.__module__), named.__qualname__.rpartition("<locals>.")[2]
    first = _claims.setdefault((id(made.storage.store), made.storage.name), made)
    # A script that is also imported defines its functions twice, once under the name of the main module.
    modules = {first.place[0], made.place[0]} - {"__main__", "__mp_main__"}
    if first.place[1] != made.place[1] or len(modules) > 1:
        raise DefinitionError(
            f"The workflows {'.'.join(made.place)} and {'.'.join(first.place)} both keep runs as "
            f"{made.storage.name!r} in one store. Give one another name: @workflow(name=...)."
        )


@overload
def step(function: F, /) -> F: ...
@overload
def step(*, name: str | None = None, was: str | Sequence[str] = ()) -> Callable[[F], F]: ...
def step(function: Any = None, /, *, name: str | None = None, was: str | Sequence[str] = ()) -> Any:
    """Within a workflow or a tool, keep the function's result, and return that when the run is resumed.

    The result comes back as the class that it was. That includes a subclass of a declared model or dataclass, a
    `Counter`, an `OrderedDict` and a `defaultdict` of a built-in type.

    Equal steps and questions stay with the task or thread that took them. Async steps and service calls are replayed
    in the order in which they ended, so a race has the same winner, and a step outlasts the steps and questions that
    began while it ran. A stream of text is replayed in the same chunks. If you wait for tasks with a timeout, get the
    set of those that were done from a step.

    A failure that your code went on past is raised again with the same class, cause, arguments and attributes. Of a
    live object among those, only the numbers are kept, such as a response's `status_code`, and reading more is a
    `ResumeError`. A step that your code had cancelled, as a timeout does, waits to be cancelled again. When a
    `TaskGroup` cancels steps because another has paused, they are given 30 seconds to end.

    So that steps can find their run, the first `@step` or `@workflow` in a program wraps `ThreadPoolExecutor.submit`,
    `Thread.start` and the task factory of each loop that runs steps.
    """
    return partial(_make_step, name=name, was=was) if function is None else _make_step(function, name, was)


def _make_step(function: Callable[..., Any], name: str | None, was: str | Sequence[str]) -> Callable[..., Any]:
    _check_callable(function, "step")
    known_as = name or function.__qualname__.rpartition("<locals>.")[2]
    _refuse_generator(function, f"The step {known_as}")
    follow_branches()
    names, owner = [known_as], known_as.rpartition(".")[0]
    for old in former_names(was, known_as):  # A method's old name may be given without its class.
        names += [f"{owner}.{old}", old] if owner and "." not in old else [old]

    @cache
    def codec() -> Codec:  # Late, so that its types may be defined further down.
        hint = read_signature(function, f"The step {known_as}", with_return=True).python.return_annotation
        return Codec(hint, f"The result of the step {known_as}")

    def begin(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[RunContext, Journal, Step, str] | None:
        run, frame = current_frame()
        if not (run and run.journal and frame):
            if run is None and is_cut_off():
                raise DefinitionError(
                    f"The step {known_as} is on a thread or in a process that cannot reach its workflow, so a resume "
                    "would do it again. Use a ThreadPoolExecutor or asyncio.to_thread, or start the work within a step."
                )
            return None
        arguments = signature.bind(*args, **kwargs).arguments
        return (
            run,
            run.journal,
            run.journal.begin(frame.step, names, CallArguments(arguments, signature)),
            digest(arguments),
        )

    def refuse_changes(given: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        if digest(signature.bind(*args, **kwargs).arguments) != given:
            raise DefinitionError(
                f"The step {known_as} changed one of its arguments, which a resumed run would not repeat. "
                "Change a copy, and return that."
            )

    @wraps(function)
    def sync_step(*args: Any, **kwargs: Any) -> Any:
        if not (begun := begin(args, kwargs)):
            return function(*args, **kwargs)
        run, journal, own, given = begun
        _stop_if_cancelled(journal)
        with journal.active(own):
            try:
                journal.admit_sync(own)
            finally:
                if own.halted:
                    note_pause()
            journal.raise_stored_failure(own)
            if (durable := DurableStep(run, VALUE_STEP, own)).record:
                for seconds in () if asyncio._get_running_loop() else journal.lingering(own):
                    time.sleep(seconds)
                return journal.loaded(codec(), durable.record.get("value"))
            with run.timing(known_as, own), _within(journal, own, known_as):
                value = function(*args, **kwargs)
            ended = durable.unwritten(dumped(codec(), value))
            run_sync(lambda _: journal.record(ended)) if journal.durable else journal.buffer(ended)
        refuse_changes(given, args, kwargs)
        return value

    @wraps(function)
    async def async_step(*args: Any, **kwargs: Any) -> Any:
        if not (begun := begin(args, kwargs)):
            return await function(*args, **kwargs)
        run, journal, own, given = begun

        async def work() -> Any:
            if (durable := DurableStep(run, VALUE_STEP, own)).record:
                return journal.loaded(codec(), durable.record.get("value"))
            with run.timing(known_as, own), _within(journal, own, known_as):
                value = await function(*args, **kwargs)
            await durable.finish(dumped(codec(), value))
            return value

        try:
            value = await journal.branch(own, work, is_effect=True)
        finally:
            if own.halted:
                note_pause()
        refuse_changes(given, args, kwargs)
        return value

    signature = inspect.signature(function)
    return async_step if inspect.iscoroutinefunction(function) else sync_step


def _stop_if_cancelled(journal: Journal) -> None:
    """Sync code cannot be interrupted, so it stops before its next step. Those that clean up after that do run."""
    call = THREAD_CALL.get()
    is_cancelled = (call and call.cancelled) or (journal.log and journal.log.is_cancelled)
    if is_cancelled and not isinstance(sys.exception(), Cancelled | asyncio.CancelledError):
        raise Cancelled


@contextmanager
def _within(journal: Journal, own: Step, name: str) -> Iterator[None]:
    outer = FRAME.get()
    assert outer is not None
    span, own.code = outer.span.begin("step", name), code_on_this_loop()
    token = FRAME.set(outer._replace(span=span, step=own))
    try:
        with _unless_halted(journal, own):
            yield
    finally:
        span.end()
        FRAME.reset(token)
        if own.halted:
            note_pause()


@contextmanager
def _unless_halted(journal: Journal, own: Step) -> Iterator[None]:
    """A pause within holds, even if the code caught it or a TaskGroup wrapped it."""
    try:
        yield
    except Exception:
        if not own.halted:
            raise
    if own.halted:
        raise journal.interruption()
    journal.check_end(own)


def _check_callable(function: object, decorator: str) -> None:
    if not callable(function):
        raise DefinitionError(
            f"@{decorator} takes a function, not {function!r}. To name it, write @{decorator}(name=...)."
        )


def _refuse_generator(function: Callable[..., Any], where: str) -> None:
    if is_generator(function):
        raise DefinitionError(f"{where} is a generator, whose result cannot be stored. Return a list.")
