"""Sums over every path through a chain: the forward-backward algorithm. `links.py` describes the tables.

The quick way multiplies rescaled odds. It is exact as long as no tag becomes next to unreachable, which it checks.
Otherwise the sequence is done again in logarithms.
"""

from typing import NamedTuple

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.models.compiling import bare_kernel, kernel
from headway.models.lanes import larger, largest, smaller, total
from headway.models.structured.chains.paths import row_max
from headway.models.structured.lanes import LANES, blank, exp, load, repeat, spread, store

# While every tag is this likely to be reached, whatever underflowed is under 1e-20 of what was kept.
_REACHABLE = 1e-130


class Room(NamedTuple):
    """Working space for one thread."""

    odds: Floats  # (tokens, width)
    shrinks: Floats  # (tokens,)
    steps: Floats  # (tags + 2, width)
    back_steps: Floats  # (width + 2, width): the last two rows take turns to hold what flows back from a token
    pairs: Floats  # (width, width)

    @classmethod
    def of(cls, longest: int, tags: int) -> "Room":
        steps = blank(tags + 2, tags)
        width = steps.shape[1]
        return cls(blank(longest, tags), np.empty(longest), steps, blank(width + 2, tags), blank(width, tags))


@bare_kernel
def sum_paths(scores: Floats, links: Floats, weight: float, marginals: Floats, counts: Floats, room: Room) -> float:
    """Return the log of the sum over paths.

    Writes each tag's probability to `marginals`, and adds each link's expected count to `counts`, both times `weight`.
    """
    length, width = scores.shape
    tags = len(links) - 2
    if length == 0:
        return 0.0
    log_sum = _forward(scores, links, marginals, room)
    if np.isnan(log_sum):
        log_sum = _in_logarithms(scores, links, weight, marginals, counts, room)
    else:
        _backward(length, weight, marginals, counts, room)
    for lane in range(0, width, LANES):
        store(counts, tags, lane, load(counts, tags, lane) + load(marginals, 0, lane))
        store(counts, tags + 1, lane, load(counts, tags + 1, lane) + load(marginals, length - 1, lane))
    return log_sum


@kernel
def sum_each(scores: Floats, bounds: Integers, links: Floats, marginals: Floats, counts: Floats, room: Room) -> Floats:
    """`sum_paths` of each sequence, where sequence `n` has the rows from `bounds[n]` to `bounds[n + 1]`."""
    log_sums = np.empty(len(bounds) - 1)
    for n in range(len(log_sums)):
        start, stop = bounds[n], bounds[n + 1]
        log_sums[n] = sum_paths(scores[start:stop], links, 1.0, marginals[start:stop], counts, room)
    return log_sums


@bare_kernel
def _forward(scores: Floats, links: Floats, alphas: Floats, room: Room) -> float:
    """Return the log of the sum, or NaN if it may not be exact. Each row of `alphas` is multiplied by its shrink."""
    length, width = scores.shape
    tags = len(links) - 2
    odds, shrinks, steps = room.odds, room.shrinks, room.steps
    tops = spread(-np.inf)
    for tag in range(tags):
        for lane in range(0, width, LANES):
            tops = larger(tops, load(links, tag, lane))
    top = largest(tops)
    for tag in range(tags):
        for lane in range(0, width, LANES):
            store(steps, tag, lane, exp(load(links, tag, lane) - spread(top)))
    log_sum = top * (length - 1)

    least = spread(1.0)
    for token in range(length):
        tops, sums = spread(-np.inf), spread(0.0)
        for lane in range(0, width, LANES):
            score = load(scores, token, lane)
            if token == 0:
                score += load(links, tags, lane)
            if token == length - 1:
                score += load(links, tags + 1, lane)
            store(odds, token, lane, score)
            tops = larger(tops, score)
        top = largest(tops)
        for lane in range(0, width, LANES):
            reach = spread(1.0)
            if token:
                reach = repeat(alphas, token - 1, 0) * load(steps, 0, lane)
                for tag in range(1, tags):
                    reach += repeat(alphas, token - 1, tag) * load(steps, tag, lane)
            chance = exp(load(odds, token, lane) - spread(top))
            least, sums = smaller(least, reach), sums + reach * chance
            store(odds, token, lane, chance)
            store(alphas, token, lane, reach * chance)
        size, shrinks[token] = total(sums), 1.0
        log_sum += top
        if not 1e-20 < size < 1e20 or token == length - 1:  # seldom, so that the next token need not wait for it
            shrinks[token] = 1 / size
            log_sum += np.log(size)
            for lane in range(0, width, LANES):
                store(alphas, token, lane, load(alphas, token, lane) * spread(1 / size))
    return log_sum if -largest(spread(0.0) - least) > _REACHABLE and log_sum > -np.inf else np.nan


@bare_kernel
def _backward(length: int, weight: float, alphas: Floats, counts: Floats, room: Room) -> None:
    """Turn `alphas` into marginals."""
    tags, width = len(counts) - 2, counts.shape[1]
    odds, shrinks, steps, back_steps, pairs = room
    for tag in range(tags):
        for lane in range(0, width, LANES):
            store(pairs, tag, lane, spread(0.0))
        for before in range(tags):
            back_steps[tag, before] = steps[before, tag]

    for token in range(length - 1, -1, -1):
        shrink = spread(shrinks[token])
        for lane in range(0, width, LANES):
            alpha = load(alphas, token, lane)
            beta = spread(weight)
            if token < length - 1:
                beta = spread(0.0)
                for tag in range(tags):
                    onward = repeat(back_steps, width + ((token + 1) & 1), tag)
                    beta += onward * load(back_steps, tag, lane)
                    store(pairs, tag, lane, load(pairs, tag, lane) + onward * alpha)
            store(alphas, token, lane, alpha * beta)
            store(back_steps, width + (token & 1), lane, load(odds, token, lane) * shrink * beta)

    for before in range(tags):
        for tag in range(tags):
            counts[before, tag] += pairs[tag, before] * steps[before, tag]


@bare_kernel
def _in_logarithms(scores: Floats, links: Floats, weight: float, alphas: Floats, counts: Floats, room: Room) -> float:
    """Turn `alphas` into marginals. If there is no path, they are 0 and the result is −inf."""
    length, width = scores.shape
    tags = len(links) - 2
    tops, sums = room.odds, room.pairs  # of the ways into each tag: the best at each token, and all over the best
    log_sum = 0.0
    for token in range(length):
        for lane in range(0, width, LANES):
            top, ways = load(links, tags, lane), spread(1.0)
            if token:
                top, ways = spread(-np.inf), spread(0.0)
                for tag in range(tags):
                    top = larger(top, repeat(alphas, token - 1, tag) + load(links, tag, lane))
                for tag in range(tags):
                    ways += exp(repeat(alphas, token - 1, tag) + load(links, tag, lane) - top)
            store(tops, token, lane, top)
            store(sums, 0, lane, ways)
            store(alphas, token, lane, load(scores, token, lane))
        for tag in range(tags):
            tops[token, tag] += np.log(sums[0, tag])
            alphas[token, tag] += tops[token, tag] + (links[tags + 1, tag] if token == length - 1 else 0.0)
        shift = row_max(alphas, token)
        log_sum += shift
        for lane in range(0, width, LANES):
            store(alphas, token, lane, load(alphas, token, lane) - spread(shift))

    ways = spread(0.0)
    for lane in range(0, width, LANES):
        ways += exp(load(alphas, length - 1, lane))
    size = total(ways)
    log_sum += np.log(size)
    for lane in range(0, width, LANES):
        store(alphas, length - 1, lane, exp(load(alphas, length - 1, lane)) * spread(weight / size if size else 0.0))
    for token in range(length - 2, -1, -1):  # each tag's probability flows back to the tags that lead to it
        size = 0.0
        for tag in range(tags):
            flows = spread(0.0)
            for lane in range(0, width, LANES):
                share = smaller(
                    repeat(alphas, token, tag) + load(links, tag, lane) - load(tops, token + 1, lane), spread(0.0)
                )
                flow = exp(share) * load(alphas, token + 1, lane)
                store(counts, tag, lane, load(counts, tag, lane) + flow)
                flows += flow
            alphas[token, tag] = total(flows)
            size += alphas[token, tag]
        for tag in range(width):  # or rounding would add up along a long sequence
            alphas[token, tag] = alphas[token, tag] * (weight / size) if size and tag < tags else 0.0
    return log_sum
