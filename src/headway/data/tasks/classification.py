"""One class for each row."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import polars as pl

from headway.data.arrays import Array, Booleans, Floats, Integers
from headway.data.classes import class_number
from headway.data.errors import shorten
from headway.data.rows import Rows
from headway.data.tasks.base import Cells, Claims, DecisionTask, Target


@dataclass(frozen=True)
class Classification(DecisionTask):
    classes: tuple[str, ...]
    positive: int | None = None

    name: ClassVar[str] = "classification"
    metrics: ClassVar[tuple[str, ...]] = (*DecisionTask.metrics, "cost")

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.classes

    @property
    def positive_name(self) -> str | None:
        return None if self.positive is None else self.classes[self.positive]

    def describe(self) -> str:
        positive = "" if self.positive is None else f', positive "{shorten(self.positive_name)}"'
        return f"classification, {len(self.classes):,} classes{positive}"

    def row_loss(self, rows: Rows) -> Floats:
        return (rows.labels != rows.prediction).astype(float)

    def targets(self, labels: Array) -> list[Target]:
        return [Target(labels.astype(float), max(len(self.classes), 2))]

    def answered(self, rows: Rows, scores: Floats) -> Rows:
        proba = np.hstack([1 - scores, scores]) if scores.shape[1] == 1 else scores
        return replace(rows, prediction=proba.argmax(axis=1), proba=proba)

    def strata(self, labels: Array, reference: Array) -> Integers:
        return labels

    def doubt(self, rows: Rows) -> Floats | None:
        return None if rows.proba is None else 1 - rows.proba.max(axis=1)

    def claims(self, rows: Rows) -> Claims | None:
        if rows.proba is None:
            return None
        side = rows.proba.argmax(axis=1)
        return Claims(np.arange(len(rows)), side, rows.proba.max(axis=1), side != rows.labels)

    def scrambled(self, labels: Array, rng: np.random.Generator) -> Array:
        return rng.integers(len(self.classes), size=len(labels))

    def chances(self, rows: Rows) -> list[Floats | None]:
        return [rows.proba]

    def written(self, values: Array) -> pl.Series:
        return pl.Series(self.classes).gather(values)

    def as_typed(self, values: Array) -> Array:
        numbers = [class_number(name) for name in self.classes]
        whole = {int(number) for number in numbers if number is not None and number.is_integer()}
        return np.array(numbers, dtype=int)[values] if len(whole) == len(numbers) else np.array(self.classes)[values]

    def proba_as_typed(self, proba: Floats) -> Floats:
        return proba[:, 1] if len(self.classes) == 2 else proba  # as scikit-learn's metrics take it

    def cells(self, rows: Rows, every_class: bool = False) -> Cells:
        classes = max(len(self.classes), 2)
        return Cells(np.arange(len(rows)), rows.labels, rows.prediction, classes, self._scored(every_class))

    def scored_names(self) -> tuple[str, ...]:
        return self.classes

    def chance_of_truth(self, rows: Rows, proba: Floats) -> Floats:
        return proba[np.arange(len(rows)), rows.labels]

    def rankings(self, rows: Rows, proba: Floats) -> Iterator[tuple[Integers, Booleans, Floats]]:
        for code in self._scored(every_class=False):
            yield np.arange(len(rows)), rows.labels == code, proba[:, code]

    def tilted(self, proba: Floats, mean: Floats, tilt: float) -> Array:
        return (proba / mean**tilt).argmax(axis=1)

    def _scored(self, every_class: bool) -> Integers:
        return np.arange(len(self.classes)) if every_class or self.positive is None else np.array([self.positive])
