"""Everything that `tools=` takes, as one checked collection."""

import inspect
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any

from aiservice.core.errors import DefinitionError
from aiservice.core.model import Schema
from aiservice.core.server_tools import ServerTool
from aiservice.runtime.callables import runnable_of, wrapped_by
from aiservice.runtime.context import RunContext, this_run
from aiservice.runtime.frames import FRAME, Frame
from aiservice.tools.bound import BoundTool
from aiservice.tools.callback import NotInjectable
from aiservice.tools.declare import TOOL_MARK, DeclaredToolset, Marked, Offer, Tool, Toolset, options_of


@dataclass(slots=True)
class RunTools:
    """The tools of one run."""

    tools: dict[str, BoundTool]
    schemas: list[Schema]
    instructions: list[str]
    server_tools: list[ServerTool]
    notes: list[str] = field(default_factory=list)
    """See `Offer.note`."""
    ask_again: Callable[[], Awaitable["RunTools"]] | None = None
    """Gives what the toolsets offer by now, if any of them is dynamic."""
    offered: Collection[str] = ()
    """The instructions and notes of the toolsets' last offers, which the model has been told."""

    async def renewed(self) -> tuple["RunTools", list[str]]:
        """The tools for the next round, and the instructions that are new. What a request begins with is kept."""
        assert self.ask_again
        fresh = await self.ask_again()
        places = {schema.name: place for place, schema in enumerate(self.schemas)}
        fresh.schemas.sort(key=lambda schema: places.get(schema.name, len(places)))
        added = [text for text in fresh.offered if text not in self.offered]
        return replace(fresh, instructions=self.instructions, notes=self.notes), added


class Binder:
    """Builds each tool's schema once for all the methods of a service."""

    def __init__(self) -> None:
        self._bound: dict[object, tuple[object, list[BoundTool]]] = {}

    def bind(self, item: object, where: str) -> list[BoundTool]:
        runnable = runnable_of(item)  # What a sibling stub trusts grows while its service is planned.
        key = id(item), frozenset(runnable.trusted_names if runnable else ())
        if key not in self._bound:
            self._bound[key] = item, list(_bind(item, where))  # Kept, so that its id is not used again.
        return self._bound[key][1]


class Toolbox:
    """The tools that every call has, and the toolsets that choose more for each."""

    def __init__(
        self, items: Iterable[object], where: str, elsewhere: Collection[str] = (), binder: Binder | None = None
    ) -> None:
        """A tool or talent is left out of a call that lacks an argument it needs, if that is named `elsewhere`."""
        items = as_list(items, where)
        self._where, self._elsewhere = where, elsewhere
        self.toolsets = [item for item in items if isinstance(item, Toolset)]
        self.server_tools = [item for item in items if isinstance(item, ServerTool)]
        self.tools = self._with(
            {}, [item for item in items if not isinstance(item, Toolset | ServerTool)], binder or Binder()
        )
        declared = [toolset for toolset in self.toolsets if isinstance(toolset, DeclaredToolset)]
        self.needs = frozenset(name for each in self.tools.values() for name in each.needs)
        self.needs |= {name for toolset in declared for name in toolset.trusted_names}
        self.templates = [(f"tool {name}", each.template) for name, each in self.tools.items() if each.template]
        """The templates over the call's arguments, each with its owner."""
        self.templates += [each for toolset in declared for each in toolset.argument_templates]
        self.shown_arguments = {name for _, template in self.templates for name in template.names}
        self.reads_message = any(toolset.reads_message for toolset in declared)

    def _with(self, tools: dict[str, BoundTool], items: Iterable[object], binder: Binder) -> dict[str, BoundTool]:
        tools = dict(tools)
        for item in items:
            for each in binder.bind(item, self._where):
                first = tools.setdefault(each.schema.name, each)
                if _body(first.function) != _body(each.function) or first.options != each.options:
                    raise DefinitionError(
                        f"{self._where}: two tools are named {each.schema.name!r}. "
                        "Rename one with @tool(name=...) or, if it is an MCP server's, with prefix=."
                    )
        return tools

    async def equip(self, run: RunContext) -> RunTools:
        return self._equipped(run, [await self._offer_of(each, run) for each in self.toolsets] if self.toolsets else [])

    async def _offer_of(self, toolset: Toolset, run: RunContext) -> Offer:
        try:
            return await toolset.offer(run.trusted_arguments())
        except NotInjectable as error:
            if error.name not in self._elsewhere:
                raise
            return Offer()

    async def _ask_again(self, frame: Frame | None, offers: list[Offer]) -> RunTools:
        """In the frame of the first offers, as it may be a team's supervisor who asks, in a run of its own."""
        token = FRAME.set(frame)
        try:
            run, pairs = this_run(), zip(self.toolsets, offers, strict=True)
            return self._equipped(run, [await self._offer_of(each, run) if old.dynamic else old for each, old in pairs])
        finally:
            FRAME.reset(token)

    def _equipped(self, run: RunContext, offers: list[Offer]) -> RunTools:
        tools, run_tools = self.tools, RunTools({}, [], [], self.server_tools)
        for offer in offers:
            if offer.dynamic:
                run_tools.ask_again = partial(self._ask_again, FRAME.get(), offers)
            served = [item for item in offer.tools if isinstance(item, ServerTool)]
            run_tools.server_tools = [*run_tools.server_tools, *served]
            tools = self._with(tools, [item for item in offer.tools if not isinstance(item, ServerTool)], Binder())
            run_tools.instructions += filter(None, [offer.instructions])
            run_tools.notes += filter(None, [offer.note])
            run_tools.offered = [*run_tools.instructions, *run_tools.notes]
        for name, each in tools.items():
            try:
                run_tools.schemas.append(each.offered(run))
                run_tools.tools[name] = each
            except NotInjectable as error:
                if error.name not in self._elsewhere:
                    raise
        return run_tools


def as_list(items: Iterable[object], where: str) -> list[object]:
    if isinstance(items, str) or not isinstance(items, Iterable):
        raise DefinitionError(f"{where}: tools= takes a list. Write tools=[...].")
    return list(items)


def _body(function: Callable[..., Any]) -> object:
    """What a function has in common with the twins that `tool(function, ...)` makes of it."""
    if not inspect.isfunction(function):
        return function
    return function.__code__, id(function.__closure__), function.__defaults__, function.__kwdefaults__


def tool_methods(holder: object) -> dict[str, Any]:
    """An object's `@tool` methods by name. Its other attributes are not touched: a property may do anything."""
    members = {name: member for cls in reversed(type(holder).__mro__) for name, member in vars(cls).items()}
    return {
        name: getattr(holder, name)
        for name, member in members.items()
        if TOOL_MARK in getattr(getattr(member, "__func__", member), "__dict__", ())
    }


@lru_cache(maxsize=1024)
def _bind_lasting(function: Callable[..., Any]) -> BoundTool:
    """A function at the top of a module is never freed anyway, and direct calls bind their tools each time."""
    return BoundTool(function, options_of(function))


def _bind(item: Any, where: str) -> Iterator[BoundTool]:
    if isinstance(item, BoundTool):
        yield item
    elif isinstance(item, Tool):
        yield BoundTool(item.handler, item.options, item)
    elif isinstance(item, Marked):
        yield BoundTool(item.__wrapped__, options_of(item))
    elif inspect.isclass(item):
        raise DefinitionError(f"{where}: the tool {item.__name__} is a class. Pass an instance: {item.__name__}().")
    elif not inspect.isroutine(item) and (methods := tool_methods(item)):
        for method in methods.values():
            yield from _bind(method, where)
    elif inspect.isfunction(item) and "<" not in item.__qualname__ and not wrapped_by(item):
        yield _bind_lasting(item)
    elif callable(item):
        yield BoundTool(item, options_of(item))
    else:
        raise DefinitionError(
            f"{where}: an object of type {type(item).__name__} is not a tool. "
            "Pass a function, a Tool, a toolset, or an object with @tool methods."
        )
