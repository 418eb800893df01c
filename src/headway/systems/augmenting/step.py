"""The steps `augment`, whose changes are given, and `synthesis`, whose changes are those that dev shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from headway.data.errors import InputError
from headway.data.media import SOUND, medium_or_text
from headway.data.rows import Rows
from headway.systems.augmenting.copies import Way, altered_copies, grouped, together
from headway.systems.augmenting.matching import beside, likeliest_changes
from headway.systems.augmenting.noise_pool import overfitted_pool
from headway.systems.course import Course
from headway.systems.features.embedded import Backbones
from headway.systems.recipe import Recipe
from headway.systems.senses.backbones import PLAIN, Backbone
from headway.systems.senses.synthesis import KINDS, RECORDED_NOISE, Change, describe

_PARTS = 4  # of the pool of noise, so that each can be held back from a model
_MADE_UP = ("white_noise", "pink_noise")


@dataclass(frozen=True)
class Augmented:
    rows: Rows
    chosen: Mapping[str, Any] = field(default_factory=dict)
    cautions: tuple[str, ...] = ()


def augmented(course: Course, recipe: Recipe, rows: Rows, backbones: Backbones, checks: bool) -> Augmented:
    """Return the rows and their copies, shuffled. `checks` asks for the check on the pool of noise."""
    rows, parts, said, cautions = grouped(rows), list[Rows](), list[str](), list[str | None]()
    for column, changes, ways in _plans(course, recipe, rows):
        ways, parts_of_pool = _with_parts_of_pool(ways, course.noise)
        copies, way = altered_copies(rows, column, ways, recipe.steps.get("copies", 1), recipe.seed)
        parts.append(copies)
        said.append(describe(changes))
        if checks and min(parts_of_pool) >= 0:
            backbone, part = backbones.get(column, Backbone(SOUND, PLAIN)), np.array(parts_of_pool)[way]
            cautions.append(
                overfitted_pool(course.task, rows, copies, part, course.dev, column, backbone, len(course.noise))
            )
    everything = together([rows, *parts])
    shuffled = everything.take(np.random.default_rng(0).permutation(len(everything)))
    return Augmented(shuffled, {"changes": "; ".join(said)}, tuple(filter(None, cautions)))


def _plans(course: Course, recipe: Recipe, rows: Rows) -> list[tuple[str, Way, list[Way]]]:
    """For each column: the changes to speak of, and the ways in which its copies are made."""
    plans: list[tuple[str, Way, list[Way]]] = []
    for column, given in recipe.steps.get("augment", {}).items():
        if column in rows.features:
            changes = [Change(kind, strength) for kind, strength in given]
            plans.append((column, changes, [changes]))
    if (wish := recipe.steps.get("synthesis")) and (column := wish["column"]) in rows.features:
        medium = medium_or_text(rows.features[column])
        changes = _like_dev(course, column, medium, wish.get("second", False))
        # Dev's own strength varies, and is known only roughly.
        rungs = [beside(change, medium) for change in changes]
        ways: list[Way] = [
            [replace(c, strength=own[k]) for c, own in zip(changes, rungs, strict=True)] for k in range(3)
        ]
        if wish.get("made_up"):
            ways += [_with_noise(way, _MADE_UP[k % 2]) for k, way in enumerate(ways)]
        plans.append((column, changes, ways))
    return plans


def _like_dev(course: Course, column: str, medium: str, second: bool) -> list[Change]:
    """Where there is recorded noise, made-up noise is only second best."""
    if (name := ("like dev", column, second)) not in course.cache:
        barred = {*(_MADE_UP if course.noise and not second else [RECORDED_NOISE])}
        barred |= {change.kind for change in _like_dev(course, column, medium, False)} if second else set()
        kinds = {kind: ladder for kind, ladder in KINDS[medium].items() if kind not in barred}
        train, dev = course.train.features[column], course.dev.features[column]
        course.cache[name] = likeliest_changes(train.filter(~course.of_target), dev, kinds, course.noise)
    if not course.cache[name]:
        raise InputError(f"no {'other ' * second}change makes train's {column} clearly more like dev's.")
    return course.cache[name]


def _with_noise(way: Way, kind: str) -> Way:
    return [replace(change, kind=kind) if change.kind in (RECORDED_NOISE, *_MADE_UP) else change for change in way]


def _with_parts_of_pool(ways: Sequence[Way], pool: tuple[str, ...]) -> tuple[list[Way], list[int]]:
    """Return each way once for each part of the pool, and the number of that part; -1 where it draws on none."""
    count = min(len(pool), _PARTS) or 1
    pairs = [(way, k) for way in ways for k in range(count)]
    drawn: list[Way] = [
        [replace(one, pool=pool[k::count] if one.kind == RECORDED_NOISE else ()) for one in way] for way, k in pairs
    ]
    return drawn, [k if any(one.kind == RECORDED_NOISE for one in way) else -1 for way, k in pairs]
