import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import matthews_corrcoef
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from headway import diagnose
from tests.builders import by_model, by_oracle, causes, logit, matrix, world

BEST = diagnose(by_oracle(world(n=20_000, splits=("dev",))).select("label", "proba")).rungs["dev"].value


@pytest.mark.parametrize("splits", [("train", "train_dev", "dev"), ("train", "dev"), ("train", "test")], ids="-".join)
@pytest.mark.parametrize(
    ("model", "cause"), [(LogisticRegression(), "avoidable_bias"), (DecisionTreeClassifier(random_state=0), "variance")]
)
def test_the_challenger_tells_bias_from_variance(splits, model, cause):
    diagnosis = diagnose(by_model(world(splits=splits), model))
    assert causes(diagnosis) == [cause]
    assert diagnosis.rungs["floor"].source == "challenger"
    assert BEST - 0.01 < diagnosis.rungs["floor"].value < BEST + 0.04


def test_the_best_possible_model_has_nothing_to_gain():
    assert diagnose(by_oracle(world())).verdict == "none"


@pytest.mark.parametrize(
    "metric", ["f1", "recall", "precision", "balanced_error", "roc_auc", "log_loss", matthews_corrcoef]
)
def test_every_kind_of_metric_finds_bias_only_where_it_is(metric):
    table = world(n=1500)
    assert causes(diagnose(by_oracle(table), metric=metric)) == []
    weak = table.with_columns(proba=1 / (1 + (-1.5 * pl.col("x0")).exp()))
    assert causes(diagnose(weak, metric=metric)) == ["avoidable_bias"]


@pytest.mark.parametrize("metric", ["rmse", "mae", "r2"])
@pytest.mark.parametrize(("depth", "cause"), [(2, "avoidable_bias"), (None, "variance")])
def test_regression(metric, depth, cause):
    table = world(n=1000)
    table = table.with_columns(label=logit(matrix(table)) + np.random.default_rng(1).normal(size=table.height))
    assert causes(diagnose(by_model(table, DecisionTreeRegressor(max_depth=depth, random_state=0)), metric=metric)) == [
        cause
    ]


def test_multilabel_with_missing_labels():
    table = world(n=1000).drop("label").with_columns(
        label_a=pl.when(pl.col("x4") < 1).then(pl.col("x0") + pl.col("x1") > 0), prediction_a=pl.col("x0") > 0,
        label_b=pl.col("x2") + pl.col("x3") > 0, prediction_b=pl.col("x2") > 0,
    )  # fmt: skip
    assert causes(diagnose(table)) == ["avoidable_bias"]


def test_a_weak_challenger_proves_nothing():
    table = by_model(world(), DecisionTreeClassifier(random_state=0)).drop("x0", "x1", "x2")
    diagnosis = diagnose(table)
    assert (diagnosis.verdict, "floor" in diagnosis.rungs) == ("undetermined", False)


def test_a_tiny_training_set_is_variance_even_if_no_model_of_it_does_better():
    table = by_model(world(n=2000).slice(3880), LogisticRegression()).drop("prediction")
    assert diagnose(by_model(table, DecisionTreeClassifier(random_state=0))).findings[0].cost > 0.1


def test_a_column_that_is_the_label_is_a_caution_and_no_floor():
    table = by_oracle(world()).with_columns(outcome=pl.col("label").replace_strict({0: "kept", 1: "left"}))
    diagnosis = diagnose(table)
    assert diagnosis.verdict == "none"
    assert [(caution.kind, caution.columns) for caution in diagnosis.cautions] == [("giveaway", ("outcome",))]


def test_an_easy_problem_is_a_caution_and_no_leak():
    table = world().with_columns(label=pl.col("x0") > 0, prediction=pl.col("x0") > 0.002)
    diagnosis = diagnose(table)
    assert (causes(diagnosis), diagnosis.cautions[0].columns) == ([], ("x0",))


@pytest.mark.parametrize("splits", [("train", "train_dev", "dev"), ("train", "dev")], ids="-".join)
def test_augmented_train_rows_do_not_lower_the_floor(splits):
    table, rng = world(n=800, splits=splits, columns=8), np.random.default_rng(0)
    train = table.filter(split="train")
    shaken = [
        train.with_columns(pl.col(f"x{j}") + rng.normal(0, 0.02, train.height) for j in range(8)) for _ in range(3)
    ]
    assert causes(diagnose(by_oracle(pl.concat([table, *shaken])))) == []


def test_a_handful_of_rows_on_which_both_models_agree_settles_nothing():
    assert diagnose(by_oracle(world(splits=("train", "dev")).head(5030))).verdict == "undetermined"


@pytest.mark.parametrize(("train_error", "is_suspect"), [(0, True), (0.15, False)])
def test_with_no_floor_variance_is_the_suspect_only_where_train_is_nearly_fitted(train_error, is_suspect):
    wrong = np.concatenate([np.arange(1000) < 1000 * train_error, np.arange(1000) < 250])
    labels = np.arange(2000) % 2
    diagnosis = diagnose(
        pl.DataFrame({"split": np.repeat(["train", "dev"], 1000), "label": labels, "prediction": labels ^ wrong})
    )
    assert diagnosis.verdict == "undetermined" and "--human 4%" in diagnosis.settle[0].summary
    assert diagnosis.summary.startswith("Variance is the suspect: the model loses 25.0 points") == is_suspect


@pytest.mark.parametrize(("rows", "needs"), [(60, ["rows"]), (3000, [])])
def test_a_flawless_model_is_asked_for_no_floor(rows, needs):
    labels = np.arange(rows) % 2
    table = pl.DataFrame({"split": np.repeat(["train", "dev"], rows // 2), "label": labels, "prediction": labels})
    assert [need.need for need in diagnose(table).settle] == needs
