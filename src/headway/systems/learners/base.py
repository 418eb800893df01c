"""What every learner is given, and what it hands back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import polars as pl

from headway.data.arrays import Floats, Integers, all_classes
from headway.data.tasks.base import Target
from headway.models.settings import Rule
from headway.systems.learning import Lesson

if TYPE_CHECKING:  # it loads the readers of images and sounds, which a table's diagnosis does not need
    from headway.systems.senses.backbones import Backbone


class Learner(Protocol):
    def scores(self, matrix: Any) -> Floats:
        """Return (rows, width): probabilities, of the second class alone if there are two; or values."""


@dataclass(frozen=True)
class Taught:
    learner: Learner
    loss: float = float("inf")  # on the lesson's folds, if it used them to choose a setting
    chosen: Mapping[str, Any] = field(default_factory=dict)  # the settings that it chose


@dataclass(frozen=True)
class Effort:
    seed: int
    threads: int
    factory: Callable[..., Any] | None = None  # of a user's own estimator
    backbones: Mapping[str, "Backbone"] = field(default_factory=dict)  # by column
    unlabelled: pl.DataFrame | None = None  # the features of rows like the target's


@dataclass(frozen=True)
class Setting:
    """The values that a setting may take."""

    kind: type
    least: float = 0
    most: float = float("inf")
    choices: tuple[str, ...] = ()

    def allows(self, value: Any) -> bool:
        if self.choices:
            return value in self.choices
        if self.kind is bool or isinstance(value, bool):
            return self.kind is bool and isinstance(value, bool)
        is_number = isinstance(value, int) or (self.kind is float and isinstance(value, float))
        return is_number and self.least <= value <= self.most and value < float("inf")

    def __str__(self) -> str:
        if self.choices:
            return " or ".join(self.choices)
        upper = f" to {self.most:,g}" if self.most < float("inf") else " up"
        number = "a whole number" if self.kind is int else "a number"
        return "true or false" if self.kind is bool else f"{number} from {self.least:g}{upper}"


@dataclass(frozen=True)
class Model:
    view: str  # the matrix that it takes: one of those in `Featuriser`
    fit: Callable[[Lesson, Mapping[str, Any], Effort], Taught]
    settings: Mapping[str, Setting | Rule] | None  # None where the estimator checks them itself
    fit_together: Callable[[Sequence[Lesson], Mapping[str, Any], Effort], Taught] | None = None  # of several targets


@dataclass(frozen=True)
class Constant:
    answer: Floats  # (width,)

    def scores(self, matrix: Any) -> Floats:
        return np.tile(self.answer, (matrix.shape[0], 1))


@dataclass(frozen=True)
class Widened:
    """A learner of the classes that training had, answering for all of them."""

    learner: Learner
    present: Integers
    classes: int

    def scores(self, matrix: Any) -> Floats:
        own, scores = self.learner.scores(matrix), np.zeros((matrix.shape[0], self.classes))
        scores[:, self.present] = all_classes(own)
        return scores


def constant(lesson: Lesson) -> Taught:
    return Taught(Constant(lesson.weight @ lesson.target.indicators / lesson.weight.sum()))


def on_present_classes(lesson: Lesson, fit: Callable[[Lesson], Taught]) -> Taught:
    """Spare `fit` classes with no rows, and lessons with nothing to learn."""
    classes, (present, codes) = lesson.target.classes, np.unique(lesson.target.values, return_inverse=True)
    if len(present) < 2 or not lesson.matrix.shape[1]:
        return constant(lesson)
    if not classes or len(present) == classes:
        return fit(lesson)
    taught = fit(replace(lesson, target=Target(codes.astype(float), len(present))))
    return replace(taught, learner=Widened(taught.learner, present.astype(np.int64), classes))
