"""An open project: its rows as they stand today, with corrections and weights, and each run's answers for them."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from headway.data.arrays import Booleans
from headway.data.classes import find_class
from headway.data.dataset import Dataset, positions
from headway.data.errors import InputError, listing, shorten
from headway.data.header import key
from headway.data.media import is_media, refound
from headway.data.rows import Rows
from headway.data.splits import TRAIN
from headway.data.tasks.base import Task
from headway.data.tasks.catalogue import task_from
from headway.diagnosis.slices.rules import meeting, read_rule
from headway.metrics.catalogue import choose_metric
from headway.metrics.scorer import Scorer
from headway.store.consent import Consent
from headway.store.marks import CORRECTION, RELABELLED
from headway.store.records import Run, StoredTable
from headway.store.settings import FILE, Settings
from headway.store.store import Store
from headway.systems.recipe import Recipe

OPEN = ("train", "train_dev", "dev")  # the splits that any command may look into


@dataclass
class Workspace:
    folder: Path
    store: Store
    settings: Settings
    consent: Consent
    code: dict[str, Callable[..., Any]]  # handed over by the calling program, under the names that runs record
    progress: Callable[[str], None]
    notes: list[str] = field(default_factory=list)
    actions: list[int] = field(default_factory=list)  # by which this call changed labels

    @cached_property
    def tables(self) -> dict[int, StoredTable]:
        first = self.store.fact("first_table") or 0
        return {number: table for number, table in self.store.tables().items() if number >= first}

    @cached_property
    def task(self) -> Task:
        """It knows every class that the project has met."""
        task, wanted = task_from(self.store.fact("task")), self.settings.positive
        if wanted is None:
            return task
        if find_class(str(wanted), task.class_names) is None:
            raise InputError(
                f'positive is "{shorten(wanted)}", but the classes are {listing(task.class_names, 12) or "none"}.'
            )
        return task.with_positive(str(wanted))

    def reload(self) -> None:
        for name in ("tables", "task"):
            vars(self).pop(name, None)

    def note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def run_named(self, name: str) -> Run:
        runs = self.store.runs()
        found = [run for run in runs if run.name == name] or [run for run in runs if key(run.name) == key(name)]
        if len(found) != 1:
            latest = listing((run.name for run in runs[::-1] if not run.failure), 6)
            raise InputError(
                f'There is no run called "{shorten(name)}". The latest are {latest}; headway runs ranks them all.'
            )
        if found[0].failure:
            raise InputError(f"{found[0].name} gave no predictions: {found[0].failure}")
        return found[0]

    def reference(self) -> StoredTable:
        """The table whose dev rows the project is ranked on."""
        scored = (
            [run.table for run in self.store.runs()] if (number := self.store.fact("reference")) is None else [number]
        )
        return self.tables[scored[-1]]

    def yardstick(self, table: StoredTable, reference: StoredTable) -> StoredTable:
        """Runs on the same dev rows are all scored on one table, so that they get the same weights and groups."""
        alike = [other for other in self.tables.values() if other.dev_rows == table.dev_rows]
        return reference if reference.dev_rows == table.dev_rows else alike[-1]

    def stored(self, table: StoredTable, splits: Collection[str], task: Task | None = None) -> Dataset:
        """Return the rows with their labels as the user's files last gave them."""
        dataset = self.store.dataset(table, splits).under(task or self.task)
        if any(map(is_media, dataset.rows.features)) and (latest := self.store.fact("data")) not in (None, table.id):
            today = self.store.dataset(self.tables[latest], splits).rows.features  # files may have moved since
            dataset = replace(dataset, rows=replace(dataset.rows, features=refound(dataset.rows.features, today)))
        # A model from elsewhere may have been trained on other labels, which are then part of its record.
        return relabelled(dataset, self.store.marks.values(RELABELLED), (dataset.split != TRAIN) | (dataset.fold >= 0))

    def corrected(self, table: StoredTable, splits: Collection[str]) -> Dataset:
        return relabelled(self.stored(table, splits), self.store.marks.values(CORRECTION))

    def dataset(self, table: StoredTable, splits: Collection[str]) -> Dataset:
        return self.weighed(self.corrected(table, splits))

    def weighed(self, dataset: Dataset) -> Dataset:
        """A row that several rules cover takes the largest weight."""
        if not self.settings.weights or not len(dataset):
            return dataset
        factor = np.zeros(len(dataset))
        for rule in self.settings.weights:
            covered = self.meeting(rule.where, dataset)
            factor = np.maximum(factor, covered * rule.weight)
            if not covered.any():
                self.note(f"The weight for {rule.where} covers no row. Check its spelling in {FILE}.")
        return replace(dataset, rows=dataset.rows.reweighted(np.where(factor > 0, factor, 1)))

    def meeting(self, rule: str, dataset: Dataset) -> Booleans:
        try:
            met = [meeting(condition, self.column(condition.column, dataset)) for condition in read_rule(rule)]
        except InputError as error:
            raise InputError(f"{FILE}: {error}") from error
        return np.logical_and.reduce(met)

    def scorer(self, rows: Rows, name: str | None = None) -> Scorer:
        """The project's metric, or another by name. A user's own function is tried out on `rows`."""
        wanted: Any = name or self.settings.metric or None
        costs = self.settings.costs if wanted is None or key(wanted) == "cost" else None
        if wanted is not None and key(wanted) == "cost" and costs is None:
            raise InputError(f"The metric cost needs a [costs] table in {FILE}.")
        if wanted is not None and ":" in wanted:
            wanted, rows = self.load(wanted), self.task.perfect(rows) if rows.proba is None else rows
        return Scorer(self.task, choose_metric(wanted, self.task, rows, costs))

    def load(self, name: str) -> Callable[..., Any]:
        if name in self.code:
            return self.code[name]
        if "<" in name:
            raise InputError(f"{name} was handed over by a program, and cannot be imported. Put it in a module.")
        return self.consent.load(name)

    def factories(self, recipe: Recipe) -> dict[str, Callable[..., Any]]:
        return {name: self.load(name) for name in recipe.factories}

    def answered(self, run: Run, rows: Rows, split: str) -> Rows:
        """Return those of the rows that the run has a stored answer for, with that answer."""
        return self.answered_by(self.store.outputs(run, split), run, rows)

    def answered_by(self, outputs: Rows, run: Run, rows: Rows) -> Rows:
        assert rows.origin is not None and outputs.origin is not None
        if not np.array_equal(rows.origin, outputs.origin):
            place = positions(rows.origin, outputs.origin)
            rows, outputs = (
                rows if place.min(initial=0) >= 0 else rows.take(place >= 0),
                outputs.take(place[place >= 0]),
            )
        return self.adopted(rows, outputs, run.task)

    def adopted(self, rows: Rows, outputs: Rows, source: Task) -> Rows:
        proba = None if outputs.proba is None else self.task.recoded_proba(outputs.proba, source)
        return replace(rows, prediction=self.task.recoded(outputs.prediction, source), proba=proba)

    def column(self, name: str, dataset: Dataset) -> pl.Series:
        """A table of added predictions may lack a column that another table has for the same rows."""
        labels, own = dataset.rows.labels, dataset.layout.roles.get("label", [])
        if (found := _column_of(name, dataset)) is not None:
            return found
        if key(name) in map(key, ["label", self.settings.data.get("label", ""), *own[: int(labels.ndim == 1)]]):
            return self.task.written(labels)
        for j, label in enumerate(self.task.label_choices if labels.ndim > 1 else ()):
            if key(name) in (key(label), key(f"label_{label}")):
                return pl.Series(labels[:, j]).fill_nan(None)
        traits = replace(dataset.rows, features=self.task.traits(dataset.rows, None))
        for cells in (*traits.features, *self.task.standing_traits(traits)):
            if key(cells.name) == key(name):
                return cells
        for table in reversed(self.tables.values()):
            if key(name) in map(key, [*table.layout.ignored, *(c for cs in table.layout.roles.values() for c in cs)]):
                other = self.store.dataset(table, [split for split, size in table.sizes.items() if size])
                place = positions(dataset.numbers, other.numbers)
                if (found := _column_of(name, other)) is not None and (place >= 0).any():
                    return found.gather(pl.Series(place).replace(-1, None))
        columns = listing(["label", *dataset.rows.features.columns], 12)
        raise InputError(f'a rule asks about "{shorten(name)}", but the columns are {columns}.')


def _column_of(name: str, dataset: Dataset) -> pl.Series | None:
    columns = [*(cells for cells in dataset.rows.features if not is_media(cells)), *dataset.aside, *dataset.names]
    exact = [cells for cells in columns if cells.name == name]
    return next(iter(exact or [cells for cells in columns if key(cells.name) == key(name)]), None)


def relabelled(dataset: Dataset, texts: Mapping[int, str], where: Booleans | None = None) -> Dataset:
    if not texts or not len(dataset):
        return dataset
    labels, known = dataset.rows.labels.copy(), {text: dataset.task.read_label(text) for text in set(texts.values())}
    for place, text in zip(positions(np.array(list(texts)), dataset.numbers), texts.values(), strict=True):
        if place >= 0 and (where is None or where[place]):
            labels[place] = known[text]
    return dataset.labelled(labels)
