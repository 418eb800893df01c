"""Newton's step: from a Gram matrix where the columns are few, and else from the rows or the columns themselves."""

import numpy as np
lazy from scipy.sparse.linalg import LinearOperator, cg

from headway.data.arrays import Floats, Integers
from headway.models.compiling import bare_loose_kernel, inlined_loose, loose_kernel, signed, unsigned
from headway.models.svm.cholesky import factorise, solve_factored
from headway.models.svm.faces import settle
from headway.models.svm.linear.newton import Newton
from headway.models.svm.linear.objective import Problem
from headway.models.svm.table import Table, add_row, column_of, row_times
from headway.models.threads import Threads

_NEARER = 0.1  # the share of its error that an inexact step may leave
_MOST_SWEEPS = 200
_SETTLE_EVERY, _SETTLING_STEPS = 10, 50


@loose_kernel
def by_gram(problem: Problem, state: Newton, scales: Floats) -> None:
    """`scales` is each column's sum of cost * value², by which L1's steps are damped."""
    dials, pull, step, slopes, width = state.dials[0], state.pulls[0], state.step, state.slopes, len(state.step)
    hessian = np.zeros((width, width))
    for i in range(width):
        for part in range(len(state.grams)):
            for j in range(unsigned(i), unsigned(width)):
                hessian[i, j] += dials.sharpness * state.grams[part, i, j]
        hessian[i, i] += dials.damping * scales[i] if problem.is_l1 else 1.0
        step[i] = 0.0 if problem.is_l1 else pull[i] - slopes[i]
    if not problem.is_l1:
        factorise(hessian)
        solve_factored(hessian, step)
        return
    for i in range(width):
        for j in range(i):
            hessian[i, j] = hessian[j, i]
    pull, first = pull.copy(), 0.0
    for sweep in range(_MOST_SWEEPS):
        error = 0.0
        for j in range(width):
            change, off = _shrunk(slopes, step, j, pull[j], hessian[j, j])
            error += off
            for k in range(width * (change != 0)):
                pull[k] -= change * hessian[j, k]
        first = first if sweep else error
        if error <= _NEARER**2 * first:
            return
        if sweep % _SETTLE_EVERY == _SETTLE_EVERY - 1:
            _settle(hessian, slopes, step, pull)


@loose_kernel
def _settle(hessian: Floats, slopes: Floats, step: Floats, pull: Floats) -> None:
    """Move all the slopes that are not zero at once, with their signs as they are."""
    kept, size = np.empty(len(step) + 1, np.int64), 0
    for j in range(len(step)):
        kept[size], size = j, size + (slopes[j] + step[j] != 0)
    matrix, caps, values, urges = np.empty((size, size)), np.empty(size), np.empty(size), np.empty(size)
    for k, j in enumerate(kept[:size]):
        values[k] = slopes[j] + step[j]
        caps[k], urges[k] = np.inf * values[k], pull[j] - np.sign(values[k])
        for other in range(size):
            matrix[k, other] = hessian[j, kept[other]]
    settle(matrix, caps, values, urges, signed(_SETTLING_STEPS), signed(0))
    for k, j in enumerate(kept[:size]):
        change, step[j] = values[k] - slopes[j] - step[j], values[k] - slopes[j]
        for other in range(len(step)):
            pull[other] -= change * hessian[j, other]


@inlined_loose
def _shrunk(slopes: Floats, step: Floats, j: int, pull: float, curvature: float) -> tuple[float, float]:
    """Give one column its best step under L1. Return the change, and how far the pull was from balance."""
    before, now = step[j], slopes[j] + step[j]
    free = now * curvature + pull
    step[j] = (np.sign(free) * (abs(free) - 1) / curvature if abs(free) > 1 else 0.0) - slopes[j]
    return step[j] - before, abs(step[j] - before) * curvature


def by_columns(state: Newton, columns: Table, scales: Floats, threads: Threads) -> None:
    """For L1: coordinate descent on the quadratic model (Yuan, Ho and Lin, 2012). `columns` is the table, turned."""
    pull, dials = state.pulls[0], state.dials[0]
    active, bends = np.flatnonzero((state.slopes != 0) | (np.abs(pull) > 1)), dials["sharpness"] * state.bends
    ridges, curvatures, pushes = dials["damping"] * scales[active], np.empty(len(active)), np.zeros(len(bends))
    _weighted_lengths(columns, active, bends, curvatures)
    state.step[:], first = 0, 0.0
    for _ in range(_MOST_SWEEPS):
        threads.check()
        error = _sweep(state, columns, (active, ridges, curvatures), bends, pushes)
        if error <= _NEARER * (first := first or error):
            return


@bare_loose_kernel
def _weighted_lengths(table: Table, rows: Integers, weights: Floats, out: Floats) -> None:
    for k, row in enumerate(rows):
        total = 0.0
        for cell in range(table.starts[row], table.starts[row + 1]):
            total += weights[column_of(table, row, cell)] * table.values[cell] ** 2
        out[k] = total


@bare_loose_kernel
def _sweep(
    state: Newton,
    columns: Table,
    model: tuple[Integers, Floats, Floats],
    bends: Floats,
    pushes: Floats,
) -> float:
    """`pushes` is each row's curvature times its product with the step so far."""
    (active, ridges, curvatures), error = model, 0.0
    for k, j in enumerate(active):
        pull = state.pulls[0, j] - row_times(columns, j, pushes) - ridges[k] * state.step[j]
        change, off = _shrunk(state.slopes, state.step, j, pull, curvatures[k] + ridges[k])
        error += off
        for cell in range(columns.starts[j], columns.starts[j + 1] if change != 0 else columns.starts[j]):
            i = column_of(columns, j, cell)
            pushes[i] += change * bends[i] * columns.values[cell]
    return error


def by_rows(problem: Problem, state: Newton, threads: Threads) -> None:
    """For L2: conjugate gradients, with the diagonal as a light preconditioner (Hsia, Chiang and Lin, 2018)."""
    bent, table, width = np.flatnonzero(state.bends), problem.table, len(state.step)
    rows, bends = problem.rows[bent], state.dials[0]["sharpness"] * state.bends[bent]
    parts = list(zip(*(np.array_split(array, len(state.pulls)) for array in (rows, bends)), strict=True))

    def curved(vector: Floats) -> Floats:
        threads.check()
        return sum(threads.map(lambda part: _curved(table, part[0], part[1], vector), parts), vector)

    scale = 1 / (1 + 0.01 * column_scales(table, rows, bends))
    hessian, easing = (LinearOperator((width, width), times, dtype=float) for times in (curved, scale.__mul__))
    state.step[:] = cg(hessian, state.pulls[0] - state.slopes, rtol=_NEARER, maxiter=_MOST_SWEEPS, M=easing)[0]


@loose_kernel
def _curved(table: Table, rows: Integers, bends: Floats, vector: Floats) -> Floats:
    total = np.zeros(table.width)
    for k, row in enumerate(rows):
        add_row(table, row, bends[k] * row_times(table, row, vector), total)
    return total


@loose_kernel
def column_scales(table: Table, rows: Integers, weights: Floats) -> Floats:
    """Each column's sum of weight * value²."""
    total = np.zeros(table.width)
    for k, row in enumerate(rows):
        for cell in range(table.starts[row], table.starts[row + 1]):
            total[column_of(table, row, cell)] += weights[k] * table.values[cell] ** 2
    return total
