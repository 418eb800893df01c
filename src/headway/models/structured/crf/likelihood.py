"""The CRF's exact objective and its gradient."""

import numpy as np

from headway.data.arrays import Floats, Integers, offsets
from headway.models.compiling import bare_kernel, kernel
from headway.models.structured.chains.model import LinearChain
from headway.models.structured.chains.sums import Room, sum_paths
from headway.models.structured.crf.lbfgs import dot
from headway.models.structured.crf.support import Support
from headway.models.structured.features.corpus import Corpus
from headway.models.structured.features.sentences import Sentences, batches, score_tokens
from headway.models.structured.lanes import blank, padded
from headway.models.threads import Threads


@bare_kernel
def sentence_loss(
    scores: Floats, tags: Integers, links: Floats, weight: float, slopes: Floats, link_slopes: Floats, room: Room
) -> float:
    """Return −weight × log P(tags). Writes its slope in each score, and adds its slope in each link."""
    loss = sum_paths(scores, links, weight, slopes, link_slopes, room)
    before = len(links) - 2
    for token in range(len(tags)):
        tag = tags[token]
        loss -= scores[token, tag] + links[before, tag]
        slopes[token, tag] -= weight
        link_slopes[before, tag] -= weight
        before = tag
    link_slopes[-1, before] -= weight
    return weight * (loss - links[-1, before])


class Likelihood:
    """−log P(tags | sentences) + c2 × |x|², where x holds only the weights in the support.

    As in CRFsuite, starting and ending have no weights.
    """

    def __init__(self, corpus: Corpus, support: Support, model: LinearChain, c2: float, threads: Threads) -> None:
        self._corpus, self._c2, self._threads = corpus, c2, threads
        features, tags = corpus.reader.size, len(corpus.classes)
        self._weights, self._links = model.weights, model.links
        rows, columns = np.nonzero(np.ones((features, tags), bool) if support.states is None else support.states)
        self._cells = rows * self._weights.shape[1] + columns
        self._link_cells = np.flatnonzero(padded(support.links[:tags].astype(float)))
        self._by_feature = _transposed(corpus.sentences, features)
        self._slopes = blank(len(corpus.tags), tags)
        self._sentence_batches = list(batches(corpus.sentences.bounds))
        self._feature_batches = list(batches(self._by_feature.starts + 8 * np.arange(features + 1), 2**16))

    def curvature(self) -> Floats:
        """Guess the Hessian's diagonal. Some features are thousands of times commoner, or larger, than others."""
        corpus, (rows, columns) = self._corpus, np.divmod(self._cells, self._weights.shape[1])
        squares, counts = (table[rows, columns] + table.mean(axis=1)[rows] for table in map(corpus.totals, (2, 0)))
        links = padded(corpus.link_counts + 1).ravel()[self._link_cells]
        # The more often a pair is seen, the surer the model is of it, and the less each sighting bends the loss.
        bends = np.append(squares, links) / np.cbrt(np.maximum(np.append(counts, links), 1))
        return 2 * self._c2 + 0.15 * np.where(bends > 1e-200, bends, 1)

    def place(self, x: Floats) -> None:
        """Put these weights in the model."""
        self._weights.ravel()[self._cells] = x[: len(self._cells)]
        self._links.ravel()[self._link_cells] = x[len(self._cells) :]

    def __call__(self, x: Floats) -> tuple[float, Floats]:
        self.place(x)
        losses, link_slopes = zip(*self._threads.map(self._forward, self._sentence_batches), strict=True)
        parts = self._threads.map(self._backward, self._feature_batches)
        gradient = np.concatenate([*parts, np.sum(link_slopes, axis=0).ravel()[self._link_cells]])
        gradient += 2 * self._c2 * x
        return sum(losses) + self._c2 * dot(x, x), gradient

    def _forward(self, batch: tuple[int, int]) -> tuple[float, Floats]:
        corpus, tags = self._corpus, len(self._corpus.classes)
        longest = np.diff(corpus.sentences.bounds[batch[0] : batch[1] + 1]).max()
        link_slopes, room = blank(tags + 2, tags), Room.of(longest, tags)
        examples, model = (corpus.sentences, corpus.tags, corpus.weights), (self._weights, self._links)
        return _losses(examples, *batch, model, (blank(longest, tags), self._slopes, link_slopes), room), link_slopes

    def _backward(self, batch: tuple[int, int]) -> Floats:
        (start, stop), width = batch, self._weights.shape[1]
        sums = blank(stop - start, width)
        score_tokens(self._by_feature, start, stop, self._slopes, width, sums)
        first, last = np.searchsorted(self._cells, [start * width, stop * width])
        return sums.ravel()[self._cells[first:last] - start * width]


@bare_kernel
def _losses(
    examples: tuple[Sentences, Integers, Floats],
    start: int,
    stop: int,
    model: tuple[Floats, Floats],
    tables: tuple[Floats, Floats, Floats],
    room: Room,
) -> float:
    (sentences, tags, sample_weights), (weights, links), (scores, slopes, link_slopes) = examples, model, tables
    loss = 0.0
    for n in range(start, stop):
        first, last = sentences.bounds[n], sentences.bounds[n + 1]
        score_tokens(sentences, first, last, weights, len(links) - 2, scores)
        loss += sentence_loss(
            scores[: last - first], tags[first:last], links, sample_weights[n], slopes[first:last], link_slopes, room
        )
    return loss


def _transposed(sentences: Sentences, features: int) -> Sentences:
    """Return the same matrix with a row for each feature, so that threads can share the gradient without clashing."""
    starts = offsets(np.bincount(sentences.features, minlength=features))
    turned = Sentences(sentences.bounds[:1], starts, np.empty_like(sentences.features), np.empty_like(sentences.values))
    _deal(sentences, turned, starts.copy())
    return turned


@kernel
def _deal(sentences: Sentences, turned: Sentences, cursors: Integers) -> None:
    for token in range(len(sentences.starts) - 1):
        for entry in range(sentences.starts[token], sentences.starts[token + 1]):
            feature = sentences.features[entry]
            turned.features[cursors[feature]], turned.values[cursors[feature]] = token, sentences.values[entry]
            cursors[feature] += 1
