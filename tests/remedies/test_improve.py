import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from headway import InputError, Project
from tests.builders import customers, graded
from tests.cli.test_schema import check

HEADWAY = [sys.executable, "-m", "headway"]
AMPLE = 120  # seconds; a search on these small tables runs out of tries long before
NOISE = 0.01  # on labels with none, boosting never stops early, and every try takes five times as long


def shifted(rows=1500):
    return {
        "train": customers(rows, noise=NOISE).with_columns(pl.col("usage") + 1.5),
        "dev": customers(600, 1, NOISE),
        "test": customers(600, 2, NOISE),
    }


def error(project, table):
    return (project.predict(table)["prediction"] != table["churn"]).mean()


@pytest.fixture(scope="module")
def repaired(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("repaired"))
    project.fit(shifted(700), "churn", model="linear")
    (project.folder / "headway.toml").write_text('human = "0.1%"')  # so that it must diagnose for itself
    return project, project.improve(AMPLE)


def test_a_mismatch_is_repaired_and_the_saved_model_holds_the_repair(repaired):
    project, story = repaired
    first = story.steps[[step.cause is not None for step in story.steps].index(True)]
    kept = next(step for step in story.steps if step.kept and step.cause)
    assert first.cause == kept.cause == "data_mismatch" and kept.gain.low > 0.05 and kept.expected > 0.1
    assert story.before.value > 0.25
    assert error(project, customers(4000, 3, NOISE)) == pytest.approx(story.estimate, abs=0.02)
    assert story.after.value <= story.estimate < 0.05 and project.last_run == story.best
    assert project.diagnose(story.best).verdict != "data_mismatch"


def test_every_try_is_a_run_that_can_be_trained_again(repaired):
    project, story = repaired
    runs = {run.name: run for run in project.runs().runs}
    assert all(
        runs[step.run].dev == pytest.approx(step.dev) and runs[step.run].has_model == step.kept for step in story.steps
    )
    kept = [step.dev for step in story.steps if step.kept]
    assert kept == sorted(kept, reverse=True) and project.runs().test_uses == 0
    assert project.compare(story.start, story.best).winner == story.best
    assert project.fit(run=story.best).rungs["dev"].value == pytest.approx(story.after.value, abs=0.002)


def test_the_story_is_the_same_in_text_html_and_json(repaired):
    story = repaired[1]
    knob = next(step.knob for step in story.steps if step.kept)
    assert knob.replace("'", "&#39;") in story.to_html() and knob in " ".join(str(story).split())
    assert check("improve", story.to_dict())["steps"][0].keys() >= {"finding", "knob", "expected", "gain", "kept"}


def test_the_diagnosis_from_fit_is_not_made_again(tmp_path):
    steps = []
    project = Project(tmp_path, progress=steps.append)
    project.fit(shifted(400), "churn", model="linear")
    steps.clear()
    project.improve(3)
    assert "Trying: map usage" in steps[0]


@pytest.mark.usefixtures("one_worker")
def test_it_never_reads_test(tmp_path, monkeypatch):
    from headway.store.store import Store

    project, read, dataset = Project(tmp_path), set(), Store.dataset
    project.fit(shifted(400), "churn", model="linear")
    monkeypatch.setattr(
        Store, "dataset", lambda store, table, splits: read.update(splits) or dataset(store, table, splits)
    )
    project.improve(AMPLE, keep_model=True)
    assert read == {"train", "train_dev", "dev"}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.usefixtures("one_worker")
def test_on_random_labels_it_claims_no_gain_over_a_constant(tmp_path, seed):
    project = Project(tmp_path)
    project.fit(
        customers(1200, seed).with_columns(pl.col("churn").shuffle(seed)),
        "churn",
        model=lambda: KNeighborsClassifier(1),
    )
    story = project.improve(AMPLE)
    assert not story.beats_constant and story.estimate >= story.constant and "constant answer" in story.summary
    assert story.after.value <= story.before.value


@pytest.mark.usefixtures("one_worker")
def test_limits_are_honoured_and_a_second_call_repeats_nothing(tmp_path):
    (tmp_path / "headway.toml").write_text('[[limits]]\nmetric = "size_mb"\nmax = 0.02')
    project = Project(tmp_path)
    project.fit(customers(1500), "churn", model="linear")
    story = project.improve(AMPLE)
    assert any(step.outcome == "breaks a limit" and step.gain.low > 0 for step in story.steps)
    assert next(run for run in project.runs().runs if run.name == story.best).size_mb <= 0.02
    first = {json.dumps(run.recipe, sort_keys=True) for run in project.runs().runs}
    again, runs = project.improve(AMPLE), {run.name: run for run in project.runs().runs}
    assert again.start == story.best and story.stopped == "exhausted"
    assert first.isdisjoint(json.dumps(runs[step.run].recipe, sort_keys=True) for step in again.steps)


@pytest.mark.usefixtures("one_worker")
def test_a_leak_is_removed_though_dev_then_looks_worse(tmp_path):
    dev, project = customers(600, 1, noise=0.15).drop("customer_id"), Project(tmp_path)
    leaky = pl.concat([customers(1500, noise=0.15).drop("customer_id"), dev.head(400)])
    first = project.fit({"train": leaky, "dev": dev}, "churn", model=lambda: KNeighborsClassifier(1))
    story = project.improve(AMPLE, keep_model=True)
    assert first.verdict == story.steps[0].cause == "leakage" and story.steps[0].kept
    assert story.before.value > first.rungs["dev"].value + 0.1
    assert error(project, customers(3000, 2, noise=0.15)) == pytest.approx(story.estimate, abs=0.04)
    assert project.runs().runs[-1].name == first.run and project.diagnose(story.best).verdict != "leakage"


@pytest.mark.usefixtures("one_worker")
def test_the_threshold_is_tuned_for_f1(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 150))
    table = pl.DataFrame(x).with_columns(
        label=(x.sum(axis=1) + 6 * rng.normal(size=3000) > 16) * 1, split=np.repeat(["train", "dev"], [700, 2300])
    )
    project = Project(tmp_path)
    project.fit(table, model="linear", metric="f1")
    story = project.improve(AMPLE, keep_model=True)
    assert "threshold" in story.steps[0].knob and story.steps[0].kept and story.after.value > story.before.value + 0.05


@pytest.mark.parametrize("kind", ["regression", "multilabel", "folds", "target"])
def test_other_tasks_and_splits_are_improved_too(tmp_path, kind):
    table, label, options = customers(500 if kind == "folds" else 1500, noise=NOISE), "churn", {}
    blur = pl.Series(np.random.default_rng(0).normal(size=table.height))
    if kind == "regression":
        table = table.with_columns(churn=pl.col("usage").abs() * pl.col("age") / 10 + blur)
    elif kind == "multilabel":
        table = table.with_columns(churn=pl.col("churn") == "yes", far=pl.col("usage").abs() + blur / 20 > 1)
        label = ["churn", "far"]
    elif kind == "target":
        table = table.with_columns(usage=pl.col("usage") + 2 * (pl.col("region") == "north"))
        options = {"target": "region=north", "ignore": "region"}
    project = Project(tmp_path)
    project.fit(table, label, model="linear", settings={"l2": 3000.0}, **options)
    story = project.improve(12)
    assert story.gain.low > 0 and not [
        step.reason for step in story.steps if step.reason and "time" not in step.reason and "budget" not in step.reason
    ]
    assert project.test().test.value < story.before.value * 0.7


class Moody(LogisticRegression):
    """Fails, dies or hangs, as its penalty is turned."""

    def fit(self, x, y):
        if self.alpha == 10:
            os._exit(1)
        if self.alpha < 1:
            time.sleep(600)
        if self.max_iter > 100:
            raise RuntimeError("too long")
        return super().fit(x, y)


def test_a_try_that_fails_dies_or_hangs_is_recorded_and_skipped(tmp_path):
    project = Project(tmp_path)
    project.fit(customers(1200), "churn", model=Moody)
    story = project.improve(30, keep_model=True)
    reasons = " ".join(run["reason"] for run in project.runs().failed)
    assert all(words in reasons for words in ("too long", "worker died", "ran out of time"))
    assert story.after.value <= story.before.value and project.predict(customers(3)).height == 3


def test_added_runs_alone_need_a_first_system(tmp_path):
    Project(tmp_path).add(graded(range(50)))
    with pytest.raises(InputError, match="headway fit"):
        Project(tmp_path).improve(5)
    other = Project(tmp_path / "other")
    other.add(
        customers(1500).with_columns(prediction=pl.lit("no"), split=np.repeat(["train", "dev"], 750)), label="churn"
    )
    other.fit()
    assert [(run.name, run.rank) for run in other.runs().runs] == [("trees", 1), ("added", 2)]


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None
        time.sleep(0.05)


@pytest.mark.skipif(sys.platform == "win32", reason="It sends Ctrl-C as a signal.")
def test_ctrl_c_keeps_the_best_so_far_and_the_next_call_goes_on(tmp_path):
    project = Project(tmp_path)
    project.fit(shifted(8000), "churn", model="linear")
    options = {
        "cwd": tmp_path,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
        "text": True,
        "start_new_session": True,
    }
    with subprocess.Popen([*HEADWAY, "improve", "--budget", "600", "--json"], **options) as process:
        wait_until(lambda: project.runs().runs[0].dev < 0.15, process)
        os.killpg(process.pid, signal.SIGINT)
        out, err = process.communicate()
    story = json.loads(out)
    assert (process.returncode, story["stopped"]) == (0, "interrupted") and "Traceback" not in err
    assert error(project, customers(1000, 3)) < 0.15 and project.improve(3).start == story["best"]


MODULE = """
import os, time
from sklearn.linear_model import LogisticRegression

class Slow(LogisticRegression):
    def fit(self, x, y):
        if "FITS" in os.environ:
            with open(os.environ["FITS"], "a") as file:
                print(os.getpid(), file=file)
            time.sleep(0.3)
        return super().fit(x, y)
"""


def test_a_real_cluster_loses_a_worker_midway_and_finishes(tmp_path):
    from distributed import Client

    folder, fits, record = tmp_path / "project", tmp_path / "fits", tmp_path / "scheduler.json"
    folder.mkdir()
    fits.touch()
    (folder / "only_here.py").write_text(MODULE)
    pl.concat(rows.with_columns(split=pl.lit(name)) for name, rows in shifted(400).items()).write_csv(
        folder / "data.csv"
    )
    subprocess.run(
        [*HEADWAY, "fit", "data.csv", "--label", "churn", "--model", "only_here:Slow"],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", record]
    quiet = {"cwd": tmp_path, "env": os.environ | {"FITS": str(fits)}, "stderr": subprocess.DEVNULL}
    commands = [["dask_scheduler", "--port", "0"], *[["dask_worker", "--nthreads", "1", "--no-nanny"]] * 2]
    cluster = [
        subprocess.Popen([sys.executable, "-m", f"distributed.cli.{name}", *rest, *local], **quiet)
        for name, *rest in commands
    ]
    try:
        with Client(scheduler_file=str(record), timeout=60) as client:
            client.wait_for_workers(2, 60)
            address = client.scheduler.address
        command = [*HEADWAY, "improve", "--budget", "200", "--keep-model", "--cluster", address, "--json"]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            wait_until(lambda: len(set(fits.read_text().split())) == 2, process)
            busy = int(fits.read_text().split()[-1])
            next(worker for worker in cluster if worker.pid == busy).kill()
            story = json.loads(process.stdout.read())
        assert story["stopped"] == "exhausted" and story["after"]["value"] < story["before"]["value"] / 2
        assert [step for step in story["steps"] if step["outcome"] == "failed"] == []
        curves = [
            json.loads(
                subprocess.run([*HEADWAY, "curve", "Slow", "--json", *where], cwd=folder, capture_output=True).stdout
            )
            for where in ([], ["--cluster", address])
        ]
        assert curves[0]["points"] == curves[1]["points"]
    finally:
        for process in cluster:
            process.kill()
            process.wait()


def test_a_local_cluster_is_started_and_ended(tmp_path):
    Project(tmp_path).fit(shifted(400), "churn", model="linear")
    command = [*HEADWAY, "improve", "--budget", "100", "--keep-model", "--cluster", "local", "--json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert json.loads(done.stdout)["gain"]["low"] > 0 and "Traceback" not in done.stderr


@pytest.mark.usefixtures("one_worker")
def test_more_rows_are_advised_with_a_gain_that_more_rows_then_bring(tmp_path):
    x = np.random.default_rng(0).normal(size=(5600, 6))
    table = pl.DataFrame(x).with_columns(label=(np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] > 0) * 1)
    dev, scores, forest = table.tail(4000), [], RandomForestClassifier(30)
    for rows in (1600, 800):
        project = Project(tmp_path / str(rows))
        scores.append(project.fit({"train": table.head(rows), "dev": dev}, model=forest).rungs["dev"].value)
    (advice,) = [one for one in project.improve(AMPLE, keep_model=True).advice if one.need == "rows"]
    assert advice.rows >= 800 and 0.002 < advice.gain < 2 * (scores[1] - scores[0])


def test_wrong_dev_labels_are_left_to_a_person(tmp_path):
    project = Project(tmp_path)
    project.fit(customers(5000, noise=0.15), "churn")
    before = project.split().table
    story = project.improve(10)
    assert [one.rows for one in story.advice if one.need == "review"] == [100] and project.split().table.equals(before)


def test_copies_that_the_first_model_cannot_exploit_go_before_one_that_can_is_tried(tmp_path):
    dev, project = customers(600, 1, noise=0.2).drop("customer_id"), Project(tmp_path)
    leaky = pl.concat([customers(900, noise=0.2).drop("customer_id"), dev.head(500)])
    assert project.fit({"train": leaky, "dev": dev}, "churn", model="linear").verdict != "leakage"
    story = project.improve(10)
    assert story.steps[0].cause == "leakage" and story.estimate > 0.17


def correlation(labels, predictions):
    return np.corrcoef(labels, predictions)[0, 1]


@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_metric_with_no_value_for_a_constant_answer_can_be_improved(tmp_path):
    project = Project(tmp_path)
    table = customers(1500).with_columns(churn=pl.col("usage").abs() + pl.col("age") / 60)
    project.fit(table, "churn", model="linear", metric=correlation)
    story = project.improve(10)
    assert story.beats_constant and story.after.value > story.before.value + 0.2
