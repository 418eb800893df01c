"""What a diagnosis reads texts, images and sounds through."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl

from headway.api.arguments import several
from headway.data.errors import InputError, listing
from headway.data.features import media_in
from headway.data.header import key
from headway.data.predictions import Predictions
from headway.data.splits import main_split
from headway.diagnosis.content.sight import Sight
from headway.models.neural.extra import HOW_TO_INSTALL
lazy from headway.api.backbones import column_and_name, wanted_backbones
lazy from headway.systems.senses.backbones import PLAIN, find_backbone


def sight_for(
    predictions: Predictions, given: str | Sequence[str] | None, usual: Sight, say: Callable[[str], None]
) -> tuple[Predictions, Sight]:
    """`given` is what --backbone says. `usual` holds for a column that it leaves out: no backbone comes unasked."""
    features = pl.DataFrame() if predictions.task.has_sentences else _inputs(predictions)
    if not given:
        return replace(predictions, notes=(*predictions.notes, *_hint(features, usual))), usual
    given = several(given)
    if not (wanted := wanted_backbones(given, features)):
        raise InputError("--backbone needs a column of sentences, or of paths to images or sounds, and there is none.")
    if None not in (named := [column_and_name(one)[0] for one in given]):
        keys = set(map(key, filter(None, named)))
        wanted = {column: choice for column, choice in wanted.items() if key(column) in keys}
    kept = {column: one for column, one in usual.backbones.items() if column not in wanted}
    backbones = {column: find_backbone(medium, name, say) for column, (medium, name) in wanted.items() if name != PLAIN}
    notes = [
        f"{column} was read by {one.name}."
        if one.name != PLAIN
        else f"{column} was read by plain features. A pretrained network needs: {HOW_TO_INSTALL}"
        for column, one in backbones.items()
    ]
    sight = replace(usual, backbones=kept | backbones, keep=usual.keep or bool(backbones))
    return replace(predictions, notes=(*predictions.notes, *notes)), sight


def _inputs(predictions: Predictions) -> pl.DataFrame:
    splits = predictions.splits
    return splits["train" if "train" in splits else main_split(splits)].features


def _hint(features: pl.DataFrame, sight: Sight) -> list[str]:
    if not (names := [name for name in media_in(features) if name not in sight.backbones]):
        return []
    return [
        f"--backbone auto would read {listing(names, 2)} with a pretrained network, for a stronger challenger and "
        "a finer search for drift and clusters of errors. It downloads one."
    ]
