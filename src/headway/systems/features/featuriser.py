"""Everything that is learnt about the columns, from training rows alone."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from headway.data.arrays import Floats, Integers
from headway.data.features import is_free_text
from headway.data.rows import Rows
from headway.data.tasks.base import Task
from headway.systems.encoding import MOST_CATEGORIES, Encoder
from headway.systems.features.bag import Vocabulary, bag_matrix
from headway.systems.features.derived import Pair, choose_pairs, with_pairs
from headway.systems.features.scaling import LEVELS, Scaling
from headway.systems.learners.linear import Linear, choose_penalty
from headway.systems.learning import Lesson
from headway.systems.quick import spread_over_folds

_SAMPLE = 100_000
_BAG_WEIGHT = 3.0  # a text of length 3 wants about the same penalty as standardised numbers do
_READER_FOLDS = 4


@dataclass(frozen=True)
class Featuriser:
    """A `view` is `codes` for trees, `dense`, `sparse`, or `frame` for the columns as they are.

    The sparse view holds the words of free text. The other two hold what a linear reader makes of them.
    """

    view: str
    columns: list[str]  # those that it reads
    encoder: Encoder
    vocabularies: list[Vocabulary]
    readers: list[list[Linear]]  # for each target, one for each fold
    pairs: list[Pair]
    scaling: Scaling | None = None

    @property
    def sizes(self) -> list[int]:
        """For the codes view: the number of codes in each column, or 0."""
        return self.encoder.sizes + [0] * sum(folds[0].slopes.shape[1] for folds in self.readers)

    def matrix(self, features: pl.DataFrame, rows: int) -> Any:
        if self.view == "frame":
            return features[:, self.columns]
        bag = bag_matrix(self.vocabularies, features) if self.vocabularies else None
        opinions = [np.mean([reader.raw(bag) for reader in folds], axis=0) for folds in self.readers]
        return self._finished(self._codes(features, rows, opinions), bag)

    def _codes(self, features: pl.DataFrame, rows: int, opinions: list[Floats]) -> Floats:
        texts = [vocabulary.column for vocabulary in self.vocabularies]
        own = (
            self.encoder.encode(_expanded(features[:, self.columns], texts, self.pairs))
            if self.columns
            else np.empty((rows, 0))
        )
        return np.hstack([own, *opinions], dtype=np.float32) if opinions else own

    def _finished(self, codes: Floats, bag: Any) -> Any:
        dense = codes if self.scaling is None else self.scaling(codes)
        if self.view != "sparse" or bag is None:
            return dense
        from scipy.sparse import csr_array, hstack

        return hstack([csr_array(dense), bag * np.float32(_BAG_WEIGHT)], format="csr")


def fit_featuriser(task: Task, rows: Rows, units: Integers, view: str, manner: str = "") -> tuple[Featuriser, Any]:
    """Return also the training matrix, in which no reader has seen the row that it speaks of.

    `manner` may ask for `pairs` of columns, or for `one scale` for all numbers.
    """
    if view == "frame":
        return Featuriser(view, rows.features.columns, Encoder((), {}), [], [], []), rows.features
    sample = rows.features.head(_SAMPLE)
    columns = [cells.name for cells in sample if cells.n_unique() > 1]
    most = MOST_CATEGORIES if view == "codes" else LEVELS
    wordy = [
        c for c in sample if c.dtype == pl.String and c.name in columns and (is_free_text(c) or c.n_unique() > most)
    ]
    vocabularies = [found for cells in wordy if (found := Vocabulary.fit(rows.features[cells.name])).tokens]
    pairs, texts = choose_pairs(task, rows) if manner == "pairs" else [], [found.column for found in vocabularies]
    expanded = _expanded(sample[:, columns], texts, pairs) if columns else pl.DataFrame()
    featuriser = Featuriser(view, columns, Encoder.fit(expanded), vocabularies, [], pairs)

    bag, opinions = bag_matrix(vocabularies, rows.features) if vocabularies else None, []
    fold = spread_over_folds(units, _READER_FOLDS) if vocabularies else np.zeros(1, dtype=int)
    if bag is not None and view != "sparse" and fold.max() > 0:
        for target in task.targets(rows.labels):
            lesson = Lesson(bag, [], target, rows.weight, fold)
            if all(len(learn) for learn, _ in lesson.splits()):
                readers = choose_penalty(lesson)[2]
                featuriser.readers.append(readers)
                opinions.append(lesson.held_out([reader.raw for reader in readers]))
    codes = featuriser._codes(rows.features, len(rows), opinions)
    if view != "codes":
        featuriser = replace(featuriser, scaling=Scaling.fit(codes[:_SAMPLE], featuriser.sizes, manner == "one scale"))
    return featuriser, featuriser._finished(codes, bag)


def _expanded(features: pl.DataFrame, texts: list[str], pairs: list[Pair]) -> pl.DataFrame:
    """Add the parts of dates that come round again, and the length of texts. No column read has a tab in its name."""
    features = with_pairs(features, pairs)
    extra = {f"{name}\tlength": features[name].str.len_chars().log1p() for name in texts}
    for cells in features:
        if cells.dtype.is_temporal():
            parts = {"month": cells.dt.month(), "weekday": cells.dt.weekday(), "hour": cells.dt.hour()}
            extra |= {f"{cells.name}\t{part}": values.cast(pl.String) for part, values in parts.items()}
            extra |= {f"{cells.name}\tday": cells.dt.day(), f"{cells.name}\tday of year": cells.dt.ordinal_day()}
            extra[f"{cells.name}\tminute"] = cells.dt.hour().cast(pl.Int32) * 60 + cells.dt.minute()
    return features.with_columns(values.alias(name) for name, values in extra.items()) if extra else features
