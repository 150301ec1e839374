"""Agents, teams and flows behind the same routes."""

import pytest

from aiservice import DefinitionError, Injected, serve
from aiservice.agents import Agent, Team
from aiservice.flow import END, START, Graph
from tests.fakes import Script
from tests.serve.kit import chat_requests, frames, hosted, identify, text_in


@pytest.fixture
def clerk(shop):
    return Agent("clerk", shop.script.model, "You serve {{ user }}.", tools=[shop.refund])


def test_an_agent_remembers_in_a_session_of_the_callers(host, shop, clerk):
    site = host(clerk)
    bodies = [("ada", {}), ("ada", {}), ("ada", {"session": "s"}), ("bob", {"session": "s"}), ("ada", {"session": "s"})]
    replies = [site.post(who, "/clerk", {"input": "Hi", "user": "eve", **more}).json() for who, more in bodies]
    assert [each[-2] for each in replies] == list("00001")
    assert shop.script.said()[0] == ("system", "You serve ada.")


def test_an_agent_chats_on_its_clients_history(host, clerk, protocol):
    response = host(clerk).post("ada", *chat_requests("clerk", "One", ("assistant", "Yes"), "Two")[protocol])
    assert text_in(response) == "You said Two after 1."


def test_a_teams_answer_is_all_that_a_chat_sees_and_its_approvals_pass_up(host, shop, clerk, protocol):
    editor = Agent("editor", Script(forever="Edited.").model)
    site = host(Team("desk", [clerk, editor], "sequential"))
    response = site.post("ada", *chat_requests("desk", "Hi")[protocol])
    assert (text_in(response), "You said" in response.text) == ("Edited.", False)

    assert "waiting for the approval" in text_in(site.post("ada", *chat_requests("desk", "refund")[protocol]))
    [run] = site.get("staff", "/runs/waiting").json()
    site.post("staff", "/runs/resume", {"run_id": run["run_id"], "answers": {run["requests"][0]["id"]: True}})
    assert site.post("ada", "/runs/resume", {"run_id": run["run_id"]}).json() == "Edited."
    assert shop.paid == [("ada", 7)]


def test_a_flows_gate_is_an_approval_that_ends_as_a_tool_call_does(host):
    def send(text: str) -> str:
        return f"Sent: {text}"

    graph = Graph()
    graph.node("send", send)
    graph.edge(START, "send")
    graph.edge("send", END)
    site = host(graph.compile(name="post", pause_before=["send"]))
    path, body = chat_requests("post", "Hi")["ag-ui"]
    [asked] = frames(site.post("staff", path, body))[-1]["outcome"]["interrupts"]
    resume = [{"interruptId": asked["id"], "status": "resolved", "payload": {"approved": True}}]
    response = site.post("staff", path, body | {"resume": resume})
    assert text_in(response) == "Sent: Hi"
    assert [each["toolCallId"] for each in frames(response) if each["type"] == "TOOL_CALL_RESULT"] == [
        asked["toolCallId"]
    ]


def test_what_an_agents_tool_cannot_do_without_needs_a_source(shop):
    def greet(user: Injected[str] = "stranger") -> str:
        return user

    payer = Agent("payer", shop.script.model, tools=[shop.refund])
    for target in (payer, Team("desk", [payer], "sequential")):
        with pytest.raises(DefinitionError, match="'user' is trusted"):
            serve.asgi_app(target, auth=identify)
    with hosted(serve.asgi_app(Agent("clerk", shop.script.model, tools=[greet]), auth=identify)) as site:
        assert site.post("ada", "/clerk", {"input": "Hi"}).status_code == 200


def test_a_flow_with_named_outputs_is_served_with_their_schema_and_their_chunks(host):
    graph = Graph(input=str).node("size", len).edge(START, "size").edge("size", END, to="of.size")
    site = host(graph.edge(START, END, to="text").compile(name="measure"))
    assert site.post("ada", "/measure", {"input": "Hi"}).json() == {"of": {"size": 2}, "text": "Hi"}
    chunks = frames(site.post("ada", "/measure?read=output", {"input": "Hi"}, accept="text/event-stream"))
    assert [each["value"] for each in chunks if each["type"] == "output"] == [{"text": "Hi"}, {"of": {"size": 2}}]
    assert '"size"' in site.get("ada", "/openapi.json").text
