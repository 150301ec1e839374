"""The contract of a `Store`, as checks that any store can be put to."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor

from aiservice.core.errors import StoreError
from aiservice.core.store import Lease, ListingStore, Store, store_key
from aiservice.stores import open_store


def check_store(store: Store | str) -> None:
    """Raise `AssertionError` if the store breaks its contract. It writes under a random prefix, and cleans up."""
    opened = open_store(store)
    for check in _CHECKS:
        asyncio.run(_run(check, opened, store_key("check", os.urandom(8).hex())))


async def _run(check: Callable[[Store, str], Awaitable[None]], store: Store, prefix: str) -> None:
    try:
        async with asyncio.timeout(120):
            await check(store, prefix)
    except (AssertionError, TimeoutError) as error:
        raise AssertionError(
            f"{store!r} breaks the rule that {check.__name__.strip('_').replace('_', ' ')}: {error}"
        ) from error
    for key in await store.keys(prefix):
        lease = await _lease(store, key)
        await store.delete(key, lease)
        await lease.release()


def _expect(got: object, wanted: object) -> None:
    if got != wanted:
        raise AssertionError(f"got {got!r:.300}, not {wanted!r:.300}")


async def _lease(store: Store, key: str) -> Lease:
    if (lease := await store.lease(key)) is None:
        raise AssertionError("lease() gave None, though it was to wait")
    return lease


async def _add(store: Store, key: str, *records: bytes) -> None:
    lease = await _lease(store, key)
    await store.append(key, records, lease)
    await lease.release()


async def _a_log_is_read_as_a_list_is_sliced(store: Store, key: str) -> None:
    records = [b"a", b"", bytes(range(256)), b"a", b"x" * 1_000_000]
    _expect(await store.read(key), [])
    await _add(store, key, *records[:2])
    await _add(store, key, *records[2:])
    for start in (0, 1, 5, 9, -1, -4, -9):
        for stop in (None, 0, 2, 9, -1, -9):
            _expect(await store.read(key, start, stop), records[start:stop])


async def _a_lease_knows_its_logs_length(store: Store, key: str) -> None:
    await _add(store, key, *[b"r"] * 10_000)
    lease = await _lease(store, key)
    lengths = [lease.length]
    await asyncio.gather(*[store.append(key, [b"r", b"s"], lease) for _ in range(5)])
    lengths.append(lease.length)
    await store.delete(key, lease)
    lengths.append(lease.length)
    await store.append(key, [b"new"], lease)
    await lease.release()
    _expect((lengths, await store.read(key)), ([10_000, 10_010, 0], [b"new"]))


async def _only_the_holder_can_write(store: Store, key: str) -> None:
    await _add(store, key, b"kept")
    old = await _lease(store, key)
    await old.release()
    new, other = await _lease(store, key), await _lease(store, key + "other/")
    for lease in (old, other):
        for write in (store.append(key, [b"lost"], lease), store.delete(key, lease)):
            _expect([type(each) for each in await asyncio.gather(write, return_exceptions=True)], [StoreError])
    await old.release()
    _expect(await store.lease(key, wait=False), None)
    await new.release()
    await other.release()
    _expect(await store.read(key), [b"kept"])


async def _a_waiter_is_noticed_and_can_give_up(store: Store, key: str) -> None:
    lease = await _lease(store, key)
    _expect(await lease.wanted(), False)
    quitter, waiter = asyncio.ensure_future(store.lease(key)), asyncio.ensure_future(_lease(store, key))
    while not await lease.wanted():
        await asyncio.sleep(0.01)
    quitter.cancel()
    _expect(waiter.done(), False)
    await lease.release()
    await (await waiter).release()


async def _holders_on_other_threads_and_loops_take_turns(store: Store, key: str) -> None:
    async def count() -> None:
        for _ in range(10):
            lease = await _lease(store, key)
            await store.append(key, [b"%d" % len(await store.read(key))], lease)
            await lease.release()

    with ThreadPoolExecutor(4) as pool:
        await asyncio.gather(*[asyncio.wrap_future(pool.submit(asyncio.run, count())) for _ in range(4)])
    _expect(await store.read(key), [b"%d" % number for number in range(40)])


async def _no_id_is_a_pattern_or_anothers_prefix(store: Store, prefix: str) -> None:
    ids = ["a", "A", "ab", "a/b", "%", "_", "*", "?", "[a]", "\0", "é", "'", "x" * 5000]
    for id in ids:
        await _add(store, prefix + store_key(id, "run"), id.encode())
    await (await _lease(store, prefix + "never written/")).release()
    _expect(await store.keys(prefix), sorted(prefix + store_key(id, "run") for id in ids))
    for id in ids:
        _expect([await store.read(key) for key in await store.keys(prefix + store_key(id))], [[id.encode()]])


async def _idle_keys_can_be_listed(store: Store, key: str) -> None:
    await _add(store, key, b"r")
    await asyncio.sleep(0.1)
    _expect((await store.keys(key, 0.05), await store.keys(key, 3600)), ([key], []))


async def _logs_are_listed_last_written_first(store: Store, parent: str) -> None:
    if not isinstance(store, ListingStore):
        return
    keys = [parent + store_key(id) for id in ("b", "", "a/b", "c")]
    for key in keys[:3]:
        await _add(store, key, b"r")
    await _add(store, parent[:-1] + "2/other/", b"r")
    _expect([key for _, key in await store.newest(parent, 9)], keys[2::-1])
    await _add(store, keys[3], b"r")
    await _add(store, keys[0], b"r")
    for gone in (keys[2], parent[:-1] + "2/other/"):
        lease = await _lease(store, gone)
        await store.delete(gone, lease)
        await lease.release()
    first = await store.newest(parent, 2)
    _expect([key for _, key in first + await store.newest(parent, 2, first[-1])], [keys[0], keys[3], keys[1]])
    lease = await _lease(store, keys[3])
    states = await store.states([keys[0], keys[3], keys[2]])
    await lease.release()
    _expect([(each.length, each.is_held) for each in states], [(2, False), (1, True), (0, False)])
    _expect([each.written for each in states[:2]], [written for written, _ in first])


_CHECKS = [
    _a_log_is_read_as_a_list_is_sliced,
    _a_lease_knows_its_logs_length,
    _only_the_holder_can_write,
    _a_waiter_is_noticed_and_can_give_up,
    _holders_on_other_threads_and_loops_take_turns,
    _no_id_is_a_pattern_or_anothers_prefix,
    _idle_keys_can_be_listed,
    _logs_are_listed_last_written_first,
]
