"""What a paused run asks, and the answers to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any


@dataclass(frozen=True)
class PauseRequest:
    """An approval of a tool call or, if it has a `question`, an `ask`."""

    id: str
    tool: str | None = None
    arguments: dict[str, Any] | None = None
    question: str | None = None
    answer_schema: dict[str, Any] | None = None
    """The JSON Schema of a question's answer."""
    written: str | None = field(default=None, kw_only=True, repr=False, compare=False)
    """The arguments as JSON text, if they have digits that the floats in `arguments` have lost."""


@dataclass(frozen=True)
class PausedRun:
    """A stored run that waits for answers, as `AiServices.paused` lists it."""

    run_id: str
    method: str
    created: datetime
    requests: list[PauseRequest]
    memory_id: str | tuple[str, ...] | None = None


@dataclass(frozen=True)
class Approve:
    """Let the tool run, with `arguments` in place of all the model's if they are given."""

    arguments: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Deny:
    """Keep the tool from running. The model is told the reason."""

    reason: str = ""
