"""The structured SVM's dual, over a working set of planes.

A plane is one rival output of one example: its cost, and the true features minus the rival's. Each example shares its
price out among its planes, and the weights are the sum of the planes times their shares. The true output is the plane
with no terms and no cost.
"""

from typing import Any, NamedTuple

import numpy as np

from headway.data.arrays import Floats, Integers, offsets
from headway.models.compiling import kernel, signed
from headway.models.structured.learners.examples import Examples, Parts, add, dot, drain, violation
from headway.models.structured.learners.objective import half_square

_UNWANTED = 2**30


class Planes(NamedTuple):
    bounds: Integers  # (examples + 1,): where each example's planes begin
    starts: Integers  # (planes,): where each plane's terms begin
    stops: Integers
    costs: Floats
    shares: Floats
    idle: Integers  # passes since the plane was last its example's most violated
    terms: Integers
    amounts: Floats


class WorkingSet:
    def __init__(self, examples: Examples, prices: Floats) -> None:
        count, self._examples, self._used = len(examples), examples, 0
        starts, stops, idle = (np.zeros(count, np.int64) for _ in range(3))
        self._planes = Planes(
            np.arange(count + 1), starts, stops, np.zeros(count), prices.copy(), idle, idle[:0], np.zeros(0)
        )
        self.weights, self._scratch = examples.zeros(), examples.zeros()

    def dual(self) -> float:
        return float((self._planes.shares * self._planes.costs).sum()) - half_square(self.weights)

    def extend(self, order: Integers, steps: int, patience: int) -> float:
        """Add each example's most violated plane, and take up to `steps` steps on it. Returns the sum of the slacks.

        First, planes that have had no share for more than `patience` passes are dropped.
        """
        self._renew(patience)
        slack = 0.0
        for batch in self._examples.batches(order):
            while len(batch):
                state = self.weights, self._scratch
                done, self._used, found = self._examples.run(_extend, batch, self._planes, self._used, state, steps)
                slack, batch = slack + found, batch[done:]
                if len(batch):
                    self._move(2 * len(self._planes.terms) + 2**12)
        return slack

    def improve(self, order: Integers, gaps: Floats) -> None:
        """Take a step on each of these examples among the planes that it has, and note its gap before the step."""
        for batch in self._examples.batches(order):
            _improve_each(self._examples.parts, batch, self._planes, self.weights, self._scratch, 1, gaps)

    def _renew(self, patience: int) -> None:
        """Drop planes, and give each example an empty one at the end, for the next search to fill."""
        old = self._planes
        kept = (old.shares > 0) | (old.idle < patience)
        ends = offsets(kept.astype(np.int64))[old.bounds]
        starts, stops = (np.insert(places[kept], ends[1:], 0) for places in (old.starts, old.stops))
        costs, shares = (np.insert(amounts[kept], ends[1:], 0) for amounts in (old.costs, old.shares))
        idle = np.insert(np.where(old.shares > 0, 0, old.idle + 1)[kept], ends[1:], _UNWANTED)
        self._planes = Planes(ends + np.arange(len(ends)), starts, stops, costs, shares, idle, old.terms, old.amounts)
        self._move(len(old.terms))

    def _move(self, size: int) -> None:
        """Close the terms up, in fresh room of this size."""
        old = self._planes
        self._planes = old._replace(terms=np.empty(size, np.int64), amounts=np.empty(size))
        self._used = _close_up(old.terms, old.amounts, self._planes)


@kernel
def _close_up(terms: Integers, amounts: Floats, planes: Planes) -> int:
    used = signed(0)
    for plane in range(len(planes.starts)):
        own = slice(planes.starts[plane], planes.stops[plane])
        planes.starts[plane] = used
        planes.stops[plane] = used = _copy(terms[own], amounts[own], planes, used)
    return used


@kernel
def _extend(
    search: Any, parts: Parts, order: Integers, planes: Planes, used: int, state: tuple[Floats, Floats], steps: int
) -> tuple[int, int, float]:
    """Return how many examples are done, which is fewer than all if room ran out; the terms used; and the slack."""
    (weights, scratch), slacks = state, 0.0
    for done, example in enumerate(order):
        terms, amounts, cost = violation(search, example, weights, True)
        if cost > dot(parts, terms, amounts, weights):
            if used + len(terms) > len(planes.terms):
                return done, used, slacks
            plane = planes.bounds[example + 1] - 1
            planes.starts[plane], planes.stops[plane], planes.costs[plane] = used, used + len(terms), cost
            used = _copy(terms, amounts, planes, used)
        slacks += _improve(parts, planes, example, weights, scratch, steps)[0]
    return len(order), used, slacks


@kernel
def _copy(terms: Integers, amounts: Floats, planes: Planes, used: int) -> int:
    for n in range(len(terms)):
        planes.terms[used + n], planes.amounts[used + n] = terms[n], amounts[n]
    return used + len(terms)


@kernel
def _improve_each(
    parts: Parts, order: Integers, planes: Planes, weights: Floats, scratch: Floats, steps: int, gaps: Floats
) -> None:
    for example in order:
        gaps[example] = _improve(parts, planes, example, weights, scratch, steps)[1]


@kernel
def _improve(
    parts: Parts, planes: Planes, example: int, weights: Floats, scratch: Floats, steps: int
) -> tuple[float, float]:
    """Move share from the example's least violated plane to its most violated, as far as pays, `steps` times.

    Returns its priced slack and its gap, as they were before.
    """
    starts, stops, shares, terms, amounts = planes.starts, planes.stops, planes.shares, planes.terms, planes.amounts
    slack = gap = 0.0
    for step in range(max(steps, 1)):
        up = down = planes.bounds[example]
        most, least, price, mean = -np.inf, np.inf, 0.0, 0.0
        for plane in range(planes.bounds[example], planes.bounds[example + 1]):
            start, stop = starts[plane], stops[plane]
            value = planes.costs[plane] - dot(parts, terms[start:stop], amounts[start:stop], weights)
            price, mean = price + shares[plane], mean + shares[plane] * value
            if value > most:
                up, most = plane, value
            if value < least and shares[plane] > 0:
                down, least = plane, value
        planes.idle[up] = 0
        if step == 0:
            slack, gap = price * most, price * most - mean
        if step == steps or not most > least:
            break
        gained, lost = slice(starts[up], stops[up]), slice(starts[down], stops[down])
        add(parts, terms[gained], amounts[gained], 1.0, scratch)
        add(parts, terms[lost], amounts[lost], -1.0, scratch)
        distance = drain(parts, terms[gained], scratch) + drain(parts, terms[lost], scratch)
        moved = shares[down] if most - least >= shares[down] * distance else (most - least) / distance
        shares[up] += moved
        shares[down] -= moved
        add(parts, terms[gained], amounts[gained], moved, weights)
        add(parts, terms[lost], amounts[lost], -moved, weights)
    return slack, gap
