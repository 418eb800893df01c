"""Any supported file or frame, as one tidy table."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from headway.data.conll import is_conll, read_tokens
from headway.data.contents import GZIP, local_path, read_bytes, read_text, to_utf8
from headway.data.delimited import find_dialect, read_records
from headway.data.errors import InputError
from headway.data.folders import read_folder
from headway.data.frames import from_memory, plain_columns
from headway.data.header import IsKey
from headway.data.json_lines import read_json_lines
from headway.data.limits import first_too_long, too_long
from headway.data.media import medium_of_file
from headway.data.numbers import Votes, count_votes, plain_numbers
from headway.data.parquet import is_parquet, read_parquet
from headway.data.searching import columns_with
from headway.data.stray_rows import without_blank_rows, without_stray_rows
from headway.data.table import Table
from headway.data.token_lists import as_token_rows
lazy from headway.data.workbook import read_workbook

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON = re.compile(rb'\s*+((#|//|```).*+\s++)*+(\[\s*)?\{\s*"')  # a remark above it is then refused by its line
_UNTRIMMED = r"^\s|\s$|^$|[^ -~]|^'[-=+@]"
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
    return replace(table, frame=frame.with_columns(map(_trimmed, columns_with(frame, _UNTRIMMED))))


def votes_of(table: Table) -> Votes:
    """How an untidied table writes its numbers."""
    return count_votes(trimmed(table).frame)


def _trimmed(cells: pl.Series) -> pl.Series:
    # An apostrophe before a formula's first sign only tells spreadsheets that the cell is text.
    return cells.str.normalize("NFC").str.strip_chars().str.replace(r"^'([-=+@])", "${1}").replace("", None)


def _read_file(
    name: str, is_key: IsKey, encoding: str | None, answers: Sequence[str], tokens: bool
) -> tuple[Table, str]:
    """Tell the format by content: the libraries get bytes, so none can expand a pattern or fetch a URL."""
    data = read_bytes(name)
    if is_parquet(data):
        return Table.of(read_parquet(data, name), name), ""
    if data.startswith(_WORKBOOKS):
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
    is_packed, has_old_ends = head.startswith((*_WORKBOOKS, GZIP)), head.count(b"\r") > head.count(b"\r\n")
    if is_packed or has_old_ends or b"\0" in head or b"\n" not in head or not head.strip():
        return None
    data = to_utf8(head, name, encoding)
    return None if _JSON.match(data) or (answers and is_conll(data, name, is_key, tokens)) else data
