"""One run of a flow: each ready node goes to a task or a thread, and its value along its edges.

These hold for every run:

- A visit is one run of a node. Its key comes from the path that led to it, so timing never changes what is replayed.
- A visit's value is recorded, with its change to the state, before any edge takes it. Its route is recorded too.
- `JoinTracker` alone says which visits are ready. Any thread may finish one, so nothing else here decides order.
- A visit that pauses stays unfinished, so the joins after it wait. All other branches run as far as they can.
- The first failure cancels every other visit, and is raised once they have ended.
- A line of sync nodes stays on one thread: the caller's if it is the only line and nobody reads the run's events.
"""

import asyncio
import math
from collections import deque
from collections.abc import Callable
from contextvars import copy_context
from enum import Enum
from functools import partial
from itertools import count
from typing import Any, Literal, TypeAlias

from aiservice.core.errors import Cancelled, DefinitionError, FlowDenied, LimitError, ResumeError, did_you_mean
from aiservice.core.events import NodeEnd, NodeStart, Route
from aiservice.core.usage import total
from aiservice.flow import breakpoints
from aiservice.flow.compiler import CompiledGraph
from aiservice.flow.fields import nested
from aiservice.flow.joins import JoinTracker, NodeVisit, order
from aiservice.flow.node_runner import NodeRunner
from aiservice.flow.node_tasks import NodeTasks, drive
from aiservice.flow.nodes import END, LISTS, START, Choice, Edge, NodeFunction, title
from aiservice.flow.pipes import Claim, Pipe
from aiservice.flow.state import State
from aiservice.flow.typecheck import element_of
from aiservice.runtime.codec import Codec
from aiservice.runtime.context import RunContext
from aiservice.runtime.frames import Step
from aiservice.runtime.journal.records import VALUE_STEP
from aiservice.runtime.journal.steps import DurableStep
from aiservice.runtime.values import MISSING, Withheld, snapshot
from aiservice.schema.signatures import item_of

Side: TypeAlias = Literal["loop", "caller", "worker"]

_QUICK = 32  # Nodes are quick if this many start while a worker is on its way.
_ROUTE = Codec(list[str], "A route")
_BREATH = 128  # After this many nodes that have not waited, the loop's other work is let in.


class Scheduler:
    def __init__(
        self,
        plan: CompiledGraph,
        run: RunContext,
        base: str,
        tasks: NodeTasks,
        state: State | None,
        watch: Callable[[str], None] | None,
    ) -> None:
        """With `watch`, which is told each node's name first, the flow is only a part of its run's work."""
        self._plan, self._run, self._node_tasks, self._watch = plan, run, tasks, watch
        self._runner = NodeRunner(run, base, tasks, state, self)
        self._joins, self._steps = JoinTracker(), count()
        self._for_workers: deque[NodeVisit] = deque()
        self._is_worker_coming, self._taken, self._was_denied = False, 0, False
        self._links = [each.events.channel for each in run.lineage() if each.events.channel]
        can_stream = (plan.ends_once or plan.names_output) and not (plan.ending or watch)
        self._streams_out = can_stream and self._run.events.chunks is not None
        self._input: Any = None
        self._streamed: NodeVisit | None = None
        self._only_streaming: set[NodeVisit] = set()

    async def run(self, input: Any) -> Any:
        if self._plan.input_readers and not isinstance(input, Withheld):
            self._input = snapshot(input)  # A resume has the input as it was, whatever a node has since done to it.
            for function, always_runs in self._plan.input_readers.items():
                if always_runs:  # A missing field is refused before any node has had its effect.
                    function.values_in(input)
        self._runner.check_finished(self._plan.nodes)
        self._hand_out([self._joins.visit(self._plan.nodes[START], {"value": input}, "", -1, {})], None)
        await self._node_tasks.finish()
        if self._run.step.halted:
            raise self._runner.journal.interruption()
        if not self._joins.ends:
            stops = "; and ".join(list(self._joins.stops)[-3:])
            self._runner.journal.is_over = self._run.owns_journal  # Resuming it would change nothing.
            kind = FlowDenied if self._was_denied else DefinitionError
            raise kind(f"The flow {self._run.call.name} ended without reaching END. It stopped {stops}.")
        value = self._plan.ending(self._run.transcript.state) if self._plan.ending else self._ends()
        first, *more = self._joins.ends
        is_given = self._streams_out if self._plan.names_output else self._streamed and not more
        if not (self._watch or is_given):
            self._run.events.emit_output(
                first.chunks[:] if self._streams_out and first.chunks is not None and not more else [value]
            )
        return value

    def _ends(self) -> Any:
        """The value that reached END or, if several nodes' did, a dict of them by name or by field."""
        values: dict[str, list[Any]] = {}
        for each in sorted(self._joins.ends, key=order):
            values.setdefault(each.edge.output_field or each.edge.source.name, []).append(each.value)
        declared = (edge.output_field or edge.source.name for edge in self._plan.nodes[END].inputs)
        names = [name for name in declared if name in values]
        result = {name: values[name][0] if len(values[name]) == 1 else values[name] for name in names}
        if self._plan.names_output:
            return nested(result)
        return result if len(result) > 1 or not self._plan.ends_once else result[names[0]]

    # Where visits run.

    def _hand_out(self, visits: list[NodeVisit], here: Side | None) -> NodeVisit | None:
        """Start the visits, but for one that this thread or task can go on with, which is returned."""
        run, mine = self._run, None
        # On its reader's thread, a node would hold its events back.
        is_alone = run.caller is not None and self._joins.unfinished == 1 and not run.events.readers
        if len(visits) > _BREATH:  # Not all at once, so that quick ones have ended before the rest take up memory.
            self._node_tasks.start(partial(self._hand_out_slowly, visits))
            return None
        for visit in visits:
            side: Side = "loop" if not visit.node.is_sync else "caller" if is_alone else "worker"
            if side == here and mine is None:
                mine = visit
            elif side == "loop":
                self._node_tasks.start(partial(self._async_line, visit))
            elif side == "caller":
                self._node_tasks.start(partial(run.in_thread, partial(self._sync_line, visit, side)))
            else:
                self._for_workers.append(visit)
        self._call_worker()
        return mine

    async def _hand_out_slowly(self, visits: list[NodeVisit]) -> None:
        while visits:
            self._hand_out(visits[:_BREATH], None)
            del visits[:_BREATH]
            await asyncio.sleep(0)

    def _call_worker(self) -> None:
        """Each worker calls the next. So quick nodes share a thread, and slow ones each get their own."""
        if self._for_workers and not self._is_worker_coming:
            self._is_worker_coming = True
            self._node_tasks.start(partial(self._run.in_thread, partial(self._worker, self._taken), worker=True))

    def _worker(self, taken_when_called: int) -> None:
        self._is_worker_coming = False
        if self._taken - taken_when_called > _QUICK:  # One more thread would only contend with those at work.
            self._call_worker()
            return
        while True:
            try:
                visit = self._for_workers.popleft()
            except IndexError:
                return
            self._taken += 1
            self._call_worker()
            self._sync_line(visit, "worker")

    def _sync_line(self, visit: NodeVisit | None, side: Side) -> None:
        try:
            while visit:
                visit = self._hand_out(copy_context().run(drive, self._do(visit)), side)
        except BaseException as error:
            self._node_tasks.fail(error)  # Now, or other threads would start more nodes until the loop hears of it.
            raise

    async def _async_line(self, visit: NodeVisit | None) -> None:
        while visit:
            if visit.depth % _BREATH == _BREATH - 1:
                await asyncio.sleep(0)
            visit = self._hand_out(await self._do(visit), "loop")

    # One visit.

    async def _do(self, visit: NodeVisit) -> list[NodeVisit]:
        """Returns the visits that are ready after it. One that pauses stays unfinished, so that joins wait for it."""
        node, runner = visit.node, self._runner
        self._node_tasks.check()
        if next(self._steps) > self._plan.max_steps:
            raise LimitError(
                f"The flow {self._run.call.name} is at {node.name} after max_steps={self._plan.max_steps} nodes. "
                "Raise max_steps, or see whether a cycle never ends."
            )
        if self._watch:
            self._watch(node.name)
        step = Step(f"{visit.trail}.{runner.base}", self._run.step)
        try:
            value = runner.recall(visit, step)
            if value is MISSING:
                value = await self._perform(visit, step)
            if value is not breakpoints.DENIED and (node.pauses_after or runner.journal.past.asked):
                value = await breakpoints.after(runner, visit, step, value)
            edges = [] if value is breakpoints.DENIED else node.outputs
            if edges and node.conditions:
                edges = await self._route(visit, step, value)
            values = [(edge, self._passed(visit, edge, value)) for edge in edges if edge not in visit.sent]
            for edge in visit.sent:
                if edge.field:  # Its reader has passed over the chunks that lack the field, which must not be all.
                    edge.carried(value, visit.chunks)
        except Exception as error:
            if not step.halted:
                runner.fail(error, node)
                raise
            self._let_go(visit, math.inf)  # What feeds it runs to its end, so that it is stored.
            return []
        self._let_go(visit, -math.inf)
        self._only_streaming.discard(visit)
        if value is breakpoints.DENIED:
            self._joins.deny(visit)
        if not edges:
            self._was_denied |= value is breakpoints.DENIED
            why = (
                f"which was denied{visit.denial and f' ({visit.denial})'}"
                if value is breakpoints.DENIED
                else "whose value no edge took"
            )
            self._joins.stopped(node, why if node.outputs else "from which no edge leads on")
        return self._joins.send(visit, values)

    async def _perform(self, visit: NodeVisit, step: Step) -> Any:
        run, runner, name = self._run, self._runner, visit.node.name
        if name == START:
            return await runner.begin(visit, step)
        if run.step.halted and not runner.journal.requests:  # Another branch has stopped at a safe point.
            raise runner.pause(step)
        if visit.node.function.from_input:
            visit.inputs |= visit.node.function.values_in(self._input)
        if (visit.node.pauses_before or runner.journal.past.asked) and not await breakpoints.before(
            runner, visit, step
        ):
            return breakpoints.DENIED
        run.events.emit([NodeStart(name, origin=run.origin)])
        span = run.span.begin("node", name)
        visit.began = span.start
        try:
            if run.events.readers:  # Nothing is run that a reader walked away from.
                if self._node_tasks.is_on_loop() or not all(reader.catches_up_soon() for reader in run.events.readers):
                    await self._node_tasks.on_loop(partial(run.events.pace, 0))
                self._node_tasks.check()
                if any(reader.cancelled for reader in run.events.readers):
                    raise Cancelled
            is_alone = self._joins.unfinished == 1
            value = await (runner.map(visit, step, span) if visit.node.each else runner.do(visit, step, span, is_alone))
        except BaseException:
            span.end(failed=not step.halted)
            run.events.emit([NodeEnd(name, None, not step.halted, step.halted, origin=run.origin)])
            raise
        finally:
            if step.usages:
                span.usage = total(step.usages)
        span.end()
        run.events.emit([NodeEnd(name, None if run.events.nested else value, origin=run.origin)])
        for link in self._links:
            if link.stop_after == "tools" and not span.children:  # A node that calls no model counts as a tool.
                raise runner.pause(step)
        return value

    def _let_go(self, visit: NodeVisit, position: float) -> None:
        for each in visit.inputs.values():
            if type(each) is Claim:
                each.move(math.inf if visit.node.is_join else position)  # A join may be given it again.

    # Its edges.

    def live_edges(self, visit: NodeVisit) -> list[Edge]:
        live = [edge for edge in visit.node.outputs if edge.is_live]
        return [edge for edge in live if edge.form == "stream" or (edge.target.name == END and self._is_output(visit))]

    def _is_output(self, visit: NodeVisit) -> bool:
        """Whether its chunks are the flow's: each says which field it is of, or nothing else can reach END."""
        others = self._joins.unfinished - len(self._only_streaming) - 1 + len(self._joins.ends)
        is_last = len(self._plan.nodes[END].inputs) == 1 or (len(visit.node.outputs) == 1 and others <= 0)
        return self._streams_out and (is_last or self._plan.names_output)

    def open_stream(self, visit: NodeVisit, pipe: Pipe) -> None:
        live = self.live_edges(visit)
        visit.sent = [edge for edge in live if edge.target.name != END]
        later = [edge for edge in visit.node.outputs if edge not in visit.sent]
        if later or not visit.sent:
            pipe.claim()
        else:
            self._only_streaming.add(visit)
        if self._plan.names_output or self._streamed is None:
            visit.shown = [edge for edge in live if edge.target.name == END]
            self._streamed = visit if visit.shown else self._streamed
        self._hand_out(self._joins.send(visit, [(edge, pipe.claim(edge.field)) for edge in visit.sent], later), None)

    def _passed(self, visit: NodeVisit, edge: Edge, value: Any) -> Any:
        chunks = visit.chunks
        if edge.field:
            value, chunks = edge.carried(value, chunks)
        if edge.target.name == END:
            if edge.output_field and self._streams_out and edge not in visit.shown:
                self._run.events.emit_output(edge.as_output([value] if chunks is None else chunks))
            return value, chunks
        if edge.form == "value":
            return "" if chunks == [] and edge.target.function.wants(edge.parameter) is str else value
        if edge.form == "list":
            return value if chunks is None else chunks[:]
        if chunks is None:
            item = item_of(edge.target.function.wants(edge.parameter))
            chunks = list(value) if isinstance(value, LISTS) and element_of(item) is None else [value]
        return Pipe(self._node_tasks, chunks, is_whole=True).claim()

    async def _route(self, visit: NodeVisit, parent: Step, value: Any) -> list[Edge]:
        """A step of its own: a condition may call a model, or read a state that has changed by the time of a replay."""
        node, run, step = visit.node, self._run, parent.child("route")
        if (durable := DurableStep(run, VALUE_STEP, step)).record:
            known = {_name(edge): edge for edge in node.outputs if edge.condition}
            names = _ROUTE.load(durable.record.get("value"))
            if gone := [name for name in names if name not in known]:
                raise ResumeError(
                    f"The run went from {title(node.name)} to {gone[0]}, and this graph has no such edge."
                )
            taken = [known[name] for name in names]
        else:
            taken, reason = [], ""
            for condition, edges in node.conditions.items():
                if taken and edges and edges[0].is_exclusive:
                    continue
                verdict = await self._runner.ask(condition, value, step, self._joins.unfinished == 1)
                reason = verdict.reason if isinstance(verdict, Choice) and not run.events.nested else reason
                taken += _chosen(condition, edges, verdict, self._plan) if _is_branch(edges) else edges * bool(verdict)
            await self._runner.write(durable.unwritten({"name": "route", "value": [*map(_name, taken)]}))
            targets = tuple(edge.target.name for edge in taken)
            run.events.emit([Route(node.name, targets, reason, origin=run.origin)])
        return list(
            {_name(edge): edge for edge in (*taken, *(each for each in node.outputs if not each.condition))}.values()
        )


def _is_branch(edges: list[Edge]) -> bool:
    return not edges or edges[0].is_branch


def _name(edge: Edge) -> str:
    part = edge.output_field or edge.parameter
    return f"{edge.target.name}:{part}" if edge.target.is_join or edge.output_field else edge.target.name


def _chosen(choose: NodeFunction, edges: list[Edge], verdict: Any, plan: CompiledGraph) -> list[Edge]:
    names = verdict if isinstance(verdict, (list, tuple, set, frozenset)) else [] if verdict is None else [verdict]
    known, chosen = {edge.label: edge for edge in edges}, []
    for name in (each.value if isinstance(each, Enum) else each for each in names):
        if not isinstance(name, str) or name not in known:
            cause = (
                "which its value cannot go to" if isinstance(name, str) and name in plan.nodes else "which is no node"
            )
            raise DefinitionError(f"{choose.where} chose {name!r}, {cause}. {did_you_mean(str(name), known)}")
        chosen.append(known[name])
    return chosen
