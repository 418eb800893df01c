"""Feature dicts, as sklearn-crfsuite takes them.

Looking at each entry in Python would take longer than training. So entries are numbered by the dict type's own loops,
and Python sees only each distinct value and each distinct set of keys.
"""

import struct
from collections import defaultdict
from itertools import chain, compress, count, repeat
from operator import itemgetter
from typing import Any

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.models.compiling import kernel
from headway.models.structured.features.nesting import NUMBERS, Vectors, flattened
from headway.models.structured.features.readers import NamedReader
from headway.models.structured.features.sentences import Sentences, bounds_of, offsets
from headway.models.structured.features.vocabulary import NO_WORD
from headway.models.structured.state import LARGEST

_BLOCK = 2**17  # tokens whose distinct values are held at once
_HANDFUL = 256  # tokens whose dicts stay in the cache between their keys and their values
Entries = tuple[Integers, Integers, Floats]  # how many each token has, their features, and their values


class DictReader(NamedReader):
    kind = "dicts"

    def _read(self, sentences: list[Any], grow: bool, zeros: bool) -> Sentences:
        bounds, tokens = bounds_of(sentences), list(chain.from_iterable(sentences))
        blocks = []
        for start in range(0, max(len(tokens), 1), _BLOCK):
            block = tokens[start : start + _BLOCK]
            try:
                entries = self._flat(block, grow, zeros)
            except (TypeError, ValueError, OverflowError):  # something is nested, or wrong: look at each entry
                block, vectors = flattened(block, bounds, start)
                entries = self._with_vectors(self._flat(block, grow, zeros), vectors, grow)
            blocks.append(entries)
        lengths, features, values = blocks[0] if len(blocks) == 1 else map(np.concatenate, zip(*blocks, strict=True))
        return Sentences(bounds, offsets(lengths), features, values)

    def _flat(self, tokens: list[Any], grow: bool, zeros: bool) -> Entries:
        """Read dicts whose values are texts and finite numbers."""
        layouts, values = _numbering(), _numbering()
        layout_bytes, value_bytes = bytearray(), bytearray()
        for start in range(0, len(tokens), _HANDFUL):
            handful = tokens[start : start + _HANDFUL]
            value_bytes += _numbered(values, *chain.from_iterable(map(dict.values, handful)))
            layout_bytes += _numbered(layouts, *map(tuple, handful))
        layout_of, value_of = np.frombuffer(layout_bytes, np.uint32), np.frombuffer(value_bytes, np.uint32)

        is_text = list(map(isinstance, values, repeat(str)))
        are_texts = np.array(is_text, bool)
        numbers = list(compress(values, (~are_texts).tolist()))
        if not all(issubclass(kind, NUMBERS) for kind in set(map(type, numbers))):
            raise TypeError("A value is neither a text nor a number.")
        amounts, words = np.ones(len(values)), np.full(len(values), NO_WORD, np.int64)
        amounts[~are_texts] = numbers
        if not (np.abs(amounts) <= LARGEST).all():
            raise ValueError("A value is not finite.")
        words[are_texts] = self.vocabulary.spell(list(compress(values, is_text)), grow)
        if not zeros:
            words[amounts == 0] = -1

        keys = _numbering()
        key_of = np.frombuffer(_numbered(keys, *chain.from_iterable(layouts)), np.uint32)
        key_codes = (self.vocabulary.spell(list(map(str, keys)), grow) << 32)[key_of]
        key_bounds = bounds_of(list(layouts))
        codes = np.empty(len(value_of), np.int64)
        _encode(layout_of, key_bounds, key_codes, value_of, words, codes)
        features, lengths = self.vocabulary.number(codes, grow), np.diff(key_bounds)[layout_of]
        kept_values = codes.view(np.float64)  # the codes are done with, and fresh memory is slow
        kept = _keep_known(lengths, features, value_of, amounts, kept_values)
        return lengths, features[:kept], kept_values[:kept]

    def _with_vectors(self, entries: Entries, vectors: Vectors, grow: bool) -> Entries:
        """Add each vector's cells, as the features `key:0`, `key:1` and so on."""
        lengths, features, values = entries
        parts: list[Entries] = [(np.repeat(np.arange(len(lengths)), lengths), features, values)]
        for key, (tokens, table) in vectors.items():
            names = [f"{key}:{column}" for column in range(table.shape[1])]
            numbers = self.vocabulary.number(self.vocabulary.spell(names, grow) << 32 | NO_WORD, grow)
            rows, columns = np.nonzero((table != 0) & (numbers >= 0))
            parts.append((tokens[rows], numbers[columns], table[rows, columns]))
        owners, features, values = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(owners, kind="stable")
        return np.bincount(owners, minlength=len(lengths)), features[order], values[order]


def _numbering() -> dict[Any, int]:
    return defaultdict(count().__next__)


def _numbered(numbering: dict[Any, int], *items: Any) -> bytes:
    """Return each item's number, as 32-bit integers."""
    numbers = itemgetter(*items)(numbering) if len(items) > 1 else [numbering[item] for item in items]
    return struct.Struct(f"{len(items)}I").pack(*numbers)


@kernel
def _encode(
    layout_of: Integers, key_bounds: Integers, key_codes: Integers, value_of: Integers, words: Integers, codes: Integers
) -> None:
    """Join each entry's key and word. If either is unknown, the code is negative."""
    entry = 0
    for layout in layout_of:
        for key in range(key_bounds[layout], key_bounds[layout + 1]):
            codes[entry] = key_codes[key] | words[value_of[entry]]
            entry += 1


@kernel
def _keep_known(lengths: Integers, features: Integers, value_of: Integers, amounts: Floats, values: Floats) -> int:
    """Close up the entries that have a feature, in place, and return how many they are."""
    entry = kept = 0
    for token in range(len(lengths)):
        before = kept
        for _ in range(lengths[token]):
            feature = features[entry]
            features[kept], values[kept] = feature, amounts[value_of[entry]]
            kept += feature >= 0
            entry += 1
        lengths[token] = kept - before
    return kept
