"""95% intervals from each row's pull on a loss. `benchmarks/coverage.py` measures how well they cover."""

import numpy as np
from scipy.special import betaincinv, gammaincinv, ndtr, stdtrit

from headway.data.arrays import Floats, Integers, sums
from headway.metrics.estimate import Estimate


def loss_interval(loss: float, pull: Floats, reach: Floats, units: Integers | None, bounded: bool) -> Estimate:
    """Return a beta interval for a loss between 0 and 1, or a gamma interval for one with no upper limit.

    A sample that missed the worst rows looks both better and steadier than the truth. So the upper end
    allows for one more bad unit, as Fay and Feuer's interval for weighted counts does. For a few plain
    errors this is close to the exact binomial interval, and for many to Jeffreys'.
    """
    unit_pull, unit_reach = (values if units is None else sums(units, values) for values in (pull, reach))
    if len(unit_pull) < 2:
        return Estimate(loss, 0.0, 1.0 if bounded else 100 * loss)
    variance, room = _variance(unit_pull), loss * (1 - loss) if bounded else loss
    unseen = step(reach)
    if units is not None and unseen > 0:
        # With no errors to go by, a whole group may fail at once. With many, they show how far they cluster.
        whole, doubt = step(unit_reach), 1 / (1 + (room / unseen / 4) ** 2)
        unseen = doubt * whole + (1 - doubt) * min(unseen * clustering(pull, units), whole)
    tail = max(float(ndtr(-_t(2 * (_worth(unit_reach) - 1)))), 1e-12)
    seen = max(step(unit_pull), 0)

    if bounded:
        share = 0.3 + 0.7 * unseen / (unseen + room or 1)  # a whole unit with no errors, less as they mount
        high = _beta_end(tail, loss, variance, max(seen / max(1 - 2 * loss, 0.5), unseen), share)
        low = 1 - _beta_end(tail, 1 - loss, variance, unseen * min(2 * loss, 1), share)
    else:
        extra = max(seen, unseen)
        high = _gamma(1 - tail, loss + extra, variance + 2 * extra**2)
        low = _gamma(tail, loss + seen / 2, variance)
    return Estimate(loss, min(low, loss), max(high, loss))


def difference_interval(difference: float, pull: Floats) -> Estimate:
    """Return a t interval for the difference between two losses, from each independent unit's pull on it."""
    margin = _t(len(pull) - 1) * np.sqrt(_variance(pull))
    return Estimate(difference, float(difference - margin), float(difference + margin))


def clustering(pull: Floats, units: Integers | None) -> float:
    """How many rows are worth one independent row: the design effect, and never under 1."""
    if units is None or not pull.any():
        return 1.0
    return max(float((sums(units, pull) ** 2).sum() / (pull @ pull)), 1.0)


def step(values: Floats) -> float:
    """The typical value, each weighted by its part in the variance."""
    squares = values * values
    return float(squares @ values / squares.sum()) if squares.sum() > 0 else 0.0


def _variance(pull: Floats) -> float:
    return float(pull @ pull) * len(pull) / max(len(pull) - 1, 1)


def _worth(sizes: Floats) -> float:
    """How many equal units these unequal ones are worth."""
    return float(sizes.sum() ** 2 / (sizes @ sizes)) if sizes @ sizes > 0 else len(sizes)


def _t(freedom: float) -> float:
    return float(stdtrit(max(freedom, 1), 0.975))


def _gamma(level: float, mean: float, variance: float) -> float:
    if mean <= 0 or variance <= 1e-24 * mean**2:
        return mean
    return float(gammaincinv(mean**2 / variance, level)) * variance / mean


def _beta_end(tail: float, loss: float, variance: float, size: float, share: float) -> float:
    """The upper end, after adding `share` of a wholly wrong unit of this size."""
    extra = min(size, 0.5) * (1 - loss)
    mean, variance = loss + share * extra, variance + share * extra**2
    if not 0 < mean < 1 or variance <= 1e-24:
        return mean
    count = max(mean * (1 - mean) / variance - 1, 1e-3)
    return float(betaincinv(mean * count, (1 - mean) * count, 1 - tail))
