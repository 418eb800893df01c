"""A folder of Parquet files, as Spark and Dask write one table."""

import os
from pathlib import Path
from typing import Any

from headway.data.contents import local_path
from headway.data.header import key


def with_parts(given: list[tuple[Any, Any]]) -> list[tuple[Any, Any]]:
    """Put each such folder's files in its place. A folder inside it that is called `split=dev` names their split."""
    sources = list[tuple[Any, Any]]()
    for name, source in given:
        parts = _parts(folder := local_path(source)) if isinstance(source, str | os.PathLike) else []
        sources += [(name or _split_of(part.relative_to(folder)), part) for part in parts] or [(name, source)]
    return sources


def _parts(folder: Path) -> list[Path]:
    """Nothing unless it is a folder, and holds only Parquet files."""
    found = []
    for root, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "_")))
        for name in sorted(name for name in files if not name.startswith((".", "_"))):  # such as _SUCCESS
            if not name.lower().endswith(".parquet"):
                return []
            found.append(Path(root, name))
    return found


def _split_of(part: Path) -> str | None:
    pairs = (name.partition("=") for name in part.parent.parts)
    return next((value for name, _, value in pairs if key(name) == "split" and value), None)
