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
    mistakes, whole, confusions = task.mistakes(rows), scorer.value(rows), []
    names = mistakes.names
    pairs, which = np.unique(mistakes.truth * len(names) + mistakes.guess, return_inverse=True)
    amounts = sums(which, rows.weight[mistakes.row])
    for pair in np.argsort(-amounts, kind="stable")[:_MOST]:
        truth, guess = divmod(int(pairs[pair]), len(names))
        mended = np.append(which == pair, False)[mistakes.of_label]
        ceiling = max(whole - scorer.value_or_best(task.mended(rows, mended)), 0.0)
        count, share = int((which == pair).sum()), float(amounts[pair] / amounts.sum())
        confusions.append(Confusion(names[truth], names[guess], count, share, ceiling))
    return tuple(confusions)
