"""Which rows of a table the project has met before."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from headway.api.projects.workspace import Workspace
from headway.data.arrays import Array, Booleans, Integers
from headway.data.dataset import Dataset, dataset_of
from headway.data.errors import InputError, counted
from headway.data.matching import match_rows, same_labels
from headway.data.predictions import Predictions
from headway.data.splits import BLANK, SPLITS, TEST


@dataclass(frozen=True)
class Known:
    """What the project knew of each row of a new table. New rows have new numbers, and a blank split."""

    numbers: Integers
    split: Integers
    fold: Integers
    labels: Array

    def differs(self, dataset: Dataset, rounded: bool = False) -> Booleans:
        return ~same_labels(dataset.rows.labels, self.labels, rounded)


def numbered(work: Workspace, dataset: Dataset, whole: bool) -> Known:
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
    note = left_out_note(int(sealed.sum()))
    return replace(predictions, splits=splits, notes=(*predictions.notes, note)) if sealed.any() else predictions


def left_out_note(count: int) -> str:
    return f"Left out {counted(count, 'test row')}: in a project, only headway test scores them."


def _recognised(work: Workspace, dataset: Dataset, whole: bool) -> Known:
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
    return Known(numbers, split, fold, labels)
