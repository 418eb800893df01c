"""Texts that several rows share, whatever their other cells hold."""

import polars as pl

from headway.data.features import is_free_text

_SHORTEST = 24  # bytes, or about five words: shorter texts repeat by nature
_FEWEST, _DISTINCT = 20, 0.08  # different texts, and their share of the rows; fewer are the names of categories
_STOCK = 0.08  # of the rows: a text that so many have, such as a placeholder, is no bond between them


def shared_texts(features: pl.DataFrame) -> pl.Series | None:
    """Return the text of each row that shares it with another, and null for the rest. None if there is no such row.

    Case and outer spaces make no difference. Of several columns, the one whose different texts say most decides.
    """
    columns = [_folded(cells) for cells in features if cells.dtype == pl.String and _has_sentences(cells)]
    if not columns:
        return None
    cells = columns[0] if len(columns) == 1 else max(columns, key=lambda one: one.unique().str.len_bytes().sum())
    text = pl.col("text")
    binds = (text.str.len_bytes() >= _SHORTEST) & pl.len().over(text).is_between(2, max(_STOCK * len(cells), 4))
    shared = cells.to_frame("text").select(pl.when(binds).then(text)).to_series()
    return shared if shared.count() else None


def _has_sentences(cells: pl.Series) -> bool:
    long = cells.filter(cells.str.len_bytes() >= _SHORTEST)
    return is_free_text(long.head(2000).unique()) and long.n_unique() > max(_FEWEST, _DISTINCT * len(long))


def _folded(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars().str.to_lowercase()
