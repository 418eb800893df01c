"""A table as CSV that is safe to open in a spreadsheet."""

import polars as pl


def to_csv(frame: pl.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front. Numbers such as -1 do not."""

    def defused(cells: pl.Series) -> pl.Series:
        formula = cells.str.contains(r"^\s*[-=+@]|^[\t\r]") & cells.cast(pl.Float64, strict=False).is_null()
        return ("'" + cells).zip_with(formula.fill_null(False), cells).alias(cells.name)

    return frame.with_columns(defused(cells) for cells in frame if cells.dtype == pl.String).write_csv()
