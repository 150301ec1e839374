"""What all stored records share: they are JSON objects with a format version and a time."""

import time
from functools import cached_property
from typing import Annotated, Any, Generic, TypeVar

from pydantic import Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from aiservice.core.ceilings import ceilings
from aiservice.core.errors import StoreError

VERSION = 2
"""That of the format as a whole. Each kind of record has the version in which it last changed."""

Time = Annotated[float, Field(ge=0, le=1e11)]  # What `datetime` takes.


class Record(TypedDict, total=False):
    version: int
    at: Time
    retain: float
    """The seconds for which its log is kept after it, or 0 for ever. A record of format 1 does not say."""


R = TypeVar("R", bound=Record)


class RecordFormat(Generic[R]):
    def __init__(self, shape: type[R], what: str, version: int = 1, written_as: int | None = None) -> None:
        """`written_as` is an earlier version whose readers may pass over the new fields, unless a record says not."""
        self._shape, self._what, self._version, self._written_as = shape, what, version, written_as or version
        self._versions = range(1, version + 1)

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self._shape)

    def encode(self, record: R) -> bytes:
        try:
            data = self._adapter.serializer.to_json(
                {"version": self._written_as, "at": time.time(), **record}, exclude_none=True
            )
        except ValueError as error:
            raise StoreError(f"A record of {self._what} is not JSON, so nothing was written: {error}") from None
        if len(data) > ceilings.payload_bytes:
            raise ceilings.passed("payload_bytes", f"The size of a record of {self._what}")
        return data

    def decode(self, data: bytes) -> R:
        try:
            record: R = self._adapter.validator.validate_json(data)
            if record.get("version") in self._versions and "at" in record:
                return record
        except ValidationError:
            pass
        raise StoreError(f"A record of {self._what} {_fault(data, self._version)}.")


ANY_RECORD = RecordFormat(Record, "a log", VERSION)


def _fault(data: bytes, known: int) -> str:
    try:
        version = TypeAdapter(Record).validate_json(data).get("version", 0)
    except ValidationError:
        version = 0
    if version > known:
        return f"has format {version}, from a newer aiservice; this one reads {known}. Upgrade to read it"
    return "is corrupt. Restore the store from a backup, or delete that conversation or run"


def with_terms(record: bytes, retain: float | None) -> bytes:
    """An encoded record with the `retain` that it is written under."""
    return b'%b,"retain":%a}' % (record[:-1], retain or 0)


def is_expired(record: Record, unstated: float | None) -> bool:
    """By its own terms or, if it states none, by those given."""
    retain = record.get("retain", unstated)
    return bool(retain and record["at"] < time.time() - retain)
