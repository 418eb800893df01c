"""Names for the arrays that pass between packages."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Booleans: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]


def sums(codes: Integers, values: Array, size: int = 0) -> Floats:
    """Return the sum of the values under each code."""
    return np.bincount(codes, values, size).astype(float, copy=False)


def all_classes(scores: Floats) -> Floats:
    """Give the first of two classes a column too, where the scores are the second's alone."""
    columns = scores[:, None] if scores.ndim == 1 else scores
    return np.hstack([1 - columns, columns]) if columns.shape[1] == 1 else columns
