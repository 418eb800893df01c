"""Writing a table for the user, and never over something else."""

import gzip
import io
import os
import zlib
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, cast

import polars as pl

from headway.data.contents import GZIP, read_bytes
from headway.data.errors import InputError
from headway.data.header import key
from headway.data.limits import LONGEST_LINE
from headway.data.sources import listed
from headway.data.streaming.pieces import scan
from headway.data.writing import whole_file, write_whole
from headway.views.spreadsheet import defuse

_ENDINGS = (".csv", ".tsv", ".parquet", ".jsonl", ".ndjson")
_BLOCK = 100_000  # rows of text that are in memory at one time
_DEFUSED = (
    "Text that a spreadsheet would run as a formula has an apostrophe in front, which Headway takes off again. "
    "Write Parquet to keep it as it is."
)


def check_table_output(out: str | os.PathLike[str], column: str, inputs: Any = ()) -> Path:
    """Refuse, before any work, a place that is an input, or holds anything but a table with this column."""
    path = Path(out).expanduser()
    if ending(path) not in _ENDINGS:
        raise InputError(f"{path} cannot be written: its name must end in .csv, .tsv, .parquet or .jsonl.")
    return check_place(path, inputs, lambda: column in map(key, _columns(path)))


def check_place(path: Path, inputs: Any, is_replaceable: Callable[[], bool]) -> Path:
    if not path.parent.is_dir() or path.is_dir():
        raise InputError(
            f"{path} cannot be written: "
            + ("it is a folder." if path.is_dir() else f"there is no folder {path.parent}.")
        )
    if path.is_file() and path.stat().st_size:
        files = [Path(source) for _, source in listed(inputs) if isinstance(source, str | os.PathLike)]
        if any(file.exists() and file.samefile(path) for file in files):
            raise InputError(f"{path} is the input, which is never changed. Give a new name.")
        if not is_replaceable():
            raise InputError(f"{path} holds something else, and would be overwritten. Give a new name.")
    return path


def write_table(frame: pl.DataFrame, path: Path) -> list[str]:
    return write_parts([frame], path)


def write_parts(frames: Iterable[pl.DataFrame], path: Path) -> list[str]:
    """Write them as one table, holding one at a time. Return notes on what had to change."""
    kind, defused = ending(path), False
    with whole_file(path) as file:
        if kind == ".parquet":
            _write_parquet(frames, path, file)
            return []
        for number, frame in enumerate(frames):
            safe = defuse(frame) if kind in (".csv", ".tsv") else frame
            defused = defused or not safe.equals(frame)
            for start in range(0, frame.height or 1, _BLOCK):
                buffer, part = io.BytesIO(), safe.slice(start, _BLOCK)
                if kind in (".jsonl", ".ndjson"):
                    part.write_ndjson(buffer)
                else:
                    part.write_csv(
                        buffer, separator="\t" if kind == ".tsv" else ",", include_header=not (number or start)
                    )
                file.write(_packed(buffer.getvalue(), path))
    return [_DEFUSED] if defused else []


def _write_parquet(frames: Iterable[pl.DataFrame], path: Path, file: BinaryIO) -> None:
    """Polars cannot add to a Parquet file, so the parts wait on disk beside it."""
    with TemporaryDirectory(prefix=".parts.", dir=path.parent) as folder:
        parts = list[Path]()
        for frame in frames:
            parts.append(Path(folder, str(len(parts))))
            frame.write_ipc(parts[-1])
        with gzip.open(file, "wb", 3) if path.suffix.lower() == ".gz" else nullcontext(file) as sink:
            pl.scan_ipc(parts, glob=False, hive_partitioning=False).sink_parquet(cast(BinaryIO, sink))


def write_bytes(data: bytes, path: Path) -> None:
    write_whole(path, _packed(data, path))


def _packed(data: bytes, path: Path) -> bytes:
    return gzip.compress(data, 3) if path.suffix.lower() == ".gz" else data


def ending(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _columns(path: Path) -> list[str]:
    kind = ending(path)
    try:
        with path.open("rb") as file:
            is_packed = file.read(2) == GZIP
            file.seek(0)
            if kind == ".parquet" and not is_packed:
                return list(scan(path.absolute()).collect_schema())
            plain = gzip.GzipFile(fileobj=file) if is_packed else file
            if kind == ".parquet":
                return list(pl.read_parquet_schema(read_bytes(str(path))))
            line = plain.readline(LONGEST_LINE)
        if kind in (".jsonl", ".ndjson"):
            return pl.read_ndjson(line).columns
        return pl.read_csv(line, separator="\t" if kind == ".tsv" else ",").columns
    except OSError, EOFError, zlib.error, InputError, pl.exceptions.PolarsError:
        return []
