"""A holder keeps its key until another takes it, whatever the database or the network does meanwhile."""

import asyncio
import uuid

import pytest

from aiservice import StoreError, open_store
from aiservice.stores.database import _Renewer
from tests.durability.distant import behind_proxy, lost_turns
from tests.durability.test_databases import own_server

pytestmark = pytest.mark.slow


@pytest.fixture(params=["postgres", "redis"])
def server(request, database_urls):
    return database_urls(request.param)


async def test_a_lease_that_has_lapsed_can_write_until_another_takes_the_key(database, ceilings, monkeypatch, caplog):
    monkeypatch.setattr(_Renewer, "keep", lambda self, lease: None)
    ceilings.lease_seconds, store, key = 0.05, open_store(database), f"{uuid.uuid4().hex}/"
    lease = await store.lease(key)
    await asyncio.sleep(0.15)
    await store.append(key, [b"late"], lease)
    rival = type(store)(store._connections._driver)  # As another process has it.
    await (await rival.lease(key)).release()
    rival.close()
    with pytest.raises(StoreError, match="no longer held"):
        await store.append(key, [b"too late"], lease)
    assert "was lost to another process" in caplog.text and "too late" not in caplog.text
    await lease.release()
    assert await store.read(key) == [b"late"]


async def test_many_leases_are_renewed_in_time_over_a_slow_network(server, ceilings):
    ceilings.lease_seconds = 1
    with behind_proxy(server, 0.02) as (_, url):
        keys = [f"{uuid.uuid4().hex}/" for _ in range(150)]
        leases = await asyncio.gather(*map(open_store(url).lease, keys))
        await asyncio.sleep(1.5)
        assert await asyncio.gather(*(open_store(server).lease(key, wait=False) for key in keys)) == [None] * 150
        await asyncio.gather(*(lease.release() for lease in leases))


async def test_connections_that_hang_are_replaced(server, ceilings):
    with behind_proxy(server) as (proxy, url):
        assert await lost_turns(url, 20, 0) == 0
        ceilings.store_operation_seconds = 4
        proxy.silent |= proxy.open
        assert await lost_turns(url, 20, 0) == 0


async def test_the_wait_behind_others_does_not_count_against_an_operation(server, ceilings):
    with behind_proxy(server, 0.07) as (_, url):
        await lost_turns(url, 10, 0, server)  # So that neither store has to connect within the limit.
        ceilings.store_operation_seconds = 3  # Less than the queue takes, and more than a busy machine stalls.
        assert await lost_turns(url, 500, 0, server) == 0


async def test_a_redis_that_could_evict_logs_is_refused():
    redis = pytest.importorskip("redis")
    with own_server("redis") as server, redis.Redis.from_url(server.url) as client:
        client.config_set("maxmemory-policy", "allkeys-lru")
        with pytest.raises(StoreError, match="allkeys-lru.*noeviction"):
            await open_store(server.url).read("key/")
        client.config_set("maxmemory-policy", "volatile-lru")
        assert await open_store(server.url).read("key/") == []


async def test_a_redis_that_would_lose_writes_in_a_crash_is_warned_of_once(caplog):
    redis = pytest.importorskip("redis")
    with own_server("redis") as server, redis.Redis.from_url(server.url) as client:
        await open_store(server.url).read("key/")
        assert "appendonly" not in caplog.text
        client.config_set("appendonly", "no")
        store = open_store(server.url.replace("/0", "/1"))
        await asyncio.gather(*(store.read("key/") for _ in range(4)))
        assert caplog.text.count("appendonly yes") == 1
