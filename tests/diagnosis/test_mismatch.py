import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.tree import DecisionTreeClassifier

from headway import diagnose
from tests.builders import by_model, by_oracle, causes, in_dev, ladder, logit, matrix, world

EITHER = pytest.mark.parametrize("splits", [("train", "train_dev", "dev"), ("train", "dev")], ids="-".join)


def only(diagnosis):
    assert causes(diagnosis) == ["data_mismatch"]
    return diagnosis.findings[0]


def thinned_dev(table, chance):
    drawn = np.random.default_rng(0).random(table.height) < chance
    return table.filter((pl.col("split") != "dev") | pl.Series(drawn))


@EITHER
def test_the_column_that_costs_is_named_and_the_harmless_one_is_not(splits):
    table = by_oracle(in_dev(world(splits=splits), x0=pl.col("x0") + 1.5, x4=pl.col("x4") + 3))
    diagnosis = diagnose(table)
    finding = only(diagnosis)
    assert (finding.kind, finding.columns) == ("inputs", ("x0",))
    true_cost = diagnosis.rungs["dev"].value - diagnose(by_oracle(world(splits=splits))).rungs["dev"].value
    assert finding.cost == pytest.approx(true_cost, abs=0.03)
    assert {move.column: bool(move.cost) for move in diagnosis.drift} == {"x0": True, "x4": False}


def test_the_cost_is_shared_out_by_the_harm_that_each_column_does():
    drift = diagnose(by_oracle(in_dev(world(), x0=pl.col("x0") + 1, x3=pl.col("x3") + 1))).drift
    assert [move.column for move in drift] == ["x0", "x3"]
    assert drift[0].cost > drift[1].cost > 0


@EITHER
def test_a_changed_rule(splits):
    table = in_dev(world(splits=splits), label=pl.when(pl.col("x4") > 0.8).then(1 - pl.col("label")).otherwise("label"))
    assert only(diagnose(by_oracle(table))).kind == "rule"


@EITHER
def test_changed_class_shares(splits):
    table = world(n=8000, splits=splits)
    rare = (pl.col("split") == "dev") | (pl.col("label") == 0) | (pl.int_range(pl.len()) % 12 == 0)
    table = table.filter(rare)
    table = table.with_columns(proba=expit(logit(matrix(table)) - np.log(12)))
    assert only(diagnose(table)).kind == "class_shares"


@EITHER
def test_a_lost_column_is_named_and_a_constant_one_is_no_drift(splits):
    diagnosis = diagnose(by_oracle(in_dev(world(splits=splits), x3=None)).with_columns(version=1))
    assert (only(diagnosis).kind, only(diagnosis).columns) == ("lost_column", ("x3",))
    assert [move.column for move in diagnosis.drift] == ["x3"]


def test_a_lost_column_that_costs_nothing_is_a_caution():
    diagnosis = diagnose(by_oracle(in_dev(world(), x4=None)))
    assert (causes(diagnosis), diagnosis.cautions[0].columns) == ([], ("x4",))


@EITHER
def test_harmless_drift_is_no_finding(splits):
    diagnosis = diagnose(by_oracle(in_dev(world(splits=splits), x4=pl.col("x4") + 3)))
    assert (diagnosis.verdict, diagnosis.drift[0].column) == ("none", "x4")


def test_a_tiny_shift_in_a_million_rows_is_no_finding():
    assert diagnose(by_oracle(in_dev(world(n=250_000), x0=pl.col("x0") + 0.02))).verdict == "none"


@EITHER
def test_a_harder_dev_set_is_no_finding(splits):
    table = world(n=5000, splits=splits)
    diagnosis = diagnose(by_oracle(thinned_dev(table, np.exp(-np.abs(logit(matrix(table))) / 3))))
    assert diagnosis.rungs["dev"].value > 2 * diagnosis.rungs["train"].value
    assert causes(diagnosis) == []
    assert any("simply harder" in note for note in diagnosis.notes)


def test_a_region_that_train_all_but_lacks_is_mismatch():
    table = world(n=6000).with_columns(label=pl.when(pl.col("x4") > 1).then(1 - pl.col("label")).otherwise("label"))
    table = table.filter(((pl.col("split") == "dev") == (pl.col("x4") > 1)) | (pl.int_range(pl.len()) % 200 == 0))
    assert diagnose(by_model(table, HistGradientBoostingClassifier(random_state=0))).verdict == "data_mismatch"


def test_two_faults_are_both_found():
    table = by_model(in_dev(world(), x0=pl.col("x0") + 2), DecisionTreeClassifier(random_state=0))
    assert causes(diagnose(table)) == ["data_mismatch", "variance"]


@EITHER
def test_an_unseen_class_is_named_with_its_share_of_the_error(splits):
    table = ladder(n=1000, **dict.fromkeys(splits, 5))
    table = pl.concat([table, pl.DataFrame({"split": "dev", "label": [2] * 150, "prediction": 0}, schema=table.schema)])
    finding = only(diagnose(table, human="5%"))
    assert '"2"' in finding.summary
    assert "75% of the error" in finding.summary


def test_metadata_that_differs_leaves_variance_against_mismatch_open():
    table = ladder(n=2000, train=1, dev=10).with_columns(source=pl.col("split").replace({"train": "web", "dev": "app"}))
    diagnosis = diagnose(table, human=0.01)
    assert (diagnosis.verdict, diagnosis.settle[0].need) == ("undetermined", "train_dev")


def test_metadata_shows_mismatch_if_dev_has_rows_of_both_kinds():
    table = pl.concat(
        [
            ladder(n=2000, train=1, dev=1).with_columns(source=pl.lit("web")),
            ladder(n=2000, dev=21).with_columns(source=pl.lit("app")),
        ]
    )
    finding = only(diagnose(table, human=0.01))
    assert (finding.columns, finding.cost) == (("source",), pytest.approx(0.1))


def test_a_column_that_throws_only_the_model_is_mismatch_without_train_dev():
    table = in_dev(world(splits=("train", "dev")), x4=pl.col("x4") + 30)
    on_dev = (logit(matrix(table)) + 0.3 * table["x4"].to_numpy() > 0).astype(int)
    table = in_dev(table.with_columns(prediction="label"), prediction=pl.Series(on_dev))
    assert only(diagnose(table)).columns == ("x4",)


def test_a_target_that_people_find_easier_is_mismatch_if_the_model_does_not():
    for table in (ladder(train=5, dev=5), ladder(train=5, train_dev=5, dev=5)):
        finding = only(diagnose(table, human="5%", human_target="0.5%"))
        assert (finding.kind, finding.cost) == ("easier_target", pytest.approx(0.045))
