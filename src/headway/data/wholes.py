"""Sentences as rows of their own, for whatever takes a sentence whole: splitting, matching, and finding copies."""

from dataclasses import replace

import numpy as np
import polars as pl

from headway.data.dataset import Dataset
from headway.data.ordering import sentence_hashes
from headway.data.rows import Rows
from headway.data.sentences import WORD, Sentences


def whole_rows(rows: Rows, sentences: Sentences) -> Rows:
    """A sentence's one feature is its text, and its label is a hash of its tags."""
    tags = (sentence_hashes(sentences, rows.labels) >> np.uint64(12)).astype(np.int64)
    text = pl.DataFrame([sentences.texts(rows.features[WORD])] if WORD in rows.features else [])
    firsts = rows.with_features(()).take(sentences.firsts)
    return Rows(tags, tags, None, firsts.weight, text, firsts.group, origin=firsts.origin)


def whole_dataset(dataset: Dataset, sentences: Sentences) -> Dataset:
    """A sentence that is its own group is then in none."""
    rows, firsts = whole_rows(dataset.rows, sentences), sentences.firsts
    rows = replace(rows, group=None) if rows.units().max() + 1 == len(rows) else rows
    bare = pl.DataFrame()
    return Dataset(dataset.task, rows, dataset.split[firsts], dataset.fold[firsts], bare, bare, bare, dataset.layout)
