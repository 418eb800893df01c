"""Several files or frames as one table, with the split of each row."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from headway.data.arrays import Booleans, Floats, Integers
from headway.data.errors import InputError, listing
from headway.data.files import read_table
from headway.data.header import key
from headway.data.roles import Choices
from headway.data.splits import BLANK, DEV, SPLITS, read_splits, split_named
from headway.data.table import Table, stack
from headway.data.tasks.tagging import Tagging
from headway.data.tokens import Tokens, with_tokens


@dataclass(frozen=True)
class Sample:
    drawn: Booleans  # (rows,) the others are there only for what they show: a rare class, a row of totals
    shares: Floats  # of each split


@dataclass(frozen=True)
class Sources:
    table: Table
    splits: Integers  # (rows,) index into SPLITS
    columns: list[set[str]]  # those that each source had
    declared: bool  # some source says which split its rows are in
    tokens: Tokens | None  # if that is what the rows are
    choices: Choices  # with what follows from that
    sample: Sample | None = None  # if the table holds only some of the sources' rows


def listed(sources: Any) -> list[tuple[Any, Any]]:
    """Return (split or None, source) pairs."""
    items = list(sources.items()) if isinstance(sources, Mapping) else sources
    items = items if isinstance(items, list | tuple) else [items]
    return [item if isinstance(item, tuple) else (None, item) for item in items]


def title_of(split: object) -> str:
    """What messages call a frame that was given as this split, or as none."""
    return f"the {split} table" if split else "the table"


def source_named(argument: str, folder: Path) -> str | tuple[str, str]:
    """Read `train=a.csv` as a split and a file, unless the folder has a file of just that name."""
    split, equals, path = argument.partition("=")
    is_pair = equals and split.replace("-", "_").isidentifier() and not (folder / argument).exists()
    return (split, path) if is_pair else argument


def read_sources(sources: Any, choices: Choices, answers: Sequence[str], blanks: bool = False) -> Sources:
    """Read a path or frame, a mapping from split to one, or a list of them and of (split, source) pairs.

    `answers` names the last columns of CoNLL. With `blanks`, a row may have no split yet.
    """
    items = listed(sources)
    if not items:
        raise InputError("There is nothing to read. Give a table.")
    tables, splits = [], []
    spelling: dict[str, str] = {}
    for name, source in items:
        split = None if name is None else split_named(str(name))
        if name is not None and split is None:
            raise InputError(f'"{name}" is not a split. The splits are {listing(SPLITS)}.')
        title, tokens = title_of(name), choices.task == Tagging.name
        table = read_table(source, choices.is_key, choices.encoding, title, answers=answers, tokens=tokens)
        tables.append(_spelt_alike(table, spelling))
        splits.append(_splits(table, split, choices, blanks, alone=len(items) == 1))
    found = np.concatenate(splits)
    columns = [set(table.frame.columns) for table in tables]
    table, declared, found = stack(tables), bool(found.max() >= 0), found if blanks else np.where(found < 0, DEV, found)
    table, own = with_tokens(table, found, choices)
    return Sources(table, found, columns, declared, own, own.completed(choices, table) if own else choices)


def _spelt_alike(table: Table, spelling: dict[str, str]) -> Table:
    """Spell each name as the first file did, unless this file tells two names apart by their case."""
    keys = Counter(map(key, table.frame.columns))
    names = {name: spelling.setdefault(key(name), name) for name in table.frame.columns if keys[key(name)] == 1}
    return replace(table, frame=table.frame.rename(names), as_typed=table.as_typed.rename(names, strict=False))


def split_column(columns: Sequence[str], choices: Choices) -> str | None:
    usable = "split" not in map(key, choices.ignore)
    return next((name for name in columns if usable and key(name) == "split"), None)


def _splits(table: Table, named: str | None, choices: Choices, blanks: bool, alone: bool) -> Integers:
    column = split_column(table.frame.columns, choices)
    own = None if column is None else read_splits(table, column, blanks)
    if named is None and own is not None:
        return own
    if named is None and not (alone or blanks):
        raise InputError(f"{table.name} has no split column. Say which split it is, as in dev={table.name}.")
    if own is not None and len(found := np.unique(own[own >= 0])) > 1:
        raise InputError(
            f"{table.name} was given as {named}, but its {column} column holds "
            f"{listing(SPLITS[split] for split in found)}. Give the file without {named}=."
        )
    if named is None:
        _check_no_hidden_splits(table, choices)
    return np.full(table.frame.height, SPLITS.index(named) if named else BLANK)


def _check_no_hidden_splits(table: Table, choices: Choices) -> None:
    """Scoring train rows as dev would flatter the model, so a split column by another name is refused."""
    ignored = set(map(key, choices.ignore))
    for cells in table.frame:
        if cells.dtype.is_numeric() or key(cells.name) in ignored or cells.head(1000).n_unique() > len(SPLITS):
            continue
        found = {split_named(str(cell)) for cell in cells.drop_nulls().unique().head(100)}
        if None not in found and "train" in found and len(found) > 1:
            raise InputError(
                f"{table.name}: {cells.name} seems to hold the splits. Call it split, "
                f"or pass --ignore {cells.name} if it does not."
            )
