"""A run as its interceptors see it."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from aiservice.core.messages import Message
from aiservice.runtime.context import RunContext
from aiservice.runtime.interceptors import SPENDING_GUARD, chained, depth_of


@dataclass(frozen=True)
class RunRequest:
    """What `around_run` is given. Pass on a copy with another `message` to change what is sent and remembered."""

    name: str
    run_id: str
    arguments: Mapping[str, Any]
    message: Message


def intercepted(
    run: RunContext, own: list[object], message: Message, work: Callable[[Message], Awaitable[Any]]
) -> Awaitable[Any]:
    """Do the work inside the interceptors that the run has inherited, and then its own."""
    if limits := run.call.options.limits:
        from aiservice.chat.interceptors.limits import Budget, Meter

        if not any(isinstance(each, Meter) and each.limits is limits for each in run.interceptors):
            own = sorted([Budget(limits), *own], key=depth_of)
    if guard := SPENDING_GUARD.get():
        own = [*own, guard]
    run.interceptors += [each for each in own if not any(each is other for other in run.interceptors)]
    if not run.interceptors:
        return work(message)
    proceed = chained(run.interceptors, "around_run", lambda request: work(request.message))
    return proceed(RunRequest(run.call.name, run.id, run.call.arguments, message))
