"""Human level: the score of the best annotator or of the team."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from headway.data.annotations import Annotations
from headway.data.arrays import Booleans, Floats, Integers, sums
from headway.data.rows import Rows
from headway.diagnosis.humans.consensus import consensus
from headway.metrics.estimate import Estimate
from headway.metrics.scorer import Scorer, UndefinedError
from headway.metrics.units import show, show_range

FEWEST = 20  # items to score anyone on
_CONTENDERS = 5


@dataclass(frozen=True)
class Level:
    """The metric for the best of the people."""

    value: float
    low: float
    high: float
    n: int
    who: str  # "the team", or "annotator" and a name
    optimistic: bool  # measured against the consensus, for lack of gold labels


@dataclass(frozen=True)
class Annotator:
    name: str
    votes: int
    error: float | None  # None if none of the votes could be judged
    judged: int  # votes that had a gold label, or else company


@dataclass(frozen=True, repr=False)
class HumanLevel:
    floor: Level | None
    by_source: Mapping[str, Level]
    annotators: tuple[Annotator, ...]  # the most accurate first
    summary: str
    consensus: pl.DataFrame = field(compare=False)  # id, label, confidence, votes; a gold label overrides the votes

    def to_dict(self) -> dict[str, Any]:
        return {
            "summary": self.summary,
            "floor": self.floor and dict(vars(self.floor)),
            "by_source": {name: dict(vars(level)) for name, level in self.by_source.items()},
            "annotators": [dict(vars(annotator)) for annotator in self.annotators],
        }

    def __repr__(self) -> str:
        return f"HumanLevel({self.summary!r})"


@dataclass(frozen=True)
class Panel:
    """Votes with their consensus. `codes` turns their classes into those of the scorer's task."""

    votes: Annotations
    chances: Floats
    scorer: Scorer
    codes: Integers

    @staticmethod
    def of(votes: Annotations, scorer: Scorer, codes: Integers) -> Panel:
        return Panel(votes, consensus(votes), scorer, codes)

    def level(self, items: Booleans) -> Level | None:
        """Return the best of the team and the likeliest annotators on these items.

        The best is the one whose interval ends lowest, which keeps a lucky annotator of few items from winning.
        """
        votes, team = self.votes, self.chances.argmax(axis=1)
        truth, optimistic = self._truth(items)
        judged = truth >= 0
        contenders = {} if optimistic else {"the team": (truth[judged], team[judged])}
        wrong, counts = self._tally(truth)
        hope = (wrong + 2 + 2 * np.sqrt(wrong + 1)) / np.maximum(counts, 1)
        for person in np.argsort(np.where(counts >= FEWEST, hope, np.inf), kind="stable")[:_CONTENDERS]:
            own = (votes.annotator == person) & judged[votes.item]
            contenders[f"annotator {votes.annotators[int(person)]}"] = truth[votes.item[own]], votes.label[own]
        losses = {who: loss for who, pair in contenders.items() if (loss := self._loss(*pair)) is not None}
        if not losses:
            return None
        # The best of many annotators is partly lucky, so each must beat the team by more than its own margin.
        who = min(
            losses, key=lambda who: losses[who].value if who == "the team" else 2 * losses[who].high - losses[who].value
        )
        score = self.scorer.metric.from_loss(losses[who])
        return Level(score.value, score.low, score.high, len(contenders[who][0]), who, optimistic)

    def summed_up(self) -> HumanLevel:
        votes, everything = self.votes, np.ones(len(self.votes.ids), dtype=bool)
        wrong, judged = self._tally(self._truth(everything)[0])
        annotators = [
            Annotator(str(name), cast, errors / count if count else None, int(count))
            for name, cast, errors, count in zip(
                votes.annotators.to_list(),
                np.bincount(votes.annotator).tolist(),
                wrong.tolist(),
                judged.tolist(),
                strict=True,
            )
        ]
        annotators.sort(key=lambda person: (person.judged < FEWEST, person.error is None, person.error))
        sources = [] if votes.source is None else votes.source.drop_nulls().unique().sort().head(50).to_list()
        levels = {
            name: self.level(votes.source.eq_missing(name).to_numpy()) for name in sources if votes.source is not None
        }
        known = votes.gold >= 0
        labels = pl.DataFrame(
            {
                "id": votes.ids,
                "label": pl.Series(votes.classes).gather(np.where(known, votes.gold, self.chances.argmax(axis=1))),
                "confidence": np.where(known, 1.0, self.chances.max(axis=1)),
                "votes": np.bincount(votes.item),
            }
        )
        floor = self.level(everything)
        return HumanLevel(
            floor, {n: level for n, level in levels.items() if level}, tuple(annotators), self._summary(floor), labels
        )

    def _truth(self, items: Booleans) -> tuple[Integers, bool]:
        """Gold labels if there are enough, else the consensus of items with several votes; -1 elsewhere."""
        gold = np.where(items, self.votes.gold, -1)
        if (gold >= 0).sum() >= FEWEST:
            return gold, False
        return np.where(items & (np.bincount(self.votes.item) > 1), self.chances.argmax(axis=1), -1), True

    def _tally(self, truth: Integers) -> tuple[Floats, Floats]:
        """Each annotator's wrong votes and judged votes."""
        votes, right = self.votes, truth[self.votes.item]
        return sums(votes.annotator, (right >= 0) & (right != votes.label)), sums(votes.annotator, right >= 0)

    def _loss(self, truth: Integers, said: Integers) -> Estimate | None:
        try:
            rows = Rows(self.codes[truth], self.codes[said], None, np.ones(len(truth)), pl.DataFrame())
            return self.scorer.loss(rows) if len(rows) >= FEWEST else None
        except UndefinedError:
            return None

    def _summary(self, floor: Level | None) -> str:
        metric = self.scorer.metric
        if floor is None:
            return (
                f"The annotations give no human level: it takes {FEWEST} items with gold labels, or with several votes."
            )
        figure = (
            f"{show(floor.value, metric.is_rate)} {metric.title} ({show_range(floor.low, floor.high, metric.is_rate)})"
        )
        if floor.optimistic:
            return (
                f"Human level is {figure}, for {floor.who} against the consensus on {floor.n:,} items. "
                "Without enough gold labels this is optimistic for one person, while a team may do better. "
                "About 100 would settle both."
            )
        return f"Human level is {figure}, for {floor.who} on {floor.n:,} gold labels."
