"""Numbers as people write them: decimal commas, thousands marks, percent and currency signs, other digits."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from headway.data.searching import columns_with

_MISSING = ["", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "nil", "?", "-", "--", ".", "–", "—"]
_DECORATION = "[$€£¥￥\\s'’]"
_ZEROS = 0xFF10, 0x660, 0x6F0  # of the full-width, Arabic and Persian digits
_AS_ASCII = {chr(zero + digit): str(digit) for zero in _ZEROS for digit in range(10)}
_AS_ASCII |= dict(zip("−\uff0d\uff0b\uff0e\uff0c\uff05\u066b\u066c\u066a", "--+.,%.,%", strict=True))  # and their signs
_SIGNS = [",", "%", "$", "€", "£", "¥", "￥", " ", "\u00a0", "\u202f", "'", "’", "(", *_AS_ASCII]
_TAIL = r"([eE][-+]?\d+|%)?$"
_POINT = r"^[-+]?(([1-9]\d{0,2}((,\d{2})*,\d{3})+|\d+)(\.\d*)?|\.\d+)" + _TAIL
_COMMA = r"^[-+]?(([1-9]\d{0,2}(\.\d{3})+|\d+)(,\d*)?|,\d+)" + _TAIL
_MOSTLY = 0.8


def as_text(cells: pl.Series) -> pl.Series:
    """Return the cells as text, with `1.0` written `1` and NaN as null."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return cells.cast(pl.String)


def to_numbers(cells: pl.Series) -> pl.Series:
    """Return the cells as floats, with null for whatever is not a number."""
    return cells.cast(pl.Float64, strict=False).fill_nan(None)


def is_missing(cells: pl.Series) -> pl.Series:
    """Mark the cells that stand for no value where a number is expected."""
    if cells.dtype == pl.String:
        return cells.str.to_lowercase().is_in(_MISSING).fill_null(True)
    return cells.is_nan().fill_null(True) if cells.dtype.is_float() else cells.is_null()


def share_of_numbers(cells: pl.Series) -> float:
    """Return the share of the filled cells that are numbers."""
    numbers = to_numbers(cells).count()
    if numbers == cells.count():
        return float(numbers > 0)
    return numbers / max(numbers, len(cells) - int(is_missing(cells).sum()), 1)


@dataclass(frozen=True)
class Votes:
    """How a file writes its numbers. They add up across its pieces."""

    decorated: frozenset[str]  # the columns of numbers that are not in plain notation
    commas: Mapping[str, int]  # for each column of text, as `_comma_votes` counts

    def __add__(self, other: Votes) -> Votes:
        commas = {name: self.commas.get(name, 0) + other.commas.get(name, 0) for name in {*self.commas, *other.commas}}
        return Votes(self.decorated | other.decorated, commas)


def count_votes(frame: pl.DataFrame) -> Votes:
    text = _text_of(frame)
    decorated = _decorated(text)
    commas = {c.name: _comma_votes(_undecorated(c) if c.name in decorated else c.head(1000)) for c in text}
    return Votes(decorated, commas)


def plain_numbers(
    frame: pl.DataFrame, prefer_comma: bool, expect_comma: bool = False, votes: Votes | None = None
) -> pl.DataFrame:
    """Rewrite the text columns that hold numbers in plain notation: `1.234,5` as `1234.5`.

    `1,234` alone could mean either. It follows the rest of its column, then the rest of the
    file, then `prefer_comma`. With `expect_comma`, `1.234` is a thousand even where no cell has a comma.
    Where the frame is only a part of the file, `votes` are the whole's.
    """
    text = _text_of(frame)
    decorated = _decorated(text) | (votes.decorated if votes else frozenset())
    if not (decorated or expect_comma):
        return frame
    bare = {cells.name: _undecorated(cells) for cells in text if cells.name in decorated}
    commas = Counter(votes.commas if votes else {c.name: _comma_votes(bare.get(c.name, c.head(1000))) for c in text})
    file_vote = commas.total() or (1 if prefer_comma or expect_comma else -1)
    if file_vote > 0:  # 1.234 is then a thousand, in a column with no comma at all too
        bare |= {c.name: c for c in text if c.name not in bare and commas[c.name] >= 0 and _looks_numeric(c)}
    return frame.with_columns(
        _rewritten(frame[name], cells, comma=(commas[name] or file_vote) > 0) for name, cells in bare.items()
    )


def _text_of(frame: pl.DataFrame) -> list[pl.Series]:
    """Classes such as `10%` stay as they are typed where columns of probabilities are named after them."""
    named = (re.fullmatch(r"(?i)prob(?:a|ability)?[_ ]\s*(.+)", name) for name in frame.columns)
    classes = [found[1] for found in named if found and any(sign in found[1] for sign in _SIGNS)]
    return [cells for cells in frame if cells.dtype == pl.String and not (classes and cells.is_in(classes).any())]


def _decorated(text: list[pl.Series]) -> frozenset[str]:
    return frozenset(cells.name for cells in columns_with(text, _SIGNS) if _looks_numeric(cells))


def has_decimal_commas(cells: pl.Series) -> bool:
    return _comma_votes(_undecorated(cells.head(5000))) > 0


def _undecorated(cells: pl.Series) -> pl.Series:
    bare = cells.str.replace_all(_DECORATION, "").str.replace_many(_AS_ASCII)
    return bare.str.replace(r"^\((.+)\)$", "-${1}")  # accountants' negatives


def _looks_numeric(cells: pl.Series) -> bool:
    sample = cells.drop_nulls().head(200)
    sample = _undecorated(sample.filter(~is_missing(sample)))
    numeric = sample.str.contains(_POINT) | sample.str.contains(_COMMA)
    return len(sample) > 0 and numeric.sum() >= _MOSTLY * len(sample)


def _comma_votes(bare: pl.Series) -> int:
    """Count the cells that only a decimal comma explains, less those that only a point does."""
    return int(bare.str.contains(_COMMA).sum()) - int(bare.str.contains(_POINT).sum())


def _rewritten(typed: pl.Series, bare: pl.Series, comma: bool) -> pl.Series:
    plain = bare.str.replace_all("." if comma else ",", "", literal=True).str.replace(",", ".", literal=True)
    is_number = bare.str.contains(_COMMA if comma else _POINT).fill_null(False)
    return plain.str.replace("%", "e-2", literal=True).zip_with(is_number, typed)
