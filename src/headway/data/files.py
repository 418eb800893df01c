"""Any supported file or frame, as one tidy table."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import charset_normalizer
import polars as pl

from headway.data.conll import is_conll, read_tokens
from headway.data.delimited import find_dialect, read_records
from headway.data.errors import InputError
from headway.data.folders import read_folder
from headway.data.frames import from_memory, plain_columns
from headway.data.header import IsKey
from headway.data.json_lines import read_json_lines
from headway.data.limits import LONGEST_LINE, check_unpacked, first_too_long, most_unpacked, too_long
from headway.data.media import medium_of_file
from headway.data.numbers import Votes, plain_numbers
from headway.data.parquet import is_parquet, read_parquet
from headway.data.stray_rows import without_blank_rows, without_stray_rows
from headway.data.table import Table
from headway.data.token_lists import as_token_rows

_WORKBOOKS, _GZIP = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), b"\x1f\x8b"
_JSON = re.compile(rb'\s*(\[\s*)?\{\s*"')
_CELLS = "cells"  # what stands for the separator of a workbook


@dataclass(frozen=True)
class Raw:
    """Cells that have been read, and not yet tidied. `read_table` takes it as a source."""

    table: Table
    separator: str = ""  # of a sheet
    is_whole: bool = True  # or only some of the source's rows; the rest is about those
    ends: tuple[bool, bool] = (True, True)  # whether they begin the source, and whether they end it
    votes: Votes | None = None


def read_table(
    source: Any,
    is_key: IsKey,
    encoding: str | None = None,
    name: str = "the table",
    every_row: bool = False,
    decimal_comma: bool = False,
    answers: Sequence[str] = (),
    tokens: bool = False,
) -> Table:
    """Read a file, a folder, a Polars frame or a pandas frame. `name` is what messages call a frame.

    With `every_row`, a frame or a file that is no sheet keeps even rows that look blank or stray. `decimal_comma`
    says that tables like this one had them. A file is taken for CoNLL only if there are `answers` to name its last
    columns after; `tokens` says that it is expected to be.
    """
    raw = read_raw(source, is_key, encoding, name, answers, tokens)
    if raw.table.is_folder or raw.table.is_conll:  # names of files and tokens stay as they are written
        return raw.table
    if answers and (by_token := as_token_rows(raw.table, tokens)) is not None:
        return by_token
    table = tidied(raw, every_row, decimal_comma)
    if table.frame.is_empty() and all(raw.ends):
        raise InputError(f"{table.name} has no rows of data.")
    return table if every_row and not raw.separator else without_stray_rows(table, raw.is_whole, raw.ends)


def read_raw(source: Any, is_key: IsKey, encoding: str | None, name: str, answers: Sequence[str], tokens: bool) -> Raw:
    if isinstance(source, Raw):
        return source
    if isinstance(source, str | os.PathLike):
        path = local_path(source)
        if os.path.isdir(path) or (medium_of_file(path) and os.path.isfile(path)):  # noqa: PTH112, PTH113
            return Raw(read_folder(os.fspath(source), lambda file: read_text(file, encoding).decode()))
        table, separator = _read_file(os.fspath(source), is_key, encoding, answers, tokens)
        return Raw(replace(table, folders=(path.absolute().parent.resolve(),)), separator)
    if (given := from_memory(source, name)) is None:
        raise InputError(f"Expected a path, a Polars frame or a pandas frame, not {type(source).__name__}.")
    return Raw(Table.of(given, name))


def tidied(raw: Raw, every_row: bool = False, decimal_comma: bool = False) -> Table:
    """Return plain columns, with their text trimmed and their numbers in plain notation, less the blank rows."""
    table, separator = trimmed(raw.table), raw.separator
    table = without_blank_rows(table) if table.frame.width and (separator or not every_row) else table
    plain = plain_numbers(table.frame, separator == ";", decimal_comma and separator not in ("", ","), raw.votes)
    altered = [] if plain is table.frame else [cells for cells in table.frame if not cells.equals(plain[cells.name])]
    return replace(table, frame=plain, as_typed=pl.DataFrame(altered))


def trimmed(table: Table) -> Table:
    frame = plain_columns(table.frame, table.name)
    for cells in frame:
        if (row := first_too_long(cells)) is not None:
            raise too_long(f"{table.place(row)}, in {cells.name}")
    return replace(table, frame=frame.with_columns(_trimmed(c) for c in frame if c.dtype == pl.String))


def _trimmed(cells: pl.Series) -> pl.Series:
    if not cells.str.contains(r"^\s|\s$|^$|[^ -~]|^'[-=+@]").any():
        return cells
    # An apostrophe before a formula's first sign only tells spreadsheets that the cell is text.
    return cells.str.normalize("NFC").str.strip_chars().str.replace(r"^'([-=+@])", "${1}").replace("", None)


def _read_file(
    name: str, is_key: IsKey, encoding: str | None, answers: Sequence[str], tokens: bool
) -> tuple[Table, str]:
    """Tell the format by content: the libraries get bytes, so none can expand a pattern or fetch a URL."""
    data = _read_bytes(name)
    if is_parquet(data):
        return Table.of(read_parquet(data, name), name), ""
    if data.startswith(_WORKBOOKS):
        from headway.data.workbook import read_workbook

        return read_workbook(data, name, is_key), _CELLS
    data = to_utf8(data, name, encoding)
    if not re.search(rb"\S", data):
        raise InputError(f"{name} is empty.")
    if _JSON.match(data):
        return read_json_lines(data, name), ""
    if answers and is_conll(data, name, is_key, tokens):
        return read_tokens(data, name, answers), ""
    dialect = find_dialect(data, name, is_key)
    return read_records(data, name, dialect), dialect.separator


def delimited_head(
    head: bytes, name: str, is_key: IsKey, encoding: str | None, answers: Sequence[str], tokens: bool
) -> bytes | None:
    """Return a file's first lines as UTF-8, if it is delimited text whose lines can be told by their bytes alone."""
    is_packed, has_old_ends = head.startswith((*_WORKBOOKS, _GZIP)), head.count(b"\r") > head.count(b"\r\n")
    if is_packed or has_old_ends or b"\0" in head or b"\n" not in head or not head.strip():
        return None
    data = to_utf8(head, name, encoding)
    return None if _JSON.match(data) or (answers and is_conll(data, name, is_key, tokens)) else data


def read_text(name: str, encoding: str | None) -> bytes:
    """Return a text file, gzipped or not, as UTF-8 with `\\n` line ends."""
    return to_utf8(_read_bytes(name), name, encoding)


def local_path(source: str | os.PathLike[str]) -> Path:
    """Return the path that the user means, with `~` as their home."""
    name = os.fspath(source)
    if re.match(r"[a-z][a-z0-9+]+://", name, re.IGNORECASE):
        raise InputError(f"{name} is a URL. Headway reads local files only: download it first.")
    if "\0" in name:
        raise InputError(f"{name!r} is not a path, since it holds a NUL byte.")
    return Path(os.path.expanduser(name))  # noqa: PTH111 - unlike Path.expanduser, it never raises


def _read_bytes(name: str) -> bytes:
    path = local_path(name)
    try:
        if path.is_char_device() or path.is_block_device():  # it may never end
            raise InputError(f"{name} is a device, and not a file. Check the path.")
        data = path.read_bytes()
        return _gunzipped(data, name) if data.startswith(_GZIP) else data
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file ({error}). Save it again.") from error
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}. Check the path.") from error


def _gunzipped(data: bytes, name: str) -> bytes:
    with gzip.open(io.BytesIO(data)) as stream:
        if len(head := stream.read(LONGEST_LINE + 1)) <= LONGEST_LINE:
            return head
        _check_lines(head, name)
        del head
        size = stream.seek(most_unpacked(len(data)) + 1)  # holds nothing, and stops at the end
        check_unpacked(size, len(data), name, "If it truly holds so much, unpack it first.")
        stream.seek(0)
        return stream.read(size)


def _check_lines(data: bytes, name: str) -> None:
    start = 0
    while len(data) - start > LONGEST_LINE:
        if not (end := 1 + max(data.rfind(mark, start, start + LONGEST_LINE + 1) for mark in b"\n\r")):
            line = data.count(b"\n", 0, start) + 1
            raise InputError(
                f"{name}, line {line} is longer than the limit of {LONGEST_LINE / 1e6:,.0f} MB. Write one row a line."
            )
        start = end


def to_utf8(data: bytes, name: str, encoding: str | None) -> bytes:
    _check_lines(data, name)
    if encoding is None and data.isascii() and b"\r" not in data and b"\0" not in data:  # there is nothing to change
        return data
    # A sample too short to look like bad prose makes the first encoding that decodes win.
    match = (
        encoding
        or charset_normalizer.from_bytes(
            data, steps=1, chunk_size=4, threshold=100, cp_isolation=["utf_8", "utf_16", "cp1252"]
        ).best()
    )
    way_out = "Name its encoding with --encoding, or save it as UTF-8 CSV, xlsx or Parquet."
    try:
        text = data.decode(match) if isinstance(match, str) else "\0" if match is None else str(match)
    except (LookupError, UnicodeError) as error:
        raise InputError(f"{name} cannot be read as {encoding}: {error}. {way_out}") from error
    del match
    if "\0" in text:
        raise InputError(f"{name} is not text in UTF-8, UTF-16 or cp1252. {way_out}")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").encode()
