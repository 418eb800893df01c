"""Parquet files, measured by their footer before any of their data is unpacked."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import polars as pl

from headway.data.errors import InputError
from headway.data.limits import CELL_BYTES, check_columns, check_unpacked

PLAINER = "If it truly holds so much, save it as plain CSV."
_ROW_GROUPS, _ROWS, _CHUNKS, _ABOUT, _VALUES, _BYTES = 4, 3, 1, 3, 5, 6  # the numbers of fields in parquet.thrift


def is_parquet(head: bytes) -> bool:
    return bool(re.match(rb"PAR1(?![\w,;\t|])", head))  # a CSV file may begin with a column of that name


def read_parquet(data: bytes, name: str) -> pl.DataFrame:
    check_unpacked(sum(row_group_sizes(io.BytesIO(data), name)), len(data), name, PLAINER)
    with refusing_damage(name):
        frame = pl.read_parquet(io.BytesIO(data))
    check_texts(frame, len(data), name)
    return frame


def check_texts(frame: pl.DataFrame, packed: int, name: str) -> None:
    """So far, rows share the texts that they repeat. Later each will have its own."""
    size = float(frame.estimated_size())
    for cells in frame.select(pl.selectors.categorical() | pl.selectors.enum()):
        texts, counts = cells.alias("text").value_counts()
        size += float((texts.cast(pl.String).str.len_bytes().cast(pl.Float64) * counts).sum())
    check_unpacked(size, packed, name, PLAINER)


@contextmanager
def refusing_damage(name: str, *others: type[Exception]) -> Iterator[None]:
    faults: tuple[type[BaseException], ...] = (
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
        OSError,
        *others,
    )
    try:
        yield
    except faults as error:
        raise InputError(f"{name} is a damaged Parquet file. Save it again.") from error


def row_group_sizes(file: BinaryIO, name: str) -> list[int]:
    """Return the bytes that each group of rows takes once unpacked, which Polars does not tell."""
    with refusing_damage(name, LookupError, TypeError, ValueError, StopIteration, RecursionError):
        file.seek(-8, io.SEEK_END)
        length = int.from_bytes(file.read(4), "little")
        file.seek(-8 - length, io.SEEK_END)
        groups = _thrift(iter(file.read(length)), 12)[_ROW_GROUPS]
        width = max((len(group[_CHUNKS]) for group in groups), default=0)
        sizes = [sum(_size(chunk[_ABOUT], group[_ROWS]) for chunk in group[_CHUNKS]) for group in groups]
    check_columns(width, name)
    return sizes


def _size(about: dict[int, int], rows: int) -> int:
    return max(about[_BYTES], CELL_BYTES * max(about[_VALUES], rows))


def _thrift(stream: Iterator[int], kind: int) -> Any:
    """Read one value in Thrift's compact protocol. Only numbers, lists and structs are kept."""
    if kind == 12:
        fields, number = {}, 0
        while head := next(stream):
            number = number + (head >> 4) if head >> 4 else _thrift(stream, 4)
            fields[number] = None if head & 15 < 3 else _thrift(stream, head & 15)  # a truth value is all in its head
        return fields
    if kind in (9, 10):
        head = next(stream)
        return [_thrift(stream, head & 15) for _ in range(head >> 4 if head >> 4 < 15 else _varint(stream))]
    if kind in (4, 5, 6):
        zigzag = _varint(stream)
        return (zigzag >> 1) ^ -(zigzag & 1)
    for _ in range(_varint(stream) if kind == 8 else {1: 1, 2: 1, 3: 1, 7: 8}[kind]):
        next(stream)
    return None


def _varint(stream: Iterator[int]) -> int:
    number = 0
    for shift in range(0, 70, 7):
        byte = next(stream)
        number |= (byte & 127) << shift
        if byte < 128:
            break
    return number
