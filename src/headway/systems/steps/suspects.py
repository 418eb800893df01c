"""Dropping, weighing down or relabelling the training rows whose labels look wrong."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
lazy from sklearn.ensemble import ExtraTreesRegressor

from headway.data.arrays import Array, Floats, all_classes
from headway.data.ordering import independent_units
from headway.data.rows import Rows
from headway.data.tasks.base import Target, Task
from headway.systems.features.featuriser import Featuriser, fit_featuriser
from headway.systems.folds import spread_over_folds
from headway.systems.learners.base import Effort
from headway.systems.steps.confusion import flips_between, unmixed

_FOLDS = 4
_OUTLYING = 4.0  # times the median miss
_DOUBTFUL = 0.3  # a label's probability, as a share of the likeliest one's


@dataclass(frozen=True)
class Jury:
    """Forests, which wrong labels hardly sway. No row is judged by one that saw it."""

    featuriser: Featuriser
    forests: list[list[Any]]  # for each target, one for each fold
    opinions: list[Floats]  # for each target: (rows, classes) probabilities, or (rows, 1) numbers

    @staticmethod
    def fit(task: Task, rows: Rows, effort: Effort) -> Jury:
        units = independent_units(rows)
        featuriser, matrix = fit_featuriser(task, rows, units, "dense", backbones=effort.backbones)
        jury, fold = Jury(featuriser, [], []), spread_over_folds(units, _FOLDS)
        for target in task.targets(rows.labels):
            wanted, known = _columns(target), ~np.isnan(target.values)
            jury.forests.append([])
            jury.opinions.append(np.empty_like(wanted))
            for k in np.unique(fold):
                share = max(matrix.shape[1] ** -0.5, 0.15 if target.classes else 0.5)
                forest = ExtraTreesRegressor(
                    30, min_samples_leaf=4, max_features=share, n_jobs=effort.threads, random_state=effort.seed
                )
                learn = np.flatnonzero(known & (fold != k))[:50_000]
                jury.forests[-1].append(
                    forest.fit(matrix[learn], wanted[learn] if target.classes else wanted[learn, 0])
                )
                jury.opinions[-1][fold == k] = forest.predict(matrix[fold == k]).reshape(-1, wanted.shape[1])
        return jury

    def of(self, rows: Rows) -> list[Floats]:
        matrix = self.featuriser.matrix(rows.features, len(rows))
        return [
            np.mean([forest.predict(matrix) for forest in folds], axis=0).reshape(len(rows), -1)
            for folds in self.forests
        ]


def _columns(target: Target) -> Floats:
    return all_classes(target.values) if target.classes == 2 else target.indicators.astype(float)


def treated(task: Task, rows: Rows, jury: Jury, treatment: str) -> Rows:
    """`treatment` is `drop`, `downweight` or `relabel`."""
    trust, better = [], list[Array]()
    for target, opinion in zip(task.targets(rows.labels), jury.opinions, strict=True):
        if target.classes:
            own = opinion[np.arange(len(rows)), np.nan_to_num(target.values).astype(int)]
            trust.append(np.where(np.isnan(target.values), 1, own / opinion.max(axis=1)))
            better.append(opinion.argmax(axis=1))
        else:
            miss = np.abs(target.values - opinion[:, 0])
            trust.append(_DOUBTFUL ** (miss / (_OUTLYING * np.median(miss) + 1e-300)).clip(max=5) ** 2)
            better.append(opinion[:, 0])
    suspect = np.column_stack(trust).reshape(rows.labels.shape) < _DOUBTFUL
    if treatment == "downweight":
        return rows.reweighted(np.mean(trust, axis=0).clip(0.02))
    if treatment == "relabel":
        return replace(rows, labels=np.where(suspect, np.column_stack(better).reshape(suspect.shape), rows.labels))
    return replace(rows, labels=np.where(suspect, np.nan, rows.labels)) if suspect.ndim > 1 else rows.take(~suspect)


def unconfused(task: Task, rows: Rows, jury: Jury, trusted: Rows) -> Rows:
    """Learn from rows with trusted labels which classes get which others' names, and give each row its likeliest."""
    labels, sureness = [], []
    for target, opinion, truth, theirs in zip(
        task.targets(rows.labels), jury.opinions, task.targets(trusted.labels), jury.of(trusted), strict=True
    ):
        flips = flips_between(truth.values, theirs)
        given = np.nan_to_num(target.values).astype(int)
        posterior = (unmixed(opinion, flips) + 1e-3) * flips.T[given] + 1e-12
        labels.append(np.where(np.isnan(target.values), np.nan, posterior.argmax(axis=1)))
        share = posterior / posterior.sum(axis=1, keepdims=True)
        sureness.append(np.subtract(*np.sort(share, axis=1)[:, :-3:-1].T))
    mended = np.column_stack(labels).reshape(rows.labels.shape).astype(rows.labels.dtype)
    return replace(rows, labels=mended).reweighted(np.mean(sureness, axis=0).clip(0.02))
