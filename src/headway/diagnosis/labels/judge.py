"""Whose outputs should judge the labels: the model's or the challenger's?"""

import numpy as np

from headway.data.rows import Rows
from headway.data.tasks.base import Task


def better_judge(task: Task, model: Rows, challenger: Rows | None) -> Rows | None:
    """Return the rows as the more accurate of the two answers them, among those with graded confidence."""
    judges = [rows for rows in (model, challenger) if rows is not None and _is_graded(task, rows)]
    return min(judges, key=lambda rows: float(task.row_loss(rows).mean()), default=None)


def _is_graded(task: Task, rows: Rows) -> bool:
    claims = task.claims(rows.head(2000))
    return claims is not None and len(np.unique(claims.confidence)) >= min(5, len(rows))
