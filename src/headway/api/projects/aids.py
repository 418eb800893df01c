"""What a user can give beside the labelled rows: unlabelled ones, recordings of noise, and what the classes mean."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from headway.api.backbones import AUTO, column_and_name
from headway.api.projects.data_files import file_names
from headway.api.projects.new_rows import Kinds, Misfits, features_of, matched, read_new
from headway.api.projects.workspace import Workspace
from headway.data.classes import find_class
from headway.data.errors import InputError, counted, listing, shorten
from headway.data.features import media_in
from headway.data.files import read_table
from headway.data.media import SOUND, contents, paths_of
from headway.data.numbers import as_text
from headway.data.ordering import content_order, row_hashes
from headway.data.paths import named_medium, whole_media, within
from headway.store.records import StoredTable
from headway.store.settings import FILE
from headway.systems.augmenting.copies import affordable
from headway.systems.course import Course
from headway.systems.senses.backbones import PLAIN

_MOST_UNLABELLED = 20_000
_MOST_NOISE = 400  # recordings


def take_aids(work: Workspace, aids: Mapping[str, Any]) -> dict[str, Any]:
    """Let them hold for this call, and return what `headway.toml` is to remember of them. An empty text removes one."""
    given, lasting = {name: value for name, value in aids.items() if value is not None}, dict[str, Any]()
    for name, value in given.items():
        if name == "backbone":
            lasting[name] = given[name] = _backbone_names(work, value) or None
        elif isinstance(value, str | os.PathLike) or (name == "noise" and isinstance(value, list | tuple)):
            paths = [path for path in (value if isinstance(value, list | tuple) else [value]) if path != ""]
            if lost := [path for path in paths if not file_names(path, work.folder)]:
                raise InputError(f"--{name}: {lost[0]} is not there.")
            names = file_names(paths, work.folder)
            lasting[name] = given[name] = (names if name == "noise" else next(iter(names), None)) or None
    work.settings = replace(work.settings, data={**work.settings.data, **given})
    return lasting


def _backbone_names(work: Workspace, given: Any) -> list[str]:
    """A folder is written as data files are, behind `./`, which no name on Hugging Face begins with."""

    def written(one: str) -> str:
        column, name = column_and_name(one)
        if name not in ("", AUTO, PLAIN) and (folder := Path(name).expanduser()).is_dir():
            path = within(folder.resolve(), work.folder)
            name = path.as_posix() if path.is_absolute() else f"./{path.as_posix()}"
        return name if column is None else f"{column}={name}"

    if isinstance(given, Mapping):
        given = [f"{column}={os.fspath(name)}" for column, name in given.items() if name]
    return [written(os.fspath(one)) for one in (given if isinstance(given, list | tuple) else [given]) if one]


def _source(work: Workspace, name: str, source: Any) -> Any:
    if isinstance(source, str) and not (source := work.folder / source).exists():
        raise InputError(f"{FILE} names {source} as {name}, but it is not there. Put it back, or remove that line.")
    return source


def unlabelled_rows(work: Workspace, table: StoredTable, course: Course, kinds: Kinds) -> pl.DataFrame | None:
    """Copies of the project's own rows are left out: a model that had seen dev's or test's would be flattered."""
    if (given := work.settings.data.get("unlabelled")) is None:
        return None
    if course.task.has_sentences:
        raise InputError("Taggers cannot learn from unlabelled rows. Leave out --unlabelled.")
    read = read_new(_source(work, "unlabelled", given), kinds, work.settings.data.get("encoding"))
    ours = course.dev.features
    cells, misfits = features_of(read, matched(ours.columns, read, kinds, "this project"), kinds)
    work.notes += Misfits().add(misfits, read.frame.height).notes()
    features = pl.DataFrame(cells)
    own = work.store.dataset(table, [split for split, size in table.sizes.items() if size]).rows.features
    is_known = np.zeros(features.height, dtype=bool)
    for columns in (ours.columns, *([column] for column in media_in(ours))):
        theirs, known = (row_hashes(frame[:, columns], frame.height) for frame in (features, own))
        is_known |= np.isin(theirs, known) & (features[columns[0]].is_not_null().to_numpy() | (len(columns) > 1))
    if is_known.any():
        work.note(f"Left out {counted(int(is_known.sum()), 'row')} of {read.name} that the data already has.")
    if not (features := features.filter(~is_known)).height:
        return None
    features = features[content_order([row_hashes(features, features.height)])]
    most = min([_MOST_UNLABELLED, *(2 * affordable(features[column]) for column in media_in(ours))])
    if features.height > most:
        work.note(f"A sample of {most:,} of the {features.height:,} unlabelled rows is used.")
    return features.head(most)


def noise_files(work: Workspace) -> tuple[str, ...]:
    """In an order that depends on their content alone."""
    given, found = work.settings.data.get("noise"), list[pl.Series]()
    for one in given if isinstance(given, list) else [] if given is None else [given]:
        table = read_table(_source(work, "noise", one), lambda cell: False, name="the table of noise", every_row=True)
        if (column := next((c.name for c in table.frame if named_medium(c) == SOUND), None)) is None:
            raise InputError(f"{table.name} names no sound files, so it cannot serve as noise.")
        found.append(whole_media(table, column, SOUND).drop_nulls())
    if not found:
        return ()
    files = pl.concat(found)
    files = files.gather(contents(files).arg_unique()).sort()
    return tuple(map(str, paths_of(files.head(_MOST_NOISE))))


def descriptions(work: Workspace) -> dict[str, str]:
    """Of those classes that have one."""
    if (given := work.settings.data.get("classes")) is None:
        return {}
    if not (names := work.task.class_names):
        raise InputError(f"--classes describes classes, but this data is read as {work.task.name}.")
    found = {}
    pairs = given.items() if isinstance(given, Mapping) else _described_in(_source(work, "classes", given), names)
    for name, text in pairs:
        if (code := find_class(str(name), names)) is None:
            raise InputError(f'"{shorten(name)}" has a description, but the classes are {listing(names, 8)}.')
        found[names[code]] = " ".join(str(text).split())
    return found


def _described_in(source: Any, names: tuple[str, ...]) -> list[tuple[str, ...]]:
    """The file needs no header: its first row that holds a class is read as one. The longest texts describe."""

    def is_class(cell: str | None) -> bool:
        return cell is not None and find_class(cell.strip(), names) is not None

    table = read_table(source, is_class, name="the table of classes")
    columns = [[cells.name, *as_text(cells)] for cells in table.written()]
    classes = max(columns, key=lambda cells: sum(map(is_class, cells)))
    others = [cells for cells in columns if cells is not classes and any(cells[1:])]
    if not others or not any(map(is_class, classes)):
        raise InputError(f"{table.name} must have a column of classes, such as {names[0]}, and one of descriptions.")
    texts = max(others, key=lambda cells: sum(len(cell or "") for cell in cells[1:]))
    return [pair for pair in list(zip(classes, texts, strict=True))[not is_class(classes[0]) :] if all(pair)]
