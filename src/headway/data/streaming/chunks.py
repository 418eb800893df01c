"""Later passes: each piece as `Rows`, read by the decisions that were taken on the sample."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from headway.data.answers.result import ReadAgain
from headway.data.arrays import Booleans, Integers
from headway.data.features import typed_as
from headway.data.files import Raw, tidied
from headway.data.keys import groups_of, hashed, weights_of
from headway.data.numbers import Votes
from headway.data.probabilities import NO_PROBABILITY
from headway.data.progress import Say
from headway.data.roles import Roles
from headway.data.rows import Rows
from headway.data.splits import DEV, SPLITS, read_splits
from headway.data.stray_rows import repeated_headers
from headway.data.streaming.mapping import Mapper, telling
from headway.data.streaming.pieces import Piece
from headway.data.table import Table


@dataclass(frozen=True)
class Chunk:
    """The rows of one piece that count."""

    source: int
    rows: Rows  # their origin is their position in the source
    splits: Integers  # index into `SPLITS`
    unlabelled: int = 0  # rows that were left out
    first_unlabelled: str = ""  # the place of one

    def by_split(self, wanted: Collection[str]) -> dict[str, Rows]:
        """Those of the splits that have rows here, without their features."""
        light, marks = self.rows.with_features(()), {split: self.among(split) for split in wanted}
        return {split: light.take(mark) for split, mark in marks.items() if mark.any()}

    def among(self, split: str) -> Booleans:
        return self.splits == SPLITS.index(split)


@dataclass(frozen=True)
class Manner:
    """How one source was read."""

    split: int | None  # of all its rows
    names: Mapping[str, str]  # its own for each column that it has
    separator: str
    votes: Votes | None
    strays: Integers  # the positions of its rows of units, totals and others that are left out


@dataclass(frozen=True)
class Rereader:
    manners: Sequence[Manner]
    roles: Roles
    answers: ReadAgain
    kinds: Mapping[str, str]  # of the features
    graded: Sequence[int]  # the splits that have probabilities
    heaviest: float  # weights are shares of it

    def __call__(self, piece: Piece, features: Sequence[str] | None) -> Chunk | None:
        manner, roles = self.manners[piece.source], self.roles
        identity = roles.id if features is not None else None
        features = features or ()
        table = self._table(piece, replace(roles, id=identity), features)
        if table.frame.is_empty():
            return None
        splits = np.full(table.frame.height, DEV if manner.split is None else manner.split)
        if manner.split is None and roles.split:
            splits = read_splits(table, roles.split)
        answers = self.answers(table, splits)
        if answers.proba is not None:  # here alone, a stretch with none at all would pass for a split that has none
            gaps = np.isin(splits, self.graded) & np.isnan(answers.proba).any(axis=1)
            table.refuse(gaps, roles.taken().get("proba", [""])[0], NO_PROBABILITY)
        weight = weights_of(table, roles.weight, answers.labelled) / self.heaviest
        counts = answers.labelled & (weight > 0)
        rows = Rows(
            answers.labels, answers.prediction, answers.proba, weight,
            pl.DataFrame([typed_as(table.frame[name], self.kinds[name]) for name in features]),
            groups_of(table, roles.group, counts),
            hashed(table.frame[identity]) if identity else None, table.position,
        )  # fmt: skip
        left_out = int((~answers.labelled).sum())
        place = table.place(int(answers.labelled.argmin())) if left_out else ""
        rows, splits = (rows, splits) if counts.all() else (rows.take(counts), splits[counts])
        return Chunk(piece.source, rows, splits, left_out, place)

    def _table(self, piece: Piece, roles: Roles, features: Sequence[str]) -> Table:
        """Return the columns that are needed, empty where this source lacks them."""
        manner = self.manners[piece.source]
        taken = [name for names in roles.taken().values() for name in names]
        own = {manner.names[name]: name for name in (*taken, *features) if name in manner.names}
        table = piece.plain(own)
        near = np.searchsorted(manner.strays, [table.position.min(initial=1 << 62), table.position.max(initial=0) + 1])
        kept = ~np.isin(table.position, manner.strays[slice(*near)])
        kept[repeated_headers(table.frame)] = False
        table, there = replace(table, frame=table.frame[:, list(own)]).keep(kept), set(own.values())
        if not (manner.votes and manner.votes.decorated):  # then a column of plain numbers needs no tidying
            numbers = [manner.names[name] for name in features if name in there and self.kinds[name] == "number"]
            table = replace(table, frame=table.frame.with_columns(map(_cast_if_plain, table.frame[:, numbers])))
        table = tidied(Raw(table, manner.separator, votes=manner.votes))
        lacking = [pl.lit(None, pl.String).alias(name) for name in (*taken, *features) if name not in there]
        return replace(table, frame=table.frame.rename(own).with_columns(lacking))


def _cast_if_plain(cells: pl.Series) -> pl.Series:
    numbers = cells.cast(pl.Float64, strict=False) if cells.dtype == pl.String else cells
    return numbers if numbers.null_count() == cells.null_count() else cells


@dataclass(frozen=True)
class Stream:
    """All the rows of a table of predictions, of which only a sample is in memory."""

    pieces: Sequence[Piece]
    reader: Rereader
    shares: Mapping[str, float]  # of each split, how much is in the sample
    mapper: Mapper
    say: Say

    def each[Result](
        self, doing: str, job: Callable[[Chunk], Result], features: Sequence[str] | None = None
    ) -> Iterator[Result]:
        """Make one pass. The job may run on another computer. Ids are read only where `features` are given."""
        visits = self.mapper(partial(_visit, self.reader, features, job), self.pieces)
        for results in telling(visits, len(self.pieces), doing, self.say):
            yield from results

    def without(self, doing: str, marks: Callable[[Chunk], Booleans], features: Sequence[str]) -> tuple[Stream, int]:
        """Return a stream that leaves out the marked rows, and how many they are."""
        gone = [[manner.strays] for manner in self.reader.manners]
        for source, positions in self.each(doing, partial(_marked, marks), features):
            gone[source].append(positions)
        pairs = zip(self.reader.manners, gone, strict=True)
        manners = [replace(manner, strays=np.sort(np.concatenate(own))) for manner, own in pairs]
        return replace(self, reader=replace(self.reader, manners=manners)), sum(len(p) for own in gone for p in own[1:])

    def splits_of(self, ids: pl.Series) -> dict[str, Booleans]:
        """For each split, mark the ids that its rows have."""
        found = np.zeros((len(SPLITS), len(ids)), dtype=bool)
        for marks in self.each("Looking for the ids", partial(_with_ids, hashed(ids)), ()):
            found |= marks
        return dict(zip(SPLITS, found, strict=True))


def _marked(marks: Callable[[Chunk], Booleans], chunk: Chunk) -> tuple[int, Integers]:
    return chunk.source, np.asarray(chunk.rows.origin)[marks(chunk)]


def _with_ids(wanted: Integers, chunk: Chunk) -> Booleans:
    return np.array([np.isin(wanted, np.asarray(chunk.rows.identity)[chunk.among(split)]) for split in SPLITS])


def _visit[Result](
    reader: Rereader, features: Sequence[str] | None, job: Callable[[Chunk], Result], piece: Piece
) -> list[Result]:
    chunk = reader(piece, features)
    return [] if chunk is None else [job(chunk)]
