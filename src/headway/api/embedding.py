"""`headway.embed`."""

import math
import os
from collections.abc import Iterable, Mapping, Set
from pathlib import Path
from typing import Any

from headway.data.arrays import Floats
from headway.data.errors import InputError, shorten
from headway.data.media import IMAGE, SOUND, TEXT, medium_of_file
from headway.systems.senses import embedding
from headway.systems.senses.backbones import find_backbone

_NO_COLUMNS = (str, bytes, os.PathLike, Mapping, Set)  # a mapping would give its keys, and a set has no order
_SAMPLE = 20  # strings that say whether they are paths


def embed(
    items: Iterable[Any],
    backbone: str | os.PathLike[str] = "auto",
    *,
    kind: str | None = None,
    depth: int = 0,
    cache: bool = True,
) -> Floats:
    """Return a float32 row for each text, or for each image or sound file. A missing item's row is NaN.

    `backbone` is a name on Hugging Face, a folder, or "none" for pixels or log-mel. `kind` is "text", "image" or
    "sound"; by default, paths are known by their endings. `depth` 0 is the top layer,
    1 is three quarters of the way up, and 2 is half way. With `cache=False` no embedding is written to disk.
    """
    if isinstance(items, _NO_COLUMNS) or hasattr(items, "columns") or not isinstance(items, Iterable):
        raise InputError(f"embed takes a list or a column of texts or paths, not one {type(items).__name__}.")
    cells = [_cell(item, place) for place, item in enumerate(items)]
    kind = _kind_of(cells) if kind is None else kind
    if kind not in (TEXT, IMAGE, SOUND):
        raise InputError(f'kind is "{TEXT}", "{IMAGE}" or "{SOUND}", not "{shorten(kind)}".')
    if kind == TEXT and any(isinstance(cell, Path) for cell in cells):
        raise InputError("Texts are given as strings, not as files. Read the files first.")
    if not isinstance(backbone, str | os.PathLike):
        raise InputError(f'backbone is "auto", "none", a name on Hugging Face or a folder, not {shorten(backbone)}.')
    found = find_backbone(kind, backbone if isinstance(backbone, str) else str(_path(backbone).absolute()))
    wanted = cells if kind == TEXT else [_path(cell) if cell else None for cell in cells]
    depths = embedding.embed(found, wanted, keep=cache)
    if depth not in range(len(depths)):
        raise InputError(f"With this backbone, depth is {' or '.join(map(str, range(len(depths))))}, not {depth}.")
    return depths[int(depth)]


def _path(written: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(written))  # noqa: PTH111 - Path's raises for a name such as ~scan.jpg


def _cell(item: Any, place: int) -> str | Path | None:
    if isinstance(item, str | os.PathLike):
        return str(item) if isinstance(item, str) else Path(item)
    if item is None or (isinstance(item, float) and math.isnan(item)) or type(item).__name__ == "NAType":  # pandas'
        return None
    raise InputError(f"Item {place} is of type {type(item).__name__}, and embed takes texts or paths.")


def _kind_of(cells: list[str | Path | None]) -> str:
    """One stray file among images is then named as a fault, and does not turn the paths into sentences."""
    filled = [cell for cell in cells if cell]
    kinds = [medium_of_file(cell) for cell in filled]
    known = set(filter(None, kinds))
    # A text that looks like the address of another computer must not make Windows call it.
    some = [cell for cell in filled[:: len(filled) // _SAMPLE + 1] if not str(cell).startswith(("\\\\", "//"))]
    are_files = 2 * sum(map(os.path.isfile, some)) > len(some)
    if 2 * kinds.count(None) >= len(kinds) and not (are_files or any(isinstance(cell, Path) for cell in filled)):
        return TEXT
    if len(known) != 1:
        raise InputError(
            f'The endings do not show what these files are. Give kind="{IMAGE}" or kind="{SOUND}", '
            "or convert them to a format that Headway reads, such as JPEG or WAV."
        )
    return known.pop()
