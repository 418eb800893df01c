"""One class for each row."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import polars as pl

from headway.data.arrays import Array, Booleans, Floats, Integers, all_classes
from headway.data.classes import class_number, find_class, in_class_order
from headway.data.errors import InputError, listing, shorten
from headway.data.rows import Rows
from headway.data.tasks.base import Cells, Claims, DecisionTask, Target


@dataclass(frozen=True)
class Classification(DecisionTask):
    classes: tuple[str, ...]
    positive: int | None = None

    name: ClassVar[str] = "classification"

    @property
    def metrics(self) -> tuple[str, ...]:
        return (*super().metrics, "cost")

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.classes

    @property
    def positive_name(self) -> str | None:
        return None if self.positive is None else self.classes[self.positive]

    @property
    def target_classes(self) -> int:
        return max(len(self.classes), 2)

    def with_positive(self, name: str | None) -> Self:
        return replace(self, positive=None if name is None else find_class(name, self.classes))

    def describe(self) -> str:
        positive = "" if self.positive is None else f', positive "{shorten(self.positive_name)}"'
        return f"classification, {len(self.classes):,} classes{positive}"

    def row_loss(self, rows: Rows) -> Floats:
        return (rows.labels != rows.prediction).astype(float)

    def targets(self, labels: Array) -> list[Target]:
        return [Target(labels.astype(float), self.target_classes)]

    def answered(self, rows: Rows, scores: Floats) -> Rows:
        proba = all_classes(scores)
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

    def read_label(self, text: str) -> Array:
        if (code := find_class(text.strip(), self.classes)) is None:
            raise InputError(f'"{shorten(text)}" is not a class. The classes are {listing(self.classes, 12)}.')
        return np.array(code)

    def output_columns(self, rows: Rows) -> list[pl.Series]:
        chances = [] if rows.proba is None else zip(self.classes, rows.proba.T, strict=True)
        return [self.written(rows.prediction).alias("prediction"), *(pl.Series(f"proba_{c}", p) for c, p in chances)]

    def merged(self, other: Self) -> Self:
        new = [name for name in other.classes if find_class(name, self.classes) is None]
        classes = in_class_order([*self.classes, *new])
        positive = None if self.positive_name is None else classes.index(self.positive_name)
        return replace(self, classes=classes, positive=positive)

    def recoded(self, values: Array, source: Self) -> Array:
        return values if source.classes == self.classes else self._codes_of(source)[values]

    def recoded_proba(self, proba: Floats, source: Self) -> Floats:
        if source.classes == self.classes:
            return proba
        return proba @ (self._codes_of(source)[:, None] == np.arange(len(self.classes)))

    def _codes_of(self, source: Self) -> Integers:
        return np.array([self.read_label(name) for name in source.classes])

    def presence(self, labels: Array) -> dict[str, int]:
        return dict(zip(self.classes, np.bincount(labels, minlength=len(self.classes)).tolist(), strict=True))

    def as_typed(self, values: Array) -> Array:
        numbers = [class_number(name) for name in self.classes]
        whole = {int(number) for number in numbers if number is not None and number.is_integer()}
        return np.array(numbers, dtype=int)[values] if len(whole) == len(numbers) else np.array(self.classes)[values]

    def proba_as_typed(self, proba: Floats) -> Floats:
        return proba[:, 1] if len(self.classes) == 2 else proba  # as scikit-learn's metrics take it

    def cells(self, rows: Rows, every_class: bool = False) -> Cells:
        return Cells(np.arange(len(rows)), rows.labels, rows.prediction, self.target_classes, self._scored(every_class))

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
