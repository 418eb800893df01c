"""A price for each kind of mistake."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from headway.data.arrays import Floats
from headway.data.classes import find_class
from headway.data.errors import InputError, listing
from headway.data.files import read_table
from headway.data.numbers import as_text


def cost_matrix(costs: Any, classes: Sequence[str], encoding: str | None = None) -> Floats:
    """Return (true class, predicted class). A mistake that is not listed costs 1, and a right answer 0.

    `costs` is `{true: {predicted: cost}}`, a square array in the order of `classes`, or a table with the
    true class in its first column and a column for each predicted class.
    """
    matrix = 1 - np.eye(len(classes))
    if isinstance(costs, list | tuple | np.ndarray):
        if len(costs) != len(classes) or any(np.shape(row) != (len(classes),) for row in costs):
            raise InputError(f"The cost matrix needs a row and a column for each of {listing(classes, 12)}.")
        costs = {name: dict(zip(classes, row, strict=True)) for name, row in zip(classes, costs, strict=True)}
    elif not isinstance(costs, Mapping):
        costs = _from_table(costs, classes, encoding)
    for truth, row in costs.items():
        if not isinstance(row, Mapping):
            raise InputError("Give the costs as {true class: {predicted class: cost}}.")
        for guess, price in row.items():
            matrix[_code(truth, classes), _code(guess, classes)] = price
    if not (np.isfinite(matrix).all() and (matrix >= 0).all() and matrix.any()):
        raise InputError("Costs must be numbers, 0 or more, and at least one must be above 0.")
    return matrix


def _from_table(source: Any, classes: Sequence[str], encoding: str | None) -> dict[str, dict[str, float]]:
    table = read_table(source, lambda cell: find_class(cell.strip(), classes) is not None, encoding, "the costs")
    first, *guesses = table.frame.columns
    prices = {guess: table.numbers(guess) for guess in guesses}
    return {
        truth: {guess: column[row] for guess, column in prices.items() if not np.isnan(column[row])}
        for row, truth in enumerate(as_text(table.frame[first]))
    }


def _code(name: object, classes: Sequence[str]) -> int:
    code = find_class(str(name), classes)
    if code is None:
        raise InputError(f'The costs name a class "{name}", but the classes are {listing(classes, 12)}.')
    return code
