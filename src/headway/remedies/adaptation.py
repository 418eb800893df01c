"""Remedies that learn from rows like dev's, without their labels."""

from collections.abc import Iterator

from headway.models.neural.extra import has_torch
from headway.remedies.families import other_model
from headway.remedies.situation import Knob, Situation
from headway.systems.features.embedded import backbones_of
from headway.systems.member import OF_A_BACKBONE
from headway.systems.steps.adaptation import ADVERSARIAL

_MANY = 8  # columns of numbers: fewer are better mapped one by one
_MOST_TO_ROTATE = 2500  # columns, for CORAL


def _reads_matrix(situation: Situation) -> bool:
    recipe = situation.recipe
    return not recipe.takes_frame and recipe.model not in (*OF_A_BACKBONE, "constant")


def pool_of(situation: Situation) -> tuple[str, int | None]:
    """The unlabelled rows in words, and their number if they were given. A recipe with more is another recipe."""
    rows = situation.course.unlabelled
    return ("dev's inputs", None) if rows is None else (f"the {rows.height:,} unlabelled rows", rows.height)


def _can_adapt(situation: Situation) -> bool:
    course = situation.course
    is_wide = situation.numbers >= _MANY or bool(backbones_of(situation.recipe)) or course.unlabelled is not None
    return is_wide and _reads_matrix(situation) and (situation.has_source or course.unlabelled is not None)


def _can_guess(situation: Situation) -> bool:
    course = situation.course
    has_rows = course.unlabelled is not None or (course.fold is None and "learn_dev" not in situation.recipe.steps)
    return bool(course.task.class_names) and has_rows and _can_adapt(situation)


def standardising(situation: Situation) -> Iterator[Knob]:
    (words, count), steps = pool_of(situation), situation.recipe.steps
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
    words, count = pool_of(situation)
    if _can_adapt(situation) and situation.has_source and situation.course.dev.features.width <= _MOST_TO_ROTATE:
        text = f"CORAL: match the covariances of train and the target, by {words}"
        yield from situation.stepped(
            f"coral {count}", text, 1.5, transport="coral", unlabelled=count, align=None, correct=None
        )


def self_training(situation: Situation) -> Iterator[Knob]:
    """Where dev is like train, only rows that were given add anything."""
    words, count = pool_of(situation)
    is_mismatch = situation.finding is not None and situation.finding.cause == "data_mismatch"
    if _can_guess(situation) and (count or is_mismatch):
        text = f"self-train on the surest answers for {words}"
        yield from situation.stepped(f"self-train {count}", text, 4, self_train=True, unlabelled=count, correct=None)


def adversarial(situation: Situation) -> Iterator[Knob]:
    words, count = pool_of(situation)
    if _can_guess(situation) and situation.has_source and has_torch():
        text = f"DANN: a network whose features do not tell train from {words}"
        yield from other_model(situation, text, ADVERSARIAL, {}, 10, unlabelled=count, self_train=None, correct=None)
