"""An HMM whose states are the tags, estimated by counting."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from headway.data.arrays import Floats
from headway.models.settings import check_number
from headway.models.structured.chains.links import is_enforced
from headway.models.structured.chains.model import LinearChain
from headway.models.structured.chains.tagger import Tagger
from headway.models.structured.features.corpus import Corpus, gather
from headway.models.structured.features.words import WordReader
from headway.models.structured.lanes import padded

_NEVER = 1e-300  # in place of a probability of 0, so that every sentence has a path
_BACKING = 4.0  # how many words' worth of trust an ending puts in the next shorter one


@dataclass(eq=False, repr=False, kw_only=True)
class HMMTagger(Tagger):
    """`smoothing` is a number of imagined sightings, which each word and each tag shares out among the tags."""

    smoothing: float = 0.2
    valid_transitions: bool | str = "auto"
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from sentences `X` and their tags `y`. Dicts and vectors are emitted as by naive Bayes."""
        corpus = gather(X, y, sample_weight, for_tokens=WordReader)
        smoothing, counts = check_number("smoothing", self.smoothing) * float(corpus.weights.mean()), corpus.link_counts
        links = _links(counts, smoothing)
        if isinstance(corpus.reader, WordReader):
            weights = _log(_word_emissions(corpus, corpus.reader, smoothing))
        else:
            weights, offsets = _feature_emissions(corpus, counts[:-1].sum(axis=0), smoothing)
            links[:-1] += offsets
        enforced = is_enforced(self.valid_transitions, corpus.classes, counts)
        self.chain_ = LinearChain(corpus.reader, corpus.classes, padded(weights), padded(links), enforced)
        return self

    def joint_log_probability(self, sentences: Any, tags: Any) -> Floats:
        """Return log P(sentence, tags). For dicts and vectors, a term that no tag changes is left out."""
        return self._path_scores(sentences, tags)[1]


def _log(chances: Floats) -> Floats:
    return np.log(np.maximum(chances, _NEVER))


def _links(counts: Floats, smoothing: float) -> Floats:
    leaving = np.column_stack([counts[:-2], counts[-1]])  # a tag is followed by a tag, or by the end
    leaving, starting = leaving + smoothing / leaving.shape[1], counts[-2] + smoothing / counts.shape[1]
    leaving /= leaving.sum(axis=1, keepdims=True)
    return _log(np.vstack([leaving[:, :-1], starting / starting.sum(), leaving[:, -1]]))


def _word_emissions(corpus: Corpus, reader: WordReader, smoothing: float) -> Floats:
    """Return P(symbol | tag). An unknown word is emitted as if it had been seen once, with the tags of its form."""
    counts = corpus.totals(0)
    sightings = counts.sum(axis=1, keepdims=True)
    forms = reader.learn_forms()
    votes = np.zeros((reader.size, counts.shape[1]))  # each word has one, since new words are like rare ones
    tag_chances, backing = np.zeros_like(votes), np.full_like(counts, 1 / counts.shape[1])
    for level in forms[::-1]:
        np.add.at(votes, level, counts / sightings)
        backing = (votes[level] + _BACKING * backing) / (votes[level].sum(axis=1, keepdims=True) + _BACKING)
        tag_chances[level] = backing
    expected = tag_chances * corpus.weights.mean()
    expected[: len(counts)] = sightings * (counts + smoothing * backing) / (sightings + smoothing)
    return expected / expected[: len(counts)].sum(axis=0)


def _feature_emissions(corpus: Corpus, sizes: Floats, smoothing: float) -> tuple[Floats, Floats]:
    """Return weights and each tag's offset. A feature is a coin if it is 0 or 1, and else normal with one variance."""
    counts, sums, squares = map(corpus.totals, range(3))
    shares = sizes / sizes.sum()
    chances = np.clip((counts + smoothing * shares) / (sizes + 2 * smoothing * shares), 1e-15, 1 - 1e-15)
    offsets = np.log1p(-chances)
    weights = np.log(chances) - offsets

    measured = ((sums != counts) | (squares != counts)).any(axis=1)
    means, power = sums[measured] / sizes, squares[measured].sum(axis=1) / sizes.sum()
    variance = np.maximum(power - means**2 @ shares, 1e-12 * power + _NEVER)[:, None]
    centre = (means @ shares)[:, None]
    weights[measured] = (means - centre) / variance
    offsets[measured] = -weights[measured] * (means + centre) / 2
    return weights, offsets.sum(axis=0)
