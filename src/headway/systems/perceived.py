"""A column of texts, images or sounds together with what was made of each, for the diagnosis.

It is one column of structs under the user's own name. So whatever shuffles, empties or names a column does that to
the whole of it, and no dimension of an embedding ever shows.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from headway.data.arrays import Floats, Integers
from headway.data.media import medium_or_text
from headway.systems.encoding import Encoder

ITEM, GIST = "item", "gist"  # the cell as it was, and the main components of its embeddings
VIEWS = ("meaning", "manner")  # the embedding of what it is, and perhaps one of how it looks or sounds


def perceived(items: pl.Series, views: Sequence[Floats], gists: Floats, traits: pl.DataFrame) -> pl.Series:
    """A row whose gist is NaN is missing."""
    parts = pl.DataFrame(
        [items.alias(ITEM), *map(pl.Series, VIEWS, views, strict=False), pl.Series(GIST, gists), *traits]
    )
    known = pl.Series(~np.isnan(gists[:, 0]))
    return parts.select(pl.when(known).then(pl.struct(parts.columns)).alias(items.name)).to_series()


def is_perceived(cells: pl.Series) -> bool:
    return isinstance(cells.dtype, pl.Struct)


def bare(cells: pl.Series) -> pl.Series:
    """The column as the user gave it."""
    return cells.struct[ITEM].alias(cells.name) if is_perceived(cells) else cells


def all_bare(features: pl.DataFrame) -> pl.DataFrame:
    return features.with_columns(bare(cells) for cells in features if is_perceived(cells))


def medium_in(cells: pl.Series) -> str:
    return medium_or_text(bare(cells).drop_nulls().head(1))


def views_in(cells: pl.Series) -> list[Floats]:
    """Return (rows, width) for each, with NaN in a missing row."""
    return [cells.struct[view].to_numpy() for view in VIEWS if view in cells.struct.fields]


def gists_in(cells: pl.Series) -> Floats:
    return cells.struct[GIST].to_numpy()


def traits_in(cells: pl.Series) -> pl.DataFrame:
    return cells.struct.unnest().drop(ITEM, GIST, *VIEWS, strict=False)


@dataclass(frozen=True)
class WideEncoder(Encoder):
    """The matrix holds the ordinary columns, then traits and gists, which trees can learn from, and then views."""

    plain: Encoder
    brief: dict[str, int]  # the width of each perceived column's traits and gist
    full: dict[str, int]  # that of its views; empty where only trees are to learn

    @property
    def owners(self) -> Integers:
        """The place in `columns` of each of the matrix's columns."""
        named = [*dict.fromkeys(self.plain.columns, 1).items(), *self.brief.items(), *self.full.items()]
        place = {name: j for j, name in enumerate(self.columns)}
        return np.repeat([place[name] for name, _ in named], [width for _, width in named])

    @property
    def sizes(self) -> list[int]:
        return self.plain.sizes + [0] * (sum(self.brief.values()) + sum(self.full.values()))

    def encode(self, features: pl.DataFrame) -> Floats:
        if not self.brief:
            return self.plain.encode(features)
        briefs = [_brief(features[name]) for name in self.brief]
        vectors = [view for name in self.full for view in views_in(features[name])]
        return np.hstack([self.plain.encode(features), *briefs, *vectors], dtype=np.float32)


def fit_encoder(features: pl.DataFrame, vectors: bool = False) -> WideEncoder:
    plain = Encoder.fit(features.drop(cells.name for cells in features if is_perceived(cells)))
    usable = [cells.head(1) for cells in features if is_perceived(cells) and cells.count() > 1]
    brief = {cells.name: _brief(cells).shape[1] for cells in usable}
    full = {cells.name: np.hstack(views_in(cells)).shape[1] for cells in usable if vectors}
    return WideEncoder((*plain.columns, *brief), plain.categories, plain, brief, full)


def _brief(cells: pl.Series) -> Floats:
    return np.hstack([traits_in(cells).to_numpy(), gists_in(cells)])
