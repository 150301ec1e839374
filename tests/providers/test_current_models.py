"""Today's models, with default settings, against stand-ins that enforce their vendors' rules."""

import json
import re
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Annotated

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from aiservice import (
    CodeExecution,
    DefinitionError,
    InProcessStore,
    Message,
    Paused,
    ProviderError,
    WebSearch,
    resume,
    tool,
)
from aiservice.agents import Agent
from aiservice.core.model import Schema
from tests.fakes import Say, Script, call, event_stream, sse
from tests.loopback import Loopback, chunked, http
from tests.providers.stand_ins import Claude, OpenAi, refusal, streamed
from tests.providers.wire import request_for, sent_by

README = (Path(__file__).parents[2] / "README.md").read_text()
SONNET = "anthropic:claude-sonnet-5-6"


def add(a: int, b: int) -> int:
    return a + b


def help_desk(request):
    sent = json.dumps(request)
    if "shipped" not in sent:
        return call("order_status", order=7)
    return Say('{"title": "Broken", "urgent": true}' if "urgent" in sent else "It has shipped.")


@pytest.mark.parametrize("model", [None, "azure:gpt-6-astra", SONNET])
@pytest.mark.slow
def test_the_readmes_program_runs_with_tools_and_typed_output(model, monkeypatch, capsys):
    program = re.search(r"(?s)```python\n(.*?)```", README)[1]
    vendor, answered = (Claude if model == SONNET else OpenAi)(help_desk), []

    def answer(request):
        answered.append(response := vendor(request))
        pieces = getattr(response.stream, "pieces", None)
        return chunked(*pieces) if pieces else http(response.json(), response.status_code)

    with Loopback(answer) as server:
        for variable in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "AZURE_OPENAI_ENDPOINT"):
            monkeypatch.setenv(variable, server.url)
        exec(re.sub(r'"openai:[^"]+"', repr(model), program) if model else program, {"__name__": __name__})
    assert capsys.readouterr().out == "It has shipped.\nTrue\n"
    assert [response.status_code for response in answered] == [200] * 4


@pytest.mark.parametrize(
    ("model", "tools", "path"),
    [
        ("openai:gpt-5.6-sol", [add], "/v1/responses"),
        ("openai:gpt-7", [add], "/v1/responses"),
        ("openai:gpt-6.1-sol", [WebSearch()], "/v1/responses"),
        ("openai:gpt-6.1-sol", [], "/v1/chat/completions"),
        ("openai:gpt-5.5", [add], "/v1/chat/completions"),
        ("openai:gpt-35-turbo", [add], "/v1/chat/completions"),
        ("openai:gpt-41-mini", [add], "/v1/chat/completions"),
        ("openai:gpt-56-sol", [add], "/v1/responses"),
        ("openai:gpt-oss-20b", [add], "/v1/chat/completions"),
        ("openai:my-gpt-6", [add], "/v1/chat/completions"),
        ("openai-chat:gpt-6.1-sol", [add], "/v1/chat/completions"),
        ("openrouter:openai/gpt-6.1-sol", [add], "/v1/chat/completions"),
    ],
)
def test_only_a_request_that_needs_the_responses_api_goes_there(model, tools, path):
    assert sent_by(model, tools=tools, connect={"base_url": "http://127.0.0.1:9/v1"}).url.path == path


def test_a_deployment_can_be_said_to_be_like_a_model():
    connect = {"base_url": "https://shop.openai.azure.com", "like": "gpt-6.1-sol"}
    assert sent_by("azure:production", tools=[add], connect=connect).url.path == "/openai/v1/responses"
    arn = "bedrock:arn:aws:bedrock:us-east-1:123:application-inference-profile/abc"
    fields = request_for(arn, reasoning=True, connect={"like": "claude-opus-5-6"})["additionalModelRequestFields"]
    assert fields["thinking"]["type"] == "adaptive"


def test_a_model_of_no_known_family_is_no_example():
    with pytest.raises(DefinitionError, match="no known family"):
        Script(like="gtp-6")


def test_a_conversation_moves_between_the_two_apis():
    item = {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "add", "arguments": '{"a": 1, "b": 2}'}
    script = Script(httpx.Response(200, json={"output": [item]}), forever=OpenAi(), model="openai:gpt-6.1-sol")
    first = script.model.call("1 + 2?", tools=[add])
    assert script.model.call([*first.messages, Message.user("Thanks.")]).text == "ok"
    assert "fc_1" in json.dumps(script.requests[1])
    assert "fc_1" not in json.dumps(script.requests[2])


def test_a_server_without_the_responses_api_is_pointed_to_the_other_prefix():
    with pytest.raises(ProviderError, match="use openai-chat:"):
        Script(refusal("Not found", 404), model="openai:gpt-6.1-sol").model.call("?", tools=[add])


class Invoice(BaseModel):
    total: Decimal
    code: Annotated[str, Field(json_schema_extra={"pattern": "^(?!x)"})] = "a"


@pytest.mark.parametrize(("model", "vendor"), [("openai:gpt-6.1-sol", OpenAi), (SONNET, Claude)])
@pytest.mark.parametrize("reasoning", [None, False, True, "minimal", "max", 1000])
@pytest.mark.parametrize("tools", [[], [add]])
@pytest.mark.slow
def test_every_setting_is_accepted_at_the_first_try(model, vendor, reasoning, tools):
    script = Script(forever=vendor(lambda request: Say('{"total": "1.50"}')), model=model)
    result = script.model.call("?", tools=tools, output=Invoice, reasoning=reasoning, temperature=0, max_tokens=5000)
    assert (result.value.total, len(script.requests)) == (Decimal("1.50"), 1)


@given(st.lists(st.text("abEND ", max_size=4), max_size=8), st.booleans())
@pytest.mark.slow
def test_a_model_that_takes_no_stop_has_its_text_cut_here(pieces, stream):
    model = Script(Say(pieces), model="xai:grok-4.7", stop=["END", "b b"]).model
    text = "".join(model.stream("?").output()) if stream else model.call("?").text
    assert text == re.split("END|b b", "".join(pieces))[0]


def fetching(*sizes):
    def decide(request):
        done = sum(message["role"] == "assistant" for message in request["messages"])
        return call("fetch", size=sizes[done]) if done < len(sizes) else Say("ok")

    return decide


def fetch(size: int) -> str:
    return "word " * (size // 5)


class OneMoreTool:
    async def around_model(self, request, proceed):
        more = [Schema("more", "", {"type": "object"})] * any(each.role == "tool" for each in request.messages)
        return await proceed(replace(request, tools=[*request.tools, *more]))


def test_an_agent_on_claude_survives_a_change_of_its_tools_and_is_refused_only_once():
    script = Script(forever=(claude := Claude(fetching(10, 60_000, 10))), model=SONNET, headers={"anthropic-beta": "x"})
    agent = Agent("a", script.model, tools=[fetch], interceptors=[OneMoreTool()])
    assert [agent("Go."), agent("Again."), claude.refusals] == ["ok", "ok", 1]
    assert script.sent[-1].headers["anthropic-beta"] == "x,thinking-binding-controls-2026-08-01"


def test_stale_thinking_is_left_out_where_the_server_will_not_drop_it():
    script = Script(forever=Claude(fetching(60_000, 10), takes_drop_block=False), model=SONNET)
    assert Agent("a", script.model, tools=[fetch], interceptors=[OneMoreTool()])("Go.") == "ok"
    assert "thinking" not in json.dumps(script.requests[-1])


def test_claude_resumes_after_its_instructions_changed():
    @tool(approval=True)
    def fetch(size: int) -> str:
        return "paid"

    script = Script(forever=Claude(fetching(1)), model=SONNET)
    with pytest.raises(Paused) as paused:
        Agent("a", script.model, "It is Monday.", tools=[fetch], store=(store := InProcessStore()))("Go.")
    later = Agent("a", script.model, "It is Tuesday.", tools=[fetch], store=store)
    assert resume(later, paused.value.run_id, {paused.value.requests[0].id: True}) == "ok"


MESSAGE = {
    "id": "msg",
    "content": [{"type": "text", "text": "Hello"}, {"type": "tool_use", "id": "t", "name": "add", "input": {"a": 1}}],
    "stop_reason": "tool_use",
    "usage": {"input_tokens": 10, "output_tokens": 5},
}


def test_a_long_reply_is_streamed_from_claude_but_reaches_a_plain_call_whole():
    script = Script(event_stream(streamed(MESSAGE)), model=SONNET)
    result = script.model.call("?", auto_tool_call=False)
    assert (script.requests[0]["max_tokens"], script.requests[0]["stream"]) == (128_000, True)
    assert result.raw == MESSAGE


@pytest.mark.parametrize("ending", [[], [sse({"type": "error", "error": {"type": "overloaded_error"}})]])
def test_a_plain_call_is_tried_again_when_claudes_stream_fails_half_way(ending):
    script = Script(event_stream(streamed(MESSAGE)[:4] + ending), event_stream(streamed(MESSAGE)), model=SONNET)
    assert script.model.call("?", auto_tool_call=False).text == "Hello"


def test_claudes_container_goes_back_while_it_lasts():
    ran = {"content": [{"type": "text", "text": "Saved."}], "stop_reason": "end_turn", "container": {"id": "box"}}
    lost = refusal("Container not found: box", 404)
    script = Script(
        *(httpx.Response(200, json=ran) for _ in range(2)), lost, httpx.Response(200, json=ran), model="anthropic:any"
    )
    messages = [*script.model.call("Save.", tools=[CodeExecution()]).messages, Message.user("Read.")]
    script.model.call(messages)
    script.model.call(messages, tools=[CodeExecution()])
    assert [request.get("container") for request in script.requests] == [None, None, "box", None]
    assert "box" not in json.dumps(script.requests[2]["messages"])


@pytest.mark.parametrize("stream", [False, True])
def test_gemini_is_asked_for_the_rest_of_a_reply_that_it_paused(stream):
    def part(text, **ending):
        usage = {"promptTokenCount": 10, "candidatesTokenCount": 1}
        body = {"candidates": [{"content": {"parts": [{"text": text}]}, **ending}], "usageMetadata": usage}
        return event_stream([sse(body)]) if stream else httpx.Response(200, json=body)

    paused = part("a", finishReason="CONTINUATION", continuationToken="dG9r")
    script = Script(paused, part("b", finishReason="STOP"), model="gemini:gemini-4-argon")
    run = script.model.stream("?")
    result = (list(run) and run.result()) if stream else script.model.call("?")
    assert (result.text, result.finish_reason, result.usage.total_tokens) == ("ab", "stop", 22)
    assert script.requests[1] == script.requests[0] | {"continuationToken": "dG9r"}


def test_older_gemini_is_asked_for_typed_output_in_the_prompt_beside_its_search():
    body = request_for("gemini:gemini-2.5-flash", tools=[WebSearch()], output=Invoice)
    assert body["generationConfig"] == {}
    assert '"total"' in body["systemInstruction"]["parts"][0]["text"]


@pytest.mark.parametrize("model", ["anthropic/claude-opus-5.5", "anthropic/claude-sonnet-6"])
def test_claude_is_not_forced_through_a_gateway_either(model):
    assert "tool_choice" not in request_for(f"openrouter:{model}", tools=[add], output=Invoice)


def test_ollama_is_told_not_to_cut_a_prompt():
    body = request_for("ollama:qwen3")
    assert (body["truncate"], body["shift"]) == (False, False)


def test_perplexity_is_asked_at_its_agent_api_and_its_results_are_citations():
    found = {"type": "search_results", "results": [{"url": "https://example.com", "title": "T", "snippet": "S"}]}
    text = {"type": "message", "id": "m", "content": [{"type": "output_text", "text": '{"total": 1}'}]}
    script = Script(forever=lambda _: httpx.Response(200, json={"output": [found, text]}), model="perplexity:sonar-pro")
    result = script.model.call("?", output=Invoice)
    script.model.call([*result.messages, Message.user("And?")])
    assert [citation.url for citation in result.citations] == ["https://example.com"]
    assert script.sent[0].url == "https://api.perplexity.ai/v1/responses"
    assert script.requests[0].keys() == {"model", "preset", "store", "stream", "response_format", "input"}
    assert script.requests[1]["input"][1] == {"type": "message", "role": "assistant", "content": '{"total": 1}'}


@pytest.mark.parametrize(
    ("model", "reasoning", "sent"),
    [
        ("openai-responses:gpt-6.1-sol", False, '"effort": "low"'),
        ("openai-responses:gpt-6.1-terra", False, '"effort": "none"'),
        ("openai-responses:gpt-6-luna", "max", '"effort": "max"'),
        ("openai:gpt-6-luna", "max", '"reasoning_effort": "xhigh"'),
        ("openai:gpt-9.12-nova", "minimal", '"reasoning_effort": "low"'),
        ("openai:gpt-image-9", "minimal", '"reasoning_effort": "minimal"'),
        ("openai:olmo-3", False, '"reasoning_effort": "none"'),
        ("anthropic:claude-sonnet-5-5", False, '"type": "between_tools"'),
        ("anthropic:claude-haiku-7", False, '"type": "disabled"'),
        ("anthropic:claude-opus-7", False, '"effort": "low"'),
        ("anthropic:claude-sonnet-4-20250514", "low", '"budget_tokens": 2048'),
        ("gemini:gemma-4-31b-it", True, '"thinkingLevel": "HIGH"'),
        ("gemini:gemma-4-31b-it", False, '"thinkingLevel": "MINIMAL"'),
        ("gemini:gemini-4-neon", 30_000, '"thinkingLevel": "XHIGH"'),
        ("vertex:gemini-2.5-flash", False, '"thinkingBudget": 0'),
        ("groq:qwen/qwen3.6-27b", True, '"reasoning_effort": "default"'),
        ("groq:qwen/qwen3.8-27b", "high", '"reasoning_effort": "high"'),
        ("xai:grok-4.7", False, '"reasoning_effort": "low"'),
        ("mistral:mistral-large-latest", False, '"reasoning_effort": "low"'),
        ("bedrock:deepseek.v3.2", True, '"reasoning_effort": "high"'),
        ("bedrock:us.openai.gpt-5.6-sol", True, '{"reasoning": {"effort": "medium"}}'),
        ("bedrock:us.amazon.nova-2-lite-v1:0", "low", '{"type": "enabled", "maxReasoningEffort": "low"}'),
        ("deepseek:deepseek-v4-pro", "max", '"reasoning_effort": "max"'),
        ("zai:glm-5.3", False, '{"type": "enabled"}, "reasoning_effort": "low"'),
        ("openrouter:anthropic/claude-sonnet-5.5", False, '"effort": "low"'),
    ],
)
def test_each_family_is_sent_the_nearest_reasoning_that_it_takes(model, reasoning, sent):
    assert sent in json.dumps(request_for(model, reasoning=reasoning))
