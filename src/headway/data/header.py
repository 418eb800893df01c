"""Finding the header among the first rows of a sheet, and matching the names in it."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from unicodedata import normalize

from headway.data.errors import InputError, shorten
from headway.data.limits import MOST_COLUMNS, check_columns

HEAD_ROWS = 50
type IsKey = Callable[[str], bool]  # true for a name that only the header would hold


def key(name: str) -> str:
    """Return the form in which names are compared: ` Train-Dev` as `train_dev`."""
    return re.sub(r"[\s_-]+", "_", normalize("NFKC", name).strip().casefold())


def find_header(rows: Sequence[Sequence[str]], is_key: IsKey) -> tuple[int, tuple[bool, int, int]]:
    """Return the index of the header, and a rank by which to compare ways of splitting the rows.

    The header is the first of the fullest rows that hold a key name. Titles above it are shorter. A row below it can
    seem to hold one, and more cells, where a text is cut at the wrong separator; but then fewer rows are as long.
    """
    rows = [row[: MOST_COLUMNS + 1] for row in rows]
    lengths = Counter(map(len, rows))
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    # pandas leaves the name of its index blank.
    filled = [n + (n == len(row) - 1 > 0 and not row[0].strip()) for n, row in zip(filled, rows, strict=True)]
    fullest = sorted(range(len(rows)), key=lambda i: -filled[i])
    keyed = next((i for i in fullest if any(map(is_key, rows[i]))), None)
    if (index := next(iter(fullest), None) if keyed is None else keyed) is None:
        return 0, (False, 0, 0)
    alike = lengths[len(rows[index])] if filled[index] > 1 else 0
    return index, (keyed is not None, alike if 2 * alike > len(rows) - lengths[0] else 0, filled[index])


def column_names(cells: Sequence[str], source: str) -> list[str]:
    """Return trimmed names, with one made up for each blank."""
    check_columns(len(cells), source)
    names = [" ".join(normalize("NFC", cell).split()) or f"Unnamed: {i}" for i, cell in enumerate(cells)]
    names = [re.sub(r"^'(?=[-=+@])", "", name) for name in names]  # it only keeps a spreadsheet from running the name
    names = [f"[{name}]" if re.fullmatch(r"\*|\^.*\$", name) else name for name in names]  # patterns, to Polars
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(
                f'{source}: {count} columns are called "{shorten(name)}". Rename or remove the extra ones.'
            )
    return names
