"""A scope's stored runs: how each stands, what it has used, and what people have said of it."""

import asyncio
import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, NotRequired, TypeAlias, get_args, get_origin

from pydantic import ValidationError

from aiservice.core.decision import Decision
from aiservice.core.errors import DefinitionError, StoreError, UnknownId, did_you_mean
from aiservice.core.ids import Scope, Session
from aiservice.core.jsontext import mend_surrogates
from aiservice.core.messages import Message
from aiservice.core.records import Record, RecordFormat
from aiservice.core.store import LogPlace, LogState, key_part
from aiservice.core.usage import Usage, total
from aiservice.runtime.call import Tags
from aiservice.runtime.journal.records import CALL, HEADING, PAUSE, CallRecord, Heading
from aiservice.runtime.journal.storage import RunStorage, sibling_key
from aiservice.runtime.runlog.attached import AttachedRun
from aiservice.runtime.runlog.entries import codecs_of
from aiservice.runtime.runlog.following import FoundRun
from aiservice.runtime.runnable import Runnable
from aiservice.schema.shapes import explain
from aiservice.stores.listing import check_limit, newest, states

Status: TypeAlias = Literal["running", "waiting", "done", "failed", "cancelled", "abandoned"]

_SCANNED_AT_ONCE = 100
_LONGEST_COMMENT = 100_000


@dataclass(frozen=True)
class Feedback:
    """What someone has said of a run."""

    score: float | None = None
    comment: str | None = None
    expected: Any = None
    """The value that it should have given."""


@dataclass(frozen=True)
class ListedRun:
    """A stored run, as `AiServices.runs` lists it."""

    run_id: str
    method: str
    created: datetime
    status: Status
    usage: Usage
    tags: Tags
    feedback: Feedback | None = None
    scope: Scope = ""
    memory_id: Session | None = None
    arguments: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """As JSON, and without those that are never stored."""
    place: LogPlace | None = field(default=None, repr=False, compare=False)
    """Where it stood in the list."""


class _FeedbackRecord(Record, total=False):
    score: float | None
    comment: str | None
    expected: Any


class _Used(Heading):
    usage: NotRequired[Usage]
    message: NotRequired[Message]
    direct: NotRequired[bool]


_FEEDBACK = RecordFormat(_FeedbackRecord, "a run's feedback", 2)
_USED = RecordFormat(_Used, "a run", 2)


class StoredRuns:
    """Those of some runnables, in one scope."""

    def __init__(self, runnables: Iterable[Runnable], scope: Scope) -> None:
        self._scope = scope
        self.homes: dict[tuple[int, str], tuple[RunStorage, dict[str, Runnable]]] = {}
        """Each place where they are stored, with the runnables by the names that their calls may have there."""
        for runnable in runnables:
            for storage in (runnable.storage, *runnable.storage.former):
                named = self.homes.setdefault((id(storage.store), storage.name), (storage, {}))[1]
                named |= dict.fromkeys([*runnable.was, runnable.name], runnable)

    async def find(self, run_id: str) -> FoundRun:
        """Another scope's run looks like no run."""
        for storage, named in self.homes.values() if run_id and isinstance(run_id, str) else ():
            if found := await found_at(storage, named, storage.key("run", self._scope, run_id)):
                return found[0]
        raise UnknownId(
            f"There is no run {run_id!r:.200} here. Check the id, the scope and the method. "
            "A call is stored if it was started, has a run_id or has paused, or with record=True."
        )

    def attach(self, run_id: str, after: int, runnable: Runnable) -> AttachedRun[Any]:
        async def find() -> FoundRun:
            (found := await self.find(run_id)).need_log()
            return found

        return AttachedRun(run_id, after, find, runnable)

    async def get(self, run_id: str) -> ListedRun:
        found = await self.find(run_id)
        [state] = await states(found.storage.store, [found.key])
        if run := await self._listed(found.storage, found.key, state, None):
            return run
        raise UnknownId(f"The run {run_id!r:.200} has just been deleted.")

    async def page(
        self,
        status: Status | None,
        limit: int,
        after: object,
        before: LogPlace | None = None,
        keeps: Callable[[ListedRun], bool] = bool,
    ) -> list[ListedRun]:
        """Last written first. `after` is a listed run, or an id. `before` is the place of one."""
        check_limit(limit)
        if status is not None and status not in (known := get_args(Status)):
            raise DefinitionError(f"status={status!r} is none that a run has. {did_you_mean(str(status), known)}")
        if after is not None and before is None:
            before = (after if isinstance(after, ListedRun) else await self.get(str(after))).place
        pages = [await self._page(storage, status, limit, before, keeps) for storage, _ in self.homes.values()]
        return sorted((run for page in pages for run in page), key=lambda run: run.place or (), reverse=True)[:limit]

    async def _page(
        self,
        storage: RunStorage,
        status: Status | None,
        limit: int,
        before: LogPlace | None,
        keeps: Callable[[ListedRun], bool],
    ) -> list[ListedRun]:
        found: list[ListedRun] = []
        size = max(limit, _SCANNED_AT_ONCE) if status else limit
        while len(found) < limit and (
            places := await newest(storage.store, storage.key("run", self._scope), size, before)
        ):
            keys, before = [key for _, key in places], places[-1]
            pairs = zip(places, await states(storage.store, keys), strict=True)
            runs = [self._listed(storage, key, state._replace(written=at), status) for (at, key), state in pairs]
            found += [run for run in await asyncio.gather(*runs) if run and keeps(run)]
            if len(places) < size:
                break
        return found

    async def _listed(self, storage: RunStorage, key: str, state: LogState, wanted: Status | None) -> ListedRun | None:
        if (
            at := await found_at(storage, self.homes[id(storage.store), storage.name][1], key, is_listing=True)
        ) is None:
            return None
        status = _status(*at, state)
        return await listed(*at, status, (state.written, key)) if wanted in (None, status) else None

    async def rate(self, run_id: str, score: object, comment: object, expected: object) -> None:
        is_number = isinstance(score, int | float) and math.isfinite(score)
        if not (score is None or is_number) or not (comment is None or isinstance(comment, str)):
            raise DefinitionError("feedback() takes a number as its score=, and a text as its comment=.")
        if (score, comment, expected) == (None, None, None) or len(comment or "") > _LONGEST_COMMENT:
            raise DefinitionError(
                f"feedback() needs a score=, an expected= or a comment= of up to {_LONGEST_COMMENT:,} characters."
            )
        found, record = await self.find(run_id), _FeedbackRecord(comment=comment and mend_surrogates(comment))
        record["score"] = float(score) if isinstance(score, int | float) else None
        if expected is not None:
            if get_origin(found.runnable.returns.value) is Decision and not isinstance(expected, Decision | dict):
                expected = Decision(expected)
            codec = codecs_of(found.runnable)[0]
            try:
                record["expected"] = codec.dump(codec.adapter.validate_python(expected, by_name=True))
            except ValidationError as error:
                raise DefinitionError(
                    f"expected= does not fit what {found.runnable.name} returns:\n{explain(error)}"
                ) from None
        await found.storage.put(key := sibling_key(found.key, "feedback"), _FEEDBACK.encode(record))
        if not await found.storage.store.read(found.key, 0, 1):  # It does not wait for the run, which may be gone now.
            await found.storage.put(key, None)


async def found_at(
    storage: RunStorage, named: Mapping[str, Runnable], key: str, is_listing: bool = False
) -> tuple[FoundRun, bytes] | None:
    """The run with its last record. None if it has expired, or is a call of something else."""
    first, last = await asyncio.gather(storage.store.read(key, 0, 1), storage.store.read(key, -1))
    with suppress(*[StoreError] * is_listing):  # One corrupt run must not hide all the others.
        runnable = named.get((call := CALL.decode(first[0]))["name"]) if first and last else None
        has_expired = runnable and storage.has_expired(HEADING.decode(last[0]), call["name"])
        if runnable and (not has_expired or (await states(storage.store, [key]))[0].is_held):
            return FoundRun(runnable, storage, key, call), last[0]
    return None


def _status(found: FoundRun, last: bytes, state: LogState) -> Status:
    heading = HEADING.decode(last)
    ending = heading.get("status")
    if heading["type"] == "pause" and not found.call.get("log"):
        ending = "waiting" if PAUSE.decode(last)["requests"] else "cancelled"
    elif "classes" not in found.call and not ending and _looks_finished(found, _USED.decode(last)):
        ending = "done"
    if ending != "done" and (state.is_held or (found.call.get("is_placed") and not ending)):
        return "running"
    return ending or "abandoned"


def _looks_finished(found: FoundRun, last: _Used) -> bool:
    """Format 1 does not say how a run ended. It has, unless its last record is one that something must follow."""
    if last["type"] != "step" or last.get("key") == found.key or found.runnable.stores_its_value:
        return last.get("key") == found.key
    message = last.get("message")
    return message is None or last.get("direct", message.role == "assistant" and not message.tool_calls)


async def listed(found: FoundRun, last: bytes, status: Status, place: LogPlace | None = None) -> ListedRun:
    call, store, runnable = found.call, found.storage.store, found.runnable
    if (usage := HEADING.decode(last).get("total")) is None:
        records = [_USED.decode(each) for each in await store.read(found.key)]
        usage = total([each["usage"] for each in records if "usage" in each and _counts(each, call)])
    feedback = None
    for said in map(_FEEDBACK.decode, await store.read(sibling_key(found.key, "feedback"), -1)):
        expected = said.get("expected")
        with suppress(StoreError):  # The type has changed since, so it stays JSON.
            expected = None if expected is None else codecs_of(runnable)[0].load(expected)
        feedback = Feedback(said.get("score"), said.get("comment"), expected)
    return ListedRun(
        call.get("run_id") or str(key_part(found.key, 3)),
        runnable.name,
        datetime.fromtimestamp(call["at"], UTC),
        status,
        usage,
        call.get("tags") or {},
        feedback,
        call.get("scope") or key_part(found.key, 1),
        runnable.memory_id_in(call["arguments"]),
        call["arguments"],
        place,
    )


def _counts(record: _Used, call: CallRecord) -> bool:
    """Without a log, the steps of model calls and of input guardrails do. Every other step holds some of those."""
    return record["type"] == "events" if call.get("log") else "message" in record and record["message"].role != "tool"
