"""Which rows of a new table are rows of a known one, though rows, columns or labels may have changed?"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from headway.data.arrays import Array, Integers
from headway.data.dataset import Dataset, positions
from headway.data.header import key
from headway.data.ordering import mixed_hashes, row_hashes

_MOST = 0.9  # of the smaller table: so many rows do not match by chance
_WITNESSES = 20  # columns that are asked whether a pairing is right


@dataclass(frozen=True)
class _Sides:
    new: Dataset
    known: Dataset
    columns: list[str]  # features that both have

    def keys(self, columns: list[str]) -> tuple[Integers, Integers]:
        ours, theirs = (row_hashes(d.rows.with_features(columns).features, len(d)) for d in (self.new, self.known))
        return ours, theirs

    def is_most(self, twin: Integers) -> bool:
        return bool((twin >= 0).sum() >= _MOST * min(len(self.new), len(self.known)))


def match_rows(new: Dataset, known: Dataset, whole: bool) -> Integers:
    """Return each new row's position in `known`, or -1. Both must be under one task.

    `whole` says that `new` holds all that is known of its rows, so rows that look alike may stand for one another.
    """
    schema = known.rows.features.schema
    sides = _Sides(new, known, [c.name for c in new.rows.features if schema.get(c.name) == c.dtype])
    by_name, by_content = _by_name(sides), np.full(len(new), -1)
    if sides.is_most(by_name):
        return by_name
    if sides.columns:
        by_content = _by_content(sides, sides.columns, whole)
        if sides.is_most(by_content):
            return by_content
        steady = [name for name in sides.columns if _is_steady(new.rows.features[name], known.rows.features[name])]
        if 0 < len(steady) < len(sides.columns) and sides.is_most(twin := _by_content(sides, steady, whole=False)):
            return twin
    return max((by_name, by_content, _by_position(sides)), key=lambda twin: int((twin >= 0).sum()))


def _by_name(sides: _Sides) -> Integers:
    """Ids count only if the rows that they pair are alike: a row number may start afresh in every file."""
    new, known = sides.new, sides.known
    theirs = {key(cells.name): cells for cells in known.names}
    for cells in new.names:
        other = theirs.get(key(cells.name), known.names.to_series() if key(cells.name) == "id" and theirs else None)
        if other is None or cells.has_nulls() or other.has_nulls():
            continue
        keys = cells.hash().to_numpy(), other.hash().to_numpy()
        if cells.n_unique() < len(cells) or other.n_unique() < len(other):
            keys = mixed_hashes(keys[0], new.split), mixed_hashes(keys[1], known.split)
        twin = _paired(*keys)
        if (twin >= 0).any() and _is_borne_out(sides, twin):
            return twin
    return np.full(len(new), -1)


def _is_borne_out(sides: _Sides, twin: Integers) -> bool:
    chosen = np.flatnonzero(twin >= 0)
    chosen = chosen[:: len(chosen) // 5000 + 1]
    ours, theirs = sides.new.rows.take(chosen), sides.known.rows.take(twin[chosen])
    blank = np.zeros(len(chosen), dtype=np.uint64)
    labels = _beyond_chance(mixed_hashes(blank, ours.labels), mixed_hashes(blank, theirs.labels))
    columns = [
        _beyond_chance(*(row_hashes(rows.features[:, [name]], len(rows)) for rows in (ours, theirs)))
        for name in sides.columns[:_WITNESSES]
        if ours.features[name].n_unique() > 1
    ]
    return bool(np.quantile(columns, 0.75) > 0.7 if columns else labels > 0.5) or (
        labels > 0.95 and _varies(ours.labels)
    )


def _beyond_chance(ours: Integers, theirs: Integers) -> float:
    """Cohen's kappa: 1 where two columns agree throughout, and 0 where they agree as often as if shuffled."""
    agreed, chance = np.mean(ours == theirs), np.mean(ours == np.random.default_rng(0).permutation(theirs))
    return 1.0 if agreed == 1 else float((agreed - chance) / max(1 - chance, 1e-9))


def _varies(labels: Array) -> bool:
    """Tell whether a sequence of labels is too irregular to recur by chance, as one sorted by class may."""
    return bool((np.diff(np.nan_to_num(labels), axis=0) != 0).sum() >= 20)


def _by_content(sides: _Sides, columns: list[str], whole: bool) -> Integers:
    new, known = sides.new, sides.known
    ours, theirs = sides.keys(columns)
    distinct = min(pl.Series(keys).n_unique() / len(keys) for keys in (ours, theirs))
    twin = np.full(len(new), -1)
    if distinct < 0.7 and not whole:
        return twin
    labelled = mixed_hashes(ours, new.rows.labels), mixed_hashes(theirs, known.rows.labels)
    twin = _extended(twin, mixed_hashes(labelled[0], new.split), mixed_hashes(labelled[1], known.split))
    across = _extended(twin, *labelled)
    relabelled = _extended(across, ours, theirs)
    # Unless rows are all but unique, a few that look alike are chance, and no sign of a moved row or a mended label.
    if distinct >= 0.999 or (distinct >= 0.7 and sides.is_most(relabelled)):
        return relabelled
    return across if whole else twin


def _is_steady(ours: pl.Series, theirs: pl.Series) -> bool:
    """Tell whether a column still holds the values that it did, rather than rescaled or filled-in ones."""
    fewer, more = sorted((row_hashes(cells.to_frame(), len(cells)) for cells in (ours, theirs)), key=len)
    found = [
        pl.Series(one).is_in(pl.Series(other).implode()).to_numpy() for one, other in ((fewer, more), (more, fewer))
    ]
    return bool(found[0].mean() > 0.98 and (found[1].mean() > 0.98 or len(more) > len(fewer)))


def _by_position(sides: _Sides) -> Integers:
    """Rows with nothing else to know them by are the same if their labels come in the same order."""
    new, known, twin = sides.new, sides.known, np.full(len(sides.new), -1)
    keys = sides.keys(sides.columns)
    for split in np.unique(new.split):
        ours = np.flatnonzero(new.split == split)
        theirs = np.flatnonzero(known.split == split) if split >= 0 else np.arange(len(known))
        if split < 0 and len(ours) != len(theirs):
            theirs = np.flatnonzero(known.marking("dev"))
        labels = new.rows.labels[ours]
        if np.array_equal(labels, known.rows.labels[theirs], equal_nan=True) and (
            _varies(labels) or np.array_equal(keys[0][ours], keys[1][theirs])
        ):
            twin[ours] = theirs
    return twin


def _extended(twin: Integers, ours: Integers, theirs: Integers) -> Integers:
    """Pair what is still unpaired on both sides."""
    free, open_rows = np.ones(len(theirs), dtype=bool), np.flatnonzero(twin < 0)
    free[twin[twin >= 0]] = False
    left, twin = np.flatnonzero(free), twin.copy()
    if len(left) and len(open_rows):
        found = _paired(ours[open_rows], theirs[left])
        twin[open_rows] = np.where(found >= 0, left[found], -1)
    return twin


def _paired(ours: Integers, theirs: Integers) -> Integers:
    """The n-th row with a key goes with the n-th on the other side."""

    def counted(keys: Integers) -> Integers:
        turn = pl.DataFrame({"key": keys}).select(pl.int_range(pl.len()).over("key")).to_series().to_numpy()
        return mixed_hashes(keys, turn)

    return positions(counted(ours), counted(theirs))
