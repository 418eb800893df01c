"""Drawing rows for a person to look at, so that the first few of a draw are a fair sample too."""

from dataclasses import dataclass

import numpy as np

from headway.data.arrays import Booleans, Floats, Integers
from headway.data.ordering import lots


@dataclass(frozen=True)
class Draw:
    """Priority sampling (Duffield, Lund and Thorup): rows in the order of a uniform number over their size."""

    rows: Integers  # by their numbers in the project
    sizes: Floats
    keys: Floats  # one more than the rows: that of the first row not drawn
    population: int

    def chances(self, seen: Booleans) -> Floats:
        """Return each seen row's chance of having been seen. Rows passed over count as missing at random."""
        reached = int(np.flatnonzero(seen)[-1]) + 1
        return np.minimum(self.sizes[seen] * self.keys[reached], 1) * seen.sum() / reached


def draw(numbers: Integers, sizes: Floats, most: int, salt: int) -> Draw:
    """A row's uniform number depends on its own number alone, so another draw with this salt meets the same rows."""
    keys = lots(numbers, salt) / sizes
    order = np.argsort(keys, kind="stable")[: most + 1]
    return Draw(numbers[order[:most]], sizes[order[:most]], np.append(keys[order], 1e300)[: most + 1], len(numbers))
