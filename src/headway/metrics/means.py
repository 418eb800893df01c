"""Metrics that are a weighted mean over rows or cells."""

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.data.rows import Rows
from headway.data.tasks.base import DecisionTask, Task
from headway.metrics.intervals import step
from headway.metrics.metric import Reading


def mean_of(losses: Floats, rows: Rows, row: Integers | None = None, typical: float | None = None) -> Reading:
    """`row` is the row of each loss, if not one each. `typical` is the size of a bad row's loss."""
    weight = rows.weight if row is None else rows.weight[row]
    share = weight / weight.sum()
    loss = float(share @ losses)
    typical = max(step(losses - losses.mean()), 0) if typical is None else typical
    reading = Reading(loss, share * (losses - loss), share * typical)
    return reading if row is None else reading.by_row(row, len(rows))


def error(task: DecisionTask, rows: Rows) -> Reading:
    cells = task.cells(rows)
    return mean_of((cells.truth != cells.guess).astype(float), rows, cells.row, typical=1.0)


def cost(matrix: Floats, task: DecisionTask, rows: Rows) -> Reading:
    """`matrix` is (true class, predicted class)."""
    costs = matrix[matrix > 0]
    return mean_of(matrix[rows.labels, rows.prediction], rows, typical=float(costs @ costs / costs.sum()))


def log_loss(task: DecisionTask, rows: Rows) -> Reading:
    assert rows.proba is not None
    tiny = np.finfo(float).eps
    losses = -np.log(task.chance_of_truth(rows, rows.proba).astype(float).clip(tiny, 1 - tiny))
    surprise = max(step(losses - losses.mean()), 1.5)  # a sample of easy rows hides how large a loss can be
    return mean_of(losses, rows, task.cells(rows).row, typical=surprise)


def absolute_error(task: Task, rows: Rows) -> Reading:
    return mean_of(np.abs(rows.labels - rows.prediction), rows)


def squared_error(task: Task, rows: Rows) -> Reading:
    return mean_of((rows.labels - rows.prediction) ** 2, rows)


def unexplained_variance(task: Task, rows: Rows) -> Reading | None:
    """1 - R²."""
    if np.ptp(rows.labels) == 0:
        return None
    missed = squared_error(task, rows)
    total = mean_of((rows.labels - np.average(rows.labels, weights=rows.weight)) ** 2, rows)
    loss = missed.loss / total.loss
    return Reading(loss, (missed.pull - loss * total.pull) / total.loss, missed.reach / total.loss)
