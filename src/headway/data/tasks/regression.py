"""One number for each row."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import polars as pl

from headway.data.arrays import LARGEST, Array, Floats, Integers
from headway.data.errors import InputError, shorten
from headway.data.numbers import to_numbers
from headway.data.rows import Rows
from headway.data.tasks.base import Claims, Target, Task


@dataclass(frozen=True)
class Regression(Task):
    name: ClassVar[str] = "regression"

    @property
    def metrics(self) -> tuple[str, ...]:
        return ("rmse", "mae", "r2")

    @property
    def target_classes(self) -> int:
        return 0

    def describe(self) -> str:
        return "regression"

    def row_loss(self, rows: Rows) -> Floats:
        return np.abs(rows.labels - rows.prediction)

    def targets(self, labels: Array) -> list[Target]:
        return [Target(labels, self.target_classes)]

    def answered(self, rows: Rows, scores: Floats) -> Rows:
        return replace(rows, prediction=scores[:, 0], proba=None)

    def strata(self, labels: Array, reference: Array) -> Integers:
        return np.searchsorted(np.quantile(reference, np.arange(1, 10) / 10), labels)

    def doubt(self, rows: Rows) -> Floats | None:
        return None

    def claims(self, rows: Rows) -> Claims | None:
        """A very low or very high prediction claims that the label is on that side of the median."""
        rank = np.argsort(np.argsort(rows.prediction, kind="stable")) / len(rows)
        above = rows.labels > np.median(rows.labels)
        side = rank >= 1 - above.mean()
        return Claims(np.arange(len(rows)), side.astype(int), np.abs(rank - 1 + above.mean()), side != above)

    def chances(self, rows: Rows) -> list[Floats | None]:
        return [None]

    def written(self, values: Array) -> pl.Series:
        return pl.Series(values)

    def read_label(self, text: str) -> Array:
        number = to_numbers(pl.Series([text.strip()]))[0]
        if number is None or abs(number) > LARGEST:
            raise InputError(f'"{shorten(text)}" is not a number.')
        return np.array(number)

    def output_columns(self, rows: Rows) -> list[pl.Series]:
        return [pl.Series("prediction", rows.prediction)]

    def scrambled(self, labels: Array, rng: np.random.Generator) -> Array:
        return rng.permutation(labels)
