"""The kernel matrix of the training rows, which is never held whole: computed, given, or from a user's function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.models.svm.kernel.arrangement import reach
from headway.models.svm.kernel.cache import kernel_matrix, new_room
from headway.models.svm.kernel.formulas import LINEAR, RBF, Formula, Space, Terms, add_sums, diagonal_of
from headway.models.svm.products import GIVEN
from headway.models.svm.table import add_rows, as_table, times
from headway.models.threads import Threads

_WORTH_SHARING, _BRIEF = 2e7, 2e10  # multiplications in one call of a kernel
_FUNCTION_CELLS = 2**22  # that a user's function is asked for at one time


class Gram(Protocol):
    @property
    def reach(self) -> Floats:
        """See `arrangement.reach`."""

    @property
    def is_rough(self) -> bool:
        """In float32."""

    @property
    def depth(self) -> float:
        """The work of one kernel value, in multiplications."""

    def part(self, rows: Integers) -> tuple[Computed, Integers]:
        """Return a matrix that kernels can read, and these rows' numbers in it."""

    def sums(self, rows: Integers, amounts: Floats, targets: Integers, threads: Threads) -> Floats:
        """`amounts @ matrix[rows][:, targets]`."""


@dataclass(frozen=True)
class Computed:
    space: Space
    diagonal: Floats
    reach: Floats

    @staticmethod
    def of(space: Space) -> Computed:
        reaches, size = reach(space), len(space.lengths)
        if space.formula.kind == RBF and space.lengths.dtype == np.float32:  # a narrow one errs only between neighbours
            some = np.arange(0, size, size // 256 + 1)
            values = kernel_matrix(space, some, new_room(len(some), len(some), np.float32))
            reaches *= np.sqrt(np.square(values).mean(axis=1).max())
        return Computed(space, diagonal_of(space), reaches)

    @staticmethod
    def given(matrix: Floats) -> Computed:
        diagonal = matrix.diagonal().copy()
        reaches = np.sqrt(np.abs(diagonal)) * np.sqrt(np.abs(diagonal).max())
        return Computed(Space(as_table(matrix), diagonal, GIVEN, Formula()), diagonal, reaches)

    @property
    def is_rough(self) -> bool:
        return self.diagonal.dtype == np.float32

    @property
    def depth(self) -> float:
        return depth(self.space)

    def part(self, rows: Integers) -> tuple[Computed, Integers]:
        return self, rows

    def sums(self, rows: Integers, amounts: Floats, targets: Integers, threads: Threads) -> Floats:
        space = self.space
        if space.formula.kind == LINEAR and space.layout != GIVEN:
            slopes, out = np.zeros(space.table.width), np.empty(len(targets))
            add_rows(space.table, rows, amounts, slopes)
            times(space.table, targets, slopes, out)
            return out
        terms = Terms(rows, np.arange(len(rows) + 1), np.zeros(len(rows), int), amounts)

        def summed(part: slice) -> Floats:
            threads.check()
            out = np.zeros((1, len(targets[part])))
            add_sums(space, terms, space, targets[part], out)
            return out[0]

        return np.concatenate(threads.map(summed, shares(len(targets), len(rows) * depth(space), threads.free)))


def depth(space: Space) -> float:
    return 30.0 + (0 if space.layout == GIVEN else len(space.table.values) / max(len(space.lengths), 1))


def shares(size: int, work: float, threads: int, most: int = 2**62) -> list[slice]:
    """Cut rows that each take so much work into parts of whole strips, each brief, and enough for the threads."""
    step = min(max(size / threads, _WORTH_SHARING / max(work, 1)), _BRIEF / max(work, 1), most)
    whole = -(-int(step + 1) // 64) * 64
    return [slice(first, first + whole) for first in range(0, max(size, 1), whole)]


@dataclass(frozen=True)
class Called:
    block: Callable[[Any, Any], Floats]  # the kernel values between two lists of row numbers
    reach: Floats
    is_rough: bool = False
    depth: float = 0.0  # unknown, and Ctrl-C reaches it anyway

    def part(self, rows: Integers) -> tuple[Computed, Integers]:
        return Computed.given(self.block(rows, rows)), np.arange(len(rows))

    def sums(self, rows: Integers, amounts: Floats, targets: Integers, threads: Threads) -> Floats:
        parts = function_shares(len(targets), len(rows))
        return np.concatenate([self.block(targets[part], rows) @ amounts for part in parts])


def function_shares(size: int, others: int) -> list[slice]:
    step = max(_FUNCTION_CELLS // max(others, 1), 1)
    return [slice(first, first + step) for first in range(0, size, step)]
