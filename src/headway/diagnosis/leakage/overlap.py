"""What the searches for copies find, and the measures that they share."""

from dataclasses import dataclass

import numpy as np

from headway.data.arrays import Array, Booleans, Integers
from headway.data.rows import Rows

HIDDEN = 0.3  # the most of train that is kept from the challenger


@dataclass(frozen=True)
class Overlap:
    kind: str  # "copies", "near_copies", "ids" or "groups"
    certain: bool  # chance cannot explain it; otherwise only its cost can show that it is a leak
    linked: Booleans  # (held-out rows,)
    unseen: Booleans  # (held-out rows,) linked rows all of whose counterparts are hidden
    hidden: Booleans  # (train rows,) kept from the challenger
    examined: Booleans  # (held-out rows,)
    original: Integers | None = None  # (held-out rows,) the train row that each is a copy of, or -1


def near_overlap(
    certain: bool, sizes: tuple[int, int], chosen: Integers, nearest: Integers, twins: Booleans
) -> Overlap:
    """Of `sizes` train and held-out rows, the `chosen` held-out ones were examined. `twins` marks some `nearest`."""
    linked = twins.any(axis=1)
    unseen = linked & (twins.sum(axis=1).cumsum() <= HIDDEN * sizes[0])
    hidden = np.isin(np.arange(sizes[0]), nearest[twins & unseen[:, None]])
    original = np.full(sizes[1], -1)
    original[chosen[linked]] = nearest[linked, 0]
    unseen, examined = (np.isin(np.arange(sizes[1]), rows) for rows in (chosen[unseen], chosen))
    return Overlap("near_copies", certain, original >= 0, unseen, hidden, examined, original)


def merged(one: Overlap, other: Overlap) -> Overlap:
    seen = (one.linked & ~one.unseen) | (other.linked & ~other.unseen)
    linked, examined = one.linked | other.linked, one.examined & other.examined
    original = one.original if other.original is None else other.original
    if one.original is not None and other.original is not None:
        original = np.where(one.original >= 0, one.original, other.original)
    return Overlap(one.kind, one.certain, linked, linked & ~seen, one.hidden | other.hidden, examined, original)


def label_agreement(train: Rows, labels: Array, twin: Integers) -> float:
    """The share of twins that have the same label."""
    ours, theirs = train.labels[twin[twin >= 0]], labels[: len(twin)][twin >= 0]
    slack = 0.1 * np.nanstd(train.labels) if ours.dtype.kind == "f" else 0
    return float(np.mean(~(np.abs(ours - theirs) > slack).reshape(len(ours), -1).any(axis=1))) if len(ours) else 0.0


def has_surplus(linked: Booleans, within_train: Booleans) -> bool:
    """Tell whether chance cannot explain it."""
    return surplus_of(linked, within_train) > 4


def surplus_of(linked: Booleans, within_train: Booleans) -> float:
    """How many standard errors more often held-out rows have a twin in train than train's own rows do."""
    pooled = (linked.sum() + within_train.sum()) / (len(linked) + len(within_train))
    error = np.sqrt(pooled * (1 - pooled) * (1 / len(linked) + 1 / len(within_train)))
    enough = linked.sum() >= 5 and linked.mean() > 1.2 * within_train.mean()
    return float((linked.mean() - within_train.mean()) / error) if enough else 0.0
