"""`DeepAgent`: the tool loop with a plan, assistants, files and a shell."""

import os
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import Any, Unpack

from typing_extensions import TypeForm

from aiservice.agents import prompts
from aiservice.agents.agent import Agent, AgentKeywords, T, added_up
from aiservice.agents.react import watching
from aiservice.agents.teams.members import Roster
from aiservice.agents.toolsets.files import Files
from aiservice.agents.toolsets.planning import PLANNING
from aiservice.agents.toolsets.shell import Shell
from aiservice.chat.interceptors.guardrails import OutputGuard
from aiservice.chat.model_choice import GivenModel
from aiservice.core.errors import DefinitionError
from aiservice.runtime.callables import wrapping
from aiservice.runtime.context import this_run
from aiservice.runtime.frames import hidden
from aiservice.service.decorators import rereadable
from aiservice.tools.declare import tool

_NOT_FOR_ASSISTANTS = {
    "parser",
    "memory",
    "listeners",
    "limits",
    "tool_choice",
    "input_guardrails",
    "moderation",
    "output_guardrails",
}


class DeepAgent(Agent[T]):
    """An agent for long tasks. It keeps a plan, hands work to assistants, and may have files and a shell."""

    def __init__(
        self,
        name: str,
        model: GivenModel | None = None,
        instructions: str = "",
        description: str = "",
        output: TypeForm[T] = str,  # type: ignore[assignment]
        *,
        folder: str | os.PathLike[str] | None = None,
        shell: Shell | bool = False,
        subagents: Iterable[Callable[..., Any]] = (),
        repeats: int | None = 3,
        **keywords: Unpack[AgentKeywords],
    ) -> None:
        """
        Args:
            folder: The only one whose files it can read and write.
            shell: Whether it can run commands there, each after an approval.
            subagents: Those that it can hand work to, besides `general`, which has its own tools.
            repeats: As for `ReActAgent`.
        """
        if shell is True and folder is None:
            raise DefinitionError(f"DeepAgent {name}: shell=True needs a folder= to run in.")
        tools: list[object] = [] if folder is None else [Files(folder)]
        tools += [Shell(folder or "") if shell is True else shell] if shell else []
        given = added_up({"max_steps": 100} | rereadable(keywords), {"tools": tools, **watching(repeats, name)})
        shared = {key: each for key, each in given.items() if key not in _NOT_FOR_ASSISTANTS}
        assistants = list(subagents)
        if not any(getattr(each, "__name__", "") == "general" for each in assistants):
            assistants.append(Agent("general", model, instructions, prompts.GENERAL, **shared))
        own = added_up({"tools": [_task_tool(Roster(assistants, f"DeepAgent {name}"))]}, PLANNING)
        super().__init__(name, model, instructions, description, output, **added_up(given, own))


def _task_tool(roster: Roster) -> Callable[..., Any]:
    async def task(agent: str, request: str) -> str:
        # An assistant's words may become the answer, which a guardrail has to see first.
        with hidden() if any(isinstance(each, OutputGuard) for each in this_run().interceptors) else nullcontext():
            return (await roster[agent].report(request)).text

    task.__annotations__["agent"] = roster.choice()
    wrapping(task, *(member.function for member in roster.values()), needs=roster.trusted_names)
    return tool(task, **roster.tool_options(prompts.DELEGATE, roster))
