"""Measuring a column's items, where a file that cannot be read is only a missing cell."""

from collections.abc import Callable, Sequence
from pathlib import Path

import polars as pl

from headway.data.errors import InputError
from headway.data.media import TEXT, medium_of_file
from headway.systems.features.embedded import items_of
from headway.systems.senses.items import Item
from headway.systems.senses.traits import NAMES, traits


def leniently[Result](
    measure: Callable[[Sequence[Item]], Result], items: Sequence[Item]
) -> tuple[Result, dict[Item, str]]:
    """Return the measures, and what is wrong with each file that was left out. `measure` must remember its work."""
    try:
        return measure(items), {}
    except InputError:
        faults: dict[Item, str] = {}
    for item in dict.fromkeys(items):
        try:
            measure([item])
        except InputError as error:
            faults[item] = str(error)
    return measure([None if item in faults else item for item in items]), faults


def trait_of(cells: pl.Series, name: str) -> pl.Series:
    """`cells` is texts, files, or the paths of files from the working folder."""
    medium = next(medium for medium, names in NAMES.items() if name in names)
    items = [Path(item) if isinstance(item, str) and medium != TEXT else item for item in items_of(cells)]
    if (
        medium != TEXT
        and (found := [item for item in items if item])
        and not any(medium_of_file(item) == medium and Path(item).is_file() for item in found)
    ):
        raise InputError(f"The rule measures the {medium} files in {cells.name}, but {found[0]} is not one.")
    return leniently(lambda some: traits(medium, some, keep=False), items)[0][name]
