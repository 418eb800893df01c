"""Reading a rule as slices are printed: `age > 60 and region == "north"`."""

import json
import re
from datetime import date

import polars as pl

from headway.data.arrays import Booleans
from headway.data.classes import class_number
from headway.data.errors import InputError, shorten
from headway.diagnosis.slices.conditions import WEEKDAYS, Condition

_QUOTED = r"""(?:"(?:[^"\\]|\\.)*"|'[^']*')"""
_CONDITION = re.compile(
    r"\s*(?P<subject>[^<>=!\"]+?)(?:\s+(?P<state>is missing|is present)"
    rf"|(?:\s*(?P<sign><=|>=|==|!=|<|>|=)\s*|\s+(?P<word>contains|in(?= *\[))\s*)"
    rf"(?P<value>{_QUOTED}|\[(?:{_QUOTED}|[^\]\"'])*\]|[^\s\"'<>=\[]+))(?:\s+and\s+(?=\S)|\s*$)"
)
_LONGEST = 1000


def read_rule(text: str) -> tuple[Condition, ...]:
    conditions, start = list[Condition](), 0
    while start < len(text) or not conditions:
        match = _CONDITION.match(text, start) if len(text) <= _LONGEST else None
        try:
            if match is None:
                raise ValueError(text)
            conditions.append(_condition(match))
        except ValueError as error:
            raise InputError(
                f"""The rule '{shorten(text, 80)}' cannot be read. Write it like: age > 60 and region == "north"."""
            ) from error
        start = match.end()
    return tuple(conditions)


def _condition(match: re.Match[str]) -> Condition:
    measured = re.fullmatch(r"(weekday|hour|words)\((.+)\)", match["subject"])
    measure, column = (measured[1], measured[2]) if measured else ("value", match["subject"])
    if match["state"]:
        return Condition(column, match["state"])
    test, text = match["word"] or match["sign"], match["value"]
    test = "==" if test == "=" else test
    if (test == "in") != text.startswith("["):
        raise ValueError(text)
    if test == "in":
        return Condition(column, test, tuple(_unquoted(item) for item in re.findall(rf"{_QUOTED}|[^\s,]+", text[1:-1])))
    if measure == "weekday":
        return Condition(column, test, WEEKDAYS.index(_unquoted(text).capitalize()) + 1.0, measure)
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return Condition(column, test, float((date.fromisoformat(text) - date(1970, 1, 1)).days), "date")
    number = None if test == "contains" else class_number(text)
    word = _unquoted(text).lower() if test == "contains" else _unquoted(text)
    return Condition(column, test, word if number is None else number, measure)


def _unquoted(text: str) -> str:
    return json.loads(text) if text.startswith('"') else text.strip("'")


def meeting(condition: Condition, cells: pl.Series) -> Booleans:
    """Apply a condition that a person wrote, and so may not fit its column."""
    needs_dates = condition.measure in ("date", "weekday", "hour")
    is_ordered = condition.test in ("<", "<=", ">", ">=")
    if condition.value is not None and (
        needs_dates != cells.dtype.is_temporal()
        or (condition.measure == "words" and cells.dtype != pl.String)
        or (is_ordered and isinstance(condition.value, str))
    ):
        kind = (
            "dates, written 2024-12-31"
            if cells.dtype.is_temporal()
            else "text"
            if cells.dtype == pl.String
            else "numbers"
        )
        raise InputError(f"The rule '{condition}' does not fit {condition.column}, which holds {kind}.")
    if cells.dtype == pl.String and isinstance(condition.value, float) and condition.measure == "value":
        cells = cells.str.to_lowercase().replace({"true": "1", "false": "0"})
    met = condition.mask(cells.alias(condition.column).to_frame())
    return met if condition.value is None else met & cells.is_not_null().to_numpy()
