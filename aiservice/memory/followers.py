"""What keeps something of its own about a service's conversations, such as an index, and has to follow them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Protocol
from weakref import WeakSet

from aiservice.core.ids import Scope, Session
from aiservice.core.store import Store
from aiservice.memory.turns import StoredTurn
from aiservice.runtime.journal.storage import RunStorage

_followed: WeakSet[RunStorage] = WeakSet()


class Follower(Protocol):
    """It hears of a turn after that is stored, and of a deletion before, so that a failed one can be done again.

    A conversation is known by its key, which no other conversation in the store has.
    """

    async def turns_stored(
        self, key: str, scope: Scope, memory_id: Session, turns: Sequence[StoredTurn], trusted: Mapping[str, Any]
    ) -> None:
        """A turn with the id of an earlier one takes its place. `trusted` is empty for `add` and `fork`."""

    async def turns_dropped(self, key: str, turn_ids: Collection[str] | None) -> None:
        """After a rewind or, with None for all of them, when the conversation begins, expires or is deleted."""


def add_followers(storage: RunStorage, candidates: Iterable[object]) -> None:
    for each in candidates:
        if hasattr(type(each), "turns_stored") and each not in storage.followers:
            storage.followers.append(each)
            _followed.add(storage)


def followers_of(store: Store) -> list[Follower]:
    """Those of this process."""
    return [follower for storage in list(_followed) if storage.store is store for follower in storage.followers]
