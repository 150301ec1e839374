"""A checklist that the model keeps for itself."""

from collections.abc import Sequence
from typing import Any, Literal

from typing_extensions import TypedDict

from aiservice.agents import prompts
from aiservice.agents.rounds import good_calls
from aiservice.core.events import PlanEvent, PlanItem
from aiservice.core.messages import Message
from aiservice.runtime.context import this_run
from aiservice.runtime.interceptors import Proceed
from aiservice.tools.declare import tool
from aiservice.tools.talent import Talent

_MARKS = {"pending": "[ ]", "in_progress": "[>]", "done": "[x]"}


class PlannedStep(TypedDict):
    text: str
    status: Literal["pending", "in_progress", "done"]


@tool(idempotent=True, parallel=False, always_visible=True)
async def write_plan(steps: list[PlannedStep]) -> str:
    """Make, advance or revise your plan. Give all of its steps each time."""
    run, items = this_run(), tuple(PlanItem(**each) for each in steps)
    run.events.emit([PlanEvent(items, origin=run.origin)])
    return shown(items)


def shown(items: Sequence[PlanItem]) -> str:
    return "\n".join(f"{_MARKS[each.status]} {each.text}" for each in items) or "The plan is empty."


def plan_in(messages: Sequence[Message]) -> list[PlanItem]:
    last = good_calls(messages, write_plan.__name__)[-1:]
    return [PlanItem(each["text"], each["status"]) for call in last for each in call.arguments["steps"]]


class _PlanAsState:
    async def around_run(self, request: Any, proceed: Proceed) -> Any:
        run = this_run()
        try:
            return await proceed(request)
        finally:
            run.transcript.state = plan_in(run.transcript.messages)


PLANNING = {"tools": [Talent("planning", prompts.PLAN, [write_plan])], "interceptors": [_PlanAsState()]}
"""The keywords that give an agent a plan."""
