"""Flows in YAML, in Solon's layout. A file is only a way to make a `Graph` whose state is the context."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from aiservice.core.ceilings import ceilings
from aiservice.core.errors import DefinitionError, did_you_mean
from aiservice.core.store import Store
from aiservice.flow.compiled import Flow
from aiservice.flow.graph import FlowKeywords, Graph
from aiservice.flow.nodes import END, START
from aiservice.flow.topology import reached
from aiservice.flow.yaml import tasks
from aiservice.flow.yaml.components import Context
from aiservice.flow.yaml.expressions import expression
from aiservice.flow.yaml.tasks import YamlTask
from aiservice.registry import Registry
from aiservice.runtime.callables import wrapping
from aiservice.schema.markers import Injected
from aiservice.yaml_text import YamlMapping, read_yaml

_TYPES = "start", "end", "activity", "exclusive", "inclusive", "parallel", "loop"
_RANGE = re.compile(r"(-?\d{1,18})(?:\.\.\.(-?\d{1,18})|:(-?\d{1,18}):([1-9]\d{0,17}))")


def load_flow(
    path: str | PathLike[str] | Sequence[str | PathLike[str]],
    registry: Registry | None = None,
    store: Store | str | None = None,
    max_steps: int = 1000,
    **keywords: Unpack[FlowKeywords],
) -> Flow:
    """The first graph of the file. Its other documents, and those of further files, can be `#subgraph`s.

    - A graph has the keys `id`, `title`, `meta` and `layout`. A node has `id`, `type`, `title`, `meta`, `when`, `task`
      and `link`. The graph's `meta.input` names another variable than `message` for the input.
    - A component's arguments are validated, and a result of None sets nothing. Its parameter `context` gets a copy of
      the context, and `state: Injected[dict]` gets the context to change. Other `Injected` values come from the flow's
      caller, never from the context.
    - It is an error for a component to set a variable that a branch beside it uses. That is found at loading if the
      component declares its return type.
    - A model's text is streamed as events, but not as `.output()`.
    - An expression can read data, use filters other than those that pad, and call the plain methods of texts, lists and
      dicts. It can call nothing else, `*` is only for numbers, and `ceilings.payload_bytes` bounds its result.
    - Tags are refused. With its aliases expanded, a file may have 128 levels and `ceilings.yaml_values` values, where
      each 100 characters count as one more.
    """
    files = [Path(path)] if isinstance(path, str | PathLike) else [*map(Path, path)]
    documents = [each for file in files for each in _read(file)]
    loader = _FlowLoader(documents, registry or Registry(), max_steps)
    main, meta = documents[0], documents[0].table("meta")
    given, wanted = meta.text("input", "message"), meta.text("output")

    async def begin(input: Any = None, *, state: Injected[Context]) -> None:
        data = tasks.as_data(input)
        state.update(data if isinstance(data, Mapping) else {} if data is None else {given: data})

    def end(context: Context) -> Any:
        if wanted and wanted not in context:
            raise meta.error("output", f"the flow has ended without setting {wanted!r}.")
        return context[wanted] if wanted else context

    graph = _Layout(main, loader).graph(Graph(dict, output=wrapping(end, documents)), begin)
    own = FlowKeywords(name=main.text("id", files[0].stem), description=main.text("title"))
    return graph.compile(store, max_steps, **own | keywords)


def _read(file: Path) -> list[YamlMapping]:
    try:
        if file.stat().st_size > ceilings.payload_bytes:
            raise ceilings.passed("payload_bytes", f"The size of {file}")
        documents = read_yaml(file.read_bytes(), str(file))
    except OSError as error:
        raise DefinitionError(f"Cannot read the flow {file}: {error.strerror}.") from None
    if not documents:
        raise DefinitionError(f"{file} is empty. A flow has an id and a layout.")
    return documents


class _FlowLoader:
    def __init__(self, documents: list[YamlMapping], registry: Registry, max_steps: int) -> None:
        self.registry, self.max_steps = registry, max_steps
        self._documents: dict[str, YamlMapping] = {}
        self._flows: dict[str, Flow | None] = {documents[0].text("id"): None}
        for each in documents:
            if (first := self._documents.setdefault(each.text("id"), each)) is not each:
                raise each.error("id", f"another graph has this id ({first.where('id')}).")

    def subgraph(self, id: str, where: str) -> Flow:
        if id not in self._documents:
            raise DefinitionError(f"{where}: there is no graph {id!r}. {did_you_mean(id, self._documents)}")
        if id not in self._flows:
            if sum(each is None for each in self._flows.values()) > ceilings.nested_runs:
                raise ceilings.passed("nested_runs", f"{where}: the nesting of graphs")
            self._flows[id] = None
            self._flows[id] = self.inner(id, _Layout(self._documents[id], self).graph(_inner_graph(), _nothing))
        if (flow := self._flows[id]) is None:
            raise DefinitionError(f"{where}: the graph {id!r} would contain itself. For a cycle, link back to a node.")
        return flow

    def inner(self, name: str, graph: Graph) -> Flow:
        return graph.compile(None, self.max_steps, name=name)


def _inner_graph() -> Graph:
    """Without a state of its own, so that it shares the context."""
    return Graph(output=lambda _: None)


async def _nothing() -> None:
    pass


@dataclass(eq=False)
class _YamlNode:
    table: YamlMapping
    id: str
    type: str
    links: list[tuple[str, YamlMapping]]

    @property
    def opens_loop(self) -> bool:
        return self.type == "loop" and "$for" in self.table.table("meta")

    @property
    def closes_loop(self) -> bool:
        return self.type == "loop" and not self.opens_loop


class _Layout:
    def __init__(self, document: YamlMapping, loader: _FlowLoader) -> None:
        document.check_keys(["id", "title", "meta", "layout"])
        self._document, self._loader, self._placed = document, loader, dict[_YamlNode, Graph]()
        self._tasks: dict[str, YamlTask] = {}
        layout = document.get("layout")
        if not layout or not isinstance(layout, list) or not all(isinstance(each, YamlMapping) for each in layout):
            raise document.error("layout", 'layout takes a list of nodes, each like `- task: "@name"`.')
        ids = [each.text("id", f"n-{number}") for number, each in enumerate(layout, 1)]
        self._nodes: dict[str, _YamlNode] = {}
        for table, id, following in zip(layout, ids, [*ids[1:], None], strict=True):
            if id in self._nodes:
                raise table.error("id", f"the id {id!r} is already in line {self._nodes[id].table.line}.")
            self._nodes[id] = _node(table, id, following)
        self._sources: dict[str, list[str]] = {id: [] for id in ids}
        for node in self._nodes.values():
            for id, link in node.links:
                if id not in self._nodes:
                    raise link.error("nextId", f"there is no node {id!r}. {did_you_mean(id, self._nodes)}")
                if node.id in self._sources[id]:
                    raise link.error("nextId", f"{node.id} links to {id!r} twice. Join the conditions with `or`.")
                self._sources[id].append(node.id)

    def graph(self, graph: Graph, begin: Callable[..., Any]) -> Graph:
        first, *more = [node for node in self._nodes.values() if node.type == "start"] or [*self._nodes.values()][:1]
        if more:
            raise more[0].table.error("type", f"the graph already has a start, in line {first.table.line}.")
        graph.node("$input", begin).edge(START, "$input").edge("$input", self._entry(first))
        self._fill(graph, [first], None)
        for node in self._nodes.values():
            if node not in self._placed:
                raise node.table.error(None, f"nothing leads to the node {node.id}. Link to it, or remove it.")
            self._check_branches(node)
        return graph

    def _check_branches(self, fork: _YamlNode) -> None:
        """What one branch sets while another uses it would depend on which is the quicker."""
        sure = [id for id, link in fork.links if "when" not in link]
        if len(sure) < 2:
            return
        after = [reached([id], lambda id: [to for to, _ in self._nodes[id].links if to != fork.id]) for id in sure]
        branches = Counter(id for each in after for id in each)
        own = [(number, id) for number, each in enumerate(after) for id in each if branches[id] == 1]
        writers = {self._tasks[id].writes: (number, id) for number, id in own if self._tasks[id].writes}
        for number, id in own:
            for name in filter(None, (self._tasks[id].reads, self._tasks[id].writes)):
                if (other := writers.get(name)) and other[0] != number:
                    raise self._nodes[id].table.error(
                        "task", f"{other[1]} sets {name!r} in a branch beside this one. Give it its own meta.output."
                    )

    def _fill(self, graph: Graph, left: list[_YamlNode], loop: _YamlNode | None) -> _YamlNode | None:
        """Add all that follows these nodes. In a loop, that ends at the node which closes it, which is returned."""
        closer, closed = None, set()
        while left:
            node = left.pop()
            if node.closes_loop and node not in closed:
                if loop is None or closer not in (None, node):
                    raise node.table.error("type", "this closes no loop. A loop opens with $for and $in in its meta.")
                closer = node
            elif node not in self._placed:
                self._placed[node] = graph
                last = self._add(graph, node)
                if node.opens_loop:
                    closed.add(after := self._add_loop(graph, node, last))
                    left.append(after)
                    continue
                if loop and not node.links:
                    raise node.table.error(None, f"this ends the flow within the loop {loop.id}. Link it to its close.")
                left += self._link(graph, node, last)
            elif self._placed[node] is not graph:
                raise node.table.error(None, f"{node.id} is reached both inside and outside a loop. Use two nodes.")
        if not any(END in (link.targets or ()) for link in graph.links):
            raise (loop.table if loop else self._document).error(
                "type" if loop else "layout",
                f"no path leads to {'a node that closes this loop' if loop else 'an end'}.",
            )
        return closer

    def _is_join(self, node: _YamlNode) -> bool:
        return node.type in ("inclusive", "parallel") and len(self._sources[node.id]) > 1

    def _entry(self, node: _YamlNode) -> str:
        is_apart = node.table.text("when") or (self._is_join(node) and node.table.text("task"))
        return f"{node.id} $in" if is_apart else node.id

    def _add(self, graph: Graph, node: _YamlNode) -> str:
        """Its task, with a join or a condition before that. Returns the name of what its links leave from."""
        table, meta, entry = node.table, node.table.table("meta"), self._entry(node)
        arrival = _join(node, self._sources[node.id]) if self._is_join(node) else _nothing
        task = (
            self._task(table.text("task"), table)
            if table.text("task")
            else YamlTask(arrival if entry == node.id else _nothing)
        )
        try:
            graph.node(node.id, task.function, retry=meta.get("$retry"), timeout=meta.get("$timeout"))
        except DefinitionError as error:
            raise meta.error(None, str(error)) from None
        added, self._tasks[node.id] = graph.nodes[node.id], task
        added.merge, added.runs_apart, added.sets_only_keys = task.merge, task.runs_apart, task.sets_only_keys
        if entry == node.id:
            return entry
        graph.node(entry, arrival)
        if not (when := table.text("when")):
            graph.edge(entry, node.id)
            return node.id
        graph.node(last := f"{node.id} $out", _nothing).edge(node.id, last)
        graph.edge(entry, node.id, when=self._condition(when, table), label=when).otherwise(entry, last)
        return last

    def _link(self, graph: Graph, node: _YamlNode, last: str) -> list[_YamlNode]:
        if not node.links:
            graph.edge(last, END)
        for id, link in node.links:
            target, when = self._nodes[id], link.text("when")
            name = END if target.closes_loop else self._entry(target)
            to = f"from {node.id}" if self._is_join(target) else None
            if node.type == "exclusive" and not when and len(node.links) > 1:
                graph.otherwise(last, name, to=to)
            else:
                holds = self._condition(when, link) if when else None
                graph.edge(last, name, when=holds, to=to, label=link.text("title", when))
                graph.links[-1].is_exclusive = node.type == "exclusive"
        return [self._nodes[id] for id, _ in node.links]

    def _add_loop(self, graph: Graph, node: _YamlNode, last: str) -> _YamlNode:
        """Its body is a flow that runs on each item in turn."""
        meta = node.table.table("meta")
        variable, body = meta.text("$for"), _inner_graph()

        async def take(item: Any, state: Injected[Context]) -> None:
            state[variable] = item

        body.node("$for", take).edge(START, "$for").nodes["$for"].sets_only_keys = True
        if (closer := self._fill(body, self._link(body, node, "$for"), node)) is None:
            raise node.table.error("type", "nothing follows this loop. Add its nodes, and a loop node that closes it.")
        items, each = f"{node.id} $in items", f"{node.id} $for {variable}"
        graph.node(items, _items(meta)).node(each, self._loader.inner(node.id, body), each=True, concurrency=1)
        graph.edge(last, items).edge(items, each).edge(each, self._entry(closer))
        return closer

    def _condition(self, text: str, table: YamlMapping) -> Callable[..., Any]:
        return tasks.condition(self._resolved(text, table, "when"), table.where("when"), self._loader.registry)

    def _task(self, text: str, table: YamlMapping) -> YamlTask:
        text, where = self._resolved(text, table, "task"), table.where("task")
        if text.startswith("@"):
            return tasks.component(text[1:], table.table("meta"), where, self._loader.registry)
        return (
            YamlTask(self._loader.subgraph(text[1:], where)) if text.startswith("#") else tasks.assignments(text, where)
        )

    def _resolved(self, text: str, table: YamlMapping, key: str) -> str:
        """What a `$path` leads to in the graph's meta."""
        if not (text := text.strip()).startswith("$"):
            return text
        found: Any = self._document.table("meta")
        for name in text[1:].split("."):
            if not isinstance(found, YamlMapping) or name not in found:
                advice = did_you_mean(name, found if isinstance(found, YamlMapping) else ())
                raise table.error(key, f"the graph's meta has no {name!r} for {text}. {advice}")
            found = found[name]
        if not isinstance(found, str) or found.startswith("$"):
            raise table.error(key, f"{text} has to lead to the text of a {key}.")
        return found.strip()


def _node(table: YamlMapping, id: str, following: str | None) -> _YamlNode:
    table.check_keys(["id", "type", "title", "meta", "when", "task", "link"])
    if (type := table.text("type", "activity").lower()) not in _TYPES:
        raise table.error("type", f"{type!r} is no type of node. {did_you_mean(type, _TYPES)}")
    for key in ("task", "when", "link"):
        if key in table and table[key] in (None, ""):
            raise table.error(key, f'{key} is empty. A text that starts with # or @ goes in quotes, as in "#name".')
    meta = table.table("meta")
    meta.check_keys(
        [*(key for key in meta if key[:1] != "$"), "$retry", "$timeout", *["$for", "$in"] * (type == "loop")]
    )
    if ("$for" in meta) != ("$in" in meta):
        raise meta.error(None, "a loop opens with both $for and $in, and closes with neither.")
    given = table.get("link", [] if following is None or type == "end" else following)
    links = []
    for link in given if isinstance(given, list) else [given]:
        if not isinstance(link, YamlMapping):
            link, target = YamlMapping(table.source, table.lines.get("link", table.line)), link
            link["nextId"] = target
        link.check_keys(["nextId", "when", "title", "meta"])
        if "when" in link and (type == "parallel" or not link.text("when")):
            raise link.error("when", "a link's when cannot be empty, nor leave a parallel node, which follows all.")
        links.append((link.text("nextId"), link))
    if type == "end" and links:
        raise table.error("link", "nothing follows an end. Remove the link, or the type.")
    if type == "exclusive" and len(defaults := [link for _, link in links if "when" not in link]) > 1:
        raise defaults[1].error("nextId", "an exclusive node has at most one link without a when.")
    return _YamlNode(table, id, type, links)


def _join(node: _YamlNode, sources: list[str]) -> Callable[..., Any]:
    async def join(**arrived: Any) -> None:
        is_fork = len(node.links) > 1 and len(arrived) == 1  # As when a cycle leads back to it.
        if (
            node.type == "parallel"
            and not is_fork
            and (lacking := [each for each in sources if f"from {each}" not in arrived])
        ):
            raise node.table.error("type", f"this waits for all, but {lacking[0]} was skipped. Make it inclusive.")

    return join


def _items(meta: YamlMapping) -> Callable[..., Any]:
    given = meta["$in"]
    if numbers := isinstance(given, str) and _RANGE.fullmatch(given.strip()):
        given = range(int(numbers[1]), int(numbers[2] or numbers[3]), int(numbers[4] or 1))
        if given[ceilings.yaml_values :]:
            raise ceilings.passed("yaml_values", f"{meta.where('$in')}: the range")
    evaluate = expression(given, meta.where("$in")) if isinstance(given, str) else lambda _: given

    async def items(state: Injected[Context]) -> list[Any]:
        if not isinstance(found := evaluate(state), list | range):
            raise meta.error("$in", f"$in has to give a list, not a {type(found).__name__}.")
        return list(map(tasks.as_data, found))

    return items
