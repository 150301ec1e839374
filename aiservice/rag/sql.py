"""What SQLite and PostgreSQL share. In their statements, `@` stands for the repository's prefix."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from aiservice.rag.filters import COMPARISONS, Compares, Condition, Group, Has
from aiservice.rag.index import StoredDocument

TABLES = (
    "CREATE TABLE @header (record TEXT NOT NULL, last BIGINT NOT NULL)",
    "CREATE TABLE @documents (number {id} PRIMARY KEY, key {text} UNIQUE, file {text}, stamp TEXT, record TEXT)",
    "CREATE INDEX @by_file ON @documents (file, stamp)",
    """CREATE TABLE @facets (
        name {text}, document BIGINT REFERENCES @documents ON DELETE CASCADE, value DOUBLE PRECISION,
        PRIMARY KEY (name, document, value)) {clustered}""",
    "CREATE INDEX @by_document ON @facets (document)",
)


class SqlIndex:
    has_facet = "number IN (SELECT document FROM @facets WHERE"

    def query(self, sql: str, *values: object) -> list[Any]:
        raise NotImplementedError

    def insert(self, into: str, rows: Iterable[Sequence[object]]) -> None:
        raise NotImplementedError

    def transaction(self, writes: bool) -> AbstractContextManager[object]:
        raise NotImplementedError

    def index(self, numbered: list[tuple[int, StoredDocument]]) -> None:
        """Add their terms and vectors."""
        raise NotImplementedError

    def write(self, entries: Sequence[StoredDocument], files: Mapping[str, str]) -> None:
        pieces = Counter(entry.file for entry in entries)
        stamps: dict[str | None, str] = {file: f"{digest} {pieces[file]}" for file, digest in files.items()}
        with self.transaction(writes=True):
            numbered = list(enumerate(entries, self._take_numbers(len(entries))))
            replaced = f"key IN ({_names(entry.key for entry in entries)})"
            self.remove(f"{replaced} OR file IN ({','.join('?' * len(files)) or 'NULL'})", *files)
            self.insert("@documents", ((n, e.key, e.file, stamps.get(e.file), e.record) for n, e in numbered))
            self.insert("@facets", ((name, n, value or 0.0) for n, e in numbered for name, value in e.facets))
            self.index(numbered)

    def _take_numbers(self, count: int) -> int:
        """The first of some that were never used. This makes writers take turns, and shows readers the change."""
        [(last,)] = self.query("UPDATE @header SET last = last + ? RETURNING last", count + 1)
        return int(last - count)

    def files(self, prefix: str) -> dict[str, str]:
        sql = "SELECT file, min(stamp), count(*) FROM @documents WHERE file >= ? AND file < ? GROUP BY file"
        found = self.query(sql, prefix, prefix + "\x7f")
        return {file: stamp.split()[0] if stamp.endswith(f" {count}") else "" for file, stamp, count in found}

    def delete(self, condition: Condition) -> int:
        with self.transaction(writes=True):
            self._take_numbers(0)
            return self.remove(self.test(condition))

    def remove(self, test: str, *values: object) -> int:
        return len(self.query(f"DELETE FROM @documents WHERE {test} RETURNING 1", *values))

    def records(self, condition: Condition | None) -> list[str]:
        return [record for (record,) in self.query(f"SELECT record FROM @documents WHERE {self.test(condition)}")]

    def test(self, condition: Condition | None) -> str:
        """It holds only our own hashes and numbers, so it needs no parameters, of which a statement may have few."""
        match condition:
            case Has() | Compares():
                return f"{self.has_facet} {facet_test(condition)})"
            case Group(holds, parts):
                tests = (" AND " if holds == "all" else " OR ").join(map(self.test, parts))
                return f"{'NOT ' * (holds == 'none')}({tests or holds == 'all'})"
        return "TRUE"


def facet_test(condition: Has | Compares) -> str:
    if isinstance(condition, Has):
        return f"name IN ({_names(condition.names)})"
    return f"name = '{condition.name}' AND value {COMPARISONS[condition.operator]} {condition.number!r}"


def best_of(scores: Any, most: int) -> Any:
    """The places of the highest scores, highest first."""
    at = np.argpartition(-scores, most)[:most] if len(scores) > most else np.arange(len(scores))
    return at[np.argsort(-scores[at], kind="stable")]


def _names(hashes: Iterable[str]) -> str:
    return "'" + "','".join(hashes) + "'"
