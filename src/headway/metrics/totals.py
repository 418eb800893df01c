"""How a metric is read on more rows than are at hand.

Every metric passes its sums over rows through `Totals.of`, and goes on with what comes back. So one pass over the
chunks of a table gathers the sums, and with those the same code gives the exact loss, and any chunk's pulls on it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from headway.data.arrays import Array, Floats, Integers


class Totals:
    """The rows at hand are all that there are."""

    is_binned = False

    def of(self, sums: Floats) -> Floats:
        """Return these sums over all the rows. A metric asks for the same ones, in one order, whatever its rows."""
        return sums

    def centre(self, labels: Array) -> float:
        """A number near the labels and the same for every chunk, about which their squares keep their digits."""
        return float(labels.mean())

    def levels(self, ranking: int, scores: Floats) -> tuple[Integers, int]:
        """Number the scores from the highest down, and say how many numbers there are."""
        distinct, level = np.unique(-scores, return_inverse=True)
        return level, len(distinct)


ALONE = Totals()


@dataclass(frozen=True)
class Grid:
    """What the chunks of one table must agree on. It is taken from a sample."""

    centre: float
    edges: Sequence[Floats]  # for each ranking, negated scores in rising order


@dataclass(frozen=True)
class ChunkTotals(Totals):
    """For one reading of one chunk. Until all chunks' sums are `known`, it only collects this one's."""

    grid: Grid
    known: Sequence[Floats] | None = None
    collected: list[Floats] = field(default_factory=list)

    is_binned = True

    def of(self, sums: Floats) -> Floats:
        self.collected.append(sums)
        return sums if self.known is None else self.known[len(self.collected) - 1]

    def centre(self, labels: Array) -> float:
        return self.grid.centre

    def levels(self, ranking: int, scores: Floats) -> tuple[Integers, int]:
        """An edge has an odd level to itself, so true ties stay exact. An even level holds all between two edges."""
        edges = self.grid.edges[ranking]
        below = np.searchsorted(edges, -scores)
        return 2 * below + (edges[below.clip(max=len(edges) - 1)] == -scores), 2 * len(edges) + 1
