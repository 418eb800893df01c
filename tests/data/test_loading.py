from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from headway import InputError
from tests.builders import by_oracle, load, world

TABLE = by_oracle(world(n=200)).with_columns(prediction=(pl.col("proba") > 0.5).cast(int))
FEATURES = ["x0", "x1", "x2", "x3", "x4"]
ROW = pl.int_range(pl.len())


@pytest.mark.parametrize(
    "column",
    [
        ROW.alias("Unnamed: 0"),
        ROW.shuffle(0).alias("n"),
        ROW.over("split").alias("n"),
        (1000 + 7 * ROW).alias("n"),
        pl.format("order-{}", ROW).alias("n"),
        (pl.col("label") == pl.col("prediction")).alias("correct"),
        (pl.col("label") != pl.col("prediction")).alias("oops"),
        (pl.col("label") - pl.col("proba")).abs().alias("surprise"),
        pl.format("{}{}", "label", "prediction").alias("cell"),
        pl.col("x0").alias("loss"),
        pl.max_horizontal("proba", 1 - pl.col("proba")).alias("confidence"),
    ],
    ids=str,
)
def test_row_numbers_and_outcomes_are_no_features(column):
    predictions = load(TABLE.with_columns(column))
    assert predictions.roles["feature"] == FEATURES
    assert list(predictions.ignored) == [column.meta.output_name()]


def test_a_residual_under_any_name_is_no_feature():
    frame = TABLE.select("x0", "x1", label=pl.col("x0") + pl.col("x2"), prediction="x0", miss=pl.col("x2") ** 2)
    assert list(load(frame).ignored) == ["miss"]


def test_weight_and_group_are_features_unless_named():
    frame = TABLE.with_columns(weight=70 + pl.col("x0"), group=ROW % 9)
    assert {"weight", "group"} <= set(load(frame).roles["feature"])
    named = load(frame, weight="Weight", group="group")
    assert (named.roles["feature"], named.roles["weight"]) == (FEATURES, ["weight"])


@pytest.mark.parametrize(
    ("typed", "split"), [("Val", "dev"), ("validation", "dev"), ("Train-Dev", "train_dev"), ("prod", "live")]
)
def test_usual_spellings_of_splits_are_known(typed, split):
    assert list(load(TABLE.with_columns(split=pl.lit(typed))).splits) == [split]


@pytest.mark.parametrize(
    ("source", "choices", "message"),
    [
        (TABLE.with_columns(split=pl.lit("fold 1")), {}, 'row 1: "fold 1" in split is not a split'),
        (TABLE.rename({"split": "subset"}), {}, "subset seems to hold the splits"),
        ({"dev": TABLE}, {}, "given as dev, but"),
        ({"holiday": TABLE}, {}, "not a split"),
        ([TABLE.drop("split"), TABLE.drop("split")], {}, "Say which split"),
        (TABLE, {"weight": "x0"}, "is not a weight"),
        (TABLE, {"group": "patient"}, 'no column "patient" for --group'),
        (TABLE, {"task": "multilabel"}, "does not have the columns"),
        (TABLE, {"positive": "maybe"}, 'no class "maybe"'),
    ],
)
def test_what_cannot_be_meant_is_refused(source, choices, message):
    with pytest.raises(InputError, match=message):
        load(source, **choices)


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%Y"])
def test_dates_are_read_in_their_usual_forms(form):
    days = [date(2024, 1, 1) + timedelta(i % 90) for i in range(TABLE.height)]
    frame = TABLE.with_columns(day=pl.Series(days))
    typed = load(frame.with_columns(pl.col("day").dt.strftime(form)))
    assert typed.splits["dev"].features.equals(load(frame).splits["dev"].features)


def test_ambiguous_dates_are_not_guessed():
    predictions = load(TABLE.with_columns(day=pl.format("0{}/02/2024", 1 + ROW % 9)))
    assert predictions.splits["dev"].features["day"].dtype == pl.String
    assert "day-first or month-first" in predictions.notes[0]


def test_rows_come_in_one_order_however_the_table_is_sorted():
    shuffled = TABLE.sample(fraction=1, shuffle=True, seed=1).select(TABLE.columns[::-1])
    for one, other in zip(load(TABLE).splits.values(), load(shuffled).splits.values(), strict=True):
        assert one.features.equals(other.features)
        np.testing.assert_array_equal(one.proba, other.proba)


@pytest.mark.parametrize("name", ["*", "^x.*$"])
def test_a_name_that_looks_like_a_pattern_is_one_column(name, tmp_path):
    (tmp_path / "p.csv").write_text(TABLE.write_csv().replace("x4", name, 1))
    assert load(tmp_path / "p.csv").roles["feature"] == [f"[{name}]", *FEATURES[:4]]


def test_swapped_probability_columns_are_refused():
    with pytest.raises(InputError, match="contradict"):
        load(TABLE.with_columns(proba_0="proba", proba_1=1 - pl.col("proba")).drop("proba"))
