"""Remedies that get more from pretrained networks."""

from collections.abc import Iterator
from typing import Any

from headway.data.media import SOUND, TEXT
from headway.remedies.adaptation import pool_of
from headway.remedies.families import other_model
from headway.remedies.situation import Knob, Situation
from headway.systems.features.embedded import STRONGER_TEXT, backbones_of
from headway.systems.learners.by_names import FEW_SHOT, are_words, phrases
from headway.systems.member import FINE_TUNE
from headway.systems.pieces import count_pieces
from headway.systems.senses.backbones import DEFAULTS, PLAIN, Backbone, cost_of

_E5 = "intfloat/e5-small-v2"  # better at tone and opinion, and worse at topics
# Each with its time, as a multiple of the default's.
_RIVALS = {STRONGER_TEXT: {_E5: 0.4}, DEFAULTS[TEXT]: {_E5: 2.0}, DEFAULTS[SOUND]: {"openai/whisper-base": 2.7}}
LOADING = 4.0  # seconds
_PASSES = 8  # that fine-tuning costs


def with_embedding(knobs: Iterator[Knob], seconds: float) -> Iterator[Knob]:
    return (knob._replace(embedding=seconds) for knob in knobs)


def _one_pass(situation: Situation, backbone: Backbone) -> float:
    """The seconds that the backbone takes over the rows and their copies."""
    course, steps = situation.course, situation.recipe.steps
    copies = 3 * steps.get("copies", 1) if situation.recipe.makes_copies else 0
    return (len(course.train) * (1 + copies) + len(course.dev)) * cost_of(backbone)[0] / 1000


def _own_reader(situation: Situation, text: str, model: str, **steps: Any) -> Iterator[Knob]:
    """For a model that reads its column itself, and so cannot be adapted."""
    yield from other_model(situation, text, model, {}, transport=None, self_train=None, **steps)


def class_names(situation: Situation) -> Iterator[Knob]:
    """They can stand in for a class that train lacks."""
    task, backbones = situation.course.task, backbones_of(situation.recipe)
    names = phrases(task, situation.recipe.steps.get("descriptions", {}))
    if [one.medium for one in backbones.values()] == [TEXT] and names and are_words(names):
        count = pool_of(situation)[1]
        text = "place each class by its name and its examples" + (f", among {pool_of(situation)[0]}" if count else "")
        yield from _own_reader(situation, text, FEW_SHOT, unlabelled=count)


def other_backbones(situation: Situation) -> Iterator[Knob]:
    """Only in the place of a default: a user who has named a backbone has chosen."""
    now = situation.recipe.steps.get("other_backbones", {})
    may_change = situation.may_change_model and not situation.course.names_backbone
    for column, backbone in backbones_of(situation.recipe).items() if may_change else ():
        for name, slowness in _RIVALS.get(backbone.name, {}).items():
            text = f"read {column} with {name}"
            knobs = situation.stepped(text, text, other_backbones={**now, column: name})
            yield from with_embedding(knobs, LOADING + slowness * _one_pass(situation, backbone))


def fine_tuning(situation: Situation) -> Iterator[Knob]:
    backbones = [one for one in backbones_of(situation.recipe).values() if one.name != PLAIN]
    if len(backbones) == 1:
        knobs = _own_reader(situation, "fine-tune the backbone", FINE_TUNE)
        yield from with_embedding(
            knobs,
            LOADING + _PASSES * count_pieces(situation.course, situation.recipe) * _one_pass(situation, backbones[0]),
        )
