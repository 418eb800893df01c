"""Sums over every path through a chain: the forward-backward algorithm. `links.py` describes the tables.

The quick way multiplies rescaled odds. It is exact as long as no tag becomes next to unreachable, which it checks.
Otherwise the sequence is done again in logarithms.
"""

from typing import Any, NamedTuple

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.models.compiling import bare_kernel, inlined, kernel, unsigned
from headway.models.lanes import larger, largest, smaller, total
from headway.models.structured.chains.few import FEW, backward_few, forward_few
from headway.models.structured.chains.links import with_ends
from headway.models.structured.chains.paths import row_max
from headway.models.structured.lanes import LANES, blank, exp, load, repeat, spread, store, unfilled, width_of

# While every tag is this likely to be reached, whatever underflowed is under 1e-20 of what was kept.
_REACHABLE = 1e-130
_STRETCH = 64  # tokens whose steps are counted together


class Room(NamedTuple):
    """Working space for one thread."""

    odds: Floats  # (tokens, width)
    shrinks: Floats  # (tokens,)
    steps: Floats  # (width, width): the odds of going from one tag to another
    back_steps: Floats  # the same, turned
    pairs: Floats  # (width, width): each step's expected count, over its odds
    betas: Floats  # (stretch, width)

    @classmethod
    def of(cls, longest: int, tags: int) -> Room:
        steps, back_steps, pairs = (blank(width_of(tags), tags) for _ in range(3))
        return cls(unfilled(longest, tags), np.empty(longest), steps, back_steps, pairs, blank(_STRETCH, tags))


@bare_kernel
def sum_paths(scores: Floats, links: Floats, weight: float, marginals: Floats, counts: Floats, room: Room) -> float:
    """Return the log of the sum over paths.

    Writes each tag's probability to `marginals`, and adds each link's expected count to `counts`, both times `weight`.
    """
    log_sum = _sum_quickly(scores, links, weight, marginals, counts, room)
    if np.isnan(log_sum):
        log_sum = _in_logarithms(scores, links, weight, marginals, counts, room)
        _count_ends(marginals[: len(scores)], counts)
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
def sum_in_place(table: Floats, bounds: Integers, links: Floats, counts: Floats, room: Room) -> float:
    """Turn the sequences' scores into marginals, which halves the memory, and return the sum of their logs.

    It is NaN if the quick way will not do. Then neither the table nor the counts are of use.
    """
    log_sum = 0.0
    for n in range(len(bounds) - 1):
        own = table[bounds[n] : bounds[n + 1]]
        log_sum += _sum_quickly(own, links, 1.0, own, counts, room)
        if np.isnan(log_sum):
            break
    return log_sum


@bare_kernel
def _sum_quickly(scores: Floats, links: Floats, weight: float, alphas: Floats, counts: Floats, room: Room) -> float:
    """Return NaN, and count nothing, if the result may not be exact."""
    (length, width), tags = scores.shape, len(links) - 2
    if length == 0:
        return 0.0
    alphas, top = alphas[:length], _set_steps(links, room)
    if tags <= FEW:
        log_sum, least = forward_few(scores, links, room.steps, alphas)
    else:
        log_sum, least = _forward(scores, links, alphas, room)
    if not (least > _REACHABLE and log_sum > -np.inf):
        return np.nan
    if tags <= FEW:
        backward_few(alphas, weight, tags, room.steps, room.back_steps, room.pairs)
    else:
        _backward(alphas, weight, tags, room)
    for before in range(tags):
        for lane in range(0, width, LANES):
            taken = load(room.pairs, before, lane) * load(room.steps, before, lane)
            store(counts, before, lane, load(counts, before, lane) + taken)
    _count_ends(alphas, counts)
    return log_sum + top * (length - 1)


@inlined
def _count_ends(marginals: Floats, counts: Floats) -> None:
    tags = len(counts) - 2
    for lane in range(0, counts.shape[1], LANES):
        store(counts, tags, lane, load(counts, tags, lane) + load(marginals, 0, lane))
        store(counts, tags + 1, lane, load(counts, tags + 1, lane) + load(marginals, len(marginals) - 1, lane))


@inlined
def _set_steps(links: Floats, room: Room) -> float:
    """Work out the odds of each step, both ways round, and return the logarithm of what they were divided by."""
    tags, width, tops = len(links) - 2, links.shape[1], spread(-np.inf)
    for tag in range(tags):
        for lane in range(0, width, LANES):
            tops = larger(tops, load(links, tag, lane))
    top = largest(tops)
    for tag in range(tags):
        for lane in range(0, width, LANES):
            store(room.steps, tag, lane, exp(load(links, tag, lane) - spread(top)))
    for tag in range(unsigned(tags)):
        for before in range(unsigned(tags)):
            room.back_steps[tag, before] = room.steps[before, tag]
    return top


@bare_kernel
def _forward(scores: Floats, links: Floats, alphas: Floats, room: Room) -> tuple[float, float]:
    """Return the log of the sum, and the least odds of reaching a tag. Each row of `alphas` has been shrunk."""
    (length, width), tags, odds, shrinks, steps = scores.shape, len(links) - 2, room.odds, room.shrinks, room.steps
    log_sum, least = 0.0, spread(1.0)
    for token in range(length):  # apart from the next loop, whose tokens must wait for one another
        tops = spread(-np.inf)
        for lane in range(0, width, LANES):
            tops = larger(tops, with_ends(scores, links, token, lane))
        top = largest(tops)
        for lane in range(0, width, LANES):
            store(odds, token, lane, exp(with_ends(scores, links, token, lane) - spread(top)))
        log_sum += top
    for token in range(length):
        sums = spread(0.0)
        for lane in range(0, width, LANES):
            reach = _times(alphas, token - 1, steps, tags, lane) if token else spread(1.0)
            alpha = reach * load(odds, token, lane)
            least, sums = smaller(least, reach), sums + alpha
            store(alphas, token, lane, alpha)
        size, shrinks[token] = total(sums), 1.0
        if not 1e-20 < size < 1e20 or token == length - 1:  # seldom, so that the next token need not wait for it
            shrinks[token] = 1 / size
            log_sum += np.log(size)
            for lane in range(0, width, LANES):
                store(alphas, token, lane, load(alphas, token, lane) * spread(1 / size))
    return log_sum, -largest(spread(0.0) - least)


@inlined
def _times(table: Floats, row: int, matrix: Floats, tags: int, lane: int) -> Any:
    """Some lanes of `table[row] @ matrix`, in four sums that need not wait for one another."""
    a = b = c = d = spread(0.0)
    for tag in range(tags % 4):
        d += repeat(table, row, tag) * load(matrix, tag, lane)
    for tag in range(tags % 4, tags, 4):
        a += repeat(table, row, tag) * load(matrix, tag, lane)
        b += repeat(table, row, tag + 1) * load(matrix, tag + 1, lane)
        c += repeat(table, row, tag + 2) * load(matrix, tag + 2, lane)
        d += repeat(table, row, tag + 3) * load(matrix, tag + 3, lane)
    return (a + b) + (c + d)


@bare_kernel
def _backward(alphas: Floats, weight: float, tags: int, room: Room) -> None:
    """Turn `alphas` into marginals, and fill `pairs`. A token's odds become what flows back from it."""
    length, width = alphas.shape
    odds, shrinks, _, back_steps, pairs, betas = room
    for before in range(width):
        for lane in range(0, width, LANES):
            store(pairs, before, lane, spread(0.0))
    for stop in range(length, 0, -_STRETCH):
        start = max(stop - _STRETCH, 0)
        for token in range(stop - 1, start - 1, -1):
            for lane in range(0, width, LANES):
                beta = _times(odds, token + 1, back_steps, tags, lane) if token < length - 1 else spread(weight)
                store(betas, token - start, lane, beta)
                store(odds, token, lane, load(odds, token, lane) * shrinks[token] * beta)
        for before in range(0, tags, 4):  # past the tags, the alphas are 0
            for lane in range(0, width, LANES):
                a = b = c = d = spread(0.0)
                for token in range(start, min(stop, length - 1)):
                    onward = load(odds, token + 1, lane)
                    a += repeat(alphas, token, before) * onward
                    b += repeat(alphas, token, before + 1) * onward
                    c += repeat(alphas, token, before + 2) * onward
                    d += repeat(alphas, token, before + 3) * onward
                for k, sums in enumerate((a, b, c, d)):
                    store(pairs, before + k, lane, load(pairs, before + k, lane) + sums)
        for token in range(start, stop):
            for lane in range(0, width, LANES):
                store(alphas, token, lane, load(alphas, token, lane) * load(betas, token - start, lane))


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
