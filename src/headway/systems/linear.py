"""Linear models in closed form: ridge regression, and shrunk discriminant analysis for classes.

They cover what trees learn badly: few rows, many classes, and wide, smooth inputs such as embeddings.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
lazy from scipy.linalg import cho_factor, cho_solve
lazy from scipy.sparse import csr_array
lazy from scipy.special import softmax

from headway.data.arrays import Floats, Integers, sums
from headway.systems.learning import Fit, Lesson, shares

_LEVELS = 24  # of a category that get a column each
_SHRINKAGES = (0.001, 0.03, 0.3, 3.0)
_COOLINGS = (1.0, 0.6, 0.3)
# The dimensions of an embedding say much the same many times over.
_EMBEDDED_SHRINKAGES, _EMBEDDED_COOLINGS = (0.1, 1.0, 10.0), (1.0, 0.5, 0.25, 0.12, 0.06, 0.03)
_MOST_ROWS = 30_000


@dataclass(frozen=True)
class _Design:
    """Standardised numbers, and an indicator for each common category."""

    source: Integers  # the matrix column of each design column
    level: Floats  # the code that it indicates; NaN for a number
    mean: Floats
    spread: Floats

    @staticmethod
    def fit(matrix: Floats, sizes: Sequence[int]) -> _Design:
        pairs = [(j, level) for j, size in enumerate(sizes) for level in range(min(size, _LEVELS)) or [np.nan]]
        source, level = np.array([j for j, _ in pairs]), np.array([level for _, level in pairs], dtype=float)
        raw = _expand(matrix, source, level)
        known = np.isfinite(raw)
        count = known.sum(axis=0).clip(1)
        mean = raw.sum(axis=0, where=known) / count
        spread = np.where(np.isnan(level), np.sqrt(((raw - mean) ** 2).sum(axis=0, where=known) / count), 0.5)
        return _Design(source, level, mean, np.where(spread > 0, spread, 1))

    def __call__(self, matrix: Floats) -> Floats:
        design = _expand(matrix, self.source, self.level)
        design -= self.mean
        design /= self.spread
        design[np.isnan(design)] = 0
        return design.clip(-10, 10, out=design)


def _expand(matrix: Floats, source: Integers, level: Floats) -> Floats:
    columns = matrix.take(source, axis=1)
    return np.where(np.isnan(level), columns, columns == level.astype(columns.dtype)).astype(float)


def fit_linear(lesson: Lesson, embedded: bool = False) -> Fit:
    """Fit every fold at a few strengths of shrinkage, and keep the strength that does best on the folds."""
    design = _Design.fit(lesson.matrix[:5000], lesson.sizes)
    classes, values = lesson.target.classes, lesson.target.values
    shrinkages, coolings = (_EMBEDDED_SHRINKAGES, _EMBEDDED_COOLINGS) if embedded else (_SHRINKAGES, _COOLINGS)
    by_fold, priors = [], []
    for learn, _ in lesson.splits():
        learn = learn[:_MOST_ROWS]
        weight = lesson.weight[learn] / lesson.weight[learn].sum()
        solve = partial(_discriminants, classes) if classes else _ridges
        by_fold.append(solve(design(lesson.matrix[learn]), values[learn], weight, shrinkages))
        # Cooled as far as that, the shares of the classes would be lost, so they are kept out of it.
        priors.append(np.log(_shares(classes, values[learn], weight)) if embedded and classes else 0)

    def scores(slopes: Floats, offsets: Floats, inputs: Floats) -> Floats:
        raw = inputs @ slopes + offsets
        return softmax(raw, axis=1)[:, -lesson.width :] if classes else raw

    fold = lesson.fold[lesson.fold >= 0]
    held = design(lesson.matrix[lesson.fold >= 0])

    def loss(solutions: Sequence[tuple[Floats, Floats]]) -> float:
        result = np.empty((len(fold), lesson.width))
        for k, solution in enumerate(solutions):
            result[fold == k] = scores(*solution, held[fold == k])
        return lesson.loss(result)

    # Discriminants are often too sure of themselves, so cooler versions compete as well.
    candidates = [
        [(s * c, o * c + prior * (1 - c)) for (s, o), prior in zip(folds, priors, strict=True)]
        for folds in zip(*by_fold, strict=True)
        for c in (coolings if classes else [1.0])
    ]
    best = min(candidates, key=loss)

    def predict(solution: tuple[Floats, Floats], matrix: Floats) -> Floats:
        return scores(*solution, design(matrix))

    slopes = best[0][0]
    strength = (slopes.var(axis=1) if classes else slopes[:, 0] ** 2) * held.var(axis=0)
    return Fit([partial(predict, solution) for solution in best], shares(sums(design.source, strength)))


def _solutions(covariance: Floats, moments: Floats, shrinkages: Sequence[float]) -> list[Floats]:
    shrunk = (covariance + np.diag(np.full(len(covariance), s)) for s in shrinkages)
    return [cho_solve(cho_factor(one.T, overwrite_a=True, check_finite=False), moments) for one in shrunk]


def _ridges(inputs: Floats, values: Floats, weight: Floats, shrinkages: Sequence[float]) -> list[tuple[Floats, Floats]]:
    centre, mean = weight @ inputs, weight @ values
    weighted = (inputs - centre).T * weight
    slopes = _solutions(weighted @ (inputs - centre), weighted @ (values - mean)[:, None], shrinkages)
    return [(slope, mean - centre @ slope) for slope in slopes]


def _shares(classes: int, values: Floats, weight: Floats) -> Floats:
    return sums(values.astype(int), weight, classes).clip(1e-30)


def _discriminants(
    classes: int, inputs: Floats, values: Floats, weight: Floats, shrinkages: Sequence[float]
) -> list[tuple[Floats, Floats]]:
    codes = values.astype(int)
    prior = _shares(classes, values, weight)
    means = (csr_array((weight, (codes, np.arange(len(codes)))), (classes, len(codes))) @ inputs).T / prior
    within = (inputs - means.T[codes]) * np.sqrt(weight)[:, None]
    slopes = _solutions(within.T @ within, means, shrinkages)
    return [(slope, np.log(prior) - (means * slope).sum(axis=0) / 2) for slope in slopes]
