"""Frames from memory, Parquet or JSON, reduced to plain columns."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from headway.data.header import column_names
from headway.data.limits import MOST_COLUMNS, check_columns

Lengths = Mapping[str, int | None]  # of each column of lists of numbers; None unless they are all as long


def from_memory(source: Any, name: str) -> pl.DataFrame | None:
    """Return a Polars or pandas frame as a Polars one, and anything else as None."""
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.lazy().collect()
    return from_pandas(source, name) if hasattr(source, "iloc") and hasattr(source, "columns") else None


def from_pandas(frame: Any, name: str) -> pl.DataFrame:
    """Convert a pandas frame through its own methods, so that neither pandas nor pyarrow is imported."""
    if levels := [level for level in frame.index.names if level is not None and level not in frame.columns]:
        frame = frame.reset_index(levels)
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


def plain_columns(frame: pl.DataFrame, name: str, lengths: Lengths | None = None) -> pl.DataFrame:
    """Return numbers, truth values, dates and text only. Vectors and records give a column for each part.

    Where the frame is only some rows of a table, `lengths` are the whole's.
    """
    check_columns(frame.width, name)
    parts = (part for cells in frame for part in _parts(cells, lengths or {}))
    columns = list(islice(parts, MOST_COLUMNS + 1))  # one too many is enough to refuse them
    names = column_names([cells.name for cells in columns], name)
    return pl.DataFrame([cells.alias(new) for cells, new in zip(columns, names, strict=True)])


def detached(frame: pl.DataFrame) -> pl.DataFrame:
    """Copy the texts. A few rows that were picked from many would else keep all the others' texts in memory."""
    return frame.with_columns(pl.col(pl.String) + "")


def vector_lengths(rows: pl.LazyFrame) -> Lengths:
    def sizes(cells: pl.Expr, name: str, dtype: Any) -> Iterator[pl.Expr]:
        if isinstance(dtype, pl.Struct):
            for field in dtype.fields:
                yield from sizes(cells.struct.field(field.name), f"{name}_{field.name}", field.dtype)
        elif isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_numeric():
            size = cells.list.len() if isinstance(dtype, pl.List) else cells.arr.len()
            yield pl.when(size.min() == size.max()).then(size.min()).alias(name)

    schema = rows.collect_schema()
    wanted = [size for place, (name, dtype) in enumerate(schema.items()) for size in sizes(pl.nth(place), name, dtype)]
    return rows.select(wanted).collect(engine="streaming").row(0, named=True) if wanted else {}


def _parts(cells: pl.Series, lengths: Lengths) -> Iterator[pl.Series]:
    if cells.dtype == pl.Array:
        cells = cells.arr.to_list()
    dtype = cells.dtype
    if isinstance(dtype, pl.Struct):
        for field in cells.struct.unnest():
            yield from _parts(field.alias(f"{cells.name}_{field.name}"), lengths)
    elif isinstance(dtype, pl.List) and dtype.inner.is_numeric() and (size := _size(cells, lengths)) is not None:
        for i in range(size):
            yield cells.list.get(i).alias(f"{cells.name}_{i}")
    elif dtype.is_numeric() or dtype in (pl.Boolean, pl.String, pl.Date, pl.Datetime):
        yield cells
    elif dtype in (pl.Duration, pl.Time):
        yield (cells.dt.total_microseconds() / 1e6 if dtype == pl.Duration else cells.to_physical() / 1e9)  # seconds
    elif dtype in (pl.Categorical, pl.Enum, pl.Null):
        yield cells.cast(pl.String)
    else:
        yield pl.Series(cells.name, [None if cell is None else str(cell) for cell in cells.to_list()], pl.String)


def _size(lists: pl.Series, lengths: Lengths) -> int | None:
    return (lengths if lists.name in lengths else vector_lengths(lists.to_frame().lazy()))[lists.name]
