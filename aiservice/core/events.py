"""What a run reports while it works. Events are immutable and made for `match`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, TypeAlias, dataclass_transform

from aiservice.core.media import Audio, File, Image
from aiservice.core.messages import Message, ToolCall
from aiservice.core.pauses import PauseRequest
from aiservice.core.usage import NO_USAGE, Usage

if TYPE_CHECKING:
    from aiservice.core.result import Result

Held: TypeAlias = Literal["denied", "waiting"] | None
Fix: TypeAlias = Literal[
    "syntax",
    "bare_value",
    "letter_case",
    "json_in_a_string",
    "number_for_text",
    "null_for_default",
    "missing_optional",
    "unnested_fields",
]


class Origin(NamedTuple):
    """Where an event comes from. All events of a step share one, which keeps a delta cheap."""

    run_id: str = ""
    path: tuple[str, ...] = ()
    step: int = 0
    meta: Mapping[str, Any] = {}
    number: int = 0


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
@dataclass(frozen=True)
class Event:
    """Something that happened in a run. Each subclass has its `type`, within a `group`."""

    type: ClassVar[str]
    group: ClassVar[str]
    origin: Origin = field(default=Origin(), kw_only=True, repr=False)

    def __init_subclass__(cls, type: str, group: str) -> None:
        cls.type, cls.group = type, group
        dataclass(cls, frozen=True)

    @property
    def run_id(self) -> str:
        """The run that emitted it, which may be nested in the one that is being read."""
        return self.origin.run_id

    @property
    def path(self) -> tuple[str, ...]:
        """Who emitted it, as names from the outermost run inward."""
        return self.origin.path

    @property
    def step(self) -> int:
        """The run's model call that it belongs to or follows, from 1; 0 before the first."""
        return self.origin.step

    @property
    def meta(self) -> Mapping[str, Any]:
        """More about the step, such as its `model`, its `agent` and `session`, and its `scope`, `tags` and `limits`."""
        return self.origin.meta

    @property
    def number(self) -> int:
        """Its place among the events of an attached run, from 1. In any other stream it is 0."""
        return self.origin.number


class ResponseStart(Event, type="response_start", group="lifecycle"):
    """A run's first event."""


class ResponseEnd(Event, type="response_end", group="lifecycle"):
    """The last event of a run that has its value."""

    result: "Result[Any]"


class StepStart(Event, type="step_start", group="lifecycle"):
    """A model call begins."""


class StepEnd(Event, type="step_end", group="lifecycle"):
    """A model call has ended. If it failed, its `finish_reason` is `error`."""

    finish_reason: str


class UsageEvent(Event, type="usage", group="lifecycle"):
    """The tokens of one request that may be billed: to a chat model, an embedding model or a reranker."""

    usage: Usage

    @property
    def is_estimated(self) -> bool:
        """Whether the request ended before its provider gave the counts, as a cancelled stream does."""
        return self.usage.is_estimated


class Retry(Event, type="retry", group="lifecycle"):
    """A failed request is about to be sent again or to a fallback model, or an invalid reply asked for again."""

    error: Exception
    attempt: int
    delay: float = 0
    is_takeover: bool = field(default=False, kw_only=True)
    """The run's process has died, and another goes on. Drop the output of this event's `step`: it is done again."""


class Repair(Event, type="repair", group="lifecycle"):
    """An answer or a tool call was not written as asked, but had just one reading, so it was not asked for again."""

    fixes: tuple[Fix, ...]
    tool: str | None = None
    """The name of the tool whose arguments they were."""


class PausedEvent(Event, type="paused", group="lifecycle"):
    """The last event of a run that waits for answers."""

    requests: list[PauseRequest]
    usage: Usage = field(default=NO_USAGE, kw_only=True, compare=False)
    """What the run has used so far."""


class ErrorEvent(Event, type="error", group="lifecycle"):
    """The last event of a run that has failed or been cancelled."""

    error: BaseException


class TextStart(Event, type="text_start", group="block"):
    """A block of the reply's text begins."""

    id: str


class TextDelta(Event, type="text_delta", group="block"):
    """The next piece of a block of text."""

    text: str
    id: str


class TextEnd(Event, type="text_end", group="block"):
    """A block of text has ended. This has all of it."""

    text: str
    id: str


class ThinkingStart(Event, type="thinking_start", group="block"):
    """A block of the model's reasoning begins."""

    id: str


class ThinkingDelta(Event, type="thinking_delta", group="block"):
    """The next piece of a block of reasoning."""

    text: str
    id: str


class ThinkingEnd(Event, type="thinking_end", group="block"):
    """A block of reasoning has ended. This has all of it."""

    text: str
    id: str


class ToolCallStart(Event, type="tool_call_start", group="block"):
    """The model begins to write a call of that tool."""

    name: str
    id: str


class ToolCallDelta(Event, type="tool_call_delta", group="block"):
    """The next piece of a call's arguments, as JSON text."""

    text: str
    id: str


class ToolCallEnd(Event, type="tool_call_end", group="block"):
    """The model has written a whole call, which has not run yet."""

    text: str
    id: str
    call: ToolCall


class ToolStart(Event, type="tool_start", group="action"):
    """A call is about to run, or to be answered with an error."""

    call: ToolCall


class ToolProgress(Event, type="tool_progress", group="action"):
    """A tool that is a generator has yielded this, and works on."""

    call: ToolCall
    data: Any = None


class ToolResult(Event, type="tool_result", group="action"):
    """A call has ended."""

    call: ToolCall
    message: Message
    """What the model is told."""
    held: Held = field(default=None, kw_only=True)
    """`denied` if a person has refused the call, and `waiting` if the tool has paused for one."""

    @property
    def text(self) -> str:
        """The text that the model is told."""
        return self.message.text

    @property
    def is_error(self) -> bool:
        """Whether the call failed, was denied or was interrupted."""
        return self.message.is_error


class ServerToolCall(Event, type="server_tool_call", group="action"):
    """The provider runs one of its own tools, such as a web search."""

    name: str
    arguments: Any
    id: str


class ServerToolResult(Event, type="server_tool_result", group="action"):
    """What one of the provider's own tools gave."""

    content: Any
    """In the vendor's own form."""
    id: str


class Narration(Event, type="narration", group="content"):
    """A tool call has followed the block of text with this id. So a ReAct agent said it on its way to the answer."""

    text: str
    id: str


class MediaEvent(Event, type="media", group="content"):
    """An image, audio or a file that the model has made."""

    media: Image | Audio | File


class Citation(Event, type="citation", group="content"):
    """A source that the provider names for the reply."""

    url: str | None
    title: str | None
    text: str | None
    """The passage of the source, where the vendor gives it."""
    raw: Any = field(default=None, repr=False, compare=False)


class Raw(Event, type="raw", group="content"):
    """A block of the reply that has no other event."""

    data: Any


class Refusal(Event, type="refusal", group="content"):
    """The model has refused to answer."""

    text: str


class ContentFilter(Event, type="content_filter", group="content"):
    """The provider's filter has stopped the reply."""

    reason: str


class Custom(Event, type="custom", group="content"):
    """What a tool or a node has to report, such as its progress."""

    name: str
    data: Any = None


class PlanItem(NamedTuple):
    """One line of an agent's checklist."""

    text: str
    status: Literal["pending", "in_progress", "done"] = "pending"


class PlanEvent(Event, type="plan", group="orchestration"):
    """An agent's whole checklist, each time that it changes."""

    items: tuple[PlanItem, ...]


class NodeStart(Event, type="node_start", group="orchestration"):
    """A flow's node, or a team member's turn, begins."""

    node: str


class NodeEnd(Event, type="node_end", group="orchestration"):
    """A node has given its value, failed or paused."""

    node: str
    value: Any = field(default=None, repr=False)
    failed: bool = False
    paused: bool = False


class Route(Event, type="route", group="orchestration"):
    """A choice of what comes next: a flow's branch, or a team's next member."""

    source: str
    targets: tuple[str, ...]
    reason: str = ""
