"""What every check is given, and what each hands back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

from headway.data.arrays import Booleans, Integers
from headway.data.errors import listing
from headway.data.rows import Rows, join
from headway.data.tasks.base import Task
from headway.diagnosis.causes import knobs
from headway.diagnosis.content.sight import PLAIN_SIGHT, Sight
from headway.diagnosis.labels.audit import Audit
from headway.diagnosis.result import Caution, Finding, Need, Skip
from headway.metrics.estimate import Estimate
from headway.metrics.scorer import Scorer
from headway.metrics.units import show, show_gap

if TYPE_CHECKING:
    from headway.diagnosis.census.census import Census

# The checks share one chance in twenty of a false finding: a one-sided test at 0.05 / 7 each.
Z_CLEAR = 2.45
HELD_OUT = ("train_dev", "dev")  # the splits that checks may look into; test gives one number


@dataclass(frozen=True)
class Pair:
    """The same rows as the user's model answers them, and as the challenger does if there is one."""

    model: Rows
    challenger: Rows | None = None

    def take(self, rows: Booleans | Integers | slice) -> Pair:
        return Pair(self.model.take(rows), None if self.challenger is None else self.challenger.take(rows))


def join_pairs(pairs: Sequence[Pair]) -> Pair:
    challengers = [pair.challenger for pair in pairs if pair.challenger is not None]
    return Pair(join([pair.model for pair in pairs]), join(challengers) if len(challengers) == len(pairs) else None)


@dataclass(frozen=True)
class Case:
    """All amounts are losses: distances from the metric's best value."""

    scorer: Scorer
    splits: Mapping[str, Rows]
    losses: Mapping[str, Estimate]
    human: Estimate | None
    human_target: Estimate | None
    min_cost: float
    large: float  # a gain of this size must be ruled out before the verdict is "none"
    progress: Callable[[str], None]
    folded: bool = False  # as in `Predictions`
    audit: Audit | None = None
    sight: Sight = PLAIN_SIGHT
    whole: Mapping[str, Rows] | None = None  # where `splits` has only the first rows, with their content perceived
    census: "Census | None" = None  # where the rows in memory are only a sample of the table

    @property
    def task(self) -> Task:
        return self.scorer.task

    def all_of(self, split: str) -> Rows:
        """Every row in memory, with its columns as they were given."""
        return (self.whole or self.splits)[split]

    def size(self, split: str) -> int:
        """How many rows its rung rests on."""
        return self.census.sizes[split] if self.census and split in self.census.losses else len(self.all_of(split))

    def matters(self, cost: float) -> bool:
        return cost > 0 and cost >= self.min_cost * (1 - 1e-9)

    def is_finding(self, cost: Estimate) -> bool:
        return self.matters(cost.value) and cost.exceeds(0, Z_CLEAR)

    def score(self, loss: float) -> str:
        """Write a loss as the metric's value."""
        metric = self.scorer.metric
        return show(metric.value_at(loss), metric.is_rate)

    def gap(self, cost: float) -> str:
        return show_gap(cost, self.scorer.metric.is_rate)


@dataclass(frozen=True)
class Lead:
    """A possible cause. The verdict makes it a finding if it is clear and dear enough."""

    cause: str
    cost: Estimate
    summary: str
    split: str  # whose size limits how well the cost is known
    evidence: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    kind: str | None = None
    rate: float | None = None
    proven: bool = False  # clear on other evidence than the interval of its cost
    measured: bool = False  # wrong labels that a person has counted
    advice: str | None = None  # the key of its knobs, where that is not its kind

    def as_finding(self) -> Finding:
        cost, steps = (
            self.cost.at_least(0),
            knobs(
                self.cause,
                "measured" if self.measured else self.advice or self.kind,
                listing(self.columns[:2] if self.kind == "inputs" else self.columns, 2),
            ),
        )
        suspected = not self.measured if self.cause == "label_noise" else None
        return Finding(
            self.cause, cost.value, cost.low, cost.high, self.summary,
            self.evidence, self.columns, steps, self.kind, suspected, self.rate,
        )  # fmt: skip


@dataclass(frozen=True)
class Report:
    leads: tuple[Lead, ...] = ()
    needs: tuple[Need, ...] = ()
    cautions: tuple[Caution, ...] = ()
    notes: tuple[str, ...] = ()
    skipped: tuple[Skip, ...] = ()

    def __add__(self, other: Report) -> Report:
        return Report(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))


def skipping(check: str, reason: str) -> Report:
    return Report(skipped=(Skip(check, reason),))


def noting(*notes: str) -> Report:
    return Report(notes=notes)
