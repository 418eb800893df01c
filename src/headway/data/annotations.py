"""Reading a table of votes: which annotator gave which item which label."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from headway.data.arrays import Integers
from headway.data.classes import gather_classes
from headway.data.errors import InputError, listing
from headway.data.files import read_table
from headway.data.header import key
from headway.data.numbers import as_text
from headway.data.table import Table

_NAMES = {
    "id": ("id", "item", "task"),
    "annotator": ("annotator", "worker", "rater"),
    "label": ("label",),
    "gold": ("gold",),
    "source": ("source",),
}
_MOST_CELLS = 50_000_000  # annotators by classes by classes, and items by classes


@dataclass(frozen=True)
class Annotations:
    ids: pl.Series
    annotators: pl.Series
    classes: tuple[str, ...]
    item: Integers  # (votes,) these three index the three above
    annotator: Integers
    label: Integers
    gold: Integers  # (items,) -1 where there is none
    source: pl.Series | None  # (items,)


def read_annotations(source: Any, encoding: str | None = None) -> Annotations:
    table = read_table(source, lambda name: key(name) in _NAMES["annotator"], encoding, "the annotations")
    keys = {key(column): column for column in table.frame.columns}
    columns = {role: found[0] for role, names in _NAMES.items() if (found := [keys[n] for n in names if n in keys])}
    if missing := [role for role in ("id", "annotator", "label") if role not in columns]:
        raise InputError(
            f"{table.name} lacks {listing(missing)}. Annotations need the columns id, annotator and label."
        )
    table = table.keep(as_text(table.frame[columns["label"]]).is_not_null().to_numpy())
    if table.frame.is_empty():
        raise InputError(f"{table.name}: no row has a label.")
    (ids, item), (annotators, annotator) = (_numbered(table, columns[role]) for role in ("id", "annotator"))

    labels, golds = (as_text(table.frame[columns[role]]) if role in columns else None for role in ("label", "gold"))
    assert labels is not None
    if max(len(annotators) * (kinds := labels.n_unique()), len(ids)) * kinds > _MOST_CELLS or kinds > max(
        len(labels) / 3, 20
    ):
        raise InputError(
            f"{table.name} has {kinds:,} different labels, which is too many. Annotations must be classes."
        )
    classes = gather_classes(labels, golds, ())
    gold, sources = np.full(len(ids), -1), None
    if golds is not None:
        gold = _one_for_each_item(table, columns["gold"], item, classes.codes(golds))
    if "source" in columns:
        cells = as_text(table.frame[columns["source"]])
        codes = _one_for_each_item(
            table, columns["source"], item, cells.rank("dense").cast(pl.Int64).fill_null(0).to_numpy() - 1
        )
        sources = cells.drop_nulls().unique().sort().append(pl.Series([None], dtype=pl.String)).gather(codes)
    # One order of votes, whatever that of the file: sums of floats depend on it.
    label = classes.codes(labels)
    shape = len(ids), len(annotators), len(classes.names)
    ordered = np.unravel_index(np.sort(np.ravel_multi_index((item, annotator, label), shape)), shape)
    return Annotations(ids, annotators, classes.names, ordered[0], ordered[1], ordered[2], gold, sources)


def _numbered(table: Table, column: str) -> tuple[pl.Series, Integers]:
    cells = table.frame[column]
    table.refuse(cells.is_null().to_numpy(), column, "needs a value.")
    if cells.dtype.is_integer():
        numbers, codes = np.unique(cells.to_numpy(), return_inverse=True)
        return pl.Series(numbers), codes
    values = cells.unique().sort()
    return values, cells.replace_strict(values, np.arange(len(values))).to_numpy()


def _one_for_each_item(table: Table, column: str, item: Integers, codes: Integers) -> Integers:
    chosen = np.full(item.max() + 1, -1)
    given = np.flatnonzero(codes >= 0)[::-1]
    chosen[item[given]] = codes[given]
    table.refuse((codes >= 0) & (codes != chosen[item]), column, "differs from an earlier row with the same id.")
    return chosen
