"""A store in Redis. Each change is one script, so it is atomic."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from aiservice.core.ceilings import ceilings
from aiservice.core.errors import StoreError
from aiservice.core.store import LogPlace, LogState, parent_of

# A log is a list. `keys` orders the logs' names for listing by prefix, and `written` has the time of each.
# `newest` orders the logs of one parent by that time, once they have been listed.
# `leases` has each key's last holder, and until when it holds. Unlike `holder`, that neither expires nor is evicted.
_KEYS, _WRITTEN, _LEASES = "aiservice:keys", "aiservice:written", "aiservice:leases"
_NAMES = """
    local log, holder, heir, keys, written, leases, newest = unpack(KEYS, 1, 7)
    local key, token = ARGV[1], ARGV[2]
    local function now() local time = redis.call('TIME') return time[1] * 1000 + math.floor(time[2] / 1000) end
    local function last(key) return string.match(redis.call('HGET', leases, key) or ' 0', '(%w*) (%d+)') end
    local function holds(key, holder, token)
        return last(key) == token and (redis.call('GET', holder) or token) == token
    end
    local function hold(key, holder, token, time)
        redis.call('SET', holder, token, 'PX', time)
        redis.call('HSET', leases, key, string.format('%s %d', token, now() + time))
    end
"""
_IF_HELD = "if not holds(key, holder, token) then return 0 end "
_SCRIPTS = {
    "acquire": """
        local other, next, _, ends = redis.call('GET', holder), redis.call('GET', heir), last(key)
        local is_taken = other or tonumber(ends) > now() or (next and next ~= token)
        if is_taken and not holds(key, holder, token) then return -1 end
        hold(key, holder, token, ARGV[3])
        if next then redis.call('DEL', heir) end
        return redis.call('LLEN', log)""",
    "queue_up": """
        local next = redis.call('GET', heir)
        if not next or (next == token and redis.call('PTTL', heir) < ARGV[3] / 2) then
            redis.call('SET', heir, token, 'PX', ARGV[3])
        end""",
    "renew": """
        for i = 3, #ARGV, 2 do
            local key, holder, token = ARGV[i], KEYS[7 + (i - 1) / 2], ARGV[i + 1]
            if holds(key, holder, token) then hold(key, holder, token, ARGV[2]) end
        end""",
    "release": _IF_HELD + "redis.call('DEL', holder) redis.call('HDEL', leases, key)",
    "append": _IF_HELD
    + """
        local length, position = redis.call('LLEN', log), tonumber(ARGV[3])
        if length ~= position then return length == position + #ARGV - 3 and 1 or 0 end
        for i = 4, #ARGV do redis.call('RPUSH', log, ARGV[i]) end
        local time = redis.call('TIME')
        time = string.format('%d.%06d', time[1], time[2])
        redis.call('ZADD', keys, 0, key)
        redis.call('HSET', written, key, time)
        if redis.call('EXISTS', newest) == 1 then redis.call('ZADD', newest, time, key) end
        return 1""",
    "delete": _IF_HELD
    + """
        redis.call('DEL', log) redis.call('HDEL', written, key)
        redis.call('ZREM', keys, key) redis.call('ZREM', newest, key)
        return 1""",
    "is_ordered": "return redis.call('ZCARD', newest) == redis.call('ZLEXCOUNT', keys, ARGV[2], ARGV[3]) and 1 or 0",
    "order": """
        for i = 2, #ARGV do
            local time = redis.call('HGET', written, ARGV[i])
            if time then redis.call('ZADD', newest, time, ARGV[i]) else redis.call('ZREM', newest, ARGV[i]) end
        end""",
    "states": """
        local found, time = {}, now()
        for i = 2, #ARGV do
            local _, ends = last(ARGV[i])
            local at = redis.call('HGET', written, ARGV[i]) or '0'
            found[i - 1] = {redis.call('LLEN', KEYS[6 + i]), at, tonumber(ends) > time and 1 or 0}
        end
        return found""",
}
_PAGE = 1000
_log = logging.getLogger("aiservice")


class Redis:
    threads = 8

    def __init__(self, url: str, name: str, secrets: Sequence[str]) -> None:
        self._url, self.name, self.secrets = url, name, secrets
        self._has_warned = False

    def connect(self) -> "RedisConnection":
        seconds = ceilings.store_operation_seconds
        client = redis.Redis.from_url(
            self._url,
            single_connection_client=True,
            socket_timeout=seconds / 3,
            socket_connect_timeout=seconds / 3,
            retry=Retry(NoBackoff(), 0),
        )
        info: dict[str, Any] = {}
        try:
            with suppress(redis.ResponseError):  # Some hosts let nobody ask.
                info = client.info()
            if (policy := str(info.get("maxmemory_policy"))).startswith("allkeys"):
                raise StoreError(
                    f"its maxmemory-policy is {policy}, so it may drop conversations and runs when it is full. "
                    "Set that to noeviction, or use another server."
                )
        except BaseException:
            client.close()
            raise
        # Not refused: many hosted servers have no such file, and keep their data on replicas.
        if info.get("aof_enabled") == 0 and not self._has_warned:
            self._has_warned = True
            _log.warning(
                "%s has no append-only file, so it loses its latest conversations and runs if it crashes. "
                "Set `appendonly yes` and `appendfsync always` on that server.",
                self.name,
            )
        return RedisConnection(client)

    def is_transient(self, error: Exception) -> bool:
        passing = redis.ConnectionError, redis.TimeoutError, redis.ReadOnlyError
        return isinstance(error, passing) and not isinstance(error, redis.AuthenticationError)


class RedisConnection:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._scripts = {name: client.register_script(_NAMES + script) for name, script in _SCRIPTS.items()}

    def _run(self, script: str, key: str, *arguments: object, more_names: Sequence[str] = ()) -> Any:
        names = [f"aiservice:log:{key}", f"aiservice:holder:{key}", f"aiservice:heir:{key}", _KEYS, _WRITTEN, _LEASES]
        names.append(f"aiservice:newest:{parent_of(key)}")
        return self._scripts[script]([*names, *more_names], [key, *arguments])

    def set_timeout(self, seconds: float) -> None:
        connection = self._client.connection
        connection.socket_timeout = seconds
        if connection._sock:
            connection._sock.settimeout(seconds)

    def acquire(self, key: str, token: str, seconds: float) -> int | None:
        length: int = self._run("acquire", key, token, int(1000 * seconds))
        return None if length < 0 else length

    def queue_up(self, key: str, token: str, seconds: float) -> None:
        self._run("queue_up", key, token, int(1000 * seconds))

    def wanted(self, key: str) -> bool:
        return bool(self._client.exists(f"aiservice:heir:{key}"))

    def renew(self, leases: Mapping[str, str], seconds: float) -> None:
        pairs = [part for token, key in leases.items() for part in (key, token)]
        holders = [f"aiservice:holder:{key}" for key in leases.values()]
        self._run("renew", "", int(1000 * seconds), *pairs, more_names=holders)

    def release(self, key: str, token: str) -> None:
        self._run("release", key, token)

    def append(self, key: str, token: str, position: int, records: Sequence[bytes]) -> bool:
        return bool(self._run("append", key, token, position, *records))

    def delete(self, key: str, token: str) -> bool:
        return bool(self._run("delete", key, token))

    def read(self, key: str, start: int, stop: int) -> list[bytes]:
        return self._client.lrange(f"aiservice:log:{key}", start, stop - 1) if stop else []

    def keys(self, prefix: str, idle_seconds: float) -> list[str]:
        # A range, not a glob: it does not pass over other keys, and no character of an id is a pattern.
        found = [key.decode() for key in self._client.zrange(_KEYS, f"[{prefix}", f"({prefix}\x7f", bylex=True)]
        if not idle_seconds:
            return found
        seconds, microseconds = self._client.time()
        latest = seconds + microseconds / 1e6 - idle_seconds
        pages = [found[start : start + _PAGE] for start in range(0, len(found), _PAGE)]
        times = [written for page in pages for written in self._client.hmget(_WRITTEN, page)]
        return [key for key, written in zip(found, times, strict=True) if written and float(written) <= latest]

    def held(self, prefix: str) -> list[str]:
        keys = [key.decode() for key in self._client.hkeys(_LEASES) if key.startswith(prefix.encode())]
        return [key for key, state in zip(keys, self.states(keys), strict=True) if state.is_held]

    def newest(self, parent: str, limit: int, before: LogPlace) -> list[LogPlace]:
        name, child = f"aiservice:newest:{parent}", parent + "/"
        if not self._run("is_ordered", child, f"[{parent}", f"({parent}\x7f"):
            keys = [*{*self.keys(parent, 0), *(key.decode() for key in self._client.zrange(name, 0, -1))}]
            for start in range(0, len(keys), _PAGE):
                self._run("order", child, *keys[start : start + _PAGE])
        ties = self._client.zcount(name, before[0], before[0])
        found = self._client.zrevrangebyscore(name, before[0], "-inf", 0, limit + ties, withscores=True)
        return [place for key, written in found if (place := (written, key.decode())) < before][:limit]

    def states(self, keys: Sequence[str]) -> list[LogState]:
        found = self._run("states", "", *keys, more_names=[f"aiservice:log:{key}" for key in keys])
        return [LogState(length, float(written), bool(is_held)) for length, written, is_held in found]

    def purge(self) -> None:
        """That is left to the next rewrite of its append-only file."""

    def close(self) -> None:
        self._client.close()
