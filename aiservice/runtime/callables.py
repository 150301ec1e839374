"""One description of any callable. Tools, callbacks, nodes, members, endpoints and bulk jobs all go by it."""

import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextvars import copy_context
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, ParamSpec, TypeVar, overload

from aiservice.core.result import Result
from aiservice.runtime.call import OPTIONS, Call, Options, new_id
from aiservice.runtime.chunks import joined
from aiservice.runtime.context import RunContext
from aiservice.runtime.frames import FRAME
from aiservice.runtime.journal.branches import code_on_this_loop
from aiservice.runtime.returns import ReturnType, return_type
from aiservice.runtime.runnable import Runnable
from aiservice.runtime.stream import Run
from aiservice.runtime.values import MISSING
from aiservice.schema.signatures import Signature, read_signature, without_partial

T = TypeVar("T")
P = ParamSpec("P")
F = TypeVar("F", bound=Callable[..., Any])

_MARK = "__aiservice_wraps__"
BOUND = "__aiservice_options__"
"""The attribute in which a service, or a wrapper of a function, has what `with_options` gave it."""


class Wrapped(NamedTuple):
    """What one of the library's own closures stands for, which its signature cannot say."""

    runnable: Runnable | None
    needs: frozenset[str] | None
    parts: Sequence[object]


def wrapping(function: F, *parts: object, needs: Iterable[str] | None = None, runnable: Runnable | None = None) -> F:
    """Mark a closure with the `parts` that decide what it does, and the trusted arguments that those need."""
    setattr(function, _MARK, Wrapped(runnable, None if needs is None else frozenset(needs), parts))
    return function


def layers(function: object) -> Iterator[object]:
    """The callable, and then what each of its `partial`s and decorators wraps, as far as a runnable."""
    for _ in range(100):  # `__wrapped__` may lead in a circle.
        yield function
        function = function.func if isinstance(function, partial) else getattr(function, "__wrapped__", None)
        if function is None:
            return


def wrapped_by(function: object) -> Wrapped | None:
    """The runnable or the marked closure that is behind all wrappers, if there is one."""
    for layer in layers(function):
        if isinstance(layer, Runnable):
            return Wrapped(layer, None, ())
        if isinstance(mark := getattr(layer, _MARK, None), Wrapped):
            return mark
    return None


def runnable_of(function: object) -> Runnable | None:
    wrapped = wrapped_by(function)
    return wrapped.runnable if wrapped else None


def bound_options(function: object) -> Options | None:
    """What `with_options` has fixed for it, however it has been wrapped since."""
    found = (layer.bound if isinstance(layer, Runnable) else getattr(layer, BOUND, None) for layer in layers(function))
    return next(filter(None, found), None)


@dataclass(frozen=True, eq=False)
class CallableSpec:
    function: Callable[..., Any]
    signature: Signature
    trusted: frozenset[str]
    """The names that no model or remote caller may set: its parameters that are `Injected` or a memory id, and the
    arguments that its own tools take from a call further out."""
    runnable: Runnable | None
    """The service method, agent, flow or workflow that it is, or that it wraps."""
    starts_runs: bool
    """Its work is known to be nested runs, which keep their own steps."""
    is_async: bool

    @property
    def name(self) -> str:
        return name_of(self.function)

    @property
    def is_wrapped(self) -> bool:
        """Whether it must be called as a plain function. A decorator may check rights, so it is never passed over."""
        return self.function is not self.runnable

    @property
    def is_described_by_template(self) -> bool:
        """Whether its docstring is an agent's description, and not a wrapper's own."""
        runnable, docstring = self.runnable, without_partial(self.function).__doc__
        return bool(runnable and runnable.describes_by_template and docstring == runnable.__doc__)

    @cached_property
    def returns(self) -> ReturnType:
        function = self.function
        hint = function if isinstance(function, type) else self.signature.python.return_annotation
        return return_type(hint, yields=is_generator(function))

    def prepare(self, options: Options, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Call[Any]:
        return call_of(self.function, options, args, kwargs)


def describe(
    function: Callable[..., Any], where: str, *, with_return: bool = False, signature: Signature | None = None
) -> CallableSpec:
    """`where` is how errors name it. Only `with_return` must its return type be one that can be resolved."""
    signature = signature or read_signature(function, where, with_return=with_return)
    runnable, needs, _ = wrapped_by(function) or (None, None, ())
    inner = frozenset(runnable.trusted_names if runnable else needs or ())
    required = [name for name, parameter in signature.parameters.items() if parameter.default is parameter.empty]
    trusted = inner.difference({*fixed_keywords(function)}.difference(required)).union(signature.injected)
    return CallableSpec(function, signature, trusted, runnable, bool(runnable) or needs is not None, is_async(function))


def fixed_keywords(function: object) -> list[str]:
    """Those that a `partial` has set, however that is wrapped. No model or caller may change them."""
    fixed: list[str] = []
    for layer in layers(function):
        fixed += layer.keywords if isinstance(layer, partial) else layer.fixed if isinstance(layer, Runnable) else ()
    return fixed


def is_async(function: Callable[..., Any]) -> bool:
    """Whether calling it only makes a coroutine or an async generator."""
    function = without_partial(function)
    candidates = function, type(function).__call__
    return any(inspect.iscoroutinefunction(each) or inspect.isasyncgenfunction(each) for each in candidates)


def is_generator(function: Callable[..., Any]) -> bool:
    return inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)


def name_of(function: Callable[..., Any]) -> str:
    function = without_partial(function)
    return getattr(function, "__name__", type(function).__name__)


def call_of(
    function: Callable[..., Any], options: Options, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Call[Any]:
    """A runnable's own call. Any other function becomes a run too, so that its calls share one stream and usage."""
    if isinstance(function, Runnable):
        return function.prepare_call(options, args, kwargs)
    bound = inspect.signature(function).bind(*args, **kwargs)
    bound.apply_defaults()
    if fixed := bound_options(function):
        options = options.under(fixed.for_nested_calls())

    async def work(run: RunContext) -> Any:
        OPTIONS.set(options)  # The function is the caller's own code. A run id is for the call that it makes.
        if run.call.untrusted and (frame := FRAME.get()):
            FRAME.set(frame._replace(models_choice=run.call.untrusted))
        return await run_function(run, function, bound)

    return Call(name_of(function), work, bound.arguments, options=options, id=new_id())


@overload
def stream(function: Callable[P, Awaitable[Result[T]]], /, *args: P.args, **kwargs: P.kwargs) -> Run[T]: ...
@overload
def stream(function: Callable[P, Result[T]], /, *args: P.args, **kwargs: P.kwargs) -> Run[T]: ...
@overload
def stream(function: Callable[P, Awaitable[T]], /, *args: P.args, **kwargs: P.kwargs) -> Run[T]: ...
@overload
def stream(
    function: Callable[P, Iterator[Any] | AsyncIterator[Any]], /, *args: P.args, **kwargs: P.kwargs
) -> Run[Any]: ...
@overload
def stream(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Run[T]: ...
def stream(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Run[Any]:
    """Run a service method, or any function that calls some, as a stream of events."""
    return Run(call_of(function, OPTIONS.get(), args, kwargs))


async def run_function(run: RunContext, function: Callable[..., Any], bound: inspect.BoundArguments) -> Any:
    # One context for all of a generator's steps, or a `with options(...)` in it would end at its first `yield`.
    # On the reader's own thread, the function would hold its events back until it returned.
    in_thread = partial(run.in_thread, worker=bool(run.events.readers), context=copy_context())
    run.step.code = run.step.code or code_on_this_loop()
    call = partial(function, *bound.args, **bound.kwargs)
    value = call() if is_async(function) else await in_thread(call)
    if isinstance(value, Iterator | AsyncIterator):
        value = joined(await _relay(run, value, in_thread), return_type(bound.signature.return_annotation).chunk)
    else:
        value = await value if inspect.isawaitable(value) else value
        value = value.value if isinstance(value, Result) else value
        if not run.step.halted:
            run.events.emit_output([value])
    run.adopt_nested_results()
    return value


async def _relay(
    run: RunContext, source: Iterator[Any] | AsyncIterator[Any], in_thread: Callable[..., Awaitable[Any]]
) -> list[Any]:
    """Emit a generator's items as the answer's chunks, and return them all."""
    chunks: list[Any] = []
    try:
        while True:
            if inspect.isasyncgen(source) or not isinstance(source, Iterator):
                chunk = await anext(source, MISSING)
            else:
                chunk = await in_thread(partial(next, source, MISSING))
            if chunk is MISSING:
                return chunks
            chunks.append(chunk)
            run.events.emit_output([chunk])
            await run.events.pace()
    finally:
        if inspect.isasyncgen(source):
            await source.aclose()
        elif inspect.isgenerator(source) and source.gi_suspended:
            await in_thread(source.close)
