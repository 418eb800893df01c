from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression

from headway.data.rows import Rows
from headway.data.tasks.base import Target
from headway.data.tasks.classification import Classification
from headway.systems.encoding import Encoder
from headway.systems.folds import spread_over_folds
from headway.systems.learning import Lesson
from headway.systems.linear import fit_linear
from headway.systems.quick import fit_quick
from headway.systems.screening import fit_screened
from tests.builders import by_oracle, load, world

TWO_CLASSES = Classification(("a", "b"))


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


def wide(rows, label):
    """1,100 columns, of which a sort by name puts the telling ones last."""
    rng = np.random.default_rng(0)
    x = pl.DataFrame(rng.normal(size=(rows, 1100)), [f"x{j:04}" for j in range(1100)])
    labels = label(x, rng).astype(int)
    return Rows(labels, labels, None, np.ones(rows), x)


def test_of_thousands_of_columns_it_learns_from_the_telling_ones_wherever_they_are():
    rows = wide(600, lambda x, rng: x["x1098"].abs().to_numpy() > 0.7)
    model = fit_quick(TWO_CLASSES, rows, np.where(np.arange(600) < 200, 0, -1))
    assert TWO_CLASSES.row_loss(model.held_out).mean() < 0.1
    assert max(model.reliance, key=model.reliance.get) == "x1098"


def test_choosing_columns_does_not_flatter_the_held_out_rows():
    rows = wide(200, lambda x, rng: rng.random(len(x)) < 0.5)
    lesson = Lesson(rows.features.to_numpy(), [0] * 1100, Target(rows.labels * 1.0, 2), rows.weight, np.arange(200) % 5)
    few, many = fit_screened(lesson, 1100, lambda narrow: [fit_linear(narrow)])
    assert all(np.mean((fit.held_out(lesson)[:, 0] > 0.5) != rows.labels) > 0.4 for fit in (few, many))
