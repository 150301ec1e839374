"""A callable whose calls have fixed options, wherever they are made."""

import inspect
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterator
from contextlib import aclosing, contextmanager
from functools import partial, wraps
from typing import Any, TypeVar

from aiservice.core.errors import DefinitionError
from aiservice.runtime.call import OPTIONS, Options
from aiservice.runtime.callables import BOUND, bound_options, is_async, name_of, runnable_of, wrapped_by, wrapping
from aiservice.runtime.runnable import Runnable
from aiservice.runtime.values import MISSING

T = TypeVar("T")


def callable_under(function: Callable[..., Any], given: Options) -> Any:
    if isinstance(function, Runnable):
        return function.with_options(given)
    if isinstance(function, partial) and isinstance(function.func, Runnable):
        return partial(function.func.with_options(given), *function.args, **function.keywords)
    if getattr(function, "__globals__", None) is globals():  # It has options already, and the new ones win.
        function, given = vars(function)["__wrapped__"], vars(function)[BOUND].under(given)
    if given.scope and (inner := bound_options(function)) and inner.scope not in ("", given.scope):
        raise DefinitionError(f"with_options(): {name_of(function)} wraps a call that already has another scope.")
    wrapper = wraps(function)(_wrapper(function, given))
    if (wrapped := wrapped_by(function)) and (runnable := runnable_of(function)):
        wrapping(wrapper, *wrapped.parts, runnable=runnable.with_options(given))
    setattr(wrapper, BOUND, given)
    return wrapper


def _wrapper(function: Callable[..., Any], given: Options) -> Callable[..., Any]:
    """A function of the same kind. Each step of a generator has the options, and its reader never has."""

    def call(*args: Any, **kwargs: Any) -> Any:
        with _in_force(given):
            value = function(*args, **kwargs)
        if inspect.isgenerator(value):
            return _steps(value, given)
        if inspect.isasyncgen(value):
            return _async_steps(value, given)
        return _awaited(value, given) if inspect.iscoroutine(value) else value

    async def acall(*args: Any, **kwargs: Any) -> Any:
        return await call(*args, **kwargs)

    def generate(*args: Any, **kwargs: Any) -> Any:
        return (yield from call(*args, **kwargs))

    async def agenerate(*args: Any, **kwargs: Any) -> Any:
        async with aclosing(call(*args, **kwargs)) as items:
            async for item in items:
                yield item

    if inspect.isasyncgenfunction(function):
        return agenerate
    return generate if inspect.isgeneratorfunction(function) else acall if is_async(function) else call


@contextmanager
def _in_force(given: Options) -> Iterator[None]:
    token = OPTIONS.set(OPTIONS.get().under(given))
    try:
        yield
    finally:
        OPTIONS.reset(token)


async def _awaited(pending: Awaitable[T], given: Options) -> T:
    with _in_force(given):
        return await pending


def _steps(source: Generator[Any, Any, Any], given: Options) -> Generator[Any, Any, Any]:
    sent = None
    try:
        while True:
            with _in_force(given):
                item = source.send(sent)
            sent = yield item
    except StopIteration as stop:
        return stop.value
    finally:
        with _in_force(given):
            source.close()


async def _async_steps(source: AsyncGenerator[Any, Any], given: Options) -> AsyncGenerator[Any, Any]:
    try:
        while (item := await _awaited(anext(source, MISSING), given)) is not MISSING:
            yield item
    finally:
        await _awaited(source.aclose(), given)
