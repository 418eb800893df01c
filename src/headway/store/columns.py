"""Rows and outputs as Parquet."""

import io
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from headway.data.arrays import Array
from headway.data.dataset import Dataset, Layout
from headway.data.media import repathed
from headway.data.paths import within
from headway.data.rows import Rows
from headway.data.tasks.base import Task


def dataset_bytes(dataset: Dataset, project: Path) -> bytes:
    """Files within the project are named from there, so that it can be moved."""
    rows = dataset.rows
    features = repathed(rows.features, lambda path: within(path, project))
    arrays = {"row": dataset.numbers, "split": dataset.split, "fold": dataset.fold, "label": rows.labels}
    columns = [pl.Series(name, values) for name, values in (arrays | {"weight": rows.weight}).items()]
    columns += [] if rows.group is None else [pl.Series("group", rows.units())]
    columns += (
        [] if rows.identity is None else [pl.Series("identity", np.unique(rows.identity, return_inverse=True)[1])]
    )
    columns += [] if rows.chain is None else [pl.Series("chain", rows.chain)]
    frames = {"feature": features, "name": dataset.names, "aside": dataset.aside, "place": dataset.places}
    return _bytes([*columns, *(c.alias(f"{role}:{c.name}") for role, frame in frames.items() for c in frame)])


def read_dataset(
    data: bytes, project: Path, task: Task, layout: Layout, splits: Collection[int], in_folds: bool = False
) -> Dataset:
    """Read the rows of these splits, and with `in_folds` every row that has a fold."""
    wanted = pl.col("split").is_in(list(splits)) | ((pl.col("fold") >= 0) & in_folds)
    frame = pl.scan_parquet(data).filter(wanted).collect()

    def part(role: str) -> pl.DataFrame:
        return pl.DataFrame([c.alias(c.name.partition(":")[2]) for c in frame if c.name.startswith(f"{role}:")])

    labels, weight, numbers, split, fold = (_array(frame[name]) for name in ("label", "weight", "row", "split", "fold"))
    group, identity, chain = (_array(frame[name]) if name in frame else None for name in ("group", "identity", "chain"))
    rows = Rows(
        labels, labels, None, weight, repathed(part("feature"), project.joinpath), group, identity, numbers, chain
    )
    return Dataset(task, rows, split, fold, part("name"), part("aside"), part("place"), layout)


def output_bytes(rows: Rows, coarse: bool) -> bytes:
    """`coarse` halves the size of the probabilities."""
    assert rows.origin is not None
    rows = rows.with_features(()).take(np.argsort(rows.origin))
    proba = [] if rows.proba is None else [pl.Series("proba", rows.proba.astype(np.float32 if coarse else float))]
    return _bytes([pl.Series("row", rows.origin), pl.Series("prediction", rows.prediction), *proba])


def read_outputs(data: bytes) -> Rows:
    """Return rows that hold nothing but their numbers and the outputs."""
    return _outputs(pl.read_parquet(data, parallel="none"))


def read_all_outputs(files: Sequence[bytes]) -> list[Rows]:
    """As one query, since starting one takes longer than reading a small file."""
    return list(map(_outputs, pl.collect_all([pl.scan_parquet(data, parallel="none") for data in files])))


def _outputs(frame: pl.DataFrame) -> Rows:
    prediction = _array(frame["prediction"])
    rows = Rows(prediction, prediction, None, np.ones(frame.height), pl.DataFrame(), origin=_array(frame["row"]))
    return replace(rows, proba=frame["proba"].to_numpy().astype(float)) if "proba" in frame else rows


def _array(cells: pl.Series) -> Array:
    return cells.to_numpy(writable=True)


def _bytes(columns: list[pl.Series]) -> bytes:
    buffer = io.BytesIO()
    pl.DataFrame(columns).write_parquet(buffer, compression_level=1)
    return buffer.getvalue()
