import json
import signal
import subprocess
import sys
import urllib.request

import polars as pl
import pytest
from click.testing import CliRunner

from headway.cli.main import main
from tests.builders import customers

STEPS = [
    "split data.csv --label churn --out split.csv --stratify region",
    "fit split.csv --label churn --report fit.html",
    "fit --model linear --set l2=.5",
    "predict split.csv --out answers.csv",
    "add answers.csv --latency-ms 3",
    "runs",
    "compare linear trees",
    "diagnose --run linear --metric f1 --suspects suspects.csv",
    "curve linear --report curve.html",
    "review --export tags.csv",
    "review --import tags.csv",
    "test",
]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    customers(1500, noise=0.03).with_columns(pl.col("plan") + "\x1b[31m").write_csv("data.csv")
    return lambda line: CliRunner().invoke(main, line.split(), catch_exceptions=False)


def test_every_command_prints_one_json_document(run):
    shown = [json.loads(run(f"{step} --json").stdout) for step in STEPS]
    assert all(document["format"] == 1 for document in shown)
    devs = {one["name"]: one["dev"] for one in shown[5]["runs"]}
    assert list(devs.values()) == sorted(devs.values())
    assert devs["trees"] == devs["answers"] == shown[1]["rungs"]["dev"]["value"]
    assert pl.read_csv("answers.csv")["customer_id"].equals(pl.read_csv("data.csv")["customer_id"])


def test_every_command_prints_plain_words(run):
    for step in STEPS:
        done = run(step)
        assert done.exit_code == 0 and done.stdout.strip() and "\x1b" not in done.output, step


@pytest.mark.parametrize(
    "line", ["runs", "test", "curve", "review", "fit", "compare a b", "predict data.csv --out o.csv"]
)
def test_outside_a_project_a_command_says_how_to_start_one(run, line, tmp_path):
    done = run(line)
    assert done.exit_code == 2 and "headway fit" in done.stderr and len(list(tmp_path.iterdir())) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="It sends Ctrl-C as a signal.")
def test_review_serves_until_it_is_stopped(run):
    run("fit data.csv --label churn --model linear")
    with subprocess.Popen(
        [sys.executable, "-m", "headway", "review", "--no-browser"], stdout=subprocess.PIPE, text=True
    ) as process:
        url = next(line for line in process.stdout if line.startswith("http://127.0.0.1:"))
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url.strip()) as response:
            assert response.headers["Content-Type"].startswith("text/html")
        process.send_signal(signal.SIGTERM)
        assert "Reviewed 0 of the" in process.stdout.read()
    assert process.returncode == 0


def test_fit_says_what_to_run_next_and_runs_says_what_each_run_is(run):
    assert "Next: `headway improve` acts on this" in run("fit data.csv --label churn --model constant --name a").stdout
    run("fit --model linear --name b")
    lines = [line.split() for line in run("runs").stdout.splitlines()]
    assert [(words[1], words[-1]) for words in lines[2:4]] == [("b", "linear"), ("a", "constant")]
