"""Plain tokens, and the built-in features of them.

Each distinct word is looked at once. These names and their meanings are part of the stored format: add to them, but
change none.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from headway.data.arrays import Integers
from headway.data.distinct import distinct, in_handfuls
from headway.models.compiling import kernel
from headway.models.structured.features.readers import NamedReader, check_total, listed, token_bounds, wrong_token
from headway.models.structured.features.sentences import Sentences
from headway.models.structured.features.texts import Texts

_OWN = ("bias", "word", "lower", "shape", "prefix1", "prefix2", "prefix3", "suffix1", "suffix2", "suffix3", "suffix4")
_NEAR = ((-1, "lower"), (1, "lower"), (-1, "shape"), (1, "shape"), (-1, "suffix2"), (1, "suffix2"))
_FAR = ((-2, "lower"), (2, "lower"))
_TEMPLATES = {name: (0, name) for name in _OWN} | {f"{step:+}:{name}": (step, name) for step, name in _NEAR + _FAR}
_STEPS = np.array([step for step, _ in _TEMPLATES.values()])
_TRAITS = np.array([_OWN.index(name) for _, name in _TEMPLATES.values()])
_EDGE = ""  # the word before the first and after the last


def _kind(code: int) -> int:
    letter = chr(code)
    return ord("X" if letter.isupper() else "x" if letter.isalpha() else "d" if letter.isdigit() else letter)


_ASCII_KINDS = np.array([_kind(code) for code in range(128)], np.uint32)


def _shapes(words: Texts) -> Texts:
    kinds, others = _ASCII_KINDS.take(words.letters, mode="clip"), np.flatnonzero(words.letters > 127)
    if len(others):
        codes, places = np.unique(words.letters[others], return_inverse=True)
        kinds[others] = np.array([_kind(code) for code in codes.tolist()])[places]
    is_new = np.concatenate([[True], kinds[1:] != kinds[:-1]])
    is_new[words.starts] = is_new[words.stops] = True
    before = np.cumsum(is_new) - 1
    return Texts(kinds[is_new], before[words.starts], before[words.stops])


def shapes(words: Sequence[str]) -> list[str]:
    """`McDonald's` has the shape `XxXx'x`, and `3.14` has `d.d`."""
    return _shapes(Texts.of(words)).strings()


def _traits(words: list[str]) -> Texts:
    """Return each word's own features, and then the edge's, for each name in `_OWN` in turn."""
    lower, written = Texts.of([*map(str.lower, words), _EDGE]), Texts.of([*words, _EDGE])
    (_, start, stop), shape = lower, _shapes(written)
    one, two = len(lower.letters), len(lower.letters) + len(written.letters)
    spans = {"bias": (start, start), "lower": (start, stop)}
    spans |= {"word": (one + written.starts, one + written.stops), "shape": (two + shape.starts, two + shape.stops)}
    spans |= {f"prefix{n}": (start, np.minimum(start + n, stop)) for n in (1, 2, 3)}
    spans |= {f"suffix{n}": (np.maximum(stop - n, start), stop) for n in (1, 2, 3, 4)}
    letters = np.concatenate([lower.letters, written.letters, shape.letters])
    return Texts(letters, *(np.concatenate([spans[name][side] for name in _OWN]) for side in (0, 1)))


def token_features(tokens: Sequence[str]) -> list[dict[str, Any]]:
    """Return the built-in features of one sentence as dicts, to which you can add your own."""
    _, words, word_of = distinct_words(listed([tokens]))
    places = np.arange(len(word_of))[:, None] + _STEPS
    around = np.append(word_of, len(words))[np.where((places >= 0) & (places < len(word_of)), places, -1)]
    traits = _traits(words).strings()
    return [
        dict(zip(_TEMPLATES, map(traits.__getitem__, row), strict=True))
        for row in (around + _TRAITS * (len(words) + 1)).tolist()
    ]


def distinct_words(sentences: list[Any]) -> tuple[Integers, list[str], Integers]:
    """Return the sentences' bounds, their distinct words, and each token's place among those."""
    bounds = token_bounds(sentences)
    try:
        word_of, words = distinct(in_handfuls(chain.from_iterable(sentences)))
        check_total(bounds, len(word_of))
        return bounds, list(map(str.__str__, words)), word_of
    except TypeError:
        tokens = enumerate(chain.from_iterable(sentences))
        position, token = next(pair for pair in tokens if not isinstance(pair[1], str))
        raise wrong_token(bounds, position, token, "a text for each token") from None


class TokenReader(NamedReader):
    kind = "tokens"

    def _read(self, sentences: list[Any], grow: bool, zeros: bool) -> Sentences:
        bounds, words, word_of = distinct_words(sentences)
        numbers = self.vocabulary.spell(_traits(words), grow).reshape(len(_OWN), -1)
        codes = self.vocabulary.spell(list(_TEMPLATES), grow) << 32 | numbers[_TRAITS].T  # (words + 1, templates)
        table = self.vocabulary.features.number(codes.ravel(), grow).reshape(codes.shape)
        starts, features = np.zeros(len(word_of) + 1, np.int64), np.empty(len(word_of) * len(_STEPS), np.int32)
        _gather(bounds, word_of, table, _STEPS, starts, features)
        return Sentences(bounds, starts, features[: starts[-1]], np.ones(starts[-1]))


@kernel
def _gather(
    bounds: Integers, word_of: Integers, table: Integers, steps: Integers, starts: Integers, features: Integers
) -> None:
    kept = 0
    for sentence in range(len(bounds) - 1):
        start, stop = bounds[sentence], bounds[sentence + 1]
        for token in range(start, stop):
            for template in range(len(steps)):
                other = token + steps[template]
                feature = table[word_of[other] if start <= other < stop else len(table) - 1, template]
                features[kept] = feature
                kept += feature >= 0
            starts[token + 1] = kept
