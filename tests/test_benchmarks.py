import json
import sys
from pathlib import Path

import pytest

import benchmarks
import headway
from benchmarks.__main__ import BENCHMARKS, main
from benchmarks.calls import Timer
from benchmarks.shapes import MOVED, Table


def test_the_one_command_knows_every_benchmark():
    home = Path(benchmarks.__file__).parent
    scripts = [path for path in home.rglob("[!_]*.py") if '== "__main__"' in path.read_text(encoding="utf-8")]
    names = {".".join(path.relative_to(home).with_suffix("").parts) for path in scripts}
    assert {name for name in names if not name.startswith("peer")} == set(BENCHMARKS)


def test_it_says_what_a_skipped_benchmark_wants_and_fails_if_one_does(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(Path(benchmarks.__file__).parent.parent)
    empty = str(tmp_path)
    monkeypatch.setattr(sys, "argv", ["", "improve", "curves", "--data", empty, "--peers", empty, "--out", empty])
    with pytest.raises(SystemExit, match="True"):
        main()
    improve, curves = capsys.readouterr().out.splitlines()
    assert "skipped for want of flaml" in improve and "failed" in curves
    assert "FileNotFoundError" in (tmp_path / "curves.log").read_text()


def test_a_measurement_past_its_cap_is_given_up_and_what_is_kept_is_not_measured_again(tmp_path):
    shape = Table(300, 6, 2, 4, 1.0)
    assert Timer(tmp_path, 0.001, "csv").result(shape, "split", "command") == {"over": 0.001}
    assert Timer(tmp_path, 60, "csv").result(shape, "split", "command") == {"over": 0.001}
    assert len(json.loads((tmp_path / "results.json").read_text())) == 1


@pytest.mark.parametrize("shape", [Table(1500, 1050, 2, 10, 0.4), Table(5000, 24, 300, 20, 1.0)], ids=["wide", "many"])
def test_a_mismatch_is_named_among_many_columns_and_many_classes(shape):
    diagnosis = headway.diagnose(shape.predictions())
    assert diagnosis.verdict == "data_mismatch" and diagnosis.findings[0].columns[0] in MOVED
