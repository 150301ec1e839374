import asyncio
import os
import subprocess
import sys
from collections.abc import Iterator
from typing import Protocol

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from aiservice import (
    AiServices,
    ContextLengthError,
    DefinitionError,
    Injected,
    LimitError,
    MessageWindow,
    Paused,
    PlanItem,
    memory_id,
    options,
    resume,
    system_message,
    tool,
)
from aiservice.agents import Agent, DeepAgent, Files, ReActAgent, Shell, until
from aiservice.core.tokens import estimate_tokens
from aiservice.flow import chain
from tests.fakes import Say, Script, call, echo
from tests.flow.test_checkpoints import answered, pause_of
from tests.rules import assert_event_rules, read_all


class City(BaseModel):
    name: str


def look(what: str = "") -> str:
    return "seen"


def whoami(user: Injected[str]) -> str:
    return user


def test_an_agent_is_called_in_four_ways_and_remembers_only_a_session():
    agent = Agent("helper", (script := Script(forever=echo)).model, "Help {{ user }}.")
    assert agent("a", user="ada") == agent.call("a", user="ada").text == "re: a"
    assert asyncio.run(agent.acall("b", session="s", user="ada")).session == "s"
    events, error = read_all(agent.stream("c", session="s", user="bob"))
    assert_event_rules(events, error)
    assert {(each.path, each.meta["agent"], each.meta["session"]) for each in events} == {(("helper",), "helper", "s")}
    assert script.said(1) == [("system", "Help ada."), ("user", "a")]
    assert [text for _, text in script.said()] == ["Help bob.", "b", "re: b", "c"]
    assert len(AiServices.memory(agent, "s").messages()) == 4
    assert "tools" not in script.requests[0]


def test_an_agent_as_a_tool_gets_only_the_request_and_trusted_values():
    inner_script = Script(call("whoami"), "Inner.")
    inner = Agent("expert", inner_script.model, description="Knows all.", tools=[whoami])
    script = Script(call("expert", input="Who?", session="x", user="eve"), "Outer.")
    result = (outer := Agent("front", script.model, tools=[inner])).call("Hi.", session="s", user="ada")
    assert script.tools()["expert"]["description"] == "Knows all."
    assert list(script.tools()["expert"]["parameters"]["properties"]) == ["input"]
    assert (inner_script.said(0), inner_script.results(), script.results()) == ([("user", "Who?")], ["ada"], ["Inner."])
    assert ("front", "expert") in {each.path for each in result.events}
    assert AiServices.memory(inner, "s").messages() == []
    assert "Inner." not in [each.text for each in AiServices.memory(outer, "s").messages() if each.role == "assistant"]


def test_an_agent_is_a_node_that_takes_any_value():
    finder = Agent("finder", Script('{"name": "Oslo"}').model, output=City)
    assert chain(finder, Agent("echo", Script(echo).model))("x") == 're: {"name":"Oslo"}'


def test_an_interface_in_front_of_an_agent_sets_its_output():
    @system_message("Be brief.")
    class Atlas(Protocol):
        def capital(self, country: str) -> City: ...
        def cities(self, country: str) -> Iterator[City]: ...
        @memory_id("user")
        def chat(self, user: str, text: str) -> str: ...

    script = Script(call("look"), '{"name": "Oslo"}', '{"value": [{"name": "Bergen"}]}', forever=echo)
    agent = Agent("geographer", script.model, "You know maps.", tools=[look], memory=MessageWindow(3))
    atlas = AiServices.create(Atlas, agent=agent)
    assert (atlas.capital("Norway"), list(atlas.cities("Norway"))) == (City(name="Oslo"), [City(name="Bergen")])
    assert script.said(2) == [("system", "Be brief.\n\nYou know maps."), ("user", "Norway")]
    for text in "abc":
        atlas.chat("ada", text)
    assert [text for _, text in script.said()[1:]] == ["b", "re: b", "c"]


def test_an_agents_window_does_not_merge_the_callers_of_an_interface():
    class Plain(Protocol):
        def say(self, text: str) -> str: ...

    plain = AiServices.create(Plain, agent=Agent("a", (script := Script(forever=echo)).model, memory=MessageWindow()))
    assert (plain.say("secret"), plain.say("b"), script.said()) == ("re: secret", "re: b", [("user", "b")])


def test_running_out_of_steps_carries_the_work_so_far():
    with pytest.raises(LimitError, match="max_steps=3") as raised:
        Agent("a", Script(forever=call("look")).model, tools=[look], max_steps=3)("Go.")
    assert (len(raised.value.result.tool_calls), raised.value.result.usage.total_tokens) == (3, 45)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda model: Agent(model, "a"),
        lambda model: Agent("a", model, [look]),
        lambda model: Agent("a", model, temprature=1),
        lambda model: Agent("a", model, max_steps=None),
        lambda model: Agent("a", model, "{{ input }}"),
        lambda model: Agent("a", model, output=Iterator[str]),
        lambda model: ReActAgent("a", model, rethink=True, max_steps=0),
        lambda model: ReActAgent("a", model, tools=look),
        lambda model: Agent("a", model, rewrite_query=True),
        lambda model: DeepAgent("a", model, shell=True),
        lambda model: DeepAgent("a", model, folder="no/such/folder"),
        lambda model: until(look, look, max_cycles=None),
    ],
)
def test_a_mistake_is_a_definition_error(mistake):
    with pytest.raises(DefinitionError):
        mistake(Script().model)


def test_a_plan_is_reported_and_kept_through_a_question_to_the_user():
    def plan(status):
        return call("write_plan", steps=[{"text": "Ask", "status": status}])

    script = Script(plan("pending"), plan("later"), call("ask_user", question="Which city?"), "Oslo it is.")
    agent = ReActAgent("a", script.model, planning=True, feedback=True)
    events, paused = read_all(agent.stream("Book a trip."))
    assert [each.items for each in events if each.type == "plan"] == [(PlanItem("Ask", "pending"),)]
    assert [each.question for each in paused.requests] == ["Which city?"]
    result = answered(agent.call, paused, "Oslo")
    assert (result.value, result.state, script.results()[-1]) == ("Oslo it is.", [PlanItem("Ask")], "Oslo")


def test_rethinking_gives_one_review_and_one_extension():
    script = Script(forever=lambda request: call("look", what=str(len(request["messages"]))))
    with pytest.raises(LimitError):
        ReActAgent("a", script.model, tools=[look], rethink=True, max_steps=3)("Go.")
    assert ["Review your work" in str(each["messages"]) for each in script.requests] == [0, 0, 0, 1, 0, 0]


@pytest.mark.parametrize(("pattern", "calls"), [("a", 5), ("ab", 10), ("abcde", None)])
def test_going_in_circles_is_warned_of_and_then_stopped(pattern, calls):
    script = Script(forever=lambda _: call("look", what=pattern[len(script.requests) % len(pattern)]))
    with pytest.raises(LimitError, match="in a circle" if calls else "max_steps"):
        ReActAgent("a", script.model, tools=[look])("Go.")
    assert len(script.requests) == (calls or 25)
    assert ("Try another way" in script.said()[-1][1]) == bool(calls)


def test_the_same_call_with_changing_results_is_no_circle():
    numbers, script = iter(range(9)), Script(*[call("poll")] * 8, "Done.")
    assert ReActAgent("a", script.model, tools=[tool(lambda: next(numbers), name="poll")])("Go.") == "Done."


def size_of(request):
    return sum(estimate_tokens(str(each.get("content")) + str(each.get("tool_calls"))) for each in request["messages"])


def long_run(steps, size, real_window, letter="x", pause_at=None, at_once=1, **keywords):
    """The model calls a tool in each step, and refuses a request that is too long for it."""
    taken, summaries = [], []

    def fetch(number: int) -> str:
        return f"{number} " + letter * size

    def reply(request):
        if size_of(request) > real_window:
            raise ContextLengthError("too long")
        if "Summarise them" in request["messages"][0]["content"]:
            summaries.append(request)
            return f"Summary {len(summaries)}."
        taken.append(request)
        if len(taken) > steps:
            return "Done."
        return call("pay") if len(taken) == pause_at else Say(calls=[("fetch", {"number": len(taken)})] * at_once)

    tools = [fetch, tool(lambda: "paid", name="pay", approval=True)]
    return Agent("a", Script(forever=reply).model, tools=tools, max_steps=steps + 1, **keywords), taken, summaries


@pytest.mark.slow
def test_a_long_run_with_large_results_stays_within_the_window():
    agent, taken, summaries = long_run(500, 100_000, 100_000)
    result = agent.call("The task.")
    assert (result.value, len(result.messages), len(result.messages[-2].text)) == ("Done.", 1002, 100_004)
    assert max(map(size_of, taken)) < 80_000
    assert 5 < len(summaries) < 20
    assert taken[-1]["messages"][0]["content"].startswith("The task.")
    assert f"Summary {len(summaries)}." in taken[-1]["messages"][0]["content"]
    assert f"Summary {len(summaries) - 1}." in summaries[-1]["messages"][1]["content"]


@settings(max_examples=25)
@given(st.integers(1, 40), st.integers(1, 60_000), st.integers(3000, 30_000), st.sampled_from("x字"), st.integers(1, 5))
@pytest.mark.slow
def test_a_window_that_is_smaller_than_stated_is_found(steps, size, window, letter, at_once):
    agent, taken, _ = long_run(steps, size, window, letter, at_once=at_once)
    assert (agent("Go."), len(taken)) == ("Done.", steps + 1)


@pytest.mark.parametrize("memory", [None, MessageWindow(1000)])
def test_a_long_turn_neither_floods_nor_empties_the_session(memory):
    agent, taken, _ = long_run(60, 2000, 8000, context_window=8000, memory=memory)
    assert [agent(text, session="s") for text in ("The task.", "Thanks.")] == ["Done."] * 2
    assert taken[-1]["messages"][0]["content"] == ("Thanks." if memory else "The task.")


def test_a_round_that_is_too_large_by_itself_is_summarised():
    script = Script(call("look", what="x" * 40_000), "Looked at x.", "Done.")
    Agent("a", script.model, tools=[look], context_window=4000)("Go.")
    assert [(role, text[-12:]) for role, text in script.said()] == [("user", "Looked at x.")]


def test_a_resumed_run_keeps_its_summaries():
    agent, taken, summaries = long_run(31, 3000, 8000, pause_at=30, context_window=8000)
    paused = pause_of(agent, "Go.")
    before = len(summaries)
    result = answered(agent.call, paused, True)
    assert (len(taken), len(summaries) - before <= 1, before > 2) == (32, True, True)
    assert result.usage.total_tokens == 15 * (len(taken) + len(summaries))


def test_a_large_result_is_read_in_pages():
    text = "".join(f"{number} " for number in range(30_000))

    def reply(request):
        if "call read_result" not in (last := request["messages"][-1]["content"]):
            return "Done."
        note = last.rpartition("\n[")[2].split()
        return call("read_result", id=note[12].strip("'"), offset=int(note[3]))

    script = Script(call("fetch"), forever=reply)
    Agent("a", script.model, tools=[tool(lambda: text, name="fetch")])("Go.")
    assert "".join(each.partition("\n[")[0] for each in script.results()) == text
    assert list(script.tools(0)) == list(script.tools(1)) == ["fetch", "read_result"]


def test_a_deep_agent_hands_work_to_assistants_with_fresh_contexts(tmp_path):
    (tmp_path / "a.txt").write_text("one")
    expert = Agent("expert", Script(call("whoami"), echo).model, description="Knows who.", tools=[whoami])
    script = Script(
        call("task", agent="nobody", request="x"),
        call("task", agent="expert", request="Who?"),
        call("task", agent="general", request="Read a.txt"),
        call("read_file", path="a.txt"),
        echo,
        "Done.",
    )
    DeepAgent("deep", script.model, folder=tmp_path, subagents=[expert])("The secret task.", user="ada")
    assert "Input should be 'expert' or 'general'" in script.results()[0]
    assert script.results()[1:] == ["re: ada", "re: one"]
    assert (script.said(3), "task" in script.tools(3)) == ([("user", "Read a.txt")], False)
    assert "- expert: Knows who." in script.tools()["task"]["description"]
    assert {"write_plan", "edit_file"} < script.tools().keys()
    assert "run_command" not in script.tools()


def used(toolset, *calls):
    script = Script(*calls, "Done.")
    Agent("a", script.model, tools=[toolset])("Go.")
    return script.results()


def test_files_are_written_edited_listed_and_searched(tmp_path):
    (tmp_path / "dos.txt").write_bytes(b"one\r\ntwo\r\ntwo\r\n")
    (tmp_path / "image.png").write_bytes(b"\x89PNG one")
    assert used(
        Files(tmp_path),
        call("write_file", path="src/a.py", text="One\nb\nc"),
        call("edit_file", path="dos.txt", old="two", new="2"),
        call("edit_file", path="dos.txt", old="one\ntwo", new="one\n2"),
        call("list_files", pattern="**/*.py"),
        call("search_files", text="one"),
        call("read_file", path="src/a.py", first_line=2, lines=1),
        call("read_file", path="image.png"),
        call("read_file", path="none"),
    ) == [
        "Wrote src/a.py.",
        "That passage occurs 2 times in dos.txt. Quote exactly one, with the lines around it.",
        "Wrote dos.txt.",
        "src/a.py",
        "dos.txt:1: one\nsrc/a.py:1: One",
        "b\n(Lines 2 to 2 of 3.)",
        "image.png is not UTF-8 text.",
        "none: No such file or directory.",
    ]
    assert (tmp_path / "dos.txt").read_bytes() == b"one\r\n2\r\ntwo\r\n"


@pytest.mark.parametrize(
    "path", ["../inside-not/key", "{outside}/key", "link", "out/key", "dangling", "a\0", "loop", "pipe"]
)
def test_no_path_leads_out_of_the_folder(tmp_path, path):
    (inside := tmp_path / "inside").mkdir()
    (outside := tmp_path / "inside-not").mkdir()
    (outside / "key").write_text("SECRET")
    for name, target in {"link": outside / "key", "out": outside, "dangling": outside / "new", "loop": "loop"}.items():
        (inside / name).symlink_to(target)
    os.mkfifo(inside / "pipe")
    path = path.format(outside=outside)
    calls = call("read_file", path=path), call("search_files", text="S"), call("write_file", path=path, text="x")
    results = used(Files(inside), *calls, call("write_file", path=".git/hooks/x", text="x"))
    assert not any(word in each for each in results for word in ("SECRET", "Wrote"))
    assert [(each.name, each.read_text()) for each in outside.iterdir()] == [("key", "SECRET")]


def test_the_shell_waits_for_approval_and_has_no_secrets(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "hunter2")
    script = Script(call("run_command", command="touch ran; env; exit 3"), "Done.")
    paused = pause_of(agent := DeepAgent("a", script.model, folder=tmp_path, shell=True), "Go.")
    assert not (tmp_path / "ran").exists()
    answered(agent, paused, True)
    [output] = script.results()
    assert ((tmp_path / "ran").exists(), "hunter2" in output, "PATH=" in output) == (True, False, True)
    assert output.endswith("[Exit status 3]")


def test_a_shells_approval_can_depend_on_who_asks(tmp_path):
    def is_guest(user: Injected[str]) -> bool:
        return user != "root"

    script = Script(call("run_command", command="true"), "Done.", call("run_command", command="true"))
    agent = Agent("a", script.model, tools=[Shell(tmp_path, approval=is_guest)])
    assert agent("Go.", user="root") == "Done."
    assert pause_of(agent, "Go.", user="ada").requests[0].tool == "run_command"


@pytest.mark.parametrize(("command", "ending"), [("", "Exit status 0"), ("; sleep 600", "Stopped after 0.3 seconds")])
def test_nothing_that_a_command_starts_outlives_it(tmp_path, command, ending):
    [output] = used(
        Shell(tmp_path, approval=False, timeout=0.3), call("run_command", command=f"sleep 600 & echo $!{command}")
    )
    state = subprocess.run(["ps", "-o", "stat=", "-p", output.split()[0]], capture_output=True, text=True).stdout
    assert (state.strip()[:1] in ("", "Z"), output.endswith(f"[{ending}]")) == (True, True)


def test_until_feeds_each_failure_back():
    script = Script("1", "2", "3")
    result = until(Agent("a", script.model), lambda text: None if text == "3" else f"{text} is wrong").call("Count.")
    assert (result.value, result.state) == ("3", {"failures": ["1 is wrong", "2 is wrong"]})
    assert script.said()[-1][1].split("\n\n") == [
        "Count.",
        "Your last attempt:\n2",
        "It did not pass the check:\n2 is wrong",
        "Mend that.",
    ]


def test_until_gives_feedback_to_a_parameter_of_that_name_and_resumes():
    def grow(start: int, feedback: str | None = None) -> int:
        return start + len(feedback or "")

    flow = until(grow, lambda n: n > 11 or "x" * (n - 9), pause_before=["passed"])
    with options(run_id="r"), pytest.raises(Paused) as paused:
        flow(10)
    assert resume(flow, "r", {paused.value.requests[0].id: True}) == 12


@pytest.mark.parametrize(("check", "message", "cycles"), [(lambda _: "No.", "same way", 3), (repr, "max_cycles=5", 5)])
def test_until_gives_up(check, message, cycles):
    with pytest.raises(LimitError, match=message) as raised:
        until(lambda task: len(task), check, max_cycles=5, repeats=3 if message == "same way" else 9)("x")
    assert len(raised.value.result.state["failures"]) == cycles


@pytest.mark.slow
def test_agents_load_no_yaml_or_templates_until_they_are_used():
    code = "import sys, aiservice.agents; assert not {'yaml', 'jinja2'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True)
