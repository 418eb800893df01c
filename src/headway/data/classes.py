"""Deciding which spellings mean the same class, and which class is the positive one."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

import polars as pl

from headway.data.arrays import Floats, Integers
from headway.data.header import key
from headway.data.numbers import as_text

_TRUTH_VALUES = {"true": 1.0, "false": 0.0}
_POSITIVE = ("1", "true", "yes", "y", "t", "positive", "pos")
_NEGATIVE = ("0", "false", "no", "negative", "neg", "none", "normal")
_SUPPORT = 3


@dataclass(frozen=True)
class Classes:
    """Class names as typed, in sorted order, and the class of every spelling seen."""

    names: tuple[str, ...]
    code_of: Mapping[str, int]

    def codes(self, cells: pl.Series) -> Integers:
        """Return -1 for an empty cell."""
        code_of: Mapping[Any, int] = self.code_of
        if cells.dtype != pl.String:  # far quicker than writing every cell as text
            values = cells.drop_nulls().unique()
            code_of = {value: code_of.get(text, -1) for value, text in zip(values, as_text(values), strict=True)}
        return cells.replace_strict(code_of, default=-1, return_dtype=pl.Int64).fill_null(-1).to_numpy()


def class_key(spelling: str) -> str:
    """`Spam` and `spam` have one key, as do `1` and `1.0`. `007` and `1.10` keep theirs."""
    return re.sub(r"^\+?(-?\d+)(\.0*)?$", r"\1", " ".join(normalize("NFKC", spelling).casefold().split()))


def class_number(spelling: str) -> float | None:
    if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", spelling, re.IGNORECASE):
        return float(spelling)
    return _TRUTH_VALUES.get(spelling.casefold())


def find_class(spelling: str, names: Sequence[str]) -> int | None:
    """Return the one class that a spelling can mean, by ever looser likeness."""
    if spelling in names:
        return names.index(spelling)
    for likeness in (class_key, key, class_number):
        wanted = likeness(spelling)
        found = [code for code, name in enumerate(names) if wanted is not None and likeness(name) == wanted]
        if found:
            return found[0] if len(found) == 1 else None
    return None


def gather_classes(labels: pl.Series, predictions: pl.Series | None, outputs: Iterable[str]) -> Classes:
    """Collect the classes of the labels, the predictions and the names of probability columns."""
    outputs = list(outputs)
    frame = pl.DataFrame({"label": labels, "guess": labels if predictions is None else predictions})
    pairs = Counter({(label, guess): n for label, guess, n in frame.group_by("label", "guess").len().rows()})
    counts: Counter[str] = Counter()
    for (label, _), n in pairs.items():
        if label is not None:
            counts[label] += n

    alike: dict[str, list[str]] = {}
    for spelling in sorted(counts, key=lambda s: (-counts[s], len(s), s)):
        alike.setdefault(class_key(spelling), []).append(spelling)
    name_of: dict[str, str] = {}
    for spellings in alike.values():
        apart = len(spellings) > 1 and (
            set(spellings) <= set(outputs) or (predictions is not None and _told_apart(spellings, pairs))
        )
        name_of |= {spelling: spelling if apart else spellings[0] for spelling in spellings}

    names = sorted(set(name_of.values()))
    for spelling in [*outputs, *sorted({guess for _, guess in pairs if guess is not None})]:
        if spelling not in name_of:
            code = find_class(spelling, names)
            name_of[spelling] = spelling if code is None else names[code]
            if code is None:
                names.append(spelling)
    ordered = in_class_order(names)
    code_of = {name: code for code, name in enumerate(ordered)}
    return Classes(ordered, {spelling: code_of[name] for spelling, name in name_of.items()})


def in_class_order(names: Sequence[str]) -> tuple[str, ...]:
    numeric = all(class_number(name) is not None for name in names)
    return tuple(sorted(names, key=lambda name: (class_number(name) if numeric else 0, name.casefold(), name)))


def _told_apart(spellings: Sequence[str], pairs: Mapping[tuple[str, str], int]) -> bool:
    """`a` and `A` are two classes if the model itself tells them apart, as one that reads letters does."""
    if any(class_number(spelling) is not None or len(spelling) > 2 for spelling in spellings):
        return False
    return all(
        pairs.get((one, one), 0) >= max(_SUPPORT, sum(pairs.get((one, o), 0) for o in spellings if o != one))
        for one in spellings
    )


def usual_positive(names: Sequence[str], labels: Integers, counts: Floats | None = None) -> int:
    """Return which of two classes is positive by its name, or else the rarer: by the `counts`, if there are any."""
    by_name = conventional_positive(names)
    return int(labels.mean() <= 0.5 if counts is None else counts[1] <= counts[0]) if by_name is None else by_name


def conventional_positive(names: Sequence[str]) -> int | None:
    """Return which of two classes is positive by its name: `1`, `yes`, or the one beside `not x`."""
    keys = [class_key(name) for name in names]
    for code in (1, 0):
        other = keys[1 - code]
        negated = re.fullmatch(rf"(not?|non)[\s_-]*{re.escape(keys[code])}", other)
        if other in _NEGATIVE or negated or (keys[code] in _POSITIVE and other not in _POSITIVE):
            return code
    return None
