"""A call that is ready to run, and the options that it was made under."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeAlias, TypeVar

from aiservice.core.events import Event
from aiservice.core.ids import Scope
from aiservice.core.limits import Limits
from aiservice.core.messages import Message
from aiservice.core.model import Settings
from aiservice.core.store import Lease
from aiservice.runtime.chunks import OutputChunks, OwnChunks

if TYPE_CHECKING:
    from aiservice.runtime.codec import Codec
    from aiservice.runtime.context import RunContext
    from aiservice.runtime.events import EventSink
    from aiservice.runtime.journal.records import CallRecord
    from aiservice.runtime.journal.storage import RunStorage
    from aiservice.runtime.runnable import Runnable

T = TypeVar("T")
Listener: TypeAlias = Callable[[Event], Any]


Tags: TypeAlias = Mapping[str, str | int | float | bool]


@dataclass(eq=False)
class Launch:
    """Between a call that goes to the background and whoever sends it there."""

    is_followed: bool = False
    """A reader is about to attach."""
    lease: Lease | None = None
    """That of the run, if it has been taken already."""
    begun: "asyncio.Future[None] | None" = None
    """Is resolved once another process could go on with the run."""
    count: int = 0
    """How many events its log had before this attempt."""


class Options(NamedTuple):
    settings: Settings
    model: Any = None
    run_id: str | None = None
    scope: Scope = ""
    tags: Tags = MappingProxyType({})
    limits: Limits | None = None
    history: Callable[[], Awaitable[list[list[Message]]]] | None = None
    """Gives the earlier turns that a client sent. They stand in for memory, which is neither read nor written."""
    resumes: frozenset[str] | None = None
    """For a call that is known to be the stored run's: the ids of the requests that were answered just now."""
    is_check: bool = False
    """The stored run is only replayed, as far as its first new work, and nothing is written."""
    turn_id: str | None = None
    """The id that a chat client has given the turn. If the conversation has it, that turn and all later ones go."""
    is_new_turn: bool = False
    """The call is refused instead, if the conversation has that turn."""
    engine: object = None
    """Where `start` places the run, if not in this process."""
    launch: "Launch | None" = None
    """Is given to a call that works in the background."""
    record: bool = False
    """Whether the call keeps a log of its events, unless its service has said."""
    is_scored: bool = False
    """An eval scores the answer, so no call within the run may use an example that has its own input."""

    def changed_by(self, given: "Options") -> "Options":
        """With what `options` or `with_options` was given."""
        return self._replace(
            settings=self.settings | given.settings,
            model=given.model or self.model,
            run_id=given.run_id or self.run_id,
            scope=given.scope or self.scope,
            tags={**self.tags, **given.tags},
            limits=given.limits or self.limits,
            engine=given.engine or self.engine,
            record=given.record or self.record,
        )

    def under(self, bound: "Options | None") -> "Options":
        """Those of a call to what `with_options` returned. Another tenant's model and tags never reach it."""
        if bound is None:
            return self
        is_anothers = bound.scope and self.scope not in ("", bound.scope)
        return (self._replace(model=None, tags={}) if is_anothers else self).changed_by(bound)

    def for_nested_calls(self) -> "Options":
        return Options({}, None, None, self.scope, self.tags, self.limits, is_scored=self.is_scored)

    def as_meta(self) -> dict[str, Any]:
        """What each event tells of them."""
        told = {"scope": self.scope, "tags": self.tags, "limits": self.limits}
        return {name: value for name, value in told.items() if value}


NO_OPTIONS = Options({})
OPTIONS: ContextVar[Options] = ContextVar("aiservice.options", default=NO_OPTIONS)
"""What `options()` has set around users' code. It is read where that code calls us, and passed on as an argument."""


@dataclass(slots=True)
class Call(Generic[T]):
    """Work that is ready to run. `execute` makes a run of it."""

    name: str
    work: Callable[["RunContext"], Awaitable[T]]
    arguments: Mapping[str, Any] = field(default_factory=dict)
    chunks: Callable[[], OutputChunks] = OwnChunks
    listeners: Sequence[Listener] = ()
    options: Options = field(default_factory=OPTIONS.get)
    storage: "RunStorage | None" = None
    """Where the run is stored, if it is the outermost one that can be resumed."""
    record: "Callable[[], CallRecord] | None" = None
    """Makes the first record of the stored run."""
    runnable: "Runnable | None" = None
    codec: "Codec | None" = None
    """For a typed value, which a run around this one stores."""
    untrusted: Collection[str] = ()
    """The arguments that a remote caller has chosen."""
    id: str = ""
    meta: Mapping[str, Any] | None = None
    """Is put on its events, and on those of the runs that it starts."""
    on_chunks: "Callable[[EventSink, list[Any]], None] | None" = None
    """Takes the answer's chunks, for a reader who wants those as well as the events."""

    def __post_init__(self) -> None:
        self.id = self.id or self.options.run_id or new_id()


def new_id() -> str:
    return os.urandom(12).hex()
