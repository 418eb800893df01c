"""Which weights a CRF may use."""

from typing import NamedTuple

import numpy as np

from headway.data.arrays import Booleans
from headway.models.structured.features.corpus import Corpus


class Support(NamedTuple):
    states: Booleans | None  # (features, tags), or None for all
    links: Booleans  # (tags + 2, tags)


def support(corpus: Corpus, all_states: bool, all_transitions: bool, min_freq: float) -> Support:
    """As in CRFsuite, a pair has a weight if training saw it, `min_freq` times or more, or if all are wanted."""
    counts = corpus.link_counts
    links = ((counts > 0) & (counts >= min_freq)) | all_transitions
    if not min_freq:
        return Support(None if all_states else corpus.totals(0) > 0, links)
    sums = np.abs(corpus.totals(1))
    return Support(
        np.broadcast_to(sums.sum(axis=1, keepdims=True), sums.shape) >= min_freq if all_states else sums >= min_freq,
        links,
    )
