"""Rows of a sheet that are not data: blanks, units, totals, footnotes and repeated headers."""

import re

import numpy as np
import polars as pl

from headway.data.features import is_free_text
from headway.data.numbers import share_of_numbers, to_numbers
from headway.data.table import Table

_TOTAL = re.compile(
    r"(grand |sub-?)?(totals?|sum|summe|gesamt|mean|average|avg|overall|count|median)(\W.*)?", re.IGNORECASE
)
_SAMPLE = 2000
_LAST_ROWS = 5
_MANY = 1000


def without_blank_rows(table: Table) -> Table:
    if not all(cells.has_nulls() for cells in table.frame):
        return table
    return table.keep(table.frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy())


def repeated_headers(frame: pl.DataFrame) -> list[int]:
    named = [name for name, dtype in frame.schema.items() if dtype == pl.String and not name.startswith("Unnamed: ")]
    if len(named) < 2:
        return []
    return frame.select(pl.all_horizontal(pl.col(name) == name for name in named[:3]).arg_true()).to_series().to_list()


def without_stray_rows(table: Table, is_whole: bool, ends: tuple[bool, bool]) -> Table:
    """Leave out the rows that are not data, with a note for each. The other arguments are as in `Raw`."""
    frame = table.frame
    stray = dict.fromkeys(repeated_headers(frame), "repeats the header")
    if ends[0] and frame.height > 3 and _is_units_row(frame):
        stray[0] = "holds units"
    for row in range(frame.height - 1, max(2, frame.height - 1 - _LAST_ROWS), -1) if ends[1] else ():
        if _is_totals_row(frame.head(row + 1), is_whole):
            stray[row] = "holds totals"
        elif _is_footnote(frame.head(row + 1)):
            stray[row] = "is a footnote"
        else:
            break
    for row, what in sorted(stray.items())[:_LAST_ROWS]:
        table = table.noting(f"{table.place(row)} {what}, and was left out.")
    return table.keep(~np.isin(np.arange(frame.height), list(stray)))


def _is_numeric(cells: pl.Series) -> bool:
    return cells.dtype != pl.Boolean and share_of_numbers(cells.head(_SAMPLE)) > 0.7


def _is_alone(cells: pl.Series, row: int) -> bool:
    return bool((cells == cells[row]).sum() == 1)


def _is_units_row(frame: pl.DataFrame) -> bool:
    """The first row has words above numbers, no number, and no value that any other row has."""
    words = False
    for cells in frame:
        first = cells.head(1)
        if first[0] is None:
            continue
        if cells.dtype != pl.String or not (first[0] == "-" or _is_alone(cells, 0)):
            return False
        if _is_numeric(cells.slice(1)):
            if to_numbers(first)[0] is not None:
                return False
            words = True
    return words


def _is_totals_row(frame: pl.DataFrame, is_whole: bool) -> bool:
    """The last row is headed by a word like `Total`, or holds the sums of the numbers above it."""
    filled = [cells for cells in frame if cells[-1] is not None]
    for cells in filled:
        if cells.dtype == pl.String and _TOTAL.fullmatch(cells[-1]) and _is_alone(cells, -1):
            gaps = any(other[-1] is None and other.null_count() <= _LAST_ROWS for other in frame)
            if gaps or _is_numeric(cells.head(-1)) or _holds_sums(filled, is_whole, at_least=1):
                return True
    if not _holds_sums(filled, is_whole, at_least=2):
        return False
    return all(_is_alone(cells, -1) for cells in filled if to_numbers(cells.tail(1))[0] is None)


def _holds_sums(columns: list[pl.Series], is_whole: bool, at_least: int) -> bool:
    """With only a part of the rows, a sum is known by its size: that of so many terms dwarfs every one of them."""
    # A sum is seldom one of its own terms, which rules out most columns at a glance.
    likely = [c for c in columns if not c.dtype.is_temporal() and c[-1] not in c.head(min(200, len(c) - 1)).to_list()]
    sums = 0
    for cells in pl.DataFrame(likely).cast(pl.Float64, strict=False):
        numbers = cells.to_numpy()
        terms, last = numbers[:-1], float(numbers[-1])
        if is_whole:
            sums += bool(np.isclose(np.nansum(terms), last, rtol=1e-4, atol=0))
        else:
            sums += bool(np.count_nonzero(terms > -np.inf) >= _MANY and abs(last) > 3 * np.nanmax(np.abs(terms)))
    return sums >= at_least


def _is_footnote(frame: pl.DataFrame) -> bool:
    """The last row has several words in its first cell and nothing else, which is unlike the rows above it."""
    first, *others = frame.row(-1)
    is_remark = isinstance(first, str) and " " in first and _is_alone(frame.to_series(), -1)
    if not is_remark or any(cell is not None for cell in others):
        return False
    filled = sum(cells.count() > len(cells) / 2 for cells in frame[:, 1:]) if others else 0
    return filled > is_free_text(frame.to_series())
