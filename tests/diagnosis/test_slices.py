from datetime import date, timedelta
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import chi2_contingency

from headway import InputError, diagnose, find_slices
from headway.diagnosis.slices.candidates import round_cuts
from headway.diagnosis.slices.surprise import Surprise
from tests.builders import by_oracle, logit, matrix, world

N = 4000


def features(seed=0, n=N):
    rng = np.random.default_rng(seed)
    words = np.array(
        ["good", "bad", "film", "plot", "very", "the", "was", "long", "fun", "dull", *map(str, range(40)), "not"]
    )
    return pl.DataFrame(
        {
            "age": rng.integers(18, 90, n),
            "income": pl.Series(np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(10, 1, n)), nan_to_null=True),
            "town": rng.choice(list("abcdefgh"), n),
            "member": rng.random(n) < 0.5,
            "day": [date(2024, 1, 1) + timedelta(int(d)) for d in rng.integers(365, size=n)],
            "review": [" ".join(rng.choice(words, k)) for k in rng.integers(3, 13, n)],
        }
    )


FEATURES = features()


def wrong_within(rows, seed=1):
    return np.random.default_rng(seed).random(len(rows)) < np.where(rows, 0.7, 0.05)


@pytest.mark.parametrize(
    ("truth", "rule"),
    [
        (pl.col("town") == "c", 'town == "c"'),
        (pl.col("town").is_in(["a", "d", "f"]), 'town in ["a", "d", "f"]'),
        (pl.col("age").is_between(41, 50), "age > 40 and age <= 50"),
        (pl.col("income").is_null(), "income is missing"),
        ((pl.col("age") > 60) & (pl.col("town") == "a"), 'age > 60 and town == "a"'),
        (
            (pl.col("age") <= 50) & (pl.col("town") != "a") & pl.col("member"),
            'age <= 50 and town != "a" and member == 1',
        ),
        (pl.col("day").dt.weekday() > 5, "weekday(day) > Fri"),
        (pl.col("day") > date(2024, 11, 20), "day > 2024-11-"),
        (pl.col("review").str.contains("not"), 'review contains "not"'),
        (pl.col("review").str.count_matches(" ") >= 10, "words(review) > 10"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_planted_slice_is_found_once_and_reads_as_it_was_planted(truth, rule):
    rows = FEATURES.select(truth.fill_null(False)).to_series().to_numpy()
    (found,) = find_slices(FEATURES, wrong_within(rows))
    assert found.rule.startswith(rule)
    assert (found.mask(FEATURES) & rows).sum() / (found.mask(FEATURES) | rows).sum() > 0.9


@pytest.mark.parametrize(("count", "best"), [(5, 0.095), (50, 0.05)])
def test_the_ceilings_of_the_method(count, best):
    """At 10% error, a tag on 5 of 100 errors can bring 9.5% at best, and one on 50 of 100 can bring 5%."""
    row = np.arange(10_000)
    (found,) = find_slices({"tag": np.where(row < 10 * count, "dog", "other")}, row < 1000)
    assert 0.1 - found.ceiling == pytest.approx(best)


@given(st.integers(0, 1000))
def test_a_slices_figures_are_those_of_its_rows(seed):
    rng = np.random.default_rng(seed)
    table = {"a": rng.normal(size=600), "b": rng.integers(5, size=600)}
    loss, weight = (
        rng.exponential(size=600) * (1 + 5 * (table["a"] > 0.8) + 4 * (table["b"] == 2)),
        rng.uniform(1, 2, 600),
    )
    slices = find_slices(table, loss, weight=weight)
    assert slices
    for found in slices:
        rows = found.mask(table)
        rest = np.average(loss[~rows], weights=weight[~rows])
        assert (found.size, found.error) == (rows.sum(), pytest.approx(np.average(loss[rows], weights=weight[rows])))
        assert found.low < found.error < found.high
        for gain, level in ((found.ceiling, 0), (found.gain, rest)):
            assert gain == pytest.approx(np.average(loss - np.where(rows, level, loss), weights=weight))
    for one, other in combinations([found.mask(table) for found in slices], 2):
        assert (one & other).sum() <= 0.4 * (one | other).sum()


def test_the_surprise_of_wrong_answers_is_half_the_g_statistic():
    loss = (np.arange(1000) < 100).astype(float)
    peer = chi2_contingency([[30, 50], [70, 850]], correction=False, lambda_="log-likelihood").statistic / 2
    assert Surprise.of(loss)(np.array(80), np.array(30.0), np.array(8.0)) == pytest.approx(peer, rel=0.01)


@pytest.mark.parametrize(
    "draw", [lambda rng: rng.random(500) < 0.1, lambda rng: rng.pareto(1.5, 500)], ids=["errors", "heavy tail"]
)
def test_chance_slices_stay_under_the_stated_rate(draw):
    table, rng = FEATURES.head(500).drop("review"), np.random.default_rng(0)
    assert np.mean([bool(find_slices(table, draw(rng))) for _ in range(200)]) <= 0.05


def test_errors_that_cluster_in_groups_raise_no_false_alarms():
    rng, group, alarms = np.random.default_rng(0), np.arange(100).repeat(20), np.zeros(2)
    for _ in range(30):
        table, wrong = rng.normal(size=(100, 5))[group], (rng.random(100) < 0.2)[group]
        alarms += bool(find_slices(table, wrong)), bool(find_slices(table, wrong, groups=group))
    assert alarms[0] > 20
    assert alarms[1] <= 2


def test_a_large_table_is_sampled_but_measured_in_full():
    x = np.random.default_rng(0).random((300_000, 3))
    wrong = wrong_within((x[:, 0] > 0.9) & (x[:, 2] <= 0.3))
    (found,) = find_slices(x, wrong)
    assert [condition.value for condition in found.conditions] == pytest.approx([0.9, 0.3], abs=0.005)
    assert found.error == pytest.approx(wrong[found.mask(x)].mean())


def test_a_rule_applies_to_other_tables_and_to_pandas():
    (found,) = find_slices(
        pd.DataFrame(FEATURES.to_dict(as_series=False)), wrong_within((FEATURES["town"] == "c").to_numpy())
    )
    assert found.mask(pd.DataFrame({"town": ["c", None, "z"]})).tolist() == [True, False, False]
    with pytest.raises(InputError, match='needs a column "town"'):
        found.mask({"age": [1]})


@pytest.mark.parametrize(("loss", "message"), [([0.0] * 5, "one number for each"), ([np.nan] * N, r"loss\[0\] is nan")])
def test_a_bad_loss_is_refused(loss, message):
    with pytest.raises(InputError, match=message):
        find_slices(FEATURES, loss)


def test_a_broken_slice_ranks_above_a_merely_hard_one():
    table = world(n=6000, splits=("dev",))
    scores = logit(matrix(table)) * np.where(table["x3"] > 0.5, 0.05, 1)  # hard there, and the model knows it
    labels = np.random.default_rng(1).random(table.height) < expit(scores)
    labels ^= (table["x4"] > 1.9).to_numpy() & (np.arange(table.height) % 3 == 0)  # and here it does not
    slices = diagnose(table.with_columns(label=labels, proba=expit(scores))).slices
    assert [("x4 >" in found.rule, found.kind) for found in slices[:2]] == [(True, "broken"), (False, "hard")]
    assert slices[0].error < slices[1].error


def test_a_slice_that_a_challenger_gets_right_is_broken():
    table = by_oracle(world()).with_columns(prediction=((pl.col("proba") > 0.5) ^ (pl.col("x4") > 1.5)).cast(int))
    assert [found.kind for found in diagnose(table.drop("proba")).slices][:1] == ["broken"]


def test_a_ceiling_in_a_diagnosis_is_in_the_metrics_units():
    rng = np.random.default_rng(0)
    x = rng.random(2000)
    miss = rng.normal(size=2000) * np.where(x > 0.8, 5, 1)
    table = pl.DataFrame({"x": x, "label": 10 * rng.random(2000)}).with_columns(prediction=pl.col("label") + miss)
    found = diagnose(table).slices[0]
    rows, rmse = found.mask(table), np.sqrt(np.mean(miss**2))
    assert found.ceiling == pytest.approx(rmse - np.sqrt(np.mean(np.where(rows, 0, miss) ** 2)))
    assert found.gain == pytest.approx(rmse - np.sqrt(np.mean(miss[~rows] ** 2)))


@pytest.mark.parametrize("codes", [["02134", "10001", "94110"], ["1.10", "1.1", "1.2"], ["01", "1", "x"]])
def test_codes_stay_as_written_in_the_search_and_in_the_mask(codes):
    column = np.array(codes)[np.arange(900) % 3]
    (found,) = find_slices({"code": column}, wrong_within(column == codes[0]))
    assert found.rule == f'code == "{codes[0]}"'
    assert found.mask({"code": codes[:2]}).tolist() == [True, False]


@given(st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=12, unique=True))
def test_cuts_between_few_values_part_each_from_the_next(values):
    ordered = np.unique(values)
    cuts = round_cuts(np.array(values), np.arange(1, 100) / 100)
    assert (ordered[:-1] <= cuts).all() and (cuts < ordered[1:]).all()


def test_cuts_between_few_long_numbers_are_short():
    assert round_cuts(np.array([-4.76425266266, -4.61234567, 0.5, 2]), np.array([0.5])).tolist() == [-4.7, -2, 0.5]
