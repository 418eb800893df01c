"""Everything that is learnt about the columns, from training rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from headway.data.arrays import Floats, Integers
from headway.data.features import is_free_text
from headway.data.media import is_media, medium_of, paths_of
from headway.data.rows import Rows
from headway.data.tasks.base import Task
from headway.systems.encoding import MOST_CATEGORIES, Encoder, varies
from headway.systems.features.bag import Vocabulary, bag_matrix
from headway.systems.features.blocks import Blocks
from headway.systems.features.depths import choose_senses
from headway.systems.features.derived import Pair, choose_pairs, with_pairs
from headway.systems.features.embedded import CHANGES, Backbones, Sense, sensed
from headway.systems.features.scaling import LEVELS, Scaling
from headway.systems.folds import spread_over_folds
from headway.systems.learners.linear import Linear, choose_penalty
from headway.systems.learning import Lesson
from headway.systems.senses.backbones import PLAIN, Backbone

_SAMPLE = 100_000
_BAG_WEIGHT = 3.0  # a text of length 3 wants about the same penalty as standardised numbers do
_READER_FOLDS = 4


@dataclass(frozen=True)
class Featuriser:
    """A `view` is `codes` for trees, `dense`, `sparse`, `frame` for the columns as they are with files as paths, or
    `items` for the same with files and their changes as Headway holds them.

    The sparse view holds the words of free text, and it and the dense one hold embeddings. What a view does not hold,
    a linear reader sums up for it.
    """

    view: str
    columns: list[str]  # those that it reads
    encoder: Encoder
    vocabularies: list[Vocabulary]
    readers: list[list[Linear]]  # for each target, one for each fold
    pairs: list[Pair]
    scaling: Scaling | None = None
    senses: list[Sense] = field(default_factory=list)

    @staticmethod
    def passing(view: str, columns: list[str], senses: Sequence[Sense] = ()) -> Featuriser:
        """One that has learnt nothing: it hands on the columns, or only their embeddings."""
        return Featuriser(view, columns, Encoder((), {}), [], [], [], None, list(senses))

    @property
    def sizes(self) -> list[int]:
        """For the codes view: the number of codes in each column, or 0."""
        return self.encoder.sizes + [0] * sum(folds[0].slopes.shape[1] for folds in self.readers)

    def matrix(self, features: pl.DataFrame, rows: int) -> Any:
        if self.view == "items":
            return features[:, [n for n in features.columns if n.removeprefix(CHANGES) in self.columns]]
        if self.view == "frame":
            paths = (_as_paths(features[name]) for name in self.columns if is_media(features[name]))
            return features[:, self.columns].with_columns(paths)
        bag, vectors = self._wide(features)
        read = self._for_readers(bag, vectors)
        opinions = [np.mean([reader.raw(read) for reader in folds], axis=0) for folds in self.readers]
        return self._finished(self._codes(features, rows, opinions), bag, vectors)

    def _wide(self, features: pl.DataFrame) -> tuple[Any, list[Floats]]:
        return bag_matrix(self.vocabularies, features) if self.vocabularies else None, sensed(self.senses, features)

    def _for_readers(self, bag: Any, vectors: list[Floats]) -> Any:
        if self.view == "codes" and vectors:
            return _beside(np.hstack(vectors), bag)
        return None if self.view == "sparse" else bag

    def _codes(self, features: pl.DataFrame, rows: int, opinions: list[Floats]) -> Floats:
        texts = [vocabulary.column for vocabulary in self.vocabularies]
        own = (
            self.encoder.encode(_expanded(features[:, self.columns], texts, self.pairs))
            if self.columns
            else np.empty((rows, 0))
        )
        return np.hstack([own, *opinions], dtype=np.float32) if opinions else own

    def _finished(self, codes: Floats, bag: Any, vectors: list[Floats]) -> Any:
        if self.view == "codes":
            return codes
        dense = codes if self.scaling is None else self.scaling(codes)
        dense = np.hstack([dense, *vectors], dtype=np.float32) if vectors else dense
        return _beside(dense, bag if self.view == "sparse" else None)


def _beside(dense: Floats, bag: Any) -> Any:
    return dense if bag is None else Blocks(dense, bag * np.float32(_BAG_WEIGHT))


def _as_paths(cells: pl.Series) -> pl.Series:
    return pl.Series(cells.name, [path and str(path) for path in paths_of(cells)], pl.String)


def fit_featuriser(
    task: Task, rows: Rows, units: Integers, view: str, manner: str = "", backbones: Backbones | None = None
) -> tuple[Featuriser, Any]:
    """Return also the training matrix, in which no reader has seen the row that it speaks of.

    `manner` may ask for `pairs` of columns, or for `one scale` for all numbers. Files with no backbone get plain
    features.
    """
    names = [name for name in rows.features.columns if not name.startswith(CHANGES)]
    if view in ("frame", "items"):
        featuriser = Featuriser.passing(view, names)
        return featuriser, featuriser.matrix(rows.features, len(rows))
    sample = rows.features.head(_SAMPLE)
    columns = [name for name in names if varies(sample[name])]
    plain = {name: Backbone(medium, PLAIN) for name in columns if (medium := medium_of(sample[name]))}
    chosen = [(name, backbone) for name, backbone in {**plain, **(backbones or {})}.items() if name in columns]
    senses = [sense for name, backbone in chosen for sense in choose_senses(task, rows, units, name, backbone)]
    most = MOST_CATEGORIES if view == "codes" else LEVELS
    strings = (sample[name] for name in columns if sample[name].dtype == pl.String)
    wordy = [cells for cells in strings if is_free_text(cells) or cells.n_unique() > most]
    vocabularies = [found for cells in wordy if (found := Vocabulary.fit(rows.features[cells.name])).tokens]
    pairs, texts = choose_pairs(task, rows) if manner == "pairs" else [], [found.column for found in vocabularies]
    expanded = _expanded(sample[:, columns], texts, pairs) if columns else pl.DataFrame()
    featuriser = Featuriser(view, columns, Encoder.fit(expanded), vocabularies, [], pairs, None, senses)

    (bag, vectors), opinions = featuriser._wide(rows.features), []
    read = featuriser._for_readers(bag, vectors)
    if read is not None and (fold := spread_over_folds(units, _READER_FOLDS)).max() > 0:
        for target in task.targets(rows.labels):
            lesson = Lesson(read, [], target, rows.weight, fold)
            if all(len(learn) for learn, _ in lesson.splits()):
                readers = choose_penalty(lesson)[2]
                featuriser.readers.append(readers)
                opinions.append(lesson.held_out([reader.raw for reader in readers]))
    codes = featuriser._codes(rows.features, len(rows), opinions)
    if view != "codes":
        featuriser = replace(featuriser, scaling=Scaling.fit(codes[:_SAMPLE], featuriser.sizes, manner == "one scale"))
    return featuriser, featuriser._finished(codes, bag, vectors)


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
