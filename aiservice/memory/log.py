"""One conversation's log. It only grows: a rewind is a record too, so every position stays what it was."""

import time
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import replace
from typing import Any

from aiservice.core.errors import ResumeError, StoreError
from aiservice.core.ids import Scope, Session
from aiservice.core.jsontext import decode, encode
from aiservice.core.messages import Message
from aiservice.core.records import with_terms
from aiservice.core.store import Lease
from aiservice.memory.turns import (
    BEGIN_STEP,
    MADE_ID_LENGTH,
    SUMMARY,
    TITLE,
    TURN,
    UNBEGUN,
    WHOLE_TURN,
    Standing,
    StoredTurn,
    Summarised,
    TurnRecord,
    Unbegun,
    WholeTurnRecord,
    is_rewound,
    turn_of,
    turns_in,
    unfinished_in,
)
from aiservice.runtime.context import RunContext
from aiservice.runtime.journal.leases import holding
from aiservice.runtime.journal.storage import RunStorage, sibling_key
from aiservice.stores.listing import states

_PAGE = 1000
_OPENING_OF_A_RUN = 12
"""The records among which a run's turn begins."""


class ConversationLog:
    def __init__(self, storage: RunStorage, scope: Scope, session: Session, key: str = "") -> None:
        self.storage, self.scope, self.session = storage, scope, session
        self.key = key or storage.key("memory", scope, session)
        self._last: tuple[int, TurnRecord] | None = None
        """The newest record that was read under the lease, with the length of the log then."""
        self._terms = storage.retain
        self.starts: dict[str, int] = {}
        """Where each window that moves in steps began at the last turn, as far as the log has been read."""

    async def records(self) -> list[WholeTurnRecord]:
        """All of them, or none if the conversation has expired."""
        records = [WHOLE_TURN.decode(each) for each in await self.storage.store.read(self.key)]
        return [] if records and self.storage.has_expired(records[-1]) else records

    async def runs(self) -> set[str]:
        """The ids of its stored runs."""
        runs = set()
        for record in await self.storage.store.read(self.key):
            with suppress(StoreError):  # Clearing is the way out of a corrupt conversation.
                runs.add(TURN.decode(record).get("run", ""))
        with suppress(StoreError):
            runs.update(each["run"] for each in await self._unbegun())
        return runs - {""}

    async def unfinished(self, records: Sequence[WholeTurnRecord]) -> dict[int, StoredTurn]:
        """The turns that have begun and stored nothing here, each with its user's text. That goes with its run."""
        turns = {}
        for position, turn in unfinished_in(records).items():
            key = self.storage.key("run", self.scope, turn.run_id or "")
            if opening := await self.storage.store.read(key, 0, _OPENING_OF_A_RUN):
                turns[position] = turn
            for begin in [BEGIN_STEP.decode(each) for each in opening if "turn" in decode(each)][:1]:
                turns[position] = replace(turn, messages=[Message.user(begin["message"].text)], said=begin.get("said"))
        return turns

    async def note_unbegun(self, run_id: str, turn_id: str | None) -> None:
        """It is kept beside the log, which another turn may be holding."""
        [state] = await states(self.storage.store, [self.key])
        record = UNBEGUN.encode({"run": run_id, "asks": turn_id or "", "end": state.length})
        await self.storage.put(sibling_key(self.key, "unbegun"), record)

    async def _unbegun(self) -> list[Unbegun]:
        return [*map(UNBEGUN.decode, await self.storage.store.read(sibling_key(self.key, "unbegun")))]

    async def position_of_unbegun(self, turn_id: str) -> int | None:
        """Where a turn would have been, which the client shows all the same. None if no later one is left there."""
        for each in reversed(await self._unbegun()):
            if each["asks"] == turn_id and await self.storage.store.read(self.key, each["end"], each["end"] + 1):
                return None if await self.is_rewound_past(turn_id, each["end"]) else each["end"]
        return None

    def turn(self, run: RunContext | None = None, lease: Lease | None = None) -> AbstractAsyncContextManager[Lease]:
        """Wait for the turns ahead, and keep later ones waiting."""
        return holding(self.storage.store, self.key, f"a conversation of {self.storage.name}", run, lease)

    def has_expired(self) -> bool:
        """As far as a window has read."""
        return self._last is not None and self.storage.has_expired(self._last[1])

    async def expire(self, lease: Lease) -> bool:
        """Start afresh if it has been left alone for longer than it is retained. Returns whether it has."""
        self._terms, (length, last) = self.storage.retain, self._last or (0, TurnRecord(messages=[]))
        self._last = None
        if not lease.length:
            return False
        if length != lease.length:
            last = TURN.decode((await self.storage.store.read(self.key, lease.length - 1))[0])
        if self.storage.has_expired(last):
            await delete_conversation(self.storage, self.key, lease)
            self.starts.clear()
            return True
        # The last record speaks for the whole log, so a later turn never shortens the life of the earlier ones.
        earlier = self.storage.terms_of(last)
        self._terms = max(earlier, self._terms) if earlier and self._terms else None
        return False

    async def has_begun(self, id: str, position: int) -> bool:
        """False once the conversation has been cleared of that turn."""
        records = await self.storage.store.read(self.key, position, position + 1)
        return any(TURN.decode(each).get("begun") == id for each in records)

    async def is_rewound_past(self, id: str, position: int) -> bool:
        """Whether the turn that began at that position has been taken out since."""
        return is_rewound(await self.storage.store.read(self.key, position), id, position)

    async def append(self, turns: list[WholeTurnRecord], lease: Lease, trusted: Mapping[str, Any] = {}) -> None:
        """Write the records, all or none, for one who holds `turn`. `trusted` is for the conversation's followers."""
        start = lease.length
        if turns and not start and "/#" in self.key:
            turns[0]["memory_id"] = self.session
        for turn in turns if self.storage.followers else ():
            turn["at"] = time.time()
        for follower in () if start else self.storage.followers:  # An earlier one of this id may have gone unheard.
            await follower.turns_dropped(self.key, None)
        encoded = [with_terms(WHOLE_TURN.encode(turn), self._terms) for turn in turns]
        await self.storage.store.append(self.key, encoded, lease)
        for follower in self.storage.followers:
            if stored := [turn_of(turn, at) for at, turn in enumerate(turns, start) if turn["messages"]]:
                await follower.turns_stored(self.key, self.scope, self.session, stored, trusted)

    async def position_of(self, turn_id: str) -> int | None:
        """That of a turn which counts or, if it has yet to be stored, that at which it began."""
        # Most ids are new, which shows without decoding. Only one that `turn_of` made is in no record.
        written, stored = encode(turn_id), await self.storage.store.read(self.key)
        if len(written) != MADE_ID_LENGTH + 2 and not any(written in record for record in stored):
            return None
        records = await self.records()
        return next(
            (at for at, turn in (turns_in(records) | unfinished_in(records)).items() if turn.id == turn_id), None
        )

    async def refuse_if_waiting(self, position: int) -> None:
        """A run that waits has seen the earlier turns, and a person is about to decide on what it made of them."""
        if waiting := await self.storage.waiting(sibling_key(self.key, "notice")):
            earlier = {turn.run_id for at, turn in unfinished_in(await self.records()).items() if at < position}
            waiting = [run for run in waiting if run.run_id not in earlier]
        if waiting:
            raise ResumeError(
                f"The conversation cannot be rewound while its run {waiting[0].run_id!r} waits. "
                "Answer, cancel or forget that run first."
            )

    async def rewind(self, position: int, lease: Lease) -> None:
        """For one who holds `turn`. What is made from the turns goes first, as it can be made again."""
        await self.refuse_if_waiting(position)
        await self.expire(lease)
        records, store, summaries = await self.records(), self.storage.store, sibling_key(self.key, "summary")
        turns, earlier = turns_in(records), {record.get("turn", record.get("asks")) for record in records[:position]}
        for follower in self.storage.followers:
            await follower.turns_dropped(self.key, [turn.id for at, turn in turns.items() if at >= position])
        if written := [*map(SUMMARY.decode, await store.read(summaries))]:
            kept = Summarised(text="", end=0, made_for=0)
            for summary in written:  # Each stands for the records up to its end, as they were when it was written.
                kept = summary if summary["end"] <= position else kept
            await self.storage.put(summaries, SUMMARY.encode({**kept, "made_for": lease.length}))
        drops = sorted({record["turn"] for record in records[position:] if "turn" in record} & earlier)
        await self.append([{"version": 2, "messages": [], "rewound": position, "drops": drops}], lease)
        if min(turns, default=position) >= position:
            await self.storage.put(sibling_key(self.key, "title"), TITLE.encode({"start": lease.length}))

    async def newest_turns(
        self, start: int, end: int, page: int
    ) -> AsyncGenerator[tuple[int, list[Message], int], None]:
        """The whole turns between two positions, last first, with their positions and bytes. It reads on demand."""
        size = 0
        tail: list[Message] = []  # What `add` appended without a user message belongs to the turn before it.
        standing = Standing(end)
        while end > start:
            first = max(start, end - page)
            records = await self.storage.store.read(self.key, first, end)
            for position, data in zip(range(first + len(records) - 1, -1, -1), reversed(records), strict=False):
                record = TURN.decode(data)
                if self._last is None:
                    self._last = position + 1, record
                if standing.counts(position, record):
                    tail, size = record["messages"] + tail, size + len(data)
                    if not self.starts and "starts" in record:
                        self.starts |= record["starts"]
                    if tail and tail[0].role == "user":
                        yield position, tail, size
                        tail, size = [], 0
            end, page = min(first, standing.end), min(2 * page, _PAGE)


async def delete_conversation(storage: RunStorage, key: str, lease: Lease) -> None:
    for follower in storage.followers:
        await follower.turns_dropped(key, None)
    notices = await storage.store.keys(sibling_key(key, "notice"))
    for other in (sibling_key(key, "summary"), sibling_key(key, "title"), sibling_key(key, "unbegun"), *notices):
        await storage.put(other, None)
    await storage.store.delete(key, lease)
