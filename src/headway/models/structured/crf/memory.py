"""What stochastic training must remember in order to go on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from headway.data.arrays import Floats, sums
from headway.models.structured.chains.links import link_rows
from headway.models.structured.features.corpus import Corpus
from headway.models.structured.features.sentences import Sentences
from headway.models.structured.state import State, array, require

_SLIP = 0.1  # about what a trained model's squared slopes come to at a token


@dataclass(frozen=True)
class Memory:
    squares: Floats  # (features,): the sum of each feature's squared slopes
    peaks: Floats  # (features,): each feature's largest centred value, or 0 until it is met
    centres: Floats  # (features,): the mean of a measurement that every token has, and 0 for other features
    link_squares: Floats  # (tags + 2,)
    link_counts: Floats  # (tags + 2, tags)

    @classmethod
    def before(cls, corpus: Corpus, old: "Memory | None" = None) -> Self:
        """Return a copy of the old memory, with room for the corpus's features and tags, and with its links counted."""
        features, tags = corpus.reader.size, len(corpus.classes)
        new = cls(np.zeros(features), np.zeros(features), np.zeros(features), np.zeros(tags + 2), corpus.link_counts())
        if old is not None:
            known, rows = len(old.squares), link_rows(old.link_counts.shape[1])
            new.squares[:known], new.peaks[:known], new.centres[:known] = old.squares, old.peaks, old.centres
            new.link_squares[rows] = old.link_squares
            new.link_counts[rows, : len(rows) - 2] += old.link_counts
        return new

    def assume_trained(self, corpus: Corpus) -> None:
        """After exact training, make stochastic steps as careful as they would have become."""
        sentences, size = self.standardise(corpus.sentences)[0], len(self.squares)
        self.squares[:] = _SLIP * corpus.weights.mean() ** 2 * sums(sentences.features, sentences.values**2, size)
        self.link_squares[:] = _SLIP * corpus.weights.mean() * self.link_counts.sum(axis=1)

    def standardise(self, sentences: Sentences) -> tuple[Sentences, Floats, float]:
        """Note the features' centres and peaks, so that steps suit any units.

        Returns the centred sentences, what was taken from each feature, and how many full-sized features a token has.
        """
        features, values, tokens, size = (
            sentences.features,
            sentences.values,
            len(sentences.starts) - 1,
            len(self.peaks),
        )
        if (values == 1).all():
            np.maximum(self.peaks, 1, out=self.peaks)
            return sentences, np.zeros(size), len(values) / tokens
        counts = np.bincount(features, minlength=size)
        means = sums(features, values, size) / tokens
        varies = sums(features, values * values, size) / tokens > means * means * (1 + 1e-9)
        new = (counts == tokens) & varies & (self.peaks == 0)
        self.centres[new] = means[new]
        taken = self.centres * (counts == tokens)
        values = values - taken[features]
        np.maximum.at(self.peaks, features, np.abs(values))
        load = sums(features, values * values, size) / np.maximum(self.peaks**2, 1e-300)
        return sentences._replace(values=values), taken, load.sum() / tokens

    def to_state(self) -> State:
        return {name: found.copy() for name, found in vars(self).items()}

    @classmethod
    def from_state(cls, state: State, features: int, tags: int) -> Self:
        shapes = dict.fromkeys(("squares", "peaks", "centres"), (features,))
        arrays = {
            name: array(state, name, np.float64, *shape)
            for name, shape in (shapes | {"link_squares": (tags + 2,), "link_counts": (tags + 2, tags)}).items()
        }
        for name, found in arrays.items():
            require(np.isfinite(found).all() and (name == "centres" or (found >= 0).all()), f"{name} is out of range")
        return cls(**arrays)
