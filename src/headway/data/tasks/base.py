"""What the rest of Headway may ask of a task."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import polars as pl

from headway.data.arrays import Array, Booleans, Floats, Integers
from headway.data.rows import Rows


@dataclass(frozen=True)
class Cells:
    """Decisions, flattened: one for each row, or for each known label of each row."""

    row: Integers
    truth: Integers
    guess: Integers
    classes: int
    scored: Integers  # the classes that precision and recall are averaged over


@dataclass(frozen=True)
class Mistakes:
    """What went wrong, as a person would count it: cells, or spans."""

    row: Integers
    truth: Integers  # index into `names`
    guess: Integers
    names: tuple[str, ...]
    of_label: Integers  # in the shape of the labels: the mistake that each is part of, or -1


@dataclass(frozen=True)
class Claims:
    """What a model says of each label, how sure it is, and whether the label disagrees."""

    row: Integers
    side: Integers
    confidence: Floats
    disputed: Booleans


@dataclass(frozen=True)
class Target:
    """One thing for a learner to predict. `classes` is 0 for a number; NaN marks an unknown value."""

    values: Floats
    classes: int

    @property
    def indicators(self) -> Floats:
        """The scores of a perfect learner: one column, or one for each of three or more classes."""
        if self.classes > 2:
            return (self.values[:, None] == np.arange(self.classes)).astype(np.float32)
        return self.values[:, None]


class Task(ABC):
    """Everything that differs between kinds of label."""

    name: ClassVar[str]
    row_name: ClassVar[str] = "row"
    has_sentences: ClassVar[bool] = False  # its rows are tokens, and have a chain
    shows_in_columns: ClassVar[bool] = False  # a table's headings say so, whatever its values

    @property
    @abstractmethod
    def metrics(self) -> tuple[str, ...]:
        """The first is the default."""

    @property
    def headline_metrics(self) -> tuple[str, ...]:
        """Those that a report always gives, whichever is optimised."""
        return ()

    def metric_named(self, name: str) -> str:
        return name

    @property
    def class_names(self) -> tuple[str, ...]:
        """The classes that `strata` numbers, where each row has exactly one."""
        return ()

    @property
    def positive_name(self) -> str | None:
        return None

    @property
    @abstractmethod
    def target_classes(self) -> int:
        """How many classes each of its targets has; 0 for a number."""

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def row_loss(self, rows: Rows) -> Floats:
        """How wrong each row is, whatever the metric."""

    @abstractmethod
    def targets(self, labels: Array) -> list[Target]: ...

    @abstractmethod
    def answered(self, rows: Rows, scores: Floats) -> Rows:
        """Return the rows with a learner's scores, side by side for all targets, as their outputs."""

    @abstractmethod
    def strata(self, labels: Array, reference: Array) -> Integers:
        """Group like labels, in the same way for every `labels` given the same `reference`."""

    @abstractmethod
    def doubt(self, rows: Rows) -> Floats | None:
        """How unsure the outputs are of each row, without a look at its label."""

    @abstractmethod
    def claims(self, rows: Rows) -> Claims | None: ...

    @abstractmethod
    def scrambled(self, labels: Array, rng: np.random.Generator) -> Array:
        """Return labels drawn at random."""

    @abstractmethod
    def chances(self, rows: Rows) -> list[Floats | None]:
        """For each target, (rows, classes) probabilities; None for a number."""

    @abstractmethod
    def written(self, values: Array) -> pl.Series:
        """Return labels or predictions as a person reads them."""

    @abstractmethod
    def read_label(self, text: str) -> Array:
        """Return one row's label from what `written` gives, or a person types."""

    @abstractmethod
    def output_columns(self, rows: Rows) -> list[pl.Series]:
        """Return the outputs as the columns of a prediction table."""

    @property
    def label_choices(self) -> tuple[str, ...]:
        """What a person may pick a label from; nothing for a number."""
        return self.class_names

    def with_positive(self, name: str | None) -> Self:
        """Return the task with that class as the one that precision, recall and F1 are about, if it has such."""
        return self

    def merged(self, other: Self) -> Self:
        """Return a task that knows the classes of both."""
        return self

    def recoded(self, values: Array, source: Self) -> Array:
        """Return labels or predictions of a task that was merged into this one, as this one numbers them."""
        return values

    def recoded_proba(self, proba: Floats, source: Self) -> Floats:
        return proba

    def traits(self, rows: Rows, train: Rows | None) -> pl.DataFrame:
        """Return what checks and slices may ask of each row's input. `train` may be these very rows."""
        return rows.features

    def standing_traits(self, rows: Rows) -> pl.DataFrame:
        """Return the columns that errors are always sliced by, for rows whose features are their traits."""
        return pl.DataFrame()

    def kinds_of_row(self, labels: Array) -> Integers:
        """The strata that every split should hold in the same shares."""
        return self.strata(labels, labels)

    def presence(self, labels: Array) -> dict[str, int]:
        """Count the rows of each class, or with each label."""
        return {}

    def as_typed(self, values: Array) -> Array:
        """Return labels or predictions as a user's own function expects them."""
        return values

    def proba_as_typed(self, proba: Floats) -> Floats:
        return proba

    def perfect_scores(self, labels: Array) -> Floats:
        return np.hstack([target.indicators for target in self.targets(labels)])

    def perfect(self, rows: Rows) -> Rows:
        return self.answered(rows, self.perfect_scores(rows.labels))

    def mended(self, rows: Rows, where: Booleans) -> Rows:
        """Return the rows with perfect outputs on some of them, or on some of their labels."""
        touched = np.flatnonzero(where.reshape(len(rows), -1).any(axis=1))
        right = self.perfect(rows.take(touched))

        def with_right(values: Array, new: Array) -> Array:
            chosen, values = where[touched].reshape(len(new), -1), values.copy()
            values[touched] = np.where(chosen if new.ndim > 1 else chosen[:, 0], new, values[touched])
            return values

        proba = None if rows.proba is None or right.proba is None else with_right(rows.proba, right.proba)
        return replace(rows, prediction=with_right(rows.prediction, right.prediction), proba=proba)

    def constant(self, rows: Rows) -> Rows:
        """Return the rows as a model that knows only the average label would answer them."""
        means = [np.nanmean(target.indicators, axis=0) for target in self.targets(rows.labels)]
        mean = np.concatenate(means)
        return self.answered(rows, np.broadcast_to(mean, (len(rows), len(mean))))

    def as_eager_as(self, rows: Rows, own: Rows, other: Rows) -> Rows:
        """Move the decisions in `rows` by whatever makes `own` answer rare classes as often as `other` does."""
        return rows


class DecisionTask(Task):
    """A task whose answers are classes."""

    @property
    def metrics(self) -> tuple[str, ...]:
        return (
            "error", "accuracy", "balanced_error",
            "precision", "precision_micro", "precision_macro",
            "recall", "recall_micro", "recall_macro",
            "f1", "f1_micro", "f1_macro",
            "log_loss", "roc_auc", "average_precision",
        )  # fmt: skip

    @abstractmethod
    def cells(self, rows: Rows, every_class: bool = False) -> Cells:
        """With `every_class`, a binary task scores both classes and not just the positive one."""

    @abstractmethod
    def scored_names(self) -> tuple[str, ...]:
        """The names of `cells(rows, every_class=True).scored`."""

    def scored_cells(self, rows: Rows) -> tuple[Cells, tuple[str, ...]]:
        """Return what a report gives precision and recall for, and the names of its scored classes."""
        return self.cells(rows, every_class=True), self.scored_names()

    def mistakes(self, rows: Rows) -> Mistakes:
        cells, of_label = self.cells(rows), np.full(rows.labels.shape, -1)
        wrong = cells.truth != cells.guess
        of_label[~np.isnan(rows.labels)] = np.where(wrong, wrong.cumsum() - 1, -1)  # cells are the known labels
        return Mistakes(cells.row[wrong], cells.truth[wrong], cells.guess[wrong], self.cell_names(), of_label)

    def cell_names(self) -> tuple[str, ...]:
        return self.class_names

    @abstractmethod
    def chance_of_truth(self, rows: Rows, proba: Floats) -> Floats:
        """The probability given to the true class of each cell."""

    @abstractmethod
    def rankings(self, rows: Rows, proba: Floats) -> Iterator[tuple[Integers, Booleans, Floats]]:
        """For each scored class: the rows that count, which of them have it, and their scores."""

    @abstractmethod
    def tilted(self, proba: Floats, mean: Floats, tilt: float) -> Array:
        """Decide after dividing the odds of each class by its average odds to the power `tilt`."""

    def as_eager_as(self, rows: Rows, own: Rows, other: Rows) -> Rows:
        if rows.proba is None or own.proba is None:
            return rows
        proba, mean = own.proba, own.proba.mean(axis=0).clip(1e-6, 1 - 1e-6)

        def answers(prediction: Array) -> Integers:
            cells = self.cells(replace(own, prediction=prediction))
            return np.bincount(cells.guess, minlength=cells.classes)

        wanted = answers(other.prediction)
        if np.count_nonzero(wanted) < 2:
            return rows
        tilts = sorted(np.arange(-1.5, 2.01, 0.05), key=abs)
        tilt = min(tilts, key=lambda t: int(np.abs(answers(self.tilted(proba, mean, t)) - wanted).sum()))
        return replace(rows, prediction=self.tilted(rows.proba, mean, tilt))
