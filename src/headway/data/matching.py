"""Which rows of a new table are rows of a known one, though rows, columns or labels may have changed?

Each way of telling pairs only the rows that the surer ways before it have left.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from headway.data.arrays import Array, Booleans, Integers
from headway.data.dataset import Dataset, positions
from headway.data.header import key
from headway.data.ordering import mixed_hashes, row_hashes
from headway.data.sentences import Sentences
from headway.data.splits import DEV, TEST, TRAIN
from headway.data.wholes import whole_dataset

_MOST = 0.9  # of the smaller side: so many rows do not match by chance
_IDENTIFYING = 0.7  # share of the rows that must differ in some columns for those to tell rows apart
_WITNESSES = 20  # columns that are asked whether a pairing is right
Keys = tuple[Integers, Integers]


@dataclass(frozen=True)
class _Sides:
    new: Dataset
    known: Dataset
    ours: pl.DataFrame  # the columns that both have, but for ids
    theirs: pl.DataFrame

    def keys(self, columns: list[str]) -> Keys:
        ours, theirs = (frame[:, columns] if columns else pl.DataFrame() for frame in (self.ours, self.theirs))
        return row_hashes(ours, len(self.new)), row_hashes(theirs, len(self.known))

    def unpaired(self, twin: Integers) -> tuple[Booleans, Booleans]:
        free = np.ones(len(self.known), dtype=bool)
        free[twin[twin >= 0]] = False
        return twin < 0, free

    def is_most(self, twin: Integers, before: Integers) -> bool:
        return bool(
            (twin >= 0).sum() - (before >= 0).sum() >= _MOST * min(side.sum() for side in self.unpaired(before))
        )

    def extended(self, twin: Integers, keys: Keys) -> Integers:
        (ours, theirs), twin = (np.flatnonzero(side) for side in self.unpaired(twin)), twin.copy()
        if len(ours) and len(theirs):
            found = _paired(keys[0][ours], keys[1][theirs])
            twin[ours] = np.where(found >= 0, theirs[found], -1)
        return twin

    def alike_in_label(self, ours: Integers, theirs: Integers) -> Booleans:
        return same_labels(self.new.rows.labels[ours], self.known.rows.labels[theirs], rounded=True)


def same_labels(ours: Array, theirs: Array, rounded: bool) -> Booleans:
    """With `rounded`, numbers may have been written with fewer digits."""
    slack = (
        0.01 * float(np.std(theirs)) if rounded and theirs.dtype.kind == "f" and theirs.ndim == 1 and len(theirs) else 0
    )
    same = np.isclose(ours, theirs, rtol=1e-6, atol=slack, equal_nan=True)
    return np.logical_and.reduce(same, axis=1) if same.ndim > 1 else same


def match_rows(new: Dataset, known: Dataset, whole: bool) -> Integers:
    """Return each new row's position in `known`, or -1. Both must be under one task.

    `whole` says that `new` is data to learn from, in which rows that are alike throughout may stand for one another.
    """
    if new.rows.chain is None or not len(known):
        return _matched(new, known, whole)
    ours, theirs = (Sentences.of(side.rows.chain) for side in (new, known))
    twin = _matched(whole_dataset(new, ours), whole_dataset(known, theirs), whole, in_order=True)
    twin = np.where(ours.lengths == theirs.lengths[twin], twin, -1)[ours.index]
    return np.where(twin >= 0, theirs.order[np.where(twin >= 0, theirs.starts[twin] + ours.position, 0)], -1)


def _matched(new: Dataset, known: Dataset, whole: bool, in_order: bool = False) -> Integers:
    """`in_order` looks first for a whole split in its order, since short sentences recur in every split."""
    ours, theirs = ({c.name: c for c in (*side.rows.features, *side.aside)} for side in (new, known))
    shared = [name for name, cells in ours.items() if name in theirs and theirs[name].dtype == cells.dtype]
    sides = _Sides(new, known, *(pl.DataFrame([side[name] for name in shared]) for side in (ours, theirs)))
    twin, content, names = np.full(len(new), -1), sides.keys(shared), _names(sides)
    twin = _by_position(sides, twin, content) if in_order else twin
    identifies = bool(shared) and _distinct(content) >= _IDENTIFYING
    if identifies:
        for ids, _ in names:
            twin = sides.extended(twin, (mixed_hashes(content[0], ids[0]), mixed_hashes(content[1], ids[1])))
        twin = _by_content(sides, twin, content, whole)
    for ids, counts_up in names:
        if _are_trusted(sides, twin, ids, counts_up):
            twin = sides.extended(twin, ids)
    for _ in range(3):
        twin = _by_steady_columns(sides, twin)
    twin = _by_position(sides, twin, content)
    if whole and not identifies and len(shared) == len(theirs) > 0:
        twin = _by_content(sides, twin, content, whole)
    return twin


def _distinct(keys: Keys) -> float:
    return min(pl.Series(side).n_unique() / len(side) for side in keys)


def _by_content(sides: _Sides, twin: Integers, keys: Keys, whole: bool) -> Integers:
    new, known, distinct = sides.new, sides.known, _distinct(keys)
    labelled = mixed_hashes(keys[0], new.rows.labels), mixed_hashes(keys[1], known.rows.labels)
    twin = sides.extended(twin, (mixed_hashes(labelled[0], new.split), mixed_hashes(labelled[1], known.split)))
    across = sides.extended(twin, labelled)
    relabelled = sides.extended(across, keys)
    # Unless rows are all but unique, a few that look alike are chance, and no sign of a moved row or a mended label.
    if distinct >= 0.999 or (distinct >= _IDENTIFYING and sides.is_most(relabelled, np.full(len(new), -1))):
        return relabelled
    return across if whole else twin


def _by_steady_columns(sides: _Sides, twin: Integers) -> Integers:
    """Go by the columns that still hold the values they did, and not by rescaled or filled-in ones."""
    ours, theirs = sides.unpaired(twin)
    if not (ours.any() and theirs.any() and sides.ours.width):
        return twin
    pairs = zip(sides.ours.filter(ours), sides.theirs.filter(theirs), strict=True)
    steady = [one.name for one, other in pairs if _is_steady(one, other)]
    if not 0 < len(steady) < sides.ours.width or _distinct(keys := sides.keys(steady)) < _IDENTIFYING:
        return twin
    labelled = mixed_hashes(keys[0], sides.new.rows.labels), mixed_hashes(keys[1], sides.known.rows.labels)
    found = sides.extended(sides.extended(twin, labelled), keys)
    return found if sides.is_most(found, twin) else twin


def _is_steady(ours: pl.Series, theirs: pl.Series) -> bool:
    fewer, more = sorted((pl.Series(row_hashes(cells.to_frame(), len(cells))) for cells in (ours, theirs)), key=len)
    kept, back = (one.is_in(other.implode()).to_numpy().mean() for one, other in ((fewer, more), (more, fewer)))
    return bool(kept > 0.98 and (back > 0.98 or len(more) > len(fewer)))


def _names(sides: _Sides) -> list[tuple[Keys, bool]]:
    """Return each id column that both have, and whether it may be no more than a count of the rows."""
    new, known, found = sides.new, sides.known, []
    theirs = {key(cells.name): cells for cells in known.names}
    for cells in new.names:
        other = theirs.get(key(cells.name), known.names.to_series() if key(cells.name) == "id" and theirs else None)
        if other is None or cells.has_nulls() or other.has_nulls():
            continue
        keys = cells.hash().to_numpy(), other.hash().to_numpy()
        if cells.n_unique() < len(cells) or other.n_unique() < len(other):
            keys = mixed_hashes(keys[0], new.split), mixed_hashes(keys[1], known.split)
        counts = cells.cast(pl.Int64, strict=False)
        found.append((keys, not counts.has_nulls() and counts.to_numpy().min() <= 1))
    return found


def _are_trusted(sides: _Sides, twin: Integers, ids: Keys, counts_up: bool) -> bool:
    """Ids count only if the rows that they pair are alike: a row number may shift, or start afresh in every file."""
    if (paired := twin >= 0).sum() >= 20:
        return bool(np.mean(ids[0][paired] == ids[1][twin[paired]]) > 0.999) and not (
            counts_up and len(ids[0]) != len(ids[1])
        )
    by_id = _paired(*ids)
    chosen = np.flatnonzero(by_id >= 0)
    if not len(chosen := chosen[:: len(chosen) // 5000 + 1]):
        return False
    twins, shuffled = by_id[chosen], np.random.default_rng(0).permutation(by_id[chosen])
    labels = _beyond_chance(sides.alike_in_label(chosen, twins), sides.alike_in_label(chosen, shuffled))
    if labels > (0.95 if counts_up or sides.ours.width else 0.5) and _varies(sides.new.rows.labels[chosen]):
        return True
    witnesses = (
        [sides.keys([cells.name]) for cells in sides.ours[:, :_WITNESSES] if cells.n_unique() > 1]
        if sides.ours.width
        else []
    )
    columns = [
        _beyond_chance(ours[chosen] == theirs[twins], ours[chosen] == theirs[shuffled]) for ours, theirs in witnesses
    ]
    if columns:
        return bool(np.quantile(columns, 0.75) > (0.98 if counts_up else 0.7))
    return labels == 1 or (
        labels > 0.5 and (not counts_up or _varies(sides.new.rows.labels[chosen])) and len(ids[0]) == len(ids[1])
    )


def _beyond_chance(agreed: Booleans, by_chance: Booleans) -> float:
    """Cohen's kappa: 1 where two columns agree throughout, and 0 where they agree as often as if shuffled."""
    return 1.0 if agreed.all() else float((agreed.mean() - by_chance.mean()) / max(1 - by_chance.mean(), 1e-9))


def _varies(labels: Array) -> bool:
    """Tell whether a sequence of labels is too irregular to recur by chance, as one sorted by class may."""
    return bool((np.diff(np.nan_to_num(labels), axis=0) != 0).sum() >= 20)


def _by_position(sides: _Sides, twin: Integers, content: Keys) -> Integers:
    """Rows with nothing else to know them by are the same if their labels come in the same order."""
    new, known, twin = sides.new, sides.known, twin.copy()
    runs = [(code,) for code in np.unique(known.split)] + [(DEV, TEST), (TRAIN, DEV), tuple(np.unique(known.split))]
    for split in np.unique(new.split) if (twin < 0).any() else ():
        ours = np.flatnonzero(new.split == split)
        for codes in sorted(runs, key=lambda codes: codes != (split,)):
            theirs, open_rows = np.flatnonzero(np.isin(known.split, codes)), twin[ours] < 0
            if len(ours) != len(theirs) or not sides.alike_in_label(ours, theirs).all():
                continue
            if _varies(new.rows.labels[ours]) or (
                len(codes) == 1 and np.array_equal(content[0][ours], content[1][theirs]) and split in (codes[0], -1)
            ):
                open_rows &= sides.unpaired(twin)[1][theirs]
                twin[ours[open_rows]] = theirs[open_rows]
                break
    return twin


def _paired(ours: Integers, theirs: Integers) -> Integers:
    """The n-th row with a key goes with the n-th on the other side."""

    def counted(keys: Integers) -> Integers:
        turn = pl.DataFrame({"key": keys}).select(pl.int_range(pl.len()).over("key")).to_series().to_numpy()
        return mixed_hashes(keys, turn)

    return positions(counted(ours), counted(theirs))
