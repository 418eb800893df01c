"""Which train rows must go, for the held-out rows to be new to a model."""

from dataclasses import replace

import numpy as np
import polars as pl

from headway.data.arrays import Booleans
from headway.data.media import is_media
from headway.data.progress import unsaid
from headway.data.rows import Rows
from headway.diagnosis.content.looking import perceive
from headway.diagnosis.content.sight import Sight, affordable
from headway.diagnosis.leakage.copies import copied_rows, find_overlap
from headway.systems.features.embedded import Backbones

_ROOM = 5  # a sample shows a leak, but mending it takes more


def leaking_rows(train: Rows, held: Rows, backbones: Backbones) -> Booleans:
    """Mark the train rows that the diagnosis, looking through these backbones, ties to a held-out row."""
    sight = Sight(backbones, keep=True, room=_ROOM)
    marked = copied_rows(train, held, sight)
    if not any(map(is_media, train.features)):
        return marked
    # A cropped or turned picture has another fingerprint, and only its embedding gives it away.
    looked, seen = _perceived(train, held, sight)
    if (overlap := find_overlap(train, seen, sight, looked)) is not None:
        marked |= overlap.hidden
        if overlap.original is not None:
            marked[overlap.original[overlap.original >= 0]] = True
    return marked


def _perceived(train: Rows, held: Rows, sight: Sight) -> tuple[Rows, Rows]:
    """Return as many of each as may be read, with their files perceived on one scale."""
    columns = [cells.name for cells in train.features if is_media(cells)]
    train, held = (
        rows.head(min(affordable(rows.features[name], sight.room) for name in columns)) for rows in (train, held)
    )
    both = pl.concat([train.features, held.features])
    every_row = np.arange(both.height)
    both = both.with_columns(
        perceive(both[name], sight, every_row, unsaid)[0] for name in columns if both[name].count()
    )
    return replace(train, features=both.head(len(train))), replace(held, features=both.tail(len(held)))
