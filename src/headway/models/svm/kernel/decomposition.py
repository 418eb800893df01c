"""A problem too large or too slow to solve at once: solve a working set of its rows, update all slopes, and repeat."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.models.svm.faces import settle
from headway.models.svm.kernel.cache import BATCH, claim, fill, kernel_matrix, new_cache, new_room
from headway.models.svm.kernel.gram import Computed, Gram
from headway.models.svm.kernel.smo import Problem, solve, standing
from headway.models.threads import Threads

_NEWCOMERS = 1024  # rows that join the free ones in a working set, at least
_LEAST_ROWS = 64
_FREE_SHARE = 0.75  # of a working set, at most
_NEARER = 0.03  # the share of the violation that a round may leave in its working set
_WORTH_SHARING, _MOMENT = 2.5e7, 5e10  # multiplications
_DEEP = 128  # multiplications in a kernel value, from which none should be computed twice
_MOST_SHARERS = 4  # of one batch of kernel rows: in a larger one, too many would go unused
_MOST_TO_SETTLE = 1500  # free rows
_PATIENCE = 12  # steps for each row, after which a problem counts as ill-conditioned
_FLOAT32_ERROR = 4 * 2.0**-24  # in a slope, for each unit in the size of its terms


@dataclass(frozen=True)
class Limits:
    tolerance: float
    most_steps: int  # for each pair of classes; -1 for as many as a sound problem could need
    memory: float  # bytes of kernel values, for each thread

    def most_rows(self, gram: Gram) -> int:
        """The most rows whose kernel matrix fits in that memory."""
        return max(int(math.sqrt(self.memory / (4 if gram.is_rough else 8))), _LEAST_ROWS)

    def steps_for(self, rows: Integers | int) -> Integers:
        return np.maximum(5_000_000, 300 * rows) if self.most_steps < 0 else np.full_like(rows, self.most_steps)

    def patience(self, rows: Integers | int) -> Integers:
        return _PATIENCE * np.maximum(rows, 50)

    def exceed_float32(self, size: Floats | float) -> Floats:
        """Whether terms of this size may put a slope out by as much as the tolerance."""
        return np.logical_not(_FLOAT32_ERROR * (size + 1) < self.tolerance)

    def exceed_float64(self, size: float) -> bool:
        """Whether they may put it out by enough to matter, whatever the tolerance."""
        return bool(_FLOAT32_ERROR * 2.0**-29 * size > max(self.tolerance, 1e-3))


def decompose(
    gram: Gram, problem: Problem, limits: Limits, steps: int, threads: Threads, tell: Callable[[float], None]
) -> int:
    """The slopes are still those of duals that are all zero. Return the steps so far.

    In float32 it gives up as soon as that will not do.
    """
    rows, caps, duals, slopes = problem
    before, idle, most, history = np.zeros_like(duals), 0, limits.most_rows(gram), list[float]()
    room = new_room(min(most, len(rows)), min(most, len(rows)), np.float32 if gram.is_rough else float)
    # Working sets compute the free rows again in each round. The dearer those are, the more misses the cache is worth.
    is_whole = gram.depth >= _DEEP and len(rows) <= most * min(math.sqrt(gram.depth / _DEEP), 2)
    while True:
        threads.check()
        if len(moved := np.flatnonzero(duals != before)):
            slopes -= gram.sums(rows[moved], duals[moved] - before[moved], rows, threads)
        violation, _, size = standing(problem, gram.reach)
        tell(violation)
        left, idle = int(limits.steps_for(len(rows))) - steps, 0 if len(moved) else idle + 1
        if not violation >= limits.tolerance or left <= 0 or idle > 1:
            return steps
        if gram.is_rough and (limits.exceed_float32(size) or steps > 20 * limits.patience(len(rows))):
            return steps

        # Where the free rows do not all fit, taking them in turns may get nowhere. Then the cache must serve more.
        free = np.count_nonzero((duals != 0) & (duals != caps))
        history = [*history, violation] if free > _FREE_SHARE * most else []
        if len(history) > (sweeps := 3 * free // most + 2) and violation > 0.5 * history[-sweeps - 1] and gram.depth:
            most, history = 2 * most, []
            room = room if len(room) >= _LEAST_ROWS * (most + 64) else new_room(_LEAST_ROWS, most, room.dtype)

        chosen = np.arange(len(rows)) if is_whole else _working_set(problem, most)
        part, numbers = gram.part(rows[chosen])
        own, before = Problem(numbers, caps[chosen], duals[chosen], slopes[chosen]), duals.copy()
        enough = max(0.7 * limits.tolerance, 0.0 if len(chosen) == len(rows) else _NEARER * violation)
        allowed = min(int(limits.patience(len(chosen))), left)
        taken = _solved(part, own, (enough, allowed), room, threads)
        if len(chosen) == len(rows):  # then no slope is left to bring up to date
            before[:], slopes[:], idle = own.duals, own.slopes, -1 if taken else idle
        if taken == allowed < left and not gram.is_rough:
            _settle(part, own, taken, room)
        duals[chosen], steps, is_whole = own.duals, steps + taken, False


def _solved(gram: Computed, problem: Problem, limits: tuple[float, int], room: Floats, threads: Threads) -> int:
    """Return the steps. Dear kernel rows are computed from here, where threads can share them and Ctrl-C is heard."""
    (tolerance, allowed), space, size, steps = limits, gram.space, len(problem.rows), 0
    cache, waits = new_cache(space, problem.rows, room), gram.depth >= _DEEP
    if waits:
        sharers = min(threads.free, _MOST_SHARERS) if BATCH * size * gram.depth > _WORTH_SHARING else 1
        cache = cache._replace(batch=np.empty(max(min(BATCH * sharers, len(cache.matrix) // 4), 1), int))
    brief = int(_MOMENT / size / (10 if waits or len(cache.matrix) == size else gram.depth)) + 1
    while steps < allowed:
        threads.check()
        most = min(brief, allowed - steps)
        taken, wanted = solve(space, gram.diagonal, problem, (tolerance, most), cache, int(waits))
        steps += taken
        if wanted:
            first = claim(cache, batch := cache.batch[:wanted])
            shares = [(batch[k : k + BATCH], first + k) for k in range(0, wanted, BATCH)]
            threads.map(lambda share: fill(space, cache, share[0], share[1]), shares)
        elif taken < most:
            break
    return steps


def _working_set(problem: Problem, most: int) -> Integers:
    """The free rows, or their extremes; and from each side those that would most like to leave a bound."""
    _, caps, duals, slopes = problem
    can_rise, can_fall = duals < np.maximum(caps, 0), duals > np.minimum(caps, 0)
    free = np.flatnonzero(can_rise & can_fall)
    if len(free) > 2 * (half := int(_FREE_SHARE * most / 2)):
        order = np.argsort(slopes[free])
        free = free[np.concatenate([order[:half], order[-half:]])]
    chosen, each = [free], min(max(_NEWCOMERS, len(free)), most - len(free)) // 2
    for side, sign in ((can_rise & ~can_fall, -1), (can_fall & ~can_rise, 1)):
        bound = np.flatnonzero(side)
        chosen.append(bound if len(bound) <= each else bound[np.argpartition(sign * slopes[bound], each)[:each]])
    return np.sort(np.concatenate(chosen))


def _settle(gram: Computed, problem: Problem, steps: int, room: Floats) -> None:
    """Spend a few times what those steps cost. It leaves the slopes out of date."""
    rows, caps, duals, slopes = problem
    free = np.flatnonzero((duals != 0) & (duals != caps))
    if 2 < len(free) <= _MOST_TO_SETTLE and len(free) * (len(free) + 64) <= len(room):
        matrix = kernel_matrix(gram.space, rows[free], room)
        values, most_steps = duals[free], 5 + 4 * steps * len(rows) // len(free) ** 2
        settle(matrix, caps[free], values, slopes[free], most_steps, 1)
        duals[free] = values
