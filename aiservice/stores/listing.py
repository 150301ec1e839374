"""Listing and looking at logs, in a store that has methods for that and in one that has not."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from aiservice.core.errors import DefinitionError, StoreError
from aiservice.core.records import ANY_RECORD
from aiservice.core.store import LogPlace, LogState, Store

LONGEST_PAGE = 1000


def check_limit(limit: object) -> None:
    if type(limit) is not int or not 1 <= limit <= LONGEST_PAGE:
        raise DefinitionError(
            f"limit= takes a whole number from 1 to {LONGEST_PAGE}, not {limit!r}. For more, use after=."
        )


async def newest(store: Store, parent: str, limit: int, before: LogPlace | None = None) -> list[LogPlace]:
    if own := getattr(store, "newest", None):
        found: list[LogPlace] = await own(parent, limit, before)
        return found
    places = [(await _written(store, key), key) for key in await store.keys(parent)]
    return sorted((place for place in places if before is None or place < before), reverse=True)[:limit]


async def states(store: Store, keys: Sequence[str]) -> list[LogState]:
    if own := getattr(store, "states", None):
        found: list[LogState] = await own(keys)
        return found
    return await asyncio.gather(*[_state(store, key) for key in keys])


async def _state(store: Store, key: str) -> LogState:
    written = await _written(store, key)
    if (lease := await store.lease(key, wait=False)) is None:
        return LogState(len(await store.read(key)), written, True)
    length = lease.length
    await lease.release()
    return LogState(length, written, False)


async def _written(store: Store, key: str) -> float:
    for record in await store.read(key, -1):
        with suppress(StoreError):  # A corrupt log is listed last, so that it can be deleted.
            return ANY_RECORD.decode(record)["at"]
    return 0
