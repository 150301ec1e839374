"""What a ReAct agent says on its way is told from its answer."""

import asyncio
import subprocess
import sys
from collections.abc import Iterator
from typing import Protocol

import pytest

from aiservice import AiServices, Narration, Retry, attach, resume, start, tool
from aiservice.agents import Agent, ReActAgent, Team
from aiservice.core.events import Origin
from aiservice.flow import chain
from aiservice.runtime.runlog.attached import without_retracted
from aiservice.testing import ScriptedModel, call
from tests.agents import killed
from tests.flow.test_checkpoints import answered, pause_of
from tests.rules import assert_event_rules, read_all
from tests.serve.kit import eventually


def echo(text: str) -> str:
    return text


def reply(request):
    return "The end." if request.messages[-1].role == "tool" else ["I need echo.", call("echo", text="a")]


def narrator(kind=ReActAgent, name="thinker", tools=(echo,), **keywords):
    return kind(name, ScriptedModel(*[reply] * 20), tools=tools, **keywords)


def test_text_is_streamed_and_then_marked_before_the_tool_starts():
    events, error = read_all(narrator().stream("Go."))
    assert_event_rules(events, error)
    [mark] = [event for event in events if event.type == "narration"]
    assert [event.text for event in events if event.type == "text_delta" and event.id == mark.id] == [
        "I",
        " need",
        " echo.",
    ]
    assert (mark.text, events[events.index(mark) + 1].type) == ("I need echo.", "tool_start")


def test_the_output_is_only_the_answer_wherever_the_agent_stands():
    class Desk(Protocol):
        def chat(self, text: str) -> Iterator[str]: ...

    async def read():
        return [chunk async for chunk in narrator().stream("Go.").output()]

    teams = [Team("team", [narrator()], protocol) for protocol in ("sequential", "handoff")]
    outputs = [each.stream("Go.").output() for each in (narrator(), chain(narrator()), *teams)]
    outputs += [AiServices.create(Desk, agent=narrator()).chat("Go."), asyncio.run(read())]
    assert ["".join(output) for output in outputs] == ["The end."] * 6


def test_a_plain_agent_streams_all_that_it_says_and_marks_nothing():
    run = narrator(Agent).stream("Go.")
    assert "".join(run.output()) == "I need echo.The end."
    assert "narration" not in [event.type for event in run.result().events]


def test_narration_that_a_guardrail_holds_back_is_in_no_event():
    assert "I need" not in repr(narrator(output_guardrails=[lambda text: None]).call("Go.").events[:-1])


def test_a_resume_marks_nothing_again_and_an_attached_reader_gets_only_the_answer(home):
    agent = narrator(tools=[tool(echo, approval=True)], **home)
    run = answered(agent.stream, pause_of(agent, "Go."), True)
    assert (list(run.output()), [each for each in run.result().events if each.type == "narration"]) == (
        ["The end."],
        [],
    )

    run_id = start(agent, "Go.")
    with pytest.raises(Exception, match="waits") as paused:
        next(attach(agent, run_id).output())
    resume(agent, run_id, {paused.value.requests[0].id: True})
    [mark] = [event for event in attach(agent, run_id) if event.type == "narration"]
    assert mark.text == "I need echo."
    assert [list(attach(agent, run_id, after=after).output()) for after in (0, 3, mark.number)] == [["The end."]] * 3


def test_a_takeover_drops_the_mark_with_the_text_of_its_step():
    first, second = (Narration("Hm.", "id", origin=Origin("run", ("a",), step)) for step in (1, 2))
    takeover = Retry(OSError(), 1, is_takeover=True, origin=second.origin)
    assert without_retracted([first, second, takeover]) == [first, takeover]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["agent", "flow"])
def test_a_run_that_is_taken_over_repeats_no_step_and_gives_only_its_answer(kind, tmp_path, capsys):
    store = f"sqlite:///{tmp_path}/store.db"
    died = subprocess.run([sys.executable, "-m", killed.__name__, store, kind], capture_output=True, text=True)
    assert (died.returncode, died.stdout.split()) == (9, ["rate"] * (kind == "flow") + ["log_in"]), died.stderr
    target = killed.desk(store) if kind == "flow" else killed.teller(store)
    eventually(lambda: AiServices.runs(target, "abandoned"))
    [run] = AiServices.runs(target)
    AiServices.recover(target)
    events = list(attach(target, run.run_id))
    assert [each.text for each in events if each.type == "narration"] == ["I need log_in.", "I need balance."]
    assert [each.data for each in events if each.type == "tool_progress"] == ["Checking."]
    expected = [{"rate": 1.0}, {"reply": "You have 7."}] if kind == "flow" else ["You have 7."]
    assert (list(attach(target, run.run_id).output()), capsys.readouterr().out) == (expected, "")
