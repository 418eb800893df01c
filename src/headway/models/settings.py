"""Checks on what a user sets."""

import math
import warnings
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from contextlib import contextmanager, suppress
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
lazy from sklearn.exceptions import ConvergenceWarning

from headway.data.arrays import Floats
from headway.data.errors import InputError, shorten

_HEAVIEST = 1e15


class Rule(NamedTuple):
    allows: Callable[[Any], bool]
    text: str

    def check(self, name: str, value: Any) -> Any:
        if not self.allows(value):
            raise InputError(f"{name} must be {self.text}, not {shorten(repr(value))}.")
        return value

    def __str__(self) -> str:
        return self.text

    def __or__(self, other: Rule) -> Rule:
        return Rule(lambda value: self.allows(value) or other.allows(value), f"{self.text}, or {other.text}")


def one_of(*choices: Any) -> Rule:
    return Rule(lambda value: isinstance(value, Hashable) and value in choices, " or ".join(map(repr, choices)))


def whole(least: int) -> Rule:
    return Rule(lambda value: isinstance(value, Integral) and int(value) >= least, f"a whole number of {least} or more")


def number(text: str, allows: Callable[[float], bool]) -> Rule:
    return Rule(lambda value: isinstance(value, Real) and allows(float(value)), text)


POSITIVE = number("a number above 0", lambda value: 0 < value < math.inf)
NOT_NEGATIVE = number("a number of 0 or more", lambda value: 0 <= value < math.inf)
SWITCH = Rule(lambda value: isinstance(value, bool | np.bool_), "True or False")
NONE = Rule(lambda value: value is None, "None")


def check_settings(estimator: Any, rules: Mapping[str, Rule]) -> None:
    for name, rule in rules.items():
        rule.check(name, getattr(estimator, name))


def check_number(name: str, value: Any, *, positive: bool = False) -> float:
    return float((POSITIVE if positive else NOT_NEGATIVE).check(name, value))


def check_count(name: str, value: Any, least: int = 1) -> int:
    return int(whole(least).check(name, value))


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    one_of(*choices).check(name, value)


@contextmanager
def all_or_nothing(estimator: Any) -> Iterator[None]:
    """A fit that fails or is interrupted leaves the estimator as it was."""
    before = dict(vars(estimator))
    try:
        yield
    except BaseException:
        vars(estimator).clear()
        vars(estimator).update(before)
        raise


def sample_weights(given: Any, count: int) -> Floats:
    with suppress(TypeError, ValueError):
        weights = np.array(1.0 if given is None else given, np.float64)
        weights = weights if weights.ndim else np.full(count, weights)
        if weights.shape == (count,) and (not count or (weights.min() >= 0 and 0 < weights.max() <= _HEAVIEST)):
            return weights
    raise InputError(
        f"sample_weight must be {count:,} numbers, one for each example, from 0 to {_HEAVIEST:g} and not all zero."
    )


def generator(seed: Any) -> np.random.Generator:
    """Take what scikit-learn takes as a `random_state`, or a Generator."""
    return np.random.default_rng(seed.randint(2**31) if isinstance(seed, np.random.RandomState) else seed)


def warn_unconverged(message: str, depth: int = 2) -> None:
    """`depth` is the number of our own calls between the user's and this."""
    warnings.warn(message, ConvergenceWarning, stacklevel=depth + 2)
