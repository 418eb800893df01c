"""Tags, notes and corrections as a table, out and in."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from headway.data.arrays import Integers
from headway.data.dataset import Dataset, positions
from headway.data.errors import InputError, counted
from headway.data.files import read_table
from headway.data.header import key
from headway.data.media import is_media
from headway.data.numbers import as_text, to_numbers
from headway.data.splits import SPLITS
from headway.data.table import Table
from headway.review.context import in_context
from headway.review.desk import Desk, checked_note, tag_named
from headway.store.marks import CORRECTION, NOTE, SEEN, TAG, Mark, Marks

_NO_LABELS = "(none)"  # an empty cell is no correction
_EDITABLE = ("tags", "note", "correction", "reviewed")


def exported(desk: Desk, dataset: Dataset) -> pl.DataFrame:
    """Only the queued dev errors have a prediction."""
    marks, queue = desk.store.marks, desk.queues["errors"]
    tags, notes, corrections, seen = marks.tags(), marks.values(NOTE), marks.values(CORRECTION), marks.values(SEEN)
    marked = np.array(list(dict.fromkeys([*queue, *sorted({*notes, *corrections, *seen}.union(*tags.values()))])), int)
    place = positions(marked, dataset.numbers)
    numbers, part = marked.tolist(), dataset.take(place[place >= 0])
    # A marked row that this run's table lacks has only its number and its marks.
    known = pl.Series((place >= 0).cumsum() - 1).set(pl.Series(place < 0), None)
    predictions = dict(zip(queue, as_text(desk.task.written(desk.wrong.prediction)), strict=True))
    texts = {
        "prediction": [predictions.get(row) for row in numbers],
        "tags": ["; ".join(tag for tag, rows in tags.items() if row in rows) or None for row in numbers],
        "note": [notes.get(row) for row in numbers],
        "correction": [(corrections[row] or _NO_LABELS) if row in corrections else None for row in numbers],
        "reviewed": ["yes" if row in seen else None for row in numbers],
    }
    about = [pl.Series("split", SPLITS).gather(part.split), desk.task.written(part.rows.labels).alias("label")]
    columns = [pl.Series("row", marked), *(cells.gather(known) for cells in about)]
    columns += [pl.Series(name, cells, pl.String) for name, cells in texts.items()]
    if desk.task.has_sentences:
        columns.append(in_context(dataset.rows, part.numbers).gather(known))
    taken = {cells.name for cells in columns}
    inputs = [
        cells.alias(f"data {cells.name}") if key(cells.name) in taken else cells
        for cells in (*part.names, *part.rows.features)
        if not is_media(cells)  # the names have its paths
    ]
    return pl.DataFrame([*columns, *(cells.gather(known) for cells in inputs)])


def take_in(marks: Marks, dataset: Dataset, source: Any, encoding: str | None) -> list[str]:
    """Each cell replaces what its row had; a column that is left out changes nothing. Return notes."""
    table = read_table(source, lambda cell: key(cell) in _EDITABLE, encoding, "the tags")
    frame = table.written([name for name in table.frame.columns if key(name) == "correction"])
    columns = {key(cells.name): as_text(cells) for cells in reversed(frame.get_columns())}
    if not columns.keys() & {"tags", "note", "correction"}:
        raise InputError(f"{table.name} has no column called tags, note or correction. Start from review --export.")
    place = _places(table, dataset, columns)
    before = {kind: marks.values(kind) for kind in (NOTE, CORRECTION, SEEN)}
    tags, given, changes = marks.tags(), dataset.task.written(dataset.rows.labels[place]), []
    for line, row in enumerate(dataset.numbers[place].tolist()):
        cells = {name: columns[name][line] or "" for name in _EDITABLE if name in columns}
        try:
            wanted = list(_wanted(cells, row, tags, dataset, str(given[line])))
        except InputError as error:
            raise InputError(f"{table.place(line)}: {error} Nothing was imported.") from error
        changes += [mark for mark in wanted if mark.kind == TAG or before[mark.kind].get(row) != mark.value]
    marks.add("import", changes)
    kinds = [mark.kind for mark in changes]
    counts = ", ".join(counted(kinds.count(kind), kind) for kind in (TAG, NOTE, CORRECTION))
    fairness = "If these rows were picked because a model got them wrong, the corrections flatter that model."
    return [f"Changed {counts}.", *([fairness] if CORRECTION in kinds else [])]


def _wanted(cells: dict[str, str], row: int, tags: dict[str, set[int]], dataset: Dataset, given: str) -> Iterator[Mark]:
    if "tags" in cells:
        names = [tag_named(text, tags) for text in cells["tags"].split(";") if text.strip()]
        for name in dict.fromkeys([*tags, *names]):
            if (name in names) != (row in tags.setdefault(name, set())):
                yield Mark(TAG, row, "" if name in names else None, name)
    if "note" in cells:
        yield Mark(NOTE, row, checked_note(cells["note"]))
    if "correction" in cells:
        text, task = cells["correction"], dataset.task
        is_empty = text == _NO_LABELS and text not in task.label_choices
        label = str(task.written(task.read_label("" if is_empty else text)[None])[0]) if text else given
        yield Mark(CORRECTION, row, None if label == given else label)
    if cells.get("tags") or cells.get("note") or cells.get("reviewed", "").lower() in ("yes", "y", "x", "true", "1"):
        yield Mark(SEEN, row, "")


def _places(table: Table, dataset: Dataset, columns: dict[str, pl.Series]) -> Integers:
    """Find each row by its number in the project, or else by an id; where both are given, they must agree."""
    found = []
    if "row" in columns:
        numbers = to_numbers(columns["row"]).fill_null(-1).to_numpy()
        found.append((columns["row"].name, positions(numbers, dataset.numbers)))
    for ids in dataset.names[:, :1]:
        if (cells := columns.get(key(ids.name))) is not None and key(ids.name) != "row":
            if found:
                ours = ids.gather(found[0][1].clip(0))
                # A spreadsheet drops the zeros in front of an id.
                same = ours.eq_missing(cells) | (to_numbers(ours) == to_numbers(cells)).fill_null(False)
                table.refuse(
                    ~same.to_numpy() & (found[0][1] >= 0),
                    cells.name,
                    "is not that row's. Is the file from another project?",
                )
            elif ids.n_unique() == len(ids):
                found.append((cells.name, positions(cells.hash().to_numpy(), ids.hash().to_numpy())))
    if not found:
        raise InputError(f"{table.name} needs a row column, as review --export writes, or the data's own id column.")
    column, place = found[0]
    table.refuse(place < 0, column, "is no row of this run's data.")
    table.refuse(
        ~pl.Series(place).is_first_distinct().to_numpy(), column, "is there twice. Keep one line for each row."
    )
    return place
