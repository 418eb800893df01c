from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression

from headway.data.tasks.base import Target
from headway.systems.encoding import Encoder
from headway.systems.learning import Lesson
from headway.systems.linear import fit_linear
from headway.systems.quick import fit_quick, spread_over_folds
from tests.builders import by_oracle, load, world


def test_it_comes_close_to_the_best_possible_model():
    predictions = load(by_oracle(world()))
    task, train, dev = predictions.task, predictions.splits["train"], predictions.splits["dev"]
    model = fit_quick(task, train, np.arange(len(train)) % 5)
    assert task.row_loss(model.answer(dev)).mean() < task.row_loss(dev).mean() + 0.02
    assert min(model.reliance, key=model.reliance.get) == "x4"


def test_held_out_scores_on_random_labels_are_no_better_than_chance():
    predictions = load(by_oracle(world(n=300, columns=30)))
    train, errors = predictions.splits["train"], []
    for seed in range(10):
        rows = replace(train, labels=np.random.default_rng(seed).integers(2, size=len(train)))
        errors.append(predictions.task.row_loss(fit_quick(predictions.task, rows, np.arange(len(rows)) % 5).held_out))
    assert np.mean(errors) > 0.47


@pytest.mark.parametrize("classes", [0, 3])
def test_the_linear_model_agrees_with_scikit_learn(classes):
    rng = np.random.default_rng(0)
    codes = rng.integers(3, size=4000)
    x = rng.normal(size=(4000, 3)) + np.eye(3)[codes]
    y = codes if classes else x @ [1, -2, 3] + 0.1 * rng.normal(size=4000)
    fold = np.where(np.arange(4000) < 1000, 0, -1)
    ours = fit_linear(Lesson(x, [0, 0, 0], Target(y.astype(float), classes), np.ones(4000), fold)).predict(x)
    peer = (LinearDiscriminantAnalysis() if classes else LinearRegression()).fit(x[1000:], y[1000:])
    np.testing.assert_allclose(ours, peer.predict_proba(x) if classes else peer.predict(x)[:, None], atol=0.03)


def test_an_unseen_category_is_neither_a_known_one_nor_missing():
    encoder = Encoder.fit(pl.DataFrame({"town": ["a", "b", "b"]}))
    np.testing.assert_array_equal(
        encoder.encode(pl.DataFrame({"town": ["b", "a", "new", None]}))[:, 0], [0, 1, 2, np.nan]
    )


def test_no_unit_is_in_two_folds():
    units = np.random.default_rng(0).integers(40, size=500)
    assert len(set(zip(units, spread_over_folds(units), strict=True))) == 40
