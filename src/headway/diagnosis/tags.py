"""What would fixing the errors with each tag gain at most?"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from math import exp, hypot, log

import numpy as np

from headway.data.rows import Rows
from headway.diagnosis.sampling import Draw, draw
from headway.metrics.estimate import Estimate
from headway.metrics.intervals import loss_interval
from headway.metrics.scorer import Scorer


@dataclass(frozen=True)
class TagCeiling:
    tag: str
    n: int  # reviewed errors that have it
    share: float  # of the loss that the errors hold
    ceiling: float  # the gain in the metric if all such errors were right
    low: float
    high: float


@dataclass(frozen=True)
class Errors:
    """A sample of the wrong rows, each drawn in proportion to what it costs."""

    sample: Draw
    loss: Estimate
    stake: float  # what mending every error would take off the loss, to the metric's power
    power: int

    def ceilings(self, tags: Mapping[str, Collection[int]], reviewed: Collection[int]) -> list[TagCeiling]:
        """`tags` gives the rows of each tag."""
        seen = np.isin(self.sample.rows, list(reviewed))
        if not seen.any():
            return [TagCeiling(tag, 0, 0.0, 0.0, 0.0, self._gain(1, self.loss.high)) for tag in tags]
        weight = self.sample.sizes[seen] / self.sample.chances(seen)
        weight, found = weight / weight.sum(), []
        for tag, rows in tags.items():
            has = np.isin(self.sample.rows[seen], list(rows))
            mean = min(float(weight @ has), 1.0)
            share = loss_interval(mean, weight * (has - mean), weight, None, bounded=True)
            # Both the tag's share of the loss and the loss itself are uncertain.
            low, high = (self._gain(end, self.loss.value) for end in (share.low, share.high))
            value = self._gain(mean, self.loss.value)
            if low > 0:  # a product's margins add in squares on the scale of logarithms
                low = value * exp(-hypot(log(value / low), log(self.loss.value / max(self.loss.low, 1e-300))))
                high = value * exp(hypot(log(high / value), log(self.loss.high / self.loss.value)))
            found.append(TagCeiling(tag, int(has.sum()), mean, value, low, high))
        return found

    def _gain(self, share: float, loss: float) -> float:
        part = self.stake / self.loss.value**self.power if self.loss.value > 0 else 0.0
        return float(loss * (1 - max(1 - share * part, 0) ** (1 / self.power)))


def sample_errors(scorer: Scorer, rows: Rows, most: int) -> Errors:
    assert rows.origin is not None
    numbers, rows, power = rows.origin, rows.with_features(()), scorer.metric.power
    loss, row_loss = scorer.loss(rows), scorer.task.row_loss(rows)
    wrong, reading = row_loss > 0, scorer.metric.read(scorer.task, rows)
    sizes = rows.weight * row_loss**power
    if reading is not None and reading.units is None and wrong.any():  # the metric knows each row's own part
        own = (reading.pull + reading.loss * rows.weight / rows.weight.sum())[wrong]
        sizes[wrong] = own.clip(1e-3 * own.max()) if own.max() > 0 else sizes[wrong]
    mended = scorer.value_or_best(scorer.task.mended(rows, wrong)) if wrong.any() else loss.value
    wrong &= sizes > 0
    return Errors(
        draw(numbers[wrong], sizes[wrong], most, salt=1), loss, max(loss.value**power - mended**power, 0), power
    )
