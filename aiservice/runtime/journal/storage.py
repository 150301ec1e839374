"""Where the runs of a service, a flow or a workflow are stored: their keys, their indexes and their expiry."""

import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from aiservice.core.errors import DefinitionError, StoreError
from aiservice.core.ids import Scope, Session
from aiservice.core.pauses import PausedRun
from aiservice.core.records import ANY_RECORD, Record, is_expired, with_terms
from aiservice.core.store import Lease, Store, store_key
from aiservice.runtime.journal.leases import holding
from aiservice.runtime.journal.records import CALL, HEADING, PAUSE, WAITING
from aiservice.stores.listing import states

_SWEPT_AT_ONCE = 20


@dataclass(eq=False)
class RunStorage:
    store: Store
    name: str
    retain: float | None = None
    former: Sequence["RunStorage"] = ()
    """Where its runs were stored before it was renamed."""
    unstated: Mapping[str, float | None] | None = None
    """A service's terms for records that state none: each method's `retain` and, unnamed, that of conversations."""
    record: bool | None = None
    """Whether ordinary calls keep a log of their events. None leaves that to whoever serves them."""
    followers: list[Any] = field(default_factory=list)
    """Each is a `Follower` of its conversations."""
    _next_sweep: float = field(default=0, init=False)
    _expired: dict[str, list[str]] = field(default_factory=dict, init=False)

    def key(self, kind: str, scope: Scope, *rest: Session) -> str:
        return store_key(kind, scope, self.name, *rest)

    def terms_of(self, record: Record, method: str = "") -> float | None:
        return record.get("retain", self.retain if self.unstated is None else self.unstated.get(method)) or None

    def has_expired(self, record: Record, method: str = "") -> bool:
        """Whether the log that ends in this record has. A run's also needs the name of its method."""
        return is_expired(record, self.terms_of(record, method))

    async def waiting(self, prefix: str) -> list[PausedRun]:
        """The waiting runs come from an index of their own, so that finished runs cost nothing."""
        records = [record for key in await self.store.keys(prefix) for record in await self.store.read(key, -1)]
        runs = [
            PausedRun(
                each["run_id"],
                each["name"],
                datetime.fromtimestamp(each["created"], UTC),
                each["requests"],
                each.get("memory_id"),
            )
            for each in map(WAITING.decode, records)
            if not self.has_expired(each, each["name"])
        ]
        return sorted(runs, key=lambda run: run.created)

    async def put(self, key: str, record: bytes | None) -> None:
        """Add a record to a log that nobody holds for long or, with None, delete the log."""
        async with holding(self.store, key, f"a record of {self.name}") as lease:
            if record is None:
                await self.store.delete(key, lease)
            else:
                await self.store.append(key, [with_terms(record, self.retain)], lease)

    async def forget(self, scope: Scope, run_id: str) -> None:
        key = self.key("run", scope, run_id)
        async with holding(self.store, key, f"a run of {self.name}") as lease:
            await self.delete_run(key, lease)
        for former in self.former:
            await former.forget(scope, run_id)

    async def delete_run(self, key: str, lease: Lease) -> None:
        """The run's log goes last, because it names the other keys that a crash would leave behind."""
        await self.unlist(key)
        others = [sibling_key(key, kind) for kind in ("answers", "feedback", "open", "cancel")]
        for other, state in zip(others, await states(self.store, others), strict=True):
            if state.length or state.is_held:
                await self.put(other, None)
        await self.store.delete(key, lease)

    async def unlist(self, key: str) -> None:
        """Take the run out of the indexes of those that wait."""
        notices: set[str] = set()
        for record in await self.store.read(key):
            with suppress(StoreError):  # A corrupt run can be deleted too.
                if HEADING.decode(record)["type"] == "pause":
                    notices.update(PAUSE.decode(record)["notices"])
        for other in (*notices, sibling_key(key, "waiting")):
            await self.put(other, None)

    async def sweep(self, deleters: dict[str, Callable[[str, Lease], Awaitable[None]]]) -> None:
        """Now and then, delete a few of the expired logs of each kind, in any scope. It waits for none of them."""
        if self.retain is None or time.monotonic() < self._next_sweep:
            return
        self._next_sweep = time.monotonic() + min(self.retain / 10, 3600)
        with suppress(StoreError):  # The call that sweeps has its answer, and the next sweep tries again.
            for kind, delete in deleters.items():
                await self._sweep(kind, delete, self.retain)
        if any(self._expired.values()):
            self._next_sweep = 0

    async def _sweep(self, kind: str, delete: Callable[[str, Lease], Awaitable[None]], retain: float) -> None:
        if not self._expired.get(kind):
            found = await self.store.keys(store_key(kind), retain)
            self._expired[kind] = [key for key in found if key.split("/")[2] + "/" == store_key(self.name)]
        now, self._expired[kind] = self._expired[kind][:_SWEPT_AT_ONCE], self._expired[kind][_SWEPT_AT_ONCE:]
        for key in now:
            if lease := await self.store.lease(key, wait=False):
                try:
                    with suppress(StoreError):  # What cannot be read is left, and must not hold up the rest.
                        if lease.length and await self._is_due(kind, key):
                            await delete(key, lease)
                finally:
                    await lease.release()

    async def _is_due(self, kind: str, key: str) -> bool:
        """Another method, or another program with this name, may have written the log under other terms."""
        last = ANY_RECORD.decode((await self.store.read(key, -1))[0])
        is_old_run = kind == "run" and "retain" not in last
        return self.has_expired(last, CALL.decode((await self.store.read(key, 0, 1))[0])["name"] if is_old_run else "")


def sibling_key(key: str, kind: str) -> str:
    return store_key(kind) + key.partition("/")[2]


def seconds_to_retain(retain: timedelta | float | None, where: str) -> float | None:
    seconds = retain.total_seconds() if isinstance(retain, timedelta) else retain
    if seconds is not None and (not isinstance(seconds, int | float) or isinstance(seconds, bool) or seconds <= 0):
        raise DefinitionError(f"{where}: retain= takes a positive timedelta or number of seconds, not {retain!r}.")
    return seconds
