"""Reweighting rows like train's so that they resemble dev's, to compare errors on like rows.

This follows the idea of DISDE (Cai, Namkoong and Yadlowsky): what reweighting explains is a change in the
mix of rows, and what it leaves is a change in how the model does on rows of the same kind.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from headway.data.arrays import Floats, Integers
from headway.data.ordering import independent_units
from headway.data.rows import Rows, join
from headway.data.tasks.base import Target, Task
from headway.diagnosis.case import Pair
from headway.diagnosis.content.wording import outranking
from headway.systems.folds import spread_over_folds
from headway.systems.quick import sketch

_FOLDS = 3
_ROWS_A_STRATUM = 25


@dataclass(frozen=True)
class Likeness:
    """For each source row and each target row, the chance that a row like it comes from the target."""

    source: Floats
    target: Floats

    @property
    def separation(self) -> float:
        """The ROC AUC of telling the two apart."""
        return outranking(self.target, self.source)

    @property
    def unlike(self) -> np.ndarray:
        """Mark the target rows of a kind that the source all but lacks."""
        rare = max(0.01, 3 / len(self.source))
        beyond = self.target > np.quantile(self.source, 1 - min(rare, 0.5))
        return beyond & (beyond.mean() > min(12 * rare, 0.6))


def measure_likeness(source: Rows, target: Rows, columns: Sequence[str]) -> Likeness:
    both = join([source, target])
    features = both.features[:, columns]
    is_target = (np.arange(len(both)) >= len(source)).astype(float)
    fitted = sketch(features, Target(is_target, 2), spread_over_folds(independent_units(both), _FOLDS))
    chance = np.full(len(both), 0.5) if fitted is None else fitted[0]
    return Likeness(chance[: len(source)], chance[len(source) :])


def difficulty(task: Task, source: Pair, target: Pair, columns: Sequence[str]) -> Floats:
    """Rank the source rows and then the target's by how hard they look, without the target's labels."""
    assert source.challenger is not None and target.challenger is not None
    both = [join([source.challenger, target.challenger]), join([source.model, target.model])]
    doubts = [doubt for rows in both if (doubt := task.doubt(rows)) is not None]
    if not doubts:  # numbers come with no confidence, so learn where the misses are large
        features, count = _with(both[0].features[:, columns], both[0].prediction), len(source.model)
        misses = (task.row_loss(source.challenger) + task.row_loss(source.model)) / 2
        fitted = sketch(features.head(count), Target(misses, 0), np.arange(count) % _FOLDS)
        if fitted is None:
            return np.zeros(len(features))
        held_out, fit, encoder = fitted
        matrix = encoder.encode(features.slice(count))
        on_target = np.choose(np.arange(len(matrix)) % _FOLDS, [model(matrix)[:, 0] for model in fit.models])
        doubts = [np.concatenate([held_out, on_target])]
    return np.mean([pl.Series(doubt).rank().to_numpy() for doubt in doubts], axis=0)


def like_target(likeness: Likeness, traits: Sequence[Floats], source: Rows, target: Rows) -> Floats:
    """Return a factor for each source row's weight. Target rows with no like in the source count as average.

    Each trait holds a number for the source rows and then the target's, whose spread is to be matched too.
    """
    alike = ~likeness.unlike
    if min(alike.sum(), len(source)) < _ROWS_A_STRATUM:
        return np.ones(len(source))
    margins = [
        _strata(likeness.source, likeness.target[alike]),
        *(_strata(trait[: len(source)], trait[len(source) :][alike]) for trait in traits),
    ]
    factor = np.ones(len(source))
    for _ in range(8):  # raking: match each margin in turn
        for ours, theirs in margins:
            factor *= matching_shares(ours, source.weight * factor, theirs, target.weight[alike])
    share = np.average(alike, weights=target.weight)
    return share * factor / np.average(factor, weights=source.weight) + 1 - share


def matching_shares(ours: Integers, our_weight: Floats, theirs: Integers, their_weight: Floats) -> Floats:
    """Return the factor for each of our rows that gives our codes the shares of theirs."""
    bins = max(ours.max(), theirs.max()) + 1
    have, want = np.bincount(ours, our_weight, bins), np.bincount(theirs, their_weight, bins)
    return (want[ours] / want.sum() + 1e-9) / (have[ours] / have.sum())


def _strata(ours: Floats, theirs: Floats) -> tuple[Integers, Integers]:
    """Cut at the target's deciles, but keep enough source rows in the outermost strata."""
    ordered, least = np.sort(ours), min(_ROWS_A_STRATUM, len(ours) // 2)
    ranks = np.searchsorted(ordered, np.quantile(theirs, np.arange(1, 10) / 10)) // least * least
    edges = np.unique(ordered[ranks.clip(least, len(ours) - least)])
    return np.searchsorted(edges, ours, "right"), np.searchsorted(edges, theirs, "right")


def _with(features: pl.DataFrame, values: Floats) -> pl.DataFrame:
    extra = pl.Series("", values, dtype=pl.Float64)  # no column that was read has an empty name
    return features.with_columns(extra) if features.width else extra.to_frame()
