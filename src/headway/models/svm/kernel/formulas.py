"""The kernel functions, on top of the inner products: rows of the kernel matrix, and weighted sums of them."""

import math
from typing import NamedTuple

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.models.compiling import bare_kernel, kernel, signed, unsigned
from headway.models.lanes import count, exp2, fma, larger, load, smaller, store, strip
from headway.models.svm.products import LISTS, aligned, multiply, new_panel, pack, padded, products, unpack
from headway.models.svm.table import Table

LINEAR, POLY, RBF, SIGMOID = range(4)
KINDS = {"linear": LINEAR, "poly": POLY, "rbf": RBF, "sigmoid": SIGMOID}
_LOG2_E = 1 / math.log(2)
_FAINTEST = -70.0  # power of two. Far smaller values lead to subnormal numbers, on which arithmetic crawls.
_BLOCK = 96  # rows that are summed in the table's own precision, before float64 takes over


class Formula(NamedTuple):
    kind: int = LINEAR
    gamma: float = 0.0
    coef0: float = 0.0
    degree: int = 0


def formula_of(kernel: str, gamma: float, coef0: float, degree: int) -> Formula:
    return Formula(KINDS[kernel], float(gamma), float(coef0), int(degree))


class Space(NamedTuple):
    """Rows under a kernel."""

    table: Table
    lengths: Floats  # squared; for a given kernel matrix, its diagonal
    layout: int
    formula: Formula


@bare_kernel
def apply_formula(space: Space, rows: Integers, lengths: Floats, size: int, out: Floats) -> None:
    """Turn the products of these rows, with `size` others of these squared lengths, into kernel values."""
    (kind, gamma, coef0, degree), zeros = space.formula, strip(out)
    for i, row in enumerate(rows[: len(rows) * (kind != LINEAR)]):
        own = space.lengths[row]
        for j in range(0, size, count(zeros)):
            product = load(zeros, out, (i, j))
            if kind == RBF:
                distance = fma(-2, product, load(zeros, lengths, j) + own)
                value = exp2(smaller(larger(distance * (-gamma * _LOG2_E), _FAINTEST), 0))
            elif kind == SIGMOID:
                power = fma(product, 2 * gamma * _LOG2_E, 2 * coef0 * _LOG2_E)
                value = 1 - 2 / (1 + exp2(smaller(larger(power, _FAINTEST), -_FAINTEST)))
            else:
                base, value, exponent = fma(product, gamma, coef0), zeros + 1, degree
                while exponent:
                    value = value * base if exponent & 1 else value
                    base, exponent = base * base, exponent >> 1
            store(value, out, (i, j))


@kernel
def gathered(amounts: Floats, rows: Integers) -> Floats:
    """`amounts[rows]`, with zeros after them to whole strips."""
    out = aligned(signed(1), padded(len(rows), amounts), amounts)[0]
    for i in range(len(out)):
        out[i] = amounts[rows[i]] if i < len(rows) else 0
    return out


@bare_kernel
def cells_in(table: Table, rows: Integers) -> int:
    total = 0
    for row in rows:
        total += signed(table.starts[row + 1] - table.starts[row])
    return total


class Terms(NamedTuple):
    """Weighted sums of kernel values. The rows come in runs, and each run adds to sums of its own."""

    rows: Integers
    amounts: Floats  # (sums of a run, rows)
    edges: Integers  # of the runs
    sums: Integers  # (runs, sums of a run): which of all the sums each is


@kernel
def add_sums(space: Space, terms: Terms, other: Space, targets: Integers, out: Floats) -> None:
    """Add the sums at the other space's rows `targets` to `out`, which is (sums, targets)."""
    like, every = space.lengths, np.arange(len(terms.amounts))
    step = 1024 if space.layout == LISTS else 64
    block, partial = aligned(signed(_BLOCK), step, like), aligned(len(every), step, like)
    panel = new_panel(other.table, space.layout, min(step, len(targets)), cells_in(other.table, targets))
    for first in range(0, len(targets), step):
        some = targets[first : first + step]
        pack(other.table, some, panel)
        lengths = gathered(other.lengths, some)
        for run in range(len(terms.sums)):
            for begin in range(terms.edges[run], terms.edges[run + 1], _BLOCK):
                end = min(begin + _BLOCK, terms.edges[run + 1])
                rows = terms.rows[begin:end]
                products(space.table, rows, panel, len(some), block)
                apply_formula(space, rows, lengths, len(some), block)
                for j in range(0, len(some), count(strip(like))):
                    multiply(terms.amounts, every, (begin, end), block, (signed(0), j), partial, (j, len(some)))
                for k in every:
                    into = terms.sums[run, k]
                    for j in range(len(some)):
                        out[into, unsigned(first + j)] += partial[k, j]
        unpack(other.table, some, panel)


@kernel
def diagonal_of(space: Space) -> Floats:
    """Each row's kernel value with itself, by the same arithmetic as all the others."""
    size = len(space.lengths)
    values = gathered(space.lengths, np.arange(size))
    if space.formula.kind == RBF:
        values[:] = 1
    else:
        apply_formula(space, np.zeros(1, np.int64), values, size, values.reshape(1, len(values)))
    return values[:size]
