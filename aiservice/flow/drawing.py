"""A graph as Mermaid text."""

import re
from collections.abc import Collection, Iterator

from aiservice.flow.compiler import CompiledGraph
from aiservice.flow.nodes import END, START, Edge, title
from aiservice.runtime.callables import name_of


class Mermaid(str):
    """Text that a notebook draws."""

    def _repr_markdown_(self) -> str:
        return f"```mermaid\n{self}\n```"


def shown_edges(plan: CompiledGraph) -> Iterator[tuple[Edge, str]]:
    """With their labels. A branch without targets is drawn to the nodes that it names, or nothing else leads to."""
    for node in plan.nodes.values():
        for edge in node.outputs:
            code = getattr(edge.condition and edge.condition.function, "__code__", None)
            is_named = code and (edge.label in code.co_consts or title(edge.label) in code.co_names)
            is_only_way = edge.target is not node and all(each.is_guessed for each in edge.target.inputs)
            if not edge.is_guessed or is_named or is_only_way:
                asks = name_of(edge.condition.function) if edge.condition and not edge.is_branch else ""
                label = "" if edge.is_branch else edge.label or asks.replace("<lambda>", "")
                marks = [edge.field and f".{edge.field}", edge.output_field and f"as {edge.output_field}"]
                yield edge, " ".join(filter(None, [label, *marks, "then" * edge.only_orders]))


def mermaid(plan: CompiledGraph, ran: Collection[str]) -> Mermaid:
    ids = {name: f"n{number}" for number, name in enumerate(plan.nodes)}
    lines = ["flowchart TD"]
    for name, node in plan.nodes.items():
        is_nested = hasattr(node.function.runnable, "graph")
        shape = (
            "([{}])" if name in (START, END) else "[[{}]]" if is_nested else "{{{{{}}}}}" if node.is_join else "[{}]"
        )
        marks = [("each", node.each), ("pauses before", node.pauses_before), ("pauses after", node.pauses_after)]
        text = ", ".join([title(name), *(mark for mark, applies in marks if applies)])
        lines.append(f"    {ids[name]}{shape.format(_quoted(text))}")
    for edge, label in shown_edges(plan):
        arrow = ("-.->" if edge.condition else "-->") + (f"|{_quoted(label)}|" if label else "")
        lines.append(f"    {ids[edge.source.name]} {arrow} {ids[edge.target.name]}")
    if marked := [ids[name] for name in dict.fromkeys(ran) if name in ids]:
        lines += ["    classDef ran fill:#c8f0d0,stroke:#1a7f37,color:#000", f"    class {','.join(marked)} ran"]
    return Mermaid("\n".join(lines))


def _quoted(text: str) -> str:
    """Mermaid reads markup in labels, so all that could be some is written as a character code."""
    return '"' + re.sub(r"[^\w .,-]", lambda mark: f"#{ord(mark[0])};", text) + '"'
