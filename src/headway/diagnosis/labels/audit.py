"""Measuring how many labels are wrong, from a person's verdicts on a few."""

from dataclasses import dataclass, replace

import numpy as np

from headway.data.arrays import Array, Booleans, Floats
from headway.data.rows import Rows
from headway.data.tasks.base import DecisionTask, Task
from headway.diagnosis.sampling import Draw, draw
from headway.metrics.estimate import ZERO, Estimate
from headway.metrics.intervals import loss_interval
from headway.metrics.scorer import Scorer, UndefinedError

ENOUGH = 30  # verdicts, before they replace a suspicion
MOST_DRAWN = 2000
_LEAST = 0.5  # of the mean size: no row is too sure to be drawn


@dataclass(frozen=True)
class Audit:
    split: str
    n: int
    n_wrong: int
    rate: Estimate  # of rows with a wrong label, in the whole split
    cost: Estimate  # how much of the model's loss there the wrong labels cause


def draw_audit(task: Task, rows: Rows) -> Draw:
    """Draw right and wrong predictions alike, in proportion to √(1 − p(label))."""
    assert rows.origin is not None
    sizes = np.sqrt(_doubt(task, rows))
    return draw(rows.origin, np.maximum(sizes, _LEAST * sizes.mean() or 1.0), MOST_DRAWN, salt=2)


def _doubt(task: Task, rows: Rows) -> Floats:
    if isinstance(task, DecisionTask) and rows.proba is not None:
        doubt = np.zeros(len(rows))
        np.maximum.at(doubt, task.cells(rows).row, 1 - task.chance_of_truth(rows, rows.proba))
        return doubt
    return task.row_loss(rows)


def measure_audit(scorer: Scorer, split: str, sample: Draw, judged: Booleans, rows: Rows, truth: Array) -> Audit:
    """`judged` marks the rows of the sample that have a verdict. `rows` and `truth` hold those alone."""
    wrong = (np.abs(rows.labels - truth) > 1e-9 * np.abs(truth)).reshape(len(rows), -1).any(axis=1)
    stands_for = 1 / sample.chances(judged)
    share = stands_for / sample.population
    rate = min(float(share @ wrong), 1.0)
    pull = share * wrong - rate / len(rows)
    rows = rows.reweighted(stands_for)
    try:
        cost = scorer.excess(rows, replace(rows, labels=np.where(np.isnan(rows.labels), rows.labels, truth)))
    except UndefinedError:
        cost = ZERO
    return Audit(split, len(rows), int(wrong.sum()), loss_interval(rate, pull, share, None, bounded=True), cost)
