"""Answering new rows with a saved model."""

import os
from pathlib import Path
from typing import Any

import polars as pl

from headway.api.output import check_table_output, ending, write_table
from headway.api.projects import tag_files
from headway.api.projects.new_rows import features_of, matched, read_new
from headway.api.projects.workspace import Workspace
from headway.data.errors import InputError, counted, listing
from headway.data.header import key
from headway.data.sentences import WORD
from headway.data.table import Table
from headway.data.tokens import Tokens
from headway.data.untagged import read_untagged
from headway.store.records import Run
from headway.systems.features.embedded import embed_ahead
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
    tokens = None
    if system.task.has_sentences:
        sentence = work.tables[run.table].layout.roles["sentence"][0]
        table, tokens = read_untagged(source, system.task.class_names, system.columns, sentence, encoding)
    else:
        table = read_new(source, system.kinds, encoding)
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
    names = matched([name for name in system.columns if not (words and name == WORD)], table, system.kinds, run.name)
    features = pl.DataFrame([*words, *features_of(work, table, names, system.kinds)])
    work.progress(f"Predicting {counted(table.frame.height, system.task.row_name)}")
    try:
        embed_ahead(system.sources, features, work.progress)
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
