"""Labelled rows, the role of each column, and the split."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from headway.data.arrays import Array, Booleans, Integers
from headway.data.media import is_media
from headway.data.predictions import Predictions
from headway.data.rows import Rows, join
from headway.data.splits import DEV, SPLITS, TRAIN
from headway.data.tasks.base import Task


@dataclass(frozen=True)
class Layout:
    """How a table was read."""

    roles: Mapping[str, list[str]]  # role, "feature" among them, to its columns
    ignored: Mapping[str, str]  # column to the reason
    kinds: Mapping[str, str]  # feature to what `kind_of` says of it
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Dataset:
    """Rows are in the order of their file. Their predictions are their labels, until a model answers them."""

    task: Task
    rows: Rows
    split: Integers  # index into SPLITS, or BLANK
    fold: Integers  # for S-fold validation; -1 outside it
    names: pl.DataFrame  # the columns that only name rows, as text; may have none
    aside: pl.DataFrame  # those that the user ignored or grouped by, which a rule may still ask about
    places: pl.DataFrame  # file, and line or row
    layout: Layout

    def __len__(self) -> int:
        return len(self.split)

    @property
    def numbers(self) -> Integers:
        """Each row's place in its table as read; in a project, its number there, which never changes."""
        assert self.rows.origin is not None
        return self.rows.origin

    def numbered(self, numbers: Integers) -> Dataset:
        return replace(self, rows=replace(self.rows, origin=numbers))

    @property
    def folded(self) -> bool:
        return bool((self.fold >= 0).any())

    def marking(self, split: str) -> Booleans:
        """Mark the rows that are scored as this split. Under S-fold validation, dev is every row in a fold."""
        code = SPLITS.index(split)
        if self.folded and code in (TRAIN, DEV):
            return self.fold >= 0 if code == DEV else (self.split == TRAIN) & (self.fold < 0)
        return self.split == code

    def take(self, rows: Booleans | Integers) -> Dataset:
        if rows.dtype == bool and rows.all():
            return self
        index = np.flatnonzero(rows) if rows.dtype == bool else rows
        frames = (frame[index] if frame.width else frame for frame in (self.names, self.aside, self.places))
        names, aside, places = frames
        return Dataset(
            self.task, self.rows.take(index), self.split[index], self.fold[index], names, aside, places, self.layout
        )

    def noting(self, *notes: str) -> Dataset:
        return replace(self, layout=replace(self.layout, notes=(*self.layout.notes, *notes)))

    def labelled(self, labels: Array) -> Dataset:
        return replace(self, rows=replace(self.rows, labels=labels, prediction=labels))

    def under(self, task: Task) -> Dataset:
        """Number the classes as a task does that this one was merged into."""
        return replace(self.labelled(task.recoded(self.rows.labels, self.task)), task=task)

    def digest(self) -> str:
        """A hash of everything that a model could learn from or be scored on."""
        rows, digest = self.rows, hashlib.sha256()
        together = None if rows.group is None else np.unique(rows.group, return_index=True, return_inverse=True)
        groups = np.empty(0) if together is None else together[1][together[2]]
        chain = np.empty(0) if rows.chain is None else rows.chain
        for array in (self.numbers, self.split, self.fold, rows.labels, rows.weight, groups, chain):
            digest.update(np.ascontiguousarray(array, dtype="<f8").tobytes())
        digest.update(repr(self.task.label_choices).encode())
        for cells in (*rows.features, *self.names, *self.aside):
            digest.update(cells.name.encode())
            cells = cells.bin.encode("hex") if is_media(cells) else cells
            if cells.dtype == pl.String:
                digest.update(cells.fill_null("\0").str.join("\x1f").item().encode())
            else:
                digest.update(
                    np.ascontiguousarray(cells.to_physical().cast(pl.Float64).fill_null(np.inf), "<f8").tobytes()
                )
        return digest.hexdigest()


def dataset_of(predictions: Predictions) -> Dataset:
    """Return the rows of a prediction table without their outputs."""
    parts = list(predictions.splits.values())
    rows = join([replace(part, prediction=part.labels, proba=None) for part in parts])
    split = np.repeat([SPLITS.index(name) for name in predictions.splits], [len(part) for part in parts])
    assert rows.origin is not None and predictions.places is not None
    frames = predictions.names, predictions.aside, predictions.places.drop("id", strict=False)
    names, aside, places = (frame[rows.origin] if frame.width else frame for frame in frames)
    layout = Layout(predictions.roles, predictions.ignored, {}, predictions.notes)
    dataset = Dataset(predictions.task, rows, split, np.full(len(rows), -1), names, aside, places, layout)
    return dataset.take(np.argsort(rows.origin))


def fingerprint(numbers: Integers) -> str:
    """Name a set of rows."""
    return hashlib.sha256(np.sort(numbers).astype("<i8").tobytes()).hexdigest()[:12]


def positions(wanted: Integers, among: Integers) -> Integers:
    """Return where each wanted number is among the others, or -1."""
    if not len(among):
        return np.full(len(wanted), -1)
    order = np.argsort(among, kind="stable")
    found = order[np.searchsorted(among, wanted, sorter=order).clip(max=len(among) - 1)]
    return np.where(among[found] == wanted, found, -1)
