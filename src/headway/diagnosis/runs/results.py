"""What a project's commands answer, as plain data."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from headway.data.rows import Rows
from headway.diagnosis.labels.audit import Audit
from headway.diagnosis.result import FORMAT, Rung, listed
from headway.diagnosis.runs.comparison import Side
from headway.diagnosis.tags import TagCeiling
from headway.metrics.estimate import Estimate
from headway.metrics.scorer import Scorer


def rung_of(scorer: Scorer, rows: Rows) -> Rung:
    return Rung.of(scorer.metric.from_loss(scorer.loss(rows)), len(rows))


@dataclass(frozen=True, repr=False)
class Scored:
    """The part that every answer has."""

    metric: str
    metric_title: str
    higher_is_better: bool
    is_rate: bool
    row_name: str  # "row" or "token"
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """Return what the command prints with `--json`."""
        return {"format": FORMAT, **listed(asdict(self))}


@dataclass(frozen=True)
class LimitCheck:
    limit: str
    value: float | None
    met: bool | None  # None where the run has no such figure


@dataclass(frozen=True)
class Standing:
    name: str
    rank: int | None  # None for a run that cannot be ranked with the others
    dev: float | None
    low: float | None
    high: float | None
    n: int
    comparable: bool  # scored on the project's current dev rows
    dev_rows: str  # the same for runs that were scored on the same rows
    meets_limits: bool | None
    limits: tuple[LimitCheck, ...]
    remark: str | None
    has_model: bool
    source: str  # "fit", "add" or "improve"
    created: str
    recipe: Mapping[str, Any] | None
    chosen: Mapping[str, Any]
    seed: int | None
    data: str
    versions: Mapping[str, str]
    latency_ms: float | None
    size_mb: float | None
    tried: str | None = None  # the knob that `improve` turned to make it


@dataclass(frozen=True, repr=False)
class Ranking(Scored):
    runs: tuple[Standing, ...]  # best first
    failed: tuple[Mapping[str, str], ...]  # the name and the reason of each try that gave no predictions
    test_uses: int


@dataclass(frozen=True, repr=False)
class Comparison(Scored):
    first: str
    second: str
    summary: str
    winner: str | None  # None unless the difference is clear
    n: int
    scores: Mapping[str, Rung]
    difference: Estimate  # the second run's gain over the first
    won: Side
    lost: Side
    knobs: Mapping[str, list[Any]]
    counts_errors: bool  # a row's own loss is a share of wrong answers, and no amount


@dataclass(frozen=True, repr=False)
class FinalCheck(Scored):
    run: str
    summary: str
    dev: Rung
    test: Rung | None  # None where dev and test are one set
    gap: Estimate | None  # how much worse test is than dev
    picked_from: int  # runs that were scored on these dev rows
    optimism: float  # what being the best of them is worth on dev
    expected: float  # the dev score, less that
    verdict: str  # "holds", "dev_overfit", "data_mismatch" or "no_test"
    uses: int  # of the test rows, this one included
    next: tuple[str, ...]


@dataclass(frozen=True, repr=False)
class ReviewSummary(Scored):
    run: str
    errors: int  # on dev
    reviewed: int
    tags: tuple[TagCeiling, ...]
    audit: Audit | None
    checked: int  # dev and test labels, in the queue that corrects them
    corrections: int


@dataclass(frozen=True)
class Exported:
    name: str
    id: str  # MLflow's
    state: str  # "created", "updated" or "unchanged"
    has_diagnosis: bool


@dataclass(frozen=True, repr=False)
class Export:
    uri: str  # without any password
    experiment: str
    runs: tuple[Exported, ...]
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT, **listed(asdict(self))}
