"""What can be a copy: a row, or a whole sentence. Words repeat by nature, and so do phrases of a few words."""

from dataclasses import dataclass

import numpy as np

from headway.data.arrays import Booleans, Integers
from headway.data.dataset import positions
from headway.data.rows import Rows
from headway.data.sentences import SHORTEST_COPY, Sentences
from headway.data.wholes import whole_rows


@dataclass(frozen=True)
class Items:
    rows: Rows  # one for each item
    item: Integers  # of each of the rows given; -1 where it is in none

    @staticmethod
    def of(rows: Rows) -> Items:
        if rows.chain is None:
            return Items(rows, np.arange(len(rows)))
        sentences = Sentences.of(rows.chain)
        long = np.flatnonzero(sentences.lengths >= SHORTEST_COPY)
        long = long[np.argsort(sentences.firsts[long])]  # as shuffled as the rows are
        return Items(whole_rows(rows, sentences).take(long), positions(sentences.index, long))

    def spread(self, marked: Booleans) -> Booleans:
        """Mark the rows of the marked items."""
        return np.append(marked, False)[self.item]
