"""The outcome of a run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, Generic, NamedTuple, TypeVar

from aiservice.core.documents import Grounded, Hit, Retrieved, cited_in, cited_through, found_by, texts_in
from aiservice.core.events import Citation, Event
from aiservice.core.ids import Session
from aiservice.core.logprobs import TokenLogprob
from aiservice.core.messages import Message, ToolCall
from aiservice.core.usage import NO_USAGE, Usage, total

T_co = TypeVar("T_co", covariant=True)


@dataclass(slots=True, repr=False)
class Span:
    """A run, a model call or a tool call, with the ones that it started."""

    kind: str
    name: str
    start: float = field(default_factory=perf_counter, repr=False)
    seconds: float = 0
    usage: Usage = NO_USAGE
    failed: bool = False
    children: list["Span"] = field(default_factory=list)

    def begin(self, kind: str, name: str) -> "Span":
        child = Span(kind, name)
        self.children.append(child)
        return child

    def end(self, failed: bool = False) -> None:
        self.seconds, self.failed = perf_counter() - self.start, failed

    def __repr__(self) -> str:
        return "\n".join(self._lines("", ""))

    def _repr_html_(self) -> str:
        from html import escape

        return f"<pre>{escape(repr(self))}</pre>"

    def _lines(self, first: str, rest: str) -> Iterator[str]:
        tokens = f"  {self.usage.input_tokens} in, {self.usage.output_tokens} out" if self.usage.total_tokens else ""
        failed = "  failed" if self.failed else ""
        yield f"{first}{self.kind} {self.name}  {1000 * self.seconds:,.0f} ms{tokens}{failed}"
        for child in self.children:
            branch, trunk = ("└─ ", "   ") if child is self.children[-1] else ("├─ ", "│  ")
            yield from child._lines(rest + branch, rest + trunk)


class Share(NamedTuple):
    turns: int
    usage: Usage
    seconds: float


@dataclass(frozen=True, slots=True)
class Result(Generic[T_co]):
    """A value, with all that is known of the run that made it."""

    value: T_co
    message: Message = field(default=Message("assistant", ()), repr=False)
    """The last reply."""
    finish_reason: str = "stop"
    """`stop`, `tool_calls`, `length`, `refusal`, `content_filter` or, for any other early end, `incomplete`."""
    _raw: Any = field(default=None, repr=False, compare=False)
    messages: list[Message] = field(default_factory=list, repr=False)
    """This turn as memory keeps it: the caller's message, replies and tool results."""
    tool_calls: list[ToolCall] = field(default_factory=list, repr=False)
    usage: Usage = NO_USAGE
    """Of the whole run, nested runs included."""
    events: list[Event] = field(default_factory=list, repr=False, compare=False)
    """All that came before `response_end`."""
    trace: Span = field(default_factory=lambda: Span("run", ""), repr=False, compare=False)
    session: Session | None = field(default=None, repr=False)
    run_id: str = ""
    state: Any = field(default=None, repr=False)
    """A flow's, an agent's or a team's state at its end."""
    _nested: Sequence[Grounded] = field(default=(), repr=False, compare=False)
    logprobs: Sequence[TokenLogprob] | None = field(default=None, repr=False)
    """Of the last reply's tokens, if `logprobs=` asked for them and the model gave them."""

    @property
    def raw(self) -> Any:
        """The provider's last JSON body or, if it was streamed, the list of its chunks."""
        return self._raw() if callable(self._raw) else self._raw

    @property
    def sources(self) -> list[Hit]:
        """What retrievers found: the run's own hits, so that `[1]` is the first, then those of nested runs."""
        heard = [hit for event in self.events if isinstance(event, Retrieved) for hit in event.data]
        nested = [hit for each in self._nested for hit in each.hits]
        return list(dict.fromkeys([*found_by(self.run_id, self.events), *nested, *heard]))

    @property
    def citations(self) -> list[Hit | Citation]:
        """The sources that the answer cites, then those that the provider named."""
        own, answer = found_by(self.run_id, self.events), texts_in(self.value) or self.text
        hits = cited_in(answer, own) if own else cited_through(answer, self._nested)
        return [*dict.fromkeys(hits), *(event for event in self.events if isinstance(event, Citation))]

    @property
    def members(self) -> dict[str, Share]:
        """What each member of a team, or each node of a flow, took."""
        spans: dict[str, list[Span]] = {}
        for span in self.trace.children:
            if span.kind == "node":
                spans.setdefault(span.name, []).append(span)
        return {
            name: Share(len(own), total([each.usage for each in own]), sum(each.seconds for each in own))
            for name, own in spans.items()
        }

    @property
    def text(self) -> str:
        return self.message.text

    @property
    def thinking(self) -> str:
        return self.message.thinking
