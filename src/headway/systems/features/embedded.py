"""Columns of text, images and sounds as vectors."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass

import numpy as np
import polars as pl

from headway.data.arrays import Floats, Integers
from headway.data.media import is_media, paths_of
from headway.data.progress import Say
from headway.models.transfer.prototypes import unit
from headway.systems.recipe import Recipe
from headway.systems.senses.backbones import Backbone, find_backbone
from headway.systems.senses.items import Item
lazy from headway.systems.senses.embedding import embed
lazy from headway.systems.senses.synthesis import Change

CHANGES = "\tchanges to "  # begins the name of a column that says how synthesis has altered each file of another
STRONGER_TEXT = "sentence-transformers/all-mpnet-base-v2"
_AHEAD = 100_000  # rows at a time
Backbones = Mapping[str, Backbone]  # by column


def backbones_of(recipe: Recipe) -> dict[str, Backbone]:
    own = {column: Backbone(**record) for column, record in recipe.steps.get("backbones", {}).items()}
    return {column: one for member in recipe.blend for column, one in backbones_of(member).items()} | own


def backbones_to_use(recipe: Recipe) -> dict[str, Backbone]:
    """The step `other_backbones` has only names, so that it is a worker that waits for a download."""
    own, others = backbones_of(recipe), recipe.steps.get("other_backbones", {})
    return own | {column: find_backbone(own[column].medium, name) for column, name in others.items() if column in own}


def items_of(cells: pl.Series) -> Sequence[Item]:
    return paths_of(cells) if is_media(cells) else cells.to_list()


def written_changes(changes: Sequence[Change]) -> str:
    return json.dumps(list(map(astuple, changes)))


def alike_changed(features: pl.DataFrame, column: str) -> Iterator[tuple[Integers, list[Change]]]:
    """Yield the rows whose items are to be altered in the same way, and that way."""
    if CHANGES + column not in features:
        yield np.arange(features.height), []
        return
    ways = features[CHANGES + column].to_frame("way").with_row_index("row")
    for way, rows in ways.group_by("way", maintain_order=True).agg("row").iter_rows():
        yield (
            np.array(rows),
            [Change(kind, size, seed, tuple(pool)) for kind, size, seed, pool in json.loads(way or "[]")],
        )


def embedded(backbone: Backbone, features: pl.DataFrame, column: str) -> list[Floats]:
    """Return (rows, width) for each depth, with NaN where a cell is empty."""
    ways = list(alike_changed(features, column))
    parts = [embed(backbone, items_of(features[column].gather(rows)), changes) for rows, changes in ways]
    if len(parts) == 1:
        return parts[0]
    back = np.argsort(np.concatenate([rows for rows, _ in ways]))
    return [np.vstack(depth)[back] for depth in zip(*parts, strict=True)]


def embed_ahead(sources: Iterable[tuple[str, Backbone]], features: pl.DataFrame, say: Say) -> None:
    """Fill the cache where there is someone to tell of the progress."""
    for column, backbone in sources:
        for part in features[column].to_frame().iter_slices(_AHEAD):
            embed(backbone, items_of(part[column]), None, say)


@dataclass(frozen=True)
class Sense:
    """One column, as one depth of one backbone gives it. An empty cell is the average item."""

    column: str
    backbone: Backbone
    depth: int
    mean: Floats
    scale: Floats
    is_direction: bool = False  # its length is made 1 first

    def scaled(self, depths: Sequence[Floats]) -> Floats:
        vectors = unit(depths[self.depth]) if self.is_direction else depths[self.depth]
        return np.nan_to_num((vectors - self.mean) * self.scale, copy=False).astype(np.float32, copy=False)


def sensed(senses: Sequence[Sense], features: pl.DataFrame) -> list[Floats]:
    sources = dict.fromkeys((sense.backbone, sense.column) for sense in senses)
    depths = {(backbone, column): embedded(backbone, features, column) for backbone, column in sources}
    return [sense.scaled(depths[sense.backbone, sense.column]) for sense in senses]
