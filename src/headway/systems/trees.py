"""Boosted trees, stopped early on the folds."""

from functools import partial
from typing import Any

import numpy as np

from headway.data.arrays import Floats
from headway.systems.imports import load_lightgbm
from headway.systems.learning import Fit, Lesson, shares
from headway.systems.screening import MOST_COLUMNS

_WIDE = 32
_PARALLEL_FROM = 2_000_000  # cells; below this, threads only wait for each other on a busy machine


def fit_trees(lesson: Lesson, rounds: int = 400, leaves: int = 31, rate: float = 0.12) -> Fit:
    settings = tree_settings(lesson, leaves, rate)
    data, centre, scale = tree_data(lesson, settings)
    boosters, best = stopped_early(lesson, settings, data, rounds, patience=8)

    def predict(booster: Any, matrix: Floats) -> Floats:
        scores = booster.predict(matrix, num_iteration=best, num_threads=0)
        return scores.reshape(len(matrix), -1) * scale + centre

    gains = np.sum([booster.feature_importance("gain", iteration=best) for booster in boosters], axis=0)
    return Fit([partial(predict, booster) for booster in boosters], shares(gains))


def tree_settings(lesson: Lesson, leaves: int, rate: float) -> dict[str, Any]:
    (rows, columns), classes = lesson.matrix.shape, lesson.target.classes
    threads = 0 if rows * columns >= _PARALLEL_FROM else 1
    return {
        "objective": {0: "regression", 2: "binary"}.get(classes, "multiclass"),
        "num_class": lesson.width,
        "learning_rate": rate * (1.5 if classes > 2 else 1),
        "num_leaves": min(leaves, 15) if rows < 5000 else leaves,
        "min_data_in_leaf": int(np.clip(rows // 50, 2, 20)),
        "lambda_l2": usual_penalty(classes),
        **({"max_delta_step": 3, "min_gain_to_split": 1e-3} if classes > 2 else {}),
        # Wide tables are redundant, so coarser bins and a few columns a tree lose nothing and save most of the time.
        **({"max_bin": 63, "feature_fraction": max(3 / columns**0.5, 0.1)} if columns > _WIDE else {}),
        **({"max_bin": 15} if columns > MOST_COLUMNS > rows else {}),  # there the bins cost more than the rows
        # Looking for columns that could share one takes seconds on thousands, and finds none unless they are sparse.
        "enable_bundle": columns <= MOST_COLUMNS or bool(np.mean(lesson.matrix[:100] == 0) > 0.3),
        "feature_fraction_bynode": 0.7 if 3 < columns <= _WIDE else 1.0,
        "min_data_per_group": int(np.clip(rows // 50, 2, 50)),
        "num_threads": threads,
        "deterministic": True,
        "force_col_wise": True,
        "feature_pre_filter": False,
        "seed": 0,
        "verbosity": -1,
    }


def usual_penalty(classes: int) -> float:
    """With many classes each tree sees tiny second derivatives: a penalty would stall it, and none lets it leap."""
    return 0.02 if classes > 2 else 1.0


def tree_data(lesson: Lesson, settings: dict[str, Any]) -> tuple[Any, float, float]:
    """Return LightGBM's data set, and the centre and the scale that were taken out of the labels."""
    values = lesson.target.values
    centre, scale = (
        (0.0, 1.0) if lesson.target.classes else (float(np.nanmean(values)), float(np.nanstd(values)) or 1.0)
    )
    data = load_lightgbm().Dataset(
        lesson.matrix,
        np.nan_to_num((values - centre) / scale),
        weight=lesson.weight / lesson.weight.mean(),
        categorical_feature=[j for j, size in enumerate(lesson.sizes) if size],
        params=settings,
    )
    return data, centre, scale


def stopped_early(
    lesson: Lesson, settings: dict[str, Any], data: Any, rounds: int, patience: int
) -> tuple[list[Any], int]:
    """Return a booster for each fold, and one round for all: a round picked for each would flatter a small fold."""
    lightgbm = load_lightgbm()
    stop = lightgbm.early_stopping(patience, verbose=False, min_delta=1e-4)
    result: Any = lightgbm.cv(
        settings, data, rounds, folds=list(lesson.splits()), callbacks=[stop], return_cvbooster=True
    )
    return result["cvbooster"].boosters, result["cvbooster"].best_iteration
