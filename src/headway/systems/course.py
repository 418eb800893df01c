"""The rows that a recipe may learn from and is judged on. Test rows are never among them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from headway.data.arrays import Booleans, Integers
from headway.data.dataset import Dataset, positions
from headway.data.ordering import in_content_order, independent_units, mixed_hashes
from headway.data.rows import Rows
from headway.data.tasks.base import Task
from headway.metrics.scorer import Scorer
from headway.systems.features.embedded import Backbones


@dataclass(frozen=True)
class Course:
    """Rows are in content order. Under S-fold validation, train holds only what is in no fold, and may be empty."""

    task: Task
    train: Rows
    train_dev: Rows
    dev: Rows
    fold: Integers | None  # of each dev row, under S-fold validation
    kinds: Mapping[str, str]
    factories: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    code: tuple[Callable[..., Any], ...] = ()  # all of the user's own, a metric's too
    scorer: Scorer | None = None  # for a threshold
    is_target: Booleans | None = None  # marks the train rows that are known to be like dev's
    # Marks the train rows that held-out rows are copies of, as seen through some backbones.
    find_copies: Callable[[Rows, Rows, Backbones], Booleans] | None = None
    unlabelled: pl.DataFrame | None = None  # the features of more rows like dev's
    noise: tuple[str, ...] = ()  # files of recorded noise
    names_backbone: bool = False  # the user has chosen one
    cache: dict[Any, Any] = field(default_factory=dict)  # of what several recipes need
    share: float = 1.0  # of the rows that may be learnt from, for a learning curve
    draw: int = 0  # which such share

    @property
    def size(self) -> int:
        """How many rows its models learn from, between them."""
        return len(self.train) + (0 if self.fold is None else len(self.dev))

    @property
    def of_target(self) -> Booleans:
        """`is_target`, which marks no row where nothing is known."""
        return np.zeros(len(self.train), dtype=bool) if self.is_target is None else self.is_target

    def sampled(self, rows: Rows) -> Rows:
        """Whole groups and sets of copies, and in each draw a smaller share within every larger one."""
        if self.share >= 1:
            return rows
        keys = mixed_hashes(np.full(len(rows), self.draw, dtype=np.uint64), independent_units(rows), np.ones(len(rows)))
        return rows.take(keys <= np.sort(keys)[max(round(self.share * len(rows)), 2) - 1])


def course_of(dataset: Dataset) -> Course:
    train, train_dev, dev = (in_split(dataset, split) for split in ("train", "train_dev", "dev"))
    assert dev.origin is not None
    fold = np.unique(dataset.fold[positions(dev.origin, dataset.numbers)], return_inverse=True)[1]
    return Course(dataset.task, train, train_dev, dev, fold if fold.max() > 0 else None, dataset.layout.kinds)


def in_split(dataset: Dataset, split: str) -> Rows:
    rows = dataset.rows.take(dataset.marking(split))
    if not len(rows):
        return rows
    # Weights and groups have no say in the order, so that a change of either leaves it as it was.
    plain = replace(rows, weight=np.ones(len(rows)), group=None, identity=None, origin=np.arange(len(rows)))
    order = in_content_order(plain.with_features(sorted(plain.features.columns))).origin
    assert order is not None
    return rows.take(order)
