"""Sentences as numbered features, and the scores that weights give them."""

from collections.abc import Iterator, Sequence, Sized
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from headway.data.arrays import Floats, Integers, offsets
from headway.models.compiling import bare_kernel, kernel
from headway.models.structured.lanes import LANES, first, load, spread, store

_BATCH = 4096  # tokens: enough to hide the cost of a call, and few enough to stay in the cache


class Sentences(NamedTuple):
    """A sparse matrix with a row for each token. Only a reader makes one, so every index in it is in range."""

    bounds: Integers  # (sentences + 1,) int64: where each sentence's tokens begin
    starts: Integers  # (tokens + 1,) int64: where each token's features begin
    features: Integers  # int32
    values: Floats  # float64


def bounds_of(runs: Sequence[Sized]) -> Integers:
    return offsets(np.fromiter(map(len, runs), np.int64, len(runs)))


def place(bounds: Integers, token: int) -> str:
    """Name a token as its owner would index it."""
    sentence = int(np.searchsorted(bounds, token, "right")) - 1
    return f"sentences[{sentence}][{token - bounds[sentence]}]"


def batches(bounds: Integers, size: int = _BATCH) -> Iterator[tuple[int, int]]:
    """Yield ranges of whole runs, of about `size` items each. They do not depend on the number of threads."""
    if bounds[-1] <= size:
        return iter([(0, len(bounds) - 1)])
    cuts = np.searchsorted(bounds, np.arange(size, bounds[-1], size))
    return pairwise(sorted({0, *cuts.tolist(), len(bounds) - 1}))


@bare_kernel
def score_tokens(sentences: Sentences, start: int, stop: int, weights: Floats, tags: int, scores: Floats) -> None:
    """Fill the first rows of `scores` for these tokens. `weights` is (features, width)."""
    starts, features, values = sentences.starts, sentences.features, sentences.values
    for token in range(start, stop):
        begin, end = np.uintp(starts[token]), np.uintp(starts[token + 1])
        for lane in range(0, scores.shape[1], LANES):
            score = spread(0.0)
            for entry in range(begin, end):
                score += spread(values[entry]) * load(weights, features[entry], lane)
            store(scores, token - start, lane, first(tags - lane, score, spread(-np.inf)))


@kernel
def tally(sentences: Sentences, tags: Integers, weights: Floats, power: int, table: Floats) -> None:
    """Add each value, to the power 0, 1 or 2, times its token's weight, to `table[feature, tag]`."""
    for token in range(len(tags)):
        for entry in range(sentences.starts[token], sentences.starts[token + 1]):
            value = sentences.values[entry]
            amount = 1.0 if power == 0 else value if power == 1 else value * value
            table[sentences.features[entry], tags[token]] += weights[token] * amount
