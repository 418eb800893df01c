"""`diagnose` and `predict` a piece at a time, here and on a real scheduler with workers in processes of their own."""

import gzip
import json
import os
import signal
import socket

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from distributed import Client, LocalCluster

import headway
from headway.cli.main import main
from headway.remedies.scheduler import LOCAL
from tests.builders import by_oracle, world
from tests.large import shrink


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=None, **LOCAL) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = headway.Project(tmp_path_factory.mktemp("project"))
    project.fit(world(n=300).drop("split"), "label", model="linear")
    return project


def killing_a_worker(client, step):
    """Return a way to report progress that kills a worker in the middle of this step, and a list of the killed."""
    killed = []

    def progress(text):
        if text.startswith(step) and text.endswith("%") and not killed:
            client.wait_for_workers(2)
            killed.append(min(client.run(os.getpid).values()))
            os.kill(killed[0], signal.SIGKILL)

    return progress, killed


@pytest.mark.parametrize(("name", "step"), [("p.parquet", "Counting every row"), ("p.csv", "Drawing a sample")])
def test_a_cluster_that_loses_a_worker_gives_the_same_diagnosis(client, tmp_path, monkeypatch, name, step):
    shrink(monkeypatch)
    table = by_oracle(world(n=8000)).with_columns(w=pl.col("x4").abs(), x0=pl.col("x0") + (pl.col("split") == "dev"))
    table.write_csv(tmp_path / name) if name.endswith("csv") else table.write_parquet(tmp_path / name)
    progress, killed = killing_a_worker(client, step)
    options = {"weight": "w", "metric": "roc_auc"}
    remote = headway.diagnose(tmp_path / name, cluster=client.scheduler.address, progress=progress, **options)
    assert killed and remote.to_dict() == headway.diagnose(tmp_path / name, **options).to_dict()


def test_a_table_that_fits_is_read_by_the_workers_with_the_same_result(client, tmp_path):
    by_oracle(world(n=500)).write_csv(path := tmp_path / "p.csv")
    runs = [["diagnose", str(path), "--json", *more] for more in ([], ["--cluster", client.scheduler.address])]
    before = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
    here, there = (json.loads(CliRunner().invoke(main, run).stdout) for run in runs)
    assert here == there and client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > before


def test_a_cluster_that_loses_a_worker_writes_the_same_predictions(client, project, tmp_path, monkeypatch):
    shrink(monkeypatch)
    world(n=4000).drop("label", "split").write_csv(new := tmp_path / "new.csv")
    progress, killed = killing_a_worker(client, "Predicting")
    opened = headway.Project(project.folder, progress=progress)
    assert opened.write_predictions(new, tmp_path / "there.csv", cluster=client.scheduler.address) == 16_000
    project.write_predictions(new, tmp_path / "here.csv")
    assert killed and (tmp_path / "there.csv").read_bytes() == (tmp_path / "here.csv").read_bytes()


def test_a_workers_refusal_is_the_usual_message_and_leaves_no_file(client, project, tmp_path):
    world(n=50).drop("x0").write_parquet(new := tmp_path / "new.parquet")
    with pytest.raises(headway.InputError, match="lacks x0"):
        project.predict(new, tmp_path / "out.parquet", cluster=client.scheduler.address)
    assert list(tmp_path.iterdir()) == [new]


def test_a_scheduler_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setattr("headway.remedies.scheduler.PATIENCE", 0.3)
    with socket.socket() as ours:  # bound, and never listening
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(headway.InputError, match="no scheduler or no workers"):
            headway.diagnose(by_oracle(world(n=50)), cluster=f"tcp://127.0.0.1:{ours.getsockname()[1]}")


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.jsonl", "out.tsv.gz", "out.parquet.gz"])
def test_predictions_written_in_pieces_are_those_of_the_whole(project, tmp_path, monkeypatch, name):
    new = world(n=600).drop("label", "split")
    whole = project.predict(new)
    shrink(monkeypatch)
    for _ in range(2):  # an earlier output may be replaced
        project.write_predictions(new, tmp_path / name)
    data = (tmp_path / name).read_bytes()
    data = gzip.decompress(data) if name.endswith("gz") else data
    read = pl.read_parquet if "parquet" in name else pl.read_ndjson if "json" in name else pl.read_csv
    written = read(data, **({"separator": "\t"} if "tsv" in name else {}))
    assert written["prediction"].cast(pl.String).equals(whole["prediction"])
    assert np.allclose(written.drop("prediction"), whole.drop("prediction"), atol=1e-6)


def test_odd_cells_are_counted_over_all_pieces_and_no_row_inside_passes_for_a_footnote(project, tmp_path, monkeypatch):
    shrink(monkeypatch)
    new = world(n=600).drop("label", "split").cast(pl.String)
    new[[900, 2399], "x1"] = "unknown to us"
    new.write_csv(tmp_path / "new.csv")
    assert project.predict(tmp_path / "new.csv").height == 2400
    assert project.notes[-1].startswith("2 cells in x1 held no number") and "line 902" in project.notes[-1]
    notes = pl.DataFrame({"note": [f"seen on day {n}" for n in range(2400)]}).hstack(new.clear(2400))
    pl.concat([new.head(50).select(pl.lit("x").alias("note"), pl.all()), notes] * 2)[:-2400].write_csv(
        tmp_path / "b.csv"
    )
    assert project.predict(tmp_path / "b.csv").height == 2500


def test_a_tagger_is_given_whole_sentences(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    words = rng.choice(["the", "cat", "sat", "on"], 3000)
    table = pl.DataFrame({"sentence": np.arange(3000) // 9, "word": words})
    tagged = table.with_columns(label=pl.col("word").shift(1, fill_value="start").over("sentence"))
    project = headway.Project(tmp_path)
    project.fit(tagged, "label")
    shrink(monkeypatch)
    assert project.predict(table)["prediction"].equals(tagged["label"])


def test_what_a_comma_means_is_decided_once_for_all_pieces(project, tmp_path, monkeypatch):
    shrink(monkeypatch)
    new = world(n=600).drop("label", "split").select(pl.all().round().cast(int))
    new.with_columns(x0=pl.Series(["1,250"] * 2300 + ["1,5"] * 100)).write_csv(tmp_path / "new.tsv", separator="\t")
    assert set(project.predict(tmp_path / "new.tsv")["x0"]) == {"1.250", "1.5"}


def test_a_long_run_of_odd_cells_and_lists_of_many_lengths_are_judged_on_the_whole(project, monkeypatch):
    row = pl.int_range(pl.len())
    new = (
        world(n=600)
        .head(2101)
        .with_columns(
            x1=pl.when(row < 800).then(pl.lit("not measured")).otherwise("x1"), spare=pl.int_ranges(0, row % 3 + 1)
        )
    )
    whole = project.predict(new)
    shrink(monkeypatch)
    assert project.predict(new).drop("proba_0", "proba_1").equals(whole.drop("proba_0", "proba_1"))
    with pytest.raises(headway.InputError, match='row 1: "not measured" in x1 is not a number'):
        project.predict(new.head(1500))


def test_an_estimator_takes_the_modules_beside_it_to_the_workers(client, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "far_helper.py").write_text("def sign(x):\n    return (x[:, 0] > 0) * 1\n")
    (tmp_path / "far_model.py").write_text(
        "from far_helper import sign\n\n\nclass Sign:\n    def fit(self, x, y):\n        return self\n\n"
        "    def predict(self, x):\n        return sign(x)\n"
    )
    project, new = headway.Project(tmp_path), world(n=100).drop("split")
    project.fit(new, "label", model="far_model:Sign")
    assert project.predict(new, cluster=client.scheduler.address).equals(project.predict(new))
