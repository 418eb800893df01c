"""Held-out rows that train already holds: copies, near copies, shared ids and shared groups."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
import polars as pl

from headway.data.arrays import Array, Booleans, Integers
from headway.data.features import as_numbers, is_free_text
from headway.data.media import is_media
from headway.data.ordering import row_hashes
from headway.data.rows import Rows
from headway.diagnosis.leakage.items import Items
from headway.diagnosis.leakage.neighbours import Space, closeness

_HIDDEN = 0.3  # the most of train that is kept from the challenger
_RATIOS = (0.1, 0.2, 0.35, 0.5)
_DISTANCES = 250_000_000  # for the first look; twelve times as many once it finds something


@dataclass(frozen=True)
class Overlap:
    kind: str  # "copies", "near_copies", "ids" or "groups"
    certain: bool  # chance cannot explain it; otherwise only its cost can show that it is a leak
    linked: Booleans  # (held-out rows,)
    unseen: Booleans  # (held-out rows,) linked rows all of whose counterparts are hidden
    hidden: Booleans  # (train rows,) kept from the challenger
    examined: Booleans  # (held-out rows,)


def find_overlap(train: Rows, held: Rows) -> Overlap | None:
    """Return every kind of overlap as one, named after the largest."""
    found = [_shared_groups(train, held), _shared_ids(train, held)]
    ours, theirs = Items.of(train), Items.of(held)
    if columns := comparable_columns(ours.rows.features, theirs.rows.features):
        for overlap in filter(None, (search(ours.rows, theirs.rows, columns) for search in (_copies, _near_copies))):
            linked, unseen, examined = (
                theirs.spread(mask) for mask in (overlap.linked, overlap.unseen, overlap.examined)
            )
            found.append(Overlap(overlap.kind, overlap.certain, linked, unseen, ours.spread(overlap.hidden), examined))
    overlaps = sorted(filter(None, found), key=lambda overlap: (not overlap.certain, -overlap.linked.sum()))
    return reduce(_merged, overlaps) if overlaps else None


def comparable_columns(train: pl.DataFrame, held: pl.DataFrame) -> list[str]:
    """Leave out a column that follows the split, such as a date of export: copies could hide behind it."""

    def follows_split(one: pl.Series, other: pl.Series) -> bool:
        if is_media(one) or not (one.count() and other.count()):
            return True
        if one.dtype == pl.String:
            return not (is_free_text(one) or other.is_in(one.unique().implode()).any())
        ours, theirs = (as_numbers(cells).drop_nulls().to_numpy() for cells in (one, other))
        return bool(ours.max() < theirs.min() or theirs.max() < ours.min())

    return [name for name in train.columns if not follows_split(train[name], held[name].head(20_000))]


def _merged(one: Overlap, other: Overlap) -> Overlap:
    seen = (one.linked & ~one.unseen) | (other.linked & ~other.unseen)
    linked = one.linked | other.linked
    return Overlap(
        one.kind, one.certain, linked, linked & ~seen, one.hidden | other.hidden, one.examined & other.examined
    )


def _by_key(kind: str, certain: bool, train_keys: Integers, held_keys: Integers) -> Overlap | None:
    keys, sizes = np.unique(train_keys, return_counts=True)
    shared = _among(keys, held_keys)
    if not shared.any():
        return None
    fits = sizes[shared].cumsum() <= _HIDDEN * len(train_keys)  # keys are hashes, so this is a random choice
    hidden = keys[shared][fits]
    linked = _among(held_keys, keys)
    return Overlap(kind, certain, linked, _among(held_keys, hidden), _among(train_keys, hidden), np.ones_like(linked))


def _among(keys: Integers, others: Integers) -> Booleans:
    return pl.Series(keys).is_in(pl.Series(others).implode()).to_numpy()


def _shared_groups(train: Rows, held: Rows) -> Overlap | None:
    return None if train.group is None or held.group is None else _by_key("groups", True, train.group, held.group)


def _shared_ids(train: Rows, held: Rows) -> Overlap | None:
    """A shared id counts only if the labels agree too: ids may be reused."""
    if train.identity is None or held.identity is None:
        return None
    twin = _twins(train.identity, held.identity)
    if _agreement(train, held.labels, twin) < 0.98 or (twin >= 0).sum() < 10:
        return None
    return _by_key("ids", False, train.identity, held.identity)


def _twins(train_keys: Integers, held_keys: Integers) -> Integers:
    """Return a train row with the same key as each held-out row, or -1."""
    keys, first = np.unique(train_keys, return_index=True)
    slot = np.searchsorted(keys, held_keys).clip(max=len(keys) - 1)
    return np.where(keys[slot] == held_keys, first[slot], -1)


def _agreement(train: Rows, labels: Array, twin: Integers) -> float:
    """The share of twins that have the same label."""
    ours, theirs = train.labels[twin[twin >= 0]], labels[: len(twin)][twin >= 0]
    slack = 0.1 * np.nanstd(train.labels) if ours.dtype.kind == "f" else 0
    return float(np.mean(~(np.abs(ours - theirs) > slack).reshape(len(ours), -1).any(axis=1))) if len(ours) else 0.0


def _surplus(linked: Booleans, within_train: Booleans) -> float:
    """How many standard errors more often held-out rows have a twin in train than train's own rows do."""
    pooled = (linked.sum() + within_train.sum()) / (len(linked) + len(within_train))
    error = np.sqrt(pooled * (1 - pooled) * (1 / len(linked) + 1 / len(within_train)))
    enough = linked.sum() >= 5 and linked.mean() > 1.2 * within_train.mean()
    return float((linked.mean() - within_train.mean()) / error) if enough else 0.0


def _shuffled(features: pl.DataFrame, rows: int, seed: int) -> pl.DataFrame:
    """Rows made of independent draws from each column: any twins among them are chance."""
    rng = np.random.default_rng(seed)
    return pl.DataFrame([cells.gather(rng.integers(len(cells), size=rows)) for cells in features])


def _copies(train: Rows, held: Rows, columns: list[str]) -> Overlap | None:
    train_keys, held_keys = (row_hashes(rows.features[:, columns], len(rows)) for rows in (train, held))
    twin = _twins(train_keys, held_keys)
    linked = twin >= 0
    if not linked.any():
        return None
    surplus = _surplus(linked, pl.Series(train_keys).is_duplicated().to_numpy()) > 4
    agreement = _agreement(train, held.labels, twin)
    by_chance = 0.0
    if len(columns) > 1:
        made = [row_hashes(_shuffled(train.features[:, columns], n, n), n) for n in (len(train), 5001)]
        by_chance = _among(made[1], made[0]).mean() / linked.mean()
    elif not (surplus or is_free_text(train.features[columns[0]])):
        return None
    if by_chance > 0.5 or (not surplus and (by_chance > 0.01 or agreement < 0.97)):
        return None
    return _by_key("copies", surplus and agreement > 0.9, train_keys, held_keys)


def _near_copies(train: Rows, held: Rows, columns: list[str]) -> Overlap | None:
    """A near copy is far closer to one train row than to the other rows around it."""
    if len(train) < 64:
        return None
    features = train.features[:, columns]
    space = Space.fit(features)
    points = space.place(features)
    look = int(np.clip(_DISTANCES // len(points), 200, 1500))
    chosen = np.random.default_rng(0).permutation(len(held))[: max(12 * _DISTANCES // len(points), look)]
    queries, labels = space.place(held.features[chosen, columns]), held.labels[chosen]
    nearest, ratios = closeness(queries[:look], points)
    usual = closeness(points[:look], points, own=True)[1][:, 0]

    def near(ratios: Array, limit: float) -> Booleans:
        return (ratios > 1e-4) & (ratios < limit)  # exact copies have their own check

    limit = max(_RATIOS, key=lambda limit: _surplus(near(ratios[:, 0], limit), near(usual, limit)) * (1 + limit / 4))
    surplus = _surplus(near(ratios[:, 0], limit), near(usual, limit)) > 4
    limit = limit if surplus else 0.2
    linked = near(ratios[:, 0], limit)
    agreement = _agreement(train, labels, np.where(linked, nearest[:, 0], -1))
    if not surplus:  # copies made before the split are as common within train as across it
        if linked.mean() < 0.1 or agreement < 0.97:
            return None
        made = space.place(_shuffled(features, len(points), 0))
        if (
            len(columns) > 1
            and near(closeness(made[:look], made, own=True)[1][:, 0], limit).mean() > 0.1 * linked.mean()
        ):
            return None
        if len(columns) == 1 and not space.texts:
            return None

    nearest, ratios = closeness(queries, points)
    linked = near(ratios[:, 0], limit)
    twins = (ratios < limit) & linked[:, None]
    unseen = linked & (twins.sum(axis=1).cumsum() <= _HIDDEN * len(train))
    hidden = np.isin(np.arange(len(train)), nearest[twins & unseen[:, None]])
    linked, unseen, examined = (
        np.isin(np.arange(len(held)), rows) for rows in (chosen[linked], chosen[unseen], chosen)
    )
    return Overlap("near_copies", surplus and agreement > 0.9, linked, unseen, hidden, examined)


def copied_share(train: Rows, other: Rows) -> float:
    """The share of `other` whose features are in train, if chance cannot explain it. Labels play no part."""
    train, other = Items.of(train).rows, Items.of(other).rows
    columns = comparable_columns(train.features, other.features)
    if not columns:
        return 0.0
    train_keys, keys = (row_hashes(rows.features[:, columns], len(rows)) for rows in (train, other))
    linked, usual = _among(keys, train_keys), pl.Series(train_keys).is_duplicated().to_numpy()
    return float(linked.mean()) if _surplus(linked, usual) > 4 and linked.mean() > 2 * usual.mean() else 0.0


def copied_rows(train: Rows, held: Rows) -> Booleans:
    """Mark every train row that is a copy or a near copy of a held-out row, or shares its group or id."""
    marked = np.zeros(len(train), dtype=bool)
    if train.group is not None and held.group is not None:
        marked |= _among(train.group, held.group)
    if train.identity is not None and held.identity is not None and _shared_ids(train, held):
        marked |= _among(train.identity, held.identity)
    items = Items.of(train)
    return marked | items.spread(_with_copies(items.rows, Items.of(held).rows))


def _with_copies(train: Rows, held: Rows) -> Booleans:
    marked, columns = np.zeros(len(train), dtype=bool), comparable_columns(train.features, held.features)
    if columns and _copies(train, held, columns):
        marked |= _among(*(row_hashes(rows.features[:, columns], len(rows)) for rows in (train, held)))
    if columns and _near_copies(train, held, columns):
        space = Space.fit(train.features[:, columns])
        nearest, ratios = closeness(space.place(held.features[:, columns]), space.place(train.features[:, columns]))
        marked[nearest[ratios < _RATIOS[2]]] = True
    return marked
