"""Coordinate descent in the dual (Hsieh and others, 2008), for the two hinges under L2. It suits wide, sparse rows."""

from typing import NamedTuple

import numpy as np

from headway.data.arrays import Array, Floats, Integers
from headway.models.compiling import bare_kernel, bare_loose_kernel
from headway.models.svm.linear.objective import HINGE, Problem, bounds, dual_term, row_loss
from headway.models.svm.table import add_row, row_times, times

OVERSHOOT = 1.0
DIALS = np.dtype([("active", "i8"), ("visits", "i8"), ("seed", "u8"), *((n, "f8") for n in ("clear", "aim", "upper", "lower"))])


class Descent(NamedTuple):
    slopes: Floats
    duals: Floats
    margins: Floats  # as of the last check
    order: Integers  # the rows that are still active come first
    lengths: Floats  # squared, of the table's rows
    dials: Array  # one record


def new_descent(problem: Problem, lengths: Floats) -> Descent:
    size = len(problem.rows)
    dials = np.array([(size, 0, 1, np.inf, np.inf, np.inf, 0.0)], DIALS)
    return Descent(np.zeros(problem.table.width), np.zeros(size), np.zeros(size), np.arange(size), lengths, dials)


@bare_loose_kernel
def descend(problem: Problem, state: Descent, tolerance: float, most_visits: int) -> bool:
    """Go on until the gap is certified, which is returned, or until so many rows have been visited in all."""
    dials = state.dials[0]
    while dials.visits < most_visits:
        guess = _sweep(problem, state)
        if guess <= max(tolerance * dials.lower, dials.aim):
            check(problem, state)
            if dials.upper - dials.lower <= tolerance * dials.upper:
                return True
    return False


@bare_loose_kernel
def _sweep(problem: Problem, state: Descent) -> float:
    """Visit the active rows in a new order, and drop those that are clear of the margin. Guess their gap."""
    (table, rows, signs, costs, loss, _), (slopes, duals, _, order, lengths, _) = problem, state
    dials, kept, gap, steepest, gain = state.dials[0], 0, 0.0, 0.0, 0.0
    _shuffle(order[: dials.active], state.dials)
    for k in range(dials.active):
        i = order[k]
        row, dual, cost = rows[i], duals[i], costs[i]
        margin = signs[i] * row_times(table, row, slopes)
        ridge, cap = (0.0, cost) if loss == HINGE else (0.5 / cost, np.inf)
        slope = 1 - margin - ridge * dual
        if (dual == 0 and slope < -dials.clear) or (dual == cap and slope > dials.clear):
            continue
        order[kept], kept = i, kept + 1
        curvature = lengths[row] + ridge + 1e-300
        change = min(max(dual + OVERSHOOT * slope / curvature, 0.0), cap) - dual
        if change != 0:
            gap += cost * row_loss(loss, margin) + dual * margin - dual_term(loss, dual, cost)
            steepest, gain = max(steepest, abs(slope)), gain + change * (slope - curvature * change / 2)
            duals[i] = cap if change == cap - dual else dual + change
            add_row(table, row, signs[i] * change, slopes)
    if dials.aim == np.inf:
        dials.aim = -gap
    dials.visits, dials.active, dials.clear = dials.visits + dials.active + 1, kept, CLEAR * steepest
    dials.lower += gain
    dials.aim = abs(dials.aim) * (AIM if dials.aim < 0 else 1)
    return gap

AIM, CLEAR = 1e-3, 0.5

@bare_kernel
def _shuffle(order: Integers, dials: Array) -> None:
    """With its own generator, so that neither threads nor other code change the result."""
    seed = dials[0].seed
    for k in range(len(order) - 1, 0, -1):
        seed = seed * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        other = (seed >> np.uint64(32)) * np.uint64(k + 1) >> np.uint64(32)
        order[k], order[other] = order[other], order[k]
    dials[0].seed = seed


@bare_loose_kernel
def check(problem: Problem, state: Descent) -> None:
    """Measure the true gap, and take back every row that is not clear of the margin."""
    dials, margins, duals, kept = state.dials[0], state.margins, state.duals, 0
    times(problem.table, problem.rows, state.slopes, margins)
    for i in range(len(margins)):
        margins[i] *= problem.signs[i]
        is_capped = problem.loss == HINGE and duals[i] == problem.costs[i]
        is_clear = (duals[i] == 0 and margins[i] > 1 + dials.clear) or (is_capped and margins[i] < 1 - dials.clear)
        state.order[kept], kept = i, kept + (not is_clear)
    dials.upper, dials.lower = bounds(problem, state.slopes, margins, duals, state.slopes)
    dials.active, dials.visits, dials.aim = kept, dials.visits + len(margins), 0.03 * (dials.upper - dials.lower)
