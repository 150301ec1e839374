"""What earlier attempts have left in a run's log, and the events with which the next one goes on from there."""

import logging
from bisect import bisect_left
from typing import TYPE_CHECKING

from aiservice.core import events as e
from aiservice.core.errors import AiServiceError
from aiservice.core.events import Event, Origin
from aiservice.core.jsontext import JsonObject
from aiservice.core.messages import Message
from aiservice.core.usage import Usage, total
from aiservice.runtime.journal.records import EVENTS, StepFormat, StepRecord
from aiservice.runtime.journal.stored_run import StoredRun
from aiservice.runtime.runlog.entries import NO_EVENTS, event_of, origins_in

if TYPE_CHECKING:
    from aiservice.runtime.context import RunContext

_log = logging.getLogger("aiservice")


class _ToldRecord(StepRecord):
    message: Message


_TOLD = StepFormat(_ToldRecord)


class EarlierAttempts:
    def __init__(self, stored: StoredRun) -> None:
        self._stored = stored
        self.count = self.step = self.takeovers = 0
        """Its events, its own model calls, and how often it was taken over since it last finished a step."""
        self._under_way: dict[str, Origin] = {}
        """By run id, the model call that has shown output and may not be in the journal."""
        self._tools: dict[str, tuple[Origin, JsonObject]] = {}
        """By key, the calls that have started and have no result."""
        usages, finished = list[Usage](), sorted(stored.finished.values())
        for position in stored.events:
            record = EVENTS.decode(stored.records[position])
            usages += filter(None, [record.get("usage")])
            for origin, entry in origins_in(record["entries"]):
                self._see(origin, entry, has_step_after=bisect_left(finished, position) < len(finished))
        self.usage = total(usages)

    def _see(self, origin: Origin, entry: JsonObject, has_step_after: bool) -> None:
        self.count += entry["type"] not in NO_EVENTS
        if origin.run_id == self._stored.run_id:
            self.step = max(self.step, origin.step)
        match entry:
            case {"type": "step_start"}:
                self._under_way[origin.run_id] = origin
            case {"type": "step_end"} if has_step_after and entry["finish_reason"] != "error":
                self._under_way.pop(origin.run_id, None)
            case {"type": "retry", "is_takeover": True}:
                self._under_way.pop(origin.run_id, None)
                self.takeovers = 0 if has_step_after else entry["attempt"]
            case {"type": "tool_start", "call": {"key": key}}:
                self._tools[key] = origin, entry
            case {"type": "tool_result", "call": {"key": key}}:
                self._tools.pop(key, None)

    def opening(self, run: "RunContext") -> list[Event]:
        """The events so far of a first attempt or a resume. A takeover has `retry` in place of `response_start`."""
        stored = self._stored
        if stored.status or not self.count:
            return run.events.log[:]
        _log.warning("The run %s of %s was abandoned, and is taken over.", run.id, run.call.name)
        events: list[Event] = []
        for key, (origin, entry) in self._tools.items():
            if told := stored.step(_TOLD, key):  # A result is emitted just after it is stored.
                events.append(e.ToolResult(vars(event_of(entry, origin))["call"], told["message"], origin=origin))
        error = AiServiceError("The process that worked on the run has ended, and another goes on with it.")
        self.step += not self._under_way  # Then it names a step that has no output, now or later.
        origins = self._under_way.values() or [run.origin._replace(step=self.step)]
        return [*events, *(e.Retry(error, self.takeovers + 1, is_takeover=True, origin=each) for each in origins)]
