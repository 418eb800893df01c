"""From files or frames to `Predictions`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from headway.data.answers import read_answers
from headway.data.arrays import Booleans, Floats, Integers
from headway.data.bookkeeping import derived_columns, row_naming
from headway.data.errors import InputError, counted, listing
from headway.data.features import typed
from headway.data.numbers import as_text
from headway.data.ordering import in_content_order
from headway.data.predictions import Predictions
from headway.data.roles import Choices, Roles, assign_roles
from headway.data.rows import Rows, join
from headway.data.sources import Sources, read_sources
from headway.data.splits import SPLITS
from headway.data.table import Table

_SAMPLE = 2000


def load_predictions(sources: Any, choices: Choices) -> Predictions:
    """Read a path or frame, a list of them, or a mapping from split to one."""
    read = read_sources(sources, choices)
    roles = assign_roles(read.table.frame.columns, choices, read.table.name)
    _check_complete(read, roles)
    table, splits = read.table, read.splits
    answers = read_answers(table, roles, splits, choices)
    notes = [*table.notes, *answers.notes]

    weight = _weights(table, roles.weight, answers.labelled)
    counts = answers.labelled & (weight > 0)
    if not counts.any():
        raise InputError(f"{table.name}: no row has a label{' and a weight above 0' if roles.weight else ''}.")
    if not answers.labelled.all():
        first = table.place(int(answers.labelled.argmin()))
        notes.append(f"Left out {counted(int((~answers.labelled).sum()), 'row')} with no label ({first} is the first).")

    features, ignored = _features(read, roles, notes)
    everything = Rows(
        answers.labels, answers.prediction, answers.proba, weight, features,
        _groups(table, roles.group, counts), _identities(table, roles.id, splits), np.arange(len(splits)),
    )  # fmt: skip
    places = _places(table, roles.id)
    del read, table  # frees the text of a large file
    parts = {SPLITS[s]: _with_whole_proba(everything.take(counts & (splits == s))) for s in np.unique(splits[counts])}
    del everything, features

    # Columns are judged on samples that must not depend on the order of rows, nor on the test rows.
    judged = [rows for split, rows in parts.items() if split != "test" or len(parts) == 1]
    sample = join([in_content_order(rows, limit=_SAMPLE) for rows in judged])
    ignored |= derived_columns(answers.task, sample)
    kept = [name for name in sample.features.columns if name not in ignored]
    for split, rows in parts.items():
        parts[split] = in_content_order(rows.with_features(kept))
    return Predictions(answers.task, parts, {**roles.taken(), "feature": kept}, ignored, places, tuple(notes))


def _check_complete(read: Sources, roles: Roles) -> None:
    needed = [roles.label, roles.group, roles.weight]
    for name, columns in zip(read.table.sources, read.columns, strict=True):
        if missing := [column for column in needed if column and column not in columns]:
            raise InputError(f"{name} lacks {listing(missing)}, which the other files have. Add it, or rename it.")


def _places(table: Table, id_column: str | None) -> pl.DataFrame:
    files = pl.Series(table.sources).gather(table.source)
    places = {"file": files} if len(table.sources) > 1 else {}
    places[table.units[0]] = pl.Series(table.position)
    return pl.DataFrame(({"id": as_text(table.frame[id_column])} if id_column else {}) | places)


def _weights(table: Table, column: str | None, labelled: Booleans) -> Floats:
    if column is None:
        return np.ones(len(labelled))
    weight = table.numbers(column)
    table.refuse(labelled & ~(weight >= 0), column, "is not a weight. Weights are numbers, 0 or more.")
    largest = weight[labelled].max(initial=0)
    return weight / (largest or 1)


def _groups(table: Table, column: str | None, counts: Booleans) -> Integers | None:
    if column is None:
        return None
    cells = as_text(table.frame[column])
    table.refuse(counts & cells.is_null().to_numpy(), column, "names no group. Give every row one.")
    return cells.hash().to_numpy()


def _identities(table: Table, column: str | None, splits: Integers) -> Integers | None:
    """Ids that start afresh in each split say nothing about which rows are the same."""
    if column is None or table.frame[column].has_nulls():
        return None
    cells = as_text(table.frame[column])
    counts = cells.str.extract(r"(\d+)\D*$").cast(pl.Float64, strict=False).to_numpy()
    afresh = sum(np.ptp(part := counts[splits == split]) < len(part) for split in np.unique(splits))
    return None if afresh > 1 else cells.hash().to_numpy()


def _features(read: Sources, roles: Roles, notes: list[str]) -> tuple[pl.DataFrame, dict[str, str]]:
    taken = {column for columns in roles.taken().values() for column in columns}
    ignored = dict.fromkeys(roles.ignored, "named by --ignore")
    lacking = _lacking(read)
    features = []
    for name in sorted(set(read.table.frame.columns) - taken - set(ignored), key=lambda n: (n.casefold(), n)):
        cells, note = typed(read.table.frame[name])
        if reason := lacking.get(name) or row_naming(cells, read.splits):
            ignored[name] = reason
        else:
            features.append(cells)
            notes.extend(filter(None, [note]))
    return pl.DataFrame(features), ignored


def _lacking(read: Sources) -> Mapping[str, str]:
    """Return the columns that a file of train, train-dev or dev rows does not have at all."""
    lacking: dict[str, str] = {}
    everywhere = read.table.frame.columns
    for source, columns in enumerate(read.columns):
        if (read.splits[read.table.source == source] <= SPLITS.index("dev")).any():
            lacking |= {name: f"not in {read.table.sources[source]}" for name in everywhere if name not in columns}
    return lacking


def _with_whole_proba(rows: Rows) -> Rows:
    return replace(rows, proba=None) if rows.proba is not None and np.isnan(rows.proba).any() else rows
