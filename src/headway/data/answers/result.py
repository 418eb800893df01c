"""What a reader of answers returns."""

from collections.abc import Callable
from dataclasses import dataclass

from headway.data.arrays import Array, Booleans, Floats, Integers
from headway.data.table import Table
from headway.data.tasks.base import Task

NO_ANSWER = "is not a prediction. Fill it in, or remove the row: leaving it out unseen would flatter the model."


@dataclass(frozen=True)
class Answers:
    """One entry for each row of the table. Only the `labelled` rows hold anything meaningful."""

    task: Task
    labelled: Booleans
    labels: Array
    prediction: Array
    proba: Floats | None = None
    notes: tuple[str, ...] = ()
    again: ReadAgain | None = None  # reads more rows of the same table, by the decisions that these led to


ReadAgain = Callable[[Table, Integers], Answers]  # given the rows' splits too
