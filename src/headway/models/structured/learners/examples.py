"""Training data as the learners see it, whatever the structure.

All that a learner asks of an example is its violation: the difference between the joint features of the true output
and of the best rival, and the rival's cost. A learner's loop is written once. It runs compiled where the search is a
kernel, and as ordinary Python where it is not.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numba import extending

from headway.data.arrays import Floats, Integers, offsets
from headway.models.compiling import kernel, uncompiled
from headway.models.structured.features.sentences import Sentences, batches
from headway.models.structured.lanes import blank

type Violation = tuple[Integers, Floats, float]  # terms, the amount of each, and the cost
TAG_BITS = 16


class Parts(NamedTuple):
    """Says what terms stand for.

    A term below `size` is one weight. A higher one is all of a token's features under one tag: `token << TAG_BITS |
    tag`, plus `size`. So a wrong tag takes two terms, however many features the token has.
    """

    size: int
    width: int
    tokens: Sentences

    @classmethod
    def of_none(cls, size: int) -> Self:
        return cls(size, 1, Sentences(np.zeros(1, np.int64), np.zeros(1, np.int64), np.zeros(0, np.int32), np.zeros(0)))


@dataclass(frozen=True)
class Examples:
    search: Any  # a function of (example, weights, with_cost), or a tuple of arrays that `compile_search` knows
    parts: Parts
    weights: Floats  # (examples,), all above 0
    lengths: Integers | None = None  # for a compiled search: how many tokens each example has

    def __len__(self) -> int:
        return len(self.weights)

    def zeros(self) -> Floats:
        return blank(1, self.parts.size)[0, : self.parts.size]

    def run(self, loop: Any, *arguments: Any) -> Any:
        """Call a kernel whose first arguments are the search and the parts."""
        return (uncompiled(loop) if self.lengths is None else loop)(self.search, self.parts, *arguments)

    def batches(self, order: Integers) -> list[Integers]:
        """Cut a pass up, so that Ctrl-C is soon heard."""
        if self.lengths is None:
            return [order]
        return [order[start:stop] for start, stop in batches(offsets(self.lengths[order]), 2**15)]


def violation(search: Any, example: int, weights: Floats, with_cost: bool) -> Violation:
    return search(example, weights, with_cost)


def compile_search(kind: type, function: Callable[..., Violation]) -> None:
    """Let kernels call `violation` on this kind of named tuple."""

    def choose(search, example, weights, with_cost):  # type: ignore[no-untyped-def]
        if getattr(search, "instance_class", None) is kind:
            return lambda search, example, weights, with_cost: function(search, example, weights, with_cost)
        return None

    extending.overload(violation)(choose)


@kernel
def dot(parts: Parts, terms: Integers, amounts: Floats, weights: Floats) -> float:
    starts, features, values = parts.tokens.starts, parts.tokens.features, parts.tokens.values
    total = 0.0
    for n in range(len(terms)):
        if terms[n] < parts.size:
            total += amounts[n] * weights[terms[n]]
            continue
        (token, tag), score = divmod(terms[n] - parts.size, 1 << TAG_BITS), 0.0
        for entry in range(np.uintp(starts[token]), np.uintp(starts[token + 1])):
            score += values[entry] * weights[np.uintp(features[entry] * parts.width + tag)]
        total += amounts[n] * score
    return total


@kernel
def add(parts: Parts, terms: Integers, amounts: Floats, step: float, weights: Floats) -> None:
    starts, features, values = parts.tokens.starts, parts.tokens.features, parts.tokens.values
    for n in range(len(terms)):
        amount = step * amounts[n]
        if terms[n] < parts.size:
            weights[terms[n]] += amount
            continue
        token, tag = divmod(terms[n] - parts.size, 1 << TAG_BITS)
        for entry in range(np.uintp(starts[token]), np.uintp(starts[token + 1])):
            weights[np.uintp(features[entry] * parts.width + tag)] += amount * values[entry]


@kernel
def drain(parts: Parts, terms: Integers, weights: Floats) -> float:
    """Return the sum of the squares of the weights that the terms touch, and set those to 0."""
    starts, features = parts.tokens.starts, parts.tokens.features
    total = 0.0
    for term in terms:
        if term < parts.size:
            total += weights[term] * weights[term]
            weights[term] = 0.0
            continue
        token, tag = divmod(term - parts.size, 1 << TAG_BITS)
        for entry in range(np.uintp(starts[token]), np.uintp(starts[token + 1])):
            cell = np.uintp(features[entry] * parts.width + tag)
            total += weights[cell] * weights[cell]
            weights[cell] = 0.0
    return total
