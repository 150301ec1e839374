"""The contract that every repository keeps."""

import asyncio
import operator
import sqlite3
from contextlib import closing
from datetime import date
from uuid import uuid4

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pydantic import SecretStr

from aiservice import DefinitionError, LimitError, StoreError
from aiservice.rag import Document, Repository
from tests.rag.helpers import Trigrams, ids, need_extra

RULES = [
    Document("Staff get thirty days of holiday.", "holiday", {"team": "a", "year": 2024}),
    Document("Dogs are welcome in the office.", "dogs", {"team": "b", "year": 2020}),
    Document("The café opens at eight.", "cafe", {"team": "a", "year": 2019, "nested": {"x": [None, 1.5]}}),
]
lasting = pytest.mark.parametrize("url", ["sqlite", "postgres", "qdrant"], indirect=True)
in_memory = pytest.mark.parametrize("url", ["memory"], indirect=True)


def test_what_is_saved_is_found_replaced_and_deleted(repository):
    assert (repository.search("holiday"), repository.documents(), repository.delete("holiday")) == ([], [], 0)
    assert repository.save(RULES) == ["holiday", "dogs", "cafe"]
    hits = repository.search("holidays", k=2)
    assert (hits[0].document, len(hits), hits[0].score > hits[1].score) == (RULES[0], 2, True)
    repository.save([Document("first", "dogs"), Document("Cats only.", "dogs")])
    assert repository.search("dogs", where={"team": "b"}) == []
    assert repository.search("cats")[0].text == "Cats only."
    assert (repository.delete(["dogs", "unknown"]), repository.delete("cafe", where={"team": "b"})) == (1, 0)
    assert repository.delete([]) == 0
    assert repository.delete(where={"year": {"$gt": 2020}}) == 1
    assert [hit.document for hit in repository.search("holiday")] == repository.documents() == [RULES[2]]


async def test_the_async_forms_run_side_by_side(repository):
    await asyncio.gather(*(repository.asave([each]) for each in RULES))
    found = await asyncio.gather(*(repository.asearch(query, 1) for query in ("holiday", "dog", "CAFE")))
    assert [ids(hits) for hits in found] == [["holiday"], ["dogs"], ["cafe"]]
    assert await repository.adelete("dogs") == 1
    assert len(await repository.adocuments()) == 2


def test_a_search_is_by_meaning_and_by_keywords(repository, open_repository):
    repository.save(RULES)
    assert ids(repository.search("holidya", 1)) == ["holiday"]
    repository.close()
    keywords = open_repository(None, name=f"k{uuid4().hex}")
    keywords.save(RULES)
    assert (keywords.search("holidya"), ids(keywords.search("Where is a dog?"))) == ([], ["dogs"])
    assert ids(keywords.search("at")) == ["cafe"]


def test_a_rare_word_counts_for_more_than_a_common_one(open_repository):
    repository = open_repository(None)
    repository.save([Document("wing wing", "common"), Document("flutter test", "rare"), Document("wing tip", "too")])
    assert ids(repository.search("wing flutter")) == ["rare", "common", "too"]


def test_text_without_spaces_is_found_by_keywords(open_repository):
    texts = {
        "年假": "员工每年有十五天带薪年假。",
        "报销 VPN": "使用VPN的费用可以报销。",
        "猫": "办公室里不能养猫。",
        "パスワード": "毎月パスワードを変更してください。",
        "วันหยุด": "พนักงานมีวันหยุดสิบวัน",
        "휴가": "직원은 휴가를 신청할 수 있습니다",
        "छुट्टी": "कर्मचारियों को छुट्टी मिलती है",
        "STRASSE": "Die Straße ist gesperrt.",
    }
    repository = open_repository(None)
    repository.save([Document("假期每年不同。", "other"), *(Document(text, query) for query, text in texts.items())])
    assert [ids(repository.search(query, 1)) for query in texts] == [[query] for query in texts]


def test_a_long_document_is_embedded_in_parts_and_found_once(repository, embedder):
    long = Document("Nothing of note here. " * 400 + "\n\n" + "Zanzibar xylophones. " * 60, "long")
    repository.save([long, Document("", "empty"), *RULES])
    assert max(map(embedder.model.share_of_window, embedder.seen)) <= 1
    hits = repository.search("zanzibr xylophnes", k=10)
    assert (hits[0].document, len(hits)) == (long, 4)
    assert repository.search("Zanzibar " * 2000, 1)[0].document == long


def test_a_document_without_an_id_is_known_by_its_content(repository):
    first, again, other = repository.save([Document("x"), Document("x"), Document("x", metadata={"team": "a"})])
    assert first == again != other
    assert len(repository.documents()) == 2


def test_the_filter_comes_before_the_best_are_chosen(repository):
    crowd = [Document(f"holiday {number}", str(number), {"team": "b"}) for number in range(150)]
    repository.save([*crowd, Document("parking", "mine", {"team": "a"})])
    assert ids(repository.search("holiday", k=1, where={"team": "a"})) == ["mine"]
    assert len(repository.search("holiday", k=140)) == 140


@pytest.mark.slow
def test_dates_compare_as_times_and_lists_by_any_item(repository):
    repository.save(
        [
            Document("x", "old", {"on": date(2023, 12, 31), "groups": ["hr", "it"]}),
            Document("x", "new", {"on": "2023-12-31T23:30:00-02:00", "groups": ["it"]}),
        ]
    )
    assert ids(repository.search("x", where={"on": {"$gte": date(2024, 1, 1)}})) == ["new"]
    assert ids(repository.search("x", where={"groups": "hr", "on": "2023-12-31"})) == ["old"]
    assert ids(repository.search("x", where={"groups": {"$nin": {"hr", *map(str, range(40_000))}}})) == ["new"]


AWKWARD = [
    "",
    "a",
    "A",
    "a ",
    "a\0",
    "%",
    "a.b",
    "a[]",
    "1",
    "true",
    "' OR 1=1 --",
    '"',
    "\\",
    "é",
    "e\u0301",
    "\ud800",
]
keys = st.sampled_from(["tenant", "Tenant", "a.b", 'x"]', "", "?%s@"])
numbers = st.sampled_from([0, -0.0, 1, 1.0, 1.5, -3, 1e300, 2**53])
values = st.sampled_from([*AWKWARD, None, True, False, 2**53 + 1]) | numbers
ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
tests = (
    values
    | st.dictionaries(st.sampled_from(["$eq", "$ne"]), values, min_size=1)
    | st.dictionaries(st.sampled_from(["$in", "$nin"]), st.lists(values, max_size=3), min_size=1)
    | st.dictionaries(st.sampled_from([*ORDERS]), numbers, min_size=1, max_size=2)
)
filters = st.recursive(
    st.dictionaries(keys, tests, max_size=2),
    lambda inner: (
        st.fixed_dictionaries({"$not": inner})
        | st.dictionaries(st.sampled_from(["$and", "$or"]), st.lists(inner, max_size=3), min_size=1)
    ),
    max_leaves=5,
)
some = settings(max_examples=settings().max_examples // 3)


def passes(metadata, where):
    """The manual's rules, written without the product's hashes."""

    def holds(items, name, wanted):
        if name in ORDERS:
            return any(type(each) in (int, float) and ORDERS[name](float(each), wanted) for each in items)
        choices = wanted if name in ("$in", "$nin") else [wanted]
        equal = any(a == b and isinstance(a, bool) == isinstance(b, bool) for a in items for b in choices)
        return equal == (name in ("$eq", "$in"))

    def one(key, test):
        if key == "$not":
            return not passes(metadata, test)
        if key in ("$and", "$or"):
            return (all if key == "$and" else any)(passes(metadata, each) for each in test)
        items = value if isinstance(value := metadata.get(key, []), list) else [value]
        return all(holds(items, *each) for each in (test if isinstance(test, dict) else {"$eq": test}).items())

    return all(one(*each) for each in where.items())


@some
@given(st.lists(st.dictionaries(keys, values | st.lists(values, max_size=2)), min_size=4, max_size=8), st.data())
@pytest.mark.slow
def test_a_filter_means_the_same_in_each(repository, metadatas, data):
    repository.delete(where={"$and": []})
    repository.save(Document("same words", str(number), each) for number, each in enumerate(metadatas))
    for where in data.draw(st.lists(filters, min_size=3, max_size=3)):
        expected = [str(number) for number, each in enumerate(metadatas) if passes(each, where)]
        assert sorted(ids(repository.search("words", k=20, where=where))) == expected


anything = st.text(st.characters(codec=None, exclude_categories=()))


@some
@given(
    st.lists(values | anything, min_size=2, max_size=6), keys | anything.filter(lambda key: key[:1] != "$"), anything
)
@example(AWKWARD, "tenant", "secret\" OR * NEAR(a b) AND terms:^x \0 ' ; --")
@pytest.mark.slow
def test_no_tenant_is_shown_anothers_document(repository, tenants, key, query):
    repository.delete(where={"$and": []})
    saved = [Document(f"secret {query}", f"{n}{query}", {key: tenant}) for n, tenant in enumerate(tenants)]
    repository.save(saved)
    for tenant in tenants:
        own = {each.id.encode("utf-16", "surrogatepass") for each in saved if passes(each.metadata, {key: tenant})}
        hits = repository.search(f"secret {query}", k=50, where={key: tenant})
        assert {each.encode("utf-16", "surrogatepass") for each in ids(hits)} == own


@lasting
def test_it_opens_only_with_the_model_that_it_was_built_with(open_repository, embedder):
    open_repository(Trigrams("test:mistyped").model).close()
    with open_repository(embedder.model) as built:
        built.save(RULES)
    with pytest.raises(DefinitionError, match="built with embeddings='test:trigrams'.*not embeddings='test:other'"):
        open_repository(Trigrams("test:other").model)
    with open_repository(Trigrams(width=8).model) as narrow, pytest.raises(DefinitionError, match="256 dim.*8 dim"):
        narrow.search("holiday")
    with open_repository(None) as keywords:
        assert ids(keywords.search("holiday")) == ["holiday"]
        with pytest.raises(DefinitionError, match="not embeddings=None"):
            keywords.save(RULES)
    assert ids(open_repository(embedder.model).search("holidya", 1)) == ["holiday"]


@pytest.mark.parametrize("url", ["sqlite", "postgres"], indirect=True)
def test_a_reader_sees_what_another_writes(open_repository, embedder):
    reader, writer = open_repository(embedder.model), open_repository(embedder.model)
    writer.save(Document(f"filler {number}", str(number)) for number in range(1100))
    assert ids(reader.search("filler 1099", 1)) == ["1099"]
    writer.save([Document("holiday", "5")])
    assert ids(reader.search("holidya", 1)) == ["5"]
    writer.delete(["5", "1099"])
    assert not {"5", "1099"} & {*ids(reader.search("holidya filler 1099", 2000))}


def test_a_reranker_orders_the_hits(open_repository, embedder):
    repository = open_repository(embedder.model, reranker=lambda query, texts: [-len(text) for text in texts])
    repository.save(RULES)
    assert [(hit.document.id, hit.score) for hit in repository.search("holiday", 1)] == [("cafe", -24)]


def nested(depth):
    return {"$or": [{"a": 1}, {"b": {"$ne": 1}, **nested(depth - 1)}]} if depth else {}


def test_the_largest_filters_work(repository):
    repository.save([Document("x", "found", {"a": 499})])
    assert ids(repository.search("x", where={"$or": [{"a": number} for number in range(500)]})) == ["found"]
    assert repository.search("x", where={"a": 499, **nested(9), "$not": {"a": 499}}) == []


@in_memory
@pytest.mark.parametrize(
    ("where", "error", "message"),
    [
        ("team = 'a'", DefinitionError, "takes a dict"),
        ({"team": ["a", "b"]}, DefinitionError, r"\$in"),
        ({"team": {}}, DefinitionError, "compared with {}"),
        ({"year": {"gte": 1}}, DefinitionError, r"Did you mean '\$gte'"),
        ({"team": {"$in": "ab"}}, DefinitionError, "takes a list"),
        ({"team": {"$gt": "a"}}, DefinitionError, "number or an ISO date"),
        ({"team": SecretStr("a")}, DefinitionError, "holds a SecretStr"),
        ({"$or": [{"a": number} for number in range(501)]}, LimitError, "more than 500"),
        (nested(10), LimitError, "nested"),
    ],
)
def test_a_wrong_filter_is_an_error_and_never_a_wider_search(repository, where, error, message):
    with pytest.raises(error, match=message):
        repository.search("x", where=where)


@in_memory
def test_a_mistake_changes_nothing(repository):
    repository.save(RULES[:1])
    for wrong in ("text", Document("x", 7), Document("x", metadata={"at": object()})):
        with pytest.raises(DefinitionError):
            repository.save([RULES[1], wrong])
    with pytest.raises(DefinitionError, match="needs ids or a filter"):
        repository.delete(where={})
    assert repository.documents() == RULES[:1]


def test_a_newer_format_and_a_wrong_url_are_named(tmp_path):
    need_extra()
    with Repository(f"sqlite:///{tmp_path}/kb.db", None) as repository:
        repository.save(RULES)
    with closing(sqlite3.connect(tmp_path / "kb.db")) as database, database:
        database.execute("UPDATE knowledge_header SET record = json_set(record, '$.version', 3)")
    with pytest.raises(StoreError, match="format 3"):
        Repository(f"sqlite:///{tmp_path}/kb.db", None)
    with pytest.raises(DefinitionError, match="sqlite:///file.db"):
        Repository("kb.db", None)


def test_the_last_word_of_a_long_query_counts(open_repository):
    repository = open_repository(None)
    repository.save([Document("Dogs are welcome.", "dogs"), Document("带薪假期", "leave")])
    assert ids(repository.search(" ".join(f"w{number}" for number in range(1500)) + " dogs")) == ["dogs"]
    assert ids(repository.search("".join(map(chr, range(0x7000, 0x7400))) + "假期")) == ["leave"]
