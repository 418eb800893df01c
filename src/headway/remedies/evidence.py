"""Does dev confirm that one system is better than another?"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from headway.data.arrays import Floats
from headway.data.rows import Rows
from headway.diagnosis.runs.comparison import mean_interval
from headway.metrics.estimate import Estimate
from headway.metrics.scorer import Scorer
from headway.systems.learners.linear import linked
from headway.systems.recipe import Recipe
from headway.systems.steps.pooling import unlinked

_SHARPNESSES = (0.5, 0.7, 1.0, 1.4, 2.0, 3.0)


@dataclass(frozen=True)
class Contender:
    """A system by its answers on dev. A count of errors is noisy, so its probabilities are heard as well."""

    recipe: Recipe
    chosen: Mapping[str, Any]
    dev: Rows
    loss: float
    smooth: Floats  # each row's squared error, once the probabilities are as sure as suits them best

    @staticmethod
    def of(scorer: Scorer, recipe: Recipe, chosen: Mapping[str, Any], dev: Rows) -> Contender:
        task, dev = scorer.task, dev.with_features(())
        wanted, scores, classes = task.perfect_scores(dev.labels), scores_of(scorer, dev), task.target_classes
        raw = unlinked(scores, classes)
        versions = (linked(sharpness * raw, classes) for sharpness in (_SHARPNESSES if classes else (1.0,)))
        smooth = min(
            (np.nansum((one - wanted) ** 2, axis=1) for one in versions), key=lambda row: float(dev.weight @ row)
        )
        return Contender(recipe, chosen, dev, scorer.value(dev), smooth)

    @property
    def smooth_loss(self) -> float:
        return float(np.average(self.smooth, weights=self.dev.weight))


def scores_of(scorer: Scorer, rows: Rows) -> Floats:
    """Return answers as the scores of a learner."""
    hard = scorer.task.perfect_scores(rows.prediction)
    return hard if rows.proba is None else rows.proba[:, -hard.shape[1] :]


@dataclass(frozen=True)
class Evidence:
    gain: Estimate  # in the metric
    clarity: float  # that gain, in standard errors
    smooth_clarity: float

    @staticmethod
    def of(scorer: Scorer, old: Contender, new: Contender) -> Evidence:
        gain, smooth = scorer.excess(old.dev, new.dev), mean_interval(old.smooth - new.smooth, new.dev)
        return Evidence(gain, _clarity(gain), _clarity(smooth))

    @property
    def confirms(self) -> bool:
        """No worse in the metric, and better by the two measures together."""
        return self.gain.value >= 0 and self.clarity + self.smooth_clarity >= 1

    @property
    def promises(self) -> bool:
        """Worth building on, though the metric may not show it yet."""
        return self.clarity / 2 + self.smooth_clarity >= 1 and self.clarity > -1.5


def _clarity(gain: Estimate) -> float:
    margin = (gain.high - gain.value) / 1.96
    return (
        gain.value / margin
        if margin > 1e-9 * abs(gain.value) and margin > 1e-12
        else 9.0 * np.sign(round(gain.value, 12))
    )
