"""Frames from memory, Parquet or JSON, reduced to plain columns."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from headway.data.header import column_names
from headway.data.limits import MOST_COLUMNS, check_columns


def from_memory(source: Any, name: str) -> pl.DataFrame | None:
    """Return a Polars or pandas frame as a Polars one, and anything else as None."""
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.lazy().collect()
    return from_pandas(source, name) if hasattr(source, "iloc") and hasattr(source, "columns") else None


def from_pandas(frame: Any, name: str) -> pl.DataFrame:
    """Convert a pandas frame through its own methods, so that neither pandas nor pyarrow is imported."""
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index()
    names = column_names([str(column) for column in frame.columns], name)
    return pl.DataFrame([_series(names[i], frame.iloc[:, i]) for i in range(len(names))])


def _series(name: str, column: Any) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufMm":
        return pl.Series(name, column.to_numpy())
    if str(column.dtype).lower().startswith(("int", "uint", "float")):  # the nullable types
        return pl.Series(name, column.to_numpy(dtype=object, na_value=None).tolist(), strict=False)
    try:
        codes, values = column.factorize()
    except TypeError:  # lists, arrays and records cannot be hashed
        cells = [None if gone else cell for cell, gone in zip(column.tolist(), column.isna(), strict=True)]
        if all(isinstance(cell, list | np.ndarray | None) for cell in cells):
            return pl.Series(name, [None if cell is None else list(cell) for cell in cells], strict=False)
        return pl.Series(name, [None if cell is None else str(cell) for cell in cells], dtype=pl.String)
    return pl.Series(name, [*map(str, values.tolist()), None], dtype=pl.String).gather(codes)


def plain_columns(frame: pl.DataFrame, name: str) -> pl.DataFrame:
    """Return numbers, truth values, dates and text only. Vectors and records give a column for each part."""
    check_columns(frame.width, name)
    parts = (part for cells in frame for part in _parts(cells))
    columns = list(islice(parts, MOST_COLUMNS + 1))  # one too many is enough to refuse them
    names = column_names([cells.name for cells in columns], name)
    return pl.DataFrame([cells.alias(new) for cells, new in zip(columns, names, strict=True)])


def _parts(cells: pl.Series) -> Iterator[pl.Series]:
    if cells.dtype == pl.Array:
        cells = cells.arr.to_list()
    dtype = cells.dtype
    if isinstance(dtype, pl.Struct):
        for field in cells.struct.unnest():
            yield from _parts(field.alias(f"{cells.name}_{field.name}"))
    elif isinstance(dtype, pl.List) and dtype.inner.is_numeric() and len(sizes := _sizes(cells)) == 1:
        for i in range(sizes[0]):
            yield cells.list.get(i).alias(f"{cells.name}_{i}")
    elif dtype.is_numeric() or dtype in (pl.Boolean, pl.String, pl.Date, pl.Datetime):
        yield cells
    elif dtype in (pl.Duration, pl.Time):
        yield (cells.dt.total_microseconds() / 1e6 if dtype == pl.Duration else cells.to_physical() / 1e9)  # seconds
    elif dtype in (pl.Categorical, pl.Enum, pl.Null):
        yield cells.cast(pl.String)
    else:
        yield pl.Series(cells.name, [None if cell is None else str(cell) for cell in cells.to_list()], pl.String)


def _sizes(lists: pl.Series) -> list[int]:
    return lists.list.len().drop_nulls().unique().to_list()
