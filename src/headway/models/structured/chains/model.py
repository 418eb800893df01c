"""A chain whose scores are linear in the tokens' features. Every tagger here is one, however it was trained."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.models.structured.chains.links import bans
from headway.models.structured.chains.paths import decode
from headway.models.structured.chains.sums import Room, sum_each
from headway.models.structured.features.corpus import Tag, stored_classes, stored_reader
from headway.models.structured.features.readers import Reader, listed
from headway.models.structured.features.sentences import Sentences, batches, score_tokens
from headway.models.structured.lanes import blank, padded
from headway.models.structured.state import State, floats, pack, unpack, value
from headway.models.threads import Threads, thread_count


@dataclass(frozen=True, eq=False)
class LinearChain:
    reader: Reader
    classes: list[Tag]
    weights: Floats  # (features, width)
    links: Floats  # (tags + 2, width)
    enforced: bool  # whether paths keep to the tagging scheme

    @cached_property
    def allowed_links(self) -> Floats:
        return padded(self.links + bans(tuple(self.classes), self.enforced))

    def read(self, sentences: Any) -> Sentences:
        return self.reader.read(listed(sentences))

    def scores(self, sentences: Sentences, start: int, stop: int) -> Floats:
        """Return the scores of the tokens in this range of sentences."""
        first, last = sentences.bounds[start], sentences.bounds[stop]
        scores = blank(last - first, len(self.classes))
        score_tokens(sentences, first, last, self.weights, len(self.classes), scores)
        return scores

    def paths(self, sentences: Sentences, n_jobs: int | None) -> Integers:
        """Return each token's tag on the best path."""
        paths = np.empty(sentences.bounds[-1], np.int64)

        def score(start: int, stop: int, scores: Floats) -> None:
            score_tokens(sentences, start, stop, self.weights, len(self.classes), scores)

        def work(start: int, stop: int) -> None:
            decode(score, sentences.bounds[start : stop + 1], self.allowed_links, paths)

        _in_batches(sentences, work, n_jobs)
        return paths

    def marginals(self, sentences: Sentences, n_jobs: int | None) -> tuple[Floats, Floats]:
        """Return (tokens, tags) probabilities, and the log of each sentence's sum over paths."""
        tags = len(self.classes)
        marginals, log_sums = np.empty((sentences.bounds[-1], tags)), np.empty(len(sentences.bounds) - 1)

        def work(start: int, stop: int) -> None:
            scores, bounds = self.scores(sentences, start, stop), sentences.bounds[start : stop + 1]
            found, room = blank(*scores.shape), Room.of(np.diff(bounds).max(initial=0), tags)
            log_sums[start:stop] = sum_each(
                scores, bounds - bounds[0], self.allowed_links, found, blank(tags + 2, tags), room
            )
            marginals[bounds[0] : bounds[-1]] = found[:, :tags]

        _in_batches(sentences, work, n_jobs)
        return np.minimum(marginals, 1, out=marginals), log_sums

    def tag(self, sentences: Any, n_jobs: int | None) -> list[list[Tag]]:
        read = self.read(sentences)
        return by_sentence(self.named(self.paths(read, n_jobs)), read.bounds)

    def named(self, path: Integers) -> list[Tag]:
        return np.array(self.classes, object)[path].tolist()

    def to_state(self) -> State:
        tags = len(self.classes)
        return {
            "reader": self.reader.kind,
            **self.reader.to_state(),
            "classes": list(self.classes),
            **pack("weights", self.weights[:, :tags]),
            "links": self.links[:, :tags].copy(),
            "enforced": self.enforced,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        reader, classes = stored_reader(state), stored_classes(state)
        weights = unpack(state, "weights", reader.size, len(classes))
        links = floats(state, "links", len(classes) + 2, len(classes))
        return cls(reader, classes, padded(weights), padded(links), value(state, "enforced", bool))


def _in_batches(sentences: Sentences, work: Callable[[int, int], None], n_jobs: int | None) -> None:
    ranges = list(batches(sentences.bounds))
    with Threads(thread_count(n_jobs) if len(ranges) > 4 else 1) as threads:
        threads.map(lambda batch: work(*batch), ranges)


def by_sentence(items: Any, bounds: Integers) -> list[Any]:
    return [items[start:stop] for start, stop in pairwise(bounds.tolist())]
