"""Texts that several rows share, whatever their other cells hold."""

import polars as pl

from headway.data.arrays import Integers
from headway.data.features import is_free_text

_SHORTEST = 24  # bytes, or about five words: shorter texts repeat by nature
_FEWEST, _DISTINCT = 20, 0.08  # different texts, and their share of the rows; fewer are the names of categories
_STOCK = 0.08  # of the rows: a text that so many have, such as a placeholder, is no bond between them


def shared_texts(features: pl.DataFrame) -> Integers | None:
    """Return a number above 0 for each text that several rows share, and 0 for other rows. None if no text recurs.

    Case and outer spaces make no difference. Of several columns, the one whose different texts say most decides.
    """
    plain = (cells.struct[0] if isinstance(cells.dtype, pl.Struct) else cells for cells in features)
    columns = [folded(cells) for cells in plain if cells.dtype == pl.String and has_sentences(cells)]
    if not columns:
        return None
    cells = columns[0] if len(columns) == 1 else max(columns, key=lambda one: one.unique().str.len_bytes().sum())
    text = pl.col("text")
    binds = (text.str.len_bytes() >= _SHORTEST) & pl.len().over(text).is_between(2, max(_STOCK * len(cells), 4))
    shared = cells.to_frame("text").select(pl.when(binds).then(text.hash())).to_series()
    return shared.rank("dense").fill_null(0).cast(pl.Int64).to_numpy() if shared.count() else None


def has_sentences(cells: pl.Series) -> bool:
    long = cells.filter(cells.str.len_bytes() >= _SHORTEST)
    return is_free_text(long.head(2000).unique()) and long.n_unique() > max(_FEWEST, _DISTINCT * len(long))


def folded(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars().str.to_lowercase()
