"""A store in PostgreSQL.

Each operation is one statement and nothing is kept in the session. So it works behind a pooler in transaction mode,
and a process that is frozen holds no row locked.
"""

import math
import re
import time
from collections.abc import Generator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from aiservice.core.ceilings import ceilings
from aiservice.stores.sql import EMPTY, GROW, ORDER_INDEX, RENEW, TABLES, SqlConnection

_APPEND = f"""
    WITH held AS ({GROW}), added AS (
        INSERT INTO aiservice_records
        SELECT :key, :position + number - 1, data FROM held, unnest(:records) WITH ORDINALITY AS sent (data, number)
        ON CONFLICT DO NOTHING
    ) SELECT 1 FROM held"""
_DELETE = f"""
    WITH held AS ({EMPTY}), gone AS (DELETE FROM aiservice_records WHERE key = :key AND EXISTS (SELECT FROM held))
    SELECT 1 FROM held"""
_SET_UP_LOCK = int.from_bytes(b"aiservic")
_PASSING = "08", "57P", "40", "53300", "25006"  # The connection, a shutdown, a conflict, no free slot, a failover.


class _TimedConnection(psycopg.Connection[Any]):
    """Behind a pooler or a proxy that hangs, TCP stays up and the server's own timeouts never reach us."""

    seconds = math.inf

    def wait(self, gen: Any, *args: Any, **kwargs: Any) -> Any:
        return super().wait(_until(gen, time.monotonic() + self.seconds), *args, **kwargs)


def _until(steps: Generator[Any, Any, Any], deadline: float) -> Generator[Any, Any, Any]:
    """psycopg resumes its generators ten times a second, also while the socket is silent."""
    ready = None
    try:
        while ready or time.monotonic() < deadline:
            ready = yield steps.send(ready)
    except StopIteration as stop:
        return stop.value
    raise psycopg.OperationalError("The connection has gone silent.")


class PostgresDriver:
    threads = 8

    def __init__(self, url: str, name: str, secrets: Sequence[str]) -> None:
        self._url, self.name, self.secrets = url, name, secrets

    def connect(self) -> "PostgresConnection":
        seconds = ceilings.store_operation_seconds
        defaults: dict[str, Any] = {
            "connect_timeout": max(2, int(seconds / 3)),
            "tcp_user_timeout": int(1000 * seconds),
            "keepalives_idle": 30,
        }
        settings = make_conninfo("", **defaults | conninfo_to_dict(self._url))
        database = _TimedConnection.connect(settings, autocommit=True, prepare_threshold=None)
        database.seconds = seconds
        try:
            # Asked first, because a role that may not create tables can still use them.
            if database.execute("SELECT to_regclass('aiservice_records')").fetchone() == (None,):
                tables = [table.format(text='TEXT COLLATE "C"', bytes="BYTEA") for table in TABLES]
                database.execute(";".join([f"SELECT pg_advisory_xact_lock({_SET_UP_LOCK})", *tables]))
        except BaseException:
            database.close()
            raise
        database.seconds = math.inf
        return PostgresConnection(database)

    def is_transient(self, error: Exception) -> bool:
        if not isinstance(error, psycopg.Error):
            return False
        return error.sqlstate.startswith(_PASSING) if error.sqlstate else isinstance(error, psycopg.OperationalError)


class PostgresConnection(SqlConnection):
    def __init__(self, database: _TimedConnection) -> None:
        self.database, self._cursor = database, database.cursor(binary=True)

    def rows(self, sql: str, **parameters: object) -> list[Any]:
        return self._cursor.execute(_translated(sql), parameters).fetchall()

    def as_table(self, keys: Sequence[str]) -> tuple[str, object]:
        return "SELECT unnest(CAST(:keys AS text[]))", list(keys)

    def make_index(self) -> None:
        if self.query("SELECT to_regclass('aiservice_newest') IS NULL")[0]:
            with suppress(psycopg.errors.InsufficientPrivilege):  # A listing works without it, though slowly.
                self.database.execute(f"SELECT pg_advisory_xact_lock({_SET_UP_LOCK}); {ORDER_INDEX}")

    def purge(self) -> None:
        """That is left to its vacuum."""

    def change_lease(self, sql: str, **parameters: object) -> list[Any]:
        return self.query(f"{sql}, set_config('synchronous_commit', 'off', true)", **parameters)

    def renew(self, leases: Mapping[str, str], seconds: float) -> None:
        sql = RENEW.format(pairs="SELECT * FROM unnest(CAST(:keys AS text[]), CAST(:tokens AS text[]))")
        self.change_lease(sql, keys=[*leases.values()], tokens=[*leases], seconds=seconds)

    def set_timeout(self, seconds: float) -> None:
        self.database.seconds = seconds

    def append(self, key: str, token: str, position: int, records: Sequence[bytes]) -> bool:
        end = position + len(records)
        return bool(self.query(_APPEND, key=key, token=token, position=position, end=end, records=list(records)))

    def delete(self, key: str, token: str) -> bool:
        return bool(self.query(_DELETE, key=key, token=token))

    def close(self) -> None:
        self.database.close()


@cache
def _translated(sql: str) -> str:
    return re.sub(r":(\w+)", r"%(\1)s", sql).replace("NOW", "date_part('epoch', clock_timestamp())")
