"""Completing a recipe for data that has text, images or sounds: its backbones, and its synthesis."""

import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import polars as pl

from headway.api.backbones import AUTO, column_and_name, wanted_backbones
from headway.api.projects.aids import descriptions
from headway.api.projects.options import Wish
from headway.api.projects.workspace import Workspace
from headway.data.errors import InputError, listing, shorten
from headway.data.features import media_in
from headway.data.header import key
from headway.data.media import IMAGE, SOUND, TEXT, is_media
from headway.models.neural.extra import HOW_TO_INSTALL
from headway.systems.course import Course
from headway.systems.features.embedded import STRONGER_TEXT, backbones_of
from headway.systems.member import OF_A_BACKBONE
from headway.systems.recipe import Recipe
from headway.systems.senses.backbones import DEFAULTS, PLAIN, Backbone, find_backbone, has_deep
from headway.systems.senses.synthesis import KINDS, RECORDED_NOISE, Change, signature

_MOST_CHARACTERS = 10_000_000  # of a column that is embedded unasked: a minute or two on two cores
_FEW_CHARACTERS = 500_000  # up to which the stronger backbone is worth being five times slower
_WITHOUT = {TEXT: "counts of its words (TF-IDF)", IMAGE: "its pixels", SOUND: "its log-mel spectrum"}


def completed(work: Workspace, course: Course, recipe: Recipe, wish: Wish) -> Recipe:
    """A recipe that comes from an earlier run keeps what it had, unless this call says otherwise."""
    if course.task.has_sentences:
        if said := [*(["augment"] if wish.augment else []), *wish.is_new]:
            raise InputError(f"--{said[0]} is for rows of text, images or sound, but this data is read as tagging.")
        return recipe
    features, steps = pl.concat([course.train.features, course.dev.features]), dict[str, Any]()
    earlier = None if wish.run is None else work.run_named(wish.run).recipe
    kept = None if earlier is None or "backbone" in wish.is_new or _needs_none(earlier) else backbones_of(earlier)
    kept = None if not kept and recipe.model in OF_A_BACKBONE else kept
    backbones = kept or {}
    if kept is None or not recipe.blend:
        backbones = _backbones(work, features, recipe, kept, "backbone" in wish.is_new)
        steps["backbones"] = {column: asdict(backbone) for column, backbone in backbones.items()} or None
    if kept is None:
        steps["other_backbones"] = None
    if earlier is None or "classes" in wish.is_new:
        steps["descriptions"] = descriptions(work) or None
    if wish.augment is not None:
        media = media_in(features) | {column: backbone.medium for column, backbone in backbones.items()}
        steps["augment"] = _changes(wish.augment, media, course.noise) or None
    recipe = _stepping(recipe, steps)
    altered = [*recipe.steps.get("augment", ()), *filter(None, [recipe.steps.get("synthesis", {}).get("column")])]
    if recipe.takes_frame and any(is_media(features[column]) for column in altered if column in features):
        raise InputError("With inputs=frame your estimator reads the files itself, so they cannot be altered for it.")
    return recipe


def _needs_none(recipe: Recipe) -> bool:
    return recipe.takes_frame or recipe.model == "constant"


def _stepping(recipe: Recipe, steps: dict[str, Any]) -> Recipe:
    if recipe.blend:
        return replace(recipe, blend=tuple(_stepping(member, steps) for member in recipe.blend))
    return recipe.stepping(**steps)


def _backbones(
    work: Workspace, features: pl.DataFrame, recipe: Recipe, kept: dict[str, Backbone] | None, is_new: bool
) -> dict[str, Backbone]:
    if _needs_none(recipe):
        return {}
    found, plain, is_needed = {}, list[str](), recipe.model in OF_A_BACKBONE
    given = [PLAIN] if os.environ.get("HEADWAY_BACKBONE") == PLAIN else []
    for one in work.settings.data.get("backbone") or ():  # a remembered column may have been left out since
        column = column_and_name(one)[0]
        given += [one] if is_new or column is None or key(column) in map(key, features.columns) else []
    for column, (medium, name) in wanted_backbones(given, features).items():
        name = str(work.folder / name) if name.startswith("./") else name
        if kept is not None and column in kept:
            found[column] = kept[column]
        elif medium == TEXT and name == AUTO and is_needed:
            found[column] = find_backbone(medium, STRONGER_TEXT, work.progress)
        elif medium != TEXT or (name not in (AUTO, PLAIN) and kept is None):
            found[column] = find_backbone(medium, name, work.progress)
        elif kept is None and name == AUTO and (backbone := _unasked(work, features[column])):
            found[column] = backbone
        plain += [f"{column} by {_WITHOUT[medium]}"] if name == AUTO and not has_deep() else []
    if plain:
        work.note(
            f"Read {' and '.join(plain)}. With few labelled rows, a pretrained network often halves the error: "
            f"{HOW_TO_INSTALL}."
        )
    return {column: one for column, one in (kept or {}).items() if column in features} | found


def _unasked(work: Workspace, cells: pl.Series) -> Backbone | None:
    """Text does well enough by its words that nothing need stop for want of a backbone."""
    if not has_deep():
        return None
    if (characters := cells.str.len_chars().sum()) > _MOST_CHARACTERS:
        work.note(
            f"{cells.name} would take minutes to embed, so only its words were counted. To embed it all the same: "
            f"--backbone {cells.name}={DEFAULTS[TEXT]}."
        )
        return None
    try:
        return find_backbone(TEXT, STRONGER_TEXT if characters <= _FEW_CHARACTERS else AUTO, work.progress)
    except InputError as error:
        work.note(f"{error} This run only counts the words of {cells.name}.")
        return None


def _changes(given: Sequence[str], media: dict[str, str], pool: tuple[str, ...]) -> dict[str, list[list[Any]]]:
    """Each change goes to every column of its medium. Its usual strength is a mild one."""
    found: dict[str, list[list[Any]]] = {}
    for one in (part.strip() for text in given for part in text.split(",")):
        kind, equals, amount = one.partition("=")
        if (kind := kind.strip().lower().replace("-", "_")) in ("", "none"):
            continue
        columns = [column for column, medium in media.items() if kind in KINDS[medium]]
        if not columns:
            known = listing(dict.fromkeys(name for medium in media.values() for name in KINDS[medium]), 20)
            why = f"For this data there are {known}" if known else "This data has no sentences, images or sounds"
            raise InputError(f'--augment has no change "{shorten(kind)}" to make. {why}.')
        ladder = KINDS[media[columns[0]]][kind]
        try:
            strength = float(amount) if equals else ladder[(len(ladder) - 1) // 2]
        except ValueError as error:
            raise InputError(
                f"--augment {shorten(one)}: the strength must be a number, as in {kind}={ladder[1]}."
            ) from error
        if kind == RECORDED_NOISE and not pool:
            raise InputError(f"--augment {kind} needs recordings to mix in. Give a folder of them: --noise FOLDER.")
        signature(Change(kind, strength, 0, pool), media[columns[0]])  # which checks it
        for column in columns:
            found.setdefault(column, []).append([kind, strength])
    return found
