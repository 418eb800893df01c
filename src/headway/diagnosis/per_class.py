"""How does the model do on each class, and is there one that it never predicts?"""

import numpy as np

from headway.data.arrays import Floats
from headway.data.errors import listing
from headway.data.rows import Rows
from headway.data.tasks.base import DecisionTask, Task
from headway.diagnosis.result import Caution, ClassScore
from headway.metrics.confusion import count

_ENOUGH = 3  # rows of a class before its absence from the predictions means anything


def tally_classes(task: Task, rows: Rows) -> Floats:
    """Return (4, scored classes): the rows of each, and its `Counts`. They add up across chunks of rows."""
    if not isinstance(task, DecisionTask):
        return np.zeros((4, 0))
    cells = task.scored_cells(rows)[0]
    sizes = np.bincount(cells.truth, minlength=cells.classes)
    return np.array([sizes, *count(cells, rows.weight[cells.row])])[:, cells.scored]


def class_scores(task: Task, rows: Rows, tally: Floats | None = None) -> tuple[ClassScore, ...]:
    """With a `tally`, the rows are only a sample of those that it counts."""
    if not isinstance(task, DecisionTask):
        return ()
    names, tally = task.scored_cells(rows)[1], tally_classes(task, rows) if tally is None else tally
    return tuple(
        ClassScore(name, int(size), hits / given if given > 0 else None, hits / guessed if guessed > 0 else None)
        for name, (size, hits, given, guessed) in zip(names, tally.T.tolist(), strict=True)
    )


def never_predicted(scores: tuple[ClassScore, ...], split: str) -> tuple[Caution, ...]:
    missed = [score for score in scores if score.precision is None and score.n >= _ENOUGH]
    if not missed:
        return ()
    names, rows = listing((f'"{score.name}"' for score in missed), 3), sum(score.n for score in missed)
    summary = (
        f"The model never predicts {names}, so it misses all {rows:,} of them in {split}. "
        "If they matter, use --metric balanced_error or f1."
    )
    return (Caution("never_predicted", summary),)
