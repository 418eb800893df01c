"""Columns of images and sounds.

A cell is bytes, so that nothing can take a path for words: a hash of the file's content, by which rows are compared
and ordered; a mark if the file lies under its table's folder; and its absolute path.
"""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import polars as pl

from headway.data.errors import InputError
from headway.data.limits import LARGEST_MEDIA_FILE

TEXT, IMAGE, SOUND = "text", "image", "sound"
ENDINGS = {
    IMAGE: ("jpg", "jpeg", "jfif", "png", "gif", "bmp", "webp", "tif", "tiff", "avif", "pgm", "ppm"),
    SOUND: ("wav", "flac", "ogg", "oga", "opus", "mp3", "aif", "aiff", "au"),
}
_MEDIA = {ending: medium for medium, endings in ENDINGS.items() for ending in endings}
_HASH = 16  # bytes


def medium_of_file(path: str | os.PathLike[str]) -> str | None:
    _, dot, ending = os.fspath(path).rpartition(".")
    return _MEDIA.get(ending.lower()) if dot else None


def is_media(cells: pl.Series) -> bool:
    return cells.dtype == pl.Binary


def media_cell(path: Path, may_show: bool) -> bytes:
    return content_of(path) + bytes([may_show]) + os.fsencode(path)


def paths_of(cells: pl.Series) -> list[Path | None]:
    return [None if cell is None else _path(cell) for cell in cells]


def contents(cells: pl.Series) -> pl.Series:
    """Equal where the files were, whatever their names."""
    return cells.bin.head(_HASH)


def medium_of(cells: pl.Series) -> str | None:
    """IMAGE or SOUND; None for any other column, and for one that is empty throughout."""
    filled = cells.drop_nulls() if is_media(cells) else cells.clear()
    return medium_of_file(_path(filled[0])) if len(filled) else None


def medium_or_text(cells: pl.Series) -> str:
    """Of a column that is known to hold texts, images or sounds."""
    return medium_of(cells) or TEXT


def showable(cell: bytes | None) -> Path | None:
    """The file, if it lay under its table's folder, links followed, and still holds what it did then."""
    with suppress(InputError):
        if cell is not None and cell[_HASH] and content_of(_path(cell)) == cell[:_HASH]:
            return _path(cell)
    return None


def repathed(features: pl.DataFrame, moved: Callable[[Path], Path]) -> pl.DataFrame:
    return features.with_columns(
        pl.Series(
            cells.name, [cell and cell[: _HASH + 1] + os.fsencode(moved(_path(cell))) for cell in cells], pl.Binary
        )
        for cells in features
        if is_media(cells)
    )


def refound(features: pl.DataFrame, today: pl.DataFrame) -> pl.DataFrame:
    """Give each file the place that its content has in `today`."""
    columns = []
    for cells in (cells for cells in features if is_media(cells) and cells.name in today):
        if is_media(known := today[cells.name].drop_nulls()):
            by_content, same = dict(zip(contents(known), known, strict=True)), set(known)
            moved = [cell if cell is None or cell in same else by_content.get(cell[:_HASH], cell) for cell in cells]
            columns.append(pl.Series(cells.name, moved, pl.Binary))
    return features.with_columns(columns) if columns else features


def check_unchanged(features: pl.DataFrame, way_out: str) -> None:
    for cell in (cell for cells in features if is_media(cells) for cell in cells.drop_nulls().unique()):
        if not (path := _path(cell)).is_file() or content_of(path) != cell[:_HASH]:
            raise InputError(f"{path} has {'changed' if path.exists() else 'gone'} since the data was read. {way_out}")


def content_of(path: Path, largest: float = LARGEST_MEDIA_FILE) -> bytes:
    """A hash of the file's bytes. It is read once, until it changes."""
    if "\0" in str(path):
        raise InputError(f"{path} is not a path, since it holds a NUL byte.")
    try:
        state = path.stat()
        if not path.is_file():
            raise InputError(f"{path} is not a file.")
        if state.st_size > largest:
            raise InputError(f"{path} is {state.st_size / 1e6:,.0f} MB, and the most is {largest / 1e6:,.0f}.")
        return _hashed(path, state.st_size, state.st_mtime_ns, state.st_ctime_ns)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


@lru_cache(maxsize=500_000)
def _hashed(path: Path, *state: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()[:_HASH]


def _path(cell: bytes) -> Path:
    return Path(os.fsdecode(cell[_HASH + 1 :]))
