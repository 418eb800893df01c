"""Dealing units into piles, so that each pile has its share of every stratum."""

from dataclasses import dataclass

import numpy as np

from headway.data.arrays import Floats, Integers, sums
from headway.data.ordering import mixed_hashes

_EFFORT = 100_000  # units dealt in all, over the tries
_MOST_TRIES = 200
_STRATUM_COST = 30  # dealing one stratum takes as long as this many units


@dataclass(frozen=True)
class Deck:
    """Rows, of which those with the same `unit` stay together."""

    unit: Integers
    kind: Integers  # the class: every pile should have some of each
    stratum: Integers  # refines the class, and sorts by it
    key: Integers  # a hash of the row, so that the order of the file plays no part

    def take(self, rows: Integers) -> Deck:
        return Deck(self.unit[rows], self.kind[rows], self.stratum[rows], self.key[rows])


def deal(deck: Deck, wanted: Floats, seed: int, held: Floats | None = None) -> Integers:
    """Return each row's pile. `wanted` is the rows for each pile; when a class is scarce, earlier piles get it first.

    `held` is (kinds, piles): the rows that the piles have already.
    """
    unit = np.unique(deck.unit, return_inverse=True)[1]
    size = np.bincount(unit)
    # A unit goes with the rarest class in it.
    first = np.lexsort((deck.key, np.bincount(deck.kind)[deck.kind], unit))[size.cumsum() - size]
    kind, stratum, key = deck.kind[first], deck.stratum[first], deck.key[first]
    shares = wanted / wanted.sum()
    held = np.zeros((deck.kind.max() + 1, len(wanted))) if held is None else held

    def dealt(attempt: int) -> Integers:
        order = np.lexsort((mixed_hashes(key, np.full(len(key), seed), np.full(len(key), attempt)), stratum))
        pile = np.empty(len(order), dtype=np.int64)
        pile[order] = _covering(_in_turn(size[order], stratum[order], shares), kind[order], size[order], shares, held)
        return pile[unit]

    def unevenness(pile: Integers) -> float:
        counts = sums(deck.kind * len(shares) + pile, np.ones(len(pile)), held.size).reshape(held.shape)
        totals = counts.sum(axis=1, keepdims=True)
        lacking = ((counts + held == 0) & (totals > 0) & (shares > 0)) @ (1 + 2.0 * (np.arange(len(shares)) == 0))
        astray = np.abs(counts / totals.clip(1) - shares)[totals[:, 0] > 0].sum(axis=1).mean()
        return float(lacking.mean() + astray + 2 * np.abs(counts.sum(axis=0) / len(pile) - shares).sum())

    # Single rows come out even at once. Groups are lumpy, so the best of many deals is kept.
    work = len(unit) // 10 + len(size) + _STRATUM_COST * len(np.unique(stratum))
    tries = int(np.clip(_EFFORT * 5 // work, 1, _MOST_TRIES)) if size.max() > max(len(unit) / 500, 1) else 1
    return min(map(dealt, range(tries)), key=unevenness)


def _in_turn(size: Integers, stratum: Integers, shares: Floats) -> Integers:
    """Cut each stratum in proportion, and carry what rounding leaves over to the next. Units come sorted."""
    # The first pile lies in the middle, so the others keep their ends of the order as the data grows.
    line = np.array([1, 0, *range(2, len(shares))])
    pile, owed = np.empty(len(size), dtype=np.int64), np.zeros(len(shares))
    starts = np.flatnonzero(np.diff(stratum, prepend=-1))
    for start, stop in zip(starts, [*starts[1:], len(size)], strict=True):
        sizes = size[start:stop]
        owed += shares[line] * sizes.sum()
        cuts = owed.clip(0).cumsum()
        place = np.searchsorted(cuts[:-1] * sizes.sum() / cuts[-1], sizes.cumsum() - sizes / 2 + 1e-7)
        place = place if len(sizes) > 1 else owed.argmax(axis=0, keepdims=True)
        owed -= sums(place, sizes, len(shares))
        pile[start:stop] = line[place]
    return pile


def _covering(pile: Integers, kind: Integers, size: Integers, shares: Floats, held: Floats) -> Integers:
    """Move single units so that no pile lacks a class that another can spare, and none is empty."""
    piles, used = len(shares), np.flatnonzero(shares > 0)
    counts = np.bincount(kind * piles + pile, minlength=held.size).reshape(held.shape)
    for scarce in np.flatnonzero(counts.any(axis=1) & ((counts + held)[:, used] == 0).any(axis=1)):
        _share_out(pile, np.flatnonzero(kind == scarce), size, used, held[scarce], rob_later=True)
    _share_out(pile, np.arange(len(pile)), size, used, held.sum(axis=0), rob_later=False)
    return pile


def _share_out(pile: Integers, units: Integers, size: Integers, used: Integers, held: Floats, rob_later: bool) -> None:
    for empty in used:
        own = np.bincount(pile[units], minlength=len(held))
        spare = np.where((own + held > 1) | (rob_later & (empty == 0)), own, 0)
        if own[empty] + held[empty] == 0 and spare.any():
            candidates = units[pile[units] == spare.argmax()]
            pile[candidates[size[candidates].argmin()]] = empty
