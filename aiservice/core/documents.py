"""What retrieval finds, and how an answer refers to it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any

from pydantic import BaseModel

from aiservice.core.events import Custom, Event


@dataclass(frozen=True, slots=True)
class Document:
    """A text that can be found, with metadata to filter and cite it by."""

    text: str
    id: str = ""
    """Saving another document with this id replaces this one. Without one, a repository makes it from the content."""
    metadata: dict[str, Any] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, slots=True)
class Hit:
    """A document that a search found. Like a vendor's `Citation`, it has a `url`, a `title` and a `text`."""

    document: Document
    score: float = 0
    """Higher is better. It compares only with the other scores of its search."""

    @property
    def text(self) -> str:
        """The document's text."""
        return self.document.text

    @property
    def url(self) -> str | None:
        """The `url` of the document's metadata, if it has one."""
        return self.document.metadata.get("url")

    @property
    def title(self) -> str:
        """Where a reader can look it up, such as `rules.pdf, page 3`."""
        known = self.document.metadata
        places = [f"{name} {known[name]}" for name in ("sheet", "page") if name in known]
        names = [known.get("source") or known.get("title"), *places, known.get("heading")]
        return ", ".join(str(each) for each in names if each) or self.document.id


RECALLED = "aiservice.recalled"
"""In the metadata of a hit that is a message of some conversation."""


def as_stored(hits: Sequence[Hit]) -> list[Hit]:
    """A recalled message is stored without its text, which must not outlive its own conversation."""
    return [
        Hit(replace(hit.document, text=""), hit.score) if RECALLED in hit.document.metadata else hit for hit in hits
    ]


class Retrieved(Custom, type="custom", group="content"):
    """Named `sources`. Its data is the hits that a run adds to those it has, which are numbered from 1."""


def found_by(run_id: str, events: Sequence[Event]) -> list[Hit]:
    return [hit for event in events if type(event) is Retrieved and event.run_id == run_id for hit in event.data]


@dataclass(frozen=True, slots=True)
class Grounded:
    """What a run answered, and the hits that it was shown."""

    answer: str
    hits: list[Hit]


def texts_in(value: object) -> str:
    """All that a typed answer says, which is where its citations are."""
    if isinstance(value, BaseModel) or is_dataclass(value):
        names = vars(value) if isinstance(value, BaseModel) else [each.name for each in fields(value)]
        value = [getattr(value, name) for name in names]
    if isinstance(value, dict | list | tuple):
        return "\n".join(filter(None, map(texts_in, value.values() if isinstance(value, dict) else value)))
    return value if isinstance(value, str) else ""


def cited_in(answer: str, sources: Sequence[Hit]) -> list[Hit]:
    return [sources[number - 1] for number in _numbers_in(answer, len(sources))]


def cited_through(answer: str, nested: Sequence[Grounded]) -> list[Hit]:
    """What the answers that it quotes cite or, if it quotes none, each number that has but one meaning among them."""
    if quoted := [each for each in nested if each.answer and each.answer in answer]:
        return [hit for each in quoted for hit in cited_in(each.answer, each.hits)]
    meanings: dict[int, dict[Document, Hit]] = {}
    for each in nested:
        for number in _numbers_in(each.answer, len(each.hits)):
            meanings.setdefault(number, {}).setdefault(each.hits[number - 1].document, each.hits[number - 1])
    named = (meanings.get(number, {}) for number in _numbers_in(answer, max(meanings, default=0)))
    return [hit for hits in named if len(hits) == 1 for hit in hits.values()]


def _numbers_in(answer: str, highest: int) -> list[int]:
    """Those that it names as `[1]`, `[1, 3]` or `[1-3]`, in that order. Code and JSON arrays name none."""
    if re.match(r'\s*(```json\s*)?\{\s*"', answer):
        answer = " ".join(re.findall(r'"((?:[^"\\]|\\.)*)"', answer))
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", " ", answer)
    numbers = [
        number
        for mark in re.findall(r"(?i)[\[\u3010]\^?(?:sources? )?(\d[\d\s,;\uff0c\u2013-]{0,99})[\]\u3011]", prose)
        for first, last in re.findall(r"(\d+)(?:\s*[\u2013-]\s*(\d+))?", mark)
        if int(first) >= 1 and int(last or first) <= highest
        for number in range(int(first), int(last or first) + 1)
    ]
    return list(dict.fromkeys(numbers))
