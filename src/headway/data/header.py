"""Finding the header among the first rows of a sheet, and matching the names in it."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeAlias
from unicodedata import normalize

from headway.data.errors import InputError

HEAD_ROWS = 50
IsKey: TypeAlias = Callable[[str], bool]  # true for a name that only the header would hold


def key(name: str) -> str:
    """Return the form in which names are compared: ` Train-Dev` as `train_dev`."""
    return re.sub(r"[\s_-]+", "_", normalize("NFKC", name).strip().casefold())


def find_header(rows: Sequence[Sequence[str]], is_key: IsKey) -> tuple[int, tuple[bool, int]]:
    """Return the index of the header, and a rank by which to compare ways of splitting the rows.

    The header is the fullest row that holds a key name. Titles above it are shorter.
    """
    ranks = [(any(map(is_key, row)), sum(bool(cell.strip()) for cell in row)) for row in rows]
    best = max(ranks, default=(False, 0))
    return (ranks.index(best) if ranks else 0), best


def column_names(cells: Sequence[str], source: str) -> list[str]:
    """Return trimmed names, with one made up for each blank."""
    names = [" ".join(normalize("NFC", cell).split()) or f"Unnamed: {i}" for i, cell in enumerate(cells)]
    names = [re.sub(r"^'(?=[-=+@])", "", name) for name in names]  # it only keeps a spreadsheet from running the name
    names = [f"[{name}]" if re.fullmatch(r"\*|\^.*\$", name) else name for name in names]  # patterns, to Polars
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f'{source}: {count} columns are called "{name}". Rename or remove the extra ones.')
    return names
