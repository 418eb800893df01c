"""Features as a matrix of numbers."""

from dataclasses import dataclass
from heapq import nsmallest

import numpy as np
import polars as pl

from headway.data.arrays import Floats
from headway.data.features import as_numbers, codes_among, is_free_text
from headway.data.media import is_media

MOST_CATEGORIES = 250


@dataclass(frozen=True)
class Encoder:
    """Numbers and dates pass through, categories become codes, and what is missing becomes NaN."""

    columns: tuple[str, ...]
    categories: dict[str, list[str]]  # commonest first; every other value shares the next code

    @staticmethod
    def fit(features: pl.DataFrame) -> Encoder:
        """Learn the categories. Free text, files and columns that never vary are left out."""
        usable = [cells for cells in features if varies(cells) and not (is_free_text(cells) or is_media(cells))]
        categories = {cells.name: _commonest(cells) for cells in usable if cells.dtype == pl.String}
        return Encoder(tuple(cells.name for cells in usable), categories)

    @property
    def sizes(self) -> list[int]:
        """The number of codes in each column, or 0 for a column of numbers."""
        return [len(self.categories[name]) + 1 if name in self.categories else 0 for name in self.columns]

    def encode(self, features: pl.DataFrame) -> Floats:
        matrix = np.empty((len(self.columns), features.height), dtype=np.float32)
        for j, name in enumerate(self.columns):
            cells, known = features[name], self.categories.get(name)
            matrix[j] = as_numbers(cells).to_numpy() if known is None else codes_among(cells, known)
        return np.ascontiguousarray(matrix.T)


def varies(cells: pl.Series) -> bool:
    return (
        len(cells) > 1 and cells[0] != cells[1] and cells[0] == cells[0]
    ) or cells.n_unique() > 1  # NaN is not itself


def _commonest(cells: pl.Series) -> list[str]:
    counts = cells.drop_nulls().alias("value").value_counts().rows()
    return [value for value, _ in nsmallest(MOST_CATEGORIES, counts, key=lambda pair: (-pair[1], pair[0]))]
