"""How many labels are wrong, and whether the mistakes follow a pattern."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, xlogy

from headway.data.arrays import Booleans, Floats, Integers, sums
from headway.diagnosis.labels.plateau import share_of
from headway.metrics.estimate import Estimate

_REACH, _TIP = 0.6, 0.03  # shares of a class


@dataclass(frozen=True)
class Rate:
    value: float
    bound: float  # on random flips; mistakes on ambiguous rows escape it
    least: float  # with a further allowance for the model's own mistakes, and for luck

    def knowing(self, value: float | None) -> Rate:
        """Defer to a rate that was measured on more rows than these."""
        return self if value is None else Rate(value, max(self.bound, value), value)


@dataclass(frozen=True)
class Anchors:
    """The rows that most surely belong to each class, in number by that class's true share."""

    side: Integers
    label: Integers
    doubt: Floats | None  # the chance that the model itself gives of the label differing
    place: Floats  # among the rows of its class, from 0 for the surest to `_REACH`


def find_anchors(labels: Integers, lead: Floats, proba: Floats | None = None) -> Anchors:
    """`lead` is (rows, classes): by how much each class is ahead of the best other one."""
    rows, classes = lead.shape
    given = np.bincount(labels, minlength=classes) / rows
    ranked = [np.argsort(-column) for column in np.ascontiguousarray(lead.T)]
    shares = given
    for _ in range(2):  # wrong labels distort the shares; the anchors show how, and EM undoes it
        counts = np.array(
            [
                np.bincount(labels[order[: int(0.3 * rows * share) + 3]], minlength=classes)
                for order, share in zip(ranked, shares, strict=True)
            ]
        )
        flips = counts / counts.sum(axis=1, keepdims=True)
        if np.average(flips.diagonal(), weights=given) < 0.5:  # the model knows too little for that
            break
        for _ in range(30):
            shares = shares * (flips @ (given / (shares @ flips + 1e-12)))
    sizes = np.round(_REACH * rows * shares).astype(int)
    chosen = np.concatenate([order[:size] for order, size in zip(ranked, sizes, strict=True)])
    place = np.concatenate([(np.arange(size) + 0.5) / max(size, 1) for size in sizes])
    side = np.repeat(np.arange(classes), sizes)
    return Anchors(side, labels[chosen], None if proba is None else 1 - proba[chosen, side], _REACH * place)


def estimate_rate(anchors: Anchors, plateau: Estimate | None = None) -> Rate:
    """The model's own mistakes fall away as it grows surer, and flips do not: read the trend at the surest row.

    `plateau` is the share at which disputes level off over all classes together, if they do.
    """
    disputed, place = anchors.side != anchors.label, anchors.place
    if len(place) < 10 or np.ptp(place) == 0:
        return Rate(0.0, 1.0, 0.0)
    surest = share_of(disputed[place <= max(0.2, float(place.min()))])
    if _is_sure_of_noise(disputed, place):
        disputed, place = disputed[place >= _TIP], place[place >= _TIP]
    slope = max(float(np.cov(place, disputed)[0, 1] / place.var(ddof=1)), 0.0)
    start = float(disputed.mean() - slope * place.mean())
    if _is_foretold(anchors) and not (plateau and start < 0.2):  # only a high plateau comes by luck
        return Rate(max(start, 0) / 4, max(surest.high, start / 4), 0.0)
    level = 1.0 if plateau else _level_part(anchors)
    # Among many classes, a model confuses some pairs even where it is surest, and more so the weaker it is.
    own = 0.15 * slope if anchors.side.max() > 1 else 0.0
    value = max(start - own, surest.value / 2) * min(0.25 + level, 1)  # a trend that bends upwards overshoots
    least = start - 0.2 * slope - 2 * np.sqrt(disputed.var() / len(place)) if level > 1 / 3 else 0.0
    if plateau:
        value, least = max(value, (value + plateau.value) / 2), max(least, plateau.low)
    return Rate(value, max(surest.high, value), float(np.clip(least, 0, value)))


def _is_sure_of_noise(disputed: Booleans, place: Floats) -> bool:
    """A model that learnt wrong labels repeats them, on copies and outliers, more surely than anything else."""
    tip, rest = disputed[place < _TIP], disputed[(place >= _TIP) & (place < _REACH / 2)]
    return bool(len(tip) and len(rest) > 1 and tip.mean() - rest.mean() > 2 * np.sqrt(rest.var() / len(tip)))


def _is_foretold(anchors: Anchors) -> bool:
    """A hard problem: the model's doubt falls steeply right up to its surest rows, and the disputes follow it."""
    if anchors.doubt is None:
        return False
    disputed, third = anchors.side != anchors.label, (3 * anchors.place / _REACH).astype(int)
    sizes = np.maximum(sums(third, np.ones(len(third)), 3), 1)
    due, seen = (sums(third, values, 3) / sizes for values in (anchors.doubt, disputed))
    steep = due[1] - due[0] > max(0.2 * due[0], 1.1 * (due[2] - due[1]))
    luck = np.sqrt(due * (1 - due) / sizes)
    as_due = seen[0] < 1.1 * due[0] + 3 * luck[0] and seen[2] - seen[0] > 0.8 * (due[2] - due[0]) - 2.5 * luck[2]
    # Flips that run one way leave their class level, while the others' own mistakes make the whole look hard.
    worst = anchors.side == sums(anchors.side, disputed & (third == 0)).argmax()
    return bool(steep and as_due) and _follow(disputed[worst], anchors.doubt[worst])


def _follow(disputed: Booleans, doubt: Floats) -> bool:
    """Tell whether disputes may be rising about as fast as the doubt does."""
    more = doubt - doubt.mean()
    return bool(more @ disputed >= 0.8 * (more @ more) - 2.5 * disputed.std() * np.sqrt(more @ more))


def _level_part(anchors: Anchors) -> float:
    """The share of the surest disputes that lie in classes where disputes level off, as flips make them do.

    In a class that is merely hard to foresee they are many, or still falling.
    """
    disputed, size = anchors.side != anchors.label, anchors.side.max() + 1
    fifths = anchors.place < 0.2, (anchors.place >= 0.2) & (anchors.place < 0.4)
    counts = [np.maximum(sums(anchors.side, fifth, size), 1) for fifth in fifths]
    first, second = (sums(anchors.side, fifth & disputed, size) / n for fifth, n in zip(fifths, counts, strict=True))
    luck = np.sqrt((first * (1 - first) + second * (1 - second)) / counts[0])
    level = (second - first < 0.2 * first + 1.5 * luck) & (first < 0.42 + 1.5 * luck)
    disputes = first * counts[0]
    return float(disputes[level].sum() / (disputes.sum() or 1))


def flip_matrix(sides: Integers, labels: Integers, classes: int, rate: float) -> tuple[Floats, tuple[int, int] | None]:
    """From sure claims, return (true, given) chances of a wrong label, and the worst pair if there is a pattern.

    Flips are random if they fall evenly on the other classes, or in proportion to how common those are.
    """
    counts = np.bincount(sides * classes + labels, minlength=classes**2).reshape(classes, classes).astype(float)
    sizes, off = counts.sum(axis=1, keepdims=True), 1 - np.eye(classes)
    flips, even = counts * off, rate * off / (classes - 1)
    misfits = []
    for shares in (np.ones(classes), counts.sum(axis=0) + 0.5):
        expected = sizes * shares * off
        expected *= flips.sum() / max(expected.sum(), 1e-9)
        deviance = 2 * xlogy(flips, flips / expected.clip(1e-9)).sum()
        # Half of the flips must be out of place, or for two classes a third, beyond what few counts explain.
        moved = np.abs(flips - expected).sum() / 2 / max(flips.sum(), 1)
        misfits.append(
            chdtrc(max(np.count_nonzero(expected) - 1, 1), deviance) < 1e-3 and moved > (0.5 if classes > 2 else 0.3)
        )
    if not all(misfits):
        return even, None
    measured = flips / sizes.clip(1) * rate / (flips.sum() / sizes.sum())
    truth, given = np.unravel_index(flips.argmax(), flips.shape)
    return 0.9 * measured + 0.1 * even, (int(truth), int(given))
