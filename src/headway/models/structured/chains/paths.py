"""The best paths through a chain. `links.py` describes the tables."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.models.compiling import bare_kernel, inlined, kernel, unsigned
from headway.models.lanes import if_above, larger, largest
from headway.models.structured.lanes import LANES, blank, first_four, load, repeat, spread, store

_BLOCK = 2**16  # scores that are held at once


class Trellis(NamedTuple):
    """Viterbi's working space, for one thread."""

    best: Floats  # (2, width): the best way to each tag, at this token and the one before
    taken_off: Floats  # (1,): what has been subtracted from those
    pointers: Integers  # (tokens, width) int16

    @classmethod
    def of(cls, longest: int, tags: int) -> "Trellis":
        best = blank(2, tags)
        return cls(best, np.zeros(1), np.empty((longest, best.shape[1]), np.int16))


def decode(score: Callable[[int, int, Floats], None], bounds: Integers, links: Floats, paths: Integers) -> Floats:
    """Write the best path of each sequence to `paths[bounds[n] : bounds[n + 1]]`, and return the paths' scores.

    `score(start, stop, scores)` writes these tokens' scores. They are asked for in blocks, however long a sequence is.
    """
    first, last, tags = int(bounds[0]), int(bounds[-1]), len(links) - 2
    block, path_scores = _BLOCK // links.shape[1], np.zeros(len(bounds) - 1)
    room, trellis = blank(min(block, last - first), tags), Trellis.of(np.diff(bounds).max(initial=0), tags)
    for start in range(first, last, block):
        scores = room[: last - start]
        score(start, start + len(scores), scores)
        _decode_block(scores, start, bounds, links, trellis, paths, path_scores)
    return path_scores


@bare_kernel
def _decode_block(
    scores: Floats, first: int, bounds: Integers, links: Floats, trellis: Trellis, paths: Integers, path_scores: Floats
) -> None:
    for n in range(len(bounds) - 1):
        start, stop = max(bounds[n], first), min(bounds[n + 1], first + len(scores))
        if start < stop:
            advance(scores[start - first : stop - first], start - bounds[n], links, trellis)
            if stop == bounds[n + 1]:
                path_scores[n] = trace(links, trellis, paths[bounds[n] : stop])


@bare_kernel
def advance(scores: Floats, done: int | np.int64, links: Floats, trellis: Trellis) -> None:
    """Viterbi's forward pass over these tokens, which come after `done` others of their sequence."""
    (best, taken_off, pointers), tags = trellis, len(links) - 2
    if done == 0:
        taken_off[0] = 0.0
    last, quick = load(best, (done + 1) & 1, 0), max(len(scores) - 1, 0) * (tags == 2)
    for token in range(done, done + len(scores) - quick):
        before, top = (token + 1) & 1, 0.0
        if token & 31 == 31:  # or a long sequence's sums would grow until they lost their last digits
            top = row_max(best, before)
            taken_off[0] += top
        for lane in range(0, links.shape[1], LANES):
            most, source = load(links, tags, lane), spread(0.0)
            if token and 3 <= tags <= 4:  # those that the chain lacks stand at −inf, whatever rows they meet
                a, b, c, d = first_four(last)
                a, b, c, d = a + load(links, 0, 0), b + load(links, 1, 0), c + load(links, 2, 0), d + load(links, 3, 0)
                early, late = larger(b, a), larger(d, c)
                most, source = larger(late, early), if_above(late, early, if_above(d, c, 3, 2), if_above(b, a, 1, 0))
            elif token:
                most, number = repeat(best, before, 0) + load(links, 0, lane), spread(0.0)
                for tag in range(1, tags):
                    way, number = repeat(best, before, tag) + load(links, tag, lane), number + spread(1.0)
                    most, source = larger(way, most), if_above(way, most, number, source)
            last = most + (load(scores, token - done, lane) - spread(top))
            store(best, token & 1, lane, last)
            store(pointers, token, lane, source)
    if quick:
        _advance_two(scores[1:], done + 1, links, trellis)


@inlined
def _advance_two(scores: Floats, done: int | np.int64, links: Floats, trellis: Trellis) -> None:
    """The same for two tags, where plain numbers are quicker than a vector."""
    (best, taken_off, pointers), before = trellis, (done + 1) & 1
    one, two, stay, rise, fall, keep = (
        best[before, 0],
        best[before, 1],
        links[0, 0],
        links[0, 1],
        links[1, 0],
        links[1, 1],
    )
    for k in range(len(scores)):
        a, b, c, d = one + stay, two + fall, one + rise, two + keep
        pointers[unsigned(done + k), 0], pointers[unsigned(done + k), 1] = b > a, d > c
        one, two = larger(b, a) + scores[k, 0], larger(d, c) + scores[k, 1]
        if k & 31 == 31 and max(one, two) > -np.inf:
            top = max(one, two)
            one, two, taken_off[0] = one - top, two - top, taken_off[0] + top
    best[(done + len(scores) + 1) & 1, 0], best[(done + len(scores) + 1) & 1, 1] = one, two


@bare_kernel
def trace(links: Floats, trellis: Trellis, path: Integers) -> float:
    """Fill in the path of a sequence that `advance` has come to the end of, and return its score."""
    chosen, score, ends = np.uintp(0), -np.inf, trellis.best[(len(path) + 1) & 1]
    for tag in range(len(links) - 2):
        if ends[tag] + links[-1, tag] > score:
            chosen, score = np.uintp(tag), ends[tag] + links[-1, tag]
    for token in range(len(path) - 1, -1, -1):
        path[token] = chosen
        row = trellis.pointers[unsigned(token)]
        if len(links) - 2 <= 4:  # all four can be read before the one that is wanted is known
            chosen = np.uintp(
                (row[0] & 3 | (row[1] & 3) << 2 | (row[2] & 3) << 4 | row[3] << 6) >> 2 * np.int64(chosen) & 3
            )
        else:
            chosen = np.uintp(row[chosen])
    return trellis.taken_off[0] + score


@inlined
def row_max(table: Floats, row: int) -> float:
    """Return a row's largest value, or 0 if all are −inf, so that it can always be subtracted."""
    tops = spread(-np.inf)
    for lane in range(0, table.shape[1], LANES):
        tops = larger(tops, load(table, row, lane))
    top = largest(tops)
    return top if top > -np.inf else 0.0


@kernel
def best_paths(scores: Floats, links: Floats, paths: Integers, path_scores: Floats) -> int:
    """Fill `paths`, which is (wanted, tokens), best first. Returns how many there are, which may be fewer."""
    wanted, length = paths.shape
    tags = len(links) - 2
    kept = np.full((2, tags, wanted + 1), -np.inf)  # the best ways to each tag, at this token and the last
    sources = np.empty((length + 1, tags, wanted), np.int32)  # each as tag * wanted + rank
    heads = np.empty(tags, np.int64)
    for tag in range(tags):
        kept[0, tag, 0] = scores[0, tag] + links[tags, tag]
    for token in range(1, length + 1):
        before, now, ending = (token - 1) % 2, token % 2, token == length
        for tag in range(1 if ending else tags):
            heads[:] = 0
            for rank in range(wanted):  # merge the sorted lists of the tags before
                source, most = 0, -np.inf
                for other in range(tags):
                    value = kept[before, other, heads[other]] + (
                        links[tags + 1, other] if ending else links[other, tag]
                    )
                    if value > most:
                        source, most = other, value
                sources[token, tag, rank] = source * wanted + heads[source]
                kept[now, tag, rank] = most if ending else most + scores[token, tag]
                heads[source] += 1

    for found in range(wanted):
        path_scores[found] = kept[length % 2, 0, found]
        if not path_scores[found] > -np.inf:
            return found
        tag, rank = 0, found
        for token in range(length, 0, -1):
            tag, rank = sources[token, tag, rank] // wanted, sources[token, tag, rank] % wanted
            paths[found, token - 1] = tag
    return wanted
