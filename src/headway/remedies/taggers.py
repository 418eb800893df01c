"""Remedies on a tagger."""

from collections.abc import Iterator
from typing import Any

from headway.remedies.families import other_model
from headway.remedies.situation import Knob, Situation
from headway.systems.learners.tagger import OTHER_COLUMNS, TAGGERS, USUAL_TAGGER

_UNSET = {"c2": 0.1}  # where to turn a knob from that the model was left to set
_MOST_PASSES = 100


def _scaled(situation: Situation, name: str, what: str, factors: dict[str, float], work: float = 1.0) -> Iterator[Knob]:
    now: dict[str, Any] = _UNSET | {key: value for key, value in situation.parameters.items() if value is not None}
    changes = {key: now[key] * factor for key, factor in factors.items() if now.get(key)}
    rounded = {key: value if isinstance(value, int) else float(f"{value:.3g}") for key, value in changes.items()}
    yield from situation.turned(name, what, rounded, work)


def usual_tagger(situation: Situation) -> Iterator[Knob]:
    """The diagnosis's own challenger is this one, so it is the one most likely to reach the floor."""
    yield from other_model(situation, "a CRF as it comes", USUAL_TAGGER, {})


def other_taggers(situation: Situation) -> Iterator[Knob]:
    for name, family in TAGGERS.items():
        if name != situation.recipe.model:
            yield from other_model(situation, family.title, name, {})


def other_columns(situation: Situation) -> Iterator[Knob]:
    if situation.course.dev.features.width > 1 and TAGGERS[situation.recipe.model].takes_features:
        recipe = situation.recipe.setting(**{OTHER_COLUMNS: True})
        yield Knob("columns", "read the columns beside the word too", recipe, 3)


def stronger_penalty(situation: Situation) -> Iterator[Knob]:
    yield from _scaled(situation, "L2", "a stronger penalty", {"c2": 4.0, "C": 0.25, "smoothing": 4.0})


def weaker_penalty(situation: Situation) -> Iterator[Knob]:
    yield from _scaled(situation, "penalty", "a weaker penalty", {"c2": 0.2, "c1": 0.2, "C": 4.0, "smoothing": 0.2})


def l1(situation: Situation) -> Iterator[Knob]:
    yield from situation.turned("L1", "more L1", {"c1": max(4 * situation.parameters.get("c1", 0), 0.05)}, 1.5)


def longer_training(situation: Situation) -> Iterator[Knob]:
    if situation.parameters.get("algorithm") == "adagrad":
        smaller = {"learning_rate": 0.3, "max_iterations": 2}
        yield from _scaled(situation, "rate", "longer training, in smaller steps", smaller, 2)
    if situation.parameters.get("max_iter", 0) < _MOST_PASSES:
        yield from _scaled(situation, "rounds", "longer training", {"max_iterations": 4, "max_iter": 4}, 4)
