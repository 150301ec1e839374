"""What a repository asks of the place where it is kept."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from aiservice.core.documents import Document
from aiservice.rag.filters import Condition

Ranking: TypeAlias = list[tuple[float, str]]
"""Scores, each with a document's record."""


@dataclass(slots=True)
class StoredDocument:
    """A document as a `VectorIndex` is given it. The index returns its `record`, and never looks inside that."""

    key: str
    """The facet of its id."""
    record: str
    terms: str
    length: int
    facets: list[tuple[str, float | None]]
    file: str | None
    vectors: Any = None
    """An array with a row of length 1 for each part of its text."""


def document_of(record: str) -> Document:
    id, text, metadata = json.loads(record)
    return Document(text, id, metadata)


class VectorIndex(Protocol):
    """A connection to where one repository is kept. Each operation is harmless if it is repeated."""

    def header(self) -> str | None:
        """None until `create` has been called."""

    def create(self, header: str, width: int) -> None:
        """If it exists already, it keeps the header that it has."""

    def write(self, entries: Sequence[StoredDocument], files: Mapping[str, str]) -> None:
        """Replace documents by key, and all of each file. `files` has their digests. No reader sees half a file."""

    def files(self, prefix: str) -> dict[str, str]:
        """The digest of each file or, if a piece of it is missing, an empty text."""

    def delete(self, condition: Condition) -> int: ...

    def records(self, condition: Condition | None) -> list[str]: ...

    def search(self, terms: list[str], vector: Any, condition: Condition | None, most: int) -> list[Ranking]:
        """The best by BM25 and by cosine, of one state of each file."""

    def close(self) -> None: ...
