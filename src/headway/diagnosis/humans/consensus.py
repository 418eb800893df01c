"""Dawid and Skene's consensus: each annotator's confusions and each item's class, fitted in turn."""

import numpy as np
lazy from scipy.sparse import csr_array

from headway.data.annotations import Annotations
from headway.data.arrays import Floats

_ROUNDS = 100
_SETTLED = 1e-5  # gain in log likelihood for each vote
_PRIOR = 0.05  # imagined votes in each cell, so that no annotator is ever thought infallible


def consensus(votes: Annotations) -> Floats:
    """Return (items, classes): the chance of each class. Gold labels play no part, so they can judge it."""
    items, classes, people = len(votes.ids), len(votes.classes), len(votes.annotators)
    starts = np.searchsorted(votes.item, np.arange(items + 1))
    cast = csr_array(
        (np.ones(len(votes.item)), votes.annotator * classes + votes.label, starts), (items, people * classes)
    )
    cast_by = cast.T.tocsr()
    tally = np.bincount(votes.item * classes + votes.label, minlength=items * classes).reshape(items, classes)
    chances: Floats = tally / np.diff(starts)[:, None]
    ones, likelihood = np.ones(classes), -np.inf
    for _ in range(_ROUNDS):
        counts = (cast_by @ chances).reshape(people, classes, classes) + _PRIOR  # (annotator, said, true)
        confusions = np.log(counts / (ones @ counts)[:, None]).reshape(-1, classes)
        # (classes, items): NumPy reduces a long axis far faster than a short one.
        evidence = np.ascontiguousarray((cast @ confusions).T) + np.log(np.ones(items) @ chances + 1e-9)[:, None]
        top = evidence.max(axis=0)
        odds = np.exp(evidence - top)
        total = odds.sum(axis=0)
        chances = np.ascontiguousarray((odds / total).T)
        before, likelihood = likelihood, float((top + np.log(total)).sum()) / len(votes.item)
        if likelihood - before < _SETTLED:
            break
    return chances
