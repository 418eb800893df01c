import numpy as np
import pandas as pd
import polars as pl
import pytest
from torch import nn

from headway.models import MultiTaskNetwork
from tests.models.transfer.domains import IMAGES, SOURCE, TEST, X, our_network, y

QUICK = {"epochs": 12, "learning_rate": 0.005, "validation_fraction": 0, "hidden_layer_sizes": 64, "dropout": 0.1}
TASKS = {"digit": y, "parity": np.where(y % 2, "odd", "even"), "ink": X.sum(axis=1) * 1e3 + 0.5}


def at(tasks, rows):
    return {name: column[rows] for name, column in tasks.items()}


def with_gaps(column, seed):
    return [
        None if gone else cell
        for cell, gone in zip(column.tolist(), np.random.default_rng(seed).random(900) < 0.5, strict=True)
    ]


@pytest.mark.parametrize(
    "table", [dict, pl.DataFrame, pd.DataFrame, lambda cells: pd.DataFrame(cells).convert_dtypes()]
)
def test_heads_of_mixed_kinds_learn_from_half_of_their_answers(table):
    gappy = {name: with_gaps(column[SOURCE], seed) for seed, (name, column) in enumerate(TASKS.items())}
    model = MultiTaskNetwork(**QUICK).fit(X[SOURCE], table(gappy))
    assert model.tasks_ == {"digit": "classification", "parity": "classification", "ink": "regression"}
    assert min(model.scores(X[TEST], at(TASKS, TEST)).values()) > 0.85
    assert set(model.predict(X[TEST])["parity"]) == {"odd", "even"}
    assert {name: proba.shape[1] for name, proba in model.predict_proba(X[TEST]).items()} == {"digit": 10, "parity": 2}


def test_rows_with_no_answers_teach_nothing():
    labels = np.c_[y % 2, y > 4].astype(float)
    padded = np.r_[labels[:200], np.full((50, 2), np.nan)]
    model = MultiTaskNetwork(module=nn.Sequential(nn.Conv2d(1, 2, 3), nn.ReLU()), **QUICK)
    without = model.fit(IMAGES[:200], labels[:200]).predict_proba(IMAGES[TEST])[1]
    assert np.array_equal(model.fit(IMAGES[:250], padded).predict_proba(IMAGES[TEST])[1], without)
    assert model.predict(IMAGES[TEST]).shape == labels[TEST].shape


def test_a_task_with_few_answers_gains_from_sharing_layers():
    tasks = {"digit": y[SOURCE], "high": np.where(np.arange(900) < 40, y[SOURCE] > 4, np.nan)}
    truth = {"digit": y[TEST], "high": y[TEST] > 4}
    shared, separate = (
        MultiTaskNetwork(**QUICK | {"epochs": 40}, shared=shared).fit(X[SOURCE], tasks).scores(X[TEST], truth)["high"]
        for shared in (True, False)
    )
    assert shared > separate + 0.02


def test_dev_rows_stop_the_training_and_a_fitted_network_can_be_the_body():
    tasks = {"labels": np.c_[y % 2, y > 4], "ink": TASKS["ink"]}
    model = MultiTaskNetwork(module=our_network(), epochs=8, learning_rate=0.01)
    (history,) = model.fit(X[SOURCE], at(tasks, SOURCE), X_dev=X[TEST], y_dev=at(tasks, TEST)).histories_
    assert history.kept_epoch == 1 + np.argmin(history.held_out)
    assert model.tasks_["labels"] == "multilabel"
    assert model.scores(X[TEST], at(tasks, TEST))["labels"] > 0.9


@pytest.mark.parametrize(
    ("settings", "tasks", "message"),
    [
        ({}, y, "a column for each task"),
        ({}, {"a": y, "b": y[:5]}, r"X and y\['b'\] have inconsistent"),
        ({}, {"a": y, "b": [None] * len(y)}, r"y\['b'\] has no answers"),
        ({}, {"ink": X.sum(axis=1)}, "may be classes or amounts"),
        ({"tasks": {"c": "regression"}}, {"a": y}, "no task 'c'"),
        ({"tasks": {"parity": "regression"}}, TASKS, "must hold numbers"),
    ],
)
def test_a_mistake_names_its_task(settings, tasks, message):
    with pytest.raises(ValueError, match=message):
        MultiTaskNetwork(**settings).fit(X, tasks)
