"""What is sent. `request_for` checks each request against its vendor's SDK and its rules of order."""

import json
import re
import subprocess
import sys
from itertools import pairwise
from typing import Literal, Protocol

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from aiservice import (
    AiServices,
    Audio,
    CodeExecution,
    DefinitionError,
    File,
    Image,
    Message,
    ServerTool,
    ToolCall,
    WebSearch,
    memory_id,
    user_message,
)
from tests.fakes import Script, call, event_stream
from tests.needs import need
from tests.providers import wire
from tests.providers.samples import SIGNATURE, STREAMS
from tests.providers.wire import request_for, sent_by, strings_in

PNG, PDF, WAV = b"\x89PNG\r\n\x1a\n...", b"%PDF-1.7 ...", b"RIFF....WAVE..."
MODELS = [
    "openai:gpt-5",
    "openai-responses:gpt-5",
    "anthropic:claude-3-7-sonnet-latest",
    "anthropic:claude-sonnet-4-5",
    "anthropic:claude-opus-5-6",
    "gemini:gemini-2.5-flash",
    "vertex:gemini-3-flash-preview",
    "bedrock:us.anthropic.claude-sonnet-4-5-20250929-v1:0",
    "bedrock:amazon.nova-pro-v1:0",
    "ollama:qwen3",
    "mistral:mistral-small-latest",
]
each_model = pytest.mark.parametrize("model", MODELS)


class Place(BaseModel):
    kind: Literal["city"] = "city"
    population: int = Field(gt=0)


class Trip(BaseModel):
    start: Place = Field(description="Where it begins.")
    stops: list[Place] | None = None


class Tree(BaseModel):
    children: list["Tree"]


def weather(city: str, near: Place | None = None) -> str:
    return "rain"


def test_the_sdks_are_there_and_their_types_can_refuse():
    need(wire.HAS_SDKS, "needs the `sdks` extra")
    for model in MODELS[:-1]:
        body, check = request_for(model), wire.CHECKS[model.partition(":")[0]][1]
        with pytest.raises(Exception, match="nonsense"):
            check(body | {"nonsense": 1})


@each_model
@pytest.mark.parametrize("reasoning", [None, True, False, "minimal", "max", 3000])
@pytest.mark.slow
def test_every_mix_of_settings_tools_and_output_is_valid(model, reasoning):
    settings = {"system": "Be brief.", "temperature": 0.5, "top_p": 0.9, "seed": 1, "reasoning": reasoning}
    for output in (str, Trip, Tree, dict[str, int]):
        request_for(model, output=output, streamed=True, max_tokens=2000, **settings)
        for choice in (None, "none", "required", "weather"):
            body = request_for(model, tools=[weather], output=output, tool_choice=choice, **settings)
            if output is Trip and choice is None:
                assert "Where it begins." in json.dumps(body)


@pytest.mark.parametrize(
    ("model", "reasoning", "fields"),
    [
        ("openai:gpt-5", False, {"reasoning_effort": "minimal"}),
        ("openai:gpt-5.2", "max", {"reasoning_effort": "xhigh"}),
        ("openai:gpt-4.1", False, {"reasoning_effort": None}),
        ("openai-responses:o3", True, {"reasoning": {"effort": "medium", "summary": "auto"}}),
        ("anthropic:claude-haiku-4-5", 3000, {"thinking": {"type": "enabled", "budget_tokens": 3000}}),
        ("anthropic:claude-sonnet-4-6", "low", {"output_config": {"effort": "low"}}),
        ("anthropic:claude-opus-5", False, {"thinking": {"type": "disabled"}}),
        ("anthropic:claude-fable-5", False, {"thinking": None}),
        (
            "gemini:gemini-2.5-flash",
            False,
            {"generationConfig": {"thinkingConfig": {"includeThoughts": False, "thinkingBudget": 128}}},
        ),
        (
            "gemini:gemini-3.1-pro-preview",
            "minimal",
            {"generationConfig": {"thinkingConfig": {"includeThoughts": True, "thinkingLevel": "LOW"}}},
        ),
        (
            "bedrock:us.anthropic.claude-3-7-sonnet-20250219-v1:0",
            "low",
            {"additionalModelRequestFields": {"thinking": {"type": "enabled", "budget_tokens": 2048}}},
        ),
        ("ollama:qwen3", "high", {"think": True}),
        ("dashscope:qwen-plus", 500, {"enable_thinking": True, "thinking_budget": 500}),
        ("deepseek:deepseek-v4-flash", False, {"thinking": {"type": "disabled"}}),
        ("openrouter:any/model", "high", {"reasoning": {"enabled": True, "effort": "high"}}),
        ("mistral:any", "low", {"reasoning_effort": "high"}),
        ("together:any", False, {"reasoning": {"enabled": False}}),
    ],
)
def test_one_reasoning_setting_takes_each_vendors_form(model, reasoning, fields):
    body = request_for(model, reasoning=reasoning)
    assert {name: body.get(name) for name in fields} == fields


@pytest.mark.parametrize(
    ("model", "keywords", "message"),
    [
        ("openai:any", {"reasoning": "hihg"}, "Did you mean 'high'"),
        ("anthropic:claude-haiku-4-5", {"reasoning": True, "max_tokens": 100}, "max_tokens above 1024"),
        ("openai-responses:any", {"stop": "."}, "has no stop="),
        ("ollama:any", {"tools": [WebSearch()]}, "has no WebSearch"),
        ("cohere:any", {}, "only embeddings"),
    ],
)
def test_what_a_model_cannot_do_is_an_error(model, keywords, message):
    with pytest.raises(DefinitionError, match=message):
        Script(model=model).model.call("?", **keywords)


def test_each_vendors_schema_rules_are_kept():
    anthropic = request_for("anthropic:claude-sonnet-4-5", output=Trip)["output_config"]["format"]["schema"]
    assert anthropic["$defs"]["Place"]["properties"]["population"] == {
        "type": "integer",
        "description": "(exclusiveMinimum: 0)",
    }
    assert request_for("anthropic:claude-sonnet-4-5", output=Tree)["tool_choice"] == {
        "type": "tool",
        "name": "final_answer",
    }
    gemini = request_for("gemini:gemini-2.5-flash", output=Trip)["generationConfig"]["responseJsonSchema"]
    assert gemini["$defs"]["Place"]["properties"]["kind"]["enum"] == ["city"]
    assert "$ref" not in gemini["properties"]["start"]
    assert (
        "responseMimeType"
        not in request_for("gemini:gemini-2.5-flash", output=Trip, tools=[weather])["generationConfig"]
    )
    assert request_for("deepseek:any", output=Trip)["response_format"] == {"type": "json_object"}


@pytest.mark.parametrize("model", [each for each in MODELS if not each.startswith(("ollama", "mistral", "bedrock:us"))])
def test_server_tools_take_each_vendors_form(model):
    tools = [WebSearch()] if model.startswith("openai:") else [WebSearch(), CodeExecution()]
    sent = json.dumps(request_for(model, tools=[weather, *tools])).lower()
    assert "search" in sent or "grounding" in sent
    assert len(tools) == 1 or "code" in sent.replace("encrypted", "")


def test_a_server_tools_options_and_a_vendors_own_tool_are_passed_on():
    body = request_for(
        "anthropic:any", tools=[WebSearch(max_uses=2), ServerTool(type="web_fetch_20250910", name="web_fetch")]
    )
    assert (body["tools"][0]["max_uses"], body["tools"][1]["name"]) == (2, "web_fetch")


def test_a_turn_that_the_provider_paused_is_sent_back_to_go_on():
    searching = [{"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "q"}}]
    script = Script(
        httpx.Response(200, json={"content": searching, "stop_reason": "pause_turn"}),
        httpx.Response(200, json={"content": [{"type": "text", "text": "Found"}], "stop_reason": "end_turn"}),
        model="anthropic:any",
    )
    assert script.model.call("?", tools=[WebSearch()]).text == "Found"
    assert script.requests[1]["messages"][-1] == {"role": "assistant", "content": searching}


def reply_of(model, id):
    vendor = {"vertex": "gemini", "mistral": "openai"}.get(prefix := model.partition(":")[0], prefix)
    run = Script(event_stream(STREAMS[vendor](id)), model=model).model.stream("?", auto_tool_call=False)
    assert [event.text for event in run if event.type == "thinking_end"] == ["Hm"]
    return run.result().message


ROUNDS = st.tuples(
    st.sampled_from(MODELS),
    st.sampled_from(["a", "a", "", "functions.weather:0", "x" * 100]),
    st.sampled_from(["rain", "", Image(PNG)]),
)


@given(
    st.lists(st.lists(ROUNDS, max_size=2), min_size=1, max_size=3),
    st.sampled_from(MODELS),
    st.booleans(),
    st.booleans(),
)
@pytest.mark.slow
def test_a_conversation_that_began_anywhere_is_valid_everywhere(turns, reader, with_tools, answered):
    messages, writers = [], set()
    for rounds in turns:
        if messages and answered:
            messages.append(Message.assistant(""))
        messages.append(Message.user("Weather?"))
        for writer, id, result in rounds:
            messages += [reply := reply_of(writer, id), Message.tool(reply.tool_calls[0].id, result)]
            writers.add(reply.vendor)
    body = request_for(reader, messages, tools=[weather] * with_tools, reasoning=True)
    assert SIGNATURE not in strings_in(body) or reply_of(reader, "a").vendor in writers


@each_model
def test_a_signature_goes_back_to_its_vendor_on_its_host_only(model):
    reply = reply_of(model, "a")
    messages = [Message.user("?"), reply, Message.tool("a", "rain")]
    assert ("Hm" if model.startswith("ollama") else SIGNATURE) in strings_in(
        request_for(model, messages, tools=[weather])
    )
    elsewhere = set(
        strings_in(request_for(model, messages, tools=[weather], connect={"base_url": "http://127.0.0.1:9"}))
    )
    assert not elsewhere & {"Hm", SIGNATURE}


def test_a_gateway_keeps_its_makers_signatures_apart():
    messages = [Message.user("?"), reply_of("bedrock:us.anthropic.claude-sonnet-4-5-v1:0", "a"), Message.tool("a", "")]
    assert SIGNATURE in strings_in(request_for("bedrock:anthropic.claude-haiku-4-5-v1:0", messages, tools=[weather]))
    assert SIGNATURE not in strings_in(request_for("bedrock:us.amazon.nova-pro-v1:0", messages, tools=[weather]))


def test_deepseek_gets_its_reasoning_field_even_on_another_vendors_call():
    messages = [Message.user("?"), Message.assistant(ToolCall("a", "weather")), Message.tool("a", "rain")]
    assert request_for("deepseek:any", messages)["messages"][1]["reasoning_content"] == ""


@each_model
def test_each_request_of_a_conversation_begins_with_the_bytes_of_the_one_before(model):
    first = [Message.user("Weather?"), reply_of(model, "a"), Message.tool("a", "rain")]
    later = [first[:1], first] + (
        [] if "5-6" in model else [[*first, Message.assistant("Rain."), Message.user("Sure?")]]
    )
    sent = [sent_by(model, messages, system="Be brief.", tools=[weather], output=Trip).content for messages in later]
    marks = rb',"cache_control":{"type":"ephemeral"}|,{"cachePoint":{"type":"default"}}|,"prompt_cache_options":{.*?}'
    for earlier, following in pairwise(re.sub(marks, b"", each) for each in sent):
        assert following.startswith(earlier.rstrip(b"]}"))


def test_anthropic_is_asked_to_cache_what_is_likely_to_be_sent_again():
    def marks(messages, **keywords):
        return json.dumps(request_for("anthropic:claude-haiku-4-5", messages, system="Long.", **keywords)).count(
            "ephemeral"
        )

    going_on = [Message.user("a"), Message.assistant("b"), Message.user("c")]
    assert [marks("a"), marks(going_on), marks("a", prompt_cache=True), marks(going_on, prompt_cache=False)] == [
        1,
        3,
        2,
        0,
    ]


TAKES = {
    "openai": "image pdf audio image-url",
    "openai-responses": "image pdf image-url pdf-url",
    "anthropic": "image pdf image-url pdf-url",
    "gemini": "image pdf audio image-url pdf-url",
    "bedrock": "image pdf audio",
    "ollama": "image",
    "mistral": "image pdf audio image-url pdf-url",
    "deepseek": "",
}
MEDIA = {
    "image": Image(PNG),
    "pdf": File(PDF),
    "audio": Audio(WAV),
    "image-url": Image("https://example.com/picture"),
    "pdf-url": File("https://example.com/paper.pdf?version=2"),
}


@pytest.mark.parametrize("vendor", TAKES)
@pytest.mark.parametrize("kind", MEDIA)
@pytest.mark.parametrize("role", ["user", "tool", "assistant"])
@pytest.mark.slow
def test_media_reach_the_model_or_are_an_error_wherever_they_stand(vendor, kind, role):
    media = MEDIA[kind]
    messages = {
        "user": [Message.user(media)],
        "tool": [
            Message.user("?"),
            Message.assistant(ToolCall("a", "weather"), ToolCall("b", "weather")),
            Message.tool("a", media),
            Message.tool("b", "rain"),
        ],
        "assistant": [Message.user("Draw."), Message.assistant(media), Message.user("Again.")],
    }[role]
    messages = [Message.from_json(message.to_json()) for message in messages]
    if kind in TAKES[vendor].split():
        assert (media.url or media.base64) in json.dumps(request_for(f"{vendor}:any", messages, tools=[weather]))
    elif role == "tool":  # The tool has run, so the model is told instead.
        sent = json.dumps(request_for(f"{vendor}:any", messages, tools=[weather]))
        assert "cannot be shown" in sent
        assert (media.url or media.base64) not in sent
    else:
        with pytest.raises(DefinitionError, match=f"{vendor}:any cannot take"):
            Script(model=f"{vendor}:any").model.call(messages)


@each_model
def test_a_text_file_works_with_every_model_however_it_was_saved(model, tmp_path):
    (tmp_path / "PRICES.CSV").write_bytes("\ufefftea;2€".encode())
    assert any(
        "PRICES.CSV:\ntea;2€" in text
        for text in strings_in(request_for(model, ["Sum.", File(tmp_path / "PRICES.CSV")]))
    )


def test_media_come_from_a_path_bytes_or_a_url_and_a_string_is_never_a_path(tmp_path):
    (path := tmp_path / "misnamed.jpg").write_bytes(PNG)
    assert (Image(path).media_type, Image(path).data, Image(Image(PNG).uri)) == ("image/png", PNG, Image(PNG))
    for source, message in [
        (str(path), r"Image\(Path"),
        (path.as_uri(), "only as a URL"),
        (tmp_path / "none", "cannot read"),
        (b"??", "media_type="),
        (b"", "empty"),
    ]:
        with pytest.raises(DefinitionError, match=message):
            Image(source)


def test_media_arguments_and_results_are_parts_and_are_remembered():
    class Viewer(Protocol):
        @memory_id("user")
        def ask(self, user: str, question: str, photos: list[Image], scan: File | None = None) -> str: ...

        @user_message("Describe {{ photo }}.")
        def describe(self, photo: Image) -> str: ...

    def kinds(message):
        return [part.get("text", part["type"]) for part in message["content"]]

    script = Script(call("lambda"), forever="ok")
    viewer = AiServices.create(Viewer, script.model, tools=[lambda: ["A chart.", Image(PNG)]])
    viewer.ask("ada", __file__, [Image(PNG), Image(PNG)])
    viewer.ask("ada", "And?", [])
    viewer.describe(Image(PNG, name="cat.png"))
    asked, _, result, attached, *_ = script.requests[2]["messages"]
    assert kinds(asked) == [__file__, "image_url", "image_url"]
    assert (result["content"], kinds(attached)[1]) == ("A chart.", "image_url")
    assert kinds(script.requests[3]["messages"][0]) == ["Describe [cat.png].", "image_url"]


@pytest.mark.parametrize("vendor", STREAMS)
@pytest.mark.slow
def test_one_dialect_loads_no_other(vendor):
    source = f"import aiservice, sys; aiservice.chat_model('{vendor}:m', api_key='k'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True, check=True).stdout.split()
    dialects = {name.rpartition(".")[2].removesuffix("_replies") for name in loaded if ".dialects." in name}
    assert dialects == {{"openai": "openai_chat"}.get(vendor, vendor.replace("-", "_"))}
    assert not {"openai", "anthropic", "botocore", "google"} & set(loaded)
