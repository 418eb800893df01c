"""A folder of images, sounds or texts as a table: `class/file`, or `split/class/file`."""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import polars as pl

from headway.data.errors import InputError, counted
from headway.data.media import TEXT, medium_of_file
from headway.data.splits import split_named
from headway.data.table import Table

FILE = "file"  # the column


def files_under(folder: Path) -> list[Path]:
    """Every file but hidden ones, in order of name. A folder that two links lead to is read once."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from error

    found, seen = [], set()
    for place, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := Path(place).resolve()) in seen or (
            real != folder.resolve() and folder.resolve().is_relative_to(real)
        ):
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "__MACOSX")
        found += [Path(place, name) for name in sorted(files) if not name.startswith(".")]
    return found


def medium_in_folder(file: Path) -> str | None:
    return TEXT if file.suffix.lower() == ".txt" else medium_of_file(file)


def read_folder(name: str, read_text: Callable[[str], str]) -> Table:
    """A single image or sound is a table of one row."""
    whole = Path(name).expanduser().absolute()
    folder = (whole if whole.is_dir() else whole.parent).resolve()
    files = files_under(folder) if whole.is_dir() else [folder / whole.name]
    media = list(map(medium_in_folder, files))
    # Texts beside images or sounds are notes or transcripts.
    counts = Counter(medium for medium in media if medium not in (None, TEXT)) or Counter(filter(None, media))
    if not counts:
        raise InputError(f"{name} is a folder with no images, sounds or .txt files. Give a table, or another folder.")
    medium = counts.most_common(1)[0][0]
    paths = [file.relative_to(folder) for file, own in zip(files, media, strict=True) if own == medium]
    if odd := [path for path in paths if any("\ud800" <= letter <= "\udfff" for letter in str(path))]:
        raise InputError(f"The name of {str(folder / odd[0])!a} is not UTF-8. Rename it.")
    columns: dict[str, list[str | None]] = {FILE: [path.as_posix() for path in paths]}
    if medium == TEXT:
        columns[TEXT] = [read_text(str(folder / path)).strip() or None for path in paths]
    frame = pl.DataFrame(columns | _levels([path.parts[:-1] for path in paths])).cast(pl.String)
    table = replace(Table.of(frame, name, "file"), folders=(folder,), is_folder=True)
    if others := [file for file, own in zip(files, media, strict=True) if own not in (medium, TEXT) and _matters(file)]:
        first = others[0].relative_to(folder)
        return table.noting(f"Left out {counted(len(others), 'file')} that is no {medium} file ({first} is the first).")
    return table


def _matters(file: Path) -> bool:
    return file.name.lower() not in ("thumbs.db", "desktop.ini", "headway.toml")


def _levels(places: list[tuple[str, ...]]) -> dict[str, list[str | None]]:
    """Where the same folders recur inside all the others, either level could be the class, and the user must say."""
    columns: dict[str, list[str | None]] = {}
    if any(places) and all(split_named(place[0]) for place in places if place):
        columns["split"], places = [place[0] if place else None for place in places], [place[1:] for place in places]
    first: list[str | None] = [place[0] if place else None for place in places]
    second: list[str | None] = [place[1] if place[1:] else None for place in places]
    inner = {name for outer, name in zip(first, second, strict=True) if outer}
    if not any(first):
        return columns
    if None not in inner and "split" not in columns and all(split_named(name or "") for name in inner):
        return {"split": second, "label": first}
    pairs = {pair for pair in zip(first, second, strict=True) if pair[0]}
    if (
        None not in inner
        and len(inner) > 1
        and (len(pairs) >= 1.5 * len(inner) or len(pairs) == len(inner) > len({*first} - {None}) == 1)
    ):
        return columns | {"folder": first, "subfolder": second}
    return columns | {"label": first}
