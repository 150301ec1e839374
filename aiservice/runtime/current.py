"""The current run, as users' tools, nodes and interceptors see it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from aiservice.core.events import Custom
from aiservice.core.ids import Scope, Session
from aiservice.core.limits import Limits
from aiservice.core.messages import Message
from aiservice.core.usage import Usage, total
from aiservice.runtime.call import Tags
from aiservice.runtime.context import RunContext, this_run
from aiservice.runtime.frames import enclosing_run


@dataclass(frozen=True, slots=True, repr=False)
class CurrentRun:
    """A live view of a run. Only its `notes` can be changed."""

    _run: RunContext

    @property
    def run_id(self) -> str:
        return self._run.id

    @property
    def path(self) -> tuple[str, ...]:
        """The names of the runs from the outermost inward. The last is this run's."""
        return self._run.path

    @property
    def scope(self) -> Scope:
        """The call's scope as text, or as a tuple of texts. Without one, it is an empty text."""
        return self._run.call.options.scope

    @property
    def tags(self) -> Tags:
        """What the call was tagged with."""
        return self._run.call.options.tags

    @property
    def limits(self) -> Limits | None:
        """Those that the call was given as an option."""
        return self._run.call.options.limits

    @property
    def session(self) -> Session | None:
        """The memory id, once the turn has begun."""
        return self._run.transcript.session

    @property
    def arguments(self) -> Mapping[str, Any]:
        """The arguments of this call and those around it, without any that a model or a remote caller chose."""
        return self._run.trusted_arguments()

    @property
    def messages(self) -> Sequence[Message]:
        """This turn so far, as memory will keep it."""
        return tuple(self._run.transcript.messages)

    @property
    def usage(self) -> Usage:
        """What the run has used so far, with its nested runs."""
        return total(self._run.transcript.usages)

    @property
    def is_hidden(self) -> bool:
        """Whether its words are kept from the outermost caller, as those of a guardrail's judge are."""
        return any(run.visibility for run in self._run.lineage())

    @property
    def notes(self) -> dict[object, Any]:
        """A place for what an interceptor keeps during the run, under itself as the key. It is not stored."""
        return self._run.notes


def current_run() -> CurrentRun:
    """The run that the calling tool, node, workflow or interceptor is part of. Outside one, it raises."""
    return CurrentRun(this_run())


def emit(name: str, data: Any = None) -> None:
    """From a tool, a node or a workflow: send a `custom` event to the run's readers. Outside a run it does nothing."""
    if run := enclosing_run():
        run.events.emit([Custom(name, data, origin=run.origin)])
