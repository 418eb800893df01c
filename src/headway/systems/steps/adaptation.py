"""Learning from rows like the target's that have no labels: mapping their features onto train's, and self-training."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from headway.data.arrays import Booleans, Floats, Integers, all_classes
from headway.data.tasks.base import Target
from headway.models.transfer.alignment import Affine, align, coral, match_moments
from headway.models.transfer.self_training import self_train
from headway.systems.learners.base import Effort, Model, Taught
from headway.systems.learners.catalogue import teach
from headway.systems.learning import Lesson
from headway.systems.recipe import Recipe

ADVERSARIAL = "dann"
_SAMPLE = 20_000


def adapts(recipe: Recipe) -> bool:
    return recipe.model == ADVERSARIAL or bool(recipe.steps.keys() & {"transport", "self_train"})


def transport_of(way: str, source: Lesson, target: Floats) -> tuple[Affine, Floats | None]:
    """Return the map from the target's rows onto the source's, and the target's class shares if it found them."""
    rows, labels = source.matrix[:_SAMPLE].astype(float), source.target.values[:_SAMPLE]
    target = target[:_SAMPLE].astype(float)
    if way == "coral":
        return coral(target, rows), None
    if not source.target.classes or np.isnan(labels).any() or len(np.unique(labels)) < source.target.classes:
        return match_moments(target, rows), None
    return align(rows, labels.astype(int), target)


def moved(matrix: Floats, transport: Affine | None, where: Booleans | slice = slice(None)) -> Floats:
    if transport is None:
        return matrix
    matrix = matrix.copy()
    matrix[where] = transport(matrix[where])
    return matrix


def self_taught(
    model: Model, lesson: Lesson, settings: Mapping[str, Any], effort: Effort, shares: Floats | None
) -> Taught:
    """The settings are chosen once, on true labels. A guessed label never judges a model."""
    first = teach(model, lesson, settings, effort)
    settings = {name: value for name, value in first.chosen.items() if name in (model.settings or {})} | dict(settings)

    def taught(rows: Floats, labels: Integers, weight: Floats) -> Taught:
        fold = np.r_[lesson.fold, np.full(len(rows) - len(lesson.fold), -1)]
        more = replace(
            lesson, matrix=rows, target=Target(labels * 1.0, lesson.target.classes), weight=weight, fold=fold
        )
        return first if len(rows) == len(lesson.fold) else teach(model, more, settings, effort)

    def fit(rows: Floats, labels: Integers, weight: Floats) -> Callable[[Floats], Floats]:
        learner = taught(rows, labels, weight).learner
        return lambda matrix: all_classes(learner.scores(matrix))

    known = lesson.matrix, lesson.target.values.astype(int)
    guesses = self_train(fit, *known, lesson.unlabelled, lesson.weight, shares)
    last = taught(*guesses.added_to(*known, lesson.weight, lesson.unlabelled))
    return replace(last, loss=first.loss, chosen=first.chosen)
