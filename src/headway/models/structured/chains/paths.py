"""The best paths through a chain. `links.py` describes the tables."""

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.models.compiling import kernel
from headway.models.structured.lanes import LANES, highest, larger, load, repeat, spread, store


@kernel
def best_path(scores: Floats, length: int, links: Floats, path: Integers) -> float:
    """Viterbi decoding of the first `length` rows of `scores`, which it overwrites. Returns the path's score."""
    tags, width = len(links) - 2, links.shape[1]
    if length == 0:
        return 0.0
    for lane in range(0, width, LANES):
        store(scores, 0, lane, load(scores, 0, lane) + load(links, tags, lane))
    taken_off = 0.0
    for token in range(1, length):
        top = 0.0
        if token % 16 == 0:  # or a long sequence's sums would grow until they lost their last digits
            top = row_max(scores, token - 1)
            taken_off += top
        for lane in range(0, width, LANES):
            best = spread(-np.inf)
            for tag in range(tags):
                best = larger(best, repeat(scores, token - 1, tag) + load(links, tag, lane))
            store(scores, token, lane, best + (load(scores, token, lane) - spread(top)))

    chosen, score = 0, -np.inf
    for tag in range(tags):
        if scores[length - 1, tag] + links[tags + 1, tag] > score:
            chosen, score = tag, scores[length - 1, tag] + links[tags + 1, tag]
    path[length - 1] = chosen
    for token in range(length - 2, -1, -1):  # finding the one pointer again is cheaper than keeping them all
        row, after, most = np.uintp(token), np.uintp(chosen), -np.inf
        for tag in range(tags):
            value = scores[row, tag] + links[tag, after]
            chosen = tag if value > most else chosen
            most = value if value > most else most
        path[row] = chosen
    return taken_off + score


@kernel
def row_max(table: Floats, row: int) -> float:
    """Return a row's largest value, or 0 if all are −inf, so that it can always be subtracted."""
    tops = spread(-np.inf)
    for lane in range(0, table.shape[1], LANES):
        tops = larger(tops, load(table, row, lane))
    top = highest(tops)
    return top if top > -np.inf else 0.0


@kernel
def decode(scores: Floats, bounds: Integers, links: Floats, paths: Integers, path_scores: Floats) -> None:
    """Find the best path of each sequence, where sequence `n` has the rows from `bounds[n]` to `bounds[n + 1]`."""
    for n in range(len(bounds) - 1):
        start, stop = bounds[n], bounds[n + 1]
        path_scores[n] = best_path(scores[start:stop], stop - start, links, paths[start:stop])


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
