from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import headway
from headway.models import PrototypeClassifier, ZeroShotNetwork
from headway.models.transfer.zero_shot import margin_loss

ATTRIBUTES = dict(enumerate(product((0, 1), repeat=5)))
UNSEEN = [3, 12, 17, 22, 29]


def creatures(seed, rows=1200):
    """Rows that show their class's attributes through a fixed mixing, in noise."""
    random, mixing = np.random.default_rng(seed), np.random.default_rng(99).normal(size=(5, 20))
    labels = random.integers(32, size=rows)
    return np.array([ATTRIBUTES[label] for label in labels]) @ mixing + random.normal(size=(rows, 20)), labels


def taught(**settings):
    rows, labels = creatures(0)
    seen = ~np.isin(labels, UNSEEN)
    return ZeroShotNetwork(ATTRIBUTES, hidden_layer_sizes=32, epochs=30, learning_rate=0.005, **settings).fit(
        rows[seen], labels[seen]
    )


def unseen_accuracy(model):
    rows, labels = creatures(1)
    unseen = np.isin(labels, UNSEEN)
    return (model.predict(rows[unseen], among=UNSEEN) == labels[unseen]).mean()


@pytest.mark.parametrize("module", [None, nn.Linear(20, 16)])
def test_classes_without_examples_are_known_by_their_attributes(module):
    model = taught(module=module)
    assert not set(UNSEEN) & set(model.seen_)
    assert unseen_accuracy(model) > 0.85
    rows, _ = creatures(1, 50)
    renamed = model.predict(rows, among={f"new {name:02}": ATTRIBUTES[name] for name in UNSEEN})
    assert renamed.tolist() == [f"new {name:02}" for name in model.predict(rows, among=UNSEEN)]


def test_without_the_margin_everything_collapses_to_a_point():
    sound, pulled = taught(), taught(margin=None)
    assert pulled.history_.loss[-1] < 0.01  # by its own loss, it has succeeded
    assert pulled.spread_ < 0.1 < 0.9 < sound.spread_
    assert pulled.similarities(creatures(1)[0]).min() > 0.9  # every row is like every class
    assert unseen_accuracy(pulled) < unseen_accuracy(sound) - 0.1


@given(st.integers(0, 1000), st.integers(2, 6), st.floats(0.01, 2))
def test_the_margin_loss_is_the_worst_hinge_over_the_wrong_classes(seed, classes, margin):
    random = np.random.default_rng(seed)
    scores, labels = random.uniform(-1, 1, (7, classes)), random.integers(classes, size=7)
    wanted = [
        max(0, *(margin - row[own] + other for other in np.delete(row, own)))
        for row, own in zip(scores, labels, strict=True)
    ]
    assert margin_loss(torch.tensor(scores), torch.tensor(labels), margin).numpy() == pytest.approx(wanted)


def embeddings(seed, each):
    """Eight classes whose names point only roughly at them."""
    fixed, random = np.random.default_rng(99), np.random.default_rng(seed)
    centres = fixed.normal(size=(8, 60))
    labels = np.repeat(np.arange(8), each)
    return (
        centres + 1.5 * fixed.normal(size=(8, 60)),
        centres[labels] + 2.5 * random.normal(size=(len(labels), 60)),
        labels,
    )


def test_names_unlabelled_rows_and_examples_each_add_something():
    (names, test, truth), (_, few, labels) = embeddings(0, 100), embeddings(1, 2)
    model, nameless = PrototypeClassifier(dict(enumerate(names))), PrototypeClassifier(dict(enumerate(0 * names)))
    by_names, by_examples = model.fit().score(test, truth), nameless.fit(few, labels).score(test, truth)
    assert min(by_names, by_examples) > 0.4
    assert model.fit(embeddings(2, 100)[1]).score(test, truth) > by_names + 0.05
    assert model.fit(few, labels).score(test, truth) > max(by_names, by_examples) + 0.03


def test_meaningless_names_do_little_harm_and_probabilities_are_calibrated():
    (names, test, truth), (_, few, labels) = embeddings(0, 100), embeddings(1, 10)
    noise = np.random.default_rng(5).normal(size=names.shape)
    misled, nameless = (PrototypeClassifier(dict(enumerate(each))).fit(few, labels) for each in (noise, 0 * names))
    assert misled.score(test, truth) > nameless.score(test, truth) - 0.02
    assert misled.predict_proba(test).max(axis=1).mean() == pytest.approx(misled.score(test, truth), abs=0.08)


def test_names_and_descriptions_work_through_a_real_encoder():
    texts = ["My card has been stolen", "Will it rain tomorrow?", "How long do I boil an egg?", "She scored two goals"]
    names = ["lost_card", "weatherForecast", "cooking", "sport"]
    assert PrototypeClassifier(names, embed=headway.embed).fit().predict(texts).tolist() == names
    described = dict(zip("abcd", ["a missing bank card", "the weather", "recipes", "football results"], strict=True))
    model = ZeroShotNetwork(described, embed=headway.embed, epochs=5).fit(texts[:2], ["a", "b"])
    assert model.same_space_
    assert model.predict(texts).tolist() == list("abcd")


@pytest.mark.parametrize("kind", [PrototypeClassifier, ZeroShotNetwork])
@pytest.mark.parametrize(
    ("classes", "message"),
    [
        (None, "classes must be a list"),
        (["cat", "dog"], "need embed="),
        ({0: [1, 0], 1: [1]}, "all of one length"),
        ({0: [1, 0], 1: [np.nan, 1]}, "vector of 1 is not finite"),
        ({0: [1, 0], 2: [0, 1]}, "class 1, which is not in classes"),
    ],
)
def test_a_mistake_in_the_classes_is_named(kind, classes, message):
    with pytest.raises(ValueError, match=message):
        kind(classes).fit(np.eye(2), [0, 1])
