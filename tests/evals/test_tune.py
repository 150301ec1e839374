import asyncio
import random
import tomllib
from datetime import date
from functools import partial
from typing import Literal, Protocol

import pytest
from pydantic import BaseModel, ConfigDict, Field, computed_field

from aiservice import (
    AiServices,
    Case,
    DefinitionError,
    Examples,
    Injected,
    InProcessStore,
    Limits,
    Price,
    ProviderError,
    ResponseCache,
    memory_id,
    with_options,
)
from aiservice.agents import Agent
from aiservice.evals import Tuning, atune, evaluate, tune
from aiservice.testing import preview
from tests.learning.kit import (
    WORDS,
    Counting,
    Ruled,
    Topic,
    Triage,
    all_text,
    asked,
    copy_the_nearest,
    labelled,
    topic_of,
)

CASES = labelled(60)
TRIAGES = [Case(each.input, Triage(topic=each.expected)) for each in CASES]


@pytest.fixture(autouse=True)
def embeddings(monkeypatch):
    counting = Counting()
    for module in ("learning.pool", "evals.tuning"):
        monkeypatch.setattr(f"aiservice.{module}.embedding_model", lambda name: counting)
    return counting


class Router(Protocol):
    def topic(self, text: str) -> Topic:
        """Name the topic."""


class Desk(Protocol):
    def triage(self, text: str) -> Triage:
        """Sort it."""


def rightly(request):
    return topic_of(asked(request))


def test_examples_that_help_are_kept_and_the_file_gives_the_same_method(tmp_path, embeddings):
    model = Ruled(copy_the_nearest)
    tuning = tune(AiServices.create(Router, model).topic, CASES, wording=False)
    assert tuning.notes[0].startswith("Kept: the 4 nearest examples")
    assert len(embeddings.texts) <= len(CASES) + len(model.requests)
    tuning.save(file := tmp_path / "topic.toml")
    entry = {"fits": tuning.fits, "nearest": 4, "examples": "topic.topic.jsonl", "notes": tuning.notes}
    assert tomllib.loads(file.read_text()) == {"topic": entry}
    methods = [AiServices.create(Router, model, tuned=each).topic for each in (tuning, file)]
    assert preview(methods[0], "fee").messages == preview(methods[1], "fee").messages
    assert evaluate(methods[1], labelled(30, seed=1)).score == 1


def test_no_case_is_shown_to_itself_and_no_held_back_case_to_any():
    model = Ruled(copy_the_nearest)
    tune(AiServices.create(Router, model, examples=CASES[:10]).topic, CASES, wording=False)
    tested = {asked(request) for request in model.requests[-30:]}
    for request in model.requests:
        shown = {message.text for message in request.messages[:-1]}
        assert f"<input>{asked(request)}<" not in all_text(request)
        assert shown.isdisjoint({asked(request), *tested})
    assert len(tested) > 10


def test_a_model_that_guesses_is_left_as_it_is():
    kept = 0
    for seed in range(8):
        model = Ruled(lambda _, lots=random.Random(seed): lots.choice([*WORDS]))  # noqa: B008
        kept += tune(AiServices.create(Router, model).topic, CASES, wording=False, seed=seed).examples is not None
    assert kept == 0


def test_the_cheapest_model_that_is_shown_to_be_as_good_is_kept(tmp_path):
    dear, good, cheap = (
        Ruled(rightly, name, Price(price, price)) for name, price in [("dear", 9), ("good", 3), ("cheap", 2)]
    )
    poor = Ruled(lambda _: "login", "poor", Price(1, 1))
    method = AiServices.create(Router, dear).topic
    tuning = tune(method, labelled(130), models=[good, poor, cheap], wording=False, sample=8)
    assert tuning.model is cheap
    assert tune(method, labelled(30), models=[cheap], wording=False, sample=8).model is None  # Too few to show it.
    tuning.save(file := tmp_path / "topic.toml")
    assert AiServices.create(Router, cheap, tuned=file).topic("fee") == "billing"
    with pytest.raises(DefinitionError, match="was tuned for cheap"):
        AiServices.create(Router, dear, tuned=file)


@pytest.mark.parametrize("place", ["instructions", "description"])
def test_wording_that_helps_is_kept_as_text(tmp_path, place):
    def rule(request):
        told = request.messages[0].text if place == "instructions" else str(request.output.json["properties"]["topic"])
        return {"topic": topic_of(asked(request)) if "{{ last word }}" in told else "billing"}

    model, writer = Ruled(rule), Ruled(lambda _: '```\nGo by the {{ last word }}.\nSay """so""".\n```')
    tuning = tune(AiServices.create(Desk, model).triage, TRIAGES, wording=writer)
    text = 'Go by the {{ last word }}.\nSay """so""".'
    assert (tuning.instructions, tuning.descriptions) == (
        (text, {}) if place == "instructions" else (None, {"topic": text})
    )
    tested = {asked(request) for request in model.requests[-30:]}
    assert not any(text in all_text(request) for request in writer.requests for text in tested)
    tuning.save(file := tmp_path / "triage.toml")
    assert evaluate(AiServices.create(Desk, model, tuned=file).triage, TRIAGES).score == 1
    assert evaluate(AiServices.create(Desk, model).triage, TRIAGES).score == 1 / 3


def test_wording_that_does_not_help_and_a_writer_that_fails_change_nothing():
    def failing(_):
        raise ProviderError("The writer is down.")

    method = AiServices.create(Router, Ruled(lambda _: "login")).topic
    for rule, note in [(lambda _: "```Think.```", "No new wording did better."), (failing, "The writer is down.")]:
        tuning = tune(method, CASES, wording=Ruled(rule))
        assert tuning.instructions is None
        assert note in tuning.notes[-1]


@pytest.mark.parametrize("tokens", [200, 1000, 3000, 8000, 20_000, 50_000])
def test_tuning_stays_within_its_limits(tokens):
    used, price = [], Price(10**6, 10**6)
    model, writer = Ruled(copy_the_nearest, price=price), Ruled(lambda _: "```Think.```", price=price)
    method = AiServices.create(
        Router, model, listeners=[lambda event: used.append(event) if event.type == "usage" else 0]
    )
    for limits in (Limits(tokens=tokens), Limits(cost=tokens)):
        used.clear()
        writer.requests.clear()
        tuning = tune(method.topic, CASES, limits=limits, wording=writer, models=[Ruled(rightly, "other", price)])
        written = sum(len(all_text(request)) // 3 for request in writer.requests)
        assert 0 < sum(event.usage.total_tokens for event in used) + written <= tokens
        assert tuning.examples or tuning.model or tokens < 8000


async def test_a_cancelled_tuning_asks_no_more():
    def rule(_):
        task.get_loop().call_soon_threadsafe(task.cancel)
        return "```Think.```"

    model = Ruled(lambda _: "login")
    task = asyncio.ensure_future(atune(AiServices.create(Router, model).topic, CASES, wording=Ruled(rule)))
    with pytest.raises(asyncio.CancelledError):
        await task
    count = len(model.requests)
    await asyncio.sleep(0.2)
    assert len(model.requests) == count


def test_trusted_values_and_the_tenant_reach_the_calls_and_never_the_file(tmp_path):
    class Private(Protocol):
        def topic(self, text: str, user: Injected[str], token: Injected[str]) -> Topic: ...

    scopes, writer = set(), Ruled(lambda _: "```Think.```")
    service = AiServices.create(
        Private,
        Ruled(copy_the_nearest),
        store=(store := InProcessStore()),
        listeners=[lambda event: scopes.add(event.meta["scope"])],
    )
    cases = [Case({"text": each.input, "user": "secret"}, each.expected) for each in CASES]
    tuning = tune(partial(with_options(service, scope="acme").topic, token="secret"), cases, wording=writer)
    tuning.save(tmp_path / "topic.toml")
    assert tuning.examples
    assert scopes == {"acme"}
    assert asyncio.run(store.keys("")) == []
    assert not any(
        "secret" in text
        for text in [*map(all_text, writer.requests), *(each.read_text() for each in tmp_path.iterdir())]
    )


def fitting(interface, name):
    from aiservice.service.learning import shape_hash

    return shape_hash(getattr(AiServices.create(interface, Ruled(rightly)), name))


def test_a_few_examples_are_in_the_file_itself_and_may_be_edited(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "x")
    rows = [{"input": "parcel", "expected": "delivery"}]
    Tuning("topic", fitting(Router, "topic"), model="openai:gpt-6.1-sol", examples=rows).save(
        file := tmp_path / "a.toml"
    )
    file.write_bytes(("\ufeff" + file.read_text().replace("parcel", "courier")).replace("\n", "\r\n").encode())
    request = preview(AiServices.create(Router, Ruled(rightly), tuned=file, examples=Examples(CASES)).topic, "fee")
    assert (request.model, request.messages[0].text.count("<example>")) == ("openai:gpt-6.1-sol", 1)
    assert "courier" in request.messages[0].text
    assert [each.name for each in tmp_path.iterdir()] == ["a.toml"]


def test_a_file_keeps_its_other_methods_and_a_tuned_method_can_be_tuned_again(tmp_path, monkeypatch):
    class Both(Router, Desk, Protocol): ...

    monkeypatch.chdir(tmp_path)
    model, _ = Ruled(copy_the_nearest), (tmp_path / "later").mkdir()
    tune(AiServices.create(Both, model).topic, CASES, wording=False).save("a.toml")
    Tuning("triage", fitting(Both, "triage"), instructions="Sort well.").save("a.toml")
    both = AiServices.create(Both, model, tuned="a.toml")
    assert preview(both.triage, "fee").messages[0].text == "Sort well."
    tune(both.topic, CASES, wording=False).save("later/b.toml")
    assert len(preview(AiServices.create(Both, model, tuned="later/b.toml").topic, "fee").messages) == 10


class Wider(BaseModel):
    topic: Literal["billing", "delivery", "login", "other"]
    urgent: bool = False
    order: int | None = None


class Described(BaseModel):
    """It has the same fields."""

    order: int | None = None
    urgent: bool = False
    """Whether it cannot wait."""
    topic: Literal["login", "delivery", "billing"]


def desk(returns=Triage, parameter="text", name="triage", doc="Sort it."):
    space = {"Protocol": Protocol, "returns": returns}
    exec(f"class Desk(Protocol):\n def {name}(self, {parameter}: str) -> returns:\n  {doc!r}", space)
    return space["Desk"]


@pytest.mark.parametrize(
    ("interface", "edit", "message"),
    [
        (desk(Described), "", None),
        (desk(Wider), "", "return type have changed.*fits = "),
        (desk(parameter="body"), "", "parameters or return type have changed"),
        (desk(name="sort"), "", "has no stub 'triage'"),
        (desk(doc="Sort it kindly."), "", "docstring has changed"),
        (desk(), "descriptions.topik = 'x'", "no field 'topik'. Did you mean 'topic'"),
        (desk(), "nerest = 3", "nerest"),
        (desk(), "nearest = true", "nearest: Input should be a valid integer"),
        (desk(), "nearest = 4", "there are no examples"),
        (desk(), "examples = [{text = 'a', expected = {topic = 'login'}}]", "has the keys text, expected"),
        (desk(), "nearest = ", "is no tuned file"),
        (desk(), "examples = [{input = 'a', expected = {topic = 'x'}}]", "case 1: expected cannot be"),
    ],
)
def test_create_refuses_a_file_that_no_longer_fits(tmp_path, interface, edit, message):
    Tuning("triage", fitting(Desk, "triage"), instructions="Sort well.", replaces="Sort it.").save(
        file := tmp_path / "a.toml"
    )
    file.write_text(f"{file.read_text()}{edit}\n")
    if message is None:
        assert (
            preview(AiServices.create(interface, Ruled(rightly), tuned=file).triage, "a").messages[0].text
            == "Sort well."
        )
    else:
        with pytest.raises(DefinitionError, match=message):
            AiServices.create(interface, Ruled(rightly), tuned=file)


def test_what_cannot_be_tuned_is_refused_before_any_call():
    class Chat(Protocol):
        @memory_id("id")
        def say(self, id: str, text: str) -> str: ...

    model = Ruled(rightly)
    method = AiServices.create(Router, model).topic
    for function, cases, keywords, message in [
        (Agent("a", model), CASES, {}, "takes a method of a service"),
        (lambda text: method(text), CASES, {}, "takes a method of a service"),
        (AiServices.create(Chat, model).say, CASES, {}, "has memory"),
        (AiServices.create(Router, lambda scope: model).topic, CASES, {"models": [model]}, "has no one model"),
        (method, CASES[:8], {}, "Give it more cases"),
        (method, CASES, {"limits": Limits(cost=1)}, "needs the price"),
        (method, CASES, {"models": "local"}, "takes a list"),
        (method, CASES, {"tolerance": 5}, "takes a share below 1"),
    ]:
        with pytest.raises(DefinitionError, match=message):
            tune(function, cases, **keywords)
    assert model.requests == []


def test_a_model_that_fails_is_not_as_good_as_another_that_fails():
    def failing(_):
        raise ProviderError("No such model.", status=404)

    method = AiServices.create(Router, Ruled(failing)).topic
    assert tune(method, labelled(130), models=[Ruled(failing, "other")], wording=False, sample=8).model is None


def test_a_response_cache_does_not_make_a_variant_look_free():
    method = AiServices.create(Router, Ruled(copy_the_nearest), cache=ResponseCache()).topic
    first, second = (tune(method, CASES, wording=False).notes for _ in range(2))
    assert first == second


def test_saving_keeps_the_comments_and_the_layout_of_the_rest_of_the_file(tmp_path):
    before, after = "# By hand.\n[first]\nfits='a'  # Checked.\n\n", "\n# Also by hand.\n[last]\nfits='c'\n"
    (file := tmp_path / "a.toml").write_text(f"{before}[topic]\nfits='b'\n[topic.descriptions]\nx='y'\n{after}")
    Tuning("topic", "new").save(file)
    assert file.read_text() == f'{before}[topic]\nfits = "new"\nnotes = []\n{after}'


def test_saving_is_not_misled_by_a_text_that_looks_like_a_table(tmp_path):
    Tuning("other", "a", instructions=(text := "Write\n[topic]\nfirst.")).save(file := tmp_path / "new" / "a.toml")
    Tuning("topic", "b").save(file)
    tables = tomllib.loads(file.read_text())
    assert (tables["other"]["instructions"], tables["topic"]["fits"]) == (text, "b")


def test_saving_over_a_file_with_a_typo_loses_neither(tmp_path):
    (file := tmp_path / "a.toml").write_text(broken := '[other]\ninstructions = "Weeks of work')
    with pytest.raises(DefinitionError, match=r"saved as .*a\.new\.toml"):
        Tuning("topic", "b").save(file)
    assert file.read_text() == broken
    assert tomllib.loads((tmp_path / "a.new.toml").read_text())["topic"]["fits"] == "b"


class Strict(BaseModel):
    model_config = ConfigDict(strict=True)
    day: date


class Renamed(BaseModel):
    first: str = Field(validation_alias="given", serialization_alias="shown")

    @computed_field
    def initial(self) -> str:
        return self.first[0]


class Mail(BaseModel):
    text: str


@pytest.mark.parametrize("count", [3, 20])
@pytest.mark.parametrize(
    ("parameters", "input", "expected"),
    [
        ("text: str", str, Strict(day=date(2024, 3, 1))),
        ("text: str", str, Renamed(given="Ada")),
        ("text: str", "a\r\n{}".format, "b\r\nc"),
        ("text: Mail", lambda number: Mail(text=str(number)), True),
        ("input: str, tone: str = ''", lambda number: (str(number), "kind"), True),
    ],
    ids=["strict", "aliases", "carriage returns", "a field of the parameter's name", "a parameter called input"],
)
def test_a_saved_files_examples_are_those_that_were_tested(tmp_path, count, parameters, input, expected):
    from aiservice.learning.cases import read_cases
    from aiservice.learning.pool import ExampleInputs

    space = {"Protocol": Protocol, "Mail": Mail, "returns": type(expected)}
    exec(f"class Sorter(Protocol):\n def sort(self, {parameters}) -> returns: ...", space)
    create = partial(AiServices.create, space["Sorter"], Ruled(rightly))
    cases, inputs = [Case(input(number), expected) for number in range(count)], ExampleInputs(create().sort)
    rows = [{"input": inputs.input_of(each.arguments), "expected": expected} for each in read_cases(cases, inputs)]
    Tuning("sort", fitting(space["Sorter"], "sort"), examples=rows).save(file := tmp_path / "a.toml")
    asked = inputs.arguments(input(99))
    assert preview(create(tuned=file).sort, **asked).messages == preview(create(examples=cases).sort, **asked).messages
