"""`Agent`: a service method without an interface."""

import inspect
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self, Unpack

from typing_extensions import TypeForm, TypeVar

from aiservice.agents.compaction import Compaction
from aiservice.agents.recap import Recap
from aiservice.chat.model_choice import GivenModel
from aiservice.core.errors import DefinitionError
from aiservice.core.model import check_keywords
from aiservice.runtime.call import Call, Options
from aiservice.runtime.runnable import RunnableObject, injected_parameter
from aiservice.schema.signatures import Signature
from aiservice.service.decorators import MethodKeywords, ServiceKeywords, rereadable
from aiservice.service.method import PlannedRunnable
from aiservice.service.planner import check_rewriting, plan_of, storage_of, trusted_by, window_of
from aiservice.service.prompt import Prompt
from aiservice.service.returns import read_returns
from aiservice.service.turn import MemoryPlan
from aiservice.stores import open_store
from aiservice.templates import BUILT_IN, Template
from aiservice.tools.talent import Talent
from aiservice.tools.toolbox import Toolbox, as_list

T = TypeVar("T", default=str)

_ADDED_UP = "tools", "input_guardrails", "output_guardrails", "interceptors", "listeners"
_OWN = inspect.Parameter.POSITIONAL_OR_KEYWORD


class AgentKeywords(ServiceKeywords, total=False):
    """The keywords of `create()`, and one more."""

    context_window: int | None
    """In tokens. A run that nears it summarises its earlier steps. None turns that off."""


def added_up(first: Any, second: Any) -> Any:
    """Of two sets of keywords, lists are joined. For all else the second counts."""
    both = {name: (first[name], second[name]) for name in _ADDED_UP if name in first and name in second}
    for name, lists in both.items():
        if not all(isinstance(each, Iterable) for each in lists):
            raise DefinitionError(f"{name}= takes a list. Write {name}=[...].")
    return first | second | {name: [*one, *other] for name, (one, other) in both.items()}


class Agent(RunnableObject[T], PlannedRunnable):
    """A model with instructions and tools: a service method without an interface.

    Call it with a text, a `session` if it is to remember, and its tools' `Injected` values as keywords.

    Its events have `agent` and `session` in their `meta`. As a tool, it passes its events and pauses on to the caller.
    A server that lists it shows its description as written, because no call fills the template there.
    """

    answerer: Any = None
    takes_anything = describes_by_template = True
    kept_from_tools = ("session",)  # As a tool, it is passed only the request.

    def __init__(
        self,
        name: str,
        model: GivenModel | None = None,
        instructions: str = "",
        description: str = "",
        output: TypeForm[T] = str,  # type: ignore[assignment]
        **keywords: Unpack[AgentKeywords],
    ) -> None:
        """
        Args:
            instructions: The system message. It is a template, whose variables are passed by keyword.
            description: What it is for, as a tool or as a member of a team. It is a template too, over the
                arguments of the call that has it as one.
        """
        self.where = where = f"{type(self).__name__} {name}"
        if not isinstance(name, str) or not name.strip() or not isinstance(instructions, str):
            raise DefinitionError(f"{where}: it takes a name, a model, and its instructions as text, in that order.")
        check_keywords(keywords, AgentKeywords.__optional_keys__, where)
        given = rereadable(keywords)
        check_rewriting([given], where)
        given["tools"] = as_list(given.get("tools", ()), where)
        window = given.pop("context_window", 100_000)
        self.name, self.description, self.instructions = name, description, instructions
        self.output: Any = output
        self._compaction = None if window is None else Compaction(window, where)
        self.keywords: MethodKeywords = given | {"model": model, "store": open_store(given.get("store")), "agent": self}
        self._prepare()

    def _prepare(self) -> None:
        keywords, where = self._compacting(self.keywords, bool(self.keywords["tools"])), self.where
        toolbox, memory = (
            Toolbox(keywords["tools"], where),
            MemoryPlan("session", window_of(keywords.get("memory"), where)),
        )
        shown = Template(self.instructions, where).names | toolbox.shown_arguments
        needs = toolbox.needs | trusted_by(keywords, memory, where)
        needs |= Template(self.description or "", where).names - {*BUILT_IN}
        if "input" in shown | needs:
            raise DefinitionError(
                f"{where}: 'input' is the message itself. Give the template's or Injected value another name."
            )
        required = shown - {*BUILT_IN, "tools"}
        trusted = sorted((needs | required) - {"session"})
        parameters = [
            inspect.Parameter("input", _OWN, annotation=str),
            inspect.Parameter("session", _OWN, default=None, annotation=str | int | None),
            *(injected_parameter(name, Any, name in required) for name in trusted),
        ]
        signature = Signature(inspect.Signature(parameters, return_annotation=self.output), where)
        returns = read_returns(signature, False, keywords.get("parser"))
        if returns.form != "value":
            raise DefinitionError(f"{where}: output= is the type of the answer. For more, use .call() or .stream().")
        RunnableObject.__init__(self, self.name, self.description, signature)
        self.trusted_names.update(["session", *trusted])
        prompt = Prompt(signature, {"system_message": self.instructions}, None, None, self.trusted_names)
        storage = storage_of(keywords, self.name, where)
        can_pause = bool(toolbox.tools or toolbox.toolsets)
        plan = plan_of(keywords, where, prompt, toolbox, returns, storage, memory, can_pause)
        self.follow(plan, keywords)
        self._stateless = replace(plan, memory=None)

    def _compacting(self, keywords: MethodKeywords, has_tools: bool) -> MethodKeywords:
        if self._compaction is None:
            return keywords
        if keywords.get("memory") is None:
            keywords = keywords | {"memory": Recap(self._compaction.window // 2)}
        if self.answerer or not has_tools:
            return keywords
        added: MethodKeywords = added_up(
            keywords, {"tools": [self._compaction.tool], "interceptors": [self._compaction]}
        )
        return added

    def make_call(self, options: Options, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Call[Any]:
        """The turn that a call with these arguments takes, not yet begun."""
        arguments = self.given(args, kwargs)
        if arguments["session"] is not None:
            return self.turn_of(self.plan, options, arguments)
        if "session" not in self.plan.prompt.in_system:  # A tool that takes it gets that of a call further out.
            del arguments["session"]
        return self.turn_of(self._stateless, options, arguments)

    def declaration(self) -> object:
        """What decides its answers. A bulk job is known by this."""
        return [PlannedRunnable.declaration(self), self._compaction and self._compaction.window]

    def behind(self, keywords: MethodKeywords) -> MethodKeywords:
        """The keywords of an interface's method that it stands behind: its own, with those added."""
        own = added_up({"tools": [Talent(self.name, self.instructions)]}, self.keywords)
        merged: MethodKeywords = added_up(own, keywords)
        return self._compacting(merged, has_tools=len(list(merged["tools"])) > 1)

    def changed(self, output: Any = None, tools: Iterable[object] = (), without: Collection[str] = ()) -> Self:
        """The same agent with another output, more tools, or without some keywords."""
        other = copy(self)
        for cached in ("call", "acall", "stream"):
            vars(other).pop(cached, None)
        other.output = output or self.output
        kept = {name: each for name, each in self.keywords.items() if name not in without}
        other.keywords = added_up(kept, {"tools": list(tools), "agent": other})
        other._prepare()
        return other
