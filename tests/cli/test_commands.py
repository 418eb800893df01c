import json
import os
import subprocess
import sys

import polars as pl
import pytest
from click.testing import CliRunner

from headway import diagnose
from headway.cli.main import main
from tests.builders import by_oracle, flipped, ladder, world


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    ladder(n=2000, train=8, dev=12).write_csv("p.csv")
    return tmp_path


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_json_is_the_librarys_document_and_nothing_is_written(folder):
    result = run("diagnose", "p.csv", "--human", "1%", "--json")
    document = json.loads(result.stdout)
    assert document == diagnose("p.csv", human=0.01).to_dict()
    assert (document["format"], document["task"], document["metric"]) == (1, "classification", "error")
    assert document["rungs"]["floor"].items() >= {"value": 0.01, "source": "human"}.items()
    assert document["rungs"]["dev"].keys() == {"value", "low", "high", "n"}
    assert document["findings"][0].keys() >= {"cause", "cost", "low", "high", "summary", "columns", "next"}
    assert document["slices"] == []
    assert [path.name for path in folder.iterdir()] == ["p.csv"]


@pytest.mark.parametrize(
    ("gate", "status"),
    [("variance", 1), ("avoidable-bias", 1), ("leakage,any", 1), ("leakage", 0), ("undetermined", 0), ("varience", 2)],
)
def test_fail_on_sets_the_exit_status(gate, status):
    assert run("diagnose", "p.csv", "--human", "1%", "--fail-on", gate).exit_code == status


def test_a_file_for_each_split():
    ladder(n=2000, train=8).drop("split").write_csv("a.csv")
    ladder(n=2000, dev=12).drop("split").write_csv("lr=0.1.csv")
    document = json.loads(run("diagnose", "train=a.csv", "val=lr=0.1.csv", "--json").stdout)
    assert {name: rung["value"] for name, rung in document["rungs"].items()} == pytest.approx(
        {"train": 0.08, "dev": 0.12}
    )
    assert run("diagnose", "lr=0.1.csv").exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere.csv"], "nowhere.csv cannot be read"),
        ([], "Give a file"),
        (["p.csv", "--human", "5"], "Write 5%"),
        (["p.csv", "--report", "p.csv"], "would overwrite"),
        (["p.csv", "--report", "missing/r.html"], "no folder"),
        (["p.csv", "--metric", "nowhere:score"], "cannot be loaded"),
        (["p.csv", "--encoding", "klingon"], "cannot be read as klingon"),
        (["p.csv", "--label", "\x1b[2J"], "\\x1b[2J"),
    ],
)
def test_bad_input_exits_2_with_a_message(arguments, message):
    result = run("diagnose", *arguments, "--json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_users_metric_may_print_without_spoiling_the_json(folder):
    (folder / "chatty.py").write_text(
        "def hits(labels, guesses):\n    print('hi')\n    return (labels == guesses).mean()\n"
    )
    document = json.loads(run("diagnose", "p.csv", "--metric", "chatty:hits", "--human", "0.99", "--json").stdout)
    assert (document["metric"], document["verdict"]) == ("hits", "avoidable_bias")
    assert document["findings"][0]["cost"] == pytest.approx(0.07)


def test_the_demo_finds_the_mismatch_and_writes_its_files(folder):
    document = json.loads(run("demo", "shown", "--budget", "1", "--json").stdout)
    assert document["verdict"] == "data_mismatch"
    assert document["summary"] in (folder / "shown" / "report.html").read_text(encoding="utf-8")
    again = diagnose("shown/predictions.csv", human="1%").to_dict()
    assert (again["summary"], again["rungs"]) == (document["summary"], document["rungs"])


def test_the_demo_never_overwrites_a_users_predictions(folder):
    (folder / "predictions.csv").write_text("mine")
    assert run("demo", ".").exit_code == 2
    assert (folder / "predictions.csv").read_text() == "mine"


def process(*arguments, **environment):
    command = [sys.executable, "-X", "importtime", "-m", "headway", *arguments]
    return subprocess.run(command, capture_output=True, check=True, env=os.environ | environment)


@pytest.mark.parametrize(
    ("arguments", "unneeded"),
    [(["--help"], [b"numpy", b"polars", b"rich"]), (["diagnose", "p.csv"], [b"sklearn", b"lightgbm", b"matplotlib"])],
)
def test_heavy_libraries_load_only_when_needed(arguments, unneeded):
    imported = {line.rpartition(b"|")[2].strip() for line in process(*arguments).stderr.splitlines()}
    assert b"click" in imported
    assert imported.isdisjoint(unneeded)


def test_an_ascii_terminal_gets_plain_bars():
    assert b"####" in process("diagnose", "p.csv", "--metric", "f1", PYTHONIOENCODING="ascii").stdout


def test_suspects_name_their_lines_and_hold_no_formulas(folder):
    table = flipped(by_oracle(world(n=2000, splits=("dev",))), 0.1).select("label", "proba")
    table.with_columns(
        pl.col("label").replace_strict({0: "no", 1: "=cmd()"}), id=pl.int_range(-1, -2001, -1)
    ).write_csv("n.csv")
    for _ in range(2):  # an earlier list may be replaced
        assert run("diagnose", "n.csv", "--suspects", "s.csv").exit_code == 0
    suspects, lines = pl.read_csv("s.csv"), (folder / "n.csv").read_text().splitlines()
    assert suspects.columns == ["rank", "id", "line", "split", "label", "suggested", "score", "flagged"]
    assert set(suspects["label"]) == {"no", "'=cmd()"}
    assert all(lines[line - 1].endswith(f",{id_}") for id_, line in suspects.select("id", "line").rows())
    assert suspects["score"].is_sorted(descending=True)
    assert run("diagnose", "n.csv", "--suspects", "n.csv").exit_code == 2


def test_annotations_with_and_without_predictions(folder):
    people = ladder(n=500, dev=2).select(id=pl.int_range(500), annotator=pl.lit("a"), label="prediction", gold="label")
    people.write_csv("a.csv")
    alone = json.loads(run("diagnose", "--annotations", "a.csv", "--consensus", "c.csv", "--json").stdout)
    assert alone["human"]["floor"]["value"] == pytest.approx(0.02)
    assert pl.read_csv("c.csv").sort("id")["label"].equals(people["gold"])
    assert "2.0% wrong of 500" in run("diagnose", "--annotations", "a.csv").stdout
    shown = run("diagnose", "p.csv", "--annotations", "a.csv", "--report", "r.html").stdout
    for text in (shown, (folder / "r.html").read_text(encoding="utf-8")):
        assert "Human level is 2.0% error" in text
        assert "not trained on" in text


def test_suspects_never_overwrite_a_table_that_only_starts_like_them(folder):
    table = by_oracle(world(n=200, splits=("dev",))).select(pl.col("x0").alias("rank"), "label", "proba")
    table.write_csv("n.csv")
    assert run("diagnose", "n.csv", "--suspects", "n.csv").exit_code == 2
    assert (folder / "n.csv").read_text() == table.write_csv()
