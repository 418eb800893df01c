"""How a network is to be trained."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from headway.models.settings import NONE, NOT_NEGATIVE, POSITIVE, SWITCH, check_settings, number, one_of, whole

FRACTION = number("a number from 0 to under 1", lambda value: 0 <= value < 1)
# The share of the rate that is used, by the share of the steps that are done.
SCHEDULES: dict[str, Callable[[float], float]] = {
    "constant": lambda progress: 1.0,
    "adaptive": lambda progress: 1.0,  # and a fifth of that each time that the patience runs out
    "linear": lambda progress: 1 - progress,
    "cosine": lambda progress: (1 + math.cos(math.pi * progress)) / 2,
    "invscaling": lambda progress: (1 + 10 * progress) ** -0.75,  # Ganin and Lempitsky's
}
RULES = {
    "optimiser": one_of("adam", "sgd", "momentum"),
    "rate": POSITIVE,
    "schedule": one_of(*SCHEDULES),
    "warmup": FRACTION,
    "epochs": whole(1),
    "batch_size": whole(1),
    "shuffle": SWITCH,
    "momentum": FRACTION,
    "nesterov": SWITCH,
    "beta_1": FRACTION,
    "beta_2": FRACTION,
    "epsilon": POSITIVE,
    "l1": NOT_NEGATIVE,
    "l2": NOT_NEGATIVE,
    "clip": POSITIVE | NONE,
    "patience": whole(1) | NONE,
    "tolerance": NOT_NEGATIVE,
    "seed": whole(0),
}


@dataclass(frozen=True)
class Plan:
    optimiser: str = "adam"
    rate: float = 1e-3
    schedule: str = "constant"
    warmup: float = 0.0  # the share of the steps over which the rate first rises from zero
    epochs: int = 100
    batch_size: int = 64  # at most; the batches of an epoch are made nearly equal
    shuffle: bool = True
    momentum: float = 0.9  # this and the next are for the optimiser "momentum"
    nesterov: bool = False
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    l1: float = 0.0  # the loss gains l1 |w| + l2 w² / 2 for each weight; biases and the scales of norms are free
    l2: float = 0.0
    clip: float | None = None  # the most that the norm of the whole gradient may be
    patience: int | None = None  # stop after this many epochs in a row that gain no more than the tolerance
    tolerance: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        check_settings(self, RULES)

    def rate_at(self, step: int, steps: int) -> float:
        rising = min((step + 1) / (self.warmup * steps), 1.0) if self.warmup else 1.0
        return self.rate * rising * SCHEDULES[self.schedule](step / steps)

    def batches(self, rows: int) -> int:
        """How many batches make an epoch. None is left with one row, which batch norm cannot take."""
        count = math.ceil(rows / self.batch_size)
        return count if self.batch_size == 1 else max(min(count, rows // 2), 1)
