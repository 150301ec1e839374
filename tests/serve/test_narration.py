"""A ReAct agent's narration and a tool's progress, on each protocol."""

import json
import subprocess
from typing import Protocol

import pytest

from aiservice import AiServices, attach, start, stream
from aiservice.agents import ReActAgent
from aiservice.testing import ScriptedModel, call
from tests.serve.kit import COMMAND, ROOT, chat_requests, frames, needs, node, text_in


def count():
    yield {"progress": 1, "total": 2, "message": "Half."}
    yield "A secret."
    return "Two."


def reply(request):
    return "The end." if request.messages[-1].role == "tool" else ["I need a count.", call("count")]


thinker = ReActAgent("thinker", ScriptedModel(*[reply] * 100), tools=[count])
YIELDED = [{"progress": 1, "total": 2, "message": "Half."}, "A secret."]


def reasoning_in(response):
    return "".join(
        each["choices"][0]["delta"].get("reasoning_content", "") if "choices" in each else each["delta"]
        for each in frames(response)
        if each.get("choices") or each.get("type") in ("reasoning-delta", "REASONING_MESSAGE_CONTENT")
    )


def test_narration_is_reasoning_and_progress_is_hidden_by_default(host, protocol):
    response = host(thinker).post("ada", *chat_requests("thinker", "Go.")[protocol])
    assert (reasoning_in(response), text_in(response)) == ("I need a count.", "The end.")
    assert "secret" not in response.text


def test_a_whole_completion_tells_them_apart_too(host):
    path, body = chat_requests("thinker", "Go.")["openai"]
    [choice] = host(thinker).post("ada", path, body | {"stream": False}).json()["choices"]
    assert choice["message"] == {"role": "assistant", "content": "The end.", "reasoning_content": "I need a count."}


def test_a_kept_chat_is_loaded_as_it_was_shown(host):
    site = host(thinker, keep_chats=True)
    assert text_in(site.post("ada", *chat_requests("thinker", "Go.")["ai-sdk"])) == "The end."
    parts = site.get("ada", "/ai-sdk/thinker/t/messages").json()[-1]["parts"]
    said = [(each["type"], each["text"]) for each in parts if "text" in each]
    assert said == [("reasoning", "I need a count."), ("text", "The end.")]
    messages = site.get("ada", "/ag-ui/thinker/t/messages").json()
    assert [(each["role"], each["content"]) for each in messages[1:3]] == [said[0], ("assistant", "")]


def test_a_python_client_gets_the_events_and_only_the_answer_as_output(host):
    class Remote(Protocol):
        def thinker(self, input: str) -> str: ...

    remote = AiServices.connect(Remote, host(thinker, reveal="tools").url, api_key="ada").thinker
    for events in (list(stream(remote, "Go.")), list(attach(remote, start(remote, "Go.")))):
        assert [each.text for each in events if each.type == "narration"] == ["I need a count."]
        assert [each.data for each in events if each.type == "tool_progress"] == YIELDED
    run_id = start(remote, "Go.")
    runs = stream(remote, "Go."), attach(remote, run_id), attach(remote, run_id, after=4)
    assert [list(run.output()) for run in runs] == [["The end."]] * 3


@pytest.mark.slow
def test_the_clients_of_the_ai_sdk_and_of_ag_ui_take_both(host, tmp_path_factory):
    url = host(thinker, reveal="tools").url
    _, told = node("ai.mjs", tmp_path_factory.mktemp("ai"), f"{url}/ai-sdk/thinker", "ada", "Go.", "On.")["replies"]
    parts = [(each["type"], each.get("text") or each["output"]) for each in told["parts"]]
    assert parts == [("reasoning", "I need a count."), ("tool-count", "Two."), ("text", "The end.")]
    _, told = node("ag-ui.mjs", tmp_path_factory.mktemp("ag-ui"), f"{url}/ag-ui/thinker", "ada", "Go.", "On.")
    said = [(each["role"], each["content"]) for each in told["messages"] if each.get("content")]
    assert said == [("reasoning", "I need a count."), ("tool", "Two."), ("assistant", "The end.")]
    assert [value["data"] for name, value in told["custom"] if name == "tool_progress"] == YIELDED


@pytest.mark.slow
def test_an_acp_editor_gets_thoughts_and_updates_also_when_it_loads_the_session(tmp_path):
    needs("acp", "click", "rich")
    turn, loaded = node("acp.mjs", tmp_path, json.dumps([*COMMAND, "acp", f"{__name__}:thinker"]), "Go.", "/load")[
        "turns"
    ]
    for updates in (turn["updates"], loaded["updates"]):
        said = [
            (each["sessionUpdate"], each["content"]["text"]) for each in updates if "agent_" in each["sessionUpdate"]
        ]
        assert said == [("agent_thought_chunk", "I need a count."), ("agent_message_chunk", "The end.")]
    assert [each["status"] for each in turn["updates"] if "status" in each] == ["in_progress"] * 2 + ["completed"]


@pytest.mark.slow
def test_an_mcp_host_gets_narration_and_numbered_progress_as_notifications():
    needs("mcp", "click", "rich")
    from aiservice.mcp import McpTools
    from tests.mcp.kit import assistant, results

    with McpTools(command=[*COMMAND, "mcp", f"{__name__}:thinker"], cwd=ROOT, timeout=60) as server:
        run = stream(assistant(server, call("thinker", input="Go.")).chat, "Go.")
        assert [each.data["message"] for each in run if each.type == "custom"] == ["I need a count.", "Half."]
        assert results(run.result())[0].text == "The end."


@pytest.mark.slow
def test_the_command_prints_only_the_answer_as_its_output():
    needs("click", "rich")
    done = subprocess.run([*COMMAND, "run", f"{__name__}:thinker", "Go."], capture_output=True, text=True, cwd=ROOT)
    assert (done.stdout.strip(), "I need a count." in done.stderr) == ("The end.", True)
