"""New columns made of pairs of old ones, which trees and lines are slow to find for themselves."""

from itertools import combinations

import numpy as np
import polars as pl

from headway.data.arrays import LARGEST
from headway.data.rows import Rows
from headway.data.tasks.base import Task
from headway.systems.quick import sketch

_SAMPLE, _MOST_COLUMNS = 5000, 8
_OPERATIONS = {
    "/": lambda one, other: one / other,
    "*": lambda one, other: one * other,
    "+": lambda one, other: one + other,
    "-": lambda one, other: one - other,
}
Pair = tuple[str, str, str]  # an operation and two columns


def choose_pairs(task: Task, rows: Rows) -> list[Pair]:
    """Pair the numbers that matter most: ratios of amounts, sums and differences of like scales, else products."""
    rows = rows.head(_SAMPLE)
    numbers = [cells.name for cells in rows.features if cells.dtype == pl.Float64 and cells.n_unique() > 5]
    target = task.targets(rows.labels)[0]
    if len(numbers) > _MOST_COLUMNS and (fitted := sketch(rows.features[:, numbers], target, np.arange(len(rows)) % 2)):
        numbers = [fitted[2].columns[j] for j in np.argsort(-fitted[1].reliance)]
    values = {name: rows.features[name].drop_nulls().to_numpy() for name in sorted(numbers[:_MOST_COLUMNS])}
    pairs = []
    for one, other in combinations(values, 2):
        if min(values[one].min(), values[other].min()) > 0:
            operations = "/"
        else:
            operations = "+-*" if 0.5 < values[one].std() / values[other].std() < 2 else "*"
        pairs += [(operation, one, other) for operation in operations]
    return pairs


def with_pairs(features: pl.DataFrame, pairs: list[Pair]) -> pl.DataFrame:
    def made(operation: str, one: str, other: str) -> pl.Series:
        values = _OPERATIONS[operation](features[one], features[other]).fill_nan(None).clip(-LARGEST, LARGEST)
        return (values.abs().clip(1 / LARGEST).log() if operation == "/" else values).alias(
            f"{one}\t{operation}\t{other}"
        )

    return features.with_columns(made(*pair) for pair in pairs) if pairs else features
