"""All that a store holds for one scope: exporting it and erasing it."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from typing import Protocol, runtime_checkable

from aiservice.core.errors import DefinitionError
from aiservice.core.ids import Scope, scope_name
from aiservice.core.jsontext import JsonObject, decode
from aiservice.core.records import ANY_RECORD
from aiservice.core.store import Store, key_part, store_key
from aiservice.memory.followers import followers_of
from aiservice.runtime.journal.storage import RunStorage, sibling_key
from aiservice.runtime.sync.channel import run_sync
from aiservice.stores import open_store

KINDS = (
    *("run", "memory", "inbox"),  # First those that a call holds while it works, and from which it writes the others.
    *(
        "summary",
        "title",
        "unbegun",
        "answers",
        "waiting",
        "notice",
        "feedback",
        "open",
        "cancel",
        "job",
        "sent",
        "cache",
    ),
)
_ONLY_ERASED = ("examples",)
"""The scope's call has embedded these, but they may be of examples that all scopes share, which are not its to see."""
_AT_ONCE = 32


@runtime_checkable
class DividedRepository(Protocol):
    """A `Repository`, which a higher layer defines."""

    async def _export_scope(self, scope: Scope) -> list[JsonObject]: ...

    async def _erase_scope(self, scope: Scope) -> None: ...


def export_scope(store: Store | DividedRepository | str, scope: object) -> Iterator[JsonObject]:
    """All that is stored for the scope, of every kind and service. Each log is one JSON object, with its `records`."""
    name = scope_name(scope, "export_scope()")
    if isinstance(store, DividedRepository):
        return iter(run_sync(lambda _: store._export_scope(name)))
    opened = _opened(store, "export_scope()")
    keys = run_sync(lambda _: _keys(opened, name))
    return (run_sync(lambda _: _exported(opened, key)) for key in keys)  # noqa: B023


async def aexport_scope(store: Store | DividedRepository | str, scope: object) -> AsyncIterator[JsonObject]:
    """`export_scope`, for `async for`."""
    name = scope_name(scope, "export_scope()")
    if isinstance(store, DividedRepository):
        for document in await store._export_scope(name):
            yield document
        return
    opened = _opened(store, "export_scope()")
    for key in await _keys(opened, name):
        yield await _exported(opened, key)


def erase_scope(store: Store | DividedRepository | str, scope: object) -> None:
    """Delete all that is stored for the scope. It cancels the scope's started runs, and waits for its other calls."""
    run_sync(lambda _: aerase_scope(store, scope))


async def aerase_scope(store: Store | DividedRepository | str, scope: object) -> None:
    """`erase_scope`, to await."""
    name = scope_name(scope, "erase_scope()")
    if isinstance(store, DividedRepository):
        await store._erase_scope(name)
        return
    opened = _opened(store, "erase_scope()")
    storage, followers = RunStorage(opened, "the scope"), followers_of(opened)

    async def delete(key: str) -> None:
        for follower in followers if key.startswith("memory/") else ():
            await follower.turns_dropped(key, None)
        await storage.put(key, None)

    while keys := await _keys(opened, name, to_erase=True):  # Again, for what calls under way have written meanwhile.
        for key in keys:
            if key.startswith("open/"):
                await storage.put(sibling_key(key, "cancel"), ANY_RECORD.encode({}))
        for kind in (*KINDS, *_ONLY_ERASED, "batch"):
            own = [key for key in keys if key.startswith(store_key(kind))]
            for start in range(0, len(own), _AT_ONCE):
                await asyncio.gather(*map(delete, own[start : start + _AT_ONCE]))
    if purge := getattr(opened, "purge", None):
        await purge()


def _opened(store: Store | str, where: str) -> Store:
    if store is None:
        raise DefinitionError(f"{where} takes a repository, or the store or URL that services have as store=.")
    return open_store(store)


async def _keys(store: Store, scope: Scope, to_erase: bool = False) -> list[str]:
    """With those of the scopes that a served caller of that name has opened within their own."""
    part = store_key(scope)[:-1]
    stem = part.removesuffix(",")
    is_its = re.compile(f"[a-z]+/{re.escape(stem)}(%23[0-9a-f]{{32}})?{part[len(stem) :]}/").match
    keys = [
        key
        for kind in (*KINDS, *(_ONLY_ERASED if to_erase else ()))
        for prefix in (f"{kind}/{part}/", f"{kind}/{stem}%23")
        for key in await store.keys(prefix)
        if is_its(key)
    ]
    if to_erase and (held := getattr(store, "held", None)):  # A first turn has written nothing yet.
        keys += [key for key in await held(f"memory/{stem}") if is_its(key) and key not in keys]
    for key in await store.keys(store_key("batch")):  # Of a job on Temporal. Its orders name the scope.
        named = [_json(record).get("scope") for record in await store.read(key, 0, 1)]
        keys += [key] * (named == [scope if isinstance(scope, str) else list(scope)])
    return keys


async def _exported(store: Store, key: str) -> JsonObject:
    kind, _, service, *id = (key_part(key, position) for position in range(key.count("/")))
    parts = [list(part) if isinstance(part, tuple) else part for part in id]
    records = [*map(_json, await store.read(key))]
    return {"kind": kind, "service": service, "id": parts[0] if len(parts) == 1 else parts, "records": records}


def _json(record: bytes) -> JsonObject:
    with suppress(ValueError):
        if isinstance(data := decode(record), dict):
            return data
    return {"corrupt": record.decode(errors="replace")}
