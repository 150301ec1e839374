import time

import pytest

from aiservice import ChatModel, Citation, Image, InProcessStore, OutputError, ResponseCache, StoreError, options
from tests.chat.helpers import SECRET, Spy, judge_of, look, no_secrets, redact
from tests.fakes import Say, Script, call
from tests.rules import assert_event_rules, read_all


def test_a_repeated_request_is_answered_from_any_store_and_costs_nothing(home):
    script = Script("One.")
    with options(scope=home["name"]):
        script.model.call("Hi.", cache=ResponseCache(home["store"]))
        events, _ = read_all(script.model.stream("Hi.", cache=ResponseCache(home["store"])))
    assert_event_rules(events)
    assert [event.text for event in events if event.type == "text_delta"] == ["One."]
    assert (events[-1].result.usage.total_tokens, events[-1].result.usage.cost) == (0, 0)


def test_every_part_of_the_request_and_the_scope_is_in_the_key():
    script, cache = Script(forever='{"value": 1}'), ResponseCache()
    other = Script(forever="Other.", model="openai:other")
    changes = [{"system": "Be brief."}, {"seed": 1}, {"extra_body": {"a": 1}}, {"tools": [look]}, {"output": int}]
    for _ in range(2):
        for keywords in ({}, {"output": float}, *changes):
            script.model.call("Hi.", cache=cache, **keywords)
        for data in (b"\x89PNG\xff", b"\x89PNG\xfe"):
            script.model.call(["Hi.", Image(data, "image/png")], cache=cache)
        with options(scope="acme"):
            script.model.call("Hi.", cache=cache)
        assert other.model.call("Hi.", cache=cache).value == "Other."
        assert (len(script.requests), len(other.requests)) == (10, 1)


@pytest.mark.parametrize("guardrails", [[], [no_secrets]], ids=["unguarded", "guarded"])
def test_a_cached_answer_keeps_its_citations(guardrails):
    class Searching:
        name = address = "searching"
        tariff, asked = None, 0

        async def complete(self, request, reply, publish):
            self.asked += 1
            reply.text("It is 330 m tall.")
            reply.report(Citation, "https://tower.example", None, "330 m", {"index": 0})

    model, cache = ChatModel(provider := Searching()), ResponseCache()
    for _ in range(2):
        events, _ = read_all(model.stream("How tall?", cache=cache, output_guardrails=guardrails))
        assert_event_rules(events)
        cited = [(each.url, each.title, each.text, each.raw) for each in events[-1].result.citations]
        assert cited == [("https://tower.example", None, "330 m", {"index": 0})]
    assert provider.asked == 1


def test_tools_still_run_and_a_new_result_is_a_new_request():
    prices = ["1", "1", "2"]

    def price() -> str:
        return prices.pop(0)

    judge = judge_of(Script(call("price"), "One.", "Two."), tools=[price], cache=ResponseCache())
    assert [judge("Price?") for _ in range(3)] == ["One.", "One.", "Two."]


def test_an_invalid_or_cut_off_reply_is_not_kept():
    model, cache = Script("Prose.", Say("{", finish="length"), '{"value": 1}').model, ResponseCache()
    for _ in range(2):
        with pytest.raises(OutputError):
            model.call("Count.", output=int, output_retries=0, cache=cache)
    assert [model.call("Count.", output=int, cache=cache).value for _ in range(2)] == [1, 1]


@pytest.mark.parametrize("guardrail", [no_secrets, redact])
def test_what_a_guardrail_rejects_or_rewrites_is_not_kept(guardrail):
    store, script = Spy(), Script(Say(SECRET, [("look", {})]), SECRET, forever="Fine.")
    judge = judge_of(script, tools=[look], cache=ResponseCache(store), output_guardrails=[guardrail])
    judge("Go.")
    assert judge("Go.") == "Fine."
    assert "Fine." in store.written
    assert SECRET not in store.written


@pytest.mark.parametrize("output", [str, int])
def test_a_hit_passes_the_guardrails_of_its_own_call(output):
    model, cache, seen = Script("7").model, ResponseCache(), []
    for guardrail in (lambda value: None, seen.append):
        model.call("Go.", output=output, cache=cache, output_guardrails=[guardrail])
    assert seen == [output(7)]


def test_a_reply_expires(monkeypatch):
    judge, now = judge_of(Script("One.", "Two."), cache=ResponseCache(retain=60)), time.time()
    assert [judge("Hi."), judge("Hi.")] == ["One.", "One."]
    monkeypatch.setattr(time, "time", lambda: now + 3600)
    assert [judge("Hi."), judge("Hi.")] == ["Two.", "Two."]


def test_a_store_that_fails_is_logged_and_passed_over(caplog):
    class Broken(InProcessStore):
        async def read(self, *_):
            raise StoreError("Down.")

        append = read

    assert Script("Hi.").model.call("Hi.", cache=ResponseCache(Broken())).value == "Hi."
    assert "could not be read" in caplog.text
    assert "could not be written" in caplog.text
