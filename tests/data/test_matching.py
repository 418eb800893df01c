import numpy as np
import polars as pl
import pytest

import headway
from headway.data.loading import load_dataset
from headway.data.matching import match_rows
from headway.data.roles import Choices
from tests.builders import customers

TABLE = customers(3000, noise=0.2).drop("customer_id").with_row_index("truth")


def twins(new, known=TABLE, **choices):
    """Return what each row of `new` was taken for. `truth` is hidden from the matching."""
    ours, theirs = (
        load_dataset(table.drop("truth"), Choices(**{"label": "churn"} | choices))[0] for table in (new, known)
    )
    found = match_rows(ours, theirs, whole=True)
    return np.where(found >= 0, known["truth"].to_numpy()[found].astype(int), -1).tolist()


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.sort("age"),
        lambda t: t.sample(1000, seed=0).drop("usage"),
        lambda t: t.with_columns(pl.col("spend").fill_null(0)).sort("age"),
        lambda t: t.with_columns(pl.col("usage").clip(-2.4, 2.4), pl.col("spend").fill_null(0)).reverse(),
        lambda t: t.with_columns(pl.col("churn").shuffle(0)).reverse(),
        lambda t: t.select("truth", "churn", renamed="usage"),
    ],
)
def test_rows_are_known_again_after_ordinary_edits(change):
    assert twins(change(TABLE)) == change(TABLE)["truth"].to_list()


def test_a_row_number_that_has_shifted_pairs_nothing_wrongly():
    new = TABLE.filter(pl.col("truth") != 2500)
    assert twins(new.with_row_index("index"), TABLE.with_row_index("index")) == new["truth"].to_list()


def test_an_id_holds_a_row_whose_every_feature_was_edited():
    known = TABLE.with_columns(id=pl.format("p{}", "truth"))
    new = pl.concat([known.head(5).with_columns(pl.col("usage") + 1, pl.col("age") + 1), known.slice(5)]).reverse()
    assert twins(new, known) == new["truth"].to_list()


def test_the_group_tells_rows_apart_that_look_alike():
    known = TABLE.select("truth", "plan", "region", "churn", patient=pl.col("truth") % 1499)
    new = known.unique(["plan", "region", "patient"], keep="none").sort("patient", "truth")
    assert twins(new, known, group="patient") == new["truth"].to_list()


def test_other_rows_are_not_taken_for_known_ones():
    fresh = customers(3000, seed=1, noise=0.2).drop("customer_id").with_row_index("truth")
    assert set(twins(fresh)) == set(twins(fresh.select("truth", "plan", "churn", other="usage"))) == {-1}


@pytest.mark.parametrize(
    ("options", "edit"),
    [
        ({"time": "joined", "target": "region=north"}, {}),
        ({"time": "joined"}, {"joined": "2030-01-01"}),
        ({"group": "age"}, {"age": 18}),
    ],
)
def test_a_few_mended_cells_deal_no_row_again(tmp_path, options, edit):
    table, out = customers(3000), tmp_path / "split.csv"
    before = headway.split(table, "churn", out, **options).table
    mended = table.with_columns(table[name].scatter(range(5), value) for name, value in edit.items())
    assert headway.split(mended, "churn", out, **options).table["split"].equals(before["split"])
    if "time" in options:
        assert before.filter(split="train")["joined"].max() < before.filter(split="dev")["joined"].min()
