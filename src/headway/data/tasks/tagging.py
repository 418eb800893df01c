"""One tag for each token of a sentence. A row is a token, and its sentence is its group."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl

from headway.data.arrays import Integers
from headway.data.errors import counted
from headway.data.rows import Rows
from headway.data.sentences import WORD, Sentences
from headway.data.spans import OTHER_ENDS, OUTSIDE, Scheme, Spans
from headway.data.tasks.base import Cells, Mistakes
from headway.data.tasks.classification import Classification

_OF_SPANS = ("span_f1", "span_precision", "span_recall")
UNSEEN, LENGTH, SHAPE, ENTITY_TYPE = "unseen_word", "sentence_length", "word_shape", "entity_type"
_SHAPES = {  # the first that fits
    "lower": r"^\p{Ll}+$",
    "capitalised": r"^\p{Lu}\p{Ll}*$",
    "upper": r"^\p{Lu}+$",
    "letters": r"^\p{L}+$",
    "number": r"^\W*\d[\d\W]*$",
    "punctuation": r"^[\W_]+$",
}


@dataclass(frozen=True)
class Tagging(Classification):
    chunked: bool = False  # the tags mark spans

    name: ClassVar[str] = "tagging"
    row_name: ClassVar[str] = "token"
    has_sentences: ClassVar[bool] = True

    @property
    def metrics(self) -> tuple[str, ...]:
        return (*(_OF_SPANS if self.chunked else ()), *super().metrics)

    @property
    def headline_metrics(self) -> tuple[str, ...]:
        return (*(_OF_SPANS if self.chunked else ()), "error")

    def metric_named(self, name: str) -> str:
        """Among chunk tags, F1 is that of spans."""
        return f"span_{name}" if f"span_{name}" in self.metrics else name.removeprefix("token_")

    @property
    def scheme(self) -> Scheme:
        return Scheme.of(self.classes)

    def describe(self) -> str:
        spans = f" that mark spans of {counted(len(self.scheme.types), 'type')}" if self.chunked else ""
        return f"tagging, {counted(len(self.classes), 'tag')}{spans}"

    def traits(self, rows: Rows, train: Rows | None) -> pl.DataFrame:
        """In train itself, a word is unseen if no other sentence has it."""
        sentences = Sentences.of(rows.chain)
        traits = [pl.Series(LENGTH, sentences.lengths[sentences.index], pl.Float64)]
        if WORD in rows.features:
            words = rows.features[WORD]
            traits.append(_shapes(words))
            if train is rows:
                frame = pl.DataFrame({WORD: words, "sentence": sentences.index})
                known = frame.select(
                    pl.col("sentence").min().over(WORD) < pl.col("sentence").max().over(WORD)
                ).to_series()
            elif train is not None:
                known = words.is_in(train.features[WORD].unique().implode())
            traits += [] if train is None else [pl.Series(UNSEEN, ["yes", "no"]).gather(known.cast(pl.UInt8))]
        return pl.DataFrame([*rows.features.drop([cells.name for cells in traits], strict=False), *traits])

    def standing_traits(self, rows: Rows) -> pl.DataFrame:
        traits = [rows.features[name] for name in (UNSEEN, LENGTH) if name in rows.features]
        if self.chunked:
            traits.append(pl.Series(ENTITY_TYPE, [*self.scheme.types, None]).gather(self.scheme.kind[rows.labels]))
        return pl.DataFrame(traits)

    def spans(self, tags: Integers, sentences: Sentences) -> Spans:
        return self.scheme.spans(tags[sentences.order], sentences.opens)

    def span_cells(self, rows: Rows) -> Cells:
        """One cell for each true span, and one for each false alarm. The class after the types is no span."""
        sentences, none = Sentences.of(rows.chain), len(self.scheme.types)
        true, guessed = (self.spans(tags, sentences) for tags in (rows.labels, rows.prediction))
        found, false = true.are_among(guessed), ~guessed.are_among(true)
        first, last = (np.concatenate([getattr(true, end), getattr(guessed, end)[false]]) for end in ("first", "last"))
        # A cell lies with the first wrong token of its span, so that the token carries the blame.
        wrong = np.append(np.flatnonzero((rows.labels != rows.prediction)[sentences.order]), len(rows))
        blamed = wrong[np.searchsorted(wrong, first)]
        return Cells(
            sentences.order[np.where(blamed <= last, blamed, first)],
            np.concatenate([true.kind, np.full(false.sum(), none)]),
            np.concatenate([np.where(found, true.kind, none), guessed.kind[false]]),
            none + 1,
            np.arange(none),
        )

    def mistakes(self, rows: Rows) -> Mistakes:
        """Spans that overlap, true or predicted, are one mistake, named after the first of each."""
        if not self.chunked:
            return super().mistakes(rows)
        sentences, types = Sentences.of(rows.chain), self.scheme.types
        true, guessed = (self.spans(tags, sentences) for tags in (rows.labels, rows.prediction))
        goes_on = np.zeros(len(rows), dtype=int)
        for spans in (true, guessed):
            goes_on[spans.first] += 1
            goes_on[spans.last] -= 1
        opens = np.append(True, goes_on.cumsum()[:-1] == 0)
        stretch, wrong = opens.cumsum() - 1, np.zeros(opens.sum(), dtype=bool)
        truth, guess = np.full((2, len(wrong)), len(types))
        for kinds, spans, others in ((truth, true, guessed), (guess, guessed, true)):
            wrong[stretch[spans.first[~spans.are_among(others)]]] = True
            own, first = np.unique(stretch[spans.first], return_index=True)
            kinds[own] = spans.kind[first]
        guess, names = np.where(truth == guess, len(types) + 1, guess), (*types, OUTSIDE, OTHER_ENDS)
        of_label = sentences.by_row(np.where(wrong, wrong.cumsum() - 1, -1)[stretch])
        return Mistakes(sentences.order[opens][wrong], truth[wrong], guess[wrong], names, of_label)

    def scored_cells(self, rows: Rows) -> tuple[Cells, tuple[str, ...]]:
        return (self.span_cells(rows), self.scheme.types) if self.chunked else super().scored_cells(rows)


def _shapes(words: pl.Series) -> pl.Series:
    distinct = words.unique()
    fits = [pl.when(distinct.str.contains(pattern)).then(pl.lit(name)) for name, pattern in _SHAPES.items()]
    shapes = pl.select(pl.coalesce(*fits, pl.lit("mixed"))).to_series()
    return words.replace_strict(distinct, shapes, return_dtype=pl.String).alias(SHAPE)
