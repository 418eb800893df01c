"""Other models, other features, and many models in the place of one."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from headway.remedies.situation import Knob, Situation
from headway.systems.recipe import Recipe

_BAG = 6
_WIDE = 40  # columns
_MOST_CLASSES = 400  # the time of trees grows with the classes, and a try would not end in any usual budget


def other_model(
    situation: Situation, text: str, model: str, settings: dict[str, Any], work: float = 1.0, /, **steps: Any
) -> Iterator[Knob]:
    """The steps on the rows carry over to the other model."""
    now = situation.recipe
    recipe = Recipe(model, settings, now.steps, now.seed).stepping(features=None, early_stopping=None).stepping(**steps)
    suits_trees = not situation.is_all_embedded and situation.classes <= _MOST_CLASSES
    if not suits_trees and model in ("trees", "forest") and now.model not in ("trees", "forest"):
        return
    if recipe != now and (situation.may_change_model or model == now.model):
        yield Knob(text, text, recipe, work)


def boosted_trees(situation: Situation) -> Iterator[Knob]:
    """The diagnosis's own challenger is of this family, so it is the one most likely to reach the floor."""
    is_sized = situation.recipe.settings.keys() & {"n_estimators", "max_depth", "num_leaves"}
    if situation.recipe.model != "trees" or is_sized:
        yield from other_model(situation, "boosted trees, sized for the data", "trees", {})


def constant(situation: Situation) -> Iterator[Knob]:
    """Where the model does no better than the average label."""
    course = situation.course
    assert course.scorer is not None
    if (
        course.scorer.metric.read_loss is None
        and course.scorer.value_or_best(course.task.constant(course.dev.with_features(()))) <= situation.loss
    ):
        yield from other_model(situation, "a constant answer", "constant", {})


def other_families(situation: Situation) -> Iterator[Knob]:
    numbers, columns = situation.numbers, situation.course.dev.features.width
    forest = list(
        other_model(situation, "a forest of random splits", "forest", {"extra_trees": True, "n_estimators": 120})
    )
    scale = {"features": "one scale"} if numbers > _WIDE or (numbers == columns and _has_one_scale(situation)) else {}
    kernel = list(other_model(situation, "a kernel model", "kernel", {}, **scale))
    yield from [*kernel, *forest] if numbers >= 0.8 * columns and situation.classes else [*forest, *kernel]
    yield from other_model(situation, "a linear model", "linear", {})


def calm_forest(situation: Situation) -> Iterator[Knob]:
    settings = {"extra_trees": True, "n_estimators": 120, "min_samples_leaf": 3}
    if situation.classes:
        yield from other_model(situation, "a forest whose leaves average wrong labels away", "forest", settings)


def _has_one_scale(situation: Situation) -> bool:
    spans = [np.ptp(cells.drop_nulls().to_numpy()) for cells in situation.course.dev.features if cells.n_unique() > 2]
    return bool(len(spans) > 7 and max(spans) < 2 * np.quantile(spans, 0.25))


def other_trees(situation: Situation) -> Iterator[Knob]:
    """Settings of boosted trees that are often good, and err in different ways."""
    shallow = {"num_leaves": 10, "colsample_bytree": 0.5, "min_child_samples": 5, "max_bin": 1023}
    deep = {"num_leaves": 90, "learning_rate": 0.04, "colsample_bytree": 0.6, "subsample": 0.8, "min_child_samples": 8}
    random = {"num_leaves": 48, "extra_trees": True, "min_child_samples": 4}
    yield from other_model(situation, "shallow boosted trees", "trees", shallow)
    yield from other_model(situation, "deep boosted trees, on samples", "trees", deep, 2.5)
    yield from other_model(situation, "boosted trees with random splits", "trees", random, 2)
    yield from other_model(situation, "a random forest", "forest", {})


def better_features(situation: Situation) -> Iterator[Knob]:
    if situation.recipe.takes_frame:
        return
    if 2 <= situation.numbers <= _WIDE:
        yield from situation.stepped("pairs", "ratios, products and differences of columns", 2.5, features="pairs")
    if situation.numbers > 7 and situation.recipe.model not in ("trees", "forest"):
        manner = None if situation.recipe.steps.get("features") == "one scale" else "one scale"
        yield from situation.stepped("scale", f"{manner or 'its own scale'} for every number", features=manner)


def bagging(situation: Situation) -> Iterator[Knob]:
    """For a model that is not an ensemble already."""
    if (
        not situation.parameters.keys() & {"n_estimators", "learning_rate", "l2", "C"}
        and situation.family != "constant"
    ):
        members = [
            replace(situation.recipe.stepping(subsample=0.6), seed=situation.recipe.seed + i) for i in range(_BAG)
        ]
        yield Knob("bagging", f"an ensemble of {_BAG}, each on a sample", Recipe("ensemble", blend=tuple(members)), 0.6)
