"""The objective of one class against the rest, and its dual.

The objective is the penalty plus the sum of each row's cost times the loss of its margin. The intercept is the slope
of a constant column, and so is penalised too, as in liblinear. Any duals between their bounds give a lower bound on
the least objective, which is what certifies a solution.
"""

from typing import NamedTuple

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.models.compiling import bare_loose_kernel, inlined_loose
from headway.models.svm.table import Table

HINGE, SQUARED_HINGE, LOGISTIC = range(3)
LOSSES = {"hinge": HINGE, "squared_hinge": SQUARED_HINGE, "logistic": LOGISTIC}


class Problem(NamedTuple):
    table: Table
    rows: Integers
    signs: Floats
    costs: Floats
    loss: int
    is_l1: bool


@inlined_loose
def row_loss(loss: int, margin: float) -> float:
    if loss == LOGISTIC:
        return max(-margin, 0.0) + np.log1p(np.exp(-abs(margin)))
    shortfall = max(1 - margin, 0.0)
    return shortfall if loss == HINGE else shortfall * shortfall


@inlined_loose
def dual_term(loss: int, dual: float, cost: float) -> float:
    """A row's part in the dual objective."""
    if loss != LOGISTIC:
        return dual if loss == HINGE else dual - dual * dual / (4 * cost)
    share = dual / cost
    return -cost * (share * np.log(share) + (1 - share) * np.log1p(-share)) if 0 < share < 1 else 0.0


@bare_loose_kernel
def bounds(problem: Problem, slopes: Floats, margins: Floats, duals: Floats, pull: Floats) -> tuple[float, float]:
    """Return the objective, and a lower bound on its least value. `pull` is the sum of sign * dual * row."""
    upper, lower, strongest = 0.0, 0.0, 1.0
    if problem.is_l1:  # the duals are scaled down until no column is pulled harder than the penalty holds it
        for j in range(len(slopes)):
            upper, strongest = upper + abs(slopes[j]), max(strongest, abs(pull[j]))
    else:
        for j in range(len(slopes)):
            upper, lower = upper + slopes[j] * slopes[j] / 2, lower - pull[j] * pull[j] / 2
    for i in range(len(margins)):
        upper += problem.costs[i] * row_loss(problem.loss, margins[i])
        lower += dual_term(problem.loss, duals[i] / strongest, problem.costs[i])
    return upper, lower
