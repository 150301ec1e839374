"""Keeping a run's events in its own log, beside its steps.

These hold for every run that has such a log:

- Only the holder of the run's lease adds events, and it numbers them by their order. So there are no gaps.
- Readers are given only what is stored. So a number never stands for two events, whoever takes the run over.
- Each write of the journal carries the events so far. So a finished step has its events, also after a crash.
- An attempt that is refused, or that ends with its process, says nothing of an end.
"""

import asyncio
import logging
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager, suppress
from contextvars import Context
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from aiservice.core import events as e
from aiservice.core.errors import Cancelled, ResumeError, StoreError
from aiservice.core.events import Event, Origin
from aiservice.core.jsontext import JsonObject, decode, mended
from aiservice.core.messages import Message
from aiservice.core.model import Request
from aiservice.core.records import with_terms
from aiservice.core.store import Lease, LogState
from aiservice.core.threads import shielded, wake
from aiservice.core.usage import Usage, total
from aiservice.runtime.call import new_id
from aiservice.runtime.chunks import REPLAYED, OutputChunks, Partial, TextChunks
from aiservice.runtime.frames import Step
from aiservice.runtime.journal.records import CALL, EVENTS, OPEN, Ending, EventsRecord
from aiservice.runtime.journal.storage import sibling_key
from aiservice.runtime.runlog.cancelling import end_if_cancelled, is_cancelled
from aiservice.runtime.runlog.earlier import EarlierAttempts
from aiservice.runtime.runlog.entries import codecs_of, entry_of, value_entry, with_origins
from aiservice.runtime.runlog.watching import changed, watching
from aiservice.runtime.sync.bridge import quiet_loop
from aiservice.runtime.values import plain_data
from aiservice.stores.queues import Queues

if TYPE_CHECKING:
    from aiservice.runtime.context import RunContext
    from aiservice.runtime.journal.journal import Journal

T = TypeVar("T")

_log = logging.getLogger("aiservice")

_BATCH_SECONDS, _FOLLOWED_BATCH_SECONDS = 0.3, 0.08
_WATCH_SECONDS = 0.1
_HELD_BACK = "[Held back by a guardrail.]"

_writers = Queues()
"""One write at a time for each run, from whichever loop, so that its events are stored in their order."""
_flushes: set[asyncio.Task[None]] = set()


class Recorder:
    lease: Lease

    def __init__(self, run: "RunContext", journal: "Journal") -> None:
        assert run.call.runnable is not None
        self._run, self._journal, self._storage, self._key = run, journal, journal.storage, journal.key
        self._value, self._chunk = codecs_of(run.call.runnable)
        self._launch, self._earlier = run.call.options.launch, EarlierAttempts(journal.past)
        self._is_started = (journal.past.call["log"] == "started") if journal.past.call else self._launch is not None
        self._is_recorded, self._turn = journal.is_recorded, f"{id(self)}"
        self._entries: deque[tuple[Origin, JsonObject]] = deque()
        self._usages: deque[Usage] = deque()
        self._spent = [self._earlier.usage]
        self._snapshot: object = None
        """The newest `Partial`. Each holds all of the one before, so one is stored for each batch."""
        self._last: Event | None = None
        self.failure: BaseException | None = None
        self.is_cancelled = False
        self._gap = _FOLLOWED_BATCH_SECONDS if self._launch and self._launch.is_followed else _BATCH_SECONDS
        self._written, self._has_written, self._is_due, self._is_closed = time.monotonic(), False, False, False
        self._held = AsyncExitStack()

    async def begin(self, held: AsyncExitStack) -> AsyncExitStack:
        """Take over what holds the run's lease, which `close` then releases, and return that."""
        run, journal, storage = self._run, self._journal, self._storage
        self.lease = journal.lease or await held.enter_async_context(journal.holding(run))
        if journal.past.call is None and self.lease.length:
            raise ResumeError(f"The run cannot be recorded: another is stored as {run.id!r}. Use a new id.")
        if journal.past.call and await is_cancelled(storage, self._key):
            await end_if_cancelled(storage, self._key, self.lease)
            raise ResumeError(f"The run {run.id!r} was cancelled. Start it again, under another id.")
        if self._is_started:
            await self._note_as_open()
        self._held, journal.log, run.events.recorder = held.pop_all(), self, self
        if self._is_started:
            run.events.is_followed, run.events.chunks = True, run.events.chunks or run.call.chunks()
        self._is_due = True  # Not before the call's own record.
        self.put(self._earlier.opening(run))
        run.events.origin = run.origin._replace(step=self._earlier.step)
        if journal.past.call is None:
            await self._write_call()
        else:
            self._tell_launcher()
        self._is_due = False
        return self._held

    async def _note_as_open(self) -> None:
        run, key = self._run, sibling_key(self._key, "open")
        if not (self._journal.past.call and await self._storage.store.read(key, 0, 1)):
            memory_id = run.call.runnable.memory_id_in(run.call.arguments) if run.call.runnable else None
            await self._storage.put(
                key, OPEN.encode({"run_id": run.id, "memory_id": memory_id, "turn_id": run.call.options.turn_id})
            )

    async def _write_call(self) -> None:
        run, record = self._run, self._journal.call_record(self._run)
        record["log"], record["is_recorded"] = "started" if self._is_started else "recorded", self._is_recorded or None
        record["is_buffered"], record["untrusted"] = not self._journal.durable or None, sorted(run.untrusted) or None
        await self._append([with_terms(CALL.encode(record), self._storage.retain)], [])
        # Another process can go on only from the message as input guardrails leave it, which is the next write.
        if not (run.call.runnable and run.call.runnable.guards_its_message):
            self._tell_launcher()

    def _tell_launcher(self) -> None:
        if self._launch and self._launch.begun and not self._launch.begun.done():
            self._launch.count = self._earlier.count
            wake(self._launch.begun)

    async def unless_cancelled(self, work: Callable[["RunContext"], Awaitable[T]]) -> T:
        """Do the run's work until someone cancels it, from any process."""
        store, loop, stop = self._storage.store, asyncio.get_running_loop(), asyncio.timeout(None)

        def cancel() -> None:
            with suppress(RuntimeError):  # The work has just ended.
                stop.reschedule(0)

        def on_cancel(state: LogState | Exception) -> None:
            if isinstance(state, LogState) and state.length:
                self.is_cancelled = self._journal.is_over = True
                with suppress(RuntimeError):  # The loop has closed.
                    loop.call_soon_threadsafe(cancel)

        def on_reader(state: LogState | Exception) -> None:
            if isinstance(state, LogState) and state.length > 1 and self._gap != _FOLLOWED_BATCH_SECONDS:
                self._gap = _FOLLOWED_BATCH_SECONDS
                self._flush_when_due()

        try:
            with (
                watching(store, sibling_key(self._key, "cancel"), _WATCH_SECONDS, on_cancel),
                watching(store, sibling_key(self._key, "open"), _WATCH_SECONDS, on_reader),
            ):
                async with stop:
                    return await work(self._run)
        except TimeoutError:
            if not stop.expired():
                raise
        raise Cancelled

    # What the run gives it, from any thread.

    def put(self, events: Sequence[Event]) -> None:
        for event in events:
            kind = type(event)
            if kind in (e.ResponseEnd, e.PausedEvent, e.ErrorEvent) and len(event.path) == len(self._run.path):
                self._last = event
            elif not (self._earlier.count and event.group == "block" and f".{REPLAYED}" in vars(event).get("id", "")):
                self._add(event.origin, entry_of(event))
                if isinstance(event, e.UsageEvent):
                    self._usages.append(event.usage)

    def count(self, events: Sequence[e.UsageEvent]) -> None:
        self._usages += [event.usage for event in events]

    def put_chunks(self, chunks: list[Any]) -> None:
        """Readers make text from its deltas, and a whole value from the result."""
        for chunk in () if self._run.call.chunks in (TextChunks, OutputChunks) else chunks:
            if isinstance(chunk, Partial):
                self._snapshot = chunk
            else:
                self._add(self._run.origin, {"type": "output", **value_entry(chunk, self._chunk)})

    def put_request(self, run: "RunContext", request: Request) -> None:
        if not self._is_recorded or any(each.visibility for each in run.lineage()):
            return
        unshown = {*map(id, request.unshown)}
        messages = [
            replace(each, parts=Message.user(_HELD_BACK).parts) if id(each) in unshown else each
            for each in request.messages
        ]
        shown = replace(
            request, messages=messages, settings=request.settings | {"extra_body": None}
        )  # It may hold secrets.
        if body_of := getattr(request.provider, "body_of", None):
            body = decode(body_of(shown))
        else:
            body = plain_data({"messages": messages, "tools": [tool.name for tool in shown.tools], **shown.settings})
        self._add(run.origin, {"type": "request", "body": mended(body)})

    @contextmanager
    def timing(self, origin: Origin, name: str, step: Step) -> Iterator[None]:
        """Around work that has no events to say when it began and ended: a workflow's step, or a search."""
        span, state = {"type": "span", "name": name, "id": new_id()}, "failed"
        self._add(origin, {**span})
        try:
            yield
            state = "done"
        finally:
            self._add(origin, {**span, "state": "waiting" if step.halted else state})

    def _add(self, origin: Origin, entry: JsonObject) -> None:
        if not entry["type"].endswith("_delta"):
            entry["logged_at"] = time.time()
        self._entries.append((origin, entry))
        if not self._is_due:
            self._is_due = True
            quiet_loop().call_soon_threadsafe(self._flush_when_due, context=Context())

    # Writing.

    def _flush_when_due(self) -> None:
        loop = asyncio.get_running_loop()
        if self._is_closed:
            return
        if (seconds := self._written + self._gap - time.monotonic()) > 0.001:
            loop.call_later(seconds, self._flush_when_due)
            return
        self._is_due = False
        if self._entries and not self._may_be_refused:
            self._written = time.monotonic()
            _flushes.add(task := loop.create_task(self._flush()))
            task.add_done_callback(_flushes.discard)

    @property
    def _may_be_refused(self) -> bool:
        """A run that is refused is left as it was, so its events wait until it has done something."""
        return self._journal.past.call is not None and not (self._has_written or self._journal.has_acted)

    async def _flush(self) -> None:
        try:
            await self._append([], [])
        except StoreError as error:
            self._journal.stop_for(error)
        except Exception as error:  # Of a user's own store. The next write carries these events.
            _log.warning("Events of the run %s could not be stored yet: %s", self._run.id, type(error).__name__)

    async def append(self, records: list[bytes]) -> None:
        """Write records of the journal, after the events that came before them."""
        await self._append([], records)
        self._tell_launcher()

    async def _append(self, before: list[bytes], after: list[bytes], status: Ending | None = None) -> None:
        ticket = await _writers.enter(self._turn, wait=True)
        try:
            if self._is_closed and not (status or after):
                return
            self._add_snapshot()
            entries = [self._entries.popleft() for _ in range(len(self._entries))]
            usages = [self._usages.popleft() for _ in range(len(self._usages))]
            stored = with_origins(entries, outer=len(self._run.path) - 1)
            record = EventsRecord(type="events", entries=stored, usage=total(usages) if usages else None)
            record["status"], record["total"] = status, total(self._spent + usages) if status else None
            own = [with_terms(EVENTS.encode(record), self._storage.retain)] if entries or usages else []
            length, self._written, self._has_written = self.lease.length, time.monotonic(), True
            try:
                await self._storage.store.append(self._key, [*before, *own, *after], self.lease)
            finally:
                if self.lease.length == length:
                    self._entries.extendleft(reversed(entries))
                    self._usages += usages
                else:
                    self._spent += usages
        finally:
            _writers.leave(self._turn, ticket)
        changed(self._storage.store, self._key)

    def _add_snapshot(self) -> None:
        if snapshot := self._snapshot:
            self._snapshot = None
            self._entries.append((self._run.origin, {"type": "output", **value_entry(snapshot, self._chunk)}))

    async def close(self) -> None:
        """Write how the attempt has ended, and release the run."""
        storage, status = self._storage, self._ending()
        with shielded():
            try:
                async with self._held:
                    if status and self._last:
                        self._add_snapshot()  # Readers take the last entry for the end.
                        last = entry_of(self._last, self._value)
                        if status == "waiting" and isinstance(self.failure, ResumeError):
                            last["misfit"] = mended(str(self.failure))
                        self._entries.append((self._last.origin, last))
                    if self.lease.length and (status or not self._is_refused):
                        await self._append([], [], status)
                    self._is_closed = True
                    if self._is_started and (status or self._is_as_it_was or not self.lease.length):
                        await storage.put(sibling_key(self._key, "open"), None)
                if status == "waiting":  # Whoever cancelled it just now could not take the lease.
                    await end_if_cancelled(storage, self._key)
            except StoreError as error:
                _log.warning("The end of the run %s could not be stored: %s", self._run.id, error)
            finally:
                self._is_closed = True
                changed(storage.store, self._key)
                if self.lease.length:
                    self._tell_launcher()

    @property
    def _is_refused(self) -> bool:
        return isinstance(self.failure, ResumeError | StoreError) and self._may_be_refused

    @property
    def _is_as_it_was(self) -> bool:
        """The attempt was refused, and the run has the end that it had before."""
        past = self._journal.past
        return bool(past.status) and isinstance(self.failure, ResumeError) and not (past.is_queued or self._has_written)

    def _ending(self) -> Ending | None:
        """None if the run is left as it was, or for another process to take over."""
        failure, journal = self.failure, self._journal
        if failure is None:
            return "done"
        if journal.has_lost_store:
            return None
        if isinstance(failure, ResumeError) and self._may_be_refused:
            return None
        if self._is_started and _is_shutdown(failure):
            return None
        if journal.requests and self._run.step.halted and not journal.refusal:
            self._last = e.PausedEvent(list(journal.requests.values()), origin=self._run.origin)
            return "waiting"
        return "cancelled" if isinstance(failure, Cancelled | asyncio.CancelledError) else "failed"


def _is_shutdown(failure: BaseException) -> bool:
    """Users' code may raise these itself, and would do so again after a takeover."""
    if isinstance(failure, asyncio.CancelledError):
        return bool((task := asyncio.current_task()) and task.cancelling())
    if isinstance(failure, SystemExit):  # A signal's handler runs on the main thread.
        return threading.current_thread() is threading.main_thread()
    return not isinstance(failure, Exception | BaseExceptionGroup)
