import shutil

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import headway
from headway import InputError, Project
from tests.builders import customers


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("fitted"))
    return project, project.fit(customers(3000), "churn")


def error(project, table, label="churn", **options):
    return (project.predict(table.drop(label), **options)["prediction"] != table[label]).mean()


def test_a_raw_table_gives_a_sound_system_and_its_diagnosis(fitted):
    project, diagnosis = fitted
    assert error(project, customers(2000, seed=1)) < 0.03
    assert list(diagnosis.rungs)[-2:] == ["train", "dev"] and diagnosis.ignored == {"customer_id": "an id"}
    assert diagnosis.to_dict()["split"]["sizes"] == {"train": 1800, "dev": 600, "test": 600}


def test_the_saved_model_gives_the_recorded_dev_score(fitted):
    project, diagnosis = fitted
    assert error(project, project.split().table.filter(split="dev")) == pytest.approx(diagnosis.rungs["dev"].value)


def test_predict_takes_any_order_and_case_unseen_categories_and_one_row(fitted, tmp_path):
    project, table = fitted[0], customers(50, seed=1)
    usual = project.predict(table)
    assert usual.columns == [*table.columns, "prediction", "proba_no", "proba_yes"]
    table.select(reversed(table.columns)).rename(str.upper).write_csv(
        tmp_path / "a.csv", separator=";", decimal_comma=True
    )
    assert project.predict(tmp_path / "a.csv")["proba_yes"].equals(usual["proba_yes"])
    assert project.predict(table.head(1))["proba_yes"][0] == usual["proba_yes"][0]
    strange = table.with_columns(plan=pl.lit("brand new"), spend=None, joined=None)
    assert project.predict(strange)["prediction"].is_in(["yes", "no"]).all()


def test_predict_names_a_missing_column_and_one_of_another_kind(fitted):
    with pytest.raises(InputError, match="lacks age and plan, which trees was trained on"):
        fitted[0].predict(customers(5).drop("plan", "age"))
    with pytest.raises(InputError, match='row 1: "old" in age is not a number'):
        fitted[0].predict(customers(5).with_columns(age=pl.lit("old")))


def test_the_folder_can_be_moved_away_from_its_data(tmp_path):
    (tmp_path / "a").mkdir()
    customers(1200).write_csv(tmp_path / "data.csv")
    first = Project(tmp_path / "a").fit(tmp_path / "data.csv", "churn", model="linear")
    shutil.move(tmp_path / "a", tmp_path / "b [1]")
    (tmp_path / "data.csv").unlink()
    again = Project(tmp_path / "b [1]").fit(run="linear")
    assert again.rungs["dev"] == first.rungs["dev"] and "own copy" in str(again)


@pytest.mark.parametrize("model", ["auto", "linear", "forest", "kernel"])
def test_nothing_is_learnt_from_dev_or_test(tmp_path, model):
    table = customers(900, noise=0.1).with_columns(
        split=np.repeat(["train", "dev", "test"], 300), remark=pl.format("a {} customer aged {}", "plan", "age")
    )
    held = pl.col("split") != "train"
    spoilt = table.with_columns(
        pl.when(held).then(pl.col("usage", "spend") * 100 + 7).otherwise(pl.col("usage", "spend")),
        pl.when(held).then(pl.col("plan", "remark", "churn").reverse()).otherwise(pl.col("plan", "remark", "churn")),
    )
    answers = []
    for name, data in (("clean", table), ("spoilt", spoilt)):
        Project(tmp_path / name).fit(data, "churn", model=model)
        answers.append(Project(tmp_path / name).predict(table)["proba_yes"])
    assert answers[0].equals(answers[1])


@pytest.mark.parametrize("model", ["auto", "trees", "forest"])
def test_free_text_and_the_parts_of_dates_are_used(tmp_path, model):
    rng = np.random.default_rng(0)
    words, days = [f"w{i}" for i in range(300)], np.datetime64("2021-01-01") + rng.integers(2000, size=2400)
    angry, weekend = rng.random(2400) < 0.3, ~np.is_busday(days)
    table = pl.DataFrame(
        {
            "message": [" ".join([*rng.choice(words, 5), "refund" if flag else "thanks"]) for flag in angry],
            "sent": pl.Series(days).dt.strftime("%d/%m/%Y"),
            "label": np.where(angry | weekend, "slow", "fast"),
        }
    )
    project = Project(tmp_path)
    project.fit(table.head(2000), model=model)
    assert error(project, table.tail(400), "label") < 0.05
    saturday = pl.DataFrame({"message": ["w1 w2 thanks"], "sent": ["01/07/2023"]})  # ambiguous, but for training
    assert project.predict(saturday)["prediction"][0] == "slow"


def test_a_file_of_sentences_alone_keeps_every_row(tmp_path):
    texts = [f"the film was {mood} said critic {i}" for i in range(150) for mood in ("great", "awful")]
    Project(tmp_path).fit(pl.DataFrame({"text": texts, "label": [1, 0] * 150}))
    (tmp_path / "new.csv").write_text("text\n" + "\n".join(texts[:8]))
    assert Project(tmp_path).predict(tmp_path / "new.csv")["prediction"].to_list() == ["1", "0"] * 4


def test_regression_and_multilabel_are_told_from_the_columns(tmp_path):
    table = customers(1500).drop("churn").with_columns(price=3 * pl.col("usage") + pl.col("age") / 10)
    assert Project(tmp_path / "r").fit(table, "price").rungs["dev"].value < 0.1
    tagged = table.with_columns(old=pl.col("age") > 50, busy=pl.when(pl.col("age") > 25).then(pl.col("usage") > 0))
    project = Project(tmp_path / "m")
    assert project.fit(tagged, ["old", "busy"]).task == "multilabel"
    answers = project.predict(table)
    assert (answers["prediction_busy"] == (table["usage"] > 0)).mean() > 0.97
    assert set(answers["prediction"]) == {"", "busy", "old", "busy; old"}


def test_small_data_is_judged_on_folds_without_flattery_or_a_false_leak(tmp_path):
    table = customers(300).with_columns(pl.col("churn").shuffle(0))
    diagnosis = Project(tmp_path).fit(table, "churn", model=lambda: KNeighborsClassifier(1))
    assert diagnosis.rungs["dev"].n == 240 and diagnosis.rungs["dev"].value > 0.35 > diagnosis.rungs["train"].value
    assert "leakage" not in [finding.cause for finding in diagnosis.findings]


def test_a_target_gets_a_train_dev_rung_and_its_mismatch_is_found(tmp_path):
    table = customers(6000).with_columns(usage=pl.col("usage") + 1.5 * (pl.col("age") < 28))
    table = table.with_columns(source=pl.when(pl.col("age") < 28).then(pl.lit("app")).otherwise(pl.lit("web")))
    diagnosis = Project(tmp_path).fit(table, "churn", target="source=app", ignore=["source", "age"])
    assert diagnosis.verdict == "data_mismatch" and "train_dev" in diagnosis.rungs


def test_your_own_estimator_takes_settings_and_needs_no_probabilities(tmp_path):
    project = Project(tmp_path)
    project.fit(customers(1200), "churn", model=SVC, settings={"kernel": "linear"})
    assert error(project, customers(500, seed=1)) < 0.15 and "proba_yes" not in project.predict(customers(3))
    with pytest.raises(InputError, match=r"Your estimator failed to be made.*colour"):
        project.fit(model=LogisticRegression(), settings={"colour": 1})
    assert [run.name for run in project.runs().runs] == ["SVC"]


def test_rows_keep_their_splits_as_rows_and_columns_come_and_go(tmp_path):
    project, table = Project(tmp_path), customers(1500).drop("customer_id")

    def splits(data):
        project.fit(data, "churn", model="constant")
        return project.split().table["split"]

    first = splits(table)
    assert splits(table.with_columns(extra=pl.col("age") ** 2).drop("region").reverse()).equals(first.reverse())
    assert splits(table.with_columns(pl.col("spend").fill_null(0), pl.col("age").log())).equals(first)
    assert all(run.comparable for run in project.runs().runs)
    assert splits(pl.concat([customers(900, seed=1).drop("customer_id"), table])).tail(1500).equals(first)
    assert [run.comparable for run in project.runs().runs] == [True, False, False, False]


def test_dev_is_taken_from_train_once_where_the_data_has_only_train_and_test(tmp_path):
    table = customers(2000).with_columns(split=np.repeat(["train", "test"], [1500, 500]))
    project = Project(tmp_path)
    project.fit(table, "churn", model="constant")
    before = project.split().table["split"]
    project.fit(pl.concat([table, customers(300, seed=1).with_columns(split=pl.lit("train"))]), model="constant")
    assert project.split().table["split"].head(2000).equals(before) and set(before.tail(500)) == {"test"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "chrun"}, 'no column "chrun"'),
        ({"label": "customer_id"}, "too many for classes"),
        ({"model": "tres"}, '"tres" is not a model'),
        ({"settings": {"leaves": 3}}, 'no setting "leaves"'),
        ({"settings": {"num_leaves": 1}}, "num_leaves is 1, but must be a whole number from 2"),
        ({"model": "nowhere:make"}, "cannot be loaded"),
    ],
)
def test_a_bad_first_fit_is_explained_and_leaves_nothing_behind(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        Project(tmp_path).fit(customers(100), **{"label": "churn"} | options)
    assert not list(tmp_path.iterdir())


def test_a_first_fit_that_failed_late_does_not_bind_the_project_but_a_run_does(tmp_path):
    project = Project(tmp_path)
    with pytest.raises(InputError, match="not a metric for regression"):
        project.fit(customers(200), "usage", metric="f1")
    assert project.fit(customers(200), "churn", model="linear").task == "classification"
    with pytest.raises(InputError, match="This project predicts churn"):
        project.fit(customers(200), "plan")


def test_a_curve_of_a_run_falls_and_foretells_more_data(tmp_path):
    project, table = Project(tmp_path), customers(12_000, noise=0.02)
    project.fit(table.head(3000), "churn", model=KNeighborsClassifier)
    curve = project.curve()
    scores = [score.value for score in curve.points.values()]
    assert scores[0] > scores[-1] + 0.03 and max(curve.points) == 1800 and "<svg" in curve.to_html()
    larger = headway.Project(tmp_path / "larger").fit(table.head(6000), "churn", model=KNeighborsClassifier)
    assert curve.forecast(2).score.low - 0.02 < larger.rungs["dev"].value < curve.forecast(2).score.high + 0.02


def test_predict_reads_numbers_as_training_did(tmp_path):
    lines = [
        f"{amount:,.2f};{amount / 10:.1f}".translate(str.maketrans(",.", ".,")) for amount in np.arange(900, 3000, 7.25)
    ]
    (tmp_path / "a.csv").write_text("price;label\n" + "\n".join(lines))
    (tmp_path / "b.csv").write_text("price;shop\n1.234;a\n")
    Project(tmp_path).fit(tmp_path / "a.csv", model="linear")
    assert Project(tmp_path).predict(tmp_path / "b.csv")["prediction"][0] == pytest.approx(123.4, abs=1)


def test_what_dev_can_detect_is_not_said_beside_another_metric(fitted, tmp_path):
    assert "Dev can detect" in fitted[1].split.summary
    other = Project(tmp_path).fit(customers(300), "churn", model="constant", metric="f1")
    assert "detect" not in other.split.summary
