"""A trained system: all that stands between a row and its answer."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from headway.data.arrays import Floats
from headway.data.rows import Rows
from headway.data.tasks.base import Task
from headway.systems.features.featuriser import Featuriser
from headway.systems.learners.base import Learner, Widened
from headway.systems.learners.own import Own

_CELLS = 10_000_000  # rows by columns that are answered at one time


@dataclass(frozen=True)
class Member:
    featuriser: Featuriser
    learners: list[Learner]  # one for each of the task's targets

    @property
    def is_graded(self) -> bool:
        learners = [one.learner if isinstance(one, Widened) else one for one in self.learners]
        return all(learner.is_graded for learner in learners if isinstance(learner, Own))

    def scores(self, features: pl.DataFrame, rows: int) -> Floats:
        step, parts = min(max(_CELLS // (features.width + 50), 1000), 100_000), []
        for start in range(0, rows, step):
            matrix = self.featuriser.matrix(features.slice(start, step), min(step, rows - start))
            parts.append(np.hstack([learner.scores(matrix) for learner in self.learners]))
        return np.vstack(parts)


@dataclass(frozen=True)
class System:
    task: Task
    members: list[Member]
    shares: list[float]  # of each member in the answer
    kinds: dict[str, str]  # how each column was read

    @property
    def columns(self) -> list[str]:
        """Those that it needs."""
        return list(dict.fromkeys(name for member in self.members for name in member.featuriser.columns))

    def scores(self, features: pl.DataFrame, rows: int) -> Floats:
        return np.sum([s * m.scores(features, rows) for s, m in zip(self.shares, self.members, strict=True)], axis=0)

    def decided(self, rows: Rows, scores: Floats) -> Rows:
        answered = self.task.answered(rows, scores)
        return answered if any(member.is_graded for member in self.members) else replace(answered, proba=None)

    def answer(self, rows: Rows) -> Rows:
        return self.decided(rows, self.scores(rows.features, len(rows)))

    def answer_unlabelled(self, features: pl.DataFrame, rows: int) -> Rows:
        blank = np.zeros(rows)
        return self.answer(Rows(blank, blank, None, blank, features))
