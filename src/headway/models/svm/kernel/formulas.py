"""The kernel functions, on top of the inner products: rows of the kernel matrix, and weighted sums of them."""

import math
from typing import Any, NamedTuple

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.models.compiling import bare_kernel, inlined, kernel, signed, unsigned
from headway.models.lanes import count, exp2, fma, if_above, larger, load, narrow, smaller, store, strip, widened
from headway.models.svm.products import LISTS, aligned, new_panel, pack, padded, products, unpack
from headway.models.svm.table import Table

LINEAR, POLY, RBF, SIGMOID = range(4)
KINDS = {"linear": LINEAR, "poly": POLY, "rbf": RBF, "sigmoid": SIGMOID}
_LOG2_E = 1 / math.log(2)
_FAINTEST = -70.0  # power of two. Far smaller values lead to subnormal numbers, on which arithmetic crawls.
_BLOCK = 48  # rows whose products stay in the nearest cache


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


@inlined
def _values(formula: Formula, products: Any, own: float, lengths: Any) -> Any:
    """From one row's products with others, and the squared lengths of both."""
    kind, gamma, coef0, degree = formula
    if kind == RBF:
        distances = fma(-2, products, lengths + own)
        return exp2(smaller(larger(distances * (-gamma * _LOG2_E), _FAINTEST), 0))
    if kind == SIGMOID:
        power = fma(products, 2 * gamma * _LOG2_E, 2 * coef0 * _LOG2_E)
        return 1 - 2 / (1 + exp2(smaller(larger(power, _FAINTEST), -_FAINTEST)))
    if kind == LINEAR:
        return products
    base = fma(products, gamma, coef0)
    values = base if degree & 1 else if_above(base, 0, 1, 1)
    while degree := degree >> 1:
        base = base * base
        values = values * base if degree & 1 else values
    return values


@bare_kernel
def apply_formula(space: Space, rows: Integers, lengths: Floats, size: int, out: Floats) -> None:
    """Turn the products of these rows, with `size` others of these squared lengths, into kernel values."""
    formula, zeros = space.formula, strip(out)
    for i, row in enumerate(rows[: len(rows) * (formula.kind != LINEAR)]):
        own = space.lengths[row]
        for j in range(0, size, count(zeros)):
            store(_values(formula, load(zeros, out, (i, j)), own, load(zeros, lengths, j)), out, (i, j))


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
    """Weighted sums of kernel values. They are added up in float64, as large terms of both signs nearly cancel."""

    rows: Integers
    starts: Integers  # of each row's terms
    sums: Integers  # that each term goes into
    amounts: Floats


@kernel
def add_sums(space: Space, terms: Terms, other: Space, targets: Integers, out: Floats) -> None:
    """Add the sums at the other space's rows `targets` to `out`, which is (sums, targets)."""
    like = space.lengths
    step = padded(min(1024 if space.layout == LISTS else 64, len(targets)), like)
    used = count(narrow(like)) if len(targets) <= count(narrow(like)) else step  # many classes make many sums
    block, totals = aligned(signed(_BLOCK), step, like), aligned(len(out), used, terms.amounts)
    panel = new_panel(other.table, space.layout, step, cells_in(other.table, targets))
    for first in range(0, len(targets), step):
        some = targets[first : first + step]
        pack(other.table, some, panel)
        lengths, totals[:] = gathered(other.lengths, some), 0
        for begin in range(0, len(terms.rows), _BLOCK):
            products(space.table, terms.rows[begin : begin + _BLOCK], panel, len(some), block)
            if len(some) <= count(narrow(like)):
                _add_terms(narrow(like), space, terms, begin, block, lengths, totals)
            else:
                for j in range(0, len(some), count(strip(like))):
                    _add_terms(strip(like), space, terms, begin, block[:, j:], lengths[j:], totals[:, j:])
        for k in range(len(out)):
            for j in range(len(some)):
                out[k, unsigned(first + j)] += totals[k, j]
        unpack(other.table, some, panel)


@inlined
def _add_terms(
    zeros: Any, space: Space, terms: Terms, begin: int, block: Floats, lengths: Floats, totals: Floats
) -> None:
    others = load(zeros, lengths, 0)
    for i in range(unsigned(begin), unsigned(min(begin + _BLOCK, len(terms.rows)))):
        product = load(zeros, block, (i - unsigned(begin), 0))
        values = widened(_values(space.formula, product, space.lengths[terms.rows[i]], others))
        for term in range(unsigned(terms.starts[i]), unsigned(terms.starts[i + unsigned(1)])):
            place = terms.sums[term], 0
            store(fma(terms.amounts[term], values, load(values, totals, place)), totals, place)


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
