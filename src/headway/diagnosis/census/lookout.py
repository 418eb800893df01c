"""Looking out, in every chunk of train, for the kin of the sample's rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from headway.data.arrays import Booleans, Integers
from headway.data.frames import detached
from headway.data.ordering import in_content_order, row_hashes
from headway.data.repeats import folded, has_sentences
from headway.data.rows import Rows, join
from headway.data.streaming.chunks import Chunk
from headway.diagnosis.case import HELD_OUT
from headway.diagnosis.leakage.copies import among, comparable_columns
from headway.diagnosis.leakage.kin import Balls, Kin

_PROBES = 20_000  # rows of train, and of test, whose copies are counted
_NEARBY = 0.4  # of the sample of train


@dataclass(frozen=True)
class Sighting:
    twins: Rows
    probed: Integers  # the key of every row that is a copy of a probe
    nearby: Rows


@dataclass(frozen=True)
class Lookout:
    columns: list[str]  # that copies are told by
    texts: list[str]  # columns that show a copy by themselves
    wanted: Mapping[str, Integers]  # by kind, the keys of held-out rows that the sample of train lacks
    probes: tuple[Integers, Integers]  # keys of train rows, and of test rows
    balls: Balls | None

    @staticmethod
    def for_sample(splits: Mapping[str, Rows], share: float) -> Lookout:
        """`share` is how much of train is in the sample."""
        train, others = splits["train"], [splits[split] for split in HELD_OUT if split in splits]
        held = join(others[::-1]) if others else splits.get("test", train)
        columns = comparable_columns(train.features, held.features)
        texts = [cells.name for cells in train.features if cells.dtype == pl.String and has_sentences(cells)]
        ours, theirs = _keys(train, columns, texts), _keys(held, columns, texts)
        wanted = {kind: np.unique(keys[~among(keys, ours[kind])]) for kind, keys in theirs.items() if others}
        test = splits.get("test", train.head(0)).head(_PROBES)
        probes = (row_hashes(rows.features[:, columns], len(rows)) for rows in (train.head(_PROBES), test))
        features = [rows.features[:, columns] for rows in (held, train)]
        balls = Balls.around(features[0], features[1], share * _NEARBY) if columns and others else None
        return Lookout(columns, texts, wanted, (next(probes), next(probes)), balls)

    def __call__(self, chunk: Chunk) -> Sighting:
        rows, is_train = replace(chunk.rows, proba=None), chunk.among("train")
        keys, none = _keys(rows, self.columns, self.texts), np.zeros(len(rows), dtype=bool)
        twins = _first_with(keys, self.wanted, is_train)
        content = keys.get("features", np.empty(0, np.uint64))
        probed = content[is_train & among(content, np.concatenate(self.probes))] if self.columns else content
        nearby = is_train & self.balls.hold(rows.features) if self.balls and is_train.any() else none
        return Sighting(_picked(rows, twins), probed, _picked(rows, nearby))


class Log:
    """The sightings so far, with no key met twice, so that it stays no larger than the sample."""

    def __init__(self, lookout: Lookout) -> None:
        self.lookout, self._twins, self._nearby = lookout, list[Rows](), list[Rows]()
        self._wanted, self._probes = dict(lookout.wanted), np.unique(np.concatenate(lookout.probes))
        self._copies = np.zeros(len(self._probes), dtype=int)

    def add(self, sighting: Sighting) -> None:
        keys = _keys(sighting.twins, self.lookout.columns, self.lookout.texts)
        new = _first_with(keys, self._wanted, np.ones(len(sighting.twins), dtype=bool))
        self._wanted = {kind: wanted[~among(wanted, keys[kind])] for kind, wanted in self._wanted.items()}
        self._copies += np.bincount(np.searchsorted(self._probes, sighting.probed), minlength=len(self._probes))
        self._twins.append(_picked(sighting.twins, new))
        self._nearby.append(sighting.nearby)

    def kin(self) -> Kin:
        own, test = (self._copies[np.searchsorted(self._probes, keys)] for keys in self.lookout.probes)
        return Kin(join(self._twins), own > 1, test > 0, self.lookout.balls, in_content_order(join(self._nearby)))


def _picked(rows: Rows, marked: Booleans) -> Rows:
    rows = rows.take(marked)
    return replace(rows, features=detached(rows.features))


def _keys(rows: Rows, columns: list[str], texts: list[str]) -> dict[str, Integers]:
    content = row_hashes(rows.features[:, columns], len(rows)) if columns else None
    keys = {"features": content, "group": rows.group, "id": rows.identity}
    keys |= {f"text in {name}": folded(rows.features[name]).hash().to_numpy() for name in texts}
    return {kind: values for kind, values in keys.items() if values is not None}


def _first_with(keys: Mapping[str, Integers], wanted: Mapping[str, Integers], eligible: Booleans) -> Booleans:
    """Mark the first eligible row that has each wanted key."""
    marked = np.zeros(len(eligible), dtype=bool)
    for kind, values in wanted.items():
        rows = np.flatnonzero(eligible & among(keys[kind], values))
        marked[rows[pl.Series(keys[kind][rows]).is_first_distinct().to_numpy()]] = True
    return marked
