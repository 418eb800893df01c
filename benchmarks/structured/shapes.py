"""Trees on a treebank, and boxes around digits in clutter, each beside simple baselines."""

from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage

import headway
from benchmarks.structured.shared import FILES, parser, timed
from headway.models import CRF, BoundingBox, DependencyTree, StructuredPerceptron, StructuredSVM

SIDE, SCRAPS = 60, 8


def learn(structure, train: tuple, dev: tuple, test: tuple, prices: tuple[float, ...]) -> StructuredPerceptron:
    """Print the test score of the perceptron, and of the SVM whose C is best on dev."""
    perceptron = StructuredPerceptron(structure)
    for name, models in {
        "perceptron": [perceptron],
        "SVM": [StructuredSVM(structure, C=C, tol=0.1) for C in prices],
    }.items():
        fits = [timed(partial(model.fit, y=train[1]), lambda: train[0], 1) for model in models]
        seconds, best = max(fits, key=lambda fit: fit[1].score(*dev))
        chosen = f" with C={best.C}" if name == "SVM" else ""
        print(f"  {name}{chosen}: {100 * best.score(*test):.1f}, fitted in {seconds:.1f} s", flush=True)
    return perceptron


def tokens(words: list, tags: list) -> list:
    return [list(zip(*pair, strict=True)) for pair in zip(words, tags, strict=True)]


def trees(data: Path) -> None:
    parts = [headway.read_conll(data / "ud_lines" / file) for file in FILES["ud_lines"]]
    train, dev, test = ((tokens(part.words, part.tags), part.heads) for part in parts)
    print("Unlabelled attachment on ud_lines, punctuation included")
    structure = DependencyTree()
    print(f"  the next word: {100 * structure.accuracy(test[1], [[*range(2, len(x) + 1), 0] for x in test[0]]):.1f}")
    steps = defaultdict(Counter)
    for sentence, heads in zip(*train, strict=True):
        for n, ((_, tag), head) in enumerate(zip(sentence, heads, strict=True), 1):
            steps[tag][head and head - n] += 1
    usual = {tag: counts.most_common(1)[0][0] for tag, counts in steps.items()}
    guesses = [[usual[tag] and n + usual[tag] for n, (_, tag) in enumerate(sentence, 1)] for sentence in test[0]]
    print(f"  each tag's commonest offset: {100 * structure.accuracy(test[1], guesses):.1f}")
    model = learn(structure, train, dev, test, (0.01, 0.03))
    tagged = tokens(parts[2].words, CRF().fit(parts[0].words, parts[0].tags).predict(parts[2].words))
    print(f"  perceptron, given a CRF's tags and not the true ones: {100 * model.score(tagged, test[1]):.1f}")


def cluttered(digits: np.ndarray, random: np.random.Generator) -> tuple[list, list]:
    """Put each digit on a canvas among 8 × 8 scraps of the others."""
    images, boxes = [], []
    for digit in digits:
        image = np.zeros((SIDE, SIDE))
        for other in digits[random.integers(len(digits), size=SCRAPS)]:
            (row, column), (top, left) = random.integers(6, 15, 2), random.integers(SIDE - 7, size=2)
            place = image[top : top + 8, left : left + 8]
            np.maximum(place, other[row : row + 8, column : column + 8], out=place)
        ink = digit[ndimage.find_objects((digit > 0).astype(int))[0]]
        top, left = random.integers(np.subtract(SIDE + 1, ink.shape))
        place = image[top : top + len(ink), left : left + ink.shape[1]]
        np.maximum(place, ink, out=place)
        images.append(image)
        boxes.append((top, left, top + len(ink), left + ink.shape[1]))
    return images, boxes


def inkiest_window(image: np.ndarray, height: int, width: int) -> tuple:
    sums = np.lib.stride_tricks.sliding_window_view(image, (height, width)).sum(axis=(2, 3))
    top, left = np.unravel_index(sums.argmax(), sums.shape)
    return top, left, top + height, left + width


def largest_blob(image: np.ndarray) -> tuple:
    blobs = ndimage.label(image > 0)[0]
    rows, across = ndimage.find_objects(blobs)[np.bincount(blobs.ravel())[1:].argmax()]
    return rows.start, across.start, rows.stop, across.stop


def boxes(data: Path) -> None:
    digits, random = np.load(data / "mnist5k" / "mnist5k.npz")["X"].reshape(-1, 28, 28) / 255, np.random.default_rng(0)
    train, dev, test = (cluttered(part, random) for part in (digits[:1000], digits[1000:1300], digits[-1000:]))
    print("Mean overlap of boxes around digits in clutter")
    corners, structure = np.array(train[1]), BoundingBox()
    height, width = np.median(corners[:, 2:] - corners[:, :2], axis=0).astype(int)
    for name, guess in {
        "inkiest window": partial(inkiest_window, height=height, width=width),
        "largest blob": largest_blob,
    }.items():
        print(f"  {name}: {100 * structure.accuracy(test[1], list(map(guess, test[0]))):.1f}")
    learn(structure, train, dev, test, (0.1, 0.3))


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("names", nargs="*", default=["trees", "boxes"])
    given = options.parse_args()
    for name in given.names:
        {"trees": trees, "boxes": boxes}[name](given.data)
