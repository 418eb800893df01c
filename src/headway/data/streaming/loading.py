"""From tables of any size to `Predictions`: of every row where they fit, and else of a sample, with a `Stream`."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from headway.data.features import kind_of, typed
from headway.data.files import Raw, read_table
from headway.data.frames import plain_columns
from headway.data.header import key
from headway.data.keys import weights_of
from headway.data.loading import ANSWERS, MOST_FILES, load_predictions, predictions_of
from headway.data.predictions import Predictions
from headway.data.progress import Say
from headway.data.roles import Choices, assign_roles
from headway.data.sources import Sample, Sources, listed, read_sources, split_column, title_of
from headway.data.splits import SPLITS, split_named
from headway.data.streaming.chunks import Manner, Rereader, Stream
from headway.data.streaming.cutting import Cut, Cutter
from headway.data.streaming.mapping import Mapper
from headway.data.streaming.parts import with_parts
from headway.data.streaming.survey import Plan, Survey, survey
from headway.data.table import joined
from headway.data.tasks.tagging import Tagging
from headway.data.tokens import with_tokens

HELD_CELLS = 40_000_000  # a table of more is streamed
_ROOM_FOR_FILES = 5  # times as many, where the rows are few enough for their images or sounds to be read


def load_or_stream(
    sources: Any, choices: Choices, mapper: Mapper, say: Say, remotely: bool = False
) -> tuple[Predictions, Stream | None]:
    """Which it is depends on the table alone. `remotely`, the mapper reads even one that is to be held."""
    given, tokens = with_parts(listed(sources)), choices.task == Tagging.name
    names, cutter = [name for name, _ in given], Cutter(choices.is_key, choices.encoding, ANSWERS, tokens)
    cuts = [cutter(source, title_of(name), index) for index, (name, source) in enumerate(given)]
    if empty := {index for index, cut in enumerate(cuts) if not cut.rows and names.count(names[index]) > 1}:
        others = [pair for index, pair in enumerate(given) if index not in empty]  # one table's parts may be empty
        if {name for name, _ in others} == set(names):
            return load_or_stream(others, choices, mapper, say, remotely)
    cells, rows = sum(cut.rows * cut.width for cut in cuts), sum(cut.rows for cut in cuts)
    fits = cells <= HELD_CELLS * (_ROOM_FOR_FILES if rows <= MOST_FILES else 1)
    if fits or tokens or _cannot_be_sampled(cuts[0], choices):
        whole = [_fetched(cut, mapper) if remotely else cut.given for cut in cuts]
        return load_predictions(list(zip(names, whole, strict=True)), choices), None

    plans = [_plan(cut, name, choices) for cut, name in zip(cuts, names, strict=True)]
    found = survey(cuts, plans, mapper, say)
    read = read_sources(list(zip(names, found.tables, strict=True)), choices, ANSWERS)
    drawn = [np.isin(read.table.position[read.table.source == i], own) for i, own in enumerate(found.drawn)]
    read = replace(
        read, table=replace(read.table, label_counts=found.labels), sample=Sample(np.concatenate(drawn), found.shares)
    )
    sample, roles, answers = predictions_of(read)
    assert answers.again is not None
    reader = Rereader(
        [_manner(read, found, source, plan) for source, plan in enumerate(plans)],
        roles,
        answers.again,
        {
            cells.name: _kind(read.table.frame[cells.name], cells)
            for cells in next(iter(sample.splits.values())).features
        },
        [SPLITS.index(split) for split, part in sample.splits.items() if part.proba is not None],
        float(weights_of(read.table, roles.weight, answers.labelled)[answers.labelled].max()),
    )
    pieces, shares = [piece for cut in cuts for piece in cut.pieces], dict(zip(SPLITS, found.shares, strict=True))
    return sample, Stream(pieces, reader, shares, mapper, say)


def _cannot_be_sampled(cut: Cut, choices: Choices) -> bool:
    """Tokens need their sentences whole, and the files of a folder are not cells."""
    head = read_table(Raw(cut.head(), cut.separator, ends=(True, False)), choices.is_key, answers=ANSWERS)
    return (
        head.is_folder
        or head.is_conll
        or with_tokens(head, np.zeros(head.frame.height, dtype=int), choices)[1] is not None
    )


def _fetched(cut: Cut, mapper: Mapper) -> Any:
    if isinstance(cut.given, Raw) or not cut.pieces:
        return cut.given
    return Raw(joined(list(mapper(lambda piece: piece.read(), cut.pieces))), cut.separator)


def _plan(cut: Cut, name: object, choices: Choices) -> Plan:
    table = cut.head()
    columns, split = plain_columns(table.frame, table.name).columns, name and split_named(str(name))
    roles = assign_roles(columns, choices, table.name)
    first = int(table.position[0]) if len(table.position) else 0
    return Plan(SPLITS.index(str(split)) if split else None, split_column(columns, choices), roles, first, cut.rows)


def _manner(read: Sources, found: Survey, source: int, plan: Plan) -> Manner:
    raw, kept = found.tables[source], read.table.position[read.table.source == source]
    spelt = {key(name): name for name in read.columns[source]}
    names = {name if name in read.columns[source] else spelt[key(name)]: name for name in raw.table.frame.columns}
    return Manner(plan.split, names, raw.separator, raw.votes, np.setdiff1d(raw.table.position, kept))


def _kind(raw: pl.Series, read: pl.Series) -> str:
    return kind_of(raw, typed(raw)[0] if read.dtype.is_temporal() else read)
