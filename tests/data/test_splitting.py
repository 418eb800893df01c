import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

import headway
from headway.data.splitting.sizes import held_out_size
from tests.builders import customers


def plain(rows, classes=2, seed=0, **columns):
    rng = np.random.default_rng(seed)
    return pl.DataFrame({"x": rng.normal(size=rows), "label": rng.integers(classes, size=rows), **columns})


def test_sizes_follow_the_amount_of_data():
    assert headway.split(plain(5000)).sizes == {"train": 3000, "dev": 1000, "test": 1000}
    assert held_out_size(1_000_000) == pytest.approx(10_000)
    sizes = [held_out_size(rows) for rows in np.geomspace(100, 1e8, 50)]
    assert sizes == sorted(sizes)


def test_dev_and_test_come_from_the_target_alone():
    result = headway.split(plain(210_000, source=["web"] * 200_000 + ["mobile"] * 10_000), target="source=Mobile")
    held = result.table.filter(pl.col("split").is_in(["dev", "test"]))
    assert (result.sizes["dev"], result.sizes["test"], set(held["source"])) == (2500, 2500, {"mobile"})
    assert result.sizes["train"] + result.sizes["train_dev"] == 205_000
    assert (result.table.filter(split="train_dev")["source"] == "mobile").mean() == pytest.approx(5 / 205, abs=0.01)


def test_the_detectable_difference_is_found_four_times_in_five():
    result, rng = headway.split(plain(5000)), np.random.default_rng(0)
    chances = [0.05 + result.detectable / 2, 0.05 - result.detectable / 2, 0.9]
    found = [binomtest(won, won + lost).pvalue < 0.05 for won, lost, _ in rng.multinomial(1000, chances, 600)]
    assert 0.72 < np.mean(found) < 0.86


@given(st.integers(60, 1500), st.integers(2, 9), st.integers(0, 50))
def test_every_stratum_is_shared_out_to_within_a_row_or_two(rows, classes, seed):
    table = plain(rows, classes, seed, site=np.random.default_rng(seed).choice(list("abc"), rows))
    result = headway.split(table, stratify="site", seed=seed).table
    for keys in (["label"], ["label", "site"]):
        cells = result.group_by(keys).agg(pl.len(), dev=(pl.col("split") == "dev").sum())
        assert (cells["dev"] - cells["len"] / 5).abs().max() <= 2


@given(st.integers(3, 60), st.integers(0, 50))
def test_groups_and_copies_stay_together_and_no_split_is_empty(groups, seed):
    table = plain(300, 3, seed, patient=np.arange(300) % groups)
    result = headway.split(pl.concat([table, table.head(40)]), group="patient").table
    assert set(result["split"]) == {"train", "dev", "test"}
    for column in ("split", "fold"):
        assert result.group_by("patient").agg(pl.col(column).n_unique())[column].max() == 1


def test_copies_stay_together_whatever_their_ids_and_groups():
    table = plain(2000, patient=np.arange(2000) // 2)
    copies = table.head(200).with_columns(pl.col("patient") + 5000)
    result = headway.split(pl.concat([table, copies]).with_row_index("id"), group="patient").table
    assert result.group_by("x").agg(pl.col("split").n_unique())["split"].max() == 1


def test_chance_repeats_of_a_few_values_are_still_split_evenly():
    result = headway.split(plain(5000).with_columns(x=(pl.col("x") > 0) * 1))
    assert result.sizes["dev"] == 1000


def test_a_split_that_lacks_the_rare_class_is_named():
    result = headway.split(plain(100).with_columns(label=pl.Series(["a"] * 98 + ["b"] * 2)))
    assert (result.lacking, result.coverage["b"]) == ({"test": ["b"]}, {"train": 1, "dev": 1, "test": 0})
    assert 'test lacks "b"' in str(result)


def test_four_groups_and_three_classes_report_their_coverage():
    table = plain(120, patient=np.repeat(list("pqrs"), 30)).with_columns(label=np.repeat([0, 1, 2, 2], 30))
    result = headway.split(table, group="patient")
    assert min(result.sizes[split] for split in ("train", "dev", "test")) == 30
    assert all(result.lacking[split] for split in ("dev", "test"))


def test_time_puts_the_latest_rows_in_test_and_keeps_a_day_whole():
    result = headway.split(customers(3000), "churn", time="joined").table
    spans = {split: (part["joined"].min(), part["joined"].max()) for (split,), part in result.group_by("split")}
    assert max(spans["train"][1], spans["train_dev"][1]) < spans["dev"][0] <= spans["dev"][1] < spans["test"][0]


def test_small_data_gets_folds_and_very_small_data_one_set_for_dev_and_test():
    small, tiny = headway.split(plain(400)), headway.split(plain(40))
    assert small.table["fold"].drop_nulls().value_counts()["count"].to_list() == [64] * 5
    assert small.table.filter(split="test")["fold"].count() == 0
    assert (small.optimistic, tiny.optimistic, "test" in tiny.sizes) == (False, True, False)
    assert "optimistic" in str(tiny) and headway.split(plain(5000), test=False).optimistic


@pytest.mark.parametrize("options", [{}, {"group": "age"}, {"target": "region=north"}, {"time": "joined"}])
@pytest.mark.parametrize("rows", [300, 3000])
def test_no_row_changes_split_when_data_is_added(tmp_path, options, rows):
    old, new, out = customers(rows), customers(rows, seed=1), tmp_path / "split.csv"
    before = headway.split(old, "churn", out, **options).table
    by_column = headway.split(pl.concat([before, new], how="diagonal"), "churn", **options).table
    by_file = headway.split(pl.concat([new, old]).drop("customer_id"), "churn", out, **options).table
    for after in (by_column.head(rows), by_file.tail(rows)):
        assert after["split"].to_list() == before["split"].to_list()
    assert (
        by_file["split"].null_count() == 0 and (by_file["split"] == "train").sum() > (before["split"] == "train").sum()
    )


def test_the_order_of_the_file_changes_nothing():
    table = customers(1500)
    one, other = (headway.split(rows, "churn").table.sort("customer_id") for rows in (table, table.reverse()))
    assert one.equals(other)


def test_an_earlier_split_that_breaks_a_new_rule_is_not_kept(tmp_path):
    headway.split(customers(2000), "churn", tmp_path / "s.csv")
    result = headway.split(customers(2000), "churn", tmp_path / "s.csv", target="region=north")
    assert set(result.table.filter(split="dev")["region"]) == {"north"}


def test_cells_come_out_as_they_went_in(tmp_path):
    table = plain(60, phone=[f"555 {i:03} 1{i:02}" for i in range(60)], remark=["=1+1", "-", "fine"] * 20)
    table.write_csv(tmp_path / "in.csv")
    headway.split(tmp_path / "in.csv", out=tmp_path / "out.csv", id="phone")
    out = pl.read_csv(tmp_path / "out.csv")
    assert out["phone"].equals(table["phone"]) and set(out["remark"]) == {"'=1+1", "-", "fine"}
    assert headway.split(tmp_path / "out.csv", id="phone").table["remark"].equals(table["remark"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "region=west"}, 'no labelled row has "west" in region. It holds north and south'),
        ({"target": "region"}, "COLUMN=VALUE"),
        ({"time": "plan"}, "neither dates nor numbers"),
        ({"time": "spend"}, "the empty cell in spend is not a time"),
        ({"stratify": "regoin"}, 'no column "regoin" for --stratify'),
        ({"out": "split.xlsx"}, "must end in"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(headway.InputError, match=message):
        headway.split(customers(200), "churn", **options)


def test_neither_the_input_nor_a_strange_file_is_overwritten(tmp_path):
    headway.split(customers(200), "churn", tmp_path / "a.csv")
    (tmp_path / "b.csv").write_text("my,accounts\n1,2\n")
    for out, message in (("a.csv", "is the input"), ("b.csv", "holds something else")):
        with pytest.raises(headway.InputError, match=message):
            headway.split(tmp_path / "a.csv", "churn", tmp_path / out)


def posts(texts, times, seed=0):
    rows = len(texts) * times
    return plain(rows, seed=seed, text=np.repeat(texts, times), day=np.random.default_rng(seed).permutation(rows))


def places(table, key):
    return table.group_by(key).agg(
        pl.col("split", "fold").n_unique() if "fold" in table else pl.col("split").n_unique()
    )


LONG = [f"the parcel numbered {n} has still not come" for n in range(150)]


@given(st.integers(2, 10), st.integers(0, 50))
def test_a_text_stays_in_one_split_and_fold_whatever_its_other_cells_and_its_case(times, seed):
    shouted = pl.when(pl.col("day") % 3 == 0).then(pl.col("text").str.to_uppercase()).otherwise("text")
    result = headway.split(posts(LONG, times, seed).with_columns(text=shouted), seed=seed)
    assert places(result.table, pl.col("text").str.to_lowercase()).drop("text").to_numpy().max() == 1
    assert abs(result.sizes["test"] - 30 * times) <= 2 * times


@pytest.mark.parametrize(
    ("texts", "times"),
    [([f"thanks a lot {n}" for n in range(150)], 8), (LONG[:15], 10), (LONG[:40], 30)],
    ids=["short", "few", "categories"],
)
def test_values_that_repeat_by_nature_bind_no_rows(texts, times):
    assert (places(headway.split(posts(texts, times)).table, "text")["split"] > 1).mean() > 0.8


def test_a_stock_text_binds_no_rows_and_no_text_breaks_the_order_of_time():
    table = pl.concat([posts(LONG, 4), posts(["this message was removed by its author"], 200, 1)])
    spread = places(headway.split(table).table, "text").filter(pl.col("split") > 1)
    assert spread["text"].to_list() == ["this message was removed by its author"]
    timed = headway.split(posts(LONG, 4), time="day").table
    assert timed.filter(split="train")["day"].max() < timed.filter(split="test")["day"].min()


def test_the_last_of_many_columns_is_named_when_the_label_is_not():
    with pytest.raises(headway.InputError, match=r"c11, \.\.\., c57, c58, c59 and income\."):
        headway.split(pl.DataFrame({name: range(60) for name in [*(f"c{j}" for j in range(60)), "income"]}))
