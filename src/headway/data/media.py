"""Columns of images and sounds. Their cells are absolute paths, as bytes, so that nothing can take them for words."""

import hashlib
import os
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import polars as pl

from headway.data.errors import InputError

TEXT, IMAGE, SOUND = "text", "image", "sound"
ENDINGS = {
    IMAGE: ("jpg", "jpeg", "jfif", "png", "gif", "bmp", "webp", "tif", "tiff", "avif", "pgm", "ppm"),
    SOUND: ("wav", "flac", "ogg", "oga", "opus", "mp3", "aif", "aiff", "au"),
}


def medium_of_file(path: str | os.PathLike[str]) -> str | None:
    ending = os.fspath(path).rpartition(".")[2].lower()
    return next((medium for medium, endings in ENDINGS.items() if ending in endings), None)


def is_media(cells: pl.Series) -> bool:
    return cells.dtype == pl.Binary


def media_column(name: str, paths: Iterable[Path | None]) -> pl.Series:
    return pl.Series(name, [None if path is None else os.fsencode(path) for path in paths], pl.Binary)


def paths_of(cells: pl.Series) -> list[Path | None]:
    return [None if cell is None else Path(os.fsdecode(cell)) for cell in cells]


def medium_of(cells: pl.Series) -> str | None:
    """IMAGE or SOUND; None for any other column, and for one that is empty throughout."""
    filled = cells.drop_nulls() if is_media(cells) else cells.clear()
    return medium_of_file(os.fsdecode(filled[0])) if len(filled) else None


def content_of(path: Path) -> bytes:
    """A hash of the file's bytes. It is read once, until it changes."""
    try:
        state = path.stat()
        return _hashed(path, state.st_size, state.st_mtime_ns, state.st_ctime_ns)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


@lru_cache(maxsize=500_000)
def _hashed(path: Path, *state: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()[:16]
