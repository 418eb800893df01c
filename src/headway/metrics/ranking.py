"""Metrics of how well scores put the rows of a class first."""

from collections.abc import Callable

import numpy as np

from headway.data.arrays import Floats, Integers, sums
from headway.data.rows import Rows
from headway.data.tasks.base import DecisionTask
from headway.metrics.metric import Reading

# From the weight of positives and of negatives at each distinct score, highest first: the value, and
# its slope in the weight of one positive and of one negative at each score.
Curve = Callable[[Floats, Floats], tuple[float, Floats, Floats]]


def roc_auc(task: DecisionTask, rows: Rows) -> Reading | None:
    return _averaged(task, rows, _area, slip=0.25)


def average_precision(task: DecisionTask, rows: Rows) -> Reading | None:
    return _averaged(task, rows, _precisions, slip=0.6)


def _area(positive: Floats, negative: Floats) -> tuple[float, Floats, Floats]:
    beaten = 1 - (negative.cumsum() - negative / 2) / negative.sum()
    above = (positive.cumsum() - positive / 2) / positive.sum()
    area = float(positive @ beaten / positive.sum())
    return area, (beaten - area) / positive.sum(), (above - area) / negative.sum()


def _precisions(positive: Floats, negative: Floats) -> tuple[float, Floats, Floats]:
    seen = (positive + negative).cumsum()
    precision = positive.cumsum() / seen
    value = float(positive @ precision / positive.sum())
    # A row also moves the precision at its own score and at every lower one.
    lift, drag = (np.cumsum((positive * part / seen)[::-1])[::-1] for part in (1 - precision, precision))
    return value, (precision - value + lift) / positive.sum(), -drag / positive.sum()


def _averaged(task: DecisionTask, rows: Rows, curve: Curve, slip: float) -> Reading | None:
    """The plain mean over the classes that have both positive and negative rows.

    `slip` is how much of its part in the value a row of the rarer side loses when it is ranked badly.
    """
    assert rows.proba is not None
    values, pull, reach = [], np.zeros(len(rows)), np.zeros(len(rows))
    for row, truth, scores in task.rankings(rows, rows.proba):
        weight = rows.weight[row]
        if not (weight[truth].any() and weight[~truth].any()):
            continue
        level: Integers = np.unique(-scores, return_inverse=True)[1]
        value, if_positive, if_negative = curve(sums(level, weight * truth), sums(level, weight * ~truth))
        values.append(value)
        pull[row] -= weight * np.where(truth, if_positive[level], if_negative[level])
        rarer = truth if weight[truth].sum() <= weight[~truth].sum() else ~truth
        reach[row] += (slip * weight * rarer / weight[rarer].sum()) ** 2
    if not values:
        return None
    return Reading(max(1 - float(np.mean(values)), 0.0), pull / len(values), np.sqrt(reach) / len(values))
