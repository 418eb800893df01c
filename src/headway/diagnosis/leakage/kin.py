"""What a sample of train would miss of the overlap: two samples of a large table share next to no rows."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from headway.data.arrays import Booleans, Floats
from headway.data.rows import Rows
from headway.diagnosis.leakage.neighbours import Space

_BALLS, _MOST_COLUMNS = 16, 8
_MANY = 0.02  # different values, as a share of the rows
_INNER = 0.6  # of a ball's rows, so that a near copy seldom has its original outside


@dataclass(frozen=True)
class Balls:
    """A few small regions, in which all of train is kept, and so is as dense as it truly is."""

    space: Space
    columns: list[str]  # that the balls are round in
    centres: Floats
    reaches: Floats  # (2, balls) squared radii: the outer, and the inner

    @staticmethod
    def around(held: pl.DataFrame, train: pl.DataFrame, share: float) -> Balls:
        """They lie about the first held-out rows, and together hold at most about this share of train."""
        sample = train.head(5000)
        fine = [cells.name for cells in sample if cells.dtype != pl.String and cells.n_unique() > _MANY * len(cells)]
        train = train[:, fine[:_MOST_COLUMNS]] if len(fine) >= _MOST_COLUMNS / 2 else train  # every row is placed
        space = Space.fit(train)
        centres = space.place(held[:_BALLS, train.columns])
        levels = np.array([1, _INNER]) * share / len(centres)
        return Balls(
            space, train.columns, centres, np.quantile(_distances(space.place(train), centres), levels, axis=0)
        )

    def hold(self, features: pl.DataFrame, inner: bool = False) -> Booleans:
        distances = _distances(self.space.place(features[:, self.columns]), self.centres)
        return (distances < self.reaches[int(inner)].astype(np.float32)).any(axis=1)


def _distances(points: Floats, centres: Floats) -> Floats:
    distances = points @ (-2 * centres.T)
    distances += np.einsum("ij,ij->i", points, points)[:, None]
    distances += np.einsum("ij,ij->i", centres, centres)
    return distances


@dataclass(frozen=True)
class Kin:
    """Found by a pass over all of train."""

    twins: Rows  # a train row for each held-out row of the sample that has its features, its group or its id
    repeated: Booleans  # for the first train rows of the sample: train has another with the same features
    in_train: Booleans  # the same for the first test rows
    balls: Balls | None
    nearby: Rows  # the train rows in the balls
