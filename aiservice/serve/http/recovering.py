"""An app's care for started runs: taking over those of dead workers, and letting its own end before it does."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import Context
from weakref import ref

from aiservice.core.ceilings import ceilings
from aiservice.core.errors import StoreError
from aiservice.runtime.runlog.launching import Recovery, finish_started_runs
from aiservice.runtime.sync.threads import settle
from aiservice.serve.access import Binding
from aiservice.stores import InProcessStore

_log = logging.getLogger("aiservice")

_LOOKS_PER_LEASE = 10


class Recoverer:
    def __init__(self, binding: Binding) -> None:
        runnables = [each.runnable for each in binding.endpoints.values()]
        shared = [each for each in runnables if not isinstance(each.storage.store, InProcessStore)]
        self._recovery = Recovery(shared) if shared else None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._task: asyncio.Task[None] | None = None
        self._is_stopping = self._has_failed = False

    def keep_going(self) -> None:
        """Each request calls this, because an app that is mounted in another is not told of its start."""
        if self._recovery and not self._is_stopping and (self._loop is None or self._loop.is_closed()):
            self._loop = asyncio.get_running_loop()
            self._loop.call_soon(_look, ref(self), context=Context())

    @asynccontextmanager
    async def lifespan(self, app: object) -> AsyncIterator[None]:
        self._is_stopping = False
        self.keep_going()
        try:
            yield
        finally:
            self._is_stopping, self._loop = True, None
            if self._task:
                await settle([self._task])
            await finish_started_runs()

    def look(self) -> None:
        if self._recovery and self._loop is asyncio.get_running_loop():
            self._task = asyncio.create_task(self._take_over(self._recovery))

    async def _take_over(self, recovery: Recovery) -> None:
        try:
            await recovery.take_over()
            self._has_failed = False
        except StoreError as error:
            if not self._has_failed:
                _log.warning("The search for abandoned runs has failed, and is tried again: %s", error)
            self._has_failed = True
        finally:
            # Weakly, so that an app which has been dropped stops looking.
            asyncio.get_running_loop().call_later(ceilings.lease_seconds / _LOOKS_PER_LEASE, _look, ref(self))


def _look(recoverer: ref[Recoverer]) -> None:
    if alive := recoverer():
        alive.look()
