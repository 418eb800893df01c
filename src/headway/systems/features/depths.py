"""What to read of a backbone. Its last layer knows what a thing is, and earlier ones how it looks or sounds."""

from dataclasses import replace

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.data.media import TEXT
from headway.data.rows import Rows
from headway.data.tasks.base import Task
from headway.systems.features.embedded import Sense, embedded
from headway.systems.folds import spread_over_folds
from headway.systems.senses.backbones import PLAIN, Backbone

LENGTH = 10.0  # of a typical row, which then wants about the same penalty as standardised numbers do
_TO_SCALE, _TO_CHOOSE = 10_000, 1000  # rows
_RIDGES = (0.03, 0.3, 3.0, 30.0)  # times a row's squared length
_HANDICAP = 1.02  # of all but the backbone's usual depth
_TELLS = 0.995  # of a constant answer's loss


def choose_senses(task: Task, rows: Rows, units: Integers, column: str, backbone: Backbone) -> list[Sense]:
    """Return one depth, or all of them with the plain features. Nothing for text that adds only cost to a table."""
    sample, senses, vectors = rows.features.head(_TO_SCALE), list[Sense](), list[Floats]()
    for source in dict.fromkeys([backbone, *([] if backbone.medium == TEXT else [Backbone(backbone.medium, PLAIN)])]):
        depths = embedded(source, sample, column)
        for depth, own in enumerate(depths):
            senses.append(_standardised(Sense(column, source, depth, np.zeros(0), np.zeros(0)), own))
            vectors.append(senses[-1].scaled(depths)[:_TO_CHOOSE])
    fold = spread_over_folds(units[:_TO_CHOOSE])
    may_go = backbone.medium == TEXT and sum(not name.startswith("\t") for name in sample.columns) > 1
    if fold.max() < 1 or (len(senses) == 1 and not may_go):
        return senses[:1]

    wanted = task.perfect_scores(rows.labels[:_TO_CHOOSE]).astype(float)
    known = ~np.isnan(wanted)
    wanted = np.where(known, wanted - np.nansum(wanted, axis=0) / known.sum(axis=0).clip(1), 0)
    grams = [(own @ own.T).astype(float) / LENGTH**2 for own in vectors]
    options = [[sense] for sense in senses]
    if len(senses) > 1:
        grams.append(np.mean(grams, axis=0))
        options.append([replace(sense, scale=sense.scale / np.float32(np.sqrt(len(senses)))) for sense in senses])
    losses = np.array([_held_out_loss(gram, wanted, fold) for gram in grams])
    if may_go and losses.min() > _TELLS * _held_out_loss(0 * grams[0], wanted, fold):
        return []
    losses[1:] *= _HANDICAP
    return options[int(losses.argmin())]


def _standardised(sense: Sense, vectors: Floats) -> Sense:
    """Quiet directions are raised, but not all the way: some are only noise."""
    filled = vectors[~np.isnan(vectors[:, 0])]
    filled = filled if len(filled) else np.zeros_like(vectors[:1])
    variance = filled.var(axis=0, dtype=float)
    scale = (variance + 0.1 * variance.mean() + 1e-30) ** (-0.25 if sense.backbone.name != PLAIN else -0.5)
    scale *= LENGTH / np.sqrt(scale**2 @ variance) if variance.any() else 0
    return replace(sense, mean=filled.mean(axis=0), scale=scale.astype(np.float32))


def _held_out_loss(gram: Floats, wanted: Floats, fold: Integers) -> float:
    """The squared error of ridge regression at its best penalty, from one decomposition for all folds."""
    values, axes = np.linalg.eigh(gram + 1)  # the 1 stands for an offset
    losses = []
    for ridge in _RIDGES:
        inverse = (axes / (values + ridge)) @ axes.T
        dual = inverse @ wanted
        misses = (np.linalg.solve(inverse[np.ix_(fold == k, fold == k)], dual[fold == k]) for k in np.unique(fold))
        losses.append(sum(float((miss**2).sum()) for miss in misses))
    return min(losses)
