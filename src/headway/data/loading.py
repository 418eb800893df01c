"""From files or frames to `Predictions`, or to a `Dataset`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from headway.data.answers import read_answers, read_labels
from headway.data.answers.result import Answers
from headway.data.arrays import Booleans, Floats, Integers
from headway.data.bookkeeping import A_ROW_NUMBER, AN_ID, derived_columns, row_naming
from headway.data.dataset import Dataset, Layout
from headway.data.errors import InputError, counted, listing, shorten
from headway.data.features import DECIMAL_COMMA, kind_of, typed
from headway.data.folders import FILE
from headway.data.header import key
from headway.data.keys import groups_of, identities_of, weights_of
from headway.data.media import is_media
from headway.data.numbers import as_text, has_decimal_commas, to_numbers
from headway.data.ordering import in_content_order
from headway.data.paths import files_are_there, named_medium, read_media, whole_media
from headway.data.predictions import Predictions
from headway.data.roles import Choices, Roles, assign_data_roles, assign_roles
from headway.data.rows import Rows, join
from headway.data.sentences import WORD
from headway.data.sources import Sources, read_sources
from headway.data.splits import SPLITS
from headway.data.table import Table
from headway.data.tokens import no_inputs

ANSWERS = ("label", "prediction")  # the last columns of CoNLL
_SAMPLE = 2000
MOST_FILES = 200_000  # that are read for a table of predictions


def load_predictions(sources: Any, choices: Choices) -> Predictions:
    """Read a path or frame, a list of them, or a mapping from split to one."""
    return predictions_of(read_sources(sources, choices, ANSWERS))[0]


def predictions_of(read: Sources) -> tuple[Predictions, Roles, Answers]:
    words = [WORD] if read.tokens else []
    roles = assign_roles(read.table.frame.columns, read.choices, read.table.name)
    _check_complete(read, roles)
    table, splits = read.table, read.splits
    answers = read_answers(table, roles, splits, read.choices)
    everything, counts, ignored, notes = _rows(read, roles, answers)
    places, others, declared = _places(table, roles.id), _others(read, roles, ignored, everything), read.declared
    taken = _taken(read, roles)
    del read, table  # frees the text of a large file
    parts = {SPLITS[s]: _with_whole_proba(everything.take(counts & (splits == s))) for s in np.unique(splits[counts])}
    del everything

    # Columns are judged on samples that must not depend on the order of rows, nor on the test rows.
    judged = [rows for split, rows in parts.items() if split != "test" or len(parts) == 1]
    sample = join([in_content_order(rows, limit=_SAMPLE) for rows in judged])
    ignored |= derived_columns(answers.task, replace(sample, features=sample.features.drop(words, strict=False)))
    kept = [name for name in sample.features.columns if name not in ignored]
    for split, rows in parts.items():
        parts[split] = in_content_order(rows.with_features(kept))
    taken["feature"] = kept
    return Predictions(answers.task, parts, taken, ignored, places, tuple(notes), *others, declared), roles, answers


def load_dataset(sources: Any, choices: Choices) -> tuple[Dataset, Table]:
    """Read labelled rows, which need no split yet. Return also the table, which `Rows.origin` indexes."""
    read = read_sources(sources, choices, ["label"], blanks=True)
    table, choices = read.table, read.choices
    roles = assign_data_roles(table.frame.columns, choices, table.name)
    _check_complete(read, roles)
    answers = read_labels(table, roles, read.splits, choices)
    fold_column, fold = _folds(table, roles)
    barred = {fold_column: "numbers the folds"} if fold_column else {}
    rows, counts, ignored, notes = _rows(read, roles, answers, barred, to_learn=True)
    kinds = {cells.name: kind_of(table.frame.get_column(cells.name, default=cells), cells) for cells in rows.features}
    commas = [c.name for c in table.as_typed if kinds.get(c.name) == "number" and has_decimal_commas(c)]
    kinds |= dict.fromkeys(commas, DECIMAL_COMMA)
    layout = Layout({**_taken(read, roles), "feature": list(kinds)}, ignored, kinds, tuple(notes))
    others = _others(read, roles, ignored, rows)
    whole = Dataset(answers.task, replace(rows, proba=None), read.splits, fold, *others, _places(table, None), layout)
    return whole.take(counts), table


def _rows(
    read: Sources, roles: Roles, answers: Answers, barred: Mapping[str, str] = {}, to_learn: bool = False
) -> tuple[Rows, Booleans, dict[str, str], list[str]]:
    """Return every row, which of them count, the columns that are no features, and notes."""
    table, splits, tokens = read.table, read.splits, read.tokens
    notes = [*table.notes, *answers.notes]
    if tokens and roles.label:
        tokens.check_tagged(table, answers.labelled, roles.label)
    weight = weights_of(table, roles.weight, answers.labelled)
    weight = weight / (weight[answers.labelled].max(initial=0) or 1)
    counts = answers.labelled & (weight > 0)
    if not counts.any():
        raise InputError(f"{table.name}: no row has a label{' and a weight above 0' if roles.weight else ''}.")
    if read.sample is not None:
        counts &= read.sample.drawn | _needed_anyway(read, answers, counts & read.sample.drawn)
    elif not answers.labelled.all():
        notes.append(unlabelled_note(int((~answers.labelled).sum()), table.place(int(answers.labelled.argmin()))))

    features, ignored = _features(read, roles, barred, notes, to_learn)
    everything = Rows(
        answers.labels, answers.prediction, answers.proba, weight, features,
        tokens.index if tokens and not roles.group else groups_of(table, roles.group, counts),
        identities_of(table, roles.id, splits, _thinning(read)),
        np.arange(len(splits)), tokens.chain if tokens else None,
    )  # fmt: skip
    return everything, counts, ignored, notes


def unlabelled_note(count: int, first: str) -> str:
    return f"Left out {counted(count, 'row')} with no label ({first} is the first)."


def _needed_anyway(read: Sources, answers: Answers, drawn: Booleans) -> Booleans:
    """Mark the splits whose drawn rows all have one label. Most metrics need another, however rare it is."""
    kinds = {split: answers.labels[drawn & (read.splits == split)] for split in np.unique(read.splits)}
    return np.isin(read.splits, [split for split, labels in kinds.items() if (labels == labels[:1]).all()])


def _thinning(read: Sources) -> Floats:
    """For each split, how many rows of the sources one of the table's stands for."""
    return np.ones(len(SPLITS)) if read.sample is None else 1 / read.sample.shares


def _taken(read: Sources, roles: Roles) -> dict[str, list[str]]:
    return roles.taken() | ({"sentence": [read.tokens.sentence]} if read.tokens else {})


def _folds(table: Table, roles: Roles) -> tuple[str | None, Integers]:
    """Beside a split column, one called `fold` with a few whole numbers is what `headway split` writes."""
    column = next((name for name in table.frame.columns if roles.split and key(name) == "fold"), None)
    if column is not None and column not in roles.ignored and column not in roles.taken()["label"]:
        numbers = to_numbers(table.frame[column])
        if numbers.count() == table.frame[column].count() and numbers.drop_nulls().is_in(np.arange(21.0)).all():
            return column, numbers.fill_null(-1).cast(pl.Int64).to_numpy()
    return None, np.full(table.frame.height, -1)


def _others(read: Sources, roles: Roles, ignored: Mapping[str, str], rows: Rows) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the columns that name rows, and those that the user set aside."""
    columns = [roles.id, *(name for name, reason in ignored.items() if reason in (AN_ID, A_ROW_NUMBER))]
    columns += [cells.name for cells in rows.features if is_media(cells)]
    table, written = read.table, read.table.written()
    aside = {name: typed(table.frame[name])[0] for name in (roles.group, *roles.ignored) if name}
    aside |= {read.tokens.sentence: as_text(written[read.tokens.sentence])} if read.tokens else {}
    names = pl.DataFrame([as_text(written[name]) for name in columns if name])
    return names, pl.DataFrame(list(aside.values()))


def _check_complete(read: Sources, roles: Roles) -> None:
    needed = [
        roles.label,
        roles.group,
        roles.weight,
        *([read.tokens.sentence, read.tokens.word] if read.tokens else []),
    ]
    for name, columns in zip(read.table.sources, read.columns, strict=True):
        if missing := [column for column in needed if column and column not in columns]:
            raise InputError(f"{name} lacks {listing(missing)}, which the other files have. Add it, or rename it.")


def _places(table: Table, id_column: str | None) -> pl.DataFrame:
    files = pl.Series(table.sources).gather(table.source)
    places = {"file": files} if len(table.sources) > 1 else {}
    places["number" if table.is_folder else table.units[0]] = pl.Series(table.position)
    return pl.DataFrame(({"id": as_text(table.frame[id_column])} if id_column else {}) | places)


def _features(
    read: Sources, roles: Roles, barred: Mapping[str, str], notes: list[str], to_learn: bool
) -> tuple[pl.DataFrame, dict[str, str]]:
    taken = {column for columns in _taken(read, roles).values() for column in columns}
    ignored = dict.fromkeys(roles.ignored, "named by --ignore") | dict(barred)
    lacking = _lacking(read)
    features = []
    if read.tokens:
        features, taken = read.tokens.words(read.table), taken | {read.tokens.word or WORD}
        ignored = {name: reason for name, reason in no_inputs(read.table).items() if name not in taken} | ignored
    for name in sorted(set(read.table.frame.columns) - taken - set(ignored), key=lambda n: (n.casefold(), n)):
        cells, note = typed(read.table.frame[name])
        if not (read.tokens or name in lacking) and (medium := named_medium(cells)):
            cells, note = _files(read, name, medium, to_learn)
        if reason := lacking.get(name) or (None if is_media(cells) else _naming(read, cells)):
            ignored[name], note = reason, note if named_medium(cells) else None
        else:
            features.append(cells)
        notes.extend(filter(None, [note]))
    return pl.DataFrame(features), ignored


def _files(read: Sources, column: str, medium: str, to_learn: bool) -> tuple[pl.Series, str | None]:
    """Return the files if they are there, or else their names; and a note."""
    table, names = read.table, read.table.frame[column]
    if not files_are_there(table, column):
        first, folder = shorten(names.drop_nulls()[0], 100), table.folders[0]
        return (
            names,
            f'{column} names {medium} files, but "{first}" and the rest are not in {folder}.' if to_learn else None,
        )
    if to_learn:
        return whole_media(table, column, medium), None
    if read.sample is not None:
        return names, f"The files in {column} were not read, as the table is too large."
    if len(names) > MOST_FILES:
        return names, f"The files in {column} were not read, as there are over {MOST_FILES:,}."
    cells, faults = read_media(table, column, medium)
    return cells, faults and f"{faults} Such cells count as empty."


def _naming(read: Sources, cells: pl.Series) -> str | None:
    """The path of a file may well hold its class."""
    is_path = (read.table.is_folder and cells.name == FILE) or (
        named_medium(cells) and (cells.n_unique() > cells.count() / 5 or cells.str.contains(r"[/\\]").any())
    )
    return (
        AN_ID
        if is_path
        else row_naming(cells, read.splits, float(_thinning(read)[read.splits].mean()) if read.sample else 1.0)
    )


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
