"""The first member begins. Each either answers, or names the next with a memo."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from aiservice.agents import prompts
from aiservice.agents.rounds import good_calls
from aiservice.agents.teams.members import Member, Roster
from aiservice.agents.teams.protocols import graph_of, next_member
from aiservice.agents.teams.run import TeamRun
from aiservice.agents.teams.teamwork import Task, Teamwork, recorded
from aiservice.flow import END, START, Graph
from aiservice.runtime.context import this_run
from aiservice.tools.bound import BoundTool


def draw(roster: Roster, output: Any) -> Graph:
    others = {name: [each for each in roster if each != name] for name in roster}
    nodes = {name: _node(roster[name].changed(output, _tools(roster, others[name]))) for name in roster}
    graph = graph_of(nodes).edge(START, next(iter(roster)))
    for name in roster:
        graph.branch(name, next_member, [*others[name], END])
    return graph


def _tools(roster: Roster, others: list[str]) -> list[BoundTool]:
    async def hand_off(to: str, memo: str) -> str:
        return f"Handed to {to}."

    if not others:
        return []
    hand_off.__annotations__["to"] = roster.choice(others)
    tool = BoundTool(hand_off, roster.tool_options(prompts.HAND_OFF, others) | {"return_direct": True})
    tool.ends_turn = True
    return [tool]


def _node(member: Member) -> Callable[..., Any]:
    async def turn(work: Teamwork) -> Teamwork:
        work, result = await TeamRun.current().turn(member, work, may_answer=True)
        if not (member.agent and (calls := good_calls(result.messages, "hand_off"))):
            return work
        to, memo = calls[0].arguments["to"], calls[0].arguments["memo"]
        text = await recorded(this_run(), prompts.HANDED.format(text=result.text, to=to, memo=memo).strip())
        report = replace(work.reports[-1], text=text)
        return replace(work, reports=(*work.reports[:-1], report), next=Task(memo, to, memo))

    return turn
