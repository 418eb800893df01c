"""Keeping a project's test rows out of a table of predictions that is diagnosed in its folder."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from headway.api.projects.home import Home
from headway.api.projects.recognition import left_out_note, without_test_rows
from headway.api.projects.workspace import Workspace
from headway.data.arrays import Booleans, Integers, count_distinct
from headway.data.ordering import row_hashes
from headway.data.predictions import Predictions
from headway.data.progress import unsaid
from headway.data.rows import Rows
from headway.data.splits import SPLITS, TEST, main_split
from headway.data.streaming.chunks import Stream
from headway.store.consent import Consent

_IDENTIFYING = 0.99  # of the project's rows must differ in some columns, for a row that matches to be one of them


def sealed_in(
    project: str | os.PathLike[str], predictions: Predictions, stream: Stream | None, whole: Callable[[], Predictions]
) -> tuple[Predictions, Stream | None]:
    """A stream's rows are known by their features. If the sample shows any in another way, it is read `whole`."""
    folder = Path(project).resolve()
    with Home(folder, Consent(folder), unsaid).opened(notice_changes=False) as work:
        if stream is None:
            return without_test_rows(work, predictions), None
        keys = _test_keys(work, predictions)
        columns = list(dict.fromkeys(name for names in keys for name in names))

        def is_sealed(rows: Rows) -> Booleans:
            marks = [np.isin(row_hashes(rows.features[:, names], len(rows)), own) for names, own in keys.items()]
            return np.any([np.zeros(len(rows), dtype=bool), *marks], axis=0)

        count = 0
        if keys or "test" in predictions.splits:
            stream, count = stream.without(
                "Looking for test rows", lambda chunk: chunk.among("test") | is_sealed(chunk.rows), columns
            )
        splits = {split: rows.take(~is_sealed(rows)) for split, rows in predictions.splits.items() if split != "test"}
        sample = replace(predictions, splits={split: rows for split, rows in splits.items() if len(rows)})
        if not sample.splits or without_test_rows(work, sample) is not sample:
            return without_test_rows(work, whole()), None
    return replace(sample, notes=(*sample.notes, *([left_out_note(count)] if count else []))), stream


def _test_keys(work: Workspace, predictions: Predictions) -> dict[tuple[str, ...], Integers]:
    """For each set of features that the table shares with one of the project's, the hashes of its test rows."""
    schema, keys = predictions.splits[main_split(predictions.splits)].features.schema, dict[tuple[str, ...], Integers]()
    for table in work.tables.values():
        known = work.stored(table, SPLITS)
        names = tuple(cells.name for cells in known.rows.features if schema.get(cells.name) == cells.dtype)
        hashes = row_hashes(known.rows.features[:, names], len(known)) if names else np.zeros(0, np.uint64)
        if names and count_distinct(hashes) >= _IDENTIFYING * len(hashes):
            keys[names] = np.union1d(keys.get(names, hashes[:0]), hashes[known.split == TEST])
    return keys
