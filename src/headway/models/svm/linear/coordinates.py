"""Coordinate descent in the dual (Hsieh and others, 2008), for the two hinges under L2. It suits wide, sparse rows."""

from typing import NamedTuple

import numpy as np

from headway.data.arrays import Array, Floats, Integers
from headway.models.compiling import bare_kernel, bare_loose_kernel, unsigned
from headway.models.svm.linear.objective import HINGE, Problem, bounds, dual_term, row_loss
from headway.models.svm.table import add_row, prefetch_row, row_times, times

_NUMBERS = ("constant", "held", "owed", "clear", "aim", "upper", "lower")
_DIALS = np.dtype([("active", "i8"), ("visits", "i8"), ("seed", "u8"), *((name, "f8") for name in _NUMBERS)])
_OVERSHOOT = 1.1
_CLEAR = 0.1  # the share of the last sweep's steepest slope by which a row must be clear of the margin to be dropped
_FIRST_CHECK, _NEXT_CHECK = 0.01, 0.01  # the share of the last gap that the active rows get down to before a check


class Descent(NamedTuple):
    """Every row shares the constant column, so each step would jolt all the others through the intercept.

    Most of that part of a step is therefore `held` back, and what is `owed` is paid off a little after each sweep. This
    is the proximal point method on the intercept, and on text it halves the sweeps.
    """

    slopes: Floats
    duals: Floats
    margins: Floats  # as of the last check
    order: Integers  # the rows that are still active come first
    lengths: Floats  # squared, of the table's rows
    dials: Array  # one record


def new_descent(problem: Problem, lengths: Floats, constant: float) -> Descent:
    size, square = len(problem.rows), constant * constant
    passed = max(0.07 * float(lengths.mean() - square), 20 / float(problem.costs.sum()), 1e-6 * square)
    held = max(1 - passed / square, 0.0) if square else 0.0
    dials = np.array([(size, 0, 1, constant, held, 0.0, np.inf, np.nan, np.inf, 0.0)], _DIALS)
    return Descent(np.zeros(problem.table.width), np.zeros(size), np.zeros(size), np.arange(size), lengths, dials)


@bare_loose_kernel
def descend(problem: Problem, state: Descent, tolerance: float, most_visits: int) -> bool:
    """Go on until the gap is certified, which is returned, or until so many rows have been visited in all."""
    dials, last = state.dials[0], 0.0
    while dials.visits < most_visits:
        guess = _sweep(problem, state)
        now, last = guess * min(guess / last, 1.0) if last else guess, guess  # the guess is a sweep behind
        if np.isnan(dials.aim):
            dials.aim = _FIRST_CHECK * guess
        elif now <= tolerance * dials.lower or (guess <= dials.aim and dials.active < 0.7 * len(state.duals)):
            _check(problem, state)
            if dials.upper - dials.lower <= tolerance * dials.upper:
                return True
    return False


@bare_loose_kernel
def _sweep(problem: Problem, state: Descent) -> float:
    """Visit the active rows in a new order, and drop those that are clear of the margin. Guess their gap."""
    (table, rows, signs, costs, loss, _), (slopes, duals, _, order, lengths, _) = problem, state
    dials, kept, gap, steepest, gain = state.dials[0], 0, 0.0, 0.0, 0.0
    held, paid = dials.held * dials.constant, (1 - dials.held) * dials.owed
    slopes[-1], owed = slopes[-1] + paid, dials.owed - paid
    _shuffle(order[: dials.active], state.dials)
    for k in range(dials.active):
        i = order[k]
        prefetch_row(table, rows[order[min(k + 3, dials.active - 1)]])
        row, dual, cost = rows[i], duals[i], costs[i]
        margin = signs[i] * row_times(table, row, slopes)
        ridge, cap = (0.0, cost) if loss == HINGE else (0.5 / cost, np.inf)
        slope = 1 - margin - ridge * dual
        if (dual == 0 and slope < -dials.clear) or (dual == cap and slope > dials.clear):
            continue
        order[kept], kept = i, kept + 1
        curvature = lengths[row] - held * dials.constant + ridge + 1e-300
        change = min(max(dual + _OVERSHOOT * slope / curvature, 0.0), cap) - dual
        if change != 0:
            gap += cost * row_loss(loss, margin) + dual * margin - dual_term(loss, dual, cost)
            steepest, gain = max(steepest, abs(slope)), gain + change * (slope - curvature * change / 2)
            duals[i] = cap if change == cap - dual else dual + change
            add_row(table, row, signs[i] * change, slopes)
            slopes[-1], owed = slopes[-1] - held * signs[i] * change, owed + held * signs[i] * change
    dials.visits, dials.active, dials.clear = dials.visits + dials.active + 1, kept, _CLEAR * steepest
    dials.owed, dials.lower = owed, dials.lower + gain
    return gap


@bare_kernel
def _shuffle(order: Integers, dials: Array) -> None:
    """With its own generator, so that neither threads nor other code change the result."""
    seed = dials[0].seed
    for k in range(len(order) - 1, 0, -1):
        seed = seed * unsigned(6364136223846793005) + unsigned(1442695040888963407)
        other = (seed >> unsigned(32)) * unsigned(k + 1) >> unsigned(32)
        order[k], order[other] = order[other], order[k]
    dials[0].seed = seed


@bare_loose_kernel
def _check(problem: Problem, state: Descent) -> None:
    """Measure the true gap, and take back every row that is not clear of the margin."""
    dials, margins, duals, kept = state.dials[0], state.margins, state.duals, 0
    times(problem.table, problem.rows, state.slopes, margins)
    for i in range(len(margins)):
        margins[i] *= problem.signs[i]
        is_capped = problem.loss == HINGE and duals[i] == problem.costs[i]
        is_clear = (duals[i] == 0 and margins[i] > 1 + dials.clear) or (is_capped and margins[i] < 1 - dials.clear)
        state.order[kept], kept = i, kept + (not is_clear)
    dials.upper, dials.lower = bounds(problem, state.slopes, margins, duals, state.slopes)
    dials.lower -= dials.owed * (state.slopes[-1] + dials.owed / 2)  # the duals' true pull includes it
    dials.active, dials.visits, dials.aim = kept, dials.visits + len(margins), _NEXT_CHECK * (dials.upper - dials.lower)
