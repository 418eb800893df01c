"""Undoing a systematic confusion between classes that a model has learnt from its labels."""

import numpy as np

from headway.data.arrays import Floats

_LEAST = 0.06  # flips rarer than this cannot be told from the model's own doubt
_STEPS = 25


def flips_between(truth: Floats, proba: Floats) -> Floats:
    """Return (true, given): how often a class was labelled as another, from a model's outputs on trusted rows.

    Two classes that merely look alike are confused both ways, and least on the rows that are surest.
    """
    classes = proba.shape[1]
    flips = np.eye(classes)
    for code in range(classes):
        own = proba[truth == code]
        if len(own) >= 4:
            # Sure of the class, under its own name or under the one that it most often gets.
            other = np.where(np.arange(classes) == code, -1, own.mean(axis=0)).argmax()
            sureness = own[:, code] + (own[:, other] if classes > 2 else 0)
            typical = (
                own[sureness >= np.median(sureness)] if classes > 2 else own[sureness >= np.quantile(sureness, 0.7)]
            )
            flips[code] = (typical.sum(axis=0) + 0.5 * flips[code]) / (len(typical) + 0.5)
    shares = np.array([np.mean(truth == code) for code in range(classes)]) + 1e-9
    off = flips * (1 - np.eye(classes))
    back = off.T * shares / shares[:, None]  # what the other direction would give, were it mere likeness
    off = np.where(off > 0.25, off, off - back)
    off = np.where(off > _LEAST, off, 0)
    return off + np.diag(1 - off.sum(axis=1))


def unmixed(proba: Floats, flips: Floats) -> Floats:
    """Return the probabilities of the true classes that, once flipped, come closest to these (by EM)."""
    changed = flips != np.eye(len(flips))
    mixed = np.flatnonzero(changed.any(axis=0) | changed.any(axis=1))  # the other classes stay as they are
    given, among, true = proba[:, mixed], flips[np.ix_(mixed, mixed)], proba.copy()
    part = np.full_like(given, 1 / len(flips))
    for _ in range(_STEPS):
        part *= (given / (part @ among + 1e-12)) @ among.T
    true[:, mixed] = part
    return true / true.sum(axis=1, keepdims=True).clip(1e-12)
