from typing import Protocol

import pytest

from aiservice import (
    AiServices,
    Cancelled,
    Paused,
    Summary,
    TextDelta,
    UsageEvent,
    attach,
    embedding_model,
    memory_id,
    reranker_model,
    resume,
    start,
    stream,
    tool,
    with_options,
)
from tests.fakes import Script, call


class Chat(Protocol):
    @memory_id("id")
    def chat(self, id: str, message: str) -> str: ...


class Judge(Protocol):
    def judge(self, text: str) -> str: ...


@tool(approval=True)
def pay() -> str:
    return "paid"


@pytest.fixture
def heard():
    return []


@pytest.fixture
def listeners(heard):
    return [lambda event: isinstance(event, UsageEvent) and heard.append(event)]


def test_listeners_hear_what_the_provider_served(provider, heard, listeners):
    model, remote = provider.model(), {"base_url": provider.url, "api_key": "key", "price": 1}
    embedder, rerank = embedding_model("openai:small", **remote), reranker_model("voyage:small", **remote)
    judge = AiServices.create(Judge, model, listeners=listeners)  # It shares the listener, which must hear it once.

    async def search(query: str):
        await embedder.aembed([f"text {number}" for number in range(200)])
        await rerank(query, ["a", "b"])
        return []

    def check(text: str) -> None:
        judge.judge(text.replace("call", "judge"))

    keywords = {"input_guardrails": [check], "output_guardrails": [check], "retriever": search, "rewrite_query": True}
    support = AiServices.create(Chat, model, tools=[pay], memory=Summary(4), listeners=listeners, **keywords)
    acme = with_options(support, scope="acme")
    results = [stream(acme.chat, "c1", f"turn {number}").result() for number in range(4)]
    results.append(attach(acme.chat, start(acme.chat, "c1", "started")).result())
    assert sum(each.usage.total_tokens for each in results) == provider.tokens
    with pytest.raises(Paused) as paused:
        with_options(acme, scope="acme").chat("c2", "call pay {}")
    for _ in range(2):  # The second is a replay.
        resume(acme.chat, paused.value.run_id, {paused.value.requests[0].id: True})

    assert (len(heard), sum(each.usage.total_tokens for each in heard)) == (len(provider.requests), provider.tokens)
    assert sum(each.usage.cost for each in heard) == pytest.approx(provider.tokens / 1e6)
    assert {(each.meta["scope"], each.is_estimated) for each in heard} == {("acme", False)}
    assert {each.meta["model"] for each in heard} == {"openai:test", "openai:small", "voyage:small"}
    assert sum(run.usage.total_tokens for run in AiServices.runs(acme)) == provider.tokens - sum(
        each.usage.total_tokens for each in results[:4]
    )


def test_a_cancelled_stream_is_heard_as_an_estimate(provider, heard, listeners):
    support = AiServices.create(Chat, provider.model(), listeners=listeners)
    with pytest.raises(Cancelled) as cancelled, stream(support.chat, "c1", "slow 500") as run:
        for event in run:
            if isinstance(event, TextDelta) and event.text == "w20 ":
                run.cancel()
    [event] = heard
    assert (event.is_estimated, event.usage.input_tokens > 0, 15 < event.usage.output_tokens < 200) == (True,) * 3
    assert cancelled.value.usage == event.usage


def test_a_refused_request_is_not_heard(heard, listeners, caplog):
    from tests.bulk.helpers import refusal

    backup = Script("Fine.", model="openai:backup")
    script = Script(forever=refusal(503, "Quoting the SECRET", **{"retry-after": "0"}), fallback=backup.model)
    AiServices.create(Chat, script.model, listeners=listeners).chat("c1", "SECRET")
    assert [each.meta["model"] for each in heard] == ["openai:backup"]
    assert ["sent again" in each for each in caplog.messages] == [True, True, False]
    assert ("falls back on openai:backup" in caplog.text, "SECRET" in caplog.text) == (True, False)


def test_an_error_has_the_usage_of_the_outermost_run():
    inner = AiServices.create(Judge, Script(forever=call("missing")).model, max_steps=2)
    support = AiServices.create(Chat, Script(call("judge", text="x")).model, tools=[inner.judge])
    with pytest.raises(Exception, match="max_steps") as raised:
        support.chat("c1", "hi")
    assert raised.value.usage.total_tokens == 45
