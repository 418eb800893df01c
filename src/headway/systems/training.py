"""From a recipe to a system, with honest answers for dev."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.data.ordering import content_order, row_hashes
from headway.data.rows import Rows, join
from headway.systems.course import Course
from headway.systems.learners.base import Effort
from headway.systems.member import Fitted, fit_member, typical
from headway.systems.recipe import Recipe
from headway.systems.system import System


@dataclass(frozen=True)
class Piece:
    """One model, and its scores for the dev rows that it never saw."""

    fitted: Fitted
    held: Integers
    scores: Floats


@dataclass(frozen=True)
class Trained:
    recipe: Recipe
    system: System
    scores: Floats  # for dev
    dev: Rows  # answered
    chosen: Mapping[str, Any]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def train(course: Course, recipe: Recipe, threads: int | None = None) -> Trained:
    pieces = [fit_piece(course, recipe, k, threads or cores()) for k in range(count_pieces(course, recipe))]
    return assembled(course, recipe, pieces)


def count_pieces(course: Course, recipe: Recipe) -> int:
    return 1 if course.fold is None else int(course.fold.max()) + 1


def fit_piece(course: Course, recipe: Recipe, k: int, threads: int) -> Piece:
    held = np.ones(len(course.dev), dtype=bool) if course.fold is None else course.fold == k
    rows = course.train if held.all() else _shuffled(join([course.train, course.dev.take(~held)]))
    fitted = fit_member(
        course.task, course.sampled(rows), recipe, Effort(recipe.seed, threads, course.factories.get(recipe.model))
    )
    judged = course.dev.take(held)
    return Piece(fitted, np.flatnonzero(held), fitted.member.scores(judged.features, len(judged)))


def assembled(course: Course, recipe: Recipe, pieces: Sequence[Piece]) -> Trained:
    """With several folds, the system is the average of their models."""
    scores = np.empty((len(course.dev), pieces[0].scores.shape[1]))
    for piece in pieces:
        scores[piece.held] = piece.scores
    members = [piece.fitted.member for piece in pieces]
    system = System(course.task, members, [1 / len(pieces)] * len(pieces), dict(course.kinds))
    model = typical([{"model": piece.fitted.chosen["model"]} for piece in pieces])["model"]
    chosen = typical([piece.fitted.chosen for piece in pieces if piece.fitted.chosen["model"] == model])
    return Trained(recipe, system, scores, system.decided(course.dev, scores), chosen)


def _shuffled(rows: Rows) -> Rows:
    return rows.take(content_order([row_hashes(rows.features, len(rows)), rows.labels]))
