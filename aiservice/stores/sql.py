"""The tables and queries that SQLite and PostgreSQL share. `:name` is a parameter, and NOW the database's clock."""

from collections.abc import Sequence
from typing import Any

from aiservice.core.store import LogPlace, LogState

TABLES = (
    """CREATE TABLE IF NOT EXISTS aiservice_logs (
        key {text} PRIMARY KEY,
        length BIGINT NOT NULL DEFAULT 0,
        written DOUBLE PRECISION NOT NULL DEFAULT 0,
        holder TEXT,
        held_until DOUBLE PRECISION NOT NULL DEFAULT 0,
        heir TEXT,
        heir_until DOUBLE PRECISION NOT NULL DEFAULT 0
    )""",
    """CREATE TABLE IF NOT EXISTS aiservice_records (
        key {text} NOT NULL,
        position BIGINT NOT NULL,
        data {bytes} NOT NULL,
        PRIMARY KEY (key, position)
    )""",
)

HELD = "key = :key AND holder = :token"
"""`held_until` only says from when another may take the key. Until one has, the holder may write."""
GROW = (
    f"UPDATE aiservice_logs SET length = :end, written = NOW WHERE {HELD} AND length IN (:position, :end) RETURNING 1"
)
EMPTY = f"UPDATE aiservice_logs SET length = 0 WHERE {HELD} RETURNING 1"

_ACQUIRE = """
    INSERT INTO aiservice_logs AS log (key, holder, held_until) VALUES (:key, :token, NOW + :seconds)
    ON CONFLICT (key) DO UPDATE SET holder = :token, held_until = NOW + :seconds, heir = NULL, heir_until = 0
    WHERE log.holder = :token OR (log.held_until < NOW AND (log.heir = :token OR log.heir_until < NOW))
    RETURNING length"""
_QUEUE_UP = """
    UPDATE aiservice_logs SET heir = :token, heir_until = NOW + :seconds
    WHERE key = :key AND (heir_until < NOW OR (heir = :token AND heir_until < NOW + :seconds / 2)) RETURNING 1"""
RENEW = "UPDATE aiservice_logs SET held_until = NOW + :seconds WHERE (key, holder) IN ({pairs}) RETURNING 1"
_RELEASE = (
    "UPDATE aiservice_logs SET holder = NULL, held_until = 0 WHERE key = :key AND holder = :token RETURNING length"
)
_DROP_UNUSED = "DELETE FROM aiservice_logs WHERE key = :key AND length = 0 AND holder IS NULL RETURNING 1"
_LENGTH = "(SELECT length FROM aiservice_logs WHERE key = :key)"
_READ = """
    SELECT data FROM aiservice_records
    WHERE key = :key AND position >= {start} AND position < {stop} ORDER BY position"""
_KEYS = """
    SELECT key FROM aiservice_logs
    WHERE key >= :prefix AND key < :after AND length > 0 AND (:idle = 0.0 OR written <= NOW - :idle) ORDER BY key"""
_HELD_KEYS = "SELECT key FROM aiservice_logs WHERE key >= :prefix AND key < :after AND held_until > NOW"
_PARENT = "rtrim(substr(key, 1, length(key) - 1), replace(key, '/', ''))"
"""A key without its last part. Logs that an earlier release wrote have no column for it."""
ORDER_INDEX = f"CREATE INDEX IF NOT EXISTS aiservice_newest ON aiservice_logs (({_PARENT}), written, key)"
_NEWEST = f"""
    SELECT written, key FROM aiservice_logs
    WHERE {_PARENT} = :parent AND (written, key) < (:written, :key) AND length > 0
    ORDER BY written DESC, key DESC LIMIT :limit"""
_STATES = "SELECT key, length, written, held_until > NOW FROM aiservice_logs WHERE key IN ({keys})"
_NO_LOG = LogState(0, 0, False)


class SqlConnection:
    """All but `renew`, and `append` and `delete`, which change both tables at once."""

    _is_indexed = False

    def rows(self, sql: str, **parameters: object) -> list[Any]:
        raise NotImplementedError

    def as_table(self, keys: Sequence[str]) -> tuple[str, object]:
        """A query that gives these keys, and its parameter `:keys`."""
        raise NotImplementedError

    def make_index(self) -> None:
        """It is made when it is first needed, so that writes pay for it only where something is listed."""
        raise NotImplementedError

    def query(self, sql: str, **parameters: object) -> list[Any]:
        """The first column of each row."""
        return [row[0] for row in self.rows(sql, **parameters)]

    def change_lease(self, sql: str, **parameters: object) -> list[Any]:
        """Does not wait for the disk: if a crash loses the change, the holder's next write fails, and that is all."""
        raise NotImplementedError

    def acquire(self, key: str, token: str, seconds: float) -> int | None:
        return next(iter(self.change_lease(_ACQUIRE, key=key, token=token, seconds=seconds)), None)

    def queue_up(self, key: str, token: str, seconds: float) -> None:
        self.change_lease(_QUEUE_UP, key=key, token=token, seconds=seconds)

    def wanted(self, key: str) -> bool:
        return bool(self.query("SELECT 1 FROM aiservice_logs WHERE key = :key AND heir_until > NOW", key=key))

    def release(self, key: str, token: str) -> None:
        if self.change_lease(_RELEASE, key=key, token=token) == [0]:
            self.change_lease(_DROP_UNUSED, key=key)

    def read(self, key: str, start: int, stop: int) -> list[bytes]:
        ends = {
            name: f"{_LENGTH} + :{name}" if at < 0 else f":{name}" for name, at in (("start", start), ("stop", stop))
        }
        return self.query(_READ.format(**ends), key=key, start=start, stop=stop)

    def keys(self, prefix: str, idle_seconds: float) -> list[str]:
        # A range, not LIKE: it uses the index, and no character of an id is a pattern.
        return self.query(_KEYS, prefix=prefix, after=prefix + "\x7f", idle=float(idle_seconds))

    def held(self, prefix: str) -> list[str]:
        return self.query(_HELD_KEYS, prefix=prefix, after=prefix + "\x7f")

    def newest(self, parent: str, limit: int, before: LogPlace) -> list[LogPlace]:
        if not self._is_indexed:
            self.make_index()
            self._is_indexed = True
        return self.rows(_NEWEST, parent=parent, limit=limit, written=before[0], key=before[1])

    def states(self, keys: Sequence[str]) -> list[LogState]:
        table, listed = self.as_table(keys)
        rows = self.rows(_STATES.format(keys=table), keys=listed)
        found = {key: LogState(length, written, bool(is_held)) for key, length, written, is_held in rows}
        return [found.get(key, _NO_LOG) for key in keys]
