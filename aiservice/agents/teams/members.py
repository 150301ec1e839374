"""Those who are handed work as text: a team's members, and an agent's assistants."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal

from aiservice.agents.agent import Agent
from aiservice.agents.teams.teamwork import Report
from aiservice.core.errors import DefinitionError, OutputError
from aiservice.core.events import Fix
from aiservice.core.jsontext import as_text, check_depth
from aiservice.core.media import Media
from aiservice.core.model import Schema
from aiservice.core.model_json import decode_exactly
from aiservice.core.result import Result
from aiservice.flow.nodes import NodeFunction
from aiservice.flow.typecheck import fits, shown
from aiservice.output.finding import json_in
from aiservice.output.prompts import AMBIGUOUS, NO_JSON
from aiservice.output.typed import TypedOutput
from aiservice.runtime.call import Call
from aiservice.runtime.callables import name_of
from aiservice.runtime.context import this_run
from aiservice.runtime.execute import execute
from aiservice.runtime.frames import enclosing_run
from aiservice.schema.docstrings import read_docstring
from aiservice.schema.shapes import legal_name
from aiservice.service.method import plan_behind
from aiservice.templates import Template, literal
from aiservice.tools.arguments import Arguments
from aiservice.tools.callback import inject
from aiservice.tools.declare import ToolOptions


class MemberArguments:
    """The `Output` that reads a reply as a member's arguments, by the rules for a tool's."""

    def __init__(self, name: str, function: NodeFunction) -> None:
        hidden = function.signature.parameters.keys() - function.takes.keys()
        description, documented = read_docstring(function.function.__doc__)
        self._arguments = Arguments(function.signature, hidden, documented)
        self.schema = Schema(legal_name(name), description, self._arguments.schema)
        self.calls_users = self._arguments.calls_users

    def parse(self, text: str, fixes: list[Fix] | None = None) -> dict[str, Any]:
        check_depth(text)
        try:
            found = [strict for strict, data, _ in json_in(text) if isinstance(data, dict)]
        except ValueError:
            found = []
        if len(found) != 1:
            raise OutputError(AMBIGUOUS if found else NO_JSON)
        try:
            return self._arguments.validate(decode_exactly(found[0]), fixes)
        except ValueError as error:
            raise OutputError(str(error)) from None


class Member:
    """Any callable that takes a text or arguments made from it, with the name and description by which it is chosen."""

    def __init__(
        self, function: Callable[..., Any], where: str, is_checked: bool = True, is_filled: bool = False
    ) -> None:
        """With `is_filled`, a model is at hand to make arguments from the text, if the function takes others."""
        self._function = NodeFunction(function, f"{where}: a member")
        self.function, self.name, self._where = function, name_of(function), where
        self.agent: Agent[Any] | None = function if isinstance(function, Agent) else None
        own = read_docstring(function.__doc__)[0]
        about = own or (self.agent.instructions[:200] if self.agent else "")
        self._about = " ".join(about.split())
        is_template = own and self._function.spec.is_described_by_template
        self.template = Template(self._about if is_template else literal(self._about), f"{where}: {self.name}")
        """That of its description."""
        self.needs = self._function.needs - {"session"} if self.agent else self._function.needs
        self._parameter = next(iter(self._function.required or self._function.takes), None)
        wanted = self._function.wants(self._parameter)
        takes_text = self._parameter is not None and len(self._function.required) < 2 and fits(str, wanted)
        self.arguments: MemberArguments | None = None
        if is_checked and is_filled and self._parameter and not takes_text:
            self.arguments = MemberArguments(self.name, self._function)
        elif is_checked and not takes_text:
            raise DefinitionError(
                f"{where}: the member {self.name} is given its work as one text, but takes "
                f"({', '.join(f'{name}: {shown(self._function.wants(name))}' for name in self._function.takes)}). "
                "Give it one `str` parameter, and mark others Injected[...]."
            )

    @property
    def description(self) -> str:
        """Within a run, its template is filled from the arguments of that call and of those around it."""
        run = None if self.template.is_plain else enclosing_run()
        return self.template.render(run.trusted_arguments()) if run else self._about

    def changed(self, output: Any = str, tools: Sequence[object] = ()) -> "Member":
        """The member with that output type and those further tools, as far as it is an agent that can be given them."""
        if not (agent := self.agent):
            return self
        is_free = agent.output is str and not (agent.keywords.get("output_guardrails") or agent.keywords.get("parser"))
        output, tools = output if is_free else agent.output, () if agent.answerer else tools
        return Member(agent.changed(output, tools), self._where) if tools or output is not agent.output else self

    def call_of(self, text: str, media: Sequence[Media] = ()) -> Call[Any]:
        function, needed = self._function, [name for name in self._function.injected if name in self.needs]
        values = {self._parameter or "": [text, *media] if media and self.agent else text}
        values |= inject(function.signature, needed, this_run())
        return function.prepare(values)

    def call_with(self, chosen: dict[str, Any]) -> Call[Any]:
        """With the arguments that a model made for it, which never fill an `Injected`."""
        function = self._function
        call = function.prepare(chosen | inject(function.signature, function.injected, this_run()))
        call.untrusted = {*call.untrusted, *function.takes}
        return call

    async def report(self, text: str) -> Report:
        return self.report_of(await execute(self.call_of(text)))

    def report_of(self, result: Result[Any], is_priced: bool = False) -> Report:
        is_typed = (plan := plan_behind(self.function)) and isinstance(plan.config.output, TypedOutput)
        text = result.text if is_typed else "" if result.value is None else as_text(result.value)
        cost = result.usage.cost if is_priced else None  # The first look-up of a price takes a while.
        return Report(self.name, text, result.usage.total_tokens, cost, round(result.trace.seconds, 3))


class Roster(dict[str, Member]):
    """A team's members by name. As text, it is the list of their names and descriptions."""

    def __init__(
        self, members: Iterable[Callable[..., Any]], where: str, is_checked: bool = True, is_filled: bool = False
    ) -> None:
        for member in (Member(each, where, is_checked, is_filled) for each in members):
            if self.setdefault(member.name, member) is not member:
                raise DefinitionError(f"{where}: two members are named {member.name!r}. Rename one.")
        self.trusted_names = {name for each in self.values() for name in each.needs}

    def choice(self, names: Iterable[str] | None = None) -> Any:
        """The type of a member's name."""
        return Literal[tuple(self if names is None else names)]

    def shown(self, names: Iterable[str]) -> str:
        return "\n".join(f"- {name}: {self[name].description}".removesuffix(": ") for name in names)

    def tool_options(self, description: str, names: Iterable[str]) -> ToolOptions:
        """For a tool with which a model picks one of these members. Its description has them as `{roster}`."""
        lines = (f"- {literal(name)}: {self[name].template.source}".removesuffix(": ") for name in names)
        return {"description": description.format(roster="\n".join(lines)), "idempotent": True, "always_visible": True}

    def __str__(self) -> str:
        return self.shown(self)
