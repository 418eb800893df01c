"""Remedies that need no more labels: synthesis, adaptation, and more use of a backbone."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from headway.data.features import media_in
from headway.data.media import IMAGE, SOUND, TEXT
from headway.models.neural.extra import has_torch
from headway.remedies.families import other_model
from headway.remedies.situation import Knob, Situation
from headway.systems.features.embedded import STRONGER_TEXT, backbones_of
from headway.systems.learners.by_names import FEW_SHOT, are_words, phrases
from headway.systems.member import FINE_TUNE, OF_A_BACKBONE
from headway.systems.pieces import count_pieces
from headway.systems.senses.backbones import DEFAULTS, PLAIN, Backbone, cost_of
from headway.systems.steps.adaptation import ADVERSARIAL

_MANY = 8  # columns of numbers: fewer are better mapped one by one
_MOST_TO_ROTATE = 2500  # columns, for CORAL
_SMALL_POOL = 12  # recordings
_MOST_COPIES = 9
_E5 = "intfloat/e5-small-v2"  # better at tone and opinion, and worse at topics
# Each with its time, as a multiple of the default's.
_RIVALS = {STRONGER_TEXT: {_E5: 0.4}, DEFAULTS[TEXT]: {_E5: 2.0}, DEFAULTS[SOUND]: {"openai/whisper-base": 2.7}}
_COPYING, _LOADING = 12.0, 4.0  # seconds
_PASSES = 8  # that fine-tuning costs
_HARMLESS = {
    IMAGE: ("mirrored and cropped", [["flip", 0.5], ["crop", 0.2]]),
    SOUND: ("slower and with faint noise", [["speed", 0.9], ["pink_noise", 25]]),
    TEXT: ("with typos", [["typos", 0.03]]),
}


def _media(situation: Situation) -> dict[str, str]:
    dropped = situation.recipe.steps.get("drop_columns", ())
    return media_in(situation.course.dev.features.drop(dropped, strict=False))


def _embedding(knobs: Iterator[Knob], seconds: float) -> Iterator[Knob]:
    return (knob._replace(embedding=seconds) for knob in knobs)


def _one_pass(situation: Situation, backbone: Backbone) -> float:
    """The seconds that the backbone takes over the rows and their copies."""
    course, steps = situation.course, situation.recipe.steps
    copies = 3 * steps.get("copies", 1) if steps.keys() & {"synthesis", "augment"} else 0
    return (len(course.train) * (1 + copies) + len(course.dev)) * cost_of(backbone)[0] / 1000


def _copying(situation: Situation) -> float:
    """The seconds that finding the changes and embedding the copies take."""
    course, backbones = situation.course, backbones_of(situation.recipe).values()
    each = max((cost_of(backbone)[0] / 1000 for backbone in backbones), default=0.0)
    loading = _LOADING * any(backbone.name != PLAIN for backbone in backbones)
    return 1 + min(loading + 3 * len(course.train or course.dev) * each, _COPYING)


def _reads_matrix(situation: Situation) -> bool:
    recipe = situation.recipe
    return not recipe.takes_frame and recipe.model not in (*OF_A_BACKBONE, "constant")


def synthesis(situation: Situation) -> Iterator[Knob]:
    """A worker finds the changes, since that takes seconds."""
    course, now = situation.course, situation.recipe.steps.get("synthesis")
    if not situation.has_source or situation.recipe.takes_frame:
        return
    moved = {move.column for move in situation.moves}
    for column, medium in _media(situation).items():
        pool = len(course.noise) if medium == SOUND else 0
        wish: dict[str, Any] = {"column": column, **({"recordings": pool} if pool else {})}
        name, text = f"synthesis {column} {pool}", f"train on copies of {column} altered to be like dev's"
        if now is None or now.get("recordings", 0) != pool:
            knobs = _embedding(situation.stepped(name, text, 2, synthesis=wish, transport=None), _copying(situation))
            yield from (knob._replace(is_urgent=column in moved) for knob in knobs)
        elif 0 < pool < _SMALL_POOL and not now.get("made_up"):
            text = "mix made-up noise into the small pool"
            yield from _embedding(
                situation.stepped("made-up", text, synthesis={**now, "made_up": True}), _copying(situation)
            )
    yield from more_copies(situation)


def other_synthesis(situation: Situation) -> Iterator[Knob]:
    """The likeliest kind of change may be the wrong one."""
    for knob in synthesis(situation) if "synthesis" not in situation.recipe.steps else ():
        if (wish := knob.recipe.steps.get("synthesis")) and _media(situation)[wish["column"]] != TEXT:
            recipe = knob.recipe.stepping(synthesis={**wish, "second": True})
            yield knob._replace(
                name=f"other {knob.name}", text=f"{knob.text} in another way", recipe=recipe, is_urgent=False
            )


def more_copies(situation: Situation) -> Iterator[Knob]:
    steps = situation.recipe.steps
    if steps.keys() & {"synthesis", "augment"} and (copies := 3 * steps.get("copies", 1)) <= _MOST_COPIES:
        knobs = situation.stepped("more copies", "three times as many altered copies", 3, copies=copies)
        yield from _embedding(knobs, (copies - steps.get("copies", 1)) * _copying(situation))


def augmentation(situation: Situation) -> Iterator[Knob]:
    """Changes that seldom alter a label."""
    if situation.recipe.steps.keys() & {"synthesis", "augment"} or situation.recipe.takes_frame:
        return
    for column, medium in _media(situation).items():
        words, changes = _HARMLESS[medium]
        if medium != TEXT or column in backbones_of(situation.recipe):
            text = f"train on copies of {column} too, {words}"
            yield from _embedding(
                situation.stepped(f"augment {column}", text, 2, augment={column: changes}), _copying(situation)
            )


def _pool(situation: Situation) -> tuple[str, int | None]:
    """The unlabelled rows in words, and their number if they were given. A recipe with more is another recipe."""
    rows = situation.course.unlabelled
    return ("dev's inputs", None) if rows is None else (f"the {rows.height:,} unlabelled rows", rows.height)


def _can_adapt(situation: Situation) -> bool:
    course = situation.course
    numbers = sum(cells.dtype == pl.Float64 for cells in course.dev.features)
    is_wide = numbers >= _MANY or bool(backbones_of(situation.recipe)) or course.unlabelled is not None
    return is_wide and _reads_matrix(situation) and (situation.has_source or course.unlabelled is not None)


def _can_guess(situation: Situation) -> bool:
    course = situation.course
    has_rows = course.unlabelled is not None or (course.fold is None and "learn_dev" not in situation.recipe.steps)
    return bool(course.task.class_names) and has_rows and _can_adapt(situation)


def standardising(situation: Situation) -> Iterator[Knob]:
    (words, count), steps = _pool(situation), situation.recipe.steps
    if not (_can_adapt(situation) and situation.has_source):
        return
    text, common = (
        f"standardise train and the target apart, by {words}",
        {"unlabelled": count, "align": None, "correct": None},
    )
    if _can_guess(situation) and "self_train" not in steps:
        both = f"{text}, and self-train on them"
        yield from situation.stepped(f"adapt {count}", both, 4, transport="moments", self_train=True, **common)
    if "transport" not in steps:
        yield from situation.stepped(f"standardise {count}", text, transport="moments", **common)


def coral(situation: Situation) -> Iterator[Knob]:
    words, count = _pool(situation)
    if _can_adapt(situation) and situation.has_source and situation.course.dev.features.width <= _MOST_TO_ROTATE:
        text = f"CORAL: match the covariances of train and the target, by {words}"
        yield from situation.stepped(
            f"coral {count}", text, 1.5, transport="coral", unlabelled=count, align=None, correct=None
        )


def self_training(situation: Situation) -> Iterator[Knob]:
    """Where dev is like train, only rows that were given add anything."""
    words, count = _pool(situation)
    is_mismatch = situation.finding is not None and situation.finding.cause == "data_mismatch"
    if _can_guess(situation) and (count or is_mismatch):
        text = f"self-train on the surest answers for {words}"
        yield from situation.stepped(f"self-train {count}", text, 4, self_train=True, unlabelled=count, correct=None)


def adversarial(situation: Situation) -> Iterator[Knob]:
    words, count = _pool(situation)
    if _can_guess(situation) and situation.has_source and has_torch():
        text = f"DANN: a network whose features do not tell train from {words}"
        yield from other_model(situation, text, ADVERSARIAL, {}, 10, unlabelled=count, self_train=None, correct=None)


def _from_scratch(situation: Situation, text: str, model: str, work: float, **steps: Any) -> Iterator[Knob]:
    """For a model that reads its column itself, and so cannot be adapted."""
    yield from other_model(situation, text, model, {}, work, transport=None, self_train=None, **steps)


def class_names(situation: Situation) -> Iterator[Knob]:
    """They can stand in for a class that train lacks."""
    task, backbones = situation.course.task, backbones_of(situation.recipe)
    names = phrases(task, situation.recipe.steps.get("descriptions", {}))
    if [one.medium for one in backbones.values()] == [TEXT] and names and are_words(names):
        count = _pool(situation)[1]
        text = "place each class by its name and its examples" + (f", among {_pool(situation)[0]}" if count else "")
        yield from _from_scratch(situation, text, FEW_SHOT, 1, unlabelled=count)


def other_backbones(situation: Situation) -> Iterator[Knob]:
    """Only in the place of a default: a user who has named a backbone has chosen."""
    now = situation.recipe.steps.get("other_backbones", {})
    for column, backbone in backbones_of(situation.recipe).items() if situation.may_change_model else ():
        for name, slowness in _RIVALS.get(backbone.name, {}).items():
            text = f"read {column} with {name}"
            knobs = situation.stepped(text, text, other_backbones={**now, column: name})
            yield from _embedding(knobs, _LOADING + slowness * _one_pass(situation, backbone))


def fine_tuning(situation: Situation) -> Iterator[Knob]:
    backbones = [one for one in backbones_of(situation.recipe).values() if one.name != PLAIN]
    if len(backbones) == 1:
        knobs = _from_scratch(situation, "fine-tune the backbone", FINE_TUNE, 1)
        yield from _embedding(
            knobs,
            _LOADING + _PASSES * count_pieces(situation.course, situation.recipe) * _one_pass(situation, backbones[0]),
        )
