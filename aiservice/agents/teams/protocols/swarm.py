"""Members add tasks to a pool and take them from it, oldest first, until it is empty. The last report is the answer."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from aiservice.agents import prompts
from aiservice.agents.rounds import good_calls
from aiservice.agents.teams.members import Member, Roster
from aiservice.agents.teams.protocols import graph_of
from aiservice.agents.teams.run import TeamRun
from aiservice.agents.teams.teamwork import Task, Teamwork
from aiservice.flow import END, START, Graph
from aiservice.tools.bound import BoundTool


def draw(roster: Roster, output: Any) -> Graph:
    def take(work: Teamwork) -> Teamwork:
        """A task that is for nobody in particular goes to whoever has had the fewest turns."""
        if not work.open:
            return work
        turns, task = Counter(each.member for each in work.reports), work.open[0]
        member = task.member or min(roster, key=turns.__getitem__)
        return replace(work, next=Task(task.text, member, task.text), open=work.open[1:])

    nodes = {name: adding_tasks(each, roster, take) for name, each in roster.items()}
    return graph_of(nodes, roster, [*roster, END]).edge(START, next(iter(roster)))


def adding_tasks(member: Member, roster: Roster, then: Callable[[Teamwork], Teamwork]) -> Callable[..., Any]:
    """The node of a member who can add to `Teamwork.open`."""

    async def add_task(task: str, member: str | None = None) -> str:
        return "Added."

    add_task.__annotations__["member"] = roster.choice() | None
    able = member.changed(tools=[BoundTool(add_task, roster.tool_options(prompts.ADD_TASK, roster))])

    async def turn(work: Teamwork) -> Teamwork:
        work, result = await TeamRun.current().turn(able, work)
        calls = good_calls(result.messages, "add_task") if able is not member else []
        added = [Task(each.arguments["task"], each.arguments.get("member")) for each in calls]
        return then(replace(work, open=(*work.open, *added)))

    return turn
