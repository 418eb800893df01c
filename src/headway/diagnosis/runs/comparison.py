"""Two runs on the same rows: which is better, and where?"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from headway.data.arrays import Floats, sums
from headway.data.rows import Rows
from headway.diagnosis.slices.conditions import all_met
from headway.diagnosis.slices.finder import Losses, find
from headway.metrics.estimate import Estimate
from headway.metrics.intervals import difference_interval
from headway.metrics.means import mean_of
from headway.metrics.scorer import Scorer
from headway.metrics.units import show_gain

_EXAMPLES = 20


@dataclass(frozen=True)
class SliceChange:
    """`first` and `second` are each run's mean row loss in the slice."""

    rule: str
    size: int
    first: float
    second: float


@dataclass(frozen=True)
class Side:
    """Where the second run does better than the first, or where it does worse."""

    n: int
    rows: tuple[Mapping[str, Any], ...]  # the largest changes
    slices: tuple[SliceChange, ...]


def summary_of(first: str, second: str, gain: Estimate, scorer: Scorer) -> str:
    metric, (ahead, behind, lead) = scorer.metric, (second, first, gain) if gain.value >= 0 else (first, second, -gain)
    amount = show_gain(lead, metric.is_rate)
    if gain.excludes_zero():
        return f"{ahead} beats {behind} by {amount} in {metric.title}."
    if gain.low == gain.high:
        noun = scorer.task.row_name
        return f"{first} and {second} score the same in {metric.title}, {noun} for {noun}."
    return f"Dev cannot tell them apart: {ahead} leads {behind} by {amount} in {metric.title}."


def changes(scorer: Scorer, first: Rows, second: Rows) -> Floats:
    """How much lower each row's own loss is in the second run."""
    return scorer.task.row_loss(first) - scorer.task.row_loss(second)


def largest(change: Floats) -> list[int]:
    return np.argsort(-change, kind="stable")[: min(_EXAMPLES, int((change > 0).sum()))].tolist()


def slices_won(scorer: Scorer, first: Rows, second: Rows, sign: int) -> tuple[SliceChange, ...]:
    """Search the rows on which the two differ for places where one side wins unusually often, and clearly overall."""
    change = sign * changes(scorer, first, second)
    differing = first.take(change != 0)
    if not len(differing):
        return ()
    units = None if differing.group is None else differing.units()
    losses, found = Losses((change[change != 0] > 0) * 1.0, differing.weight, units), []
    for candidate in find(differing.features, losses, depth=2, top=5, false_alarms=0.025):
        inside = all_met(candidate.conditions, first.features)
        part = first.with_features(()).take(inside)
        if mean_interval(change[inside], part).low > 0:
            means = (mean_interval(scorer.task.row_loss(rows)[inside], part).value for rows in (first, second))
            found.append(SliceChange(candidate.rule, int(inside.sum()), *means))
    return tuple(found)


def mean_interval(values: Floats, rows: Rows) -> Estimate:
    """The weighted mean of a value of each row, which may be negative, with a t interval by the rows' groups."""
    reading = mean_of(values, rows)
    return difference_interval(reading.loss, sums(rows.units(), reading.pull))


def differing_knobs(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, list[Any]]:
    return {
        name: [first.get(name), second.get(name)] for name in {**first, **second} if first.get(name) != second.get(name)
    }
