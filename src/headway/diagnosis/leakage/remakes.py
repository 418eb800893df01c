"""Held-out texts, images and clips that are train's over again: resized, encoded anew, trimmed or lightly edited."""

from dataclasses import replace

import numpy as np

from headway.data.arrays import Booleans, Integers
from headway.data.media import contents, is_media
from headway.data.rows import Rows
from headway.diagnosis.case import Case, Report
from headway.diagnosis.content.sight import Sight, affordable
from headway.diagnosis.content.twins import Archive
from headway.diagnosis.leakage.overlap import Overlap, has_surplus, label_agreement, near_overlap
from headway.diagnosis.result import Caution
from headway.systems.perceived import bare

_FEWEST = 10  # train rows
_ROOM = 5  # a fingerprint is cheap, so more of train gets one than gets an embedding
_CLOSE = 0.5  # the remoteness that texts must be within, where nothing else shows a leak
_PAIRS = 100_000_000  # of a held-out row and a train row
_OWN = 1500  # train rows that show how common twins are by nature


def find_remakes(train: Rows, held: Rows, column: str, sight: Sight) -> tuple[Overlap, Integers] | None:
    """Return the overlap, and every train row that has a part in it."""
    ours, theirs = train.features[column], held.features[column]
    is_files = is_media(ours)
    ours = ours.head(affordable(ours, _ROOM * sight.room if is_files else sight.room))
    if ours.count() < _FEWEST:
        return None
    chosen = np.random.default_rng(0).permutation(len(held))[: int(sight.room * _PAIRS // len(ours))]
    archive, theirs = Archive(ours, sight.keep), theirs.gather(chosen)
    if not theirs.count():
        return None
    found, usual = archive.twins_of(theirs), archive.own_twins(_OWN).remoteness[:, 0]
    surplus = has_surplus(found.remoteness[:, 0] < 1, usual < 1)
    # Copies made before the split are as common within train. So are short texts that say the same by chance.
    twins = found.remoteness < (1 if surplus or is_files else _CLOSE)
    linked = twins[:, 0]
    agreement = label_agreement(train, held.labels[chosen], np.where(linked, found.nearest[:, 0], -1))
    if not surplus and not (_are_many(linked, is_files) and agreement >= 0.9):
        return None
    overlap = near_overlap(surplus and agreement > 0.9, (len(train), len(held)), chosen, found.nearest, twins)
    same = [
        contents(cells) if is_files else cells
        for cells in (ours.gather(found.nearest[linked, 0]), theirs.filter(linked))
    ]
    if (same[0] == same[1]).mean() > 0.8:  # type: ignore[operator]
        overlap = replace(overlap, kind="copies")
    return overlap, found.nearest[twins]


def remakes_in_folds(case: Case, columns: list[str]) -> tuple[Report, tuple[Rows, Rows] | None]:
    """The folds keep exact copies together, but know nothing of near ones. Return also some, with their twins."""
    rows = case.splits["dev"]
    for column in columns:
        cells = bare(rows.features[column])
        if cells.count() < _FEWEST:
            continue
        found, is_files = Archive(cells, case.sight.keep).own_twins(_OWN), is_media(cells)
        twin, keys = found.nearest[:, 0], contents(cells) if is_files else cells
        linked = found.remoteness[:, 0] < (1 if is_files else _CLOSE)
        linked &= keys.head(len(twin)).ne_missing(keys.gather(twin)).to_numpy()
        if rows.group is not None:
            linked &= rows.group[: len(twin)] != rows.group[twin]
        if _are_many(linked, is_files):
            summary = (
                f"{linked.mean():.0%} of the rows have a near copy in {column}, which may lie in another fold, so dev "
                "may look better than it is. Remove the copies, or give each set of them one --group."
            )
            light = rows.with_features(())
            pairs = light.take(np.flatnonzero(linked)), light.take(twin[linked])
            return Report(cautions=(Caution("copies_in_folds", summary, (column,)),)), pairs
    return Report(), None


def _are_many(linked: Booleans, is_files: bool) -> bool:
    return bool(linked.sum() >= 5 and linked.mean() >= (0.05 if is_files else 0.1))
