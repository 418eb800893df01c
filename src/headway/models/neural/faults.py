"""What went wrong in training, if anything, and the knob that mends it."""

from dataclasses import dataclass

from headway.models.neural.design import Design
from headway.models.neural.history import History


@dataclass(frozen=True)
class Training:
    history: History
    plain_loss: float
    state: str = "finished"
    summary: str = ""
    knob: str = ""


def examine(history: History, design: Design, plain_loss: float) -> Training:
    return Training(history, plain_loss)
