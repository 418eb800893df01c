"""Rows of numbers, kept by key in memory and on disk. Whatever goes wrong with the disk only costs time."""

import os
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from headway.data.arrays import Floats

DISK_BYTES, MEMORY_BYTES = 4_000_000_000, 500_000_000
_AT_ONCE = 500  # keys in one query
_PATIENCE = 5  # seconds to wait for another process
_ENTRY = 250  # bytes that a row takes in memory, beside its numbers


class Cache:
    """With `keep` off, it reads the disk and never writes to it."""

    def __init__(self, file: Path, keep: bool) -> None:
        self._file, self._keep = file, keep
        self._memory: dict[bytes, Floats] = {}
        self._held = 0

    def get(self, keys: Sequence[bytes]) -> dict[bytes, Floats]:
        """Return the rows of those keys that have one."""
        found = {key: row for key in keys if (row := self._memory.get(key)) is not None}
        wanted, read = [key for key in keys if key not in found], dict[bytes, Floats]()
        with self._survived():
            if wanted and self._file.exists():
                with self._opened("rw" if self._keep else "ro") as database:
                    for start in range(0, len(wanted), _AT_ONCE):
                        some = wanted[start : start + _AT_ONCE]
                        query = f"SELECT key, numbers, checksum FROM rows WHERE key IN ({','.join('?' * len(some))})"
                        for key, numbers, checksum in database.execute(query, some):
                            with suppress(TypeError):  # damage can change a value's type
                                if zlib.crc32(key + numbers) == checksum:
                                    read[key] = np.frombuffer(numbers, "<f4")
        self._remember(read)
        return found | read

    def put(self, rows: Mapping[bytes, Floats]) -> None:
        self._remember(rows)
        if not (self._keep and rows):
            return
        packed = {key: row.astype("<f4").tobytes() for key, row in rows.items()}
        with self._survived():
            self._file.parent.mkdir(0o700, parents=True, exist_ok=True)
            with self._opened("rwc") as database, database:
                database.execute("PRAGMA synchronous = OFF")
                database.execute("CREATE TABLE IF NOT EXISTS rows (key BLOB UNIQUE, numbers BLOB, checksum INTEGER)")
                entries = [(key, numbers, zlib.crc32(key + numbers)) for key, numbers in packed.items()]
                database.executemany("REPLACE INTO rows VALUES (?, ?, ?)", entries)
                _trim(database)

    def _remember(self, rows: Mapping[bytes, Floats]) -> None:
        added = sum(row.nbytes + _ENTRY for row in rows.values())
        if self._held + added > MEMORY_BYTES:
            self._memory, self._held = {}, 0
        if added <= MEMORY_BYTES:
            self._memory.update(rows)
            self._held += added

    def _opened(self, mode: str) -> closing[sqlite3.Connection]:
        return closing(sqlite3.connect(f"{self._file.as_uri()}?mode={mode}", timeout=_PATIENCE, uri=True))

    @contextmanager
    def _survived(self) -> Iterator[None]:
        try:
            yield
        except OSError, sqlite3.OperationalError:  # read-only, full or busy
            pass
        except sqlite3.DatabaseError, UnicodeDecodeError:  # damaged: the next write begins a new one
            if self._keep:
                with suppress(OSError):
                    self._file.unlink()


def _trim(database: sqlite3.Connection) -> None:
    """Drop the oldest rows, a tenth at a time, until the rest are within the limit. Their pages are used again."""
    used = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size"  # noqa: E501
    oldest = "SELECT rowid FROM rows ORDER BY rowid LIMIT 1 + (SELECT count(*) FROM rows) / 10"
    while database.execute(used).fetchone()[0] > DISK_BYTES:
        if not database.execute(f"DELETE FROM rows WHERE rowid IN ({oldest})").rowcount:
            return


_caches: dict[tuple[Path, bool], Cache] = {}


def user_cache(keep: bool = True) -> Cache:
    folder = Path(os.environ.get("HEADWAY_CACHE") or user_cache_path("headway"))
    place = (folder.absolute() / "embeddings.sqlite", keep)
    return _caches.setdefault(place, Cache(*place))
