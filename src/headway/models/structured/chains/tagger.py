"""What a tagger with probabilities can be asked, whether it is a CRF or an HMM."""

from itertools import chain
from operator import eq
from typing import Any

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.data.errors import InputError
from headway.models.settings import check_count
from headway.models.structured.chains.model import LinearChain, by_sentence
from headway.models.structured.chains.paths import best_paths
from headway.models.structured.estimator import Estimator
from headway.models.structured.features.corpus import Tag, checked_tags, number_tags
from headway.models.structured.features.readers import listed
from headway.models.structured.features.sentences import Sentences
from headway.models.structured.state import State

_MOST_POINTERS = 2**29


class Tagger(Estimator):
    n_jobs: int | None
    chain_: LinearChain

    @property
    def _chain(self) -> LinearChain:
        return self._fitted("chain_")

    @property
    def classes_(self) -> list[Tag]:
        return list(self._chain.classes)

    def predict(self, sentences: Any) -> list[list[Tag]]:
        """Return the likeliest sequence of tags for each sentence."""
        return self._chain.tag(sentences, self.n_jobs)

    def predict_marginals(self, sentences: Any) -> list[list[dict[Tag, float]]]:
        """Return each tag's exact probability at each token."""
        read, classes = self._chain.read(sentences), self._chain.classes
        rows = self._chain.marginals(read, self.n_jobs)[0].tolist()
        return by_sentence([dict(zip(classes, row, strict=True)) for row in rows], read.bounds)

    def predict_proba(self, sentences: Any) -> list[Floats]:
        """Return a (tokens, classes) array for each sentence, whose largest cells are the tags that `predict` gives.

        These are the marginals, except at the few tokens where the best path takes a tag that is not the likeliest
        there. That tag is then levelled with those above it.
        """
        read = self._chain.read(sentences)
        marginals = self._chain.marginals(read, self.n_jobs)[0]
        return by_sentence(_agreeing(marginals, self._chain.paths(read, self.n_jobs)), read.bounds)

    def predict_single(self, sentence: Any) -> list[Tag]:
        return self.predict([sentence])[0]

    def predict_marginals_single(self, sentence: Any) -> list[dict[Tag, float]]:
        return self.predict_marginals([sentence])[0]

    def predict_n_best(self, sentences: Any, n: int = 5) -> list[list[tuple[list[Tag], float]]]:
        """Return each sentence's `n` likeliest sequences of tags, best first, each with its probability."""
        model, n = self._chain, check_count("n", n)
        read, tags = model.read(sentences), len(model.classes)
        answers = []
        for sentence, log_sum in enumerate(model.marginals(read, self.n_jobs)[1]):
            scores = model.scores(read, sentence, sentence + 1)
            wanted = min(n, tags ** min(len(scores), 64))
            if (len(scores) + 1) * tags * wanted > _MOST_POINTERS:
                raise InputError(f"The {n:,} best paths of sentences[{sentence}] need over 2 GB. Ask for fewer.")
            paths, path_scores = np.empty((wanted, len(scores)), np.int32), np.zeros(wanted)
            found = best_paths(scores, model.allowed_links, paths, path_scores) if len(scores) else 1
            chances = np.exp(np.minimum(path_scores[:found] - log_sum, 0)).tolist()
            answers.append(list(zip(map(model.named, paths[:found]), chances, strict=True)))
        return answers

    def log_probability(self, sentences: Any, tags: Any) -> Floats:
        """Return log P(tags | sentence) for each sentence."""
        read, path_scores = self._path_scores(sentences, tags)
        return path_scores - self._chain.marginals(read, self.n_jobs)[1]

    def _path_scores(self, sentences: Any, tags: Any) -> tuple[Sentences, Floats]:
        model, sentences = self._chain, listed(sentences)
        read, count = model.read(sentences), len(model.classes)
        numbers = number_tags(chain.from_iterable(checked_tags(sentences, tags)), model.classes)[1]
        totals = np.zeros(len(sentences))
        for n, path in enumerate(by_sentence(numbers, read.bounds)):
            if (path >= count).any():
                totals[n] = -np.inf
            elif len(path):
                links = model.allowed_links[np.r_[count, path[:-1], count + 1], np.r_[path, path[-1]]]
                totals[n] = model.scores(read, n, n + 1)[np.arange(len(path)), path].sum() + links.sum()
        return read, totals

    def score(self, sentences: Any, tags: Any) -> float:
        """Return the share of tokens that are tagged right."""
        guesses = self.predict(sentences)
        return share_right(checked_tags(guesses, tags), guesses)

    def top_features(self, n: int = 20, tag: Tag | None = None) -> list[tuple[str, Tag, float]]:
        """Return (feature, tag, weight), for the `n` weights that are furthest from 0."""
        model = self._chain
        if tag is not None and tag not in model.classes:
            raise InputError(f"The model has no tag {tag!r}.")
        columns = np.arange(len(model.classes)) if tag is None else np.array([model.classes.index(tag)])
        features, tags, weights = _strongest(model.weights[:, columns], n)
        return list(zip(model.reader.names(features), model.named(columns[tags]), weights, strict=True))

    def top_transitions(self, n: int = 20) -> list[tuple[Tag, Tag, float]]:
        """Return (tag, next tag, weight), for the `n` weights that are furthest from 0."""
        model = self._chain
        before, after, weights = _strongest(model.links[:-2, : len(model.classes)], n)
        return list(zip(model.named(before), model.named(after), weights, strict=True))

    @property
    def state_features_(self) -> dict[tuple[str, Tag], float]:
        return {(name, tag): weight for name, tag, weight in self.top_features(self._chain.weights.size)}

    @property
    def transition_features_(self) -> dict[tuple[Tag, Tag], float]:
        return {(tag, after): weight for tag, after, weight in self.top_transitions(self._chain.links.size)}

    def _learnt(self) -> State:
        return self._chain.to_state()

    def _restore(self, state: State) -> None:
        self.chain_ = LinearChain.from_state(state)


def share_right(truths: Any, guesses: Any) -> float:
    """Return the share of items, over all the sequences, that are equal."""
    right = list(map(eq, chain.from_iterable(truths), chain.from_iterable(guesses), strict=True))
    if not right:
        raise InputError("There are no tokens to score.")
    return float(sum(right) / len(right))


def _strongest(table: Floats, n: int) -> tuple[Integers, Integers, list[float]]:
    cells = np.flatnonzero(table)
    sizes = np.abs(table.ravel()[cells])
    if 0 < check_count("n", n, least=0) < len(cells):
        large = sizes >= np.partition(sizes, -n)[-n]
        cells, sizes = cells[large], sizes[large]
    rows, columns = np.divmod(cells[np.argsort(-sizes, kind="stable")[:n]], table.shape[1])
    return rows, columns, table[rows, columns].tolist()


def _agreeing(marginals: Floats, path: Integers) -> Floats:
    """Move each row, in place, to the nearest one in which the path's tag leads."""
    edge = 1e-6  # wide enough to outlast single precision
    tokens = np.flatnonzero((marginals > marginals[np.arange(len(path)), path][:, None] - edge / 2).sum(axis=1) > 1)
    rows, cells = marginals[tokens], (np.arange(len(tokens)), path[tokens])
    own = rows[cells] - edge
    rows[cells] = 0
    sums = np.cumsum(np.column_stack([own, -np.sort(-rows)]), axis=1)
    level = (sums / np.arange(1, sums.shape[1] + 1)).max(axis=1)
    rows = np.minimum(rows, level[:, None])
    rows[cells] = level + edge
    marginals[tokens] = rows
    return marginals
