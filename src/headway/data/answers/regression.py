"""Numbers as labels and predictions."""

import numpy as np

from headway.data.answers.result import NO_ANSWER, Answers
from headway.data.arrays import LARGEST, Integers
from headway.data.errors import InputError
from headway.data.roles import Roles
from headway.data.table import Table
from headway.data.tasks.regression import Regression


def read_regression(table: Table, roles: Roles, splits: Integers, positive: str | None) -> Answers:
    if roles.label is None or roles.prediction is None:
        raise InputError(f"{table.name} has no prediction column, which regression needs. Name it with --prediction.")
    labels, prediction = table.numbers(roles.label), table.numbers(roles.prediction)
    for column, values in ((roles.label, labels), (roles.prediction, prediction)):
        table.refuse(np.abs(values) > LARGEST, column, f"is past the limit of {LARGEST:g}. Rescale the column.")
    labelled = ~np.isnan(labels)
    table.refuse(labelled & np.isnan(prediction), roles.prediction, NO_ANSWER)
    return Answers(Regression(), labelled, labels, prediction)
