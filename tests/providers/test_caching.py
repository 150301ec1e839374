"""What keeps the front of a request the same, and what tells each vendor to cache it."""

import json
from contextlib import suppress
from typing import Protocol

import httpx
import pytest

from aiservice import AiServices, Message, ProviderError, Talent, memory_id, system_message, with_options
from aiservice.agents import Agent, Team
from tests.fakes import Script
from tests.providers.wire import CHECKS, HAS_SDKS, request_for

CLAUDE, GPT = "anthropic:claude-sonnet-4-6", "openai-chat:gpt-6.1-sol"
BEDROCK = "bedrock:us.anthropic.claude-sonnet-4-5-20250929-v1:0"
LAW = Talent("law", "Name the statute.", when=lambda message: "law" in message)


class Chat(Protocol):
    @system_message("Be brief.")
    @memory_id("id")
    def chat(self, id: str, message: str) -> str: ...


def refund() -> str:
    return "Refunded."


def sent(model, text, turns=2, id="c", scope="acme", **keywords):
    """The body of the next turn of a conversation, which is valid."""
    script = Script(httpx.Response(400), model=model)
    shop = with_options(AiServices.create(Chat, script.model, **keywords), scope=scope)
    said = [each for turn in range(turns) for each in (Message.user(f"Q{turn}"), Message.assistant(f"A{turn}"))]
    AiServices.memory(shop, id).add(*said)
    with suppress(ProviderError):
        shop.chat(id, text)
    body = json.loads(script.sent[0].content)
    for check in CHECKS.get(model.partition(":")[0].removesuffix("-chat"), ())[1 : 1 + HAS_SDKS]:
        check(body)
    return body


def marked(value, mark):
    """The texts of the parts that have the mark, or that it follows."""
    if isinstance(value, list):
        return [
            text
            for at, part in enumerate(value)
            for text in ([part.get("text") or value[at - 1]["text"]] if mark in part else marked(part, mark))
        ]
    return [text for part in value.values() for text in marked(part, mark)] if isinstance(value, dict) else []


@pytest.mark.parametrize("model", ["openai:gpt-5.2", "groq:qwen3", CLAUDE, "gemini:gemini-3-flash", BEDROCK])
def test_a_talents_instructions_follow_the_history(model):
    text = json.dumps(sent(model, "The law?", tools=[LAW]))
    assert text.index("Be brief.") < text.index("A1") < text.index("Name the statute.")


def test_they_are_a_system_message_only_where_a_late_one_is_known_to_be_read():
    assert [sent(name, "The law?", tools=[LAW])["messages"][-1]["role"] for name in (GPT, "groq:qwen3")] == [
        "system",
        "user",
    ]


def test_they_stay_in_the_system_message_where_that_costs_nothing():
    with_tool = Talent("refunds", "Ask for the order.", [refund], when=lambda message: True)
    assert sent(CLAUDE, "Hi", tools=[with_tool])["system"][0]["text"] == "Be brief.\n\nAsk for the order."
    assert sent(CLAUDE, "The law?", turns=0, tools=[LAW])["system"][0]["text"] == "Be brief.\n\nName the statute."


def test_claude_is_marked_where_the_next_turn_will_still_agree():
    plain, noted = sent(CLAUDE, "Hi", turns=20), sent(CLAUDE, "The law?", turns=20, tools=[LAW])
    assert marked(plain, "cache_control") == ["Be brief.", "A10", "A19"]
    assert marked(noted, "cache_control") == ["Be brief.", "A10", "The law?"]
    assert ("cache_control" in plain, "cache_control" in noted) == (True, False)
    assert marked(sent(BEDROCK, "Hi", turns=20), "cachePoint") == ["Be brief.", "A10", "A19", "Hi"]
    assert marked(sent("openrouter:anthropic/claude-sonnet-4.6", "Hi"), "cache_control") == ["Be brief.", "A1"]


@pytest.mark.parametrize("model", [GPT, "openai-responses:gpt-6.1-sol"])
def test_openai_is_marked_at_the_system_message_and_each_question(model):
    assert marked(sent(model, "The law?", tools=[LAW]), "prompt_cache_breakpoint") == [
        "Be brief.",
        "Q0",
        "Q1",
        "The law?",
    ]
    alone = request_for(model.replace("-chat", ""), "Hi", system="Be brief.")
    assert marked(alone, "prompt_cache_breakpoint") == ["Be brief."]
    assert alone["prompt_cache_options"] == {"mode": "explicit"}
    never = json.dumps(sent(model, "Hi", prompt_cache=False))
    assert "breakpoint" not in never and "cache_key" not in never and "explicit" in never


@pytest.mark.parametrize(("model", "mark"), [(CLAUDE, "cache_control"), (GPT, "prompt_cache_breakpoint")])
def test_the_turns_that_a_teams_request_quotes_are_marked(model, mark):
    script = Script(httpx.Response(400), model=model)
    team = Team("t", [Agent(name, script.model, "Be brief.") for name in "ab"], "sequential")
    AiServices.memory(team, "s").add(*(make(text) for text in "12" for make in (Message.user, Message.assistant)))
    with suppress(ProviderError):
        team("Hi", session="s")
    assert marked(json.loads(script.sent[0].content), mark)[-1] == "user: 2\nassistant: 2\n"


def test_each_conversation_has_one_cache_key_which_does_not_show_its_id():
    def key(**keywords):
        return sent("openai:gpt-5.2", "Hi", **keywords)["prompt_cache_key"]

    assert key(turns=0) == key(turns=80)
    assert len({key(), key(scope="bolt"), key(id="ada@example.com")}) == 3 and "ada@" not in key(id="ada@example.com")


def test_another_host_gets_no_field_of_openais_cache():
    for model in (GPT, "openai-responses:gpt-6.1-sol"):
        script = Script("Hello.", model=model, base_url="http://localhost:1/v1")
        script.model.call("Hi", system="Be brief.")
        assert "cache" not in json.dumps(script.requests[0])


def test_a_mark_that_is_refused_is_left_out():
    unknown = {"error": {"message": "Unknown parameter: 'messages[0].content[0].prompt_cache_breakpoint'."}}
    script = Script(httpx.Response(400, json=unknown), "Hello.", model=GPT)
    assert script.model.call("Hi", system="Be brief.").text == "Hello."
    assert "explicit" not in json.dumps(script.requests[1])
