"""Reading a run's log as it grows, in any process on its store."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from aiservice.core import events as e
from aiservice.core.errors import AiServiceError, ResumeError, StoreError, UnknownId
from aiservice.core.events import Event
from aiservice.core.store import LogState
from aiservice.core.threads import wake
from aiservice.core.usage import Usage
from aiservice.runtime.chunks import ChunkEvent
from aiservice.runtime.journal.leases import refuse_deadlock
from aiservice.runtime.journal.records import EVENTS, HEADING, OPEN, CallRecord, Heading
from aiservice.runtime.journal.storage import RunStorage, sibling_key
from aiservice.runtime.runlog.cancelling import cancel, end_if_cancelled
from aiservice.runtime.runlog.entries import NO_EVENTS, SentRequest, codecs_of, event_of, origins_in
from aiservice.runtime.runlog.watching import changed, watching
from aiservice.runtime.runnable import Runnable
from aiservice.stores.listing import states

_POLL_SECONDS = 0.012


@dataclass(frozen=True)
class FoundRun:
    """A stored run, with the runnable that it is a call of."""

    runnable: Runnable
    storage: RunStorage
    key: str
    call: CallRecord

    def need_log(self) -> None:
        if not self.call.get("log"):
            raise ResumeError(
                "That run has kept no events, as it was neither started nor recorded. "
                "Go on with it with resume(), or delete it with forget()."
            )

    async def cancel(self) -> None:
        self.need_log()
        await cancel(self.storage, self.key)

    async def requests(self) -> list[SentRequest]:
        records = [each for each in await self.storage.store.read(self.key) if HEADING.decode(each)["type"] == "events"]
        return [
            SentRequest(origin.meta["model"], origin.path, origin.step, entry["body"])
            for record in map(EVENTS.decode, records)
            for origin, entry in origins_in(record["entries"])
            if entry["type"] == "request"
        ]

    async def batches(self, until: asyncio.Event | None = None) -> AsyncGenerator[list[Event], None]:
        """All its events, with the chunks of its output among them, until it has ended or paused.

        The first batch has all that is stored by then, and comes at once even if that is nothing.
        """
        self.need_log()
        store, reader, loop = self.storage.store, _LogReader(self), asyncio.get_running_loop()
        told: list[LogState | Exception] = [*await states(store, [self.key])]
        news: asyncio.Future[None] = loop.create_future()

        def tell(state: LogState | Exception) -> None:
            told.append(state)
            wake(news)

        state, is_first = told.pop(), True
        with watching(store, self.key, _POLL_SECONDS, tell):
            while isinstance(state, LogState):
                events = await reader.read_on(state)
                # A run that has paused or failed and is held all the same is being resumed.
                has_ended = reader.status == "done" or (reader.status and not state.is_held)
                if is_first and not has_ended:
                    refuse_deadlock(store, self.key, f"a run of {self.storage.name}")
                    await self._ask_for_speed()
                if events or is_first:
                    yield events
                if has_ended:
                    return
                if not state.is_held:
                    await end_if_cancelled(self.storage, self.key)
                news, is_first = loop.create_future(), False
                if not told:
                    await (_either(news, until) if until else news)
                if until and until.is_set():
                    return
                state = [told.pop(0) for _ in range(len(told))][-1]
        raise state

    async def _ask_for_speed(self) -> None:
        """Have its holder write smaller batches."""
        store, key = self.storage.store, sibling_key(self.key, "open")
        with suppress(StoreError):  # A reader may have no right to write.
            if lease := await store.lease(key, wait=False):
                try:
                    if lease.length == 1:
                        await store.append(key, [OPEN.encode({})], lease)
                finally:
                    await lease.release()
                changed(store, key)


async def _either(news: asyncio.Future[None], until: asyncio.Event) -> None:
    waiting: asyncio.Future[Any] = asyncio.ensure_future(until.wait())
    try:
        await asyncio.wait([news, waiting], return_when=asyncio.FIRST_COMPLETED)
    finally:
        waiting.cancel()


class _LogReader:
    def __init__(self, run: FoundRun) -> None:
        self._run, self._position, self._number = run, 0, 0
        self._value, self._chunk = codecs_of(run.runnable)
        self._latest = b""
        self.status: str | None = None

    async def read_on(self, state: LogState) -> list[Event]:
        if state.length == self._position:
            return []
        store, key = self._run.storage.store, self._run.key
        # From the last record that it has, which shows whether the log is still the same one.
        start = max(0, self._position - 1)
        if state.length < self._position and await store.read(key, start, start + 1) == [self._latest]:
            return []  # The state is older than the last read.
        records = await store.read(key, start, state.length)
        if not records or (self._position and records.pop(0) != self._latest):
            raise UnknownId("The run was deleted while it was being read.")
        events: list[Event] = []
        for record in records:
            self.status = (heading := HEADING.decode(record)).get("status")
            if heading["type"] == "events":
                events += self._events_in(record, heading)
            self._position, self._latest = self._position + 1, record
        return events

    def _events_in(self, record: bytes, heading: Heading) -> list[Event]:
        events: list[Event] = []
        try:
            for (run_id, path, step, meta, _), entry in origins_in(entries := EVENTS.decode(record)["entries"]):
                self._number += entry["type"] not in NO_EVENTS
                origin, is_last = e.Origin(run_id, path, step, meta, self._number), self.status and entry is entries[-1]
                if entry["type"] == "output":
                    chunk = self._chunk.load(entry["value"]) if "value" in entry else entry.get("data")
                    events.append(ChunkEvent(chunk, origin=origin))
                elif entry["type"] not in NO_EVENTS:
                    events.append(event_of(entry, origin, self._value if is_last else None))
        except (ValueError, LookupError, TypeError):
            raise StoreError("An event of the run is corrupt. Restore the store, or forget() the run.") from None
        match events[-1] if (used := heading.get("total")) else None, used:
            case e.PausedEvent(requests, origin=origin), Usage() as usage:
                events[-1] = e.PausedEvent(requests, usage=usage, origin=origin)
            case e.ErrorEvent(AiServiceError() as error), Usage() as usage:
                error.usage = usage
        return events
