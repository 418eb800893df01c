"""Mapping shifted columns of the target onto the values that the model was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from headway.data.arrays import Floats
from headway.data.classes import class_key

_SAMPLE, _KNOTS, _FEWEST = 20_000, 200, 10
_FITS = 1.1  # Kolmogorov-Smirnov statistic, in its own units, up to which a simpler map will do


@dataclass(frozen=True)
class Stretch:
    """Piecewise linear through the knots, and straight beyond them."""

    knots: Floats
    values: Floats
    slope: float

    def __call__(self, numbers: Floats) -> Floats:
        beyond = numbers - numbers.clip(self.knots[0], self.knots[-1])
        return np.interp(numbers, self.knots, self.values) + self.slope * beyond


@dataclass(frozen=True)
class Alignment:
    stretches: dict[str, Stretch]
    renamed: dict[str, dict[str, str]]

    @staticmethod
    def fit(source: pl.DataFrame, target: pl.DataFrame, columns: Sequence[str]) -> Alignment:
        alignment = Alignment({}, {})
        for name in (name for name in columns if name in source):
            ours, theirs = (frame[name].head(_SAMPLE).drop_nulls() for frame in (source, target))
            if min(len(ours), len(theirs)) < _FEWEST or theirs.n_unique() < 2:
                continue
            if ours.dtype == pl.String:
                alignment.renamed[name] = _renamed(ours, theirs)
            elif ours.dtype == pl.Float64:
                alignment.stretches[name] = _stretch(np.sort(ours.to_numpy()), np.sort(theirs.to_numpy()))
        return alignment

    def __call__(self, features: pl.DataFrame) -> pl.DataFrame:
        numbers = [
            pl.Series(n, s(features[n].to_numpy())).fill_nan(None) for n, s in self.stretches.items() if n in features
        ]
        words = [features[name].replace(new) for name, new in self.renamed.items() if new and name in features]
        return features.with_columns(*numbers, *words)


def _stretch(source: Floats, target: Floats) -> Stretch:
    """Take the simplest of a shift, a line and the quantiles that makes the two alike: fewer numbers are surer."""
    levels = np.linspace(0.03, 0.97, 48)
    ours, theirs = np.quantile(source, levels), np.quantile(target, levels)
    slope = float(ours.std() / theirs.std()) if theirs.std() > 0 else 1.0
    for rise in (1.0, slope):
        line = Stretch(np.array([theirs.mean()]), np.array([ours.mean()]), rise)
        if abs(np.log((slope or 1e-9) / (rise or 1e-9))) < 0.08 and distance(source, line(target)) < _FITS:
            return line
    knots = np.unique(np.quantile(target, np.linspace(0, 1, _KNOTS), method="inverted_cdf"))
    middle = (np.searchsorted(target, knots, "left") + np.searchsorted(target, knots, "right")) / 2 / len(target)
    distinct = np.unique(source)
    if len(distinct) == len(np.unique(target)) == len(knots):  # the same few values under other numbers
        return Stretch(knots, distinct, slope)
    return Stretch(knots, np.quantile(source, middle, method="inverted_cdf"), slope)


def distance(one: Floats, other: Floats) -> float:
    """The Kolmogorov-Smirnov statistic of two sorted samples."""
    both = np.concatenate([one, other])
    below = [np.searchsorted(values, both, "right") / len(values) for values in (one, other)]
    return float(np.abs(below[0] - below[1]).max() / np.sqrt(1 / len(one) + 1 / len(other)))


def _renamed(source: pl.Series, target: pl.Series) -> dict[str, str]:
    """A value that training lacks stands for one spelt alike, or else for the one of its rank that has gone."""
    ours, theirs = (
        cells.alias("value")
        .value_counts()
        .sort("count", "value", descending=True)
        .filter(pl.col("count") > 1)["value"]
        .to_list()
        for cells in (source, target)
    )
    known, kept = set(ours), set(theirs)
    spelt = {class_key(value): value for value in reversed(ours)}
    found = {value: spelt[class_key(value)] for value in theirs if value not in known and class_key(value) in spelt}
    new = [value for value in theirs if value not in known and value not in found]
    gone = [value for value in ours if value not in kept and value not in found.values()]
    return found | (dict(zip(new, gone, strict=False)) if len(new) <= 50 else {})
