import gzip
import json
import socket

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from headway import InputError
from headway.data.files import read_table
from headway.data.roles import Choices
from tests.builders import load

HEADER = ["split", "label", "prediction", "proba_café", "proba_thé", "price", "town"]
ROWS = [
    [
        ["train", "dev"][i % 2], ["café", "thé"][i % 3 == 0], ["café", "thé"][i % 5 == 0],
        f"{0.25 + (i % 5 > 0) / 2}", f"{0.75 - (i % 5 > 0) / 2}",
        f"{i * 101.5 + 0.25}", ["Köln", "São Paulo"][i % 7 == 0],
    ]
    for i in range(40)
]  # fmt: skip


def text(rows=ROWS, header=HEADER, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in [header, *rows])


FULL_WIDTH, PERSIAN = (
    {ord("."): point} | {ord(str(digit)): zero + digit for digit in range(10)}
    for zero, point in ((0xFF10, 0xFF0E), (0x6F0, 0x66B))
)
CLEAN = text()
GERMAN = text(separator=";").replace(".", ",")
SAVED = {
    "semicolons and decimal commas": GERMAN.encode(),
    "thousands marks": text([[*r[:5], f'"{float(r[5]):,}"', r[6]] for r in ROWS]).encode(),
    "German thousands marks": text(
        [[*r[:3], *(f"{float(c):,}".translate({44: 46, 46: 44}) for c in r[3:6]), r[6]] for r in ROWS], separator=";"
    ).encode(),
    "percent and currency": text(
        [[*r[:3], f"{float(r[3]):.0%}", f"{float(r[4]):.0%}", f"${r[5]}", r[6]] for r in ROWS]
    ).encode(),
    "full-width and Persian digits": text(
        [[*r[:3], r[3].translate(FULL_WIDTH), r[4], r[5].translate(PERSIAN), r[6]] for r in ROWS]
    ).encode(),
    "tabs": text(separator="\t").encode(),
    "a sep line": f"sep=;\n{GERMAN}".encode(),
    "CRLF": text(end="\r\n").encode(),
    "CR": text(end="\r").encode(),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": text(separator="\t", end="\r\n").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "a title": f"Predictions, March\nlabel,drink\n\n{CLEAN}".encode(),
    "a padded title": f"Predictions,,,,,,\n,,,,,,\n{CLEAN}".encode(),
    "blank rows": text([*ROWS[:9], [""], [""] * 7, *ROWS[9:], [""]]).encode(),
    "spaces": text(separator=" , ").encode(),
    "quotes after spaces": text([[f'"{cell}"' for cell in row] for row in ROWS], separator=", ").encode(),
    "upper case": text(header=[*(name.upper() for name in HEADER[:5]), *HEADER[5:]]).encode(),
    "a separator at each line's end": text(end=",\n").encode(),
    "pandas' index": text([[str(i), *row] for i, row in enumerate(ROWS)], ["", *HEADER]).encode(),
    "no last line end": CLEAN.rstrip().encode(),
}
STRAY = {
    "line 42 holds totals": text([*ROWS, ["Total", "", "", "26", "14", "79180", ""]]),
    "line 2 holds units": text([["", "", "", "p", "p", "EUR", ""], *ROWS]),
    "line 12 repeats the header": text([*ROWS[:10], HEADER, *ROWS[10:]]),
    "line 42 is a footnote": text([*ROWS, ["Exported on Monday"]]),
}


def contents(predictions):
    return predictions.task, {
        split: (rows.labels.tolist(), rows.prediction.tolist(), rows.proba.tolist(), rows.features.to_dicts())
        for split, rows in predictions.splits.items()
    }


@pytest.fixture
def save(tmp_path):
    def write(data, name="p.csv"):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return tmp_path / name

    return write


@pytest.fixture
def clean(save):
    return contents(load(save(CLEAN, "clean.csv")))


def test_the_clean_file_is_read_cell_for_cell(clean):
    task, splits = clean
    labels, _, _, features = splits["dev"]
    read = sorted((row["price"], row["town"], task.classes[label]) for label, row in zip(labels, features, strict=True))
    assert read == [(float(row[5]), row[6], row[1]) for row in ROWS[1::2]]


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(form, save, clean):
    assert contents(load(save(SAVED[form]))) == clean


@pytest.mark.parametrize("note", STRAY)
def test_a_row_that_is_not_data_is_left_out_and_named(note, save, clean):
    predictions = load(save(STRAY[note]))
    assert contents(predictions) == clean
    assert note in predictions.notes[0]


def test_a_totals_row_with_no_heading_is_left_out(save):
    rows = [[str(i), str(i + 0.5)] for i in range(1, 30)]
    predictions = load(save(text([*rows, ["435", "449.5"]], ["label", "prediction"])))
    assert predictions.splits["dev"].labels.max() == 29


def test_a_class_called_total_in_the_last_row_is_data(save):
    predictions = load(save("label,prediction\n" + "a,a\nb,a\n" * 5 + "total,b\n"))
    assert len(predictions.splits["dev"]) == 11


def test_every_format_gives_the_same_rows(tmp_path, clean):
    frame = pl.read_csv(CLEAN.encode())
    frame.write_parquet(tmp_path / "p.parquet")
    frame.write_ndjson(tmp_path / "p.jsonl")
    (tmp_path / "p.jsonl.gz").write_bytes(gzip.compress((tmp_path / "p.jsonl").read_bytes()))
    with xlsxwriter.Workbook(tmp_path / "p.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "Nothing here")
        sheet = book.add_worksheet("Data")
        sheet.write(1, 1, "A title")
        for r, row in enumerate([HEADER, *frame.rows()]):
            sheet.write_row(r + 3, 1, row)
    pandas = pd.DataFrame(frame.to_dict(as_series=False))
    files = [tmp_path / f"p.{ending}" for ending in ("parquet", "jsonl", "jsonl.gz", "xlsx")]
    for source in [*files, frame, frame.lazy(), pandas, pandas.astype({"town": "category", "price": "Float64"})]:
        assert contents(load(source)) == clean


def test_a_file_for_each_split_is_the_same_as_one_file(save, clean):
    train = save(text([row[1:] for row in ROWS[::2]], HEADER[1:]), "a.csv")
    dev = save(text([row[:0:-1] for row in ROWS[1::2]], [name.title() for name in HEADER[:0:-1]]), "b.csv")
    assert contents(load({"train": train, "validation": dev})) == clean


@pytest.mark.parametrize("ending", ["csv", "jsonl"])
def test_a_late_fraction_is_never_rounded(save, ending):
    rows = [{"label": i % 97, "prediction": i % 89} for i in range(100_000)] + [{"label": 0.4, "prediction": 1}]
    lines = (
        map(json.dumps, rows)
        if ending == "jsonl"
        else ["label,prediction", *(f"{a},{b}" for a, b in map(dict.values, rows))]
    )
    assert 0.4 in load(save("\n".join(lines), f"p.{ending}")).splits["dev"].labels


def test_a_late_word_is_a_class_a_missing_feature_or_a_named_error(save):
    start = "label,prediction,size\n" + "".join(f"{i % 3},{i % 2},{i % 50}\n" for i in range(100_000))
    predictions = load(save(start + "other,1,large\n"))
    assert predictions.task.classes == ("0", "1", "2", "other")
    assert predictions.splits["dev"].features["size"].null_count() == 1
    assert '"large"' in predictions.notes[0]
    with pytest.raises(InputError, match=r'line 100002: "other" in label is not a number'):
        load(save(start + "other,1,large\n"), task="regression")


def test_brackets_in_a_name_are_no_pattern(save):
    save("label,prediction\na,b\nb,a\n", "preds1.csv")
    assert len(load(save(CLEAN, "preds[1].csv")).splits["dev"]) == 20


def test_a_url_is_refused_without_a_connection():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        with pytest.raises(InputError, match="is a URL"):
            load(f"http://127.0.0.1:{server.getsockname()[1]}/p.csv")
        with pytest.raises(BlockingIOError):
            server.accept()


def test_another_encoding_can_be_named(save):
    path = save("label,prediction\nжил,жил\nдым,жил\n".encode("cp1251"))
    assert load(path, encoding="cp1251").task.classes == ("дым", "жил")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"label,prediction\n", "no rows"),
        (b"label,prediction\na,a\nb,b,c\n", "line 3: 3 cells"),
        (b"x,label,prediction,y\n1,a,a,\n2,b,b\n3,a,a,1\n", "line 3: 3 cells"),
        (b'label,prediction\na,a\n"b,b\na,a\n', "line 3: a quotation mark"),
        (b'label,proba,note\n1,0.5,"two\nlines"\n0,0.9x,a\n', 'line 4: "0.9x" in proba is not a number'),
        (b"label,label,prediction\na,a,a\n", 'called "label"'),
        (b"truthy,prediction\na,a\n", "no label column.*--label"),
        (b'{"label": 1, "prediction": 1}\n{"label": 1,\n', "line 2 is not a JSON object"),
        (b"PAR1 broken", "damaged Parquet"),
        (b"PK\x03\x04 broken", "Excel workbook"),
        (gzip.compress(CLEAN.encode())[:-20], "damaged gzip"),
        (bytes(range(256)) * 4, "is not text"),
    ],
)
def test_a_broken_file_gets_a_message_that_names_the_cause(save, data, message):
    with pytest.raises(InputError, match=message):
        load(save(data))


def test_a_stray_quote_inside_a_cell_is_text(save):
    predictions = load(save('label,prediction,item\na,a,5" nail\nb,a,screw\nb,b,bolt\n'))
    assert '5" nail' in predictions.splits["dev"].features["item"]


def test_a_vector_gives_a_column_for_each_part():
    frame = pl.DataFrame({"label": [0, 1], "prediction": [0, 1], "vector": [[0.5, 1.5], [2.5, 3.5]]})
    assert load(frame).roles["feature"] == ["vector_0", "vector_1"]


CELLS = st.text(st.sampled_from('ab é,;"\n|'), min_size=1, max_size=6).map(lambda cell: f"x{cell}x")


@given(st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1, max_size=8), st.sampled_from(",;\t"))
def test_whatever_a_csv_writer_writes_comes_back(tmp_path_factory, rows, separator):
    frame = pl.DataFrame(rows, schema=["label", "prediction", "note"], orient="row")
    path = tmp_path_factory.mktemp("csv") / "p.csv"
    frame.write_csv(path, separator=separator)
    assert read_table(path, Choices().is_key).frame.equals(frame)


@given(st.lists(st.sampled_from([b",", b";", b"\n", b'"', b"1", b"0.5", b"a", b" ", b"\xe9", b"NaN"]), max_size=40))
def test_no_text_gives_anything_but_rows_or_a_message(tmp_path_factory, pieces):
    path = tmp_path_factory.mktemp("csv") / "p.csv"
    path.write_bytes(b"label,prediction\n" + b"".join(pieces))
    try:
        rows = load(path).splits["dev"]
    except InputError as error:
        assert str(path) in str(error)
    else:
        assert np.isfinite(rows.labels).all()
