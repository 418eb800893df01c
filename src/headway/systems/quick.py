"""A sound model in a second or two, with honest scores for some of the rows that it was given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from headway.data.arrays import Floats, Integers, sums
from headway.data.rows import Rows
from headway.data.sentences import WORD
from headway.data.tasks.base import Target, Task
from headway.models.threads import thread_count
from headway.systems.encoding import Encoder
from headway.systems.learners.base import Effort
from headway.systems.learners.tagger import USUAL_TAGGER, fit_tagger
from headway.systems.learning import Fit, Lesson, shares
from headway.systems.linear import fit_linear
from headway.systems.perceived import WideEncoder, fit_encoder
from headway.systems.screening import MOST_COLUMNS, fit_screened, on_columns
from headway.systems.trees import fit_trees

_ENOUGH_HELD_OUT = 1500
_MOST_HELD_OUT = 20_000
_WORK = 30_000_000  # rows by columns by trees a round
_MOST_ROWS = 250_000
_MOST_TREES = 100  # a round: classes, or labels
_MOST_CELLS = 50_000_000
_MOST_TOKENS, _ENOUGH_TOKENS = 500_000, 40_000  # to learn from, and to hold out: spans are far fewer than tokens


@dataclass(frozen=True)
class QuickModel:
    task: Task
    encoder: Encoder
    fits: Sequence[Fit]  # one for each of the task's targets
    held: Integers  # which of the rows given were held out
    held_out: Rows  # those rows, answered by models that never saw them
    learnt: float  # the share of a constant answer's loss that it removes

    def answer(self, rows: Rows, features: pl.DataFrame | None = None) -> Rows:
        """Return the rows with this model's outputs, for their own features or for `features`."""
        shown = rows if features is None else replace(rows, features=features)
        matrix = shown.inputs if self.task.has_sentences else self.encoder.encode(shown.features)
        return self.task.answered(rows, np.hstack([fit.predict(matrix) for fit in self.fits]))

    @property
    def reliance(self) -> dict[str, float]:
        total = shares(np.sum([fit.reliance for fit in self.fits], axis=0))
        return dict(zip(self.encoder.columns, total.tolist(), strict=True))


def fit_quick(task: Task, rows: Rows, fold: Integers, every_fold: bool = False) -> QuickModel | None:
    """Fit trees and a linear model, and keep the better for each target. None if there is too little to go on.

    Rows in fold -1 are always learnt from. Unless `every_fold`, only as many are used as give enough held-out rows.
    """
    if task.has_sentences:
        return _quick_tagger(task, rows, fold, every_fold)
    encoder = fit_encoder(rows.features.head(50_000), vectors=True)
    if not encoder.columns:
        return None
    trees = sum(target.classes if target.classes > 2 else 1 for target in task.targets(rows.labels[:1]))
    plain = max(len(encoder.plain.columns), 1)
    most = min(_WORK // (min(plain, MOST_COLUMNS) * min(trees, _MOST_TREES)), _MOST_CELLS // plain)
    most = _MOST_ROWS if every_fold else int(np.clip(most, 4000, _MOST_ROWS))
    rows, fold = (
        rows.head(most),
        fold[:most] if every_fold else _folds_needed(fold[:most], _ENOUGH_HELD_OUT, _MOST_HELD_OUT),
    )
    if fold.max() < 0 or np.bincount(fold + 1).max() == len(rows) > (fold < 0).sum():
        return None

    matrix, fits, scores, losses = encoder.encode(rows.features), [], [], np.zeros(2)
    for target in task.targets(rows.labels):
        lesson = Lesson(matrix, encoder.sizes, target, rows.weight, fold)
        constant = _constant(lesson)
        candidates = [constant]
        if all(len(learn) > 1 and len(judge) for learn, judge in lesson.splits()):
            fit_both = partial(_learnt, encoder=encoder, with_trees=trees <= _MOST_TREES)
            is_wide = plain > MOST_COLUMNS
            candidates += fit_screened(lesson, plain, fit_both) if is_wide else fit_both(lesson)
        tried = [(fit, fit.held_out(lesson)) for fit in candidates]
        best, held_out = min(tried, key=lambda pair: lesson.loss(pair[1]))
        losses += lesson.loss(held_out), lesson.loss(tried[0][1])
        fits.append(replace(best, reliance=sums(encoder.owners, best.reliance)))
        scores.append(held_out)
    held = np.flatnonzero(fold >= 0)
    learnt = float(1 - losses[0] / losses[1]) if losses[1] > 0 else 0.0
    return QuickModel(task, encoder, fits, held, task.answered(rows.take(held), np.hstack(scores)), learnt)


def _learnt(lesson: Lesson, encoder: WideEncoder, with_trees: bool) -> list[Fit]:
    """Trees get only the gist of an embedding, and only beside other columns: alone, a linear model does better."""
    linear, narrow = fit_linear(lesson, embedded=bool(encoder.full)), len(lesson.sizes) - sum(encoder.full.values())
    if not (with_trees and encoder.plain.columns):
        return [linear]
    trees = fit_trees(replace(lesson, matrix=lesson.matrix[:, :narrow], sizes=lesson.sizes[:narrow]))
    models = [partial(on_columns, model, slice(narrow)) for model in trees.models]
    return [linear, Fit(models, np.pad(trees.reliance, (0, len(lesson.sizes) - narrow)))]


def _quick_tagger(task: Task, rows: Rows, fold: Integers, every_fold: bool) -> QuickModel | None:
    """The usual tagger, on the words alone."""
    if not every_fold:
        rows, fold = rows.head(_MOST_TOKENS), _folds_needed(fold[:_MOST_TOKENS], _ENOUGH_TOKENS, 2 * _ENOUGH_TOKENS)
    if WORD not in rows.features or len(np.unique(rows.labels)) < 2 or len(np.unique(fold)) < 2:
        return None
    words, effort = rows.with_features([WORD]), Effort(0, thread_count(None))
    parts = (words.take(fold != k) for k in range(fold.max() + 1))
    fit = Fit([fit_tagger(USUAL_TAGGER, task.class_names, part, {}, effort).scores for part in parts], np.ones(1))
    held = np.flatnonzero(fold >= 0)
    judged = words.take(held)
    lesson = Lesson(judged.inputs, [], task.targets(judged.labels)[0], judged.weight, fold[held])
    scores, constant = fit.held_out(lesson), _constant(lesson).held_out(lesson)
    softened = 0.9 * scores + 0.1 * constant  # a tagger is often far too sure of itself
    learnt = 1 - lesson.loss(softened) / (lesson.loss(constant) or 1)
    # One tagger answers the rest. Their average would beat its own kind, and do better on dev than on these rows.
    return QuickModel(
        task,
        Encoder((WORD,), {}),
        [replace(fit, models=fit.models[:1])],
        held,
        task.answered(rows.take(held), scores),
        learnt,
    )


def sketch(features: pl.DataFrame, target: Target, fold: Integers) -> tuple[Floats, Fit, Encoder] | None:
    """Fit a few small trees. Return every row's held-out score, the fit and its encoder."""
    encoder = fit_encoder(features)
    if not encoder.columns or fold.max() < 1:
        return None
    lesson = Lesson(encoder.encode(features), encoder.sizes, target, np.ones(len(fold)), fold)
    fit = fit_trees(lesson, rounds=50, leaves=12, rate=0.25)
    return fit.held_out(lesson)[:, 0], fit, encoder


def _folds_needed(fold: Integers, enough: int, most: int) -> Integers:
    last = np.searchsorted(np.bincount(fold[fold >= 0]).cumsum(), enough)
    fold = np.where(fold > last, -1, fold)
    return np.where((fold >= 0).cumsum() > most, -1, fold)


def _constant(lesson: Lesson) -> Fit:
    known = ~np.isnan(lesson.target.values)
    values, weight = lesson.target.values[known], lesson.weight[known] / lesson.weight[known].sum()
    mean = np.bincount(values.astype(int), weight, lesson.width) if lesson.width > 1 else np.array([weight @ values])
    return Fit([lambda matrix: np.tile(mean, (len(matrix), 1))] * (lesson.fold.max() + 1), np.zeros(len(lesson.sizes)))
