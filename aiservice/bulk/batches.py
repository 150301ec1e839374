"""What a job and its workers tell each other. It goes through their store, and Temporal is given only its key."""

from typing import Any, NotRequired

from aiservice.bulk.items import Item
from aiservice.core.errors import AiServiceError, error_from_json, error_to_json
from aiservice.core.ids import Scope
from aiservice.core.jsontext import mend_surrogates
from aiservice.core.limits import Limits
from aiservice.core.pauses import PauseRequest
from aiservice.core.records import Record, RecordFormat
from aiservice.core.usage import Usage
from aiservice.runtime.call import Tags
from aiservice.runtime.codec import Codec


class Order(Record):
    run_id: str
    scope: Scope
    tags: NotRequired[Tags | None]
    limits: NotRequired[Limits | None]
    settings: dict[str, Any]
    arguments: dict[str, Any]
    is_scored: NotRequired[bool]


class ItemOutcome(Record, total=False):
    """Empty for an item that was not run, because the job had to stop."""

    value: Any
    usage: Usage
    tool_calls: int
    reused: bool
    error: str
    message: str
    details: dict[str, Any]
    requests: list[PauseRequest]


ORDER = RecordFormat(Order, "a batch")
OUTCOME = RecordFormat(ItemOutcome, "a batch's outcomes")


def outcome_of(item: Item[Any, Any], result: Codec) -> bytes:
    used, error = ItemOutcome(usage=item.usage, tool_calls=item.tool_calls), item.error
    if error is None:
        try:
            return OUTCOME.encode({**used, "value": result.dump(item.value), "reused": item.is_reused})
        except AiServiceError as unstorable:
            error = unstorable
    details = error_to_json(error)
    used["error"], used["message"] = details.pop("type"), mend_surrogates(details.pop("message"))
    used["requests"], used["details"] = details.pop("requests", []), details
    return OUTCOME.encode(used)


def fill(item: Item[Any, Any], record: bytes, result: Codec) -> bool:
    """False if the item was not run."""
    if "usage" not in (outcome := OUTCOME.decode(record)):
        return False
    item.usage, item.tool_calls, item.error = outcome["usage"], outcome["tool_calls"], None
    if "error" in outcome:
        told = {"type": outcome["error"], "message": outcome["message"], "requests": outcome.get("requests", [])}
        item.error = error_from_json(outcome.get("details", {}) | told)
    else:
        item.value, item.is_reused = result.load(outcome.get("value")), outcome.get("reused", False)
    return True
