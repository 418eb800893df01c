"""Neighbourhoods of an embedding in which the loss is clearly high.

The neighbourhoods are laid out before any loss is looked at, and each takes its share of the false alarms.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from headway.data.arrays import Booleans, Floats, Integers
from headway.diagnosis.content.sight import NOUNS
from headway.diagnosis.content.wording import joined, outranking, phrase, telling_words
from headway.diagnosis.slices.finder import Losses
from headway.diagnosis.slices.polish import FEWEST
from headway.diagnosis.slices.surprise import Surprise, thresholds
from headway.metrics.intervals import clustering
from headway.systems.perceived import bare, medium_in, traits_in, views_in

_SEEDS = 150
_LARGEST = 0.4  # of the rows
_GROWTH = 1.25  # from one size of neighbourhood to the next
_TRIES = 12
_APART = 0.3  # how far from even the odds must be that one of its items has more of a trait than another item


def dense_losses(cells: pl.Series, losses: Losses, false_alarms: float) -> Iterator[Integers]:
    """Yield the rows of each cluster, the most central first. No row is in two."""
    known = np.flatnonzero(cells.is_not_null().to_numpy())
    loss, units = losses.loss[known], None if losses.units is None else losses.units[known]
    if len(known) * _LARGEST < FEWEST or np.ptp(loss) == 0:
        return
    loss = np.minimum(loss, np.quantile(loss[loss > loss.mean()], 0.85))  # as in the search for slices
    around = np.vstack([_neighbourhoods(view[known]) for view in views_in(cells)])
    sizes = np.unique(FEWEST * _GROWTH ** np.arange(np.log(around.shape[1] / FEWEST) / np.log(_GROWTH) + 1e-9) // 1)
    ends = sizes.astype(int) - 1
    needed = thresholds(len(around) * len(ends), 1, false_alarms)[0] * clustering(loss - loss.mean(), units)
    free = np.ones(len(known), dtype=bool)
    for _ in range(_TRIES):
        if free.sum() < 2 * FEWEST or np.ptp(loss[free]) == 0:
            return
        size, total = (values[around].cumsum(axis=1)[:, ends] for values in (free, free * loss))
        scores = Surprise.of(np.sort(loss[free])[::-1])(size, total, size * loss[free].mean())
        scores[(size < FEWEST) | (size < 0.7 * sizes)] = 0  # the rim of an earlier cluster is no new one
        centre, end = np.unravel_index(scores.argmax(), scores.shape)
        if scores[centre, end] < needed:
            return
        rows = around[centre, : ends[end] + 1]
        yield known[rows[free[rows]]]
        free[rows] = False


def _neighbourhoods(vectors: Floats) -> Integers:
    """Return (centres, rows): the rows nearest to each. Centres drift to where rows gather, at three scales."""
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
    centres = []
    for count in sorted({6, max(len(vectors) // 40, 6), max(len(vectors) // 10, 6)}):
        moved = vectors[:_SEEDS]
        for _ in range(2):
            closeness = moved @ vectors.T
            moved = (closeness >= np.partition(closeness, -count, axis=1)[:, -count, None]).astype(np.float32) @ vectors
        centres.append(moved)
    order = np.argsort(-np.unique(np.vstack(centres), axis=0) @ vectors.T, axis=1, kind="stable")
    return order[:, : int(_LARGEST * len(vectors))]


def what_unites(cells: pl.Series, inside: Booleans) -> str:
    """As in "images that are darker"."""
    noun, odds = NOUNS[medium_in(cells)], {}
    for trait in traits_in(cells):
        ours, others = (trait.filter(side).drop_nulls().to_numpy() for side in (inside, ~inside))
        odds[trait.name] = outranking(ours, others) - 0.5
    apart = sorted((name for name in odds if abs(odds[name]) > _APART), key=lambda name: -abs(odds[name]))
    texts = bare(cells)
    if texts.dtype == pl.String and (words := telling_words(texts.filter(inside), texts.filter(~inside))):
        return f"{noun} with words such as {words}"
    return f"{noun} that {joined([phrase(name, odds[name] > 0) for name in apart[:2]])}" if apart else f"similar {noun}"
