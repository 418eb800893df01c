"""Plain tokens as an HMM sees them: each is one symbol. These forms are part of the stored format."""

from typing import Any

import numpy as np

from headway.data.arrays import Integers, offsets
from headway.models.structured.features.readers import NamedReader
from headway.models.structured.features.sentences import Sentences
from headway.models.structured.features.templates import distinct_words, shapes

_ENDINGS = (4, 3, 2, 1, 0)


class WordReader(NamedReader):
    """A token's symbol is its word or, failing that, the word in lower case, or the most that is known of its form."""

    kind = "words"

    def learn_forms(self) -> Integers:
        """Add the forms of the words, which must be all that it knows so far. Returns (forms, words) symbols."""
        return self._levels([name.removeprefix("word:") for name in self.names(np.arange(self.size))], grow=True)[1:]

    def _levels(self, words: list[str], grow: bool) -> Integers:
        """Return (levels, words) symbols: the word, its shape with shorter and shorter endings, and any word at all."""
        lower, outlines = [word.lower() for word in words], shapes(words)
        levels = {"word": words}
        for n in _ENDINGS:
            levels[f"ending{n}"] = [
                f"{shape} {word[-n:] if n else ''}" for shape, word in zip(outlines, lower, strict=True)
            ]
        levels["any"] = [""] * len(words)
        return np.array([self._symbols(key, strings, grow) for key, strings in levels.items()])

    def _symbols(self, key: str, strings: list[str], grow: bool) -> Integers:
        return self.vocabulary.features.number(
            self.vocabulary.spell([key], grow) << 32 | self.vocabulary.spell(strings, grow), grow
        )

    def _read(self, sentences: list[Any], grow: bool, zeros: bool) -> Sentences:
        bounds, words, word_of = distinct_words(sentences)
        symbols = self._symbols("word", words, grow)
        unknown = np.flatnonzero(symbols < 0)
        if len(unknown):
            strange = [words[n] for n in unknown]
            choices = self._levels(strange, grow=False)
            choices[0] = self._symbols("word", [word.lower() for word in strange], grow=False)
            symbols[unknown] = choices[(choices >= 0).argmax(axis=0), np.arange(len(unknown))]
        features = symbols[word_of]
        known = features >= 0
        return Sentences(bounds, offsets(known.astype(np.int64)), features[known], np.ones(known.sum()))
