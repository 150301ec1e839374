"""Where running code stands: in which run, under which span, and under which step."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import IntEnum
from hashlib import sha256
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import ref

from aiservice.core.documents import Grounded
from aiservice.core.messages import ToolCall
from aiservice.core.result import Span
from aiservice.core.usage import Usage

if TYPE_CHECKING:
    from aiservice.runtime.context import RunContext
    from aiservice.runtime.journal.branches import Code


@dataclass(slots=True, eq=False)
class Step:
    """A node in the tree of a run's steps. Its key is the same whenever the same work is done again."""

    key: str
    parent: "Step | None" = None
    halted: bool = False
    """Something in the step has paused. Whatever its code returns or raises after that, it is not finished."""
    is_unrepeatable: bool = False
    """It is a tool's call that has started, and would not be made again after an interruption."""
    position: float = 0
    """Where in the journal the last thing in it ended. Infinite if some of it was left to do."""
    usages: list[Usage] = field(default_factory=list)
    """The usage of the model calls in the step, which a replay skips but must still count."""
    grounded: tuple[Grounded, ...] = ()
    """The answers of the runs in the step that had sources. A replay skips those runs too."""
    code: "Code | None" = None
    """It is set once users' code runs in the step, which a replay runs again until the step is finished."""
    branch: str = ""
    """The branch of its parent's code that began it."""
    note: Callable[[], None] | None = None
    """Tells the journal that it was begun. That is done once something in it is stored."""
    _seen: dict[str, Iterator[int]] = field(default_factory=dict)

    def child(self, name: str, arguments: bytes = b"") -> "Step":
        """A step is known by what it is and how often that has occurred, not by its position among other steps."""
        return self.numbered(self.stem_of(name, arguments))

    def stem_of(self, name: str, arguments: bytes) -> str:
        return sha256(b"%b\0%b\0%b" % (self.key.encode(), name.encode(), arguments)).hexdigest()[:28]

    def numbered(self, stem: str) -> "Step":
        return Step(f"{stem}-{next(self._seen.setdefault(stem, count(1)))}", self)

    @property
    def stem(self) -> str:
        """The part of the key that equal steps share."""
        return self.key.partition("-")[0]

    def lineage(self) -> Iterator["Step"]:
        step: Step | None = self
        while step:
            yield step
            step = step.parent

    def halt(self) -> None:
        for step in self.lineage():
            step.halted = True


class Visibility(IntEnum):
    """Who learns of the runs that start in a frame. Each level hides all that the one before it does."""

    OPEN = 0
    """Their events reach the readers and listeners of the run around them."""
    HIDDEN = 1
    """Their events stay their own, because their words may be an answer that a guardrail has yet to pass."""
    OFF_RECORD = 2
    """Their steps stay out of the journal too, because a guardrail's judge quotes what it may reject."""


class Frame(NamedTuple):
    run: "ref[RunContext]"
    """Weak, because every timer and pooled connection made during a run keeps a copy of its context."""
    span: Span
    step: Step
    models_choice: Collection[str] = ()
    """The arguments that a model chose for the call that starts here."""
    tool: ToolCall | None = None
    visibility: Visibility = Visibility.OPEN
    saw_pause: bool = False
    """This line of execution has been raised a pause. If it caught that, it still may start nothing more."""


FRAME: ContextVar[Frame | None] = ContextVar("aiservice.place", default=None)


def enclosing_run() -> "RunContext | None":
    frame = FRAME.get()
    return frame.run() if frame else None


@contextmanager
def hidden(level: Visibility = Visibility.HIDDEN, **changes: Any) -> Iterator[None]:
    """Hide the runs that start in the block, at least as far as they were hidden."""
    frame = FRAME.get()
    token = FRAME.set(frame and frame._replace(visibility=max(level, frame.visibility), **changes))
    try:
        yield
    finally:
        FRAME.reset(token)


def note_pause() -> None:
    if (frame := FRAME.get()) and frame.step.halted:
        FRAME.set(frame._replace(saw_pause=True))
