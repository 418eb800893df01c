"""Slow, obvious answers, and small data, for the tests of this folder."""

from itertools import product

import numpy as np


def every_path(scores, links):
    """Each path's score, where `links` is (tags + 2, tags): steps, then starts, then ends."""
    length, tags = scores.shape
    paths = np.array(list(product(range(tags), repeat=length)))
    steps = links[paths[:, :-1], paths[:, 1:]].sum(axis=1)
    return paths, scores[np.arange(length), paths].sum(axis=1) + steps + links[-2, paths[:, 0]] + links[
        -1, paths[:, -1]
    ]


def stories(count, seed=0, noise=0.0):
    """Sentences with BIO tags, where a name's type depends on the word before it."""
    random = np.random.default_rng(seed)
    names = ["Ada", "Bern", "Cole", "Dover", "Eden", "Florence", "Georgia", "Hull"]
    sentences, tags = [], []
    for _ in range(count):
        pairs = []
        for _ in range(random.integers(1, 4)):
            pairs += [
                (str(word), "O") for word in random.choice(["we", "then", "walked", "slowly"], random.integers(3))
            ]
            cue, kind = [("met", "PER"), ("in", "LOC")][random.integers(2)]
            kind = kind if random.random() >= noise else str(random.choice(["PER", "LOC"]))
            span = random.choice(names, random.integers(1, 5))
            pairs += [(cue, "O"), *((str(word), f"{'I' if n else 'B'}-{kind}") for n, word in enumerate(span))]
        sentences.append([word for word, _ in pairs])
        tags.append([tag for _, tag in pairs])
    return sentences, tags


def measurements(count, seed=0, length=6, noise=1.0):
    """Sequences of four measurements, whose three tags tend to stay as they are."""
    random = np.random.default_rng(seed)
    tags = np.cumsum(random.random((count, length)) < 0.2, axis=1) + random.integers(3, size=(count, 1))
    return list(2 * np.eye(4)[tags % 3] + noise * random.normal(size=(count, length, 4))), (tags % 3).tolist()
