"""Reading a rule as slices are printed: `age > 60 and region == "north"`."""

import json
import re
from datetime import date

import polars as pl

from headway.data.arrays import Booleans
from headway.data.classes import class_number
from headway.data.errors import InputError, shorten
from headway.data.limits import LONGEST_RULE
from headway.diagnosis.slices.conditions import WEEKDAYS, Condition

_JSON = r'"(?:[^"\\]|\\.)*"'
_QUOTED = rf"(?:{_JSON}|'[^']*')"
_CONDITION = re.compile(
    rf"\s*+(?P<subject>(?:(?P<measure>weekday|hour|words)\()?(?P<name>{_JSON})(?(measure)\))|[^<>=!\"]+?)"
    r"(?:\s++(?P<state>is missing|is present)"
    r"|(?:\s*+(?P<sign><=|>=|==|!=|<|>|=)\s*+|\s++(?P<word>contains|in(?= *\[))\s*+)"
    rf"(?P<value>{_QUOTED}|\[(?:{_QUOTED}|[^\]\"'])*\]|[^\s\"'<>=\[]+))(?:\s++and\s++(?=\S)|\s*+$)"
)


def read_rule(text: str) -> tuple[Condition, ...]:
    if len(text) > LONGEST_RULE:
        raise InputError(f"The rule '{shorten(text, 80)}' is longer than the limit of {LONGEST_RULE:,} characters.")
    conditions, start = list[Condition](), 0
    while start < len(text) or not conditions:
        match = _CONDITION.match(text, start)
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
    column = _unquoted(match["name"]) if match["name"] else column
    if match["state"]:
        return Condition(column, match["state"])
    test, text = match["word"] or match["sign"], match["value"]
    test = "==" if test == "=" else test
    if (test == "in") != text.startswith("[") or (match["word"] and measured):
        raise ValueError(text)
    if test == "in":
        return Condition(column, test, tuple(_unquoted(item) for item in re.findall(rf"{_QUOTED}|[^\s,]+", text[1:-1])))
    if measure == "weekday":
        return Condition(column, test, WEEKDAYS.index(_unquoted(text).capitalize()) + 1.0, measure)
    if measured:
        return Condition(column, test, float(_unquoted(text)), measure)
    if test != "contains" and re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return Condition(column, test, float((date.fromisoformat(text) - date(1970, 1, 1)).days), "date")
    number = None if test == "contains" else class_number(text)
    word = _unquoted(text).lower() if test == "contains" else _unquoted(text)
    return Condition(column, test, word if number is None else number)


def _unquoted(text: str) -> str:
    bare: str = json.loads(text) if text.startswith('"') else text.strip("'")
    return bare.encode().decode()  # half of a surrogate pair is a ValueError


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
    if isinstance(condition.value, tuple) and (cells.dtype.is_numeric() or cells.dtype == pl.Boolean):
        wanted = [class_number(item) for item in condition.value]  # so that 1.0 is 1
        return cells.cast(pl.Float64).is_in(pl.Series(wanted, dtype=pl.Float64).implode()).fill_null(False).to_numpy()
    met = condition.mask(cells.alias(condition.column).to_frame())
    return met if condition.value is None else met & cells.is_not_null().to_numpy()
