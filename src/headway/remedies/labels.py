"""Remedies for wrong training labels, for leaks, and for the metric itself. No dev or test label is ever changed."""

from collections.abc import Iterator

from headway.diagnosis.mismatch.drift import shares_differ
from headway.remedies import mismatch
from headway.remedies.situation import Knob, Situation

_MOST_CLASSES = 400  # beyond that, the rows that a confusion is read from are under ten a class
_TREATMENTS = {"downweight": "weigh down", "drop": "drop", "relabel": "relabel"}


def suspects(situation: Situation) -> Iterator[Knob]:
    if "unconfuse" not in situation.recipe.steps:
        for treatment, verb in _TREATMENTS.items():
            yield from situation.stepped(
                treatment, f"{verb} the train rows whose labels look wrong", 1.5, suspects=treatment
            )


def _can_unconfuse(situation: Situation) -> bool:
    return 0 < situation.classes <= _MOST_CLASSES and situation.has_source and "unconfuse" not in situation.recipe.steps


def confusion(situation: Situation) -> Iterator[Knob]:
    """Dev's labels show which classes train's are confused with: undo that in the answers."""
    if _can_unconfuse(situation):
        yield from situation.stepped(
            "confusion", "undo a systematic confusion of classes in the answers", recalibrate="confusion"
        )


def confused_labels(situation: Situation) -> Iterator[Knob]:
    """The same, in the labels, so that the model does not spend itself on them."""
    if _can_unconfuse(situation):
        steps = {"unconfuse": 2, "suspects": None, "correct": None, "recalibrate": "shares"}
        yield from situation.stepped("unconfuse", "relabel train rows by the confusion that dev shows", 1.5, **steps)


def systematic(situation: Situation) -> Iterator[Knob]:
    """Flips that go one way change the shares of the classes. Random ones leave the odds in the right order."""
    train, dev = situation.course.train, situation.course.dev
    if not situation.course.task.class_names or (len(train) and shares_differ(train, dev, train.labels, dev.labels)):
        yield from mismatch.class_shares(situation)
        yield from confusion(situation)


def copies(situation: Situation) -> Iterator[Knob]:
    yield from situation.stepped("copies", "remove the copies of held-out rows from train", drop_copies=True)
