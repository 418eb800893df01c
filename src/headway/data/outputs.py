"""What other libraries' models return, as arrays whose columns have known classes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from headway.data.arrays import Array, Floats
from headway.data.classes import class_number, find_class
from headway.data.errors import InputError, listing, shorten
from headway.data.inputs import as_series
from headway.data.numbers import as_text

_IGNORED = -100  # the label of a row that PyTorch's losses leave out


def off_device(values: Any) -> Any:
    """Return a tensor as an array, wherever it lies and whatever its type; and anything else as it is."""
    if isinstance(values, list | tuple) and values and hasattr(values[0], "detach"):
        return [off_device(one)[()] for one in values]
    if not hasattr(values, "detach"):
        return values
    tensor = values.detach().cpu()
    return (tensor.float() if tensor.element_size() < 4 and tensor.is_floating_point() else tensor).numpy()


def as_columns(values: Any, name: str) -> pl.DataFrame:
    """Return a value or several for each row. Only a frame's columns have names of their own."""
    if isinstance(values, pl.DataFrame):
        return values
    if hasattr(values, "columns"):
        return pl.DataFrame([as_series(values.iloc[:, j], str(column)) for j, column in enumerate(values.columns)])
    if hasattr(values, "to_frame"):
        return as_series(values, str(values.name or name)).to_frame()
    values = _array(values, name, object if isinstance(values, list | tuple) else None)
    columns = values.reshape(len(values), -1).T
    return pl.DataFrame([as_series(cells, str(j) if len(columns) > 1 else name) for j, cells in enumerate(columns)])


def as_scores(values: Any, name: str) -> Floats:
    """Return (rows, columns)."""
    scores = _array(values, name, float)
    return scores.reshape(len(scores), -1)


def _array(values: Any, name: str, dtype: Any) -> Array:
    values = off_device(values)
    try:
        array = np.asarray(values.toarray() if hasattr(values, "toarray") else values, dtype)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be one array of numbers. If it is in batches, join them first.") from error
    if array.ndim not in (1, 2) or not array.size:
        raise InputError(
            f"{name} must have a value or a row of values for each row, but its shape is {array.shape}."
            + " Join batches, or the tokens of sentences, along the first axis." * (array.ndim > 2)
        )
    if array.dtype == object and isinstance(array.flat[0], list | set | tuple | np.ndarray):
        raise InputError(
            f"The rows of {name} differ in length. If they are batches, join them first. For several labels a row, "
            "give a matrix of 0 and 1."
        )
    if array.dtype == object and isinstance(array.flat[0], np.generic):
        return np.array(array.tolist())
    return array.astype(np.float32) if array.dtype == np.float16 else array


def headings(scores: Any) -> list[str]:
    """Return the names of a frame's columns, unless they are those that pandas or Polars makes up."""
    columns = list(getattr(scores, "columns", ()))
    return [] if all(name in (j, f"column_{j}") for j, name in enumerate(columns)) else list(map(str, columns))


def is_from_pipeline(values: Any) -> bool:
    first = values[0] if isinstance(values, list) and values else None
    return isinstance(first[0] if isinstance(first, list) and first else first, Mapping)


def read_pipeline(answers: Sequence[Any]) -> tuple[list[str], pl.DataFrame | None]:
    """Return each row's best class; and the scores under their classes, if every row has them all.

    A pipeline of transformers lists a row's classes from the likeliest down, so only their names line them up.
    """
    try:
        rows = [
            dict(zip(answer["labels"], answer["scores"], strict=True))
            if "labels" in answer
            else {one["label"]: one["score"] for one in ([answer] if isinstance(answer, Mapping) else answer)}
            for answer in answers
        ]
        best = [max(row, key=row.__getitem__) for row in rows]
    except (KeyError, TypeError, ValueError) as error:
        raise InputError("The output of a pipeline must have a label and a score for each row.") from error
    is_whole = len(rows[0]) > 1 and all(row.keys() == rows[0].keys() for row in rows)
    return best, pl.DataFrame({str(name): [row[name] for row in rows] for name in rows[0]}) if is_whole else None


def class_names(classes: Any) -> list[str]:
    """Take the classes in order, or a mapping between them and their numbers, either way round."""
    if isinstance(classes, Mapping):
        numbers = [str(number) for number in range(len(classes))]
        ways = [{str(number): name for number, name in classes.items()}, {str(n): name for name, n in classes.items()}]
        ways = ways[::-1] if all(isinstance(name, str) for name in classes) else ways
        if (named := next((way for way in ways if way.keys() == set(numbers)), None)) is None:
            raise InputError("As a mapping, classes must pair each class with its number, counting from 0.")
        classes = [named[number] for number in numbers]
    names = as_text(as_columns(classes, "classes").to_series())
    if names.has_nulls() or names.is_duplicated().any():
        raise InputError(f"classes must name each class once, but is {listing(names, 8)}.")
    return names.to_list()


def by_name(cells: pl.Series, classes: Any) -> pl.Series:
    """Replace the numbers of classes by their names. Where a number could be either, refuse to guess."""
    names = class_names(classes)
    if not cells.dtype.is_numeric():
        return cells
    values = as_text(cells).drop_nulls().unique().sort().to_list()
    named = {str(number): name for number, name in enumerate(names)}
    if isinstance(classes, Mapping) or any(class_number(name) is None for name in names):
        if odd := [value for value in values if value not in named and value != str(_IGNORED)]:
            raise InputError(
                f"{cells.name} holds {odd[0]}, but the classes {listing(names)} are numbered 0 to {len(names) - 1}."
            )
        return as_text(cells).replace_strict(named, default=None, return_dtype=pl.String)
    found = [find_class(value, names) for value in values]
    could_number = set(values) <= named.keys() and found != [int(value) for value in values]
    if could_number and (None in found or isinstance(next(iter(classes)), str)):
        raise InputError(
            f"{cells.name} holds {listing(values)}, which could be classes, or the places of {listing(names)} in "
            "classes. If they are places, give classes=dict(enumerate(classes)). If not, give them as text."
        )
    return cells


def numbered_classes(labels: pl.Series, count: int) -> list[str]:
    """Where nothing says which class a column is, the labels must be the columns' numbers."""
    names = [str(number) for number in range(count)]
    for value in as_text(labels).drop_nulls().unique().sort():
        if find_class(value, names) is None:
            raise InputError(
                f'The label "{shorten(value)}" is not the number of one of the {count} classes, from 0. Say which '
                "class each column is, as in classes=model.classes_. For amounts, give the outputs as prediction=."
            )
    return names


def without_ignored(labels: pl.Series) -> pl.Series:
    return labels.replace(_IGNORED, None) if labels.dtype.is_signed_integer() else labels
