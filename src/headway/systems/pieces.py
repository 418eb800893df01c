"""One model of a recipe: its rows prepared by the recipe's steps, and its scores for dev rows that it never saw."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import median

import numpy as np
import polars as pl

from headway.data.arrays import Booleans, Floats, Integers
from headway.data.errors import InputError
from headway.data.ordering import content_order, in_content_order, independent_units, passages, row_hashes
from headway.data.rows import Rows, join
from headway.data.sentences import Sentences
from headway.systems.augmenting.copies import grouped, with_columns_of
from headway.systems.augmenting.step import Augmented, augmented
from headway.systems.course import Course
from headway.systems.features.embedded import backbones_of, backbones_to_use
from headway.systems.folds import FOLDS, cross_fitted, spread_over_folds
from headway.systems.learners.base import Effort
from headway.systems.member import Fitted, fit_member
from headway.systems.recipe import Recipe
from headway.systems.senses.backbones import PLAIN
from headway.systems.steps.adaptation import adapts
from headway.systems.steps.alignment import Alignment
from headway.systems.steps.damage import damaged
from headway.systems.steps.reweighting import likeness_weights
from headway.systems.steps.suspects import Jury, treated, unconfused
from headway.systems.system import IS_TARGET, Member, with_scores

ADAPTATIONS = ("align", "correct")  # steps that can be added to a model without training it again
_LEARN_FROM_DEV = ("learn_dev", "reweight", "unconfuse")  # each has the number of folds to cross-fit in
_TO_ADAPT = 3  # folds, where dev's inputs are all the unlabelled rows that there are


@dataclass(frozen=True)
class Piece:
    fitted: Fitted
    held: Integers  # dev rows
    scores: Floats
    seconds: float
    latency_ms: float


def dev_folds(course: Course, count: int = FOLDS) -> Integers:
    """Text is dealt by the passage: a model that has learnt the sentences next door knows their names and topics."""
    if course.fold is not None:
        return course.fold
    if "dev units" not in course.cache:  # it takes every cell, and the search asks before each try
        course.cache["dev units"] = (passages if course.task.has_sentences else independent_units)(course.dev)
    return spread_over_folds(course.cache["dev units"], count)


def count_pieces(course: Course, recipe: Recipe) -> int:
    """Where the model itself learns from dev, there is one for each fold of it."""
    folds = max(int(recipe.steps.get(step, 0)) for step in _LEARN_FROM_DEV)
    if not folds and adapts(recipe) and course.unlabelled is None:
        folds = _TO_ADAPT
    return int(dev_folds(course, folds).max()) + 1 if folds or course.fold is not None else 1


def fit_piece(course: Course, recipe: Recipe, k: int, threads: int, ready: Fitted | None = None) -> Piece:
    """`ready` is the same recipe's one model without its adaptations, if that has been trained."""
    start, count = time.perf_counter(), count_pieces(course, recipe)
    effort = Effort(recipe.seed, threads, course.factories.get(recipe.model), backbones_to_use(recipe))
    held = dev_folds(course, count) == k if count > 1 else np.ones(len(course.dev), dtype=bool)
    fitted = ready or _fitted(course, recipe, course.dev.take(~held), effort, checks=k == 0)
    judged = course.dev.take(held)
    if count > 1 or not any(step in recipe.steps for step in ADAPTATIONS):
        scores = fitted.member.scores(judged.inputs, len(judged))
    else:
        plain = fitted.member

        def answer(learn: Booleans, own: Booleans) -> Floats:
            member = _adapted(course, recipe, plain, judged.take(learn), effort)
            return member.scores(judged.take(own).inputs, int(own.sum())).astype(float)

        scores = cross_fitted(dev_folds(course), answer)
        fitted = replace(fitted, member=_adapted(course, recipe, plain, judged, effort))
    seconds, member = time.perf_counter() - start, fitted.member
    asked = _single_questions(judged)
    each = latency(lambda turn: member.scores(*asked[turn % len(asked)]))
    return Piece(fitted, np.flatnonzero(held), scores, seconds, each)


def _single_questions(rows: Rows) -> list[tuple[pl.DataFrame, int]]:
    """The inputs and the size of each of a few rows, or of a few sentences."""
    rows = rows.head(2000)
    unit = np.arange(len(rows)) if rows.chain is None else Sentences.of(rows.chain).index
    return [(one.inputs, len(one)) for one in (rows.take(unit == k) for k in range(min(unit.max() + 1, 7)))]


def latency(answer: Callable[[int], object]) -> float:
    """The median time to answer one row or sentence, in milliseconds."""
    times: list[float] = []
    while len(times) < 3 or (len(times) < 7 and sum(times) < 20):
        start = time.perf_counter()
        answer(len(times))
        times.append(1000 * (time.perf_counter() - start))
    return median(times)


def train_rows(course: Course, recipe: Recipe) -> Booleans:
    """Mark the train rows that a recipe learns from."""
    if not recipe.uses("drop_copies") or course.find_copies is None:
        return np.ones(len(course.train), dtype=bool)
    backbones = backbones_of(recipe)
    if (name := ("copies", *backbones.items())) not in course.cache:
        course.cache[name] = ~course.find_copies(course.train, join([course.train_dev, course.dev]), backbones)
    if course.cache[name].sum() < 10:
        raise InputError("Next to no train rows are free of the leak. Split the data again, by group.")
    return course.cache[name]


def _fitted(course: Course, recipe: Recipe, open_dev: Rows, effort: Effort, checks: bool) -> Fitted:
    """`open_dev` is the dev rows that this model will not be judged on."""
    steps, task, kept = recipe.steps, course.task, train_rows(course, recipe)
    source, own = course.train.take(kept & ~course.of_target), course.train.take(kept & course.of_target)
    like_dev = join([open_dev, own])
    target = like_dev if course.fold is not None or "learn_dev" in steps else own
    unlabelled = [] if course.unlabelled is None else [course.unlabelled]
    unlabelled += [open_dev.features] if adapts(recipe) and target is own and len(open_dev) else []
    unlabelled = [pl.concat(unlabelled)] if unlabelled else []

    alignment = None
    if "align" in steps and len(like_dev):
        alignment = _alignment(course, recipe, open_dev)
        like_dev, target = (replace(rows, features=alignment(rows.features)) for rows in (like_dev, target))
        unlabelled = list(map(alignment, unlabelled))
    if not len(source):  # S-fold validation: the other folds are all that there is
        source, target = target, target.take(slice(0))
    if "unconfuse" in steps:
        source = unconfused(task, source, _jury(course, recipe, source, effort), like_dev)
    elif "suspects" in steps:
        source = treated(task, source, _jury(course, recipe, source, effort), steps["suspects"])
    if "reweight" in steps:
        source = source.reweighted(likeness_weights(source, like_dev.features, 0.7))
    if "missing" in steps or "noise" in steps:
        source = damaged(source, steps.get("missing", {}), steps.get("noise", {}), recipe.seed)
        target = replace(target, group=independent_units(target))
    synthetic = Augmented(source)
    if recipe.makes_copies:
        synthetic = augmented(course, recipe, source, effort.backbones, checks)
        source, target = synthetic.rows, with_columns_of(grouped(target), [synthetic.rows])
    rows = source
    if len(target):
        weight = steps.get("target_weight", 1.0 if adapts(recipe) else None)
        rows = _joined(source, target, weight, marks=not recipe.takes_frame)
    if "subsample" in steps:
        rows = replace(course, share=steps["subsample"], draw=1000 + recipe.seed).sampled(rows)
    rows = course.sampled(
        rows.with_features([n for n in rows.features.columns if n not in steps.get("drop_columns", ())])
    )
    fitted = fit_member(task, rows, recipe, replace(effort, unlabelled=unlabelled[0] if unlabelled else None))
    member = replace(fitted.member, alignment=alignment)
    used = [one.name for one in effort.backbones.values() if one in member.backbones and one.name != PLAIN]
    chosen = {**fitted.chosen, **({"backbone": ", ".join(dict.fromkeys(used))} if used else {}), **synthetic.chosen}
    return Fitted(member, chosen, fitted.loss, synthetic.cautions)


def _joined(source: Rows, target: Rows, weight: float | None, marks: bool) -> Rows:
    """With a weight, the target's rows count that many times, and the model is told which they are."""
    if source.group is not None and target.group is not None:
        source, target = (
            replace(rows, group=rows.group.astype(np.uint64)) for rows in (source, target) if rows.group is not None
        )
    rows = join([source, target.reweighted(np.full(len(target), weight or 1.0))])
    if weight is not None and marks:
        is_target = pl.Series(IS_TARGET, (np.arange(len(rows)) >= len(source)) * 1.0)
        rows = replace(rows, features=rows.features.with_columns(is_target))
    if rows.chain is not None:
        return in_content_order(rows)
    return rows.take(content_order([row_hashes(rows.features, len(rows)), rows.labels]))


def _jury(course: Course, recipe: Recipe, rows: Rows, effort: Effort) -> Jury:
    name = ("jury", recipe.seed, *effort.backbones.items(), row_hashes(rows.features, len(rows)).tobytes())
    if name not in course.cache:
        course.cache[name] = Jury.fit(course.task, rows, effort)
    return course.cache[name]


def _alignment(course: Course, recipe: Recipe, open_dev: Rows) -> Alignment:
    target = pl.concat([open_dev.features, course.train.features.filter(course.of_target)])
    return Alignment.fit(course.train.features.filter(~course.of_target), target, recipe.steps["align"])


def _adapted(course: Course, recipe: Recipe, member: Member, open_dev: Rows, effort: Effort) -> Member:
    if "align" in recipe.steps:
        member = replace(member, alignment=_alignment(course, recipe, open_dev))
    if "correct" not in recipe.steps:
        return member
    scores = member.scores(open_dev.features, len(open_dev))
    adds = not course.task.target_classes
    features = open_dev.features.drop(recipe.steps.get("drop_columns", ()), strict=False)
    rows = replace(
        open_dev,
        features=with_scores(features, scores),
        labels=open_dev.labels - scores[:, 0] if adds else open_dev.labels,
    )
    small = Recipe("trees", {"num_leaves": 6, "learning_rate": 0.12}, seed=recipe.seed)
    return replace(member, corrector=fit_member(course.task, rows, small, effort).member, adds=adds)
