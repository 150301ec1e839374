"""Taking turns within one process, across its threads and event loops."""

import asyncio
import threading
from collections import deque
from typing import Any
from weakref import WeakSet

from aiservice.core.errors import StoreError
from aiservice.core.forking import in_forked_child
from aiservice.core.threads import wake

Ticket = asyncio.Future[None]

_WATCH_SECONDS = 1

LOST_LEASE = "The lease on this key is no longer held, so nothing was written. Another worker may have taken over."


class Queues:
    """A queue for each key, first come first served."""

    def __init__(self) -> None:
        reset_now_and_after_fork(self)

    def reset(self) -> None:
        self.lock = threading.RLock()
        self._queues: dict[str, deque[Ticket]] = {}

    async def enter(self, key: str, wait: bool) -> Ticket | None:
        ticket: Ticket = asyncio.get_running_loop().create_future()
        with self.lock:
            self._pass_over_dead(key)
            if key in self._queues and not wait:
                return None
            queue = self._queues.setdefault(key, deque())
            queue.append(ticket)
            if len(queue) == 1:
                return ticket
        timer: asyncio.TimerHandle

        def watch() -> None:
            nonlocal timer
            self._pass_over_dead(key)
            timer = ticket.get_loop().call_later(_WATCH_SECONDS, watch)

        try:
            watch()
            await ticket
        except BaseException:
            self.leave(key, ticket)
            raise
        finally:
            timer.cancel()
        return ticket

    def _pass_over_dead(self, key: str) -> None:
        """A holder whose event loop has been closed under it will never leave by itself."""
        with self.lock:
            if (queue := self._queues.get(key)) and queue[0].get_loop().is_closed():
                self.leave(key, queue[0])

    def leave(self, key: str, ticket: Ticket | None) -> None:
        with self.lock:
            queue = self._queues.get(key, deque())
            if ticket is None or ticket not in queue:
                return
            was_first = queue[0] is ticket
            queue.remove(ticket)
            while was_first and queue and not wake(queue[0]):
                queue.popleft()
            if not queue:
                del self._queues[key]

    def check_first(self, key: str, ticket: object) -> None:
        with self.lock:
            if key not in self._queues or self._queues[key][0] is not ticket:
                raise StoreError(LOST_LEASE)

    def held(self) -> list[str]:
        return list(self._queues)

    def is_held(self, key: str) -> bool:
        self._pass_over_dead(key)
        return key in self._queues

    def has_waiters(self, key: str) -> bool:
        return len(self._queues.get(key, ())) > 1


_resettable: WeakSet[Any] = WeakSet()


def reset_now_and_after_fork(holder: Any) -> None:
    """In a child, tickets and leases are the parent's, whose threads are not there to give them up."""
    holder.reset()
    _resettable.add(holder)


in_forked_child(lambda: [each.reset() for each in _resettable])
