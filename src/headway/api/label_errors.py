"""`headway.find_label_errors`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from headway.data.arrays import Array, Floats, Integers, all_classes
from headway.data.classes import find_class
from headway.data.errors import InputError, listing
from headway.data.inputs import as_series
from headway.data.limits import MOST_CLASSES
from headway.data.numbers import as_text
from headway.data.probabilities import check_matrix
from headway.data.rows import Rows
from headway.data.tasks.base import Task
from headway.data.tasks.classification import Classification
from headway.data.tasks.multilabel import Multilabel
from headway.data.tasks.regression import Regression
from headway.diagnosis.labels.errors import LabelErrors, label_errors


def find_label_errors(labels: Any, proba: Any, classes: Iterable[Any] | None = None) -> LabelErrors:
    """Rank rows by how likely their label is to be wrong, and estimate how many are.

    The outputs must be out of sample, as from `cross_val_predict`: a model agrees with what it was trained on.

    Args:
        labels: A class for each row; or (rows, labels) of 0, 1 and NaN for multilabel; or numbers.
        proba: (rows, classes), or (rows, labels). For two classes, that of the second will do. For numbers,
            the predictions.
        classes: The class of each column of `proba`. By default the labels' distinct values in sorted order.
            Leave it out for numbers.
    """
    labels, proba = _dense(labels), _dense(proba)
    try:
        outputs = np.asarray(proba, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError("proba must be a matrix of numbers, with a row for each label.") from error
    if outputs.ndim not in (1, 2) or len(outputs) != len(labels) or not len(outputs):
        raise InputError(f"There are {len(labels):,} labels, but proba has the shape {outputs.shape}.")
    if outputs.ndim == 2 and outputs.shape[1] > MOST_CLASSES:
        raise InputError(f"proba has {outputs.shape[1]:,} columns, past the limit of {MOST_CLASSES:,} classes.")
    names = None if classes is None else list(classes)
    if np.ndim(labels[:1]) == 2:
        return _found(*_multilabel(np.asarray(labels, dtype=float), outputs))
    cells = as_series(labels, "labels")
    if cells.has_nulls() or (cells.dtype.is_float() and not cells.is_finite().all()):
        raise InputError(f"Label {as_text(cells).is_null().arg_max()} is missing. Leave such rows out.")
    if outputs.ndim == 1 and names is None and cells.dtype.is_numeric() and cells.n_unique() > 2:
        if not np.isfinite(outputs).all():
            raise InputError(f"Prediction {np.isfinite(outputs).argmin()} is not a number.")
        return _found(Regression(), cells.to_numpy().astype(float), None, outputs)

    outputs = all_classes(outputs) if outputs.ndim == 1 else outputs
    names = names or _default_classes(cells, outputs.shape[1])
    if len(names) != outputs.shape[1] or len(names) < 2:
        raise InputError(
            f"proba has {outputs.shape[1]} columns for the classes {listing(names)}. Give one for each of two or more."
        )
    task = Classification(tuple(map(str, names)))
    found = _found(task, _codes(cells, task.classes), check_matrix(outputs, sums=True))
    return replace(found, suggested=np.array(names)[found.suggested])


def _dense(values: Any) -> Any:
    """Accept a sparse matrix, and a table of one column."""
    values = values.toarray() if hasattr(values, "toarray") else values
    return np.asarray(values)[:, 0] if getattr(values, "shape", ())[1:] == (1,) else values


def _found(task: Task, labels: Array, proba: Floats | None, prediction: Array | None = None) -> LabelErrors:
    """Only numbers need a prediction: classes are judged by their probabilities alone."""
    answers = labels if prediction is None else prediction
    return label_errors(task, Rows(labels, answers, proba, np.ones(len(labels)), pl.DataFrame()))


def _multilabel(labels: Floats, proba: Floats) -> tuple[Task, Floats, Floats]:
    if labels.shape != proba.shape or not np.isin(labels[~np.isnan(labels)], (0, 1)).all():
        raise InputError("For multilabel, labels must be 0, 1 or NaN, and proba must have the same shape.")
    if np.isnan(labels).all():
        raise InputError("Every label is unknown, so there is nothing to check.")
    return Multilabel(tuple(map(str, range(labels.shape[1])))), labels, check_matrix(proba, sums=False)


def _default_classes(cells: pl.Series, columns: int) -> list[Any]:
    values = cells.unique().sort().to_list()
    return list(range(columns)) if len(values) < columns and set(values) <= set(range(columns)) else values


def _codes(cells: pl.Series, classes: tuple[str, ...]) -> Integers:
    values = cells.unique()
    codes = [find_class(text, classes) for text in as_text(values)]
    if None in codes:
        raise InputError(f'The label "{values[codes.index(None)]}" is not among the classes {listing(classes, 8)}.')
    return cells.replace_strict(values, codes, return_dtype=pl.Int64).to_numpy()
