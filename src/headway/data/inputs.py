"""Arrays and frames as the library's functions are handed them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from headway.data.arrays import Floats, Integers
from headway.data.errors import InputError
from headway.data.features import typed
from headway.data.frames import from_memory, from_pandas, plain_columns
from headway.data.numbers import as_text


def as_frame(table: Any, name: str) -> pl.DataFrame:
    """Accept a Polars or pandas frame, a mapping of columns, or a matrix, whose columns become x0, x1, ..."""
    if (frame := from_memory(table, name)) is not None:
        return frame
    try:
        if isinstance(table, Mapping):
            return pl.DataFrame([as_series(cells, str(column)) for column, cells in table.items()])
        matrix = np.asarray(table)
        return pl.DataFrame([as_series(cells, f"x{j}") for j, cells in enumerate(matrix.reshape(len(matrix), -1).T)])
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{name} must be a frame, a matrix, or a mapping of columns of one length.") from error


def as_series(cells: Any, name: str) -> pl.Series:
    if isinstance(cells, pl.Series):
        return cells.alias(name)
    if hasattr(cells, "to_frame"):
        return from_pandas(cells.reset_index(drop=True).to_frame(name), name).to_series()
    if isinstance(cells, np.ndarray) and cells.dtype != object:
        return pl.Series(name, cells)
    return pl.Series(name, [None if cell != cell else cell for cell in cells], strict=False)


def as_features(table: Any, textual: Mapping[str, bool] | None = None) -> pl.DataFrame:
    """`textual` picks the columns, and says of each whether it must stay as it is written."""
    frame = plain_columns(as_frame(table, "features"), "features")
    chosen = [cells for cells in frame if textual is None or cells.name in textual]
    return pl.DataFrame([cells if textual and textual[cells.name] else _typed(cells) for cells in chosen])


def _typed(cells: pl.Series) -> pl.Series:
    """Text that would lose a distinction as numbers, as `1.1` and `1.10` would, stays text."""
    read = typed(cells)[0]
    merged = (
        cells.dtype == pl.String != read.dtype
        and read.drop_nulls().n_unique() < cells.filter(read.is_not_null()).n_unique()
    )
    return cells if merged else read


def as_amounts(values: Any, name: str, rows: int) -> Floats:
    """Return one finite number, 0 or more, for each row."""
    try:
        amounts = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers.") from error
    if amounts.shape != (rows,):
        raise InputError(
            f"{name} must hold one number for each of the {rows:,} rows, but its shape is {amounts.shape}."
        )
    bad = ~((amounts >= 0) & np.isfinite(amounts))
    if bad.any():
        raise InputError(
            f"{name}[{bad.argmax()}] is {amounts[bad.argmax()]}. Every value must be finite, and 0 or more."
        )
    return amounts


def as_weights(values: Any, rows: int) -> Floats:
    weight = np.ones(rows) if values is None else as_amounts(values, "weight", rows)
    if rows and not weight.any():
        raise InputError("Every weight is 0. At least one must be above it.")
    return weight


def as_units(groups: Any, name: str, rows: int) -> Integers:
    """Number the groups from 0."""
    cells = as_series(groups, name)
    if len(cells) != rows or cells.has_nulls():
        raise InputError(f"{name} must hold a value for each of the {rows:,} rows.")
    return as_text(cells).rank("dense").to_numpy().astype(np.int64) - 1
