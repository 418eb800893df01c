"""Which column is to be read by which backbone."""

from collections.abc import Sequence

import polars as pl

from headway.data.errors import InputError, listing, shorten
from headway.data.features import media_in
from headway.data.header import key
from headway.data.media import TEXT
from headway.systems.senses.backbones import PLAIN

AUTO = "auto"


def column_and_name(given: str) -> tuple[str | None, str]:
    column, equals, name = given.partition("=")
    return (column, name.strip()) if equals and "/" not in column else (None, given)


def wanted_backbones(given: Sequence[str], features: pl.DataFrame) -> dict[str, tuple[str, str]]:
    """Read `NAME` and `COLUMN=NAME`. Return each column's medium and backbone, which is `auto` where none is named."""
    media, named, usual = media_in(features), dict[str, str](), AUTO
    by_key = {key(name): name for name in features.columns}
    for first, name in map(column_and_name, given):
        if first is None:
            usual = name
        elif (column := by_key.get(key(first))) is None:
            raise InputError(f'--backbone names "{shorten(first)}", but the inputs are {listing(features.columns, 8)}.')
        elif column not in media and features[column].dtype != pl.String:
            raise InputError(f"--backbone names {column}, which holds no text, images or sounds.")
        else:
            media, named[column] = {column: TEXT} | media, name
    rest = {column: medium for column, medium in media.items() if column not in named}
    if usual not in (AUTO, PLAIN) and len(set(rest.values())) != 1:
        why = f"{listing(rest)} are of different kinds" if rest else "no column is left of sentences, images or sounds"
        raise InputError(f"--backbone is {shorten(usual, 80)}, but {why}. Name the column too, as in COLUMN=NAME.")
    return {column: (medium, named.get(column, usual)) for column, medium in media.items()}
