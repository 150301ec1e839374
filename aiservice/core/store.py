"""What memory and the journal ask of a store."""

from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple, Protocol, TypeAlias, runtime_checkable
from urllib.parse import quote, unquote

_LONGEST_PART = 200  # Databases limit the size of what they index.


def store_key(*parts: str | tuple[str, ...]) -> str:
    """Join parts so that no two tuples give one key, and a tuple's key is a prefix of just its extensions' keys."""
    return "".join([_escaped(part) + "/" for part in parts])


def _escaped(part: str | tuple[str, ...]) -> str:
    if isinstance(part, str):
        text = part if part.isascii() and part.isalnum() else quote(part, safe="", errors="surrogatepass")
    else:
        text = "".join([_escaped(each) + "," for each in part])
    return text if len(text) <= _LONGEST_PART else f"#{sha256(text.encode()).hexdigest()}"


def key_part(key: str, position: int) -> str | tuple[str, ...]:
    """One of the parts that made the key. Of a part that was too long, there is only its hash."""
    *items, rest = [unquote(item, errors="surrogatepass") for item in key.split("/")[position].split(",")]
    return tuple(items) or rest


class Lease(Protocol):
    """The right to change one key. It lasts until it is released, or its process stops renewing it."""

    @property
    def length(self) -> int:
        """How many records the key has."""

    async def wanted(self) -> bool:
        """Whether someone is waiting for it."""

    async def release(self) -> None: ...


@runtime_checkable
class Store(Protocol):
    """Append-only logs of records, by ASCII key. One store serves all threads and event loops."""

    async def lease(self, key: str, wait: bool = True) -> Lease | None:
        """Hold the key, once it is free. None only if it is not, and `wait` is false."""

    async def append(self, key: str, records: Sequence[bytes], lease: Lease) -> None:
        """Add all the records or none. Raises `StoreError` if the lease is no longer held."""

    async def read(self, key: str, start: int = 0, stop: int | None = None) -> list[bytes]:
        """A slice of the log; negative positions count from its end."""

    async def delete(self, key: str, lease: Lease) -> None:
        """Empty the log. Raises `StoreError` if the lease is no longer held."""

    async def keys(self, prefix: str, idle_seconds: float = 0) -> list[str]:
        """In order, those that have records, the last of them at least that old."""


class LogState(NamedTuple):
    length: int
    written: float
    """When its last record was added, by the store's clock."""
    is_held: bool


LogPlace: TypeAlias = tuple[float, str]
"""Where a log stands in a listing: when it was last written to, and its key."""


@runtime_checkable
class ListingStore(Store, Protocol):
    """A store that can also list and watch many logs cheaply. Without these two methods, each log is read instead."""

    async def newest(self, parent: str, limit: int, before: LogPlace | None = None) -> list[LogPlace]:
        """The keys that are `parent` and one more part, last written first. With `before`, those that follow it."""

    async def states(self, keys: Sequence[str]) -> list[LogState]:
        """Of each key, in order. A key without records has the length 0."""


def parent_of(key: str) -> str:
    return key[: key.rfind("/", 0, -1) + 1]


def cursor_of(place: LogPlace | None) -> str | None:
    """A place as text, for another process."""
    return f"{place[0]!r}:{place[1]}" if place else None


def place_of(cursor: str) -> LogPlace:
    written, _, key = cursor.partition(":")
    return float(written), key
