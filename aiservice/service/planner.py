"""Checks an interface against its keywords once, and freezes a plan for each of its stubs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from weakref import finalize

from aiservice.chat.asking import check_tool_choice
from aiservice.chat.keywords import config_from, needs_of, retrieval_in, settings_in
from aiservice.chat.model import resolve_model
from aiservice.chat.model_choice import model_or_choice, needs_of_model
from aiservice.core.errors import DefinitionError
from aiservice.core.store import Store
from aiservice.memory.followers import add_followers
from aiservice.memory.windows import MessageWindow, Window
from aiservice.registry import Registry
from aiservice.runtime.callables import is_async
from aiservice.runtime.chunks import OutputChunks
from aiservice.runtime.journal.storage import RunStorage, seconds_to_retain
from aiservice.service.decorators import MethodKeywords, marks_of
from aiservice.service.interface import Interface, Stub
from aiservice.service.method import PlannedRunnable
from aiservice.service.prompt import Prompt
from aiservice.service.returns import Returns, read_returns
from aiservice.service.turn import MemoryPlan, MethodPlan
from aiservice.service.wiring import declared_on, found_in, resolved
from aiservice.stores import open_store
from aiservice.tools.callback import Callback
from aiservice.tools.toolbox import Binder, Toolbox, as_list, tool_methods

_LEARNING = "examples", "answer_locally", "tuned"
_claims: dict[int, dict[str, str]] = {}
"""By a store's id, as a store need not be hashable: the class that keeps conversations under each name."""
_lasting: list[Store] = []


@dataclass
class _Draft:
    """A stub on its way to a plan."""

    stub: Stub
    method: PlannedRunnable
    keywords: MethodKeywords
    memory: MemoryPlan | None
    toolbox: Toolbox = field(init=False)


class Planner:
    """What `create()` does. It leaves the `proxy`."""

    def __init__(self, interface: Any, name: str | None, keywords: MethodKeywords, registry: Registry | None) -> None:
        read = Interface(interface, "create")
        self._cls, self._stubs, self._registry = read.cls, read.stubs, registry
        self._has_ids = any(stub.id_parameter for stub in read.stubs)
        declared = declared_on(read.cls)
        self._name = name or declared.get("name") or read.cls.__name__
        self._again = partial(Planner, interface, name, registry=registry), keywords
        keywords = self._wired(declared, keywords)
        self._learns = any(each.keys() & _LEARNING for each in (keywords, *(stub.configured for stub in read.stubs)))
        if self._learns:
            from aiservice.service.learning import for_all_stubs

            keywords = for_all_stubs(keywords, read.stubs, self._name)
        keywords["tools"] = as_list(keywords.get("tools", ()), self._name)
        self._storage = storage_of(_with_agent(keywords, False, self._name), self._name, self._name)
        self._drafts = [self._draft(stub, keywords) for stub in read.stubs]
        check_rewriting([draft.keywords for draft in self._drafts], self._name)
        self.proxy = read.proxy({draft.stub.name: draft.method for draft in self._drafts})
        self._plan_tools()
        for draft in self._drafts:
            draft.method.follow(self._plan(draft), draft.keywords)
            draft.method.tuned_with = partial(self._tuned_with, draft.keywords)
            self._claim(draft.method.storage.store)
        self._share_terms([draft.method for draft in self._drafts])

    def _tuned_with(self, own: MethodKeywords, tuning: Any, store: Store) -> Any:
        plan, keywords = self._again
        changed: Any = {"store": store, "cache": None, "tuned": [own.get("tuned"), tuning]}
        return getattr(plan(keywords | changed).proxy, tuning.method)

    def _wired(self, declared: dict[str, Any], given: MethodKeywords) -> MethodKeywords:
        is_strict = declared.pop("wiring", None) == "strict"
        keywords = {key: value for key, value in declared.items() if key != "name"} | given
        named = {*keywords, *set.intersection(*({*stub.configured} for stub in self._stubs))}
        if is_strict and "model" not in named:
            raise DefinitionError(f"{self._name} is wired strictly and names no model. Add @ai_service(model=...).")
        if self._registry and not is_strict:
            # Memory without an id is one conversation for all users, which nobody gets without naming it.
            keywords |= found_in(self._registry, named if self._has_ids else {*named, "memory"}, self._name)
        wired: MethodKeywords = resolved(keywords, self._registry, self._name)
        return wired

    def _draft(self, stub: Stub, shared: MethodKeywords) -> _Draft:
        where = stub.signature.where
        keywords: MethodKeywords = shared | resolved(stub.configured, self._registry, where)
        keywords["tools"] = as_list(keywords["tools"], where)
        keywords = _with_agent(keywords, stub.id_parameter is not None, where)
        memory = self._plan_memory(stub, keywords.get("memory"))
        method = PlannedRunnable(stub.bare, stub.signature)
        method.trusted_names.update(trusted_by(keywords, memory, where))
        return _Draft(stub, method, keywords, memory)

    def _plan_memory(self, stub: Stub, given: object) -> MemoryPlan | None:
        where = stub.signature.where
        if stub.id_parameter or (given is not None and not self._has_ids):
            return MemoryPlan(stub.id_parameter, window_of(given, where))
        if stub.configured.get("memory"):
            raise DefinitionError(f"{where} is given memory= but no memory id. Add @memory_id, as its siblings have.")
        return None

    def _plan_tools(self) -> None:
        """Stubs can be each other's tools, and what each one trusts hides arguments from the others' models."""
        siblings = tool_methods(self.proxy)
        declared = {name for stub in self._stubs for name in stub.signature.parameters}
        stubs_are_tools = any(stub.name in siblings for stub in self._stubs)
        binder = Binder()
        while True:
            grown = False
            for draft in self._drafts:
                others = [method for name, method in siblings.items() if name != draft.stub.name]
                draft.toolbox = Toolbox([*draft.keywords["tools"], *others], draft.method.where, declared, binder)
                grown = grown or not draft.toolbox.needs <= draft.method.trusted_names
                draft.method.trusted_names |= draft.toolbox.needs
            if not (grown and stubs_are_tools):
                return

    def _plan(self, draft: _Draft) -> MethodPlan:
        signature, keywords = draft.stub.signature, draft.keywords
        for owner, template in draft.toolbox.templates:
            template.check(signature.parameters, f"{signature.where}, {owner}")
        used = draft.method.trusted_names | draft.toolbox.shown_arguments
        systems = (marks["system_message"] for cls in self._cls.__mro__ if "system_message" in (marks := marks_of(cls)))
        system = keywords.get("system")
        if not (isinstance(system, str | None) or callable(system)):
            raise DefinitionError(f"{signature.where}: system= takes a template or a function, not {system!r}.")
        system = next(systems, None) if system is None else system
        prompt = Prompt(signature, draft.stub.marks, system, draft.stub.function.__doc__, used)
        if prompt.shows_tools and draft.toolbox.reads_message:
            raise DefinitionError(
                f"{signature.where}: a template uses `tools`, so they are chosen before there is a message for a "
                "talent's when= to read. Drop `tools` from the template, or give when= only Injected parameters."
            )
        returns = read_returns(signature, draft.method.is_async, keywords.get("parser"))
        storage, own = self._storage, draft.stub.configured
        if own.keys() & {"store", "retain", "record"}:
            store = keywords.get("store") if "store" in own else storage.store
            storage = storage_of(keywords | {"store": store}, self._name, signature.where)
        can_pause = any(each.toolbox.tools or each.toolbox.toolsets for each in self._drafts)
        inner: list[object] = []
        if self._learns:
            from aiservice.service.learning import learned

            keywords, inner = learned(draft.stub, draft.method, keywords, prompt, returns, storage)
        return plan_of(
            keywords, signature.where, prompt, draft.toolbox, returns, storage, draft.memory, can_pause, inner
        )

    def _share_terms(self, methods: list[PlannedRunnable]) -> None:
        """A record that states no terms follows the methods that write its kind, and never one of the others."""
        terms = {name: method.storage.retain for method in methods for name in (method.name, *method.was)}
        remembering = [method.storage.retain for method in methods if method.plan.memory]
        terms[""] = max(filter(None, remembering)) if remembering and all(remembering) else None
        followers = [each for method in methods for each in method.storage.followers]
        for method in methods:
            method.storage.unstated = terms
            add_followers(method.storage, followers)

    def _claim(self, store: Store) -> None:
        place = f"{self._cls.__module__}.{self._cls.__qualname__}"
        if id(store) not in _claims:
            try:
                finalize(store, _claims.pop, id(store), None)
            except TypeError:  # It has `__slots__`. So it is kept, or another store could come to have its id.
                _lasting.append(store)
        first = _claims.setdefault(id(store), {}).setdefault(self._name, place)
        if first != place:
            raise DefinitionError(
                f"{place} and {first} both keep conversations as {self._name!r} in one store. Give one another name=."
            )


# For agents too, which are methods without an interface.


def plan_of(
    keywords: MethodKeywords,
    where: str,
    prompt: Prompt,
    toolbox: Toolbox,
    returns: Returns,
    storage: RunStorage,
    memory: MemoryPlan | None,
    can_pause: bool,
    inner: Sequence[object] = (),
) -> MethodPlan:
    if not toolbox.toolsets:
        check_tool_choice(keywords.get("tool_choice"), toolbox.tools, where)
    agent, named = keywords.get("agent"), keywords.get("model")
    answerer, name = (agent.answerer, agent.name) if agent else (None, None)
    model = None if answerer and named is None else model_or_choice(named, where)
    add_followers(storage, keywords.get("tools", ()))
    retrieval = retrieval_in(keywords, where, resolve_model)
    inner = [*inner, *returns.interceptors]
    config = config_from(keywords, where, returns.output, model.candidates if model else (), inner, retrieval=retrieval)
    if agent and agent.narrates:
        config = replace(config, narrates=True)
        returns = returns if returns.output else replace(returns, chunks=OutputChunks)
    return MethodPlan(
        model, settings_in(keywords), config, prompt, toolbox, returns, storage, memory, can_pause, answerer, name
    )


def storage_of(keywords: MethodKeywords, name: str, where: str) -> RunStorage:
    retain, record = seconds_to_retain(keywords.get("retain"), where), keywords.get("record")
    return RunStorage(open_store(keywords.get("store")), name, retain, record=record)


def trusted_by(keywords: MethodKeywords, memory: MemoryPlan | None, where: str) -> set[str]:
    """The memory id, and the arguments that the functions among the keywords take as `Injected`."""
    names = needs_of(keywords, where) | needs_of_model(keywords.get("model"), where)
    if memory:
        names.update(
            filter(None, [memory.parameter]), memory.window.needs if isinstance(memory.window, Callback) else ()
        )
    return names


def check_rewriting(methods: Sequence[MethodKeywords], where: str) -> None:
    if any(each.get("rewrite_query") for each in methods) and all(each.get("retriever") is None for each in methods):
        raise DefinitionError(f"{where}: rewrite_query= is for a retriever's query. Add retriever=, or leave it out.")


def window_of(given: object, where: str) -> Window | Callback:
    if given is None or (isinstance(given, Window) and not isinstance(given, type)):
        if given is not None and not is_async(given.view):
            raise DefinitionError(f"{where}: the window's view() is awaited. Write it as `async def`.")
        return given or MessageWindow()
    if isinstance(given, type) or not callable(given):
        raise DefinitionError(f"{where}: memory= takes a window, such as MessageWindow(20), not {given!r}.")
    return Callback(given, f"{where}: memory=", given=1)


def _with_agent(keywords: MethodKeywords, has_memory_id: bool, where: str) -> MethodKeywords:
    if (agent := keywords.get("agent")) is None:
        return keywords
    if not hasattr(agent, "behind"):
        raise DefinitionError(
            f"{where}: agent= takes an Agent or a Team, not {agent!r}. For a flow, see Team's protocol=."
        )
    if getattr(agent, "bound", None):
        raise DefinitionError(
            f"{where}: agent= would drop what with_options() gave the agent. Give that to the service."
        )
    merged = agent.behind(keywords)
    if not has_memory_id:  # An agent's window must not make one conversation of all callers.
        merged["memory"] = keywords.get("memory")
    return merged
