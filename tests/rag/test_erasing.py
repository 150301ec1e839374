"""Exporting and erasing one scope's part of a repository."""

import pytest

from aiservice import DefinitionError, aerase_scope, aexport_scope, erase_scope, export_scope
from aiservice.rag import Document, Repository
from aiservice.serve.callers import Caller
from tests.rag.helpers import need_extra, write


def test_a_scope_is_exported_and_erased_with_those_that_its_caller_opened(open_repository, embedder, tmp_path):
    rules, folder = open_repository(embedder.model, by_scope=True), write(tmp_path / "in", {"a.txt": "filed"})
    others = ["bolt", ("acme", "ada"), Caller("bolt", within="acme").scope]
    for scope in ("acme", Caller("acme", within="shop").scope, *others):
        rules.of_scope(scope).save([Document("saved", "7", {"a": 1})])
    rules.of_scope("acme").ingest(folder)
    first, second, filed = export_scope(rules, "acme")
    saved = {"kind": "document", "service": "", "id": "7", "records": [{"text": "saved", "metadata": {"a": 1}}]}
    assert first == second == saved and filed["records"][0]["text"] == "filed"
    erase_scope(rules, "acme")
    assert [*export_scope(rules, "acme")] == [] == rules.of_scope("acme").search("saved")
    assert [len(rules.of_scope(scope).documents()) for scope in others] == [1, 1, 1]
    assert rules.of_scope("acme").ingest(folder).added == ["a.txt"]


async def test_the_awaitable_forms_take_a_repository_too():
    need_extra()
    await (rules := Repository(embeddings=None, by_scope=True)).of_scope("acme").asave([Document("saved", "7")])
    assert [each["id"] async for each in aexport_scope(rules, "acme")] == ["7"]
    await aerase_scope(rules, "acme")
    assert await rules.of_scope("acme").adocuments() == []


@pytest.mark.parametrize("function", [erase_scope, export_scope])
def test_a_repository_that_is_not_divided_is_refused(function):
    need_extra()
    (shared := Repository(embeddings=None)).save([Document("a")])
    with pytest.raises(DefinitionError, match="not divided by scope"):
        function(shared, "acme")
