"""The durable step: work that is done once, and whose record stands for it in every later attempt."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Generic, NoReturn, NotRequired

from aiservice.core.documents import Grounded, as_stored
from aiservice.core.usage import total
from aiservice.runtime.chunks import OutputChunks
from aiservice.runtime.codec import Codec, UnstorableError
from aiservice.runtime.context import RunContext
from aiservice.runtime.frames import Step
from aiservice.runtime.journal.journal import Journal, Unwritten
from aiservice.runtime.journal.records import VALUE_STEP, S, StepFormat, StepRecord, ValueRecord
from aiservice.runtime.values import snapshot


class _ChunksRecord(StepRecord):
    value: list[str]
    is_cut_off: NotRequired[bool]


_CHUNKS_STEP = StepFormat(_ChunksRecord)


class DurableStep(Generic[S]):
    """Either it has a `record` from an earlier attempt, or the caller does the work and calls `finish`.

    In a run without a journal there is never a record, and nothing is kept.
    """

    __slots__ = ("_format", "_journal", "record", "step")

    def __init__(self, run: RunContext, format: StepFormat[S], step: Step | str, is_optional: bool = False) -> None:
        """A name stands for the run's next step of that name. An optional step is one that the run may never take."""
        self.step = run.step.child(step) if isinstance(step, str) else step
        self._format, self._journal = format, run.journal
        self.record = recall(run, format, self.step, is_optional)

    async def do(self, work: Callable[[], Awaitable[S]]) -> S:
        if self.record is not None:
            return self.record
        if self._journal:
            self._journal.stop_if_check(self.step)
        await self.finish(fields := await work())
        return fields

    async def finish(self, fields: S | UnstorableError) -> None:
        if self._journal:
            await self._journal.record(self.unwritten(fields))

    def unwritten(self, fields: S | UnstorableError) -> Unwritten:
        """The record of the finished step. A step that has paused is not finished, even if its code caught that."""
        if self._journal:
            if self.step.halted:
                raise self._journal.interruption()
            self._journal.note(self.step)
        if isinstance(fields, UnstorableError):
            return partial(_refuse, fields)
        return partial(encode_step, self._format, self.step.key, fields, self.step)


def recall(run: RunContext, format: StepFormat[S], step: Step, is_optional: bool = False) -> S | None:
    """The record of a step that an earlier attempt finished. What the step used then counts for this attempt too."""
    record = run.journal.recall(format, step, is_optional) if run.journal else None
    if record and "usage" in record:
        run.count(record["usage"], step)
    if record and "grounded" in record:
        run.pass_up(record["grounded"], step.parent)
    return record


def encode_step(format: StepFormat[S], key: str, fields: S, step: Step | None = None) -> bytes:
    """With `step`, the record also has the usage and the sources of the runs within that step."""
    record: Any = {"type": "step", "key": key}
    if step and step.usages:
        record["usage"] = total(step.usages)
    if step and step.grounded:
        record["grounded"] = tuple(Grounded(each.answer, as_stored(each.hits)) for each in step.grounded)
    return format.encode(record | fields)


def dumped(codec: Codec, value: object) -> ValueRecord | UnstorableError:
    """A value that cannot be stored is an error only if its record comes to be written."""
    try:
        return {"value": codec.dump(value)}
    except UnstorableError as error:
        return error


def kept_value(run: RunContext, journal: Journal, codec: Codec, value: Any) -> Any:
    """The value that a nested call gave the first time. Reading its reply again may give another, as a new uuid."""
    step = DurableStep(run, VALUE_STEP, "value", is_optional=True)
    if step.record:
        return journal.loaded(codec, step.record.get("value"))
    if not journal.is_replay or run.step.position == math.inf:
        journal.buffer(partial(_encode_if_storable, step.step.key, codec, snapshot(value)))
    return value


async def with_kept_chunks(run: RunContext, journal: Journal, chunks: OutputChunks) -> Any:
    """The work of a stream that users' code reads. That code may act on each chunk, so a replay has the same ones."""
    step, events = DurableStep(run, _CHUNKS_STEP, "chunks", is_optional=True), run.events
    if step.record:
        events.chunks = None
        events.emit_output(step.record["value"])
        if step.record.get("is_cut_off"):
            await events.pace(backlog=0)
            raise journal.refuse(f"It had stopped reading {run.call.name}, and now reads on.")
        return await run.call.work(run)
    said: list[Any] = []
    events.said = said
    record = _ChunksRecord(value=said)
    try:
        value = await run.call.work(run)
    except asyncio.CancelledError:
        if not journal.requests:
            journal.buffer(step.unwritten({**record, "is_cut_off": True}))
        raise
    events.chunks = None
    events.emit_output(chunks.finish(value))
    journal.buffer(step.unwritten(record))
    return value


def _encode_if_storable(key: str, codec: Codec, value: object) -> bytes:
    fields = dumped(codec, value)
    return b"" if isinstance(fields, UnstorableError) else encode_step(VALUE_STEP, key, fields)


def _refuse(error: UnstorableError) -> NoReturn:
    raise error
