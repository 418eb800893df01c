"""The best paths through a chain. `links.py` describes the tables."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.models.compiling import bare_kernel, inlined, kernel, unsigned
from headway.models.lanes import if_above, larger, largest
from headway.models.structured.chains.few import FEW, advance_few, advance_two, trace_few
from headway.models.structured.chains.links import row_of
from headway.models.structured.lanes import LANES, blank, load, repeat, spread, store, unfilled

_BLOCK = 2**16  # scores that are held at once
_WORK = 2**24  # links that one call tries


class Trellis(NamedTuple):
    """Viterbi's working space, for one thread."""

    best: Floats  # (2, width): the best way to each tag so far, and room to work in
    taken_off: Floats  # (1,): what has been subtracted from those
    pointers: Integers  # (tokens, width) int16, or (tokens, 1) for few tags

    @classmethod
    def of(cls, longest: int, tags: int) -> Trellis:
        best = blank(2, tags)
        return cls(best, np.zeros(1), np.empty((longest, 1 if tags <= FEW else best.shape[1]), np.int16))


def decode(score: Callable[[int, int, Floats], None], bounds: Integers, links: Floats, paths: Integers) -> Floats:
    """Write the best path of each sequence to `paths[bounds[n] : bounds[n + 1]]`, and return the paths' scores.

    `score(start, stop, scores)` writes these tokens' scores. They are asked for in blocks, however long a sequence is.
    """
    first, last, tags = int(bounds[0]), int(bounds[-1]), len(links) - 2
    block, path_scores = _BLOCK // links.shape[1], np.zeros(len(bounds) - 1)
    room, trellis = unfilled(min(block, last - first), tags), Trellis.of(np.diff(bounds).max(initial=0), tags)
    for start in range(first, last, block):
        scores = room[: last - start]
        score(start, start + len(scores), scores)
        _decode_block(scores, None, (start, start + len(scores)), bounds, links, trellis, paths, path_scores)
    return path_scores


def decode_symbols(
    table: Floats, symbols: Integers, bounds: Integers, links: Floats, paths: Integers, check: Callable[[], None]
) -> Floats:
    """The same where each token's scores are a row of a table, and need no copy. `check` is called between blocks."""
    first, last, block = int(bounds[0]), int(bounds[-1]), _WORK // links.size + 1
    path_scores, trellis = np.zeros(len(bounds) - 1), Trellis.of(np.diff(bounds).max(initial=0), len(links) - 2)
    for start in range(first, last, block):
        check()
        span = start, min(start + block, last)
        _decode_block(table, symbols[start:], span, bounds, links, trellis, paths, path_scores)
    return path_scores


@bare_kernel
def _decode_block(
    scores: Floats, symbols: Integers | None, span: tuple[int, int], bounds: Integers, links: Floats, trellis: Trellis,
    paths: Integers, path_scores: Floats,
) -> None:  # fmt: skip
    for n in range(len(bounds) - 1):
        start, stop = max(bounds[n], span[0]), min(bounds[n + 1], span[1])
        if start < stop:
            advance(scores, symbols, (start - span[0], stop - span[0]), start - bounds[n], links, trellis)
            if stop == bounds[n + 1]:
                path_scores[n] = trace(links, trellis, paths[bounds[n] : stop])


@bare_kernel
def advance(
    scores: Floats, symbols: Integers | None, span: tuple[int, int], done: int, links: Floats, trellis: Trellis
) -> None:
    """Viterbi's forward pass over the tokens in this span, which come after `done` others of their sequence."""
    (best, taken_off, pointers), (start, stop), tags = trellis, span, len(links) - 2
    if done == 0 and start < stop:
        for lane in range(0, links.shape[1], LANES):
            store(best, 0, lane, load(links, tags, lane) + load(scores, row_of(scores, symbols, start), lane))
        start, done, taken_off[0] = start + 1, 1, 0.0
    own = pointers[done : done + stop - start]
    if tags == 2:
        taken_off[0] += advance_two(scores, symbols, start, links, best, own)
    elif tags <= FEW:
        taken_off[0] += advance_few(scores, symbols, start, links, best, own)
    else:
        taken_off[0] += _advance_many(scores, symbols, start, links, best, own)


@inlined
def _advance_many(
    scores: Floats, symbols: Integers | None, start: int, links: Floats, best: Floats, pointers: Integers
) -> float:
    """Move the first row of `best` on, and return what was subtracted from it. Its two rows take turns."""
    taken_off = 0.0
    for token in range(len(pointers)):
        row, before, top = row_of(scores, symbols, start + token), token & 1, 0.0
        if token & 31 == 31:  # or a long sequence's sums would grow until they lost their last digits
            top = row_max(best, before)
            taken_off += top
        for lane in range(0, links.shape[1], LANES):
            most, source, number = repeat(best, before, 0) + load(links, 0, lane), spread(0.0), spread(0.0)
            for tag in range(1, len(links) - 2):
                way, number = repeat(best, before, tag) + load(links, tag, lane), number + spread(1.0)
                most, source = larger(way, most), if_above(way, most, number, source)
            store(best, 1 - before, lane, most + (load(scores, row, lane) - spread(top)))
            store(pointers, token, lane, source)
    for lane in range(0, links.shape[1], LANES):
        store(best, 0, lane, load(best, len(pointers) & 1, lane))
    return taken_off


@bare_kernel
def trace(links: Floats, trellis: Trellis, path: Integers) -> float:
    """Fill in the path of a sequence that `advance` has come to the end of, and return its score."""
    (best, taken_off, pointers), tags, chosen, score = trellis, len(links) - 2, 0, -np.inf
    for tag in range(tags):
        if best[0, tag] + links[-1, tag] > score:
            chosen, score = tag, best[0, tag] + links[-1, tag]
    if tags <= FEW:
        trace_few(pointers, chosen, path)
    else:
        for token in range(len(path) - 1, -1, -1):
            path[token], chosen = chosen, pointers[unsigned(token), unsigned(chosen)]
    return taken_off[0] + score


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
