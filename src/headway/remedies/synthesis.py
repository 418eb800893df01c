"""Remedies that train on altered copies of texts, images and sounds."""

from collections.abc import Iterator
from typing import Any

from headway.data.features import media_in
from headway.data.media import IMAGE, SOUND, TEXT
from headway.remedies.backbones import LOADING, with_embedding
from headway.remedies.situation import Knob, Situation
from headway.systems.features.embedded import backbones_of
from headway.systems.senses.backbones import PLAIN, cost_of

_SMALL_POOL = 12  # recordings
_MOST_COPIES = 9
_COPYING = 12.0  # seconds at most
_HARMLESS = {
    IMAGE: ("mirrored and cropped", [["flip", 0.5], ["crop", 0.2]]),
    SOUND: ("slower and with faint noise", [["speed", 0.9], ["pink_noise", 25]]),
    TEXT: ("with typos", [["typos", 0.03]]),
}


def _copying(situation: Situation) -> float:
    """The seconds that finding the changes and embedding the copies take."""
    course, backbones = situation.course, backbones_of(situation.recipe).values()
    each = max((cost_of(backbone)[0] / 1000 for backbone in backbones), default=0.0)
    loading = LOADING * any(backbone.name != PLAIN for backbone in backbones)
    return 1 + min(loading + 3 * len(course.train or course.dev) * each, _COPYING)


def like_dev(situation: Situation) -> Iterator[Knob]:
    """A worker finds the changes, since that takes seconds."""
    course, now = situation.course, situation.recipe.steps.get("synthesis")
    if not situation.has_source or situation.recipe.takes_frame:
        return
    moved = {move.column for move in situation.moves}
    for column, medium in media_in(situation.inputs).items():
        pool = len(course.noise) if medium == SOUND else 0
        wish: dict[str, Any] = {"column": column, **({"recordings": pool} if pool else {})}
        name, text = f"synthesis {column} {pool}", f"train on copies of {column} altered to be like dev's"
        if now is None or now.get("recordings", 0) != pool:
            knobs = with_embedding(
                situation.stepped(name, text, 2, synthesis=wish, transport=None), _copying(situation)
            )
            yield from (knob._replace(is_urgent=column in moved) for knob in knobs)
        elif 0 < pool < _SMALL_POOL and not now.get("made_up"):
            text = "mix made-up noise into the small pool"
            yield from with_embedding(
                situation.stepped("made-up", text, synthesis={**now, "made_up": True}), _copying(situation)
            )
    yield from more_copies(situation)


def second_guess(situation: Situation) -> Iterator[Knob]:
    """The likeliest kind of change may be the wrong one."""
    for knob in like_dev(situation) if "synthesis" not in situation.recipe.steps else ():
        if (wish := knob.recipe.steps.get("synthesis")) and media_in(situation.inputs)[wish["column"]] != TEXT:
            recipe = knob.recipe.stepping(synthesis={**wish, "second": True})
            yield knob._replace(
                name=f"other {knob.name}", text=f"{knob.text} in another way", recipe=recipe, is_urgent=False
            )


def more_copies(situation: Situation) -> Iterator[Knob]:
    steps = situation.recipe.steps
    if situation.recipe.makes_copies and (copies := 3 * steps.get("copies", 1)) <= _MOST_COPIES:
        knobs = situation.stepped("more copies", "three times as many altered copies", 3, copies=copies)
        yield from with_embedding(knobs, (copies - steps.get("copies", 1)) * _copying(situation))


def augmentation(situation: Situation) -> Iterator[Knob]:
    """Changes that seldom alter a label."""
    if situation.recipe.makes_copies or situation.recipe.takes_frame:
        return
    for column, medium in media_in(situation.inputs).items():
        words, changes = _HARMLESS[medium]
        if medium != TEXT or column in backbones_of(situation.recipe):
            text = f"train on copies of {column} too, {words}"
            yield from with_embedding(
                situation.stepped(f"augment {column}", text, 2, augment={column: changes}), _copying(situation)
            )
