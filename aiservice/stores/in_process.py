"""The default store, which lives as long as the process."""

import time
from bisect import bisect_left, insort
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from aiservice.core.store import Lease, LogPlace, LogState, parent_of
from aiservice.stores.queues import Queues, Ticket


class InProcessStore:
    def __init__(self) -> None:
        self._logs: dict[str, list[bytes]] = {}
        self._written: dict[str, float] = {}
        self._by_parent: dict[str, set[str]] = {}
        """For each prefix that ends in a slash, its keys: a listing must not pass over all the others."""
        self._places: dict[str, list[LogPlace]] = {}
        """For each parent that has been listed, its keys in the order of their last writes."""
        self._queues = Queues()

    async def lease(self, key: str, wait: bool = True) -> Lease | None:
        ticket = await self._queues.enter(key, wait)
        return None if ticket is None else _LocalLease(self, key, ticket)

    async def append(self, key: str, records: Sequence[bytes], lease: Lease) -> None:
        with self._queues.lock:
            self._queues.check_first(key, getattr(lease, "ticket", None))
            if not records:
                return
            if key not in self._logs:
                for parent in _parents(key):
                    self._by_parent.setdefault(parent, set()).add(key)
            self._logs.setdefault(key, []).extend(records)
            self._move(key, time.time())

    async def read(self, key: str, start: int = 0, stop: int | None = None) -> list[bytes]:
        with self._queues.lock:
            return self._logs.get(key, [])[start:stop]

    async def delete(self, key: str, lease: Lease) -> None:
        with self._queues.lock:
            self._queues.check_first(key, getattr(lease, "ticket", None))
            if self._logs.pop(key, None):
                self._move(key, None)
                for parent in _parents(key):
                    self._by_parent[parent].remove(key)
                    if not self._by_parent[parent]:
                        del self._by_parent[parent]

    def _move(self, key: str, written: float | None) -> None:
        before, places = self._written.pop(key, None), self._places.get(parent_of(key)) if self._places else None
        if written is not None:
            self._written[key] = written
        if places is not None:
            if before is not None:
                del places[bisect_left(places, (before, key))]
            if written is not None:
                insort(places, (written, key))
            if not places:
                del self._places[parent_of(key)]

    async def newest(self, parent: str, limit: int, before: LogPlace | None = None) -> list[LogPlace]:
        with self._queues.lock:
            if parent not in self._places and (keys := self._by_parent.get(parent)):
                self._places[parent] = sorted((self._written[key], key) for key in keys if parent_of(key) == parent)
            places = self._places.get(parent, [])
            end = bisect_left(places, before) if before else len(places)
            return places[max(0, end - limit) : end][::-1]

    async def states(self, keys: Sequence[str]) -> list[LogState]:
        with self._queues.lock:
            logs, written = self._logs, self._written
            return [LogState(len(logs.get(key, ())), written.get(key, 0), self._queues.is_held(key)) for key in keys]

    async def held(self, prefix: str) -> list[str]:
        """The keys that someone holds, also those without records."""
        return [key for key in self._queues.held() if key.startswith(prefix)]

    async def keys(self, prefix: str, idle_seconds: float = 0) -> list[str]:
        latest = time.time() - idle_seconds if idle_seconds else float("inf")
        with self._queues.lock:
            near = self._by_parent.get(_parents(prefix)[-1], ())
            return sorted(key for key in near if key.startswith(prefix) and self._written[key] <= latest)


def _parents(key: str) -> list[str]:
    return [*accumulate((f"{part}/" for part in key.split("/")[:-1]), initial="")]


@dataclass(frozen=True, slots=True)
class _LocalLease:
    store: InProcessStore
    key: str
    ticket: Ticket

    @property
    def length(self) -> int:
        return len(self.store._logs.get(self.key, ()))

    async def wanted(self) -> bool:
        return self.store._queues.has_waiters(self.key)

    async def release(self) -> None:
        self.store._queues.leave(self.key, self.ticket)
