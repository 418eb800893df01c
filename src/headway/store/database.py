"""The project's SQLite file: opening it, its format version, and transactions."""

import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from headway.data.errors import InputError

_PATIENCE = 300  # seconds to wait for another command's write

_FIRST = (
    "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE tables (id INTEGER PRIMARY KEY AUTOINCREMENT, digest TEXT NOT NULL UNIQUE, record TEXT NOT NULL)",
    "CREATE TABLE runs (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, record TEXT NOT NULL)",
    "CREATE TABLE scores (run INTEGER PRIMARY KEY, yardstick TEXT NOT NULL, record TEXT NOT NULL)",
    "CREATE TABLE tests (id INTEGER PRIMARY KEY, run INTEGER NOT NULL, time TEXT NOT NULL)",
    "CREATE TABLE actions (id INTEGER PRIMARY KEY, origin TEXT NOT NULL, time TEXT NOT NULL, undone INTEGER NOT NULL)",
    "CREATE TABLE marks (id INTEGER PRIMARY KEY, action INTEGER NOT NULL, kind TEXT NOT NULL, row INTEGER NOT NULL,"
    " name TEXT NOT NULL, value TEXT)",
    "CREATE INDEX marks_by_kind ON marks (kind, row)",
)


def _create(connection: sqlite3.Connection, folder: Path) -> None:
    for statement in _FIRST:
        connection.execute(statement)


# Step n takes format n to format n + 1, inside one transaction. A step that changes files must write new ones and
# leave the old, so that a kill before the commit loses nothing.
MIGRATIONS: list[Callable[[sqlite3.Connection, Path], None]] = [_create]


class Database:
    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / "project.sqlite"
        self._lock = threading.RLock()
        with self._explained():
            self._connection = sqlite3.connect(
                self.path, timeout=_PATIENCE, isolation_level=None, check_same_thread=False
            )
        try:
            self.query("PRAGMA trusted_schema = OFF")
            self.query("PRAGMA synchronous = FULL")
            if self._version() < len(MIGRATIONS):
                self._migrate()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def query(self, statement: str, *values: Any) -> list[Any]:
        with self._lock, self._explained():
            return self._connection.execute(statement, values).fetchall()

    def insert(self, statement: str, *values: Any) -> int:
        with self._lock, self._explained():
            return self._connection.execute(statement, values).lastrowid or 0

    def insert_all(self, statement: str, rows: Sequence[Sequence[Any]]) -> None:
        with self.writing():
            self._connection.executemany(statement, rows)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the project's one write lock. All that is done inside is kept, or none of it."""
        with self._lock, self._explained():
            if self._connection.in_transaction:
                yield
                return
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield

    def _version(self) -> int:
        version: int = self.query("PRAGMA user_version")[0][0]
        if version > len(MIGRATIONS):
            raise InputError(
                f"{self.folder} is in format {version}, from a newer Headway; this one reads up to format "
                f"{len(MIGRATIONS)}. Upgrade Headway. Nothing was changed."
            )
        return version

    def _migrate(self) -> None:
        with self.writing():  # another command may have done it while this one waited
            for step in MIGRATIONS[self._version() :]:
                step(self._connection, self.folder)
            self.query(f"PRAGMA user_version = {len(MIGRATIONS)}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, UnicodeError) as error:  # its own message may quote the damage
            code = getattr(error, "sqlite_errorname", "")
            if code.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
                way_out = "Another command is still writing to it. Try again when that has ended."
            elif code.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN")):
                way_out = "Check that the disk has room and that you may write there. What was saved before is safe."
            else:
                way_out = "It seems to be damaged. Restore it from a backup."
            raise InputError(f"{self.path} cannot be used: {error}. {way_out}") from error
