"""Labels and several sets of answers from memory, as rows of one task."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from headway.data.arrays import Array
from headway.data.classes import gather_classes, usual_positive
from headway.data.errors import InputError
from headway.data.inputs import as_series
from headway.data.numbers import as_text
from headway.data.rows import Rows
from headway.data.tasks.base import Task
from headway.data.tasks.classification import Classification
from headway.data.tasks.multilabel import Multilabel
from headway.data.tasks.regression import Regression


def graded(labels: Any, answers: Sequence[Any], amounts: bool | None = None) -> tuple[Task, list[Rows]]:
    """`amounts` says whether the labels are numbers to come near; by default, if any has a fraction."""
    try:
        truth, *guesses = (np.asarray(values) for values in (labels, *answers))
    except ValueError as error:
        raise InputError(
            "The answers differ in length from row to row. Join each into one value, such as a string."
        ) from error
    truth, *guesses = (v[:, 0] if v.ndim == 2 and v.shape[1] == 1 else v for v in (truth, *guesses))
    if odd := [guess.shape for guess in guesses if guess.shape != truth.shape]:
        raise InputError(f"The labels have the shape {truth.shape}, but the answers {odd[0]}. Give one answer a row.")
    if amounts is None:
        amounts = any(values.dtype.kind == "f" and (values % 1 != 0).any() for values in (truth, *guesses))
    task: Task
    if truth.ndim == 1 and not amounts:
        task, (truth, *guesses) = _as_classes([truth, *guesses])
    elif truth.ndim == 1:
        task, truth, guesses = Regression(), truth.astype(float), [guess.astype(float) for guess in guesses]
    elif truth.ndim == 2 and all(np.isin(values, (0, 1)).all() for values in (truth, *guesses)):
        task = Multilabel(tuple(map(str, range(truth.shape[1]))))
        truth, guesses = truth.astype(float), [guess.astype(float) for guess in guesses]
    else:
        raise InputError("Each row needs one class, one number, or a row of 0 and 1 with a column for each label.")
    if not all(np.isfinite(values).all() for values in (truth, *guesses)):
        raise InputError("The labels and the answers must all be finite.")
    return task, [Rows(truth, guess, None, np.ones(len(truth)), pl.DataFrame()) for guess in guesses]


def _as_classes(columns: list[Array]) -> tuple[Task, list[Array]]:
    texts = [as_text(as_series(values, "class")) for values in columns]
    if texts[0].has_nulls():
        raise InputError(f"Label {texts[0].is_null().arg_max()} is missing. Leave such rows out.")
    texts = [text.fill_null("no answer") for text in texts]
    classes = gather_classes(pl.concat(texts[:1] * (len(texts) - 1)), pl.concat(texts[1:]), ())
    codes = [classes.codes(text) for text in texts]
    positive = usual_positive(classes.names, codes[0]) if len(classes.names) == 2 else None
    return Classification(classes.names, positive), codes
