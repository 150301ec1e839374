"""`Talent`: instructions and tools that a call has only when it needs them."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from aiservice.core.errors import DefinitionError
from aiservice.runtime.context import this_run
from aiservice.templates import Template
from aiservice.tools.callback import Callback
from aiservice.tools.declare import DeclaredToolset, Offer
from aiservice.tools.toolbox import Toolbox


class Talent(DeclaredToolset):
    """A toolset of instructions and tools, which a call has only `when` it needs them.

    Its instructions are never stored. They join the system message, or follow the history where that keeps the vendor's
    cache. Its tools may be other talents.

    A method that lacks an injected argument of `when` goes without the talent, provided that another method has it. A
    service whose template uses `tools` picks them before it has a message, so there `when` takes only injected values.
    """

    def __init__(
        self,
        name: str,
        instructions: str = "",
        tools: Iterable[object] = (),
        when: Callable[..., object] | None = None,
        approval: bool | Callable[..., Any] = False,
        *,
        dynamic: bool = False,
    ) -> None:
        """
        Args:
            instructions: A template over the call's arguments. The model gets it as a system message.
            when: Given the user's message and any `Injected` values. By default, always.
            approval: For each of its tools that has no rule of its own.
            dynamic: `when` is asked again after each round of tool calls, and not just once in a call.
        """
        self.name, where = name, f"Talent {name}"
        if not isinstance(instructions, str):
            raise DefinitionError(f"{where}: its second argument is the instructions. Pass tools as tools=[...].")
        self._instructions = Template(instructions, where)
        self._when = Callback(when, f"{where}: when=", given=1) if when is not None else None
        self._toolbox = Toolbox(tools, where)
        self._approval, self._dynamic = approval, dynamic
        self._tools = [each.with_approval(approval) for each in self._toolbox.tools.values()]
        self.trusted_names = self._toolbox.needs.union(*(each.needs for each in (*self._tools, self._when) if each))
        self.argument_templates = [(f"talent {name}", self._instructions), *self._toolbox.templates]
        self.reads_message = bool(self._when and self._when.takes_values) or self._toolbox.reads_message

    def __repr__(self) -> str:
        return f"Talent({self.name!r})"

    def declaration(self) -> object:
        return [self._instructions, self._toolbox, self._when and self._when.function]

    async def offer(self, arguments: Mapping[str, Any]) -> Offer:
        """Its tools and instructions for the current call, or none if `when` says no."""
        run = this_run()
        if self._when and not await self._when(run, run.transcript.question):
            return Offer(dynamic=self._dynamic)
        tools: list[object] = [*self._tools, *self._toolbox.server_tools]
        instructions, notes = [self._instructions.render(run.call.arguments)], []
        is_dynamic = self._dynamic
        for toolset in self._toolbox.toolsets:
            inner = await toolset.offer(arguments)
            offered = Toolbox(inner.tools, f"Talent {self.name}")
            tools += [*(each.with_approval(self._approval) for each in offered.tools.values()), *offered.server_tools]
            instructions.append(inner.instructions)
            notes.append(inner.note)
            is_dynamic = is_dynamic or inner.dynamic
        # Tools come first in a prompt. So with them, the same instructions cost nothing more in the system message.
        trusted = run.call.runnable.trusted_names if run.call.runnable else set()
        is_steady = not self._when or (bool(tools) and self._instructions.names <= trusted)
        steady, passing = (instructions, notes) if is_steady else ([], instructions + notes)
        return Offer(tools, "\n\n".join(filter(None, steady)), "\n\n".join(filter(None, passing)), is_dynamic)
