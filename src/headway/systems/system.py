"""A trained system: all that stands between a row and its answer."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from headway.data.arrays import Floats
from headway.data.rows import Rows
from headway.data.tasks.base import Task
from headway.systems.features.featuriser import Featuriser
from headway.systems.learners.base import Learner, Widened
from headway.systems.learners.own import Own
from headway.systems.steps.alignment import Alignment
from headway.systems.steps.confusion import unmixed
from headway.systems.steps.deciding import Decision
from headway.systems.steps.pooling import Pool

_CELLS = 10_000_000  # rows by columns that are answered at one time
IS_TARGET = "\tis target"  # a column that tells a model which of its rows are like those that it will meet


@dataclass(frozen=True)
class Member:
    """One model. Everywhere, `source` asks about rows like train's, which need no adapting."""

    featuriser: Featuriser
    learners: list[Learner]  # one for each of the task's targets
    alignment: Alignment | None = None
    corrector: "Member | None" = None  # learnt from the target's rows, given this member's scores for them
    adds: bool = False  # the corrector gives what to add, and not the scores themselves

    @property
    def is_graded(self) -> bool:
        learners = [one.learner if isinstance(one, Widened) else one for one in self.learners]
        return self.corrector is not None or all(one.is_graded for one in learners if isinstance(one, Own))

    @property
    def columns(self) -> list[str]:
        own = [*self.featuriser.columns, *(self.corrector.columns if self.corrector else ())]
        return [name for name in own if not name.startswith("\t")]

    def scores(self, features: pl.DataFrame, rows: int, source: bool = False) -> Floats:
        step = min(max(_CELLS // (features.width + 50), 1000), 100_000)
        return np.vstack(
            [self._scores(features.slice(i, step), min(step, rows - i), source) for i in range(0, rows, step)]
        )

    def _scores(self, features: pl.DataFrame, rows: int, source: bool) -> Floats:
        inputs = features if source or self.alignment is None else self.alignment(features)
        if IS_TARGET in self.featuriser.columns:
            inputs = inputs.with_columns(pl.Series(IS_TARGET, np.full(rows, 1.0 - source)))
        matrix = self.featuriser.matrix(inputs, rows)
        scores = np.hstack([learner.scores(matrix) for learner in self.learners])
        if source or self.corrector is None:
            return scores
        return self.corrector.scores(with_scores(features, scores), rows) + (scores if self.adds else 0)


def with_scores(features: pl.DataFrame, scores: Floats) -> pl.DataFrame:
    columns = [pl.Series(f"\tscore {j}", column, pl.Float64) for j, column in enumerate(scores.T)]
    return pl.DataFrame([*features, *columns])


@dataclass(frozen=True)
class System:
    """Its members' scores are unmixed if there are `flips`, and then pooled, or else averaged."""

    task: Task
    members: list["Member | System"]
    kinds: dict[str, str]  # how each column was read
    flips: list[Floats] = field(default_factory=list)  # for each target
    pool: Pool | None = None
    decision: Decision | None = None

    @property
    def is_graded(self) -> bool:
        return any(member.is_graded for member in self.members) or self.pool is not None

    @property
    def columns(self) -> list[str]:
        """Those that it needs."""
        return list(dict.fromkeys(name for member in self.members for name in member.columns))

    def scores(self, features: pl.DataFrame, rows: int, source: bool = False) -> Floats:
        return self.combined([member.scores(features, rows, source) for member in self.members])

    def combined(self, parts: list[Floats]) -> Floats:
        if self.flips:
            columns = [np.split(part, len(self.flips), axis=1) for part in parts]
            parts = [np.hstack(list(map(_unmixed, part, self.flips))) for part in columns]
        return np.mean(parts, axis=0) if self.pool is None else self.pool(parts)

    def decided(self, rows: Rows, scores: Floats) -> Rows:
        answered = self.task.answered(rows, scores.clip(0, 1) if self.task.label_choices else scores)
        if self.decision is not None:
            answered = replace(answered, prediction=self.task.answered(rows, self.decision.scores(scores)).prediction)
        return answered if self.is_graded else replace(answered, proba=None)

    def answer(self, rows: Rows, source: bool = False) -> Rows:
        return self.decided(rows, self.scores(rows.features, len(rows), source))

    def answer_unlabelled(self, features: pl.DataFrame, rows: int) -> Rows:
        blank = np.zeros(rows)
        return self.answer(Rows(blank, blank, None, blank, features))


def all_classes(scores: Floats) -> Floats:
    """Give the first of two classes a column too."""
    return np.hstack([1 - scores, scores]) if scores.shape[1] == 1 else scores


def _unmixed(scores: Floats, flips: Floats) -> Floats:
    return unmixed(all_classes(scores), flips)[:, -scores.shape[1] :]
