"""Labels and a model's outputs, by split."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from headway.data.rows import Rows
from headway.data.tasks.base import Task


@dataclass(frozen=True)
class Predictions:
    task: Task
    splits: Mapping[str, Rows]  # those present, in the order of the ladder
    roles: Mapping[str, list[str]]  # role, "feature" among them, to its columns
    ignored: Mapping[str, str]  # column to the reason
    places: pl.DataFrame | None = None  # by `Rows.origin`: file, line or row, and id if there is one
    notes: tuple[str, ...] = ()  # decisions taken while reading
    names: pl.DataFrame = field(default_factory=pl.DataFrame)  # by `Rows.origin`, as in `Dataset`
    aside: pl.DataFrame = field(default_factory=pl.DataFrame)
    declared: bool = True  # the table said which split its rows are in
    folded: bool = False  # dev is the train rows in the same order, each answered by a model that never saw it
