"""Metrics that are a weighted mean over rows or cells."""

import numpy as np

from headway.data.arrays import Floats, Integers, dot
from headway.data.rows import Rows
from headway.data.tasks.base import DecisionTask, Task
from headway.metrics.intervals import step
from headway.metrics.metric import Reading
from headway.metrics.totals import ALONE, Totals


def mean_of(
    losses: Floats, rows: Rows, totals: Totals = ALONE, row: Integers | None = None, typical: float | None = None
) -> Reading:
    """`row` is the row of each loss, if not one each. `typical` is the size of a bad row's loss."""
    weight = rows.weight if row is None else rows.weight[row]
    mass, total = totals.of(np.array([weight.sum(), dot(weight, losses)]))
    share, loss = weight / mass, float(total / mass)
    typical = 0.6 * max(step(losses - losses.mean()), 0) if typical is None else typical
    reading = Reading(loss, share * (losses - loss), share * typical)
    return reading if row is None else reading.by_row(row, len(rows))


def error(task: DecisionTask, rows: Rows, totals: Totals = ALONE) -> Reading:
    cells = task.cells(rows)
    return mean_of((cells.truth != cells.guess).astype(float), rows, totals, cells.row, typical=1.0)


def cost(matrix: Floats, task: DecisionTask, rows: Rows, totals: Totals = ALONE) -> Reading:
    """`matrix` is (true class, predicted class)."""
    costs = matrix[matrix > 0]
    return mean_of(matrix[rows.labels, rows.prediction], rows, totals, typical=float(costs @ costs / costs.sum()))


def log_loss(task: DecisionTask, rows: Rows, totals: Totals = ALONE) -> Reading:
    assert rows.proba is not None
    tiny = np.finfo(float).eps
    chance = task.chance_of_truth(rows, rows.proba).astype(float).clip(tiny, 1 - tiny)
    losses, wrong = -np.log(chance), np.count_nonzero(chance < 0.5)
    # A sample with next to no errors hides how large a loss can be: a wrong label costs as much as the model is sure.
    hidden = -np.log1p(-chance).mean() / (1 + (wrong / 4) ** 2)
    surprise = 0.8 * max(step(losses - losses.mean()), 1.5, hidden)
    return mean_of(losses, rows, totals, task.cells(rows).row, typical=surprise)


def absolute_error(task: Task, rows: Rows, totals: Totals = ALONE) -> Reading:
    return mean_of(np.abs(rows.labels - rows.prediction), rows, totals)


def squared_error(task: Task, rows: Rows, totals: Totals = ALONE) -> Reading:
    return mean_of((rows.labels - rows.prediction) ** 2, rows, totals)


def unexplained_variance(task: Task, rows: Rows, totals: Totals = ALONE) -> Reading | None:
    """1 - R²."""
    missed, offset = squared_error(task, rows, totals), rows.labels - totals.centre(rows.labels)
    mean, square = (mean_of(offset**power, rows, totals) for power in (1, 2))
    variance = square.loss - mean.loss**2
    if variance <= 1e-12 * square.loss:  # the labels are all the same
        return None
    loss, pull = missed.loss / variance, square.pull - 2 * mean.loss * mean.pull
    return Reading(loss, (missed.pull - loss * pull) / variance, missed.reach / variance)
