"""Running the chain's kernels over an HMM's sequences."""

from collections.abc import Callable
from functools import cached_property, partial, reduce
from typing import Protocol

import numpy as np

from headway.data.arrays import Array, Floats, Integers
from headway.models.structured.chains.paths import decode, decode_symbols
from headway.models.structured.chains.sums import Room, sum_each, sum_in_place
from headway.models.structured.features.sentences import batches
from headway.models.structured.lanes import blank, unfilled
from headway.models.threads import Threads

_SHARES = 16  # at most; the number does not depend on the threads, so neither do the sums
_SHARE = 8  # batches, at least
_BLOCK = 2**14  # steps
_RARE = -1e5  # the log-probability that stands in for never


class Emissions(Protocol):
    @property
    def table(self) -> Floats | None:
        """Where steps are symbols, the scores of each."""

    def score(self, X: Array, scores: Floats) -> None:
        """Write each state's log-density at each step."""

    def no_statistics(self) -> Floats: ...

    def count(self, X: Array, posteriors: Floats, statistics: Floats) -> None: ...

    def draw(self, states: Integers, random: np.random.Generator) -> Array: ...


class Passes:
    """The sequences in shares for the threads. Each share keeps its working space from one iteration to the next."""

    def __init__(self, X: Array, bounds: Integers, states: int, threads: Threads) -> None:
        parts = [bounds[start : stop + 1] for start, stop in batches(bounds)]
        size = max(_SHARE, -(-len(parts) // _SHARES))
        self._shares = [_Share(X, parts[n : n + size], states, threads) for n in range(0, len(parts), size)]
        self._X, self._states, self._threads = X, states, threads

    def decode(self, emissions: Emissions, links: Floats) -> tuple[float, Integers]:
        path = np.empty(len(self._X), np.int64)
        return sum(self._threads.map(lambda share: share.decode(emissions, links, path), self._shares)), path

    def posteriors(self, emissions: Emissions, links: Floats) -> tuple[float, Floats]:
        posteriors = np.empty((len(self._X), self._states))

        def keep(steps: slice, found: Floats) -> None:
            np.minimum(found[:, : self._states], 1, out=posteriors[steps])

        return sum(self._threads.map(lambda share: share.sum(emissions, links, keep)[0], self._shares)), posteriors

    def expect(self, emissions: Emissions, links: Floats) -> tuple[float, Floats, Floats]:
        """Return the log-likelihood, the links' expected counts, and the emissions' statistics."""

        def work(share: _Share) -> tuple[float, Floats, Floats]:
            sums = emissions.no_statistics()
            return *share.sum(emissions, links, lambda steps, found: emissions.count(self._X[steps], found, sums)), sums

        likelihoods, counts, statistics = zip(*self._threads.map(work, self._shares), strict=True)
        return sum(likelihoods), reduce(np.add, counts), reduce(np.add, statistics)


class _Share:
    """A sequence that the model calls impossible is done again leniently, for the states that break fewest rules."""

    def __init__(self, X: Array, parts: list[Integers], states: int, threads: Threads) -> None:
        self._X, self._parts, self._states, self._threads = X, parts, states, threads

    @cached_property
    def _room(self) -> tuple[Floats, Floats, Room]:
        steps = max(part[-1] - part[0] for part in self._parts)
        longest = max(np.diff(part).max(initial=0) for part in self._parts)
        return unfilled(steps, self._states), unfilled(steps, self._states), Room.of(longest, self._states)

    def decode(self, emissions: Emissions, links: Floats, path: Integers) -> float:
        total = 0.0
        for part in self._parts:
            if emissions.table is None:
                scores = decode(partial(self._score, emissions), part, links, path)
            else:
                scores = decode_symbols(emissions.table, self._X, part, links, path, self._threads.check)
            for n in np.flatnonzero(scores == -np.inf):
                decode(partial(self._score, emissions, lenient=True), part[n : n + 2], np.maximum(links, _RARE), path)
            total += float(scores.sum())
        return total

    def sum(self, emissions: Emissions, links: Floats, use: Callable[[slice, Floats], None]) -> tuple[float, Floats]:
        """Hand each batch's posteriors to `use`. Returns the log-likelihood and the links' expected counts."""
        (_, posteriors, room), counts, total = self._room, blank(*links.shape), 0.0
        for part in self._parts:
            before = counts.copy()
            self._score(emissions, part[0], part[-1], posteriors)
            log_sum = sum_in_place(posteriors, part - part[0], links, counts, room)
            if np.isnan(log_sum):
                counts[:] = before
                log_sum = self._sum_with_care(emissions, links, part, counts)
            use(slice(part[0], part[-1]), posteriors[: part[-1] - part[0]])
            total += log_sum
        return total, counts

    def _sum_with_care(self, emissions: Emissions, links: Floats, part: Integers, counts: Floats) -> float:
        (scores, posteriors, room), bounds = self._room, part - part[0]
        self._score(emissions, part[0], part[-1], scores)
        log_sums = sum_each(scores, bounds, links, posteriors, counts, room)
        for n in np.flatnonzero(log_sums == -np.inf):
            self._score(emissions, part[n], part[n + 1], scores[bounds[n] : bounds[n + 1]], lenient=True)
            sum_each(scores, bounds[n : n + 2], np.maximum(links, _RARE), posteriors, counts, room)
        return float(log_sums.sum())

    def _score(self, emissions: Emissions, start: int, stop: int, scores: Floats, lenient: bool = False) -> None:
        for first in range(start, stop, _BLOCK):
            self._threads.check()
            emissions.score(self._X[first : min(first + _BLOCK, stop)], scores[first - start :])
        if lenient:
            np.maximum(scores[:, : self._states], _RARE, out=scores[:, : self._states])
