"""Has a model learnt to hear through noise, or only through the few recordings of it that it was given?"""

import numpy as np

from headway.data.arrays import Booleans, Floats, Integers, sums
from headway.data.errors import counted
from headway.data.rows import Rows
from headway.data.tasks.base import Task
from headway.metrics.intervals import difference_interval
from headway.metrics.units import show
from headway.systems.augmenting.copies import together
from headway.systems.features.depths import choose_senses
from headway.systems.features.embedded import sensed
from headway.systems.folds import spread_over_folds
from headway.systems.learners.base import Effort
from headway.systems.learners.catalogue import MODELS, teach
from headway.systems.learning import Lesson
from headway.systems.senses.backbones import Backbone

_ROWS = 1500
_FEWEST = 40  # copies
_NOTABLE = 0.04  # of a constant answer's loss
_MUCH = 1.3  # times the loss with noise that was heard in training


def overfitted_pool(
    task: Task, rows: Rows, copies: Rows, part: Integers, dev: Rows, column: str, backbone: Backbone, recordings: int
) -> str | None:
    """Return a sentence if linear models do clearly worse with noise that they never heard. `part` is the part of the
    pool that each copy's noise came from. With one recording nothing can be held back, and dev's noise stands in.
    """
    assert rows.group is not None and copies.group is not None
    order = np.argsort(copies.group, kind="stable")[:_ROWS]
    copies, part = copies.take(order), part[order]
    if len(copies) < _FEWEST:
        return None
    both = together([copies, rows.take(np.isin(rows.group, np.asarray(copies.group)))])
    part, half = np.r_[part, np.full(len(both) - len(copies), -1)], spread_over_folds(both.units(), 2)
    senses = choose_senses(task, both, both.units(), column, backbone)
    matrix = np.hstack(sensed(senses, both.features))

    def losses(learn: Booleans, judged: Rows, vectors: Floats) -> Floats:
        own = both.take(learn)
        lessons = (Lesson(matrix[learn], [], t, own.weight, np.full(len(own), -1)) for t in task.targets(own.labels))
        taught = [teach(MODELS["linear"], lesson, {"l2": 1.0}, Effort(0, 1)) for lesson in lessons]
        return task.row_loss(task.answered(judged, np.hstack([one.learner.scores(vectors) for one in taught])))

    parts = np.unique(part[part >= 0])
    left_out = parts if len(parts) > 1 else [-2]
    table = np.empty((len(left_out), len(both)))  # each row's loss under the model that lacked each part
    for place, out in enumerate(left_out):
        for side in (half == 0, half == 1):
            table[place, side] = losses(~side & (part != out), both.take(side), matrix[side])
    table, units = table[:, : len(copies)], copies.units()
    if len(parts) > 1:
        is_unheard = parts[:, None] == part[: len(copies)]
        heard, unheard = (table * ~is_unheard).sum(axis=0) / (len(parts) - 1), (table * is_unheard).sum(axis=0)
        pulls = sums(units, _pulls(unheard - heard))
    else:
        dev = dev.head(_ROWS)
        heard, unheard = table[0], losses(half == 0, dev, np.hstack(sensed(senses, dev.features)))
        pulls = np.r_[sums(units, _pulls(heard)), sums(dev.units(), _pulls(unheard))]
    cost = difference_interval(float(unheard.mean() - heard.mean()), pulls)
    stake = task.row_loss(task.constant(copies)).mean()
    if cost.low <= 0 or cost.value < _NOTABLE * stake or unheard.mean() < _MUCH * heard.mean():
        return None
    known, new = (show(float(one.mean()), bool(task.target_classes)) for one in (heard, unheard))
    other = "noise that was held back" if len(parts) > 1 else "dev's"
    return (
        f"The pool of noise, {counted(recordings, 'recording')}, is so small that a model overfits it. On new rows its "
        f"error is {known} with noise that it heard in training, and {new} with {other}. Record more kinds of noise."
    )


def _pulls(losses: Floats) -> Floats:
    return (losses - losses.mean()) / len(losses)
