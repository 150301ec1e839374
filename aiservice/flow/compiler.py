"""From what a graph declares to a checked plan."""

import dataclasses
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Union, get_args, get_origin

from aiservice.core.errors import DefinitionError, did_you_mean
from aiservice.flow.fields import check_path, output_type
from aiservice.flow.nodes import END, LISTS, START, Edge, Node, NodeFunction, title
from aiservice.flow.topology import always_run, check_reach, plan_joins, reached
from aiservice.flow.typecheck import any_of, element_of, field_of, fits, list_of, shown
from aiservice.runtime.returns import return_type
from aiservice.schema.signatures import EMPTY, item_of, members, plain

if TYPE_CHECKING:
    from aiservice.flow.graph import Graph


@dataclass
class Link:
    """An edge or a branch as it was declared."""

    source: str
    targets: tuple[str, ...] | None
    condition: Callable[..., Any] | None = None
    is_branch: bool = False
    field: str | None = None
    to: str | None = None
    label: str = ""
    is_exclusive: bool = False
    only_orders: bool = False
    moved: dict[str, str] = dataclasses.field(default_factory=dict)
    """Targets that have been redirected."""


@dataclass(frozen=True)
class CompiledGraph:
    nodes: dict[str, Node]
    """With START and END."""
    state: type | None
    max_steps: int
    input: Any
    output: Any
    chunk: Any
    """The type of the pieces of its output, if that is a stream."""
    ends_once: bool
    ending: Callable[[Any], Any] | None
    """Makes its value from its last state, in place of what reaches END."""
    names_output: bool = False
    """Each edge into END fills a field of its value."""

    @cached_property
    def input_readers(self) -> dict[NodeFunction, bool]:
        """Those that take fields of the flow's input, each with whether it always runs."""
        always = always_run(self.nodes[START])
        return {node.function: node in always for node in self.nodes.values() if node.function.from_input}

    @property
    def functions(self) -> list[NodeFunction]:
        nodes = self.nodes.values()
        return [each for node in nodes for each in (node.function, *node.conditions, node.fallback) if each]


async def _as_it_is(value: Any) -> Any:
    return value


async def otherwise() -> bool:
    return True


class Compiler:
    def __init__(self, graph: "Graph", max_steps: int) -> None:
        self._graph, self._max_steps = graph, max_steps
        ends = {name: Node(name, NodeFunction(_as_it_is, title(name))) for name in (START, END)}
        self._nodes = {
            name: replace(node, inputs=[], outputs=[], conditions={}, feeds=[], forks=[])
            for name, node in {START: ends[START], **graph.nodes, END: ends[END]}.items()
        }
        self._start, self._end = self._nodes[START], self._nodes[END]
        self._start.function.gives = plain(graph.input or Any)

    def plan(self, pause_before: Collection[str], pause_after: Collection[str]) -> CompiledGraph:
        for keyword, names in {"pause_before": pause_before, "pause_after": pause_after}.items():
            for name in [names] if isinstance(names, str) else names:
                if name not in self._graph.nodes:
                    raise DefinitionError(f"{keyword}= names {name!r}. {did_you_mean(str(name), self._graph.nodes)}")
                setattr(self._nodes[name], keyword.replace("pause", "pauses"), True)
        for link in sorted(self._graph.links, key=lambda each: each.condition is otherwise):
            if not link.only_orders:
                self._connect(link)
        for node in self._nodes.values():
            self._check_state(node)
            if node is not self._start:
                _match_parameters(node, self._nodes)
        for node in self._nodes.values():
            for edge in node.outputs[:]:
                _check_types(edge)
        takes = self._graph.input or _input_type(self._start)
        for link in self._graph.links:
            if link.only_orders:
                self._order(link)
        check_reach(self._nodes)
        plan_joins(self._start, self._nodes.values())
        self._start.function.gives = self._start.gives = takes
        for node in self._nodes.values():
            _check_input_fields(node.function, plain(takes))

        sure = reached([self._start], lambda node: [each.target for each in node.outputs if not each.condition])
        last = [each for each in self._end.inputs if each.source in sure and not each.condition]
        output = dict[str, Any] if len(last) > 1 else any_of([_given(each) for each in self._end.inputs])
        chunks = {each.chunk for each in self._end.inputs}
        chunk = chunks.pop() if len(chunks) == 1 and len(last) < 2 else None
        if is_named := any(each.output_field for each in self._end.inputs):
            output, chunk = self._named_output(), dict[str, Any]
        if ending := self._graph.output:
            output, chunk = NodeFunction(ending, "output=").gives, None
        return CompiledGraph(
            self._nodes, self._graph.state, self._max_steps, takes, output, chunk, len(last) < 2, ending, is_named
        )

    def _named_output(self) -> Any:
        """The output's type. An edge into END that names no field fills the one that is named as its source."""
        if self._graph.output:
            raise DefinitionError("Graph(output=) makes the flow's value, so an edge into END takes no to=. Drop one.")
        fields: dict[str, list[Any]] = {}
        for edge in self._end.inputs:
            edge.output_field = edge.output_field or _name_of(edge.source)
            fields.setdefault(edge.output_field, []).append(_given(edge))
        for path in fields:
            if inner := next((each for each in fields if each.startswith(f"{path}.")), None):
                raise DefinitionError(f"The edges into END fill both {path!r} and {inner!r} within it. Rename one.")
        return output_type({path: any_of(hints) for path, hints in fields.items()})

    def _node(self, name: str, link: Link) -> Node:
        if not isinstance(name, str) or name not in self._nodes:
            advice = did_you_mean(name, self._graph.nodes) if isinstance(name, str) else "Give the node's name."
            kind = "branch" if link.is_branch else "edge"
            raise DefinitionError(f"The {kind} from {title(link.source)} names {name!r}, which is no node. {advice}")
        return self._nodes[name]

    def _connect(self, link: Link) -> None:
        source, condition, targets = self._node(link.source, link), None, link.targets
        if link.condition is not None:
            where = f"The branch from {title(source.name)}" if link.is_branch else f"when= from {title(source.name)}"
            condition = NodeFunction(link.condition, where, self._graph.state)
            if len(condition.required) > 1:
                raise DefinitionError(f"{where} is given one value. Mark other parameters Injected[...].")
            if not fits(source.gives, wanted := condition.wants(next(iter(condition.takes), None))):
                raise DefinitionError(f"{where} takes {shown(wanted)}, but is given {shown(source.gives)}.")
            source.conditions[condition] = []
            targets = _choices(condition.gives) if targets is None else targets
        for name in [*self._graph.nodes, END] if targets is None else targets:
            target = self._node(link.moved.get(name, name), link)
            label = name if link.is_branch else link.label
            edge = Edge(source, target, condition, link.is_branch, link.field, link.to, label, link.is_exclusive)
            edge.is_guessed = targets is None
            if link.field is not None:
                check_path(link.field, f"The edge {edge}: field=")
            if target is self._end and link.to is not None:
                check_path(link.to, f"The edge {edge}: to=")
                edge.parameter, edge.output_field = None, link.to
            _add(edge)
            if condition:
                source.conditions[condition].append(edge)

    def _order(self, link: Link) -> None:
        """Its target becomes a join, with a parameter that only waits."""
        [name] = link.targets or ()
        source, target = self._node(link.source, link), self._node(link.moved.get(name, name), link)
        edge = Edge(source, target, parameter=f"after {source.name}", only_orders=True)
        if target is self._end:  # A flow waits for all of its nodes anyway.
            return
        if target.function.required and not target.inputs:
            raise DefinitionError(
                f"The edge {edge} only orders, and nothing fills the parameter {target.function.required[0]!r}. "
                "Add an edge that does, or name the parameter in from_input=."
            )
        target.is_join = True
        _add(edge)

    def _check_state(self, node: Node) -> None:
        for function in filter(None, (node.function, *node.conditions, node.fallback)):
            if function.state and self._graph.state:
                wanted = function.signature.parameters[function.state].annotation
                if not fits(self._graph.state, wanted):
                    raise DefinitionError(
                        f"{function.where} takes a state of {shown(plain(wanted))}, but the graph's is "
                        f"{shown(self._graph.state)}. Make them the same."
                    )


def _add(edge: Edge) -> None:
    if edge.source.name == END or edge.target.name == START:
        raise DefinitionError(f"The edge {edge}: nothing leads to START or from END.")
    edge.source.outputs.append(edge)
    edge.target.inputs.append(edge)


def _name_of(source: Node) -> str:
    return "start" if source.name == START else source.name


def _choices(hint: Any) -> tuple[str, ...] | None:
    """The names that a branch's return type admits, if it lists them."""
    names: list[Any] = []
    for each in members(hint):
        if (inner := item_of(each, (list, set, frozenset, tuple))) is not None:
            names += _choices(inner) or [None]
        elif isinstance(each, type) and issubclass(each, Enum):
            names += [member.value for member in each]
        elif each is not type(None):
            names += get_args(each) if get_origin(each) is Literal else [None]
    return tuple(dict.fromkeys(names)) if names and None not in names else None


def _match_parameters(node: Node, nodes: dict[str, Node]) -> None:
    """Decide whether it is a join, and which parameter each edge fills."""
    function, takes = node.function, node.function.takes
    declared = [edge for edge in node.inputs if not edge.is_guessed]
    for edge in node.inputs:
        names = [_name_of(edge.source), edge.field and edge.field.rpartition(".")[2]]
        if edge.parameter is None:
            edge.parameter = next((name for name in names if name in takes), None)
        elif edge.parameter not in takes and not function.rest:
            raise DefinitionError(
                f"The edge {edge} has to={edge.parameter!r}, which is no parameter. "
                + did_you_mean(edge.parameter, takes)
            )
    is_named = any(edge.parameter for edge in node.inputs)
    if len(function.required) > 1 or (function.rest and not takes):
        node.is_join = True
    else:
        node.is_join = len(takes) + bool(function.rest) > 1 and (
            is_named or (not function.required and len(declared) > 1)
        )
    if node.each and (node.is_join or not takes):
        raise DefinitionError(f"{function.where} has each=True, so it takes one item. Give it one parameter.")
    if node.is_join:
        _match_join(node, nodes)
    else:
        for edge in node.inputs:
            edge.parameter = next(iter(function.required or takes), None)
    seen = set()
    for edge in declared:
        if (ends := (edge.source, edge.parameter, edge.output_field)) in seen:
            raise DefinitionError(f"The edge {edge} is declared twice. Keep one.")
        seen.add(ends)


def _match_join(node: Node, nodes: dict[str, Node]) -> None:
    function, named = node.function, {edge.parameter for edge in node.inputs}
    unfilled = [name for name in function.takes if name not in named]
    for edge in [each for each in node.inputs if each.parameter is None]:
        if edge.is_guessed and not function.rest:
            _drop(edge)
        elif edge.source.name == START and (free := [name for name in unfilled if name not in nodes]):
            edge.parameter = free[0]
            unfilled.remove(free[0])
        elif function.rest:
            edge.parameter = _name_of(edge.source)
        else:
            raise DefinitionError(
                f"The edge {edge} fills no parameter: {node.name} has several, each named for a predecessor. "
                f"Name one for this too, or give the edge to=. They are: {', '.join(function.takes)}."
            )
    never = [name for name in unfilled if name in function.required or (name in nodes and name != node.name)]
    if node.inputs and never:
        raise DefinitionError(
            f"The join {node.name} waits for {never[0]!r}, but no edge brings that. "
            "Add one from a node of that name, name the parameter in from_input=, or mark it Injected[...]."
        )


def _drop(edge: Edge) -> None:
    assert edge.condition
    for edges in (edge.source.outputs, edge.target.inputs, edge.source.conditions[edge.condition]):
        edges.remove(edge)


def _given(edge: Edge) -> Any:
    if edge.field is None:
        return edge.source.gives
    whole = edge.source.function.chunk if edge.maps_chunks else edge.source.gives
    if (hint := field_of(whole, edge.field)) is None:
        raise edge.lacking(shown(whole))
    return list_of(hint) if edge.maps_chunks and hint not in (str, bytes, Any) else hint


def _check_input_fields(function: NodeFunction, input: Any) -> None:
    for name, (path, parameter) in function.from_input.items():
        given, wanted = field_of(input, path), function.wants(name)
        if given is None and parameter.default is EMPTY:
            raise DefinitionError(
                f"{function.where} takes the field {path!r} of the flow's input, which {shown(input)} lacks. "
                "Give Graph(input=) a type that has it."
            )
        if given is not None and not fits(given, wanted):
            raise DefinitionError(
                f"{function.where} takes {name} as {shown(wanted)}, but the input's field {path!r} is {shown(given)}. "
                "Make them the same."
            )


def _wanted(edge: Edge) -> Any:
    hint = edge.target.function.wants(edge.parameter)
    return list_of(hint) if edge.target.each else hint


def _check_types(edge: Edge) -> None:
    """Also settles in which form the edge passes a stream."""
    given, wanted, chunk = _given(edge), _wanted(edge), edge.chunk
    is_generator = chunk is not None and edge.source.function.is_generator
    pairs = [(given, wanted)]
    if (item := _wanted_chunk(edge, wanted, chunk)) is not None:
        edge.form, pairs = "stream", [(chunk, item)] if chunk else [(given, item), (given, list_of(item))]
    elif element_of(wanted) is not None and (is_generator or given is Any):
        edge.form, pairs = "list", [(list_of(chunk or Any), wanted)]
    elif edge.target.each and (element := item_of(given, (*LISTS, Sequence))):
        pairs = [(list_of(element), wanted)]
    if any(fits(one, other, narrowed=edge.condition is not None) for one, other in pairs):
        return
    if not edge.is_guessed:
        raise DefinitionError(
            f"The edge {edge} does not fit: {title(edge.source.name)} gives "
            f"{f'a stream of {shown(chunk)}' if is_generator else shown(given)}, but {edge.target.name} takes "
            f"{shown(wanted)}. Put a node between them, pass one field=, or narrow it with when=."
        )
    _drop(edge)


def _wanted_chunk(edge: Edge, wanted: Any, chunk: Any) -> Any:
    """What the target reads one at a time, if it takes a stream."""
    target = edge.target.function
    if edge.target.each:
        return None
    if chunk is not None and target.runnable and target.runnable.takes_stream:  # A flow declares its input joined.
        return wanted if wanted in (str, bytes) else element_of(wanted)
    if not (target.is_sync or target.runnable) and item_of(wanted, (Iterator, Generator)):
        raise DefinitionError(f"{target.where} is async, so it cannot wait on {shown(wanted)}. Take an AsyncIterator.")
    return item_of(wanted)


def _input_type(start: Node) -> Any:
    """What all the first nodes take or, where conditions choose among them, any of them."""
    wanted: dict[bool, list[Any]] = {False: [], True: []}
    for edge in start.outputs:
        hint = Any if edge.field else _wanted(edge)
        if edge.form == "stream" and item_of(hint):
            hint = return_type(hint).value
        if edge.parameter and hint:
            wanted[edge.condition is not None].append(hint)
    asked = [each.wants(next(iter(each.takes), None)) for each in start.conditions]
    if sure := list({str(each): each for each in (*wanted[False], *asked) if each is not Any}.values()):
        if narrowest := [each for each in sure if all(fits(each, other) for other in sure)]:
            return narrowest[0]
        if any(not fits(one, other, narrowed=True) for one in sure for other in sure):
            kinds = " and ".join(dict.fromkeys(map(shown, sure)))
            raise DefinitionError(f"The edges from START lead to nodes that take {kinds}. No input fits them all.")
    return Union[tuple(wanted[True])] if wanted[True] and Any not in wanted[True] else Any  # noqa: UP007
