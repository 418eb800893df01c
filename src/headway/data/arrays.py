"""Names for the arrays that pass between packages, and the few operations on them that several packages need."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Booleans = NDArray[np.bool_]
type Floats = NDArray[np.floating[Any]]
type Integers = NDArray[np.integer[Any]]

LARGEST = 1e30  # learners work in float32, and intervals take the sixth power


def sums(codes: Integers, values: Array, size: int = 0) -> Floats:
    """Return the sum of the values under each code."""
    return np.bincount(codes, values, size).astype(float, copy=False)


def dot(one: Floats, other: Floats) -> float:
    """Unlike `@`, it rounds the same way however many threads there are, so a cluster gets the very same sum."""
    return float(np.einsum("i,i", one, other))


def count_distinct(codes: Integers) -> int:
    """`np.unique` takes many times as long where most codes differ."""
    ordered = np.sort(codes)
    return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + bool(len(codes))


def all_classes(scores: Floats) -> Floats:
    """Give the first of two classes a column too, where the scores are the second's alone."""
    columns = scores[:, None] if scores.ndim == 1 else scores
    return np.hstack([1 - columns, columns]) if columns.shape[1] == 1 else columns


def offsets(lengths: Integers) -> Integers:
    """Return where each of these runs begins, and where the last ends."""
    ends = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=ends[1:])
    return ends


def stretches(starts: Integers, lengths: Integers) -> Integers:
    """Return the indices in each of these runs, one run after another."""
    bounds = offsets(lengths)
    return np.repeat(starts - bounds[:-1], lengths) + np.arange(bounds[-1])


def owners(bounds: Integers) -> Integers:
    """Return the run that each index is in, given where each run begins and the last ends."""
    return np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
