"""Making a rule that has passed its test fit its rows better."""

from dataclasses import replace

import numpy as np
import polars as pl

from headway.data.arrays import Array, Floats, sums
from headway.diagnosis.slices.candidates import round_cuts
from headway.diagnosis.slices.conditions import Condition, all_met, measured
from headway.diagnosis.slices.surprise import Surprise

FEWEST = 10  # rows in a slice
LARGEST = 0.7  # share of the rows
_FINE = np.arange(1, 100) / 100

Rule = tuple[Condition, ...]


def polished(rule: Rule, features: pl.DataFrame, loss: Floats, expected: Floats, surprise: Surprise) -> Rule:
    return _pooled(_sharpened(_widened(rule, features, loss), features, loss, expected, surprise), features, loss)


def _widened(rule: Rule, features: pl.DataFrame, loss: Floats) -> Rule:
    """Drop a condition if the rows that it shuts out do about as badly: it only marks the edge of an earlier slice."""
    inside = all_met(rule, features)
    for i in range(len(rule) if len(rule) > 1 else 0):
        shorter = rule[:i] + rule[i + 1 :]
        shut_out = all_met(shorter, features) & ~inside
        if not shut_out.any() or loss[shut_out].mean() - loss.mean() > 0.65 * (loss[inside].mean() - loss.mean()):
            return _widened(shorter, features, loss)
    return rule


def _pooled(rule: Rule, features: pl.DataFrame, loss: Floats) -> Rule:
    """Let a category take in up to three others whose rows clearly do about as badly."""
    for i, condition in enumerate(rule):
        if condition.test != "==" or not isinstance(condition.value, str):
            continue
        others = all_met(rule[:i] + rule[i + 1 :], features)
        frame = pl.DataFrame({"value": features[condition.column], "loss": loss}).filter(others).drop_nulls()
        means = frame.group_by("value").agg(pl.mean("loss"), pl.len())
        own = means.filter(value=condition.value)["loss"][0]
        rest = frame.filter(pl.col("value") != condition.value)["loss"].mean()
        usual = max(rest if isinstance(rest, float) else 0.0, float(loss.mean()))
        excess = pl.col("loss") - usual
        alike = means.filter(
            excess > 0.6 * (own - usual), excess * pl.col("len").sqrt() > 3 * float(loss.std()), pl.col("len") >= FEWEST
        )
        values = tuple(sorted({condition.value, *alike["value"]}))
        if 1 < len(values) <= 4 and own > usual:
            return (*rule[:i], Condition(condition.column, "in", values), *rule[i + 1 :])
    return rule


def _sharpened(rule: Rule, features: pl.DataFrame, loss: Floats, expected: Floats, surprise: Surprise) -> Rule:
    """Move each threshold to a finer cut, where that is clearly better."""
    conditions = list(rule)
    for i, condition in enumerate(conditions):
        if condition.test not in ("<=", ">") or not isinstance(condition.value, float):
            continue
        values = measured(features[condition.column], condition.measure)
        others = all_met(conditions[:i] + conditions[i + 1 :], features) & ~np.isnan(values)
        cuts = np.union1d(round_cuts(values, _FINE), [condition.value])
        slot = np.searchsorted(cuts, values[others])
        below: list[Array] = [
            sums(slot, part, len(cuts) + 1).cumsum() for part in (np.ones(len(slot)), loss[others], expected[others])
        ]
        size, total, due = (part[:-1] if condition.test == "<=" else part[-1] - part[:-1] for part in below)
        allowed = (size >= FEWEST) & (size <= LARGEST * len(loss))
        scores = np.where(allowed, surprise(size, total, due), -np.inf)
        if condition.measure == "value":  # each further digit must earn its place
            scores -= 2 * np.array([len(f"{cut:.9g}".replace(".", "").strip("-0")) for cut in cuts])
        if scores.max() > scores[np.searchsorted(cuts, condition.value)] + 1:
            conditions[i] = replace(condition, value=float(cuts[scores.argmax()]))
    return tuple(conditions)
