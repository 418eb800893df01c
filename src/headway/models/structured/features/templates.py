"""Plain tokens, and the built-in features of them.

Each distinct word is looked at once. These names and their meanings are part of the stored format: add to them, but
change none.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count, repeat
from operator import itemgetter
from typing import Any

import numpy as np

from headway.data.arrays import Integers
from headway.models.compiling import kernel
from headway.models.structured.features.readers import NamedReader, wrong_token
from headway.models.structured.features.sentences import Sentences, bounds_of

_OWN = ("bias", "word", "lower", "shape", "prefix1", "prefix2", "prefix3", "suffix1", "suffix2", "suffix3", "suffix4")
_NEAR = ((-1, "lower"), (1, "lower"), (-1, "shape"), (1, "shape"), (-1, "suffix2"), (1, "suffix2"))
_FAR = ((-2, "lower"), (2, "lower"))
_TEMPLATES = {name: (0, name) for name in _OWN} | {f"{step:+}:{name}": (step, name) for step, name in _NEAR + _FAR}
_STEPS = np.array([step for step, _ in _TEMPLATES.values()])
_EDGE = ""  # the word before the first and after the last
_REPEATS = re.compile(r"(.)(?=\1)")


class _Kinds(dict[int, str]):
    def __missing__(self, code: int) -> str:
        letter = chr(code)
        kind = "X" if letter.isupper() else "x" if letter.isalpha() else "d" if letter.isdigit() else letter
        return self.setdefault(code, kind)


_KINDS = _Kinds()


def shapes(words: Sequence[str]) -> list[str]:
    """`McDonald's` has the shape `XxXx'x`, and `3.14` has `d.d`."""
    whole = "\n".join(words).translate(_KINDS).split("\n")
    if len(whole) != len(words):  # a word holds a line break
        whole = list(map(str.translate, words, repeat(_KINDS)))
    short = {shape: _REPEATS.sub("", shape) for shape in set(whole)}
    return list(map(short.__getitem__, whole))


def _traits(words: list[str]) -> dict[str, list[str]]:
    lower = list(map(str.lower, words))
    traits = {"bias": [""] * len(words), "word": words, "lower": lower, "shape": shapes(words)}
    traits |= {f"prefix{n}": list(map(itemgetter(slice(n)), lower)) for n in (1, 2, 3)}
    return traits | {f"suffix{n}": list(map(itemgetter(slice(-n, None)), lower)) for n in (1, 2, 3, 4)}


def token_features(tokens: Sequence[str]) -> list[dict[str, Any]]:
    """Return the built-in features of one sentence as dicts, to which you can add your own."""
    traits, end = _traits([*tokens, _EDGE]), len(tokens)
    return [
        {key: traits[name][n + step if 0 <= n + step < end else end] for key, (step, name) in _TEMPLATES.items()}
        for n in range(end)
    ]


def distinct_words(sentences: list[Any]) -> tuple[Integers, list[str], Integers]:
    """Return the sentences' bounds, their distinct words, and each token's place among those."""
    bounds, numbers = bounds_of(sentences), defaultdict[str, int](count().__next__)
    try:
        word_of = np.fromiter(map(numbers.__getitem__, chain.from_iterable(sentences)), np.int64, bounds[-1])
        return bounds, list(map(str.__str__, numbers)), word_of
    except TypeError:
        tokens = enumerate(chain.from_iterable(sentences))
        position, token = next(pair for pair in tokens if not isinstance(pair[1], str))
        raise wrong_token(bounds, position, token, "a text for each token") from None


class TokenReader(NamedReader):
    kind = "tokens"

    def _read(self, sentences: list[Any], grow: bool, zeros: bool) -> Sentences:
        bounds, words, word_of = distinct_words(sentences)
        traits = _traits([*words, _EDGE])
        numbers = self.vocabulary.spell(list(chain.from_iterable(traits.values())), grow).reshape(len(traits), -1)
        columns = [list(traits).index(name) for _, name in _TEMPLATES.values()]
        codes = self.vocabulary.spell(list(_TEMPLATES), grow) << 32 | numbers[columns].T  # (words + 1, templates)
        table = self.vocabulary.number(codes.ravel(), grow).reshape(codes.shape)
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
