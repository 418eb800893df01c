"""The averaged structured perceptron (Collins, 2002)."""

from typing import Any

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.models.compiling import kernel
from headway.models.structured.learners.examples import Examples, Parts, add, violation


def perceptron(
    examples: Examples, passes: int, average: bool, random: np.random.Generator | None
) -> tuple[Floats, list[int]]:
    """Return the weights, and the number of mistakes in each pass. It stops after a pass with none."""
    weights, lag, seen, mistakes = examples.zeros(), examples.zeros(), 0, list[int]()
    while len(mistakes) < passes and 0 not in mistakes:
        mistakes.append(0)
        for batch in examples.batches(random.permutation(len(examples)) if random else np.arange(len(examples))):
            mistakes[-1] += examples.run(_correct, batch, examples.weights, weights, lag, seen)
            seen += len(batch)
    if average:
        lag /= seen
        weights -= lag
    return weights, mistakes


@kernel
def _correct(search: Any, parts: Parts, order: Integers, steps: Floats, weights: Floats, lag: Floats, seen: int) -> int:
    """`lag` sums each change times the number of examples that came before it, from which the average follows."""
    mistakes = 0
    for n, example in enumerate(order):
        terms, amounts, cost = violation(search, example, weights, False)
        if cost > 0:
            add(parts, terms, amounts, steps[example], weights)
            add(parts, terms, amounts, steps[example] * (seen + n), lag)
            mistakes += 1
    return mistakes
