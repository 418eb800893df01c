"""Classifying by the nearest class, where classes and rows are embedded in one space."""

import re
from dataclasses import dataclass

import numpy as np
lazy from scipy.linalg import solve
lazy from scipy.optimize import minimize_scalar
lazy from scipy.special import log_softmax, softmax

from headway.data.arrays import Floats, Integers
from headway.models.transfer.alignment import class_means, shrunk_covariance

_NAME_ROWS, _MOST_NAME_ROWS = 2.0, 30.0  # a class's vector counts as this many examples, unless they say otherwise
_UNLABELLED_ROWS = 10.0  # and all the unlabelled rows that are given to it, as at most this many
_SLOPE, _SLOPE_DOUBT = 0.3, 0.15  # how far classes' rows lie apart, as a share of how far their vectors do
_DIRECTIONS = 100  # over which a row's noise is taken to be spread
_COVARIANCE_ROWS, _MOST_TRUST = 300, 0.9  # with so many rows, the covariance within classes is half believed
_STEPS = 5
_MOST_UNLABELLED = 20_000
_MOST_HELD_OUT = 5_000
_FOLDS = 5
_SHARPNESS = 2.5  # the spread of a row's logits, where no examples say better
_STEP_SHARPNESS = 6.0


@dataclass(frozen=True)
class Prototypes:
    """A linear classifier on rows that are scaled to length 1."""

    weights: Floats  # (classes, columns)
    bias: Floats

    def logits(self, rows: Floats) -> Floats:
        return unit(rows) @ self.weights.T + self.bias

    def proba(self, rows: Floats) -> Floats:
        return softmax(self.logits(rows).astype(np.float64), axis=1)


def in_words(name: str) -> str:
    """A class's name as an encoder should read it: `lost_card` is "lost card", and `lostCard` is "lost Card"."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[_\s-]+", " ", name).strip() or name


def unit(rows: Floats) -> Floats:
    """Scale each row to length 1."""
    return (rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)).astype(np.float32)


def fit_prototypes(
    vectors: Floats, rows: Floats | None = None, labels: Integers | None = None, unlabelled: Floats | None = None
) -> Prototypes:
    """Place each class by its own vector, by its examples, and by the unlabelled rows nearest to it.

    `labels` are places in `vectors`. Vectors count as far as the examples bear them out, so meaningless ones (zeros,
    say) do no harm. Probabilities are calibrated on held-out examples where classes have two or more.
    """
    vectors, generator = unit(vectors), np.random.default_rng(0)
    rows = vectors[:0] if rows is None else unit(rows)
    labels = np.zeros(0, np.intp) if labels is None else labels
    pool = (
        vectors[:0]
        if unlabelled is None
        else unit(unlabelled[generator.permutation(len(unlabelled))[:_MOST_UNLABELLED]])
    )
    weights, bias = _classifier(vectors, rows, labels, pool)

    order = np.lexsort([generator.random(len(labels)), labels])
    order = order[np.bincount(labels)[labels[order]] > 1]
    scores, truth = [], []
    for fold in range(min(_FOLDS, len(order), 1 + _MOST_HELD_OUT * _FOLDS // max(len(order), 1))):
        out = order[fold::_FOLDS]
        fold_weights, fold_bias = _classifier(vectors, np.delete(rows, out, axis=0), np.delete(labels, out), pool)
        scores.append(rows[out] @ fold_weights.T + fold_bias)
        truth.append(labels[out])
    sharpness = _calibrated(np.vstack(scores), np.concatenate(truth)) if scores else _SHARPNESS
    return Prototypes(sharpness * weights, sharpness * bias)


def _classifier(vectors: Floats, rows: Floats, labels: Integers, pool: Floats) -> tuple[Floats, Floats]:
    """Return weights and biases whose scores have a spread of 1 across the classes."""
    counts = np.bincount(labels, minlength=len(vectors)).astype(np.float32)[:, None]
    means = class_means(rows, labels, len(vectors))
    residuals, free = rows - means[labels], len(rows) - int(np.count_nonzero(counts))
    expected, worth = _expected(vectors, means, counts[:, 0], float((residuals**2).sum()) / free if free else None)
    total, mass = counts * means + worth * expected, counts + worth
    covariance = shrunk_covariance(residuals, min(free / (free + _COVARIANCE_ROWS), _MOST_TRUST)) if free > 1 else None
    typical = next(some for some in (pool, rows, vectors) if len(some))[:1000]
    weights, bias = _nearest(total / mass, covariance, typical)
    first = pool @ weights.T + bias  # keeps half of the vote, or the classes would drift to whatever clusters there are
    for _ in range(_STEPS if len(pool) else 0):
        given = softmax(_STEP_SHARPNESS * (first + pool @ weights.T + bias) / 2, axis=1)
        given[given < 1e-6] = 0  # products of denormal numbers are slow
        given *= _UNLABELLED_ROWS / np.maximum(given.sum(axis=0), _UNLABELLED_ROWS)
        weights, bias = _nearest((total + given.T @ pool) / (mass + given.sum(axis=0)[:, None]), covariance, typical)
    return weights, bias


def _expected(vectors: Floats, means: Floats, counts: Floats, within: float | None) -> tuple[Floats, float]:
    """Return where each class's vector says that its rows are, and how many examples that is worth.

    Both come from regressing the means on the vectors, over the classes with examples. `within` is a row's squared
    distance from its class's mean, if any class has two rows.
    """
    seen = counts > 0
    if (free := int(seen.sum()) - 1) < 1:
        return vectors, _NAME_ROWS
    centre = means[seen].mean(axis=0)
    names, offsets = vectors - vectors[seen].mean(axis=0), means[seen] - centre
    reach = float((names[seen] ** 2).sum())
    noise = max(float((offsets**2).sum()) / free if within is None else within, 1e-12)
    error = noise * float((1 / counts[seen]).mean())  # of a class's mean
    prior = error / _DIRECTIONS / _SLOPE_DOUBT**2
    slope = max((float((names[seen] * offsets).sum()) + prior * _SLOPE) / (reach + prior), 0)
    # What the vectors leave unexplained. With one row a class it cannot be told from noise, and is taken to match.
    left = (
        slope**2 * reach if within is None else float(((offsets - slope * names[seen]) ** 2).sum()) - free * error
    ) / free
    slopes = np.where(seen, slope, max(slope, 0.1)).astype(np.float32)  # a class without examples has only its vector
    return centre + slopes[:, None] * names, noise / max(left, noise / _MOST_NAME_ROWS)


def _nearest(places: Floats, covariance: Floats | None, typical: Floats) -> tuple[Floats, Floats]:
    """Score by the angle to each place, seen from the middle of them all, in units of the spread within classes."""
    centre = places.mean(axis=0)
    offsets = places - centre
    weights = offsets if covariance is None else solve(covariance, offsets.T, assume_a="pos").T
    weights = weights / np.sqrt(np.maximum((weights * offsets).sum(axis=1, keepdims=True), 1e-20))
    weights /= max(float(np.sqrt(((typical - centre) @ weights.T).var(axis=1).mean())), 1e-10)
    return weights, -weights @ centre


def _calibrated(scores: Floats, labels: Integers) -> float:
    """Return the likeliest factor on the scores. The prior keeps it finite where few rows are all right."""

    def cost(log: float) -> float:
        likelihood = log_softmax(np.exp(log) * scores.astype(np.float64), axis=1)[np.arange(len(labels)), labels].sum()
        return (log - np.log(_SHARPNESS)) ** 2 - likelihood

    return float(np.exp(minimize_scalar(cost, bounds=(-5, 5), method="bounded").x))
