"""Training copies of a scikit-learn style estimator on growing parts of its data."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from sklearn.base import clone

from headway.data.arrays import Array, Integers
from headway.data.errors import InputError
from headway.systems.folds import FOLDS, back_in_order, spread_over_folds

_SIZES = 6
_SMALLEST = 1 / 12


@dataclass(frozen=True)
class Plan:
    fold: Integers  # of each row
    orders: list[Integers]  # for each fold, the other rows in the order in which training takes them
    sizes: list[int]


@dataclass(frozen=True)
class Outputs:
    """For every row, from the copy that did not see it."""

    prediction: Array
    proba: Array | None  # a column for each of the labels' distinct values, in sorted order


def plan_sizes(strata: Integers, groups: Integers | None, seed: int) -> Plan:
    """Every part has each class in its usual share, or else is made of whole groups."""
    rng, rows = np.random.default_rng(seed), len(strata)
    if (rows if groups is None else len(np.unique(groups))) < 4 * FOLDS:
        raise InputError(f"A learning curve needs at least {4 * FOLDS} rows, or as many groups.")

    def evenly(chosen: Integers) -> Integers:
        if groups is not None:
            return chosen[np.argsort(rng.permutation(groups.max() + 1)[groups[chosen]], kind="stable")]
        chosen = rng.permutation(chosen)
        chosen = chosen[np.argsort(strata[chosen], kind="stable")]
        sizes, own = np.bincount(strata[chosen]), strata[chosen]
        return chosen[np.argsort((np.arange(len(chosen)) - (sizes.cumsum() - sizes)[own]) / sizes[own], kind="stable")]

    order, fold = evenly(np.arange(rows)), np.empty(rows, dtype=int)
    fold[order] = spread_over_folds(groups[order]) if groups is not None else 0
    if groups is None:
        fold[order[np.argsort(strata[order], kind="stable")]] = np.arange(rows) % FOLDS
    orders = [evenly(np.flatnonzero(fold != k)) for k in range(FOLDS)]
    return Plan(fold, orders, growing_sizes(min(map(len, orders)), len(np.unique(strata))))


def growing_sizes(largest: int, classes: int) -> list[int]:
    """The numbers of rows that a learning curve is measured at."""
    smallest = min(max(largest * _SMALLEST, 3 * classes, 30), largest / 3)
    return np.unique(np.geomspace(smallest, largest, _SIZES).round().astype(int)).tolist()


def outputs_by_size(
    estimator: Any, inputs: Any, labels: Array, plan: Plan, proba: bool, progress: Callable[[str], None]
) -> list[Outputs]:
    back, results = back_in_order(plan.fold), []
    for size in plan.sizes:
        progress(f"Training on {size:,} rows")
        predictions, chances = [], []
        for k, order in enumerate(plan.orders):
            model = clone(estimator, safe=False)
            held = _take(inputs, np.flatnonzero(plan.fold == k))
            try:
                model.fit(_take(inputs, order[:size]), labels[order[:size]])
                predictions.append(np.asarray(model.predict(held)))
            except ValueError as error:
                raise InputError(f"The estimator failed when trained on {size:,} of the rows: {error}") from error
            if proba:
                chances.append(_all_classes(model, held, labels))
        results.append(Outputs(np.concatenate(predictions)[back], np.concatenate(chances)[back] if proba else None))
    return results


def _all_classes(model: Any, inputs: Any, labels: Array) -> Array:
    if not hasattr(model, "predict_proba") or labels.ndim > 1:
        raise InputError("This metric needs an estimator with predict_proba, and one class for each row.")
    known, classes = model.predict_proba(inputs), np.unique(labels)
    proba = np.zeros((len(known), len(classes)))
    proba[:, np.searchsorted(classes, model.classes_)] = known
    return proba


def _take(inputs: Any, rows: Integers) -> Any:
    if isinstance(inputs, list | tuple):
        return [inputs[row] for row in rows]
    return (
        inputs.iloc[rows]
        if hasattr(inputs, "iloc")
        else inputs.tocsr()[rows]
        if hasattr(inputs, "tocsr")
        else inputs[rows]
    )
