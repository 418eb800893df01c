"""Scoring each label of one target by how likely it is to be wrong."""

from dataclasses import astuple, dataclass

import numpy as np

from headway.data.arrays import Array, Booleans, Floats, Integers
from headway.data.ordering import content_order
from headway.data.rows import Rows
from headway.data.tasks.base import Claims
from headway.data.tasks.regression import Regression
from headway.diagnosis.labels.plateau import level_of
from headway.diagnosis.labels.rate import Rate, estimate_rate, find_anchors, flip_matrix

_FLAG_FROM = 0.03  # below this rate most disputes are the model's own mistakes, unless it makes very few
_NO_FLIPS = 0.0025
_SAMPLE = 60_000
_CELLS = 300_000
_OUTLYING = 7.0  # times the usual miss for such a prediction


@dataclass(frozen=True)
class Suspects:
    score: Floats  # from 0 to 1; higher is more suspect
    flagged: Booleans
    suggested: Array
    rate: Rate
    error: float | None  # how often the model disagrees with the labels
    systematic: tuple[int, int] | None = None  # the commonest true and given class


def among_classes(labels: Integers, proba: Floats, known: float | None) -> Suspects:
    rows, classes = np.arange(len(labels)), proba.shape[1]
    side = proba.argmax(axis=1)
    own, disputed = proba[rows, labels], side != labels
    # Ties in confidence are common, so they must not be broken by the order of the rows.
    whole = np.einsum("ij,j->i", proba, np.sqrt(np.arange(classes) + 2.0))  # one number for all of a row's chances
    sample = content_order([labels * classes + side, own, whole])[: min(_SAMPLE, 60 * _CELLS // classes)]
    some, error = proba[sample], float(disputed.mean())
    second, first = np.partition(some, -2, axis=1)[:, -2:].T[:, :, None]
    rival = np.where(some == first, second, first)
    # The logarithm still orders rows whose probability has been rounded to 1.
    anchors = find_anchors(labels[sample], some - rival - 1e-7 * np.log(rival + 1e-300), some)
    level = level_of(Claims(sample, side[sample], first[:, 0], disputed[sample]))
    rate, sure = estimate_rate(anchors, level[0] if level else None), anchors.place < 0.4
    if np.isin(some, (0, 1)).all():  # with no confidence to go by, a flip cannot be told from a mistake
        rate = Rate(0.0, max(rate.bound, error), 0.0)
    rate = rate.knowing(known)
    flips, systematic = flip_matrix(anchors.side[sure], anchors.label[sure], classes, rate.value)
    pattern = systematic if rate.least > 0.005 else None
    if rate.value < _NO_FLIPS:  # mistakes on ambiguous rows are best found by how far another class leads
        others = np.where(np.arange(classes) == labels[:, None], 0, proba).max(axis=1)
        return Suspects((1 + others - own) / 2, np.zeros_like(disputed), side, rate, error, pattern)

    def suspicion(chance: Floats, as_flip: Floats) -> Floats:
        return as_flip / (as_flip + chance + 1e-300)

    # A pattern may be the model's own confusion and not the labels', so it only tilts the ranking.
    tilts = (flips * (classes - 1) / rate.value) ** 0.3
    as_flip = np.einsum("ij,ij->i", proba, tilts.T[labels]) if systematic else 1 - own
    score = suspicion(own, as_flip)
    if rate.least < min(_FLAG_FROM, 0.3 * error) or not disputed[sample].any():
        return Suspects(score, np.zeros_like(disputed), side, rate, error, pattern)
    # Flag down to the score at which flips stop being the majority. What they alone would give is known from
    # the score that each row would get under each wrong label.
    few, doubted = sample[: _CELLS // classes], score[sample][disputed[sample]]
    wrong_scores = suspicion(proba[few], proba[few] @ tilts).ravel()
    cuts = np.quantile(doubted, np.linspace(0, 1, 100))
    expected = np.bincount(np.searchsorted(cuts, wrong_scores, "right"), flips[side[few]].ravel(), 101) / len(few)
    seen = np.bincount(np.searchsorted(cuts, doubted, "right"), minlength=101) / len(sample)
    profit = np.cumsum((2 * expected - seen)[:0:-1])[::-1]
    flagged = disputed & (score >= cuts[profit.argmax()]) & (profit.max() > 0)
    return Suspects(score, flagged, side, rate, error, pattern)


def among_numbers(rows: Rows, known: float | None) -> Suspects:
    """A label is outlying if it is far from the prediction, for how far such predictions usually are."""
    miss = np.abs(rows.labels - rows.prediction)
    bands = np.searchsorted(
        np.quantile(rows.prediction, np.linspace(0, 1, min(len(miss) // 100, 10) + 1)[1:-1]), rows.prediction
    )
    usual = np.full(len(miss), _usual(miss) / 2 + 1e-12 * np.abs(rows.labels).max() + 1e-300)
    for band in np.unique(bands):
        usual[bands == band] += _usual(miss[bands == band]) / 2
    distance, some = miss / usual, rows.take(content_order([rows.labels, rows.prediction])[:_SAMPLE])
    # A label swapped for another lands on the wrong side of the median half of the time.
    claims = Regression().claims(some)
    assert claims is not None
    level, flagged = level_of(claims), distance > _OUTLYING
    above, lead = claims.side ^ claims.disputed, np.outer(some.prediction - np.median(some.prediction), [-1, 1])
    halves = estimate_rate(find_anchors(above, lead), level[0] if level else None)
    halves = halves if level else Rate(0.0, halves.bound, 0.0)
    rate = Rate(*(min(max(2 * part, float(flagged.mean())), 1.0) for part in astuple(halves))).knowing(known)
    if (known or 2 * halves.least) >= _FLAG_FROM:
        flagged |= distance > max(np.quantile(distance, 1 - rate.value / 2), 3.0)
    return Suspects(distance / (distance + _OUTLYING), flagged, rows.prediction, rate, None)


def _usual(misses: Floats) -> float:
    """A standard deviation that outliers do not sway, raised where a long tail is itself usual."""
    middle, tail = np.quantile(misses, [0.68, 0.95])
    return float(max(middle, tail / 3))
