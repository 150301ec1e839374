"""Tools that come and go within a turn, and tools that stay visible beside the search."""

import asyncio

import pytest

from aiservice import Injected, Offer, Talent, Tool, current_run, options, resume, tool
from aiservice.agents import Agent, Team
from aiservice.testing import ScriptedModel, call
from tests.fakes import Script
from tests.fakes import call as says_call
from tests.flow.test_checkpoints import answered, pause_of


def login() -> str:
    return "Welcome."


def balance(user: Injected[str]) -> str:
    return f"{user} has 7."


def logged_in() -> bool:
    return any(message.role == "tool" and message.text == "Welcome." for message in current_run().messages)


class Bank:
    def __init__(self, *tools, dynamic=True):
        self.tools, self.dynamic, self.asked = tools or [balance], dynamic, 0

    async def offer(self, arguments):
        self.asked += 1
        return Offer(self.tools, "Round all sums.") if logged_in() else Offer([login], dynamic=self.dynamic)


def names(model):
    return [[each.name for each in request.tools if each.name != "read_result"] for request in model.requests]


def teller(model, *tools, **keywords):
    return Agent(model=model, instructions="Serve {{ user }}.", tools=tools, **{"name": "teller"} | keywords)


def test_a_dynamic_offer_is_replaced_after_a_round_and_the_messages_before_stay_as_they_were():
    script = Script(says_call("login"), says_call("balance"), says_call("login"), "Done.")
    assert teller(script.model, bank := Bank(), tool_choice="login")("Hi", user="ada") == "Done."
    assert [[*script.tools(number)] for number in (0, 1)] == [["read_result", "login"], ["read_result", "balance"]]
    welcome, told, refused = script.results()
    assert (welcome.count("Round all sums."), told, "no tool" in refused, bank.asked) == (1, "ada has 7.", True, 2)
    assert all(script.said(number) == script.said()[: len(script.said(number))] for number in range(3))


def test_any_other_toolset_is_asked_once():
    model = ScriptedModel(call("login"), "Done.")
    teller(model, bank := Bank(dynamic=False))("Hi", user="ada")
    assert (names(model), bank.asked) == ([["login"]] * 2, 1)


def test_a_dynamic_talents_tools_come_after_those_already_shown_and_its_instructions_are_not_remembered():
    model = ScriptedModel(call("login"), call("balance"), "Done.")
    account = Talent("account", "It is {{ user }}'s.", [balance], when=logged_in, dynamic=True)
    result = asyncio.run(teller(model, account, Talent("door", tools=[login])).acall("Hi", user="ada"))
    assert names(model) == [["login"], ["login", "balance"], ["login", "balance"]]
    assert (repr(model.requests[-1].messages).count("It is ada's."), "It is" in repr(result.messages)) == (1, False)


def test_a_new_tool_keeps_its_talents_approval_through_a_resume_by_another_object(home):
    model = ScriptedModel(call("login"), call("balance"), "Done.")
    first, second = (teller(model, Talent("bank", tools=[Bank()], approval=True), **home) for _ in range(2))
    paused = pause_of(answered, first, pause_of(first, "Hi", user="ada"), True)
    assert (paused.requests[0].tool, answered(second, paused, True)) == ("balance", "Done.")
    assert model.requests[-1].messages[-1].text == "ada has 7."


def test_a_durable_run_that_failed_after_the_login_goes_on_with_the_same_request(home):
    model = ScriptedModel(call("login"), OSError("down"), call("balance"), "Done.")
    with options(run_id="r"), pytest.raises(OSError, match="down"):
        teller(model, Bank(), **home)("Hi", user="ada")
    assert resume(teller(model, Bank(), **home), "r") == "Done."
    assert (model.requests[1].messages, names(model)[1]) == (model.requests[2].messages, names(model)[2])


def test_a_supervisor_gets_new_tools_too():
    state = []
    account = Talent("account", "It is {{ user }}'s.", [balance], when=lambda: state, dynamic=True)
    model = ScriptedModel(call("enter"), OSError("seen"))
    enter = tool(lambda: state.append(1), name="enter")
    with pytest.raises(OSError, match="seen"):
        Team("team", [Agent("a", model)], model=model, tools=[enter, account])("Hi", user="ada")
    assert (names(model), "It is ada's." in model.requests[1].messages[-1].text) == (
        [["enter"], ["enter", "balance"]],
        True,
    )


REPORTS = [Tool(f"report_{n}", f"Read the report of shop {n}.", {}, lambda: "Fine.") for n in range(50)]


def test_many_new_tools_bring_the_search_with_them():
    model = ScriptedModel(call("login"), call("search_tools", query="7"), call("report_7"), "Done.")
    teller(model, Bank(*REPORTS), tool_search=10)("Hi", user="ada")
    assert names(model) == [["login"], ["search_tools"], *[["search_tools", "report_7"]] * 2]


def test_a_tool_that_is_always_visible_keeps_its_place_beside_the_search():
    searches = [call("search_tools", query=query) for query in ("7", "login")]
    model = ScriptedModel(searches[0], call("login"), searches[1], "Done.")
    teller(model, *REPORTS, tool(login, always_visible=True), tool_search=10)("Hi", user="ada")
    assert names(model) == [["search_tools", "login"], *[["search_tools", "login", "report_7"]] * 3]
    assert model.requests[-1].messages[-1].text == "No tool matches. Try other words."
