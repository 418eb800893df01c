"""Numbering things in the order in which they are first met."""

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice
from operator import itemgetter
from typing import Any, NamedTuple, Self

import numpy as np

from headway.data.arrays import Array, Integers, offsets, stretches
from headway.models.compiling import inlined, kernel
from headway.models.lanes import prefetch
from headway.models.structured.features.sentences import bounds_of

_CODE = "utf-32-le", "surrogatepass"


def distinct(handfuls: Iterable[list[Any]]) -> tuple[Integers, list[Any]]:
    """Return each item's place among the distinct items, and those. No line of Python runs for any one item."""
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


class Numbering:
    """For codes, which are integers."""

    def __init__(self) -> None:
        self.size = 0
        self._table: Integers = np.full((16, 2), -1, np.int64)  # open addressing: (code, number)

    def number(self, codes: Integers, grow: bool) -> Integers:
        """Return each code's number, or −1. A negative code has none."""
        numbers, done = np.empty(len(codes), np.int32), 0
        while True:
            done, self.size = _look_up(self._table, self.size, codes, numbers, done, grow)
            if done == len(codes):
                return numbers
            larger = np.full((4 * len(self._table), 2), -1, np.int64)
            _move(self._table, larger)
            self._table = larger

    def codes(self) -> Integers:
        """Return each number's code."""
        filled = self._table[self._table[:, 0] >= 0]
        codes = np.empty(self.size, np.int64)
        codes[filled[:, 1]] = filled[:, 0]
        return codes


class Texts(NamedTuple):
    """Many texts, as stretches of one."""

    letters: Integers  # uint32 code points
    starts: Integers
    stops: Integers

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        encoded = "\0".join(texts).encode(*_CODE)
        letters = np.zeros(len(encoded) // 4 + 1, np.uint32)
        letters[:-1] = np.frombuffer(encoded, "<u4")
        stops = np.flatnonzero(letters == 0)
        if len(stops) != len(texts):  # there are none, or one holds the separator
            stops = bounds_of(texts)[1:] + np.arange(len(texts))
        return cls(letters, np.concatenate([[0], stops + 1])[:-1], stops)

    def only(self, which: Integers) -> "Texts":
        """Return these texts, without the letters of the rest."""
        lengths = self.stops[which] - self.starts[which]
        bounds = offsets(lengths)
        return Texts(self.letters[stretches(self.starts[which], lengths)], bounds[:-1], bounds[1:])

    def strings(self) -> list[str]:
        whole = self.letters.astype("<u4", copy=False).tobytes().decode(*_CODE)
        return [whole[start:stop] for start, stop in zip(self.starts.tolist(), self.stops.tolist(), strict=True)]

    def hashes(self) -> Integers:
        """Return 63 bits for each text. The chance that two of a million texts share them is 1 in 18 million."""
        return _hashes(self.letters, self.starts, self.stops)


@kernel
def mixed(state: int, more: int) -> int:
    """Fold a number into a hash. The tree model's stored weights depend on this."""
    state = (state ^ more) * 0x2545F4914F6CDD1D
    return state ^ (state >> 29 & 0x7FFFFFFFF)


@kernel
def _hashes(letters: Integers, starts: Integers, stops: Integers) -> Integers:
    hashes = np.empty(len(starts), np.int64)
    for n in range(len(starts)):
        state = mixed(stops[n] - starts[n], 0x1B873593)
        for place in range(np.uintp(starts[n]), np.uintp(stops[n])):
            state = mixed(state, letters[place])
        hashes[n] = state & 0x7FFFFFFFFFFFFFFF
    return hashes


@inlined
def _home(table: Integers, code: int) -> Any:
    return (np.uint64(code ^ (code >> 19)) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)) & np.uint64(len(table) - 1)


@inlined
def _slot(table: Integers, code: int) -> int:
    """Return where the code is, or else where it would go."""
    mask, slot = np.uint64(len(table) - 1), _home(table, code)
    while table[slot, 0] != code and table[slot, 0] >= 0:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel
def _look_up(table: Integers, size: int, codes: Integers, numbers: Integers, start: int, grow: bool) -> tuple[int, int]:
    """Return how many codes are done, which is fewer than all if the table is half full, and the new size."""
    for n in range(start, len(codes)):
        code = codes[n]
        prefetch(table, np.uint64(2) * _home(table, codes[min(n + 12, len(codes) - 1)]))
        if code < 0:
            numbers[n] = -1
            continue
        slot = _slot(table, code)
        if grow and table[slot, 0] < 0:
            if 2 * size >= len(table):
                return n, size
            table[slot, 0], table[slot, 1] = code, size
            size += 1
        numbers[n] = table[slot, 1]
    return len(codes), size


@kernel
def _move(table: Integers, larger: Integers) -> None:
    for old in range(len(table)):
        if table[old, 0] >= 0:
            slot = _slot(larger, table[old, 0])
            larger[slot, 0], larger[slot, 1] = table[old, 0], table[old, 1]
