"""JSON Lines: an object a line."""

import io
import json
from typing import Any

import numpy as np
import polars as pl

from headway.data.errors import InputError
from headway.data.limits import CELL_BYTES, check_columns, check_unpacked
from headway.data.table import Table

_KEY = r'[{,]\s*"[^"]*"\s*:'


def read_json_lines(data: bytes, name: str) -> Table:
    """`data` is UTF-8 with `\\n` line ends."""
    lines = [(number, line) for number, line in enumerate(io.BytesIO(data), 1) if line.strip()]
    # Every key becomes a column, so lines that each have their own would fill memory with empty cells.
    keys = pl.Series([line for _, line in lines]).cast(pl.String).str.extract_all(_KEY).explode().unique()
    width = keys.str.strip_chars("{,: \t").n_unique()
    check_columns(width, name)
    check_unpacked(CELL_BYTES * width * len(lines), len(data), name, "Give every line the same keys.")
    try:
        frame = pl.read_ndjson(io.BytesIO(data), infer_schema_length=None)
    except pl.exceptions.PolarsError, pl.exceptions.PanicException:  # it names no line, and refuses Python's NaN
        records = [_record(line, f"{name}, line {number}") for number, line in lines]
        try:
            frame = pl.DataFrame(records, infer_schema_length=None, strict=False)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, TypeError, OverflowError, ValueError) as error:
            raise InputError(f"{name}: a key holds values of unlike shapes. Give it one type.") from error
    return Table.of(frame, name, "line", np.array([number for number, _ in lines]))


def _record(line: bytes, place: str) -> dict[str, Any]:
    try:
        record = json.loads(line, parse_constant=lambda word: None if word == "NaN" else float(word))
    except ValueError, RecursionError:
        record = None
    if not isinstance(record, dict):
        raise InputError(f"{place} is not a JSON object. JSON Lines has one whole object on each line.")
    return record
