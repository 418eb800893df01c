"""Numbers for features that have names."""

from collections.abc import Sequence
from itertools import repeat

import numpy as np

from headway.data.arrays import Integers
from headway.models.compiling import kernel
from headway.models.structured.state import State, array, require, texts

NO_WORD = 2**32 - 1  # in place of a word, for a feature that has a name and an amount


class Vocabulary:
    """A feature is a key and a word, such as `suffix` and `ing`. Its code is their two numbers in one integer."""

    def __init__(self) -> None:
        self.strings: dict[str, int] = {}
        self.size = 0
        self._table: Integers = np.full((16, 2), -1, np.int64)  # open addressing: (code, feature)

    def copy(self) -> "Vocabulary":
        twin = Vocabulary()
        twin.strings, twin.size, twin._table = self.strings.copy(), self.size, self._table.copy()
        return twin

    def spell(self, strings: Sequence[str], grow: bool) -> Integers:
        """Return each string's number, or −1."""
        known = self.strings
        found = map(known.setdefault, strings, map(len, repeat(known))) if grow else map(known.get, strings, repeat(-1))
        return np.fromiter(found, np.int64, len(strings))

    def number(self, codes: Integers, grow: bool) -> Integers:
        """Return each code's feature, or −1. A negative code has none."""
        features = np.empty(len(codes), np.int32)
        done = 0
        while True:
            done, self.size = _look_up(self._table, self.size, codes, features, done, grow)
            if done == len(codes):
                return features
            self._table = _enlarged(self._table, np.full((4 * len(self._table), 2), -1, np.int64))

    def codes(self) -> Integers:
        """Return each feature's code."""
        filled = self._table[self._table[:, 0] >= 0]
        codes = np.empty(self.size, np.int64)
        codes[filled[:, 1]] = filled[:, 0]
        return codes

    def names(self, features: Integers) -> list[str]:
        strings = list(self.strings)
        pairs = (divmod(code, 2**32) for code in self.codes()[features].tolist())
        return [strings[key] if word == NO_WORD else f"{strings[key]}:{strings[word]}" for key, word in pairs]

    def to_state(self) -> State:
        return {"strings": list(self.strings), "codes": self.codes()}

    @classmethod
    def from_state(cls, state: State) -> "Vocabulary":
        strings, codes = texts(state, "strings"), array(state, "codes", np.int64, None)
        keys, words = np.divmod(codes, 2**32)
        in_range = (keys >= 0) & (keys < len(strings)) & ((words < len(strings)) | (words == NO_WORD))
        require(in_range.all(), "a feature names a string that is not there")
        vocabulary = cls()
        vocabulary.spell(strings, grow=True)
        vocabulary.number(codes, grow=True)
        require(vocabulary.size == len(codes), "a feature is listed twice")
        return vocabulary


@kernel
def _slot(table: Integers, code: int) -> int:
    """Return where the code is, or else where it would go."""
    mask = np.uint64(len(table) - 1)
    slot = (np.uint64(code ^ (code >> 19)) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)) & mask
    while table[slot, 0] != code and table[slot, 0] >= 0:
        slot = (slot + np.uint64(1)) & mask
    return slot  # type: ignore[return-value]


@kernel
def _look_up(
    table: Integers, size: int, codes: Integers, features: Integers, start: int, grow: bool
) -> tuple[int, int]:
    """Return how many codes are done, which is fewer than all if the table is half full, and the new size."""
    for n in range(start, len(codes)):
        code = codes[n]
        if code < 0:
            features[n] = -1
            continue
        slot = _slot(table, code)
        if grow and table[slot, 0] < 0:
            if 2 * size >= len(table):
                return n, size
            table[slot, 0], table[slot, 1] = code, size
            size += 1
        features[n] = table[slot, 1]
    return len(codes), size


@kernel
def _enlarged(table: Integers, larger: Integers) -> Integers:
    for old in range(len(table)):
        if table[old, 0] >= 0:
            slot = _slot(larger, table[old, 0])
            larger[slot, 0], larger[slot, 1] = table[old, 0], table[old, 1]
    return larger
