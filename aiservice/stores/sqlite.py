"""A store in one SQLite file."""

import json
import os
import sqlite3
import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Any

from aiservice.core.ceilings import ceilings
from aiservice.stores.sql import EMPTY, GROW, ORDER_INDEX, RENEW, TABLES, SqlConnection


class Sqlite:
    secrets: Sequence[str] = ()
    threads = 1  # It has one writer at a time, and a queue here is cheaper than its own waiting.

    def __init__(self, path: str) -> None:
        self._path, self.name = Path(path), f"The SQLite store {path}"

    def connect(self) -> "SqliteConnection":
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):  # SQLite gives its other files the permissions of this one.
            os.close(os.open(self._path, os.O_CREAT | os.O_EXCL, 0o600))
        seconds = ceilings.store_operation_seconds
        database = sqlite3.connect(self._path, timeout=seconds, isolation_level=None, check_same_thread=False)
        try:
            self._set_up(database, time.monotonic() + seconds)
        except BaseException:
            database.close()
            raise
        return SqliteConnection(database)

    def _set_up(self, database: sqlite3.Connection, deadline: float) -> None:
        while True:
            try:
                database.execute("PRAGMA journal_mode = WAL")
                database.execute("PRAGMA secure_delete = ON")
                for table in TABLES:
                    database.execute(table.format(text="TEXT", bytes="BLOB"))
                return
            except sqlite3.OperationalError as error:
                # While several processes open a new file, SQLite says "locked" without waiting.
                if not self.is_transient(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def is_transient(self, error: Exception) -> bool:
        return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_PROTOCOL"))


class SqliteConnection(SqlConnection):
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database, self._synchronous = database, ""

    def rows(self, sql: str, **parameters: object) -> list[Any]:
        parameters["now"] = time.time()  # SQLite's own clock has only milliseconds, too few to order writes by.
        return self.database.execute(_with_clock(sql), parameters).fetchall()

    def as_table(self, keys: Sequence[str]) -> tuple[str, object]:
        return "SELECT value FROM json_each(:keys)", json.dumps(keys)

    def make_index(self) -> None:
        self.database.execute(ORDER_INDEX)

    def purge(self) -> None:
        self.database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def change_lease(self, sql: str, **parameters: object) -> list[Any]:
        self._sync("NORMAL")
        return self.query(sql, **parameters)

    def renew(self, leases: Mapping[str, str], seconds: float) -> None:
        self.change_lease(
            RENEW.format(pairs="SELECT value, key FROM json_each(:leases)"), leases=json.dumps(leases), seconds=seconds
        )

    def set_timeout(self, seconds: float) -> None:
        """A file does not hang: SQLite's own timeout ends a wait for another writer."""

    def append(self, key: str, token: str, position: int, records: Sequence[bytes]) -> bool:
        with self.one_transaction():
            held = bool(self.query(GROW, key=key, token=token, position=position, end=position + len(records)))
            if held:
                rows = [(key, number, record) for number, record in enumerate(records, position)]
                self.database.executemany("INSERT OR IGNORE INTO aiservice_records VALUES (?, ?, ?)", rows)
        return held

    def delete(self, key: str, token: str) -> bool:
        with self.one_transaction():
            held = bool(self.query(EMPTY, key=key, token=token))
            if held:
                self.query("DELETE FROM aiservice_records WHERE key = :key", key=key)
        return held

    def one_transaction(self) -> AbstractContextManager[object]:
        if self.database.in_transaction:
            return nullcontext()
        self._sync("FULL")
        self.database.execute("BEGIN IMMEDIATE")
        return self.database

    def _sync(self, level: str) -> None:
        if level != self._synchronous and not self.database.in_transaction:
            self.database.execute(f"PRAGMA synchronous = {level}")
            self._synchronous = level

    def close(self) -> None:
        self.database.close()


@cache
def _with_clock(sql: str) -> str:
    return sql.replace("NOW", ":now")
