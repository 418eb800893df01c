"""How does the model do on each class, and is there one that it never predicts?"""

import numpy as np

from headway.data.errors import listing
from headway.data.rows import Rows
from headway.data.tasks.base import DecisionTask, Task
from headway.diagnosis.result import Caution, ClassScore
from headway.metrics.confusion import count

_ENOUGH = 3  # rows of a class before its absence from the predictions means anything


def class_scores(task: Task, rows: Rows) -> tuple[ClassScore, ...]:
    if not isinstance(task, DecisionTask):
        return ()
    cells, names = task.scored_cells(rows)
    counts, sizes = count(cells, rows.weight[cells.row]), np.bincount(cells.truth, minlength=cells.classes)

    def share(code: int, totals: np.ndarray) -> float | None:
        return float(counts.hits[code] / totals[code]) if totals[code] > 0 else None

    return tuple(
        ClassScore(name, int(sizes[code]), share(code, counts.given), share(code, counts.guessed))
        for name, code in zip(names, cells.scored, strict=True)
    )


def never_predicted(scores: tuple[ClassScore, ...], split: str) -> tuple[Caution, ...]:
    missed = [score for score in scores if score.precision is None and score.n >= _ENOUGH]
    if not missed:
        return ()
    names, rows = listing((f'"{score.name}"' for score in missed), 3), sum(score.n for score in missed)
    summary = (
        f"The model never predicts {names}, so it misses all {rows:,} of them in {split}. "
        "If they matter, use --metric balanced_error or f1, or --costs."
    )
    return (Caution("never_predicted", summary),)
