"""What fuzzing the readers found, and the properties that it tried."""

import csv
import io
import json
from contextlib import suppress

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from headway import InputError
from headway.data.files import read_table
from headway.data.loading import load_dataset
from headway.data.parquet import row_group_sizes
from headway.data.roles import Choices
from tests.builders import load
from tests.damage import damaged, rezipped, workbook

FRAME = pl.DataFrame({"label": ["a", "b"] * 4, "prediction": ["a"] * 8, "x": [0.5 * i for i in range(8)]})
DOCUMENT = "So, it went on; and on, truth, be told, | for pages. " * 20_000


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "p"

    def reader(data):
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return read_table(path, Choices().is_key).frame

    reader.path = path
    return reader


def written(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize("end", ["end", 'a "quote" and\na second line'])
def test_a_long_document_is_one_cell(read, separator, end):
    rows = [(DOCUMENT + end, "a"), ("short", "b"), (DOCUMENT * 5 + end, "a"), ("brief", "b")]
    assert read(written([("text", "label"), *rows], delimiter=separator)).rows() == rows


def test_a_class_called_target_does_not_displace_a_header_with_a_blank_index(read):
    assert read(",text,label\n0,hello,other\n1,bye,target\n2,so,other\n").columns[1:] == ["text", "label"]


def test_the_word_label_between_commas_in_a_text_is_no_header(read):
    assert read("text\tlabel\nbrand, label, size, price\ta\nother\tb\n")["label"].to_list() == ["a", "b"]


@pytest.mark.parametrize("first", ["PAR1", "x^2"])
def test_a_first_column_may_be_named_like_the_start_of_a_packed_file(read, first):
    assert read(f"{first},label\n1,a\n2,b\n").columns == [first, "label"]


@pytest.mark.parametrize(
    ("path", "message"), [("a\0.csv", "NUL"), ("~no one/a.csv", "cannot be read"), ("/dev/zero", "is a device")]
)
def test_a_path_that_is_no_file_is_refused(path, message):
    with pytest.raises(InputError, match=message):
        load(path)


def test_tokens_that_have_no_tag_at_all_are_refused():
    with pytest.raises(InputError, match="no row has a label"):
        load_dataset(pl.DataFrame({"sentence": [1, 1], "word": ["a", "b"], "label": ""}), Choices(task="tagging"))


@pytest.mark.parametrize("remark", ["# exported", "```json"])
def test_a_remark_above_json_lines_is_named(read, remark):
    with pytest.raises(InputError, match="line 1 is not a JSON object"):
        read(f"{remark}\n{FRAME.write_ndjson()}")


def test_a_workbook_with_no_sheets_is_refused(read):
    with pytest.raises(InputError, match="Excel workbook"):
        read(rezipped(workbook(FRAME), "xl/workbook.xml", lambda xml: xml.replace(b"<sheet ", b"<other ")))


def test_a_cell_named_in_small_letters_counts_towards_the_size_of_its_sheet(read):
    data = rezipped(workbook(FRAME), "xl/worksheets/sheet1.xml", lambda xml: xml.replace(b'"C3"', b'"infinC3"'))
    with pytest.raises(InputError, match="outside the table"):
        read(data)


@given(st.lists(st.text(max_size=300) | st.none(), min_size=1, max_size=30), st.integers(1, 20), st.integers(1, 20))
def test_the_sizes_in_a_parquet_footer_are_those_that_pyarrow_reads(texts, width, rows):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    columns = {"text": pa.array(texts, pa.string()), "list": [[1.5] * 40] * len(texts)}
    file = io.BytesIO()
    pq.write_table(pa.table(columns | {f"b{j}": [True] * len(texts) for j in range(width)}), file, row_group_size=rows)
    footer = pq.read_metadata(file)
    groups = [footer.row_group(i) for i in range(footer.num_row_groups)]
    chunks = [[group.column(j) for j in range(group.num_columns)] for group in groups]
    expected = [sum(max(one.total_uncompressed_size, 4 * one.num_values) for one in group) for group in chunks]
    assert row_group_sizes(file, "p") == expected


WORDS = ["label", "target", "a", "é", ",", ";", "\t", "|", '"', "\n", " ", ", ", ' "', "1", "#", "\\", "\u2028"]
CELLS = st.lists(st.sampled_from(WORDS), max_size=6).map(lambda words: f"x{''.join(words)}x") | st.just("target")


@given(
    st.lists(st.tuples(CELLS, CELLS | st.none(), CELLS | st.none()), min_size=1, max_size=3),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_whatever_the_csv_module_writes_comes_back(read, rows, separator, quoting, end, encoding):
    text = written([("note", "label", "more"), *rows], delimiter=separator, quoting=quoting, lineterminator=end)
    assert read(text.encode(encoding)).rows() == rows


def parquet():
    FRAME.write_parquet(file := io.BytesIO())
    return file.getvalue()


NESTED = "".join(json.dumps(row | {"v": [1, 2], "s": {"t": "u"}}) + "\n" for row in FRAME.to_dicts())


@given(
    damaged(FRAME.write_csv().encode())
    | damaged(NESTED.encode())
    | damaged(parquet())
    | damaged(workbook(FRAME))
    | damaged(b"John B-PER B-PER\nran O O\nhome O B-LOC\n\n" * 4)
)
def test_no_damage_gives_anything_but_rows_or_a_message(read, data):
    read.path.write_bytes(data)
    with suppress(InputError):
        assert len(load(read.path).splits["dev"])
