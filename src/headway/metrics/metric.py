"""What a metric is."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from headway.data.arrays import Floats, Integers, sums
from headway.data.rows import Rows
from headway.metrics.estimate import Estimate
from headway.metrics.totals import Totals


@dataclass(frozen=True)
class Reading:
    """A metric's loss on some rows: its distance from the best possible value, so 0 or more."""

    loss: float
    pull: Floats  # (rows,) each row's first-order share of the loss's sampling error; sums to 0
    reach: Floats  # (rows,) roughly what the loss would rise by if that row went wrong
    units: Integers | None = None  # (rows,) the blocks that `pull` was measured on, if not the usual units
    slack: float = 0.0  # how far the loss can be from the exact one, where scores were put in bins

    def by_row(self, row: Integers, rows: int) -> Reading:
        """Gather a reading of cells. The cells of one row seldom all go wrong, so reaches add in squares."""
        return Reading(self.loss, sums(row, self.pull, rows), np.sqrt(sums(row, self.reach**2, rows)))


class Read(Protocol):
    def __call__(self, task: Any, rows: Rows, totals: Totals = ..., /) -> Reading | None:
        """Return None where the metric is undefined."""


@dataclass(frozen=True)
class Metric:
    """Everything inside Headway works on the loss, so nothing else cares which direction is better."""

    name: str
    title: str
    read: Read
    higher_is_better: bool = False
    best: float = 0.0
    is_rate: bool = True  # between 0 and 1, and shown in percent
    needs_proba: bool = False
    needs_spans: bool = False  # it means nothing on tokens that are taken one by one
    ranks: bool = False  # it depends on the order of the probabilities, which chunks can only give in bins
    power: int = 1  # `read` gives the loss to this power, as the mean squared error is for RMSE
    read_loss: Callable[[Any, Rows], float] | None = None  # the loss alone, where the pulls are slow to find
    follows_threshold: bool = False  # much changed by how readily a model answers a rare class
    prices: Floats | None = field(default=None, compare=False)  # (true class, predicted class), for a cost

    @property
    def adds_up(self) -> bool:
        """A user's function must see all its rows at once."""
        return self.read_loss is None

    def to_loss(self, value: Estimate) -> Estimate:
        above = value - Estimate.exactly(self.best)
        return -above if self.higher_is_better else above

    def from_loss(self, loss: Estimate) -> Estimate:
        return Estimate.exactly(self.best) + (-loss if self.higher_is_better else loss)

    def value_at(self, loss: float) -> float:
        return self.from_loss(Estimate.exactly(loss)).value
