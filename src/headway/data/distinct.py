"""Numbering Python objects in the order in which they are first met, with no line of Python run for any one of them."""

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice
from operator import itemgetter
from typing import Any

import numpy as np

from headway.data.arrays import Array, Integers


def distinct(handfuls: Iterable[list[Any]]) -> tuple[Integers, list[Any]]:
    """Return each item's place among the distinct items, and those."""
    places = defaultdict[Any, int](count().__next__)
    found = (itemgetter(*items)(places) if len(items) > 1 else [places[item] for item in items] for items in handfuls)
    return packed("I", found), list(places)


def packed(kind: str, handfuls: Iterable[Sequence[Any]]) -> Array:
    """Return the numbers as one array. NumPy's own conversion takes twice as long."""
    return np.frombuffer(bytearray().join(struct.Struct(f"{len(part)}{kind}").pack(*part) for part in handfuls), kind)


def in_handfuls(items: Iterable[Any], size: int = 4096) -> Iterator[list[Any]]:
    """Items are moved a few at a time, so that each step finds them still in the cache."""
    rest = iter(items)
    return iter(lambda: list(islice(rest, size)), [])
