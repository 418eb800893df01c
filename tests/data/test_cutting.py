"""Cutting a text file into pieces that can each be read alone."""

import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headway.data.streaming import cutting
from headway.data.table import joined

QUOTED = st.text('ab,"\né', min_size=1).map(lambda text: '"a{}a"'.format(text.replace('"', '""')))
BARE = st.text('ab" ').map("5{}x".format)  # a quotation mark inside is only a letter
LINES = st.lists(st.lists(QUOTED | BARE, min_size=2, max_size=2).map(",".join), min_size=1, max_size=30)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(LINES, st.integers(1, 60))
def test_the_pieces_hold_the_records_that_the_csv_module_finds(tmp_path_factory, lines, size):
    path = tmp_path_factory.mktemp("cut") / "p.csv"
    path.write_bytes("\n".join(["label,x", *lines, ""]).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cutting, "MOST_PIECE_BYTES", size)
        pieces = cutting.Cutter("label".__eq__, None)(path, "").pieces
    with path.open(encoding="utf-8", newline="") as file:
        assert joined([piece.read() for piece in pieces]).frame.rows() == [tuple(row) for row in csv.reader(file)][1:]
    assert len(pieces) > 1 or path.stat().st_size < 200 + 2 * max(map(len, lines))
