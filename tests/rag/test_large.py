"""PostgreSQL's indexes for a large repository, here from 50 documents on, against an exact scan in SQLite."""

import random
import uuid

import pytest

from aiservice.rag import Document, Repository
from tests.rag.helpers import Trigrams, need_extra

FILTERS = [None, {"n": 7}, {"n": {"$lt": 40}}, {"n": {"$gte": 40}}, {"n": {"$ne": 7}}, {"odd": True}]


@pytest.fixture
def opened(database_urls, monkeypatch):
    need_extra()
    url, name = database_urls("postgres"), f"t{uuid.uuid4().hex}"
    from aiservice.rag import postgres, postgres_words

    monkeypatch.setattr(postgres, "LARGE", 50)
    monkeypatch.setattr(postgres_words, "_PACKED_AT_ONCE", 30)
    with Repository(url, model := Trigrams(width=32).model, name=name) as large:

        def sql(statement):
            return large._database.now(lambda index: index.run(statement))

        yield large, Repository(None, model), sql


def words(chance, count):
    return " ".join(f"w{int(chance.paretovariate(0.5))}" for _ in range(count))


def test_it_finds_what_the_exact_scan_finds_through_saves_and_deletions(opened):
    (large, exact, sql), chance = opened, random.Random(1)
    for count in (40, 200, 5, 60, 3, 40):
        numbers = chance.sample(range(300), count)
        documents = [Document(words(chance, 3 + n % 40), str(n), {"n": n, "odd": n % 2 == 1}) for n in numbers]
        gone, query = [str(each) for each in chance.sample(range(300), 9)], words(chance, 4)
        for repository in (large, exact):
            repository.save(documents)
            repository.delete(gone)
        for where in FILTERS:
            ours, theirs = (scores(each, query, where) for each in (large, exact))
            assert ours[0] == pytest.approx(theirs[0], rel=1e-4)
            assert ours[1] == pytest.approx(theirs[1], abs=0.01)
    assert sql("SELECT count(*) FROM pg_indexes WHERE indexname = '@by_meaning'") == [(1,)]
    assert sql("SELECT count(*) > 0 FROM @postings") == [(True,)]
    large.delete(where={"$and": []})
    assert sql("SELECT count(*) FROM @postings") == [(0,)]


def scores(repository, query, where):
    from aiservice.rag.filters import condition_of
    from aiservice.runtime.sync.channel import run_sync

    rankings = run_sync(lambda _: repository._rankings(query, condition_of(where), 10))
    return [[score for score, _ in ranking] for ranking in rankings]


def test_a_filter_loses_no_hit_when_the_index_gives_up(opened):
    (large, _, sql), chance = opened, random.Random(2)
    far = [Document(f"zzz {words(chance, 2)}", metadata={"far": True}) for _ in range(60)]
    large.save([*far, *(Document(f"apples and pears {number}") for number in range(600))])
    sql("SET hnsw.max_scan_tuples = 1")
    assert len(large.search("apples and pears", k=100, where={"far": True})) == len(set(far))


def test_a_role_that_does_not_own_the_tables_goes_on_writing(opened):
    large, _, sql = opened
    large.save([Document("first")])
    sql("CREATE ROLE @writer")
    sql("GRANT ALL ON @header, @documents, @facets, @words, @vectors TO @writer")
    sql("SET ROLE @writer")
    large.save(Document(f"word{number}") for number in range(99))
    assert (large.search("word7", k=1)[0].text, sql("SELECT to_regclass('@packed')")) == ("word7", [(None,)])
