"""CSV and its relatives."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl

from headway.data.errors import InputError
from headway.data.header import HEAD_ROWS, IsKey, column_names, find_header
from headway.data.limits import CELL_BYTES, LONGEST_CELL, check_unpacked, most_unpacked, too_long
from headway.data.table import Table

SEPARATORS = ",;\t|"
_HEAD_BYTES = 1 << 22
_FIELD_LIMIT = "field larger"  # how the csv module says it


@dataclass(frozen=True)
class Dialect:
    separator: str
    header_line: int  # on which the header ends
    names: list[str]


def find_dialect(data: bytes, name: str, is_key: IsKey) -> Dialect:
    """`data` is UTF-8 with `\\n` line ends."""
    head = data[: data.find(b"\n", _HEAD_BYTES) + 1 or None]
    declared = re.match(rb'"?sep=([ -~\t])', head, re.IGNORECASE)
    candidates, refusals = [], []
    for separator in declared[1].decode() if declared else SEPARATORS:
        try:
            records = list(islice(_records(head, separator, name, strict=False), HEAD_ROWS))
        except InputError as error:  # with the wrong separator a whole line can be one cell
            refusals.append(error)
            continue
        index, rank = find_header([cells for _, cells in records], is_key)
        candidates.append((rank, separator, records[index]))
    if refusals and not any(alike for (_, alike, _), _, _ in candidates):
        raise refusals[0]
    _, separator, (header_line, header) = max(candidates, key=lambda candidate: candidate[0])
    return Dialect(separator, header_line, column_names(header, name))


def read_records(data: bytes, name: str, dialect: Dialect, before: int = 0) -> Table:
    """Return every cell below the header as text. `data` may be a later stretch, with so many lines `before` it."""
    if CELL_BYTES * len(dialect.names) * count_lines(data) > most_unpacked(len(data)):  # the quick count
        check_filled(dialect, count_lines(re.sub(rb'"[^"]*"', b"", data)), len(data), name)
    return _quickly(data, name, dialect, before) or _carefully(data, name, dialect, before)


def check_filled(dialect: Dialect, lines: int, size: int, name: str) -> None:
    """Every line outside quotes is read as a whole row of cells, even a blank one."""
    way_out = "Most of its lines are blank, or far shorter than the header: remove them."
    check_unpacked(CELL_BYTES * len(dialect.names) * lines, size, name, way_out)


def count_lines(data: bytes) -> int:
    """Count the line ends, five times as fast as `bytes.count`."""
    codes, step = np.frombuffer(data, np.uint8), 1 << 18
    return sum(int(np.count_nonzero(codes[start : start + step] == ord("\n"))) for start in range(0, len(data), step))


def _records(data: bytes, separator: str, name: str, strict: bool, before: int = 0) -> Iterator[tuple[int, list[str]]]:
    """Yield the cells of each record with the line on which it ends."""
    text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", errors="replace", newline="\n")
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))  # the module's own is too small for a document
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=strict)
    line = before
    try:
        for cells in reader:
            line = before + reader.line_num
            yield line, cells
    except csv.Error as error:
        if str(error).startswith(_FIELD_LIMIT):
            raise too_long(f"{name}, line {line + 1}") from error
        raise InputError(
            f"{name}, line {line + 1}: a quotation mark is out of place ({error}). "
            'Put the whole cell in quotes, and write a quote inside it as "".'
        ) from error


def _quickly(data: bytes, name: str, dialect: Dialect, before: int) -> Table | None:
    """Read with Polars. Return None unless every record has exactly the header's cells."""
    separator, names, skipped = dialect.separator, dialect.names, max(dialect.header_line - before, 0)
    if data.startswith((b"x^", b"x\x01", b"x\xda")):  # Polars would unpack it as a zlib stream
        return None
    try:
        frame = pl.read_csv(
            data, has_header=False, separator=separator, skip_lines=skipped, schema=dict.fromkeys(names, pl.String)
        )
    except pl.exceptions.PolarsError:
        return None
    lines = np.ones(frame.height, dtype=np.int64)
    quoted_separators = 0
    if b'"' in data:
        if f'{separator} "'.encode() in data:  # Polars would keep these quotes as text
            return None
        lines += _count(frame, "\n").to_numpy()
        quoted_separators = int(_count(frame, separator).sum())
    if frame[names[-1]].has_nulls():  # Polars fills a short record with nulls, silently
        above = sum(line.count(separator.encode()) for line in islice(io.BytesIO(data), skipped))
        filled = frame.select(pl.any_horizontal(pl.all().is_not_null()).sum()).item()
        if data.count(separator.encode()) - above - quoted_separators < filled * (len(names) - 1):
            return None
    return Table.of(frame, name, "line", before + skipped + 1 + np.cumsum(lines) - lines)


def _count(frame: pl.DataFrame, mark: str) -> pl.Series:
    return frame.select(pl.sum_horizontal(pl.all().str.count_matches(mark, literal=True))).to_series()


def _carefully(data: bytes, name: str, dialect: Dialect, before: int) -> Table:
    """Read record by record, which allows stray quotes and can name a broken line."""
    separator, header_line, names = dialect.separator, dialect.header_line, dialect.names
    every = _records(data, separator, name, strict=True, before=before)
    records = [(line, cells) for line, cells in every if line > header_line and any(map(str.strip, cells))]
    width = len(names)
    # Some spreadsheets leave off empty cells at the end of a line; then no line ends in one.
    trimmed = all(cells[-1] for _, cells in records)
    for line, cells in records:
        too_few = 1 < len(cells) < width and not trimmed
        if too_few or any(cell.strip() for cell in cells[width:]):
            raise InputError(
                f"{name}, line {line}: {len(cells)} cells, but the header on line {header_line} has {width}. "
                f"Mend the line; a cell that holds {separator!r} needs quotes around it."
            )
    rows = [[*cells[:width], *[""] * (width - len(cells))] for _, cells in records]
    frame = pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")
    return Table.of(frame, name, "line", np.array([line for line, _ in records], dtype=np.int64))
