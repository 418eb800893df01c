"""Does one column alone give the label away?"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from headway.data.arrays import Floats, Integers
from headway.data.bookkeeping import follows, ordinals
from headway.data.media import is_media
from headway.data.rows import Rows
from headway.data.sentences import WORD
from headway.data.tasks.base import Target, Task
from headway.data.tasks.tagging import SHAPE
from headway.diagnosis.result import Caution
from headway.systems.perceived import all_bare

_SAMPLE = 3000
_OF_THE_WORD = (WORD, SHAPE)  # that a word tells its tag is what a tagger lives on
_ENOUGH = 10  # rows outside the commonest class


@dataclass(frozen=True)
class Giveaway:
    column: str
    recoding: bool  # the label in other words, rather than a measurement that happens to settle it

    def as_caution(self) -> Caution:
        use = "The challenger left it out." if self.recoding else "If so, pass --ignore for it."
        summary = (
            f"{self.column} alone gives the label away. The problem may just be easy, "
            f"or the column may not be known when predictions are made. {use}"
        )
        return Caution("giveaway", summary, (self.column,))


def find_giveaways(task: Task, rows: Rows) -> list[Giveaway]:
    rows = rows.head(_SAMPLE)
    targets = task.targets(rows.labels)
    found = []
    for cells in all_bare(rows.features).drop(_OF_THE_WORD if task.has_sentences else (), strict=False):
        if is_media(cells):
            continue
        ranks = ordinals(cells)
        distinct = 1 + int(np.count_nonzero((ordered := np.sort(ranks))[1:] > ordered[:-1]))
        order = np.argsort(ranks, kind="stable" if distinct < len(ranks) else None)  # which is many times slower
        for target in targets:
            if _tells(ranks, order, target, ordered=cells.dtype != pl.String):
                few_values = distinct <= max(4 * target.classes, 10)
                found.append(Giveaway(cells.name, few_values or target.classes == 0))
                break
    return found


def _tells(ranks: Floats, order: Integers, target: Target, ordered: bool) -> bool:
    """Sorted by the column, rows should have their neighbour's label nearly always."""
    known = ~np.isnan(target.values)
    if target.classes == 0:
        return ordered and follows(ranks[known], target.values[known])
    ranks, values = (column[order[known[order]]] for column in (ranks, target.values))
    counts = np.bincount(values.astype(int))
    if len(values) - counts.max() < _ENOUGH:
        return False
    changes, borders = values[1:] != values[:-1], ranks[1:] != ranks[:-1]
    if borders.mean() < 0.1:  # few values: only changes within a value count
        surprises = (changes & ~borders).sum()
    elif ordered:
        surprises = changes.sum() - (np.count_nonzero(counts) - 1)
    else:
        return False
    by_chance = len(values) * (1 - ((counts / len(values)) ** 2).sum())
    return bool(surprises <= 0.03 * by_chance)
