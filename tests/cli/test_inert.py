"""Markup, terminal codes and formulas in users' data stay text, whichever command they go through."""

import csv
import io
import json
import re
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from headway.cli import output
from headway.cli.main import main

CODES = "\x1b]0;t\x07\x9b2J\u202e"
MARKUP = "<evil a=\"'>[/b][red]{{7*7}}$\\x$"
LABEL, GROUP, SIZE, ID = f"=y{CODES}", f"+{MARKUP}{CODES}", f"@{CODES}{MARKUP}", f"-id{CODES}"
CLASSES = [f"=A1{CODES}", f"-{MARKUP}"]
DATA, RUN, TAG = f"=d{CODES}<evil>[red].csv", "=<evil>[/b]{{7*7}}", "@<evil>[/b]"
ROLES = ["--label", LABEL, "--id", ID]
STEPS = [
    ["split", DATA, "--label", LABEL, "--out", f"split{CODES}.csv"],
    ["fit", DATA, *ROLES, "--model", "linear", "--name", RUN, "--report", f"fit{CODES}.html"],
    ["fit", "--model", "constant"],
    ["predict", f"split{CODES}.csv", "--out", f"answers{CODES}.csv"],
    ["predict", DATA, "--out", "answers.tsv"],
    ["diagnose", f"answers{CODES}.csv", *ROLES, "--verbose", "--report", "d.html", "--suspects", f"s{CODES}.csv"],
    ["diagnose", "--annotations", "people.parquet", "--consensus", f"consensus{CODES}.csv"],
    ["add", f"answers{CODES}.csv"],
    ["runs"],
    ["runs", "--json"],
    ["compare", RUN, "constant"],
    ["curve", RUN, "--report", "curve.html"],
    ["review", RUN, "--import", "tags.parquet", "--export", f"tags{CODES}.csv"],
    ["improve", "--budget", "2", "--verbose", "--report", "improve.html"],
    ["test", RUN],
]
MISTAKES = [
    ["diagnose", f"missing{CODES}.csv"],
    ["diagnose", DATA],
    ["diagnose", DATA, "--report", f"no{CODES}/r.html"],
    ["diagnose", f"answers{CODES}.csv", *ROLES, "--task", "regression"],
    ["compare", RUN, CODES],
    ["runs", DATA],
]
ACTIVE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Elements(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.names = set()
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.names |= {tag, *dict(attributes)}


def write_inputs(rows=900):
    rng = np.random.default_rng(0)
    size, group = rng.normal(size=rows), rng.choice([f"={MARKUP}", f"@x\r{CODES}", "+1+cmd|' /C calc'!A0"], rows)
    truth = (size > 0) ^ ((group == f"={MARKUP}") & (rng.random(rows) < 0.5))
    ids = [f"={i}+{CODES}" for i in range(rows)]
    pl.DataFrame({ID: ids, SIZE: size, GROUP: group, LABEL: np.take(CLASSES, truth)}).write_csv(DATA)
    pl.DataFrame({ID: ids, "tags": TAG, "note": f"={CODES}"}).write_parquet("tags.parquet")
    votes = {"item": ids[:30] * 3, "annotator": np.repeat([LABEL, GROUP, SIZE], 30), "label": rng.choice(CLASSES, 90)}
    pl.DataFrame(votes).write_parquet("people.parquet")


def is_formula(cell):
    return cell.lstrip().startswith(tuple("=+-@")) and not re.fullmatch(r"[-+][\d.]+(e[-+]?\d+)?", cell)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no such names of files.")
def test_users_text_stays_text_in_every_output_of_every_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(output, "_QUIET_SECONDS", -1)  # every step of progress is printed
    write_inputs()
    printed = ""
    for step in STEPS + MISTAKES:
        done = CliRunner().invoke(main, step, catch_exceptions=False, color=True)  # so that click strips nothing
        assert done.exit_code == 2 * (step in MISTAKES), (step, done.output)
        assert not ACTIVE.search(done.output), (step, done.output)
        printed += done.output
        if "--json" in step:
            assert RUN in {run["name"] for run in json.loads(done.stdout)["runs"]}
    assert all(text in printed for text in (RUN, TAG, "\\x1b]0;t\\x07", "[/b][red]{{7*7}}"))

    pages = [path.read_text() for path in Path().glob("*.html")]
    assert len(pages) == 4
    for page in pages:
        assert "&lt;evil" in page and not {"evil", "a"} & Elements(page).names and not ACTIVE.search(page)
    sheets = [path for path in Path().glob("*.[ct]sv") if path.name != DATA]
    assert len(sheets) == 6
    for path in sheets:
        with path.open(newline="", encoding="utf-8") as file:
            cells = [cell for row in csv.reader(file, delimiter="\t" if path.suffix == ".tsv" else ",") for cell in row]
        assert not any(map(is_formula, cells)) and any(cell.startswith("'=") for cell in cells), path


def test_the_spinner_shows_a_step_as_it_is(monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    with output.working() as progress:
        progress(f"Trying [/b][red]{CODES}")
    assert "[/b][red]\\x1b]0;t" in screen.getvalue() and "\x07" not in screen.getvalue()
