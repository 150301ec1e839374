"""Which nodes are ready to run. No I/O, and nothing here depends on who finishes first."""

import threading
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, NamedTuple

from aiservice.flow.nodes import END, Edge, Node, title
from aiservice.flow.topology import reached


class Arrival(NamedTuple):
    depth: int
    trail: str
    edge: Edge
    value: Any
    chunks: list[Any] | None = None


@dataclass(slots=True, eq=False)
class JoinRound:
    """What comes to a join from one run of its fork."""

    join: Node
    holds: int = 0
    """How many unfinished visits, and rounds of other joins, could still send it something."""
    arrived: dict[str | None, list[Arrival]] = field(default_factory=dict)
    kept: dict[str | None, Arrival] = field(default_factory=dict)
    """What it is given again if it fires again."""
    around: dict[Node, "JoinRound"] = field(default_factory=dict)
    denied: tuple[Node, ...] = ()
    """The nodes on the way to it that a person has denied."""

    @property
    def held(self) -> list["JoinRound"]:
        return [self.around[join] for join in self.join.feeds if join is not self.join]


@dataclass(slots=True, eq=False)
class NodeVisit:
    """One run of a node."""

    node: Node
    inputs: dict[Any, Any]
    trail: str
    """A hash of the way that led here. It is the same whenever the run is replayed."""
    depth: int
    rounds: dict[Node, JoinRound]
    holds: dict[Node, JoinRound]
    chunks: list[Any] | None = None
    """What it has yielded, if it is a stream."""
    began: float = 0
    denial: str = ""
    is_whole: bool = False
    """Its stream ran to its end, and was not cut off for want of readers."""
    sent: Collection[Edge] = ()
    """The edges that were given its stream as that began."""
    shown: Collection[Edge] = ()
    """The edges into END whose chunks are given to the reader of the flow's output as they are made."""


class JoinTracker:
    def __init__(self) -> None:
        self.unfinished = 0
        self.ends: list[Arrival] = []
        self.stops: dict[str, None] = {}
        """Where values have gone no further."""
        self._waiting: dict[JoinRound, None] = {}
        self._lock = threading.Lock()

    def visit(
        self, node: Node, inputs: dict[Any, Any], trail: str, depth: int, around: dict[Node, JoinRound]
    ) -> NodeVisit:
        self.unfinished += 1
        # Shared where it can be: in a wide fan-out, the collector would go over a copy for each visit.
        is_same = not node.forks and len(node.feeds) == len(around)
        rounds = around if is_same else {join: around[join] for join in node.feeds}
        for join in node.forks:
            rounds[join] = JoinRound(join)
        for each in rounds.values():
            each.holds += 1
        trail = sha256(f"{trail}\0{node.name}".encode()).hexdigest()[:20]
        return NodeVisit(node, inputs, trail, depth + 1, rounds, rounds)

    def send(
        self, visit: NodeVisit, values: Iterable[tuple[Edge, Any]], later: Iterable[Edge] | None = None
    ) -> list[NodeVisit]:
        """The visits that become ready. The visit is finished, unless it has edges to send on `later`.

        What goes to END is a pair: the value, and its chunks or None.
        """
        ready: list[NodeVisit] = []
        with self._lock:
            for edge, value in values:
                if edge.target.is_join:
                    self._keep(visit, edge, value)
                elif edge.target.name == END:
                    self.ends.append(Arrival(visit.depth, visit.trail, edge, *value))
                else:
                    ready.append(
                        self.visit(edge.target, {edge.parameter: value}, visit.trail, visit.depth, visit.rounds)
                    )
            if later is not None:
                joins = {join for edge in later for join in (edge.target, *edge.target.feeds)}
                holds, visit.holds = (
                    visit.holds,
                    {join: each for join, each in visit.holds.items() if join in joins},
                )
                self._release([each for each in holds.values() if each.join not in joins], ready)
                return ready
            if visit.holds:
                self._release(list(visit.holds.values()), ready)
            self.unfinished -= 1
            while self._waiting and not self.unfinished:  # Joins in a cycle wait for one another.
                self._release(self._fire(min(self._waiting, key=_first_arrival), ready), ready)
        return ready

    def _keep(self, visit: NodeVisit, edge: Edge, value: Any) -> None:
        current = visit.rounds[edge.target]
        if not current.arrived:
            current.around, self._waiting[current] = visit.rounds, None
            for each in current.held:
                each.holds += 1
        current.arrived.setdefault(edge.parameter, []).append(Arrival(visit.depth, visit.trail, edge, value))

    def _release(self, rounds: list[JoinRound], ready: list[NodeVisit]) -> None:
        while rounds:
            current = rounds.pop()
            current.holds -= 1
            if not current.holds and current.arrived:
                rounds += self._fire(current, ready)

    def _fire(self, current: JoinRound, ready: list[NodeVisit]) -> list[JoinRound]:
        """Once for each value of the parameter that has the most. Returns the rounds that it no longer holds."""
        join, arrived, current.arrived = current.join, current.arrived, {}
        del self._waiting[current]
        waits = {edge.parameter for edge in join.inputs if edge.only_orders}
        denied, current.denied = current.denied, ()
        if waits and denied and (first := _kept_from_running(join, denied, arrived)):
            self.stops[f"before {join.name}, which is ordered after {first.name}"] = None
            return current.held
        if waits and not all(edge.only_orders for edge in join.inputs):  # Its other edges say whether it runs.
            arrived = {name: arrivals for name, arrivals in arrived.items() if name not in waits}
        for arrivals in arrived.values():
            arrivals.sort(key=order)
        for turn in range(max(map(len, arrived.values()), default=0)):
            fresh = {name: arrivals[turn] for name, arrivals in arrived.items() if turn < len(arrivals)}
            given = current.kept | fresh
            current.kept |= {name: each for name, each in fresh.items() if not each.edge.is_feedback}
            if lacking := [name for name in join.function.required if name not in given]:
                self.stops[f"before {join.name}, which got nothing from {lacking[0]} and has no default for it"] = None
                continue
            names = [name for name in dict.fromkeys(edge.parameter for edge in join.inputs) if name in given]
            trail = "".join(sorted(f"{name}={given[name].trail}" for name in names))
            inputs = {name: given[name].value for name in names if name not in waits}
            ready.append(self.visit(join, inputs, trail, max(each.depth for each in given.values()), current.around))
        return current.held

    def deny(self, visit: NodeVisit) -> None:
        """Call this before `send`. What is ordered after the visit's node then does not run either."""
        with self._lock:
            for current in visit.holds.values():
                current.denied += (visit.node,)

    def stopped(self, node: Node, why: str) -> None:
        self.stops[f"at {title(node.name)}, {why}"] = None


def _kept_from_running(join: Node, denied: Collection[Node], arrived: Collection[str | None]) -> Node | None:
    """A node that the join is ordered after, and that was denied or lies behind a denied one and has not run."""
    behind = reached(denied, lambda node: [edge.target for edge in node.outputs if join in edge.target.feeds])
    for edge in join.inputs:
        if edge.only_orders and (edge.source in denied or (edge.source in behind and edge.parameter not in arrived)):
            return edge.source
    return None


def order(arrival: Arrival) -> tuple[int, str]:
    return arrival.depth, arrival.trail


def _first_arrival(waiting: JoinRound) -> tuple[int, str, str]:
    return *min(order(each) for arrivals in waiting.arrived.values() for each in arrivals), waiting.join.name
