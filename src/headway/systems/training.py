"""From a recipe to a system, with honest answers for dev: whatever learns from dev is cross-fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from headway.data.arrays import Array, Booleans, Floats, all_classes
from headway.data.rows import Rows
from headway.models.threads import thread_count
from headway.systems.course import Course
from headway.systems.folds import cross_fitted
from headway.systems.member import typical
from headway.systems.pieces import Piece, count_pieces, dev_folds, fit_piece, latency, train_rows
from headway.systems.recipe import Recipe
from headway.systems.senses.backbones import cost_of
from headway.systems.steps.confusion import flips_between
from headway.systems.steps.deciding import fit_decision
from headway.systems.steps.pooling import fit_pool
from headway.systems.system import System

_AFTERWARDS = ("threshold", "recalibrate")  # steps on the answers, the last applied first
_MOST_CHANCES = 5_000_000  # tokens by tags
_FIT_ON = 4000  # dev rows are plenty for a few weights


@dataclass(frozen=True)
class Trained:
    recipe: Recipe
    system: System
    scores: Floats  # for dev
    dev: Rows  # answered
    chosen: Mapping[str, Any]
    seconds: float  # that its slowest model took to train
    latency_ms: float  # to answer one row, once loaded
    cautions: tuple[str, ...] = ()


Known = dict[str, Trained]  # by the recipe's key


def train(course: Course, recipe: Recipe, known: Known | None = None, threads: int | None = None) -> Trained:
    """What is `known` is not trained again, and what is trained is added to it."""
    known = {} if known is None else known
    if recipe.key not in known:
        parts = [train(course, part, known, threads) for part in parts_of(recipe)]
        if "threshold" in recipe.steps:
            known[recipe.key] = _decided(course, recipe, parts[0])
        elif parts:
            known[recipe.key] = _pooled(course, recipe, parts)
        else:
            count = count_pieces(course, recipe)
            pieces = [fit_piece(course, recipe, k, thread_count(threads)) for k in range(count)]
            known[recipe.key] = assembled(course, recipe, pieces)
    return known[recipe.key]


def parts_of(recipe: Recipe) -> list[Recipe]:
    """The recipes whose answers it works on. One that trains a model itself has none."""
    last = next((step for step in _AFTERWARDS if step in recipe.steps), None)
    return list(recipe.blend) if last is None else [recipe.stepping(**{last: None})]


def untrained(recipe: Recipe, known: Known) -> list[Recipe]:
    """The models that must be trained before the rest of a recipe can be, which is quick."""
    if recipe.key in known:
        return []
    return [found for part in parts for found in untrained(part, known)] if (parts := parts_of(recipe)) else [recipe]


def assembled(course: Course, recipe: Recipe, pieces: Sequence[Piece]) -> Trained:
    """With several folds, the system is the average of their models."""
    scores = np.empty((len(course.dev), pieces[0].scores.shape[1]))
    for piece in pieces:
        scores[piece.held] = piece.scores
    system = System(course.task, [piece.fitted.member for piece in pieces], dict(course.kinds))
    model = typical([{"model": piece.fitted.chosen["model"]} for piece in pieces])["model"]
    chosen = typical([piece.fitted.chosen for piece in pieces if piece.fitted.chosen["model"] == model])
    return replace(_trained(course, recipe, system, scores, chosen, pieces), cautions=pieces[0].fitted.cautions)


def seen_answers(course: Course, recipe: Recipe, system: System) -> dict[str, Rows]:
    """Answer train and train-dev."""
    own = course.train.take(train_rows(course, recipe)) if len(course.train) else course.dev
    needs_proba = course.scorer is not None and course.scorer.metric.needs_proba
    return {
        split: system.answer(rows, True, needs_proba or len(rows) * len(course.task.class_names) <= _MOST_CHANCES)
        for split, rows in (("train", own), ("train_dev", course.train_dev))
        if len(rows)
    }


def _pooled(course: Course, recipe: Recipe, parts: Sequence[Trained]) -> Trained:
    task, dev, how = course.task, course.dev.with_features(()), recipe.steps.get("recalibrate")
    classes, wanted = task.target_classes, task.perfect_scores(dev.labels)

    def fit(learn: Booleans) -> System:
        rows = np.flatnonzero(learn)[: _enough(course)]
        system = System(task, [part.system for part in parts], dict(course.kinds))
        scores = [part.scores[rows] for part in parts]
        if how == "confusion":
            targets = task.targets(dev.labels[rows])
            columns = np.split(scores[0], len(targets), axis=1)
            system = replace(
                system, flips=[flips_between(t.values, all_classes(c)) for t, c in zip(targets, columns, strict=True)]
            )
            scores = [system.combined(scores)]
        return replace(system, pool=fit_pool(scores, wanted[rows], dev.weight[rows], classes, offsets=how is not None))

    scores = cross_fitted(dev_folds(course), lambda learn, own: fit(learn).combined([p.scores[own] for p in parts]))
    system, chosen = fit(np.ones(len(dev), dtype=bool)), parts[0].chosen
    if how is None and system.pool is not None:
        used = np.flatnonzero(system.pool.weights > 0).tolist() or [0]
        pool = replace(system.pool, weights=system.pool.weights[used])
        parts, shares = [parts[i] for i in used], pool.weights / (pool.weights.sum() or 1)
        system = replace(system, members=[part.system for part in parts], pool=pool)
        names = [f"{share:.0%} {part.chosen['model']}" for part, share in zip(parts, shares, strict=True)]
        chosen = {"model": "ensemble", "shares": names}
    return _trained(course, recipe, system, scores, chosen, parts)


def _trained(
    course: Course,
    recipe: Recipe,
    system: System,
    scores: Floats,
    chosen: Mapping[str, Any],
    parts: Sequence[Piece | Trained],
) -> Trained:
    one, first = course.dev.head(1), [scores[:1]] * len(parts)
    own = latency(lambda row: system.decided(one, system.combined(first)))
    seconds, total = max(part.seconds for part in parts), own + sum(part.latency_ms for part in parts)
    # Parts were timed on embeddings that were ready, and they share them.
    total += _embedding_ms(system) - sum(_embedding_ms(part.system) for part in parts if isinstance(part, Trained))
    return Trained(recipe, system, scores, system.decided(course.dev, scores), chosen, seconds, total)


def _embedding_ms(system: System) -> float:
    return sum(cost_of(backbone)[0] for _, backbone in system.sources)


def _decided(course: Course, recipe: Recipe, base: Trained) -> Trained:
    assert course.scorer is not None
    scorer, dev = course.scorer, course.dev.with_features(())
    classes = course.task.target_classes

    def fit(learn: Booleans) -> System:
        rows = np.flatnonzero(learn)[: max(5 * _FIT_ON // base.scores.shape[1], _enough(course))]
        return replace(base.system, decision=fit_decision(scorer, dev.take(rows), base.scores[rows], classes))

    def answer(learn: Booleans, own: Booleans) -> Array:
        return fit(learn).decided(dev.take(own), base.scores[own]).prediction

    answers = cross_fitted(dev_folds(course), answer)
    system = fit(np.ones(len(dev), dtype=bool))
    return replace(base, recipe=recipe, system=system, dev=replace(base.dev, prediction=answers))


def _enough(course: Course) -> int:
    """Few tokens are in a span, and fewer are wrong."""
    return _FIT_ON * (4 if course.task.has_sentences else 1)
