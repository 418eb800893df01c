"""The columns that say how much a row counts, and which rows belong together."""

import numpy as np
import polars as pl

from headway.data.arrays import Booleans, Floats, Integers
from headway.data.numbers import as_text
from headway.data.table import Table


def weights_of(table: Table, column: str | None, labelled: Booleans) -> Floats:
    if column is None:
        return np.ones(len(labelled))
    weight = table.numbers(column)
    table.refuse(labelled & ~(weight >= 0), column, "is not a weight. Weights are numbers, 0 or more.")
    return weight


def groups_of(table: Table, column: str | None, counts: Booleans) -> Integers | None:
    if column is None:
        return None
    cells = as_text(table.frame[column])
    table.refuse(counts & cells.is_null().to_numpy(), column, "names no group. Give every row one.")
    return hashed(cells)


def identities_of(table: Table, column: str | None, splits: Integers, thinning: Floats) -> Integers | None:
    """Ids that start afresh in each split say nothing about which rows are the same.

    `thinning` is, for each split, how many rows one of these stands for.
    """
    if column is None or table.frame[column].has_nulls():
        return None
    cells = as_text(table.frame[column])
    counts = cells.str.extract(r"(\d+)\D*$").cast(pl.Float64, strict=False).to_numpy()
    afresh = sum(np.ptp(part := counts[splits == s]) < len(part) * thinning[s] for s in np.unique(splits))
    return None if afresh > 1 else hashed(cells)


def hashed(cells: pl.Series) -> Integers:
    return as_text(cells).hash().to_numpy()
