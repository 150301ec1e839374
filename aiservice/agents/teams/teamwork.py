"""What passes along a protocol's edges, and how that is stored."""

import re
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from aiservice.agents import prompts
from aiservice.core.errors import StoreError
from aiservice.memory.shortening import fitted
from aiservice.runtime.call import new_id
from aiservice.runtime.codec import Codec
from aiservice.runtime.context import RunContext, this_run
from aiservice.runtime.journal.journal import Journal
from aiservice.runtime.journal.records import VALUE_STEP, ValueRecord
from aiservice.runtime.journal.steps import encode_step

_FRAME = re.compile(r"(?i)<(?=/?report\b)")
_SHORT = 500


@dataclass(frozen=True)
class Report:
    """One turn of a member."""

    member: str
    text: str
    tokens: int = 0
    cost: float | None = None
    seconds: float = 0
    quality: float | None = None
    """As a market's supervisor has rated it."""


@dataclass(frozen=True)
class Task:
    """A piece of work, for that `member` or for any. The `reason` is that of the `route` event."""

    text: str
    member: str | None = None
    reason: str = ""


@dataclass(frozen=True)
class Teamwork:
    """What passes along a protocol's edges, and a team's `Result.state`."""

    never_changes = True  # So that a flow need not copy it.

    request: str
    """With the team's instructions and the conversation so far."""
    reports: tuple[Report, ...] = ()
    next: Task | None = None
    open: tuple[Task, ...] = ()
    """A swarm's pool, or a blackboard's to-dos."""
    answer: str | None = None
    """By default, the last report. For a typed output it is JSON."""
    room: int | None = None
    """The tokens in which the reports are shown. The longest are cut to fit."""

    def shown(self, *last: str) -> str:
        """The request and the reports as one text for a model, followed by those paragraphs."""
        # A report must not be able to end itself, and go on as another's.
        texts = [_FRAME.sub("&lt;", each.text) for each in self.reports]
        pairs = zip(self.reports, fitted(texts, self.room) if self.room else texts, strict=True)
        reports = [prompts.REPORT.format(member=each.member, text=text) for each, text in pairs]
        return "\n\n".join(filter(None, [self.request, *reports, *last]))


class _Recorded(str):
    """A text that one journal has under `key`."""

    journal: str
    key: str


def _known_as(key: str, text: str, journal: Journal) -> str:
    marked = _Recorded(text)
    marked.journal, marked.key = journal.key, key
    return marked


def _key_of(text: str) -> str | None:
    """None also for a text that a node has brought along from another run."""
    journal = this_run().journal
    return text.key if isinstance(text, _Recorded) and journal and text.journal == journal.key else None


async def recorded(run: RunContext, text: str) -> str:
    """Each node gives all the reports so far. So that a long text is stored once, it gets a record of its own."""
    if len(text) <= _SHORT or run.journal is None:
        return text
    key = f"text.{new_id()}"
    await run.journal.record(partial(encode_step, VALUE_STEP, key, ValueRecord(name="text", value=text)))
    return _known_as(key, text, run.journal)


class TeamworkCodec(Codec):
    """Leaves the `recorded` texts empty, and lists their keys as `texts`: the request's, then each report's."""

    def dump(self, value: Any) -> Any:
        if not isinstance(value, Teamwork):
            return super().dump(value)
        keys = list(map(_key_of, _texts(value)))
        texts = ["" if key else text for key, text in zip(keys, _texts(value), strict=True)]
        return super().dump(_with_texts(value, texts)) | {"texts": keys}

    def load(self, data: Any) -> Any:
        work = super().load(data)
        if "texts" not in data:
            return work
        pairs = zip(data["texts"], _texts(work), strict=True)
        return _with_texts(work, [_recalled(key) if key else text for key, text in pairs])


def _recalled(key: str) -> str:
    journal = this_run().journal
    if not (journal and (entry := journal.past.step(VALUE_STEP, key))):
        raise StoreError("A report of the team is missing from its stored run.")
    return _known_as(key, entry["value"], journal)


def _texts(work: Teamwork) -> list[str]:
    return [work.request, *(each.text for each in work.reports)]


def _with_texts(work: Teamwork, texts: list[str]) -> Teamwork:
    reports = (replace(each, text=text) for each, text in zip(work.reports, texts[1:], strict=True))
    return replace(work, request=texts[0], reports=tuple(reports))
