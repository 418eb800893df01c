"""`headway.split`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from rich.text import Text

from headway.api.arguments import joined, several
from headway.api.display import Shown
from headway.api.output import check_table_output, write_table
from headway.data.arrays import Integers
from headway.data.dataset import Dataset
from headway.data.errors import InputError
from headway.data.header import key
from headway.data.loading import load_dataset
from headway.data.matching import match_rows
from headway.data.media import ENDINGS, is_media
from headway.data.paths import whole_media, written_from
from headway.data.roles import Choices
from headway.data.splits import BLANK, SPLITS
from headway.data.splitting.assign import SplitRules, assign_splits
from headway.data.splitting.summary import SplitSummary, summarise
from headway.data.table import Table
from headway.diagnosis.result import FORMAT
from headway.views import projects


@dataclass(frozen=True, repr=False)
class Split(Shown, SplitSummary):
    """`table` is the data with its `split` column, and a `fold` column if it is small."""

    notes: tuple[str, ...]
    table: pl.DataFrame = field(compare=False)

    def to_dict(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if name not in ("table", "notes")}
        return {"format": FORMAT, **SplitSummary(**fields).to_dict(), "notes": list(self.notes)}

    def text(self, width: int = 80, ascii_only: bool = False) -> Text:
        return projects.split(self, self.notes, width)


def split(
    data: Any,
    label: str | Sequence[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    target: str | None = None,
    group: str | None = None,
    time: str | None = None,
    stratify: str | Sequence[str] = (),
    test: bool = True,
    seed: int = 0,
    fresh: bool = False,
    id: str | None = None,
    ignore: str | Sequence[str] = (),
    task: str | None = None,
    encoding: str | None = None,
) -> Split:
    """Give every labelled row a split. Rows that have one, in the data or in an earlier `out`, keep it.

    Args:
        data: A path or a frame, or several.
        label: The column to predict, or the columns for multilabel.
        out: A CSV, TSV, Parquet or JSON Lines file to write.
        target: `COLUMN=VALUE`: dev and test are drawn from these rows alone.
        group: Rows with the same value in this column stay together.
        time: The latest rows by this column are test, and those before them dev.
        stratify: Columns to spread evenly, besides the label.
        test: Whether to keep a test set apart from dev.
        fresh: Whether to disregard the splits in an earlier `out`.
    """
    path = None if out is None else check_table_output(out, "split", data)
    choices = Choices(joined(label), None, id, group, None, several(ignore), task, None, encoding)
    dataset, table = load_dataset(data, choices)
    earlier = None if path is None or fresh or not path.is_file() else _earlier(path, dataset, choices)
    if earlier is not None and path is not None:
        dataset = dataset.noting(f"Rows that {path} held have kept their splits. Pass --fresh to split them anew.")
    given = dataset.split
    dataset = assign_splits(dataset, table, SplitRules(target, time, several(stratify), test, seed), False, earlier)
    if (given != BLANK).all():
        dataset = dataset.noting("Every row had a split already, and has kept it.")
    frame, home = _with_splits(table, dataset, given), _folder_of(path)
    if any(folder != home for folder in table.folders) and (path is not None or table.is_folder):
        files = [whole_media(table, name, kind) for name, kind in dataset.layout.kinds.items() if kind in ENDINGS]
        frame = frame.with_columns(written_from(cells, home) for cells in files)
    notes = [f"Read as {dataset.task.describe()}.", *dataset.layout.notes]
    if path is not None:
        notes += write_table(frame, path)
    return Split(**vars(summarise(dataset)), notes=tuple(notes), table=frame)


def written_out(dataset: Dataset, path: Path | None) -> Split:
    """Return a project's rows as a table again."""
    labels, names = dataset.rows.labels, dataset.layout.roles["label"]
    if labels.ndim == 1:
        own = [dataset.task.written(labels).alias(names[0])]
    else:
        pairs = zip(dataset.task.label_choices, labels.T, strict=True)
        own = [pl.Series(f"label_{name}", values).fill_nan(None).cast(pl.Int8) for name, values in pairs]
    weights = [pl.Series(name, dataset.rows.weight) for name in dataset.layout.roles.get("weight", ())]
    folds = [pl.Series("fold", dataset.fold).replace(-1, None)] if dataset.folded else []
    splits = pl.Series("split", SPLITS).gather(dataset.split)
    features = [written_from(cells, _folder_of(path)) if is_media(cells) else cells for cells in dataset.rows.features]
    columns = [*dataset.names, *dataset.aside, *features, *weights, *own, splits, *folds]
    frame = pl.DataFrame(list({cells.name: cells for cells in columns}.values()))
    return Split(**vars(summarise(dataset)), notes=tuple(write_table(frame, path) if path else ()), table=frame)


def _folder_of(out: Path | None) -> Path:
    """Where the paths in the table that is written will count from."""
    return (Path() if out is None else out.parent).resolve()


def _earlier(path: Path, dataset: Dataset, choices: Choices) -> tuple[Integers, Integers] | None:
    try:
        known = load_dataset(path, replace(choices, encoding=None, task=dataset.task.name))[0]
        task = dataset.task.merged(known.task)
    except InputError:  # the split of some other data
        return None
    twin = match_rows(dataset.under(task), known.under(task), whole=True)
    return (
        (np.where(twin >= 0, known.split[twin], BLANK), np.where(twin >= 0, known.fold[twin], -1))
        if twin.max() >= 0
        else None
    )


def _with_splits(table: Table, dataset: Dataset, given: Integers) -> pl.DataFrame:
    """Rows with no label stay as they were, and a split that was given keeps its spelling."""
    layout = dataset.layout
    frame = table.written(
        [*(name for name, kind in layout.kinds.items() if kind.startswith("number")), *layout.roles["label"]]
    )
    column = layout.roles.get("split", ["split"])[0]
    before = frame[column].cast(pl.String) if column in frame else pl.Series(column, [None] * frame.height, pl.String)
    dealt = (given == BLANK) | before.is_null().to_numpy()[dataset.numbers]
    frame = frame.with_columns(before.scatter(dataset.numbers[dealt], pl.Series(SPLITS).gather(dataset.split[dealt])))
    own = next((name for name in frame.columns if key(name) == "fold"), "fold")
    if dataset.folded and (own not in frame or own in layout.ignored):
        folds = pl.Series(own, [None] * frame.height, pl.Int64).scatter(dataset.numbers, dataset.fold)
        return frame.with_columns(folds.replace(-1, None))
    return frame
