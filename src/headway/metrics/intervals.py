"""95% intervals from each row's pull on a loss. `benchmarks/coverage.py` measures how well they cover."""

from dataclasses import dataclass

import numpy as np
lazy from scipy.special import betaincinv, gammaincinv, ndtr, stdtrit

from headway.data.arrays import Floats, Integers, dot, sums
from headway.metrics.estimate import Estimate


@dataclass(frozen=True)
class Spread:
    """All that an interval asks of the pulls and the reaches. It adds up across chunks of rows."""

    powers: Floats  # (2, 4): of the rows' pulls and of their reaches, the count and the sums of the first three powers
    by_unit: Floats | None  # (3, units): each one's rows, pull and reach, where rows are not independent

    @staticmethod
    def of(pull: Floats, reach: Floats, units: Integers | None, count: int = 0) -> Spread:
        """Chunks that are to be added must number their units alike, below one `count`."""
        powers = np.array([_powers(pull), _powers(reach)])
        if units is None:
            return Spread(powers, None)
        return Spread(powers, np.array([sums(units, values, count) for values in (np.ones(len(pull)), pull, reach)]))

    def __add__(self, other: Spread) -> Spread:
        by_unit = None if self.by_unit is None or other.by_unit is None else self.by_unit + other.by_unit
        return Spread(self.powers + other.powers, by_unit)

    def times(self, factor: float) -> Spread:
        by_unit = None if self.by_unit is None else self.by_unit * np.array([[1], [factor], [factor]])
        return Spread(self.powers * factor ** np.arange(4), by_unit)


def loss_interval(loss: float, pull: Floats, reach: Floats, units: Integers | None, bounded: bool) -> Estimate:
    return spread_interval(loss, Spread.of(pull, reach, units), bounded)


def spread_interval(loss: float, spread: Spread, bounded: bool) -> Estimate:
    """Return a beta interval for a loss between 0 and 1, or a gamma interval for one with no upper limit.

    A sample that missed the worst rows looks both better and steadier than the truth. So the upper end
    allows for one more bad unit, as Fay and Feuer's interval for weighted counts does. For a few plain
    errors this is close to the exact binomial interval, and for many to Jeffreys'.
    """
    (pull, reach), units = spread.powers, spread.by_unit
    unit_pull, unit_reach = spread.powers if units is None else map(_powers, units[1:, units[0] > 0])
    if unit_pull[0] < 2:
        return Estimate(loss, 0.0, 1.0 if bounded else 100 * loss)
    variance, room = _variance(unit_pull), loss * (1 - loss) if bounded else loss
    unseen = _step(reach)
    if units is not None and unseen > 0:
        # With no errors to go by, a whole group may fail at once. With many, they show how far they cluster.
        whole, doubt = _step(unit_reach), 1 / (1 + (room / unseen / 2) ** 2)
        unseen = doubt * whole + (1 - doubt) * min(unseen * _clustering(pull, unit_pull), whole)
    tail = max(float(ndtr(-_t(_worth(unit_reach) - 1))), 1e-12)
    seen = max(_step(unit_pull), 0)

    if bounded:
        share = 0.3 + 0.7 * unseen / (unseen + room or 1)  # a whole unit with no errors, less as they mount
        high = _beta_end(tail, loss, variance, max(seen / max(1 - 2 * loss, 0.5), unseen), share)
        low = 1 - _beta_end(tail, 1 - loss, variance, unseen * min(2 * loss, 1), share)
    else:
        extra = max(seen, unseen)
        high = _gamma(1 - tail, loss + 1.5 * extra, variance + extra**2 / 2)
        low = _gamma(tail, loss + seen / 3, variance)
    return Estimate(loss, min(low, loss), max(high, loss))


def difference_interval(difference: float, pull: Floats) -> Estimate:
    """Return a t interval for the difference between two losses, from each independent unit's pull on it."""
    margin = _t(len(pull) - 1) * np.sqrt(_variance(_powers(pull)))
    return Estimate(difference, float(difference - margin), float(difference + margin))


def clustering(pull: Floats, units: Integers | None) -> float:
    """How many rows are worth one independent row: the design effect, and never under 1."""
    return 1.0 if units is None else _clustering(_powers(pull), _powers(sums(units, pull)))


def step(values: Floats) -> float:
    """The typical value, each weighted by its part in the variance."""
    return _step(_powers(values))


def _powers(values: Floats) -> Floats:
    """Return the sums of the powers from 0 to 3, which the next four take in place of the values."""
    squares = values * values
    return np.array([len(values), values.sum(), squares.sum(), dot(squares, values)])


def _step(powers: Floats) -> float:
    return float(powers[3] / powers[2]) if powers[2] > 0 else 0.0


def _clustering(rows: Floats, units: Floats) -> float:
    return max(float(units[2] / rows[2]), 1.0) if rows[2] > 0 else 1.0


def _variance(pull: Floats) -> float:
    return float(pull[2] * pull[0] / max(pull[0] - 1, 1))


def _worth(sizes: Floats) -> float:
    """How many equal units these unequal ones are worth."""
    return float(sizes[1] ** 2 / sizes[2] if sizes[2] > 0 else sizes[0])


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
