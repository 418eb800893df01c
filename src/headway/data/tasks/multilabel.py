"""Several yes-or-no labels for each row, any of which may be unknown."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import polars as pl

from headway.data.arrays import Array, Booleans, Floats, Integers, all_classes
from headway.data.classes import find_class
from headway.data.errors import InputError, listing, shorten
from headway.data.rows import Rows
from headway.data.tasks.base import Cells, Claims, DecisionTask, Target


@dataclass(frozen=True)
class Multilabel(DecisionTask):
    """Labels are (rows, labels) of 0, 1 and NaN. As cells, label `j` has the classes `2j` and `2j + 1`."""

    labels: tuple[str, ...]

    name: ClassVar[str] = "multilabel"
    shows_in_columns: ClassVar[bool] = True

    @property
    def target_classes(self) -> int:
        return 2

    def describe(self) -> str:
        return f"multilabel, {len(self.labels):,} labels"

    def row_loss(self, rows: Rows) -> Floats:
        return np.nanmean(np.abs(rows.labels - rows.prediction), axis=1)

    def targets(self, labels: Array) -> list[Target]:
        unknown = np.isnan(labels).all(axis=0)  # a learner needs at least one value
        return [Target(values, self.target_classes) for values in np.where(unknown, 0.0, labels).T]

    def answered(self, rows: Rows, scores: Floats) -> Rows:
        return replace(rows, prediction=(scores > 0.5).astype(float), proba=np.nan_to_num(scores))

    def strata(self, labels: Array, reference: Array) -> Integers:
        return np.nansum(labels, axis=1).astype(int)

    def doubt(self, rows: Rows) -> Floats | None:
        return None if rows.proba is None else np.minimum(rows.proba, 1 - rows.proba).mean(axis=1)

    def claims(self, rows: Rows) -> Claims | None:
        if rows.proba is None:
            return None
        known = np.nonzero(~np.isnan(rows.labels))
        proba = rows.proba[known]
        side = (proba > 0.5).astype(int)
        return Claims(known[0], side, np.maximum(proba, 1 - proba), side != rows.labels[known])

    def scrambled(self, labels: Array, rng: np.random.Generator) -> Array:
        return np.where(np.isnan(labels), np.nan, rng.integers(2, size=labels.shape))

    def chances(self, rows: Rows) -> list[Floats | None]:
        return [] if rows.proba is None else [all_classes(proba) for proba in rows.proba.T]

    def written(self, values: Array) -> pl.Series:
        present = [
            pl.when(pl.Series(column == 1)).then(pl.lit(name))
            for name, column in zip(self.labels, values.T, strict=True)
        ]
        return pl.select(pl.concat_str(present, separator="; ", ignore_nulls=True)).to_series()

    def read_label(self, text: str) -> Array:
        label = np.zeros(len(self.labels))
        for name in filter(None, map(str.strip, text.split(";"))):
            if (code := find_class(name, self.labels)) is None:
                raise InputError(f'"{shorten(name)}" is not a label. The labels are {listing(self.labels, 12)}.')
            label[code] = 1
        return label

    def output_columns(self, rows: Rows) -> list[pl.Series]:
        columns = [self.written(rows.prediction).alias("prediction")]
        for role, values in (("prediction", rows.prediction.astype(np.int8)), ("proba", rows.proba)):
            if values is not None:
                columns += [pl.Series(f"{role}_{name}", v) for name, v in zip(self.labels, values.T, strict=True)]
        return columns

    @property
    def label_choices(self) -> tuple[str, ...]:
        return self.labels

    def merged(self, other: Self) -> Self:
        if other.labels != self.labels:
            raise InputError(
                f"This project has the labels {listing(self.labels, 12)}, not {listing(other.labels, 12)}. "
                "Start another project in another folder."
            )
        return self

    def kinds_of_row(self, labels: Array) -> Integers:
        """A row goes with its rarest label."""
        rarity = np.where(labels == 1, (labels == 1).sum(axis=0), len(labels) + 1)
        return np.where((labels == 1).any(axis=1), rarity.argmin(axis=1), len(self.labels))

    def presence(self, labels: Array) -> dict[str, int]:
        return dict(zip(self.labels, (labels == 1).sum(axis=0).tolist(), strict=True))

    def cell_names(self) -> tuple[str, ...]:
        return tuple(name for label in self.labels for name in (f"not {label}", label))

    def cells(self, rows: Rows, every_class: bool = False) -> Cells:
        row, label = np.nonzero(~np.isnan(rows.labels))
        truth, guess = (2 * label + values[row, label].astype(int) for values in (rows.labels, rows.prediction))
        return Cells(row, truth, guess, 2 * len(self.labels), 2 * np.arange(len(self.labels)) + 1)

    def scored_names(self) -> tuple[str, ...]:
        return self.labels

    def chance_of_truth(self, rows: Rows, proba: Floats) -> Floats:
        return np.where(rows.labels == 1, proba, 1 - proba)[~np.isnan(rows.labels)]

    def rankings(self, rows: Rows, proba: Floats) -> Iterator[tuple[Integers, Booleans, Floats]]:
        for truth, scores in zip(rows.labels.T, proba.T, strict=True):
            known = np.flatnonzero(~np.isnan(truth))
            yield known, truth[known] == 1, scores[known]

    def tilted(self, proba: Floats, mean: Floats, tilt: float) -> Array:
        return (proba / mean**tilt > (1 - proba) / (1 - mean) ** tilt).astype(float)
