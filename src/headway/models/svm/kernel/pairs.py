"""One class against another, for every pair of classes.

Duals are kept as libsvm keeps them, in a matrix of (classes - 1, rows): a row of class `a` has its dual against class
`b` at `b - 1` if `a < b`, and else at `b`. The first class of a pair is the positive one.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.models.compiling import bare_kernel, kernel, signed, uncompiled
from headway.models.svm.kernel.cache import new_room, opened
from headway.models.svm.kernel.decomposition import Limits, decompose
from headway.models.svm.kernel.formulas import Space, cells_in
from headway.models.svm.kernel.gram import Computed, Gram
from headway.models.svm.kernel.smo import Problem, count_duals, solve, standing
from headway.models.svm.products import new_panel, unpack
from headway.models.threads import Threads

_BATCH = 2e9  # multiplications, if every kernel value of its pairs were wanted
_AT_ONCE = 4096  # rows of a pair that is solved without working sets


class Contest(NamedTuple):
    """The rows, class by class, and what is known so far."""

    rows: Integers  # their numbers in the kernel matrix
    edges: Integers
    caps: Floats
    pairs: Integers  # (pairs, 2)
    duals: Floats
    decisions: Floats  # laid out like the duals; empty if they are not wanted
    steps: Integers  # (pairs,)
    standings: Floats  # (pairs, 3), as `standing` gives them


def all_pairs(classes: int) -> Integers:
    return np.argwhere(np.arange(classes)[:, None] < np.arange(classes)).copy()


def new_contest(rows: Integers, edges: Integers, caps: Floats, start: Floats | None, decide: bool = False) -> Contest:
    """A `start` need not be feasible."""
    pairs, shape = all_pairs(len(edges) - 1), (len(edges) - 2, len(rows))
    duals, decisions = np.zeros(shape) if start is None else start.copy(), np.zeros(shape if decide else (0, 0))
    return Contest(
        rows, edges, caps, pairs, duals, decisions, np.zeros(len(pairs), int), np.full((len(pairs), 3), np.inf)
    )


@dataclass(frozen=True)
class Referee:
    limits: Limits
    threads: Threads
    tell: Callable[[Callable[[], str]], None]

    def hold(self, contest: Contest, grams: Iterable[Gram]) -> bool:
        """Solve every pair, with the next matrix where one is too rough. Return whether a rough one sufficed."""
        sizes, limits = np.diff(contest.edges)[contest.pairs].sum(axis=1), self.limits
        left = np.arange(len(sizes))
        for gram in grams:
            if isinstance(gram, Computed):
                work = sizes[left] ** 2 * gram.depth
                is_small = (sizes[left] <= min(limits.most_rows(gram), _AT_ONCE)) & (work <= 2 * _BATCH)
                self._at_once(contest, gram, left[is_small], sizes, work[is_small])
                left = left[~is_small | (contest.standings[left, 0] >= limits.tolerance)]
            self._in_rounds(contest, gram, left)
            violations, _, terms = contest.standings.T
            left = np.flatnonzero(~(violations < limits.tolerance) | limits.exceed_float32(terms))
            if not len(left):
                break
        return gram.is_rough

    def _at_once(self, contest: Contest, gram: Computed, which: Integers, sizes: Integers, work: Floats) -> None:
        allowed = np.minimum(self.limits.patience(sizes), self.limits.steps_for(sizes) - contest.steps)

        def solved(batch: Integers) -> None:
            room = new_room(rows := int(sizes[batch].max()), rows, gram.diagonal.dtype)
            limits = float(self.limits.tolerance), allowed
            _solve_pairs(gram.space, gram.diagonal, gram.reach, contest, batch, limits, room)
            self._report(contest)

        if len(which):
            cuts = np.flatnonzero(np.diff((work + 1e6).cumsum() // _BATCH)) + 1
            self.threads.map(solved, np.split(which, cuts) if len(cuts) else [which])

    def _in_rounds(self, contest: Contest, gram: Gram, which: Integers) -> None:
        def solved(pair: int) -> None:
            problem, steps = uncompiled(_problem)(contest, pair), int(contest.steps[pair])
            contest.steps[pair] = decompose(
                gram, problem, self.limits, steps, self.threads, lambda violation: self._report(contest, violation)
            )
            _record(contest, pair, problem, gram.reach)

        if len(which) >= self.threads.count and isinstance(gram, Computed):
            self.threads.map(solved, which)
        else:  # the threads share each one's rounds instead
            for pair in which:
                solved(pair)

    def _report(self, contest: Contest, violation: float | None = None) -> None:
        def line() -> str:
            done = f"{(contest.standings[:, 0] < self.limits.tolerance).sum():,} of {len(contest.pairs):,} pairs solved"
            return (
                done if violation is None else f"{done}; violation {violation:.3g}, to reach {self.limits.tolerance:g}"
            )

        self.tell(line)


@bare_kernel
def sides(edges: Integers, first: int, second: int) -> tuple[tuple[int, int, int, float], ...]:
    """For each class of a pair: where its rows begin and end, which of their duals is this pair's, and its sign."""
    return (edges[first], edges[first + 1], second - 1, 1.0), (edges[second], edges[second + 1], first, -1.0)


@kernel
def _problem(contest: Contest, pair: int) -> Problem:
    one, other = sides(contest.edges, contest.pairs[pair, 0], contest.pairs[pair, 1])
    size = one[1] - one[0] + other[1] - other[0]
    problem = Problem(np.empty(size, np.int64), np.empty(size), np.empty(size), np.empty(size))
    _pose(contest, pair, problem)
    return problem


@bare_kernel
def _pose(contest: Contest, pair: int, problem: Problem) -> None:
    """Its duals are cut to their caps, and those of the heavier class are scaled until they sum to zero."""
    (rows, caps, duals, slopes), k, plus, minus = problem, 0, 0.0, 0.0
    for begin, end, slot, sign in sides(contest.edges, contest.pairs[pair, 0], contest.pairs[pair, 1]):
        for i in range(begin, end):
            rows[k], caps[k], slopes[k] = contest.rows[i], sign * contest.caps[i], sign
            duals[k] = sign * min(abs(contest.duals[slot, i]), contest.caps[i])
            plus, minus, k = plus + max(duals[k], 0), minus - min(duals[k], 0), k + 1
    for k in range(len(rows) * (abs(plus - minus) > 1e-10 * (plus + minus))):
        duals[k] *= min(minus / plus, 1) if duals[k] > 0 else min(plus / minus, 1) if duals[k] < 0 else 1


@bare_kernel
def _record(contest: Contest, pair: int, problem: Problem, reach: Floats) -> None:
    (violation, intercept, size), k = standing(problem, reach), 0
    contest.standings[pair, 0], contest.standings[pair, 1], contest.standings[pair, 2] = violation, intercept, size
    for begin, end, slot, sign in sides(contest.edges, contest.pairs[pair, 0], contest.pairs[pair, 1]):
        for i in range(begin, end):
            contest.duals[slot, i] = problem.duals[k]
            if len(contest.decisions):
                contest.decisions[slot, i] = sign - problem.slopes[k] + intercept
            k += 1


@kernel
def _solve_pairs(
    space: Space, diagonal: Floats, reach: Floats, contest: Contest, which: Integers, limits: tuple[float, Integers],
    room: Floats,
) -> None:  # fmt: skip
    most_rows = most_cells = 0
    for pair in which:
        size = cells = 0
        for begin, end, _, _ in sides(contest.edges, contest.pairs[pair, 0], contest.pairs[pair, 1]):
            size, cells = size + end - begin, cells + cells_in(space.table, contest.rows[begin:end])
        most_rows, most_cells = max(most_rows, size), max(most_cells, cells)
    panel = new_panel(space.table, space.layout, signed(most_rows), signed(most_cells))
    for pair in which:
        problem = _problem(contest, pair)
        cache = opened(space, problem.rows, panel, room)
        count_duals(space, problem, cache)
        contest.steps[pair] += solve(space, diagonal, problem, (limits[0], limits[1][pair]), cache, signed(0))[0]
        unpack(space.table, problem.rows, panel)
        _record(contest, pair, problem, reach)
