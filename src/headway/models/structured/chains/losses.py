"""Losses of a chain whose scores come from elsewhere, such as a network, with their slopes.

`scores` is (tokens, tags) and `links` is (tags + 2, tags), as in `links.py` but unpadded. Sentence `n` has the tokens
from `bounds[n]` to `bounds[n + 1]`, and at least one. Each function returns the weighted sum of the sentences' losses,
its slope in each score, and its slope in each link.
"""

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.models.compiling import bare_kernel
from headway.models.structured.chains.links import count_links
from headway.models.structured.chains.paths import decode
from headway.models.structured.chains.sums import Room
from headway.models.structured.crf.likelihood import sentence_loss
from headway.models.structured.lanes import blank, padded

Slopes = tuple[float, Floats, Floats]


def likelihood(scores: Floats, links: Floats, tags: Integers, bounds: Integers, weights: Floats) -> Slopes:
    """The CRF's: −log P(tags)."""
    count = scores.shape[1]
    tables = padded(scores, -np.inf), padded(links), blank(len(scores), count), blank(count + 2, count)
    loss = _summed(tables, tags, bounds, weights, Room.of(np.diff(bounds).max(), count))
    return loss, tables[2][:, :count], tables[3][:, :count]


@bare_kernel
def _summed(
    tables: tuple[Floats, Floats, Floats, Floats], tags: Integers, bounds: Integers, weights: Floats, room: Room
) -> float:
    (scores, links, slopes, link_slopes), loss = tables, 0.0
    for n in range(len(weights)):
        first, last = bounds[n], bounds[n + 1]
        loss += sentence_loss(
            scores[first:last], tags[first:last], links, weights[n], slopes[first:last], link_slopes, room
        )
    return loss


def hinge(scores: Floats, links: Floats, tags: Integers, bounds: Integers, weights: Floats) -> Slopes:
    """The structured SVM's: by how much the true path fails to beat another by that one's count of wrong tags."""
    tokens, count, path = np.arange(len(tags)), scores.shape[1], np.empty(len(tags), np.int64)
    with_cost = padded(scores, -np.inf)
    with_cost[tokens, tags] -= 1
    decode(lambda start, stop, room: np.copyto(room, with_cost[start:stop]), bounds, padded(links), path)
    slopes, amounts = np.zeros(scores.shape), np.repeat(weights, np.diff(bounds))
    slopes[tokens, path] += amounts
    slopes[tokens, tags] -= amounts
    link_slopes = count_links(path, bounds, weights, count) - count_links(tags, bounds, weights, count)
    return float(amounts @ (path != tags) + np.vdot(slopes, scores) + np.vdot(link_slopes, links)), slopes, link_slopes


LOSSES = {"crf": likelihood, "hinge": hinge}
