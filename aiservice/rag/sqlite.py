"""A repository in SQLite: FTS5 for keywords, and an exact scan of vectors that are kept in memory."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple
from weakref import finalize

import numpy as np

from aiservice.rag.filters import Condition
from aiservice.rag.index import Ranking, StoredDocument
from aiservice.rag.sql import TABLES, SqlIndex, best_of
from aiservice.rag.words import rarity, weight
from aiservice.stores.sqlite import Sqlite

_TABLES = (
    *(each.format(id="INTEGER", text="TEXT", clustered="WITHOUT ROWID") for each in TABLES),
    "CREATE VIRTUAL TABLE @words USING fts5(terms, tokenize = ascii, columnsize = 0)",
    "CREATE VIRTUAL TABLE @places USING fts5vocab(@words, instance)",
    "CREATE TRIGGER @forget AFTER DELETE ON @documents BEGIN DELETE FROM @words WHERE rowid = old.number; END",
    "CREATE TABLE @vectors (number INTEGER PRIMARY KEY REFERENCES @documents ON DELETE CASCADE, length, data BLOB)",
    "CREATE INDEX @by_block ON @vectors (number / 1024)",
)
_ONE = 2**15 - 1
_COMMON = 200


def _packed(vectors: Any) -> bytes:
    """In 16 bits, which halves the memory and moves a cosine by about 0.00001. numpy is slow with 16-bit floats."""
    return b"" if vectors is None else bytes((vectors * _ONE).round().astype("<i2"))


class InFile:
    secrets, threads = (), 1

    def __init__(self, path: str, name: str) -> None:
        self._file, self._prefix, self.name = Sqlite(path), name, f"The repository {path}"
        self.is_transient = self._file.is_transient

    def connect(self) -> "SqliteIndex":
        return SqliteIndex(self._file.connect().database, self._prefix)


class _VectorBlock(NamedTuple):
    mark: tuple[int, int]
    """How many documents it has, and the last. Numbers are never used twice, so any change changes this."""
    vectors: Any
    numbers: Any
    lengths: Any
    sizes: Any
    """The bytes of each document's vectors."""

    def cosines(self, vector: Any) -> Any:
        """Of each document's nearest part."""
        parts = self.vectors.reshape(-1, len(vector)) @ (vector / _ONE)
        if len(parts) == len(self.sizes) and self.sizes.all():
            return parts
        parts = np.append(parts, -np.inf)
        starts = (np.cumsum(self.sizes) - self.sizes) // (2 * len(vector))
        return np.where(self.sizes, np.maximum.reduceat(parts, starts), np.nan)


class SqliteIndex(SqlIndex):
    def __init__(self, database: sqlite3.Connection, prefix: str) -> None:
        self._database, self._prefix = database, f"{prefix}_"
        self._blocks: dict[int, _VectorBlock] = {}
        self._seen: object = None
        self._common_terms: dict[str, tuple[Any, Any]] = {}
        """For those that were searched for since the last change, the places of their holders and their scores."""
        database.execute("PRAGMA foreign_keys = ON")
        database.execute("PRAGMA cache_size = -20000")  # In kB. A search reads 200 records from all over the file.

    def query(self, sql: str, *values: object) -> list[Any]:
        return self._database.execute(sql.replace("@", self._prefix), values).fetchall()

    def insert(self, into: str, rows: Iterable[Sequence[object]]) -> None:
        if listed := list(rows):
            marks = ",".join("?" * len(listed[0]))
            self._database.executemany(f"INSERT INTO {into.replace('@', self._prefix)} VALUES ({marks})", listed)

    @contextmanager
    def transaction(self, writes: bool) -> Iterator[None]:
        self.query("BEGIN IMMEDIATE" if writes else "BEGIN")
        with self._database:
            yield

    def header(self) -> str | None:
        exists = self.query("SELECT 1 FROM sqlite_master WHERE name = '@header'")
        return self.query("SELECT record FROM @header")[0][0] if exists else None

    def create(self, header: str, width: int) -> None:
        with self.transaction(writes=True):
            if not self.header():
                for statement in _TABLES:
                    self.query(statement)
                self.insert("@header", [(header, 0)])

    def index(self, numbered: list[tuple[int, StoredDocument]]) -> None:
        self.insert("@words (rowid, terms)", ((number, entry.terms) for number, entry in numbered))
        self.insert("@vectors", ((n, e.length, _packed(e.vectors)) for n, e in numbered))

    def delete(self, condition: Condition) -> int:
        if count := super().delete(condition):
            # FTS5 keeps deleted words until it merges its segments. This does at most 500 pages of that.
            self.query("INSERT INTO @words (@words, rank) VALUES ('merge', -500)")
            self.query("PRAGMA wal_checkpoint(TRUNCATE)")
        return count

    def search(self, terms: list[str], vector: Any, condition: Condition | None, most: int) -> list[Ranking]:
        with self.transaction(writes=False):
            self._catch_up()
            if not self._blocks:
                return []
            chosen = f"@documents WHERE {self.test(condition)}"
            passed = np.isin(self._numbers, self._listed("number", chosen)) if condition else True
            scores = self._bm25(terms)
            at = np.flatnonzero(passed & (scores > 0))
            found = [self._best(at, scores[at], most)]
            if vector is not None:
                scores = np.concatenate([block.cosines(vector) for block in self._blocks.values()])
                at = np.flatnonzero(passed & ~np.isnan(scores))
                found.append(self._best(at, scores[at], most))
            return found

    def _bm25(self, terms: list[str]) -> Any:
        """Not FTS5's own, which is slower, and ignores a word that half of the documents have."""
        scores = np.zeros(len(self._numbers), "f4")
        for term in terms:
            if (known := self._common_terms.get(term)) is None:
                holders, times = np.unique(self._listed("doc", "@places WHERE term = ?", term), return_counts=True)
                at = np.searchsorted(self._numbers, holders)
                known = at.astype("i4"), (rarity(len(at), len(scores)) * weight(times, self._lengths[at])).astype("f4")
                if len(at) >= _COMMON:
                    self._common_terms[term] = known
            np.add.at(scores, *known)
        return scores

    def _listed(self, column: str, rows: str, *values: object) -> Any:
        """As one text, which takes a fraction of the time of a Python object for each row."""
        [(joined,)] = self.query(f"SELECT group_concat({column}) FROM {rows}", *values)
        return np.fromstring(joined or "", np.int64, sep=",")

    def _best(self, at: Any, scores: Any, most: int) -> Ranking:
        first = best_of(scores, most)
        best = dict(zip(self._numbers[at[first]].tolist(), scores[first].tolist(), strict=True))
        found = self.query(
            "SELECT number, record FROM @documents WHERE number IN (SELECT value FROM json_each(?))", str([*best])
        )
        return [(best[number], record) for number, record in found]

    def _catch_up(self) -> None:
        """Only the blocks that have changed are read again, whichever process changed them."""
        if (last := self.query("SELECT last FROM @header")) == self._seen:
            return
        found = self.query("SELECT number / 1024, count(*), max(number) FROM @vectors GROUP BY number / 1024")
        marks = {place: (count, end) for place, count, end in found}
        self._blocks = {place: block for place, block in self._blocks.items() if block.mark == marks.get(place)}
        self._blocks = {place: self._blocks.get(place) or self._block(place, marks[place]) for place in sorted(marks)}
        if blocks := self._blocks.values():
            self._numbers = np.concatenate([block.numbers for block in blocks])
            lengths = np.concatenate([block.lengths for block in blocks])
            self._lengths = lengths / lengths.mean()
        self._seen, self._common_terms = last, {}

    def _block(self, place: int, mark: tuple[int, int]) -> _VectorBlock:
        stored = self.query("SELECT * FROM @vectors WHERE number / 1024 = ? ORDER BY number", place)
        numbers, lengths, data = zip(*stored, strict=True)
        arrays = map(np.array, (numbers, lengths, [len(each) for each in data]))
        return _VectorBlock(mark, np.frombuffer(b"".join(data), "<i2"), *arrays)

    def close(self) -> None:
        self._database.close()


class InMemory(SqliteIndex):
    """Its own driver, with one connection that lasts as long as it does."""

    name, secrets, threads = "The repository in memory", (), 1

    def __init__(self, prefix: str) -> None:
        super().__init__(sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False), prefix)
        finalize(self, self._database.close)

    def connect(self) -> "InMemory":
        return self

    def is_transient(self, error: Exception) -> bool:
        return False

    def close(self) -> None:
        pass
