"""Who is calling, and what a caller is told of a failure."""

import inspect
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any
from urllib.parse import quote

from aiservice.core import errors
from aiservice.core.errors import AiServiceError, DefinitionError
from aiservice.core.ids import WITHIN, Scope, outer_scope, scope_name
from aiservice.core.store import store_key
from aiservice.core.threads import shielded
from aiservice.runtime.callables import is_async
from aiservice.runtime.sync.threads import to_thread
from aiservice.runtime.values import digest

_log = logging.getLogger("aiservice")

_LONGEST_NAME = 160
_MISFIT = "answers: the run cannot go on with these, and still waits. If you gave none, its run id is another call's."

# Subclasses come before their bases. No text is the exception's own, which may quote a prompt, a query or a path.
_TOLD: dict[type[AiServiceError], tuple[int, str]] = {
    errors.RateLimitError: (429, "The model is at its rate limit. Try again later."),
    errors.ContextLengthError: (413, "The input is longer than the model can read."),
    errors.ProviderError: (502, "The model's provider failed."),
    errors.RefusalError: (422, "The model refused to answer."),
    errors.TruncatedError: (502, "The model's reply was cut off."),
    errors.OutputError: (502, "The model gave no valid answer."),
    errors.GuardrailError: (422, "A guardrail stopped the call."),
    errors.FlowDenied: (422, "A person denied a step, so the flow has ended without an answer."),
    errors.LimitError: (422, "The call passed one of the service's limits."),
    errors.ResumeError: (409, _MISFIT),
    errors.StoreError: (503, "The service's store failed."),
    errors.Cancelled: (503, "The run was cancelled."),
}


class Refused(AiServiceError):
    """A failure as a caller may see it: an HTTP status, a text that is meant for them, and the error's class."""

    def __init__(self, status: int, message: str, kind: type[AiServiceError] = AiServiceError) -> None:
        super().__init__(message)
        self.status, self.kind, self.is_callers_fault = status, kind, status < 500


def public_error(error: BaseException, is_logged: bool = False) -> Refused:
    """What to tell a caller of any exception but `Paused`. The exception itself goes to the log."""
    if isinstance(error, Refused):
        return error
    kind = next((each for each in _TOLD if isinstance(error, each)), AiServiceError)
    status, message = _TOLD.get(kind, (500, "The service failed. Its log has the cause."))
    if not is_logged:
        _log.log(logging.ERROR if status >= 500 else logging.INFO, "A served call failed.", exc_info=error)
    told = Refused(status, message, kind)
    told.usage = error.usage if isinstance(error, AiServiceError) else told.usage
    return told


@dataclass(frozen=True, slots=True)
class Caller:
    name: Scope
    """Empty for the user of the process itself, whose calls are in no scope."""
    is_approver: bool = False
    """Whether they may answer the approvals of their own runs and, without a `rule`, of all others."""
    trusted: Mapping[str, Any] = field(default_factory=dict, repr=False)
    within: str = ""
    """The caller's own scope, such as one of its tenants."""
    rule: Callable[[Scope], Awaitable[object]] | None = None
    """Whether they may answer the approvals of that owner."""
    resources: AsyncExitStack = field(default_factory=AsyncExitStack, repr=False)
    """Ends what `inject` has opened for the request."""

    @property
    def scope(self) -> Scope:
        """Short enough for a key to hold it and not its hash: an approver finds a run's owner by its key."""
        *first, name = [self.name] if isinstance(self.name, str) else self.name
        is_long = len(quote(name, safe="", errors="surrogatepass")) > _LONGEST_NAME
        if self.within or is_long or WITHIN.search(name):
            name = f"{name[:12] if is_long else name}#{digest([name, self.within])}"
        return name if isinstance(self.name, str) else (*first, name)

    async def approves(self, scope: Scope) -> bool:
        """Whether they may answer approvals there. A scope within a caller's own is still that caller's."""
        if self.rule is None or scope == self.scope:
            return self.is_approver
        owner = outer_scope(scope)
        return bool(owner and await self.rule(owner))


@dataclass(frozen=True)
class Authenticator:
    """Turns a request into a caller. Each function is sync or async."""

    auth: Callable[[Any], Any]
    inject: Callable[[Any], Any] | None = None
    approver: Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        for name, function in vars(self).items():
            if not callable(function) and (name == "auth" or function is not None):
                raise DefinitionError(f"{name}= takes a function of the request, not {function!r}.")

    @cached_property
    def _takes_owner(self) -> bool:
        others = [*inspect.signature(self.approver).parameters.values()][1:2] if self.approver else []
        return any(
            each.kind < each.VAR_POSITIONAL and (each.default is each.empty or each.name == "owner") for each in others
        )

    async def identify(self, request: Any, resources: AsyncExitStack | None = None) -> Caller:
        """Raises `Refused` with 401 for a stranger. An `inject` that is a generator ends when `resources` does."""
        try:
            given = await ask(self.auth, request)
        except errors.AuthError:  # It would pass for the provider's.
            given = None
        if given is None or given is False or given == "":
            raise Refused(401, "The request has no valid credentials.", errors.AuthError)
        name = scope_name(given, "auth= has to return the caller's name, or None")
        if isinstance(name, tuple) and len(store_key(*name)) > _LONGEST_NAME:
            raise DefinitionError(f"auth= returned a tuple of over {_LONGEST_NAME} characters. Return shorter ids.")
        trusted = await ask(self.inject, request) if self.inject else {}
        if resources and (inspect.isgenerator(trusted) or inspect.isasyncgen(trusted)):
            trusted = await resources.enter_async_context(_yielded_by(trusted))
        if not isinstance(trusted, Mapping):
            raise DefinitionError(f"inject= returned a {type(trusted).__name__}. Return a dict of arguments by name.")
        resources = resources or AsyncExitStack()
        if self.approver and self._takes_owner:
            rule = partial(ask, self.approver, request)
            return Caller(name, bool(await rule(name)), trusted, rule=rule, resources=resources)
        return Caller(name, bool(self.approver and await ask(self.approver, request)), trusted, resources=resources)


async def ask(function: Callable[..., Any], *arguments: Any) -> Any:
    from anyio.to_thread import run_sync

    # A sync function may query a database, which must not hold up every other stream.
    answer = function(*arguments) if is_async(function) else await run_sync(function, *arguments)
    return await answer if inspect.isawaitable(answer) else answer


@asynccontextmanager
async def _yielded_by(generator: Any) -> AsyncIterator[Any]:
    """A failure is raised at the generator's `yield`, so that it can roll back. It cannot make that a success."""
    if inspect.isasyncgen(generator):
        block = asynccontextmanager(lambda: generator)()
        enter, leave = block.__aenter__, block.__aexit__
    else:
        sync_block = contextmanager(lambda: generator)()
        # Not on anyio's threads, which requests that wait for a pool's connection may all have taken.
        enter, leave = (
            partial(ask, sync_block.__enter__),
            lambda *error: to_thread(partial(sync_block.__exit__, *error)),
        )
    value = await enter()
    try:
        yield value
    except BaseException as error:
        with shielded():
            await leave(type(error), error, error.__traceback__)
        raise
    with shielded():
        await leave(None, None, None)
