"""Rows with no labels, read as a project's own were."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from headway.api.projects.workspace import Workspace
from headway.data.errors import InputError, counted, listing
from headway.data.features import DECIMAL_COMMA, typed_as
from headway.data.files import read_table
from headway.data.folders import FILE
from headway.data.header import key
from headway.data.media import ENDINGS, TEXT
from headway.data.numbers import as_text, is_missing
from headway.data.paths import named_medium, whole_media
from headway.data.table import Table

Kinds = Mapping[str, str]  # how each column was read


def read_new(source: Any, kinds: Kinds, encoding: str | None) -> Table:
    known, commas = set(map(key, kinds)), DECIMAL_COMMA in kinds.values()
    return read_table(source, lambda cell: key(cell) in known, encoding, every_row=True, decimal_comma=commas)


def features_of(work: Workspace, table: Table, names: Mapping[str, str], kinds: Kinds) -> list[pl.Series]:
    """`names` is what `matched` returns."""
    return [_read(work, table, found, kinds[name]).alias(name) for name, found in names.items()]


def matched(needed: list[str], table: Table, kinds: Kinds, user: str) -> dict[str, str]:
    """Return the table's name for each column that `user` was trained on."""
    by_key = {key(name): name for name in table.frame.columns}
    found = {name: name if name in table.frame else by_key.get(key(name)) for name in needed}
    if table.is_folder:  # which has no names for its columns
        is_text = TEXT in table.frame
        alike = [name for name in needed if kinds[name] == (TEXT if is_text else named_medium(table.frame[FILE]))]
        found |= dict.fromkeys(alike if len(alike) == 1 else (), TEXT if is_text else FILE)
    if missing := [name for name, column in found.items() if column is None]:
        raise InputError(
            f"{table.name} lacks {listing(missing, 8)}, which {user} was trained on. "
            f"Add {'it' if len(missing) == 1 else 'them'}, with empty cells where the value is unknown."
        )
    return {name: column for name, column in found.items() if column}


def _read(work: Workspace, table: Table, column: str, kind: str) -> pl.Series:
    """A few cells that do not fit count as missing, as they did in training. Many are another kind of column."""
    raw = table.frame[column]
    if kind in ENDINGS:
        return whole_media(replace(table, frame=table.frame.with_columns(as_text(raw))), column, kind)
    cells = typed_as(raw, kind)
    if cells.null_count() > raw.null_count() and not raw.dtype.is_numeric():
        odd = (cells.is_null() & ~is_missing(raw)).to_numpy()
        noun = kind.partition(" ")[0]
        if odd.sum() > 0.5 * len(odd):
            table.refuse(odd, column, f"is not a {noun}, as the training rows' cells were.")
        if odd.any():
            work.note(
                f"{counted(int(odd.sum()), 'cell')} in {column} held no {noun} and counted as missing "
                f"({table.place(int(odd.argmax()))} is the first)."
            )
    return cells
