"""What a method's keywords have settled for its tool loop."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

from aiservice.core.model import Provider, Settings
from aiservice.output.typed import Output
from aiservice.runtime.call import Listener
from aiservice.tools.callback import Callback

if TYPE_CHECKING:
    from aiservice.chat.retrieval import Retrieval

Candidate: TypeAlias = tuple[Provider, Settings]


@dataclass(frozen=True, slots=True)
class LoopConfig:
    """How a loop treats replies. Fixed when a method is planned."""

    output: Output | None = None
    max_steps: int = 25
    output_retries: int = 2
    on_tool_error: Callback | None = None
    tool_search: int | None = None
    interceptors: list[object] = field(default_factory=list)
    listeners: Sequence[Listener] = ()
    retrieval: "Retrieval | None" = None
    auto_tool_call: bool = True
    reports_unfinished: bool = False
    """A cut-off or a refusal only shows in `finish_reason`, and does not raise."""
    narrates: bool = False
    """Text that a tool call follows is marked as narration."""
