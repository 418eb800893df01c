"""Free text, and categories with very many values, as TF-IDF."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
lazy from scipy.sparse import csr_array, hstack

from headway.data.arrays import Floats, sums

_MOST_TOKENS = 50_000  # of one column
_LEARN_FROM = 100_000  # rows
_MOST_CHARACTERS = 5000  # of one cell
_WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[\w&&[^\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]+|[!?$%€£]"


@dataclass(frozen=True)
class Vocabulary:
    column: str
    tokens: list[str]
    rarity: Floats

    @staticmethod
    def fit(cells: pl.Series) -> Vocabulary:
        cells = cells.head(_LEARN_FROM)
        counts = _tokens(cells).unique().group_by("token").len().filter(pl.col("len") > 1)
        counts = counts.sort("len", "token", descending=True).head(_MOST_TOKENS)
        rarity = 1 + np.log((1 + len(cells)) / (1 + counts["len"].to_numpy()))
        return Vocabulary(cells.name, counts["token"].to_list(), rarity.astype(np.float32))

    @cached_property
    def _known(self) -> pl.DataFrame:
        return pl.DataFrame({"token": self.tokens}, schema={"token": pl.String}).with_row_index("code")

    def matrix(self, cells: pl.Series) -> Any:
        """Return a sparse (rows, tokens) matrix whose rows have length 1."""
        found = _tokens(cells).join(self._known, on="token").group_by("row", "code").len().sort("row", "code")
        row, code, count = (found[name].to_numpy().astype(np.int32) for name in ("row", "code", "len"))
        values = (1 + np.log(count)) * self.rarity[code]
        values /= np.sqrt(sums(row, values**2))[row]
        return csr_array((values.astype(np.float32), (row, code)), shape=(len(cells), len(self.tokens)))


def bag_matrix(vocabularies: Sequence[Vocabulary], features: pl.DataFrame) -> Any:
    return hstack([vocabulary.matrix(features[vocabulary.column]) for vocabulary in vocabularies], format="csr")


def _tokens(cells: pl.Series) -> pl.DataFrame:
    """Words, pairs of words, each word's start and end, and a short cell as a whole: (row, token)."""
    text = cells.str.head(_MOST_CHARACTERS).str.to_lowercase().to_frame("token").with_row_index("row").lazy()
    word, same_row = pl.col("token"), pl.col("row") == pl.col("row").shift()
    words = text.with_columns(word.str.extract_all(_WORD)).explode("token").drop_nulls()
    long = words.filter(word.str.len_chars() > 3)
    parts = [
        words,
        words.with_columns(pl.when(same_row).then(word.shift() + " " + word).alias("token")),
        long.with_columns(word.str.head(4) + "-"),
        long.with_columns(("-" + word.str.tail(3)).alias("token")),
        text.filter(word.str.len_chars() <= 40).with_columns(word + "="),
    ]
    return pl.concat(parts).drop_nulls().collect()
