"""A table that is safe to open in a spreadsheet."""

import polars as pl


def defuse(frame: pl.DataFrame) -> pl.DataFrame:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front. Numbers and lone signs do not."""

    def defused(cells: pl.Series) -> pl.Series:
        formula = cells.str.contains(r"(?s)^\s*[-=+@].*[^-=+@\s]|^[\t\r]")
        if not formula.any():
            return cells
        formula &= cells.cast(pl.Float64, strict=False).is_null()
        return ("'" + cells).zip_with(formula.fill_null(False), cells).alias(cells.name)

    safe = frame.with_columns(defused(cells) for cells in frame if cells.dtype == pl.String)
    safe.columns = defused(pl.Series(frame.columns, dtype=pl.String)).to_list()
    return safe


def to_csv(frame: pl.DataFrame) -> str:
    return defuse(frame).write_csv()
