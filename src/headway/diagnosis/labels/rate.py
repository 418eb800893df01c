"""How many labels are wrong, and whether the mistakes follow a pattern."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, xlogy

from headway.data.arrays import Floats, Integers
from headway.data.tasks.base import Claims
from headway.diagnosis.labels.plateau import disputed_share


@dataclass(frozen=True)
class Rate:
    value: float
    bound: float  # on random flips; mistakes on ambiguous rows escape it
    least: float  # with a full allowance for the model's own mistakes


def standing(claims: Claims) -> Floats:
    """Return each claim's place among those of its side, from 0 for the surest to 1."""
    order = np.argsort(-claims.confidence.astype(np.float32), kind="stable")
    order = order[np.argsort(claims.side[order].astype(np.int16), kind="stable")]
    sizes = np.bincount(claims.side)
    side, place = claims.side[order], np.empty(len(order))
    place[order] = (np.arange(len(order)) - (sizes.cumsum() - sizes)[side] + 0.5) / sizes[side]
    return place


def estimate_rate(claims: Claims, place: Floats) -> Rate:
    """Count disputes in the surest fifth of each class. How they rise in the next fifth shows the model's part."""
    first, second = np.flatnonzero(place < 0.2), np.flatnonzero((place >= 0.2) & (place < 0.4))
    if min(len(first), len(second)) == 0:
        return Rate(0.0, 1.0, 0.0)
    surest, rise = disputed_share(claims, first), claims.disputed[second].mean() - claims.disputed[first].mean()
    value, least = (float(max(surest.value - rise * part, 0)) for part in (0.5, 1.0 if rise > 0 else 0.5))
    return Rate(value, max(surest.high, value), min(least, max(surest.low, 0.7 * least)))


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
