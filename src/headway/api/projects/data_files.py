"""The files that a project's data comes from."""

import os
import zlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from headway.api.projects.intake import take_data
from headway.api.projects.workspace import Workspace
from headway.data.dataset import Dataset
from headway.data.errors import InputError
from headway.data.folders import files_under, medium_in_folder
from headway.data.loading import load_dataset
from headway.data.paths import within
from headway.data.roles import Choices
from headway.data.sources import listed, source_named
from headway.data.table import Table
from headway.store.records import StoredTable


def choices_of(data: Mapping[str, Any]) -> Choices:
    roles = ("label", "id", "group", "weight", "ignore", "task", "encoding")
    return Choices(**{name: data[name] for name in roles if name in data})


def file_names(sources: Any, folder: Path) -> list[str]:
    """Write the files as `headway.toml` does: relative to the project if they are in it. Frames have no name."""
    names = []
    for split, source in listed(sources):
        if not isinstance(source, str | os.PathLike) or not (path := Path(source).expanduser().absolute()).exists():
            return []
        name = within(path.resolve() if path.is_dir() else path.parent.resolve() / path.name, folder).as_posix()
        names.append(f"{split}={name}" if split else name)
    return names


def files_of(data: Mapping[str, Any], folder: Path) -> list[tuple[str | None, Path]]:
    return [(split, folder / name) for split, name in listed([source_named(n, folder) for n in data.get("files", ())])]


def state_of(data: Mapping[str, Any], folder: Path) -> list[list[int]] | None:
    """The size and the time of each data file; None unless all are there."""
    paths = [path for _, path in files_of(data, folder)]
    return list(map(_state, paths)) if paths and all(path.exists() for path in paths) else None


def _state(path: Path) -> list[int]:
    """A folder's labels are the places of its files."""
    if path.is_dir():
        names = [os.fsencode(file.relative_to(path)) for file in files_under(path) if medium_in_folder(file)]
        return [len(names), zlib.crc32(b"\0".join(names))]
    return [path.stat().st_size, path.stat().st_mtime_ns]


def as_before(
    work: Workspace, loaded: tuple[Dataset, Table], sources: Any, data: Mapping[str, Any]
) -> tuple[Dataset, Table]:
    """A table of words that the project has been classifying one by one goes on being read so."""
    if (number := work.store.fact("data")) is None or "task" in data or work.task.has_sentences:
        return loaded
    layout, sentence = work.tables[number].layout, loaded[0].layout.roles.get("sentence")
    if sentence and sentence[0] in (*layout.kinds, *layout.ignored, *layout.roles.get("group", ())):
        return load_dataset(sources, replace(choices_of(data), task=work.task.name))
    return loaded


def notice_changed_files(work: Workspace) -> None:
    """Labels that were mended in the user's own files count at once, without another fit."""
    data, before = work.settings.data, work.store.fact("files")
    if before is None or before["names"] != data.get("files") or state_of(data, work.folder) in (None, before["state"]):
        return
    work.progress("Reading the changed data")
    try:
        state = state_of(data, work.folder)
        files = files_of(data, work.folder)
        loaded = as_before(work, load_dataset(files, choices_of(data)), files, data)
        with work.store.database.writing():
            adopt_data(work, take_data(work, *loaded, data), data, state)
    except InputError as error:
        work.note(f"The data has changed, but its labels are used as they were last read: {error}")


def adopt_data(work: Workspace, table: StoredTable, data: Mapping[str, Any], state: list[list[int]] | None) -> None:
    work.store.set_fact("data", table.id)
    work.store.set_fact("files", state and {"names": data.get("files"), "state": state})
