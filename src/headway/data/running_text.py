"""Plain text with a sentence a line, cut into tokens for a tagger."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from headway.data.conll import SENTENCE
from headway.data.contents import read_text
from headway.data.sentences import WORD
from headway.data.table import Table

_ENDING = re.compile(r"(?i)(?<!\.conll)(?<!\.iob)(?<!\.bio)\.txt(\.gz)?$")
# An address, a number with its points and commas, a word with what joins it, or one other mark.
_TOKEN = r"""https?://\S*[^\s.,;:!?)"']|[\w.+-]+@[\w-]+(?:\.[\w-]+)+|\d+(?:[.,:]\d+)+|[@#]?\w+(?:['’&-]\w+)*|\S"""
_FEWEST_WORDS = 3  # on most lines
_COLUMNS = 10  # lines with as many words as each other are columns, and no chance


def read_running_text(source: Any, tags: Sequence[str], encoding: str | None) -> Table | None:
    """Return a row for each token. None for anything but a .txt file that has no look of a token a line."""
    if not (isinstance(source, str | os.PathLike) and _ENDING.search(name := os.fspath(source))):
        return None
    text = pl.Series([read_text(name, encoding).decode()]).str.split("\n").explode()
    lines = text.to_frame("text").with_row_index("line", 1).filter(pl.col("text").str.contains(r"\S"))
    if not _are_sentences(lines["text"].head(5000).str.strip_chars(), tags):
        return None
    tokens = lines.select(
        "line", pl.int_range(1, pl.len() + 1).alias(SENTENCE), pl.col("text").str.extract_all(_TOKEN).alias(WORD)
    ).explode(WORD)
    note = (
        f"{name} was read as a sentence a line, and cut at spaces and punctuation. If the training text was cut "
        "another way, write a token a line."
    )
    return replace(Table.of(tokens.drop("line"), name, "line", tokens["line"].cast(pl.Int64).to_numpy()), notes=(note,))


def _are_sentences(lines: pl.Series, tags: Sequence[str]) -> bool:
    words = lines.str.extract_all(r"\S+")
    lengths, half = words.list.len(), len(lines) / 2
    is_even = len(lines) >= _COLUMNS and lengths.unique_counts().to_numpy().max() >= 0.9 * len(lines)
    is_tagged = words.list.last().is_in(list(tags)).sum() >= half
    has_tabs = lines.str.contains("\t", literal=True).sum() >= half
    return (lengths >= _FEWEST_WORDS).sum() >= half and not (is_even or is_tagged or has_tabs)
