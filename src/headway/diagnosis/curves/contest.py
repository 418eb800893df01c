"""A pipeline against an end-to-end model: which wins now, and where do their curves cross?"""

from dataclasses import dataclass

import numpy as np

from headway.diagnosis.curves.curve import LearningCurve
from headway.diagnosis.curves.power_law import spread
from headway.metrics.estimate import Estimate
from headway.metrics.units import show_gain

_HORIZON = 100  # times today's rows; a power law says nothing useful beyond


@dataclass(frozen=True)
class Contest:
    winner: str | None  # "pipeline" or "end_to_end" at the largest size measured; None if neither is clearly ahead
    lead: Estimate  # of the pipeline, on the same rows
    crossing: Estimate | None  # in training rows; None if the curves more likely than not keep their order
    pipeline: LearningCurve
    end_to_end: LearningCurve
    summary: str

    def __str__(self) -> str:
        return self.summary


def compare(pipeline: LearningCurve, end_to_end: LearningCurve, lead: Estimate) -> Contest:
    winner = None if not lead.excludes_zero() else "pipeline" if lead.value > 0 else "end_to_end"
    largest, is_rate = max(pipeline.points), pipeline.measure.is_rate
    sizes = np.union1d(np.geomspace(min(pipeline.points), _HORIZON * pipeline.rows, 200), [largest])
    # Both laws were drawn with one seed; reversing one makes the draws independent.
    ahead = np.array([pipeline.law.losses(size) < end_to_end.law.losses(size)[::-1] for size in sizes])
    changes = np.diff(ahead, axis=0)
    crosses = changes.any(axis=0)
    nearest = np.where(changes, np.abs(np.log(sizes[1:] / largest))[:, None], np.inf).argmin(axis=0)
    crossing = spread(sizes[1:][nearest[crosses]]) if crosses.mean() > 0.5 else None

    margin = lead if lead.value > 0 else -lead
    amount = show_gain(margin, is_rate)
    name = "The pipeline" if lead.value > 0 else "The end-to-end model"
    now = f"{name} wins now, by {amount}." if winner else f"Neither clearly wins now: {name.lower()} leads by {amount}."
    if crossing is None and (crosses.mean() > 0.15 or not (pipeline.can_tell and end_to_end.can_tell)):
        later = "The curves cannot tell whether they cross."
    elif crossing is None:
        later = f"The curves are unlikely to cross before {_HORIZON * pipeline.rows:,} rows."
    else:
        middle, low, high = (f"{float(f'{rows:.2g}'):,.0f}" for rows in (crossing.value, crossing.low, crossing.high))
        later = f"The curves cross at about {middle} rows ({low} to {high})."
    if not (pipeline.law.fits and end_to_end.law.fits):
        crossing, later = None, "The curves follow no power law, so they cannot tell where they cross."
    return Contest(winner, lead, crossing, pipeline, end_to_end, f"{now} {later}")
