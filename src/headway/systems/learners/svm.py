"""Support vector machines on scaled inputs, with their settings chosen, and their margins calibrated, on the folds."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
lazy from sklearn.exceptions import ConvergenceWarning

from headway.data.arrays import Floats, Integers
from headway.data.errors import InputError
from headway.data.features import is_free_text
from headway.models.threads import thread_count
from headway.systems.features.blocks import merged
from headway.systems.learners.base import Effort, Learner, Model, Setting, Taught, on_present_classes
from headway.systems.learners.linear import Linear, linked
from headway.systems.learning import Lesson
from headway.systems.recipe import Recipe
from headway.systems.steps.pooling import Pool, fit_pool
lazy import headway.models
lazy from headway.models.svm.kernel.formulas import formula_of
lazy from headway.models.svm.kernel.machine import Weights, machine_of

_SHARPNESS = 2.0  # from margins to odds, before calibration
_STEP, _MOST_STEPS, _WORTH_A_STEP = 3.0, 4, 0.005  # of the search for a setting: a factor, a count, a share of the loss
Train = Callable[[Lesson, Mapping[str, Any]], Learner]


@dataclass(frozen=True)
class SupportVectors:
    """As `SVC` has them, but with the first class of each pair positive even if there are only two."""

    vectors: Floats
    counts: Integers
    duals: Floats
    intercepts: Floats
    kernel: str
    gamma: float
    coef0: float
    degree: int
    is_rough: bool

    @cached_property
    def _machine(self) -> Any:
        formula = formula_of(self.kernel, self.gamma, self.coef0, self.degree)
        return machine_of(self.vectors, Weights(self.counts, self.duals, self.intercepts), formula, self.is_rough)

    def scores(self, matrix: Floats) -> Floats:
        return self._machine.answers(matrix, self._odds, thread_count(None))

    def _odds(self, decisions: Floats) -> Floats:
        """A class's margin is the least that it has over any other."""
        classes = len(self.counts)
        margins = np.full((classes, decisions.shape[1]), np.inf)
        for k, own in enumerate(np.split(decisions, np.cumsum(np.arange(classes - 1, 1, -1)))):  # against later classes
            margins[k] = np.minimum(margins[k], own.min(axis=0))
            np.minimum(margins[k + 1 :], -own, out=margins[k + 1 :])
        return linked(_SHARPNESS * margins[int(classes == 2) :].T, classes)


@dataclass(frozen=True)
class Calibrated:
    learner: Learner
    pool: Pool

    def scores(self, matrix: Any) -> Floats:
        return self.pool([self.learner.scores(matrix)])


def suited(recipe: Recipe, features: pl.DataFrame) -> Recipe:
    """Free text is wide and sparse, and so goes to the linear SVM, unless a setting asks for a kernel."""
    is_plain = recipe.model == "svm" and recipe.settings.keys() <= {"C"}
    return replace(recipe, model="linear-svm") if is_plain and any(map(is_free_text, features)) else recipe


def _fitted(name: str, lesson: Lesson, settings: Mapping[str, Any], effort: Effort) -> Any:
    if not lesson.target.classes:
        raise InputError("An SVM tells classes apart, but this label is a number. Use --model kernel or linear.")
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # dev judges it all the same
        estimator = getattr(headway.models, name)(**settings, n_jobs=effort.threads)
        return estimator.fit(
            merged(lesson.matrix), lesson.target.values.astype(int), lesson.weight / lesson.weight.mean()
        )


def fit_svm(lesson: Lesson, given: Mapping[str, Any], effort: Effort) -> Taught:
    def train(part: Lesson, settings: Mapping[str, Any]) -> Learner:
        svc = _fitted("SVC", part, settings, effort)
        weights = svc.pair_weights()
        return SupportVectors(
            svc.support_vectors_.astype(np.float32), svc.n_support_, weights.duals, weights.intercepts[:, 0],
            svc.kernel, float(svc.gamma), float(svc.coef0), svc.degree, svc.dtype_ == np.float32,
        )  # fmt: skip

    kernel, spread = given.get("kernel", "rbf"), float(lesson.matrix[:10_000].var(axis=0).sum()) or 1.0
    start = {"C": 3.0} | (
        {} if kernel == "linear" else {"gamma": _rounded((0.1 if kernel == "sigmoid" else 1) / spread)}
    )
    return _tuned(lesson, train, start, given, 4000)


def fit_linear_svm(lesson: Lesson, given: Mapping[str, Any], effort: Effort) -> Taught:
    def train(part: Lesson, settings: Mapping[str, Any]) -> Learner:
        svc = _fitted("LinearSVC", part, {"tol": 1e-3, **settings}, effort)
        return Linear((_SHARPNESS * svc.coef_.T).astype(np.float32), _SHARPNESS * svc.intercept_, len(svc.classes_))

    return _tuned(lesson, train, {"C": 0.1}, given, 30_000)


def _tuned(lesson: Lesson, train: Train, start: dict[str, float], given: Mapping[str, Any], most_rows: int) -> Taught:
    """Turn each setting that is not given up, or else down, while that helps. Then train on all the rows."""
    settings = start | dict(given)
    if lesson.fold.max() < 0 or not lesson.target.classes:
        return Taught(train(lesson, settings), chosen=settings)
    parts, held = [lesson.take(learn[:most_rows]) for learn, _ in lesson.splits()], lesson.fold >= 0

    def judged(settings: Mapping[str, Any]) -> tuple[float, Pool]:
        taught = [on_present_classes(part, lambda own: Taught(train(own, settings))) for part in parts]
        scores = lesson.held_out([one.learner.scores for one in taught])
        pool = fit_pool([scores], lesson.target.indicators[held], lesson.weight[held], lesson.target.classes, True)
        return lesson.loss(pool([scores])), pool

    loss, pool = judged(settings)
    for name in reversed([name for name in start if name not in given]):
        first = settings
        for factor in (_STEP, 1 / _STEP):
            for _ in range(_MOST_STEPS):
                turned = settings | {name: _rounded(settings[name] * factor)}
                if (found := judged(turned))[0] > (1 - _WORTH_A_STEP) * loss:
                    break
                settings, (loss, pool) = turned, found
            if settings is not first:
                break
    learner = train(lesson, settings)
    return Taught(Calibrated(learner, pool) if pool.weights[0] > 0 else learner, loss, settings)


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")


_C = Setting(float, 1e-6, 1e6)
KERNEL_MODEL = Model("dense", fit_svm, {
    "C": _C, "kernel": Setting(str, choices=("rbf", "linear", "poly", "sigmoid")), "gamma": Setting(float, 1e-9, 1e6),
    "degree": Setting(int, 1, 8), "coef0": Setting(float, -100, 100),
})  # fmt: skip
LINEAR_MODEL = Model("sparse", fit_linear_svm, {
    "C": _C, "loss": Setting(str, choices=("squared_hinge", "hinge", "logistic")),
    "penalty": Setting(str, choices=("l2", "l1")),
})  # fmt: skip
