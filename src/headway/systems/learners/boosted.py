"""Boosted trees, by LightGBM."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from headway.data.arrays import Floats
from headway.systems.imports import load_lightgbm
from headway.systems.learners.base import Effort, Model, Setting, Taught
from headway.systems.learning import Lesson
from headway.systems.screening import MOST_COLUMNS, blanked
from headway.systems.trees import stopped_early, tree_data, tree_settings
lazy from headway.systems.learners.boosted_walk import Flat

_LARGE = 100_000  # rows: the few that are held out are not missed, so there is no second fit
_SMALL = 30_000  # rows, up to which a second size of tree may be tried
_MOST_ROUNDS = 2000
_SOON, _FEW_LEAVES = 8, 6  # rounds times the rate
_MANY_ROWS, _MUCH_WORK = 50_000, 20_000_000  # at one time; and rows by trees so far


@dataclass(frozen=True)
class Boosted:
    text: bytes  # LightGBM's own model format
    centre: float
    scale: float

    @cached_property
    def _booster(self) -> Any:
        return load_lightgbm().Booster(model_str=self.text.decode())

    @cached_property
    def _flat(self) -> Any:
        return Flat.of(self._booster.dump_model())

    def scores(self, matrix: Floats) -> Floats:
        # Laying the trees flat takes a second or so, which only very many rows repay.
        vars(self)["_work"] = work = vars(self).get("_work", 0) + len(matrix) * self._booster.num_trees()
        if len(matrix) >= _MANY_ROWS and work > _MUCH_WORK:
            return self._flat.scores(matrix) * self.scale + self.centre
        threads = 0 if len(matrix) > 1000 else 1
        return self._booster.predict(matrix, num_threads=threads).reshape(len(matrix), -1) * self.scale + self.centre

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


def fit_boosted(lesson: Lesson, given: Mapping[str, Any], effort: Effort) -> Taught:
    """Unless the rounds are given, find them on the folds, and then learn from every row."""
    lesson, rows = blanked(lesson), len(lesson.weight)
    rate = 0.15 if rows > _LARGE else 0.1 if lesson.width > 1 else 0.07
    settings = tree_settings(lesson, 63 if rows > _LARGE else 31, rate) | {"seed": effort.seed, "subsample_freq": 1}
    settings |= {_NATIVE.get(name, name): value for name, value in given.items() if name != "n_estimators"}
    settings["num_threads"] = effort.threads if rows * lesson.matrix.shape[1] * lesson.width > 200_000 else 1
    data, centre, scale = tree_data(lesson, settings)

    def judged(settings: dict[str, Any]) -> tuple[float, int, list[Boosted], dict[str, Any]]:
        patience = int(np.clip(2 / settings["learning_rate"], 8, 60)) // (2 if lesson.width > 1 else 1)
        boosters, rounds = stopped_early(lesson, settings, data, 300 if rows > _LARGE else _MOST_ROUNDS, patience)
        folds = [Boosted(b.model_to_string(num_iteration=rounds).encode(), centre, scale) for b in boosters]
        return lesson.loss(lesson.held_out([fold.scores for fold in folds])), rounds, folds, settings

    rounds, loss, booster = given.get("n_estimators"), float("inf"), None
    if rounds is None and lesson.fold.max() >= 0:
        tried = [judged(settings)]
        # Trees that stop helping this soon are fitting noise, which small ones do less.
        is_cheap = rows <= _SMALL and np.count_nonzero(lesson.matrix.any(axis=0)) <= MOST_COLUMNS
        if is_cheap and "num_leaves" not in given and tried[0][1] * settings["learning_rate"] < _SOON:
            tried.append(judged(settings | {"num_leaves": _FEW_LEAVES}))
        loss, rounds, folds, settings = min(tried, key=lambda one: one[0])
        booster = folds[0] if rows > _LARGE else None
        rounds = rounds if booster else round(1.1 * rounds)
    if booster is None:
        text = load_lightgbm().train(settings, data, rounds or 50).model_to_string()
        booster = Boosted(text.encode(), centre, scale)
    chosen = {
        name: round(settings[_NATIVE.get(name, name)], 6)
        for name in ("learning_rate", "num_leaves", "min_child_samples")
    }
    return Taught(booster, loss, chosen | {"n_estimators": rounds or 50})


# Named as in LightGBM's scikit-learn classes. Only these pass: some of its other parameters name files and hosts.
_SETTINGS = {
    "n_estimators": Setting(int, 1),
    "learning_rate": Setting(float, 1e-6),
    "num_leaves": Setting(int, 2, 131_072),
    "max_depth": Setting(int, 1, 1000),
    "min_child_samples": Setting(int, 1, 1e9),
    "reg_alpha": Setting(float),
    "reg_lambda": Setting(float),
    "subsample": Setting(float, 0.01, 1),
    "colsample_bytree": Setting(float, 0.001, 1),
    "max_bin": Setting(int, 2, 65_535),
    "extra_trees": Setting(bool),
}
_NATIVE = {"min_child_samples": "min_data_in_leaf", "reg_lambda": "lambda_l2", "colsample_bytree": "feature_fraction"}
MODEL = Model("codes", fit_boosted, _SETTINGS)
