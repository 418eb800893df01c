"""Searching many columns of text at once, which uses every core where one column at a time uses one."""

from collections.abc import Iterable

import polars as pl


def columns_with(columns: Iterable[pl.Series], sought: str | list[str]) -> list[pl.Series]:
    """Return the columns of text in which some cell matches a pattern, or holds any of a list of texts."""
    text, cells = [column for column in columns if column.dtype == pl.String], pl.all().str
    found = cells.contains(sought) if isinstance(sought, str) else cells.contains_any(sought)
    return [column for column, has in zip(text, pl.DataFrame(text).select(found.any()), strict=True) if has.item()]
