"""Where to draw the line between classes, for a metric that cares."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from headway.data.arrays import Floats, all_classes
from headway.data.rows import Rows
from headway.metrics.scorer import Scorer
from headway.systems.learners.linear import linked

_SHIFTS, _TILTS = np.arange(-5, 5.01, 0.2), np.arange(-0.5, 1.51, 0.125)


@dataclass(frozen=True)
class Decision:
    """Offsets to the logarithms of the odds; or prices, of which the answer with the lowest expected one is given."""

    offsets: Floats
    classes: int
    prices: Floats | None = None

    def scores(self, scores: Floats) -> Floats:
        """Return scores whose largest is the answer."""
        if self.prices is not None:
            return np.eye(self.classes)[(all_classes(scores) @ self.prices).argmin(axis=1)][:, -scores.shape[1] :]
        odds = scores.clip(1e-12) / ((1 - scores).clip(1e-12) if self.classes == 2 else 1)
        return linked(np.log(odds) + self.offsets, self.classes)


def fit_decision(scorer: Scorer, rows: Rows, scores: Floats, classes: int) -> Decision:
    """Search along each line of offsets. A point is judged with its neighbours, so that no lucky spike wins."""
    rows, found = rows.with_features(()), []

    def loss(decision: Decision) -> float:
        prediction = scorer.task.answered(rows, decision.scores(scores)).prediction
        return scorer.value_or_best(replace(scorer.task.answered(rows, scores), prediction=prediction))

    for line in _lines(scores.mean(axis=0).clip(1e-6, 1 - 1e-6), classes):
        losses = np.array([loss(Decision(offsets, classes)) for offsets in line])
        smooth = np.convolve(np.pad(losses, 2, mode="edge"), np.array([1, 2, 3, 2, 1]) / 9, "valid")
        best = int(np.argmin(smooth + 1e-9 * np.abs(line).sum(axis=1)))
        found.append((smooth[best], Decision(line[best], classes)))
    if scorer.metric.prices is not None:
        by_price = Decision(np.zeros(scores.shape[1]), classes, scorer.metric.prices)
        found.append((0.98 * loss(by_price), by_price))  # it has fitted nothing to these rows
    return min(found, key=lambda pair: pair[0])[1]


def _lines(mean: Floats, classes: int) -> Iterator[Floats]:
    """One offset for all labels, and offsets that favour rare classes."""
    if classes == 2:
        yield np.outer(_SHIFTS, np.ones(len(mean)))
    if len(mean) > 1:
        yield np.outer(_TILTS, np.log(1 - mean) * (classes == 2) - np.log(mean))
    if 2 < classes <= 6:
        yield from (np.outer(_SHIFTS[::2], one) for one in np.eye(classes))
    elif classes > 6 and mean.max() > 0.5:  # as O is among chunk tags
        yield np.outer(_SHIFTS[::2], mean == mean.max())
