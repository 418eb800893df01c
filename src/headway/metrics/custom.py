"""A user's own function as a metric."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from headway.data.errors import InputError
from headway.data.rows import Rows
from headway.data.signatures import parameters_of
from headway.data.tasks.base import Task
from headway.metrics.intervals import step
from headway.metrics.metric import Metric, Reading
from headway.metrics.totals import ALONE, Totals

_BLOCKS = 60
_PROBA_NAMES = {"proba", "probas", "probabilities", "scores", "y_proba", "y_prob", "y_score"}


@dataclass(frozen=True)
class _Function:
    call: Callable[..., Any]
    name: str
    takes_proba: bool
    takes_weights: bool

    def __call__(self, task: Task, rows: Rows) -> float:
        options = {}
        if np.ptp(rows.weight) > 0 and self.takes_weights:
            options["sample_weight"] = rows.weight
        elif np.ptp(rows.weight) > 0:  # a check has reweighted the rows: repeat them in proportion instead
            copies = np.diff(np.round(np.cumsum(rows.weight) * 4 / rows.weight.mean()), prepend=0)
            rows = rows.take(np.repeat(np.arange(len(rows)), copies.astype(int)))
        outputs = task.proba_as_typed(rows.proba) if self.takes_proba and rows.proba is not None else None
        try:
            answers = task.as_typed(rows.prediction) if outputs is None else outputs
            return float(self.call(task.as_typed(rows.labels), answers, **options))
        except Exception as error:
            raise InputError(
                f"The metric {self.name} failed with {type(error).__name__}: {error}. "
                "It is called with the labels and the predictions, and must return one number."
            ) from error


def custom_metric(call: Callable[..., Any], task: Task, rows: Rows) -> Metric:
    """Wrap `call(labels, predictions)`. Perfect and random answers for `rows` show which direction is better."""
    name = getattr(getattr(call, "func", call), "__name__", "metric").strip("<>")
    parameters = list(parameters_of(call))
    takes_proba = len(parameters) > 1 and parameters[1] in _PROBA_NAMES
    function = _Function(call, name, takes_proba, "sample_weight" in parameters)
    if np.ptp(rows.weight) > 0 and not function.takes_weights:
        raise InputError(f"The metric {name} cannot use --weight. Give it a parameter called sample_weight.")
    if takes_proba and rows.proba is None:
        raise InputError(f"The metric {name} takes {parameters[1]}, but the table has no proba_<class> columns.")

    guessed = task.perfect(replace(rows, labels=task.scrambled(rows.labels, np.random.default_rng(0))))
    best, chance = function(task, task.perfect(rows)), function(task, replace(guessed, labels=rows.labels))
    if not np.isfinite([best, chance]).all() or best == chance:
        raise InputError(
            f"The metric {name} gives {best:g} for perfect predictions and {chance:g} for random ones. "
            "It must give two different finite numbers."
        )
    sign = -1.0 if best > chance else 1.0

    def loss(task: Task, rows: Rows) -> float:
        return sign * (function(task, rows) - best)

    def read(task: Task, rows: Rows, totals: Totals = ALONE) -> Reading | None:
        typical = 1.2 * abs(chance - best)  # a random answer is not always a wrong one
        return _jackknife(partial(loss, task), rows.with_features(()), typical)

    return Metric(name, name, read, sign < 0, best, is_rate=False, needs_proba=takes_proba, read_loss=loss)


def _jackknife(loss: Callable[[Rows], float], rows: Rows, typical: float) -> Reading | None:
    """Measure the pull of each block of rows by leaving it out. Groups stay whole."""
    block = rows.units() % _BLOCKS
    sizes, whole = np.bincount(block), loss(rows)
    without = np.array([loss(rows.take(block != b)) for b in range(len(sizes))] if len(sizes) > 1 else [whole])
    if not np.isfinite([whole, *without]).all():
        return None
    pull = (without.mean() - without) * (len(sizes) - 1) / len(sizes)
    # One row carries its whole block's pull and one row's reach: the block is no cluster of like rows.
    first = np.bincount(np.unique(block, return_index=True)[1], minlength=len(rows))
    reach = first * typical * step(rows.weight) / rows.weight.sum()
    return Reading(whole, first * pull[block], reach, block)
