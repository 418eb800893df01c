"""Every curve `floor + scale * rows ** -exponent` that the measured losses allow."""

from dataclasses import dataclass

import numpy as np

from headway.data.arrays import Floats
from headway.metrics.estimate import Estimate

_DRAWS = 4000
_MISFIT = 0.012  # of a loss: no real curve is exactly a power law, least of all at its start
_BEND = 0.35  # spread of the logarithm of a forecast gain, since a curve may bend beyond what was seen


@dataclass(frozen=True)
class PowerLaw:
    """Draws from the posterior. `excess` is the loss above the floor at `rows`, the largest size measured."""

    rows: float
    floor: Floats
    excess: Floats
    exponent: Floats
    bend: Floats
    fits: bool  # some power law passes near the points

    def losses(self, rows: float) -> Floats:
        gain = self.excess * (1 - (rows / self.rows) ** -self.exponent)
        now = self.floor + self.excess
        return now * (1 - gain / now.clip(1e-300)).clip(0) ** (self.bend if rows > self.rows else 1)


def spread(draws: Floats) -> Estimate:
    return Estimate(*np.quantile(draws, [0.5, 0.025, 0.975]).tolist())


def fit_power_law(sizes: Floats, losses: Floats, covariance: Floats) -> PowerLaw:
    """Weigh a grid of floors and exponents by generalised least squares, in which the scale is linear."""
    covariance = covariance + np.diag((_MISFIT * losses) ** 2 * sizes[-1] / sizes + 1e-24 + 1e-9 * losses.max() ** 2)
    precision, highest = np.linalg.inv(covariance), losses[-1] + 4 * np.sqrt(covariance[-1, -1])
    floor, exponent = (grid.ravel() for grid in np.meshgrid(np.linspace(0, highest, 400), np.linspace(0.03, 1.5, 50)))
    shape, above = (sizes / sizes[-1]) ** -exponent[:, None], losses - floor[:, None]
    information = ((shape @ precision) * shape).sum(axis=1)
    excess = (((shape @ precision) * above).sum(axis=1) / information).clip(0)
    residual = above - excess[:, None] * shape
    misfit = ((residual @ precision) * residual).sum(axis=1)

    # Where even the best curve fits badly, the noise was understated, and every interval widens to match.
    widening = max(misfit.min() / max(len(sizes) - 3, 1), 1)
    usual = 2 * np.log1p(((exponent - 0.35) / 0.3) ** 2)  # most curves have exponents of 0.1 to 0.7
    weight = np.exp(-((misfit - misfit.min()) / widening + usual) / 2)
    rng = np.random.default_rng(0)
    drawn = rng.choice(len(weight), _DRAWS, p=weight / weight.sum())
    excess = (excess[drawn] + rng.normal(size=_DRAWS) * np.sqrt(widening / information[drawn])).clip(0)
    return PowerLaw(
        float(sizes[-1]), floor[drawn], excess, exponent[drawn], rng.lognormal(0, _BEND, _DRAWS), bool(widening < 8)
    )
