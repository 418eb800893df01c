"""Giving a sample of each split its embeddings and traits."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from headway.data.arrays import Floats, Integers
from headway.data.errors import InputError, counted, listing
from headway.data.media import TEXT, is_media, medium_or_text
from headway.data.progress import Say
from headway.data.splits import split_title
from headway.diagnosis.case import Case, Report, noting
from headway.diagnosis.content.reading import leniently
from headway.diagnosis.content.sight import NOUNS, Sight, affordable
from headway.diagnosis.result import Caution
from headway.systems.features.embedded import items_of
from headway.systems.perceived import perceived
from headway.systems.senses.backbones import PLAIN, Backbone
from headway.systems.senses.embedding import embed
from headway.systems.senses.items import Item
from headway.systems.senses.traits import traits

_SHARES = {"train": 1.0, "train_dev": 0.5, "dev": 0.5, "test": 0.25, "live": 0.25}  # of the limits
_WIDEST, _MANNER, _GIST = 768, 256, 24  # dimensions
_SAMPLE = 4000  # rows that set the scales and the components; never test rows


def look(case: Case, columns: Sequence[str]) -> tuple[Case, Report]:
    """Return the case with as many rows as may be read, and with these columns perceived."""
    splits, report = {}, Report()
    for split, rows in case.splits.items():
        room = case.sight.room * (1 if case.folded else _SHARES[split])
        splits[split] = rows.head(min(affordable(rows.features[name], room) for name in columns))
    parts = [
        f"{len(rows):,} of {len(case.splits[split]):,} {split_title(split)} rows"
        for split, rows in splits.items()
        if len(rows) < len(case.splits[split])
    ]
    if parts:
        report += noting(f"The rungs use every row. To bound the work, the checks looked into {listing(parts, 5)}.")
    bounds = np.cumsum([0, *map(len, splits.values())]).tolist()
    unsealed = np.repeat([split != "test" or len(splits) == 1 for split in splits], np.diff(bounds))
    for name in columns:
        cells = pl.concat([rows.features[name] for rows in splits.values()])
        if not cells.count():
            continue
        try:
            whole, faults = perceive(cells, case.sight, np.flatnonzero(unsealed), case.progress)
        except InputError as error:  # a run's backbone has gone
            report += noting(f"{name} was diagnosed without its backbone. {error}")
            if not is_media(cells):
                continue
            whole, faults = perceive(cells, replace(case.sight, backbones={}), np.flatnonzero(unsealed), case.progress)
        report += _unreadable(name, faults)
        for (split, rows), (start, stop) in zip(list(splits.items()), pairwise(bounds), strict=True):
            splits[split] = replace(rows, features=rows.features.with_columns(whole[start:stop]))
    return replace(case, splits=splits, whole=case.splits), report


def perceive(cells: pl.Series, sight: Sight, unsealed: Integers, say: Say) -> tuple[pl.Series, dict[Item, str]]:
    """Return the column perceived, and what is wrong with each unreadable file. `unsealed` rows set the scales."""
    medium, backbone, keep = medium_or_text(cells), sight.backbones.get(cells.name), sight.keep
    say(f"Reading {cells.drop_nulls().n_unique():,} {NOUNS[medium]}")
    items = items_of(cells)
    measures, faults = leniently(lambda some: traits(medium, some, keep=keep), items)
    items = [None if item in faults else item for item in items]
    plain = [] if medium == TEXT else [Backbone(medium, PLAIN)]
    sources = dict.fromkeys([backbone, *plain] if backbone else plain)
    depths = [depth for source in sources for depth in embed(source, items, say=say, keep=keep)]
    chosen = np.random.default_rng(0).permutation(unsealed[~np.isnan(depths[0][unsealed, 0])])[:_SAMPLE]
    if len(chosen) < 2:
        return perceived(cells, depths[:1], depths[0][:, :_GIST], measures), faults
    first, *others = (_standardised(depth, chosen) for depth in depths)
    views = [_narrowed(first, _WIDEST)]
    if others:
        views.append(_narrowed(np.hstack(others) / len(others) ** 0.5, _MANNER))
    both = np.hstack(views)
    components = np.linalg.eigh(both[chosen].T @ both[chosen])[1][:, : -_GIST - 1 : -1]
    return perceived(cells, views, both @ components, measures), faults


def _standardised(vectors: Floats, chosen: Integers) -> Floats:
    """Give the chosen rows a mean of 0 and a mean square length of 1."""
    spread = vectors[chosen].std(axis=0)
    scale = spread + np.median(spread) + 1e-12  # no one dimension rules, and a rarely used one is not blown up
    return (vectors - vectors[chosen].mean(axis=0)) / (scale * (float(np.linalg.norm(spread / scale)) or 1))


def _narrowed(vectors: Floats, width: int) -> Floats:
    """A random projection keeps distances roughly as they are."""
    if vectors.shape[1] <= width:
        return vectors
    return vectors @ np.random.default_rng(0).standard_normal((vectors.shape[1], width), np.float32) / width**0.5


def _unreadable(column: str, faults: dict[Item, str]) -> Report:
    if not faults:
        return Report()
    first, *others = sorted(faults, key=str)
    more = (
        f" {counted(len(others), 'more file')} cannot be read: {listing(Path(str(path)).name for path in others)}."
        if others
        else ""
    )
    summary = f"{faults[first]}{more} Such cells of {column} count as empty."
    return Report(cautions=(Caution("unreadable", summary, (column,)),))
