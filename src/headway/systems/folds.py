"""Dealing rows into folds, and answering each by what was learnt without it."""

from collections.abc import Callable

import numpy as np

from headway.data.arrays import Array, Booleans, Integers

FOLDS = 5


def spread_over_folds(units: Integers, folds: int = FOLDS) -> Integers:
    """Deal the units out in the order in which they first appear, so that none is in two folds."""
    _, first, inverse = np.unique(units, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse] % folds


def back_in_order(fold: Integers) -> Integers:
    """Return the indices that put rows which come one fold after another back in their places."""
    return np.argsort(np.argsort(fold, kind="stable"))


def cross_fitted(fold: Integers, answer: Callable[[Booleans, Booleans], Array]) -> Array:
    """`answer` learns from the first rows, and answers the second."""
    parts = [answer(fold != k, fold == k) for k in range(fold.max() + 1)]
    return np.concatenate(parts)[back_in_order(fold)]
