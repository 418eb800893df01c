"""A few rows to look at or listen to, behind each thing that was found."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from headway.data.errors import shorten
from headway.data.media import is_media, paths_of
from headway.data.predictions import Predictions
from headway.data.rows import Rows
from headway.diagnosis.result import Example

MOST = 12  # in one gallery
_COLUMNS, _LONGEST = 3, 400


class Examples:
    """Rows are found again by their origins, since the checks have shuffled, cut and altered them."""

    def __init__(self, predictions: Predictions, columns: Sequence[str]) -> None:
        self._predictions, self._columns = predictions, list(columns[:_COLUMNS])

    def of(self, rows: Rows, splits: Sequence[str], most: int = MOST) -> tuple[Example, ...]:
        """The first of these rows, which lie in those splits, each with the prediction that it has here."""
        task, rows, found = self._predictions.task, rows.head(most), []
        answers = (map(_written, task.written(values)) for values in (rows.labels, rows.prediction))
        for origin, label, prediction in zip(np.asarray(rows.origin).tolist(), *answers, strict=True):
            for split in (split for split in splits if split in self._predictions.splits):
                whole = self._predictions.splits[split]
                if len(places := np.flatnonzero(whole.origin == origin)):
                    one = whole.features[places[:1], self._columns]
                    inputs = {cells.name: self._named(cells, origin) for cells in one}
                    files = {cells.name: cells[0] for cells in one if is_media(cells)}
                    found.append(Example(split, label, prediction, inputs, files))
                    break
        return tuple(found)

    def copies(self, held: Rows, train: Rows) -> tuple[Example, ...]:
        pairs = zip(self.of(held, ("dev", "train_dev"), MOST // 2), self.of(train, ("train",), MOST // 2), strict=True)
        return tuple(replace(copy, original=original) for copy, original in pairs)

    def _named(self, cell: pl.Series, origin: int) -> str | None:
        """The text, or the path as the table has it."""
        names = self._predictions.names
        if not is_media(cell):
            return cell[0] and shorten(cell[0], _LONGEST)
        if cell.name in names:
            return names[cell.name][origin]
        return None if (path := paths_of(cell)[0]) is None else path.name


def _written(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)
