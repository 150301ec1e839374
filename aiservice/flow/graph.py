"""`Graph`, in which a flow is drawn, and `chain`."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import timedelta
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal, Self, TypedDict, Unpack

from aiservice.core.errors import DefinitionError
from aiservice.core.model import check_keywords
from aiservice.core.store import Store
from aiservice.flow.compiled import Flow
from aiservice.flow.compiler import Compiler, Link, otherwise
from aiservice.flow.fields import check_path
from aiservice.flow.nodes import END, START, Node, NodeFunction, RetryPolicy
from aiservice.flow.typecheck import any_of, fits, shown
from aiservice.runtime.call import Listener
from aiservice.runtime.callables import name_of
from aiservice.runtime.journal.storage import RunStorage, seconds_to_retain
from aiservice.runtime.values import MISSING, snapshot
from aiservice.stores import open_store

if TYPE_CHECKING:
    from aiservice.core.limits import Limits


class FlowKeywords(TypedDict, total=False):
    name: str
    """Under which its runs are stored, and its name as a tool."""
    description: str
    pause_before: Collection[str]
    pause_after: Collection[str]
    retain: timedelta | float | None
    record: bool
    limits: "Limits | None"
    listeners: Iterable[Listener]
    interceptors: Iterable[object]


class Graph:
    """Nodes and the edges between them, which `compile()` checks and makes into a `Flow`.

    In a cycle, a join's round begins at the last node that all paths to the join pass. A node that reaches END several
    times has a list of its values in the output. Once an edge into END has `to=`, one without it fills the field that
    is named as its source, and a field whose edge was not followed is left out.

    Each reader of a stream goes at its own pace, and the source keeps at most 64 chunks ahead of the fastest. It is
    closed when all have stopped, unless one is a join. Chunks are kept until the run ends. After a crash in mid-stream
    the source runs again, but a reader that had finished does not.

    A node's value is stored through its return type or, if it has none, the class that the next node takes. A run that
    had no id until it paused has stored only its latest state.
    """

    def __init__(
        self, state: type | None = None, *, input: Any = None, output: Callable[[Any], Any] | None = None
    ) -> None:
        """
        Args:
            state: The type of each run's state, which nodes take as `state: Injected[...]`.
            input: The type of the flow's input. By default, what the first nodes take.
            output: Makes the flow's value from its last state. By default the value is what reaches END.
        """
        if state is not None and not isinstance(state, type):
            raise DefinitionError("Graph(state=) takes a class. Give a first value to the call: flow(x, state=...).")
        self.state, self.input, self.output = state, input, output
        self.nodes: dict[str, Node] = {}
        self.links: list[Link] = []

    def node(
        self,
        name: str,
        function: Callable[..., Any],
        *,
        each: bool = False,
        concurrency: int = 64,
        retry: RetryPolicy | int | None = None,
        timeout: float | None = None,
        fallback: Any = MISSING,
        from_input: Collection[str] | Mapping[str, str] | bool = False,
    ) -> Self:
        """Add a typed callable as a node.

        With `each`, a fallback stands for one item. If it has another type than the node's value, such as None, the
        next nodes must take both, and the node's text is no longer streamed. A resume keeps the fallback's value.

        Args:
            each: Run it on each item of a list, `concurrency` at a time.
            retry: How often, or by which policy, to try again after an error.
            timeout: Seconds for each try.
            fallback: The value that it gives if its last try fails, or a function that makes one from the error.
            from_input: The parameters that take the flow's input's fields of their names, or True for all. A dict
                gives each parameter the path of its field.
        """
        if not isinstance(name, str) or name in (START, END, ""):
            raise DefinitionError(f"{name!r} cannot name a node. Write graph.node('name', function).")
        where = f"The node {name}"
        if name in self.nodes:
            raise DefinitionError(f"{where} is declared twice. Give one another name.")
        if not isinstance(each, bool) or not isinstance(concurrency, int) or concurrency < 1:
            raise DefinitionError(f"{where}: each= is True or False, and concurrency= a whole number from 1 up.")
        if not isinstance(retry, RetryPolicy | int | None):
            raise DefinitionError(f"{where}: retry= takes a number of retries or a RetryPolicy, not {retry!r}.")
        if timeout is not None and not (isinstance(timeout, int | float) and timeout > 0):
            raise DefinitionError(f"{where}: timeout= takes a positive number of seconds, not {timeout!r}.")
        policy = RetryPolicy(retry) if isinstance(retry, int) else retry
        described = NodeFunction(function, where, self.state)
        if retry and described.borrows_state:
            raise DefinitionError(f"{where}: a retry would repeat what its nodes did to the state. Give them retry=.")
        if from_input:
            described.take_from_input(_paths_of(from_input, described))
        substitute = None if fallback is MISSING else _fallback_of(described, fallback, self.state)
        self.nodes[name] = Node(name, described, concurrency * each, policy, timeout, substitute)
        return self

    def edge(
        self,
        source: str,
        target: str,
        *,
        when: Callable[..., Any] | None = None,
        field: str | None = None,
        to: str | None = None,
        label: str = "",
    ) -> Self:
        """
        Args:
            when: Given the source's value, whether to follow the edge.
            field: Pass just this attribute or key of the value, or of each chunk of a stream. It may be a path: "a.b".
            to: The target's parameter that it fills. By default the one named as the source, or as the field. Into
                END, it is the field of the output that the edge fills.
            label: For drawings.
        """
        self.links.append(Link(source, (target,), when, False, field, to, label))
        return self

    def order(self, first: str, then: str) -> Self:
        """An edge that passes no value: `then` waits until `first` has ended, or can no longer run.

        If a person denies `first`, or `first` does not run after a denial on the way to it, nor does `then`.
        """
        self.links.append(Link(first, (then,), only_orders=True))
        return self

    def otherwise(self, source: str, target: str, *, field: str | None = None, to: str | None = None) -> Self:
        """An edge that is followed if none of the source's conditional edges is."""
        self.links.append(Link(source, (target,), otherwise, False, field, to, is_exclusive=True))
        return self

    def branch(self, source: str, choose: Callable[..., Any], targets: Collection[str] | None = None) -> Self:
        """Follow the name or names that `choose` returns for the source's value.

        Args:
            targets: Those that it may name. By default, those of its `Literal` or `Enum`, or else any node.
        """
        if isinstance(targets, str):
            raise DefinitionError(f"The branch from {source} takes a list of targets. Write targets=[...].")
        self.links.append(Link(source, None if targets is None else tuple(targets), choose, True))
        return self

    def replace(self, name: str, function: Callable[..., Any], **keywords: Any) -> Self:
        """Give a node another function, or other keywords. Its edges stay."""
        if name not in self.nodes:
            raise DefinitionError(f"There is no node {name!r} to replace. Choose from: {', '.join(self.nodes)}.")
        self.nodes[name] = Graph(self.state).node(name, function, **keywords).nodes[name]
        return self

    def redirect(self, old: str, new: str) -> Self:
        """Make all that leads to `old` so far lead to `new`, as when a node is put in before it."""
        for link in self.links:
            link.moved = {old: new} | {name: new if to == old else to for name, to in link.moved.items()}
        return self

    def compile(
        self, store: Store | str | None = None, max_steps: int = 1000, **keywords: Unpack[FlowKeywords]
    ) -> Flow:
        """Check the graph and freeze it. `max_steps` bounds how many nodes one run may run.

        The items of an `each` count as one node, and a subgraph has its own count. A conditional edge may narrow a
        union or a base class, and what is not annotated fits anything.
        """
        check_keywords(keywords, FlowKeywords.__optional_keys__ | {"store", "max_steps"}, "compile()")
        name = keywords.get("name", "flow")
        if not isinstance(max_steps, int) or max_steps < 1:
            raise DefinitionError(f"The flow {name}: max_steps is a whole number from 1 up.")
        plan = Compiler(self, max_steps).plan(keywords.get("pause_before", ()), keywords.get("pause_after", ()))
        storage = RunStorage(
            open_store(store), name, seconds_to_retain(keywords.get("retain"), name), record=keywords.get("record")
        )
        return Flow(plan, storage, keywords)


def _paths_of(given: Collection[str] | Literal[True], function: NodeFunction) -> Mapping[str, str]:
    names = [*function.takes] if given is True else [given] if isinstance(given, str) else given
    if not isinstance(names, Collection):
        raise DefinitionError(f"{function.where}: from_input= takes a list of parameters, a dict or True.")
    for path in names.values() if isinstance(names, Mapping) else names:
        check_path(path, f"{function.where}: from_input=")
    return names if isinstance(names, Mapping) else {name: name for name in names}


def _fallback_of(node: NodeFunction, given: Any, state: type | None) -> NodeFunction:
    """Also widens the node's type to what the fallback gives, so that the next nodes are checked against both."""

    async def constant() -> Any:
        return snapshot(given)

    where = f"{node.where}: fallback="
    if node.borrows_state:
        raise DefinitionError(f"{where} would keep what its nodes did to the state before it failed. Give it to them.")
    if any(given is kind for kind in (list, dict, set, tuple, int, float)):
        raise DefinitionError(f"{where}{given.__name__} would be called with the error. Give the value {given()!r}.")
    fallback = NodeFunction(given if callable(given) else constant, where, state)
    if len(fallback.required) > 1 or fallback.is_generator:
        raise DefinitionError(f"{where} takes the error and returns one value. Mark other parameters Injected[...].")
    gives: Any = fallback.gives if callable(given) else type(given)
    if not fits(Literal[given] if gives in (str, int, bool) and not callable(given) else gives, node.gives):
        if node.is_generator:
            raise DefinitionError(f"{where} stands for the whole stream. Give {shown(node.gives)}, not {shown(gives)}.")
        node.gives, node.chunk = any_of([node.gives, gives]), None
    return fallback


def chain(*functions: Callable[..., Any], store: Store | str | None = None, **keywords: Unpack[FlowKeywords]) -> Flow:
    """A straight line. Its nodes are named as their functions, with a number from the second of a name on."""
    graph, seen = Graph(), Counter[str]()
    for function in functions:
        name = name_of(function).strip("<>")
        seen[name] += 1
        graph.node(name if seen[name] == 1 else f"{name} {seen[name]}", function)
    for source, target in pairwise([START, *graph.nodes, END]):
        graph.edge(source, target)
    return graph.compile(store, len(functions) or 1, **FlowKeywords(name="chain") | keywords)
