"""The structured SVM by stochastic subgradient steps (Ratliff, Bagnell and Zinkevich, 2007).

The weights are kept equal to a weighted mean of the subgradients so far, in which later passes count for more. After
each whole pass, that mean is also a feasible point of the dual, which gives the gap.
"""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.models.compiling import kernel
from headway.models.structured.learners.examples import Examples, Parts, add, dot, violation
from headway.models.structured.learners.objective import Progress, follow, half_square

_SHRINKS = 16  # in a pass: each touches every weight, so one for each example would be slow


def subgradient(examples: Examples, prices: Floats, random: np.random.Generator) -> Iterator[Progress]:
    weights, mean = examples.zeros(), examples.zeros()
    emphasis = costs = 0.0  # the weight of all the steps so far, and their mean cost
    for done in count(1):
        slack = 0.0
        for chunk in np.array_split(random.permutation(len(examples)), min(_SHRINKS, len(examples))):
            kept = emphasis / (emphasis := emphasis + done * len(chunk) / len(examples))
            weights *= kept
            costs *= kept
            for batch in examples.batches(chunk):
                found = examples.run(_step, batch, prices, done / emphasis, weights)
                costs, slack = costs + found[0], slack + found[1]
        follow(mean, weights, done)
        yield Progress(mean, half_square(weights) + slack, costs - half_square(weights))


@kernel
def _step(
    search: Any, parts: Parts, order: Integers, prices: Floats, step: float, weights: Floats
) -> tuple[float, float]:
    costs = slacks = 0.0
    for example in order:
        terms, amounts, cost = violation(search, example, weights, True)
        slack = cost - dot(parts, terms, amounts, weights)
        if slack > 0:
            add(parts, terms, amounts, step * prices[example], weights)
            costs += step * prices[example] * cost
            slacks += prices[example] * slack
    return costs, slacks
