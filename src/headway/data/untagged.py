"""Reading the sentences that a tagger is to tag."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from headway.data.conll import POSITION, SENTENCE, WORD_NAMES
from headway.data.errors import InputError, listing
from headway.data.files import read_table
from headway.data.header import key
from headway.data.roles import Choices
from headway.data.running_text import read_running_text
from headway.data.sentences import WORD
from headway.data.table import Table
from headway.data.tasks.tagging import Tagging
from headway.data.tokens import Tokens, find_tokens

_LAST = "last column"  # of CoNLL, until it is seen whether that holds tags


def read_untagged(
    source: Any, tags: Sequence[str], inputs: Sequence[str], sentence: str, encoding: str | None
) -> tuple[Table, Tokens]:
    """Read CoNLL, plain text, a table of tokens or a list of sentences. `sentence` is training's column for those."""
    if isinstance(source, list | tuple):
        table = _from_lists(source)
    elif len(inputs) == 1 and (running := read_running_text(source, tags, encoding)) is not None:
        table = running
    else:
        table = read_table(source, lambda cell: key(cell) in WORD_NAMES, encoding, answers=[_LAST], tokens=True)
        table = _with_last_named(table, tags, inputs) if _LAST in table.frame else table
    group = sentence if key(sentence) in map(key, table.frame.columns) else None
    tokens = find_tokens(table, np.zeros(table.frame.height, int), Choices(task=Tagging.name, group=group))
    if tokens is None or tokens.word is None:
        raise InputError(f"{table.name} has no column called word. Its columns are {listing(table.frame.columns, 12)}.")
    return table, tokens


def _from_lists(sentences: Sequence[Any]) -> Table:
    is_sound = all(not isinstance(one, str) and hasattr(one, "__len__") for one in sentences)
    words = [word for one in sentences for word in one] if is_sound else []
    if not words or not all(isinstance(word, str) for word in words):
        raise InputError('Give a list of words for each sentence, as in [["Ann", "ran"], ["Go"]].')
    numbers = np.repeat(np.arange(1, len(sentences) + 1), list(map(len, sentences)))
    return Table.of(pl.DataFrame({SENTENCE: numbers, WORD: words}), "the sentences")


def _with_last_named(table: Table, tags: Sequence[str], inputs: Sequence[str]) -> Table:
    """A last column of known tags is the label, so that the output can be scored."""
    last = table.frame[_LAST]
    is_label = 2 * last.is_in(list(tags)).sum() > len(last)
    if not is_label and len(inputs) == 1 and table.frame[SENTENCE].n_unique() == 1 and 2 * last.n_unique() > len(last):
        raise InputError(
            f"{table.name} seems to hold a sentence a line. Write a token a line, and a blank line after each "
            "sentence; or end the name of plain text in .txt."
        )
    place = table.frame.width - table.frame.columns.index(WORD) + (POSITION in table.frame)
    return replace(table, frame=table.frame.rename({_LAST: "label" if is_label else f"column_{place}"}))
