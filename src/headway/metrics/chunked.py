"""Scoring a split a chunk at a time: one pass for the loss, and a second for its interval."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.data.rows import Rows
from headway.data.tasks.base import DecisionTask
from headway.metrics.intervals import Spread
from headway.metrics.metric import Reading
from headway.metrics.ranking import bin_edges
from headway.metrics.scorer import Scorer
from headway.metrics.totals import ChunkTotals, Grid

UNITS = 1 << 16  # groups are pooled into so many, which are as independent as the groups are
Sums = Sequence[Floats]


@dataclass(frozen=True)
class ChunkScorer:
    """The metric must add up."""

    scorer: Scorer
    grid: Grid
    any_row: Rows  # a metric is read on rows, even where its totals are known

    @staticmethod
    def like(scorer: Scorer, sample: Rows) -> ChunkScorer:
        task, light = scorer.task, sample.with_features(())
        edges = bin_edges(task, light) if scorer.metric.ranks and isinstance(task, DecisionTask) else []
        return ChunkScorer(scorer, Grid(float(np.nanmean(light.labels)), edges), light.take(np.arange(1)))

    def sums(self, chunk: Rows) -> Sums:
        totals = ChunkTotals(self.grid)
        self.scorer.metric.read(self.scorer.task, chunk, totals)
        return totals.collected

    def reading(self, known: Sums, chunk: Rows | None = None) -> Reading | None:
        """The loss is that of all the rows, whose sums are `known`. The pulls are the chunk's."""
        return self.scorer.metric.read(self.scorer.task, chunk or self.any_row, ChunkTotals(self.grid, known))

    def value_or_best(self, known: Sums) -> float:
        reading = self.reading(known)
        return 0.0 if reading is None else reading.loss ** (1 / self.scorer.metric.power)

    def spread(self, known: Sums, chunk: Rows) -> Spread:
        """The metric must be defined on the whole."""
        reading = self.reading(known, chunk)
        assert reading is not None
        return Spread.of(reading.pull, reading.reach, pooled_units(chunk), UNITS)


def pooled_units(chunk: Rows) -> Integers | None:
    return None if chunk.group is None else (chunk.group.astype(np.uint64) % np.uint64(UNITS)).astype(np.int64)
