"""Feature dicts, as sklearn-crfsuite takes them.

Looking at each entry in Python would take longer than training. So entries are numbered by the dict type's own loops,
and Python sees only each distinct value and each distinct set of keys.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import reduce
from itertools import chain, compress, islice, repeat
from operator import iadd
from typing import Any

import numpy as np

from headway.data.arrays import Floats, Integers, offsets
from headway.data.distinct import distinct, packed
from headway.models.compiling import kernel
from headway.models.structured.features.nesting import NUMBERS, Vectors, flattened
from headway.models.structured.features.readers import NamedReader, check_total, token_bounds
from headway.models.structured.features.sentences import Sentences, bounds_of
from headway.models.structured.features.texts import Texts
from headway.models.structured.features.vocabulary import NO_WORD
from headway.models.structured.state import LARGEST

_BLOCK = 2**16  # tokens whose distinct values are held at once
_HANDFUL = 256  # tokens
_PLAIN = (dict, defaultdict, Counter)  # an OrderedDict, for one, may give its keys in another order than its values
Entries = tuple[Integers, Integers, Floats]  # how many each token has, their features, and their values
# Each entry's place among some values; their amounts; the places of those that are texts; and those texts.
Values = tuple[Integers, Floats, Integers, list[str]]


class DictReader(NamedReader):
    kind = "dicts"

    def _read(self, sentences: list[Any], grow: bool, zeros: bool) -> Sentences:
        bounds, rest = token_bounds(sentences), chain.from_iterable(sentences)
        tokens = list(islice(rest, _BLOCK))  # a sentence may make its dicts as they are asked for
        keys_repeat, blocks, done = _keys_repeat(tokens), list[Entries](), 0
        size = _BLOCK if keys_repeat else 4 * _HANDFUL  # a large block pays only if it has few distinct keys
        while tokens or not blocks:
            for start in range(0, max(len(tokens), 1), size):
                blocks.append(
                    self._block(tokens[start : start + size], (bounds, done + start), keys_repeat, grow, zeros)
                )
            done += len(tokens)
            tokens.clear()
            tokens += islice(rest, _BLOCK)
        check_total(bounds, done)
        lengths, features, values = blocks[0] if len(blocks) == 1 else _joined(blocks)
        return Sentences(bounds, offsets(lengths), features, values)

    def _block(
        self, tokens: list[Any], place: tuple[Integers, int], keys_repeat: bool, grow: bool, zeros: bool
    ) -> Entries:
        try:
            return self._flat(tokens, keys_repeat, grow, zeros)
        except TypeError, ValueError, OverflowError:  # something is nested, or wrong: look at each entry
            tokens, vectors = flattened(tokens, *place)
            return self._with_vectors(self._flat(tokens, keys_repeat, grow, zeros), vectors, grow)

    def _flat(self, tokens: list[Any], keys_repeat: bool, grow: bool, zeros: bool) -> Entries:
        """Read dicts whose keys are texts, and whose values are texts and finite numbers."""
        if any(kind not in _PLAIN for kind in set(map(type, tokens))):
            raise TypeError("A token is not a plain dict.")
        value_of, amounts, are_texts, texts = _amounts(tokens) or _values(tokens)
        if keys_repeat:  # a layout is a token's keys
            layout_of, layouts = distinct(list(map(tuple, handful)) for handful in _handfuls(tokens))
        else:
            layout_of, layouts = np.arange(len(tokens), dtype=np.uint32), tokens
        if len(amounts) and not -LARGEST <= amounts.min() <= amounts.max() <= LARGEST:
            raise ValueError("A value is not finite.")
        keys, key_bounds = Texts.of(reduce(iadd, layouts, [])), bounds_of(layouts)
        words = np.full(len(amounts), NO_WORD, np.int64)
        words[are_texts] = self.vocabulary.spell(texts, grow)
        if not zeros:
            words[amounts == 0] = -1

        codes = np.empty(len(value_of), np.int64)
        _encode(layout_of, key_bounds, self.vocabulary.spell(keys, grow), value_of, words, codes)
        features, lengths = self.vocabulary.features.number(codes, grow), np.diff(key_bounds)[layout_of]
        values = codes.view(np.float64)  # the codes are done with, and fresh memory is slow
        kept = _keep_known(lengths, features, value_of, amounts, values)
        return lengths, features[:kept], values[:kept]

    def _with_vectors(self, entries: Entries, vectors: Vectors, grow: bool) -> Entries:
        """Add each vector's cells, as the features `key:0`, `key:1` and so on."""
        lengths, features, values = entries
        parts: list[Entries] = [(np.repeat(np.arange(len(lengths)), lengths), features, values)]
        for key, (tokens, table) in vectors.items():
            names = [f"{key}:{column}" for column in range(table.shape[1])]
            numbers = self.vocabulary.features.number(self.vocabulary.spell(names, grow) << 32 | NO_WORD, grow)
            rows, columns = np.nonzero((table != 0) & (numbers >= 0))
            parts.append((tokens[rows], numbers[columns], table[rows, columns]))
        owners, features, values = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(owners, kind="stable")
        return np.bincount(owners, minlength=len(lengths)), features[order], values[order]


def _joined(blocks: list[Entries]) -> Entries:
    """Each block is let go as it is copied, so that they are never held twice."""
    lengths = np.concatenate([block[0] for block in blocks])
    stop = int(lengths.sum())
    features, values = np.empty(stop, np.int32), np.empty(stop)
    while blocks:
        _, own, amounts = blocks.pop()
        features[stop - len(own) : stop], values[stop - len(own) : stop], stop = own, amounts, stop - len(own)
    return lengths, features, values


def _values(tokens: list[Any]) -> Values:
    value_of, values = distinct(_all_values(tokens))
    is_text = list(map(isinstance, values, repeat(str)))
    are_texts, amounts = np.array(is_text, bool), np.ones(len(values))
    numbers = list(compress(values, (~are_texts).tolist()))
    if not all(issubclass(kind, NUMBERS) for kind in set(map(type, numbers))):
        raise TypeError("A value is neither a text nor a number.")
    amounts[~are_texts] = numbers
    return value_of, amounts, np.flatnonzero(are_texts), list(compress(values, is_text))


def _amounts(tokens: list[Any]) -> Values | None:
    """If every value is a number, there is no need to find the distinct ones."""

    def checked(values: list[Any]) -> list[Any]:
        if not isinstance(sum(values, 0.0), float | np.floating):  # packing alone would take NumPy's texts and arrays
            raise TypeError
        return values

    try:
        with np.errstate(all="ignore"):
            amounts = packed("d", map(checked, _all_values(tokens)))
    except TypeError, ValueError, OverflowError:
        return None
    return np.arange(len(amounts), dtype=np.uint32), amounts, np.zeros(0, np.int64), []


def _keys_repeat(tokens: list[Any]) -> bool:
    sample = tokens[:: len(tokens) // _HANDFUL + 1]
    return 2 * len({tuple(token) if isinstance(token, dict) else () for token in sample}) <= len(sample)


def _handfuls(tokens: list[Any]) -> Iterator[list[Any]]:
    return (tokens[start : start + _HANDFUL] for start in range(0, len(tokens), _HANDFUL))


def _all_values(tokens: list[Any]) -> Iterator[list[Any]]:
    return (reduce(iadd, map(dict.values, handful), []) for handful in _handfuls(tokens))


@kernel
def _encode(
    layout_of: Integers, key_bounds: Integers, keys: Integers, value_of: Integers, words: Integers, codes: Integers
) -> None:
    """Join each entry's key and word. If either is unknown, the code is negative."""
    entry = 0
    for layout in layout_of:
        for key in range(key_bounds[layout], key_bounds[layout + 1]):
            codes[entry] = keys[key] << 32 | words[value_of[entry]]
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
