"""`headway.read_conll`, `headway.span_f1` and `headway.score_tags`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl

from headway.data.arrays import Booleans, Integers
from headway.data.conll import ANNOTATIONS, POSITION, SENTENCE, TAG_NAMES, WORD_NAMES, read_tokens
from headway.data.contents import read_text
from headway.data.distinct import distinct, in_handfuls
from headway.data.errors import InputError, counted, listing
from headway.data.roles import named_column, usual_column
from headway.data.rows import Rows
from headway.data.sentences import Sentences, chain_of
from headway.data.spans import OUTSIDE, are_chunk_tags
from headway.data.table import Table
from headway.data.tasks.tagging import Tagging
from headway.diagnosis.per_class import class_scores
from headway.diagnosis.result import ClassScore
from headway.metrics.catalogue import METRICS
from headway.metrics.estimate import Estimate
from headway.metrics.scorer import Scorer

Tags = Sequence[Sequence[str]]
_NO_HEAD = "is not the number of a word in its sentence, nor 0 for the root."


class Corpus:
    """The sentences of a CoNLL file. `corpus[name]` is any column, as one list for each sentence.

    Attributes:
        table: A row for each token.
    """

    def __init__(self, table: Table) -> None:
        self.table, self._read = table.frame, table
        self._sentences = Sentences.of(chain_of(table.frame[SENTENCE].is_first_distinct().to_numpy()))

    def __len__(self) -> int:
        return len(self._sentences)

    def __repr__(self) -> str:
        sizes = f"{counted(len(self), 'sentence')}, {counted(self.table.height, 'token')}"
        return f"<Corpus of {sizes}: {', '.join(self.table.columns)}>"

    def __getitem__(self, name: str) -> list[list[str]]:
        return self._sentences.lists(self.table[named_column(self.table.columns, name, "corpus[...]", self._read.name)])

    @property
    def words(self) -> list[list[str]]:
        return self._usual(WORD_NAMES)

    @property
    def tags(self) -> list[list[str]]:
        """The last column of CoNLL, and UPOS of CoNLL-U."""
        return self._usual(TAG_NAMES)

    @property
    def heads(self) -> list[list[int]]:
        """Of CoNLL-U: each word's head, counted from 1, with 0 for the root."""
        if not {POSITION, *ANNOTATIONS} <= set(self.table.columns):
            raise InputError(f"{self._read.name} has no heads: they come with CoNLL-U's ten columns.")
        heads = self.table["head"].cast(pl.Int64, strict=False)
        lengths = self._sentences.lengths[self._sentences.index]
        self._read.refuse(~((heads >= 0) & (heads <= pl.Series(lengths))).fill_null(False).to_numpy(), "head", _NO_HEAD)
        return self._sentences.lists(heads)

    def _usual(self, names: Sequence[str]) -> list[list[str]]:
        return self[usual_column(self.table.columns, names, self._read.name) or names[0]]


def read_conll(path: str | os.PathLike[str], encoding: str | None = None) -> Corpus:
    """Read CoNLL or CoNLL-U, gzipped or not. Comments, -DOCSTART-, multiword ranges and empty nodes are no tokens.

    Raises:
        InputError: Naming the line that is malformed.
    """
    return Corpus(read_tokens(read_text(os.fspath(path), encoding), os.fspath(path), ["label"]))


@dataclass(frozen=True)
class TagScores:
    """Each score has a 95% interval by sentence. Those of spans are None where the tags mark none."""

    error: Estimate  # the share of tokens that are wrong
    f1: Estimate | None
    precision: Estimate | None
    recall: Estimate | None
    classes: tuple[ClassScore, ...]  # each type of span, or else each tag


def span_f1(tags: Tags, predictions: Tags) -> float:
    """Return the F1 of whole spans, as conlleval counts them. Each argument has a list of tags for each sentence."""
    task, labels, guesses, opens = _numbered(tags, predictions)
    if not task.chunked and set(task.classes) != {OUTSIDE}:
        raise InputError(
            f"The tags {listing(task.classes)} mark no spans, as B-PER and O do. "
            "For their error, use headway.score_tags."
        )
    true, guessed = (task.scheme.spans(codes, opens) for codes in (labels, guesses))
    return 2 * int(true.are_among(guessed).sum()) / max(len(true.first) + len(guessed.first), 1)


def score_tags(tags: Tags, predictions: Tags) -> TagScores:
    """Score a tagger by token and by span. Each argument has a list of tags for each sentence."""
    task, labels, guesses, opens = _numbered(tags, predictions)
    rows = Rows(labels, guesses, None, np.ones(len(labels)), pl.DataFrame(), opens.cumsum(), chain=chain_of(opens))

    def score(name: str) -> Estimate:
        return METRICS[name].from_loss(Scorer(task, METRICS[name]).loss(rows))

    f1, precision, recall = (score(f"span_{name}") if task.chunked else None for name in ("f1", "precision", "recall"))
    return TagScores(score("error"), f1, precision, recall, class_scores(task, rows))


def _numbered(tags: Tags, predictions: Tags) -> tuple[Tagging, Integers, Integers, Booleans]:
    """Return the task, both sets of tags as its codes, and a mark on the first token of each sentence."""
    if any(isinstance(next(iter(given), None), str) for given in (tags, predictions)):
        raise InputError('Give a list of tags for each sentence, as in [["B-PER", "O"], ["O"]].')
    lengths, theirs = (np.fromiter(map(len, given), np.int64) for given in (tags, predictions))
    if len(lengths) != len(theirs):
        raise InputError(
            f"There are tags for {counted(len(lengths), 'sentence')}, but predictions for {len(theirs):,}."
        )
    if (lengths != theirs).any():
        odd = int((lengths != theirs).argmax())
        raise InputError(
            f"Sentence {odd} has {counted(lengths[odd], 'tag')}, but {counted(theirs[odd], 'prediction')}."
        )
    if not (size := int(lengths.sum())):
        raise InputError("There are no tokens to score.")

    codes, met = distinct(in_handfuls(chain.from_iterable(chain(tags, predictions))))
    labels, guesses = np.split(codes.astype(np.intp), [size])
    names, opens = tuple(map(str, met)), np.zeros(size + 1, dtype=bool)
    opens[lengths.cumsum() - lengths] = True
    # Where the truth has no span at all, the predictions show what kind of tags these are.
    shown = guesses if names[0] == OUTSIDE and not labels.any() else labels
    chunked = are_chunk_tags(names, np.bincount(shown, minlength=len(names)))
    return Tagging(names, chunked=chunked), labels, guesses, opens[:size]
