"""Logistic and least-squares regression, dense or sparse, with L2 and L1 penalties."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logsumexp, softmax

from headway.data.arrays import Floats, Integers
from headway.systems.learners.base import Effort, Model, Setting, Taught
from headway.systems.learning import Lesson

_PATH = (1000.0, 100.0, 10.0, 1.0, 0.1, 0.01)
_MOST_TO_CHOOSE_ON = 30_000  # rows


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
    from scipy.optimize import Bounds, minimize

    problem = _Problem(lesson, rows, l2)
    point = np.zeros(problem.shape)
    scale = float(np.linalg.norm(problem.cost(point.ravel())[1])) or 1.0
    if start is not None:
        point = np.vstack([start.slopes, start.offsets - problem.centre]) / problem.spread
    if not l1:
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


class _Problem:
    """The objective and its curvature. A point is the slopes with the offsets below them, flattened."""

    def __init__(self, lesson: Lesson, rows: Integers, l2: float) -> None:
        self.matrix = lesson.matrix if len(rows) == len(lesson.weight) else lesson.matrix[rows]
        self.classes, self.l2, self.shape = lesson.target.classes, l2, (lesson.matrix.shape[1] + 1, lesson.width)
        self.weight = (lesson.weight[rows] / lesson.weight[rows].mean())[:, None]
        wanted = lesson.target.indicators[rows]
        self.centre, self.spread = (0.0, 1.0) if self.classes else (float(wanted.mean()), float(wanted.std()) or 1.0)
        self.wanted = (wanted - self.centre) / self.spread
        self._point: Floats = np.empty(0)  # the latest that was costed, and its scores
        self._scores: Floats = np.empty(0)

    def cost(self, point: Floats) -> tuple[float, Floats]:
        raw, slopes = self._raw(point), point[: -self.shape[1]]
        if self.classes:
            total = logsumexp(raw, axis=1, keepdims=True) if self.classes > 2 else np.logaddexp(0, raw)
            losses = total - (self.wanted * raw).sum(axis=1, keepdims=True)
        else:
            losses = (raw - self.wanted) ** 2 / 2
        self._point, self._scores = point.copy(), linked(raw, self.classes)
        value = float((self.weight * losses).sum() + self.l2 * (slopes @ slopes) / 2)
        return value, self._back(self._scores - self.wanted, point)

    def bend(self, point: Floats, direction: Floats) -> Floats:
        if not np.array_equal(point, self._point):
            self.cost(point)
        move, chance = self._raw(direction), self._scores
        if self.classes:
            move = chance * (move - (chance * move).sum(axis=1, keepdims=True))
        return self._back(move, direction)

    def _raw(self, point: Floats) -> Floats:
        weights = point.reshape(self.shape)
        return self.matrix @ weights[:-1].astype(np.float32) + weights[-1]

    def _back(self, residual: Floats, point: Floats) -> Floats:
        weighted = self.weight * residual
        slopes = self.matrix.T @ weighted.astype(np.float32) + self.l2 * point.reshape(self.shape)[:-1]
        return np.concatenate([slopes.ravel(), weighted.sum(axis=0)])


MODEL = Model("sparse", fit_linear_model, {"l2": Setting(float), "l1": Setting(float)})
