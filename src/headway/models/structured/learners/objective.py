"""The structured SVM's objective: ½‖w‖² + C × the sum of each example's weighted slack."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.models.compiling import kernel
from headway.models.structured.learners.examples import Examples, Parts, dot, violation

_CHECKS = 10  # passes between exact checks of the objective, until a solver thinks that it is done


class Progress(NamedTuple):
    """What a solver yields after each pass."""

    weights: Floats
    guess: float  # at their objective
    dual: float  # a value that no objective is below


class Solution(NamedTuple):
    weights: Floats
    objective: float
    gap: float  # no weights have an objective that is lower by more than this
    passes: int


def solve(examples: Examples, prices: Floats, solver: Iterator[Progress], passes: int, tol: float) -> Solution:
    """Run until the gap is within `tol` of the objective, as a share of it."""
    best: Floats = np.zeros(0)  # only the weights that are `filled`: most are 0
    filled, least, bound = np.zeros(examples.parts.size, bool), np.inf, 0.0
    for done, (weights, guess, dual) in enumerate(islice(solver, passes), 1):
        bound = max(bound, dual)
        if guess - bound <= tol * guess or done % _CHECKS == 0 or done == passes:
            found = objective(examples, prices, weights)
            if found < least:
                best, least = weights[np.not_equal(weights, 0, out=filled)], found
            if least - bound <= tol * least:
                break
    weights[:] = 0
    weights[filled] = best
    return Solution(weights, least, max(least - bound, 0.0), done)


@kernel
def follow(mean: Floats, weights: Floats, done: int) -> None:
    """Update a mean that is mostly of the last fifth of the passes. Its objective is steadier than the weights' own."""
    for cell in range(len(mean)):
        mean[cell] += (weights[cell] - mean[cell]) * (5 / (done + 4))


def half_square(weights: Floats) -> float:
    return float(np.einsum("i,i", weights, weights)) / 2


def objective(examples: Examples, prices: Floats, weights: Floats) -> float:
    """`prices` is C times each example's weight."""
    batches = examples.batches(np.arange(len(examples)))
    return half_square(weights) + sum(examples.run(_slack, batch, prices, weights) for batch in batches)


@kernel
def _slack(search: Any, parts: Parts, order: Integers, prices: Floats, weights: Floats) -> float:
    total = 0.0
    for example in order:
        terms, amounts, cost = violation(search, example, weights, True)
        total += prices[example] * max(cost - dot(parts, terms, amounts, weights), 0.0)
    return total
