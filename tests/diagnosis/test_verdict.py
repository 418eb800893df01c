"""The worked examples of the method, and the rules of ranking."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from headway import diagnose
from tests.builders import by_oracle, causes, in_dev, ladder, world

BIAS, VARIANCE, MISMATCH = "avoidable_bias", "variance", "data_mismatch"


@pytest.mark.parametrize(
    ("human", "errors", "expected"),
    [
        (1, {"train": 8, "dev": 10}, [(BIAS, 7), (VARIANCE, 2)]),
        (7.5, {"train": 8, "dev": 10}, [(VARIANCE, 2), (BIAS, 0.5)]),
        (0, {"train": 1, "train_dev": 9, "dev": 10}, [(VARIANCE, 8), (BIAS, 1), (MISMATCH, 1)]),
        (0, {"train": 1, "train_dev": 1.5, "dev": 10}, [(MISMATCH, 8.5), (BIAS, 1), (VARIANCE, 0.5)]),
        (0, {"train": 10, "train_dev": 11, "dev": 12}, [(BIAS, 10), (VARIANCE, 1), (MISMATCH, 1)]),
        (0, {"train": 10, "train_dev": 11, "dev": 20}, [(BIAS, 10), (MISMATCH, 9), (VARIANCE, 1)]),
        (0, {"train": 15, "dev": 30}, [(BIAS, 15), (VARIANCE, 15)]),
        (
            1,
            {"train": 2, "train_dev": 2.5, "dev": 3, "test": 9},
            [("dev_overfit", 6), (BIAS, 1), (VARIANCE, 0.5), (MISMATCH, 0.5)],
        ),
        (4, {"train": 7, "train_dev": 10, "dev": 6, "test": 6}, [(BIAS, 3), (VARIANCE, 3)]),
        (2, {"train": 2, "dev": 2, "test": 2, "live": 8}, [("real_world", 6)]),
    ],
)
@pytest.mark.parametrize("metric", ["error", "accuracy"])
def test_the_worked_examples_in_either_direction(human, errors, expected, metric):
    diagnosis = diagnose(ladder(**errors), f"{human if metric == 'error' else 100 - human}%", metric)
    assert [(f.cause, round(100 * f.cost, 6)) for f in diagnosis.findings] == expected
    assert diagnosis.verdict == expected[0][0]
    assert all(100 * diagnosis.gaps[cause].value == pytest.approx(cost) for cause, cost in expected)


def test_the_two_by_three_table_shows_no_mismatch():
    diagnosis = diagnose(ladder(train=7, train_dev=10, dev=6), human="4%", human_target="6%")
    assert causes(diagnosis) == [BIAS, VARIANCE]
    assert diagnosis.rungs["floor"].target == 0.06


def test_a_target_that_people_find_harder_too_is_no_mismatch():
    table = ladder(train=1, train_dev=1, dev=8)
    assert diagnose(table, human="1%").verdict == MISMATCH
    assert diagnose(table, human="1%", human_target="8%").verdict == "none"
    assert diagnose(table, human="1%", human_target="5%").findings[0].cost == pytest.approx(0.03)
    assert diagnose(ladder(train=1, dev=8), human="1%", human_target="8%").verdict == "none"


def test_memorising_below_the_floor_is_not_variance():
    assert diagnose(ladder(train=0, dev=16), human="14%").findings[0].cost == pytest.approx(0.02)


def test_passing_human_level_is_said_and_gives_no_negative_bias():
    diagnosis = diagnose(ladder(train=0.3, dev=0.4), human="1%")
    assert (diagnosis.verdict, diagnosis.rungs["floor"].passed) == ("undetermined", True)
    assert BIAS not in diagnosis.gaps
    assert "passed human level" in diagnosis.cautions[0].summary


def test_with_no_floor_only_mismatch_can_be_concluded():
    open_ = diagnose(ladder(train=1, train_dev=9, dev=9))
    assert (open_.verdict, open_.settle[0].need) == ("undetermined", "human")
    assert open_.gaps[VARIANCE].value == pytest.approx(0.08)
    assert causes(diagnose(ladder(train=1, train_dev=9, dev=20))) == [MISMATCH]


def test_the_assumption_without_train_dev_is_stated():
    assert "taken to be variance" in diagnose(ladder(train=1, dev=9), human=0.01).notes[0]


def test_dev_alone_shows_a_gain_but_not_its_cause():
    diagnosis = diagnose(ladder(dev=10), human=0.01)
    assert (diagnosis.verdict, diagnosis.settle[0].need) == ("undetermined", "train")
    assert diagnose(ladder(dev=1), human=0.01).verdict == "none"


def test_the_rows_asked_for_do_settle_it():
    small = diagnose(ladder(n=100, train=5, dev=9), human="5%")
    assert small.verdict == "undetermined"
    more = max(need.rows for need in small.settle)
    assert 100 < more < 2000
    assert diagnose(ladder(n=100 + more, train=5, dev=9), human="5%").verdict != "undetermined"


def test_min_cost_hides_cheap_findings():
    assert causes(diagnose(ladder(train=8, dev=10), human="1%", min_cost="3%")) == [BIAS]


def test_all_the_checks_together_seldom_cry_wolf():
    rng, alarms = np.random.default_rng(0), 0
    split = np.repeat(["train", "train_dev", "dev", "test", "live"], 300)
    for _ in range(400):
        labels = rng.integers(2, size=len(split))
        table = pl.DataFrame({"split": split, "label": labels, "prediction": labels ^ (rng.random(len(split)) < 0.1)})
        alarms += bool(diagnose(table, human=0.1).findings)
    assert alarms / 400 < 0.05


def test_hard_predictions_list_what_was_skipped():
    assert {skip.check for skip in diagnose(ladder(train=8, dev=10), human=0.01).skipped} == {
        "leakage",
        "label_noise",
        "slices",
        "calibration",
    }


def test_a_class_that_is_never_predicted_is_called_out():
    table = pl.DataFrame({"label": ["fraud"] * 10 + ["fine"] * 990, "prediction": ["fine"] * 1000})
    assert 'never predicts "fraud"' in diagnose(table).cautions[0].summary


def test_row_order_changes_nothing():
    table = by_oracle(in_dev(world(n=600), x0=pl.col("x0") + 1))
    assert diagnose(table).to_dict() == diagnose(table.sample(fraction=1, shuffle=True, seed=3)).to_dict()


def test_test_rows_give_one_number_and_nothing_else():
    table = by_oracle(world(n=600, splits=("train", "dev", "test")))
    # The same errors, moved onto other inputs: anything that searched these rows would notice.
    scrambled = in_dev(table, "test", **{f"x{j}": pl.col(f"x{j}").shuffle(j) for j in range(5)})
    assert repr(diagnose(table)) == repr(diagnose(scrambled))


def test_a_test_set_from_elsewhere_is_not_blamed_on_dev():
    table = by_oracle(in_dev(world(splits=("train", "dev", "test")), "test", x0=pl.col("x0") + 2))
    assert [(f.cause, f.kind, f.columns) for f in diagnose(table).findings] == [(MISMATCH, "dev_and_test", ())]


@given(
    st.dictionaries(st.sampled_from(["train", "train_dev", "dev", "test", "live"]), st.integers(0, 100), min_size=1),
    st.sampled_from([1, 2, 7, 300]),
    st.sampled_from([None, 0.0, 0.2]),
    st.sampled_from([None, 0.1]),
)
def test_any_ladder_gives_a_consistent_document(errors, n, human, target):
    diagnosis = diagnose(ladder(n=n, **errors), human, human_target=target)
    document = json.loads(json.dumps(diagnosis.to_dict(), allow_nan=False))
    costs = [finding["cost"] for finding in document["findings"]]
    assert costs == pytest.approx(sorted(costs, reverse=True))
    assert all(0 < f["low"] <= f["cost"] <= f["high"] and f["next"] for f in document["findings"])
    assert all(rung["low"] <= rung["value"] <= rung["high"] for rung in document["rungs"].values())
    assert document["verdict"] == (causes(diagnosis) or ["undetermined" if document["settle"] else "none"])[0]
    assert diagnosis.summary in " ".join(repr(diagnosis).split())


def test_f1_with_no_positive_labels_is_still_reported():
    table = pl.DataFrame({"label": [0] * 50, "prediction": [0] * 45 + [1] * 5})
    assert diagnose(table, metric="f1").confusions[0].ceiling == 1


def test_two_very_unequal_rows_give_a_finite_interval():
    table = pl.DataFrame({"label": [0, 1], "proba": [0.4, 0.1], "w": [1, 100]})
    assert np.isfinite(diagnose(table, metric="log_loss", weight="w").rungs["dev"].high)
