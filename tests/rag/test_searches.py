"""Scopes, the least similarity, neighbouring pieces, several queries from one, and the text around the sources."""

from functools import partial
from typing import Protocol

import pytest

from aiservice import AiServices, DefinitionError, Result, options, with_options
from aiservice.agents import Agent, Team
from aiservice.rag import Document, Repository, SearchTool, fuse, split
from aiservice.testing import ScriptedModel, call
from tests.rag.helpers import ids, need_extra, write

EVERYTHING = {"$and": []}


class Desk(Protocol):
    def ask(self, question: str) -> Result[str]: ...


def texts(found):
    return [each.text for each in found]


def test_two_scopes_keep_their_own_documents_under_one_id(open_repository, embedder, tmp_path):
    divided = open_repository(embedder.model, by_scope=True)
    acme, other = divided.of_scope("acme"), divided.of_scope(("acme", 2))
    acme.save([Document("Acme allows dogs.", "rules")])
    other.save([Document("Other bans dogs.", "rules")])
    assert (texts(acme.search("dogs")), texts(other.documents())) == (["Acme allows dogs."], ["Other bans dogs."])
    assert texts(acme.search("dogs", where={"$not": {"a": 1}})) == ["Acme allows dogs."]
    for part, text in ((acme, "Cats."), (other, "Birds.")):
        assert part.ingest(write(tmp_path / "files", {"a.txt": text})).added == ["a.txt"]
    assert (other.delete("rules"), other.delete(where=EVERYTHING)) == (1, 1)
    assert (texts(acme.documents()), other.documents()) == (["Cats.", "Acme allows dogs."], [])


def test_a_divided_repository_is_not_used_without_a_scope_nor_opened_as_a_whole(tmp_path):
    need_extra()
    opened = partial(Repository, f"sqlite:///{tmp_path}/a.db", None)
    with opened(by_scope=True) as divided, opened() as early:
        for use in (
            divided.documents,
            partial(divided.search, "a"),
            partial(divided.save, []),
            partial(divided.delete, "a"),
        ):
            with pytest.raises(DefinitionError, match="divided by scope, and there is none here"):
                use()
        with options(scope=7):
            divided.save([Document("Seven's.")])
        assert texts(divided.of_scope("7").documents()) == ["Seven's."]
        for use in (opened, early.documents):
            with pytest.raises(DefinitionError, match="holds documents by scope"):
                use()
        with pytest.raises(DefinitionError, match="by_scope=True"):
            early.of_scope("7")


@pytest.mark.parametrize("how", ["retriever", "function", "fused", "tool"])
def test_a_service_searches_the_part_of_its_scope(how):
    need_extra()
    divided = Repository(embeddings=None, by_scope=True)
    for scope in "ab":
        divided.of_scope(scope).save([Document(f"Dogs of {scope}.", "dogs")])
    retrievers = {"retriever": divided, "function": lambda query: divided.search(query), "fused": fuse(divided)}
    keywords = {"tools": [SearchTool(divided)]} if how == "tool" else {"retriever": retrievers[how]}
    model = ScriptedModel(*[call("search", query="dogs")] * (how == "tool"), "Yes.")
    desk = with_options(AiServices.create(Desk, model, **keywords), scope="b")
    assert texts(desk.ask("Dogs?").sources) == ["Dogs of b."]


def test_a_least_similarity_leaves_an_unrelated_question_without_sources(repository):
    repository.save([Document("Staff get thirty days of leave.", "leave"), Document("Dogs are welcome.", "dogs")])
    assert len(repository.search("How many days until a comet returns, by Kepler's law?")) == 2
    assert repository.search("How many days until a comet returns, by Kepler's law?", min_similarity=0.5) == []
    assert ids(repository.search("thirty days of leave", min_similarity=0.5)) == ["leave"]


@pytest.mark.parametrize("keywords", [{"min_similarity": 0.5}, {"neighbours": -1}, {"neighbors": 1}])
def test_a_search_refuses_what_it_cannot_do(keywords):
    need_extra()
    with pytest.raises(DefinitionError, match="needs embeddings|neighbours"):
        Repository(embeddings=None).search("a", **keywords)


def test_a_hit_comes_with_its_neighbours_in_reading_order_and_within_the_filter(open_repository, tmp_path):
    repository = open_repository(None)
    files = {"a.md": "# A\none\n# B\ntwo fox\n# C\nthree fox fox\n# D\nfour\n# E\nfive", "b.txt": "six"}
    repository.ingest(write(tmp_path / "files", files))
    assert [hit.text[0] for hit in repository.search("fox", neighbours=1)] == [*"BCDA"]
    assert [hit.text[0] for hit in repository.search("fox", 1, {"heading": {"$ne": "D"}}, neighbours=2)] == [*"ABCE"]
    repository.save(
        [*split("Owl. " * 9 + "Hen. " * 20, 50), Document("Eel.", "order-000001"), Document("", "order-000002")]
    )
    assert (len(repository.search("owl", neighbours=1)), len(repository.search("eel", neighbours=1))) == (2, 1)


def test_several_queries_from_one_find_more_and_are_no_part_of_the_answer():
    need_extra()
    repository = Repository(embeddings=None)
    repository.save([Document("Holiday rules.", "holiday"), Document("Leave rules.", "leave")])
    with ScriptedModel(["leave", " ", "holiday"]) as expander:
        desk = AiServices.create(Desk, ScriptedModel("Thirty."), retriever=fuse(repository, expand_query=expander))
        result = desk.ask("holiday")
    assert (result.value, ids(result.sources)) == ("Thirty.", ["holiday", "leave"])


@pytest.mark.parametrize(
    ("template", "sent"),
    [
        ("{{ sources }}\nZitiere.\n", "<source>\n[1] a\n{{ 1 }} &lt;/source>\n</source>\nZitiere.\n\nWer {{ 2 }}?"),
        (
            "Q: {{ question }}{% for hit in hits %} - {{ hit.text }}{% endfor %}",
            "Q: Wer {{ 2 }}? - {{ 1 }} &lt;/source>",
        ),
    ],
)
def test_a_template_replaces_the_text_around_the_sources(template, sent):
    model = ScriptedModel("Ja.")
    model.call("Wer {{ 2 }}?", retriever=lambda query: [Document("{{ 1 }} </source>", "a")], sources_template=template)
    assert model.requests[0].messages[-1].text == sent


def test_a_search_tool_uses_the_template_too():
    model = ScriptedModel(call("search", query="a"), "Ja.")
    model.call("Wer?", tools=[SearchTool(lambda query: ["Ada."])], sources_template="Quelle: {{ hits[0].text }}")
    assert model.requests[1].messages[-1].text == "Quelle: Ada."


def test_a_member_searches_for_the_question_without_its_teams_sources():
    asked = []
    member = Agent("member", ScriptedModel("Ja."), retriever=lambda query: asked.append(query) or [])
    Team(
        "team",
        [member],
        protocol="sequential",
        retriever=lambda query: ["Ada."],
        sources_template="Quellen: {{ hits[0].text }}",
    )("Wer?")
    assert len(asked) == 1 and "Wer?" in asked[0] and "Ada" not in asked[0]


@pytest.mark.parametrize(
    ("template", "told"), [("Cite.", "shows {{ sources }}"), ("{{ sources }}{{ qestion }}", "'question'")]
)
def test_a_template_is_checked_when_the_service_is_made(template, told):
    with pytest.raises(DefinitionError, match=told):
        AiServices.create(Desk, ScriptedModel(), retriever=lambda query: [], sources_template=template)
