"""The sets of images and sounds, unpacked."""

import tarfile
from pathlib import Path

import polars as pl

_FILES = {
    "office_caltech_photos": ("photos.tar.gz", "photos.csv"),
    "fsdd": ("recordings.tar.gz", "clips.csv"),
    "esc10_noise": ("noise.tar.gz", "clips.csv"),
}


def unpacked(data: Path, name: str, into: Path) -> pl.DataFrame:
    """Return the set's table, with absolute paths in `file`."""
    archive, table = _FILES[name]
    with tarfile.open(data / name / archive) as packed:
        packed.extractall(into / name, filter="data")
    return pl.read_csv(data / name / table, infer_schema=False).with_columns(file=f"{into / name}/" + pl.col("file"))
