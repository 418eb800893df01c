"""The settings of a multilayer perceptron, under scikit-learn's names."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from headway.data.errors import InputError
from headway.models.neural import plan
from headway.models.neural.plan import FRACTION, Plan
from headway.models.settings import NONE, NOT_NEGATIVE, POSITIVE, SWITCH, Rule, number, one_of, whole

_MOST_WEIGHTS, _MOST_LAYERS = 500_000_000, 200
SHAPE = ("hidden_layer_sizes", "activation", "dropout", "normalise", "batch_norm")  # the settings that a module has


def widths_of(sizes: Any) -> list[Any]:
    return list(sizes) if isinstance(sizes, list | tuple) or np.ndim(sizes) else [sizes]


def _are_widths(sizes: Any) -> bool:
    return len(widths := widths_of(sizes)) <= _MOST_LAYERS and all(map(whole(1).allows, widths))


RULES = {
    "hidden_layer_sizes": Rule(_are_widths, f"the widths of up to {_MOST_LAYERS} layers, such as (64, 64)"),
    "activation": one_of("relu", "leaky_relu", "gelu", "tanh", "logistic", "identity"),
    "solver": plan.RULES["optimiser"],
    "alpha": NOT_NEGATIVE,
    "l1": NOT_NEGATIVE,
    "dropout": FRACTION,
    "normalise": SWITCH,
    "batch_norm": SWITCH,
    "init": one_of("glorot", "he", "lecun", "orthogonal") | POSITIVE,
    "clip": POSITIVE | NONE,
    "batch_size": whole(1) | one_of("auto"),
    "learning_rate": plan.RULES["schedule"],
    "learning_rate_init": POSITIVE,
    "max_iter": whole(1),
    "shuffle": SWITCH,
    "tol": NOT_NEGATIVE,
    "n_iter_no_change": whole(1) | NONE,
    "early_stopping": SWITCH,
    "validation_fraction": number("a number between 0 and 1", lambda value: 0 < value < 1),
    "momentum": FRACTION,
    "nesterovs_momentum": SWITCH,
    "beta_1": FRACTION,
    "beta_2": FRACTION,
    "epsilon": POSITIVE,
}


@dataclass(eq=False, repr=False)
class Design:
    """Described in docs/networks.md."""

    hidden_layer_sizes: int | Sequence[int] = (100,)
    activation: str = "relu"
    _: KW_ONLY
    solver: str = "adam"
    alpha: float = 1e-4
    l1: float = 0.0
    dropout: float = 0.0
    normalise: bool = True
    batch_norm: bool = False
    init: str | float = "glorot"
    clip: float | None = None
    batch_size: int | str = "auto"
    learning_rate: str = "constant"
    learning_rate_init: float = 1e-3
    max_iter: int = 200
    shuffle: bool = True
    tol: float = 1e-4
    n_iter_no_change: int | None = 10
    early_stopping: bool = False
    validation_fraction: float = 0.1
    momentum: float = 0.9
    nesterovs_momentum: bool = True
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8


def hidden_widths(design: Design, inputs: int, outputs: int) -> list[int]:
    widths = [int(width) for width in widths_of(design.hidden_layer_sizes)]
    if (count := sum(before * after for before, after in pairwise([inputs, *widths, outputs]))) > _MOST_WEIGHTS:
        raise InputError(
            f"The network would have {count:,} weights, and the limit is {_MOST_WEIGHTS:,}. Lower hidden_layer_sizes."
        )
    return widths


def batch_size_of(design: Design) -> int:
    return 200 if isinstance(design.batch_size, str) else int(design.batch_size)


def plan_of(design: Design, rows: int, mean_weight: float, seed: int) -> Plan:
    """As in scikit-learn, a penalty is set against the summed loss of one batch."""
    size = batch_size_of(design)
    if design.batch_norm and min(size, rows) < 2:
        raise InputError("Batch norm needs at least 2 rows in a batch, but has 1 sample. Raise batch_size or add rows.")
    per_batch = min(size, rows) * mean_weight
    return Plan(
        optimiser="adam" if design.solver == "adam" else "momentum", momentum=design.momentum,
        nesterov=design.nesterovs_momentum, beta_1=design.beta_1, beta_2=design.beta_2, epsilon=design.epsilon,
        rate=design.learning_rate_init, schedule=design.learning_rate, clip=design.clip,
        epochs=int(design.max_iter), batch_size=size, shuffle=design.shuffle, seed=seed,
        l1=design.l1 / per_batch, l2=design.alpha / per_batch, patience=design.n_iter_no_change, tolerance=design.tol,
    )  # fmt: skip
