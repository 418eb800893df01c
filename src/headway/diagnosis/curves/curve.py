"""A learning curve: what was measured, and what it foretells."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.data.errors import InputError
from headway.data.rows import Rows
from headway.diagnosis.curves.power_law import PowerLaw, fit_power_law, spread
from headway.metrics.estimate import Estimate
from headway.metrics.metric import Metric
from headway.metrics.scorer import Scorer
from headway.metrics.units import show, show_gain


@dataclass(frozen=True)
class Forecast:
    rows: int
    score: Estimate  # the metric, with so many training rows
    gain: Estimate  # over training on all of today's rows


@dataclass(frozen=True)
class LearningCurve:
    metric: str
    rows: int
    points: dict[int, Estimate]  # the metric, measured at each number of training rows
    can_tell: bool
    law: PowerLaw = field(repr=False)
    measure: Metric = field(repr=False)
    row_name: str = field(default="row", repr=False, kw_only=True)

    def forecast(self, times: float) -> Forecast:
        """Return what `times` today's rows would give."""
        if not times > 0:
            raise InputError(f"A forecast needs more than 0 times the rows, not {times}.")
        now, then = self.law.losses(self.rows), self.law.losses(self.rows * times)
        return Forecast(round(self.rows * times), self.measure.from_loss(spread(then)), spread(now - then))

    @property
    def summary(self) -> str:
        is_rate, title = self.measure.is_rate, self.measure.title
        today = f"With {self.rows:,} {self.row_name}s, {title} is about {show(self.forecast(1).score.value, is_rate)}."
        if not self.can_tell:
            why = "it is too noisy" if self.law.fits else "it follows no power law"
            return f"{today} The curve cannot tell what more data would buy: {why}."
        twice, tenfold = (show_gain(self.forecast(times).gain, is_rate) for times in (2, 10))
        return f"{today} Twice the data would gain {twice}, and ten times {tenfold}."

    def to_dict(self) -> dict[str, Any]:
        forecasts = {times: self.forecast(times) for times in (2, 10)}
        return {
            "metric": self.metric,
            "rows": self.rows,
            "can_tell": self.can_tell,
            "summary": self.summary,
            "points": [{"rows": rows, **vars(score)} for rows, score in self.points.items()],
            "forecasts": [
                {"times": times, "rows": f.rows, "score": dict(vars(f.score)), "gain": dict(vars(f.gain))}
                for times, f in forecasts.items()
            ],
        }

    def __str__(self) -> str:
        return self.summary


def fit_curve(
    scorer: Scorer, sizes: Sequence[int], answers: Sequence[Rows], fold: Integers, rows: int
) -> LearningCurve:
    """`answers` holds the same held-out rows for each size, each row answered by the model of its `fold`."""
    losses, pulls = (np.array(part) for part in zip(*map(scorer.linearised, answers), strict=True))
    # The sizes share their held-out rows, so their errors move together. The luck of training is each one's own.
    covariance = pulls @ pulls.T + np.diag(_training_noise(scorer, answers, fold, losses))
    law = fit_power_law(np.array(sizes, dtype=float), losses, covariance)
    gain, now = spread(law.losses(rows) - law.losses(2 * rows)), float(np.median(law.losses(rows)))
    can_tell = law.fits and (gain.low > gain.value / 5 or gain.high <= 0.05 * now + 1e-9)
    points = {size: scorer.metric.from_loss(scorer.loss(part)) for size, part in zip(sizes, answers, strict=True)}
    return LearningCurve(scorer.metric.name, rows, points, bool(can_tell), law, scorer.metric)


def _training_noise(scorer: Scorer, answers: Sequence[Rows], fold: Integers, losses: Floats) -> Floats:
    """The variance between folds at each size, beyond what the rows in those folds explain."""
    folds, variances = fold.max() + 1, []
    for rows, loss in zip(answers, losses, strict=True):
        errors = scorer.task.row_loss(rows)
        extra = errors - scorer.task.row_loss(answers[-1])
        means = np.bincount(fold, extra) / np.bincount(fold)
        beyond = max(means.var(ddof=1) - extra.var() * folds / len(fold), 0) / folds
        variances.append(beyond * (loss / (errors.mean() or 1)) ** 2)
    return np.array(variances)
