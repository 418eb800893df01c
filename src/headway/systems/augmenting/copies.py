"""Training rows, and altered copies of them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from headway.data.arrays import Integers
from headway.data.media import IMAGE, SOUND, TEXT, is_media, medium_or_text
from headway.data.ordering import independent_units, row_hashes
from headway.data.rows import Rows, join
from headway.systems.features.embedded import CHANGES, items_of, written_changes
from headway.systems.senses.synthesis import Change, changed
from headway.systems.senses.traits import traits

Way = Sequence[Change]  # made in turn
_IMAGES = 300
# Characters and seconds: in all, and what each item costs beside its own.
_AMOUNTS = {TEXT: ("length", 150_000, 15), SOUND: ("duration", 1200, 1)}
_FEWEST, _MOST = 100, 6000
_COPIES = 3  # of a row
_HEAVIEST = 5.0


def affordable(cells: pl.Series) -> int:
    """How many such items a backbone embeds in about ten seconds on one core."""
    if (medium := medium_or_text(cells)) == IMAGE:
        return _IMAGES
    trait, amount, each = _AMOUNTS[medium]
    sizes = traits(medium, items_of(cells.drop_nulls().head(40)))[trait].to_numpy()
    return int(np.clip(amount * len(sizes) / max((sizes + each).sum(), 1), _FEWEST, _MOST))


def altered_copies(rows: Rows, column: str, ways: Sequence[Way], amount: int, seed: int) -> tuple[Rows, Integers]:
    """Return copies that weigh about as much as the rows, each in its original's group; and the way of each.

    What becomes of a row depends on its content alone, so the models of several folds can share the embeddings.
    """
    rows, cells = grouped(rows), rows.features[column]
    hashes, most = row_hashes(cells.to_frame(), len(rows)), amount * affordable(cells)
    filled = np.flatnonzero(cells.is_not_null().to_numpy())
    chosen = filled[np.argsort(hashes[filled], kind="stable")[:most]]
    count = int(np.clip(most // max(len(chosen), 1), 1, amount * _COPIES))
    origin, turn = np.tile(chosen, count), np.repeat(np.arange(count), len(chosen))
    way = ((hashes[origin] >> np.uint64(8)).astype(np.int64) + turn) % len(ways)
    seeded = [[replace(one, seed=1000 * seed + k) for one in own] for k in range(count) for own in ways]
    copies, which = rows.take(origin), turn * len(ways) + way
    if is_media(cells):
        new = pl.Series(CHANGES + column, list(map(written_changes, seeded))).gather(which)
    else:  # the words are counted too, so a text is altered here and now
        texts = [changed(text, seeded[k]) for text, k in zip(copies.features[column], which, strict=True)]
        new = pl.Series(column, texts, pl.String)
    weight = np.full(len(copies), min(len(rows) / max(len(copies), 1), _HEAVIEST))
    return replace(copies, features=copies.features.with_columns(new)).reweighted(weight), way


def grouped(rows: Rows) -> Rows:
    return replace(rows, group=independent_units(rows).astype(np.uint64))


def with_columns_of(rows: Rows, others: Sequence[Rows]) -> Rows:
    """Add, empty, the columns of changes that only the others have."""
    names = sorted({name for one in (rows, *others) for name in one.features.columns if name.startswith(CHANGES)})
    changes = [rows.features.get_column(n, default=pl.Series(n, [None] * len(rows), pl.String)) for n in names]
    return replace(rows, features=rows.features.drop(names, strict=False).with_columns(changes))


def together(parts: Sequence[Rows]) -> Rows:
    return join([with_columns_of(part, parts) for part in parts])
