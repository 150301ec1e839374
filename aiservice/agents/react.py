"""`ReActAgent`: the tool loop with thoughts, a plan, a second wind and an eye for circles."""

from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Unpack

from typing_extensions import TypeForm

from aiservice.agents import prompts
from aiservice.agents.agent import Agent, AgentKeywords, T, added_up
from aiservice.agents.rounds import newest_rounds
from aiservice.agents.toolsets.planning import PLANNING
from aiservice.chat.model_choice import GivenModel
from aiservice.core.errors import DefinitionError, LimitError
from aiservice.core.messages import Message
from aiservice.core.model import Request
from aiservice.runtime.current import current_run, emit
from aiservice.runtime.interceptors import Proceed
from aiservice.runtime.journal.resume import ask
from aiservice.tools.declare import tool
from aiservice.tools.talent import Talent

_LONGEST_CIRCLE = 4


class ReActAgent(Agent[T]):
    """An agent that says what it needs before it acts, and is stopped when it goes in circles."""

    narrates = True

    def __init__(
        self,
        name: str,
        model: GivenModel | None = None,
        instructions: str = "",
        description: str = "",
        output: TypeForm[T] = str,  # type: ignore[assignment]
        *,
        planning: bool = False,
        rethink: bool = False,
        feedback: bool = False,
        repeats: int | None = 3,
        **keywords: Unpack[AgentKeywords],
    ) -> None:
        """
        Args:
            planning: It keeps a checklist, which is reported in `plan` events.
            rethink: After `max_steps`, it reviews its work and gets as many steps again, once.
            feedback: It can pause to ask the user a question.
            repeats: After the same calls with the same results this often, it is warned; twice more, and it is stopped.
        """
        own: Any = {"tools": [Talent("react", prompts.REACT), *[ask_user] * feedback], **watching(repeats, name)}
        given = added_up(keywords, added_up(own, PLANNING) if planning else own)
        if rethink and isinstance(steps := given.get("max_steps", 25), int):
            given = added_up(given, {"max_steps": 2 * steps, "interceptors": [_Review(steps)]})
        super().__init__(name, model, instructions, description, output, **given)


@tool(idempotent=True, always_visible=True)
async def ask_user(question: str) -> str:
    """Ask the user for something that you need and cannot find out yourself."""
    return ask(question)


def watching(repeats: int | None, name: str) -> dict[str, Any]:
    """The keywords that stop an agent which goes in circles."""
    if repeats is not None and (not isinstance(repeats, int) or repeats < 2):
        raise DefinitionError(f"{name}: repeats= is a whole number from 2 up, or None.")
    return {"interceptors": [_CircleWatch(repeats)] if repeats else []}


def _told(request: Request, text: str) -> Request:
    return replace(request, messages=[*request.messages, Message.user(text)])


@dataclass(frozen=True)
class _Review:
    after: int
    innermost = True

    async def around_model(self, request: Request, proceed: Proceed) -> Any:
        rounds = sum(each.role == "assistant" for each in current_run().messages)
        if rounds == self.after:
            emit("rethink", rounds)
            request = _told(request, prompts.REVIEW.format(steps=rounds))
        return await proceed(request)


@dataclass(frozen=True)
class _CircleWatch:
    repeats: int
    innermost = True

    async def around_model(self, request: Request, proceed: Proceed) -> Any:
        run, most = current_run(), self.repeats + 2
        rounds = [
            [(call.name, call.arguments, call.malformed, result.parts) for call, result in each]
            for each in islice(newest_rounds(run.messages), most * _LONGEST_CIRCLE)
        ]
        times = max(_repeats(rounds, length) for length in range(1, _LONGEST_CIRCLE + 1))
        if times >= most:
            raise LimitError(
                f"{run.path[-1]} has called {rounds[0][0][0]} in a circle {times} times, with the same arguments and "
                "results. If it is meant to wait for a change, raise repeats= or make it None."
            )
        if times >= self.repeats:
            emit("circle", times)
            request = _told(request, prompts.IN_CIRCLES.format(times=times))
        return await proceed(request)


def _repeats(rounds: list[Any], length: int) -> int:
    """How often the first so many occur in a row."""
    same = next(
        (number for number in range(length, len(rounds)) if rounds[number] != rounds[number - length]), len(rounds)
    )
    return same // length
