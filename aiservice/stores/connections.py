"""Running a database's blocking calls: on threads, within a deadline, over connections that are made again."""

import asyncio
import atexit
import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar
from weakref import WeakSet

from aiservice.core.ceilings import ceilings
from aiservice.core.errors import StoreError
from aiservice.core.forking import never_finalise
from aiservice.core.store import LogPlace, LogState
from aiservice.core.threads import Workers, is_green, shielded, wake

T = TypeVar("T")

_FIRST_SHARE = 6


class StoreConnection(Protocol):
    """A database's side of `DatabaseStore`. Each operation is atomic, and harmless if it is repeated."""

    def acquire(self, key: str, token: str, seconds: float) -> int | None:
        """The log's length, or None if the lease is another's or is promised to another."""

    def queue_up(self, key: str, token: str, seconds: float) -> None:
        """Claim to be next, unless someone has."""

    def wanted(self, key: str) -> bool: ...

    def renew(self, leases: Mapping[str, str], seconds: float) -> None:
        """Renew all these keys, each under its token, in one round trip."""

    def set_timeout(self, seconds: float) -> None:
        """From now on, an operation that hears nothing for that long fails with a transient error."""

    def release(self, key: str, token: str) -> None: ...

    def append(self, key: str, token: str, position: int, records: Sequence[bytes]) -> bool:
        """False if the lease is lost. If the records are there already, they are not added again."""

    def delete(self, key: str, token: str) -> bool: ...

    def read(self, key: str, start: int, stop: int) -> list[bytes]: ...

    def keys(self, prefix: str, idle_seconds: float) -> list[str]: ...

    def held(self, prefix: str) -> list[str]: ...

    def newest(self, parent: str, limit: int, before: LogPlace) -> list[LogPlace]: ...

    def states(self, keys: Sequence[str]) -> list[LogState]: ...

    def purge(self) -> None:
        """Rid the database's files of what has been deleted, as far as a client can."""

    def close(self) -> None: ...


class Driver(Protocol):
    name: str
    """How errors name the database. It has no password."""
    secrets: Sequence[str]
    threads: int
    """With 1, its connections also have `one_transaction()`, a context in which operations commit together."""

    def connect(self) -> StoreConnection: ...

    def is_transient(self, error: Exception) -> bool:
        """Whether a new connection, now or soon, may do better."""


@dataclass(slots=True)
class _Errand:
    operation: Callable[[StoreConnection], Any]
    seconds: float
    deadline: float
    done: asyncio.Future[None]
    outcome: tuple[Any] | None = None
    has_begun: bool = False
    is_given_up: bool = False


class Connections:
    def __init__(self, driver: Driver, has_timeouts: bool = False) -> None:
        self._driver, self._has_timeouts = driver, has_timeouts
        self._last_answer = 0.0
        self._idle: dict[int, list[StoreConnection]] = {}
        self._has_connected = False
        self._reset()
        _all.add(self)

    def _reset(self) -> None:
        self._workers = Workers(self._driver.threads, "aiservice-store")
        self._alone = threading.Lock() if self._driver.threads == 1 else None
        self._busy: WeakSet[asyncio.AbstractEventLoop] = WeakSet()
        self._gathering: dict[asyncio.AbstractEventLoop, list[_Errand]] = {}

    async def run(self, operation: Callable[[StoreConnection], T], patient: bool = True) -> T:
        """A cancellation waits for the operation, so that no write or lease is left in doubt."""
        loop, seconds = asyncio.get_running_loop(), ceilings.store_operation_seconds if patient else 1
        errand = _Errand(operation, seconds, time.monotonic() + seconds, loop.create_future())
        if self._alone and patient and loop in self._busy:
            self._gathering.setdefault(loop, []).append(errand)
        else:
            self._send([errand], loop)
        try:
            await errand.done
        except asyncio.CancelledError:
            with shielded():
                errand.done = loop.create_future()
                while not (errand.outcome or time.monotonic() > self._deadline(errand)):
                    with suppress(asyncio.CancelledError):
                        await asyncio.wait([errand.done], timeout=self._deadline(errand) - time.monotonic())
            errand.is_given_up = True
            raise
        result: T | StoreError = errand.outcome[0] if errand.outcome else self._late()
        if isinstance(result, StoreError):
            raise result
        return result

    def _deadline(self, errand: _Errand) -> float:
        """The time in the queue does not count while the database is answering those ahead."""
        if not (errand.has_begun or errand.is_given_up):
            errand.deadline = max(errand.deadline, self._last_answer + errand.seconds)
        return errand.deadline

    def _send(self, group: list[_Errand], loop: asyncio.AbstractEventLoop) -> None:
        """Where there is one writer, the operations that come meanwhile go next, together, and share a sync to disk."""

        timer: asyncio.TimerHandle

        def wait() -> None:
            nonlocal timer
            left = max(map(self._deadline, group)) - time.monotonic()
            timer = loop.call_later(left + 0.5, wait) if left > 0 else loop.call_later(0, end)

        def work() -> None:
            self._run_group(group)
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(end)

        def end() -> None:
            if not timer.cancelled():
                timer.cancel()
                self._busy.discard(loop)
                for errand in group:
                    errand.is_given_up = True
                    wake(errand.done)
                if following := self._gathering.pop(loop, None):
                    self._send(following, loop)

        # A little late, so that a failure with a cause comes first.
        timer = loop.call_later(max(each.deadline for each in group) - time.monotonic() + 0.5, wait)
        self._busy.add(loop)
        self._workers.submit(work)

    def _run_group(self, group: list[_Errand]) -> None:
        due = [each for each in group if time.monotonic() < self._deadline(each)]
        for errand in due:
            errand.has_begun = True

        def together(connection: Any) -> list[object]:
            with connection.one_transaction():
                return [each.operation(connection) for each in due]

        if len(due) > 1:
            with suppress(Exception):  # Then each is tried by itself, and has its own outcome.
                for errand, result in zip(due, self._attempt(together), strict=True):
                    errand.outcome = (result,)
                return
        for errand in due:
            try:
                errand.outcome = (self.run_here(errand.operation, errand.deadline),)
            except StoreError as error:
                errand.outcome = (error,)

    def run_here(self, operation: Callable[[StoreConnection], T], deadline: float) -> T:
        failure, pause = None, 0.0
        while time.monotonic() + pause < deadline:
            if pause:
                time.sleep(pause)
            try:
                # A connection that hangs is replaced soon. If the database is only slow, the next try has the rest.
                return self._attempt(operation, (deadline - time.monotonic()) / (1 if failure else _FIRST_SHARE))
            except Exception as error:
                failure = self._failure(error)
                # A database that was never reached is more likely misnamed than restarting.
                if not (self._has_connected and self._driver.is_transient(error)):
                    break
            self.close()  # The others are as dead.
            pause = min(2 * pause + 0.02, 0.5)
        raise failure or self._late()

    def _attempt(self, operation: Callable[[StoreConnection], T], seconds: float = 0) -> T:
        # One of gevent's sockets works only on the thread that made it.
        idle = self._idle.setdefault(threading.get_native_id() if is_green() and not self._alone else 0, [])
        with self._alone or nullcontext():
            try:
                connection = idle.pop()
            except IndexError:
                connection = self._driver.connect()
                self._has_connected = True
            try:
                if self._has_timeouts and seconds:
                    connection.set_timeout(max(seconds, 0.01))
                result = operation(connection)
            except BaseException:
                connection.close()
                raise
            idle.append(connection)
            self._last_answer = time.monotonic()
            return result

    def _late(self) -> StoreError:
        limit = ceilings.store_operation_seconds
        return StoreError(
            f"{self._driver.name} did not answer in {limit:g} seconds (`ceilings.store_operation_seconds`)."
        )

    def _failure(self, error: Exception) -> StoreError:
        cause = " ".join(str(error).split()) or type(error).__name__
        for secret in self._driver.secrets:
            cause = cause.replace(secret, "***")
        return StoreError(f"{self._driver.name}: {cause}")

    def close(self) -> None:
        """Close the idle connections. Later operations make new ones."""
        for idle in list(self._idle.values()):
            with suppress(IndexError):
                while True:
                    idle.pop().close()

    def end(self) -> None:
        self._workers.stop()
        self.close()


_all: WeakSet[Connections] = WeakSet()
_held_over_fork: list[threading.Lock] = []


@atexit.register
def _close_all() -> None:
    """Their threads stay, as a call may still come."""
    for each in list(_all):
        each.close()


def _before_fork() -> None:
    # An open SQLite file must not cross a fork: the child would believe that it has the parent's locks.
    for each in list(_all):
        if each._alone:
            each._alone.acquire()
            _held_over_fork.append(each._alone)
        each.close()


def _after_fork_in_parent() -> None:
    while _held_over_fork:
        _held_over_fork.pop().release()


def _after_fork_in_child() -> None:
    _held_over_fork.clear()
    for each in _all:
        never_finalise([connection for idle in each._idle.values() for connection in idle])
        each._idle = {}
        each._reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork_in_parent, after_in_child=_after_fork_in_child)
