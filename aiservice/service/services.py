"""`AiServices`, the way in."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

from aiservice.chat.model_choice import GivenModel
from aiservice.core.errors import DefinitionError
from aiservice.core.ids import session_name
from aiservice.core.model import check_keywords
from aiservice.core.pauses import PausedRun
from aiservice.memory.conversation import Conversation, StoredConversations
from aiservice.registry import Registry
from aiservice.runtime.callables import runnable_of
from aiservice.runtime.runnable import Runnable
from aiservice.runtime.sync.channel import run_sync
from aiservice.service.decorators import FrontKeywords, MethodKeywords, rereadable
from aiservice.service.interface import methods_of
from aiservice.service.method import plan_behind
from aiservice.service.planner import Planner

if TYPE_CHECKING:
    from aiservice.runtime.runlog.launching import Inject
    from aiservice.runtime.runlog.listing import ListedRun, Status, StoredRuns
    from aiservice.service.remote_stored import RemoteConversations, RemoteRuns

T = TypeVar("T")


class AiServices:
    """Makes services from interfaces, and reaches their conversations and runs."""

    @staticmethod
    def create(
        interface: type[T] | Callable[..., T],
        model: GivenModel | None = None,
        *,
        name: str | None = None,
        registry: Registry | None = None,
        **keywords: Unpack[FrontKeywords],
    ) -> T:
        """An object of the interface whose stubs a model implements. Raises `DefinitionError` for what is wrong.

        Args:
            model: Or a function that picks one for each call. By default, the one that `AISERVICE_MODEL` names.
            name: Under which conversations are stored. By default, the name of the class.
            registry: Where the components that are given by name, or not at all, are found.
        """
        where = getattr(interface, "__name__", "create()")
        check_keywords(keywords, FrontKeywords.__optional_keys__ | {"model", "name", "registry"}, where)
        given: MethodKeywords = rereadable(keywords) | {"model": model}
        if model is None:
            del given["model"]
        proxy: T = Planner(interface, name, given, registry).proxy
        return proxy

    @staticmethod
    def connect(
        interface: type[T] | Callable[..., T],
        url: str,
        *,
        api_key: str | None = None,
        headers: Mapping[str, str] | None = None,
        http_client: object = None,
        timeout: float | None = 600,
    ) -> T:
        """An object of the interface whose stubs are run by the `asgi_app` at that address.

        `options(scope=...)` is a scope within the caller's own, and `run_id=` holds on the server. A model, a setting
        or limits there are a `DefinitionError`, and tags are not sent. An attached run connects again by itself, for
        about six seconds.

        A remote pause is raised in a workflow around the call, and does not pause it. Inside a running event loop,
        `resume` of a streaming method sends its answers only when the stream is read.

        Args:
            api_key: Sent as a bearer token.
            http_client: An `httpx.AsyncClient`, or a function that makes one for each event loop.
            timeout: The seconds for which the server may be silent.
        """
        from aiservice.service.remote import RemoteServer, connected

        sent = {name.lower(): value for name, value in (headers or {}).items()}
        sent |= {"authorization": f"Bearer {api_key}"} if api_key else {}
        proxy: T = connected(interface, RemoteServer(url, sent, http_client, timeout))
        return proxy

    @staticmethod
    def memory(service: object, id: object = None) -> Conversation:
        """A conversation of the service, in its scope. Leave `id` out if the service declares none."""
        where, (conversations, has_ids) = (
            type(service).__name__,
            conversations_of(_runnables(service, "memory"), service),
        )
        if not has_ids and id is not None:
            raise DefinitionError(f"{where} declares no memory id, so it has one conversation. Leave the id out.")
        return conversations.get(session_name(id, where) if has_ids else "")

    @staticmethod
    def conversations(service: object, limit: int = 50, after: object = None) -> list[Conversation]:
        """A page of the service's conversations in its scope, last written first.

        Args:
            after: The last conversation of the page before, or its id.
        """
        return run_sync(lambda _: AiServices.aconversations(service, limit, after))

    @staticmethod
    async def aconversations(service: object, limit: int = 50, after: object = None) -> list[Conversation]:
        """`conversations`, to await."""
        return await conversations_of(_runnables(service, "conversations"), service)[0].page(limit, after)

    @staticmethod
    def runs(
        service: object, status: "Status | None" = None, limit: int = 50, after: "ListedRun | str | None" = None
    ) -> "list[ListedRun]":
        """A page of the stored runs of a service, a method, an agent, a flow or a workflow, last written first.

        Args:
            after: The last run of the page before, or its id.
        """
        return run_sync(lambda _: AiServices.aruns(service, status, limit, after))

    @staticmethod
    async def aruns(
        service: object, status: "Status | None" = None, limit: int = 50, after: "ListedRun | str | None" = None
    ) -> "list[ListedRun]":
        """`runs`, to await."""
        return await runs_of(_runnables(service, "runs")).page(status, limit, after)

    @staticmethod
    def recover(service: object, inject: "Inject | None" = None) -> list[str]:
        """Take over the started runs whose process has died, in every scope. They go on in the background.

        Args:
            inject: From a listed run to its arguments that are never stored. A run that lacks one stays abandoned.

        Returns:
            The ids of the runs that were taken over.
        """
        return run_sync(lambda _: AiServices.arecover(service, inject))

    @staticmethod
    async def arecover(service: object, inject: "Inject | None" = None) -> list[str]:
        """`recover`, to await. The runs go on in this event loop."""
        from aiservice.runtime.runlog.launching import Recovery

        if (runnables := _runnables(service, "recover"))[0].server:
            raise DefinitionError("A server recovers its own runs. Leave recover() out where you connect to one.")
        return await Recovery(runnables, inject).take_over()

    @staticmethod
    def paused(service: object) -> list[PausedRun]:
        """The runs of a service or a workflow that wait for answers, in its scope, oldest first."""
        return run_sync(lambda _: AiServices.apaused(service))

    @staticmethod
    async def apaused(service: object) -> list[PausedRun]:
        """`paused`, to await."""
        by_store = {id(each.storage.store): each for each in _runnables(service, "paused")}
        runs = [run for each in by_store.values() for run in await each.waiting(each.options.scope)]
        renamed = {old: each.name for each in _runnables(service, "paused") for old in each.was}
        return sorted(
            (replace(run, method=renamed.get(run.method, run.method)) for run in runs), key=lambda run: run.created
        )


def conversations_of(
    runnables: list[Runnable], service: object
) -> "tuple[StoredConversations | RemoteConversations, bool]":
    """Those of a service in its scope, and whether it has memory ids."""
    where, scope = getattr(service, "name", type(service).__name__), runnables[0].options.scope
    if runnables[0].server:
        from aiservice.service.remote_stored import RemoteConversations

        remembering: Any = next((each for each in runnables if each.memory_parameter), runnables[0])
        return RemoteConversations(remembering, scope), remembering.memory_parameter is not None
    memories = [(plan.storage, plan.memory) for plan in filter(None, map(plan_behind, runnables)) if plan.memory]
    if not memories:
        raise DefinitionError(f"{where} has no memory. Add @memory_id to a method, or give create() memory=.")
    storage, memory = memories[0]
    if any(other.store is not storage.store for other, _ in memories):
        raise DefinitionError(f"{where} keeps memory in several stores. Give them all one store=.")
    return StoredConversations(storage, scope), memory.parameter is not None


def runs_of(runnables: list[Any]) -> "StoredRuns | RemoteRuns":
    from aiservice.runtime.runlog.listing import StoredRuns

    if runnables[0].server:
        from aiservice.service.remote_stored import RemoteRuns

        return RemoteRuns(runnables, runnables[0].options.scope)
    return StoredRuns(runnables, runnables[0].options.scope)


def _runnables(service: object, asker: str) -> list[Runnable]:
    if found := [*methods_of(service).values()] or [*filter(None, [runnable_of(service)])]:
        return found
    raise DefinitionError(f"AiServices.{asker} takes what create() returned, not {service!r}.")
