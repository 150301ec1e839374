"""A repository in PostgreSQL, with pgvector."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeAlias

import numpy as np
import psycopg

from aiservice.core.jsontext import encode
from aiservice.rag.filters import Condition, Group
from aiservice.rag.index import Ranking, StoredDocument
from aiservice.rag.postgres_words import POSTINGS, KeywordIndex
from aiservice.rag.sql import TABLES, SqlIndex, best_of, facet_test
from aiservice.stores import postgres

_OF_DOCUMENT = "number BIGINT REFERENCES @documents ON DELETE CASCADE"
_TABLES = (
    *(each.format(id="BIGINT", text='TEXT COLLATE "C"', clustered="") for each in TABLES),
    f"CREATE TABLE @words ({_OF_DOCUMENT} PRIMARY KEY, length INTEGER, counts JSONB)",
    "CREATE INDEX @by_term ON @words USING gin (counts)",
)
_VECTORS = (
    "CREATE EXTENSION IF NOT EXISTS vector",
    f"CREATE TABLE @vectors ({_OF_DOCUMENT}, vector vector)",
    "CREATE INDEX @by_number ON @vectors (number)",
)
_Scored: TypeAlias = list[tuple[float, int]]
"""Scores, each with a document's number."""

LARGE = 15_000
"""An exact scan of more documents than this takes longer than a walk through the index."""
_WIDEST_IN_INDEX = 4000


class PostgresIndexDriver:
    threads = 8

    def __init__(self, url: str, prefix: str, name: str, secrets: Sequence[str]) -> None:
        self._server, self._prefix = postgres.PostgresDriver(url, name, secrets), prefix
        self.name, self.secrets, self.is_transient = name, secrets, self._server.is_transient
        self._census: list[Any] = []

    def connect(self) -> "PostgresIndex":
        return PostgresIndex(self._server.connect().database, self._prefix, self._census)


class PostgresIndex(SqlIndex):
    # With EXISTS, the planner can also test a few documents without listing all that have the facet.
    has_facet = "EXISTS (SELECT FROM @facets WHERE document = number AND"

    def __init__(self, database: psycopg.Connection[Any], prefix: str, census: list[Any]) -> None:
        self._database, self._prefix, self._keywords = database, f"{prefix}_", KeywordIndex(self, census)

    def query(self, sql: str, *values: object) -> list[Any]:
        return self.run(sql.replace("?", "%s"), *values)

    def run(self, sql: str, *values: object) -> list[Any]:
        """For a statement in which `?` is PostgreSQL's operator."""
        cursor = self._database.execute(sql.replace("@", self._prefix), values, binary=True)
        return cursor.fetchall() if cursor.description else []

    def insert(self, into: str, rows: Iterable[Sequence[object]]) -> None:
        with self._database.cursor().copy(f"COPY {into.replace('@', self._prefix)} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    @contextmanager
    def transaction(self, writes: bool) -> Iterator[None]:
        with self._database.transaction():
            self.query(f"SET TRANSACTION ISOLATION LEVEL {'READ COMMITTED' if writes else 'REPEATABLE READ'}")
            self.query("SET LOCAL jit = off")  # Compiling a long filter takes far longer than running it.
            yield

    def header(self) -> str | None:
        [(exists,)] = self.query("SELECT to_regclass('@header')")
        return self.query("SELECT record FROM @header")[0][0] if exists else None

    def create(self, header: str, width: int) -> None:
        with self.transaction(writes=True):
            self.query("SELECT pg_advisory_xact_lock(hashtext('aiservice repositories'))")
            if not self.header():
                for statement in (*_TABLES, *(_VECTORS if width else ())):
                    self.query(statement)
                self.insert("@header", [(header, 0)])

    def index(self, numbered: list[tuple[int, StoredDocument]]) -> None:
        self.insert("@words", ((n, entry.length, json.dumps(Counter(entry.terms.split()))) for n, entry in numbered))
        if embedded := [(number, entry.vectors) for number, entry in numbered if entry.vectors is not None]:
            self.insert("@vectors", ((number, _written(row)) for number, rows in embedded for row in rows))
        last, is_large, _ = self._state()
        if not is_large and last > LARGE and self.run("SELECT count(*) FROM @documents")[0][0] > LARGE:
            # A role that may only write rows goes on with exact scans.
            with suppress(psycopg.errors.InsufficientPrivilege), self._database.transaction():
                self._enlarge(last)
        elif is_large:
            self._keywords.pack(last)

    def _state(self) -> tuple[int, bool, bool]:
        """The last document number, whether there are postings, and whether the vectors have an index."""
        exist = "to_regclass('@packed') IS NOT NULL, to_regclass('@by_meaning') IS NOT NULL"
        [(last, is_large, has_index)] = self.run(f"SELECT last, {exist} FROM @header")
        return last, is_large, has_index

    def _enlarge(self, last: int) -> None:
        for statement in POSTINGS:
            self.run(statement)
        self._keywords.pack(last)
        # Before version 0.8, pgvector's index cannot go on past the hits that a filter rejects.
        can_go_on = "FROM pg_extension WHERE extname = 'vector' AND string_to_array(extversion, '.')::int[] >= '{0,8}'"
        if self.run(f"SELECT 1 {can_go_on} AND to_regclass('@vectors') IS NOT NULL"):
            for (width,) in self.run("SELECT vector_dims(vector) FROM @vectors LIMIT 1"):
                if width <= _WIDEST_IN_INDEX:
                    self.run(f"CREATE INDEX @by_meaning ON @vectors USING hnsw (({_half(width)}) halfvec_ip_ops)")
        self.run("ANALYZE @documents, @facets, @words")
        self.run("DROP INDEX @by_term")  # Last, as searches wait from here on.

    def remove(self, test: str, *values: object) -> int:
        if self._state()[1]:
            self._keywords.unpack(
                [each for (each,) in self.query(f"SELECT number FROM @documents WHERE {test}", *values)]
            )
        return super().remove(test, *values)

    def search(self, terms: list[str], vector: Any, condition: Condition | None, most: int) -> list[Ranking]:
        with self.transaction(writes=False):
            (last, is_large, has_index), test = self._state(), self.test(condition)
            few = self._all_that_pass(condition, LARGE) if condition else None
            numbers, scores = self._keywords.scores(terms, last, is_large)
            if few is not None:
                numbers, scores = numbers[passed := np.isin(numbers, few)], scores[passed]
            found = [self._first_that_pass(numbers, scores, condition if few is None else None, most), []]
            if vector is not None and has_index and few is None:
                found[1] = self._nearest_in_index(vector, test, most)
            # The index gives up if the documents that pass are all far from the query.
            if vector is not None and len(found[1]) < most:
                found[1] = self._nearest(vector, test if few is None else f"number = ANY({_array(few)})", most)
            wanted = _array([number for ranking in found for _, number in ranking])
            records = dict(self.run(f"SELECT number, record FROM @documents WHERE number = ANY({wanted})"))
            return [[(score, records[number]) for score, number in ranking] for ranking in found]

    def _all_that_pass(self, condition: Condition, most: int) -> Any:
        """Their numbers, or None if there are more than `most`."""
        parts = condition.parts if isinstance(condition, Group) and condition.holds == "all" else [condition]
        rows = "@documents"
        if parts and not isinstance(first := parts[0], Group):  # Its facets list them, without a join.
            rows, parts = f"(SELECT document AS number FROM @facets WHERE {facet_test(first)}) listed", parts[1:]
        numbers = self._numbers(f"{rows} WHERE {self.test(Group('all', parts))} LIMIT {most + 1}")
        return numbers if len(numbers) <= most else None

    def _numbers(self, rows: str) -> Any:
        """As one value, which takes a fraction of the time of a row for each."""
        [(data,)] = self.run(f"SELECT string_agg(int8send(number), '') FROM (SELECT number FROM {rows}) chosen")
        return np.frombuffer(data or b"", ">i8").astype(np.int64)

    def _first_that_pass(self, numbers: Any, scores: Any, condition: Condition | None, most: int) -> _Scored:
        """Only the best are tested, and more of them only if too few pass."""
        passed = tested = np.zeros(0, np.int64)
        end = most
        while len(passed) < most and len(tested) < len(scores):
            best = best_of(scores, end)
            best, tested = best[~np.isin(best, tested)], np.union1d(tested, best)
            if condition:
                rows = f"unnest({_array(numbers[best])}) number WHERE {self.test(condition)}"
                best = best[np.isin(numbers[best], self._numbers(rows))]
            passed = np.append(passed, best)
            end = end * 3 * most // (2 * len(passed) or 1)
        return [*zip(scores[passed[:most]].tolist(), numbers[passed[:most]].tolist(), strict=True)]

    def _nearest(self, vector: Any, test: str, most: int) -> _Scored:
        scored = f"SELECT max(-(vector <#> %s::vector)) AS score, number FROM @vectors WHERE {test} GROUP BY number"
        return self.run(f"{scored} ORDER BY score DESC, number LIMIT %s", _written(vector), most)

    def _nearest_in_index(self, vector: Any, test: str, most: int) -> _Scored:
        settings = {"hnsw.iterative_scan": "relaxed_order", "hnsw.ef_search": 200, "enable_sort": "off"}
        self.run("SELECT " + ", ".join(f"set_config('{name}', '{value}', true)" for name, value in settings.items()))
        distance = f"{_half(len(vector))} <#> '{_written(vector)}'"
        nearest: dict[int, float] = {}
        for parts in (most, 10 * most):  # A long document has several.
            rows = self.run(f"SELECT {distance}, number FROM @vectors WHERE {test} ORDER BY 1 LIMIT {parts}")
            nearest = {number: -each for each, number in sorted(rows, reverse=True)}
            if len(nearest) >= most or len(rows) < parts:
                break
        self.run("SET LOCAL enable_sort = on")
        return sorted(((score, number) for number, score in nearest.items()), reverse=True)[:most]

    def close(self) -> None:
        self._database.close()


def _half(width: int) -> str:
    return f"vector::halfvec({width})"


def _array(numbers: Any) -> str:
    return f"'{{{encode(np.asarray(numbers, np.int64).tolist()).decode()[1:-1]}}}'::bigint[]"


def _written(vector: Any) -> str:
    return encode(vector.tolist()).decode()
