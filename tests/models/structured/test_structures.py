from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from headway.models import BoundingBox, Chain, DependencyTree, MultiClass, StructuredPerceptron, StructuredSVM
from headway.models.structured.structures import box_search
from headway.models.structured.structures.arborescence import best_heads
from tests.models.structured.truths import Subset, pictures, points, score_of, stories, subsets, trees


def every_tree(words, single_root):
    heads = np.array(list(product(range(words + 1), repeat=words)))
    above = reach = np.column_stack([np.zeros(len(heads), int), heads])
    for _ in range(words):
        reach = np.take_along_axis(above, reach, axis=1)
    return heads[~reach.any(axis=1) & (((heads == 0).sum(axis=1) == 1) | (not single_root))]


def every_box(height, width):
    return [
        (t, left, b, r) for t, b in combinations(range(height + 1), 2) for left, r in combinations(range(width + 1), 2)
    ]


def valid_bio(tags):
    return all(tag[0] != "I" or before[1:] == tag[1:] for before, tag in zip(["O", *tags], tags, strict=False))


BIO = ["B-LOC", "B-PER", "I-LOC", "I-PER", "O"]
CASES = {
    "classes": (MultiClass(), points(20), [1.0, -2, 0, 3], 1, range(3)),
    "chain": (
        Chain(),
        stories(20),
        ["met", "Ada", "x"],
        ["O", "B-PER", "I-PER"],
        [*filter(valid_bio, product(BIO, repeat=3))],
    ),
    "tree": (DependencyTree(10), trees(5), ["a", ("b", "X"), "c", "a"], [2, 0, 4, 1], every_tree(4, True)),
    "box": (BoundingBox(), pictures(5), pictures(1, shape=(4, 5))[0][0], (1, 1, 3, 4), every_box(4, 5)),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("size", [0, 0.02, 0.2, 300])
def test_both_searches_equal_brute_force(case, size):
    blueprint, (inputs, outputs), x, y, everything = CASES[case]
    structure = blueprint.fitted(list(inputs), list(outputs))
    x = structure.prepare(x)
    costs = np.array([structure.cost(y, guess) for guess in everything])
    assert costs.min() == structure.cost(y, y) == 0 < costs.max()
    for seed in range(3):
        weights = size * np.random.default_rng(seed).normal(size=structure.size)
        scores = np.array([score_of(structure, x, guess, weights) for guess in everything])
        assert score_of(structure, x, structure.best(x, weights), weights) == pytest.approx(scores.max())
        rival = structure.best_with_cost(x, y, weights)
        assert score_of(structure, x, rival, weights) + structure.cost(y, rival) == pytest.approx(
            (scores + costs).max()
        )
    with pytest.raises(ValueError, match="weights"):
        structure.best(x, weights[:-1])
    assert structure.best(CASES[case][2], weights) == structure.best(x, weights)
    with pytest.raises(ValueError):  # what another structure prepared may index past these weights
        blueprint.fitted(list(inputs), list(outputs)).best(x, weights)


@pytest.mark.parametrize("single_root", [True, False])
@pytest.mark.parametrize("words", [1, 2, 3, 6])
def test_the_arborescence_is_the_best_of_all_trees(words, single_root):
    everything, random = every_tree(words, single_root), np.random.default_rng(words)
    for trial in range(200):
        scores = random.normal(size=(words + 1, words + 1)).round(trial % 3)  # with ties
        scores += scores.T * (trial % 2)  # which makes cycles within cycles
        heads = best_heads(scores.copy(), single_root)
        assert (everything == heads).all(axis=1).any()
        children = np.arange(1, words + 1)
        assert scores[children, heads].sum() == pytest.approx(scores[children, everything].sum(axis=1).max())


@given(st.integers(0, 2**32), st.integers(1, 6), st.integers(1, 6), st.sampled_from([0.01, 0.1, 1]))
def test_the_box_search_is_exact_across_its_calls(seed, height, width, size):
    random, boxes = np.random.default_rng(seed), every_box(height, width)
    gains, truth = size * random.normal(size=(height, width, 5)), boxes[random.integers(len(boxes))]

    def worth(box):
        pixels, masks = gains[box[0] : box[2], box[1] : box[3]], np.zeros((2, height, width), bool)
        for mask, (top, left, bottom, right) in zip(masks, (box, truth), strict=True):
            mask[top:bottom, left:right] = True
        regions = pixels[..., 0], pixels[0, :, 1], pixels[-1, :, 2], pixels[:, 0, 3], pixels[:, -1, 4]
        return sum(region.sum() for region in regions) + 1 - masks.all(axis=0).sum() / masks.any(axis=0).sum()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(box_search, "_WORK", 2 * height * width)
        assert worth(box_search.best_box(gains, truth)) == pytest.approx(max(map(worth, boxes)))


def test_trees_have_several_roots_only_if_training_had():
    sentences = [["a", "b"], ["c", "d"], []]
    assert StructuredPerceptron(DependencyTree(10)).fit(sentences, [[0, 0], [2, 0], []]).predict(sentences) == [
        [0, 0],
        [2, 0],
        [],
    ]
    model = StructuredPerceptron(DependencyTree(10)).fit([["a"], ["b"], ["c", "d"]], [[0], [0], [2, 0]])
    assert model.predict([["a", "b", "a"]])[0].count(0) == 1


def test_classes_may_be_names_and_rows_may_be_sparse():
    rows, labels = points(60)
    names, wide = np.array(["cat", "007", "NA"])[labels], sparse.csr_array(rows)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    dense, thin = (StructuredSVM(MultiClass()).fit(X, names) for X in (rows, wide))
    assert np.array_equal(dense.weights_, thin.weights_) and dense.classes_.tolist() == ["007", "NA", "cat"]
    assert (thin.predict(wide) == names).mean() == dense.score(rows, names) > 0.9


@pytest.mark.parametrize(
    ("structure", "X", "y", "message"),
    [
        (DependencyTree(), [["a"], ["a", "b"]], [[0], [2, 1]], r"y\[1\] is not a tree: word 1"),
        (DependencyTree(), [["a", "b"]], [[0, 3]], r"y\[0\].* from 0 to 2"),
        (DependencyTree(), [["a", "b"]], [[0, -1]], r"y\[0\].* from 0 to 2"),
        (DependencyTree(), [["a", 3]], [[0, 1]], r"X\[0\]: A token is 3"),
        (DependencyTree(), [["a"] * 2001], [[0] * 2001], "at most 2,000"),
        (BoundingBox(), [np.ones((4, 4))], [(0, 0, 5, 2)], r"Example 0: A box is \(0, 0, 5, 2\)"),
        (BoundingBox(), [np.ones((4, 4))], [(0, 0, 0.5, 0.5)], "whole numbers"),
        (BoundingBox(), [np.full((4, 4), np.nan)], [(0, 0, 1, 1)], "not finite"),
        (BoundingBox(), [np.ones((4, 4)), np.ones((4, 4, 3))], [(0, 0, 1, 1)] * 2, r"X\[1\].* channel"),
        (BoundingBox(), [np.ones((2, 1025))], [(0, 0, 1, 1)], "at most 1,024"),
        (MultiClass(), [[0, 1], [1, np.nan]], [0, 1], r"X\[1\]: feature 1 is nan"),
        (MultiClass(), [[0, 1], [1, 2]], [0], "2 inputs and 1 output"),
        (Subset, *subsets(2), "must be an instance"),
    ],
)
def test_bad_examples_are_named(structure, X, y, message):
    with pytest.raises(ValueError, match=message):
        StructuredPerceptron(structure).fit(X, y)


@pytest.mark.parametrize(
    "written",
    [
        lambda flat: dict(enumerate(flat)),
        lambda flat: (np.tile(np.arange(16), 2), np.tile(flat / 2, 2)),
        lambda flat: sparse.csr_array(flat[None]),
        list,
    ],
)
def test_joint_features_may_come_in_any_form(written):
    class Other(Subset):
        def joint_features(self, x, y):
            return written(super().joint_features(x, y).ravel())

    ours, plain = (StructuredPerceptron(kind(), max_iter=2).fit(*subsets(10)) for kind in (Other, Subset))
    assert ours.weights_ == pytest.approx(plain.weights_)


@pytest.mark.parametrize(
    ("method", "result", "message"),
    [
        ("joint_features", {16: 1.0}, "from 0 to 15"),
        ("joint_features", {-1: 1.0}, "from 0 to 15"),
        ("joint_features", ([1, 2], [1.0]), "one value for each index"),
        ("joint_features", np.ones(17), "16 numbers"),
        ("joint_features", np.full(16, np.nan), "returned nan"),
        ("cost", -1, "cost returns must be"),
    ],
)
def test_a_users_mistake_never_reaches_a_kernel(method, result, message):
    with pytest.raises(ValueError, match=message):
        StructuredSVM(type("Mine", (Subset,), {method: lambda *_: result})()).fit(*subsets(5))
