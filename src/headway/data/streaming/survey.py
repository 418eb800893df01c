"""The first pass: a random sample of each split, and the few other rows that the reading of the table depends on.

A row's lot depends on its place alone, and each split keeps its lowest lots. So the sample is the same however the
table is cut, and whoever reads the pieces.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from headway.data.arrays import Booleans, Floats, Integers
from headway.data.files import Raw, votes_of
from headway.data.frames import detached
from headway.data.header import key
from headway.data.limits import MOST_CLASSES
from headway.data.numbers import as_text, to_numbers
from headway.data.ordering import lots
from headway.data.progress import Say
from headway.data.roles import Roles
from headway.data.splits import DEV, SPLITS, TEST, split_codes
from headway.data.streaming.cutting import Cut
from headway.data.streaming.mapping import Mapper, telling
from headway.data.streaming.pieces import Piece
from headway.data.table import Table, joined

MOST_DRAWN = np.array([250_000, 100_000, 100_000, 100_000, 100_000])  # of each split: all that the checks look into
SAMPLE_CELLS, _LEAST_SHARE = 30_000_000, 0.02
_FEW_LABELS = 20
_EDGE = 6  # rows at each end of a file, where its units and totals are


@dataclass(frozen=True)
class Plan:
    """What the survey must know of one source."""

    split: int | None  # of all its rows
    split_column: str | None
    roles: Roles
    first: int  # the position of its first row
    rows: int


@dataclass(frozen=True)
class Draw:
    source: int
    table: Table
    lots: Floats
    splits: Integers  # -1 where a row names none, or will not count
    telling: Booleans  # it is kept whatever its lot
    sizes: Integers  # of each split in the piece
    labels: Counter[str] | None  # of the piece's rows outside test, if they are few

    def below(self, cutoffs: Floats) -> Booleans:
        return (self.splits >= 0) & (self.lots <= cutoffs[self.splits])

    def pruned(self, cutoffs: Floats) -> Draw:
        kept = self.telling | self.below(cutoffs)
        if kept.all():
            return self
        arrays = {name: getattr(self, name)[kept] for name in ("lots", "splits", "telling")}
        table = self.table.keep(kept)
        return replace(self, table=replace(table, frame=detached(table.frame)), **arrays)


@dataclass(frozen=True)
class Survey:
    tables: list[Raw]  # one for each source, in the order of its rows
    drawn: list[Integers]  # for each source, the positions of the rows that were drawn by lot
    shares: Floats  # of each split, how much was drawn
    labels: Counter[str] | None  # as in `Table.label_counts`


def survey(cuts: Sequence[Cut], plans: Sequence[Plan], mapper: Mapper, say: Say) -> Survey:
    room = SAMPLE_CELLS / (MOST_DRAWN.sum() * max(cut.width for cut in cuts))
    most = np.ceil(MOST_DRAWN * np.clip(room, _LEAST_SHARE, 1)).astype(int)
    cutoffs, lowest = np.ones(len(SPLITS)), [np.empty(0) for _ in SPLITS]
    draws, met = list[Draw](), _Met()

    def orders() -> Iterator[tuple[Piece, Plan, Floats]]:  # a piece may drop at once what can no longer be drawn
        return ((piece, plans[piece.source], cutoffs.copy()) for cut in cuts for piece in cut.pieces)

    for draw in telling(mapper(_draw, orders()), sum(len(cut.pieces) for cut in cuts), "Drawing a sample", say):
        for split in np.flatnonzero(draw.sizes):
            lowest[split] = np.concatenate([lowest[split], draw.lots[draw.splits == split]])
            if len(lowest[split]) > most[split]:
                lowest[split] = np.partition(lowest[split], most[split] - 1)[: most[split]]
                cutoffs[split] = lowest[split].max()
        draws.append(replace(draw, telling=met.news(draw, plans[draw.source])).pruned(cutoffs))
        if sum(len(one.lots) for one in draws) > 1.3 * (sum(map(len, lowest)) + met.count):
            draws = [one.pruned(cutoffs) for one in draws]

    sizes, tables, drawn = np.sum([draw.sizes for draw in draws], axis=0), [], []
    shares = np.minimum(most / sizes.clip(1), 1)
    for source, cut in enumerate(cuts):
        own = [draw.pruned(cutoffs) for draw in draws if draw.source == source]
        table = joined([draw.table for draw in own] or [cut.head()])
        tables.append(Raw(table, cut.separator, is_whole=False, votes=votes_of(table)))
        drawn.append(np.concatenate([[], *(draw.table.position[draw.below(cutoffs)] for draw in own)]))
    counts = [draw.labels for draw in draws if draw.labels is not None]
    return Survey(tables, drawn, shares, sum(counts, Counter()) if len(counts) == len(draws) else None)


def _draw(order: tuple[Piece, Plan, Floats]) -> Draw:
    piece, plan, cutoffs = order
    table, roles = piece.plain(), plan.roles
    if plan.split is None and plan.split_column:
        splits = split_codes(table.frame[plan.split_column])
    else:
        splits = np.full(table.frame.height, DEV if plan.split is None else plan.split)
    labels = None if roles.label is None else _label_counts(table.frame[roles.label].filter(splits != TEST))
    if roles.label:
        splits = np.where(table.frame[roles.label].is_null(), -1, splits)
    if roles.weight:
        splits = np.where(to_numbers(table.frame[roles.weight]).eq_missing(0), -1, splits)
    tells = _at_an_edge(table, plan)
    for name in _telling_columns(plan):
        tells |= _firsts(table.frame[name], splits)
    own = lots(table.position - plan.first, piece.source << 40)  # no two sources share a lot
    sizes = np.bincount(splits[splits >= 0], minlength=len(SPLITS))
    return Draw(piece.source, table, own, splits, tells, sizes, labels).pruned(cutoffs)


def _label_counts(cells: pl.Series) -> Counter[str] | None:
    if cells.head(100 * _FEW_LABELS).n_unique() > _FEW_LABELS:
        return None
    values, counts = cells.drop_nulls().alias("value").value_counts()
    pairs = zip(as_text(values).str.strip_chars(), counts, strict=True)
    return sum((Counter({text: n}) for text, n in pairs if text), Counter()) if len(values) <= _FEW_LABELS else None


def _at_an_edge(table: Table, plan: Plan) -> Booleans:
    row = table.position - plan.first
    return (row < _EDGE) | (row >= plan.rows - 2 * _EDGE)  # blank lines may lie between the last


def _telling_columns(plan: Plan) -> list[str]:
    return list(filter(None, [plan.roles.label, plan.roles.prediction, plan.split_column]))


def _firsts(cells: pl.Series, splits: Integers) -> Booleans:
    """Mark each value's first row in each split. One value past the limit of classes is enough to refuse them."""
    early = cells.is_in(cells.unique(maintain_order=True).head(MOST_CLASSES + 1).implode(), nulls_equal=True)
    rows = early.arg_true().to_numpy()
    pairs = pl.DataFrame({"cell": cells.gather(rows), "split": splits[rows]})
    marked = np.zeros(len(cells), dtype=bool)
    marked[rows[pairs.to_struct().is_first_distinct().to_numpy()]] = True
    return marked


class _Met:
    """The values that earlier pieces have shown."""

    def __init__(self) -> None:
        self._values: dict[str, pl.DataFrame] = {}
        self.count = 0  # rows kept for them

    def news(self, draw: Draw, plan: Plan) -> Booleans:
        """Mark the telling rows that still tell something."""
        news, rows = _at_an_edge(draw.table, plan), np.flatnonzero(draw.telling)
        for name in _telling_columns(plan):
            here = pl.DataFrame({"cell": as_text(draw.table.frame[name].gather(rows)), "split": draw.splits[rows]})
            both = pl.concat([self._values.get(key(name), here.clear()), here])
            first = _firsts(both["cell"], both["split"].to_numpy())
            self._values[key(name)] = detached(both.filter(first))
            news[rows] |= first[both.height - len(rows) :]
        self.count += int(news.sum())
        return news
