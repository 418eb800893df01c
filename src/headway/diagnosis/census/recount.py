"""Slices and confusions are found on a sample. Their figures are then counted on every row."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from headway.data.arrays import Booleans, Floats, dot
from headway.data.rows import Rows
from headway.data.streaming.chunks import Chunk
from headway.data.tasks.base import DecisionTask
from headway.diagnosis.analysis import Analysis
from headway.diagnosis.case import Case, noting
from headway.diagnosis.census.adding import added
from headway.diagnosis.confusions import Confusion
from headway.diagnosis.slices.conditions import all_met
from headway.diagnosis.slices.finder import typical_loss
from headway.diagnosis.slices.slice import Slice, in_metric_units
from headway.metrics.chunked import UNITS, ChunkScorer, Sums, pooled_units
from headway.metrics.intervals import Spread, spread_interval

_CHUNK = 100_000
Tally = dict[str, Any]


def recounted(case: Case, analysis: Analysis, sample: Rows) -> Analysis:
    """`sample` is the rows that were analysed."""
    if analysis.split is None or not (analysis.slices or analysis.confusions):
        return analysis
    is_rate = bool(case.task.row_loss(sample).max() <= 1)
    scorer = ChunkScorer.like(case.scorer, sample)
    counter = _Counter(analysis.split, scorer, analysis.slices, analysis.confusions, is_rate)
    tally: Tally = reduce(added, _tallies(case, counter))
    slices = [
        counter.recounted_slice(one, own, tally) for one, own in zip(analysis.slices, tally["slices"], strict=True)
    ]
    pairs = zip(analysis.confusions, tally["confusions"], strict=True)
    confusions = sorted(
        (counter.recounted_confusion(one, own, tally) for one, own in pairs), key=lambda one: -one.share
    )
    report = analysis.report + noting("Slices and confusions were sought in a sample, and then counted on every row.")
    return replace(analysis, report=report, slices=tuple(slices), confusions=tuple(confusions))


def _tallies(case: Case, counter: _Counter) -> Iterable[Tally]:
    if case.census is not None:
        columns = dict.fromkeys(condition.column for one in counter.slices for condition in one.conditions)
        return case.census.stream.each("Counting the slices", counter.of_chunk, list(columns))
    rows = case.all_of(counter.split)
    rows = replace(rows, features=rows.features.with_columns(*case.task.standing_traits(rows)))
    step = len(rows) if case.task.has_sentences else _CHUNK  # a span must stay whole
    return (counter.of_rows(rows.take(slice(start, start + step))) for start in range(0, len(rows), step))


@dataclass(frozen=True)
class _Counter:
    split: str
    scorer: ChunkScorer
    slices: Sequence[Slice]
    confusions: Sequence[Confusion]
    is_rate: bool  # of a row's own loss

    def of_chunk(self, chunk: Chunk) -> Tally:
        among = chunk.among(self.split)
        return self.of_rows(chunk.rows.take(among)) if among.any() else {}

    def of_rows(self, rows: Rows) -> Tally:
        task, metric = self.scorer.scorer.task, self.scorer.scorer.metric
        masks = [all_met(one.conditions, rows.features) for one in self.slices]
        rows = replace(rows.with_features(()), proba=rows.proba if metric.needs_proba else None)
        loss, units, whole = task.row_loss(rows), pooled_units(rows), self._sums(rows)

        def mended(where: Booleans) -> Sums:
            return self._sums(task.mended(rows, where)) if where.any() else whole

        def moments(inside: Booleans | slice) -> Floats:
            weight, own = rows.weight[inside], loss[inside]
            return np.array([len(own), weight.sum(), dot(weight, own), dot(weight, own**metric.power)])

        def spread(inside: Booleans, error: float) -> Spread:
            """The pulls are about the sample's error, and not yet divided by the slice's weight."""
            weight, own = rows.weight[inside], loss[inside]
            reach = weight * typical_loss(own, error, self.is_rate)
            return Spread.of(weight * (own - error), reach, None if units is None else units[inside], UNITS)

        slices = [
            {"moments": moments(inside), "spread": spread(inside, one.error), "sums": mended(inside)}
            for one, inside in zip(self.slices, masks, strict=True)
        ]
        return {"moments": moments(slice(None)), "sums": whole, "slices": slices, **self._mistakes(rows, mended)}

    def _mistakes(self, rows: Rows, mended: Callable[[Booleans], Sums]) -> Tally:
        task = self.scorer.scorer.task
        if not isinstance(task, DecisionTask):
            return {"confusions": []}
        mistakes, confusions = task.mistakes(rows), []
        weight, code = rows.weight[mistakes.row], mistakes.names.index
        for one in self.confusions:
            made = (mistakes.truth == code(one.label)) & (mistakes.guess == code(one.prediction))
            sums = mended(np.append(made, False)[mistakes.of_label])
            confusions.append({"n": int(made.sum()), "weight": weight[made].sum(), "sums": sums})
        return {"confusions": confusions, "mistaken": weight.sum()}

    def _sums(self, rows: Rows) -> Sums:
        return self.scorer.sums(rows) if self.scorer.scorer.metric.adds_up else []

    def recounted_slice(self, found: Slice, own: Tally, tally: Tally) -> Slice:
        (size, weight, loss, raised), (_, other_weight, other_loss, other_raised) = (
            own["moments"],
            tally["moments"] - own["moments"],
        )
        error = spread_interval(float(loss / weight), own["spread"].times(1 / weight), self.is_rate)
        rest = max(float(other_loss / other_weight), 0.0)
        found = replace(found, size=int(size), error=error.value, low=error.low, high=error.high, rest=rest)
        if not self.scorer.scorer.metric.adds_up:
            return found
        whole, mended = (self.scorer.value_or_best(part["sums"]) for part in (tally, own))
        ratio = other_raised / other_weight / (raised / weight)
        return in_metric_units(found, whole, mended, ratio, self.scorer.scorer.metric.power)

    def recounted_confusion(self, found: Confusion, own: Tally, tally: Tally) -> Confusion:
        found = replace(found, n=own["n"], share=float(own["weight"] / tally["mistaken"]))
        if not self.scorer.scorer.metric.adds_up:
            return found
        whole, mended = (self.scorer.value_or_best(part["sums"]) for part in (tally, own))
        return replace(found, ceiling=max(whole - mended, 0.0))
