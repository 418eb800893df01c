"""Any supported file or frame, as one tidy table."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import charset_normalizer
import polars as pl

from headway.data.conll import is_conll, read_tokens
from headway.data.delimited import read_delimited
from headway.data.errors import InputError
from headway.data.folders import read_folder
from headway.data.frames import from_memory, plain_columns
from headway.data.header import IsKey
from headway.data.json_lines import read_json_lines
from headway.data.limits import LONGEST_LINE, check_unpacked, first_too_long, most_unpacked, too_long
from headway.data.media import medium_of_file
from headway.data.numbers import plain_numbers
from headway.data.parquet import is_parquet, read_parquet
from headway.data.stray_rows import without_blank_rows, without_stray_rows
from headway.data.table import Table
from headway.data.token_lists import as_token_rows

_CELLS = "cells"  # what stands for the separator of a workbook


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
    separator = ""
    if isinstance(source, str | os.PathLike):
        path = local_path(source)
        if os.path.isdir(path) or (medium_of_file(path) and os.path.isfile(path)):  # noqa: PTH112, PTH113
            return read_folder(os.fspath(source), lambda file: read_text(file, encoding).decode())
        table, separator = _read_file(os.fspath(source), is_key, encoding, answers, tokens)
        table = replace(table, folders=(path.absolute().parent.resolve(),))
        if table.is_conll:  # tokens stay as they are written
            return table
    elif (given := from_memory(source, name)) is not None:
        table = Table.of(given, name)
    else:
        raise InputError(f"Expected a path, a Polars frame or a pandas frame, not {type(source).__name__}.")
    if answers and (by_token := as_token_rows(table, tokens)) is not None:
        return by_token

    frame = plain_columns(table.frame, table.name)
    for cells in frame:
        if (row := first_too_long(cells)) is not None:
            raise too_long(f"{table.place(row)}, in {cells.name}")
    table = replace(table, frame=frame.with_columns(_trimmed(c) for c in frame if c.dtype == pl.String))
    every_row = every_row and not separator
    table = without_blank_rows(table) if frame.width and not every_row else table
    if table.frame.is_empty():
        raise InputError(f"{table.name} has no rows of data.")
    plain = plain_numbers(table.frame, separator == ";", decimal_comma and separator not in ("", ","))
    altered = [] if plain is table.frame else [cells for cells in table.frame if not cells.equals(plain[cells.name])]
    table = replace(table, frame=plain, as_typed=pl.DataFrame(altered))
    return table if every_row else without_stray_rows(table)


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
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from headway.data.workbook import read_workbook

        return read_workbook(data, name, is_key), _CELLS
    data = _to_utf8(data, name, encoding)
    if not re.search(rb"\S", data):
        raise InputError(f"{name} is empty.")
    if re.match(rb'\s*(\[\s*)?\{\s*"', data):
        return read_json_lines(data, name), ""
    if answers and is_conll(data, name, is_key, tokens):
        return read_tokens(data, name, answers), ""
    return read_delimited(data, name, is_key)


def read_text(name: str, encoding: str | None) -> bytes:
    """Return a text file, gzipped or not, as UTF-8 with `\\n` line ends."""
    return _to_utf8(_read_bytes(name), name, encoding)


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
        return _gunzipped(data, name) if data.startswith(b"\x1f\x8b") else data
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


def _to_utf8(data: bytes, name: str, encoding: str | None) -> bytes:
    _check_lines(data, name)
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
