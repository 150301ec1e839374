"""Running one node: its arguments, its tries, its stream and its record in the journal."""

import asyncio
import inspect
import logging
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import partial
from io import IOBase
from time import perf_counter
from typing import Any, Protocol
from weakref import proxy, ref

from aiservice.core.errors import DefinitionError, ResumeError
from aiservice.core.events import Retry
from aiservice.core.result import Result, Span
from aiservice.core.threads import within
from aiservice.core.usage import NO_USAGE
from aiservice.flow.checkpoints import NODE_STEP, FinishedNode, NodeRecord
from aiservice.flow.fields import fields_in
from aiservice.flow.joins import NodeVisit
from aiservice.flow.node_tasks import NodeTasks, drive
from aiservice.flow.nodes import LISTS, START, Edge, Node, NodeFunction, NodeTimeout, is_final, title
from aiservice.flow.pipes import Claim, Pipe
from aiservice.flow.state import State, loaded
from aiservice.runtime.chunks import joined
from aiservice.runtime.context import RunContext
from aiservice.runtime.execute import execute
from aiservice.runtime.frames import FRAME, Frame, Step
from aiservice.runtime.journal.branches import code_on_this_loop
from aiservice.runtime.journal.journal import Unwritten
from aiservice.runtime.journal.steps import recall
from aiservice.runtime.stream import Run, Stream
from aiservice.runtime.sync.channel import BACKLOG
from aiservice.runtime.sync.threads import settle
from aiservice.runtime.values import ATOMS, MISSING, Withheld, snapshot
from aiservice.tools.callback import inject
from aiservice.tools.sharing import is_wrong_thread

_log = logging.getLogger("aiservice")

_WRONG_THREAD_ADVICE = (
    "A node has the caller's thread only if it is a plain `def` that runs alone in a sync call, without each= or "
    "timeout=. Otherwise, open the connection in the node, or open it with check_same_thread=False."
)


class StreamRouter(Protocol):
    """What a node that streams asks of the scheduler."""

    def live_edges(self, visit: NodeVisit) -> list[Edge]:
        """The edges whose targets would read the node's chunks as they are made."""

    def open_stream(self, visit: NodeVisit, pipe: Pipe) -> None:
        """Start those targets, and note on the visit where its chunks are the flow's output."""


class NodeRunner:
    def __init__(self, run: RunContext, base: str, tasks: NodeTasks, state: State | None, router: StreamRouter) -> None:
        assert run.journal
        self.run, self.journal, self.base, self.tasks, self._state = run, run.journal, base, tasks, state
        self._weak_run, self._is_noted = ref(run), False
        self._router: StreamRouter = proxy(router)  # Weak, or the two would keep all of the run's values in a cycle.

    def pause(self, step: Step) -> Exception:
        step.halt()
        return self.journal.interruption()

    def fail(self, error: Exception, node: Node, item: int | None = None) -> None:
        if self.tasks.failure is None:
            which = "" if item is None else f", at item {item}"
            error.add_note(f"In the node {title(node.name)!r} of the flow {self.run.call.name}{which}.")
            if is_wrong_thread(error):
                error.add_note(_WRONG_THREAD_ADVICE)
            self.tasks.fail(error)

    # The journal.

    def check_finished(self, nodes: Mapping[str, Node]) -> None:
        """Before any node runs, as one branch must not have its effects while another turns out to have changed."""
        past = self.journal.past
        for entry in filter(None, (past.step(NODE_STEP, key) for base, key in past.nodes if base == self.base)):
            if (node := nodes.get(entry.get("name", ""))) is None:
                raise self.journal.refuse(f"It had finished the node {entry.get('name')}, and this graph has none.")
            self._check_shape(node, entry)
            if node.name != START and "end" not in entry:
                form = "chunks" if "chunks" in entry else "value"
                self.journal.loaded(node.codecs[form], entry.get(form))

    def _check_shape(self, node: Node, entry: NodeRecord) -> None:
        if entry.get("shape") != node.shape:
            raise self.journal.refuse(
                f"The node {title(node.name)} has finished, but its function or its edges have changed since."
            )

    async def admit(self, step: Step, is_effect: bool) -> None:
        if self.tasks.is_on_loop():
            await self.journal.admit(step, is_effect)
        elif is_effect:
            self.journal.admit_sync(step)

    def recall(self, visit: NodeVisit, step: Step) -> Any:
        """Its value if an earlier attempt finished it, else `MISSING`."""
        node, entry = visit.node, recall(self.run, NODE_STEP, step)
        if entry is None:
            return MISSING
        self._check_shape(node, entry)
        if "flow" in entry and node.name != START:  # So that the trace of a resumed run is whole.
            span = self.run.span.begin("node", node.name)
            span.seconds, span.usage = entry.get("seconds", 0), entry.get("usage", NO_USAGE)
        if "chunks" in entry:
            visit.chunks = loaded(node.codecs["chunks"], entry["chunks"])
            return _whole(visit)
        if node.name == START:
            return _given(visit)
        if "end" in entry:
            return [self.recall(replace(visit), step.child("item")) for _ in range(entry["end"])]
        return loaded(node.codecs["value"], entry.get("value"))

    async def _finish(self, visit: NodeVisit, step: Step, value: Any, *more: Unwritten) -> None:
        function = visit.node.function
        chunks = visit.chunks if function.is_generator or not function.runnable else None
        flow = self.base if step.parent is self.run.step else None
        seconds = perf_counter() - visit.began if visit.began else 0
        costly = step if step.usages or step.grounded else None
        done = FinishedNode(visit.node, step.key, flow, seconds, costly, value if chunks is None else None, chunks)
        if not self._is_noted:
            self._is_noted = True
            self.journal.note(self.run.step)
        if self.journal.durable:
            await self.write(*more, done)
            return
        if chunks or type(value) not in ATOMS:  # By the time of a pause, later nodes may have changed it.
            done.value, done.chunks = snapshot(done.value), snapshot(chunks)
        self.journal.buffer(*more, done)

    async def write(self, *records: Unwritten) -> None:
        if self.journal.durable:
            await self.tasks.on_loop(partial(self.journal.record, *records), cancellable=False)
        else:
            self.journal.buffer(*records)

    # Running.

    async def begin(self, visit: NodeVisit, step: Step) -> Any:
        """START is a node that gives the flow's input."""
        value = _given(visit)
        if _is_stream(value) or (
            isinstance(value, IOBase) and any(edge.form == "stream" for edge in visit.node.outputs)
        ):
            value = await self._pump(visit, step, value)
        await self._finish(visit, step, None)
        return value

    async def do(self, visit: NodeVisit, step: Step, span: Span, is_alone: bool) -> Any:
        policy, fallback = visit.node.retry, visit.node.fallback
        if policy is None and fallback is None:
            return await self._try(visit, step, step, span, is_alone)
        retries = 0
        while True:
            # So that a replay goes straight to the last try, and is not given the failed one's steps.
            own = step.child("try")
            while own.key in self.journal.past.retried:
                own = step.child("try")
            try:
                with self.journal.active(own):
                    return await self._try(visit, step, own, span, is_alone)
            except Exception as error:
                if step.halted or (visit.chunks is not None and not visit.node.each):
                    raise
                visit.chunks = None
                if not (policy and policy.allows(error, retries)):
                    if fallback is None or is_final(error):
                        raise
                    self.journal.skip(own)
                    return await self._fall_back(visit, step, fallback, error, retries + 1, is_alone)
                self.journal.skip(own)
                self.run.events.emit([Retry(error, retries + 1, policy.wait(retries), origin=self.run.origin)])
            await self.tasks.on_loop(partial(asyncio.sleep, policy.wait(retries)))
            retries += 1

    async def _fall_back(
        self, visit: NodeVisit, step: Step, fallback: NodeFunction, error: Exception, tries: int, is_alone: bool
    ) -> Any:
        run, name = self.run, visit.node.name
        _log.warning("The node %s failed (%s), so the run %s takes its fallback.", name, type(error).__name__, run.id)
        run.events.emit([Retry(error, tries, origin=run.origin)])
        value = await self.ask(fallback, error, step.child("fallback"), is_alone)
        await self._finish(visit, step, value)
        return value

    async def _try(self, visit: NodeVisit, step: Step, own: Step, span: Span, is_alone: bool) -> Any:
        node, function, state = visit.node, visit.node.function, self._state
        if self.journal.must_admit:
            await self.admit(own, is_effect=function.runnable is None)
        own.code = code_on_this_loop()
        FRAME.set(Frame(self._weak_run, span, own))
        values = {
            name: each.reader(partial(self.pause, own)) if type(each) is Claim else each
            for name, each in visit.inputs.items()
            if name is not None
        }
        if function.injected:
            values |= inject(function.signature, function.injected, self.run)
        if state and function.borrows_state:
            values["state"] = state
        if state is None or function.state is None or function.borrows_state:
            value = await self._timed(visit, own, values, is_alone)
            await self._finish(visit, step, value)
            return value
        seen = state.value
        if node.runs_apart:
            value = await self._timed(visit, own, values | {function.state: seen}, is_alone)
        changing = await state.take(self.tasks, node.sets_only_keys)
        try:
            if not node.runs_apart:  # A copy, in case it is a part of the state.
                value = snapshot(await self._timed(visit, own, values | {function.state: (seen := changing)}, is_alone))
            if node.merge:
                value = node.merge(changing, seen, value)
            await self._finish(visit, step, value, state.commit(changing))
            return value
        finally:
            state.release()

    async def _timed(self, visit: NodeVisit, step: Step, values: dict[str, Any], is_alone: bool) -> Any:
        seconds = visit.node.timeout
        if seconds is None:
            return await self._produce(visit, step, values, is_alone)
        if visit.node.function.is_sync:
            value = await self.run.in_thread(lambda: drive(self._produce(visit, step, values, False)), timeout=seconds)
        else:
            value = MISSING
            async with within(seconds):
                value = await self._produce(visit, step, values, False)
        if value is MISSING:
            raise NodeTimeout(f"The node {visit.node.name} took longer than its timeout={seconds} seconds.")
        return value

    async def _produce(self, visit: NodeVisit, step: Step, values: dict[str, Any], is_alone: bool) -> Any:
        function = visit.node.function
        if function.returns_value and function.chunk and (function.is_generator or self._is_read(visit)):
            run: Run[Any] = Run(function.prepare(values))
            await self._pump(visit, step, run.output())
            value = (await run).value if visit.is_whole else _whole(visit)
        else:
            value = await self._call(function, values, is_alone)
            if type(value) not in ATOMS and (function.is_generator or function.gives is Any) and _is_stream(value):
                value = await self._pump(visit, step, value)
        if step.halted:  # Its code has caught the pause.
            raise self.journal.interruption()
        if self.journal.must_admit:
            self.journal.check_end(step)
        return value

    def _is_read(self, visit: NodeVisit) -> bool:
        return not visit.node.each and bool(self._router.live_edges(visit))

    async def _call(self, function: NodeFunction, values: dict[str, Any], is_alone: bool) -> Any:
        run, tasks = self.run, self.tasks
        if function.returns_value:
            call = function.prepare(values)
            return (
                await tasks.on_loop(partial(execute, call, None, run.caller if is_alone else None, in_line=True))
            ).value
        if function.is_sync and tasks.is_on_loop():
            value = await run.in_thread(function.bound(values), worker=not is_alone or bool(run.events.readers))
        else:
            value = function.bound(values)()
        if type(value) in ATOMS:
            return value
        if inspect.iscoroutine(value) and tasks.is_on_loop():
            value = await value
        elif inspect.isawaitable(value):
            # Closed, as the run may be cancelled before the loop has begun it.
            with closing(value) if inspect.iscoroutine(value) else nullcontext():
                value = await tasks.on_loop(lambda: value)
        return value.value if isinstance(value, Result) else value

    async def ask(self, condition: NodeFunction, value: Any, step: Step, is_alone: bool) -> Any:
        """What a `when`, a branch or a fallback makes of a value. It sees the state as finished nodes left it."""
        self.journal.stop_if_check(step)
        FRAME.set(Frame(self._weak_run, self.run.span, step))
        values = dict(zip(condition.takes, [value], strict=False))
        if condition.injected:
            values |= inject(condition.signature, condition.injected, self.run)
        if condition.state and self._state:
            values[condition.state] = self._state.value
        verdict = await self._call(condition, values, is_alone)
        if step.halted:
            raise self.journal.interruption()
        return verdict

    async def _pump(self, visit: NodeVisit, step: Step, source: Any) -> Any:
        """Hand an iterator's chunks on as they are made, and return them joined."""
        run, tasks, is_async = self.run, self.tasks, isinstance(source, AsyncIterator)
        if not (is_async if tasks.is_on_loop() else isinstance(source, Iterator)):
            if is_async:
                return await tasks.on_loop(partial(self._pump, visit, step, source))
            return await run.in_thread(lambda: drive(self._pump(visit, step, source)), worker=True)
        pipe, is_async = Pipe(tasks, []), tasks.is_on_loop()
        if visit.node.each:
            pipe.claim()
        try:
            while (chunk := await anext(source, MISSING) if is_async else next(source, MISSING)) is not MISSING:
                tasks.check()
                if visit.chunks is None:  # Not sooner, so that a node which fails before any chunk can be retried.
                    visit.chunks = pipe.chunks
                    if not visit.node.each:
                        self._router.open_stream(visit, pipe)
                for edge in visit.shown:
                    run.events.emit_output(edge.as_output(fields_in([chunk], edge.field) if edge.field else [chunk]))
                    if any(reader.backlog > BACKLOG for reader in run.events.readers):
                        await tasks.on_loop(run.events.pace)
                if not await pipe.put(chunk):
                    break
                if is_async and len(pipe.chunks) % 16 == 1:
                    await asyncio.sleep(0)
            else:
                visit.is_whole = True
            tasks.check()
            visit.chunks = pipe.chunks
            pipe.end(is_paused=step.halted)
        finally:
            if step.halted:
                pipe.end(is_paused=True)
            if is_async and hasattr(source, "aclose"):
                await source.aclose()
            elif inspect.isgenerator(source) or isinstance(source, Stream):
                source.close()
        return _whole(visit)

    async def map(self, visit: NodeVisit, step: Step, span: Span) -> list[Any]:
        """Each item is a step. One that pauses does not keep the others from running, unless they go one by one."""
        node = visit.node
        name, items = next(iter(visit.inputs.items()))  # Any others are fields of the flow's input.
        if not isinstance(items, LISTS):
            raise DefinitionError(f"{node.function.where} has each=True, but was given a {type(items).__name__}.")
        items = list(items)
        steps, results = [step.child("item") for _ in items], [MISSING] * len(items)
        left = iter(range(len(items)))

        async def pull() -> None:
            for index in left:
                self.tasks.check()
                if step.halted and (node.each == 1 or not self.journal.requests):
                    return
                own, item = steps[index], replace(visit, inputs=visit.inputs | {name: items[index]})
                try:
                    if (value := self.recall(item, own)) is MISSING:
                        value = await self.do(item, own, span, is_alone=False)
                    results[index] = value
                except Exception as error:
                    if not own.halted:
                        self.fail(error, node, index)

        async def lane() -> None:
            try:
                on_thread = node.function.is_sync and node.timeout is None
                await (self.run.in_thread(lambda: drive(pull()), worker=True) if on_thread else pull())
            except BaseException as error:
                self.tasks.fail(error)

        if items:
            await settle([asyncio.create_task(lane()) for _ in range(min(node.each, len(items)))])
        self.tasks.check()
        if step.halted:
            raise self.journal.interruption()
        await self._finish(visit, step, len(items))
        return results


def _given(visit: NodeVisit) -> Any:
    if isinstance(value := visit.inputs["value"], Withheld):
        raise ResumeError("The flow's input was not stored, being a stream or not JSON. Pass it again: input=....")
    return value


def _whole(visit: NodeVisit) -> Any:
    return joined(visit.chunks or [], visit.node.function.chunk)


def _is_stream(value: object) -> bool:
    return isinstance(value, Iterator | AsyncIterator) and not isinstance(value, IOBase)
