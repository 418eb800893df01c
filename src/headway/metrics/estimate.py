"""Values with 95% intervals, and arithmetic on them."""

from dataclasses import dataclass
from math import hypot

Z95 = 1.959964


@dataclass(frozen=True)
class Estimate:
    """A measured value with its 95% interval."""

    value: float
    low: float
    high: float

    @staticmethod
    def exactly(value: float) -> Estimate:
        return Estimate(value, value, value)

    def __neg__(self) -> Estimate:
        return Estimate(-self.value, -self.high, -self.low)

    def __add__(self, other: Estimate) -> Estimate:
        """Add an independent estimate. Each side's margins add in squares, which keeps any skew (MOVER)."""
        value = self.value + other.value
        below = hypot(self.value - self.low, other.value - other.low)
        above = hypot(self.high - self.value, other.high - other.value)
        return Estimate(value, value - below, value + above)

    def __sub__(self, other: Estimate) -> Estimate:
        return self + -other

    def times(self, factor: float) -> Estimate:
        return Estimate(self.value * factor, self.low * factor, self.high * factor)

    def at_least(self, least: float) -> Estimate:
        return Estimate(*(float(max(end, least)) for end in (self.value, self.low, self.high)))

    def at_most(self, most: Estimate) -> Estimate:
        return Estimate(min(self.value, most.value), min(self.low, most.low), min(self.high, most.high))

    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0

    def exceeds(self, threshold: float, z: float) -> bool:
        """Tell whether the value lies more than `z` standard errors above the threshold."""
        return self.value - (self.value - self.low) * z / Z95 > threshold


ZERO = Estimate.exactly(0.0)
