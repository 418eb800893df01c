"""Every metric against scikit-learn."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn import metrics as sk

from headway import InputError, diagnose
from headway.metrics.catalogue import METRICS, choose_metric
from headway.metrics.scorer import Scorer
from headway.metrics.units import read_amount
from tests.builders import ladder, load

SEEDS = st.integers(0, 10_000)
SCORES = {"precision": sk.precision_score, "recall": sk.recall_score, "f1": sk.f1_score}


def averaged(usual):
    return {
        f"{name}{suffix}": partial(score, average=average, zero_division=0)
        for name, score in SCORES.items()
        for suffix, average in (("", usual), ("_micro", "micro"), ("_macro", "macro"))
    }


def value(frame, metric, **more):
    return diagnose(frame, metric=metric, weight="w", **more).rungs["dev"].value


def classes(seed, count, n=60):
    rng = np.random.default_rng(seed)
    labels = np.arange(n) % count
    proba = softmax(rng.integers(3, size=(n, count)) + np.eye(count)[labels], axis=1)  # with many ties
    weight = rng.choice([1.0, 2.5, 10.0], size=n)
    frame = pl.DataFrame({"label": labels, "w": weight} | {f"proba_{c}": proba[:, c] for c in range(count)})
    return frame, labels, proba, weight


@given(SEEDS, st.sampled_from([2, 3, 5]))
def test_classification_metrics_agree(seed, count):
    frame, labels, proba, weight = classes(seed, count)
    hard = averaged("binary" if count == 2 else "macro") | {
        "error": sk.zero_one_loss,
        "accuracy": sk.accuracy_score,
        "balanced_error": lambda *a, **k: 1 - sk.balanced_accuracy_score(*a, **k),
    }
    soft = {
        "log_loss": sk.log_loss,
        "roc_auc": partial(sk.roc_auc_score, multi_class="ovr"),
        "average_precision": sk.average_precision_score,
    }
    for table, outputs in ((hard, proba.argmax(axis=1)), (soft, proba[:, 1] if count == 2 else proba)):
        for name, peer in table.items():
            assert value(frame, name) == pytest.approx(peer(labels, outputs, sample_weight=weight)), name


@given(SEEDS)
def test_multilabel_metrics_agree(seed):
    rng = np.random.default_rng(seed)
    labels, weight = rng.integers(2, size=(50, 3)), rng.uniform(1, 3, 50)
    proba = (labels + 3 * rng.random((50, 3))) / 4
    columns = {f"{kind}_{j}": values[:, j] for kind, values in (("label", labels), ("proba", proba)) for j in range(3)}
    frame = pl.DataFrame(columns | {"w": weight})
    for name, peer in (averaged("macro") | {"error": sk.hamming_loss}).items():
        assert value(frame, name) == pytest.approx(peer(labels, proba > 0.5, sample_weight=weight)), name
    for name, peer in {"roc_auc": sk.roc_auc_score, "average_precision": sk.average_precision_score}.items():
        assert value(frame, name) == pytest.approx(peer(labels, proba, sample_weight=weight)), name

    gaps = frame.with_columns(label_0=pl.when(pl.int_range(50) >= 20).then("label_0"))
    known = [slice(20, None), slice(None), slice(None)]
    each = [sk.f1_score(labels[k, j], proba[k, j] > 0.5, sample_weight=weight[k]) for j, k in enumerate(known)]
    assert value(gaps, "f1_macro") == pytest.approx(np.mean(each))


@given(SEEDS)
def test_regression_metrics_agree(seed):
    labels, noise, weight = np.random.default_rng(seed).lognormal(size=(3, 40))
    frame = pl.DataFrame({"label": labels, "prediction": labels + noise - 1, "w": weight})
    for name, peer in {"mae": sk.mean_absolute_error, "rmse": sk.root_mean_squared_error, "r2": sk.r2_score}.items():
        assert value(frame, name) == pytest.approx(peer(labels, labels + noise - 1, sample_weight=weight)), name


def test_costs_are_the_priced_confusion_matrix(tmp_path):
    frame, labels, proba, weight = classes(0, 3)
    prices = np.array([[0, 1, 5], [2, 0, 1], [10, 1, 0]])
    expected = (sk.confusion_matrix(labels, proba.argmax(axis=1), sample_weight=weight) * prices).sum() / weight.sum()
    (tmp_path / "c.csv").write_text("true,2,1,0\n0,5,1,0\n1,1,0,2\n2,0,1,10\n")
    for costs in (prices, {0: {2: 5}, 1: {0: 2}, 2: {0: 10}}, tmp_path / "c.csv"):
        assert value(frame, None, costs=costs) == pytest.approx(expected)


def test_an_unacceptable_mistake_can_rank_3_percent_below_5():
    labels, row = np.zeros(1000, dtype=int), np.arange(1000)
    weight = np.where(row < 10, 10, 1)
    careless, careful = (
        pl.DataFrame({"label": labels, "prediction": wrong * 1, "w": weight}) for wrong in (row < 30, row >= 950)
    )
    assert (value(careless, "error"), value(careful, "error")) == pytest.approx((120 / 1090, 50 / 1090))


@pytest.mark.parametrize(
    "name", ["error", "balanced_error", "precision", "f1_micro", "f1_macro", "roc_auc", "average_precision", "log_loss"]
)
def test_a_rows_pull_is_the_slope_of_the_loss_in_its_weight(name):
    predictions = load(classes(1, 3)[0], weight="w")
    rows, read = predictions.splits["dev"], partial(METRICS[name].read, predictions.task)
    nudged = [read(rows.reweighted(1 + 1e-6 * unit)).loss for unit in np.eye(len(rows))]
    np.testing.assert_allclose(read(rows).pull, (np.array(nudged) - read(rows).loss) / 1e-6, atol=1e-6)


@pytest.mark.parametrize(("function", "higher"), [(sk.matthews_corrcoef, True), (sk.brier_score_loss, False)])
def test_a_users_function_gives_its_own_value_and_direction(function, higher):
    frame, labels, proba, weight = classes(0, 2)
    diagnosis = diagnose(frame, metric=function, weight="w")
    outputs = proba.argmax(axis=1) if higher else proba[:, 1]
    assert diagnosis.rungs["dev"].value == pytest.approx(function(labels, outputs, sample_weight=weight))
    assert diagnosis.higher_is_better == higher


def test_a_users_function_cannot_silently_drop_weights():
    with pytest.raises(InputError, match="sample_weight"):
        value(classes(0, 2)[0], lambda labels, predictions: np.mean(labels == predictions))


def test_a_reweighted_function_without_weights_is_close_to_the_weighted_value():
    predictions = load(classes(0, 2, n=2000)[0])
    rows = predictions.splits["dev"]
    tilted = replace(rows, weight=1 + 3.0 * (rows.labels != rows.prediction))
    own = choose_metric(lambda labels, guesses: np.mean(labels != guesses), predictions.task, rows)
    values = [Scorer(predictions.task, metric).value(tilted) for metric in (own, METRICS["error"])]
    assert values[0] == pytest.approx(values[1], abs=0.01)


@pytest.mark.parametrize(
    ("metric", "message"),
    [("rmse", "not a metric for classification"), ("roc_auc", "needs probabilities"), ("cost", "--costs")],
)
def test_a_metric_that_does_not_fit_is_refused(metric, message):
    with pytest.raises(InputError, match=message):
        diagnose(ladder(n=50, dev=10), metric=metric)


@pytest.mark.parametrize(
    ("given", "metric", "amount"), [("1%", "error", 0.01), (0.01, "error", 0.01), (1, "f1", 1), ("250", "rmse", 250)]
)
def test_a_human_figure_is_in_the_metrics_units(given, metric, amount):
    assert read_amount(given, METRICS[metric], "--human") == amount


@pytest.mark.parametrize(
    ("given", "metric"), [(1, "error"), ("7.5", "error"), (95, "f1"), ("1%", "rmse"), ("nan", "error"), (-0.1, "error")]
)
def test_a_human_figure_that_cannot_be_meant_is_refused(given, metric):
    with pytest.raises(InputError, match="--human is"):
        read_amount(given, METRICS[metric], "--human")


def test_a_users_function_may_be_annotated_with_types_that_only_a_checker_imports():
    def wrong(labels: Unimported, predictions: Unimported, sample_weight: Unimported):  # noqa: F821
        return np.average(labels != predictions, weights=sample_weight)

    frame = classes(0, 2)[0]
    assert value(frame, wrong) == pytest.approx(value(frame, "error"))
