"""`headway.toml`: the user's to edit. Headway changes only what it is told to, and keeps the comments."""

import difflib
import math
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

lazy import tomlkit

from headway.data.errors import InputError, listing, shorten
from headway.data.writing import write_whole

FILE = "headway.toml"
_TEMPLATE = """\
# The one number to optimise. Change anything in this file, and `headway runs` ranks every past run again.
metric = ""

# Limits: a run that breaks one ranks below all that meet them.
#   [[limits]]
#   metric = "latency_ms"        # or "size_mb", or any metric
#   max = 100                    # or min
#   where = 'region == "north"'  # optional, for a metric
#
# Rows on which a mistake is unacceptable.
#   [[weights]]
#   where = 'label == "fraud"'
#   weight = 10

[data]
"""
_ENDLESS = (-math.inf, math.inf)
_AMOUNT = (str, int, float)
_TOP = {
    "metric": str, "positive": (str, int, bool), "human": _AMOUNT, "human_target": _AMOUNT, "min_cost": _AMOUNT,
    "costs": dict, "limits": list, "weights": list, "data": dict,
}  # fmt: skip
_DATA = {
    **dict.fromkeys(
        ("label", "id", "group", "weight", "task", "encoding", "target", "time", "unlabelled", "classes"), str
    ),
    **dict.fromkeys(("files", "ignore", "stratify", "backbone", "noise"), list),
    "test": bool,
}
_LIMIT = {"metric": str, "min": _AMOUNT, "max": _AMOUNT, "where": str}
_WEIGHT = {"where": str, "weight": (int, float)}


@dataclass(frozen=True)
class Limit:
    metric: str
    min: float | str | None = None
    max: float | str | None = None
    where: str | None = None

    def __str__(self) -> str:
        ends = [f"{sign} {end}" for sign, end in ((">=", self.min), ("<=", self.max)) if end is not None]
        return f"{self.metric} {' and '.join(ends)}" + (f" where {self.where}" if self.where else "")


@dataclass(frozen=True)
class Weight:
    where: str
    weight: float


@dataclass(frozen=True)
class Settings:
    metric: str | None = None
    positive: str | int | None = None
    human: float | str | None = None
    human_target: float | str | None = None
    min_cost: float | str | None = None
    costs: Mapping[str, Any] | None = None
    limits: Sequence[Limit] = ()
    weights: Sequence[Weight] = ()
    data: Mapping[str, Any] = field(default_factory=dict)  # how `fit` reads and splits its files


def read_settings(folder: Path) -> Settings:
    text = _text(folder)
    try:
        given = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{FILE} is not valid TOML: {error}.") from error
    _checked(given, _TOP, "")
    data = _checked(given.get("data", {}), _DATA, "[data] ")
    if odd := [
        name for name, value in data.items() if isinstance(value, list) and not all(isinstance(v, str) for v in value)
    ]:
        raise InputError(f"{FILE}: [data] {odd[0]} must be a list of names in quotes.")
    limits = [_checked(limit, _LIMIT, "[[limits]] ") for limit in given.get("limits", ())]
    if any("metric" not in limit or not limit.keys() & {"min", "max"} for limit in limits):
        raise InputError(f"{FILE}: each [[limits]] needs a metric, and a min or a max.")
    weights = [_checked(weight, _WEIGHT, "[[weights]] ") for weight in given.get("weights", ())]
    if any(len(weight) < 2 or not 1e-12 <= weight["weight"] <= 1e12 for weight in weights):
        raise InputError(f"{FILE}: each [[weights]] needs a where, and a weight above 0, from 1e-12 to 1e12.")
    for row in given.get("costs", {}).values():
        if not isinstance(row, dict) or not all(_fits(price, (int, float)) for price in row.values()):
            raise InputError(f"{FILE}: write [costs] as one line for each true class: fraud = {{ fine = 10 }}.")
    tables: dict[str, Any] = {
        "limits": [Limit(**one) for one in limits],
        "weights": [Weight(**one) for one in weights],
        "data": data,
    }
    return Settings(**given | tables)


def update_settings(folder: Path, top: Mapping[str, Any], data: Mapping[str, Any]) -> None:
    """A value of None removes its key."""
    before = _text(folder)
    document = tomlkit.parse(before or _TEMPLATE)
    for table, changes in ((document, top), (document.setdefault("data", {}) if data else {}, data)):
        for name, value in changes.items():
            if value is None:
                table.pop(name, None)
            elif table.get(name) != value:
                table[name] = value
    if (after := tomlkit.dumps(document)) != before:
        if (folder / FILE).is_symlink():  # in someone else's project it could lead anywhere
            raise InputError(f"{FILE} is a link, which Headway does not write through. Replace it with a copy.")
        write_whole(folder / FILE, after.encode())


def _text(folder: Path) -> str:
    try:
        return (folder / FILE).read_bytes().decode("utf-8-sig")
    except FileNotFoundError:
        return ""
    except (OSError, UnicodeError) as error:
        raise InputError(f"{FILE} cannot be read: {error}. It must be text in UTF-8.") from error


def _fits(value: Any, kinds: Any) -> bool:
    """TOML has nan, and whole numbers that no float can hold."""
    return isinstance(value, kinds) and (not isinstance(value, int | float) or abs(value) <= 1e30 or value in _ENDLESS)


def _checked(table: Any, allowed: Mapping[str, Any], place: str) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise InputError(f"{FILE}: {place}must be a table of {listing(allowed, 8)}.")
    for name, value in table.items():
        if name not in allowed:
            near = difflib.get_close_matches(name, allowed, 1)
            hint = f"Did you mean {near[0]}?" if near else f"There are {listing(allowed, 20)}."
            hint = "It belongs above the first line in [brackets]." if place and name in _TOP else hint
            raise InputError(f'{FILE}: {place}has no setting "{shorten(name)}". {hint}'.replace(": has", " has"))
        if not _fits(value, allowed[name]):
            way = f" Write each as a [[{name}]] table." if name in ("limits", "weights") else ""
            raise InputError(f"{FILE}: {place}{name} cannot be {shorten(repr(value))}.{way}")
    return table
