"""Turns as stored records."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NotRequired, Required

from aiservice.core.documents import Hit
from aiservice.core.errors import DefinitionError
from aiservice.core.ids import Session
from aiservice.core.messages import Message
from aiservice.core.records import Record, RecordFormat
from aiservice.core.usage import NO_USAGE, Usage
from aiservice.runtime.journal.records import StepFormat, StepRecord
from aiservice.runtime.values import digest

MADE_ID_LENGTH = 24


class TurnRecord(Record, total=False):
    messages: Required[list[Message]]
    turn: str
    """Of a turn that can be resumed. If it is stored again, the later record takes the place of the earlier."""
    run: str
    """In a record without messages: a stored run that belongs to the conversation."""
    asks: str
    """Beside `run`: the id that its turn will have. Once that is stored or rewound, this record no longer counts."""
    begun: str
    """In a record without messages: the id of a turn that began here, within another's run."""
    rewound: int
    """In a record without messages: those from this position up to it no longer count."""
    drops: list[str]
    """Beside `rewound`: the turns that went, and also have a record before that position."""
    starts: dict[str, int]
    """By their names, the positions at which the windows that move in steps began."""


class WholeTurnRecord(TurnRecord, total=False):
    """With the fields that a window does not read."""

    run_id: str | None
    method: str | None
    model: str | None
    usage: Usage | None
    sources: list[Hit] | None
    said: str | None
    """What the caller passed, where a template made the message of it."""
    first_at: float
    """Of a copy in a fork: when the turn was first stored."""
    memory_id: Session | None
    """Where the key has only its hash."""


class BeginRecord(StepRecord):
    """The step of a run with which its turn begins."""

    message: Message
    turn: str
    end: int
    """The length of the conversation then."""
    said: NotRequired[str | None]


class Titled(Record, total=False):
    title: str
    start: int
    """Every record before this position has been rewound, and cannot give the conversation its title."""


class Unbegun(Record):
    """A stored run of the conversation that ended before its turn began, as when a guardrail rejected its message."""

    run: str
    asks: str
    """The id that a chat client gave its turn, if any."""
    end: int
    """The conversation's length then."""


@dataclass(frozen=True)
class StoredTurn:
    """A user's message with all that answered it. One from `add` or from format 1 has only the first three fields."""

    id: str
    at: datetime
    messages: list[Message]
    model: str | None = None
    """The one that wrote the last reply."""
    usage: Usage = NO_USAGE
    sources: list[Hit] = field(default_factory=list, repr=False)
    run_id: str | None = None
    method: str | None = None
    said: str | None = field(default=None, repr=False)
    """What the caller passed, where a template made the message of it."""
    position: int = field(default=0, repr=False, compare=False)
    """That of its record in the conversation's log."""


class Summarised(Record):
    text: str
    end: int
    """It covers the conversation's records before this position."""
    made_for: int
    """The conversation's length when it was made."""


TURN = RecordFormat(TurnRecord, "a conversation", 2, written_as=1)
WHOLE_TURN = RecordFormat(WholeTurnRecord, "a conversation", 2, written_as=1)
TITLE = RecordFormat(Titled, "a conversation's title", 2)
BEGIN_STEP = StepFormat(BeginRecord)
UNBEGUN = RecordFormat(Unbegun, "a conversation's runs", 2)
SUMMARY = RecordFormat(Summarised, "a conversation's summary")


def is_rewound(records: Sequence[bytes], id: str, position: int) -> bool:
    """Whether one of the records from that position on has taken out the turn that began there."""
    rewinds = (TURN.decode(record) for record in records if b'"rewound"' in record)  # Most need no decoding.
    return any(each.get("rewound", position + 1) <= position or id in each.get("drops", ()) for each in rewinds)


class Standing:
    """Is shown a log's records, last first, and says which of them still count."""

    def __init__(self, end: int) -> None:
        self.end = end
        """None from this position on has to be read."""
        self._replaced: set[str] = set()

    def counts(self, position: int, record: TurnRecord) -> bool:
        if position >= self.end:
            return False
        if "rewound" in record:
            self.end = record["rewound"]
            self._replaced.update(record.get("drops", ()))
            return False
        if "turn" in record:
            if record["turn"] in self._replaced:
                return False
            self._replaced.add(record["turn"])
        return record.get("asks") not in self._replaced


def standing(records: Sequence[WholeTurnRecord]) -> list[tuple[int, WholeTurnRecord]]:
    """The records of a whole log that count, in order, with their positions."""
    counts = Standing(len(records)).counts
    return [each for each in reversed([*enumerate(records)]) if counts(*each)][::-1]


def turns_in(records: Sequence[WholeTurnRecord]) -> dict[int, StoredTurn]:
    """By position. What `add` appended without a user's message belongs to the turn before it."""
    turns: dict[int, StoredTurn] = {}
    for position, record in standing(records):
        if messages := record["messages"]:
            if turns and messages[0].role != "user":
                next(reversed(turns.values())).messages.extend(messages)
            else:
                turns[position] = turn_of(record, position)
    return turns


def unfinished_in(records: Sequence[WholeTurnRecord]) -> dict[int, StoredTurn]:
    """The turns whose runs have begun, and have stored nothing here. `ConversationLog.unfinished` adds their texts."""
    return {
        position: StoredTurn(
            link["asks"],
            _time(link["at"]),
            [Message.user("")],
            run_id=link["run"],
            method=link.get("method"),
        )
        for position, link in standing(records)
        if "asks" in link
    }


def turn_of(record: WholeTurnRecord, position: int) -> StoredTurn:
    return StoredTurn(
        record.get("turn") or digest([position, record["at"]])[:MADE_ID_LENGTH],
        _time(record.get("first_at", record["at"])),
        [*record["messages"]],
        record.get("model"),
        record.get("usage") or NO_USAGE,
        record.get("sources") or [],
        record.get("run_id"),
        record.get("method"),
        record.get("said"),
        position,
    )


def copy_of(turn: StoredTurn) -> WholeTurnRecord:
    record = WholeTurnRecord(messages=turn.messages, turn=turn.id, first_at=turn.at.timestamp(), model=turn.model)
    record["method"] = turn.method
    return record | {"usage": turn.usage, "sources": turn.sources or None, "run_id": turn.run_id, "said": turn.said}


def _time(at: float) -> datetime:
    return datetime.fromtimestamp(at, UTC)


def split_turns(messages: Sequence[Message]) -> list[list[Message]]:
    """Messages from outside as turns, checked so that any run of whole turns is a valid request."""
    turns: list[list[Message]] = []
    unanswered: list[str] = []
    for message in messages:
        if not isinstance(message, Message) or message.role == "system":
            raise DefinitionError("Memory holds Message.user, .assistant and .tool. Use @system_message for the rest.")
        if message.role == "tool":
            if message.tool_call_id not in unanswered:
                raise DefinitionError(f"The tool result {message.tool_call_id!r} has no call. Add them together.")
            unanswered.remove(message.tool_call_id)
        elif unanswered:
            break
        else:
            unanswered = [call.id for call in message.tool_calls]
        if message.role == "user" or not turns:
            turns.append([])
        turns[-1].append(message)
    if unanswered:
        raise DefinitionError(f"The tool call {unanswered[0]!r} has no result right after it. Add them together.")
    return turns
