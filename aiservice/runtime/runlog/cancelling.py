"""Stopping a run from another process.

The wish is a record beside the run. The run's holder acts on it or, if there is none, whoever next takes the lease.
"""

import time

from aiservice.core.errors import AiServiceError, Cancelled
from aiservice.core.events import ErrorEvent, Origin
from aiservice.core.jsontext import encode
from aiservice.core.records import ANY_RECORD, with_terms
from aiservice.core.store import Lease
from aiservice.core.usage import total
from aiservice.runtime.journal.leases import holding
from aiservice.runtime.journal.records import CALL, EVENTS, HEADING, PAUSE, Ending, EventsRecord
from aiservice.runtime.journal.storage import RunStorage, sibling_key
from aiservice.runtime.journal.stored_run import options_in
from aiservice.runtime.runlog.entries import entry_of, with_origins
from aiservice.runtime.runlog.watching import changed


async def cancel(storage: RunStorage, key: str) -> None:
    """It does not wait for the run to stop. A run that has ended stays as it is."""
    if await _can_stop(storage, key):
        await storage.put(wish := sibling_key(key, "cancel"), ANY_RECORD.encode({}))
        changed(storage.store, wish)
        await end_if_cancelled(storage, key)


async def is_cancelled(storage: RunStorage, key: str) -> bool:
    return bool(await storage.store.read(sibling_key(key, "cancel"), 0, 1))


async def end_if_cancelled(storage: RunStorage, key: str, lease: Lease | None = None) -> None:
    """For a run on which nobody works. `lease` is the run's, if the caller has it."""
    if lease:
        if await _can_stop(storage, key):
            await end_idle_run(storage, key, lease, "cancelled", Cancelled())
        elif not lease.length:  # It was deleted just before the wish was stored.
            await storage.put(sibling_key(key, "cancel"), None)
    elif await is_cancelled(storage, key) and (free := await storage.store.lease(key, wait=False)):
        async with holding(storage.store, key, f"a run of {storage.name}", lease=free):
            await end_if_cancelled(storage, key, free)
        changed(storage.store, key)


async def end_idle_run(storage: RunStorage, key: str, lease: Lease, status: Ending, error: AiServiceError) -> None:
    """Give the run its last event, and take it out of the indexes."""
    first, *rest = await storage.store.read(key)
    call, logged = (
        CALL.decode(first),
        [EVENTS.decode(each) for each in rest if HEADING.decode(each)["type"] == "events"],
    )
    last = ErrorEvent(error, origin=Origin(call["run_id"], (call["name"],), 0, options_in(call).as_meta()))
    record = EventsRecord(type="events", entries=with_origins([(last.origin, entry_of(last))]), status=status)
    record["total"] = total([usage for each in logged if (usage := each.get("usage"))])
    latest = next((each for each in reversed(rest) if HEADING.decode(each)["type"] != "events"), first)
    left = PAUSE.decode(latest).get("if_cancelled") if HEADING.decode(latest)["type"] == "pause" else None
    for other, records in (left or {}).items():
        for each in records:
            await storage.put(other, encode({**each, "at": time.time()}))
    await storage.unlist(key)
    await storage.store.append(key, [with_terms(EVENTS.encode(record), storage.retain)], lease)
    await storage.put(sibling_key(key, "open"), None)


async def _can_stop(storage: RunStorage, key: str) -> bool:
    return any(HEADING.decode(last).get("status") in (None, "waiting") for last in await storage.store.read(key, -1))
