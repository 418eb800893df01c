"""What a reader of answers returns."""

from dataclasses import dataclass

from headway.data.arrays import Array, Booleans, Floats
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
