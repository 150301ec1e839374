"""`Flow`, a compiled graph."""

import inspect
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from aiservice.chat.intercepted import intercepted
from aiservice.chat.keywords import config_from
from aiservice.core.errors import DefinitionError
from aiservice.core.messages import Message
from aiservice.core.result import Result
from aiservice.flow.checkpoints import Checkpoint, History
from aiservice.flow.compiler import CompiledGraph
from aiservice.flow.drawing import Mermaid, mermaid, shown_edges
from aiservice.flow.node_tasks import NodeTasks
from aiservice.flow.nodes import END, START
from aiservice.flow.scheduler import Scheduler
from aiservice.flow.state import State
from aiservice.runtime.call import Call, Options, new_id
from aiservice.runtime.codec import Codec
from aiservice.runtime.context import RunContext
from aiservice.runtime.journal.records import VALUE_STEP
from aiservice.runtime.journal.steps import DurableStep
from aiservice.runtime.journal.storage import RunStorage
from aiservice.runtime.journal.stored_run import StoredRun
from aiservice.runtime.runnable import RunnableObject, injected_parameter
from aiservice.runtime.sync.channel import run_sync
from aiservice.runtime.values import MISSING, Withheld, snapshot
from aiservice.schema.signatures import EMPTY, Signature

if TYPE_CHECKING:
    from aiservice.flow.graph import FlowKeywords


class Flow(RunnableObject[Any]):
    """Call it with a value or an iterator, and with its nodes' `Injected` values as keywords."""

    guarded = ("input",)

    def __init__(self, plan: CompiledGraph, storage: RunStorage, keywords: "FlowKeywords") -> None:
        name, where = storage.name, f"The flow {storage.name}"
        self.graph, self.storage, self.chunk_type = plan, storage, plan.chunk
        self._config = config_from(keywords, where, None, ())  # type: ignore[arg-type]
        self._state_codec = Codec(plan.state, f"{where}: its state")
        is_joined = bool(plan.chunk) and not plan.names_output
        self.ends_in_generator = is_joined and all(each.source.function.is_generator for each in plan.nodes[END].inputs)
        self.takes_stream = any(edge.form == "stream" for edge in plan.nodes[START].outputs)
        signature = Signature(_signature(plan), where)
        super().__init__(name, keywords.get("description", ""), signature)
        self.trusted_names.update(list(signature.parameters)[1:])
        self.borrows_state = plan.state is None and "state" in signature.parameters
        self._interceptors = keywords.get("interceptors")

    def make_call(self, options: Options, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Call[Any]:
        try:
            given = self.given(args, kwargs)
        except TypeError as error:
            if len(args) < 2 and kwargs.keys() <= self.signature.parameters.keys():
                raise
            raise TypeError(
                f"{error}. A flow takes one input, and as keywords only its nodes' Injected values. "
                "Pass several values as one dict or model, whose fields a node takes with from_input=."
            ) from None
        # Described from a copy, as nodes may have changed the arguments by the time it pauses.
        call = self.call_of(options, partial(self._work, given), given, listeners=self._config.listeners)
        call.record = partial(self.call_record, snapshot(given), options)
        return call

    def _withholds(self, name: str, value: object) -> bool:
        return name == "input" and isinstance(value, Iterator | AsyncIterator | Withheld)

    async def _work(self, given: Mapping[str, Any], run: RunContext) -> Any:
        async def answer(_: Message) -> Any:
            run.pass_options_on()
            return await self.run_within(run, given["input"], given.get("state"))

        try:
            value = await intercepted(run, self._config.interceptors, Message.user(), answer)
        finally:
            run.adopt_nested_results()
        if isinstance(value, str) and value != run.transcript.message.text:
            run.transcript.message = Message.assistant(value)
        if run.owns_journal and not run.call.options.is_check:
            await self.storage.sweep({"run": self.storage.delete_run})
        return value

    async def run_within(
        self, run: RunContext, input: Any, state: Any = None, watch: Callable[[str], None] | None = None
    ) -> Any:
        """Its nodes become steps of that run."""
        origin, tasks = DurableStep(run, VALUE_STEP, "flow"), NodeTasks()
        base = origin.record["value"] if origin.record else origin.step.key  # Only a fork has the record.
        return await Scheduler(self.graph, run, base, tasks, self._state_for(run, base, tasks, state), watch).run(input)

    def _state_for(self, run: RunContext, base: str, tasks: NodeTasks, given: Any) -> State | None:
        kind = self.graph.state
        if kind is None:
            if self.borrows_state and not isinstance(given, State):
                raise DefinitionError(f"{self.where} has nodes that take a state, but none. Write Graph(state=...).")
            return given if self.borrows_state else None
        try:
            first = kind() if given is None else self._state_codec.adapter.validate_python(snapshot(given))
        except (TypeError, ValueError) as error:
            raise DefinitionError(
                f"{self.where} cannot make its state. Give each field a default, or pass state={kind.__name__}(...). "
                f"{error}"
            ) from None
        return State(run, base, self._state_codec, first, tasks)

    # Stored runs.

    def history(self, run_id: str) -> list[Checkpoint]:
        """The nodes that a stored run has finished, in that order."""
        return run_sync(lambda _: self.ahistory(run_id))

    async def ahistory(self, run_id: str) -> list[Checkpoint]:
        return (await self._history(run_id)).checkpoints()

    def fork(self, run_id: str, step: int, *, value: Any = MISSING, state: Any = MISSING, to: str = "") -> str:
        """Make a run that has got as far as that step of another, and return its id. `resume` goes on with it.

        Args:
            value: In place of what that step's node gave.
            state: In place of the state at that step.
            to: The new run's id.
        """
        return run_sync(lambda _: self.afork(run_id, step, value=value, state=state, to=to))

    async def afork(self, run_id: str, step: int, *, value: Any = MISSING, state: Any = MISSING, to: str = "") -> str:
        await (await self._history(run_id)).fork(step, to := to or new_id(), value, state)
        return to

    async def _history(self, run_id: str) -> History:
        return History(self.graph, await StoredRun(self.storage, self.options.scope, run_id).load())

    # Its shape.

    @property
    def nodes(self) -> list[str]:
        return [name for name in self.graph.nodes if name not in (START, END)]

    @property
    def edges(self) -> list[tuple[str, str, str]]:
        """Each as its source, its target and a label."""
        return [(edge.source.name, edge.target.name, label) for edge, label in shown_edges(self.graph)]

    def declaration(self) -> object:
        graph = self.graph
        shapes = [[node.name, node.shape, bool(node.each)] for node in graph.nodes.values()]
        return [shapes, graph.ending, graph.state, self._interceptors, [each.function for each in graph.functions]]

    def mermaid(self, run: Result[Any] | str | None = None) -> Mermaid:
        """The graph as Mermaid text. Given a result or a stored run's id, the nodes that ran are marked."""
        if isinstance(run, Result):
            ran = [START, *(span.name for span in run.trace.children if span.kind == "node"), END]
        else:
            ran = [each.node for each in self.history(run)] if run else []
        return mermaid(self.graph, ran)

    def _repr_markdown_(self) -> str:
        return self.mermaid()._repr_markdown_()


def _signature(plan: CompiledGraph) -> inspect.Signature:
    """Its input, then all that its nodes take as injected."""
    needs: dict[str, inspect.Parameter] = {}
    for function in plan.functions:
        for name in sorted(function.needs):
            if name not in needs or needs[name].default is not EMPTY:
                needs[name] = function.as_injected(name)
    if "input" in needs:
        raise DefinitionError("A node takes 'input' as Injected, which is the name of the flow's input. Rename it.")
    if plan.state or any(each.state for each in plan.functions):
        needs["state"] = injected_parameter("state", plan.state or Any)
    takers = [edge.target.function.takes.get(edge.parameter or "") for edge in plan.nodes[START].outputs]
    takers += [parameter for function in plan.functions for _, parameter in function.from_input.values()]
    default = None if plan.input is Any and all(each is None or each.default is None for each in takers) else EMPTY
    first = inspect.Parameter("input", inspect.Parameter.POSITIONAL_OR_KEYWORD, default=default, annotation=plan.input)
    return inspect.Signature([first, *needs.values()], return_annotation=plan.output)
