"""The parts of Newton's method in the primal, for every loss and penalty.

The hinge has no curvature, so it is rounded off around anchors, which move to the duals whenever the rounded problem
is nearly solved: the augmented Lagrangian method. The kernels that pass over rows take one part of them, for threads.
"""

from typing import NamedTuple

import numpy as np

from headway.data.arrays import Array, Floats, Integers
from headway.models.compiling import bare_loose_kernel, inlined_loose, kernel, loose_kernel, signed, unsigned
from headway.models.lanes import count, strip
from headway.models.svm.linear.objective import HINGE, LOGISTIC, SQUARED_HINGE, Problem, bounds, row_loss
from headway.models.svm.products import aligned, multiply, padded
from headway.models.svm.table import Table, add_row, row_times

GOING, AGAIN, ENDED = range(3)  # a step comes next; the anchors moved, so another survey does; nothing does
DIALS = np.dtype([("turns", "i8"), ("idle", "i8"), *((n, "f8") for n in ("sharpness", "damping", "upper", "lower"))])
_SHARPEST, _SHARPER = 1e7, 3.0
_STALE = 0.25  # the change in a row's curvature for which the Gram matrix is brought up to date
_BLOCK = 128  # rows


class Newton(NamedTuple):
    slopes: Floats
    step: Floats
    margins: Floats
    moves: Floats  # of the margins, under the step
    duals: Floats
    anchors: Floats
    bends: Floats  # each row's curvature, over the sharpness, as the Gram matrices have it
    edges: Integers  # of the parts
    pulls: Floats  # (parts, columns); after `assess`, the first is their sum
    grams: Floats  # (parts, columns, columns), upper triangles; or empty
    dials: Array  # one record


def new_newton(problem: Problem, slopes: Floats, parts: int, with_gram: bool) -> Newton:
    """Its first step leads from zero to these slopes."""
    size, width = len(problem.rows), problem.table.width
    margins, moves, duals, anchors, bends = np.zeros((5, size))
    edges, grams = np.arange(parts + 1) * size // parts, np.zeros((parts * with_gram, width, width))
    dials = np.array([(0, 0, 1.0, 1e-4, np.inf, 0.0)], DIALS)
    return Newton(
        np.zeros(width), slopes, margins, moves, duals, anchors, bends, edges, np.zeros((parts, width)), grams, dials
    )


@inlined_loose
def _derivatives(loss: int, margin: float, cost: float, anchor: float, sharpness: float) -> tuple[float, float]:
    """A row's dual, which is how fast its loss falls, and its curvature over the sharpness."""
    if loss == LOGISTIC:
        small = np.exp(-abs(margin))
        return cost * (small if margin > 0 else 1.0) / (1 + small), cost * small / (1 + small) ** 2
    if loss == HINGE:
        dual = anchor + sharpness * cost * (1 - margin)
        return min(max(dual, 0.0), cost), cost * ((dual > 0) & (dual < cost))
    return 2 * cost * max(1 - margin, 0.0), 2 * cost * (margin < 1)


@loose_kernel
def survey(problem: Problem, state: Newton, part: int) -> None:
    """From the margins: the duals, their pull and the curvature."""
    table, rows, signs, costs, loss, _ = problem
    first, last, pull, sharpness = state.edges[part], state.edges[part + 1], state.pulls[part], state.dials[0].sharpness
    fresh, listed, bent, stale = np.empty(last - first), np.empty(last - first + 1, np.int64), 0, 0
    for i in range(first, last):
        state.duals[i], bend = _derivatives(loss, state.margins[i], costs[i], state.anchors[i], sharpness)
        fresh[i - first], bent = bend, bent + (bend > 0)
        stale += abs(bend - state.bends[i]) > _STALE * bend
    found = 0
    for i in range(first, last):  # listed first, as a branch on each row would be mispredicted
        listed[found], found = i, found + (state.duals[i] != 0)
    pull[:] = 0
    for i in listed[:found]:
        add_row(table, rows[i], signs[i] * state.duals[i], pull)
    if stale > bent or not len(state.grams):  # to start afresh is less work
        state.bends[first:last] = 0
        state.grams[part : part + 1] = 0
    found = 0
    for i in range(first, last):
        bend, change = fresh[i - first], fresh[i - first] - state.bends[i]
        is_stale = abs(change) > _STALE * bend
        listed[found], fresh[found], state.bends[i] = rows[i], change, bend if is_stale else state.bends[i]
        found += is_stale
    if len(state.grams):
        _add_squares(table, listed[:found], fresh, state.grams[part])


@kernel
def _add_squares(table: Table, rows: Integers, amounts: Floats, gram: Floats) -> None:
    """Add each row's outer product, times its amount, to the upper triangle."""
    values, columns, starts, width = table.values, table.columns, table.starts, table.width
    if table.is_sparse:
        for k, row in enumerate(rows):
            for one in range(starts[row], starts[row + 1]):
                amount, line = amounts[k] * values[one], columns[one]
                for other in range(one, starts[row + 1]):
                    gram[min(line, columns[other]), max(line, columns[other])] += amount * values[other]
        return
    lanes, every, block = count(strip(gram)), np.arange(width), min(_BLOCK, len(rows))
    left, right = aligned(width, block + 8, gram), aligned(block * padded(width, gram) // lanes, lanes, gram)
    tile = aligned(width, signed(lanes), gram)
    right[:] = 0
    for first in range(0, len(rows), _BLOCK):
        size = min(_BLOCK, len(rows) - first)
        for column in range(0, width, lanes):
            top, used = column // lanes * block, unsigned(min(lanes, width - column))
            for k in range(size):
                start, amount = starts[rows[first + k]] + unsigned(column), amounts[first + k]
                for j in range(used):
                    right[top + k, j] = values[start + j]
                for j in range(used):
                    left[unsigned(column) + j, k] = amount * values[start + j]
            lines = every[: column + lanes]
            multiply(left, lines, (signed(0), size), right, (top, signed(0)), tile, (signed(0), signed(used)))
            for line in lines:
                for j in range(used):
                    gram[line, unsigned(column) + j] += tile[line, j]


@bare_loose_kernel
def assess(problem: Problem, state: Newton, tolerance: float, most_turns: int) -> int:
    """Join the parts' surveys, measure the gap, and say what comes next."""
    dials, pull, margins, duals = state.dials[0], state.pulls[0], state.margins, state.duals
    for part in range(1, len(state.pulls)):
        for j in range(len(pull)):
            pull[j] += state.pulls[part, j]
    upper, lower = bounds(problem, state.slopes, margins, duals, pull)
    dials.idle = 0 if lower > dials.lower or abs(upper - dials.upper) > 1e-15 * upper else dials.idle + 1
    dials.upper, dials.lower = upper, max(lower, dials.lower)
    if not upper - dials.lower > tolerance * upper or dials.turns >= most_turns or dials.idle > 8:
        return ENDED
    dials.turns += 1
    if problem.loss != HINGE:
        return GOING
    rounding = 0.0  # the part of the gap that only new anchors can close
    for i in range(len(margins)):
        rounding += problem.costs[i] * row_loss(HINGE, margins[i]) - duals[i] * (1 - margins[i])
    if upper - lower > 2 * rounding:
        return GOING
    for i in range(len(margins)):
        state.anchors[i] = duals[i]
    dials.sharpness = min(_SHARPER * dials.sharpness, _SHARPEST)
    return AGAIN


@bare_loose_kernel
def project(problem: Problem, state: Newton, part: int) -> None:
    for i in range(state.edges[part], state.edges[part + 1]):
        state.moves[i] = problem.signs[i] * row_times(problem.table, problem.rows[i], state.step)
        if problem.loss == HINGE:  # its early steps can be vast, and their rounding would stay in the margins
            state.margins[i] = problem.signs[i] * row_times(problem.table, problem.rows[i], state.slopes)


@inlined_loose
def _rows_along(loss: int, costs: Floats, state: Newton, length: float) -> tuple[float, float]:
    slope, curvature, sharpness = 0.0, 0.0, state.dials[0].sharpness
    for i in range(len(costs)):
        move = state.moves[i]
        dual, bend = _derivatives(loss, state.margins[i] + length * move, costs[i], state.anchors[i], sharpness)
        slope, curvature = slope - dual * move, curvature + bend * move * move
    return slope, sharpness * curvature


@bare_loose_kernel
def _along(problem: Problem, state: Newton, length: float) -> tuple[float, float]:
    """The derivative and the curvature of the objective, on arriving this far along the step."""
    if problem.loss == SQUARED_HINGE:  # with the loss a constant, the loop has no branches and is vectorised
        slope, curvature = _rows_along(SQUARED_HINGE, problem.costs, state, length)
    elif problem.loss == HINGE:
        slope, curvature = _rows_along(HINGE, problem.costs, state, length)
    else:
        slope, curvature = _rows_along(LOGISTIC, problem.costs, state, length)
    for j in range(len(state.step)):
        step, reached = state.step[j], state.slopes[j] + length * state.step[j]
        if problem.is_l1:
            slope += np.sign(reached) * step if reached != 0 else abs(step) if length == 0 else -abs(step)
        else:
            slope, curvature = slope + reached * step, curvature + step * step
    return slope, curvature


@bare_loose_kernel
def advance(problem: Problem, state: Newton) -> None:
    """Go to near the lowest point along the step. Under L1 the whole step is preferred, as it lands on exact zeros."""
    dials, start = state.dials[0], _along(problem, state, 0.0)[0]
    low, high, length = 0.0, 1.0 if problem.is_l1 else np.inf, 1.0
    for _ in range(50 * (start < 0)):
        slope, curvature = _along(problem, state, length)
        if 0.1 * start <= slope <= -0.02 * start or (problem.is_l1 and length == 1 and slope <= -0.1 * start):
            low = length
            break
        low, high = (length, high) if slope < 0 else (low, length)
        length -= slope / curvature
        if not low < length < high:
            length = (low + high) / 2 if high < np.inf else 2 * low
    dials.damping = (
        max(dials.damping / 4, 1e-14) if low > 0.7 else min(dials.damping * 4, 1.0) if low < 0.3 else dials.damping
    )
    move(state, low)


@bare_loose_kernel
def move(state: Newton, length: float) -> None:
    for i in range(len(state.margins)):
        state.margins[i] += length * state.moves[i]
    for j in range(len(state.slopes)):
        state.slopes[j] += length * state.step[j]
