"""Which stage of a pipeline is worth working on?"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from headway.data.rows import Rows
from headway.metrics.estimate import Estimate
from headway.metrics.scorer import Scorer
from headway.metrics.units import show, show_gap, show_range


@dataclass(frozen=True)
class Stage:
    name: str
    ceiling: float  # what perfecting it gains, once the stages before it are perfect
    low: float
    high: float
    score: float  # of the whole pipeline, with this stage and those before it perfect


@dataclass(frozen=True)
class PipelineCeilings:
    metric: str
    score: Estimate  # of the pipeline as it is
    stages: tuple[Stage, ...]  # the highest ceiling first
    summary: str

    def __str__(self) -> str:
        return self.summary


def rank_stages(scorer: Scorer, names: Sequence[str], answers: Sequence[Rows]) -> PipelineCeilings:
    """`answers[k]` is the pipeline's final output with its first `k` stages perfect."""
    metric, stages = scorer.metric, []
    for name, (before, after) in zip(names, pairwise(answers), strict=True):
        gain = scorer.excess(before, after)
        score = metric.value_at(scorer.value(after))
        stages.append(Stage(name, gain.value, gain.low, gain.high, score))
    stages.sort(key=lambda stage: -stage.ceiling)
    now = metric.from_loss(scorer.loss(answers[0]))
    lines = [
        f"The pipeline's {metric.title} is {show(now.value, metric.is_rate)}. Perfecting each stage in turn gains:"
    ]
    for stage in stages:
        interval = show_range(stage.low, stage.high, metric.is_rate)
        lines.append(f"  {stage.name}: {show_gap(stage.ceiling, metric.is_rate)} ({interval})")
    return PipelineCeilings(metric.name, now, tuple(stages), "\n".join(lines))
