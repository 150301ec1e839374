"""A cost is right or None. The replies are made up, and the expected figures follow from genai-prices' own rates."""

import time

import httpx
import pytest

from aiservice import LimitError, Limits, embedding_model, reranker_model
from aiservice.agents import Agent
from tests.fakes import Script, call

genai_prices = pytest.importorskip("genai_prices")


def cost(model, body, **keywords):
    return Script(httpx.Response(200, json=body), model=model, **keywords).model.call("Hi").usage.cost


def listed(vendor, model, context=None, **units):
    usage = genai_prices.Usage(**{"input_tokens": 1000, "output_tokens": 100} | units)
    return pytest.approx(
        float(genai_prices.calc_price(usage, model, provider_id=vendor, price_context=context).total_price)
    )


def completion(tier=None, **usage):
    choice = {"message": {"content": "Hello."}, "finish_reason": "stop"}
    return {
        "choices": [choice],
        "service_tier": tier,
        "usage": {"prompt_tokens": 1000, "completion_tokens": 100} | usage,
    }


def message(*blocks, **usage):
    content = [*blocks, {"type": "text", "text": "Hello."}]
    return {
        "content": content,
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 1000, "output_tokens": 100} | usage,
    }


def candidate(more={}, **usage):  # noqa: B006
    said = {"content": {"parts": [{"text": "Hello."}]}, "finishReason": "STOP"} | more
    return {"candidates": [said], "usageMetadata": {"promptTokenCount": 1000, "candidatesTokenCount": 100} | usage}


def test_image_and_audio_tokens_have_their_own_rates():
    picture = candidate(candidatesTokensDetails=[{"modality": "IMAGE", "tokenCount": 100}])
    assert cost("gemini:gemini-3.1-flash-image", picture) == pytest.approx((1000 * 0.5 + 100 * 60) / 1e6)
    assert cost("gemini:gemini-2.5-pro", picture) is None
    heard = completion(prompt_tokens_details={"audio_tokens": 1000})
    assert cost("openai:gpt-audio", heard) == listed("openai", "gpt-audio", input_audio_tokens=1000)
    assert cost("openai:gpt-audio", heard) > 5 * cost("openai:gpt-audio", completion())


@pytest.mark.parametrize("tier", ["flex", "priority"])
def test_a_tier_has_its_listed_price_or_none(tier):
    assert cost("openai:gpt-6.1-sol", completion(tier)) == listed("openai", "gpt-6.1-sol", {"service_tier": tier})
    assert cost("openai:gpt-6.1-sol", completion(tier)) != cost("openai:gpt-6.1-sol", completion("default"))
    assert cost("openai:gpt-4", completion(tier)) is None


def test_a_vendors_own_figure_counts_unless_a_price_was_given():
    model = "openrouter:openai/gpt-4.1-mini"
    assert [cost(model, completion(cost=0.0133)), cost(model, completion(cost=0))] == [0.0133, 0]
    with_own_key = completion(cost=0.001, is_byok=True, cost_details={"upstream_inference_cost": 0.02})
    assert cost(model, with_own_key) == pytest.approx(0.021)
    assert cost("xai:grok-4.3", completion(cost_in_usd_ticks=25_000_000)) == 0.0025
    assert cost(model, completion(cost=0.0133), price=(1, 0)) == 0.001


def test_a_vendors_tools_are_priced_where_it_counts_them():
    def used(name):
        return {"type": "server_tool_use", "id": "s1", "name": name, "input": {}}

    claude, searched = (
        "anthropic:claude-sonnet-4-6",
        message(used("web_search"), server_tool_use={"web_search_requests": 1}),
    )
    assert cost(claude, searched) == pytest.approx(cost(claude, message()) + 0.01)
    assert cost(claude, message(used("code_execution"))) is None
    assert cost("gemini:gemini-2.5-flash", candidate({"groundingMetadata": {"webSearchQueries": ["tea"]}})) is None


def test_an_hours_cache_costs_more_to_write():
    def written(hour):
        return message(cache_creation_input_tokens=1000, cache_creation={"ephemeral_1h_input_tokens": hour})

    more = cost("anthropic:claude-sonnet-4-6", written(1000)) - cost("anthropic:claude-sonnet-4-6", written(0))
    assert more == pytest.approx(1000 * 3 * (2 - 1.25) / 1e6)


def test_tokens_of_an_unknown_tier_still_count_against_a_limit():
    script = Script(forever=httpx.Response(200, json=completion("flex")), model="openai:gpt-4")
    with pytest.raises(LimitError, match="cost"):
        script.model.call("Hi", limits=Limits(cost=0.01))


def serving(body, times):
    def answer(request):
        times.append(time.monotonic())
        return httpx.Response(200, json=body)

    return {"api_key": "key", "http_client": httpx.AsyncClient(transport=httpx.MockTransport(answer))}


VECTOR = {"data": [{"embedding": [1.0], "index": 0, "relevance_score": 1}], "usage": {"prompt_tokens": 1000}}


def test_embeddings_have_a_cost_only_with_counts():
    model = embedding_model("openai:text-embedding-3-small", **serving(VECTOR, []))
    assert model.embed(["Tea."]).usage.cost == pytest.approx(0.00002)
    model = embedding_model("gemini:gemini-embedding-001", **serving({"embeddings": [{"values": [1.0]}]}, []))
    assert model.embed(["Tea."]).usage.cost is None


def test_no_embedding_is_asked_for_past_a_runs_limit():
    model = embedding_model("openai:text-embedding-3-small", **serving(VECTOR, times := []))

    def index() -> str:
        return str([model.embed(["Tea."]) for _ in range(50)])

    with pytest.raises(LimitError, match="tokens"):
        Agent("a", Script(call("index")).model, tools=[index], limits=Limits(tokens=2500))("Go.")
    assert len(times) == 3


async def test_embeddings_and_reranking_keep_to_a_rate():
    model = embedding_model("openai:text-embedding-3-small", rpm=120, **serving(VECTOR, embedded := []))
    rerank = reranker_model("voyage:rerank-2", tpm=120_000, **serving(VECTOR, ranked := []))
    for _ in range(4):
        await model.aembed(["Tea."])
    for _ in range(4):
        await rerank("Tea?", ["Tea."])
    assert embedded[-1] - embedded[0] > 0.8 and ranked[-1] - ranked[0] > 0.8
