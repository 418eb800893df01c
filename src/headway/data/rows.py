"""The rows of one split, with their labels and one model's outputs."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import polars as pl

from headway.data.arrays import Array, Booleans, Floats, Integers
from headway.data.sentences import CHAIN


@dataclass(frozen=True)
class Rows:
    """Labels and predictions are class codes (rows,), truth values (rows, labels) or numbers (rows,)."""

    labels: Array
    prediction: Array
    proba: Floats | None  # (rows, classes) or (rows, labels)
    weight: Floats
    features: pl.DataFrame  # Float64, String and Datetime columns, and files as in `media.py`; may have none
    group: Integers | None = None
    identity: Integers | None = None  # equal where two rows have the same id
    origin: Integers | None = None  # each row's place in the table as it was read
    chain: Integers | None = None  # where rows are tokens: their order and their sentences, as in `sentences.py`

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def inputs(self) -> pl.DataFrame:
        """What a model is shown: the features, and the chain if there is one."""
        return self.features if self.chain is None else pl.DataFrame([*self.features, pl.Series(CHAIN, self.chain)])

    def take(self, rows: Booleans | Integers | slice) -> Rows:
        index = np.flatnonzero(rows) if isinstance(rows, np.ndarray) and rows.dtype == bool else rows
        arrays = {name: array[index] for name in _ARRAYS if (array := getattr(self, name)) is not None}
        return replace(self, features=self.features[index] if self.features.width else self.features, **arrays)

    def head(self, count: int) -> Rows:
        """Return a random sample: rows are kept in a shuffled order that depends on their content alone."""
        return self if len(self) <= count else self.take(slice(count))

    def with_features(self, names: Sequence[str]) -> Rows:
        return replace(self, features=self.features[:, list(names)] if names else pl.DataFrame())

    def reweighted(self, factor: Floats) -> Rows:
        return replace(self, weight=self.weight * factor)

    def units(self) -> Integers:
        """Number the independent units from 0: groups if there are any, else rows."""
        return np.arange(len(self)) if self.group is None else np.unique(self.group, return_inverse=True)[1]


_ARRAYS = [field.name for field in fields(Rows) if field.name != "features"]


def join(parts: Sequence[Rows]) -> Rows:
    """Put rows below one another, keeping the optional arrays that all parts have."""
    columns = {name: [getattr(part, name) for part in parts] for name in _ARRAYS}
    arrays = {name: None if any(a is None for a in all_) else np.concatenate(all_) for name, all_ in columns.items()}
    return Rows(features=pl.concat([part.features for part in parts]), **arrays)  # type: ignore[arg-type]
