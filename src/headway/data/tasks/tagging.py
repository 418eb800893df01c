"""One tag for each token of a sentence. A row is a token, and its sentence is its group."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from headway.data.arrays import Integers
from headway.data.errors import counted
from headway.data.rows import Rows
from headway.data.sentences import Sentences
from headway.data.spans import Scheme, Spans
from headway.data.tasks.base import Cells
from headway.data.tasks.classification import Classification

_OF_SPANS = ("span_f1", "span_precision", "span_recall")


@dataclass(frozen=True)
class Tagging(Classification):
    chunked: bool = False  # the tags mark spans

    name: ClassVar[str] = "tagging"

    @property
    def metrics(self) -> tuple[str, ...]:
        return (*(_OF_SPANS if self.chunked else ()), *super().metrics)

    @property
    def scheme(self) -> Scheme:
        return Scheme.of(self.classes)

    def describe(self) -> str:
        spans = f" that mark spans of {counted(len(self.scheme.types), 'type')}" if self.chunked else ""
        return f"tagging, {counted(len(self.classes), 'tag')}{spans}"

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

    def scored_cells(self, rows: Rows) -> tuple[Cells, tuple[str, ...]]:
        return (self.span_cells(rows), self.scheme.types) if self.chunked else super().scored_cells(rows)
