"""Spoiling training rows in the way that the target's are spoilt."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from headway.data.ordering import independent_units
from headway.data.rows import Rows

_FEW = 4000  # rows; fewer get several spoilt copies each


def damaged(rows: Rows, missing: Mapping[str, float], noise: Mapping[str, float], seed: int) -> Rows:
    """`missing` is the share of each column to blank, and `noise` the spread of what to add to it."""
    rng, copies = np.random.default_rng(seed), int(np.clip(2 * _FEW // len(rows), 1, 4))
    rows = replace(rows, group=independent_units(rows)).take(np.repeat(np.arange(len(rows)), copies))
    features = rows.features
    features = features.with_columns(
        features[name] + spread * rng.normal(size=len(rows)) for name, spread in noise.items() if name in features
    )
    blanked = [
        pl.when(pl.Series(rng.random(len(rows)) >= share)).then(pl.col(name))
        for name, share in missing.items()
        if name in features
    ]
    return replace(rows, features=features.with_columns(blanked))
