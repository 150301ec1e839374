"""What flows, teams, inboxes, jobs, examples and repositories stored in each format opens in this version.

`python -m tests.durability.test_samples_of_parts` writes the samples of a new format version. A store keeps the same
bytes whatever its database, so only repositories have one for PostgreSQL too.
"""

import re
import shutil
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Protocol

import pytest
from pydantic import BaseModel

from aiservice import (
    AiServices,
    Decision,
    Document,
    Examples,
    Injected,
    Paused,
    ProviderError,
    ResumeError,
    Usage,
    ask,
    bulk,
    open_store,
    options,
    resume,
    tool,
    with_options,
)
from aiservice.agents import Agent, Team, TurnLoop
from aiservice.bulk import batches
from aiservice.core.records import VERSION
from aiservice.flow import END, START, Graph
from aiservice.runtime.codec import Codec
from aiservice.testing import ScriptedModel, call
from tests.durability.test_databases import own_server
from tests.durability.test_samples import SAMPLES, restored
from tests.learning.kit import Counting, Topic, labelled
from tests.rag.helpers import Trigrams, ids, need_extra
from tests.servers import find_program

REPORT = "The bridge is shut [1]. " * 40
NUMBER = Codec(int, "A number")

every_version = pytest.mark.parametrize("version", range(1, VERSION + 1))


class Seen(BaseModel):
    words: list[str] = []


class Desk(Protocol):
    def order(self, text: str) -> str: ...


def application(url, *replies):
    model, done = ScriptedModel(*replies), []

    @tool(approval=True)
    def pay(cents: int) -> str:
        done.append(f"pay {cents}")
        return "paid"

    def look() -> str:
        done.append("look")
        return "seen"

    def find(query: str) -> list[Document]:
        done.append("find")
        return [Document("It is shut.", "bridge")]

    def split(text: str) -> list[str]:
        done.append("split")
        return text.split()

    def note(word: str, state: Injected[Seen]) -> str:
        done.append("note")
        state.words.append(word)
        return word.upper()

    def spell(words: list[str]) -> Iterator[str]:
        done.append("spell")
        yield from words

    def sign(text: str, state: Injected[Seen]) -> str:
        return f"{text} {state.words} {ask('Who signs?')}"

    graph = Graph(state=Seen).node("split", split).node("note", note, each=True).node("spell", spell).node("sign", sign)
    graph.edge(START, "split").edge("split", "note", when=lambda words: bool(words))
    graph.edge("note", "spell").edge("spell", "sign").edge("sign", END)
    members = [Agent("scout", model, "", "Finds.", retriever=find), Agent("payer", model, "", "Pays.", tools=[pay])]
    return SimpleNamespace(
        model=model,
        done=done,
        flow=graph.compile(store=url, name="letter"),
        team=Team("team", members, "sequential", store=url),
        clerk=Agent("clerk", model, tools=[look], store=url),
        desk=AiServices.create(Desk, model, tools=[pay], store=url),
    )


def write_runs(url):
    down = ProviderError("Down.")
    app = application(url, REPORT, call("pay", cents=5), "First.", call("look"), down, "Done.", call("pay", cents=7))
    for run_id, function in (("letter", app.flow), ("bridge", app.team)):
        with suppress(Paused), options(run_id=run_id):
            function("a b")
    loop = TurnLoop(app.clerk, session="ada")
    for item in ("one", "two", "three"):
        loop.push(item)
    with suppress(ProviderError):
        loop.run()
    loop.push("urgent", preempt="tools")
    list(bulk.map(app.desk.order, ["small", "large"], job="march", concurrency=1))
    app.model.assert_finished()
    open_store(url).close()


def write_batch(path):
    order = batches.ORDER.encode({"run_id": "r", "scope": "acme", "settings": {"seed": 1}, "arguments": {"text": "a"}})
    items = (
        bulk.Item("a", 0, 7, usage=Usage(3, 4), tool_calls=1),
        bulk.Item("a", 0, error=ProviderError("No.", status=400)),
    )
    path.write_bytes(b"\n".join([order, *(batches.outcome_of(each, NUMBER) for each in items), b""]))


class Router(Protocol):
    def topic(self, text: str) -> Decision[Topic]: ...


def decide(url, run_id):
    """Returns the decision, and the texts that were embedded for it."""
    examples = Examples(labelled(60), embeddings=(embeddings := Counting()))
    router = AiServices.create(Router, ScriptedModel(), examples=examples, answer_locally=0.9, store=url)
    decision = with_options(router, scope="acme", run_id=run_id).topic("parcel courier late box")
    open_store(url).close()
    return decision, embeddings.texts


def opened(url):
    from aiservice.rag import Repository

    return Repository(url, Trigrams(width=32).model)


def ingest(repository, folder):
    (folder / "bikes.txt").write_text("Bicycles are repaired on Mondays.")
    return repository.ingest(folder, name="notes", progress=False)


def write_repository(url):
    with opened(url) as repository, tempfile.TemporaryDirectory() as folder:
        repository.save([Document("Cafés open early.", "cafe", {"year": 2024, "tags": ["food"], "day": "2024-03-01"})])
        ingest(repository, Path(folder))


@pytest.fixture
def url(version, tmp_path):
    return f"sqlite:///{shutil.copy(SAMPLES / str(version) / 'parts.db', tmp_path)}"


def only_request(function):
    [run] = AiServices.paused(function)
    return run.run_id, run.requests[0].id


@every_version
def test_a_stored_flow_goes_on_with_its_state(url):
    app = application(url)
    run_id, request = only_request(app.flow)
    assert resume(app.flow, run_id, {request: "Ada"}) == "AB ['a', 'b'] Ada"
    assert [each.value for each in app.flow.history(run_id)][:4] == ["a b", ["a", "b"], ["A", "B"], "AB"]
    assert app.done == []


@every_version
def test_a_stored_team_goes_on_with_its_reports_and_sources(url):
    app = application(url, "Paid, as it is shut [1].")
    run_id, request = only_request(app.team)
    result = resume(app.team.call, run_id, {request: True})
    assert [each.text for each in result.state.reports] == [REPORT, "Paid, as it is shut [1]."]
    assert (ids(result.sources), app.done) == (["bridge"], ["pay 5"])


@every_version
def test_a_stored_inbox_goes_on_with_the_turn_that_failed(url):
    app, turns = application(url, "Now.", "Looked.", "Last."), []
    loop = TurnLoop(app.clerk, session="ada", on_turn=turns.append)
    loop.stop("idle")
    assert (loop.run(), app.done) == ([], [])
    said = [(*each.items, each.result.value) for each in turns]
    assert said == [("urgent", "Now."), ("two", "Looked."), ("three", "Last.")]


@every_version
def test_a_stored_jobs_item_goes_on_and_the_job_can_be_forgotten(url, version):
    app = application(url, "Paid.")
    run_id, request = only_request(app.desk)
    assert (resume(app.desk.order, run_id, {request: True}), app.done) == ("Paid.", ["pay 7"])
    with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as database:
        logs = "SELECT count(DISTINCT key) FROM aiservice_records WHERE key LIKE 'run//Desk/%'"
        before = database.execute(logs).fetchall()
        if version == 1:  # Its items would all be paid for again.
            with pytest.raises(ResumeError, match="An earlier release"):
                list(bulk.map(app.desk.order, ["small"], job="march"))
        bulk.forget(app.desk.order, "march")
        assert (before, database.execute(logs).fetchall()) == ([(2,)], [(0,)])


@every_version
def test_a_stored_batch_opens(version):
    order, *outcomes = (SAMPLES / str(version) / "batch.jsonl").read_bytes().splitlines()
    assert batches.ORDER.decode(order)["arguments"] == {"text": "a"}
    done, failed = items = [bulk.Item(None, 0) for _ in outcomes]
    assert all(batches.fill(*pair, NUMBER) for pair in zip(items, outcomes, strict=True))
    assert (done.value, done.usage.total_tokens, done.tool_calls) == (7, 7, 1)
    assert (type(failed.error), failed.error.status) == (ProviderError, 400)


@every_version
@pytest.mark.parametrize("name", ["sqlite.db", "postgres.sql"])
@pytest.mark.slow
def test_a_stored_repository_is_searched_and_knows_its_files(version, name, tmp_path):
    need_extra()
    (folder := tmp_path / "notes").mkdir()
    with restored(SAMPLES / str(version) / "repository" / name, tmp_path) as url, opened(url) as repository:
        bikes, cafe = repository.documents()
        assert (bikes.metadata["source"], cafe.text) == ("bikes.txt", "Cafés open early.")
        where = {"year": {"$gt": 2000}, "tags": "food", "day": {"$lt": "2025-01-01"}}
        assert repository.documents(where) == [cafe]
        assert ids(repository.search("icycl epaire", k=1)) == [bikes.id]
        assert ingest(repository, folder).unchanged == ["bikes.txt"]
        with type(repository)(url, None) as by_keywords:
            assert ids(by_keywords.search("opening cafe")) == ["cafe"]


@pytest.mark.parametrize("version", range(2, VERSION + 1))
@pytest.mark.parametrize(("run_id", "embedded"), [("decided", []), ("new", ["parcel courier late box"])])
def test_a_stored_decision_is_replayed_and_stored_examples_are_not_embedded_again(version, run_id, embedded, tmp_path):
    decision, texts = decide(f"sqlite:///{shutil.copy(SAMPLES / str(version) / 'examples.db', tmp_path)}", run_id)
    assert (decision.value, decision.source, texts) == ("delivery", "examples", embedded)


def make_samples(folder):
    (folder / "repository").mkdir(parents=True)
    write_runs(f"sqlite:///{folder}/parts.db")
    decide(f"sqlite:///{folder}/examples.db", "decided")
    write_batch(folder / "batch.jsonl")
    write_repository(f"sqlite:///{folder}/repository/sqlite.db")
    with own_server("postgres") as server:
        write_repository(server.url)
        dump = subprocess.check_output([find_program("pg_dump"), "--inserts", "--no-owner", server.url], text=True)
        (folder / "repository/postgres.sql").write_text(re.sub(r"(?m)^(--|SET |SELECT |\\|$).*\n", "", dump))


if __name__ == "__main__":
    make_samples(SAMPLES / str(VERSION))
