"""Each workload: what the contender is given, what the mock demands and replies, and the right answer."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, Literal

from . import inputs
from .inputs import ANSWER, ORDER, QUESTION
from .mock.wire import Call, Reply, Request

TOOL_STEPS = 5
ANSWER_DELTAS = 50
MAX_RATIO = 0.5
MAX_GROWTH = 1.5
DEFAULT_WINDOW = 100
TOKEN_CHARACTERS = 4


@dataclass(frozen=True)
class Workload:
    title: str
    job: str
    """The function of a contender's module that builds the operation to time."""
    script: Callable[[Request, int], Reply]
    """The mock's part: given a request and the size, raises `ValueError` or replies."""
    size: int = 1
    """Deltas, kilobytes, messages, tools or calls. 1 for a workload that has no size."""
    arguments: Callable[[int, bool], tuple[Any, ...]] = lambda size, is_async: ()
    expected: Callable[[int], object] = lambda size: ANSWER
    kind: Literal["repeated", "cold", "concurrent"] = "repeated"
    unit: str = "call"
    """What the CPU time is divided by: `call`, or whatever the size counts."""
    model_calls: int = 1
    latency: float = 0
    """Seconds before each reply."""
    pace: float = 0
    """Seconds between the events of a stream."""
    all_dialects: bool = False
    stored: bool = False
    """It runs on each database, and its job is in `contenders/stored/`."""
    baseline: int = 0
    """If set, ours races not the peers but itself at this size. If it is stored, the target holds for wall time too."""
    target: float | None = MAX_RATIO
    """The highest ratio that `--check` accepts."""
    peers_job: str = ""
    """What the peers do in its place, if it is only another way in to the same work."""
    modes: tuple[str, ...] = ("sync", "async")

    def scaled(self, factor: float) -> "Workload":
        least = max(2 * TOOL_STEPS, self.baseline)  # Never fewer tools than the script calls.
        return self if self.size == 1 else replace(self, size=max(round(self.size * factor), least))

    @property
    def calls(self) -> int:
        """How many calls make one timed operation."""
        return self.size if self.kind == "concurrent" else 1

    @property
    def units(self) -> int:
        return self.calls if self.unit == "call" else self.size


def require(condition: bool, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


def _conversation(request: Request) -> list[tuple[str, str]]:
    return [(role, text) for role, text in request.messages if role not in ("system", "developer")]


def _require_question(messages: list[tuple[str, str]]) -> None:
    require(messages == [("user", QUESTION)], f"expected the question alone, got {messages!r:.300}")


def _plain(request: Request, size: int) -> Reply:
    _require_question(_conversation(request))
    return Reply((ANSWER,))


def _stream(request: Request, size: int) -> Reply:
    _require_question(_conversation(request))
    require(request.stream, "the request does not ask for a stream")
    return Reply(inputs.deltas(size))


def _tools(request: Request, size: int, steps: int = TOOL_STEPS) -> Reply:
    offered = {tool["name"]: set(tool["parameters"]["properties"]) for tool in request.tools}
    offered.pop("read_result", None)  # Our agents always have it.
    wanted = {inputs.tool_name(shop): {"product", "quantity"} for shop in range(size)}
    require(offered == wanted, f"expected {size} tools with their parameters, got {offered!r:.300}")
    messages = _conversation(request)
    _require_question(messages[:1])
    step = len(messages) // 2
    require([role for role, _ in messages[1:]] == ["assistant", "tool"] * step, "a call or a result is missing")
    for shop, (_, result) in enumerate(messages[2::2]):
        require(inputs.tool_result(shop, "lamp", shop + 1) in result, f"wrong tool result {result!r:.300}")
    if step >= steps - 1:
        return Reply((ANSWER,))
    arguments = json.dumps({"product": "lamp", "quantity": step + 1})
    return Reply(call=Call(f"call_{step}", inputs.tool_name(step), arguments))


def _streamed_tools(request: Request, size: int) -> Reply:
    require(request.stream, "the request does not ask for a stream")
    reply = _tools(request, size)
    return reply if reply.call else Reply(inputs.deltas(ANSWER_DELTAS))


def _team(request: Request, size: int) -> Reply:
    """A supervisor gives each member a turn, by a typed choice or by a tool, and then answers."""
    messages = _conversation(request)
    require(messages[0][1].startswith(QUESTION), f"expected the question, got {messages!r:.300}")
    if not (request.schema or request.tools):
        return Reply((ANSWER,))
    left = inputs.MEMBERS[sum(text.count(ANSWER) for _, text in messages) :]
    if request.schema:
        choice = {"reason": "It is their turn.", "member": left[0], "task": QUESTION} if left else {"answer": ANSWER}
        tagged = {"type": "Assignment" if left else "Finish", **choice}
        return Reply((json.dumps({"value": tagged} if len(left) < len(inputs.MEMBERS) else choice),))
    return Reply(call=Call(f"call_{left[0]}", left[0], json.dumps({"task": QUESTION}))) if left else Reply((ANSWER,))


def _typed(request: Request, size: int) -> Reply:
    _require_question(_conversation(request))
    require('"street"' in json.dumps(request.schema or request.tools), "the request has no nested schema")
    if request.schema:
        return Reply((json.dumps(ORDER),))
    return Reply(call=Call("call_0", request.tools[0]["name"], json.dumps(ORDER)))


def _typed_stream(request: Request, size: int) -> Reply:
    _require_question(_conversation(request))
    require(request.stream, "the request does not ask for a stream")
    require('"quantity"' in json.dumps(request.schema or request.tools), "the request has no schema of the items")
    text = json.dumps({"value": inputs.catalogue(size)})
    deltas = tuple(text[at : at + TOKEN_CHARACTERS] for at in range(0, len(text), TOKEN_CHARACTERS))
    return Reply(deltas) if request.schema else Reply(call=Call("call_0", request.tools[0]["name"], "", deltas))


def _history(request: Request, size: int) -> Reply:
    *earlier, last = _conversation(request)
    _require_question([last])
    require(len(earlier) == size // 2 * 2, f"expected {size} earlier messages, got {len(earlier)}")
    # Only the ends are compared: a window over memory slides on, to the turns that the benchmark itself adds.
    turn = [("user", QUESTION), ("assistant", ANSWER)]
    for (role, text), (right_role, ending) in zip(earlier, turn * (size // 2), strict=True):
        require(role == right_role and text.endswith(ending), f"wrong message in the history: {text!r:.300}")
    return Reply((ANSWER,))


def _window(request: Request, size: int) -> Reply:
    return _history(request, DEFAULT_WINDOW - 2)  # The whole turns that fit beside the question.


def _conversations(size: int, is_async: bool) -> tuple[Any, ...]:
    """The turns are spread over several short conversations, or a short one would be long after a few rounds."""
    return inputs.history(size), list(islice(inputs.conversation_ids(), max(1, 5_000 // size)))


def _functions(size: int, is_async: bool) -> tuple[Any, ...]:
    return (inputs.tools(size, is_async=is_async),)


def _order_type() -> Any:
    from .order import Order  # Not at the top: the command's own Python needs no Pydantic.

    return Order


WORKLOADS = {
    "cold": Workload("cold start: import, create, first call", "plain", _plain, kind="cold"),
    "command": Workload("`aiservice run`, whole", "command", _plain, kind="cold", peers_job="plain", modes=("sync",)),
    "plain": Workload("plain call", "plain", _plain, all_dialects=True),
    "guarded": Workload("a call with input and output guardrails", "guarded", _plain),
    "traced": Workload("a call with OpenTelemetry spans", "traced", _plain),
    "tools": Workload(
        f"{{size:,}} tools, {TOOL_STEPS} steps",
        "tools",
        _tools,
        size=10,
        arguments=_functions,
        model_calls=TOOL_STEPS,
    ),
    "streamed-tools": Workload(
        f"{{size:,}} tools, {TOOL_STEPS} steps, streamed",
        "streamed_tools",
        _streamed_tools,
        size=10,
        arguments=_functions,
        expected=lambda size: inputs.deltas(ANSWER_DELTAS),
        model_calls=TOOL_STEPS,
    ),
    "agent": Workload(
        f"an agent, {{size:,}} tools, {TOOL_STEPS} steps",
        "agent",
        _tools,
        size=10,
        arguments=_functions,
        model_calls=TOOL_STEPS,
        peers_job="tools",
    ),
    "approval": Workload(
        "pause for an approval and resume, {size:,} tools",
        "approval",
        partial(_tools, steps=2),
        size=10,
        arguments=_functions,
        model_calls=2,
    ),
    "team": Workload("a team of three", "team", _team, model_calls=2 * len(inputs.MEMBERS) + 1),
    "typed": Workload(
        "typed output",
        "typed",
        _typed,
        arguments=lambda size, is_async: (_order_type(),),
        expected=lambda size: _order_type().model_validate(ORDER),
    ),
    "burst": Workload(
        "{size:,} deltas in a burst", "stream", _stream, 2_000, expected=inputs.deltas, unit="delta", all_dialects=True
    ),
    "paced": Workload(
        "{size:,} deltas, one by one",
        "stream",
        _stream,
        250,
        expected=inputs.deltas,
        unit="delta",
        pace=0.002,
    ),
    "snapshots": Workload(
        "{size:,} KB of typed snapshots", "snapshots", _typed_stream, 80, expected=inputs.catalogue, target=0.25
    ),
    # Ten times the output may take twelve times the CPU.
    **{
        f"long-{job}": Workload(
            f"{{size:,}} KB of typed {job}",
            job,
            _typed_stream,
            size=400,
            expected=inputs.catalogue,
            unit="KB",
            baseline=40,
            target=1.2,
        )
        for job in ("snapshots", "items")
    },
    "history": Workload(
        "{size:,} messages of history",
        "history",
        _history,
        size=200,
        arguments=lambda size, is_async: (inputs.history(size),),
    ),
    # The latency makes the calls overlap, as they do against a real model.
    "concurrent": Workload("{size:,} calls at once", "plain", _plain, 1_000, kind="concurrent", latency=0.05),
    "stored": Workload(
        "a stored turn, {size:,} earlier messages",
        "turn",
        _history,
        size=20,
        arguments=lambda size, is_async: (inputs.history(size), next(inputs.conversation_ids())),
        stored=True,
    ),
    "durable": Workload(
        f"a durable {TOOL_STEPS}-step run, {{size:,}} tools",
        "durable",
        _tools,
        size=10,
        arguments=_functions,
        model_calls=TOOL_STEPS,
        stored=True,
    ),
    "long": Workload(
        "a turn in a conversation of {size:,}",
        "long_turn",
        _window,
        size=100_000,
        arguments=_conversations,
        stored=True,
        baseline=100,
        target=MAX_GROWTH,
    ),
}
