"""Holding a key of a store.

These hold for every lease:

- A key has one holder at a time, in all processes. A holder loses its right to write only when another has taken the
  key, and the store then refuses its writes. So a process that was only slow never overwrites its successor.
- A lease is released however its block ends. The lease of a process that has died runs out by itself.
- No wait is endless. A wait that would be for the waiter itself is refused at once: a tool in the turn that holds the
  key, or a sync call that blocks the holder's loop. Any other wait ends at `ceilings.turn_wait_seconds`.
- A stream that nobody reads loses its leases once someone else wants one.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

from aiservice.core.batch_api import IN_BATCH
from aiservice.core.ceilings import ceilings
from aiservice.core.errors import DefinitionError, StoreError
from aiservice.core.forking import in_forked_child
from aiservice.core.store import Lease, Store
from aiservice.core.threads import within
from aiservice.runtime.frames import enclosing_run
from aiservice.runtime.sync.channel import BLOCKED_LOOPS

if TYPE_CHECKING:
    from aiservice.runtime.context import RunContext

_CHECKS_PER_LIMIT = 8

_queued: dict[object, tuple[int, str, asyncio.AbstractEventLoop]] = {}
"""This process's holders and waiters, with the loops that they need to go on."""


@asynccontextmanager
async def holding(
    store: Store, key: str, what: str, run: "RunContext | None" = None, lease: Lease | None = None
) -> AsyncIterator[Lease]:
    """Wait for those ahead, and keep later ones waiting.

    `run` is the holder, if it holds for as long as it works. `lease` is the key's, if it has been taken already.
    """
    if lease is None:
        refuse_deadlock(store, key, what)
    ticket, watcher = object(), None
    _queued[ticket] = id(store), key, asyncio.get_running_loop()
    try:
        lease = lease or await _lease(store, key, what)
        if run:
            run.leases.append((id(store), key))
            watcher = asyncio.create_task(_cancel_if_unread(run, lease)) if run.events.readers else None
        yield lease
    finally:
        _queued.pop(ticket, None)
        if watcher:
            watcher.cancel()
        if lease:
            await lease.release()


async def _lease(store: Store, key: str, what: str) -> Lease:
    seconds = None if IN_BATCH.get() else ceilings.turn_wait_seconds  # The item ahead may wait a day for its batch.
    async with within(seconds, lambda: ceilings.passed("turn_wait_seconds", f"The wait for {what}")):
        lease = await store.lease(key)
    assert lease is not None
    return lease


def refuse_deadlock(store: Store, key: str, what: str) -> None:
    around = enclosing_run()
    if around and any(run.events.is_open and (id(store), key) in run.leases for run in around.lineage()):
        raise DefinitionError(
            f"A tool uses {what} that it is itself part of, and would wait for itself. "
            "Give the inner call another id, or use a method that has none."
        )
    if any((id(store), key, loop) in list(_queued.values()) for loop in BLOCKED_LOOPS.get()):
        raise DefinitionError(
            f"This sync call waits for {what}, whose holder needs the event loop that the call blocks. "
            "Await the async form here, or finish or close the holder's stream first."
        )


async def _cancel_if_unread(run: "RunContext", lease: Lease) -> None:
    """Cancel a stream that nobody reads while someone waits for what it holds."""
    reads, strikes = -1, 0
    while strikes <= _CHECKS_PER_LIMIT:
        await asyncio.sleep(ceilings.unread_stream_seconds / _CHECKS_PER_LIMIT)
        unread = [reader for reader in run.events.readers if reader.unread]
        before, reads = reads, sum(reader.reads for reader in unread)
        with suppress(StoreError):
            strikes = strikes + 1 if unread and reads == before and await lease.wanted() else 0
    for reader in unread:
        reader.cancel()


in_forked_child(_queued.clear)
