"""Checks on what a user sets."""

import math
import warnings
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from headway.data.arrays import Floats
from headway.data.errors import InputError, shorten

_HEAVIEST = 1e15


def check_number(name: str, value: Any, *, positive: bool = False) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf or (positive and value == 0):
        raise InputError(f"{name} must be a number {'above 0' if positive else 'of 0 or more'}, not {value!r}.")
    return float(value)


def check_count(name: str, value: Any, least: int = 1) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of {least} or more, not {value!r}.")
    return int(value)


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if value not in list(choices):
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {shorten(repr(value))}.")


def sample_weights(given: Any, count: int) -> Floats:
    try:
        weights = np.ones(count) if given is None else np.array(given, np.float64)
        if (
            weights.shape == (count,)
            and ((weights >= 0) & (weights <= _HEAVIEST)).all()
            and (weights.any() or not count)
        ):
            return weights
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"sample_weight must be {count:,} numbers, one for each example, from 0 to {_HEAVIEST:g} and not all 0."
    )


def generator(seed: Any) -> np.random.Generator:
    """Take what scikit-learn takes as a `random_state`, or a Generator."""
    return np.random.default_rng(seed.randint(2**31) if isinstance(seed, np.random.RandomState) else seed)


def warn_unconverged(message: str) -> None:
    from sklearn.exceptions import ConvergenceWarning

    warnings.warn(message, ConvergenceWarning, stacklevel=4)
