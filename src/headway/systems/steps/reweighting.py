"""Weighing each training row by how much it looks like the target's."""

import numpy as np
import polars as pl

from headway.data.arrays import Floats
from headway.data.ordering import independent_units
from headway.data.rows import Rows
from headway.data.tasks.base import Target
from headway.systems.folds import spread_over_folds
from headway.systems.quick import sketch

_SAMPLE = 20_000
_HEAVIEST = 10.0


def likeness_weights(source: Rows, target: pl.DataFrame, power: float) -> Floats:
    """Return the odds that a row comes from the target, to this power, with a mean of 1."""
    some, theirs = source.head(_SAMPLE), target.head(_SAMPLE)
    fold = np.concatenate([spread_over_folds(independent_units(some), 3), np.arange(theirs.height) % 3])
    is_target = (np.arange(len(fold)) >= len(some)) * 1.0
    if (fitted := sketch(pl.concat([some.features, theirs]), Target(is_target, 2), fold)) is None:
        return np.ones(len(source))
    held_out, fit, encoder = fitted
    rest = (
        fit.predict(encoder.encode(source.features.slice(len(some))))[:, 0] if len(some) < len(source) else np.empty(0)
    )
    chance = np.concatenate([held_out[: len(some)], rest]).clip(1e-4, 1 - 1e-4)
    odds = (chance / (1 - chance)) ** power
    odds = (odds / odds.mean()).clip(0.01, _HEAVIEST)
    return odds / odds.mean()
