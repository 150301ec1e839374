"""A finished node's record, a stored run's history, and new runs that begin as an old one did."""

import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from aiservice.core.errors import ResumeError, StoreError
from aiservice.core.records import with_terms
from aiservice.flow.compiler import CompiledGraph
from aiservice.flow.nodes import START, Node
from aiservice.flow.state import loaded, state_key
from aiservice.runtime.chunks import joined
from aiservice.runtime.codec import Codec
from aiservice.runtime.frames import Step
from aiservice.runtime.journal.leases import holding
from aiservice.runtime.journal.records import CALL, CLASSES, HEADING, VALUE_STEP, StepFormat, ValueRecord
from aiservice.runtime.journal.steps import encode_step
from aiservice.runtime.journal.stored_run import StoredRun
from aiservice.runtime.values import MISSING


@dataclass(frozen=True)
class Checkpoint:
    """A node that has finished. Step 0 is START, with the input."""

    step: int
    node: str
    value: Any
    state: Any
    at: datetime = field(compare=False)


class NodeRecord(ValueRecord, total=False):
    shape: str
    flow: str
    """The base key of its flow. An item of an `each` has none."""
    seconds: float
    chunks: list[Any]
    end: int
    """How many items an `each` had."""


NODE_STEP = StepFormat(NodeRecord)


@dataclass(slots=True)
class FinishedNode:
    """A finished node, or item of an `each`. Most runs are never written, so its record is made only when needed."""

    node: Node
    key: str
    flow: str | None
    """None for an item."""
    seconds: float
    costly: Step | None
    """Its step, if that has usage or sources to store."""
    value: Any
    chunks: list[Any] | None

    def __call__(self) -> bytes:
        node = self.node
        record = NodeRecord(name=node.name, shape=node.shape)
        if self.flow:
            record["flow"], record["seconds"] = self.flow, round(self.seconds, 6)
        if node.each and self.flow:  # Its items have records of their own, with their usage.
            record["end"] = self.value
            return encode_step(NODE_STEP, self.key, record)
        if self.chunks is not None:
            record["chunks"] = node.codecs["chunks"].dump(self.chunks)
        elif node.name != START:
            record["value"] = node.codecs["value"].dump(self.value)
        return encode_step(NODE_STEP, self.key, record, self.costly)


def base_step(run_key: str) -> Step:
    """A run's nodes have this in their keys. In a fork, its record names the first run's, so that all keys hold."""
    return Step(run_key).child("flow")


class History:
    def __init__(self, plan: CompiledGraph, stored: StoredRun) -> None:
        if stored.call is None:
            name, run_id = stored.storage.name, stored.run_id
            raise ResumeError(f"{name} has no run {run_id!r}. A run is stored under options(run_id=...).")
        self._plan, self._stored, self._call = plan, stored, stored.call
        steps = (NODE_STEP.decode(data) for data in stored.records if HEADING.decode(data)["type"] == "step")
        self._steps = [step for step in steps if "name" in step]
        own = base_step(stored.key).key
        self._base: str = fork["value"] if (fork := stored.step(VALUE_STEP, own)) else own
        self._state = Codec(plan.state, "The state")
        self._marks: list[tuple[int, NodeRecord | None]] = []
        """Each checkpoint's position among the steps, and the state's record then."""
        state = None
        for position, step in enumerate(self._steps):
            if step["key"] == state_key(self._base):
                state = step
            elif step.get("flow") == self._base:
                self._marks.append((position, state))

    def checkpoints(self) -> list[Checkpoint]:
        found = []
        for number, (position, state) in enumerate(self._marks):
            entry = self._steps[position]
            value = loaded(self._state, state["value"]) if state and "value" in state else None
            found.append(
                Checkpoint(number, entry["name"], self._value(entry), value, datetime.fromtimestamp(entry["at"], UTC))
            )
        return found

    def _value(self, entry: NodeRecord | None) -> Any:
        if entry is None:
            raise StoreError("A record of a run is missing. Restore the store from a backup, or forget() the run.")
        if (node := self._plan.nodes.get(entry["name"])) is None:
            raise ResumeError(f"The run has a node {entry['name']!r}, and this graph has none.")
        if "end" in entry:
            whole = Step(entry["key"])
            return [self._value(self._stored.step(NODE_STEP, whole.child("item").key)) for _ in range(entry["end"])]
        if "chunks" in entry:
            return joined(loaded(node.codecs["chunks"], entry["chunks"]), node.function.chunk)
        data = self._call["arguments"].get("input") if node.name == START else entry.get("value")
        return None if data is None else loaded(node.codecs["value"], data)

    async def fork(self, step: int, run_id: str, value: Any, state: Any) -> None:
        if not isinstance(step, int) or not -len(self._marks) <= step < len(self._marks):
            raise ResumeError(f"The run has the steps 0 to {len(self._marks) - 1}, not {step!r}. See history().")
        position, stored_state = self._marks[step]
        # Of nodes that had not finished by then, nothing is kept but the finished nodes of their subgraphs.
        *kept, last = self._steps[: position + 1]
        if value is not MISSING:
            node = self._plan.nodes[last["name"]]
            if node.name == START or node.each or node.merge:
                raise ResumeError(
                    f"The value of step {step} cannot be replaced. Fork from the step before or after it."
                )
            last = {**last, "value": node.codecs["value"].dump(value)}
            last.pop("chunks", None)
        if state is not MISSING:
            kept.append(
                {"type": "step", "key": state_key(self._base), "name": "state", "value": self._state.dump(state)}
            )
        elif stored_state and "value" not in stored_state:
            raise ResumeError(
                f"The state at step {step} was not stored, as the run had no run_id until it paused. Pass state=."
            )
        storage = self._stored.storage
        key, call = storage.key("run", self._stored.scope, run_id), self._call.copy()
        call["run_id"], call["at"] = run_id, time.time()
        call["log"] = call["is_buffered"] = call["is_placed"] = None  # The events are those of the other run.
        origin = encode_step(VALUE_STEP, base_step(key).key, ValueRecord(value=self._base))
        async with holding(storage.store, key, f"a run of {storage.name}") as lease:
            if lease.length:
                raise ResumeError(f"There is already a run {run_id!r}. Use another id, or forget() it.")
            classes = CLASSES.encode({"type": "classes", "classes": {**self._stored.classes}})
            records = [
                CALL.encode(call),
                classes,
                *map(NODE_STEP.encode, (*kept, last)),
                with_terms(origin, storage.retain),
            ]
            await storage.store.append(key, records, lease)
