"""How unlikely a slice's loss would be if rows were dealt to it at random."""

from dataclasses import dataclass
from math import comb

import numpy as np
lazy from scipy.special import ndtri

from headway.data.arrays import Array, Floats

_TILTS = np.union1d(np.linspace(0.01, 2, 100), np.geomspace(2, 200, 40))
_EXACT = 100  # of the largest losses; the rest are summarised in as many blocks


@dataclass(frozen=True)
class Surprise:
    """A log likelihood ratio from the losses' own large-deviation rate, so heavy tails raise no false alarms.

    For right and wrong answers it is the G statistic, halved.
    """

    rows: int
    total: float
    means: Floats
    tilts: Floats  # that give the losses each of these means
    roots: Floats  # the signed square root of the rate at each mean, which is nearly straight

    @staticmethod
    def of(loss: Floats) -> Surprise:
        """`loss` is sorted, highest first."""
        starts = np.union1d(
            np.arange(min(_EXACT, len(loss))), np.linspace(0, len(loss), _EXACT, endpoint=False).astype(int)
        )
        changes = np.flatnonzero(np.diff(loss)) + 1
        starts = np.concatenate([[0], changes]) if len(changes) < _EXACT else starts
        sizes = np.diff(starts, append=len(loss))
        values, mean = np.add.reduceat(loss, starts) / sizes, loss.mean()
        tilts = np.concatenate([-_TILTS[::-1], _TILTS]) / (loss.std() or 1)
        powers = tilts[:, None] * (values - mean)
        top = powers.max(axis=1)
        weights = np.exp(powers - top[:, None]) * sizes / len(loss)
        means = weights @ (values - mean) / weights.sum(axis=1)
        rates = tilts * means - top - np.log(weights.sum(axis=1))
        return Surprise(len(loss), float(loss.sum()), mean + means, tilts, np.sign(tilts) * np.sqrt(rates.clip(0)))

    def __call__(self, size: Array, total: Array, expected: Array) -> Floats:
        """For slices of these sizes, summed losses and summed expected losses. Negative if they do better."""
        inside = self._divergence(size, total, expected)
        outside = self._divergence(self.rows - size, self.total - total, self.total - expected)
        return np.sign(total - expected) * (inside + outside)

    def _divergence(self, size: Array, total: Array, expected: Array) -> Floats:
        size = np.maximum(size, 1)
        seen, due = total / size, expected / size
        rates = [np.interp(mean, self.means, self.roots) ** 2 for mean in (seen, due)]
        return (size * (rates[0] - rates[1] - np.interp(due, self.means, self.tilts) * (seen - due))).clip(0)


def thresholds(conditions: int, depth: int, false_alarms: float) -> Floats:
    """Return the surprise that a rule of 1, 2, ... conditions must pass.

    Every rule that could have been tried takes its share of the false alarms (Bonferroni), so the rate holds
    however the search goes. Short rules are fewer, and so pass more easily.
    """
    rules = np.array([max(comb(conditions, length), 1) for length in range(1, depth + 1)], dtype=float)
    return ndtri(false_alarms / depth / rules) ** 2 / 2
