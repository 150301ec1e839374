"""`tune` keeps to its limits also where the first calls say nothing of the later ones."""

import asyncio
import json
from typing import Protocol

import pytest

from aiservice import AiServices, Case, ChatModel, Examples, Limits, Price, Usage, embedding_model
from aiservice.core.jsontext import as_text
from aiservice.core.tokens import tokens_in
from aiservice.evals import judge, tune
from tests.learning.kit import Counting, Topic, asked, labelled, topic_of
from tests.loopback import Loopback, http

CASES = labelled(60)


class Router(Protocol):
    def topic(self, text: str) -> Topic: ...


class Billed(ChatModel):
    """Its reply has as many tokens as `length` says, unless `max_tokens` cuts it off. A token costs a dollar."""

    def __init__(self, length=lambda count: 5, answer=lambda request: {"value": topic_of(asked(request))}, tells=True):
        self.bills = bills = []

        class Provider:
            name, address, tariff = "billed", "", Price(10**6, 10**6)

            def output_mode(self, schema, with_tools):
                return "native"

            async def complete(self, request, reply, publish):
                wanted = length(len(bills))
                usage = Usage(tokens_in(request.messages), min(wanted, request.settings.get("max_tokens") or wanted))
                bills.append(usage.total_tokens)
                await asyncio.sleep(0.001)
                if usage.output_tokens < wanted:
                    reply.finish_reason = "length"
                else:
                    reply.text(as_text(answer(request)))
                reply.usage = usage if tells else None

        super().__init__(Provider())


def tuned(model, limits, cases=CASES, embeddings=None, **keywords):
    method = AiServices.create(Router, model, examples=Examples(CASES[:1], embeddings=embeddings or Counting())).topic
    return tune(method, cases, limits=limits, wording=False, **keywords)


@pytest.mark.parametrize("limits", [Limits(tokens=20_000), Limits(cost=20_000)])
def test_a_few_long_cases_do_not_pass_the_limits(limits):
    cases = [Case("x y " * 3000 * (n % 15 == 7) + each.input, each.expected) for n, each in enumerate(CASES)]
    tuned(model := Billed(), limits, cases)
    assert 0 < sum(model.bills) <= 20_000


@pytest.mark.parametrize("limits", [Limits(tokens=20_000), Limits(cost=20_000)])
def test_replies_that_grow_long_do_not_pass_the_limits(limits):
    tuned(model := Billed(lambda count: 5 if count < 25 else 9000), limits)
    assert max(model.bills) > 1000
    assert sum(model.bills) <= 20_000


def test_a_judge_that_grows_long_does_not_pass_the_limits():
    model, grader = Billed(), Billed(lambda count: 5 if count < 8 else 30_000, lambda _: {"reason": "", "passes": True})
    tuned(model, Limits(tokens=20_000), scorers=[judge("Right.", grader)])
    assert max(grader.bills) > 1000
    assert sum(model.bills + grader.bills) <= 20_000


def test_a_provider_that_gives_no_counts_is_charged_the_most_that_it_can_use():
    tuned(model := Billed(lambda _: 1000, tells=False), Limits(tokens=20_000))
    assert 0 < sum(model.bills) <= 20_000


def test_a_long_reply_that_fits_is_not_scored_as_cut_off():
    poor, wordy = Billed(answer=lambda _: {"value": "login"}), Billed(lambda _: 5000)
    tuning = tuned(poor, Limits(tokens=10**7), models=[wordy])
    assert tuning.model is wordy
    assert "to 100.0%" in tuning.notes[-1]


def test_embedding_the_examples_does_not_pass_the_limits():
    bills = []

    def answer(request):
        bills.append(len(json.dumps(request["input"])) // 4)
        usage = {"prompt_tokens": bills[-1], "total_tokens": bills[-1]}
        return http({"data": [{"embedding": [0.5, 1]} for _ in request["input"]], "usage": usage})

    with Loopback(answer) as server:
        embeddings = embedding_model("openai:text-embedding-3-small", base_url=server.url, api_key="x")
        cases = [Case("word " * 60 + each.input, each.expected) for each in labelled(150)]
        tuned(model := Billed(), Limits(tokens=4000), cases, embeddings)
        assert sum(bills + model.bills) <= 4000
        tuned(Billed(), Limits(tokens=60_000), cases, embeddings)
        assert sum(bills) > 4000


def test_tools_are_called_no_more_often_than_the_limits_allow():
    looks = []

    class Finder(Protocol):
        def topic(self, text: str) -> str: ...

    def look() -> str:
        return looks.append(1) or "seen"

    class Provider:
        name, address, tariff = "looking", "", None

        async def complete(self, request, reply, publish):
            if request.messages[-1].role == "tool":
                reply.text("login")
            for number in range(0 if request.messages[-1].role == "tool" else 9 if len(looks) > 3 else 1):
                reply.tool_call(number, f"id{number}", "look", "{}")
            reply.usage = Usage(1, 1)

    examples = Examples(CASES[:1], embeddings=Counting())
    method = AiServices.create(Finder, ChatModel(Provider()), tools=[look], examples=examples).topic
    tune(method, CASES, limits=Limits(tool_calls=12), wording=False)
    assert 3 < len(looks) <= 12
