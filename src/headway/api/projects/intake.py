"""Taking a table into a project: knowing its rows again, keeping their splits, and noticing new labels."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from headway.api.projects.workspace import Workspace
from headway.data.arrays import Array, Booleans, Integers
from headway.data.classes import find_class
from headway.data.dataset import Dataset, dataset_of, positions
from headway.data.errors import InputError, counted, listing
from headway.data.loading import load_dataset
from headway.data.matching import match_rows, same_labels
from headway.data.predictions import Predictions
from headway.data.roles import Choices
from headway.data.sources import listed, source_named
from headway.data.splits import BLANK, DEV, SPLITS, TEST, TRAIN
from headway.data.splitting.assign import SplitRules, assign_splits
from headway.data.table import Table
from headway.data.tasks.base import Task
from headway.data.tasks.catalogue import task_from, task_record
from headway.data.tasks.classification import Classification
from headway.store.marks import RELABELLED, Mark
from headway.store.records import StoredTable


@dataclass(frozen=True)
class _Known:
    """What the project knew of each row of a new table. New rows have new numbers, and a blank split."""

    numbers: Integers
    split: Integers
    fold: Integers
    labels: Array

    def differs(self, dataset: Dataset, rounded: bool = False) -> Booleans:
        return ~same_labels(dataset.rows.labels, self.labels, rounded)


def choices_of(data: Mapping[str, Any]) -> Choices:
    return Choices(
        **{
            name: data[name]
            for name in ("label", "id", "group", "weight", "ignore", "task", "encoding")
            if name in data
        }
    )


def rules_of(data: Mapping[str, Any]) -> SplitRules:
    return SplitRules(**{name: data[name] for name in ("target", "time", "stratify", "test") if name in data})


def file_names(sources: Any, folder: Path) -> list[str]:
    """Write the files as `headway.toml` does: relative to the project if they are in it. Frames have no name."""
    names = []
    for split, source in listed(sources):
        if not isinstance(source, str | os.PathLike) or not (path := Path(source).expanduser().absolute()).is_file():
            return []
        whole = path.parent.resolve() / path.name
        name = (whole.relative_to(folder) if whole.is_relative_to(folder) else whole).as_posix()
        names.append(f"{split}={name}" if split else name)
    return names


def files_of(data: Mapping[str, Any], folder: Path) -> list[tuple[str | None, Path]]:
    return [(split, folder / name) for split, name in listed([source_named(n, folder) for n in data.get("files", ())])]


def state_of(data: Mapping[str, Any], folder: Path) -> list[list[int]] | None:
    """The size and the time of each data file; None unless all are there."""
    paths = [path for _, path in files_of(data, folder)]
    if not paths or not all(path.is_file() for path in paths):
        return None
    return [[path.stat().st_size, path.stat().st_mtime_ns] for path in paths]


def notice_changed_files(work: Workspace) -> None:
    """Labels that were mended in the user's own files count at once, without another fit."""
    data, before = work.settings.data, work.store.fact("files")
    if before is None or before["names"] != data.get("files") or state_of(data, work.folder) in (None, before["state"]):
        return
    work.progress("Reading the changed data")
    try:
        state = state_of(data, work.folder)
        loaded = load_dataset(files_of(data, work.folder), choices_of(data))
        with work.store.database.writing():
            adopt_data(work, take_data(work, *loaded, data), data, state)
    except InputError as error:
        work.note(f"The data has changed, but its labels are used as they were last read: {error}")


def adopt_data(work: Workspace, table: StoredTable, data: Mapping[str, Any], state: list[list[int]] | None) -> None:
    work.store.set_fact("data", table.id)
    work.store.set_fact("files", state and {"names": data.get("files"), "state": state})


@contextmanager
def provisionally(work: Workspace) -> Iterator[None]:
    """Labels and classes that came with a table go again, unless a run on it is saved."""
    task, runs = work.store.fact("task"), work.store.count_runs()
    try:
        yield
    except BaseException:
        with suppress(InputError), work.store.database.writing():
            work.store.marks.take_back(work.actions)
            if task is not None and work.store.count_runs() == runs > 0:
                merged = task_from(work.store.fact("task"))
                work.store.set_fact("task", task_record(_with_positive_of(merged, task_from(task))))
        raise


def take_data(work: Workspace, dataset: Dataset, table: Table, data: Mapping[str, Any]) -> StoredTable:
    """Take in the project's own data, splitting the rows that are new."""
    with work.store.database.writing():
        dataset = dataset.under(_merged_task(work, dataset))
        known = _numbered(work, dataset, whole=True)
        dataset = assign_splits(dataset, table, rules_of(data), needs_dev=True, earlier=(known.split, known.fold))
        dataset = dataset.numbered(known.numbers)
        if (fresh := int((known.split == BLANK).sum())) and fresh < len(dataset):
            work.note(f"{counted(fresh, 'row')} joined the data.")
        _record_labels(work, dataset, known.differs(dataset))
        number = work.store.save_table(dataset)
    work.reload()
    return replace(work.tables[number], layout=dataset.layout)


def take_predictions(work: Workspace, dataset: Dataset, declared: bool) -> tuple[StoredTable, Dataset]:
    """Take in the rows of someone else's predictions. Return them also, in the same order."""
    with work.store.database.writing():
        dataset = dataset.under(_merged_task(work, dataset))
        known = _numbered(
            work, dataset if declared else replace(dataset, split=np.full(len(dataset), BLANK)), whole=False
        )
        split = dataset.split
        if not declared and (known.split != BLANK).any():  # a table with no split column has the project's
            split = np.where(known.split == BLANK, DEV, known.split)
            if (known.fold >= 0).all():  # just the rows that take turns as dev, so these are answers out of fold
                split = np.full(len(split), DEV)
        if sealed := int(((known.split == TEST) & (split != TEST)).sum()):
            work.note(f"{counted(sealed, 'row')} of these are the project's test rows, and were sealed as such.")
        # What the model was trained on can test nothing.
        spent = (known.split == TEST) & (split == TRAIN)
        dataset = replace(dataset.numbered(known.numbers), split=np.where(known.split == TEST, TEST, split))
        if not (dataset.split == DEV).any() and (known.split == DEV).any():
            raise InputError(
                "These predictions have no dev rows: the project's are marked as another split here. "
                "Write the project's own split with headway split --out FILE, and train on that."
            )
        if not (dataset.split == DEV).any():
            raise InputError(
                "These predictions have no dev rows, and runs are ranked on dev. Add them, or give dev=FILE."
            )
        differs, own = known.differs(dataset, rounded=True) & (dataset.split != TRAIN), work.store.fact("data")
        if own is None:
            _record_labels(work, dataset, differs)
        elif differs.any():
            work.note(
                f"{counted(int(differs.sum()), 'label')} here differ from the project's data, whose labels were used."
            )
            dataset = dataset.labelled(
                np.where(differs.reshape(-1, *[1] * (known.labels.ndim - 1)), known.labels, dataset.rows.labels)
            )
        if own is not None:
            dataset = _with_columns_of(dataset, work.store.dataset(work.tables[own], SPLITS))
        number = work.store.save_table(dataset.take(~spent))
    work.reload()
    return replace(work.tables[number], layout=dataset.layout), replace(
        dataset, split=np.where(spent, BLANK, dataset.split)
    )


def _merged_task(work: Workspace, dataset: Dataset) -> Task:
    store, new = work.store, dataset.task
    task = None if (record := store.fact("task")) is None else task_from(record)
    names = task.label_choices if task else ()
    is_other = task is not None and (
        task.name != new.name or (bool(names) and all(find_class(name, names) is None for name in new.label_choices))
    )
    if task is not None and is_other:
        if store.runs():
            ours, theirs = (f"{t.name} ({listing(t.label_choices)})".removesuffix(" ()") for t in (task, new))
            raise InputError(
                f"This project is {ours}, but this table is {theirs}. Start another project in another folder."
            )
        store.set_fact("first_table", max(store.tables(), default=0) + 1)  # a first try that came to nothing
    if task is None or is_other:
        task = new
    else:  # the project's own data says whether there is a positive class; a stray class in someone's answers does not
        follows_data = bool(dataset.layout.kinds) and not (new.positive_name and task.positive_name in new.class_names)
        task = _with_positive_of(task.merged(new), new if follows_data or store.count_runs() == 0 else task)
    store.set_fact("task", task_record(task))
    work.reload()
    return task


def _with_positive_of(task: Task, source: Task) -> Task:
    if not isinstance(task, Classification):
        return task
    return replace(
        task, positive=None if source.positive_name is None else find_class(source.positive_name, task.classes)
    )


def _numbered(work: Workspace, dataset: Dataset, whole: bool) -> _Known:
    known = _recognised(work, dataset, whole)
    first, fresh = work.store.fact("next_row") or 1, np.flatnonzero(known.numbers < 0)
    known.numbers[fresh] = first + np.arange(len(fresh))
    work.store.set_fact("next_row", first + len(fresh))
    return known


def without_test_rows(work: Workspace, predictions: Predictions) -> Predictions:
    """Leave out a table's test rows, and the project's under whatever name. Nothing is stored."""
    dataset = dataset_of(predictions)
    sealed = dataset.split == TEST
    with suppress(InputError):  # a table of some other problem
        if work.tables and predictions.task.name == work.task.name:
            blank = dataset if predictions.declared else replace(dataset, split=np.full(len(dataset), BLANK))
            sealed |= _recognised(work, blank.under(work.task.merged(dataset.task)), whole=False).split == TEST
    if sealed.all():
        raise InputError(
            "These are all test rows, which in a project only headway test scores. Add them with dev rows."
        )
    open_rows = {
        split: ~np.isin(np.asarray(rows.origin), dataset.numbers[sealed]) for split, rows in predictions.splits.items()
    }
    splits = {split: predictions.splits[split].take(kept) for split, kept in open_rows.items() if kept.any()}
    note = f"Left out {counted(int(sealed.sum()), 'test row')}: in a project, only headway test scores them."
    return replace(predictions, splits=splits, notes=(*predictions.notes, note)) if sealed.any() else predictions


def _recognised(work: Workspace, dataset: Dataset, whole: bool) -> _Known:
    numbers, split, fold = (np.full(len(dataset), -1) for _ in range(3))
    labels, own = dataset.rows.labels.copy(), work.store.fact("data")
    used = {run.table for run in work.store.runs()}
    for table in sorted(work.tables.values(), key=lambda table: (table.id != own, table.id not in used, -table.id)):
        if not len(open_rows := np.flatnonzero(numbers < 0)):
            break
        known = work.stored(table, SPLITS, dataset.task)
        twin = match_rows(dataset, known, whole and bool(table.layout.kinds))[open_rows]
        found = (twin >= 0) & ~np.isin(known.numbers[twin], numbers)
        rows, twin = open_rows[found], twin[found]
        numbers[rows], split[rows], fold[rows] = known.numbers[twin], known.split[twin], known.fold[twin]
        labels[rows] = known.rows.labels[twin]
    return _Known(numbers, split, fold, labels)


def _record_labels(work: Workspace, dataset: Dataset, changed: Booleans) -> None:
    if changed.any():
        texts = dataset.task.written(dataset.rows.labels[changed]).cast(pl.String)
        marks = [Mark(RELABELLED, *pair) for pair in zip(dataset.numbers[changed], texts, strict=True)]
        work.actions.append(work.store.marks.add("file", marks))
        work.note(f"{counted(len(texts), 'label')} changed in the data. Every run is now scored on the new ones.")


def _with_columns_of(dataset: Dataset, own: Dataset) -> Dataset:
    """Predictions that came bare get the features, groups and weights of the project's data."""
    place = positions(dataset.numbers, own.numbers)
    if place.min() < 0:
        return dataset
    theirs, rows, layout = own.rows.take(place), dataset.rows, dataset.layout
    if not rows.features.width:
        rows = replace(rows, features=theirs.features)
        layout = replace(layout, roles={**layout.roles, "feature": theirs.features.columns})
    weight = rows.weight if "weight" in layout.roles else theirs.weight
    rows = replace(rows, weight=weight, group=theirs.group if rows.group is None else rows.group)
    return replace(dataset, rows=rows, layout=layout)
