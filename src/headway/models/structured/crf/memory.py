"""What stochastic training must remember in order to go on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.models.compiling import kernel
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
    def before(cls, corpus: Corpus, old: Memory | None = None) -> Self:
        """Return a copy of the old memory, with room for the corpus's features and tags, and with its links counted."""
        features, tags = corpus.reader.size, len(corpus.classes)
        counts = corpus.link_counts.copy()
        new = cls(np.zeros(features), np.zeros(features), np.zeros(features), np.zeros(tags + 2), counts)
        if old is not None:
            known, rows = len(old.squares), link_rows(old.link_counts.shape[1])
            new.squares[:known], new.peaks[:known], new.centres[:known] = old.squares, old.peaks, old.centres
            new.link_squares[rows] = old.link_squares
            new.link_counts[rows, : len(rows) - 2] += old.link_counts
        return new

    def assume_trained(self, corpus: Corpus) -> None:
        """After exact training, make stochastic steps as careful as they would have become."""
        self.squares[:] = _SLIP * corpus.weights.mean() ** 2 * self.note(corpus.sentences)[1]
        self.link_squares[:] = _SLIP * corpus.weights.mean() * self.link_counts.sum(axis=1)

    def note(self, sentences: Sentences) -> tuple[Floats, Floats]:
        """Note the features' centres and peaks, so that steps suit any units.

        Returns what is to be taken from each feature's values, and the sum of their squares after that.
        """
        moments = np.zeros((len(self.peaks), 5))
        _add_moments(sentences.features, sentences.values, moments)
        counts, sums, squares, lows, highs = moments.T
        is_everywhere = counts == len(sentences.starts) - 1
        new = is_everywhere & (lows < highs) & (self.peaks == 0)
        self.centres[new] = sums[new] / counts[new]
        taken = self.centres * is_everywhere
        np.maximum(self.peaks, np.maximum(highs - taken, taken - lows), out=self.peaks)
        return taken, np.clip(squares - taken * (2 * sums - taken * counts), 0, counts * self.peaks**2)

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


@kernel
def _add_moments(features: Integers, values: Floats, moments: Floats) -> None:
    """Each row is a feature's count, sum, sum of squares, least value and greatest."""
    for entry in range(len(features)):
        row, value = np.uintp(features[entry]), values[entry]
        moments[row, 3] = min(moments[row, 3], value) if moments[row, 0] else value
        moments[row, 4] = max(moments[row, 4], value) if moments[row, 0] else value
        moments[row, 0] += 1
        moments[row, 1] += value
        moments[row, 2] += value * value
