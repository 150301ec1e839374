import importlib.util
import math
import os
import random
from enum import IntEnum
from pathlib import Path
from typing import Literal, Protocol

import pytest

from aiservice import (
    AiServices,
    AuthError,
    Case,
    Decision,
    DefinitionError,
    Examples,
    Paused,
    Reprompt,
    TokenLogprob,
    ask,
    chat_model,
    memory_id,
    options,
    resume,
    stream,
    workflow,
)
from aiservice.agents import Agent
from aiservice.evals import evaluate
from aiservice.testing import ScriptedModel
from tests.learning.kit import WORDS, Counting, Ruled, Topic, labelled
from tests.needs import need
from tests.serve.kit import hosted, needs


class Router(Protocol):
    def topic(self, text: str) -> Decision[Topic]: ...


class Level(IntEnum):
    LOW = 1
    HIGH = 2


def router(cases, model=None, **keywords):
    model = model or Ruled(lambda _: "login")
    examples = Examples(cases, embeddings=Counting())
    return AiServices.create(Router, model, examples=examples, answer_locally=0.95, **keywords), model


def tokens(*pairs):
    return [TokenLogprob(token, math.log(probability)) for token, probability in pairs]


@pytest.mark.parametrize(
    ("hint", "answer", "value", "spelt", "confidence"),
    [
        (Topic, "billing", "billing", [('"', 0.3), ("bill", 0.8), ("ing", 0.9), ('"}', 0.2)], 0.72),
        (bool, False, False, [(" false", 0.6), ("}", 0.2)], 0.6),
        (Level, "HIGH", Level.HIGH, [('"HIGH', 0.7), ('"}', 0.2)], 0.7),
        (Literal["card", "card_lost"], "card", "card", [('"', 0.3), ("card", 0.9), ('"}', 0.5)], 0.45),
        (Literal["value", "other"], "value", "value", [('"', 0.3), ("value", 0.9), ('"}', 0.5)], 0.9),
    ],
)
def test_a_models_confidence_is_that_of_the_tokens_of_its_label(hint, answer, value, spelt, confidence):
    model = Ruled(lambda _: answer, logprobs=tokens(('{"', 0.1), ("value", 0.1), ('":', 0.1), *spelt))
    decision = Agent("judge", model, output=Decision[hint])("text")
    assert decision == Decision(value, pytest.approx(confidence), "model")
    assert "confidence" not in str(model.requests[0].output.json)


def test_without_log_probabilities_there_is_no_confidence():
    assert AiServices.create(Router, ScriptedModel("login")).topic("a") == Decision("login", None, "model")
    model = Ruled(lambda _: "login", logprobs=tokens(("login", 0.5)))
    assert AiServices.create(Router, model, logprobs=False).topic("a").confidence is None


def test_a_provider_that_refuses_log_probabilities_is_asked_without():
    assert AiServices.create(Router, ScriptedModel(AuthError("No logprobs here."), "login")).topic("a") == Decision(
        "login"
    )
    with pytest.raises(AuthError):
        AiServices.create(Router, ScriptedModel(AuthError("Wrong key."), "login")).topic("a")


def test_a_decision_is_as_true_as_its_value():
    assert not Agent("spam", ScriptedModel(False), output=Decision[bool])("Hello.")


@pytest.mark.parametrize(
    ("hint", "message"),
    [
        (Decision[str], "a Decision is among labels"),
        (Decision, "among labels"),
        (list[Decision[bool]], "make its conf"),
    ],
)
def test_a_decision_that_a_model_would_make_up_is_refused(hint, message):
    with pytest.raises(DefinitionError, match=message):
        Agent("judge", ScriptedModel(), output=hint)


def test_texts_like_the_examples_need_no_model_and_others_do():
    service, model = router(labelled(90))
    decisions = [(service.topic(case.input), case.expected) for case in labelled(30, seed=1)]
    assert all((each.value, each.source) == (expected, "examples") for each, expected in decisions)
    assert all(0.95 < each.confidence < 1 for each, _ in decisions)
    assert model.requests == []
    assert service.topic("what a fine day for a parcel").source == "model"
    assert len(model.requests[0].messages) == 17


@pytest.mark.parametrize("cases", [labelled(2), labelled(39), labelled(150)[::3]], ids=["two", "few", "one label"])
def test_examples_that_cannot_show_the_precision_answer_nothing(cases):
    service, _ = router(cases)
    assert {service.topic(case.input).source for case in cases} == {"model"}


def test_examples_whose_labels_are_noise_answer_nothing():
    lots = random.Random(0)
    service, _ = router([Case(each.input, lots.choice([*WORDS])) for each in labelled(150)])
    assert {service.topic(case.input).source for case in labelled(30, seed=1)} == {"model"}


def test_copies_of_an_example_are_no_further_evidence():
    service, _ = router(labelled(12) * 20)
    assert service.topic(labelled(1)[0].input).source == "model"


def test_a_scored_case_is_neither_shown_nor_learned_from():
    odd = [Case(f"zebra{number} quartz{number} violin{number}", "delivery") for number in range(3)]
    service, model = router([*labelled(90), *odd])
    assert [service.topic(case.input).source for case in odd] == ["examples"] * 3
    for function in (service.topic, lambda text: service.topic(text.upper())):
        assert evaluate(function, odd).score == 0
    assert len(model.requests) == 6
    for request in model.requests:
        assert request.messages[-1].text.lower() not in [message.text for message in request.messages[:-1]]


def test_a_local_answer_meets_the_output_guardrails():
    def never_billing(topic):
        if topic == "billing":
            raise Reprompt("Not that.")

    service, model = router(labelled(90), output_guardrails=[never_billing])
    assert service.topic("invoice charge refund fee") == Decision("login", None, "model")
    assert len(model.requests) == 1
    assert service.topic("parcel courier late box").source == "examples"


def test_a_local_answer_streams_and_costs_nothing():
    service, _ = router(labelled(90))
    result = stream(service.topic, "parcel courier late box").result()
    assert (result.value.value, result.text, result.usage.cost) == ("delivery", '{"value":"delivery"}', 0)


def test_later_turns_of_a_conversation_go_to_the_model():
    class Chat(Protocol):
        @memory_id("id")
        def topic(self, id: str, text: str) -> Decision[Topic]: ...

    examples = Examples(labelled(90), embeddings=Counting())
    chat = AiServices.create(Chat, Ruled(lambda _: "login"), examples=examples, answer_locally=0.95)
    assert [chat.topic("c", "parcel courier late box").source for _ in range(2)] == ["examples", "model"]


@pytest.mark.parametrize("examples", [(90, 3), (3, 90)], ids=["local, then not", "the model's, then local"])
def test_a_stored_decision_stands_when_the_examples_change(tmp_path, examples):
    model, decisions = Ruled(lambda _: "login", logprobs=tokens(("login", 0.5))), []
    for count in examples:
        service, _ = router(labelled(count), model, store=f"sqlite:///{tmp_path}/store.db")
        with options(run_id="one"):
            decisions.append(service.topic("parcel courier late box"))
    assert decisions[0] == decisions[1]
    assert len(model.requests) == (examples[0] == 3)


def test_a_decision_outlasts_a_pause_of_the_workflow_around_it():
    service, _ = router(labelled(90))

    @workflow
    def route(text: str) -> tuple[Decision[Topic], str]:
        return service.topic(text), ask("Go on?")

    with pytest.raises(Paused) as paused:
        route("parcel courier late box")
    resumed = resume(route, paused.value.run_id, {paused.value.requests[0].id: "yes"})
    assert resumed == (service.topic("parcel courier late box"), "yes")


@pytest.mark.slow
def test_a_real_model_gives_a_confidence():
    need(importlib.util.find_spec("xllamacpp"), "needs the `local` extra")
    decision = AiServices.create(Router, chat_model("local:tiny", temperature=0)).topic("My parcel is late.")
    assert decision.value in WORDS
    assert 0 < decision.confidence < 1


@pytest.mark.slow
def test_most_of_banking77_is_answered_rightly_and_other_subjects_are_not():
    need(importlib.util.find_spec("onnxruntime"), "needs the `rag` extra")
    need(Path(os.environ.get("AISERVICE_TEST_DATA", ""), "labelled").is_dir(), "needs AISERVICE_TEST_DATA")
    from benchmarks.learning import local_answers, tasks

    figures = local_answers.measure(tasks.task_named("banking77", 700), local_answers.other_subjects(60))
    assert figures.answered >= 0.7
    assert figures.right >= 0.95
    assert max(figures.strangers.values()) <= 0.1


def test_a_served_decision_reaches_the_client_whole():
    needs("uvicorn")
    from aiservice.serve import asgi_app

    service, _ = router(labelled(90))
    with hosted(asgi_app(service, auth=lambda request: "ada")) as site:
        remote = AiServices.connect(Router, site.url)
        assert remote.topic("parcel courier late box") == service.topic("parcel courier late box")


def test_no_more_than_a_bounded_number_of_examples_are_held_out(monkeypatch):
    from aiservice.learning.classifier import Classifier

    guess, guesses = Classifier._guess, []
    monkeypatch.setattr("aiservice.learning.classifier._MOST_HELD_OUT", 80)
    monkeypatch.setattr(Classifier, "_guess", lambda *given: guesses.append(1) or guess(*given))
    decision = router(labelled(150))[0].topic("parcel courier late box")
    assert (decision.value, decision.source, len(guesses)) == ("delivery", "examples", 81)
