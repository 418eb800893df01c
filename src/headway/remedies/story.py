"""What `improve` did, as plain data."""

from dataclasses import dataclass

from headway.diagnosis.result import Rung
from headway.diagnosis.runs.results import Scored
from headway.metrics.estimate import Estimate


@dataclass(frozen=True)
class Step:
    run: str
    cause: str | None  # of the finding; None for a try from the portfolio
    finding: str | None
    knob: str
    expected: float | None  # what was left of the finding's cost: the most that its knobs should gain
    gain: Estimate | None  # on dev, over the best run at the time
    dev: float | None
    kept: bool
    outcome: str  # "kept", "built on", "not kept", "breaks a limit", "leaks", "measured" or "failed"
    reason: str | None  # of a failure


@dataclass(frozen=True)
class Advice:
    """Something that only a person can do."""

    need: str  # "rows", "slice_rows", "target_rows", "dev_rows", "review" or "noise"
    summary: str
    rows: int
    gain: float | None = None


@dataclass(frozen=True, repr=False)
class Improvement(Scored):
    summary: str
    start: str  # the run that it began from
    best: str
    before: Rung
    after: Rung
    estimate: float  # the score to expect on new rows, allowing for the best having been picked from many
    gain: Estimate  # over the start, with the same allowance
    constant: float  # the score of the best constant answer
    beats_constant: bool
    picked_from: int
    steps: tuple[Step, ...]
    advice: tuple[Advice, ...]
    stopped: str  # "budget", "exhausted" or "interrupted"
    seconds: float
