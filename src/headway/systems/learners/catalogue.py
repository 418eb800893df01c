"""The models by name."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from headway.data.arrays import Booleans
from headway.data.errors import InputError, listing, shorten
from headway.systems.learners import adversarial, boosted, fine_tune, forest, kernel, linear, mlp, own, svm
from headway.systems.learners.base import Effort, Model, Taught, constant, on_present_classes
from headway.systems.learning import Lesson

MODELS = {
    "trees": boosted.MODEL,
    "linear": linear.MODEL,
    "forest": forest.MODEL,
    "kernel": kernel.MODEL,
    "svm": svm.KERNEL_MODEL,
    "linear-svm": svm.LINEAR_MODEL,
    "mlp": mlp.MODEL,
    "dann": adversarial.MODEL,
    "fine-tune": fine_tune.MODEL,
    "constant": Model("codes", lambda lesson, *_: constant(lesson), {}),
}
ALIASES = {
    "boosted": "trees", "boosted-trees": "trees", "boosting": "trees", "lightgbm": "trees", "gbm": "trees",
    "logistic": "linear", "ridge": "linear", "random-forest": "forest", "svc": "svm",
    "linearsvc": "linear-svm", "network": "mlp", "finetune": "fine-tune",
}  # fmt: skip


def model_named(name: str, settings: Mapping[str, Any]) -> Model:
    if ":" in name:
        return own.MODEL
    if name not in MODELS:
        raise InputError(
            f'"{shorten(name)}" is not a model. Choose auto, {", ".join(MODELS)}, zero-shot, few-shot '
            "or your own module:factory."
        )
    allowed = MODELS[name].settings or {}
    for key, value in settings.items():
        if key not in allowed:
            raise InputError(
                f'The model {name} has no setting "{shorten(key)}". It has {listing(allowed, 30) or "none"}.'
            )
        if not allowed[key].allows(value):
            raise InputError(f"{key} is {shorten(value)}, but must be {allowed[key]}.")
    return MODELS[name]


def teach_all(model: Model, lessons: Sequence[Lesson], settings: Mapping[str, Any], effort: Effort) -> list[Taught]:
    """Return a learner for each lesson, or one for them all where the model can share what it learns."""
    if model.fit_together and len(lessons) > 1 and lessons[0].matrix.shape[1]:
        return [model.fit_together(lessons, settings, effort)]
    return [teach(model, lesson, settings, effort) for lesson in lessons]


def teach(model: Model, lesson: Lesson, settings: Mapping[str, Any], effort: Effort) -> Taught:
    """Spare the model unknown labels, classes with no rows, and lessons with nothing to learn."""
    known: Booleans = ~np.isnan(lesson.target.values)
    if not known.all():
        lesson = lesson.take(np.flatnonzero(known))
    values = lesson.target.values
    # A fold can only judge if the other rows have something to teach.
    if any(not len(judge) or len(np.unique(values[learn])) < 2 for learn, judge in lesson.splits()):
        lesson = replace(lesson, fold=np.full(len(values), -1))
    return on_present_classes(lesson, lambda own: model.fit(own, settings, effort))
