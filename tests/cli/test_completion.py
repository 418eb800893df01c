import os
import shutil
import subprocess
import sys

import pytest
from click.shell_completion import ShellComplete
from click.testing import CliRunner

from headway import Project
from headway.cli import completion
from headway.cli.main import main
from headway.data.answers import _READERS
from headway.metrics.catalogue import METRICS
from headway.systems.learners.catalogue import MODELS
from headway.systems.learners.tagger import TAGGERS
from tests.builders import graded

BASH = """
eval "$(headway completion bash)"
COMP_WORDS=(headway compare -C "$1" be); COMP_CWORD=4
$(complete -p headway | sed 's/.*-F //; s/ headway$//') headway
printf '%s\\n' "${COMPREPLY[@]}"
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("a project?"))
    for name in ("best", "better-1.5", "be$(date)", "be; ls", "other"):
        project.add(graded([1], rows=30), name)
    return project.folder


def offered(line):
    *words, typed = line.split(" ")
    items = ShellComplete(main, {}, "headway", "").get_completions(words, typed)
    return [item.value if item.type == "plain" else f"<{item.type}>" for item in items]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("dia", ["diagnose"]),
        ("diagnose --fail", ["--fail-on"]),
        ("diagnose --fail-on l", ["leakage", "label_noise"]),
        ("diagnose --fail-on leakage,va", ["leakage,variance"]),
        ("diagnose --metric f1_", ["f1_micro", "f1_macro"]),
        ("fit --model linear", ["linear", "linear-svm"]),
        ("fit --task r", ["regression"]),
        ("diagnose a.csv ", ["<file>"]),
        ("fit ", ["<file>"]),
        ("predict ", ["<file>"]),
        ("runs -C ", ["<dir>"]),
        ("test b", ["better-1.5", "best"]),
        ("export best o", ["other"]),
        ("predict a.csv --run o", ["other"]),
        ("test -C nowhere ", []),
    ],
)
def test_what_is_offered(folder, monkeypatch, line, expected):
    monkeypatch.chdir(folder)
    assert offered(line) == expected


def test_the_names_are_those_of_the_catalogues():
    assert set(completion.METRICS) == set(METRICS) and set(completion.TASKS) == set(_READERS)
    assert set(completion.MODELS) == {"auto", "zero-shot", "few-shot", *MODELS, *TAGGERS}


@pytest.mark.parametrize(("shell", "mark"), [("zsh", "compdef"), ("fish", "complete --no-files")])
def test_each_shell_gets_its_own_script(shell, mark):
    script = CliRunner().invoke(main, ["completion", shell]).stdout
    assert mark in script and f"_HEADWAY_COMPLETE={shell}_complete" in script


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("bash"), reason="It needs bash 4.4 or later.")
def test_bash_completes_a_run_and_nothing_heavy_is_loaded(folder, tmp_path):
    (tmp_path / "project").symlink_to(folder)
    environment = os.environ | {
        "PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}",  # noqa: PTH120
        "PYTHONPROFILEIMPORTTIME": "1",
    }
    done = subprocess.run(
        ["bash", "-c", BASH, "bash", "project"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.stdout.split() == ["better-1.5", "best"]
    assert "click" in done.stderr and "numpy" not in done.stderr and "polars" not in done.stderr
