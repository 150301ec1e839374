"""A run's log as the rows of a timeline, over all its attempts.

The clock stands still while nobody works on the run, so a day's wait for an approver is one row without a length.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from aiservice.core.events import Origin
from aiservice.core.jsontext import JsonObject
from aiservice.core.usage import Usage
from aiservice.runtime.journal.records import EventsRecord
from aiservice.runtime.runlog.entries import adapter, origins_in
from aiservice.serve.http.wire import usage_json

Kind: TypeAlias = Literal["run", "model", "tool", "node", "step", "approval", "question", "restart"]
State: TypeAlias = Literal["running", "done", "failed", "denied", "stopped", "waiting", "paused"]
"""A row is `waiting` while its run is, and `paused` once that has gone on."""


@dataclass(eq=False)
class _Row:
    kind: Kind
    name: str
    start: float
    end: float | None = None
    state: State = "running"
    usage: Usage | None = None
    waited: float | None = None
    children: list["_Row"] = field(default_factory=list)
    open: dict[tuple[Kind, str], list["_Row"]] = field(default_factory=dict)
    """Of a run: the rows directly in it that have not ended, by kind and by name or id."""


def timeline(name: str, records: Iterable[EventsRecord], now: float | None) -> list[JsonObject]:
    """`now` is given while a process works on the run."""
    reader = _Reader(name)
    for record in records:
        reader.read(record)
    if now is None:
        reader.stop_open_rows()
    return [*_flat(reader.root, 0, max(reader.clock, reader.time_of(now) if now else 0))]


def _flat(row: _Row, depth: int, now: float) -> Iterator[JsonObject]:
    yield {
        "kind": row.kind,
        "name": row.name,
        "depth": depth,
        "state": row.state,
        "start": row.start,
        "seconds": (now if row.end is None else row.end) - row.start,
        "waited": row.waited,
        "usage": row.usage and usage_json(row.usage),
    }
    is_wrapper = [(each.kind, each.name) for each in row.children] == [("run", row.name)]
    for child in row.children[0].children if is_wrapper else row.children:
        yield from _flat(child, depth + 1, now)


class _Reader:
    def __init__(self, name: str) -> None:
        self.root, self.clock = _Row("run", name, 0), 0.0
        self._zero: float | None = None
        """The time at which the clock would have been 0 if it had never stood still."""
        self._is_idle = self._is_replay = False
        self._runs: dict[str, tuple[_Row, _Row]] = {}
        """The nested runs under way by id, each with the row that it is in."""
        self._at_path: dict[tuple[str, ...], dict[str, _Row]] = {}
        self._waiting: list[_Row] = []
        self._just_failed: list[_Row] = []
        """A cancellation ends all that is under way as a failure would, and only the run's end tells them apart."""

    def time_of(self, at: float) -> float:
        return 0 if self._zero is None else at - self._zero

    def read(self, record: EventsRecord) -> None:
        entries = [*origins_in(record["entries"])]
        began = next((entry["logged_at"] for _, entry in entries if "logged_at" in entry), record["at"])
        self._zero = began if self._zero is None else self._zero
        is_takeover = any(entry.get("is_takeover") for _, entry in entries)
        if entries and (self._is_idle or is_takeover):
            self._go_on(max(0, self.time_of(began) - self.clock), is_takeover)
        for origin, entry in entries:
            if "logged_at" in entry or (record.get("status") and entry is entries[-1][1]):
                self.clock = max(self.clock, self.time_of(entry.get("logged_at", record["at"])))
                self._see(origin, entry)
        self.clock = max(self.clock, self.time_of(record["at"]) if entries else 0)
        self._is_idle |= bool(record.get("status"))

    def _go_on(self, waited: float, is_takeover: bool) -> None:
        assert self._zero is not None
        self._zero += waited
        if is_takeover:
            self.stop_open_rows()
            self.root.children.append(_Row("restart", "", self.clock, self.clock, "done", waited=waited))
        for row in self._waiting:
            row.state, row.waited = "paused", waited if row.kind in ("approval", "question") else None
        self.root.end, self.root.state = None, "running"
        self._waiting, self._is_idle, self._is_replay = [], False, True

    def stop_open_rows(self) -> None:
        for run in (self.root, *(row for row, _ in self._runs.values())):
            for row in (run, *(row for rows in run.open.values() for row in rows)):
                if row.end is None:
                    row.end, row.state = self.clock, "stopped"
            run.open.clear()
        self._runs, self._at_path = {}, {}

    def _see(self, origin: Origin, entry: JsonObject) -> None:
        run = self._runs[origin.run_id][0] if origin.run_id in self._runs else self.root
        match entry:
            case {"type": "response_start"} if len(origin.path) > 1:
                self._begin_run(origin)
            case {"type": "response_end" | "paused" | "error"}:
                self._end_run(origin, entry)
            case {"type": "step_start"}:
                self._begin(run, "model", "", origin.meta.get("model", ""))
            case {"type": "usage", "usage": usage}:
                for row in run.open.get(("model", ""), ()):
                    used = adapter(Usage).validate_python(usage)
                    row.usage = row.usage + used if row.usage else used
            case {"type": "step_end", "finish_reason": reason}:
                self._end(run, "model", "", "failed" if reason == "error" else "done")
            case {"type": "tool_start", "call": call}:
                self._begin(run, "tool", call["key"], call["name"])
            case {"type": "tool_result", "call": call, "message": message}:
                self._end(run, "tool", call["key"], entry.get("held") or ("failed" if message["is_error"] else "done"))
            case {"type": "node_start", "node": node}:
                self._begin(run, "node", node, node)
            case {"type": "node_end", "node": node}:
                self._end(run, "node", node, "waiting" if entry["paused"] else "failed" if entry["failed"] else "done")
            case {"type": "span", "id": id, "state": state}:
                self._end(run, "step", id, state)
            case {"type": "span", "id": id, "name": name}:
                self._begin(run, "step", id, name)

    def _begin(self, run: _Row, kind: Kind, key: str, name: str) -> None:
        run.children.append(row := _Row(kind, name, self.clock))
        run.open.setdefault((kind, key), []).append(row)
        self._just_failed = []

    def _end(self, run: _Row, kind: Kind, key: str, state: State) -> None:
        if rows := run.open.get((kind, key)):
            self._close(rows.pop(0), state)
            if not rows:
                del run.open[kind, key]

    def _close(self, row: _Row, state: State) -> None:
        row.end, row.state = self.clock, state
        self._waiting += [row] * (state == "waiting")
        self._just_failed += [row] * (state == "failed")

    def _begin_run(self, origin: Origin) -> None:
        """It goes into the tool, node or step that called it if only one can have, and otherwise beside those."""
        around, name = self.root, origin.path[-1]
        for length in range(len(origin.path) - 1, 1, -1):
            if len(runs := self._at_path.get(origin.path[:length], {})) == 1:
                [around] = runs.values()
                break
        callers = around.open.get(("node", name)) or (next(iter(around.open.values())) if len(around.open) == 1 else [])
        parent = callers[0] if len(callers) == 1 else around
        parent.children.append(row := _Row("run", name, self.clock))
        self._runs[origin.run_id] = row, parent
        self._at_path.setdefault(origin.path, {})[origin.run_id] = row

    def _end_run(self, origin: Origin, entry: JsonObject) -> None:
        state: State = "done" if entry["type"] == "response_end" else "waiting" if "requests" in entry else "failed"
        if origin.run_id in self._runs:
            row, parent = self._runs.pop(origin.run_id)
            del self._at_path[origin.path][origin.run_id]
            self._close(row, state)
            if self._is_replay and state == "done" and not row.children:  # An earlier attempt did its work.
                parent.children.remove(row)
        elif len(origin.path) == 1:
            self._close(self.root, state)
            for request in entry.get("requests", ()):
                kind: Kind = "approval" if request["question"] is None else "question"
                self.root.children.append(asked := _Row(kind, request["question"] or request["tool"] or "", self.clock))
                self._close(asked, "waiting")
            ending = entry.get("error", {}).get("type")
            for row in self._just_failed if ending in ("Cancelled", "FlowDenied") else ():
                row.state = "stopped" if ending == "Cancelled" else "denied"
            self.stop_open_rows()
