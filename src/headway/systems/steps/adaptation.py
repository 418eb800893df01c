"""Learning from rows like the target's that have no labels: mapping their features onto train's, and self-training."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from headway.data.arrays import Floats, Integers, all_classes
from headway.data.errors import InputError
from headway.data.rows import Rows
from headway.data.tasks.base import Target
from headway.models.transfer.alignment import Affine, align, coral, match_moments
from headway.models.transfer.self_training import self_train
from headway.systems.features.featuriser import Featuriser
from headway.systems.learners.base import Effort, Model, Taught
from headway.systems.learners.catalogue import teach
from headway.systems.learning import Lesson
from headway.systems.recipe import Recipe
from headway.systems.system import IS_TARGET

ADVERSARIAL = "dann"
_SAMPLE = 20_000


def adapts(recipe: Recipe) -> bool:
    return recipe.model == ADVERSARIAL or bool(recipe.steps.keys() & {"transport", "self_train"})


def moves_source(recipe: Recipe) -> bool:
    """CORAL does better when the model learns in the target's space than when the target is brought to the model."""
    return recipe.steps.get("transport") == "coral"


def _transport_of(recipe: Recipe, source: Lesson, target: Floats) -> tuple[Affine, Floats | None]:
    """Return the map between the source's rows and the target's, and the target's class shares if it found them."""
    rows, labels = source.matrix[:_SAMPLE].astype(float), source.target.values[:_SAMPLE]
    target = target[:_SAMPLE].astype(float)
    if moves_source(recipe):
        return coral(rows, target), None
    if not source.target.classes or np.isnan(labels).any() or len(np.unique(labels)) < source.target.classes:
        return match_moments(target, rows), None
    return align(rows, labels.astype(int), target)


def adapted(
    lessons: list[Lesson], featuriser: Featuriser, rows: Rows, recipe: Recipe, unlabelled: pl.DataFrame | None
) -> tuple[list[Lesson], Affine | None, Floats | None]:
    """Return lessons that have the target's unlabelled rows, in one space with train's if the recipe says so."""
    matrix, transport, shares = lessons[0].matrix, None, None
    is_target = rows.features[IS_TARGET].to_numpy() == 1 if IS_TARGET in rows.features else np.zeros(len(rows), bool)
    extra = matrix[is_target]
    if unlabelled is not None and unlabelled.height:
        extra = featuriser.matrix(unlabelled.with_columns(pl.lit(1.0).alias(IS_TARGET)), unlabelled.height)
    elif "self_train" in recipe.steps or not is_target.any():
        raise InputError(f"{recipe.model} is to learn from rows with no labels here. Give some: --unlabelled FILE.")
    if "transport" in recipe.steps:
        transport, shares = _transport_of(recipe, lessons[0].take(np.flatnonzero(~is_target)), extra)
        matrix, moving = matrix.copy(), is_target != moves_source(recipe)
        matrix[moving] = transport(matrix[moving])
        extra = extra if moves_source(recipe) else transport(extra).astype(np.float32)
    return [replace(lesson, matrix=matrix, unlabelled=extra) for lesson in lessons], transport, shares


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
