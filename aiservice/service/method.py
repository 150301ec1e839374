"""A method that the model implements."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from aiservice.core.errors import DefinitionError
from aiservice.core.ids import Session, session_name
from aiservice.runtime.call import Call, Options
from aiservice.runtime.callables import runnable_of
from aiservice.runtime.codec import Codec
from aiservice.runtime.runnable import Runnable, former_names
from aiservice.service.decorators import MethodKeywords
from aiservice.service.turn import MethodPlan, run_turn

_BEARING = {"agent", "input_guardrails", "output_guardrails", "moderation", "interceptors", "on_tool_error"}
_BEARING |= {"memory", "parser", "retriever", "rewrite_query", "sources_template", "tool_search"}
"""The keywords that bear on an answer, besides those that the plan has in another form."""


class PlannedRunnable(Runnable):
    """Each call is a turn on its plan."""

    plan: MethodPlan
    is_answered_by_model = True
    tuned_with: Callable[[Any, Any], Callable[..., Any]] | None = None
    """Makes the service again with a `Tuning` and a store, and gives this method of it. An agent has none."""
    tuning: Any = None
    """The one that it was made with."""

    def follow(self, plan: MethodPlan, keywords: MethodKeywords) -> None:
        """Take the plan that was made from those keywords."""
        self.plan, self.form, self.storage = plan, plan.returns.form, plan.storage
        self.memory_parameter = plan.memory.parameter if plan.memory else None
        self.answers_in_text, self.narrates = plan.returns.output is None, plan.config.narrates
        self.was = former_names(keywords.get("was", ()), self.where)
        self._codec = Codec(self.returns.value, f"{self.where}: its result") if plan.returns.output else None
        self._declared = {name: value for name, value in keywords.items() if name in _BEARING}
        if keywords.get("input_guardrails") or keywords.get("moderation"):
            self.guarded = plan.prompt.in_user - self.trusted_names
            if name := min((plan.prompt.in_system | plan.toolbox.shown_arguments) & self.guarded, default=None):
                raise DefinitionError(
                    f"{self.where}: the system message, a talent or a tool's description would show {name!r} as it was "
                    "before the input guardrails. Use it in the user message only."
                )

    def declaration(self) -> object:
        plan = self.plan
        return [
            plan.model,
            sorted(plan.settings.items()),
            plan.prompt.texts,
            plan.toolbox,
            sorted(self._declared.items()),
        ]

    def make_call(self, options: Options, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Call[Any]:
        return self.turn_of(self.plan, options, self.bind(args, kwargs).arguments)

    def turn_of(self, plan: MethodPlan, options: Options, arguments: Mapping[str, Any]) -> Call[Any]:
        session: Session = ""
        if plan.memory and plan.memory.parameter:
            session = session_name(arguments[plan.memory.parameter], self.where)
        # Rendered now, on the caller's thread, unless that has to wait for this call's tools.
        rendered = None if plan.prompt.shows_tools else plan.prompt.render(arguments)
        work = partial(run_turn, plan, session, rendered)
        call = self.call_of(options, work, arguments, plan.returns.chunks, plan.config.listeners)
        call.codec = self._codec
        if plan.agent:
            call.meta = {"agent": plan.agent, "session": session} if session else {"agent": plan.agent}
        return call


def plan_behind(function: object) -> MethodPlan | None:
    """The plan of a service method, an agent or a team, however it is wrapped."""
    runnable = runnable_of(function)
    return runnable.plan if isinstance(runnable, PlannedRunnable) else None
