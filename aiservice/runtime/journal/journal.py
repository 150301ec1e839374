"""The journal of one attempt at a run and all that the run starts.

These hold for every journal:

- A run is resumed by calling it again. A step whose key has a record is not done again: its record is its outcome.
- A key says what the step is, and how many equal steps its parent had before it. It never says when the step ran.
- Only the holder of the run's lease writes to its log, and each write is all of its records or none.
- A run with an id is durable: each step is written before the code after it runs. Any other run buffers its records,
  and writes them only if it pauses.
- A tool that must not run twice has a `start` written before it runs. A `start` with no `step` or `halt` after it
  means that the outcome is unknown, and the tool is not run again.
- A pause halts its step and all the steps around it, and a halted step is never recorded as finished. The pause is
  written once every other step has ended or halted, so one pause has all the open requests.
- All new work passes `admit` first. None does once the code has taken another way, or a write has failed.
"""

import asyncio
import math
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar

from aiservice.core.ceilings import ceilings
from aiservice.core.errors import AiServiceError, Cancelled, Paused, ResumeError, StoreError
from aiservice.core.ids import Scope
from aiservice.core.pauses import PauseRequest
from aiservice.core.records import with_terms
from aiservice.core.store import Lease
from aiservice.core.threads import shielded, wake
from aiservice.core.usage import total
from aiservice.runtime.call import Call
from aiservice.runtime.codec import Codec, UnstorableError
from aiservice.runtime.frames import Step
from aiservice.runtime.journal.branches import ReplayOrder, outlasting_pause
from aiservice.runtime.journal.failures import error_of, failure_of
from aiservice.runtime.journal.identity import CallArguments
from aiservice.runtime.journal.leases import holding
from aiservice.runtime.journal.records import (
    ANSWERS,
    CALL,
    FAILED,
    HEADING,
    PAUSE,
    WAITING,
    CallRecord,
    Ending,
    FailedRecord,
    PauseRecord,
    S,
    StepFormat,
    Waiting,
)
from aiservice.runtime.journal.replay import Diverged, Replay, cancellation
from aiservice.runtime.journal.storage import RunStorage
from aiservice.runtime.journal.stored_run import StoredRun
from aiservice.runtime.sync.channel import run_sync
from aiservice.runtime.values import id_of

if TYPE_CHECKING:
    from aiservice.runtime.context import RunContext
    from aiservice.runtime.runlog.recorder import Recorder

T = TypeVar("T")
Unwritten: TypeAlias = Callable[[], bytes]
"""Encodes a record, or raises if it cannot be stored. Most runs are never written, and then neither matters."""


class Journal:
    def __init__(self, storage: RunStorage, scope: Scope, run_id: str, durable: bool, call: Call[Any]) -> None:
        self.storage, self.scope, self.run_id, self.durable = storage, scope, run_id, durable
        self.past = StoredRun(storage, scope, run_id)
        """What earlier attempts have stored."""
        self.key = self.past.key
        self.answers: dict[str, dict[str, Any]] = {}
        self.approvals: dict[str, str] = {}
        self.requests: dict[str, PauseRequest] = {}
        """The requests that this attempt leaves open."""
        self.notices: set[str] = set()
        """The keys that tell later turns of a conversation that the run has paused in it."""
        self.if_cancelled: dict[str, list[dict[str, Any]]] = {}
        """See `PauseRecord`."""
        self.misfits: dict[str, str] = {}
        """The answers that turned out not to fit, each with the reason."""
        self.is_over = False
        """The run has failed in a way that no resume can mend."""
        self.is_replay = False
        """An earlier attempt stored the run, and this one has had nothing to add."""
        self.is_check = call.options.is_check
        self.is_unchecked = False
        """A check has stopped before a step, a tool or a node that has stored steps of its own."""
        self.log: Recorder | None = None
        """Writes the run's events, if they are kept."""
        self._call = call
        self.must_admit = False
        """Whether `admit` has anything to do. For most runs it never has."""
        self.refusal: AiServiceError | None = None
        """Why the attempt may do no more. It holds even if users' code catches it."""
        self.unknown_tools: list[str] = []
        self._replay: Replay | None = None
        self._has_failures = False
        self.has_acted = False
        """An effect has been admitted, so it is too late for a refusal to leave the run as it was."""
        self._order: ReplayOrder | None = None
        self._unwritten: deque[Unwritten] = deque()
        self._lease: Lease | None = None
        self._active: set[object] = set()
        self._quiet: asyncio.Future[None] | None = None

    # Steps.

    def recall(self, format: StepFormat[S], step: Step, is_optional: bool = False) -> S | None:
        """The step's record, if an earlier attempt finished it. An optional step that has none leaves no work to do."""
        finished = self.past.finished
        if not finished or (is_optional and step.key not in finished):
            return None
        position = finished.get(step.key, math.inf)
        self.past.visited = max(self.past.visited, finished.get(step.key, 0))
        for each in step.lineage():
            each.position = max(each.position, position)
        return self.past.step(format, step.key)

    @property
    def replay(self) -> Replay:
        if self._replay is None:
            trusted = self._call.runnable.trusted_names if self._call.runnable else ()
            callers = [value for name, value in self._call.arguments.items() if name in trusted and id_of(value)]
            # Two threads may begin the first steps at once, and all claims have to go to one `Replay`.
            self._replay = vars(self).setdefault("_first_replay", Replay(self.past, self._unwritten.append, callers))
        return self._replay

    def begin(self, parent: Step, names: Sequence[str], arguments: CallArguments) -> Step:
        """A step or a call that users' code begins. `names` are its name, and any that it had before."""
        return self.replay.begin(parent, names, arguments)

    def question(self, parent: Step, text: str) -> Step:
        step = self.replay.begin(parent, ["ask"], text)
        with self._refusing():
            self.replay.question(step)
        return step

    async def admit(self, step: Step, is_effect: bool = True) -> None:
        """Wait until new work may begin in the step. A nested run is no effect: each of its own steps is admitted."""
        if self.must_admit:
            for seconds in self._pauses(step, is_effect, can_wait=True):
                await asyncio.sleep(seconds)
            if self._has_failures:  # The work may be what the code does instead, so it must never be done as well.
                self._has_failures = False
                await self.record()

    def admit_sync(self, step: Step) -> None:
        if self.must_admit:
            for seconds in self._pauses(step, True, can_wait=asyncio._get_running_loop() is None):
                time.sleep(seconds)
            if self._has_failures and self.durable:
                self._has_failures = False
                run_sync(lambda _: self.record())

    def _pauses(self, step: Step, is_effect: bool, can_wait: bool) -> Iterator[float]:
        with self._refusing():
            if not self.has_ended(step) and (is_effect or (self.replay.is_new(step) and not self.past.is_format_1)):
                for seconds in self.replay.pauses(step, can_wait):
                    if self.refusal:
                        break
                    yield seconds
        if is_effect and not self.has_ended(step):
            self.stop_if_check(step)
            self.has_acted = True

    @property
    def can_refuse(self) -> bool:
        return self.is_replay or (self.past.call is not None and not self.has_acted)

    def lingering(self, step: Step) -> Iterator[float]:
        """The sleeps by which a replayed step outlasts what it did before, so that a wait for it times out again."""
        if self.past.outlasted and (others := self.past.outlasted.get(step.key)) and step.parent:
            left, began = self.replay.unclaimed.get(step.parent.key, {}), time.monotonic()
            while (
                not (self.refusal or left.keys().isdisjoint(others))
                and time.monotonic() < began + ceilings.replay_seconds
            ):
                yield 0.005

    def has_ended(self, step: Step) -> bool:
        return step.key in self.past.finished or step.key in self.past.failed

    def stop_if_check(self, step: Step) -> None:
        if self.is_check:
            self.is_unchecked |= any(
                step.key in begun["within"] and not begun.get("is_question") for begun in self.past.begun.values()
            )
            step.halt()
            raise self.interruption()

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except Diverged as diverged:
            raise self.refuse(str(diverged)) from None
        if self.refusal:
            raise self.refusal

    def refuse(self, cause: str) -> AiServiceError:
        """End the attempt, because its code no longer does what the stored run did."""
        self.must_admit = True
        self.refusal = self.refusal or ResumeError(
            f"The run {self.run_id!r} would take another way than it did. {cause} It is left as it was. "
            "Resume it with the code that began it. A step, method, tool or workflow that was renamed needs was=, "
            "an argument that varies has to come from a step, and a question that was answered has to keep its words."
        )
        return self.refusal

    def loaded(self, codec: Codec, data: object) -> Any:
        try:
            return codec.load(data)
        except StoreError as error:
            raise self.refuse(str(error)) from None

    def note(self, step: Step) -> None:
        """Something in the step is about to be stored, so the steps that users' code began around it are too."""
        for each in step.lineage() if self._replay else ():
            note, each.note = each.note, None
            if note:
                note()

    def check_end(self, step: Step) -> None:
        if self.must_admit:
            with self._refusing():
                if self.can_refuse:
                    self.replay.check_end(step)

    def raise_stored_failure(self, step: Step) -> float | None:
        """If the step was cancelled instead, this returns the seconds after which it was."""
        if (position := self.past.failed.get(step.key)) is None:
            return None
        step.position, failed = position, FAILED.decode(self.past.records[position])
        if "error" not in failed:
            return failed.get("seconds", 0)
        raise error_of(failed["error"], self.refuse)

    async def branch(
        self,
        step: Step,
        work: Callable[[], Awaitable[T]],
        is_effect: bool,
        in_line: bool = False,
        is_awaited: bool = True,
    ) -> T:
        """Do an async step or a nested run, which may have others beside it."""
        with self.active(step, is_awaited):
            try:
                await self.admit(step, is_effect)
                if self.past.failed and (seconds := self.raise_stored_failure(step)) is not None:
                    with self._refusing():
                        await cancellation(seconds)
                value = await (work() if in_line else outlasting_pause(work, lambda: self.requests))
                for seconds in self.lingering(step):
                    await asyncio.sleep(seconds)
                return value
            finally:
                if self._order:
                    await self._order.wait(step.position)

    async def start(self, step: Step) -> None:
        """Say that a tool which must not run twice is about to run."""
        step.is_unrepeatable = True
        try:
            self.note(step)
            await self.record(_mark("start", step.key))
        except asyncio.CancelledError:
            with shielded(), suppress(StoreError):  # The write may have gone through, but the tool has not run.
                await self.unstart(step)
            raise

    async def unstart(self, step: Step) -> None:
        """Say that a tool which had started has paused or never begun, and may run again."""
        await self.record(_mark("halt", step.key))

    async def record(self, *records: Unwritten) -> None:
        """Write these after all that is buffered or, in a run that is not durable, buffer them."""
        if self._lease is None:
            self._unwritten += records
        else:
            await self._write(records, self._lease)

    def buffer(self, *records: Unwritten) -> None:
        """Keep records that may wait for the next write."""
        self._unwritten += records

    async def _write(self, records: Sequence[Unwritten], lease: Lease) -> None:
        earlier = []
        with suppress(IndexError):  # Other threads add to the buffer meanwhile.
            while True:
                earlier.append(self._unwritten.popleft())
        try:
            if encoded := [record for encode in (*earlier, *records) if (record := encode())]:
                self.is_replay, encoded[-1] = False, with_terms(encoded[-1], self.storage.retain)
                await (self.log.append(encoded) if self.log else self.storage.store.append(self.key, encoded, lease))
        except StoreError as error:
            self.stop_for(error)
            raise

    def stop_for(self, error: StoreError) -> None:
        """A write has failed, and later steps would run with no record of the earlier ones."""
        self.must_admit, self.refusal = True, self.refusal or error

    # Pauses.

    def ask(self, step: Step, request: PauseRequest) -> AiServiceError:
        """Leave a request open, and return what to raise."""
        self.requests[request.id] = request
        self.note(step)
        step.halt()
        return self.interruption()

    def interruption(self) -> AiServiceError:
        if not self.requests:
            return Cancelled(f"The run stopped at a safe point. To go on, resume {self.run_id!r}.", run_id=self.run_id)
        about = ", ".join(
            repr(each.question) if each.question else f"approval of {each.tool}" for each in self.requests.values()
        )
        message = f"The run {self.run_id!r} waits for: {about}. Answer with resume()."
        return Paused(message, run_id=self.run_id, requests=list(self.requests.values()))

    @contextmanager
    def active(self, step: Step, is_awaited: bool = False) -> Iterator[None]:
        """Around a step or a nested run. A pause waits for these, which `gather` would leave running."""
        self._active.add(ticket := object())
        began, code = time.monotonic(), step.parent.code if step.parent and step.branch else None
        last = code.last_of_makers(step.branch) if code else []
        try:
            yield
            if code and not self.is_replay:
                for later in [each for each in code.last_of_makers(step.branch) if each not in last]:
                    self.buffer(partial(HEADING.encode, {"type": "outlasted", "key": step.key, "other": later}))
        except BaseException as error:
            if step.parent and step.parent.code and not (step.halted or self.refusal or step.key in self.past.failed):
                failed = FailedRecord(type="failed", key=step.key)
                if isinstance(error, asyncio.CancelledError) and is_awaited and not self.requests:
                    failed["seconds"] = time.monotonic() - began
                elif isinstance(error, Exception) and not isinstance(error, Paused | Cancelled):
                    failed["error"] = failure_of(error)
                if len(failed) > 2 and step.key not in self.past.finished:
                    step.parent.code.failures.append((step.branch, partial(self._record_failure, step, failed)))
            raise
        finally:
            self._active.discard(ticket)
            if self._quiet:
                wake(self._quiet)

    def _record_failure(self, step: Step, failed: FailedRecord) -> None:
        self.note(step)
        self.buffer(partial(FAILED.encode, failed))
        self.must_admit = self._has_failures = True

    def skip(self, step: Step) -> None:
        """Have every replay pass over this step, and go straight to the next one that is equal to it."""
        self.buffer(_mark("retried", step.key))

    # The ends of an attempt, which `execute` calls for the run that owns the journal.

    async def open(self, run: "RunContext", held: AsyncExitStack) -> None:
        call, lease = run.call, None
        if self.storage.former:
            self.past = await StoredRun.find(self.storage, self.scope, self.run_id)
            self.storage, self.key, run.step.key = self.past.storage, self.past.key, self.past.key
            self.past = StoredRun(self.storage, self.scope, self.run_id)
        if self.is_check:
            await self.past.load()
        else:
            lease = await held.enter_async_context(self.holding(run))
            if lease.length and (await self.past.load()).has_expired():
                await self.storage.delete_run(self.key, lease)
                self.past = StoredRun(self.storage, self.scope, self.run_id)
        if self.past.call is None and call.options.resumes:
            raise ResumeError(f"The run {self.run_id!r} was deleted while it was being resumed.")
        if self.past.call is None and not self.keeps_log:
            self._unwritten.appendleft(partial(CALL.encode, self.call_record(run)))
        elif self.past.call and call.runnable and call.options.resumes is None:
            self.past.check_repeated(call.runnable, call.arguments)
            self.past.check_options(call.options)
        self._order = ReplayOrder() if self.past.finished else None
        if self.past.asked:
            self.answers = await self.past.answers()
        self._lease, self.unknown_tools, self.approvals = lease, [*self.past.unknown_tools], {**self.past.approvals}
        self.is_replay = self.must_admit = self.past.call is not None

    @property
    def keeps_log(self) -> bool:
        if self.past.call:
            return bool(self.past.call.get("log")) and self.past.status != "done" and not self.is_check
        return self._call.options.launch is not None or self.is_recorded

    @property
    def is_recorded(self) -> bool:
        if self.past.call:
            return bool(self.past.call.get("is_recorded"))
        return self._call.options.record if self.storage.record is None else self.storage.record

    @property
    def has_lost_store(self) -> bool:
        return isinstance(self.refusal, StoreError) and not isinstance(self.refusal, UnstorableError)

    @property
    def lease(self) -> Lease | None:
        return self._lease or (self.log.lease if self.log else None)

    async def complete(self, run: "RunContext") -> None:
        if not self.is_check:
            is_told = self.log or self.past.status == "done"
            await (self.record() if is_told else self.record(partial(_end, "done", run)))
            await self._list(run, None)

    async def end_early(self, run: "RunContext", status: Ending) -> None:
        """Say how an attempt without a log has ended. What is buffered stays unwritten, to be done again."""
        if self._lease and self._lease.length and not (self.log or self.has_lost_store or self.past.status == "done"):
            with shielded(), suppress(StoreError):
                record = with_terms(_end(status, run), self.storage.retain)
                await self.storage.store.append(self.key, [record], self._lease)

    async def fail(self, run: "RunContext", error: Exception) -> None:
        """The run stays listed, to be resumed. Requests that were answered wait no more, unless it was refused."""
        with suppress(StoreError):
            if isinstance(error, ResumeError) and self.can_refuse:
                if self.past.is_waiting and (new := run.call.options.resumes):
                    await self._take_back(new & {request.id for request in self.past.last_asked})
            elif not self.is_check:
                unanswered = [request for request in self.past.last_asked if request.id not in self.answers]
                await self._list(run, None if self.is_over else unanswered)
                await self.end_early(run, "failed")

    async def _take_back(self, answers: Iterable[str]) -> None:
        record = ANSWERS.encode({"answers": dict.fromkeys(answers)})
        await self.storage.put(self.storage.key("answers", self.scope, self.run_id), record)

    async def settle(self) -> None:
        """Wait until every step has ended or halted."""
        await asyncio.sleep(0)  # For branches that have been made but have not begun.
        while self._active:
            self._quiet = asyncio.get_running_loop().create_future()
            if self._active:
                await self._quiet
        if self.can_refuse and self._replay:
            with suppress(AiServiceError), self._refusing():
                self._replay.check_pause()

    async def suspend(self, run: "RunContext", held: AsyncExitStack) -> None:
        with shielded():
            lease = self.lease
            if lease is None:
                lease = await held.enter_async_context(self.holding(None))
                if lease.length:
                    raise ResumeError(f"The run cannot pause: another is stored as {self.run_id!r}. Use a new id.")
                self._unwritten.appendleft(partial(CALL.encode, self.call_record(run)))
            requests, notices = list(self.requests.values()), sorted(self.notices)
            pause = PauseRecord(type="pause", requests=requests, notices=notices, approvals=self.approvals)
            pause["if_cancelled"] = self.if_cancelled if self.log and self.if_cancelled else None
            await self._write([partial(PAUSE.encode, pause)], lease)
            await self._list(run, requests or None)
            if self.misfits:
                await self._take_back(self.misfits)
                reasons = " ".join(self.misfits.values())
                raise ResumeError(f"{reasons} The run {self.run_id!r} is still waiting.") from None

    def holding(self, run: "RunContext | None") -> AbstractAsyncContextManager[Lease]:
        launch = self._call.options.launch
        return holding(
            self.storage.store, self.key, f"a run of {self.storage.name}", run, launch.lease if launch else None
        )

    def call_record(self, run: "RunContext") -> CallRecord:
        assert run.call.record is not None
        return {**run.call.record(), "run_id": self.run_id}

    async def _list(self, run: "RunContext", requests: list[PauseRequest] | None) -> None:
        """Make the indexes say what the run waits for or, with None, that it does not wait."""
        if not (requests or self.past.asked):
            return
        index = self.storage.key("waiting", self.scope, self.run_id)
        current = set() if requests is None else {index, *self.notices}
        created = self.past.call["at"] if self.past.call else time.time()
        waiting = Waiting(run_id=self.run_id, name=run.call.name, requests=requests or [], created=created)
        if run.transcript.session is not None:
            waiting["memory_id"] = run.transcript.session
        for key in sorted({index, *self.past.notices, *current}):
            await self.storage.put(key, WAITING.encode(waiting) if key in current else None)


def _mark(type: Literal["start", "halt", "retried"], key: str) -> Unwritten:
    return partial(HEADING.encode, {"type": type, "key": key})


def _end(status: Ending, run: "RunContext") -> bytes:
    return HEADING.encode({"type": "end", "status": status, "total": total(run.transcript.usages)})
