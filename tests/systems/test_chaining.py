from itertools import product

import numpy as np
import pytest

from headway.data.sentences import chain_of
from headway.systems.steps.chaining import likeliest_valid

TAGS = ("B-A", "B-B", "I-A", "I-B", "O")


def is_valid(path):
    names = [TAGS[tag] for tag in path]
    return all(before[1:] == tag[1:] for before, tag in zip(["O", *names], names, strict=False) if tag[0] == "I")


@pytest.mark.parametrize("seed", range(5))
def test_mixed_scores_give_the_likeliest_valid_tags_in_any_order_of_rows(seed):
    rng = np.random.default_rng(seed)
    proba, order = rng.dirichlet(np.ones(5), 8), rng.permutation(8)
    best = [
        max(filter(is_valid, product(range(5), repeat=4)), key=lambda path: part[range(4), path].prod())
        for part in (proba[:4], proba[4:])
    ]
    found = likeliest_valid(TAGS, chain_of(np.arange(8) % 4 == 0)[order], proba[order])
    assert found.tolist() == np.concatenate(best)[order].tolist()
