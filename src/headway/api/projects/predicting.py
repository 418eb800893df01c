"""Answering new rows with a saved model."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from headway.api.output import check_table_output, ending, write_table
from headway.api.projects import tag_files
from headway.api.projects.workspace import Workspace
from headway.data.errors import InputError, counted, listing
from headway.data.features import DECIMAL_COMMA, typed_as
from headway.data.files import read_table
from headway.data.folders import FILE
from headway.data.header import key
from headway.data.media import ENDINGS, TEXT
from headway.data.numbers import as_text, is_missing
from headway.data.paths import named_medium, whole_media
from headway.data.sentences import WORD
from headway.data.table import Table
from headway.data.tokens import Tokens
from headway.data.untagged import read_untagged
from headway.store.records import Run
from headway.systems.saving import from_bytes
from headway.systems.system import System


def load_system(work: Workspace, run: Run) -> System:
    return from_bytes(work.store.model(run), work.consent.vet)


def predict_rows(
    work: Workspace, run: Run, source: Any, out: str | os.PathLike[str] | None, encoding: str | None
) -> pl.DataFrame:
    """Return the input's rows with the columns of answers, having written them to `out`."""
    path, as_tags = None, out is not None and run.task.has_sentences and ending(Path(out)) in tag_files.ENDINGS
    if out is not None:
        path = (
            tag_files.check_tag_output(work, out, source) if as_tags else check_table_output(out, "prediction", source)
        )
    system = load_system(work, run)
    work.progress("Reading the rows")
    known, tokens = set(map(key, system.kinds)), None
    if system.task.has_sentences:
        sentence = work.tables[run.table].layout.roles["sentence"][0]
        table, tokens = read_untagged(source, system.task.class_names, system.columns, sentence, encoding)
    else:
        commas = DECIMAL_COMMA in system.kinds.values()
        table = read_table(source, lambda cell: key(cell) in known, encoding, every_row=True, decimal_comma=commas)
    work.notes += table.notes
    frame = _answered(work, run, system, table, tokens)
    if path is not None:
        work.progress("Writing the predictions")
        if as_tags and tokens:
            tag_files.write_tags(work, path, table, tokens, frame["prediction"], encoding)
        else:
            work.notes += write_table(frame, path)
    return frame


def _answered(work: Workspace, run: Run, system: System, table: Table, tokens: Tokens | None) -> pl.DataFrame:
    words, chain = (tokens.words(table), tokens.chain) if tokens else ([], None)
    names = _matched([name for name in system.columns if not (words and name == WORD)], table, run, system.kinds)
    features = pl.DataFrame(
        [*words, *(_read(work, table, found, system.kinds[name]).alias(name) for name, found in names.items())]
    )
    work.progress(f"Predicting {counted(table.frame.height, system.task.row_name)}")
    try:
        answers = system.task.output_columns(system.answer_unlabelled(features, table.frame.height, chain))
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"The model of {run.name} failed: {error}. Train it again: headway fit --run {run.name}."
        ) from error
    gone = {f"proba_{name}" for name in work.tables[run.table].absent}  # classes that only other tables have
    answers = [cells for cells in answers if cells.name not in gone]
    frame = table.written([found for name, found in names.items() if system.kinds[name].startswith("number")])
    if replaced := [name for name in frame.columns if key(name) in {key(cells.name) for cells in answers}]:
        work.note(f"The input's own {listing(replaced)} was replaced.")
    return frame.drop(replaced).with_columns(answers)


def _matched(needed: list[str], table: Table, run: Run, kinds: Mapping[str, str]) -> dict[str, str]:
    by_key = {key(name): name for name in table.frame.columns}
    found = {name: name if name in table.frame else by_key.get(key(name)) for name in needed}
    if table.is_folder:  # which has no names for its columns
        is_text = TEXT in table.frame
        alike = [name for name in needed if kinds[name] == (TEXT if is_text else named_medium(table.frame[FILE]))]
        found |= dict.fromkeys(alike if len(alike) == 1 else (), TEXT if is_text else FILE)
    if missing := [name for name, column in found.items() if column is None]:
        raise InputError(
            f"{table.name} lacks {listing(missing, 8)}, which {run.name} was trained on. "
            f"Add {'it' if len(missing) == 1 else 'them'}, with empty cells where the value is unknown."
        )
    return {name: column for name, column in found.items() if column}


def _read(work: Workspace, table: Table, column: str, kind: str) -> pl.Series:
    """A few cells that do not fit count as missing, as they did in training. Many are another kind of column."""
    raw = table.frame[column]
    if kind in ENDINGS:
        return whole_media(replace(table, frame=table.frame.with_columns(as_text(raw))), column, kind)
    cells = typed_as(raw, kind)
    if cells.null_count() > raw.null_count() and not raw.dtype.is_numeric():
        odd = (cells.is_null() & ~is_missing(raw)).to_numpy()
        noun = kind.partition(" ")[0]
        if odd.sum() > 0.5 * len(odd):
            table.refuse(odd, column, f"is not a {noun}, as the training rows' cells were.")
        if odd.any():
            work.note(
                f"{counted(int(odd.sum()), 'cell')} in {column} held no {noun} and counted as missing "
                f"({table.place(int(odd.argmax()))} is the first)."
            )
    return cells
