"""For each text, image or clip, those in train that are the same one over again."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from headway.data.arrays import Floats, Integers
from headway.data.media import IMAGE, SOUND, TEXT, medium_or_text, paths_of
from headway.diagnosis.content.prints import MIRROR, Waveforms, prints_of

# The most distance, and the most as a share of the crowd's. Where all items are alike, none is a copy.
_LIMITS = {TEXT: (0.2, 0.35), IMAGE: (0.06, 0.12), SOUND: (0.15, 0.25)}
_CROWD = 12  # the neighbour whose distance says how alike the items around are
_HEARD = 3  # neighbours whose waveforms are compared, unless one of those matches
_LISTENING = 100_000_000  # samples; the likeliest clips go first
_BLOCK = 256


@dataclass(frozen=True)
class Twins:
    nearest: Integers  # (items, neighbours) rows of train, the nearest first
    remoteness: Floats  # (items, neighbours) a near copy has less than 1


class Archive:
    """The items of train."""

    def __init__(self, cells: pl.Series, keep: bool) -> None:
        self._cells, self._keep, self._medium = cells, keep, medium_or_text(cells)
        self._prints = prints_of(cells, keep)

    def twins_of(self, cells: pl.Series) -> Twins:
        return self._twins(cells, prints_of(cells, self._keep), own=False)

    def own_twins(self, count: int) -> Twins:
        """Of its own first items, among the others."""
        return self._twins(self._cells.head(count), self._prints[:count], own=True)

    def _twins(self, cells: pl.Series, prints: Floats, own: bool) -> Twins:
        crowd = min(_CROWD, len(self._prints) - 1)
        nearest: Integers = np.zeros((len(cells), crowd), np.int64)
        distances: Floats = np.ones((len(cells), crowd))
        for start in range(0, len(prints), _BLOCK):
            block = slice(start, start + _BLOCK)
            alike = prints[block] @ self._prints.T
            if self._medium == IMAGE:
                alike = np.maximum(alike, (prints[block] * MIRROR) @ self._prints.T)
            if own:
                np.fill_diagonal(alike[:, start:], -1)
            nearest[block] = np.argpartition(-alike, crowd - 1, axis=1)[:, :crowd]
            distances[block] = 1 - np.take_along_axis(alike, nearest[block], axis=1)
        nearest, distances = _in_order(nearest, distances)
        if self._medium == SOUND:
            nearest, distances = _in_order(nearest, self._heard(cells, nearest, distances))
        most, share = _LIMITS[self._medium]
        return Twins(nearest, (distances + 1e-5) / np.minimum(most, share * distances[:, -1:]).clip(1e-9))

    def _heard(self, cells: pl.Series, nearest: Integers, distances: Floats) -> Floats:
        """Return the distances between waveforms, with 1 for those that were not compared."""
        heard, waveforms = np.ones_like(distances), Waveforms()
        ours, theirs = paths_of(cells), paths_of(self._cells)
        for row in np.argsort(distances[:, 0] / distances[:, -1].clip(1e-9), kind="stable"):
            if waveforms.work > _LISTENING:
                break
            for place, other in enumerate(nearest[row]):
                if place == _HEARD and heard[row].min() > _LIMITS[SOUND][0]:
                    break
                if distances[row, place] < 1 and (one := ours[row]) and (two := theirs[other]):  # both were readable
                    heard[row, place] = waveforms.distance(one, two)
        return heard


def _in_order(nearest: Integers, distances: Floats) -> tuple[Integers, Floats]:
    order = np.argsort(distances, axis=1, kind="stable")
    return np.take_along_axis(nearest, order, axis=1), np.take_along_axis(distances, order, axis=1).clip(0)
