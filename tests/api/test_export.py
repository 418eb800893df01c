import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from headway import InputError, Project
from headway.cli.main import main
from headway.store.store import Store
from tests.builders import customers, graded
from tests.cli.test_schema import check

# Whatever would reach for the network is stopped, and reported.
WATCHED = """
import os, sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        print("network:", arguments, flush=True)
        os._exit(3)
sys.addaudithook(watch)
from headway.cli.main import main
main(["export", "--json"], standalone_mode=False)
from mlflow.telemetry import get_telemetry_client
assert get_telemetry_client() is None
"""


@pytest.fixture(scope="module")
def uri(tmp_path_factory):
    return f"sqlite:///{tmp_path_factory.mktemp('store') / 'mlflow.db'}"


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / tmp_path.name)
    project.folder.mkdir()
    project.add(graded(range(20), rows=200, test_wrong=range(77)), "first", latency_ms=3)
    return project


def stored(uri, project):
    from mlflow import MlflowClient

    client = MlflowClient(uri)
    runs = client.search_runs([client.get_experiment_by_name(project.folder.name).experiment_id])
    assert len({run.info.run_name for run in runs}) == len(runs)
    return {run.info.run_name: run for run in runs}


def files(run):
    folder = Path(run.info.artifact_uri.removeprefix("file://"))
    return {path.name: path.read_text(encoding="utf-8") for path in folder.iterdir()}


def states(export):
    return {run.name: run.state for run in export.runs}


def test_a_run_arrives_whole_and_test_stays_sealed(uri, project, monkeypatch):
    read, outputs = set(), Store.outputs
    monkeypatch.setattr(Store, "outputs", lambda self, run, split: read.add(split) or outputs(self, run, split))
    environment, export = dict(os.environ), project.export(uri)
    assert dict(os.environ) == environment
    check("export", export.to_dict())
    run = stored(uri, project)["first"]
    assert (run.info.status, run.info.run_id) == ("FINISHED", export.runs[0].id)
    assert run.data.metrics.keys() == {"dev_error", "dev_error_low", "dev_error_high", "dev_n", "latency_ms"}
    assert [run.data.metrics[name] for name in ("dev_error", "dev_n", "latency_ms")] == pytest.approx([0.1, 200, 3])
    document = json.loads(files(run)["diagnosis.json"])
    assert document["rungs"].keys() == {"dev"} and document["verdict"] == run.data.tags["headway.verdict"]
    assert document == project.diagnose("first").to_dict() and "<svg" in files(run)["report.html"]
    assert read == {"dev"} and project.runs().test_uses == 0


def test_exporting_again_adds_and_changes_only_what_is_new(uri, project, tmp_path):
    assert states(project.export(uri)) == {"first": "created"}
    moved = Project(shutil.move(project.folder, tmp_path / "moved"))
    again = lambda *runs: states(moved.export(uri, runs, experiment=project.folder.name))  # noqa: E731
    assert again() == {"first": "unchanged"}
    moved.add(graded(range(10), rows=200, test_wrong=[]), "it's `better`")
    assert again() == {"it's `better`": "created", "first": "updated"}
    assert stored(uri, project)["first"].data.tags["headway.rank"] == "2"
    (moved.folder / "headway.toml").write_text('metric = "accuracy"')
    assert again("first") == {"first": "updated"}
    run = stored(uri, project)["first"]
    assert run.data.metrics["dev_accuracy"] == pytest.approx(0.9)
    assert json.loads(files(run)["diagnosis.json"])["metric"] == "accuracy"


def test_a_try_is_diagnosed_only_if_it_is_the_best_or_named(uri, project, monkeypatch):
    project.add(graded(range(10), rows=200, test_wrong=[]), "best")
    runs = Store.runs
    monkeypatch.setattr(Store, "runs", lambda store: [replace(run, source="improve") for run in runs(store)])
    assert {run.name: run.has_diagnosis for run in project.export(uri).runs} == {"best": True, "first": False}
    assert "headway.verdict" not in stored(uri, project)["first"].data.tags
    assert states(project.export(uri, "first")) == {"first": "updated"}
    assert "report.html" in files(stored(uri, project)["first"])


def test_a_recipe_becomes_parameters(uri, tmp_path):
    project = Project(tmp_path)
    diagnosis = project.fit(customers(60), "churn", model="linear", settings={"l2": 0.5}, seed=3)
    done = CliRunner().invoke(main, ["export", "-C", tmp_path, "--mlflow", uri])
    assert " ".join(done.stdout.split()).endswith("1 created.")
    run = stored(uri, project)["linear"]
    assert run.data.params.items() >= {"model": "linear", "l2": "0.5", "seed": "3"}.items()
    assert run.data.metrics["train_error"] == diagnosis.rungs["train"].value


def test_nothing_but_the_store_is_contacted(uri, project):
    """MLflow turns its telemetry off in CI and under pytest, so this runs with none of their variables."""
    kept = {name: os.environ[name] for name in ("PATH", "PYTHONPATH", "HOME", "HEADWAY_CONFIG") if name in os.environ}
    done = subprocess.run(
        [sys.executable, "-c", WATCHED], cwd=project.folder, env=kept | {"MLFLOW_TRACKING_URI": uri},
        capture_output=True, text=True,
    )  # fmt: skip
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads(done.stdout)["runs"][0]["state"] == "created"
    assert not list(project.folder.glob("mlruns/*"))


def test_a_bad_store_is_refused_and_left_alone(project, tmp_path):
    (tmp_path / "notes.txt").write_text("These are no tables. " * 20)
    with closing(sqlite3.connect(tmp_path / "other.db")) as database:
        database.execute("CREATE TABLE runs (name)")
    before = [(tmp_path / name).read_bytes() for name in ("notes.txt", "other.db")]
    for name, message in (("notes.txt", "cannot be an MLflow store"), ("other.db", "not MLflow's"), (".", "cannot be")):
        with pytest.raises(InputError, match=message):
            project.export(f"sqlite:///{tmp_path / name}")
    assert [(tmp_path / name).read_bytes() for name in ("notes.txt", "other.db")] == before
    with pytest.raises(InputError, match="Give MLflow's address"):
        project.export("")


def test_a_server_that_is_down_is_named_without_its_password(project, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(InputError, match=f"could not write to http://{place}") as refusal:
            project.export(f"http://ann:s3cret@{place}")
    assert "s3cret" not in str(refusal.value)


def test_without_the_extra_it_says_what_to_install(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "mlflow.exceptions", None)
    with pytest.raises(InputError, match=r"\[mlflow\]"):
        project.export("sqlite:///mlflow.db")
