"""Stochastic training: AdaGrad, with one step size for each feature.

The L2 penalty enters as in follow-the-regularised-leader (McMahan, 2011): each pass shrinks the weights once, and
stiffens every later step.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from headway.data.arrays import Booleans, Floats, Integers, offsets
from headway.models.compiling import bare_kernel, inlined, kernel
from headway.models.lanes import larger, prefetch, smaller, total
from headway.models.structured.chains.model import LinearChain
from headway.models.structured.chains.sums import Room
from headway.models.structured.crf.likelihood import sentence_loss
from headway.models.structured.crf.memory import Memory
from headway.models.structured.crf.support import Support
from headway.models.structured.features.corpus import Corpus
from headway.models.structured.features.sentences import Sentences, batches, score_tokens
from headway.models.structured.lanes import LANES, blank, load, spread, store, where

_NEGLIGIBLE = 1e-3  # a token whose slopes' squares sum to less is not worth a step
_PIECE = 128  # tokens: one step on a longer sequence would overshoot, so it is cut up
_CACHED = 2**21  # numbers that a processor's cache is likely to hold
_USUAL_CROWD = 20  # where a token has more full-sized features than this, each takes a smaller step


class Rows(NamedTuple):
    """Weights, and what each row's steps depend on."""

    weights: Floats  # (rows, width)
    squares: Floats  # (rows,)
    peaks: Floats  # (rows,)
    allowed: Integers  # (rows, width / LANES) uint8: a bit for each weight that may move


class Pace(NamedTuple):
    rate: float
    stiffness: float  # the L2 penalty's curvature, summed over the passes so far
    ease: float  # the share of each step that is taken


class Descent:
    """Changes the model, the memory and the corpus's values in place. The model is whole once the `with` ends."""

    def __init__(self, corpus: Corpus, support: Support, model: LinearChain, memory: Memory, rate: float) -> None:
        tags, sentences = len(corpus.classes), corpus.sentences
        self._centres, squares = memory.note(sentences)
        if self._centres.any():
            _centre(sentences.features, sentences.values, self._centres)
        crowd = (squares / np.maximum(memory.peaks**2, 1e-300)).sum() / len(corpus.tags)
        bounds, weights = _pieces(sentences.bounds, corpus.weights)
        self.pieces, self._lengths = len(weights), np.diff(bounds)
        self._examples = sentences._replace(bounds=bounds), corpus.tags, weights
        self._rate = rate * math.sqrt(_USUAL_CROWD / max(crowd, _USUAL_CROWD))
        self._states = Rows(model.weights, memory.squares, memory.peaks, _bits(support.states, model.weights, tags))
        self._links = Rows(model.links, memory.link_squares, np.ones(tags + 2), _bits(support.links, model.links, tags))
        self._tables = blank(_PIECE, tags), blank(_PIECE, tags), blank(tags + 2, tags)
        self._room = Room.of(_PIECE, tags)

    def __enter__(self) -> Self:
        self._shift_links(1)
        return self

    def __exit__(self, *error: object) -> None:
        self._shift_links(-1)

    def _shift_links(self, sign: int) -> None:
        """Training sees centred features. What that takes from each tag's score, the links into the tag give back."""
        moved = np.flatnonzero(self._centres)
        self._links.weights[:-1] += sign * (self._centres[moved, None] * self._states.weights[moved]).sum(axis=0)

    def run(self, passes: int, c1: float, c2: float, random: np.random.Generator) -> Iterator[float]:
        """Yield each pass's loss. Steps ease off to nothing, which settles the weights as averaging would."""
        for done in range(passes):
            pace = Pace(self._rate, 2 * c2 * (done + 1), 1 - (done + 0.5) / passes)
            loss = self._one_pass(random, pace, 1 / passes)
            stiffening = 2 * c2 if done + 1 < passes else 0.0
            if c1 or stiffening:
                for rows in (self._states, self._links):
                    _penalise(rows, 0, pace, c1, stiffening)
            yield loss

    def go_on(self, c1: float, c2: float, random: np.random.Generator, known: int) -> float:
        """Take one pass in a stream. The stream pays each penalty once, so the `known` features are not cut again."""
        pace = Pace(self._rate, 2 * c2, 0.5)
        loss = self._one_pass(random, pace, 0.0)
        _penalise(self._states, known, pace, c1, 0.0)
        return loss

    def _one_pass(self, random: np.random.Generator, pace: Pace, easing: float) -> float:
        """Return the summed loss of the sentences, each as it was met. The ease falls by `easing` on the way."""
        order, loss = random.permutation(self.pieces), 0.0
        for start, stop in batches(offsets(self._lengths[order])):
            now = pace._replace(ease=pace.ease + easing * (0.5 - (start + stop) / 2 / len(order)))
            loss += _descend(
                self._examples, order[start:stop], self._states, self._links, now, self._tables, self._room
            )
        return loss


def _pieces(bounds: Integers, weights: Floats) -> tuple[Integers, Floats]:
    """Return the bounds and weights of the sentences, with each long one cut into even pieces."""
    lengths = np.diff(bounds)
    counts = -(-lengths // _PIECE)
    owners = np.repeat(np.arange(len(counts)), counts)
    ranks = np.arange(len(owners)) - offsets(counts)[owners]
    return np.append(bounds[owners] + ranks * lengths[owners] // counts[owners], bounds[-1]), weights[owners]


def _bits(allowed: Booleans | None, weights: Floats, tags: int) -> Integers:
    if allowed is None:
        return np.full((len(weights), weights.shape[1] // LANES), 255, np.uint8)
    return np.ascontiguousarray(np.packbits(allowed | (weights[:, :tags] != 0), axis=1, bitorder="little"))


@kernel
def _centre(features: Integers, values: Floats, centres: Floats) -> None:
    for entry in range(len(features)):
        values[entry] -= centres[features[entry]]


@bare_kernel
def _descend(
    examples: tuple[Sentences, Integers, Floats],
    order: Integers,
    states: Rows,
    links: Rows,
    pace: Pace,
    tables: tuple[Floats, Floats, Floats],
    room: Room,
) -> float:
    (sentences, tags, sample_weights), (scores, slopes, link_slopes) = examples, tables
    starts, features, values = sentences.starts, sentences.features, sentences.values
    loss = 0.0
    for place, n in enumerate(order):
        first, last, weight = sentences.bounds[n], sentences.bounds[n + 1], sample_weights[n]
        if states.weights.size + len(values) > _CACHED and place + 2 < len(order):
            _send_for(sentences, order[place + 1], order[place + 2], states)
        score_tokens(sentences, first, last, states.weights, len(links.weights) - 2, scores)
        loss += sentence_loss(
            scores[: last - first], tags[first:last], links.weights, weight, slopes, link_slopes, room
        )
        for token in range(first, last):
            square = _square(slopes, token - first)
            if square > _NEGLIGIBLE * weight * weight:
                for entry in range(np.uintp(starts[token]), np.uintp(starts[token + 1])):
                    _step(states, np.uintp(features[entry]), values[entry], slopes, token - first, square, pace)
        for row in range(len(link_slopes)):
            square = _square(link_slopes, row)
            if square > _NEGLIGIBLE * weight * weight:
                _step(links, np.uintp(row), 1.0, link_slopes, row, square, pace)
            for lane in range(0, link_slopes.shape[1], LANES):
                store(link_slopes, row, lane, spread(0.0))
    return loss


@inlined
def _send_for(sentences: Sentences, next_one: int, later: int, rows: Rows) -> None:
    """Sentences come in a random order, so ask memory ahead for the next one's weights and a later one's entries."""
    bounds, starts, features, values = sentences
    for entry in range(starts[bounds[later]], starts[bounds[later + 1]], LANES):
        prefetch(features, entry)
        prefetch(values, entry)
    width = rows.weights.shape[1]
    for entry in range(np.uintp(starts[bounds[next_one]]), np.uintp(starts[bounds[next_one + 1]])):
        for lane in range(0, width, LANES):
            prefetch(rows.weights, features[entry] * width + lane)


@inlined
def _square(table: Floats, row: int) -> float:
    squares = spread(0.0)
    for lane in range(0, table.shape[1], LANES):
        squares += load(table, row, lane) * load(table, row, lane)
    return total(squares)


@inlined
def _step(rows: Rows, row: np.uintp, value: float, slopes: Floats, token: int, square: float, pace: Pace) -> None:
    rows.squares[row] += value * value * square
    firmness = np.sqrt(rows.squares[row]) * rows.peaks[row] + pace.rate * pace.stiffness
    step = spread(pace.ease * pace.rate * value / firmness if firmness else 0.0)
    for block in range(rows.allowed.shape[1]):
        lane = block * LANES
        old = load(rows.weights, row, lane)
        store(rows.weights, row, lane, where(rows.allowed[row, block], old - step * load(slopes, token, lane), old))


@kernel
def _penalise(rows: Rows, first: int, pace: Pace, l1: float, stiffening: float) -> None:
    """Take one step on the penalties alone."""
    for row in range(first, len(rows.weights)):
        firmness = np.sqrt(rows.squares[row]) * rows.peaks[row] / pace.rate + pace.stiffness + stiffening
        if rows.squares[row] and firmness:
            kept, cut = spread(1 - pace.ease * stiffening / firmness), pace.ease * l1 / firmness
            for lane in range(0, rows.weights.shape[1], LANES):
                weights = load(rows.weights, row, lane) * kept
                store(rows.weights, row, lane, weights - larger(smaller(weights, spread(cut)), spread(-cut)))
