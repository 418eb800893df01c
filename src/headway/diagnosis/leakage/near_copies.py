"""Held-out rows that lie far closer to one train row than rows do by nature."""

import numpy as np
import polars as pl

from headway.data.arrays import Array, Booleans, Integers
from headway.data.rows import Rows
from headway.diagnosis.leakage.neighbours import Space, closeness
from headway.diagnosis.leakage.overlap import Overlap, has_surplus, label_agreement, near_overlap, surplus_of

_RATIOS = (0.1, 0.2, 0.35, 0.5)
_DISTANCES = 250_000_000  # for the first look; twelve times as many once it finds something


def near_copies(train: Rows, held: Rows, columns: list[str]) -> Overlap | None:
    """A near copy is far closer to one train row than to the other rows around it."""
    if len(train) < 64:
        return None
    features = train.features[:, columns]
    space = Space.fit(features)
    points = space.place(features)
    look = int(np.clip(_DISTANCES // len(points), 200, 1500))
    chosen = np.random.default_rng(0).permutation(len(held))[: max(12 * _DISTANCES // len(points), look)]
    queries, labels = space.place(held.features[chosen, columns]), held.labels[chosen]
    nearest, ratios = closeness(queries[:look], points)
    usual = closeness(points[:look], points, own=True)[1][:, 0]

    def near(ratios: Array, limit: float) -> Booleans:
        return (ratios > 1e-4) & (ratios < limit)  # exact copies have their own check

    limit = max(_RATIOS, key=lambda limit: surplus_of(near(ratios[:, 0], limit), near(usual, limit)) * (1 + limit / 4))
    surplus = has_surplus(near(ratios[:, 0], limit), near(usual, limit))
    limit = limit if surplus else 0.2
    linked = near(ratios[:, 0], limit)
    agreement = label_agreement(train, labels, np.where(linked, nearest[:, 0], -1))
    if not surplus:  # copies made before the split are as common within train as across it
        if linked.mean() < 0.1 or agreement < 0.97:
            return None
        made = space.place(shuffled(features, len(points), 0))
        if (
            len(columns) > 1
            and near(closeness(made[:look], made, own=True)[1][:, 0], limit).mean() > 0.1 * linked.mean()
        ):
            return None
        if len(columns) == 1 and not space.texts:
            return None

    nearest, ratios = closeness(queries, points)
    twins = (ratios < limit) & near(ratios[:, 0], limit)[:, None]
    return near_overlap(surplus and agreement > 0.9, (len(train), len(held)), chosen, nearest, twins)


def near_originals(train: pl.DataFrame, held: pl.DataFrame) -> Integers:
    """Return every train row that a held-out row is a near copy of. All are examined, and no test is made."""
    space = Space.fit(train)
    nearest, ratios = closeness(space.place(held), space.place(train))
    return nearest[ratios < _RATIOS[2]]


def shuffled(features: pl.DataFrame, rows: int, seed: int) -> pl.DataFrame:
    """Rows made of independent draws from each column: any twins among them are chance."""
    rng = np.random.default_rng(seed)
    return pl.DataFrame([cells.gather(rng.integers(len(cells), size=rows)) for cells in features])
