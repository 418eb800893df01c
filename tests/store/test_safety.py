import errno
import os
import random
import signal
import sqlite3
import subprocess
import sys
import time
import zipfile
from contextlib import closing
from itertools import islice, takewhile
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.tree import DecisionTreeClassifier

from headway import InputError, Project
from headway.store import database
from headway.store.store import Store
from tests.builders import customers, graded

ROOT = Path(__file__).parents[2]
HEADWAY = [sys.executable, "-m", "headway"]


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    project.fit(customers(1200), "churn", model="linear")
    return project


def writer(project, *arguments):
    command = [sys.executable, "-m", "tests.store.writer", project.folder, *map(str, arguments)]
    return subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def assert_whole(project, said):
    """Everything that was said to be saved is there, and everything that is there can be used."""
    runs = project.runs().runs
    assert {line[4:] for line in said if line.startswith("run ")} <= {run.name for run in runs}
    assert len({run.dev for run in runs}) == 1
    store = Store(project.folder)
    with closing(store.database):
        tags = store.marks.tags()
        assert len({store.model(run) for run in store.runs()}) == 1
        assert store.database.query("PRAGMA integrity_check") == [("ok",)]
    assert {line[4:] for line in said if line.startswith("tag ")} <= set(tags)
    assert all(rows == {1, 2, 3} for rows in tags.values())


@pytest.mark.skipif(sys.platform == "win32", reason="Its writers are forked.")
@pytest.mark.parametrize("seed", range(4))
def test_25_kills_at_random_moments_lose_nothing(project, seed):
    rng, said = random.Random(seed), []
    with writer(project) as process:
        for kill in range(25):
            print(f"w{kill}", file=process.stdin, flush=True)
            lines = map(str.strip, process.stdout)
            child = int(next(lines).removeprefix("ready"))
            said += islice(lines, rng.randrange(3))
            time.sleep(rng.uniform(0, 0.03))
            os.kill(child, signal.SIGKILL)
            said += list(takewhile("gone".__ne__, lines))[:-1]  # the last line may have been cut short
    assert len(said) > 5
    assert_whole(project, said)


def test_writers_at_once_lose_nothing(project):
    processes = [writer(project, name, 30) for name in ("same", "same", "other")]
    said = [line for process in processes for line in process.communicate()[0].splitlines()]
    assert len(project.runs().runs) == 91 == 1 + len({line for line in said if line.startswith("run ")})
    assert_whole(project, said)


def test_two_first_fits_at_once_make_one_project(tmp_path):
    customers(1200).write_csv(tmp_path / "data.csv")
    command = [*HEADWAY, "fit", "data.csv", "--label", "churn", "--model", "linear"]
    processes = [subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert [(run.name, run.rank) for run in Project(tmp_path).runs().runs] == [("linear-2", 1), ("linear", 2)]


@pytest.mark.skipif(sys.platform == "win32", reason="It limits the size of files through the resource module.")
@pytest.mark.parametrize("room", [0, 2000, 9000, 30_000])
def test_a_disk_with_no_room_gives_a_message_and_loses_nothing(project, room):
    graded(range(10), rows=5000).with_columns(
        pl.col("label", "prediction").replace_strict({0: "no", 1: "yes"})
    ).write_csv(project.folder / "p.csv")
    script = f"import resource as r, headway.cli.main as m; r.setrlimit(r.RLIMIT_FSIZE, ({room}, {room})); m.main()"
    for arguments in (["add", "p.csv"], ["fit", "--model", "constant"]):
        done = subprocess.run(
            [sys.executable, "-c", script, *arguments], cwd=project.folder, capture_output=True, text=True
        )
        assert (
            done.returncode == 2
            and "Traceback" not in done.stderr
            and ("space" in done.stderr or "room" in done.stderr)
        )
    assert_whole(project, ["run linear"])
    assert not list(project.folder.rglob("*draft*"))
    assert project.fit(model="constant").run == "constant"


def test_a_disk_that_fills_at_any_write_loses_nothing(project, monkeypatch):
    settings, sync = (project.folder / "headway.toml").read_text(), os.fsync
    for allowed in range(20):
        left = iter(range(allowed))

        def filling(descriptor, left=left):
            if next(left, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")
            sync(descriptor)

        monkeypatch.setattr(os, "fsync", filling)
        try:
            project.fit(model="linear", human="1%")
            break
        except InputError as error:
            assert "No space left" in str(error) and (project.folder / "headway.toml").read_text() == settings
        assert_whole(project, ["run linear"])
    assert 3 < allowed < 19


def test_a_full_database_refuses_a_tag_and_keeps_the_others(project):
    with project.review() as review:
        desk = review._desk
        desk.act("errors", desk.queues["errors"][0], "tag", "kept")
        desk.store.database.query("PRAGMA max_page_count = 1")
        with pytest.raises(InputError, match="disk is full"):
            for row in desk.queues["errors"]:
                desk.act("errors", row, "note", "x" * 4000)
    with project.review() as review:
        assert [(tag.tag, tag.n) for tag in review.summary().tags] == [("kept", 1)]


@pytest.fixture
def first_format(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("fixtures") / "format-1.zip") as stored:
        stored.extractall(tmp_path)
    return Project(tmp_path)


def assert_as_stored(project):
    expected = pl.read_csv(project.folder / "expected.csv")
    runs = project.runs().runs
    assert {run.name: run.dev for run in runs} == pytest.approx(
        dict(expected.unique("run").select("run", "dev").rows())
    )
    for run in runs:
        if run.has_model:
            answers = project.predict(project.folder / "new.csv", run=run.name)["proba_yes"]
            assert answers.to_list() == pytest.approx(expected.filter(run=run.name)["proba_yes"].to_list(), abs=1e-4)
    with project.review("trees") as review:
        summary = review.summary()
    assert ([(tag.tag, tag.n) for tag in summary.tags], summary.audit.n, summary.corrections) == ([("odd", 2)], 3, 1)
    assert project.test("elsewhere").uses == 2


def test_a_project_in_format_1_opens_whole_and_knows_its_rows_again(first_format):
    assert_as_stored(first_format)
    first_format.fit(first_format.folder / "data.csv", model="constant")
    assert all(run.comparable for run in first_format.runs().runs)


@pytest.mark.parametrize(
    ("fixture", "folder", "names"),
    [
        ("models", "taggers", {"crf", "columns", "perceptron", "structured-svm", "hmm"}),
        ("models", "svms", {"svm", "poly", "linear-svm"}),
        ("deep", "sounds", {"linear", "mlp", "adapted"}),
        ("deep", "images", {"linear"}),
    ],
)
def test_stored_models_answer_as_they_did(tmp_path, fixture, folder, names):
    with zipfile.ZipFile(Path(__file__).with_name("fixtures") / f"format-1-{fixture}.zip") as stored:
        stored.extractall(tmp_path)
    project = Project(tmp_path / folder)
    runs = project.runs().runs
    assert {run.name for run in runs if run.comparable} == names
    for run in runs:
        answers = project.predict(next(project.folder.glob("new.*")), run=run.name).with_columns(dev=run.dev)
        expected = pl.read_csv(project.folder / f"expected {run.name}.csv")
        assert_frame_equal(answers[expected.columns], expected, check_dtypes=False, abs_tol=1e-4)


def test_a_migration_is_applied_once_or_not_at_all(first_format, monkeypatch):
    calls = []

    def step(connection, folder):
        connection.execute("ALTER TABLE runs ADD COLUMN remark TEXT")
        calls.append(folder)
        if len(calls) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, step])
    with pytest.raises(KeyboardInterrupt):
        first_format.runs()
    assert_as_stored(first_format)
    assert len(calls) == 2


def test_a_newer_format_is_refused_and_left_alone(project):
    path = project.folder / ".headway" / "project.sqlite"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 99")
    before = path.read_bytes()
    for call in (project.runs, project.fit):
        with pytest.raises(InputError, match="format 99, from a newer Headway"):
            call()
    assert path.read_bytes() == before


@pytest.mark.parametrize("name", ["project.sqlite", "table-1/rows.parquet", "run-1/model.safetensors"])
def test_a_damaged_file_is_named(project, name):
    path = project.folder / ".headway" / name
    path.write_bytes(path.read_bytes()[::-1])
    with pytest.raises(InputError, match=r"damaged|cannot be loaded"):
        project.predict(customers(3))


def test_an_estimator_that_a_later_scikit_learn_cannot_load_names_the_version_to_install(tmp_path, monkeypatch):
    def changed(self, state):
        raise TypeError("the state has changed")

    with monkeypatch.context() as patch:
        patch.setattr("sklearn.base.__version__", "1.2.3")
        Project(tmp_path).fit(customers(300), "churn", model=DecisionTreeClassifier)
    monkeypatch.setattr(DecisionTreeClassifier, "__setstate__", changed)
    with pytest.raises(InputError, match=r"Install scikit-learn==1\.2\.3, or train it again"):
        Project(tmp_path).predict(customers(3))
