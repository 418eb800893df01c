"""Answering new rows with a saved model, a piece at a time."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import pairwise
from operator import add
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from headway.api.output import check_table_output, ending, write_parts
from headway.api.partitions import mapper_on
from headway.api.projects import tag_files
from headway.api.projects.answering import Answered, Answerer, Part
from headway.api.projects.new_rows import Kinds, Misfits, names_one_of, read_new
from headway.api.projects.workspace import Workspace
from headway.data.errors import InputError, counted
from headway.data.files import Raw, votes_of
from headway.data.header import key
from headway.data.numbers import Votes
from headway.data.progress import unsaid
from headway.data.sources import title_of
from headway.data.streaming.cutting import PIECE_CELLS, Cutter
from headway.data.streaming.mapping import Mapper, telling
from headway.data.streaming.pieces import Piece
from headway.data.table import Table
from headway.data.tokens import Tokens
from headway.data.untagged import read_untagged
from headway.store.records import Run
from headway.systems.features.embedded import backbones_of
from headway.systems.saving import from_bytes
from headway.systems.system import System

_PIECE_ROWS = 100_000


def load_system(work: Workspace, run: Run, vet: Callable[[Sequence[str]], None] | None = None) -> System:
    backbones = backbones_of(run.recipe).values() if run.recipe else ()
    return from_bytes(work.store.model(run), vet or work.consent.vet, backbones)


def predict_rows(
    work: Workspace, run: Run, source: Any, out: str | os.PathLike[str] | None,
    encoding: str | None, cluster: str | None, keep: Callable[[pl.DataFrame], None],
) -> None:  # fmt: skip
    """Hand each run of the input's rows, with the columns of answers, to `keep`; and write them all to `out`."""
    path, as_tags = None, out is not None and run.task.has_sentences and ending(Path(out)) in tag_files.ENDINGS
    if out is not None:
        path = (
            tag_files.check_tag_output(work, out, source) if as_tags else check_table_output(out, "prediction", source)
        )
    classes = list[str]()

    def vet(types: Sequence[str]) -> None:
        work.consent.vet(types)
        classes.extend(types)

    system, stored = load_system(work, run, vet), work.tables[run.table]
    answerer = Answerer(system, run.name, stored.absent, unsaid if cluster else work.progress)
    with mapper_on(cluster, here=map, modules=classes) as mapper:
        work.progress("Reading the rows")
        if system.task.has_sentences:
            sentence = stored.layout.roles["sentence"][0]
            table, tokens = read_untagged(source, system.task.class_names, system.columns, sentence, encoding)
            parts, rows = _sentences(system, table, tokens), table.frame.height
        else:
            parts, rows = _pieces(source, system, encoding, mapper)
        doing = f"Predicting {counted(rows, system.task.row_name)}"
        frames = _frames(work, telling(mapper(answerer, parts), len(parts), doing, work.progress), rows, keep)
        if path is not None and as_tags:
            tags = pl.concat([frame["prediction"] for frame in frames])
            tag_files.write_tags(work, path, table, tokens, tags, encoding)
        elif path is not None:
            changes = write_parts(frames, path)
            work.notes += changes
        else:
            deque(frames, maxlen=0)


def _frames(
    work: Workspace, answers: Iterable[Answered], rows: int, keep: Callable[[pl.DataFrame], None]
) -> Iterator[pl.DataFrame]:
    """Take the notes of each piece. There are at most so many `rows`."""
    misfits, seen = Misfits(), 0
    for answered in answers:
        work.notes += [note for note in answered.notes if note not in work.notes]
        if answered.frame is not None:
            misfits.add(answered.misfits, rows)
            seen += answered.frame.height
            keep(answered.frame)
            yield answered.frame
    if not seen:
        raise InputError("The table has no rows of data.")
    work.notes += misfits.add((), seen).notes()


def _pieces(source: Any, system: System, encoding: str | None, mapper: Mapper) -> tuple[list[Part], int]:
    """Return also about how many rows there are."""
    cut = Cutter(names_one_of(system.kinds), encoding, most_rows=_rows_a_piece(system))(source, title_of(None))
    if not (count := len(cut.pieces)):
        read_new(cut.given, system.kinds, encoding)  # which says why there are no rows
    votes = None
    if count > 1 and cut.may_hold_commas and _has_numbers_as_text(cut.head(), system.kinds):
        votes = reduce(add, mapper(_votes, cut.pieces))  # what 1,250 means must not change from piece to piece
    tidy = partial(Raw, separator=cut.separator, is_whole=count == 1, votes=votes)
    ways = [partial(tidy, ends=(number == 0, number == count - 1)) for number in range(count)]
    return [partial(_read, piece, way, system.kinds) for piece, way in zip(cut.pieces, ways, strict=True)], cut.rows


def _has_numbers_as_text(head: Table, kinds: Kinds) -> bool:
    numbers = {key(name) for name, kind in kinds.items() if kind.startswith("number")}
    return any(dtype == pl.String and key(name) in numbers for name, dtype in head.frame.schema.items())


def _votes(piece: Piece) -> Votes:
    return votes_of(piece.plain())


def _read(piece: Piece, raw: Callable[[Table], Raw], kinds: Kinds) -> tuple[Table, None]:
    return read_new(raw(piece.plain()), kinds, None), None


def _sentences(system: System, table: Table, tokens: Tokens) -> list[Part]:
    """A piece ends with a sentence."""
    starts = np.flatnonzero(tokens.opens)
    bounds = [*starts[np.unique(starts // _rows_a_piece(system), return_index=True)[1]], table.frame.height]
    return [partial(_held, table.part(a, b - a), replace(tokens, opens=tokens.opens[a:b])) for a, b in pairwise(bounds)]


def _held(table: Table, tokens: Tokens) -> tuple[Table, Tokens]:
    return table, tokens


def _rows_a_piece(system: System) -> int:
    """There is a column of answers for each class."""
    return min(_PIECE_ROWS, PIECE_CELLS // (len(system.task.label_choices) + 1))
