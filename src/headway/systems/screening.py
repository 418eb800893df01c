"""Learning from the columns of a very wide table that say most about the target."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.systems.learning import Fit, Lesson

MOST_COLUMNS = 1000  # that are learnt from with no screening
_FEW = 32  # where only a few columns tell, the rest would drown them
FEWEST_ROWS = 250  # to screen on
_BINS = 16


def fit_screened(lesson: Lesson, among: int, fit: Callable[[Lesson], list[Fit]]) -> list[Fit]:
    """Show `fit` a few of the first `among` columns, and then many, each time with all that come after those.

    Each fold chooses for itself: columns chosen on every row would flatter the held-out ones.
    """
    width, rankings, found = len(lesson.sizes), _rankings(lesson, among, [learn for learn, _ in lesson.splits()]), []
    for count in _FEW, _enough(among):
        chosen = [np.concatenate([np.sort(ranking[:count]), np.arange(among, width)]) for ranking in rankings]
        by_fold = [fit(_narrowed(lesson, columns, k)) for k, columns in enumerate(chosen)]
        found += [_joined(fits, chosen, width) for fits in zip(*by_fold, strict=True)]
    return found


def blanked(lesson: Lesson) -> Lesson:
    """Put zeros in the columns that say least, so that trees pass them over and still take the whole matrix.

    It goes by the rows that no fold holds, and does nothing where those are few.
    """
    width, free = len(lesson.sizes), np.flatnonzero(lesson.fold < 0)
    if width <= MOST_COLUMNS or len(free) < FEWEST_ROWS:
        return lesson
    kept = np.isin(np.arange(width), _rankings(lesson, width, [free])[0][:MOST_COLUMNS])
    return replace(lesson, matrix=np.where(kept, lesson.matrix, 0))


def _enough(columns: int) -> int:
    """The more there are to choose from, the more the best of them say."""
    return max(MOST_COLUMNS**2 // columns, MOST_COLUMNS // 2)


def _rankings(lesson: Lesson, among: int, parts: Sequence[Integers]) -> list[Integers]:
    """For each set of rows, the first `among` columns from the most telling down."""
    values = lesson.target.values
    bins = [_binned(lesson.matrix[:, j].copy(), lesson.sizes[j]) for j in range(among)]
    codes = np.nan_to_num(values).astype(int) if lesson.target.classes else _binned(values, 0).astype(int)
    return [
        np.argsort([-_dependence(column[rows], target) for column in bins], kind="stable")
        for rows, target in ((rows, codes[rows] * _BINS) for rows in parts)
    ]


def _narrowed(lesson: Lesson, columns: Integers, k: int) -> Lesson:
    matrix, sizes = lesson.matrix.take(columns, axis=1), [lesson.sizes[j] for j in columns]
    return replace(lesson, matrix=matrix, sizes=sizes, fold=np.where(lesson.fold == k, 0, -1))


def on_columns(model: Callable[[Floats], Floats], columns: Integers | slice, matrix: Floats) -> Floats:
    return model(matrix[:, columns])


def _joined(fits: Sequence[Fit], chosen: Sequence[Integers], width: int) -> Fit:
    reliance = np.bincount(np.concatenate(chosen), np.concatenate([fit.reliance for fit in fits]), width)
    models = [partial(on_columns, fit.models[0], columns) for fit, columns in zip(fits, chosen, strict=True)]
    return Fit(models, reliance / len(fits))


def _binned(values: Floats, size: int) -> Integers:
    """A category keeps its commonest codes, and numbers are cut at their quartiles. Gaps have the last bin."""
    gaps = np.isnan(values)
    if not size and len(ordered := np.sort(values[~gaps])):
        low, middle, high = ordered[np.arange(1, 4) * len(ordered) // 4]
        values = (values >= low).astype(np.uint8) + (values > middle) + (values > high)  # parts a common value too
    return np.where(gaps, _BINS - 1, np.minimum(values, _BINS - 2)).astype(np.uint8)


def _dependence(bins: Integers, target: Integers) -> float:
    """Chi-squared as a normal deviate (Wilson and Hilferty), so that columns of few and of many bins compare."""
    counts = np.bincount(target + bins, minlength=target.max() + _BINS).reshape(-1, _BINS)
    by_target, by_bin = counts.sum(axis=1), counts.sum(axis=0)
    if not (freedom := (np.count_nonzero(by_target) - 1) * (np.count_nonzero(by_bin) - 1)):
        return -np.inf
    statistic = len(bins) * ((1 / np.maximum(by_target, 1)) @ counts**2 @ (1 / np.maximum(by_bin, 1)) - 1)
    return float((np.cbrt(statistic / freedom) - 1 + 2 / (9 * freedom)) * np.sqrt(4.5 * freedom))
