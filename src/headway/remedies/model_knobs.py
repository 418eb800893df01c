"""Remedies on the model. They go by parameters' names, which scikit-learn, LightGBM, XGBoost and ours mostly share."""

import math
from collections.abc import Iterator
from typing import Any

from headway.remedies.situation import Knob, Situation

_XGBOOST = {"max_depth": 6, "n_estimators": 100, "learning_rate": 0.3, "reg_lambda": 1.0, "min_child_weight": 1.0}
_LEAVES, _LEAF_SIZES = ("num_leaves", "max_leaf_nodes"), ("min_samples_leaf", "min_child_samples", "min_child_weight")
_L2 = {"l2": 1.0, "reg_lambda": 10.0, "l2_regularization": 10.0, "alpha": 0.01}  # each with the least that matters


def _numbers(situation: Situation) -> dict[str, Any]:
    """The parameters that are numbers. XGBoost leaves its defaults as None."""
    usual = _XGBOOST if situation.family.startswith("XGB") else {}
    given = {name: usual.get(name) if value is None else value for name, value in situation.parameters.items()}
    if situation.family == "LogisticRegression" and not isinstance(given.get("C", ""), str):
        given.pop("alpha", None)  # it is ignored where C is given
    return {
        name: value for name, value in given.items() if isinstance(value, int | float) and not isinstance(value, bool)
    }


def _times(
    now: dict[str, Any], names: tuple[str, ...], factor: float, least: float = 0, most: float = 1e12
) -> dict[str, Any]:
    scaled = {name: min(max(now[name] * factor, least), max(most, now[name])) for name in names if now.get(name, 0) > 0}
    return {
        name: round(value) or 1 if isinstance(now[name], int) else float(f"{value:.3g}")
        for name, value in scaled.items()
    }


def _is_boosted(situation: Situation) -> bool:
    return "learning_rate" in _numbers(situation)


def _layers(situation: Situation, factor: float) -> dict[str, Any]:
    sizes = situation.parameters.get("hidden_layer_sizes", ())
    sizes = [sizes] if isinstance(sizes, int) else sizes
    return {"hidden_layer_sizes": [min(max(round(size * factor), 4), 1024) for size in sizes]}


def _kernel_reach(situation: Situation, way: int) -> dict[str, Any]:
    """A narrower kernel or a higher degree if `way` is 1, and the reverse if it is -1."""
    now, kernel = _numbers(situation), situation.parameters.get("kernel")
    if kernel == "poly" and 1 <= (degree := now.get("degree", 0) + way) <= 6:
        return {"degree": degree}
    if kernel == "rbf" and isinstance(situation.parameters.get("gamma"), str):  # it is about this on scaled inputs
        now["gamma"] = 1 / max(situation.course.dev.features.width, 1)
    return _times(now, ("gamma",), 3.0**way, 1e-9, 1e6) if kernel == "rbf" else {}


def more_capacity(situation: Situation) -> Iterator[Knob]:
    """Lift whatever holds the model's size down, all together: one limit alone would leave the others binding."""
    now, boosted = _numbers(situation), _is_boosted(situation)
    changes = _times(now, _LEAVES, 3, 24, 1024) | _times(now, _LEAF_SIZES, 0.3, most=20) | _layers(situation, 3)
    changes |= _times(now, ("n_neighbors",), 0.3) | _times(
        now, ("centres",), 2, most=min(12_000, len(situation.course.train))
    )
    if now.get("max_depth", 0) > 0:
        changes["max_depth"] = max(now["max_depth"] + 3, 6) if boosted else max(2 * now["max_depth"], 10)
    changes |= _kernel_reach(situation, 1)
    changes |= {name: 0.0 for name in ("ccp_alpha", "min_impurity_decrease") if now.get(name)}
    yield from situation.turned("capacity", "more capacity", changes, 2.5 if "centres" in changes else 1.6)


def weaker_penalty(situation: Situation) -> Iterator[Knob]:
    now = _numbers(situation)
    strong = {name: float(value) for name, value in now.items() if name in (*_L2, "l1", "reg_alpha") and value > 0.1}
    if situation.family == "GradientBoostingRegressor":  # its alpha is a quantile
        strong.pop("alpha", None)
    changes = {name: min(value / 10, 10.0) for name, value in strong.items()}
    changes |= {"C": max(10.0 * now["C"], 1.0)} if 0 < now.get("C", 0) < 1e4 else {}
    yield from situation.turned("penalty", "a weaker penalty", changes)


def longer_training(situation: Situation) -> Iterator[Knob]:
    now = _numbers(situation)
    if situation.family == "trees" and "n_estimators" in situation.recipe.settings:
        yield from situation.turned("rounds", "train until it stops helping", {"n_estimators": None}, 5)
    elif situation.family == "trees":
        yield from situation.turned(
            "rate", "longer training, in smaller steps", _times(now, ("learning_rate",), 0.4, 0.01), 2.5
        )
    elif situation.chosen.get("epochs", math.inf) >= now.get("max_iter", 0):  # or it has stopped by itself
        rounds = _times(now, ("max_iter", *(["n_estimators"] if _is_boosted(situation) else [])), 4, 100, 4000)
        yield from situation.turned("rounds", "longer training", rounds, 4)
    if 0 < now.get("learning_rate", 1) < 0.02:
        yield from situation.turned("steps", "larger steps", {"learning_rate": 0.1})


def l2(situation: Situation) -> Iterator[Knob]:
    now = _numbers(situation) if situation.family != "GradientBoostingRegressor" else {}
    changes = {name: max(10.0 * now[name], least) for name, least in _L2.items() if 0 <= now.get(name, -1) < 1e5}
    changes |= {"C": min(now["C"] / 10, 1.0)} if now.get("C", 0) > 1e-4 else {}
    yield from situation.turned("L2", "more L2", changes)


def l1(situation: Situation) -> Iterator[Knob]:
    now = situation.parameters
    changes: dict[str, Any] = {name: max(4.0 * (now[name] or 0), 2.0) for name in ("l1", "reg_alpha") if name in now}
    if situation.family == "LogisticRegression":
        changes = {"solver": "saga", "l1_ratio": 1.0} | (
            {"penalty": "elasticnet"} if now.get("penalty") == "l2" else {}
        )
    elif "hidden_layer_sizes" in now:  # against the loss of one batch, and not of all the rows
        changes = {"l1": max(4.0 * now.get("l1", 0), 0.01)}
    elif situation.family.startswith(("SGD", "LinearSVC", "linear-svm")):
        changes = {"penalty": "l1"}
    yield from situation.turned("L1", "more L1", changes, 1.5)


def less_capacity(situation: Situation) -> Iterator[Knob]:
    now = _numbers(situation)
    is_alone = situation.family.startswith(("DecisionTree", "ExtraTreeC", "ExtraTreeR"))
    changes = _times(now, _LEAVES, 0.35, 4) | _times(
        now, _LEAF_SIZES, 2.5, 15 if is_alone or _is_boosted(situation) else 4
    )
    changes |= _times(now, ("n_neighbors",), 3, 9, 100) | _layers(situation, 0.4)
    changes |= _kernel_reach(situation, -1) or _times(now, ("gamma",), 0.3)
    if now.get("max_depth", 0) > 3 and _is_boosted(situation):
        changes["max_depth"] = max(min(now["max_depth"] - 2, 6), 3)
    yield from situation.turned("less capacity", "less capacity", changes)


def subsampling(situation: Situation) -> Iterator[Knob]:
    changes = {"subsample": 0.7, "subsample_freq": 1, "colsample_bytree": 0.5}
    if "n_estimators" in situation.parameters and not _is_boosted(situation):
        changes = {"max_samples": 0.6} if situation.parameters.get("bootstrap") else {}
        changes |= {"max_features": 0.3} if _numbers(situation).get("max_features", 0) in (0.4, 1.0) else {}
    elif situation.family.startswith("HistGradient"):
        changes = {"max_features": 0.4}
    if isinstance(situation.parameters.get("subsample", 1.0), int):  # a count of rows, which is another matter
        return
    yield from situation.turned("subsampling", "subsampling", changes)


def early_stopping(situation: Situation) -> Iterator[Knob]:
    family, changes = situation.family, dict[str, Any](early_stopping=True)
    if family == "trees" and "n_estimators" in situation.recipe.settings:
        changes = {"n_estimators": None}
    elif family.startswith("GradientBoosting"):
        changes = {"n_iter_no_change": 10}
    elif family.startswith(("XGB", "LGBM")) and not any("__" in name for name in situation.recipe.settings):
        yield from situation.stepped("early stopping", "early stopping", early_stopping=True)
    yield from situation.turned("early stopping", "early stopping", changes)
