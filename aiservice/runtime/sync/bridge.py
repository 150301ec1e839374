"""The event loops on which sync calls run."""

import asyncio
import atexit
import os
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from aiservice.core.forking import never_finalise
from aiservice.core.threads import new_loop, start_thread
from aiservice.runtime.sync.threads import tool_threads

T = TypeVar("T")

_LONGEST_HOLD = 2

_resume = threading.Event()
_loops: list[asyncio.AbstractEventLoop] = []
_quiet: list[asyncio.AbstractEventLoop] = []
_lock = threading.Lock()
_lookups: set[Future[Any]] = set()


class _LastingExecutor(ThreadPoolExecutor):
    """For looking up host names. The standard one takes no more work once the main thread has ended."""

    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()
        if function is socket.getaddrinfo:
            _lookups.add(future)
            future.add_done_callback(_lookups.discard)

        def work() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function(*args, **kwargs))
                except BaseException as error:
                    future.set_exception(error)

        tool_threads("executor").submit(work)
        return future


def bridge_loop() -> asyncio.AbstractEventLoop:
    """A daemon loop that this thread can wait for. A sync call made on one of them gets the next."""
    running = asyncio._get_running_loop()
    level = _loops.index(running) + 1 if running in _loops else 0
    if level >= len(_loops):
        with _lock:
            if level >= len(_loops):
                _loops.append(_started_loop())
    return _loops[level]


def quiet_loop() -> asyncio.AbstractEventLoop:
    """A daemon loop that runs no users' code, so it is never blocked while it holds what that code waits for."""
    if not _quiet:
        with _lock:
            if not _quiet:
                _quiet.append(_started_loop())
    return _quiet[0]


def _started_loop() -> asyncio.AbstractEventLoop:
    loop = new_loop()
    loop.set_default_executor(_LastingExecutor())
    start_thread(partial(_serve, loop), "aiservice-loop")
    return loop


def is_bridge(loop: asyncio.AbstractEventLoop | None) -> bool:
    return loop in _loops


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        # asyncio lets these out of any task, and other threads' calls still need the loop.
        with suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()


@atexit.register
def _close_connections() -> None:
    for loop in _loops:
        done = threading.Event()
        loop.call_soon_threadsafe(_shut_down, loop, done)
        done.wait(timeout=1)


def _shut_down(loop: asyncio.AbstractEventLoop, done: threading.Event) -> None:
    loop.create_task(loop.shutdown_asyncgens()).add_done_callback(lambda _: done.set())


def _before_fork() -> None:
    """Hold each loop between two callbacks. In the middle of an import, it would leave the child a lock for ever."""
    global _resume
    _resume = resume = threading.Event()
    for loop in (*_loops, *_quiet):
        if loop is not asyncio._get_running_loop():
            is_held = threading.Event()
            loop.call_soon_threadsafe(_hold, is_held, resume)
            is_held.wait(timeout=_LONGEST_HOLD)
    wait(_lookups.copy(), timeout=_LONGEST_HOLD / 2)  # So would the look-up of a host name, which holds libc's locks.


def _hold(is_held: threading.Event, resume: threading.Event) -> None:
    is_held.set()
    resume.wait(timeout=_LONGEST_HOLD)


def _after_fork() -> None:
    global _lock
    never_finalise([*_loops, *_quiet])
    _loops.clear()
    _quiet.clear()
    _lookups.clear()
    _lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=lambda: _resume.set(), after_in_child=_after_fork)
