"""The rungs, the classes and the overlap of a table that is too large to hold."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

from headway.data.arrays import Floats
from headway.data.errors import listing
from headway.data.loading import unlabelled_note
from headway.data.predictions import Predictions
from headway.data.splits import split_title
from headway.data.streaming.chunks import Chunk, Stream
from headway.data.tasks.base import Task
from headway.diagnosis.census.adding import added
from headway.diagnosis.census.lookout import Log, Lookout, Sighting
from headway.diagnosis.leakage.kin import Kin
from headway.diagnosis.per_class import tally_classes
from headway.metrics.chunked import ChunkScorer, Sums
from headway.metrics.estimate import Estimate
from headway.metrics.intervals import Spread
from headway.metrics.scorer import Scorer


@dataclass(frozen=True)
class Census:
    stream: Stream
    sizes: Mapping[str, int]
    losses: Mapping[str, Estimate]  # of the splits that the sample has only a part of, if the metric adds up
    classes: Mapping[str, Floats]  # as `tally_classes` gives them
    kin: Kin | None  # unless the sample has all of train
    notes: tuple[str, ...]


def take_census(stream: Stream, sample: Predictions, scorer: Scorer) -> Census:
    """Make two passes. The first reads the features only if it must look for copies."""
    splits, shares = sample.splits, stream.shares
    scorers = {
        split: ChunkScorer.like(scorer, rows)
        for split, rows in splits.items()
        if shares[split] < 1 and scorer.metric.adds_up and (rows.proba is not None or not scorer.metric.needs_proba)
    }
    log = Log(Lookout.for_sample(splits, shares["train"])) if _has_kin(sample, shares) else None
    job = partial(_counted, scorer.task, list(splits), scorers, log.lookout if log else None)
    totals: dict[str, dict[str, Any]] = {}
    unlabelled, first = 0, ""
    for counts, left_out, place, sighting in stream.each(
        "Counting every row", job, sample.roles["feature"] if log else None
    ):
        totals, unlabelled, first = added(totals, counts), unlabelled + left_out, first or place
        if log and sighting:
            log.add(sighting)

    readings = {split: one.reading(totals[split]["sums"]) for split, one in scorers.items()}
    known = {split: (scorers[split], totals[split]["sums"]) for split, reading in readings.items() if reading}
    spreads = reduce(added, stream.each("Finding the intervals", partial(_spreads, known))) if known else {}
    losses = {split: scorer.estimate(reading.loss, spreads[split]) for split, reading in readings.items() if reading}
    sizes = {split: totals[split]["rows"] for split in splits}
    slack = max((reading.slack for reading in readings.values() if reading), default=0.0)
    notes = [*([unlabelled_note(unlabelled, first)] if unlabelled else []), *_notes(sample, scorer, sizes, slack)]
    classes = {split: totals[split]["classes"] for split in splits}
    return Census(stream, sizes, losses, classes, log.kin() if log else None, tuple(notes))


def _has_kin(sample: Predictions, shares: Mapping[str, float]) -> bool:
    train = sample.splits.get("train")
    if train is None or shares["train"] == 1 or len(sample.splits) == 1:
        return False
    return bool(train.features.width) or train.group is not None or train.identity is not None


def _counted(
    task: Task, splits: list[str], scorers: Mapping[str, ChunkScorer], lookout: Lookout | None, chunk: Chunk
) -> tuple[dict[str, dict[str, Any]], int, str, Sighting | None]:
    counts = {
        split: {
            "rows": len(rows),
            "classes": tally_classes(task, rows),
            "sums": scorers[split].sums(rows) if split in scorers else [],
        }
        for split, rows in chunk.by_split(splits).items()
    }
    return counts, chunk.unlabelled, chunk.first_unlabelled, lookout(chunk) if lookout and len(chunk.rows) else None


def _spreads(known: Mapping[str, tuple[ChunkScorer, Sums]], chunk: Chunk) -> dict[str, Spread]:
    return {split: known[split][0].spread(known[split][1], rows) for split, rows in chunk.by_split(known).items()}


def _notes(sample: Predictions, scorer: Scorer, sizes: Mapping[str, int], slack: float) -> list[str]:
    parts = [
        f"{len(rows):,} of {sizes[split]:,} {split_title(split)}"
        for split, rows in sample.splits.items()
        if len(rows) < sizes[split]
    ]
    if not parts:
        return []
    title, drawn = scorer.metric.title, f"a random sample: {listing(parts, 5)} rows"
    if not scorer.metric.adds_up:
        return [f"{title} needs all its rows at once, so the rungs and the checks rest on {drawn}."]
    notes = [f"The rungs and the classes count every row. The checks rest on {drawn}."]
    if scorer.metric.ranks:
        notes.append(f"{title[0].upper()}{title[1:]} is from scores put in bins, and is exact to within {slack:.2g}.")
    return notes
