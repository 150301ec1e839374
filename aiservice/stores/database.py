"""A store in a database that several processes share. All but the queries is the same for every database."""

import asyncio
import logging
import os
import random
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from weakref import finalize

from aiservice.core.ceilings import ceilings
from aiservice.core.errors import StoreError
from aiservice.core.store import Lease, LogPlace, LogState
from aiservice.core.threads import start_thread
from aiservice.stores.connections import Connections, Driver, StoreConnection
from aiservice.stores.queues import LOST_LEASE, Queues, Ticket, reset_now_and_after_fork

_log = logging.getLogger("aiservice")

_RENEWALS = 5
_LONGEST_POLL = 0.05
_NEXT_SECONDS = 1.0
"""How long a waiter stays next in line without asking again. Without that, a busy process could keep a key."""
_END = 2**31 - 1
_NEVER = 1e12, ""


class DatabaseStore:
    def __init__(self, driver: Driver) -> None:
        self._name = driver.name
        self._connections, self._queues = Connections(driver, has_timeouts=True), Queues()
        self._renewer = _Renewer(self._connections)
        finalize(self, self._connections.end).atexit = False

    def __repr__(self) -> str:
        return f"<store {self._name}>"

    def close(self) -> None:
        """Close its connections. If it is used again, it makes new ones."""
        self._connections.close()

    async def lease(self, key: str, wait: bool = True) -> Lease | None:
        # Only the first in this process's queue asks the database.
        if (ticket := await self._queues.enter(key, wait)) is None:
            return None
        lease = _DatabaseLease(self, key, ticket)

        def acquire(connection: StoreConnection) -> int | None:
            length = connection.acquire(key, lease.token, ceilings.lease_seconds)
            if length is not None:
                self._renewer.keep(lease)  # From here, as the loop may be blocked before it hears of it.
            elif wait:
                connection.queue_up(key, lease.token, _NEXT_SECONDS)
            return length

        try:
            pause = 0.002
            while (length := await self._connections.run(acquire)) is None and wait:
                await asyncio.sleep(pause * random.uniform(0.5, 1))
                pause = min(1.5 * pause, _LONGEST_POLL)
        except asyncio.CancelledError:
            await lease.release()
            raise
        except BaseException:
            lease.give_up()
            raise
        if length is None:
            lease.give_up()
            return None
        lease.length = length
        return lease

    async def append(self, key: str, records: Sequence[bytes], lease: Lease) -> None:
        await self._change(key, lease, records)

    async def delete(self, key: str, lease: Lease) -> None:
        await self._change(key, lease, None)

    async def _change(self, key: str, lease: Lease, records: Sequence[bytes] | None) -> None:
        if not isinstance(lease, _DatabaseLease):
            raise StoreError(LOST_LEASE)
        self._queues.check_first(key, lease.ticket)

        def change(connection: StoreConnection) -> bool:
            lease.outcome_unknown = True
            if records is None:
                done = connection.delete(key, lease.token)
            else:
                done = not records or connection.append(key, lease.token, position, records)
            if done:
                lease.length = 0 if records is None else position + len(records)
                lease.outcome_unknown = False
            return done

        # One write at a time, each at the length that it expects, which is what makes repeating one harmless.
        turn = await self._queues.enter(lease.token, wait=True)
        position = lease.length
        try:
            if lease.outcome_unknown:
                raise StoreError(LOST_LEASE)
            if not await self._connections.run(change):
                kind, _, service, *_ = key.split("/") + [""] * 2  # Not the scope or the id, which may name a person.
                _log.warning("%s: the lease on a %s log of %s was lost to another process.", self._name, kind, service)
                raise StoreError(LOST_LEASE)
        except StoreError:
            lease.outcome_unknown = True  # Also if it was the commit of a whole group that failed.
            raise
        finally:
            self._queues.leave(lease.token, turn)

    async def read(self, key: str, start: int = 0, stop: int | None = None) -> list[bytes]:
        return await self._connections.run(
            lambda connection: connection.read(key, start, _END if stop is None else stop)
        )

    async def keys(self, prefix: str, idle_seconds: float = 0) -> list[str]:
        return await self._connections.run(lambda connection: connection.keys(prefix, idle_seconds))

    async def newest(self, parent: str, limit: int, before: LogPlace | None = None) -> list[LogPlace]:
        return await self._connections.run(lambda connection: connection.newest(parent, limit, before or _NEVER))

    async def states(self, keys: Sequence[str]) -> list[LogState]:
        return await self._connections.run(lambda connection: connection.states(keys))

    async def held(self, prefix: str) -> list[str]:
        """The keys that someone holds, also those without records."""
        return await self._connections.run(lambda connection: connection.held(prefix))

    async def purge(self) -> None:
        await self._connections.run(lambda connection: connection.purge())


@dataclass(eq=False)
class _DatabaseLease:
    store: DatabaseStore
    key: str
    ticket: Ticket
    token: str = field(default_factory=lambda: os.urandom(12).hex())
    length: int = 0
    outcome_unknown: bool = False
    """A write failed, perhaps after it took effect, so `length` is not known and nothing more may be written."""

    async def wanted(self) -> bool:
        if self.store._queues.has_waiters(self.key):
            return True
        return await self.store._connections.run(lambda connection: connection.wanted(self.key))

    async def release(self) -> None:
        self.store._renewer.drop(self)
        try:
            with suppress(StoreError):  # What was written stays written, and the lease will run out by itself.
                await self.store._connections.run(
                    lambda connection: connection.release(self.key, self.token), patient=not self.outcome_unknown
                )
        finally:
            self.give_up()

    def give_up(self) -> None:
        self.store._renewer.drop(self)
        self.store._queues.leave(self.key, self.ticket)


class _Renewer:
    """A thread of its own, so that neither a blocked event loop nor a busy pool loses a lease."""

    def __init__(self, connections: Connections) -> None:
        self._connections = connections
        reset_now_and_after_fork(self)

    def reset(self) -> None:
        self._changed = threading.Condition()
        self._leases: dict[str, tuple[str, Ticket]] = {}
        self._period: float | None = None
        """None while the thread is not running."""

    def keep(self, lease: _DatabaseLease) -> None:
        with self._changed:
            self._leases[lease.token] = lease.key, lease.ticket
            if self._period is None:
                start_thread(self._serve, "aiservice-leases")
            elif self._period != ceilings.lease_seconds / _RENEWALS:
                self._changed.notify()
            self._period = ceilings.lease_seconds / _RENEWALS

    def drop(self, lease: _DatabaseLease) -> None:
        with self._changed:
            self._leases.pop(lease.token, None)

    def _serve(self) -> None:
        while True:
            with self._changed:
                self._changed.wait(self._period)
                if not (leases := dict(self._leases)):
                    self._period = None
                    return
            with suppress(
                StoreError
            ):  # If it goes on failing, others may take the keys, and the holders learn of that.
                self._connections.run_here(partial(self._renew, leases), time.monotonic() + ceilings.lease_seconds)

    def _renew(self, leases: dict[str, tuple[str, Ticket]], connection: StoreConnection) -> None:
        for token, (key, ticket) in leases.items():
            if ticket.get_loop().is_closed():  # Its holder will never run again.
                connection.release(key, token)
                self._leases.pop(token, None)
        connection.renew({token: key for token, (key, _) in leases.items()}, ceilings.lease_seconds)
