"""`headway.find_slices`."""

from numbers import Integral
from typing import Any

from headway.data.errors import InputError
from headway.data.inputs import as_amounts, as_features, as_units, as_weights
from headway.diagnosis.slices.finder import FALSE_ALARMS, Losses, find
from headway.diagnosis.slices.slice import Slice


def find_slices(
    features: Any,
    loss: Any,
    depth: int = 3,
    top: int = 10,
    *,
    weight: Any = None,
    groups: Any = None,
    expected: Any = None,
    false_alarms: float = FALSE_ALARMS,
) -> list[Slice]:
    """Find readable rules for the rows on which a model does worst.

    Args:
        features: A Polars or pandas frame, a mapping of columns, or a matrix.
        loss: Each row's loss, 0 or more: `label != prediction`, a squared error, or any other.
        depth: The most conditions in a rule, from 1 to 3.
        top: The most slices to return.
        weight: How much each row counts.
        groups: Rows with the same value are not independent.
        expected: The loss that each row ought to have, such as one minus a calibrated confidence.
            With it, each slice's `kind` is "broken" or "hard".
        false_alarms: The highest chance of any slice at all, when the loss has nothing to do with the features.
    """
    if depth not in (1, 2, 3) or not isinstance(top, Integral) or top < 1 or not 0 < false_alarms < 1:
        raise InputError("depth must be 1, 2 or 3, top at least 1, and false_alarms between 0 and 1.")
    frame = as_features(features)
    rows = frame.height
    losses = Losses(
        as_amounts(loss, "loss", rows),
        as_weights(weight, rows),
        None if groups is None else as_units(groups, "groups", rows),
        None if expected is None else as_amounts(expected, "expected", rows),
    )
    return find(frame, losses, int(depth), top, false_alarms)
