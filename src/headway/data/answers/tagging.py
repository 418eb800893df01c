"""A tag for each token: classes, which may mark spans."""

from dataclasses import replace

import numpy as np
import polars as pl

from headway.data.answers.classification import read_class_labels, read_classification
from headway.data.answers.result import Answers
from headway.data.arrays import Integers
from headway.data.errors import InputError, listing
from headway.data.limits import MOST_TAGS
from headway.data.numbers import as_text
from headway.data.roles import Roles
from headway.data.spans import OUTSIDE, Scheme, are_chunk_tags
from headway.data.table import Table
from headway.data.tasks.tagging import Tagging


def read_tagging(table: Table, roles: Roles, splits: Integers, positive: str | None) -> Answers:
    answers = _as_tags(read_classification(_without_blind_files(table, roles), roles, splits, None), table)
    scheme = Scheme.of(answers.task.class_names)
    true, guessed = (
        {scheme.types[kind] for kind in np.unique(scheme.kind[tags[answers.labelled]]) if kind >= 0}
        for tags in (answers.labels, answers.prediction)
    )
    if table.is_conll and true and guessed and true.isdisjoint(guessed):  # chunks, and then entities
        raise InputError(
            f"{table.name}: the labels mark {listing(sorted(true))}, but the predictions {listing(sorted(guessed))}. "
            "The last two columns must be the label and the prediction. To train a tagger, use headway fit."
        )
    return answers


def read_tag_labels(table: Table, roles: Roles, positive: str | None) -> Answers:
    answers = read_class_labels(_without_blind_files(table, roles), roles, None)
    if (count := len(answers.task.class_names)) > MOST_TAGS:
        raise InputError(
            f"{table.name}: {roles.label} has {count:,} different tags, past the limit of {MOST_TAGS}. Check --label."
        )
    return _as_tags(answers, table)


def _without_blind_files(table: Table, roles: Roles) -> Table:
    """A file whose every tag is `_` has had them taken out."""
    assert roles.label is not None
    tags = as_text(table.frame[roles.label])
    blind = np.bincount(table.source, (tags != "_").fill_null(True).to_numpy())[table.source] == 0
    return replace(table, frame=table.frame.with_columns(tags.set(pl.Series(blind), None))) if blind.any() else table


def _as_tags(answers: Answers, table: Table) -> Answers:
    names = answers.task.class_names
    counts = np.bincount(answers.labels[answers.labelled], minlength=len(names))
    task, notes = Tagging(names, chunked=are_chunk_tags(names, counts)), answers.notes
    strays = [code for code in np.flatnonzero(task.scheme.kind < 0) if task.chunked and names[code] != OUTSIDE]
    if (odd := np.isin(answers.labels, strays) | np.isin(answers.prediction, strays)).any():
        quoted = listing(f'"{names[code]}"' for code in strays)
        notes += (f"Beside chunk tags, {quoted} marks no span ({table.place(int(odd.argmax()))} is the first).",)
    return replace(answers, task=task, notes=notes)
