"""Giving each feature one of three types: number, date or text."""

from collections.abc import Sequence
from itertools import repeat

import numpy as np
import polars as pl

from headway.data.arrays import LARGEST, Floats
from headway.data.media import TEXT, medium_of
from headway.data.numbers import as_text, is_missing, to_numbers

DECIMAL_COMMA = "number with a decimal comma"
_MOSTLY_NUMBERS = 0.95
_SHORT = 5000  # cells that Python is through before a query of Polars has started, which counts on a wide table
# Scripts that put no spaces between words get one for every few letters.
_WORD_END = r"\s+|[\p{Han}\p{Hiragana}\p{Katakana}]{3}|[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{6}"
_DATE = r"^\d{1,4}[-/. ](\d{1,2}|[A-Za-z]{3})[-/. ]\d{2,4}"
_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d-%b-%Y", "%d %b %Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y")
_TIMES = ("", " %H:%M:%S%.f", "T%H:%M:%S%.f", " %H:%M", "T%H:%M:%S%.f%#z", " %H:%M:%S%.f%#z", " %I:%M %p")


def typed(cells: pl.Series) -> tuple[pl.Series, str | None]:
    """Return the column as Float64, Datetime or String, and a note if that took a decision."""
    if cells.dtype.is_temporal():
        return cells.cast(pl.Datetime("us")).dt.replace_time_zone(None), None
    if cells.dtype == pl.String and (_is_plainly_text(cells) or are_codes(cells)):
        return cells, None
    numbers = _finite_numbers(cells)
    if cells.dtype != pl.String or numbers.count() == cells.count():
        return numbers, None

    others = cells.filter(to_numbers(cells).is_null())
    words = others.filter(~is_missing(others))
    if numbers.count() >= _MOSTLY_NUMBERS * (numbers.count() + len(words)):
        note = f'{cells.name} holds numbers, so words in it such as "{words.min()!s:.40}" were read as missing.'
        return numbers, note if len(words) else None
    if words.head(100).str.contains(_DATE).all() and (dates := list(_dates(cells, words).values())):
        if all(dates[0].equals(other) for other in dates[1:]):
            return dates[0], None
        return (cells, f"{cells.name} could be day-first or month-first, so it was read as text. Write 2024-12-31.")
    if words.head(100).str.contains("(?i)^(true|false)$").all():
        truths = _truth_values(cells)
        if truths.count() == numbers.count() + len(words):
            return truths, None
    return cells, None


def kind_of(raw: pl.Series, read: pl.Series) -> str:
    """Return what `typed` made of a column: `number`, `text`, `image`, `sound`, or `date` with its format."""
    if medium := medium_of(read):
        return medium
    if not read.dtype.is_temporal():
        return "text" if read.dtype == pl.String else "number"
    formats = _dates(raw, raw.filter(read.is_not_null())) if raw.dtype == pl.String else {}
    return f"date {next(iter(formats), '')}".strip()


def typed_as(cells: pl.Series, kind: str) -> pl.Series:
    """Read new rows as the training rows were read, however few they are. What does not fit becomes null."""
    if kind == "text":
        return as_text(cells)
    if kind.startswith("number"):
        numbers = _finite_numbers(as_text(cells) if cells.dtype.is_temporal() else cells)
        has_words = cells.dtype == pl.String and numbers.count() < cells.count()
        return numbers.fill_null(_truth_values(cells)) if has_words else numbers
    if cells.dtype.is_temporal():
        return typed(cells)[0]
    text, written = as_text(cells), kind.removeprefix("date").strip() or _DAYS[0]
    dates = _in_format(text, written)
    if dates.count() < text.count() and (other := typed(text)[0]).dtype.is_temporal():
        return other
    return dates


def _finite_numbers(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Float64 and np.count_nonzero(np.abs(cells.to_numpy()) <= LARGEST) == cells.count():
        return cells  # each step below has a fixed cost, which adds up over thousands of columns
    numbers = to_numbers(cells)
    if numbers.is_infinite().any():
        numbers = numbers.set(numbers.is_infinite().fill_null(False), None)
    return numbers.clip(-LARGEST, LARGEST)


def _truth_values(cells: pl.Series) -> pl.Series:
    return _finite_numbers(cells.str.to_lowercase().replace({"true": "1", "false": "0"}))


def _is_plainly_text(cells: pl.Series) -> bool:
    """A quick look that spares most columns of words the full one."""
    sample = cells.gather_every(len(cells) // 200 + 1)
    return len(cells) > 1000 and (~is_missing(sample) & ~sample.str.contains(r"(?i)\d|true|false|inf")).sum() > 60


def are_codes(cells: pl.Series) -> bool:
    """Digits with a zero in front, such as postcodes, are no amounts."""
    likely = cells.filter(cells.str.starts_with("0") & ~cells.str.starts_with("0."))  # far quicker than a pattern
    return bool(likely.str.contains(r"^0\d{2,}$").any())


def _dates(cells: pl.Series, filled: pl.Series) -> dict[str, pl.Series]:
    """Return the column under every format that fits all of its filled cells."""
    formats = [day + time for day in _DAYS for time in _TIMES]
    fitting = [f for f in formats if filled.head(1).str.to_datetime(f, strict=False).count()]
    return {f: dates for f in fitting if (dates := _in_format(cells, f)).count() == len(filled)}


def _in_format(cells: pl.Series, written: str) -> pl.Series:
    return cells.str.to_datetime(written, time_unit="us", strict=False).dt.replace_time_zone(None)


def is_free_text(cells: pl.Series) -> bool:
    """Tell sentences from the names of categories."""
    if cells.dtype != pl.String:
        return False
    sample = cells.head(2000).drop_nulls()
    return sample.n_unique() > 0.3 * len(sample) and sample.str.count_matches(_WORD_END).sum() >= 2 * len(sample) > 0


def media_in(features: pl.DataFrame) -> dict[str, str]:
    """The columns of free text, images and sounds, each with its medium."""
    found = {cells.name: TEXT if is_free_text(cells) else medium_of(cells) for cells in features}
    return {name: medium for name, medium in found.items() if medium}


def codes_among(cells: pl.Series, known: Sequence[str]) -> Floats:
    """Return each cell's place among the known values, the next place for any other, and NaN for a gap."""
    if len(cells) <= _SHORT:
        places = {None: np.nan} | {value: place for place, value in enumerate(known)}
        return np.fromiter(map(places.get, cells.to_list(), repeat(len(known))), float, len(cells))
    codes = cells.replace_strict(known, range(len(known)), default=len(known), return_dtype=pl.Float64)
    return np.where(cells.is_null().to_numpy(), np.nan, codes.to_numpy())


def distinct_values(cells: pl.Series) -> list[str]:
    """Return the values of a column of text, in sorted order."""
    return sorted(set((cells if len(cells) <= _SHORT else cells.unique()).to_list()) - {None})


def as_numbers(cells: pl.Series) -> pl.Series:
    """Return a column of numbers as it is, and one of dates as days since 2000, which float32 can hold."""
    return cells.dt.epoch("s") / 86_400 - 10_957 if cells.dtype.is_temporal() else cells
