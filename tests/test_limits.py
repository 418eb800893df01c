"""Input past a limit is refused by every way in, within caps on memory and time. Input within them works."""

import gzip
import http.client
import io
import json
import re
import struct
import subprocess
import sys
import zipfile
import zlib
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import polars as pl
import pytest
import soundfile
from click.testing import CliRunner
from PIL import Image

import headway
from headway.cli.main import main
from headway.data import limits
from headway.data.files import read_table
from tests.builders import load
from tests.damage import workbook

MEMORY = 2**31  # bytes; read blindly, most of these files would take several times as much
HEAD = b"label,prediction,x\n"
LONG = "y" * 32_000
SMALL = pl.DataFrame({"label": ["a", "b"] * 20, "prediction": "a", "x": [f"v{i % 3}" for i in range(40)]})


def parquet(frame):
    frame.write_parquet(file := io.BytesIO(), row_group_size=10**8)
    return file.getvalue()


def swollen_workbook():
    file = io.BytesIO(workbook(SMALL))
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("xl/worksheets/sheet2.xml", "")
        archive.infolist()[-1].file_size = 4 * 10**9
    return file.getvalue()


def vast_png():
    Image.new("1", (1, 1)).save(file := io.BytesIO(), "PNG")
    header = b"IHDR" + struct.pack(">II", 12_000, 11_000) + file.getvalue()[24:29]
    return file.getvalue()[:12] + header + struct.pack(">I", zlib.crc32(header)) + file.getvalue()[33:]


def long_sound():
    soundfile.write(file := io.BytesIO(), np.zeros(601_000), 1000, format="FLAC")
    return file.getvalue()


def header(columns):
    return ",".join(f"c{j}" for j in range(columns)).encode()


# The name, a part of the message, and the content.
TABLES = {
    "columns.csv": ("more columns than", lambda: b"label," + header(60_000) + b"\n" + b"1," * 60_000 + b"1\n"),
    "vector.parquet": ("more columns than", lambda: parquet(pl.DataFrame({"label": [1], "v": [np.zeros(10**5)]}))),
    "keys.jsonl": ("more columns than", lambda: b"".join(b'{"k%d": 1}\n' % i for i in range(60_000))),
    "blanks.csv": ("blank", lambda: b"label," + header(5000) + b"\n" * 10**6 + b"1\n"),
    "cell.csv": ("line 3.* a cell is longer", lambda: HEAD + b"a,a,x\nb,b," + b"y" * (10**7 + 1) + b"\n"),
    "cell.parquet": ("row 1.* a cell is longer", lambda: parquet(SMALL[:1].with_columns(x=pl.lit("y" * 10**7 + "y")))),
    "line.csv.gz": ("line 2 is longer", lambda: gzip.compress(HEAD) + gzip.compress(b"y" * 10**6) * 101),
    "rows.csv.gz": ("would unpack", lambda: gzip.compress(HEAD) + gzip.compress(b"a,b,1\n" * 10**5) * 15_000),
    "rows.parquet": ("would unpack", lambda: parquet(pl.select(label=pl.repeat(True, 3 * 10**8)))),
    "texts.parquet": ("would unpack", lambda: parquet(pl.select(label=pl.repeat(LONG, 10**5, dtype=pl.Enum([LONG]))))),
    "zip.xlsx": ("would unpack", swollen_workbook),
    "corner.xlsx": ("reach row 1,048,576", lambda: workbook(SMALL, XFD1048576="x")),
    "shared.xlsx": ("would unpack", lambda: workbook(pl.select(label=pl.repeat(LONG, 33_000)))),
}
OTHERS = {
    "classes.csv": ("5,000 classes", lambda: HEAD + b"".join(b"c%d,c1,1\n" % i for i in range(60_000))),
    "tags.conll": ("limit of 500", lambda: b"".join(b"w t1 t%d\nw t1 t1\n\n" % i for i in range(600))),
    "sentence.conll": ("line 1: this sentence is longer", lambda: b"w O O\n" * (10**6 + 1)),
    "pixels.png": ("120 million pixels", vast_png),
    "long.flac": ("10 minutes", long_sound),
}
WAYS_IN = [
    "diagnose {}",
    "diagnose small.csv --annotations {}",
    "diagnose small.csv --costs {}",
    "split {} --label label --out out.csv",
    "fit {} --label label --project new",
    "add {} --project new",
    "predict {} --out out.csv",
    "review --import {}",
]
CASES = [
    *((name, "diagnose {}") for name in TABLES),
    *((name, way) for name in ("corner.xlsx", "blanks.csv") for way in WAYS_IN[1:]),
    *((name, "predict {} --out out.csv") for name in ("cell.parquet", "rows.parquet")),
    *((name, WAYS_IN[4]) for name in ("classes.csv", "tags.conll")),
    ("classes.csv", "diagnose {}"),
    ("sentence.conll", "diagnose {}"),
    ("line.csv.gz", "read_conll"),
    ("pixels.png", "embed"),
    ("long.flac", "embed"),
]
CHILD = f"""
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, ({MEMORY}, {MEMORY}))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
import headway
from click.testing import CliRunner
from headway.cli.main import main

for name, way in json.loads(sys.argv[1]):
    try:
        if " " not in way:
            headway.embed([name], "none") if way == "embed" else headway.read_conll(name)
        done = CliRunner().invoke(main, way.format(name).split(), catch_exceptions=False)
        print(json.dumps([done.exit_code, done.stderr]), flush=True)
    except headway.InputError as error:
        print(json.dumps([2, str(error)]), flush=True)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux holds a process to a cap on its memory.")
def test_input_past_a_limit_is_refused_under_caps_on_memory_and_time(tmp_path, monkeypatch):
    monkeypatch.setenv("POLARS_MAX_THREADS", "2")  # each thread's stack counts against the cap
    SMALL.write_csv(tmp_path / "small.csv")
    headway.Project(tmp_path).fit(SMALL.drop("prediction"), "label", model="constant")
    for name, (_, content) in (TABLES | OTHERS).items():
        (tmp_path / name).write_bytes(content())
    command = [sys.executable, "-c", CHILD, json.dumps(CASES)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    answers = list(map(json.loads, done.stdout.splitlines()))
    assert done.returncode == 0, (CASES[len(answers)], done.stderr[-2000:])
    for (name, way), (status, message) in zip(CASES, answers, strict=True):
        assert status == 2 and name in message and re.search((TABLES | OTHERS)[name][0], message), (name, way, message)


def test_frames_and_arrays_have_the_same_limits():
    with pytest.raises(headway.InputError, match="more columns than"):
        headway.find_slices(pl.DataFrame(np.zeros((2, 50_001))), [0, 1])
    with pytest.raises(headway.InputError, match="a cell is longer"):
        headway.diagnose(SMALL[:1].with_columns(x=pl.lit("y" * (10**7 + 1))))
    with pytest.raises(headway.InputError, match="5,000 classes"):
        headway.find_label_errors([0, 1], np.full((2, 6000), 1 / 6000))


def test_a_wide_table_of_many_classes_with_a_book_in_a_cell_is_read_whole(tmp_path):
    book, classes = 'It was, she said, "a long story".\n' * 100_000 + "End", [f"c{i}" for i in range(1000)]
    lines = [f"{name},{name},{name} is short" + ",1" * 5000 for name in classes[:3]]
    lines[0] = lines[0].replace("c0 is short", '"' + book.replace('"', '""') + '"')
    (tmp_path / "wide.csv").write_text("\n".join([f"label,prediction,text,{header(5000).decode()}", *lines]))
    frame = read_table(tmp_path / "wide.csv", "label".__eq__).frame
    assert frame.shape == (3, 5003) and frame["text"][0] == book
    assert len(load(pl.DataFrame({"label": classes, "prediction": classes})).task.classes) == 1000


def test_more_tags_than_can_be_trained_on_are_still_scored(tmp_path):
    (tmp_path / "tags.conll").write_bytes(OTHERS["tags.conll"][1]())
    assert headway.diagnose(tmp_path / "tags.conll").rungs["dev"].value == pytest.approx(599 / 1200)


@pytest.mark.parametrize("value", ["[" * 5000, "9" * 400], ids=["deep", "large"])
def test_an_absurd_setting_is_refused(tmp_path, monkeypatch, value):
    monkeypatch.chdir(tmp_path)
    SMALL.write_csv("small.csv")
    line = ["fit", "small.csv", "--label", "label", "--model", "linear", "--set", f"l2={value}"]
    assert CliRunner().invoke(main, line, catch_exceptions=False).exit_code == 2


def test_the_review_page_refuses_a_large_request_unread(tmp_path):
    project = headway.Project(tmp_path)
    project.add(SMALL)
    with project.review() as review:
        url = urlsplit(review.serve())
        with closing(http.client.HTTPConnection(url.hostname, url.port, timeout=60)) as connection:
            connection.request("POST", f"/api/undo?{url.query}", headers={"Content-Length": str(10**10)})
            assert connection.getresponse().status == 413


def test_the_page_of_limits_gives_the_numbers_in_the_code():
    page = (Path(__file__).parents[1] / "docs" / "limits.md").read_text(encoding="utf-8")
    scales = {"": 1, " kB": 10**3, " million": 10**6, " MB": 10**6, " GB": 10**9, " minutes": 60}
    found = re.findall(rf"(\d[\d,]*)({'|'.join(filter(None, scales))}|)", page)
    stated = {int(number.replace(",", "")) * scales[unit] for number, unit in found}
    assert {value for name, value in vars(limits).items() if name.isupper()} <= stated
