"""What the quick learners take and return."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.data.tasks.base import Target


@dataclass(frozen=True)
class Lesson:
    """Rows to learn from. A row in fold `k` is hidden from model `k`; one in fold -1 from none."""

    matrix: Any  # dense, unless the learner takes a sparse matrix or a frame
    sizes: Sequence[int]  # of each column's codes; 0 for numbers
    target: Target
    weight: Floats
    fold: Integers
    unlabelled: Any = None  # a matrix of rows like the target's

    def splits(self) -> Iterator[tuple[Integers, Integers]]:
        """Yield each model's rows to learn from and rows to be judged on."""
        known = ~np.isnan(self.target.values)
        for k in range(self.fold.max() + 1):
            yield np.flatnonzero(known & (self.fold != k)), np.flatnonzero(known & (self.fold == k))

    def take(self, rows: Integers) -> Lesson:
        target = Target(self.target.values[rows], self.target.classes)
        return replace(self, matrix=self.matrix[rows], target=target, weight=self.weight[rows], fold=self.fold[rows])

    def held_out(self, models: Sequence[Callable[[Any], Floats]]) -> Floats:
        """Return the scores of the rows in folds, each from the model that never saw it."""
        held = np.flatnonzero(self.fold >= 0)
        scores = np.empty((len(held), self.width))
        for k, model in enumerate(models):
            if (own := self.fold[held] == k).any():
                scores[own] = model(self.matrix[held[own]])
        return scores

    @property
    def width(self) -> int:
        return self.target.classes if self.target.classes > 2 else 1

    def loss(self, scores: Floats) -> float:
        """Log loss or squared error of the scores of the rows in folds."""
        held = self.fold >= 0
        values, known = self.target.values[held], ~np.isnan(self.target.values[held])
        values, scores, weight = values[known], scores[known], self.weight[held][known]
        if self.target.classes == 0:
            losses = (values - scores[:, 0]) ** 2
        elif self.target.classes == 2:
            losses = -np.log(np.where(values == 1, scores[:, 0], 1 - scores[:, 0]).clip(1e-6))
        else:
            losses = -np.log(scores[np.arange(len(values)), values.astype(int)].clip(1e-6))
        return float(weight @ losses / weight.sum()) if len(losses) else 0.0


@dataclass(frozen=True)
class Fit:
    """One model for each fold. Each maps a matrix to (rows, width) probabilities or values."""

    models: Sequence[Callable[[Any], Floats]]
    reliance: Floats  # (columns,) each column's share in what was learnt

    def predict(self, matrix: Any) -> Floats:
        return np.mean([model(matrix) for model in self.models], axis=0)

    def held_out(self, lesson: Lesson) -> Floats:
        return lesson.held_out(self.models)


def shares(amounts: Floats) -> Floats:
    return amounts / amounts.sum() if amounts.sum() > 0 else np.zeros(len(amounts))
