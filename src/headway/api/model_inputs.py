"""The splits that `diagnose_model` is given, as labels, features, and what the estimator reads."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np
import polars as pl
lazy import pandas

from headway.api.arguments import several
from headway.data.errors import InputError, counted, listing
from headway.data.features import typed
from headway.data.files import read_table
from headway.data.frames import from_memory
from headway.data.header import key
from headway.data.numbers import as_text
from headway.data.roles import Choices, assign_data_roles, named_column


@dataclass(frozen=True)
class Given:
    """One split."""

    inputs: Any
    labels: Any
    features: Any


def read_splits(
    estimator: Any, sources: Mapping[str, Any], choices: Choices, inputs: str | Sequence[str] | None
) -> dict[str, Given]:
    paths = {split: source for split, source in sources.items() if isinstance(source, str | os.PathLike)}
    files = _typed({s: read_table(path, choices.is_key, choices.encoding).frame for s, path in paths.items()})
    splits, first_labels, order = {}, None, None
    for split, source in sources.items():
        is_pair = isinstance(source, tuple | list) and len(source) == 2
        table, labels = source if is_pair else (files.get(split, source), None)
        table = table.collect() if isinstance(table, pl.LazyFrame) else table
        if not hasattr(table, "columns"):
            if not is_pair or inputs:
                raise InputError(
                    f"{split} must be {'a frame, for inputs=' if inputs else '(X, y), a frame or a path'}."
                )
            splits[split] = Given(table, labels, table)
            continue
        place, columns = os.fspath(paths.get(split, split)), [str(name) for name in table.columns]
        named = [name for name in (choices.id, choices.group, choices.weight, *choices.ignore) if name]
        aside = {"split", *map(key, named)}
        features = from_memory(table, place)
        assert features is not None
        if not is_pair:
            roles = assign_data_roles(features.columns, choices, place)
            first_labels = first_labels or roles.labels  # in the first split's order, which must be the model's
            found = {
                name: named_column(features.columns, column, "label=", place) for name, column in first_labels.items()
            }
            found = found or {"label": roles.label or ""}
            labels = pl.DataFrame({name: features[column] for name, column in found.items()})
            features, aside = features.drop(found.values()), aside | set(map(key, [*found.values(), roles.id or ""]))
        if order is None:  # a model that knows no names goes by position, so every split follows the first
            order = _wanted(estimator, inputs) or [name for name in columns if key(name) not in aside]
        read = _select(table, _matched(order, columns, place))
        splits[split] = Given(_as_fitted(estimator, read, inputs, split in files, place), labels, features)
    return splits


def _typed(files: Mapping[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """A column of text becomes numbers if that is what it holds in all the files together."""
    files = dict(files)
    for name in {cells.name for frame in files.values() for cells in frame if cells.dtype == pl.String}:
        parts = {split: frame[name] for split, frame in files.items() if name in frame}
        text = pl.concat([as_text(cells) for cells in parts.values()])
        numbers, note = typed(text)
        if numbers.dtype.is_float() and note is None and not text.str.contains("(?i)^(true|false)$").any():
            is_whole = not numbers.has_nulls() and text.cast(pl.Int64, strict=False).count() == len(text)
            numbers = text.cast(pl.Int64) if is_whole else numbers
        elif numbers.dtype.is_float() and note is None:
            numbers = numbers.cast(pl.Boolean)
        else:
            continue
        for split, cells in parts.items():
            files[split], numbers = files[split].with_columns(numbers[: len(cells)]), numbers[len(cells) :]
    return files


def _known_names(estimator: Any) -> list[str]:
    """By scikit-learn's attribute, or a booster's. LightGBM makes up names for a matrix."""
    found = (getattr(estimator, name, None) for name in ("feature_names_in_", "feature_names", "feature_name"))
    names = next((one for one in found if one is not None), ())
    names = [str(name) for name in (names() if callable(names) else names)]
    return [] if all(re.fullmatch(r"Column_\d+", name) for name in names) else names


def _wanted(estimator: Any, inputs: str | Sequence[str] | None) -> list[str]:
    return _known_names(estimator) if inputs is None else several(inputs)


def _matched(wanted: Sequence[str], columns: Sequence[str], place: str) -> list[str]:
    spelling = {key(name): name for name in columns} | {name: name for name in columns}
    if missing := [name for name in wanted if name not in spelling and key(name) not in spelling]:
        raise InputError(f"{place} lacks {listing(missing)}, which the model reads. It has {listing(columns, 12)}.")
    return [spelling.get(name) or spelling[key(name)] for name in wanted]


def _select(table: Any, names: Sequence[str]) -> Any:
    own = {str(name): name for name in table.columns}
    return table[[own[name] for name in names]]


def _as_fitted(estimator: Any, table: Any, inputs: Any, is_from_file: bool, place: str) -> Any:
    """Return the columns in the form that the estimator was fitted on, as far as it shows that."""
    names, width = _known_names(estimator), getattr(estimator, "n_features_in_", None)
    if width and width != table.shape[1]:
        raise InputError(
            f"The model reads {counted(width, 'column')}, but {place} has {table.shape[1]} for it "
            f"({listing(table.columns)}). Name them, in order, with inputs=."
        )
    if isinstance(inputs, str) or (table.shape[1] == 1 and not (names or width)):
        cells = table[table.columns[0]].to_numpy()
        if cells.dtype == object:
            return [cell if isinstance(cell, str) else "" for cell in cells]
    if names and len(names) == table.shape[1] and list(map(key, names)) == [key(str(c)) for c in table.columns]:
        is_polars = isinstance(table, pl.DataFrame)
        table = (
            table.rename(dict(zip(table.columns, names, strict=True))) if is_polars else table.set_axis(names, axis=1)
        )
    if width and not names:
        return table.to_numpy() if all(isinstance(name, str) for name in table.columns) else table
    return _as_pandas(table) if is_from_file and find_spec("pandas") else table


def _as_pandas(frame: pl.DataFrame) -> Any:
    """More estimators take pandas than Polars, whose own conversion needs pyarrow."""
    return pandas.DataFrame({cells.name: cells.to_numpy() for cells in frame}).fillna(np.nan)
