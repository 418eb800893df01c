"""The training rows as the solvers see them: no copies, none without weight, and in an order that their content sets.

So a weight of 2 is exactly a row given twice, and the order of the rows changes nothing.
"""

from dataclasses import dataclass

import numpy as np

from headway.data.arrays import Array, Floats, Integers, owners, sums
from headway.models.compiling import bare_kernel, kernel, unsigned
from headway.models.svm.table import Table, column_of


@dataclass(frozen=True)
class Sample:
    """Distinct rows, class by class, and as if shuffled within each."""

    rows: Integers  # one of the given rows for each
    edges: Integers  # where each class begins, and the last ends
    given: Integers  # every given row that has weight, with copies side by side
    owner: Integers  # the distinct row that each of those is

    def total(self, amounts: Floats) -> Floats:
        """Add an amount for each given row up over its copies."""
        return sums(self.owner, amounts[self.given], len(self.rows))

    @property
    def codes(self) -> Integers:
        return owners(self.edges)


def sample_of(table: Table | None, codes: Integers, classes: int, weight: Floats) -> Sample:
    """With no table to compare them by, rows are only shuffled."""
    given = np.flatnonzero(weight)
    keys = given.astype(np.uint64) * _ODD if table is None else _hashes(table, table.values.view(np.uint64), given)
    spare = unsigned(classes.bit_length())
    keys = keys >> spare | codes[given].astype(np.uint64) << unsigned(64) - spare
    order = np.argsort(keys)
    given = given[order]
    is_new = np.ones(len(given), dtype=bool)
    if table is not None:
        _unmark_copies(table, given, keys[order], is_new)
    rows = given[is_new]
    return Sample(rows, np.searchsorted(codes[rows], np.arange(classes + 1)), given, is_new.cumsum() - 1)


_ODD, _HALF = unsigned(0x9E3779B97F4A7C15), unsigned(32)


@kernel
def _hashes(table: Table, bits: Array, rows: Integers) -> Array:
    hashes = np.empty(len(rows), np.uint64)
    for i, row in enumerate(rows):
        total = unsigned(0)
        for cell in range(table.starts[row], table.starts[row + 1]):
            mixed = bits[cell] + column_of(table, row, cell) * _ODD
            mixed = (mixed ^ mixed >> _HALF) * _ODD
            total += (mixed ^ mixed >> _HALF) * unsigned(table.values[cell] != 0)
        hashes[i] = total * _ODD
    return hashes


@bare_kernel
def _unmark_copies(table: Table, rows: Integers, keys: Array, is_new: Array) -> None:
    values, columns, starts = table.values, table.columns, table.starts
    for i in range(1, len(rows)):
        one, other = starts[rows[i - 1]], starts[rows[i]]
        length = starts[rows[i] + 1] - other
        if keys[i] == keys[i - 1] and starts[rows[i - 1] + 1] - one == length:
            differs = False
            for k in range(length):
                differs |= values[one + k] != values[other + k]
                differs |= table.is_sparse and columns[one + k] != columns[other + k]
            is_new[i] = differs
