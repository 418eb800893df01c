import contextlib
from datetime import datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from headway import InputError
from headway.diagnosis.slices.conditions import Condition, written
from headway.diagnosis.slices.rules import meeting, read_rule

COLUMNS = st.sampled_from(
    ["age", "hours per week", "größe", "land and sea", "income<=50K", 'size in "', "words(a)", "it contains nuts"]
)
NUMBERS = st.floats(-1e6, 1e6).map(lambda number: round(number, 3))
CONDITIONS = st.one_of(
    st.builds(Condition, COLUMNS, st.sampled_from(["<=", ">", "==", "!="]), NUMBERS),
    st.builds(Condition, COLUMNS, st.sampled_from(["==", "!="]), st.text(max_size=20)),
    st.builds(Condition, COLUMNS, st.just("in"), st.tuples(st.text(max_size=8), st.text(max_size=8))),
    st.builds(Condition, COLUMNS, st.sampled_from(["is missing", "is present"])),
    st.builds(
        Condition, COLUMNS, st.just(">"), st.integers(1, 7).map(float), st.sampled_from(["weekday", "date", "words"])
    ),
)


@given(st.lists(CONDITIONS, min_size=1, max_size=3))
def test_any_printed_slice_reads_back_as_itself(conditions):
    assert sorted(read_rule(written(conditions)), key=repr) == sorted(conditions, key=repr)


@given(st.text('ab 1"[]<=>!-(),', max_size=25))
def test_any_text_is_a_rule_or_a_clear_error(text):
    with contextlib.suppress(InputError):
        assert read_rule(text)


@pytest.mark.parametrize(
    ("rule", "cells", "expected"),
    [
        ("x=north", ["north", "south", None], [True, False, False]),
        ("x in [1.0, 2.50]", [1.0, 2.5, None], [True, True, False]),
        ("x in [True]", [True, False, None], [True, False, False]),
        ("x != 2", [1.0, 2.0, None], [True, False, False]),
        ("x == 1", ["1", "0", "true"], [True, False, True]),
        ("x >= 2024-03-01", [datetime(2024, 3, 1, 9), datetime(2024, 2, 29), None], [True, False, False]),
        ("x contains Refund", ["a refund, please", "no refunds", None], [True, False, False]),
    ],
)
def test_rules_as_people_write_them(rule, cells, expected):
    assert meeting(read_rule(rule)[0], pl.Series(cells)).tolist() == expected


@pytest.mark.parametrize(
    "rule",
    ["words(x) in [1, 2]", "words(x) == two", "weekday(x) contains Mon", 'x == "\\ud800"', " " * 999 + "x", "x" * 1001],
)
def test_a_rule_that_could_only_be_misread_is_refused(rule):
    with pytest.raises(InputError, match="The rule"):
        read_rule(rule)
