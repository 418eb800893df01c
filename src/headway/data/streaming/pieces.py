"""A run of rows that can be read on its own, by any process that sees the file."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from headway.data.contents import to_utf8
from headway.data.delimited import Dialect, read_records
from headway.data.errors import InputError
from headway.data.frames import Lengths, plain_columns
from headway.data.parquet import check_texts, refusing_damage
from headway.data.table import Table

Wanted = Collection[str] | None  # the columns that a reader may stop at; None for all


@dataclass(frozen=True)
class Piece(ABC):
    source: int  # which of the tables given it is from
    lengths: Lengths  # of the vectors in all of that

    def plain(self, wanted: Wanted = None) -> Table:
        table = self.read(wanted)
        return replace(table, frame=plain_columns(table.frame, table.name, self.lengths))

    @abstractmethod
    def read(self, wanted: Wanted = None) -> Table:
        """Return the cells untidied, with their places in the whole."""


@dataclass(frozen=True)
class HeldPiece(Piece):
    table: Table

    def read(self, wanted: Wanted = None) -> Table:
        return self.table


@dataclass(frozen=True)
class FilePiece(Piece):
    name: str
    path: Path  # absolute, since a worker has a folder of its own
    size: int  # of the file
    start: int
    stop: int

    def read(self, wanted: Wanted = None) -> Table:
        try:
            if self.path.stat().st_size != self.size:
                raise InputError(f"{self.name} changed while it was being read. Try again once it is written.")
            return replace(self._read(wanted), folders=(self.path.parent.resolve(),))
        except OSError as error:
            raise InputError(
                f"{self.path} cannot be read: {error.strerror}. On a cluster, every worker must have it at that path."
            ) from error

    @abstractmethod
    def _read(self, wanted: Wanted) -> Table: ...


@dataclass(frozen=True)
class ParquetPiece(FilePiece):
    """`start` and `stop` count rows."""

    is_flat: bool  # its columns keep their names when they are made plain

    def _read(self, wanted: Wanted) -> Table:
        with refusing_damage(self.name):
            rows = scan(self.path).slice(self.start, self.stop - self.start)
            if wanted is not None and self.is_flat:
                rows = rows.select(name for name in rows.collect_schema() if name in wanted)
            frame = rows.collect()
        check_texts(frame, self.size, self.name)
        return Table.of(frame, self.name, position=np.arange(frame.height) + self.start + 1)


@dataclass(frozen=True)
class TextPiece(FilePiece):
    """`start` and `stop` count bytes."""

    lines_before: int
    dialect: Dialect
    encoding: str | None

    def _read(self, wanted: Wanted) -> Table:
        with self.path.open("rb") as file:
            file.seek(self.start)
            data = to_utf8(file.read(self.stop - self.start), self.name, self.encoding)
        return read_records(data, self.name, self.dialect, self.lines_before)


def scan(path: Path) -> pl.LazyFrame:
    """The path is no pattern, and its folders name no columns."""
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)
