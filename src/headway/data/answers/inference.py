"""Telling the task from the columns."""

import numpy as np
import polars as pl

from headway.data.arrays import Floats, Integers
from headway.data.features import are_codes
from headway.data.numbers import share_of_numbers, to_numbers
from headway.data.roles import Roles
from headway.data.table import Table

_FEW_CLASSES = 20


def infer_task(table: Table, roles: Roles, splits: Integers) -> str:
    if roles.label is None:
        return "multilabel"
    if roles.prediction is None or roles.proba or roles.probas:
        return "classification"
    columns = [table.frame[roles.label], table.frame[roles.prediction]]
    if min(map(share_of_numbers, columns)) < 0.9:
        return "classification"
    labels, predictions = (to_numbers(cells).to_numpy() for cells in columns)
    known = np.isfinite(labels) & np.isfinite(predictions)
    amounts = known.any() and _are_amounts(labels[known], predictions[known], splits[known])
    return "regression" if amounts else "classification"


def infer_task_of_labels(table: Table, roles: Roles) -> str:
    return "multilabel" if roles.label is None else task_of(table.frame[roles.label])


def task_of(cells: pl.Series) -> str:
    """With no predictions to go by: many numbers are amounts, unless they count up from 0 or 1 with none rare."""
    if share_of_numbers(cells) < 0.9 or (cells.dtype == pl.String and are_codes(cells)):
        return "classification"
    values, counts = np.unique(to_numbers(cells).drop_nulls().to_numpy(), return_counts=True)
    whole = (np.floor(values) == values).all()
    if len(values) <= _FEW_CLASSES:
        amounts = len(values) > 2 and (len(values) > 0.5 * counts.sum() or (not whole and len(values) > 5))
    else:
        numbered = whole and values[0] in (0, 1) and np.ptp(values) < len(values)
        amounts = not (numbered and counts.min() >= max(0.1 * counts.mean(), 3))
    return "regression" if amounts else "classification"


def are_probabilities(labels: Floats, predictions: Floats) -> bool:
    """Tell whether the labels are 0 and 1 and the predictions lie between the two."""
    between = (predictions > 0) & (predictions < 1)
    return bool(np.isin(labels, (0, 1)).all() and between.any() and np.abs(predictions - 0.5).max() <= 0.501)


def _are_amounts(labels: Floats, predictions: Floats, splits: Integers) -> bool:
    values = np.unique(labels)
    if are_probabilities(labels, predictions):
        return False
    novel = predictions[~np.isin(predictions, values)]
    if (novel % 1 != 0).any() and (len(novel) > 0.1 * len(predictions) or (values % 1 == 0).all()):
        return True
    if len(values) <= _FEW_CLASSES:
        return len(novel) > 0.5 * len(predictions) and len(values) > 0.5 * len(labels)
    if (values % 1 != 0).any() or len(values) > 0.5 * len(labels):
        return True
    # Many whole numbers. An amount is seldom hit exactly, except on train; and it is missed narrowly, or has
    # gaps between its values that numbered classes do not.
    spread, gaps = np.abs(labels - np.median(labels)).mean(), np.ptp(values) > 3 * len(values)
    misses = [np.abs(labels - predictions)[splits == split] for split in np.unique(splits)]
    return any((miss > 0).mean() > 0.5 and (gaps or miss[miss > 0].mean() < 0.9 * spread) for miss in misses)
