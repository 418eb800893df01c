"""Choosing the rows that go with each thing that was found."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from headway.data.predictions import Predictions
from headway.data.rows import Rows
from headway.diagnosis.checks import Results
from headway.diagnosis.content.examples import MOST, Examples
from headway.diagnosis.labels.errors import label_errors
from headway.diagnosis.result import Diagnosis, Example

_OPEN = ("dev", "train_dev", "train")  # test rows are never shown


def with_examples(
    diagnosis: Diagnosis, predictions: Predictions, columns: Sequence[str], results: Results
) -> Diagnosis:
    named = [name for finding in diagnosis.findings for name in finding.columns]
    examples = Examples(predictions, sorted(columns, key=lambda name: name not in named))
    splits, analysis, galleries = predictions.splits, results.analysis, dict[str, tuple[Example, ...]]()
    if results.copies is not None:
        galleries["copies"] = examples.copies(*results.copies)
    if "dev" in splits and any(move.detail and move.column in named for move in diagnosis.drift):
        home = "train" if "train" in splits else "train_dev"
        galleries |= {"train": examples.of(splits[home], [home], MOST // 2)}
        galleries |= {"dev": examples.of(splits["dev"], ["dev"], MOST // 2)}
    if analysis.split is not None:
        galleries["errors"] = examples.of(_wrong(predictions, splits[analysis.split]), [analysis.split])
    if (doubted := _doubted(diagnosis, predictions, results)) is not None:
        galleries["suspects"] = examples.of(doubted, _OPEN)
    clusters = tuple(replace(one, examples=examples.of(rows, _OPEN, MOST // 2)) for one, rows in analysis.clusters)
    return replace(diagnosis, clusters=clusters, examples={name: rows for name, rows in galleries.items() if rows})


def _wrong(predictions: Predictions, rows: Rows) -> Rows:
    """The largest misses first. Among equal ones the order is random."""
    loss = predictions.task.row_loss(rows)
    return rows.with_features(()).take(np.argsort(-loss, kind="stable")[: min(np.count_nonzero(loss), MOST)])


def _doubted(diagnosis: Diagnosis, predictions: Predictions, results: Results) -> Rows | None:
    """Where the held-out labels look sound and train's do not, the challenger judges those."""
    noise = next((finding for finding in diagnosis.findings if finding.suspected), None)
    own = results.challenger and results.challenger.own.challenger
    if noise and own and (noise.kind == "train_only" or not results.analysis.doubted):
        return label_errors(predictions.task, own, noise.rate).flagged_rows(own)
    return results.analysis.doubted
