"""A user's own estimator, with scikit-learn's `fit` and `predict`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from headway.data.arrays import Floats
from headway.data.errors import InputError
from headway.data.signatures import parameters_of
from headway.data.tasks.base import Target
from headway.models.neural.faults import Training
from headway.systems.learners.base import Effort, Model, Taught
from headway.systems.learning import Lesson


@dataclass(frozen=True)
class Own:
    estimator: Any
    classes: int

    @property
    def is_graded(self) -> bool:
        return not self.classes or hasattr(self.estimator, "predict_proba")

    @property
    def training(self) -> Training | None:
        """Where the estimator is one of our networks."""
        found = getattr(last_step(self.estimator)[1], "training_", None)
        return found if isinstance(found, Training) else None

    def scores(self, matrix: Any) -> Floats:
        with _blaming("predict"):
            if self.classes and self.is_graded:
                proba = np.asarray(self.estimator.predict_proba(matrix), dtype=float)
                scores = proba.reshape(matrix.shape[0], self.classes)[:, int(self.classes == 2) :]
            else:
                values = np.asarray(self.estimator.predict(matrix), dtype=float).reshape(matrix.shape[0])
                if self.classes and not np.isin(values, np.arange(self.classes)).all():
                    raise ValueError("it answers with numbers that are no classes; is it a regressor?")
                scores = Target(values, self.classes).indicators.astype(float)
            if not np.isfinite(scores).all():
                raise ValueError("some of its answers are NaN or infinite")
        return scores


@contextmanager
def _blaming(step: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise InputError(f"Your estimator failed to {step}: {type(error).__name__}: {error}") from error


def make_estimator(factory: Callable[..., Any], settings: Mapping[str, Any]) -> Any:
    """Settings go to the factory if it has parameters of those names, and else to the estimator's `set_params`."""
    with _blaming("be made"):
        parameters = parameters_of(factory)
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        direct = {name: value for name, value in settings.items() if takes_any or name in parameters}
        estimator = factory(**direct)
        if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
            raise TypeError(f"the factory returned {type(estimator).__name__}, which lacks fit or predict")
        if rest := {name: value for name, value in settings.items() if name not in direct}:
            estimator.set_params(**rest)
    return estimator


def last_step(estimator: Any) -> tuple[str, Any]:
    """Return the model at the end of a pipeline, and the prefix of its parameters."""
    if not isinstance(steps := getattr(estimator, "steps", None), list):
        return "", estimator
    prefix, model = last_step(steps[-1][1])
    return f"{steps[-1][0]}__{prefix}", model


def fit_own(lesson: Lesson, given: Mapping[str, Any], effort: Effort) -> Taught:
    assert effort.factory is not None
    estimator, classes = make_estimator(effort.factory, given), lesson.target.classes
    matrix, labels = lesson.matrix, lesson.target.values.astype(int if classes else float)
    with _blaming("fit"):
        known = estimator.get_params() if hasattr(estimator, "get_params") else {}
        if seeds := [name for name, value in known.items() if name.endswith("random_state") and value is None]:
            estimator.set_params(**dict.fromkeys(seeds, effort.seed))
        (prefix, model), options = last_step(estimator), dict[str, Any]()
        if np.ptp(lesson.weight) > 0 and "sample_weight" in parameters_of(model.fit):
            options[f"{prefix}sample_weight"] = lesson.weight / lesson.weight.mean()
        elif np.ptp(lesson.weight) > 0:  # repeat the rows in proportion instead, and keep one of every class
            copies = np.diff(np.round(np.cumsum(lesson.weight) / lesson.weight.mean()), prepend=0).astype(int)
            firsts = np.unique(labels, return_index=True)[1] if classes else 0
            copies[firsts] = np.maximum(copies[firsts], 1)
            rows = np.repeat(np.arange(len(labels)), copies)
            matrix, labels = matrix[rows], labels[rows]
        if known.get("early_stopping_rounds") and model is estimator:  # LightGBM and XGBoost need rows to stop on
            held = np.arange(len(labels)) % 8 == 7
            options = {name: weight[~held] for name, weight in options.items()}
            options |= {"eval_set": [(matrix[np.flatnonzero(held)], labels[held])]}
            matrix, labels = matrix[np.flatnonzero(~held)], labels[~held]
        estimator.fit(matrix, labels, **options)
    learner = Own(estimator, classes)
    return Taught(learner, chosen={"training": learner.training.state} if learner.training else {})


MODEL = Model("dense", fit_own, None)
