"""Sequential minimal optimisation, with a cache of kernel rows.

A row's dual is signed by its class, and lies between 0 and its signed `cap`. The duals sum to zero. A row's `slope`
is the derivative of the dual objective: its sign less its decision value, without the intercept. Each step moves an
amount from one dual to another, chosen by second-order gain (Fan, Chen and Lin 2005).
"""

from typing import Any, NamedTuple

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.models.compiling import bare_kernel, kernel, signed
from headway.models.lanes import count, fma, if_above, larger, largest, load, positions, store, strip
from headway.models.svm.kernel.cache import Cache, fetch
from headway.models.svm.kernel.formulas import Space, gathered
from headway.models.svm.products import aligned


class Problem(NamedTuple):
    rows: Integers
    caps: Floats
    duals: Floats
    slopes: Floats


@bare_kernel
def _winner(best: Any, starts: Any) -> tuple[float, int]:
    """Given each lane's best value, and the start of the strip that had it."""
    top = largest(best)
    return top, signed(largest(if_above(top, best, 0, starts + positions(best))))


@bare_kernel
def _argmax(one: Floats, other: Floats) -> tuple[float, int]:
    """Of their sum."""
    zeros = strip(one)
    best, starts = zeros - np.inf, zeros
    for k in range(0, len(one), count(zeros)):
        value = load(zeros, one, k) + load(zeros, other, k)
        best, starts = larger(value, best), if_above(value, best, k, starts)
    return _winner(best, starts)


@bare_kernel
def _likely(first: int, level: float, state: Floats, slots: Integers, wanted: Integers) -> int:
    """List a row and others that are likely to be wanted soon: those that would most like to move, each way."""
    wanted[0], size, found = first, len(wanted), 1
    if size == 1:
        return found
    slopes, no_rise, no_fall, ups, downs = state[0], state[1], state[2], state[4], state[5]
    for k in range(len(slots)):
        ups[k] = slopes[k] - level if slots[k] < 0 else -np.inf
        downs[k] = level - slopes[k] if slots[k] < 0 else -np.inf
    ups[first] = downs[first] = -np.inf
    for turn in range(2 * size):
        urge, k = _argmax(ups, no_rise) if turn % 2 else _argmax(downs, no_fall)
        if urge > 0:
            wanted[found], ups[k], downs[k] = k, -np.inf, -np.inf
            found += 1
        if found == size:
            break
    return found


@kernel
def count_duals(space: Space, problem: Problem, cache: Cache) -> None:
    """Bring slopes that are those of all-zero duals up to date. All the rows must fit in the cache."""
    duals, wanted, found = problem.duals, np.empty(len(problem.rows), np.int64), 0
    for i in range(len(duals)):
        wanted[found], found = i, found + (duals[i] != 0)
    fetch(space, cache, wanted[:found])
    for i in range(len(duals)):
        for k in range(len(duals) * (duals[i] != 0)):
            problem.slopes[k] -= duals[i] * cache.matrix[cache.slots[i], k]


@kernel
def solve(
    space: Space, diagonal: Floats, problem: Problem, limits: tuple[float, int], cache: Cache, waits: int
) -> tuple[int, int]:
    """Improve the duals and slopes in place, until the tolerance or the number of steps in `limits`.

    If it `waits`, it also stops when it lacks kernel rows. Return the steps, and how many of the batch it wants.
    """
    (rows, caps, duals, given), (tolerance, most_steps), zeros = problem, limits, strip(diagonal)
    matrix, slots, size, stride = cache.matrix, cache.slots, len(rows), len(cache.lengths)

    # A dual that cannot rise, or fall, has -inf added to its claim.
    state, own = aligned(signed(6), stride, diagonal), gathered(diagonal, rows)
    slopes, no_rise, no_fall, flat = state[0], state[1], state[2], 1e-300
    state[:] = 0
    for k in range(stride):
        no_rise[k] = 0 if k < size and duals[k] < max(caps[k], 0) else -np.inf
        no_fall[k] = 0 if k < size and duals[k] > min(caps[k], 0) else -np.inf
        slopes[k], flat = given[k] if k < size else 0, max(flat, 1e-12 * abs(own[k]))

    steps, level, wanted = 0, 0.0, 0
    top, i = _argmax(slopes, no_rise)
    while steps < most_steps and top > -np.inf:
        if slots[i] < 0:
            wanted = _likely(i, level, state, slots, cache.batch)
            if waits:
                break
            fetch(space, cache, cache.batch[:wanted])
        one, own_i = slots[i], own[i]
        best, starts, widest = zeros, zeros, zeros
        for k in range(0, stride, count(zeros)):
            gap = larger(top - load(zeros, slopes, k) + load(zeros, no_fall, k), 0)
            gain = gap * gap / larger(fma(-2, load(zeros, matrix, (one, k)), load(zeros, own, k) + own_i), flat)
            best, starts, widest = larger(gain, best), if_above(gain, best, k, starts), larger(gap, widest)
        (gain_j, j), width = _winner(best, starts), largest(widest)
        if width < tolerance or gain_j <= 0:
            break
        level = top - width / 2
        if slots[j] < 0:
            wanted = _likely(j, level, state, slots, cache.batch)
            if waits:
                break
            fetch(space, cache, cache.batch[:wanted])
            if slots[i] < 0:  # it made way
                continue
        other = slots[j]

        curvature = max(np.float64(own_i) + own[j] - 2 * np.float64(matrix[one, j]), flat)
        ceiling, floor = max(caps[i], 0), min(caps[j], 0)
        amount = min((np.float64(top) - slopes[j]) / curvature, ceiling - duals[i], duals[j] - floor)
        duals[i] = ceiling if amount >= ceiling - duals[i] else duals[i] + amount
        duals[j] = floor if amount >= duals[j] - floor else duals[j] - amount
        no_rise[i], no_fall[i] = 0 if duals[i] < ceiling else -np.inf, 0 if duals[i] > min(caps[i], 0) else -np.inf
        no_rise[j], no_fall[j] = 0 if duals[j] < max(caps[j], 0) else -np.inf, 0 if duals[j] > floor else -np.inf

        best, starts = zeros - np.inf, zeros
        for k in range(0, stride, count(zeros)):
            value = fma(load(zeros, matrix, (other, k)) - load(zeros, matrix, (one, k)), amount, load(zeros, slopes, k))
            store(value, slopes, k)
            value = value + load(zeros, no_rise, k)
            best, starts = larger(value, best), if_above(value, best, k, starts)
        top, i = _winner(best, starts)
        steps += 1
    for k in range(size):
        given[k] = slopes[k]
    return steps, wanted * waits


@bare_kernel
def standing(problem: Problem, reach: Floats) -> tuple[float, float, float]:
    """Return the widest violation of the optimality conditions, the intercept, and the size of the terms in a slope."""
    (rows, caps, duals, slopes), top, bottom, total, free, squares = problem, -np.inf, np.inf, 0.0, 0, 0.0
    for k in range(len(rows)):
        can_rise, can_fall = duals[k] < max(caps[k], 0), duals[k] > min(caps[k], 0)
        top, bottom = max(top, slopes[k] if can_rise else -np.inf), min(bottom, slopes[k] if can_fall else np.inf)
        total, free = total + slopes[k] * (can_rise and can_fall), free + (can_rise and can_fall)
        squares += (duals[k] * reach[rows[k]]) ** 2
    if top == -np.inf or bottom == np.inf:  # a class has no rows, and the other takes all
        return 0.0, 1.0 * (top > -np.inf) - 1.0 * (bottom < np.inf), 0.0
    return top - bottom, total / free if free else (top + bottom) / 2, np.sqrt(squares)
