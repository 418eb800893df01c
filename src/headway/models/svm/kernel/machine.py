"""A trained kernel machine at work: from rows to the decision value of each pair of classes, and on to votes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from scipy.sparse import csr_array, issparse

from headway.data.arrays import Array, Floats, Integers, offsets, owners
from headway.models.compiling import kernel
from headway.models.svm.kernel.arrangement import arrange
from headway.models.svm.kernel.formulas import LINEAR, Formula, Space, Terms, add_sums
from headway.models.svm.kernel.gram import depth, function_shares, shares
from headway.models.svm.kernel.pairs import all_pairs
from headway.models.svm.sample import sample_of
from headway.models.svm.table import Table, as_table, dense, well_formed
from headway.models.threads import Threads

_CELLS = 2**20  # of decision values, or of rows in their working form, that a thread holds
Finish = Callable[[Floats], Array]  # from (pairs, rows) of decision values to an answer for each row


class Machine(Protocol):
    def answers(self, rows: Any, finish: Finish, threads: int) -> Array: ...


class Weights:
    """The duals of the support vectors, which come class by class, and the intercepts."""

    def __init__(self, counts: Integers, duals: Floats, intercepts: Floats) -> None:
        classes = len(counts)
        if classes < 2 or counts.min() < 0 or duals.shape != (classes - 1, counts.sum()):
            raise ValueError("the support vectors and their duals do not match")
        if intercepts.shape != (classes * (classes - 1) // 2,):
            raise ValueError("the classes and the intercepts do not match")
        self.edges, self.duals, self.intercepts = offsets(counts), duals, intercepts[:, None]
        (one, other), self.sums = all_pairs(classes).T, np.empty((classes, classes - 1), dtype=int)
        self.sums[one, other - 1] = self.sums[other, one] = np.arange(len(one))  # the pair that each dual belongs to

    @cached_property
    def matrix(self) -> Any:
        """Sparse, (pairs, support vectors)."""
        slot, column = np.nonzero(self.duals)
        pair = self.sums[owners(self.edges)[column], slot]
        return csr_array((self.duals[slot, column], (pair, column)), (len(self.intercepts), self.duals.shape[1]))


class Expansion:
    """For the built-in kernels that are not linear."""

    def __init__(self, vectors: Table, weights: Weights, formula: Formula, is_rough: bool) -> None:
        self._table, self._weights = vectors, weights
        codes = owners(weights.edges)
        sample = sample_of(vectors, codes, len(weights.sums), np.ones(len(codes)))
        self._rows, self._arrangement = sample.rows, arrange(vectors, sample.rows, formula)
        self._space = self._arrangement.space(vectors, sample.rows, np.float32 if is_rough else np.float64)
        amounts = np.column_stack([sample.total(duals) for duals in weights.duals])
        row, slot = np.nonzero(amounts)
        starts = np.searchsorted(row, np.arange(len(amounts) + 1))
        self._terms = Terms(np.arange(len(amounts)), starts, weights.sums[sample.codes[row], slot], amounts[row, slot])

    def answers(self, rows: Any, finish: Finish, threads: int) -> Array:
        table, numbers = as_table(rows), np.arange(rows.shape[0])
        if table.width != self._table.width:
            raise ValueError("the rows and the support vectors differ in their number of columns")
        if len(numbers) <= 64:
            return finish(self._decisions(table, numbers))
        cells = max(2 * len(self._weights.intercepts), len(table.values) // len(numbers) + 1)
        work = len(self._terms.rows) * depth(self._space) + 4 * len(self._terms.amounts)
        parts = shares(len(numbers), work, threads, _CELLS // cells)
        with Threads(min(threads, len(parts))) as pool:
            return np.concatenate(pool.map(lambda part: finish(self._decisions(table, numbers[part])), parts))

    def _decisions(self, table: Table, rows: Integers) -> Floats:
        found = self._summed(self._space, table, rows)
        if not np.isfinite(found).all():  # rows far larger than those of training
            odd = np.flatnonzero(~np.isfinite(found).all(axis=0))
            found[:, odd] = self._summed(self._arrangement.space(self._table, self._rows, np.float64), table, rows[odd])
        return found

    def _summed(self, space: Space, table: Table, rows: Integers) -> Floats:
        found = self._weights.intercepts.repeat(len(rows), axis=1)
        other = self._arrangement.space(table, rows, space.lengths.dtype)
        add_sums(space, self._terms, other, np.arange(len(rows)), found)
        return found


@dataclass(frozen=True)
class Product:
    """For a linear, given or user's kernel: `slopes @ inputs(rows, part).T`, plus the intercepts."""

    slopes: Any
    intercepts: Floats
    inputs: Callable[[Any, slice], Any]
    cells: int  # that are made for each row

    @staticmethod
    def of_kernel(weights: Weights, values: Callable[[Any, slice], Floats]) -> Product:
        return Product(weights.matrix, weights.intercepts, values, max(weights.matrix.shape))

    def answers(self, rows: Any, finish: Finish, threads: int) -> Array:
        parts = function_shares(length(rows), self.cells)
        return np.concatenate(
            [finish(dense(self.slopes @ self.inputs(rows, part).T) + self.intercepts) for part in parts]
        )


def machine_of(vectors: Any, weights: Weights, formula: Formula, is_rough: bool) -> Machine:
    """For a built-in kernel. It checks that the parts fit together, as they may have come from a file."""
    vectors = well_formed(vectors) if issparse(vectors) else np.asarray(vectors, dtype=float)
    if vectors.shape[0] != weights.edges[-1] or formula.degree < 0:
        raise ValueError("the support vectors, their duals and the kernel do not match")
    if formula.kind != LINEAR:
        return Expansion(as_table(vectors), weights, formula, is_rough)
    # With many classes, slopes for every pair would be far larger than the support vectors.
    cells = min(
        len(weights.intercepts) * vectors.shape[1], weights.matrix.nnz * vectors.size // max(length(vectors), 1)
    )
    if cells > max(2 * (vectors.size + weights.matrix.nnz), _CELLS):
        return Product.of_kernel(weights, lambda rows, part: dense(part_of(rows, part) @ vectors.T))
    return Product(weights.matrix @ vectors, weights.intercepts, part_of, len(weights.intercepts))


def part_of(rows: Any, part: slice) -> Any:
    return rows if part.start == 0 and part.stop >= length(rows) else rows[part]


def length(rows: Any) -> int:
    return rows.shape[0] if hasattr(rows, "shape") else len(rows)


@kernel
def tallies(decisions: Floats, classes: int, break_ties: bool) -> Floats:
    """Return (rows, classes) of votes. A tie is broken by the sum of decision values, squeezed to under a third."""
    votes, total, pair = np.zeros((classes, decisions.shape[1])), np.zeros((classes, decisions.shape[1])), 0
    for one in range(classes):
        for other in range(one + 1, classes):
            for row in range(decisions.shape[1]):
                value = decisions[pair, row]
                wins = value > 0 or (break_ties and value == 0)  # as libsvm and scikit-learn each have it
                votes[one, row] += wins
                votes[other, row] += not wins
                total[one, row] += value
                total[other, row] -= value
            pair += 1
    for one in range(classes * break_ties):
        for row in range(decisions.shape[1]):
            votes[one, row] += total[one, row] / (3 * (abs(total[one, row]) + 1))
    return votes.T
