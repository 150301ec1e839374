"""`with_options`: a service or a callable whose calls have fixed options, wherever they are made."""

import inspect
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterator
from contextlib import aclosing, contextmanager
from functools import partial, wraps
from types import MethodType, new_class
from typing import Any, TypeVar, Unpack

from aiservice.chat.options import OptionKeywords, options_from
from aiservice.core.errors import DefinitionError
from aiservice.runtime.call import NO_OPTIONS, OPTIONS, Options
from aiservice.runtime.callables import BOUND, bound_options, is_async, name_of, runnable_of, wrapped_by, wrapping
from aiservice.runtime.runnable import Runnable
from aiservice.runtime.values import MISSING
from aiservice.service.interface import is_service

T = TypeVar("T")

_SUBCLASS = "__aiservice_with_options__"


def with_options(target: T, /, **keywords: Unpack[OptionKeywords]) -> T:
    """The service, method, agent, flow, workflow or function, with what `options` takes fixed for all its calls.

    It depends on no context variable, and is cheap enough to call for each request.
    """
    given = options_from(keywords, "with_options()")
    if is_service(target):
        return _service_under(target, given)
    if isinstance(target, type) or not callable(target):
        raise DefinitionError(f"with_options() takes what create() returned, or something to call, not {target!r}.")
    bound: T = _callable_under(target, given)
    return bound


def _service_under(service: T, given: Options) -> T:
    cls = type(service)
    if not hasattr(cls, _SUBCLASS):
        members = {"__slots__": (BOUND,), "__getattribute__": _attribute, "__module__": cls.__module__}
        if callable(service):  # Python looks for this one on the class.
            members["__call__"] = lambda self, /, *args, **kwargs: _attribute_call(self, cls)(*args, **kwargs)
        setattr(cls, _SUBCLASS, new_class(cls.__name__, (cls,), exec_body=lambda body: body.update(members)))
    other: T = object.__new__(getattr(cls, _SUBCLASS))
    object.__setattr__(other, "__dict__", vars(service))  # One state, for the methods that have a body.
    object.__setattr__(other, BOUND, getattr(service, BOUND, NO_OPTIONS).under(given))
    return other


def _attribute(service: object, name: str) -> Any:
    value = object.__getattribute__(service, name)
    if isinstance(value, Runnable | MethodType) and not name.startswith("__"):
        return _callable_under(value, object.__getattribute__(service, BOUND))
    return value


def _attribute_call(service: Any, cls: type) -> Any:
    return _callable_under(inspect.getattr_static(cls, "__call__").__get__(service), getattr(service, BOUND))


def _callable_under(function: Callable[..., Any], given: Options) -> Any:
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
