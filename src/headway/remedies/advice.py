"""What only a person can do, with numbers."""

from collections.abc import Iterator, Sequence
from math import ceil

import numpy as np

from headway.data.media import is_media
from headway.diagnosis.slices.conditions import all_met
from headway.metrics.estimate import Estimate
from headway.metrics.units import show_gain, show_gap
from headway.remedies.brief import Brief
from headway.remedies.planner import PROBE
from headway.remedies.standings import Try
from headway.remedies.story import Advice
from headway.systems.course import Course

_NEXT_DOUBLING = 0.7  # of what the last doubling of the rows gained: a loss that falls with their square root
_AUDIT = 100
_FILES = 300  # that are opened to count a slice


def advise(
    course: Course, diagnoses: Sequence[Brief], tries: Sequence[Try], gain: Estimate, loss: float
) -> Iterator[Advice]:
    """`gain` is the whole search's, and `loss` what is left."""
    assert course.scorer is not None
    rate, latest = course.scorer.metric.is_rate, diagnoses[-1] if diagnoses else Brief()
    noun = course.task.row_name
    causes = {finding.cause: finding for diagnosis in diagnoses for finding in diagnosis.findings}
    rows = course.size

    if (noise := causes.get("label_noise")) is not None and noise.suspected:
        split = "train" if noise.kind == "train_only" else "dev"
        summary = (
            f"Review {_AUDIT} {split} labels: headway review --audit {split} draws the doubtful ones. "
            f"Wrong labels may cost {show_gap(noise.cost, rate)}."
        )
        yield Advice("review", summary, _AUDIT, noise.cost)

    if "data_mismatch" in causes:
        used = [
            one.gain for one in tries if one.gain and one.kept and one.proposal.knob.name in ("target rows", "correct")
        ]
        left = next((cost for finding, cost in latest.left(loss) if finding.cause == "data_mismatch"), 0.0)
        if used or left > loss / 10:
            worth = f"The last {len(course.dev):,} gained {show_gap(used[0].value, rate)}" if used else None
            worth = worth or f"About {show_gap(left, rate)} of the mismatch is left"
            summary = f"Label {len(course.dev):,} more {noun}s like dev's, and train on them. {worth}."
            yield Advice("target_rows", summary, len(course.dev), None if used else left)

    for caution in [caution for one in tries if one.trained for caution in one.trained.cautions][:1]:
        yield Advice("noise", caution, len(course.noise))

    for halved in (one.gain for one in tries if one.proposal.knob.name == PROBE and one.gain):
        more = (-halved).times(_NEXT_DOUBLING).at_least(0)
        if more.low > 0:
            summary = (
                f"Label {rows:,} more training {noun}s. Going by what halving them lost, that gains about "
                f"{show_gain(more, rate)}; "
                "headway curve measures it better."
            )
            yield Advice("rows", summary, rows, more.value)

    some = course.train.head(_FILES if any(map(is_media, course.train.features)) else len(course.train))
    traits = course.task.traits(some, None) if latest.slices and len(course.train) else None
    for found in latest.slices if latest.loss < 1.15 * loss else ():
        if traits is None or any(condition.column not in traits for condition in found.conditions):
            continue  # rows cannot be sought out by their labels, or by what train lacks
        have, share = round(all_met(found.conditions, traits).mean() * len(course.train)), found.size / len(course.dev)
        if (found.kind == "broken" or have < 0.5 * share * rows) and found.gain > loss / 10:
            wanted = max(have, ceil(share * rows) - have, 50)
            summary = (
                f"Label {wanted:,} more {noun}s where {found.rule}: train has {have:,}, "
                f"and the slice costs {show_gap(found.gain, rate)}."
            )
            yield Advice("slice_rows", summary, wanted, found.gain)
            break

    if gain.value > loss / 50 and gain.low <= 0:
        needed = len(course.dev) * ((gain.high - gain.value) * 2.8 / 1.96 / gain.value) ** 2
        more_dev = int(np.round(needed - len(course.dev), -2)) or 100
        summary = (
            f"Enlarge dev by about {more_dev:,} {noun}s, to tell a gain of {show_gap(gain.value, rate)} from none."
        )
        yield Advice("dev_rows", summary, more_dev)
