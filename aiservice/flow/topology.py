"""What the shape of a graph says: which nodes can run, and what each join has to wait for."""

from collections.abc import Callable, Collection, Iterable
from enum import Enum
from typing import Literal, TypeVar, get_origin

from aiservice.core.errors import DefinitionError
from aiservice.flow.nodes import END, START, Edge, Node
from aiservice.schema.signatures import members

T = TypeVar("T")


def reached(first: Iterable[T], step: Callable[[T], Iterable[T]]) -> dict[T, None]:
    found = dict.fromkeys(first)
    left = list(found)
    while left:
        for node in step(left.pop()):
            if node not in found:
                found[node] = None
                left.append(node)
    return found


def check_reach(nodes: dict[str, Node]) -> None:
    for name, edges in (("from START", nodes[START].outputs), ("to END", nodes[END].inputs)):
        if not edges:
            raise DefinitionError(f"The graph has no edge {name}. Add one.")
    connected = reached([nodes[START]], lambda node: [edge.target for edge in node.outputs])
    if lost := [name for name, node in nodes.items() if node not in connected]:
        raise DefinitionError(f"No path leads from START to the node {lost[0]}. Add an edge to it, or remove it.")
    lacking = {node: set(node.function.required) if node.is_join else set() for node in connected}

    def enabled(node: Node) -> list[Node]:
        for edge in node.outputs:
            lacking[edge.target].discard(edge.parameter or "")
        return [edge.target for edge in node.outputs if not lacking[edge.target]]

    can_run = reached([nodes[START]], enabled)
    for node in connected:
        if lacking[node] and any(edge.source in can_run for edge in node.inputs):
            raise DefinitionError(
                f"The join {node.name} can never fire: it needs {min(lacking[node])!r}, which can only come after it. "
                "Give that parameter a default, for the first round."
            )


def always_run(start: Node) -> dict[Node, None]:
    """The nodes that no condition can skip."""
    followed: set[Edge] = set()

    def enabled(node: Node) -> list[Node]:
        followed.update(edges := [edge for edge in node.outputs if not edge.condition])
        return [edge.target for edge in edges if not edge.target.is_join or followed.issuperset(edge.target.inputs)]

    return reached([start], enabled)


def plan_joins(start: Node, nodes: Collection[Node]) -> None:
    """A join's fork is the last node that every path to it passes. It waits for the nodes between the two."""
    joins = [node for node in nodes if node.is_join]
    forks = _immediate_dominators(start) if joins else {}
    for join in joins:
        _plan_join(join, forks[join])
        _check_alternatives(join, forks)


def _plan_join(join: Node, fork: Node) -> None:
    def sources(node: Node) -> list[Node]:
        return [edge.source for edge in node.inputs if edge.source is not fork]

    between = reached(sources(join), sources)
    fork.forks.append(join)
    for node in between:
        node.feeds.append(join)
    after = reached([join], lambda node: [edge.target for edge in node.outputs if edge.target in between])
    for edge in join.inputs:
        edge.is_feedback = edge.source in after
        if edge.only_orders and edge.is_feedback:
            raise DefinitionError(f"The edge {edge} orders {join.name} after a node that it leads to. Remove it.")


def _check_alternatives(join: Node, forks: dict[Node, Node]) -> None:
    """Refuse a join that needs two arms of a branch that follows only one."""
    fork, required, arms = forks[join], set(join.function.required), dict[object, Edge]()
    if not fork.conditions or len({edge.parameter for edge in join.inputs}) < len(join.inputs):
        return
    for edge in (each for each in join.inputs if each.parameter in required):
        arm, node = edge, edge.source
        while node is not fork and forks[node] is not fork:
            node = forks[node]
        if node is not fork:
            if len(ways := [each for each in node.inputs if not each.is_guessed] or node.inputs) > 1:
                continue
            arm = ways[0]
        gives = members(arm.condition.gives) if arm.is_branch and arm.condition else []
        if gives and all(_is_one_name(each) for each in gives) and arms.setdefault(arm.condition, arm) is not arm:
            raise DefinitionError(
                f"The join {join.name} can never fire: it needs both {arms[arm.condition].target.name} and "
                f"{arm.target.name}, and the branch from {fork.name} follows only one. Give its parameters defaults."
            )


def _is_one_name(hint: object) -> bool:
    return get_origin(hint) is Literal or (isinstance(hint, type) and issubclass(hint, str | Enum))


def _immediate_dominators(start: Node) -> dict[Node, Node]:
    """By the method of Cooper, Harvey and Kennedy."""
    number: dict[Node, int] = {}
    seen, stack = {start}, [(start, iter(start.outputs))]
    while stack:
        if (edge := next(stack[-1][1], None)) is None:
            number[stack.pop()[0]] = len(number)
        elif edge.target not in seen:
            seen.add(edge.target)
            stack.append((edge.target, iter(edge.target.outputs)))
    above, changed = {start: start}, True
    while changed:
        changed = False
        for node in list(reversed(number))[1:]:
            common, *others = [edge.source for edge in node.inputs if edge.source in above]
            for other in others:
                while common is not other:
                    common, other = (above[common], other) if number[common] < number[other] else (common, above[other])
            changed = changed or above.get(node) is not common
            above[node] = common
    return above
