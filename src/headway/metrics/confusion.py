"""Metrics made of each class's hits, misses and false alarms."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from headway.data.arrays import Floats, sums
from headway.data.rows import Rows
from headway.data.tasks.base import Cells, DecisionTask
from headway.data.tasks.tagging import Tagging
from headway.metrics.metric import Reading
from headway.metrics.totals import ALONE, Totals

PRECISION, F1, RECALL = 0.0, 0.5, 1.0


class Counts(NamedTuple):
    """Weighted totals for each class."""

    hits: Floats
    given: Floats
    guessed: Floats


def count(cells: Cells, weight: Floats, totals: Totals = ALONE) -> Counts:
    """`weight` is one for each cell."""
    parts = (cells.truth, weight * (cells.truth == cells.guess)), (cells.truth, weight), (cells.guess, weight)
    return Counts(*totals.of(np.array([sums(codes, values, cells.classes) for codes, values in parts])))


def f_measure(task: DecisionTask, rows: Rows, totals: Totals = ALONE, *, lean: float, average: str) -> Reading | None:
    """`hits / (lean * given + (1 - lean) * guessed)`: precision at 0, F1 at a half, recall at 1.

    `average` is `micro`, `macro`, or `usual` for the positive class where there is one and macro elsewhere.
    """
    return _shortfall(task.cells(rows, every_class=average != "usual"), rows, totals, lean, pooled=average == "micro")


def span_measure(task: Tagging, rows: Rows, totals: Totals = ALONE, *, lean: float) -> Reading | None:
    """The same of whole spans, pooled over their types, as conlleval has it."""
    return _shortfall(task.span_cells(rows), rows, totals, lean, pooled=True)


def balanced_error(task: DecisionTask, rows: Rows, totals: Totals = ALONE) -> Reading | None:
    cells = task.cells(rows)
    return _shortfall(replace(cells, scored=np.arange(cells.classes)), rows, totals, RECALL, pooled=False)


def _shortfall(cells: Cells, rows: Rows, totals: Totals, lean: float, pooled: bool) -> Reading | None:
    weight = rows.weight[cells.row]
    counts = count(cells, weight, totals)
    size = lean * counts.given + (1 - lean) * counts.guessed
    # A class with no rows has no recall. One that has rows but is never predicted has a precision of 0.
    scored = np.isin(np.arange(cells.classes), cells.scored) & ((size > 0) | (counts.given > 0))
    if not scored.any():
        return None
    if not size[scored].any():
        return Reading(1.0, np.zeros(len(rows)), np.eye(1, len(rows))[0])
    hits = np.full(cells.classes, counts.hits[scored].sum()) if pooled else counts.hits
    size = np.full(cells.classes, size[scored].sum()) if pooled else size
    inverse = np.divide(1.0, size, out=np.zeros(cells.classes), where=scored & (size > 0))
    score = hits * inverse
    slope = inverse if pooled else inverse / scored.sum()  # of the metric, in each class's hits

    truth, guess = cells.truth, cells.guess
    stake = lean * slope[truth], (1 - lean) * slope[guess]
    pull = weight * (stake[0] * score[truth] + stake[1] * score[guess] - slope[truth] * (truth == guess))
    reach = weight * (stake[0] + stake[1])
    return Reading(max(1 - float(score[scored].mean()), 0.0), pull, reach).by_row(cells.row, len(rows))
