"""Scoring rows, and comparing two sets of outputs on the same rows."""

from dataclasses import dataclass

from headway.data.arrays import Floats, Integers, sums
from headway.data.rows import Rows
from headway.data.tasks.base import Task
from headway.metrics.estimate import Estimate
from headway.metrics.intervals import Spread, difference_interval, spread_interval
from headway.metrics.metric import Metric, Reading


class UndefinedError(Exception):
    """The metric has no value on these rows, as recall has none without a positive row."""


@dataclass(frozen=True)
class Scorer:
    """One metric on one task. Every result is a loss: lower is better, and 0 is perfect."""

    task: Task
    metric: Metric

    def value(self, rows: Rows) -> float:
        if self.metric.read_loss and len(rows) and (rows.proba is not None or not self.metric.needs_proba):
            return self.metric.read_loss(self.task, rows)
        return self._read(rows).loss ** (1 / self.metric.power)

    def value_or_best(self, rows: Rows) -> float:
        """For imagined outputs, which may leave F1 with no positives to score: then nothing is wrong."""
        try:
            return self.value(rows)
        except UndefinedError:
            return 0.0

    def is_defined(self, rows: Rows) -> bool:
        try:
            self.value(rows)
        except UndefinedError:
            return False
        return True

    def loss(self, rows: Rows) -> Estimate:
        reading = self._read(rows)
        return self.estimate(reading.loss, Spread.of(reading.pull, reading.reach, _units(reading, rows)))

    def estimate(self, loss: float, spread: Spread) -> Estimate:
        """Both are as the metric reads them: of the squared error, say, and not of its root."""
        raised = spread_interval(loss, spread, self.metric.is_rate)
        return Estimate(*(end ** (1 / self.metric.power) for end in (raised.value, raised.low, raised.high)))

    def excess(self, rows: Rows, other: Rows) -> Estimate:
        """How much higher the loss is in `rows` than in `other`, which holds the same rows in the same order."""
        (loss, pull), (other_loss, other_pull) = self.linearised(rows), self.linearised(other)
        return difference_interval(loss - other_loss, pull - other_pull)

    def linearised(self, rows: Rows) -> tuple[float, Floats]:
        """Return the loss, and each independent unit's pull on it."""
        reading, power = self._read(rows), self.metric.power
        loss = reading.loss ** (1 / power)
        slope = 1 / (power * loss ** (power - 1)) if loss > 0 else 1.0
        units = _units(reading, rows)
        return loss, slope * (reading.pull if units is None else sums(units, reading.pull))

    def _read(self, rows: Rows) -> Reading:
        if self.metric.needs_proba and rows.proba is None:
            raise UndefinedError(f"{self.metric.title} needs probabilities")
        reading = self.metric.read(self.task, rows) if len(rows) else None
        if reading is None:
            raise UndefinedError(f"{self.metric.title} needs labels of more than one kind")
        return reading


def _units(reading: Reading, rows: Rows) -> Integers | None:
    return rows.units() if reading.units is None and rows.group is not None else reading.units
