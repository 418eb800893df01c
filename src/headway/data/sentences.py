"""Rows that are tokens. Each has a number in a chain: one more than the token before it, with a gap between sentences.

So sentences can be put together again from rows in any order, and a token that is left out ends its sentence.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from headway.data.arrays import Array, Booleans, Integers, stretches

WORD = "word"  # the feature that holds the token, whatever its file called it
CHAIN = "\tchain"  # the column in which a model gets the chain; no column that was read has a tab in its name
SHORTEST_COPY = 5  # tokens: shorter sentences repeat by nature
_BATCH = 50_000  # tokens


def chain_of(opens: Booleans) -> Integers:
    """Number tokens that are in reading order. `opens` marks the first of each sentence."""
    return np.arange(len(opens)) + opens.cumsum()


@dataclass(frozen=True)
class Sentences:
    order: Integers  # the rows in reading order
    opens: Booleans  # in that order: the first token of each sentence

    @staticmethod
    def of(chain: Integers | None) -> Sentences:
        assert chain is not None
        order = np.argsort(chain, kind="stable")
        return Sentences(order, np.diff(chain[order], prepend=-2) != 1)

    def __len__(self) -> int:
        return int(self.opens.sum())

    @property
    def starts(self) -> Integers:
        return np.flatnonzero(self.opens)

    @property
    def bounds(self) -> Integers:
        return np.append(self.starts, len(self.order))

    @property
    def lengths(self) -> Integers:
        return np.diff(self.bounds)

    @property
    def firsts(self) -> Integers:
        """The row of each sentence's first token."""
        return self.order[self.opens]

    @property
    def index(self) -> Integers:
        """Each row's sentence."""
        return self.by_row(self.opens.cumsum() - 1)

    @property
    def position(self) -> Integers:
        """Each row's place in its sentence, from 0."""
        return self.by_row(np.arange(len(self.order)) - np.repeat(self.starts, self.lengths))

    def by_row(self, values: Array) -> Array:
        """Put values that are in reading order into the order of the rows."""
        result = np.empty_like(values)
        result[self.order] = values
        return result

    def rows_of(self, chosen: Integers) -> Integers:
        """Return the rows of these sentences, one sentence after another."""
        return self.order[stretches(self.starts[chosen], self.lengths[chosen])]

    def batches(self) -> list[Integers]:
        """Return the rows in reading order, cut between sentences into parts that take little memory."""
        return np.split(self.order, self.starts[np.diff(self.starts // _BATCH, prepend=0) > 0])

    def lists(self, cells: pl.Series) -> list[list[Any]]:
        """Return a column as one list for each sentence."""
        values = cells.gather(self.order).to_list()
        return [values[start:end] for start, end in pairwise(self.bounds.tolist())]

    def texts(self, words: pl.Series) -> pl.Series:
        frame = pl.DataFrame({"word": words.gather(self.order), "sentence": self.opens.cumsum()})
        return frame.group_by("sentence", maintain_order=True).agg(pl.col("word").str.join(" "))["word"]
