"""One test on one column, and the rules made of them."""

import json
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from headway.data.arrays import Booleans, Floats
from headway.data.errors import InputError
from headway.data.numbers import as_text
from headway.systems.perceived import bare, is_perceived
lazy from headway.diagnosis.content.reading import trait_of

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt, "==": operator.eq, "!=": operator.ne,
}  # fmt: skip
_MEASURES: dict[str, Callable[[pl.Series], pl.Series]] = {
    "value": lambda cells: cells,
    "date": lambda cells: cells.dt.epoch("d"),
    "weekday": lambda cells: cells.dt.weekday(),
    "hour": lambda cells: cells.dt.hour(),
    "words": lambda cells: cells.str.count_matches(r"\S+"),
}
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_LIKE_A_RULE = re.compile(r'[<>=!"]| (is missing|is present|contains|in *\[)|^(weekday|hour|words)\(')  # of a column


@dataclass(frozen=True)
class Condition:
    """A missing cell meets no condition but `is missing`."""

    column: str
    test: str  # one of COMPARISONS, "is missing", "is present", "contains" or "in"
    value: float | str | tuple[str, ...] | None = None
    measure: str = "value"  # the value, its "date" in days since 1970, "weekday", "hour", "words" or a trait

    def mask(self, features: pl.DataFrame) -> Booleans:
        if self.column not in features:
            raise InputError(f'The rule needs a column "{self.column}", which these features lack.')
        cells = features[self.column]
        if self.value is None:
            return (cells.is_null() if self.test == "is missing" else cells.is_not_null()).to_numpy()
        if isinstance(self.value, tuple):
            return as_text(cells).is_in(self.value).fill_null(False).to_numpy()
        if isinstance(self.value, str):
            text = as_text(bare(cells))
            met = (
                words_of(text).list.contains(self.value)
                if self.test == "contains"
                else COMPARISONS[self.test](text, self.value)
            )
            return met.fill_null(False).to_numpy()
        if cells.count() == 0:
            return np.zeros(len(cells), dtype=bool)
        return COMPARISONS[self.test](measured(cells, self.measure), self.value)

    @property
    def reads_text(self) -> bool:
        """Its column must stay as it is written."""
        return isinstance(self.value, str | tuple) or self.measure == "words" or self.measure not in _MEASURES

    def __str__(self) -> str:
        name = json.dumps(self.column, ensure_ascii=False) if _LIKE_A_RULE.search(self.column) else self.column
        subject = name if self.measure in ("value", "date") else f"{self.measure}({name})"
        return subject + f" {self.test}" + ("" if self.value is None else f" {self._shown(self.value)}")

    def _shown(self, value: float | str | tuple[str, ...]) -> str:
        if isinstance(value, str | tuple):
            return json.dumps(value, ensure_ascii=False)
        if self.measure == "date":
            return (datetime(1970, 1, 1) + timedelta(value)).date().isoformat()
        return WEEKDAYS[int(value) - 1] if self.measure == "weekday" else f"{value:.12g}"


def measured(cells: pl.Series, measure: str) -> Floats:
    """Return the numbers that a condition compares, with NaN where the cell is missing."""
    if measure not in _MEASURES:
        return (cells.struct[measure] if is_perceived(cells) else trait_of(cells, measure)).to_numpy()
    return _MEASURES[measure](bare(cells)).cast(pl.Float64, strict=False).to_numpy()


def words_of(cells: pl.Series) -> pl.Series:
    return cells.str.to_lowercase().str.extract_all(r"\w+(?:'\w+)?")


def written(conditions: Sequence[Condition]) -> str:
    """Join the conditions, with a band's lower end before its upper end."""
    first = {condition.column: i for i, condition in reversed(list(enumerate(conditions)))}
    return " and ".join(map(str, sorted(conditions, key=lambda c: (first[c.column], c.test != ">"))))


def all_met(conditions: Sequence[Condition], features: pl.DataFrame) -> Booleans:
    met = np.ones(features.height, dtype=bool)
    for condition in conditions:
        met &= condition.mask(features)
    return met
