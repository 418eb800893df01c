"""A slice as plain data."""

from dataclasses import dataclass, replace
from typing import Any

from headway.data.arrays import Booleans
from headway.data.inputs import as_features
from headway.diagnosis.slices.conditions import Condition, all_met


@dataclass(frozen=True)
class Slice:
    """Rows that meet a rule, and on which the loss is clearly higher than on the rest."""

    rule: str
    size: int
    error: float  # the mean loss of its rows, with a 95% interval
    low: float
    high: float
    rest: float  # the mean loss of the other rows
    ceiling: float  # what would be gained over all rows if these were all right
    gain: float  # what would be gained if they did as well as the other rows
    kind: str | None  # "broken" or "hard"; None with nothing to judge that by
    conditions: tuple[Condition, ...]

    def mask(self, features: Any) -> Booleans:
        """Mark the rows of any table that meet the rule."""
        textual = {c.column: c.reads_text for c in self.conditions}
        return all_met(self.conditions, as_features(features, textual))


def in_metric_units(found: Slice, whole: float, mended: float, ratio: float, power: int) -> Slice:
    """The search goes by each row's own loss; what can be gained is a matter of the metric.

    Its loss is `whole`, and would be `mended` with the slice all right. `ratio` is the other rows' mean loss over the
    slice's, both raised to the metric's `power`.
    """
    levelled = (mended**power + (whole**power - mended**power) * min(ratio, 1)) ** (1 / power)
    return replace(found, ceiling=max(whole - mended, 0.0), gain=max(float(whole - levelled), 0.0))
