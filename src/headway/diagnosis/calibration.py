"""Is the model right as often as it says?"""

from dataclasses import dataclass

import numpy as np

from headway.data.arrays import Floats, Integers, sums
from headway.data.rows import Rows
from headway.data.tasks.base import Claims, Task
from headway.metrics.intervals import clustering

_BINS = 10
_ROWS_A_BIN = 40
_NOTABLE = 0.02


@dataclass(frozen=True)
class Bin:
    confidence: float
    accuracy: float
    n: int


@dataclass(frozen=True)
class Calibration:
    state: str  # "overconfident", "underconfident", "miscalibrated" or "calibrated"
    error: float  # the mean distance between confidence and accuracy over the bins (ECE)
    confidence: float
    accuracy: float
    bins: tuple[Bin, ...]  # with about equal numbers of rows
    summary: str


def check_calibration(task: Task, rows: Rows) -> Calibration | None:
    """Judge the probability of the likeliest class. For multilabel, of each label's likelier value."""
    claims = None if rows.proba is None else task.claims(rows)
    if claims is None or len(claims.row) < _ROWS_A_BIN:
        return None
    weight, slot = rows.weight[claims.row], _slots(claims, _BINS)
    total = sums(slot, weight)
    confidence, accuracy = (sums(slot, weight * values) / total for values in (claims.confidence, ~claims.disputed))
    share = total / total.sum()
    error, said, was = float(share @ np.abs(confidence - accuracy)), float(share @ confidence), float(share @ accuracy)

    # What each bin would be off by through chance alone, if the probabilities were true.
    variance = sums(slot, weight**2 * claims.confidence * (1 - claims.confidence)) / total**2
    if rows.group is not None:
        misses = weight * (claims.confidence - ~claims.disputed - (confidence - accuracy)[slot])
        variance = variance * clustering(misses, rows.units()[claims.row])
    by_chance = 0.8 * share @ np.sqrt(variance) + 3 * 0.6 * np.sqrt(share**2 @ variance)
    state = "calibrated"
    if error > max(float(by_chance), _NOTABLE):
        state = "miscalibrated" if abs(said - was) < error / 2 else "overconfident" if said > was else "underconfident"
    bins = tuple(
        Bin(float(c), float(a), int(n)) for c, a, n in zip(confidence, accuracy, np.bincount(slot), strict=True)
    )
    return Calibration(state, error, said, was, bins, _summary(state, error, said, was, bins))


def _summary(state: str, error: float, said: float, was: float, bins: tuple[Bin, ...]) -> str:
    average, off = f"it is {said:.1%} sure on average and right {was:.1%} of the time", f"ECE {100 * error:.1f} points"
    if state == "calibrated":
        chance = ", which chance alone can give on so few rows" if error > _NOTABLE else ""
        return f"No clear miscalibration: {average} ({off}{chance})."
    if state != "miscalibrated":
        return f"The model is {state}: {average} ({off})."
    # The two faults cancel in the averages, which would then seem to deny them.
    under, *_, over = sorted(bins, key=lambda one: one.confidence - one.accuracy)
    return (
        f"The model is miscalibrated both ways ({off}): where it is {over.confidence:.0%} sure it is right "
        f"{over.accuracy:.0%} of the time, and where it is {under.confidence:.0%} sure, {under.accuracy:.0%}."
    )


def foretold_loss(task: Task, rows: Rows) -> Floats | None:
    """Return each row's loss as the model's confidence foretells it, once that is calibrated on these rows."""
    claims = None if rows.proba is None else task.claims(rows)
    if claims is None or len(claims.row) < _ROWS_A_BIN:
        return None
    slot = _slots(claims, 2 * _BINS)
    if slot.max() < 2:  # probabilities of 0 and 1 alone foretell nothing
        return None
    wrong = (rows.labels != rows.prediction)[~np.isnan(rows.labels)]
    rate = sums(slot, wrong) / np.bincount(slot)
    return sums(claims.row, rate[slot]) / np.bincount(claims.row)


def _slots(claims: Claims, most: int) -> Integers:
    count = int(np.clip(len(claims.row) // _ROWS_A_BIN, 1, most))
    edges = np.quantile(claims.confidence, np.arange(1, count) / count)
    return np.unique(np.searchsorted(edges, claims.confidence), return_inverse=True)[1]
