"""`Team`: members, and a protocol that is compiled into a graph over them."""

import os
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from typing import Any, Literal, Unpack, get_args

from typing_extensions import TypeForm

from aiservice.agents.agent import Agent, AgentKeywords, T, added_up
from aiservice.agents.teams.members import Roster
from aiservice.agents.teams.run import SUPERVISOR, TeamConfig, TeamRun
from aiservice.agents.teams.teamwork import Teamwork, TeamworkCodec
from aiservice.chat.model_choice import GivenModel
from aiservice.core.errors import DefinitionError, did_you_mean
from aiservice.flow import Flow, Graph
from aiservice.runtime.call import NO_OPTIONS
from aiservice.runtime.callables import bound_options
from aiservice.runtime.context import RunContext
from aiservice.service.method import plan_behind
from aiservice.service.turn import MethodPlan
from aiservice.tools.declare import DeclaredToolset, Offer
from aiservice.tools.toolbox import RunTools

Protocol = Literal["sequential", "hierarchical", "handoff", "swarm", "blackboard", "contract_net", "market"]
_SUPERVISED = "hierarchical", "blackboard", "contract_net", "market"


class Team(Agent[T]):
    """An agent whose work is done by members, who take turns as a protocol says."""

    def __init__(
        self,
        name: str,
        members: Iterable[Callable[..., Any]],
        protocol: Protocol | Graph | Callable[[Roster, Any], Graph] = "hierarchical",
        model: GivenModel | None = None,
        max_turns: int = 12,
        output: TypeForm[T] = str,  # type: ignore[assignment]
        *,
        instructions: str = "",
        description: str = "",
        adjust: Callable[[Graph], object] | None = None,
        **keywords: Unpack[AgentKeywords],
    ) -> None:
        """
        Args:
            members: Agents, teams, flows, service methods or functions, each of which takes a text.
            protocol: A built-in one, a graph, or a function that draws one from the roster and the answer's type.
            model: The supervisor's. By default that of `AISERVICE_MODEL`, or else the first member's.
            max_turns: How many turns its members may have in all.
            adjust: Is given the protocol's graph to change, before that is compiled.
        """
        where = f"Team {name}"
        if isinstance(protocol, Flow):
            raise DefinitionError(f"{where}: protocol= takes the Graph, not the flow that it compiles to.")
        if not (isinstance(protocol, Graph) or callable(protocol)) and protocol not in (known := get_args(Protocol)):
            raise DefinitionError(f"{where}: {protocol!r} is no protocol. {did_you_mean(str(protocol), known)}")
        if not isinstance(max_turns, int) or max_turns < 1:
            raise DefinitionError(f"{where}: max_turns is a whole number from 1 up.")
        self.roster = Roster(
            members if isinstance(members, Iterable) else (), where, not isinstance(protocol, Graph), True
        )
        if not self.roster or self.roster.keys() & {SUPERVISOR, "bids"}:
            raise DefinitionError(f"{where} takes a list of members, none of them named {SUPERVISOR!r} or 'bids'.")
        # A member with a scope of its own has that tenant's model.
        shared = [
            each.function for each in self.roster.values() if not (bound_options(each.function) or NO_OPTIONS).scope
        ]
        models = [plan.model for function in shared if (plan := plan_behind(function))]
        model = model or os.environ.get("AISERVICE_MODEL") or next(filter(None, models), None)
        if protocol in _SUPERVISED and model is None:
            raise DefinitionError(f"{where}: the {protocol} protocol has a supervisor. Give it a model=.")
        if model is None and (typed := next((each for each in self.roster.values() if each.arguments), None)):
            raise DefinitionError(
                f"{where}: the member {typed.name} takes more than one text, so a model has to make its arguments. "
                "Give the team a model=, or the member one `str` parameter, and mark others Injected[...]."
            )
        if protocol == "sequential" and len(self.roster) > max_turns:
            raise DefinitionError(f"{where} has more members than max_turns={max_turns}. Raise that.")
        if protocol not in _SUPERVISED and not callable(protocol) and keywords.get("tools"):
            raise DefinitionError(f"{where}: tools= are a supervisor's, and it has none. Give them to a member.")
        self._protocol, self._adjust, self.max_turns, self._flows = protocol, adjust, max_turns, dict[Any, Flow]()
        self.where = where
        needs = _Needs({*self.roster.trusted_names, *self._flow_for(output).trusted_names} - {"state"})
        needs.argument_templates = [(f"member {name}", each.template) for name, each in self.roster.items()]
        super().__init__(name, model, instructions, description, output, **added_up(keywords, {"tools": [needs]}))

    def _flow_for(self, output: Any) -> Flow:
        if output not in self._flows:
            graph = self._protocol
            if not isinstance(graph, Graph):
                draw = graph if callable(graph) else import_module(f"{__package__}.protocols.{graph}").draw
                if not isinstance(graph := draw(self.roster, output), Graph):
                    raise DefinitionError(f"{self.where}: protocol= returned {graph!r}. Return a Graph, not compiled.")
            if self._adjust and not (graph is self._protocol and self._flows):
                self._adjust(graph)
            flow = graph.compile(max_steps=len(graph.nodes) * (self.max_turns + 1), name=self.where)
            for name, node in flow.graph.nodes.items():
                if node.gives is Teamwork:
                    node.codecs = {**node.codecs, "value": TeamworkCodec(Teamwork, f"The result of the node {name}")}
            self._flows[output] = flow
        return self._flows[output]

    def answerer(self, plan: MethodPlan, run: RunContext, run_tools: RunTools) -> TeamRun:
        """What answers one call, in place of an agent's tool loop."""
        # What an adjusted graph makes of a member's text is not known until it ends.
        config = TeamConfig(
            self.roster, self.max_turns, self._compaction.window if self._compaction else None, not self._adjust
        )
        return TeamRun(self._flow_for(plan.returns.hint), config, plan, run, run_tools)

    @property
    def flow(self) -> Flow:
        """Its protocol's graph, to draw."""
        return next(iter(self._flows.values()))

    def declaration(self) -> object:
        """What decides its answers. A bulk job is known by this."""
        members = [member.function for member in self.roster.values()]
        protocol = self._protocol if callable(self._protocol) else None
        return [super().declaration(), self.max_turns, members, protocol, self.flow.declaration()]


class _Needs(DeclaredToolset):
    """A toolset without tools, which makes the team take what its members do."""

    def __init__(self, names: set[str]) -> None:
        self.trusted_names = names

    async def offer(self, arguments: Mapping[str, Any]) -> Offer:
        return Offer()
