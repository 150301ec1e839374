"""Cutting text to size, at the largest boundary that will do: a paragraph, a line, a sentence, a word."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

from aiservice.core.documents import Document
from aiservice.core.errors import DefinitionError, require_extra
from aiservice.core.jsontext import mend_surrogates
from aiservice.rag.filters import hashed
from aiservice.rag.formats.files import Section
from aiservice.rag.loaders import section_of

Splitter: TypeAlias = Callable[[str], Iterable[str]]
Share = Callable[[str], float]
"""How much of the room a text takes. It fits up to 1."""

_REACH = 8000


def cut(text: str, share: Share) -> list[str]:
    from semantic_text_splitter import TextSplitter

    if len(text := mend_surrogates(text).strip()) < _REACH and share(text) <= 1:
        return [text] if text else []
    # Only fits or not: it does not ask about a text that has fewer bytes than the capacity.
    splitter = TextSplitter.from_callback(lambda piece: 1 if share(piece) <= 1 else 3, 2)
    pieces: list[str] = []
    start, reach = 0, _REACH
    while start + reach < len(text):  # A stretch at a time, as its time is quadratic in a text without sentences.
        *whole, (offset, _) = splitter.chunk_indices(text[start : start + reach]) or [(reach, "")]
        pieces += [piece for _, piece in whole]
        start, reach = start + offset, _REACH if offset else 2 * reach
    return pieces + splitter.chunks(text[start:])


@dataclass(frozen=True)
class Splitting:
    characters: int
    window: Share = lambda _: 0
    own: Splitter | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.characters, int) or self.characters < 50:
            raise DefinitionError(f"chunk_size= takes a number of characters from 50 up, not {self.characters!r}.")

    def pieces(self, section: Section) -> list[str]:
        text, _, lead = section.tidy()
        if self.own:
            made = self.own(text)
            pieces: Any = list(made) if isinstance(made, Iterable) and not isinstance(made, str) else [None]
            if not all(isinstance(each, str) for each in pieces):
                raise DefinitionError(f"splitter= must return a list of texts, not {made!r:.60}.")
            return [f"{lead}\n{piece}".strip() for piece in pieces if piece.strip()] or [lead] * bool(lead)
        if not (lead and text) or self._share(lead) > 0.5:
            return cut(f"{lead}\n{text}", self._share)
        return [f"{lead}\n{piece}" for piece in cut(text, lambda piece: self._share(f"{lead}\n{piece}"))]

    def _share(self, text: str) -> float:
        size = len(text) / self.characters
        return size if size > 1 else max(size, self.window(text))


def piece_id(name: str, whole: str, number: int) -> str:
    """The pieces of one `whole` differ only in their numbers, by which a search finds a hit's neighbours."""
    return f"{name}#{hashed(whole)[:12]}-{number:06}"


def split(documents: Iterable[Document | str] | Document | str, chunk_size: int = 1000) -> list[Document]:
    """Pieces of at most `chunk_size` characters, each with its document's metadata and an id of its own."""
    require_extra("rag", "split()", "semantic_text_splitter")
    splitting = Splitting(chunk_size)
    pieces: list[Document] = []
    for document in [documents] if isinstance(documents, Document | str) else documents:
        section, id = section_of(document), getattr(document, "id", "")
        for number, text in enumerate(splitting.pieces(section), 1):
            name = id or section.place.get("source", "")
            pieces.append(Document(text, piece_id(name, id or hashed(section), number), dict(section.place)))
    return pieces
