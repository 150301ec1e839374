import json
import logging
from functools import partial
from typing import Protocol

import numpy as np
import pytest

from aiservice import (
    AiServices,
    Case,
    Decision,
    DefinitionError,
    Image,
    Injected,
    InProcessStore,
    LimitError,
    Limits,
    Price,
    ProviderError,
    Result,
    bulk,
    erase_scope,
    feedback,
    options,
    resume,
    tool,
    with_options,
    workflow,
)
from aiservice.agents import Agent
from aiservice.evals import (
    EvalReport,
    aevaluate,
    assert_not_worse,
    cases_from_feedback,
    compare,
    evaluate,
    judge,
    supported_by_sources,
    tools_called,
)
from aiservice.flow import END, START, Graph
from aiservice.testing import ScriptedModel, call
from tests.learning.kit import Ruled, Topic, Triage, all_text, asked, labelled, topic_of

CASES = [Case(each.input, Triage(topic=each.expected)) for each in labelled(30)]


class Desk(Protocol):
    def triage(self, text: str) -> Triage: ...


def rightly(request):
    return {"topic": topic_of(asked(request))}


def never_login(request):
    return {"topic": topic_of(asked(request)).replace("login", "billing")}


def triage(rule=rightly, **keywords):
    return AiServices.create(Desk, rule if isinstance(rule, Ruled) else Ruled(rule), **keywords).triage


def test_a_report_has_the_score_the_fields_the_confusion_and_the_worst_cases():
    report = evaluate(triage(Ruled(never_login, price=Price(1000, 0))), CASES)
    assert report.score.low < report.score.mean == pytest.approx(2 / 3)
    assert {name: score.mean for name, score in report.fields.items()} == {"topic": 2 / 3, "urgent": 1, "order": 1}
    assert report.confusion["topic"] == {
        ("billing", "billing"): 10,
        ("delivery", "delivery"): 10,
        ("login", "billing"): 10,
    }
    assert [each.expected["topic"] for each in report.worst] == ["login"] * 10
    assert report.cost == pytest.approx((report.tokens - 5 * 30) / 1000)
    assert 0 < report.latency["median"] <= report.latency["p95"]
    assert "  .topic   66.7% (47.2% to 82.7%)" in str(report).splitlines()


def test_a_call_that_fails_scores_0_in_every_field_and_for_every_scorer():
    def rule(request):
        if topic_of(asked(request)) == "login":
            raise ProviderError("Down.")
        return rightly(request)

    report = evaluate(triage(rule), CASES, [lambda value: True])
    assert (report.score, report.fields["order"], report.errors) == (2 / 3, 2 / 3, [])
    assert report.confusion["topic"]["login", "(failed)"] == 10
    assert report.worst[0].error == "ProviderError: Down."


@pytest.mark.parametrize("fault", [lambda: 1 / 0, lambda: 5, lambda: None, lambda: float("nan"), lambda: "yes"])
def test_a_scorer_that_fails_is_an_error_and_no_score(fault):
    report = evaluate(triage(), CASES, {"picky": lambda value: value.topic != "login" or fault()})
    assert (report.score, len(report.by_case()), len(report.errors)) == (1, 20, 10)
    assert "Scorers failed 10 times" in str(report)
    with pytest.raises(AssertionError, match="The scorer picky failed"):
        assert_not_worse(report, report)


async def test_scorers_take_what_they_name():
    async def same_topic(expected, value):
        return np.bool_(expected.topic == value.topic)

    def short(input, run: Result[Triage], most=0):
        return (input == run.messages[0].text) / 2

    report = await aevaluate(triage(never_login), CASES, [same_topic, short])
    assert report.scorers == {"same_topic": 2 / 3, "short": 0.5}
    assert report.score == pytest.approx(7 / 12)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"scorers": [lambda answer: 1]}, "takes 'answer'. Name its parameters input, value, expected, result"),
        ({"scorers": [lambda: 1]}, "looks at nothing"),
        ({"scorers": ["equals"]}, "scorers= takes functions"),
        ({"repeat": 0}, "repeat= takes a whole number"),
        ({"concurency": 1}, "Did you mean 'concurrency'"),
        ({"limits": Limits(cost=1)}, "needs the price"),
    ],
)
def test_mistakes_are_refused_before_any_call(keywords, message):
    with pytest.raises(DefinitionError, match=message):
        evaluate(triage(model := Ruled(rightly)), CASES, **keywords)
    assert model.requests == []


def test_any_typed_callable_is_evaluated():
    def topic(text: str) -> Topic:
        return topic_of(text)

    flow = Graph().node("topic", topic).edge(START, "topic").edge("topic", END).compile()
    agent = Agent("router", Ruled(lambda request: topic_of(asked(request))), output=Decision[Topic])
    assert [evaluate(each, labelled(6)).score for each in (topic, flow, agent)] == [1, 1, 1]
    assert evaluate(lambda text: triage()(text), CASES).fields["topic"] == 1
    assert (
        evaluate(topic, [Case({"body": "parcel"}, "delivery")], arguments=lambda row: {"text": row["body"]}).score == 1
    )


def test_a_job_goes_on_after_its_limits_and_pays_for_no_call_or_judgement_twice(tmp_path):
    model, grader = Ruled(rightly), Ruled(lambda _: {"reason": "Fine.", "passes": True})
    run = partial(evaluate, triage(model), CASES, repeat=2, job="night", store=f"sqlite:///{tmp_path}/jobs.db")
    with pytest.raises(LimitError):
        run([judge("It is right.", grader)], limits=Limits(tokens=100), concurrency=1)
    assert 0 < len(model.requests) < 60
    reports = [run([judge("It is right.", grader)]) for _ in range(2)]
    assert (len(model.requests), len(grader.requests)) == (60, 60)
    assert (reports[1].score, reports[1].tokens, reports[1].latency) == (1, reports[0].tokens, {})
    run([judge("It is kind.", grader)])
    assert (len(model.requests), len(grader.requests)) == (60, 120)


def test_the_limits_count_the_judge_too():
    grader = Ruled(lambda _: {"reason": "Fine.", "passes": True})
    tokens = evaluate(triage(), CASES).tokens
    with pytest.raises(LimitError):
        evaluate(triage(), CASES, [judge("It is right.", grader)], limits=Limits(tokens=tokens + 200), concurrency=1)
    assert 0 < len(grader.requests) < 5


def test_an_eval_does_not_reuse_a_job_that_saw_the_answers(tmp_path):
    method = triage(model := Ruled(rightly), examples=CASES[:5], store=f"sqlite:///{tmp_path}/jobs.db")
    list(bulk.map(method, [CASES[0].input], job="j"))
    evaluate(method, CASES[:1], job="j")
    assert [CASES[0].input in request.messages[0].text for request in model.requests] == [True, False]


def test_each_tenant_has_its_own_job_and_erasing_it_leaves_nothing(tmp_path):
    model, grader = Ruled(rightly), Ruled(lambda _: {"reason": "Fine.", "passes": True})
    method = triage(model, store=(store := f"sqlite:///{tmp_path}/jobs.db"))

    def paid_after(scope):
        evaluate(with_options(method, scope=scope), CASES[:3], [judge("It is right.", grader)], job="j")
        return len(model.requests), len(grader.requests)

    assert [paid_after("acme"), paid_after("bolt"), paid_after("acme")] == [(3, 3), (6, 6), (6, 6)]
    erase_scope(store, "acme")
    assert [paid_after("bolt"), paid_after("acme")] == [(6, 6), (9, 9)]


def test_a_judge_keeps_its_model_and_is_shown_no_trusted_value():
    class Private(Protocol):
        def triage(self, text: str, token: Injected[str]) -> Triage: ...

    grader = Ruled(lambda _: {"reason": "No.", "passes": False})
    cases = [Case({"text": "parcel", "token": "secret"}, Triage(topic="delivery"))]
    with options(model=Ruled(rightly)):
        report = evaluate(AiServices.create(Private, ScriptedModel()).triage, cases, [judge("Be {{ kind }}.", grader)])
    assert (report.score, report.fields["topic"], report.scorers_tokens > 0) == (0, 1, True)
    assert all(word in all_text(grader.requests[0]) for word in ("Be {{ kind }}.", "parcel", "delivery"))
    assert "secret" not in all_text(grader.requests[0]) + repr(report.attempts)


def test_the_tools_that_were_called_are_scored_also_in_a_replay(tmp_path):
    def look(order: int) -> str:
        return "lost"

    agent = Agent("desk", ScriptedModel(call("look", order=1), "Lost.", "Hello."), tools=[look])
    scorers = {"look": tools_called("look"), "none": tools_called(), "both": tools_called("look", "refund")}
    keywords = {"concurrency": 1, "job": "j", "store": f"sqlite:///{tmp_path}/jobs.db"}
    for _ in range(2):
        report = evaluate(agent, [Case("Order 1?"), Case("Hi.")], scorers, **keywords)
        assert [[*each.scores.values()] for each in report.attempts] == [[1, 0, 0], [0, 1, 0]]
    with pytest.raises(DefinitionError, match="gives back only its value"):
        evaluate(lambda text: agent(text), [Case("Hi.")], scorers, **keywords)


def test_only_the_cited_sources_can_support_an_answer():
    grader = Ruled(lambda request: {"reason": "So.", "passes": "30 days" in asked(request).partition("reference:")[2]})
    model = ScriptedModel("In a month [1].", "In a month [2].", "In a month.")
    agent = Agent("desk", model, retriever=lambda query: ["Returns take 30 days.", "We sell lamps."])
    report = evaluate(agent, [Case("When?")] * 3, [supported_by_sources(grader)], concurrency=1)
    assert ([each.score for each in report.attempts], len(grader.requests)) == ([1, 0, 0], 2)


def test_reports_are_paired_by_case_and_not_by_position(tmp_path):
    evaluate(triage(), CASES).save(old := tmp_path / "old.json")
    new = evaluate(triage(never_login), [Case("fee", Triage(topic="billing")), *CASES[::-1]])
    comparison = compare(old, new)
    assert (comparison.verdict, comparison.cases, comparison.unpaired) == ("worse", 30, 1)
    assert {each.input for each in comparison.flipped} == {case.input for case in CASES[2::3]}
    assert compare(new, old).verdict == "better"
    with pytest.raises(AssertionError, match=r"Worse: -33.3 points(?s:.*)could have missed a drop of up to"):
        assert_not_worse(old, new)
    assert assert_not_worse(old, evaluate(triage(never_login), CASES[:9])).verdict == "unclear"
    with pytest.raises(DefinitionError, match="no case in common"):
        compare(old, evaluate(triage(), [Case("fee", Triage(topic="billing"))]))
    with pytest.raises(DefinitionError, match="same scorers"):
        compare(old, evaluate(triage(), CASES, [lambda value: 1]))


def test_a_report_comes_back_whole_from_json(tmp_path):
    report = evaluate(triage(never_login), [*CASES, Case("é\ud83d", Triage(topic="login"))], repeat=2)
    report.save(tmp_path / "a.json")
    assert EvalReport.load(tmp_path / "a.json") == report
    (tmp_path / "b.json").write_text(json.dumps({"score": 1}))
    with pytest.raises(DefinitionError, match="is no report"):
        EvalReport.load(tmp_path / "b.json")
    with pytest.raises(DefinitionError, match="Name a .json or .html file"):
        report.save(tmp_path / "a.txt")


def test_a_cases_text_stays_text_on_a_page_and_in_a_terminal(tmp_path):
    text = "<script>alert(1)</script> {{ 7 * 7 }} \x1b[2J"
    report = evaluate(lambda text: text, [Case(text, "<img src=x>")])
    report.save(tmp_path / "a.html")
    for page in ((tmp_path / "a.html").read_text(), report._repr_html_()):
        assert "&lt;script&gt;alert(1)&lt;/script&gt; {{ 7 * 7 }}" in page
        assert not any(tag in page for tag in ("<script", "<img"))
    assert "\x1b" not in str(report)


class Router(Protocol):
    def topic(self, text: str, user: Injected[str]) -> Decision[Topic]: ...


def test_a_tenants_feedback_becomes_its_cases(tmp_path):
    router = AiServices.create(Router, Ruled(lambda _: "login"), store=f"sqlite:///{tmp_path}/runs.db", record=True)
    acme, bolt = with_options(router, scope="acme"), with_options(router, scope="bolt")
    said = {"parcel": {"score": 0, "expected": "delivery"}, "password": {"score": 1}, "fee": {"score": 0}, "hi": None}
    for service in (acme, bolt):
        for text, verdict in said.items():
            service.topic(text, "ada")
            if verdict and service is acme:
                feedback(service.topic, AiServices.runs(service, limit=1)[0].run_id, **verdict)
    assert cases_from_feedback(bolt.topic) == []
    assert cases_from_feedback(acme.topic) == [Case("parcel", "delivery")]
    assert (cases := cases_from_feedback(acme.topic, accept_from=1)) == [
        Case("parcel", "delivery"),
        Case("password", "login"),
    ]
    assert evaluate(partial(acme.topic, user="ada"), cases).score == 0.5


def test_a_run_whose_input_a_guardrail_kept_out_of_the_store_makes_no_case(caplog):
    method = triage(record=True, input_guardrails=[lambda text: text.replace("4111", "#")])
    method("card 4111")
    feedback(method, AiServices.runs(method)[0].run_id, expected=Triage(topic="billing"))
    with caplog.at_level(logging.WARNING):
        assert cases_from_feedback(method) == []
    assert "1 runs with feedback make no case" in caplog.text


def test_an_image_is_a_case_by_its_bytes_which_the_report_does_not_hold():
    def size(photo: Image, unit: str = "bytes") -> int:
        return 1

    first, second = evaluate(size, [Case(Image(b"\x89PNG" + bytes([n]) * 9000), 1) for n in range(2)]).attempts
    assert first.case.partition("-")[0] != second.case.partition("-")[0]
    assert len(repr(first)) < 500


def test_a_judge_without_a_price_is_refused_before_any_call():
    method = triage(model := Ruled(rightly, price=Price(1, 1)))
    with pytest.raises(DefinitionError, match="needs the price of scripted"):
        evaluate(method, CASES, [judge("It is right.", ScriptedModel())], limits=Limits(cost=1))
    assert model.requests == []


def test_a_case_that_paused_is_not_shown_its_answer_when_it_is_resumed():
    @tool(approval=True)
    def look() -> str:
        return "lost"

    model = ScriptedModel(call("look"), CASES[0].expected)
    method = AiServices.create(Desk, model, tools=[look], examples=CASES[:3], store=InProcessStore()).triage
    assert evaluate(method, CASES[:1], job="j").score == 0
    [paused] = AiServices.paused(method)
    resume(method, paused.run_id, {paused.requests[0].id: True})
    assert evaluate(method, CASES[:1], job="j").score == 1
    assert [case.input in model.requests[1].messages[0].text for case in CASES[:2]] == [False, True]


def test_a_judge_is_not_shown_a_cases_trusted_value_that_a_partial_overrides():
    class Private(Protocol):
        def topic(self, text: str, user: Injected[str]) -> Topic: ...

    method, grader = AiServices.create(Private, Ruled(lambda _: "login")).topic, Ruled(passing)
    evaluate(partial(method, user="ada"), [Case({"text": "fee", "user": "secret"})], [judge("Right.", grader)])
    assert ("fee" in all_text(grader.requests[0]), "secret" in all_text(grader.requests[0])) == (True, False)


def passing(_):
    return {"reason": "", "passes": True}


def test_a_batch_is_a_stored_job_whose_replay_could_not_show_a_workflows_tools():
    @workflow
    def answer(text: str) -> str:
        raise AssertionError

    with pytest.raises(DefinitionError, match="gives back only its value"):
        evaluate(answer, [Case("a")], [tools_called("look")], batch=True)


def test_a_batched_eval_that_is_run_again_pays_for_no_judgement_twice():
    grader = Ruled(passing)
    method = workflow(lambda text: text.upper())
    for _ in range(2):
        assert evaluate(method, [Case("a")], [judge("Loud.", grader)], batch=True).score == 1
    assert len(grader.requests) == 1


def test_a_value_that_cannot_be_compared_or_shown_loses_no_other_call():
    (circle := []).append(circle)
    values = {"array": np.array([1, 2]), "circle": circle, "number": 1}
    report = evaluate(lambda name: values[name], [Case(name, 1) for name in values])
    assert [each.score for each in report.attempts] == [None, 0, 1]
    assert "Give scorers= a function" in report.errors[0]


def test_a_limit_that_the_judge_passes_is_named_as_it_was_given():
    method = AiServices.create(Desk, Ruled(rightly)).triage
    tokens = evaluate(method, CASES).tokens + 10
    with pytest.raises(LimitError, match=f"tokens={tokens}"):
        evaluate(method, CASES, [judge("Right.", Ruled(passing))], limits=Limits(tokens=tokens))


def test_arguments_of_the_wrong_kind_are_named():
    with pytest.raises(DefinitionError, match="takes the names of tools"):
        tools_called(rightly)
    with pytest.raises(DefinitionError, match="not 'equals'"):
        evaluate(topic_of, CASES, "equals")
    with pytest.raises(DefinitionError, match=r"takes what evaluate\(\) returned"):
        compare(0.9, 0.8)
