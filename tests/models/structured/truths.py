"""Slow, obvious answers, and small data, for the tests of this folder."""

from itertools import product

import numpy as np

from headway.models import Structure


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


def trees(count, seed=0):
    """Sentences of (word, tag) with their heads. A phrase goes with the verb or with the object, by its preposition."""
    random = np.random.default_rng(seed)
    sentences, heads = [], []
    for _ in range(count):
        adjectives, preposition = int(random.integers(3)), str(random.choice(["of", "on"]))
        nouns = [(str(noun), "NOUN") for noun in random.choice(["cats", "maps", "rain", "tea"], 3)]
        thing = 3 + adjectives
        sentences.append(
            [nouns[0], ("like", "VERB"), *[("old", "ADJ")] * adjectives, nouns[1], (preposition, "ADP"), nouns[2]]
        )
        heads.append([2, 0, *[thing] * adjectives, 2, thing + 2, thing if preposition == "of" else 2])
    return sentences, heads


def pictures(count, seed=0, shape=(9, 11)):
    """Images of a bright rectangle among specks, and their boxes."""
    random = np.random.default_rng(seed)
    images, boxes = [], []
    for _ in range(count):
        image, (height, width) = (random.random(shape) < 0.1).astype(float), random.integers(2, 5, 2)
        top, left = random.integers(shape[0] - height + 1), random.integers(shape[1] - width + 1)
        image[top : top + height, left : left + width] = 1
        images.append(image)
        boxes.append((top, left, top + height, left + width))
    return images, boxes


def points(count, seed=0, classes=3):
    random = np.random.default_rng(seed)
    labels = random.integers(classes, size=count)
    return 3 * np.eye(4)[labels] + random.normal(size=(count, 4)) + 1, labels


def score_of(structure, x, y, weights):
    features = structure.joint_features(x, y)
    return weights[features[0]] @ features[1] if isinstance(features, tuple) else weights @ features


class Subset(Structure):
    """A user's own structure: exactly two of four labels."""

    size = 16

    def joint_features(self, x, y):
        return np.outer([label in y for label in range(4)], x)

    def best(self, x, weights):
        return set(np.argsort(weights.reshape(4, 4) @ x)[-2:].tolist())

    def cost(self, y, guess):
        return len(guess - y)

    def best_with_cost(self, x, y, weights):
        return set(np.argsort(weights.reshape(4, 4) @ x + [label not in y for label in range(4)])[-2:].tolist())


def subsets(count, seed=0):
    rows = np.random.default_rng(seed).normal(size=(count, 4))
    return rows, [set(np.argsort(row)[:2].tolist()) for row in rows]
