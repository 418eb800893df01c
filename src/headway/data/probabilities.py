"""Reading and checking columns of probabilities."""

from collections.abc import Sequence

import numpy as np

from headway.data.arrays import Booleans, Floats, Integers
from headway.data.errors import InputError, listing
from headway.data.table import Table

NO_PROBABILITY = "is not a probability. Fill it in, or remove the row."
_SLACK = 1e-3  # rounding in float16 and in printed numbers


def read_probabilities(table: Table, columns: Sequence[str], splits: Integers) -> Floats:
    """Return (rows, columns). A split may have none at all, and is then NaN throughout."""
    proba = np.column_stack([table.numbers(column) for column in columns])
    given = np.isin(splits, np.unique(splits[~np.isnan(proba).all(axis=1)]))
    for column, values in zip(columns, proba.T, strict=True):
        table.refuse(given & np.isnan(values), column, NO_PROBABILITY)
        table.refuse(
            (values < -_SLACK) | (values > 1 + _SLACK),
            column,
            "is not between 0 and 1. If these are logits or scores, apply softmax or sigmoid first.",
        )
    return proba.clip(0, 1, out=proba)


def check_matrix(proba: Floats, sums: bool) -> Floats:
    """Make the same checks on a matrix from memory, whose rows count from 0."""
    if not (proba.min() >= -_SLACK and proba.max() <= 1 + _SLACK):
        row = int((np.abs(proba - 0.5) <= 0.5 + _SLACK).all(axis=1).argmin())
        raise InputError(f"Row {row} of proba is not all between 0 and 1. If these are logits, apply softmax first.")
    if sums and (off := _sums_off(proba)).any():
        raise InputError(
            f"Row {off.argmax()} of proba sums to {proba[off.argmax()].sum():.4g}, not 1. Give every class."
        )
    return proba.clip(0, 1)


def _sums_off(proba: Floats) -> Booleans:
    """Allow for each cell having been rounded to two decimals."""
    return np.abs(np.einsum("ij->i", proba) - 1) > min(0.005 * proba.shape[1], 0.1) + _SLACK


def check_sums(table: Table, columns: Sequence[str], proba: Floats) -> None:
    off = _sums_off(proba)
    if off.any():
        row = int(off.argmax())
        raise InputError(
            f"{table.place(row)}: {listing(columns)} sum to {proba[row].sum():.4g}, not 1. "
            "Give a column for every class, and apply softmax if these are scores."
        )
