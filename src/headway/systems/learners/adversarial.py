"""A network whose features do not tell train's rows from the target's. It is stored as a plain one."""

from collections.abc import Mapping
from typing import Any

from headway.data.errors import InputError
from headway.models.neural.design import RULES
from headway.models.neural.extra import has_torch, needs_torch
from headway.systems.learners.base import Effort, Model, Setting, Taught
from headway.systems.learners.mlp import from_module
from headway.systems.learning import Lesson
lazy from headway.models.transfer.dann import DANN


def fit_dann(lesson: Lesson, given: Mapping[str, Any], effort: Effort) -> Taught:
    if not has_torch():
        raise InputError(needs_torch("The model dann"))
    if not lesson.target.classes:
        raise InputError("dann tells classes apart, but this label is a number. Use --model mlp.")
    labels, weight = lesson.target.values.astype(int), lesson.weight / lesson.weight.mean()
    model = DANN(**given, random_state=effort.seed).fit(lesson.matrix, labels, weight, X_target=lesson.unlabelled)
    return Taught(from_module(model.module_, lesson.target.classes), chosen={"strength": model.strength})


MODEL = Model("dense", fit_dann, {
    "hidden_layer_sizes": RULES["hidden_layer_sizes"], "strength": Setting(float, 0, 100), "epochs": Setting(int, 1),
})  # fmt: skip
