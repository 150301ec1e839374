"""The records of a stored run. The manual's page on the stored format describes each field."""

from typing import Any, Literal, NotRequired, Required, TypeAlias, TypeVar

from typing_extensions import TypedDict

from aiservice.core.documents import Grounded
from aiservice.core.ids import Scope, Session
from aiservice.core.limits import Limits
from aiservice.core.pauses import PauseRequest
from aiservice.core.records import Record, RecordFormat, Time
from aiservice.core.usage import Usage
from aiservice.runtime.call import Tags

Ending: TypeAlias = Literal["waiting", "done", "failed", "cancelled"]


class Heading(Record):
    """What a run's log is indexed by. A `start`, a `halt` and a `retried` have only a type and a key."""

    type: Literal[
        "call", "start", "halt", "retried", "step", "pause", "begun", "failed", "classes", "outlasted", "events", "end"
    ]
    status: NotRequired[Ending | None]
    """Of an `end`, and of the last `events` of an attempt."""
    total: NotRequired[Usage | None]
    """Beside `status`: what the run has used."""
    is_queued: NotRequired[bool]
    """Of an `events` that has none: a run that had ended or paused waits for a worker of its engine."""
    key: NotRequired[str]
    other: NotRequired[str]
    """Of an `outlasted`: what the code began while the step was still running in a branch."""
    flow: NotRequired[str]
    unknown: NotRequired[str]
    """The name of a tool whose outcome the model was told is unknown."""


class CallRecord(Record):
    type: Literal["call"]
    name: str
    run_id: NotRequired[str]
    arguments: dict[str, Any]
    digests: dict[str, str]
    settings: NotRequired[dict[str, Any]]
    scope: NotRequired[Scope | None]
    tags: NotRequired[Tags | None]
    limits: NotRequired[Limits | None]
    is_scored: NotRequired[bool | None]
    model: NotRequired[str | None]
    """The name of the model that `options` gave it. Its key is not stored, so a resume has to give one again."""
    log: NotRequired[Literal["started", "recorded"] | None]
    """Why its events are kept, if they are."""
    is_recorded: NotRequired[bool | None]
    """Its requests are kept too."""
    is_buffered: NotRequired[bool | None]
    """It is stored only for its events. Its steps are written if it pauses, and without them it cannot be resumed."""
    is_placed: NotRequired[bool | None]
    """It was handed to an engine."""
    untrusted: NotRequired[list[str] | None]
    """The arguments that a remote caller chose."""
    turn_id: NotRequired[str | None]
    is_new_turn: NotRequired[bool | None]
    classes: NotRequired[dict[str, list[str]]]
    """The fields of the classes in the digests. A run that began in format 1 has none."""
    ids: NotRequired[dict[str, str]]
    """A hash of each trusted argument's `pk` or `id`."""
    secrets: NotRequired[dict[str, str]]
    """For each other trusted argument that holds secrets, a salt and their hash."""


class BegunRecord(Record):
    """Users' code began this step, call or question, and something in it was stored."""

    type: Literal["begun"]
    key: str
    name: str
    within: list[str]
    """The keys of its parent and the steps around that."""
    branch: str
    is_question: NotRequired[bool]


class Failure(TypedDict):
    classes: list[str]
    """The bare names of its class and that one's bases."""
    home: str
    """A hash of its module's name, which tells classes of one name apart."""
    args: list[Any]
    fields: dict[str, Any]


class FailedRecord(Record):
    """The step raised, and the code went on."""

    type: Literal["failed"]
    key: str
    error: NotRequired[Failure]
    seconds: NotRequired[float]
    """In place of an error: it was cancelled after this long."""


class EventsRecord(Record):
    """What the run has emitted since the last of these. It is written together with the steps that it tells of."""

    type: Literal["events"]
    entries: list[dict[str, Any]]
    usage: NotRequired[Usage | None]
    """Of the requests that ended in that time, hidden ones included."""
    is_queued: NotRequired[bool]
    status: NotRequired[Ending | None]
    total: NotRequired[Usage | None]


class OpenRun(Record, total=False):
    """A started run that has yet to end or pause. A second record says that someone reads it as it works."""

    run_id: str
    memory_id: Session | None
    turn_id: str | None
    arguments: dict[str, Any] | None
    """All of them, for a worker of an engine. Only that engine takes such a run over."""


class ClassesRecord(Record):
    type: Literal["classes"]
    classes: dict[str, list[str]]


class PauseRecord(Record):
    type: Literal["pause"]
    requests: list[PauseRequest]
    notices: list[str]
    approvals: NotRequired[dict[str, str]]
    if_cancelled: NotRequired[dict[str, list[dict[str, Any]]] | None]
    """By key, the records to add if the run is cancelled as it waits: its turns, as far as their tools have run."""


class StepRecord(Record, total=False):
    """What every finished step has. The journal fills these in, and each kind of step adds its own fields."""

    type: Literal["step"]
    key: str
    usage: Usage
    grounded: tuple[Grounded, ...]


class ValueRecord(StepRecord, total=False):
    value: Any
    """It is left out if it is None."""
    name: str
    """A fork of a flow keeps the steps that have one."""


class Answers(Record):
    answers: dict[str, dict[str, Any] | None]
    """By request id. None takes back an answer that did not fit."""


class Waiting(Record, total=False):
    run_id: Required[str]
    name: Required[str]
    requests: Required[list[PauseRequest]]
    created: Required[Time]
    memory_id: Session


S = TypeVar("S", bound=StepRecord)


class StepFormat(RecordFormat[S]):
    """The fields of one kind of step. The feature that takes the step declares it."""

    def __init__(self, shape: type[S]) -> None:
        super().__init__(shape, "a run")


HEADING = RecordFormat(Heading, "a run", 2)
CALL = RecordFormat(CallRecord, "a run", 2)
BEGUN = RecordFormat(BegunRecord, "a run", 2)
FAILED = RecordFormat(FailedRecord, "a run", 2)
CLASSES = RecordFormat(ClassesRecord, "a run", 2)
PAUSE = RecordFormat(PauseRecord, "a run")
BARE_STEP = StepFormat(StepRecord)
VALUE_STEP = StepFormat(ValueRecord)
ANSWERS = RecordFormat(Answers, "a run's answers")
WAITING = RecordFormat(Waiting, "a waiting run")
EVENTS = RecordFormat(EventsRecord, "a run", 2)
OPEN = RecordFormat(OpenRun, "a started run", 2)
