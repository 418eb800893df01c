"""Each tutorial is followed as a reader would: its commands in order, in an empty folder."""

import os
import re
import shlex
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

import polars as pl
import pytest

from headway import Project, read_conll

PAGES = Path(__file__).parents[1] / "docs" / "tutorials"
# What varies with the computer: figures, the names of tries, bars and line breaks.
VARYING = re.compile(r"try-\d+|[-+]?\d+([.,]\d+)*|[█▒\s]+")


class Reader:
    def __init__(self, folder):
        self.folder, self.is_timed = folder, False

    def follow(self, page):
        """Every passage of output that the page shows must be printed, until the clock has had a say."""
        printed = ""
        for kind, block in re.findall(r"```(sh|text)\n(.*?)```", (PAGES / page).read_text("utf-8"), re.DOTALL):
            if kind == "sh":
                printed = "".join(self.run(shlex.split(line)) for line in block.splitlines())
                continue
            passages = re.split(r"\n\.\.\.\n|\n\n", block)
            for passage in [re.match(r".*?[.\n](?!\d)", block, re.DOTALL)[0]] if self.is_timed else passages:
                assert VARYING.sub("", passage) in VARYING.sub("", printed), printed

    def run(self, words):
        match words:
            case ["cd", name]:
                self.folder /= name
                return ""
            case ["headway", "review"]:
                return self.review()
            case ["headway", "improve", *options, "--budget", seconds]:
                return self.improve(options, float(seconds))
        with self.start(words) as process:
            printed, errors = process.communicate()
        assert process.returncode == 0, errors
        return printed

    def start(self, words):
        command = [sys.executable, "-m", *words] if words[0] == "headway" else words
        environment = os.environ | {"BROWSER": "true", "PYTHONUTF8": "1"}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        return subprocess.Popen(command, cwd=self.folder, env=environment, **pipes)

    def review(self):
        with self.start(["headway", "review"]) as process:
            try:
                address = next(line for line in process.stdout if line.startswith("http://127.0.0.1"))
                with urllib.request.urlopen(address.strip()) as page:
                    assert "Review" in page.read().decode()
            finally:
                process.send_signal(signal.SIGINT)
            printed = process.communicate()[0]
        assert process.returncode == 0
        return printed

    def improve(self, options, seconds):
        """A busy computer makes fewer tries in the time. So call it again, with more, until it has halved the loss."""
        self.is_timed = True
        for factor in (1, 2, 4, 8):
            printed = self.run(["headway", "improve", f"--budget={seconds * factor}", *options])
            if self.loss(max(self.runs(), key=lambda run: run.has_model).dev) < self.first_loss() / 2:
                return printed
        pytest.fail(f"improve did not help:\n{printed}")

    def runs(self):
        return Project(self.folder).runs().runs

    def loss(self, score):
        return 1 - score if Project(self.folder).runs().higher_is_better else score

    def first_loss(self):
        return self.loss(min(self.runs(), key=lambda run: (run.source != "fit", run.created)).dev)


def followed(page, folder):
    (reader := Reader(folder)).follow(page)
    project = Project(reader.folder)
    assert project.runs().test_uses == 1
    assert reader.loss(project.test().test.value) < 0.6 * reader.first_loss()
    return reader.folder


def test_the_table_tutorial(tmp_path):
    folder = followed("table.md", tmp_path)
    answers, new = pl.read_csv(folder / "answers.csv"), pl.read_csv(folder / "new.csv")
    assert answers.columns == [*new.columns, "prediction", "proba_no", "proba_yes"]
    assert answers[new.columns].equals(new) and "Avoidable bias" in (folder / "report.html").read_text("utf-8")


def test_the_text_tutorial(tmp_path):
    answers = pl.read_csv(followed("text.md", tmp_path) / "answers.csv")
    assert answers.filter(pl.col("message").str.contains("skillet"))["prediction"].to_list() == ["kitchen"]


def test_the_sound_tutorial(tmp_path):
    folder = followed("sound.md", tmp_path)
    assert pl.read_csv(folder / "answers.csv")["prediction"].to_list() == ["rising", "falling", "steady"]
    assert "<audio" in (folder / "report.html").read_text("utf-8")


def test_the_tagger_tutorial(tmp_path):
    folder = followed("tagger.md", tmp_path)
    tagged = read_conll(folder / "tagged.conll")
    assert [" ".join(words[:-1]) + "." for words in tagged.words] == (folder / "new.txt").read_text().splitlines()
    assert sum(tag.startswith("B-") for tags in tagged.tags for tag in tags) >= 5


def test_the_raw_files_of_a_tutorial_overwrite_nothing(tmp_path):
    (tmp_path / "new.csv").write_text("mine")
    with Reader(tmp_path).start(["headway", "demo", ".", "--data", "table"]) as process:
        assert "would overwrite new.csv" in process.communicate()[1]
    assert [path.name for path in tmp_path.iterdir()] == ["new.csv"] and (tmp_path / "new.csv").read_text() == "mine"
