"""Cells together with the place that each row came from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl

from headway.data.arrays import Booleans, Floats, Integers
from headway.data.errors import InputError, shorten
from headway.data.numbers import as_text, is_missing, to_numbers


@dataclass(frozen=True)
class Table:
    """A frame that can name the file and line of any row."""

    frame: pl.DataFrame
    sources: tuple[str, ...]
    units: tuple[str, ...]  # what each source counts in: "line" or "row"
    source: Integers  # (rows,) index into `sources`
    position: Integers  # (rows,) the line or row, from 1
    notes: tuple[str, ...] = ()
    as_typed: pl.DataFrame = field(default_factory=pl.DataFrame)  # the columns whose numbers were made plain
    is_conll: bool = False  # or, like CoNLL, sure to hold tokens
    folders: tuple[Path, ...] = ()  # for each source, where the paths in it count from
    is_folder: bool = False  # its rows are the files of a folder
    label_counts: Mapping[str, int] | None = None  # of all rows outside test, where these are a sample and labels few

    @staticmethod
    def of(frame: pl.DataFrame, name: str, unit: str = "row", position: Integers | None = None) -> Table:
        position = np.arange(1, frame.height + 1) if position is None else position
        return Table(frame, (name,), (unit,), np.zeros(frame.height, dtype=np.int32), position, folders=(Path.cwd(),))

    @property
    def name(self) -> str:
        return ", ".join(self.sources)

    def place(self, row: int) -> str:
        source = self.source[row]
        if self.units[source] == "file":
            return self.sources[source]
        return f"{self.sources[source]}, {self.units[source]} {self.position[row]}"

    def keep(self, rows: Booleans) -> Table:
        if rows.all():
            return self
        frame, as_typed = (part.filter(pl.Series(rows)) if part.width else part for part in (self.frame, self.as_typed))
        return replace(self, frame=frame, source=self.source[rows], position=self.position[rows], as_typed=as_typed)

    def part(self, start: int, count: int) -> Table:
        rows = slice(start, start + count)
        frame, as_typed = (part.slice(start, count) for part in (self.frame, self.as_typed))
        return replace(self, frame=frame, source=self.source[rows], position=self.position[rows], as_typed=as_typed)

    def written(self, numbers: Collection[str] = ()) -> pl.DataFrame:
        """Return the cells as they were typed. Only columns known to be `numbers` stay in plain notation."""
        return self.frame.with_columns(cells for cells in self.as_typed if cells.name not in numbers)

    def noting(self, note: str) -> Table:
        return replace(self, notes=(*self.notes, note))

    def refuse(self, bad: Booleans, column: str, problem: str) -> None:
        """Raise an error about the first bad cell of a column, if there is one."""
        if bad.any():
            row = int(bad.argmax())
            cell = self.frame[column][row]
            what = "the empty cell" if cell is None else f'"{shorten(cell)}"'
            raise InputError(f"{self.place(row)}: {what} in {column} {problem}")

    def numbers(self, column: str) -> Floats:
        """Return a column of finite numbers, with NaN where a cell is missing."""
        cells = self.frame[column]
        values = to_numbers(cells).to_numpy()
        odd = ~np.isfinite(values)
        if odd.any():
            self.refuse(odd & ~is_missing(cells).to_numpy(), column, "is not a number.")
        return values


def joined(parts: Sequence[Table]) -> Table:
    """Put untidied parts of one source together again."""
    source, position = (np.concatenate([getattr(part, name) for part in parts]) for name in ("source", "position"))
    return replace(
        parts[0], frame=pl.concat([part.frame for part in parts], rechunk=True), source=source, position=position
    )


def stack(tables: Sequence[Table]) -> Table:
    """Put tables below one another. A column that their types disagree on becomes text."""
    if len(tables) == 1:
        return tables[0]
    types: dict[str, set[pl.DataType]] = {}
    for table in tables:
        for name, dtype in table.frame.schema.items():
            types.setdefault(name, set()).add(dtype)
    mixed = {name for name, found in types.items() if len(found) > 1}
    frames = [t.frame.with_columns(as_text(c) for c in t.frame if c.name in mixed) for t in tables]
    altered = [name for name in types if any(name in table.as_typed for table in tables)]
    as_typed = [[_text_in(table.written(), name) for name in altered] for table in tables]
    return Table(
        pl.concat(frames, how="diagonal"),
        tuple(table.name for table in tables),
        tuple(table.units[0] for table in tables),
        np.repeat(np.arange(len(tables)), [frame.height for frame in frames]),
        np.concatenate([table.position for table in tables]),
        tuple(note for table in tables for note in table.notes),
        pl.concat(map(pl.DataFrame, as_typed)),
        any(table.is_conll for table in tables),
        tuple(table.folders[0] for table in tables),
        all(table.is_folder for table in tables),
    )


def _text_in(frame: pl.DataFrame, name: str) -> pl.Series:
    return as_text(frame[name]) if name in frame else pl.Series(name, [None] * frame.height, pl.String)
