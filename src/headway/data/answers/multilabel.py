"""A yes-or-no column for each label."""

import numpy as np
import polars as pl

from headway.data.answers.result import NO_ANSWER, Answers
from headway.data.arrays import Booleans, Floats, Integers
from headway.data.errors import InputError
from headway.data.numbers import as_text, is_missing, to_numbers
from headway.data.probabilities import read_probabilities
from headway.data.roles import Roles
from headway.data.table import Table
from headway.data.tasks.multilabel import Multilabel

_WORDS = {"true": "1", "yes": "1", "y": "1", "t": "1", "false": "0", "no": "0", "n": "0", "f": "0"}


def read_multilabel(table: Table, roles: Roles, splits: Integers, positive: str | None) -> Answers:
    names = sorted(roles.labels)
    labels = np.column_stack([_yes_or_no(table, roles.labels[name]) for name in names])
    prediction, proba = np.empty_like(labels), np.full_like(labels, np.nan)
    for j, name in enumerate(names):
        column = roles.predictions.get(name) or roles.probas.get(name)
        if column is None:
            raise InputError(
                f"{table.name}: {roles.labels[name]} has no prediction_{name} or proba_{name} beside it. "
                f"Add one, or pass --ignore {roles.labels[name]}."
            )
        if name in roles.probas:
            proba[:, j] = read_probabilities(table, [roles.probas[name]], splits)[:, 0]
        decided = np.where(np.isnan(proba[:, j]), np.nan, proba[:, j] > 0.5)
        given = _yes_or_no(table, column) if name in roles.predictions else decided
        prediction[:, j] = np.where(np.isnan(given), decided, given)
        table.refuse(~np.isnan(labels[:, j]) & np.isnan(prediction[:, j]), column, NO_ANSWER)
    labelled = np.isfinite(labels).sum(axis=1) > 0
    return Answers(Multilabel(tuple(names)), labelled, labels, np.nan_to_num(prediction), proba)


def as_flags(cells: pl.Series) -> tuple[Floats, Booleans]:
    """Return 0, 1, or NaN for unknown; and a mark on each cell that is none of those."""
    words = as_text(cells).str.to_lowercase().replace(_WORDS) if cells.dtype == pl.String else cells
    values = to_numbers(words).to_numpy()
    return values, ~np.isin(values, (0, 1)) & ~is_missing(cells).to_numpy()


def _yes_or_no(table: Table, column: str) -> Floats:
    values, odd = as_flags(table.frame[column])
    table.refuse(
        odd,
        column,
        "is not 0 or 1. Leave an unknown label empty, and put probabilities in proba_<name>.",
    )
    return values
