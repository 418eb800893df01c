"""How much does picking the best of many runs on dev flatter it?"""

from collections.abc import Iterable

import numpy as np

from headway.data.rows import Rows
from headway.metrics.scorer import Scorer

_DRAWS = 1000


def optimism(scorer: Scorer, candidates: Iterable[Rows]) -> float:
    """Return what to add to the lowest loss. The candidates are the same rows in the same order.

    Noise with the covariance of the losses' own sampling error is added to them and taken off again, which gives two
    independent copies, as two halves of dev would. One copy picks the winner and the other scores it.
    """
    losses, pulls = [], []
    for rows in candidates:
        loss, pull = scorer.linearised(rows)
        losses.append(loss)
        pulls.append(pull.astype(np.float32))
    if len(losses) < 2:
        return 0.0
    above, matrix = np.array(losses) - min(losses), np.array(pulls)
    spreads, axes = np.linalg.eigh((matrix @ matrix.T).astype(float))
    noise = np.random.default_rng(0).normal(size=(_DRAWS, len(losses))) @ (axes * np.sqrt(spreads.clip(0))).T
    noise = np.vstack([noise, -noise])
    winners = (above + noise).argmin(axis=1)
    return max(float((above - noise)[np.arange(len(noise)), winners].mean()), 0.0)
