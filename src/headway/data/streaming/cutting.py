"""Measuring a table without reading it, and cutting it into pieces.

Parquet and plain delimited text stay on disk. Anything else is read whole, and cut in memory.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from headway.data import limits
from headway.data.contents import local_path
from headway.data.delimited import SEPARATORS, Dialect, check_filled, count_lines, find_dialect, read_records
from headway.data.files import delimited_head, read_raw
from headway.data.frames import plain_columns, vector_lengths
from headway.data.header import IsKey
from headway.data.parquet import PLAINER, is_parquet, refusing_damage, row_group_sizes
from headway.data.streaming.pieces import HeldPiece, ParquetPiece, Piece, TextPiece, scan
from headway.data.streaming.records import last_record_end
from headway.data.table import Table

PIECE_CELLS = 10_000_000
MOST_PIECE_BYTES = 1 << 25  # of text
_HEAD_ROWS, _HEAD_BYTES = 1000, 1 << 22
_SPARE_CELLS, _BYTES_A_CELL = 10, 32  # what a row costs beside its columns; and how much text counts as one more cell


@dataclass(frozen=True)
class Cut:
    given: Any  # what `read_table` takes to read it whole
    separator: str
    head: Callable[[], Table]  # its first rows
    rows: int  # for text, its lines below the header
    width: float  # the cells that one row is worth in memory
    pieces: Sequence[Piece]
    may_hold_commas: bool = True  # in a cell


@dataclass(frozen=True)
class Cutter:
    """The first four are as in `read_table`."""

    is_key: IsKey
    encoding: str | None
    answers: Sequence[str] = ()
    tokens: bool = False
    most_rows: int = PIECE_CELLS  # of a piece

    def __call__(self, source: Any, title: str, index: int = 0) -> Cut:
        if isinstance(source, str | os.PathLike) and (head := _head_of(path := local_path(source).absolute())):
            place = index, os.fspath(source), path, path.stat().st_size
            if is_parquet(head):
                return self._parquet(*place)
            if (cut := self._text(head, *place)) is not None:
                return cut
        raw = read_raw(source, self.is_key, self.encoding, title, self.answers, self.tokens)
        table, rows = raw.table, raw.table.frame.height
        first = table.part(0, _HEAD_ROWS)
        width = _width(_columns(first), table.frame.estimated_size() / max(rows, 1))
        step = self._rows_a_piece(width)
        lengths = vector_lengths(table.frame.lazy()) if rows > step else {}
        pieces = [HeldPiece(index, lengths, table.part(start, step)) for start in range(0, rows, step)]
        return Cut(raw, raw.separator, lambda: first, rows, width, pieces)

    def _rows_a_piece(self, width: float) -> int:
        return max(min(int(PIECE_CELLS / width), self.most_rows), 1)

    def _parquet(self, index: int, name: str, path: Path, size: int) -> Cut:
        with path.open("rb") as file:
            unpacked = row_group_sizes(file, name)
        limits.check_unpacked(max(unpacked, default=0), size, name, PLAINER)
        limits.check_unpacked(sum(unpacked), size, name, PLAINER, limits.STREAMED)
        with refusing_damage(name):
            rows = scan(path).select(pl.len()).collect().item()
        head = ParquetPiece(index, {}, name, path, size, 0, _HEAD_ROWS, is_flat=False).read()
        columns = _columns(head)
        width = _width(columns, max(sum(unpacked) / max(rows, 1), head.frame.estimated_size() / _HEAD_ROWS))
        is_flat, step = columns == head.frame.columns, self._rows_a_piece(width)
        with refusing_damage(name):
            lengths = vector_lengths(scan(path)) if rows > step else {}
        pieces = [
            ParquetPiece(index, lengths, name, path, size, i, i + step, is_flat and not lengths)
            for i in range(0, rows, step)
        ]
        return Cut(name, "", lambda: head, rows, width, pieces)

    def _text(self, head: bytes, index: int, name: str, path: Path, size: int) -> Cut | None:
        whole = head if len(head) == size else head[: last_record_end(head, SEPARATORS)]
        if (data := delimited_head(whole, name, self.is_key, self.encoding, self.answers, self.tokens)) is None:
            return None
        dialect = find_dialect(data, name, self.is_key)
        block = self._rows_a_piece(_width(dialect.names, 0)) * len(data) // count_lines(data)
        pieces, lines, unquoted, commas = list[Piece](), 0, 0, dialect.separator != ","
        for start, stop, count, has_quotes in _blocks(path, name, dialect, min(block, MOST_PIECE_BYTES)):
            pieces.append(TextPiece(index, {}, name, path, size, start, stop, lines, dialect, self.encoding))
            lines, commas = lines + count, commas or has_quotes
            check_filled(dialect, unquoted := unquoted + count * (not has_quotes), size, name)
        rows = max(lines - dialect.header_line, 0)
        width = _width(dialect.names, size / max(rows, 1))
        return Cut(name, dialect.separator, lambda: read_records(data, name, dialect), rows, width, pieces, commas)


def _head_of(path: Path) -> bytes:
    """Nothing for what is no plain file, such as a pipe, which can be read only once; `read_raw` deals with those."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):  # noqa: PTH113 - unlike Path.is_file, it never raises
        return b""
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _columns(head: Table) -> list[str]:
    return plain_columns(head.frame.head(20), head.name).columns


def _width(columns: Sequence[str], bytes_a_row: float) -> float:
    return max(len(columns) + _SPARE_CELLS, bytes_a_row / _BYTES_A_CELL)


def _blocks(path: Path, name: str, dialect: Dialect, size: int) -> Iterator[tuple[int, int, int, bool]]:
    """Yield where each run of whole records starts and stops, its number of lines, and whether it has quotes."""
    with path.open("rb") as file:
        data, start, total = b"".join(file.readline() for _ in range(dialect.header_line)), 0, path.stat().st_size
        while total - file.tell() > 1.5 * size:  # so that the last is not tiny
            data += file.read(size) + file.readline(limits.LONGEST_LINE)
            if end := last_record_end(data, dialect.separator):
                yield start, start + end, count_lines(data[:end]), b'"' in data
                data, start = data[end:], start + end
            elif len(data) > limits.LONGEST_LINE:
                raise limits.too_long(f"{name}, some way after byte {start:,}")
        if data := data + file.read():
            yield start, start + len(data), count_lines(data) + (not data.endswith(b"\n")), b'"' in data
