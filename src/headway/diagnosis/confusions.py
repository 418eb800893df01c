"""Which mistakes are commonest, and what would mending each gain?"""

from dataclasses import dataclass

import numpy as np

from headway.data.arrays import sums
from headway.data.rows import Rows
from headway.data.tasks.base import DecisionTask
from headway.metrics.scorer import Scorer

_MOST = 8


@dataclass(frozen=True)
class Confusion:
    label: str
    prediction: str
    n: int
    share: float  # of all mistakes, by weight
    ceiling: float  # the gain in the metric if these were all right


def commonest_confusions(scorer: Scorer, rows: Rows) -> tuple[Confusion, ...]:
    task = scorer.task
    if not isinstance(task, DecisionTask):
        return ()
    rows = rows.with_features(())
    cells = task.cells(rows)
    wrong = np.flatnonzero(cells.truth != cells.guess)
    pairs, which = np.unique(cells.truth[wrong] * cells.classes + cells.guess[wrong], return_inverse=True)
    amounts, whole, names = sums(which, rows.weight[cells.row[wrong]]), scorer.value(rows), task.cell_names()
    confusions, places = [], np.nonzero(~np.isnan(rows.labels))  # cells are the known labels, in order
    for pair in np.argsort(-amounts, kind="stable")[:_MOST]:
        truth, guess = divmod(int(pairs[pair]), cells.classes)
        mended = np.zeros(rows.labels.shape, dtype=bool)
        mended[tuple(axis[wrong[which == pair]] for axis in places)] = True
        ceiling = max(whole - scorer.value_or_best(task.mended(rows, mended)), 0.0)
        confusions.append(
            Confusion(names[truth], names[guess], int(mended.sum()), float(amounts[pair] / amounts.sum()), ceiling)
        )
    return tuple(confusions)
