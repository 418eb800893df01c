"""Metrics of how well scores put the rows of a class first."""

from collections.abc import Callable

import numpy as np

from headway.data.arrays import Floats, dot, sums
from headway.data.rows import Rows
from headway.data.tasks.base import DecisionTask
from headway.metrics.metric import Reading
from headway.metrics.totals import ALONE, Totals

# From the weight of positives and of negatives at each level of score, highest first: the value; its slope in the
# weight of one positive and of one negative at each level; and how far the order within each level could move it.
Curve = Callable[[Floats, Floats], tuple[float, Floats, Floats, Floats]]
_BINS = 100_000  # of all rankings together, within the bounds below
_FEWEST_BINS, _MOST_BINS = 256, 8192


def roc_auc(task: DecisionTask, rows: Rows, totals: Totals = ALONE) -> Reading | None:
    return _averaged(task, rows, totals, _area, slip=0.6)


def average_precision(task: DecisionTask, rows: Rows, totals: Totals = ALONE) -> Reading | None:
    return _averaged(task, rows, totals, _precisions, slip=1.5)


def bin_edges(task: DecisionTask, rows: Rows) -> list[Floats]:
    """For each ranking, negated scores that share out its positives evenly, and its negatives too."""
    assert rows.proba is not None
    rankings = list(task.rankings(rows, rows.proba))
    count, edges = int(np.clip(_BINS // len(rankings), _FEWEST_BINS, _MOST_BINS)) // 2, []
    for _, truth, scores in rankings:
        sides = [np.sort(-scores[side]) for side in (truth, ~truth)]
        edges.append(np.unique(np.concatenate([[-1.0, 0.0], *(side[:: len(side) // count + 1] for side in sides)])))
    return edges


def _area(positive: Floats, negative: Floats) -> tuple[float, Floats, Floats, Floats]:
    beaten = 1 - (negative.cumsum() - negative / 2) / negative.sum()
    above = (positive.cumsum() - positive / 2) / positive.sum()
    area, play = dot(positive, beaten) / positive.sum(), positive / positive.sum() * negative / negative.sum() / 2
    return float(area), (beaten - area) / positive.sum(), (above - area) / negative.sum(), play


def _precisions(positive: Floats, negative: Floats) -> tuple[float, Floats, Floats, Floats]:
    tiny, found = np.finfo(float).tiny, positive.cumsum()
    seen = (found + negative.cumsum()).clip(tiny)  # the first levels may be empty
    precision = found / seen
    value = dot(positive, precision) / positive.sum()
    # A row also moves the precision at its own score and at every lower one.
    lift, drag = (np.cumsum((positive * part / seen)[::-1])[::-1] for part in (1 - precision, precision))
    best, worst = found / (seen - negative).clip(tiny), (found - positive) / (seen - positive).clip(tiny)
    play = positive / positive.sum() * np.maximum(best.clip(max=1) - precision, precision - worst)
    return float(value), (precision - value + lift) / positive.sum(), -drag / positive.sum(), play


def _averaged(task: DecisionTask, rows: Rows, totals: Totals, curve: Curve, slip: float) -> Reading | None:
    """The plain mean over the classes that have both positive and negative rows.

    `slip` is what the value loses when a label is wrong, in parts of one row of the rarer side.
    """
    assert rows.proba is not None
    values, slack, pull, reach = [], 0.0, np.zeros(len(rows)), np.zeros(len(rows))
    for ranking, (row, truth, scores) in enumerate(task.rankings(rows, rows.proba)):
        weight, (level, levels) = rows.weight[row], totals.levels(ranking, scores)
        positive, negative = totals.of(np.array([sums(level, weight * side, levels) for side in (truth, ~truth)]))
        if not (positive.any() and negative.any()):
            continue
        value, if_positive, if_negative, play = curve(positive, negative)
        values.append(value)
        slack += float(play[::2].sum()) * totals.is_binned
        pull[row] -= weight * np.where(truth, if_positive[level], if_negative[level])
        rarer = truth if positive.sum() <= negative.sum() else ~truth
        reach[row] += (slip * weight * rarer / min(positive.sum(), negative.sum())) ** 2
    if not (count := len(values)):
        return None
    return Reading(max(1 - float(np.mean(values)), 0.0), pull / count, np.sqrt(reach) / count, slack=slack / count)
