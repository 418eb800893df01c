"""From the rules that the search yields to a short list of slices that do not repeat one another."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl

from headway.data.arrays import Booleans, Floats, Integers, sums
from headway.diagnosis.slices.conditions import all_met, written
from headway.diagnosis.slices.polish import FEWEST, Rule
from headway.diagnosis.slices.search import search
from headway.diagnosis.slices.slice import Slice
from headway.metrics.intervals import clustering, difference_interval, loss_interval, step

FALSE_ALARMS = 0.05
_FEWEST_GROUPS = 5


@dataclass(frozen=True)
class Losses:
    """Each row's loss. `expected` is what the model's confidence foretells, and `rival` a challenger's loss."""

    loss: Floats
    weight: Floats
    units: Integers | None = None
    expected: Floats | None = None
    rival: Floats | None = None


def find(
    features: pl.DataFrame, losses: Losses, depth: int, top: int, false_alarms: float = FALSE_ALARMS
) -> list[Slice]:
    """Return slices that the model's confidence does not explain first, then the rest by strength of evidence."""
    if len(losses.loss) < 2 * FEWEST or not features.width or np.ptp(losses.loss) == 0:
        return []
    targets = [losses.loss] if losses.expected is None else [losses.loss - losses.expected, losses.loss]
    kept: list[tuple[Slice, Booleans]] = []
    for target in targets:
        rules = search(
            features, target, depth, false_alarms / len(targets), clustering(target - target.mean(), losses.units)
        )
        for rule in islice(rules, top + 3):
            rows = all_met(rule, features)
            found = described(rule, rows, losses)
            if found is not None and (target is losses.loss or found.kind == "broken"):
                _place(found, rows, kept)
            if len(kept) >= top:
                break
    return [found for found, _ in kept[:top]]


def _place(found: Slice, rows: Booleans, kept: list[tuple[Slice, Booleans]]) -> None:
    """Add a slice unless it repeats one. A small, much worse part of a slice goes in ahead of it."""
    position = len(kept)
    for i, (other, other_rows) in enumerate(kept):
        shared = np.count_nonzero(rows & other_rows)
        same_columns = {c.column for c in found.conditions} == {c.column for c in other.conditions}
        if shared > 0.4 * (found.size + other.size - shared) or (same_columns and shared > 0.5 * other.size):
            return
        if shared > 0.5 * found.size:
            if found.error < 1.5 * other.error:
                return
            position = min(position, i)
    if not any(np.count_nonzero(rows & other_rows) > 0.5 * other.size for other, other_rows in kept[position:]):
        kept.insert(position, (found, rows))


def described(rule: Rule, rows: Booleans, losses: Losses) -> Slice | None:
    """Return None unless the slice's loss is clearly above that of the other rows."""
    loss, weight = losses.loss[rows], losses.weight[rows]
    units = None if losses.units is None else np.unique(losses.units[rows], return_inverse=True)[1]
    other_weight = losses.weight.sum() - weight.sum()
    if weight.sum() <= 0 or other_weight <= 0 or (units is not None and units.max() + 1 < _FEWEST_GROUPS):
        return None
    share = weight / weight.sum()
    error, rest = float(share @ loss), max(float((losses.weight @ losses.loss - weight @ loss) / other_weight), 0.0)
    is_rate = bool(losses.loss.max() <= 1)
    interval = loss_interval(error, share * (loss - error), share * typical_loss(loss, error, is_rate), units, is_rate)
    if interval.low <= rest:
        return None
    part = float(weight.sum() / losses.weight.sum())
    kind = _kind(
        rows, [guide for guide in (losses.expected, losses.rival) if guide is not None], losses, units, error - rest
    )
    text = written(rule)
    return Slice(
        text, len(loss), error, interval.low, interval.high, rest, part * error, part * (error - rest), kind, rule
    )


def typical_loss(loss: Floats, mean: float, is_rate: bool) -> float:
    """How much worse than the mean a bad row is."""
    return 1.0 if is_rate and (loss % 1 == 0).all() else max(step(loss - mean), 0)


def _kind(
    rows: Booleans, guides: Sequence[Floats], losses: Losses, units: Integers | None, excess: float
) -> str | None:
    """Broken: most of its excess is loss that confidence did not foretell, or that a challenger avoids."""
    for guide in guides:
        unexplained = losses.loss - guide
        share = losses.weight[rows] / losses.weight[rows].sum()
        inside, outside = float(share @ unexplained[rows]), np.average(unexplained[~rows], weights=losses.weight[~rows])
        pull = share * (unexplained[rows] - inside)
        beyond = difference_interval(inside - max(float(outside), 0), pull if units is None else sums(units, pull))
        if beyond.exceeds(0, z=3) and beyond.value > excess / 2:
            return "broken"
    return "hard" if guides else None
