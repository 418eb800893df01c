"""Kernel ridge regression with a Gaussian kernel: for smooth inputs such as pixels, signals and embeddings."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
lazy from scipy.linalg import cho_factor, cho_solve
lazy from scipy.special import expit, softmax

from headway.data.arrays import Floats, Integers
from headway.data.tasks.base import Target
from headway.systems.learners.base import Effort, Model, Setting, Taught
from headway.systems.learning import Lesson

_CHOOSE_ON = 1500  # rows
_GAMMAS, _PENALTIES = (0.25, 1.0, 3.0, 9.0), (0.02, 0.2, 2.0)
_SHARPNESSES = np.geomspace(1, 40, 16)
_BLOCK = 2048


@dataclass(frozen=True)
class Kernel:
    centres: Floats
    amounts: Floats  # (centres, width)
    mean: Floats
    decay: float
    classes: int
    sharpness: float = 6.0  # turns fitted indicators into probabilities

    def raw(self, matrix: Floats) -> Floats:
        blocks = range(0, len(matrix), _BLOCK)
        parts = [_likeness(matrix[i : i + _BLOCK], self.centres, self.decay) @ self.amounts for i in blocks]
        return np.vstack(parts) + self.mean

    def linked(self, raw: Floats) -> Floats:
        if self.classes > 2:
            return softmax(self.sharpness * raw, axis=1)
        return expit(self.sharpness * (raw - 0.5)) if self.classes else raw

    def scores(self, matrix: Floats) -> Floats:
        return self.linked(self.raw(matrix))


def _likeness(rows: Floats, centres: Floats, decay: float) -> Floats:
    block = rows @ (centres.T * np.float32(2 * decay))
    block -= np.float32(decay) * (rows * rows).sum(axis=1, keepdims=True)
    block -= np.float32(decay) * (centres * centres).sum(axis=1)
    return np.exp(block.clip(-30, 0, out=block), out=block)  # far smaller values make float32 arithmetic crawl


def _solved(lesson: Lesson, rows: Integers, gamma: float, l2: float) -> Kernel:
    """`gamma` is in units of one over the mean squared distance between two rows."""
    centres, weight = lesson.matrix[rows], lesson.weight[rows] / lesson.weight[rows].mean()
    wanted = Target(lesson.target.values[rows], lesson.target.classes).indicators
    mean, decay = weight @ wanted / len(rows), gamma / (2 * float(centres.var(axis=0).sum()) or 1.0)
    gram = _likeness(centres, centres, decay)
    gram[np.diag_indices_from(gram)] += l2 / weight + 1e-6 * len(rows)  # at least what rounding can take away
    scale = float(np.abs(wanted - mean).max()) or 1.0
    factor = cho_factor(gram.T, overwrite_a=True, check_finite=False)
    amounts = cho_solve(factor, ((wanted - mean) / scale).astype(np.float32), check_finite=False)
    return Kernel(centres, amounts * np.float32(scale), mean, decay, lesson.target.classes)


def fit_kernel(lesson: Lesson, given: Mapping[str, Any], effort: Effort) -> Taught:
    """It learns from `centres` rows at most. The other settings are chosen on the folds, with fewer."""
    gammas, penalties = (
        [given[name]] if name in given else all_ for name, all_ in (("gamma", _GAMMAS), ("l2", _PENALTIES))
    )
    best, sharpness = (gammas[len(gammas) // 3], penalties[len(penalties) // 2]), 6.0
    if lesson.fold.max() >= 0:
        learnt = [learn[:_CHOOSE_ON] for learn, _ in lesson.splits()]
        wanted, tried = lesson.target.indicators[lesson.fold >= 0], {}

        def misfit(gamma: float, l2: float) -> float:
            if (gamma, l2) not in tried:
                tried[gamma, l2] = lesson.held_out([_solved(lesson, rows, gamma, l2).raw for rows in learnt])
            return float(lesson.weight[lesson.fold >= 0] @ ((tried[gamma, l2] - wanted) ** 2).sum(axis=1))

        gamma = min(gammas, key=lambda gamma: misfit(gamma, best[1]))
        best = gamma, min(penalties, key=lambda l2: misfit(gamma, l2))
        link = _solved(lesson, learnt[0][:2], *best)
        sharpness = min(_SHARPNESSES, key=lambda s: lesson.loss(replace(link, sharpness=s).linked(tried[best])))
    most = given.get("centres", 6000)
    kernel = _solved(lesson, np.arange(min(most, len(lesson.weight))), *best)
    return Taught(
        replace(kernel, sharpness=float(sharpness)), chosen={"gamma": best[0], "l2": best[1], "centres": most}
    )


_SETTINGS = {"gamma": Setting(float, 1e-3, 1e3), "l2": Setting(float, 0.01), "centres": Setting(int, 2, 20_000)}
MODEL = Model("dense", fit_kernel, _SETTINGS)
