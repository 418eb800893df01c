"""Logistic and least-squares regression, dense or sparse, with L2 and L1 penalties."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from scipy.optimize import Bounds, minimize
lazy from scipy.special import expit, softmax

from headway.data.arrays import Floats, Integers
from headway.systems.learners.base import Effort, Model, Setting, Taught
from headway.systems.learning import Lesson

_PATH = (1000.0, 100.0, 10.0, 1.0, 0.1, 0.01)
_MOST_TO_CHOOSE_ON = 30_000  # rows
_MANY_CLASSES = 120
_BLOCK = 100_000  # scores that are worked on at one time, so that they stay in the cache


@dataclass(frozen=True)
class Linear:
    slopes: Floats  # (columns, width)
    offsets: Floats
    classes: int

    def raw(self, matrix: Any) -> Floats:
        return np.asarray(matrix @ self.slopes + self.offsets, dtype=float)

    def scores(self, matrix: Any) -> Floats:
        return linked(self.raw(matrix), self.classes)


def linked(raw: Floats, classes: int) -> Floats:
    return softmax(raw, axis=1) if classes > 2 else expit(raw) if classes else raw


def fit_linear_model(lesson: Lesson, given: Mapping[str, Any], effort: Effort) -> Taught:
    """Unless `l2` is given, weaken it while that helps on the folds."""
    l2, loss, start = given.get("l2"), float("inf"), None
    if l2 is None and lesson.fold.max() >= 0:
        l2, loss, folds = choose_penalty(lesson)
        start = folds[0]
    l2 = 1.0 if l2 is None else l2
    return Taught(solve(lesson, np.arange(len(lesson.weight)), l2, given.get("l1", 0.0), start), loss, {"l2": l2})


def choose_penalty(lesson: Lesson) -> tuple[float, float, list[Linear]]:
    """Return the best penalty, its loss, and its model for each fold."""
    learnt = [learn[:_MOST_TO_CHOOSE_ON] for learn, _ in lesson.splits()]
    tried: list[tuple[float, float, list[Linear]]] = []
    for l2 in _PATH[1 if lesson.width > 1 else 0 :]:
        models = [solve(lesson, rows, l2, 0.0, tried[-1][2][k] if tried else None) for k, rows in enumerate(learnt)]
        loss = lesson.loss(lesson.held_out([model.scores for model in models]))
        if tried and loss > tried[-1][1] and (l2 < 10 or loss > 1.01 * tried[-1][1]):
            break
        tried.append((l2, loss, models))
        if len(tried) > 1 and l2 <= 1 and loss > 0.97 * tried[-2][1]:
            break
    return min(tried, key=lambda one: one[1])


def solve(lesson: Lesson, rows: Integers, l2: float, l1: float, start: Linear | None) -> Linear:
    """Minimise the summed loss + `l2` / 2 * |slopes|² + `l1` * |slopes|. Numbers are standardised for it."""
    problem = (_OfClasses if lesson.width > 1 else _OfOneScore)(lesson, rows, l2)
    point = np.zeros(problem.shape)
    if start is not None:
        point = np.vstack([start.slopes, start.offsets - problem.centre]) / problem.spread
    if not l1 and lesson.width > _MANY_CLASSES and 4 * problem.shape[0] < len(rows):
        point = _from_class_means(problem, point)
    elif not l1:
        scale = float(np.linalg.norm(problem.cost(np.zeros(point.size))[1])) or 1.0
        options = {"gtol": 3e-4 * scale, "maxiter": 60, "initial_trust_radius": 5.0}
        point = minimize(
            problem.cost, point.ravel(), jac=True, hessp=problem.bend, method="trust-ncg", options=options
        ).x
    else:  # as a positive and a negative part, in which the penalty is smooth
        price = np.vstack([np.full((problem.shape[0] - 1, problem.shape[1]), l1), np.zeros(problem.shape[1])]).ravel()

        def cost(parts: Floats) -> tuple[float, Floats]:
            up, down = parts.reshape(2, -1)
            value, slope = problem.cost(up - down)
            return value + float(price @ (up + down)), np.concatenate([price + slope, price - slope])

        parts = np.concatenate([point.ravel().clip(0), (-point.ravel()).clip(0)])
        found = minimize(cost, parts, jac=True, method="L-BFGS-B", bounds=Bounds(0), options={"maxiter": 300})
        point = np.subtract(*found.x.reshape(2, -1))
    point = point.reshape(problem.shape) * problem.spread
    return Linear(point[:-1].astype(np.float32), point[-1] + problem.centre, lesson.target.classes)


def _from_class_means(problem: _Problem, start: Floats) -> Floats:
    """L-BFGS, with each class's offset taken at the mean of its rows, which frees it from the slopes.

    With many classes that takes a third of Newton's passes. Its history is too large where the columns are many too.
    """
    members = problem.wanted[:, None] == np.arange(problem.classes)
    means = problem.matrix.T @ members.astype(np.float32) / members.sum(axis=0).clip(1)

    def moved(point: Floats, sign: int) -> Floats:
        weights = point.reshape(problem.shape)
        return np.concatenate([weights[:-1].ravel(), weights[-1] + sign * (means * weights[:-1]).sum(axis=0)])

    def cost(point: Floats) -> tuple[float, Floats]:
        value, flat = problem.cost(moved(point, -1))
        slope = flat.reshape(problem.shape)
        slope[:-1] -= means * slope[-1]
        return value, flat

    options = {"ftol": 2e-4, "maxcor": 5, "maxiter": 200}
    return moved(minimize(cost, moved(start, 1), jac=True, method="L-BFGS-B", options=options).x, -1)


class _Problem(ABC):
    """The objective and its curvature. A point is the slopes with the offsets below them, flattened."""

    centre, spread = 0.0, 1.0  # that were taken out of the labels

    def __init__(self, lesson: Lesson, rows: Integers, l2: float) -> None:
        self.matrix = lesson.matrix if len(rows) == len(lesson.weight) else lesson.matrix[rows]
        self.classes, self.l2, self.shape = lesson.target.classes, l2, (lesson.matrix.shape[1] + 1, lesson.width)
        self.weight = (lesson.weight[rows] / lesson.weight[rows].mean())[:, None]
        self.wanted = lesson.target.values[rows]
        if not self.classes:
            self.centre, self.spread = float(self.wanted.mean()), float(self.wanted.std()) or 1.0
            self.wanted = (self.wanted - self.centre) / self.spread
        self._point: Floats = np.empty(0)  # the latest that was costed, and its scores
        self._scores: Floats = np.empty(0)

    def cost(self, point: Floats) -> tuple[float, Floats]:
        self._point, slopes = point.copy(), point[: -self.shape[1]]
        loss, residual = self._residual(*self._products(point))
        return loss + float(self.l2 * (slopes @ slopes) / 2), self._back(residual, point)

    def bend(self, point: Floats, direction: Floats) -> Floats:
        if not np.array_equal(point, self._point):
            self.cost(point)
        return self._back(self._change(*self._products(direction)), direction)

    @abstractmethod
    def _residual(self, products: Floats, offsets: Floats) -> tuple[float, Floats]:
        """Keep the scores. Return the summed loss, and its slope along each raw score."""

    @abstractmethod
    def _change(self, products: Floats, offsets: Floats) -> Floats:
        """Return how that slope changes when the raw scores move by so much."""

    def _products(self, point: Floats) -> tuple[Floats, Floats]:
        weights = point.reshape(self.shape)
        return self.matrix @ weights[:-1].astype(np.float32), weights[-1]

    def _back(self, residual: Floats, point: Floats) -> Floats:
        slopes = self.matrix.T @ residual.astype(np.float32, copy=False) + self.l2 * point.reshape(self.shape)[:-1]
        return np.concatenate([slopes.ravel(), np.ones(len(residual), residual.dtype) @ residual])


class _OfOneScore(_Problem):
    """Least squares, or two classes."""

    def _residual(self, products: Floats, offsets: Floats) -> tuple[float, Floats]:
        raw, wanted = products + offsets, self.wanted[:, None]
        losses = np.logaddexp(0, raw) - wanted * raw if self.classes else (raw - wanted) ** 2 / 2
        self._scores = linked(raw, self.classes)
        return float((self.weight * losses).sum()), self.weight * (self._scores - wanted)

    def _change(self, products: Floats, offsets: Floats) -> Floats:
        move, chance = products + offsets, self._scores
        return self.weight * (chance * (move - chance * move) if self.classes else move)


class _OfClasses(_Problem):
    """Softmax. Rows by classes may be many millions, so it works in place, in float32, a block at a time."""

    def _residual(self, products: Floats, offsets: Floats) -> tuple[float, Floats]:
        self._scores = self._scores if self._scores.size else np.empty_like(products)
        loss = 0.0
        for rows, raw, weight in self._blocks(products, offsets):
            chance, truth = self._scores[rows], (np.arange(len(raw)), self.wanted[rows].astype(int))
            raw -= raw.max(axis=1, keepdims=True)
            np.exp(np.maximum(raw, -40, out=chance), out=chance)  # smaller ones end up subnormal, and slow
            total = chance.sum(axis=1, keepdims=True)
            loss += float(self.weight[rows, 0] @ (np.log(total[:, 0], dtype=float) - raw[truth]))
            chance /= total
            np.multiply(chance, weight, out=raw)
            raw[truth] -= weight[:, 0]
        return loss, products

    def _change(self, products: Floats, offsets: Floats) -> Floats:
        for rows, move, weight in self._blocks(products, offsets):
            move -= np.einsum("ij,ij->i", self._scores[rows], move)[:, None]
            move *= self._scores[rows]
            move *= weight
        return products

    def _blocks(self, products: Floats, offsets: Floats) -> Iterator[tuple[slice, Floats, Floats]]:
        """Yield some rows, their products with the offsets added in place, and their weights."""
        step, offsets = _BLOCK // len(offsets) + 1, offsets.astype(np.float32)
        for rows in (slice(start, start + step) for start in range(0, len(products), step)):
            yield rows, np.add(products[rows], offsets, out=products[rows]), self.weight[rows].astype(np.float32)


MODEL = Model("sparse", fit_linear_model, {"l2": Setting(float), "l1": Setting(float)})
