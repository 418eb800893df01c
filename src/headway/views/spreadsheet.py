"""A table that is safe to open in a spreadsheet."""

import polars as pl

from headway.data.searching import columns_with

_SUSPECT = r"^(\s*([=@]|[-+][0-9.]*[^0-9.])|[\t\r])"


def defuse(frame: pl.DataFrame) -> pl.DataFrame:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front. Numbers and lone signs do not."""

    def defused(cells: pl.Series) -> pl.Series:
        rows = cells.str.contains(_SUSPECT).arg_true()
        texts = cells.gather(rows)
        formula = texts.cast(pl.Float64, strict=False).is_null() & texts.str.contains(r"[^-=+@\s]")
        return cells.clone().scatter(rows.filter(formula), "'" + texts.filter(formula)) if formula.any() else cells

    safe = frame.with_columns(map(defused, columns_with(frame, _SUSPECT)))
    safe.columns = defused(pl.Series(frame.columns, dtype=pl.String)).to_list()
    return safe


def to_csv(frame: pl.DataFrame) -> str:
    return defuse(frame).write_csv()
