"""A trained system: all that stands between a row and its answer."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from headway.data.arrays import Floats, Integers, all_classes
from headway.data.rows import Rows
from headway.data.sentences import CHAIN, Sentences
from headway.data.tasks.base import Task
from headway.models.transfer.alignment import Affine
from headway.systems.features.featuriser import Featuriser
from headway.systems.learners.base import Learner, Widened
from headway.systems.learners.own import Own
from headway.systems.learners.tagger import Tagger
from headway.systems.senses.backbones import Backbone
from headway.systems.steps.alignment import Alignment
from headway.systems.steps.chaining import likeliest_valid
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
    corrector: Member | None = None  # learnt from the target's rows, given this member's scores for them
    adds: bool = False  # the corrector gives what to add, and not the scores themselves
    transport: Affine | None = None  # maps the target's matrix onto train's
    moves_source: bool = False  # it maps the other way

    @property
    def bare_learners(self) -> list[Learner]:
        """As they were trained, on the classes that training had."""
        return [one.learner if isinstance(one, Widened) else one for one in self.learners]

    @property
    def is_graded(self) -> bool:
        learners = self.bare_learners
        return self.corrector is not None or all(one.is_graded for one in learners if isinstance(one, Own | Tagger))

    @property
    def keeps_scheme(self) -> bool:
        return any(isinstance(one, Tagger) and one.keeps_scheme for one in self.learners)

    @property
    def columns(self) -> list[str]:
        own = [*self.featuriser.columns, *(self.corrector.columns if self.corrector else ())]
        return [name for name in own if not name.startswith("\t")]

    @property
    def sources(self) -> set[tuple[str, Backbone]]:
        """The columns that it embeds, each with its backbone."""
        own = {(sense.column, sense.backbone) for sense in self.featuriser.senses}
        return own | (self.corrector.sources if self.corrector else set())

    @property
    def backbones(self) -> set[Backbone]:
        """Those that it needs, a learner's own too."""
        tuned = (getattr(one, "backbone", None) for one in self.bare_learners)
        return {backbone for _, backbone in self.sources} | set(filter(None, tuned))

    def scores(self, features: pl.DataFrame, rows: int, source: bool = False) -> Floats:
        if CHAIN in self.featuriser.columns:  # a tagger takes its sentences whole
            return self.learners[0].scores(features)
        step = min(max(_CELLS // (features.width + 50 + 400 * len(self.featuriser.senses)), 1000), 100_000)
        return np.vstack(
            [self._scores(features.slice(i, step), min(step, rows - i), source) for i in range(0, rows, step)]
        )

    def _scores(self, features: pl.DataFrame, rows: int, source: bool) -> Floats:
        inputs = features if source or self.alignment is None else self.alignment(features)
        if IS_TARGET in self.featuriser.columns:
            inputs = inputs.with_columns(pl.Series(IS_TARGET, np.full(rows, 1.0 - source)))
        matrix = self.featuriser.matrix(inputs, rows)
        if self.transport is not None and source == self.moves_source:
            matrix = self.transport(matrix).astype(np.float32)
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
    members: list[Member | System]
    kinds: dict[str, str]  # how each column was read
    flips: list[Floats] = field(default_factory=list)  # for each target
    pool: Pool | None = None
    decision: Decision | None = None

    @property
    def is_graded(self) -> bool:
        return any(member.is_graded for member in self.members) or self.pool is not None

    @property
    def keeps_scheme(self) -> bool:
        return all(member.keeps_scheme for member in self.members)

    @property
    def columns(self) -> list[str]:
        """Those that it needs."""
        return list(dict.fromkeys(name for member in self.members for name in member.columns))

    @property
    def sources(self) -> set[tuple[str, Backbone]]:
        return {source for member in self.members for source in member.sources}

    @property
    def backbones(self) -> set[Backbone]:
        return {backbone for member in self.members for backbone in member.backbones}

    def scores(self, features: pl.DataFrame, rows: int, source: bool = False) -> Floats:
        return self.combined([member.scores(features, rows, source) for member in self.members])

    def combined(self, parts: list[Floats]) -> Floats:
        if self.flips:
            columns = [np.split(part, len(self.flips), axis=1) for part in parts]
            parts = [np.hstack(list(map(_unmixed, part, self.flips, strict=True))) for part in columns]
        if self.pool is not None:
            return self.pool(parts)
        return parts[0] if len(parts) == 1 else np.mean(parts, axis=0)

    def decided(self, rows: Rows, scores: Floats) -> Rows:
        answered = self.task.answered(rows, scores.clip(0, 1) if self.task.label_choices else scores)
        decisive = answered if self.decision is None else self.task.answered(rows, self.decision.scores(scores))
        answered = replace(answered, prediction=decisive.prediction)
        is_alone = len(self.members) == 1 and isinstance(self.members[0], Member) and self.decision is None
        if self.keeps_scheme and not is_alone and decisive.proba is not None:  # one tagger sees to that itself
            answered = replace(answered, prediction=likeliest_valid(self.task.class_names, rows.chain, decisive.proba))
        return answered if self.is_graded else replace(answered, proba=None)

    def answer(self, rows: Rows, source: bool = False, graded: bool = True) -> Rows:
        """Unless `graded`, a tagger keeps no probabilities, which for many tokens take most of the memory."""
        if rows.chain is None:
            return self.decided(rows, self.scores(rows.features, len(rows), source))
        prediction = np.empty(len(rows), np.int64)
        proba = np.empty((len(rows), len(self.task.class_names)), np.float32) if graded and self.is_graded else None
        for batch in Sentences.of(rows.chain).batches():
            part = rows.take(batch)
            part = self.decided(part, self.scores(part.inputs, len(part), source))
            prediction[batch] = part.prediction
            if proba is not None:
                proba[batch] = part.proba
        return replace(rows, prediction=prediction, proba=proba)

    def answer_unlabelled(self, features: pl.DataFrame, rows: int, chain: Integers | None = None) -> Rows:
        blank = np.zeros(rows)
        return self.answer(Rows(blank, blank, None, blank, features, chain=chain))


def _unmixed(scores: Floats, flips: Floats) -> Floats:
    return unmixed(all_classes(scores), flips)[:, -scores.shape[1] :]
