"""Codes and raw numbers as a matrix that any estimator takes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from headway.data.arrays import Floats, Integers

LEVELS = 64  # of a category that get a column each
_FARTHEST = 20.0  # standard deviations


@dataclass(frozen=True)
class Scaling:
    """Standardised numbers with gaps filled by the median, a mark for each such gap, and one for each category."""

    numbers: Integers  # columns of the input
    median: Floats
    mean: Floats
    spread: Floats
    gappy: Integers
    marked: Integers  # for each mark of a category, its column and its code
    codes: Floats

    @staticmethod
    def fit(matrix: Floats, sizes: Sequence[int], shared: bool = False) -> Scaling:
        """With `shared`, all numbers are divided by one spread, which suits pixels and embeddings."""
        numbers, gaps = np.flatnonzero(np.array(sizes, dtype=int) == 0), np.isnan(matrix)
        raw, count = np.ascontiguousarray(matrix.T[numbers]), len(matrix) - gaps.sum(axis=0)[numbers]  # a row a column
        middle = np.take_along_axis(np.sort(raw), np.column_stack([(count - 1) // 2, count // 2]), axis=1)
        median = np.nan_to_num(middle.mean(axis=1, dtype=float))
        filled = np.where(np.isnan(raw), median[:, None], raw)
        spread = filled.std(axis=1)
        spread = np.full_like(spread, np.sqrt(np.mean(spread**2))) if shared and len(numbers) else spread
        marks = [(j, code) for j, size in enumerate(sizes) for code in range(min(size - 1, LEVELS))]
        marked, codes = np.array(marks, dtype=np.int64).reshape(-1, 2).T
        spread = np.where(spread > 0, spread, 1)
        gappy = np.flatnonzero(gaps.any(axis=0))
        return Scaling(numbers, median, filled.mean(axis=1), spread, gappy, marked, codes.astype(np.float32))

    def __call__(self, matrix: Floats) -> Floats:
        raw, gappy, marked = (matrix.take(columns, axis=1) for columns in (self.numbers, self.gappy, self.marked))
        scaled = np.where(np.isnan(raw), self.median, raw)
        scaled -= self.mean
        scaled /= self.spread
        scaled.clip(-_FARTHEST, _FARTHEST, out=scaled)
        return np.hstack([scaled, np.isnan(gappy), marked == self.codes], dtype=np.float32)
