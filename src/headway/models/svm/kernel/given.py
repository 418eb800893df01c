"""Kernels that the user supplies, as a matrix or as a function."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing  # public, in spite of its name

from headway.data.arrays import Floats, Integers
from headway.data.errors import InputError
from headway.models.svm.kernel.gram import Called, Computed, Gram
from headway.models.svm.kernel.machine import length
from headway.models.svm.kernel.training import Source
from headway.models.svm.sample import Sample
from headway.models.svm.table import dense


def given_source(kernel: Any, X: Any, sample: Sample, memory: float) -> Source:
    """A function is asked for its whole matrix only if that fits in so many bytes."""

    def block(one: Integers, other: Integers) -> Floats:
        return called(kernel, _safe_indexing(X, one), _safe_indexing(X, other))

    gram: Gram = Called(block, np.zeros(length(X)))
    if not callable(kernel):
        if X.shape[0] != X.shape[1]:
            raise InputError(f"A precomputed kernel must be a square matrix, but it is {X.shape[0]}x{X.shape[1]}.")
        gram = Computed.given(X)
    elif 8 * length(X) ** 2 <= memory:
        gram = Computed.given(called(kernel, X, X))
    return Source(sample.rows, lambda: iter([gram]))


def called(kernel: Callable[[Any, Any], Any], one: Any, other: Any) -> Floats:
    if not length(other):
        return np.empty((length(one), 0))
    block = np.asarray(dense(kernel(one, other)), dtype=float, order="C")
    if block.shape != (length(one), length(other)):
        raise InputError(
            f"For {length(one):,} and {length(other):,} rows, the kernel returned the shape {block.shape}."
        )
    if not np.isfinite(block).all():
        raise InputError("The kernel returned NaN or infinity.")
    return block
