"""What a job calls, and where its runs are kept."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from aiservice.bulk.plan import JobPlan
from aiservice.core.errors import DefinitionError
from aiservice.core.store import Store
from aiservice.runtime.call import Call, Options, new_id
from aiservice.runtime.callables import layers, runnable_of
from aiservice.runtime.inputs import InputParameters
from aiservice.runtime.journal.storage import RunStorage
from aiservice.runtime.runnable import Runnable
from aiservice.runtime.values import digest
from aiservice.schema.signatures import without_partial
from aiservice.service.interface import methods_of
from aiservice.stores import open_store
from aiservice.workflows import Workflow


class Target(InputParameters):
    def __init__(self, function: Callable[..., Any], store: Store | str | None = None) -> None:
        super().__init__(runnable := _as_runnable(without_partial(function)), function)
        self.storage = runnable.storage if store is None else replace(runnable.storage, store=open_store(store))
        self.name = f"{self.storage.name}.{runnable.name}"

    @cached_property
    def plan(self) -> JobPlan:
        return JobPlan(self.runnable)

    @property
    def fingerprint(self) -> str:
        """What a job and its workers must have in common."""
        return digest([self.plan.hash, sorted(self.plan.sources)])

    @property
    def returns(self) -> Any:
        """The type of an item's value. A stream is read to its end."""
        return self.runnable.returns.value

    def call(self, arguments: Mapping[str, Any], options: Options) -> Call[Any]:
        given: Any = {**self.fixed, **arguments}
        bound = inspect.BoundArguments(self.runnable.__signature__, given)
        if unknown := given.keys() - bound.signature.parameters.keys():
            raise TypeError(f"{self.runnable.where}() has no parameter {min(unknown)!r}.")
        call = self.runnable.prepare_call(options, bound.args, bound.kwargs)
        call.storage, call.id = self.storage, options.run_id or new_id()
        return call


def _as_runnable(function: Any) -> Runnable:
    """Any other function is a workflow: so is a decorated stub, whose decorator must not be passed over."""
    if isinstance(function, Runnable):
        return function
    if not (inspect.isfunction(function) or inspect.ismethod(function)):
        raise DefinitionError(
            f"A job runs an agent, a flow, a function or one method of a service, not a {type(function).__name__!r}. "
            "Name the method, or call it in a function of your own."
        )
    siblings = methods_of(next((each.__self__ for each in layers(function) if inspect.ismethod(each)), None))
    inner = runnable_of(function) or next(iter(siblings.values()), None)
    return Workflow(function, inner.storage if inner else RunStorage(open_store(None), function.__name__))
