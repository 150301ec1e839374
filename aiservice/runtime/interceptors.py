"""Chains of objects with `around_run`, `around_model` or `around_tool`, each sync or async."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import lru_cache, partial
from types import MethodType
from typing import Any, Literal, TypeAlias

from aiservice.core.errors import Cancelled, DefinitionError
from aiservice.core.threads import shielded
from aiservice.runtime.sync.threads import LoopCall, ThreadCall, settle, tool_threads

Hook: TypeAlias = Literal["around_run", "around_model", "around_tool"]
Proceed: TypeAlias = Callable[[Any], Awaitable[Any]]

HOOKS: tuple[Hook, ...] = "around_run", "around_model", "around_tool"

_is_async = lru_cache(maxsize=256)(inspect.iscoroutinefunction)

EVERYWHERE: list[object] = []
"""The interceptors that are around every call in the process."""

SPENDING_GUARD: ContextVar[Any] = ContextVar("aiservice.spending_guard", default=None)
"""While `tune` works, the innermost interceptor of every call. Its `around_texts` is around embedding and reranking."""


def check_interceptors(interceptors: Iterable[object], where: str) -> list[object]:
    if not isinstance(interceptors, Iterable):
        raise DefinitionError(f"{where}: interceptors= takes a list.")
    checked = list(interceptors)
    for each in checked:
        if isinstance(each, type) or not any(hasattr(each, hook) for hook in HOOKS):
            raise DefinitionError(
                f"{where}: {each!r} is no interceptor. Pass an object with any of {', '.join(HOOKS)}."
            )
    return checked


def chained(interceptors: list[object], hook: Hook, innermost: Proceed) -> Proceed:
    """The first interceptor is outermost."""
    proceed = innermost
    for each in reversed(interceptors):
        if around := getattr(each, hook, None):
            is_async = _is_async(around.__func__) if type(around) is MethodType else inspect.iscoroutinefunction(around)
            proceed = partial(_around, around, proceed) if is_async else partial(_sync_around, around, proceed, hook)
    return proceed


def _around(around: Callable[[Any, Proceed], Awaitable[Any]], proceed: Proceed, request: Any) -> Awaitable[Any]:
    return around(request, proceed)


async def _sync_around(around: Callable[[Any, Any], Any], inner: Proceed, hook: Hook, request: Any) -> Any:
    """A sync hook runs on a thread, where its `proceed` blocks while this loop does the work."""
    loop, is_left = asyncio.get_running_loop(), False

    def proceed(request: Any) -> Any:
        if is_left:
            raise Cancelled
        return LoopCall(loop, partial(inner, request)).wait(within=call)

    call: ThreadCall[Any] = ThreadCall(partial(around, request, proceed), copy_context())
    # These threads wait for one another, so any bound could be a deadlock.
    call.start_in(tool_threads("interceptors", most=10**6))
    try:
        return await call.result(None, grace=0)
    except asyncio.CancelledError:
        if not call.nested:  # The hook is at work of its own, which nobody waits for.
            raise
        with shielded(), suppress(Exception):
            value = await call.result(None, grace=0)
            if hook == "around_tool":  # A sync tool's result outlasts a cancellation, and its round goes on with it.
                return value
        raise
    finally:
        is_left = True
        if call.nested:
            with shielded():
                await settle(list(call.nested))


def depth_of(interceptor: object) -> int:
    """To sort by. It is below zero for one that asks to be `outermost`, and above for `innermost`."""
    return getattr(interceptor, "innermost", False) - getattr(interceptor, "outermost", False)
