import json

import numpy as np
import polars as pl
import pytest
from scipy.stats import ttest_rel
from sklearn.metrics import f1_score

import headway
from headway import InputError, Project
from headway.data.rows import Rows
from headway.data.tasks.classification import Classification
from headway.diagnosis.runs.selection import optimism
from headway.metrics.catalogue import METRICS
from headway.metrics.scorer import Scorer
from tests.builders import customers, graded


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def order(project, toml=None):
    if toml is not None:
        (project.folder / "headway.toml").write_text(toml)
    return [run.name for run in project.runs().runs]


def test_with_a_limit_of_100_ms_b_wins(project):
    for name, wrong, latency in (("A", 100, 80), ("B", 80, 95), ("C", 50, 1500)):
        project.add(graded(range(wrong)), name, latency_ms=latency)
    project.add(graded(range(10)), "untimed")
    assert order(project) == ["untimed", "C", "B", "A"]
    assert order(project, '[[limits]]\nmetric = "latency_ms"\nmax = 100') == ["B", "A", "untimed", "C"]
    assert [run.meets_limits for run in project.runs().runs] == [True, True, None, False]


def test_three_percent_with_unacceptable_mistakes_ranks_below_five_without(project):
    kind = ["adult"] * 30 + ["cat"] * 970
    project.add(graded(range(30)), "three")  # it lacks the column, which the other table has for the same rows
    project.add(graded(range(100, 150), kind=kind), "five")
    assert order(project) == ["three", "five"]
    assert order(project, "[[weights]]\nwhere = 'kind == \"adult\"'\nweight = 10") == ["five", "three"]
    assert [run.dev for run in project.runs().runs] == pytest.approx([50 / 1270, 300 / 1270])


def test_a_change_of_metric_or_a_limit_on_a_slice_ranks_every_run_again(project):
    table = graded([], age=np.arange(1000) % 80)
    positives, old = (np.flatnonzero(table[c] > cut) for c, cut in (("label", 0), ("age", 70)))
    tables = {"shy": graded(positives[:60]), "ageist": graded(old[:70], age=table["age"])}
    for name, predictions in tables.items():
        project.add(predictions, name)
    assert order(project) == ["shy", "ageist"]
    assert order(project, 'metric = "recall"') == ["ageist", "shy"]
    assert order(project, 'metric = "recall"\n[[limits]]\nmetric = "error"\nmax = "20%"\nwhere = "age > 70"') == [
        "shy",
        "ageist",
    ]
    order(project, 'metric = "f1"\npositive = 0')
    for run in project.runs().runs:
        assert run.dev == pytest.approx(
            f1_score(tables[run.name]["label"], tables[run.name]["prediction"], pos_label=0)
        )
    assert order(project, 'metric = "cost"\n[costs]\n1 = { 0 = 10 }') == ["ageist", "shy"]


def test_labels_mended_in_the_data_file_rank_every_run_again(project):
    table, path = customers(1500), project.folder / "data.csv"
    table.write_csv(path)
    project.fit(path, "churn", model="linear")
    project.fit(model="constant")
    assert order(project) == ["linear", "constant"]
    table.with_columns(churn=pl.when(pl.col("usage") < 2).then(pl.lit("no")).otherwise("churn")).write_csv(path)
    assert order(project) == ["constant", "linear"]
    table.write_csv(path)
    assert order(project) == ["linear", "constant"]


def test_runs_on_other_dev_rows_are_set_apart_however_good(project):
    project.add(graded(range(100)), "honest")
    project.add(graded(range(100)).slice(90), "choosy")
    project.add(graded(range(150)).reverse(), "shuffled")
    runs = project.runs().runs
    assert [(run.name, run.rank) for run in runs] == [("honest", 1), ("shuffled", 2), ("choosy", None)]
    assert "Not ranked" in str(project.runs())
    assert project.compare("honest", "choosy").difference.value == 0
    project.add(graded(range(120)).slice(90), "later", new_dev=True)
    assert [run.name for run in project.runs().runs if run.rank] == ["choosy", "later"]


def test_bare_tables_are_the_same_rows_only_if_their_labels_come_in_the_same_order(project):
    bare = graded(range(100)).select("label", "prediction")
    for name, table in (("a", bare), ("b", graded(range(50)).select(bare.columns)), ("c", bare.reverse())):
        project.add(table, name)
    project.add(bare.reverse().with_row_index("id"), "d")
    project.add(bare.sample(fraction=1, shuffle=True, seed=0).with_row_index("id"), "same ids, other rows")
    assert [run.name for run in project.runs().runs if run.comparable] == ["b", "a"]
    with pytest.raises(InputError, match="different dev rows"):
        project.compare("d", "same ids, other rows")


def test_a_model_trained_elsewhere_on_the_projects_split_is_ranked_with_its_own(project):
    project.fit(customers(1500), "churn", model="linear")
    rows = project.split().table.select(pl.col("customer_id").alias("id"), "churn", prediction="churn")
    diagnosis = project.add(rows, "oracle")
    assert order(project) == ["oracle", "linear"] and diagnosis.rungs["dev"].n == 300
    project.predict(customers(3))
    assert project.last_run == "linear" and "oracle has no saved model" in project.notes[0]


def test_compare_gives_the_paired_difference_and_the_slices_won_and_lost(project):
    site = np.arange(1000) // 100
    first, second = (
        graded([*range(0, 100, 2), *range(300, 1000, 20)], site=site),
        graded([*range(100, 200, 4), *range(301, 1000, 20)]),
    )
    project.add(first, "first")
    project.add(second.with_columns(site=site), "second")
    result = project.compare("first", "second")
    wrong = [(table["label"] != table["prediction"]).to_numpy() * 1.0 for table in (first, second)]
    assert (result.difference.low, result.difference.high) == pytest.approx(ttest_rel(*wrong).confidence_interval())
    assert (result.winner, result.won.n, result.lost.n) == ("second", 85, 60)
    assert result.won.slices[0].rule == "site <= 0" and result.lost.slices[0].rule == "site == 1"
    assert int(result.won.rows[0]["id"]) in range(0, 1000, 2) and json.dumps(result.to_dict())


def test_compare_names_the_knobs_that_differ_and_runs_record_how_they_were_made(project):
    project.fit(customers(1200), "churn", settings={"n_estimators": 5}, name="a")
    project.fit(run="a", settings={"num_leaves": 3}, seed=7, name="b")
    assert project.compare("a", "b").knobs == {"num_leaves": [15, 3], "seed": [0, 7]}
    run = next(run for run in project.runs().runs if run.name == "b")
    assert (run.recipe["settings"], run.seed, len(run.data)) == ({"n_estimators": 5, "num_leaves": 3}, 7, 64)
    assert run.versions["polars"] == pl.__version__ and run.latency_ms > 0 < run.size_mb


def test_added_test_rows_show_in_nothing_but_test(tmp_path):
    shown = []
    for name, test_wrong in (("good", range(100)), ("bad", range(700))):
        project = Project(tmp_path / name)
        added = project.add(graded(range(100), test_wrong=test_wrong), "run").to_dict()
        shown.append([added, project.diagnose().to_dict(), str(project.runs()), str(project.compare("run", "run"))])
        assert project.test().test.value == pytest.approx(len(test_wrong) / 1000)
    assert shown[0] == shown[1] and "test" not in shown[0][0]["rungs"]


def test_test_rows_stay_sealed_when_they_come_again_as_dev(project):
    table = graded(range(100), test_wrong=range(500))
    project.add(table, "first")
    again = project.add(table.with_columns(split=pl.lit("dev")), "again")
    assert (again.rungs["dev"].n, again.rungs["dev"].value) == (1000, pytest.approx(0.1))
    with pytest.raises(InputError, match="no dev rows"):
        project.add({"dev": table.filter(split="test").drop("split")})


def test_test_counts_its_uses_and_reports_an_overfitted_dev_set(project):
    project.add(graded(range(30), test_wrong=range(90)), "tuned")
    project.add(graded(range(80), test_wrong=range(85)), "plain")
    first, second = project.test(), project.test("plain")
    assert (first.run, first.verdict, first.uses, first.gap.value) == ("tuned", "dev_overfit", 1, pytest.approx(0.06))
    assert (second.verdict, second.uses, project.runs().test_uses) == ("holds", 2, 2)
    assert "second dev set" in " ".join(second.notes)


@pytest.mark.parametrize("spread", [0.0, 0.01, 0.05])
def test_the_allowance_for_picking_a_winner_removes_its_flattery(spread):
    rng, scorer = np.random.default_rng(0), Scorer(Classification(("a", "b")), METRICS["error"])
    raw, allowed = [], []
    for _ in range(150):
        truth = 0.2 + spread * rng.random(30)
        runs = [Rows(np.zeros(500, int), (rng.random(500) < p) * 1, None, np.ones(500), pl.DataFrame()) for p in truth]
        seen = np.array([run.prediction.mean() for run in runs])
        raw.append(truth[seen.argmin()] - seen.min())
        allowed.append(raw[-1] - optimism(scorer, runs))
    assert np.mean(raw) > 0.025 and abs(np.mean(allowed)) < 0.005


def test_where_dev_and_test_are_one_set_the_score_is_called_optimistic(project):
    project.fit(customers(45), "churn", model="linear")
    result = project.test()
    assert (result.verdict, result.test, result.uses) == ("no_test", None, 0) and "optimistic" in result.summary


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("metrik = 'f1'", "Did you mean metric"),
        ("metric = f1", "not valid TOML.*line 1"),
        ("[data]\nmetric = 'f1'", "belongs above"),
        ("[[limits]]\nmetric = 'recall'", "a min or a max"),
        ("[[limits]]\nmetric = 'recall'\nmin = 80", "Write 80% or 0.8"),
        ("[[limits]]\nmetric = 'speed'\nmax = 1", "latency_ms or size_mb"),
        ("[[weights]]\nwhere = 'colour == 1'\nweight = 2", 'asks about "colour"'),
        ("[[weights]]\nwhere = 'import os'\nweight = 2", "cannot be read"),
        ("[[weights]]\nwhere = 'label == 1'\nweight = -2", "a weight above 0"),
    ],
)
def test_a_mistake_in_the_settings_is_named(project, toml, message):
    project.add(graded(range(10), rows=100))
    with pytest.raises(InputError, match=message):
        order(project, toml)


def test_settings_keep_the_users_comments(project):
    (project.folder / "headway.toml").write_text('# agreed with sales\nmetric = "recall"  # for now\n')
    project.fit(customers(200), "churn", model="linear", human="95%")
    text = (project.folder / "headway.toml").read_text()
    assert text.startswith('# agreed with sales\nmetric = "recall"  # for now\nhuman = "95%"')


def test_a_refused_table_changes_no_label(project):
    table, path = customers(1500), project.folder / "data.csv"
    table.write_csv(path)
    before = project.fit(path, "churn", model="linear").rungs["dev"].value
    table.with_columns(pl.col("churn").reverse()).write_csv(project.folder / "bad.csv")
    with pytest.raises(InputError, match="not a metric"):
        project.fit(project.folder / "bad.csv", metric="nope")
    assert project.runs().runs[0].dev == pytest.approx(before)
    table.with_columns(churn=pl.col("churn").replace({"yes": "no", "no": "yes"})).write_csv(path)
    assert project.runs().runs[0].dev == pytest.approx(1 - before)


def test_a_class_that_was_a_slip_leaves_no_trace_in_the_metric_or_the_answers(project):
    table = customers(1500)
    slipped = table.with_columns(churn=pl.when(pl.int_range(1500) < 3).then(pl.lit("yse")).otherwise("churn"))
    project.fit(slipped, "churn", model="constant", metric="f1")
    project.fit(table, model="linear")
    answers = project.predict(project.split().table.filter(split="dev"))
    project.add(
        answers.select(
            "customer_id", "churn", prediction=pl.col("prediction").replace("no", "unsure").shift(1, fill_value="no")
        )
    )
    assert "proba_yse" not in answers
    assert project.runs().runs[0].dev == pytest.approx(
        f1_score(answers["churn"], answers["prediction"], pos_label="yes")
    )


def test_the_projects_test_rows_are_known_by_their_labels_alone_and_left_out_of_a_diagnosis(project):
    project.fit(customers(1500), "churn", model="linear")
    answers = project.predict(project.split().table)
    with pytest.raises(InputError, match="no dev rows"):
        project.add(answers.filter(split="test").select("churn", "prediction"))
    for table in (answers, answers.drop("split")):
        rungs = headway.diagnose(table, label="churn", project=project.folder).rungs
        assert "test" not in rungs and sum(rung.n or 0 for rung in rungs.values()) == 1200


def test_under_folds_answers_in_sample_are_not_ranked_and_answers_out_of_fold_are(project):
    project.fit(customers(500, noise=0.2), "churn", model="forest")
    rows = project.split().table
    assert "take turns as dev" in str(project.add(project.predict(rows.drop("split", "fold")), "in sample"))
    project.add({"dev": rows.drop_nulls("fold").select("customer_id", "churn", prediction=pl.lit("no"))}, "out of fold")
    assert [run.name for run in project.runs().runs if run.rank] == ["forest", "out of fold"]


def test_an_added_run_that_was_trained_on_dev_is_not_the_best(project):
    project.fit(customers(3000, noise=0.15), "churn", model="linear")
    rows = project.split().table.with_columns(prediction="churn").drop("customer_id")
    project.add(pl.concat([rows, rows.filter(split="dev").with_columns(split=pl.lit("train"))]), "cheat")
    assert [(run.name, run.rank) for run in project.runs().runs] == [("linear", 1), ("cheat", None)]
