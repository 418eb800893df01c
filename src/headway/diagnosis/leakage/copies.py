"""Held-out rows that train already holds: copies, near copies, shared ids and shared groups."""

from dataclasses import replace
from functools import reduce

import numpy as np
import polars as pl

from headway.data.arrays import Booleans, Integers
from headway.data.dataset import positions
from headway.data.features import as_numbers, is_free_text, media_in
from headway.data.media import is_media
from headway.data.ordering import row_hashes, shared_files
from headway.data.repeats import shared_texts
from headway.data.rows import Rows, join
from headway.diagnosis.content.sight import PLAIN_SIGHT, Sight
from headway.diagnosis.leakage.items import Items
from headway.diagnosis.leakage.kin import Kin
from headway.diagnosis.leakage.near_copies import near_copies, near_originals, shuffled
from headway.diagnosis.leakage.overlap import (
    HIDDEN,
    Overlap,
    has_surplus,
    label_agreement,
    merged,
)
from headway.systems.perceived import all_bare
lazy from headway.diagnosis.leakage.remakes import find_remakes


def find_overlap(
    train: Rows, held: Rows, sight: Sight = PLAIN_SIGHT, looked: Rows | None = None, kin: Kin | None = None
) -> Overlap | None:
    """Return every kind of overlap as one, named after the largest.

    `looked` is the first rows of train, where they and `held` have had their content perceived. With `kin`, train
    is a sample, and the overlap counts the twins as further rows of it.
    """
    train = train if kin is None else join([train, kin.twins])
    found = [_shared_groups(train, held), _shared_ids(train, held)]
    seen, held = held, replace(held, features=all_bare(held.features))
    found.append(_shared_items(train, held))
    ours, theirs = Items.of(train), Items.of(held)
    if columns := comparable_columns(ours.rows.features, theirs.rows.features):
        nearby = (ours.rows, theirs.rows) if looked is None else (looked, seen)
        near = near_copies(*nearby, columns) if kin is None else _near_copies_in_balls(train, held, columns, kin)
        for overlap in filter(None, (_copies(ours.rows, theirs.rows, columns, kin), near)):
            linked, unseen, examined = (
                theirs.spread(mask) for mask in (overlap.linked, overlap.unseen, overlap.examined)
            )
            hidden = ours.spread(np.pad(overlap.hidden, (0, len(ours.rows) - len(overlap.hidden))))
            original = overlap.original if held.chain is None else None
            found.append(Overlap(overlap.kind, overlap.certain, linked, unseen, hidden, examined, original))
    remade = [overlap for overlap, _ in _remakes(train, held, sight.columns(train.features), sight)]
    overlaps = sorted(filter(None, [*found, *remade]), key=lambda overlap: (not overlap.certain, -overlap.linked.sum()))
    return reduce(merged, overlaps) if overlaps else None


def _remakes(train: Rows, held: Rows, columns: list[str], sight: Sight) -> list[tuple[Overlap, Integers]]:
    if not columns:
        return []
    return list(filter(None, (find_remakes(train, held, column, sight) for column in columns)))


def comparable_columns(train: pl.DataFrame, held: pl.DataFrame) -> list[str]:
    """Leave out a column that follows the split, such as a date of export: copies could hide behind it."""

    def follows_split(one: pl.Series, other: pl.Series) -> bool:
        if not (one.count() and other.count()):
            return True
        if is_media(one):
            return False
        if one.dtype == pl.String:
            return not (is_free_text(one) or other.is_in(one.unique().implode()).any())
        ours, theirs = (as_numbers(cells).drop_nulls().to_numpy() for cells in (one, other))
        return bool(ours.max() < theirs.min() or theirs.max() < ours.min())

    return [name for name in train.columns if not follows_split(train[name], held[name].head(20_000))]


def _by_key(kind: str, certain: bool, train_keys: Integers, held_keys: Integers) -> Overlap | None:
    keys, sizes = np.unique(train_keys, return_counts=True)
    shared = among(keys, held_keys)
    if not shared.any():
        return None
    fits = sizes[shared].cumsum() <= HIDDEN * len(train_keys)  # keys are hashes, so this is a random choice
    hidden = keys[shared][fits]
    linked = among(held_keys, keys)
    return Overlap(kind, certain, linked, among(held_keys, hidden), among(train_keys, hidden), np.ones_like(linked))


def among(keys: Integers, others: Integers) -> Booleans:
    return pl.Series(keys).is_in(pl.Series(others).implode()).to_numpy()


def _shared_groups(train: Rows, held: Rows) -> Overlap | None:
    return None if train.group is None or held.group is None else _by_key("groups", True, train.group, held.group)


def _items_of(train: Rows, held: Rows) -> tuple[Integers, Integers] | None:
    """Keys that are equal for rows of one file, or else of one text."""
    if any(map(is_media, train.features)):
        keys = shared_files(pl.concat([train.features, held.features]))
    elif train.chain is None and train.features.width > 1:
        columns = [
            cells.name for cells in train.features if cells.dtype == held.features[cells.name].dtype == pl.String
        ]
        texts = shared_texts(pl.concat([train.features[:, columns], held.features[:, columns]]))
        keys = None if texts is None else np.where(texts > 0, texts, -np.arange(len(texts)))
    else:
        return None
    return None if keys is None else (keys[: len(train)], keys[len(train) :])


def _shared_items(train: Rows, held: Rows) -> Overlap | None:
    """Other columns may differ, and hide that a photo or a text is in both."""
    if (keys := _items_of(train, held)) is None:
        return None
    overlap = _by_key("copies", label_agreement(train, held.labels, twin := positions(keys[1], keys[0])) > 0.9, *keys)
    return overlap and replace(overlap, original=twin)


def _shared_ids(train: Rows, held: Rows) -> Overlap | None:
    """A shared id counts only if the labels agree too: ids may be reused."""
    if train.identity is None or held.identity is None:
        return None
    twin = positions(held.identity, train.identity)
    if label_agreement(train, held.labels, twin) < 0.98 or (twin >= 0).sum() < 10:
        return None
    return _by_key("ids", False, train.identity, held.identity)


def _copies(train: Rows, held: Rows, columns: list[str], kin: Kin | None = None) -> Overlap | None:
    train_keys, held_keys = (row_hashes(rows.features[:, columns], len(rows)) for rows in (train, held))
    for cells in filter(is_media, held.features[:, columns]):  # two files that are missing are not the same one
        held_keys = held_keys + cells.is_null().to_numpy()
    twin = positions(held_keys, train_keys)
    linked = twin >= 0
    if not linked.any():
        return None
    surplus = has_surplus(linked, _repeated(train_keys) if kin is None else kin.repeated)
    agreement = label_agreement(train, held.labels, twin)
    by_chance = 0.0
    if len(columns) > 1:
        made = [row_hashes(shuffled(train.features[:, columns], n, n), n) for n in (len(train), 5001)]
        by_chance = among(made[1], made[0]).mean() / linked.mean()
    elif not (surplus or is_free_text(train.features[columns[0]]) or is_media(train.features[columns[0]])):
        return None
    if by_chance > 0.5 or (not surplus and (by_chance > 0.01 or agreement < 0.97)):
        return None
    overlap = _by_key("copies", surplus and agreement > 0.9, train_keys, held_keys)
    return overlap and replace(overlap, original=twin)


def _repeated(keys: Integers) -> Booleans:
    return pl.Series(keys).is_duplicated().to_numpy()


def _near_copies_in_balls(train: Rows, held: Rows, columns: list[str], kin: Kin) -> Overlap | None:
    """Examine only the held-out rows whose surroundings are all at hand."""
    if kin.balls is None or not len(inside := np.flatnonzero(kin.balls.hold(held.features, inner=True))):
        return None
    if (found := near_copies(kin.nearby, held.take(inside), columns)) is None:
        return None
    linked, unseen, examined = (
        np.isin(np.arange(len(held)), inside[mask]) for mask in (found.linked, found.unseen, found.examined)
    )
    ours, theirs = (row_hashes(rows.features, len(rows)) for rows in (train, kin.nearby.take(found.hidden)))
    return Overlap(found.kind, found.certain, linked, unseen, among(ours, theirs), examined)


def copied_share(train: Rows, other: Rows, kin: Kin | None = None) -> float:
    """The share of `other` whose features are in train, if chance cannot explain it. Labels play no part."""
    train, other = Items.of(train).rows, Items.of(other).rows
    columns = comparable_columns(train.features, other.features)
    if not columns:
        return 0.0
    train_keys, keys = (row_hashes(rows.features[:, columns], len(rows)) for rows in (train, other))
    linked, usual = (among(keys, train_keys), _repeated(train_keys)) if kin is None else (kin.in_train, kin.repeated)
    return float(linked.mean()) if has_surplus(linked, usual) and linked.mean() > 2 * usual.mean() else 0.0


def copied_rows(train: Rows, held: Rows, sight: Sight = PLAIN_SIGHT) -> Booleans:
    """Mark every train row that is a copy or a near copy of a held-out row, or shares its group or id."""
    marked = np.zeros(len(train), dtype=bool)
    if train.group is not None and held.group is not None:
        marked |= among(train.group, held.group)
    if train.identity is not None and held.identity is not None and _shared_ids(train, held):
        marked |= among(train.identity, held.identity)
    if (keys := _items_of(train, held)) is not None:
        marked |= among(*keys)
    if train.chain is None:
        for _, rows in _remakes(train, held, list(media_in(train.features)), sight):
            marked[rows] = True
    items = Items.of(train)
    return marked | items.spread(_with_copies(items.rows, Items.of(held).rows))


def _with_copies(train: Rows, held: Rows) -> Booleans:
    marked, columns = np.zeros(len(train), dtype=bool), comparable_columns(train.features, held.features)
    if columns and _copies(train, held, columns):
        marked |= among(*(row_hashes(rows.features[:, columns], len(rows)) for rows in (train, held)))
    if columns and not any(map(is_media, train.features[:, columns])) and near_copies(train, held, columns):
        marked[near_originals(train.features[:, columns], held.features[:, columns])] = True
    return marked
