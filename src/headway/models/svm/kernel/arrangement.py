"""Choosing the form in which rows multiply fastest. It goes by their content, not by how they were given."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from headway.data.arrays import Array, Floats, Integers
from headway.models.svm.kernel.formulas import LINEAR, POLY, RBF, SIGMOID, Formula, Space
from headway.models.svm.products import LISTS, STRIPS, squared_lengths
from headway.models.svm.table import Table, add_rows, fill_of, rearranged

_WIDEST_STRIPS = 2048  # columns of sparse rows
_WIDEST_LISTS = 2**15  # columns, past which those in use are numbered anew
_FLOAT32_RANGE = 1e12  # of lengths and kernel values, which leaves room to square them


@dataclass(frozen=True)
class Arrangement:
    formula: Formula
    layout: int
    shift: Floats | None  # taken off dense rows, as distances near the origin lose fewer digits; None for sparse ones
    used: Array | None  # the columns that are kept apart; all others count as one more

    def space(self, table: Table, rows: Integers, dtype: Any) -> Space:
        table = rearranged(table, rows, self.shift, dtype)
        if self.used is not None:
            columns = table.columns[: table.starts[-1]]
            places = np.searchsorted(self.used, columns)
            is_used = self.used.take(places, mode="clip") == columns
            columns = np.where(is_used, places, len(self.used)).astype(np.uint32)
            table = table._replace(columns=columns, width=len(self.used) + 1)
        return Space(table, squared_lengths(table), self.layout, self.formula)


def arrange(table: Table, rows: Integers, formula: Formula) -> Arrangement:
    if table.is_sparse and table.width > _WIDEST_LISTS:
        used = np.sort(np.append(table.columns, np.uint32(0)))
        return Arrangement(formula, LISTS, None, used[np.append(True, used[1:] != used[:-1])])
    (some, filled), shift = fill_of(table, rows), np.zeros(table.width)
    # The time for one product, against that of one dense column.
    dense, cells = table.width, filled.sum()
    strips = (2 if table.width <= 128 else 3.5) * cells + 8 if table.width <= _WIDEST_STRIPS else np.inf
    lists = 80 * float((filled * filled).sum()) + cells + 40
    if dense <= min(strips, lists):
        if formula.kind in (LINEAR, RBF):
            add_rows(table, some, np.full(len(some), 1 / max(len(some), 1)), shift)
        return Arrangement(formula, STRIPS, shift, None)
    return Arrangement(formula, STRIPS if strips < lists else LISTS, None, None)


def reach(space: Space) -> Floats:
    """For each row, how far a kernel value with it can be wrong, in units of the precision."""
    (kind, gamma, coef0, degree), lengths = space.formula, space.lengths.astype(float)
    with np.errstate(over="ignore", invalid="ignore"):
        if kind == RBF:  # only rows of about its own length are near enough to count
            return 1 + 2 * gamma * lengths * (space.lengths.dtype == np.float32)
        products = np.sqrt(lengths * lengths.max(initial=0))
        if kind == POLY:
            return max(degree, 1) * (gamma * products + abs(coef0)) ** degree
        return 1 + gamma * products + abs(coef0) if kind == SIGMOID else products


def suits_float32(space: Space, reaches: Floats) -> bool:
    sizes = (float(space.lengths.max(initial=0)), float(reaches.max(initial=0)))
    return all(1 / _FLOAT32_RANGE < size < _FLOAT32_RANGE for size in sizes)
