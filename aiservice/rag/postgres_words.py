"""BM25 in PostgreSQL, whose `ts_rank` does not know which words are rare.

`words` has a row for each document, so a common word would cost a row for nearly each of them. A large repository
therefore also has `postings`: for each term and block of document numbers, the holders packed into one value. It holds
just the documents of `words` up to the number in `packed`, and a search reads the later ones from `words`.
"""

from collections import defaultdict
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from aiservice.rag.words import rarity, weight

if TYPE_CHECKING:
    from aiservice.rag.postgres import PostgresIndex

POSTINGS = (
    'CREATE TABLE @postings (term TEXT COLLATE "C", block BIGINT, holders BYTEA, PRIMARY KEY (term, block))',
    "ALTER TABLE @postings ALTER holders SET STORAGE EXTERNAL",
    "CREATE TABLE @packed AS SELECT 0::bigint AS last",
)
_BLOCK, _PACKED_AT_ONCE = 4096, 512
_HOLDER = np.dtype([("offset", ">i2"), ("times", ">i2"), ("length", ">i2")])
_PACKING = f"""term, number / {_BLOCK}, string_agg(int2send((number %% {_BLOCK})::int2)
    || int2send(least(times::int, 32767)::int2) || int2send(least(length, 32767)::int2), '')"""
_ALL_TERMS = """@words, jsonb_each(counts || '{"": 1}') AS pair (term, times)"""
"""Every document holds the empty term, whose postings give the number of documents and their usual length."""


class _Census(NamedTuple):
    """What holds for all searches of one state of the repository."""

    last: int
    documents: int
    usual_length: float
    blocks: Any
    """Those that have documents, in order. A document's place is its offset after the start of its block among them."""
    common_terms: dict[str, tuple[Any, Any]]
    """For those that were searched for, the places of their holders and their scores."""


class KeywordIndex:
    def __init__(self, index: "PostgresIndex", shared: list[_Census]) -> None:
        """`shared` has the latest census that any connection has taken."""
        self._index, self._shared = index, shared

    def pack(self, last: int) -> None:
        [(packed,)] = self._index.run("SELECT last FROM @packed")
        if last - packed < _PACKED_AT_ONCE:
            return
        for start in range(packed, last, _BLOCK):
            self._index.run(
                f"""INSERT INTO @postings SELECT {_PACKING} FROM {_ALL_TERMS} WHERE number > %s AND number <= %s
                GROUP BY 1, 2
                ON CONFLICT (term, block) DO UPDATE SET holders = @postings.holders || excluded.holders""",
                start,
                min(start + _BLOCK, last),
            )
        self._index.run("UPDATE @packed SET last = %s", last)

    def unpack(self, numbers: list[int]) -> None:
        """Take documents out of the postings, before they are deleted."""
        blocks = defaultdict(list)
        for number in numbers:
            blocks[number // _BLOCK].append(number)
        for block, gone in blocks.items():
            terms = f"ARRAY(SELECT DISTINCT term FROM {_ALL_TERMS} WHERE number = ANY(%s))"
            sql = f"DELETE FROM @postings WHERE block = %s AND term = ANY({terms}) RETURNING term, holders"
            stays = np.ones(_BLOCK, bool)
            stays[np.array(gone) % _BLOCK] = False
            found = ((term, np.frombuffer(data, _HOLDER)) for term, data in self._index.run(sql, block, gone))
            left = [(term, block, holders[stays[holders["offset"]]].tobytes()) for term, holders in found]
            self._index.insert("@postings", (row for row in left if row[2]))

    def scores(self, terms: list[str], last: int, is_large: bool) -> tuple[Any, Any]:
        """The numbers of the documents that hold any of the terms, and their scores."""
        census = next((each for each in self._shared[:] if each.last == last), None) or self._census(last, is_large)
        by_term, known = defaultdict(list), {term: census.common_terms.get(term) for term in terms}
        for term, *row in self._postings([term for term in terms if not known[term]], is_large):
            by_term[term].append(row)
        for term, rows in by_term.items():
            blocks, data = zip(*rows, strict=True)
            holders, sizes = np.frombuffer(b"".join(data), _HOLDER), [len(each) // _HOLDER.itemsize for each in data]
            at = np.repeat(np.searchsorted(census.blocks, blocks).astype("i4") * _BLOCK, sizes) + holders["offset"]
            weights = weight(holders["times"].astype("f4"), holders["length"].astype("f4") / census.usual_length)
            known[term] = found = at, rarity(len(at), census.documents) * weights
            if len(at) > census.documents / 10:
                census.common_terms[term] = found
        scores = np.zeros(len(census.blocks) * _BLOCK, "f4")
        for each in filter(None, known.values()):
            np.add.at(scores, *each)
        numbers, matches = (census.blocks[:, None] * _BLOCK + np.arange(_BLOCK)).ravel(), scores > 0
        return numbers[matches], scores[matches]

    def _census(self, last: int, is_large: bool) -> _Census:
        rows = self._postings([""], is_large)
        lengths = np.frombuffer(b"".join(data for _, _, data in rows), _HOLDER)["length"]
        blocks = np.unique(np.array([block for _, block, _ in rows], np.int64))
        self._shared[:] = [census := _Census(last, len(lengths), float(lengths.mean()) if rows else 1, blocks, {})]
        return census

    def _postings(self, terms: list[str], is_large: bool) -> list[Any]:
        holds = "TRUE" if terms == [""] else "counts ?| %s"
        sql = f"""SELECT {_PACKING} FROM @words, unnest(%s::text[]) term,
            coalesce(counts -> term, CASE term WHEN '' THEN '1'::jsonb END) times WHERE {holds} AND times IS NOT NULL"""
        values = [terms] * sql.count("%s")
        if not is_large:
            return self._index.run(f"{sql} GROUP BY 1, 2", *values)
        [(packed,)] = self._index.run("SELECT coalesce(max(last), 0) FROM @packed")
        both = f"{sql} AND number > {packed} GROUP BY 1, 2 UNION ALL SELECT * FROM @postings WHERE term = ANY(%s)"
        return self._index.run(both, *values, terms)
