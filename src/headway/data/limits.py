"""The limits on input. `docs/limits.md` states each."""

import polars as pl

from headway.data.errors import InputError

MOST_COLUMNS = 50_000
MOST_CLASSES = 5_000
MOST_TAGS = 500  # a chain's work grows with their square
LONGEST_SENTENCE = 1_000_000  # tokens
LONGEST_CELL = 10_000_000  # characters
LONGEST_LINE = 100_000_000  # bytes
ALWAYS_UNPACKED = 1_000_000_000  # bytes that a file may come to, however small it is
MOST_PACKED = 100  # beyond those, how many times its own size
STREAMED = 20  # times that, where it is never in memory all at once
CELL_BYTES = 4  # the least that a cell takes in memory, even an empty one
LARGEST_MEDIA_FILE = 1_000_000_000  # bytes
MOST_PIXELS = 120_000_000
MOST_SECONDS = 600
LARGEST_REQUEST = 64_000  # bytes, to the review page
LONGEST_TAG, LONGEST_NOTE, LONGEST_RULE = 60, 5_000, 1_000  # characters


def check_columns(count: int, name: str) -> None:
    if count > MOST_COLUMNS:
        raise InputError(f"{name} has more columns than the limit of {MOST_COLUMNS:,}. Keep only those that matter.")


def too_long(place: str) -> InputError:
    return InputError(
        f"{place}: a cell is longer than the limit of {LONGEST_CELL:,} characters. "
        "Shorten it, or close the quotation mark that opens it."
    )


def first_too_long(cells: pl.Series) -> int | None:
    """Return the row of the first cell that is past the limit."""
    if cells.dtype != pl.String or not (cells.str.len_bytes() > LONGEST_CELL).any():  # bytes are counted at a glance
        return None
    return next(iter((cells.str.len_chars() > LONGEST_CELL).arg_true()), None)


def most_unpacked(packed: int, times: int = 1) -> int:
    """Return how many bytes a file of `packed` bytes may unpack to. `times` allows for tighter packing."""
    return max(ALWAYS_UNPACKED, times * MOST_PACKED * packed)


def check_unpacked(unpacked: float, packed: int, name: str, way_out: str, times: int = 1) -> None:
    if unpacked > (most := most_unpacked(packed, times)):
        size = f"{packed / 1e6:,.1f} MB" if packed >= 1e6 else f"{packed:,} bytes"
        raise InputError(f"{name} would unpack to more than {most / 1e9:,.1f} GB, the limit for its {size}. {way_out}")
