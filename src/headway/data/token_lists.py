"""Tables that have a sentence a row, with a list of its words and a list of their tags."""

from dataclasses import replace

import numpy as np
import polars as pl

from headway.data.conll import SENTENCE, TAG_NAMES, WORD_NAMES
from headway.data.errors import InputError
from headway.data.frames import plain_columns
from headway.data.header import key
from headway.data.table import Table


def as_token_rows(table: Table, expected: bool) -> Table | None:
    """Return a row for each token, if it is such a table. Unless tokens are `expected`, it must have the tags too."""
    lists = [cells for cells in table.frame if cells.dtype == pl.List]
    words = next(
        (cells for cells in lists if key(cells.name) in WORD_NAMES and cells.dtype == pl.List(pl.String)), None
    )
    tags = [cells for cells in lists if key(cells.name) in TAG_NAMES]
    if words is None:
        return None
    lengths = words.list.len().fill_null(0).to_numpy()
    fits = {cells.name: cells.list.len().fill_null(0).to_numpy() == lengths for cells in lists}
    if not lengths.any() or not (expected or any(fits[cells.name].mean() > 0.9 for cells in tags)):
        return None
    if odd := [cells.name for cells in tags if not fits[cells.name].all()]:
        place = table.place(int(fits[odd[0]].argmin()))
        raise InputError(f"{place}: {odd[0]} does not have one tag for each word in {words.name}.")
    rows, by_token = np.repeat(np.arange(len(lengths)), lengths), [name for name, fit in fits.items() if fit.all()]
    # An id or a text names the whole sentence, which its number does too.
    kept = [name for name in table.frame.columns if key(name) not in ("id", "text", SENTENCE) and name not in fits]
    tokens = table.frame.select(by_token).filter(lengths > 0).explode(by_token)
    frame = pl.DataFrame([pl.Series(SENTENCE, rows + 1), *tokens, *(table.frame[name].gather(rows) for name in kept)])
    frame = plain_columns(frame, table.name)
    return replace(table, frame=frame, source=table.source[rows], position=table.position[rows], is_conll=True)
