"""How many rows each split should have, and what so many can show."""

from math import log, sqrt

FOLDS = 5
FOLD_BELOW = 200  # dev rows: with fewer, every train row takes a turn as dev
FEWEST_FOR_TEST = 50  # rows; with fewer, dev and test are one set
FEWEST_ROWS = 10
_POWER = 2.8  # standard errors: significant at 5%, four times in five
DISAGREEMENT, CORRELATION = 0.1, 0.9  # assumed between two models: of their answers, and of their misses


def held_out_size(rows: int) -> float:
    """The size of dev, and of test: a fifth of up to 10,000 rows, falling smoothly to a hundredth of a million."""
    return rows * min(max(0.2 * (rows / 10_000) ** -(log(20) / log(100)), 0.01), 0.2)


def detectable(units: int, amounts: bool) -> float:
    """The smallest difference between two models that so many independent units show.

    It is in error for classes, and a share of the RMSE for amounts.
    """
    return _POWER * sqrt((1 - CORRELATION**2 if amounts else DISAGREEMENT) / max(units, 1))
