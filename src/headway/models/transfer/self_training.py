"""Teaching a classifier the target domain with its own most confident answers."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array, eye_array

from headway.data.arrays import Floats, Integers
from headway.models.transfer.alignment import moments
from headway.models.transfer.prototypes import unit

# Takes rows, labels and weights. Returns a function from rows to probabilities, with a column for each label.
type Fit = Callable[[Floats, Integers, Floats], Callable[[Floats], Floats]]

_MOST_ROWS = 10_000  # of the target; finding neighbours takes time in the square of them
_NEIGHBOURS = 8
_BLOCK = 1024


class Guesses(NamedTuple):
    """Target rows to train on: their places, the labels guessed for them, and their weights."""

    rows: Integers
    labels: Integers
    weights: Floats

    def added_to(
        self, rows: Floats, labels: Integers, weights: Floats, target: Floats
    ) -> tuple[Floats, Integers, Floats]:
        return np.vstack([rows, target[self.rows]]), np.r_[labels, self.labels], np.r_[weights, self.weights]


def self_train(
    fit: Fit,
    rows: Floats,
    labels: Integers,
    target: Floats,
    weights: Floats | None = None,
    shares: Floats | None = None,
    rounds: int = 3,
    keep: float = 0.7,
) -> Guesses:
    """Fit `rounds` times, and return the guesses that the last fit, which is the caller's, should add to the source.

    Each round takes more of every class's surest rows, up to the fraction `keep`. `shares` are the classes' expected
    shares of the target, if known. The target never weighs more than the source.
    """
    weights = np.ones(len(labels)) if weights is None else weights
    places = np.sort(np.random.default_rng(0).permutation(len(target))[:_MOST_ROWS])
    sample, weight = target[places], float(weights.sum()) / max(len(places), len(labels))
    first = proba = fit(rows, labels, weights)(sample)
    # More neighbours than a small class has rows would vote it away.
    neighbours = _neighbours(sample, min(_NEIGHBOURS, len(sample) // (6 * first.shape[1])))
    for step in range(1, rounds + 1):
        votes = neighbours @ (neighbours @ (first + proba)) / 2  # the source's vote keeps errors from feeding on errors
        votes = votes if shares is None else _toward(votes, shares)
        surest = _surest(votes, keep * step / rounds)
        guesses = Guesses(places[surest], votes[surest].argmax(axis=1), np.full(len(surest), weight))
        if step < rounds:
            proba = fit(*guesses.added_to(rows, labels, weights, target))(sample)
    return guesses


def _neighbours(rows: Floats, count: int) -> Any:
    """Return the matrix that averages each row with those that it is among the nearest of, and that are among its."""
    mean, variance = moments(rows)
    ways = unit((rows - mean) / np.sqrt(variance + 0.1 * np.median(variance) + 1e-30))
    nearest = [
        np.argpartition(ways[start : start + _BLOCK] @ -ways.T, count, axis=1)[:, : count + 1].ravel()
        for start in range(0, len(ways), _BLOCK)
    ]
    size = len(ways) * (count + 1)
    links = csr_array((np.ones(size), np.concatenate(nearest), np.arange(0, size + 1, count + 1)), (len(ways),) * 2)
    mutual = links.multiply(links.T).maximum(eye_array(len(ways)))
    return csr_array(mutual / mutual.sum(axis=1)[:, None])


def _toward(proba: Floats, shares: Floats) -> Floats:
    """Shift the classes' log odds half of the way to where they would give these shares."""
    proba, tilt = np.maximum(proba, 1e-12), np.ones(len(shares))
    for _ in range(10):
        tilt = shares / (proba / (proba @ tilt)[:, None]).mean(axis=0)
    tilted = proba * np.sqrt(tilt)
    return tilted / tilted.sum(axis=1, keepdims=True)


def _surest(proba: Floats, fraction: float) -> Integers:
    """Take the same fraction from each class, or the easy classes would crowd out the rest."""
    order = np.argsort(-proba.max(axis=1), kind="stable")
    guessed = proba.argmax(axis=1)[order]
    groups = [order[guessed == label] for label in np.unique(guessed)]
    return np.concatenate([group[: int(np.ceil(fraction * len(group)))] for group in groups])
