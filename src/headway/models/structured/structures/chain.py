"""Sequences of tags, where the cost is the number of wrong ones."""

from dataclasses import dataclass, field
from operator import ne
from typing import Any, Self

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.data.errors import InputError
from headway.models.structured.chains.links import is_enforced
from headway.models.structured.chains.model import LinearChain
from headway.models.structured.chains.paths import decode
from headway.models.structured.chains.tagger import share_right
from headway.models.structured.features.corpus import (
    Corpus,
    Tag,
    checked_tags,
    gather,
    number_tags,
    stored_classes,
    stored_reader,
)
from headway.models.structured.features.readers import Reader, listed
from headway.models.structured.features.sentences import Sentences
from headway.models.structured.lanes import blank, width_of
from headway.models.structured.learners.examples import Examples
from headway.models.structured.state import State, value
from headway.models.structured.structures.built_in import BuiltIn
from headway.models.structured.structures.chain_search import chain_examples


@dataclass(eq=False)
class Chain(BuiltIn):
    """Takes what the CRF takes. The weights are a padded row of tags for each feature, and then for each tag before."""

    valid_transitions: bool | str = "auto"
    n_jobs: int | None = None
    reader: Reader = field(init=False, repr=False)
    classes: list[Tag] = field(init=False, repr=False)
    enforced: bool = field(init=False, repr=False)

    def joint_features(self, x: Any, y: Any) -> tuple[Integers, Floats]:
        x = self._arrays(x)
        tags, width = self._numbers(x, y), width_of(len(self.classes))
        cells = x.features.astype(np.int64) * width + np.repeat(tags, np.diff(x.starts))
        steps = (self.reader.size + tags[:-1]) * width + tags[1:]
        return np.append(cells, steps), np.append(x.values, np.ones(len(steps)))

    def best(self, x: Any, weights: Floats) -> Any:
        model = self._model(weights)
        return model.named(model.paths(self._arrays(x), 1))

    def cost(self, y: Any, guess: Any) -> float:
        return float(sum(map(ne, y, guess, strict=True)))

    def best_with_cost(self, x: Any, y: Any, weights: Floats) -> Any:
        x = self._arrays(x)
        model, tags = self._model(weights), self._numbers(x, y)
        scores, path = model.scores(x, 0, 1), np.empty(len(tags), np.int64)
        scores[np.arange(len(tags)), tags] -= 1  # as good as adding 1 to every other tag
        decode(lambda start, stop, block: np.copyto(block, scores[start:stop]), x.bounds, model.allowed_links, path)
        return model.named(path)

    def _encode(self, x: Any) -> Sentences:
        return self.reader.read(listed([x]))

    def fitted(self, inputs: list[Any], outputs: list[Any]) -> Self:
        return self._for(gather(inputs, outputs))

    def examples(self, inputs: Any, outputs: Any, sample_weight: Any) -> tuple[Self, Examples]:
        if not self._is_unchanged(Chain):
            return super().examples(inputs, outputs, sample_weight)
        corpus = gather(inputs, outputs, sample_weight)
        fitted = self._for(corpus)
        return fitted, chain_examples(corpus, fitted.size, fitted.enforced)

    def predict(self, inputs: Any, weights: Floats) -> Any:
        return self._model(weights).tag(inputs, self.n_jobs)

    def accuracy(self, outputs: list[Any], guesses: list[Any]) -> float:
        return share_right(checked_tags(guesses, outputs), guesses)

    def to_state(self) -> State:
        known = {"reader": self.reader.kind, "classes": list(self.classes), "enforced": self.enforced}
        return known | self.reader.to_state() | {"auto": self.valid_transitions == "auto"}

    def restored(self, state: State) -> Self:
        twin = self._knowing(stored_reader(state), stored_classes(state), value(state, "enforced", bool))
        return twin._with(valid_transitions="auto" if value(state, "auto", bool) else twin.enforced)

    def _for(self, corpus: Corpus) -> Self:
        enforced = is_enforced(self.valid_transitions, corpus.classes, corpus.link_counts)
        return self._knowing(corpus.reader, corpus.classes, enforced)

    def _knowing(self, reader: Reader, classes: list[Tag], enforced: bool) -> Self:
        size = (reader.size + len(classes)) * width_of(len(classes))
        return self._with(reader=reader, classes=classes, enforced=enforced, size=size)

    def _model(self, weights: Floats) -> LinearChain:
        links = blank(len(self.classes) + 2, len(self.classes))
        table = self.checked(weights).reshape(-1, links.shape[1])
        links[:-2] = table[self.reader.size :]
        return LinearChain(self.reader, self.classes, table[: self.reader.size], links, self.enforced)

    def _numbers(self, x: Sentences, y: Any) -> Integers:
        classes, tags = number_tags(y, self.classes)
        if len(classes) > len(self.classes) or len(tags) != x.bounds[-1]:
            raise InputError("An output must have one known tag for each token.")
        return tags.astype(np.int64)
