"""A hash table that numbers codes, which are integers, in the order in which they are first met."""

from typing import Any

import numpy as np

from headway.data.arrays import Integers
from headway.models.compiling import inlined, kernel
from headway.models.lanes import prefetch


class Numbering:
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
