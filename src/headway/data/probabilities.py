"""Reading and checking columns of probabilities."""

from collections.abc import Sequence

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.data.errors import InputError, listing
from headway.data.table import Table

_SLACK = 1e-3  # rounding in float16 and in printed numbers


def read_probabilities(table: Table, columns: Sequence[str], splits: Integers) -> Floats:
    """Return (rows, columns). A split may have none at all, and is then NaN throughout."""
    proba = np.column_stack([table.numbers(column) for column in columns])
    given = np.isin(splits, np.unique(splits[~np.isnan(proba).all(axis=1)]))
    for column, values in zip(columns, proba.T, strict=True):
        table.refuse(given & np.isnan(values), column, "is not a probability. Fill it in, or remove the row.")
        table.refuse(
            (values < -_SLACK) | (values > 1 + _SLACK),
            column,
            "is not between 0 and 1. If these are logits or scores, apply softmax or sigmoid first.",
        )
    return proba.clip(0, 1, out=proba)


def check_sums(table: Table, columns: Sequence[str], proba: Floats) -> None:
    """Refuse rows that do not sum to 1, allowing for each cell having been rounded to two decimals."""
    sums = proba.sum(axis=1)
    off = np.abs(sums - 1) > min(0.005 * len(columns), 0.1) + _SLACK
    if off.any():
        row = int(off.argmax())
        raise InputError(
            f"{table.place(row)}: {listing(columns)} sum to {sums[row]:.4g}, not 1. "
            "Give a column for every class, and apply softmax if these are scores."
        )
