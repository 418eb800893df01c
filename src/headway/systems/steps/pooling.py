"""Weighing the scores of one or several models on dev: a new temperature, new class shares, or an ensemble."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
lazy from scipy.optimize import minimize

from headway.data.arrays import Floats
from headway.systems.learners.linear import linked

_DOUBT = 2e-3  # no model is taken to be surer than this
_PULL, _OFFSET_PULL = 2.0, 0.7  # towards equal weights, and towards no offsets; in rows


def unlinked(scores: Floats, classes: int) -> Floats:
    if classes > 2:
        return np.log(scores + _DOUBT / 4)
    return np.log((scores + _DOUBT) / (1 - scores + _DOUBT)) if classes else scores


@dataclass(frozen=True)
class Pool:
    """A weighted sum of logarithms of odds, or of numbers, plus an offset for each column."""

    weights: Floats
    offsets: Floats
    classes: int

    def __call__(self, scores: Sequence[Floats]) -> Floats:
        raw = sum(weight * unlinked(part, self.classes) for weight, part in zip(self.weights, scores, strict=True))
        return linked(raw + self.offsets, self.classes)


def fit_pool(scores: Sequence[Floats], wanted: Floats, weight: Floats, classes: int, offsets: bool) -> Pool:
    """Minimise log loss or squared error. `wanted` is a perfect model's scores, with NaN where they are unknown."""
    count, width = len(scores), wanted.shape[1]
    centre, spread = (0.0, 1.0) if classes else (float(wanted.mean()), float((wanted - scores[0]).std()) or 1.0)
    raws = (np.array([unlinked(part, classes) for part in scores]) - centre) / spread
    counts = ~np.isnan(wanted) * (weight / weight.mean())[:, None]
    wanted, flat = np.nan_to_num((wanted - centre) / spread), raws.reshape(count, -1)
    start = np.concatenate([np.full(count, 1 / count), np.zeros(width * offsets)])
    pull = np.concatenate([np.full(count, _PULL if classes else 10 * _PULL), np.full(width * offsets, _OFFSET_PULL)])

    def cost(point: Floats) -> tuple[float, Floats]:
        answer = linked((point[:count] @ flat).reshape(wanted.shape) + (point[count:] if offsets else 0), classes)
        if classes:
            losses = -wanted * np.log(answer + 1e-300) - (classes == 2) * (1 - wanted) * np.log(1 - answer + 1e-15)
        else:
            losses = (answer - wanted) ** 2 / 2
        residual = counts * (answer - wanted)
        slope = np.concatenate([flat @ residual.ravel(), residual.sum(axis=0)[: width * offsets]])
        return float((counts * losses).sum() + pull @ (point - start) ** 2 / 2), slope + pull * (point - start)

    bounds = [(0 if count > 1 else None, None)] * count + [(None, None)] * (width * offsets)
    point = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 40, "ftol": 1e-5}).x
    shift = point[count:] if offsets else np.zeros(width)
    return Pool(point[:count], shift * spread + centre * (1 - point[:count].sum()), classes)
