"""One class for each row, where a wrong one costs 1. Its SVM is Crammer and Singer's."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
lazy from scipy import sparse

from headway.data.arrays import Array, Floats, Integers
from headway.data.errors import InputError
from headway.models.settings import sample_weights
from headway.models.structured.features.corpus import Corpus, Tag, number_tags, stored_classes
from headway.models.structured.features.sentences import Sentences, score_tokens
from headway.models.structured.features.vectors import VectorReader, is_sparse
from headway.models.structured.lanes import blank, width_of
from headway.models.structured.learners.examples import Examples
from headway.models.structured.state import State, value, whole
from headway.models.structured.structures.base import paired
from headway.models.structured.structures.built_in import BuiltIn
from headway.models.structured.structures.chain_search import chain_examples


@dataclass(eq=False)
class MultiClass(BuiltIn):
    """Inputs are the rows of a dense or sparse matrix. `intercept` adds a column of ones, penalised like the rest."""

    intercept: bool = True
    columns: int = field(init=False, repr=False)
    classes: list[Tag] = field(init=False, repr=False)

    def joint_features(self, x: Any, y: Any) -> tuple[Integers, Floats]:
        x = self._arrays(x)
        return x.features.astype(np.int64) * width_of(len(self.classes)) + self.classes.index(y), x.values

    def best(self, x: Any, weights: Floats) -> Any:
        return self.classes[self._scores(self._arrays(x), weights).argmax()]

    def cost(self, y: Any, guess: Any) -> float:
        return float(y != guess)

    def best_with_cost(self, x: Any, y: Any, weights: Floats) -> Any:
        return self.classes[
            (
                self._scores(self._arrays(x), weights) + np.array([self.cost(y, guess) for guess in self.classes])
            ).argmax()
        ]

    def coefficients(self, weights: Floats) -> Floats:
        """Return the weights as (classes, columns), with any intercept last."""
        return self._table(weights)[:, : len(self.classes)].T

    def _encode(self, x: Any) -> Sentences:
        return self._read(_stacked([x]), self.columns)[1]

    def fitted(self, inputs: list[Any], outputs: list[Any]) -> Self:
        return self._knowing(self._read(_stacked(inputs), None)[0], number_tags(outputs)[0])

    def examples(self, inputs: Any, outputs: Any, sample_weight: Any) -> tuple[Self, Examples]:
        if not self._is_unchanged(MultiClass):
            return super().examples(inputs, outputs, sample_weight)
        columns, rows = self._read(inputs, None)
        classes, tags = number_tags(paired(range(rows.bounds[-1]), outputs)[1])
        fitted, weights = self._knowing(columns, classes), sample_weights(sample_weight, len(tags))
        return fitted, chain_examples(Corpus(VectorReader(), rows, classes, tags, weights), fitted.size, enforced=False)

    def predict(self, inputs: Any, weights: Floats) -> Array:
        if not self._is_unchanged(MultiClass):
            return np.array(super().predict(inputs, weights))
        chosen = self._scores(self._read(inputs, self.columns)[1], weights).argmax(axis=1)
        return np.array(self.classes, None if len(set(map(type, self.classes))) == 1 else object)[chosen]

    def to_state(self) -> State:
        return {"columns": self.columns, "classes": list(self.classes), "intercept": bool(self.intercept)}

    def restored(self, state: State) -> Self:
        blueprint = self._with(intercept=value(state, "intercept", bool))
        return blueprint._knowing(whole(state, "columns", most=2**31 - 2), stored_classes(state))

    def _knowing(self, columns: int, classes: list[Tag]) -> Self:
        return self._with(
            columns=columns, classes=classes, size=(columns + bool(self.intercept)) * width_of(len(classes))
        )

    def _read(self, matrix: Any, columns: int | None) -> tuple[int, Sentences]:
        """Return the number of columns, and each row as a sentence of one token."""
        try:
            reader, (_, starts, features, values) = VectorReader(columns).learn([matrix])
        except InputError as error:
            raise InputError(str(error).replace("sentences[0]", "X")) from None
        rows = np.arange(len(starts))
        if self.intercept:
            features, values = np.insert(features, starts[1:], reader.size), np.insert(values, starts[1:], 1)
            starts = starts + rows
        return reader.size, Sentences(rows, starts, features, values)

    def _table(self, weights: Floats) -> Floats:
        return self.checked(weights).reshape(-1, width_of(len(self.classes)))

    def _scores(self, rows: Sentences, weights: Floats) -> Floats:
        scores = blank(len(rows.starts) - 1, len(self.classes))
        score_tokens(rows, 0, len(scores), self._table(weights), len(self.classes), scores)
        return scores[:, : len(self.classes)]


def _stacked(rows: list[Any]) -> Any:
    if not is_sparse(rows[0]):
        return rows
    return sparse.vstack([row.reshape(1, -1) for row in rows])
