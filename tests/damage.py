"""Valid files, spoilt a little."""

import io
import zipfile

import xlsxwriter
from hypothesis import strategies as st

_PIECES = [b"", b"\0", b"\xff", b"\n", b"\n\n", b"-1", b"1e999", b"9" * 30, b"null", b"nan", b"[]", b"{}", b"true"]
_PIECES += [bytes([mark]) for mark in b"\"',;\t []{}#=<"]


@st.composite
def damaged(draw, data):
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        data = data[:start] + draw(st.sampled_from(_PIECES)) + data[start + draw(st.sampled_from([0, 1, 1, 4, 30])) :]
    return data


def rezipped(data, part, change):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == part else old.read(name))
    return file.getvalue()


def workbook(frame, **cells):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([frame.columns, *frame.rows()]):
            sheet.write_row(number, 0, row)
        for place, value in cells.items():
            sheet.write(place, value)
    return file.getvalue()
