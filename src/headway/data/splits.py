"""The five splits, and the ways that people spell them."""

import re
from collections.abc import Collection

import polars as pl

from headway.data.arrays import Integers
from headway.data.numbers import as_text, is_missing
from headway.data.table import Table

SPLITS = ("train", "train_dev", "dev", "test", "live")
TRAIN, TRAIN_DEV, DEV, TEST, LIVE = range(len(SPLITS))
BLANK = -1
_SPELLINGS = {
    "train": "train training trn tr",
    "train_dev": "traindev trainingdev trainval trainvalid trainvalidation",
    "dev": "dev devel development val valid validate validation eval evaluation cv oof",
    "test": "test testing tst holdout",
    "live": "live prod production online serving",
}
_SPLIT_OF = {word: split for split, words in _SPELLINGS.items() for word in words.split()}


def split_named(spelling: str) -> str | None:
    return _SPLIT_OF.get(re.sub(r"[\s_-]|set$", "", spelling.casefold()))


def main_split(splits: Collection[str]) -> str:
    """The split that stands for the model's quality: dev if there is one."""
    return next(split for split in ("dev", "train_dev", "test", "live", "train") if split in splits)


def split_title(split: str) -> str:
    """Return the split as it is written in a sentence."""
    return split.replace("_", "-")


def split_codes(cells: pl.Series) -> Integers:
    """Return each row's index into `SPLITS`, or `BLANK` where it names none."""
    cells = as_text(cells)
    found = {cell: split_named(cell) for cell in cells.drop_nulls().unique()}
    codes = {cell: SPLITS.index(split) for cell, split in found.items() if split}
    return cells.replace_strict(codes, default=BLANK, return_dtype=pl.Int64).fill_null(BLANK).to_numpy()


def read_splits(table: Table, column: str, blanks: bool = False) -> Integers:
    """Refuse a cell that names no split, unless it is empty and there may be `blanks`."""
    splits = split_codes(table.frame[column])
    bad = (splits < 0) & ~is_missing(as_text(table.frame[column])).to_numpy() if blanks else splits < 0
    table.refuse(bad, column, "is not a split. Use train, train_dev, dev, test or live.")
    return splits.copy()
