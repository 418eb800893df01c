"""Answering new rows with a saved model."""

from typing import Any

import polars as pl

from headway.api.projects.workspace import Workspace
from headway.data.errors import InputError, counted, listing
from headway.data.features import DECIMAL_COMMA, typed_as
from headway.data.files import read_table
from headway.data.header import key
from headway.data.numbers import is_missing
from headway.data.table import Table
from headway.store.records import Run
from headway.systems.saving import from_bytes
from headway.systems.system import System


def load_system(work: Workspace, run: Run) -> System:
    return from_bytes(work.store.model(run), work.consent.vet)


def predict_rows(work: Workspace, run: Run, source: Any, encoding: str | None) -> tuple[pl.DataFrame, list[pl.Series]]:
    """Return the input's rows, and the columns of answers."""
    system = load_system(work, run)
    work.progress("Reading the rows")
    known = set(map(key, system.kinds))
    table = read_table(
        source,
        lambda cell: key(cell) in known,
        encoding,
        every_row=True,
        decimal_comma=DECIMAL_COMMA in system.kinds.values(),
    )
    work.notes += table.notes
    names = _matched(system.columns, table, run)
    features = pl.DataFrame(
        [_read(work, table, found, system.kinds[name]).alias(name) for name, found in names.items()]
    )
    work.progress(f"Predicting {counted(table.frame.height, 'row')}")
    try:
        answers = system.task.output_columns(system.answer_unlabelled(features, table.frame.height))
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
    return frame.drop(replaced), answers


def _matched(needed: list[str], table: Table, run: Run) -> dict[str, str]:
    by_key = {key(name): name for name in table.frame.columns}
    found = {name: name if name in table.frame else by_key.get(key(name)) for name in needed}
    if missing := [name for name, column in found.items() if column is None]:
        raise InputError(
            f"{table.name} lacks {listing(missing, 8)}, which {run.name} was trained on. "
            f"Add {'it' if len(missing) == 1 else 'them'}, with empty cells where the value is unknown."
        )
    return {name: column for name, column in found.items() if column}


def _read(work: Workspace, table: Table, column: str, kind: str) -> pl.Series:
    """A few cells that do not fit count as missing, as they did in training. Many are another kind of column."""
    raw = table.frame[column]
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
