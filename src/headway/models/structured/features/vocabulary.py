"""Numbers for features that have names."""

import copy

import numpy as np

from headway.data.arrays import Integers
from headway.models.structured.features.numbering import Numbering
from headway.models.structured.features.texts import Texts
from headway.models.structured.state import State, array, require, texts

NO_WORD = 2**32 - 1  # in place of a word, for a feature that has a name and an amount


class Vocabulary:
    """A feature is a key and a word, such as `suffix` and `ing`. Its code is their two numbers in one integer."""

    def __init__(self) -> None:
        self._texts: list[Texts] = []  # in the order of their numbers
        self._spellings, self.features = Numbering(), Numbering()

    def copy(self) -> Vocabulary:
        twin = Vocabulary()
        twin._texts = self._texts.copy()
        twin._spellings, twin.features = copy.deepcopy((self._spellings, self.features))
        return twin

    def spell(self, strings: list[str] | Texts, grow: bool) -> Integers:
        """Return each string's number, or −1."""
        found, known = strings if isinstance(strings, Texts) else Texts.of(strings), self._spellings.size
        numbers = self._spellings.number(found.hashes(), grow)
        if self._spellings.size > known:
            firsts = np.searchsorted(
                np.maximum.accumulate(numbers), np.arange(known, self._spellings.size, dtype=np.int32)
            )
            self._texts.append(found.only(firsts))
        return numbers.astype(np.int64)

    def _strings(self) -> list[str]:
        return [string for part in self._texts for string in part.strings()]

    def names(self, features: Integers) -> list[str]:
        strings, pairs = self._strings(), (divmod(code, 2**32) for code in self.features.codes()[features].tolist())
        return [strings[key] if word == NO_WORD else f"{strings[key]}:{strings[word]}" for key, word in pairs]

    def to_state(self) -> State:
        return {"strings": self._strings(), "codes": self.features.codes()}

    @classmethod
    def from_state(cls, state: State) -> Vocabulary:
        strings, codes = texts(state, "strings"), array(state, "codes", np.int64, None)
        keys, words = np.divmod(codes, 2**32)
        in_range = (keys >= 0) & (keys < len(strings)) & ((words < len(strings)) | (words == NO_WORD))
        require(in_range.all(), "a feature names a string that is not there")
        vocabulary = cls()
        vocabulary.spell(strings, grow=True)
        vocabulary.features.number(codes, grow=True)
        are_distinct = vocabulary._spellings.size == len(strings) and vocabulary.features.size == len(codes)
        require(are_distinct, "a feature is listed twice")
        return vocabulary
