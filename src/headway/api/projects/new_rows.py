"""Rows with no labels, read as a project's own were."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from headway.data.errors import InputError, counted, listing
from headway.data.features import DECIMAL_COMMA, typed_as
from headway.data.files import read_table
from headway.data.folders import FILE
from headway.data.header import IsKey, key
from headway.data.media import ENDINGS, TEXT
from headway.data.numbers import as_text, is_missing
from headway.data.paths import named_medium, whole_media
from headway.data.table import Table

Kinds = Mapping[str, str]  # how each column was read


@dataclass(frozen=True)
class Misfit:
    """The cells of one column that are not what the training rows' were."""

    column: str
    noun: str
    count: int
    first: Table  # of one row


@dataclass
class Misfits:
    """A few such cells count as missing, as they did in training. Many are another kind of column."""

    found: dict[str, Misfit] = field(default_factory=dict)

    def add(self, misfits: Iterable[Misfit], rows: int) -> Misfits:
        """The table has at most so many `rows`."""
        for new in misfits:
            old = self.found.get(new.column, replace(new, count=0))
            self.found[new.column] = replace(old, count=old.count + new.count)
        for one in self.found.values():
            if one.count > rows / 2:
                one.first.refuse(
                    np.ones(1, bool), one.column, f"is not a {one.noun}, as the training rows' cells were."
                )
        return self

    def notes(self) -> list[str]:
        return [
            f"{counted(one.count, 'cell')} in {one.column} held no {one.noun} and counted as missing "
            f"({one.first.place(0)} is the first)."
            for one in self.found.values()
        ]


def names_one_of(kinds: Kinds) -> IsKey:
    known = set(map(key, kinds))
    return lambda cell: key(cell) in known


def read_new(source: Any, kinds: Kinds, encoding: str | None) -> Table:
    commas = DECIMAL_COMMA in kinds.values()
    return read_table(source, names_one_of(kinds), encoding, every_row=True, decimal_comma=commas)


def features_of(table: Table, names: Mapping[str, str], kinds: Kinds) -> tuple[list[pl.Series], list[Misfit]]:
    """`names` is what `matched` returns."""
    read = {name: _read(table, found, kinds[name]) for name, found in names.items()}
    return [cells.alias(name) for name, (cells, _) in read.items()], [odd for _, odd in read.values() if odd]


def matched(needed: list[str], table: Table, kinds: Kinds, user: str) -> dict[str, str]:
    """Return the table's name for each column that `user` was trained on."""
    columns, by_key = set(table.frame.columns), {key(name): name for name in table.frame.columns}
    found = {name: name if name in columns else by_key.get(key(name)) for name in needed}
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


def _read(table: Table, column: str, kind: str) -> tuple[pl.Series, Misfit | None]:
    raw = table.frame[column]
    if kind in ENDINGS:
        return whole_media(replace(table, frame=table.frame.with_columns(as_text(raw))), column, kind), None
    cells = typed_as(raw, kind)
    if cells.null_count() == raw.null_count() or raw.dtype.is_numeric():
        return cells, None
    odd = (cells.is_null() & ~is_missing(raw)).to_numpy()
    first, noun = int(odd.argmax()), kind.partition(" ")[0]
    return cells, Misfit(column, noun, int(odd.sum()), table.part(first, 1)) if odd.any() else None
