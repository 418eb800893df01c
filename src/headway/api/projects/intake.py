"""Taking a table into a project: knowing its rows again, keeping their splits, and noticing new labels."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from headway.api.projects.recognition import numbered
from headway.api.projects.workspace import Workspace
from headway.data.arrays import Booleans
from headway.data.classes import find_class
from headway.data.dataset import Dataset, positions
from headway.data.errors import InputError, counted, listing
from headway.data.splits import BLANK, DEV, SPLITS, TEST, TRAIN
from headway.data.splitting.assign import SplitRules, assign_splits
from headway.data.table import Table
from headway.data.tasks.base import Task
from headway.data.tasks.catalogue import task_from, task_record
from headway.store.marks import RELABELLED, Mark
from headway.store.records import StoredTable


def rules_of(data: Mapping[str, Any]) -> SplitRules:
    return SplitRules(**{name: data[name] for name in ("target", "time", "stratify", "test") if name in data})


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
                work.store.set_fact("task", task_record(merged.with_positive(task_from(task).positive_name)))
        raise


def take_data(work: Workspace, dataset: Dataset, table: Table, data: Mapping[str, Any]) -> StoredTable:
    """Take in the project's own data, splitting the rows that are new."""
    with work.store.database.writing():
        dataset = dataset.under(_merged_task(work, dataset))
        known = numbered(work, dataset, whole=True)
        dataset = assign_splits(dataset, table, rules_of(data), needs_dev=True, earlier=(known.split, known.fold))
        dataset = dataset.numbered(known.numbers)
        if (fresh := int((known.split == BLANK).sum())) and fresh < len(dataset):
            work.note(f"{counted(fresh, work.task.row_name)} joined the data.")
        _record_labels(work, dataset, known.differs(dataset))
        number = work.store.save_table(dataset)
    work.reload()
    return replace(work.tables[number], layout=dataset.layout)


def take_predictions(work: Workspace, dataset: Dataset, declared: bool) -> tuple[StoredTable, Dataset]:
    """Take in the rows of someone else's predictions. Return them also, in the same order."""
    with work.store.database.writing():
        dataset = dataset.under(_merged_task(work, dataset))
        known = numbered(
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
        task = task.merged(new).with_positive((new if follows_data or store.count_runs() == 0 else task).positive_name)
    store.set_fact("task", task_record(task))
    work.reload()
    return task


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
