"""Which columns are looked into, through what, and how many of their rows."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import polars as pl

from headway.data.media import IMAGE, SOUND, TEXT, is_media, medium_or_text, paths_of

if TYPE_CHECKING:
    from headway.systems.senses.backbones import Backbone

NOUNS = {TEXT: "texts", IMAGE: "images", SOUND: "clips"}
_ROWS = {TEXT: 20_000, IMAGE: 4000, SOUND: 4000}
_BYTES = 400_000_000
_FEWEST = 300  # however large the files are


@dataclass(frozen=True)
class Sight:
    """Files with no backbone get plain features. Text with none is not looked into."""

    backbones: Mapping[str, "Backbone"] = field(default_factory=dict)
    keep: bool = False  # what is worked out may go into the cache on disk
    room: float = 1  # times the usual limits on rows and bytes

    def columns(self, features: pl.DataFrame) -> list[str]:
        named = self.backbones
        return [
            cells.name for cells in features if is_media(cells) or (cells.name in named and cells.dtype == pl.String)
        ]


PLAIN_SIGHT = Sight()


def affordable(cells: pl.Series, room: float) -> int:
    """How many of the first rows may be read."""
    cells = cells.head(int(room * _ROWS[medium_or_text(cells)]))
    spent = 0
    for row, path in enumerate(paths_of(cells) if is_media(cells) else ()):
        with suppress(OSError):
            spent += path.stat().st_size if path else 0
        if spent > room * _BYTES and row >= _FEWEST:
            return row
    return len(cells)
