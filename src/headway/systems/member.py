"""Training one model on one set of rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import median_low
from typing import Any

import numpy as np

from headway.data.arrays import Integers
from headway.data.errors import InputError
from headway.data.media import TEXT
from headway.data.ordering import independent_units
from headway.data.rows import Rows
from headway.data.sentences import CHAIN, WORD
from headway.data.tasks.base import Task
from headway.systems.features.featuriser import Featuriser, fit_featuriser
from headway.systems.folds import FOLDS, spread_over_folds
from headway.systems.learners.base import Effort
from headway.systems.learners.by_names import FEW_SHOT, ZERO_SHOT, are_words, fit_by_names, phrases
from headway.systems.learners.catalogue import model_named, teach_all
from headway.systems.learners.svm import suited
from headway.systems.learners.tagger import TAGGERS, USUAL_TAGGER, fit_tagger, make_tagger
from headway.systems.learning import Lesson
from headway.systems.recipe import Recipe
from headway.systems.screening import FEWEST_ROWS, MOST_COLUMNS
from headway.systems.steps.adaptation import adapted, adapts, moves_source, self_taught
from headway.systems.system import Member

FINE_TUNE = "fine-tune"
OF_A_BACKBONE = (ZERO_SHOT, FEW_SHOT, FINE_TUNE)  # models that read one column through it, and nothing else
_ENOUGH_HELD_OUT, _MOST_HELD_OUT = 500, 20_000  # training rows that a model chooses its own settings on
_PROBE = 20_000  # rows on which `auto` tries a linear model
_FEW = 50  # rows a class, up to which the names of the classes may still help
_MOST_TREES = 40  # a round; with more classes or labels than this, `auto` is linear if there is text


@dataclass(frozen=True)
class Fitted:
    member: Member
    chosen: Mapping[str, Any]  # the model and the settings that it ended up with
    loss: float  # on the training rows that it held out to choose them
    cautions: tuple[str, ...] = ()


def check_recipe(recipe: Recipe, task: Task) -> None:
    if recipe.blend:
        return
    if task.has_sentences and recipe.model != "auto":
        make_tagger(recipe.model, recipe.settings)
    elif recipe.model in TAGGERS:
        raise InputError(f"{recipe.model} tags the tokens of sentences, but this data is read as {task.name}.")
    elif recipe.model in (ZERO_SHOT, FEW_SHOT):
        if not task.class_names or recipe.settings:
            why = (
                "has no settings" if recipe.settings else f"picks one class a row, but this data is read as {task.name}"
            )
            raise InputError(f"{recipe.model} {why}.")
    elif recipe.model != "auto":
        model_named(recipe.model, {name: value for name, value in recipe.settings.items() if name != "inputs"})
    elif recipe.settings:
        raise InputError("Settings belong to one model. Name it too, as in --model trees.")
    if "inputs" in recipe.settings and (not recipe.factories or recipe.settings["inputs"] not in ("matrix", "frame")):
        raise InputError("inputs is a setting for your own module:factory, and must be matrix or frame.")


def fit_member(task: Task, rows: Rows, recipe: Recipe, effort: Effort) -> Fitted:
    """`rows` must be in a random order."""
    if task.has_sentences:
        return _fit_tagger(task, rows, recipe, effort)
    if recipe.model in (ZERO_SHOT, FEW_SHOT):
        return _fit_by_names(task, rows, recipe, effort)
    if recipe.model == FINE_TUNE and not recipe.settings.keys() & {"unfreeze", "hidden_layer_sizes"}:
        tuned = _fit(task, rows, recipe, effort)
        if tuned.chosen.get("unfreeze"):
            return tuned
        # With every layer frozen, the linear model is the same but for having the words and the other columns too.
        return replace(tuned, member=_fit(task, rows, replace(recipe, model="linear", settings={}), effort).member)
    if recipe.model != "auto":
        return _fit(task, rows, suited(recipe, rows.features), effort)
    trees, linear = (Recipe(model, {}, recipe.steps, recipe.seed) for model in ("trees", "linear"))
    width = task.perfect_scores(rows.labels[:1]).shape[1]
    probed = rows if width > 3 * _MOST_TREES else rows.head(_PROBE)  # with so many classes, no trees will be tried
    probe = _fit(task, probed, linear, effort)
    embedded = {sense.column: sense.backbone for sense in probe.member.featuriser.senses}
    if embedded and embedded.keys() >= set(probe.member.columns):  # trees would only get a linear model's opinion
        is_text = [backbone.medium for backbone in embedded.values()] == [TEXT]
        if is_text and len(rows) <= _FEW * len(task.class_names) and are_words(phrases(task, _described(recipe))):
            by_names = _fit_by_names(task, rows, replace(recipe, model=FEW_SHOT), replace(effort, backbones=embedded))
            if by_names.loss < probe.loss:
                return by_names
    elif width <= _MOST_TREES * (1 if probe.member.featuriser.vocabularies or embedded else 3):
        boosted = _fit(task, rows, trees, effort)
        # Trees get their reading of a text from models that saw the held-out rows, which flatters them a little.
        if boosted.loss * (1.03 if boosted.member.featuriser.readers else 1) < probe.loss:
            return boosted
    return probe if probed is rows else _fit(task, rows, linear, effort)


def _fit(task: Task, rows: Rows, recipe: Recipe, effort: Effort) -> Fitted:
    settings = dict(recipe.without("inputs").settings)
    settings |= {"early_stopping_rounds": 20} if "early_stopping" in recipe.steps else {}
    model, units = model_named(recipe.model, settings), independent_units(rows)
    view = "frame" if recipe.takes_frame else model.view
    if adapts(recipe) and view in ("frame", "items"):
        raise InputError(f"{recipe.model} reads the columns itself, so they cannot be adapted for it.")
    featuriser, matrix = fit_featuriser(
        task, rows, units, "dense" if adapts(recipe) else view, recipe.steps.get("features", ""), effort.backbones
    )
    fold, sizes = _inner_folds(units), [0] * matrix.shape[1] if adapts(recipe) else featuriser.sizes
    if len(featuriser.columns) > MOST_COLUMNS and np.count_nonzero((fold < 0) | (fold > 1)) >= FEWEST_ROWS:
        fold = np.where(fold > 1, -1, fold)  # trees screen the columns on the rows that no fold holds
    lessons = [Lesson(matrix, sizes, target, rows.weight, fold) for target in task.targets(rows.labels)]
    transport, shares = None, None
    if adapts(recipe):
        lessons, transport, shares = adapted(lessons, featuriser, rows, recipe, effort.unlabelled)
    if "self_train" in recipe.steps:
        taught = [self_taught(model, lesson, settings, effort, shares) for lesson in lessons]
    else:
        taught = teach_all(model, lessons, settings, effort)
    losses = [one.loss for one in taught if np.isfinite(one.loss)]
    chosen = {"model": recipe.model, **typical([one.chosen for one in taught])}
    member = Member(featuriser, [one.learner for one in taught], transport=transport, moves_source=moves_source(recipe))
    return Fitted(member, chosen, sum(losses) if losses else float("inf"))


def _described(recipe: Recipe) -> Mapping[str, str]:
    return recipe.steps.get("descriptions", {})


def _fit_by_names(task: Task, rows: Rows, recipe: Recipe, effort: Effort) -> Fitted:
    fold = _inner_folds(independent_units(rows))
    featuriser, taught = fit_by_names(recipe.model, task, rows, fold, _described(recipe), effort)
    return Fitted(Member(featuriser, [taught.learner]), {"model": recipe.model}, taught.loss)


def _fit_tagger(task: Task, rows: Rows, recipe: Recipe, effort: Effort) -> Fitted:
    name = USUAL_TAGGER if recipe.model == "auto" else recipe.model
    tagger = fit_tagger(name, task.class_names, rows, recipe.settings, effort)
    featuriser = Featuriser.passing("frame", [WORD, *tagger.others, CHAIN])
    return Fitted(Member(featuriser, [tagger]), tagger.chosen, float("inf"))


def typical(choices: list[Mapping[str, Any]]) -> dict[str, Any]:
    """Sum up what was chosen for several targets, or in several folds."""
    names = dict.fromkeys(name for chosen in choices for name in chosen)
    return {name: median_low(chosen[name] for chosen in choices if name in chosen) for name in names}


def _inner_folds(units: Integers) -> Integers:
    """Hold out a fifth of the rows, or with few rows several fifths in turn."""
    fold = spread_over_folds(units)
    used = int(np.clip(np.ceil(_ENOUGH_HELD_OUT * FOLDS / len(units)), 1, FOLDS))
    held = (fold < used) & ((fold < used).cumsum() <= _MOST_HELD_OUT)
    return np.where(held, fold, -1) if fold.max() > 0 else np.full(len(units), -1)
