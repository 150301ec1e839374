"""Noticing that a log has grown or changed hands. One query serves all the watches that a process has on a store."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import Context
from typing import TypeAlias

from aiservice.core.forking import in_forked_child
from aiservice.core.store import LogState, Store
from aiservice.core.threads import wake
from aiservice.runtime.sync.bridge import quiet_loop
from aiservice.stores.listing import LONGEST_PAGE, states

Tell: TypeAlias = Callable[[LogState | Exception], None]

_KEYS_AT_FULL_RATE = 500

_pollers: dict[tuple[int, float], "_Poller"] = {}
_lock = threading.Lock()


@contextmanager
def watching(store: Store, key: str, seconds: float, tell: Tell) -> Iterator[None]:
    """Look at the log that often, and `tell` of each new state, or of the store's failure, on another thread."""
    with _lock:
        if (poller := _pollers.get((id(store), seconds))) is None:
            poller = _pollers[id(store), seconds] = _Poller(store, seconds)
        poller.watches.setdefault(key, {})[tell] = None
    try:
        yield
    finally:
        with _lock:
            del poller.watches[key][tell]
            if not poller.watches[key]:
                del poller.watches[key]


def changed(store: Store, key: str) -> None:
    """This process has changed the log, so its own watches need not wait for their next look."""
    for poller in list(_pollers.values()):
        if poller.store is store and key in poller.watches:
            poller.changed.add(key)
            wake(poller.sleep)


class _Poller:
    def __init__(self, store: Store, seconds: float) -> None:
        self.store, self._seconds, self._loop = store, seconds, quiet_loop()
        self.watches: dict[str, dict[Tell, LogState | None]] = {}
        """By key, with the state that each was last told."""
        self.changed: set[str] = set()
        self.sleep: asyncio.Future[None] = self._loop.create_future()
        self._loop.call_soon_threadsafe(self._start, context=Context())

    def _start(self) -> None:
        self._task = self._loop.create_task(self._poll())

    async def _poll(self) -> None:
        while True:
            due = self._loop.time() + self._seconds * max(1, len(self.watches) / _KEYS_AT_FULL_RATE)
            while self._loop.time() < due:
                self.sleep = self._loop.create_future()
                if not self.changed:
                    timer = self._loop.call_at(due, wake, self.sleep)
                    await self.sleep
                    timer.cancel()
                await self._look([self.changed.pop() for _ in range(len(self.changed))])
            with _lock:
                if not (keys := list(self.watches)):
                    del _pollers[id(self.store), self._seconds]
                    return
            await self._look(keys)

    async def _look(self, keys: list[str]) -> None:
        for start in range(0, len(keys), LONGEST_PAGE):
            page = keys[start : start + LONGEST_PAGE]
            try:
                found: list[LogState | Exception] = [*await states(self.store, page)]
            except Exception as error:
                found = [error] * len(page)
            with _lock:
                for key, state in zip(page, found, strict=True):
                    for tell, told in (watches := self.watches.get(key, {})).items():
                        if state != told:
                            watches[tell] = None if isinstance(state, Exception) else state
                            tell(state)


def _after_fork() -> None:
    global _lock
    _lock = threading.Lock()
    _pollers.clear()


in_forked_child(_after_fork)
