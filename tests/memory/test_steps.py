"""Windows that move in steps, and that never go blank."""

import json
import os
from itertools import pairwise
from typing import Protocol

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aiservice import (
    AiServices,
    Image,
    InProcessStore,
    Message,
    MessageWindow,
    Summary,
    TokenWindow,
    ToolCall,
    ceilings,
    memory_id,
)
from aiservice.agents import Agent
from aiservice.testing import ScriptedModel, call, preview
from tests.fakes import Say, Script, assert_valid_history, echo


class Chat(Protocol):
    @memory_id("id")
    def chat(self, id: str, message: str | Message) -> str: ...


def look(what: str = "") -> str:
    return "seen"


def firsts(script):
    return [request["messages"][0]["content"] for request in script.requests]


def changes(items):
    return sum(one != other for one, other in pairwise(items))


@pytest.mark.parametrize(("window", "most"), [(None, 100), (MessageWindow(40), 40), (TokenWindow(4000), 70)])
def test_a_large_window_keeps_its_start_for_many_turns_and_shows_at_least_half(window, most):
    script = Script(forever=echo)
    chat = AiServices.create(Chat, script.model, **{"memory": window} if window else {}).chat
    for turn in range(150):
        chat("c", f"{turn:03} " + "word " * 42)
    sizes = [len(request["messages"]) for request in script.requests[60:]]
    assert changes(firsts(script)) <= 150 // (most // 4)
    assert most // 2 - 2 <= min(sizes) and most * 0.9 < max(sizes) <= most


@pytest.mark.parametrize("window", [MessageWindow(20), MessageWindow(40, exact=True), TokenWindow(300)])
def test_a_small_or_exact_window_moves_at_every_turn(window):
    script = Script(forever=echo)
    chat = AiServices.create(Chat, script.model, memory=window).chat
    for turn in range(50):
        chat("c", f"Turn {turn:02}.")
    assert changes(firsts(script)[30:]) == 19


def test_an_agents_session_moves_in_steps():
    script = Script(forever=echo)
    agent = Agent("a", script.model)
    for turn in range(120):
        agent(f"Turn {turn}.", session="s")
    assert changes(firsts(script)) == 3


@settings(max_examples=6, deadline=None)
@given(st.lists(st.integers(0, 12), min_size=8, max_size=16), st.integers(32, 50))
def test_every_worker_shows_the_same_valid_window_and_so_does_a_regeneration(rounds, size):
    def service():
        return AiServices.create(Chat, script.model, tools=[look], store=store, memory=MessageWindow(size))

    def busy(request):
        said = [message["role"] for message in request["messages"]][::-1]
        wanted = rounds[int(request["messages"][-1 - said.index("user")]["content"])]
        return Say(calls=[("look", {})]) if said.index("user") < 2 * wanted else "Done."

    store, script = InProcessStore(), Script(forever=busy)
    kept = service()
    for turn in range(len(rounds)):
        expected, sent = preview(service().chat, "c", str(turn)).messages, len(script.requests)
        kept.chat("c", str(turn))
        messages = script.requests[sent]["messages"]
        assert_valid_history(messages)
        assert len(messages) == len(expected) <= size and (len(messages) > 1 or not turn)
    conversation = AiServices.memory(kept, "c")
    conversation.rewind(conversation.turns()[-1].id)
    assert preview(kept.chat, "c", str(turn)).messages == expected


@pytest.mark.parametrize("window", [MessageWindow(10), MessageWindow(), TokenWindow(400), TokenWindow(4000)])
def test_of_a_turn_that_does_not_fit_the_question_and_the_answer_are_shown(window):
    model = ScriptedModel("Hello.", [call("look", what="x" * 200)] * 120, "Your code is 4711.", "Yes.")
    shop = AiServices.create(Chat, model, tools=[look], memory=window)
    for text in ("I am Ada.", "Find my code.", "Sure?"):
        shop.chat("c", text)
    texts = [message.text for message in model.requests[-1].messages]
    assert texts[:3] + texts[4:] == ["I am Ada.", "Hello.", "Find my code.", "Sure?"]
    assert texts[3] == "[Steps with these tools are left out: look]\nYour code is 4711."


def test_a_question_that_is_longer_than_the_window_is_cut():
    model = ScriptedModel("It is about tea.", "Yes.")
    shop = AiServices.create(Chat, model, memory=TokenWindow(500))
    shop.chat("c", "Read this. " + "tea " * 5000)
    shop.chat("c", "Sure?")
    question, answer, _ = (message.text for message in model.requests[-1].messages)
    assert question.startswith("Read this.") and len(question) < 2000 and answer == "It is about tea."


def test_a_long_question_leaves_room_for_some_of_the_last_turn():
    model = ScriptedModel("Report. " + "tea " * 3800, "Yes.")
    shop = AiServices.create(Chat, model, memory=TokenWindow(8000))
    shop.chat("c", "Write a report.")
    shop.chat("c", "Compare it. " + "tea " * 4400)
    assert [message.text[:7] for message in model.requests[-1].messages] == ["Write a", "Report.", "Compare"]


def test_a_summary_that_fails_still_leaves_the_last_answer():
    script = Script(httpx.Response(400), "Yes.")
    shop = AiServices.create(Chat, script.model, memory=Summary(6))
    rounds = [each for id in "abc" for each in (Message.assistant(ToolCall(id, "look")), Message.tool(id, "seen"))]
    AiServices.memory(shop, "c").add(Message.user("Find it."), *rounds, Message.assistant("4711"))
    shop.chat("c", "Sure?")
    assert "4711" in script.said()[1][1]


@pytest.mark.parametrize("window", [MessageWindow(20), MessageWindow(), TokenWindow(100_000), Summary(100)])
def test_large_media_never_make_later_turns_fail(window, monkeypatch):
    monkeypatch.setattr(ceilings, "payload_bytes", 1_000_000)
    script = Script(forever="A cat.")
    shop = AiServices.create(Chat, script.model, memory=window)
    for size in [100_000] * 12 + [700_000, 100_000]:
        shop.chat("c", Message.user("Look.", Image(b"\x89PNG\r\n\x1a\n" + os.urandom(size if size < 7e5 else 400_000))))
        assert len(script.requests) == 1 or len(script.requests[-1]["messages"]) > 1


def test_a_turn_that_the_model_finds_too_long_is_cut_before_others_are_dropped():
    too_long = httpx.Response(400, json={"error": {"message": "This exceeds the context length."}})
    script = Script(forever=lambda request: too_long if len(json.dumps(request)) > 20_000 else "Fine.")
    shop = AiServices.create(Chat, script.model)
    said = "I am Ada.", "Hello.", "Read this. " + "tea " * 10_000, "It is about tea."
    AiServices.memory(shop, "c").add(
        *((Message.assistant if at % 2 else Message.user)(it) for at, it in enumerate(said))
    )
    shop.chat("c", "Sure?")
    assert [text[:10] for _, text in script.said()] == [*(text[:10] for text in said), "Sure?"]
