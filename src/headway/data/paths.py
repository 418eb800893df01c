"""Telling a column that names images or sounds, and finding its files."""

import os
import re
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

from headway.data.errors import InputError, counted, listing, shorten
from headway.data.media import ENDINGS, media_cell, medium_of_file, paths_of
from headway.data.table import Table

_SAMPLE = 200  # cells that say whether a column names files
_MOSTLY = 0.9
_AUSTRALIAN = re.compile(r"\.(com|net|org|edu|gov|asn|id)\.au$", re.IGNORECASE)  # an address, and no sound


def named_medium(cells: pl.Series) -> str | None:
    """What kind of file the cells name, whether or not the files are there."""
    if cells.dtype != pl.String:
        return None
    sample = cells.gather_every(len(cells) // 20_000 + 1).drop_nulls()
    sample = sample.gather_every(len(sample) // _SAMPLE + 1)
    media = [None if _AUSTRALIAN.search(cell) else medium_of_file(cell) for cell in sample]
    return next((medium for medium in ENDINGS if media.count(medium) >= _MOSTLY * len(media) > 0), None)


def files_are_there(table: Table, column: str) -> bool:
    """Names that lead nowhere are only ids."""
    rows = np.flatnonzero(table.frame[column].is_not_null().to_numpy())
    return any(_found(table, column, row) for row in rows[:: len(rows) // _SAMPLE + 1].tolist())


def read_media(table: Table, column: str, medium: str) -> tuple[pl.Series, str | None]:
    """Return the column, empty where a file is at fault, and a sentence that names the faults if there are any."""
    written, homes = table.frame[column].to_list(), table.folders

    def read(row: int) -> bytes | str | None:
        if (text := written[row]) is None:
            return None
        if medium_of_file(text) != medium:
            return f'"{shorten(text, 100)}" does not end as {medium} files do ({listing(ENDINGS[medium], 4)}).'
        if (path := _found(table, column, row)) is None:
            return f'"{shorten(text, 100)}" is not there. Paths count from {table.folders[table.source[row]]}.'
        try:
            return media_cell(path, path.resolve().is_relative_to(homes[table.source[row]]))
        except InputError as error:
            return str(error)

    blocks = [range(start, min(start + 256, len(written))) for start in range(0, len(written), 256)]
    with ThreadPoolExecutor(4) as pool:
        cells = [cell for block in pool.map(lambda rows: list(map(read, rows)), blocks) for cell in block]
    series = pl.Series(column, [cell if isinstance(cell, bytes) else None for cell in cells], pl.Binary)
    if not (bad := [row for row, cell in enumerate(cells) if isinstance(cell, str)]):
        return series, None
    _, *others = dict.fromkeys(written[row] for row in bad)  # several rows may name one file
    more = f" {counted(len(others), 'more file')} cannot be used: {listing(others)}." if others else ""
    return series, f"{table.place(bad[0])}: {cells[bad[0]]!s}{more}"


def whole_media(table: Table, column: str, medium: str) -> pl.Series:
    cells, faults = read_media(table, column, medium)
    if faults:
        raise InputError(f"{faults} Mend {column}, or remove those rows.")
    return cells


def within(path: Path, folder: Path) -> Path:
    """The path as it is written in that folder: relative if it lies there, and else whole."""
    return path.relative_to(folder) if path.is_relative_to(folder) else path


def written_from(cells: pl.Series, folder: Path) -> pl.Series:
    """A column of files as a table in that folder must name them."""
    return pl.Series(cells.name, [path and within(path, folder).as_posix() for path in paths_of(cells)], pl.String)


def _found(table: Table, column: str, row: int) -> Path | None:
    """A path counts from its table's folder, or else from the working one. Windows and macOS spell it their ways."""
    text = table.frame[column][row]
    if text.startswith(("\\\\", "//")) and not str(table.folders[table.source[row]]).startswith(("\\\\", "//")):
        return None  # to Windows this is another computer, which a table must not make us call
    for folder in (table.folders[table.source[row]], Path.cwd()):
        for spelt in (text, text.replace("\\", "/"), unicodedata.normalize("NFD", text)):
            path = folder / (os.path.expanduser(spelt) if spelt.startswith("~/") else spelt)  # noqa: PTH111
            if os.path.isfile(path):  # noqa: PTH113 - unlike Path.is_file, it never raises
                return path
    return None
