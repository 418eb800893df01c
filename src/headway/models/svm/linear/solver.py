"""Choosing among the linear solvers, by what each would cost on these rows, and seeing one through."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from headway.data.arrays import Floats
from headway.models.compiling import kernel, signed
from headway.models.svm.linear import coordinates, directions, newton
from headway.models.svm.linear.newton import ENDED, GOING, Newton, advance, assess, project, survey
from headway.models.svm.linear.objective import LOGISTIC, Problem
from headway.models.svm.products import squared_lengths
from headway.models.svm.table import Table, as_table
from headway.models.threads import Threads

# Times are rough guesses in nanoseconds. They choose the way to the answer, and never the answer.
_MOMENT, _WORTH_SHARING = 5e7, 5e5
_WIDEST_GRAM = 1025
_CHEAP_GRAM, _FAIR_GRAM, _DEAR_GRAM = 18, 80, 400  # passes over the rows that it is worth
_TRIAL, _MOST_PASSES = 0.2, 300  # of coordinate descent: as a share of those, and in all
_TALL = 128  # rows for each column
_THINNING, _FEW_TURNS = 8, 3  # for a start from a sample


class Solution(NamedTuple):
    slopes: Floats
    gap: float  # as a share of the objective
    turns: int


@dataclass(frozen=True)
class Solver:
    """For any number of problems on one table."""

    table: Table
    constant: float  # in its last column; 0 if it has none
    tolerance: float
    most_turns: int
    threads: Threads
    tell: Callable[[float], None]

    @cached_property
    def pass_time(self) -> float:
        return (0.6 if self.table.is_sparse else 0.2) * len(self.table.values) + 10.0 * len(self.table.starts)

    @cached_property
    def _gram_times(self) -> tuple[float, float]:
        """To make a Gram matrix of all rows, and to factorise it."""
        squares = len(self.table.values) ** 2 / (len(self.table.starts) - 1)
        return (0.3 if self.table.is_sparse else 0.015) * squares, 0.015 * self.table.width**3

    @cached_property
    def _gram_passes(self) -> float:
        """The passes over the rows that take as long as a solution by Gram matrices."""
        made, factorised = self._gram_times
        return 10 + (made + 10 * factorised) / self.pass_time if self.table.width <= _WIDEST_GRAM else np.inf

    @cached_property
    def _lengths(self) -> Floats:
        return squared_lengths(self.table)

    @cached_property
    def _columns(self) -> Table:
        values, columns, starts, width, is_sparse = self.table
        if not is_sparse:
            return as_table(values.reshape(-1, width).T)
        return as_table(
            csr_array((values, columns.view(np.int32), starts.view(np.int64)), (len(starts) - 1, width)).T.tocsr()
        )

    def solve(self, problem: Problem) -> Solution:
        with_gram = self._gram_passes < (_DEAR_GRAM if problem.is_l1 else _FAIR_GRAM)
        is_easy = self._gram_passes < _CHEAP_GRAM or (with_gram and len(problem.rows) > _TALL * self.table.width)
        if is_easy or problem.is_l1 or problem.loss == LOGISTIC:
            return self._from_fewer(problem, with_gram, self.tolerance, self.most_turns)
        return self._by_descent(problem)

    def _by_descent(self, problem: Problem) -> Solution:
        """On wide rows coordinate descent soon ends. Where it does not, it has left Newton few rows to work on."""
        state, size = coordinates.new_descent(problem, self._lengths, self.constant), len(problem.rows)
        dials, most = state.dials[0], int(size * min(_TRIAL * self._gram_passes, _MOST_PASSES, self.most_turns))
        while dials["visits"] < most:
            self.threads.check()
            until = min(most, int(dials["visits"] + size * _MOMENT / self.pass_time) + 1)
            if coordinates.descend(problem, state, self.tolerance, until):
                return Solution(state.slopes, _gap(dials), min(-(-dials["visits"] // size), self.most_turns))
            self.tell(min(_gap(dials), 1.0))
        onward = self._begun(problem, state.slopes, self._gram_passes < np.inf)
        onward.anchors[:], onward.dials["turns"] = state.duals, most // size
        return self._finished(problem, onward, self.tolerance, self.most_turns)

    def _from_fewer(self, problem: Problem, with_gram: bool, tolerance: float, turns: int) -> Solution:
        """Begin from the solution for a sample of the rows, if there are plenty."""
        start: Floats = np.zeros(self.table.width)
        if with_gram and len(problem.rows) > _THINNING * max(2 * len(start), 100):
            some = np.arange(0, len(problem.rows), _THINNING)
            fewer = problem._replace(
                rows=problem.rows[some], signs=problem.signs[some], costs=_THINNING * problem.costs[some]
            )
            start = self._from_fewer(fewer, with_gram, 0.1, _FEW_TURNS).slopes
        return self._finished(problem, self._begun(problem, start, with_gram), tolerance, turns)

    def _begun(self, problem: Problem, start: Floats, with_gram: bool) -> Newton:
        share = len(problem.rows) / len(self.table.starts)
        parts = int(min(self.threads.free, 1 + share * self.pass_time / _WORTH_SHARING))
        state = newton.new_newton(problem, start, parts, with_gram)
        if start.any():
            self.threads.map(partial(project, problem, state), range(parts))
            newton.move(state, 1.0)
        return state

    def _finished(self, problem: Problem, state: Newton, tolerance: float, most: int) -> Solution:
        scales = directions.column_scales(self.table, problem.rows, problem.costs) if problem.is_l1 else np.empty(0)
        dials, parts, outcome = state.dials[0], range(len(state.pulls)), GOING
        while outcome != ENDED:
            self.threads.check()
            if len(state.grams) == 1:
                turns = int(_MOMENT / (2 * self.pass_time + sum(self._gram_times) * (1 + 10 * problem.is_l1) + 1e6)) + 1
                outcome = _turns(problem, state, scales, tolerance, most, turns)
            else:
                self.threads.map(partial(survey, problem, state), parts)
                if (outcome := assess(problem, state, tolerance, most)) == GOING:
                    self._aim(problem, state, scales)
                    self.threads.map(partial(project, problem, state), parts)
                    advance(problem, state)
            self.tell(_gap(dials))
        return Solution(state.slopes, _gap(dials), int(dials["turns"]))

    def _aim(self, problem: Problem, state: Newton, scales: Floats) -> None:
        if len(state.grams):
            directions.by_gram(problem, state, scales)
        elif problem.is_l1:
            directions.by_columns(state, self._columns, scales, self.threads)
        else:
            directions.by_rows(problem, state, self.threads)


def _gap(dials: Any) -> float:
    upper, lower = float(dials["upper"]), float(dials["lower"])
    return 1 - lower / upper if upper else 0.0


@kernel
def _turns(problem: Problem, state: Newton, scales: Floats, tolerance: float, most_turns: int, turns: int) -> int:
    """So many turns on one thread. On small problems, a return to Python would cost more than a turn does."""
    part = signed(0)
    for _ in range(turns):
        survey(problem, state, part)
        outcome = assess(problem, state, tolerance, most_turns)
        if outcome == ENDED:
            break
        if outcome == GOING:
            directions.by_gram(problem, state, scales)
            project(problem, state, part)
            advance(problem, state)
    return outcome
