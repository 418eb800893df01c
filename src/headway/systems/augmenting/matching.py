"""Which changes make train's items most like dev's. It looks at inputs alone, and needs no backbone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from headway.data.arrays import Floats
from headway.data.media import TEXT, medium_or_text
from headway.systems.features.embedded import items_of
from headway.systems.senses.backbones import PLAIN, Backbone
from headway.systems.senses.embedding import embed
from headway.systems.senses.items import Item
from headway.systems.senses.synthesis import KINDS, Change
from headway.systems.senses.traits import traits

_ALTERED, _ALTERED_TEXTS, _COMPARED = 32, 300, 150  # items
_LEVELS = np.linspace(0.1, 0.9, 9)
_MOST_STEPS = 3
_WORTH = 0.12  # of the whole gap, that a change must close
_CLEAR = 2.5  # standard errors
_BEYOND_CHANCE = 0.75  # times what chance adds to the squared gap
_FEWEST = 5


def likeliest_changes(
    train: pl.Series, dev: pl.Series, kinds: Mapping[str, Sequence[float]], pool: tuple[str, ...] = ()
) -> list[Change]:
    """Add one change at a time while that closes a clear part of the gap. `kinds` has the strengths to choose among."""
    if min(train.count(), dev.count()) < _FEWEST:
        return []
    gap, chosen, closed = _Gap.between(train, dev), list[Change](), 0.0

    def tried(kind: str, strength: float) -> tuple[float, list[Change]]:
        steps = sorted([*chosen, Change(kind, strength, 0, pool)], key=lambda step: list(kinds).index(step.kind))
        return gap.closed_by(steps), steps

    while gap.is_clear and len(chosen) < _MOST_STEPS and closed < 1 - _WORTH:
        ladders = {kind: sorted(ladder) for kind, ladder in kinds.items() if kind not in {one.kind for one in chosen}}
        rough = {kind: max(tried(kind, one)[0] for one in ladder[1::2]) for kind, ladder in ladders.items()}
        fine = [tried(kind, one) for kind in sorted(rough, key=rough.__getitem__)[-2:] for one in ladders[kind]]
        share, steps = max(fine, key=lambda pair: pair[0], default=(0.0, []))
        if share < closed + _WORTH:
            break
        chosen, closed = steps, share
    return chosen


def beside(change: Change, medium: str) -> list[float]:
    """Its strength, and those on either side of it."""
    ladder = sorted(KINDS[medium][change.kind])
    place = ladder.index(change.strength)
    return [ladder[max(place - 1, 0)], change.strength, ladder[min(place + 1, len(ladder) - 1)]]


@dataclass(frozen=True)
class _Gap:
    """Items are told by which quantiles of each measure they lie above, so the means are whole distributions."""

    medium: str
    items: Sequence[Item]
    edges: list[Floats]  # (levels, measures), for the traits and for the plain features
    before: Floats  # (items, marks)
    sides: tuple[Floats, Floats]  # train's marks and dev's
    known: dict[tuple[Change, ...], float] = field(default_factory=dict)

    @staticmethod
    def between(train: pl.Series, dev: pl.Series) -> _Gap:
        medium = medium_or_text(train)
        altered = _ALTERED_TEXTS if medium == TEXT else _ALTERED
        items = [items_of(cells.drop_nulls().head(max(_COMPARED, 3 * altered))) for cells in (train, dev)]
        ours, theirs = (_measures(medium, some, []) for some in items)
        edges = [np.quantile(np.vstack(pair), _LEVELS, axis=0) for pair in zip(ours, theirs, strict=True)]
        sides = _marks(ours, edges), _marks(theirs, edges)
        return _Gap(medium, items[0][:altered], edges, sides[0][:altered], sides)

    @cached_property
    def mean(self) -> Floats:
        return self.sides[1].mean(axis=0) - self.sides[0].mean(axis=0)

    @cached_property
    def size(self) -> float:
        """Its squared length, less what chance adds."""
        return float(self.mean @ self.mean) - sum(map(_sampling, self.sides))

    @property
    def is_clear(self) -> bool:
        return self.size > _BEYOND_CHANCE * sum(map(_sampling, self.sides))

    def closed_by(self, changes: Sequence[Change]) -> float:
        """The share of the squared gap that altering all of train, or half of it, closes; 0 if that may be chance."""
        if (name := tuple(changes)) not in self.known:
            moves = _marks(_measures(self.medium, self.items, changes), self.edges) - self.before
            move, gap = moves.mean(axis=0), self.mean
            size = move @ move - _sampling(moves)
            doubt = np.sqrt(sum(np.var(side @ move) / len(side) for side in self.sides))
            closed = max(2 * share * (gap @ move) - share**2 * size for share in (1.0, 0.5))
            self.known[name] = float(closed / self.size) if gap @ move > _CLEAR * doubt else 0.0
        return self.known[name]


def _measures(medium: str, items: Sequence[Item], changes: Sequence[Change]) -> list[Floats]:
    own = traits(medium, items, changes).to_numpy()
    return [own] if medium == TEXT else [own, *embed(Backbone(medium, PLAIN), items, changes)]


def _marks(measures: Sequence[Floats], edges: Sequence[Floats]) -> Floats:
    """The few traits count as much as the many plain features."""
    blocks = [(own[:, None] > edge).reshape(len(own), -1) for own, edge in zip(measures, edges, strict=True)]
    return np.hstack([block / np.sqrt(block.shape[1]) for block in blocks])


def _sampling(rows: Floats) -> float:
    """What chance adds to the squared length of their mean."""
    return float(rows.var(axis=0, ddof=1).sum() / len(rows))
