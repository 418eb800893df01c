"""The story of a search, with no more claimed than dev shows."""

import time
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from headway.api.projects.ranking import about, rank
from headway.api.projects.rivals import selection
from headway.api.projects.workspace import Workspace
from headway.data.errors import InputError
from headway.data.rows import Rows
from headway.diagnosis.runs.results import rung_of
from headway.metrics.estimate import ZERO, Estimate
from headway.metrics.scorer import Scorer, UndefinedError
from headway.metrics.units import show, show_gain
from headway.remedies.advice import advise
from headway.remedies.brief import Brief
from headway.remedies.standings import Try
from headway.remedies.story import Improvement, Step
from headway.store.records import Run
from headway.systems.course import Course


def step_of(name: str, done: Try, scorer: Scorer) -> Step:
    proposal, finding = done.proposal, done.proposal.finding
    dev = None if done.trained is None else scorer.metric.value_at(scorer.value(done.trained.dev))
    changes = done.trained.chosen.get("changes") if done.trained and "synthesis" in proposal.knob.name else None
    knob = proposal.knob.text + (f" ({changes})" if changes else "")
    return Step(
        name, finding.cause if finding else None, finding.summary if finding else None, knob,
        proposal.expected, done.gain, dev, done.kept, done.outcome,
        done.failure.reason if done.failure else None,
    )  # fmt: skip


def tell(
    work: Workspace, course: Course, start: Run, tries: Sequence[tuple[Run, Try]], diagnoses: Sequence[Brief],
    stopped: str, began: float,
) -> Improvement:  # fmt: skip
    assert course.scorer is not None
    scorer, metric, dev = course.scorer, course.scorer.metric, course.dev.with_features(())
    kept = [(run, done) for run, done in tries if done.kept]
    best = kept[-1][0] if kept else start
    # A leak's score was never real, so gains count from the first run without it.
    base = next((run for run, done in kept if done.proposal.knob.name == "copies"), start)
    if base is not start:
        leaky = show(metric.value_at(scorer.value(work.answered(start, dev, "dev"))), metric.is_rate)
        work.note(
            f"{start.name} scored {leaky} with copies of dev rows in train. Gains count from {base.name}, without them."
        )
    before, after = (work.answered(run, dev, "dev") for run in (base, best))
    rivals, flattery = selection(work, scorer, best, after)
    constant = _best_constant(scorer, dev)
    over_constant = scorer.excess(constant, after) - Estimate.exactly(flattery)
    loss = scorer.value(after) + flattery
    if not (beats := over_constant.low > 0):
        loss = max(loss, scorer.value(constant))
    measured = scorer.excess(before, after)
    gain = (
        ZERO if best is base else measured - Estimate.exactly(min(loss - scorer.value(after), max(measured.value, 0)))
    )
    rungs = [rung_of(scorer, rows) for rows in (before, after)]
    if (top := next(one.name for one in rank(work).runs if one.has_model)) != best.name:
        work.note(f"{top} ranks above {best.name}, so predict and test take that unless you name a run.")
    result = Improvement(
        *about(metric, work), "", base.name, best.name, rungs[0], rungs[1], metric.value_at(loss), gain,
        metric.value_at(scorer.value(constant)), beats, rivals,
        tuple(step_of(run.name, done, scorer) for run, done in tries),
        tuple(advise(course, diagnoses, [done for _, done in tries], gain, scorer.value(after))), stopped, 0.0,
    )  # fmt: skip
    return replace(result, summary=_summary(result, len(kept) > (base is not start)), seconds=time.monotonic() - began)


def _best_constant(scorer: Scorer, dev: Rows) -> Rows:
    """The average label, or for a metric such as F1 or MAE, one label given to every row."""
    task = scorer.task
    average = task.constant(dev)
    common = np.argsort(-np.bincount(strata := task.strata(dev.labels, dev.labels)))[:12]
    labels = [np.nan_to_num(dev.labels[strata == code][0]) for code in common if (strata == code).any()]
    labels += [np.ones_like(labels[0]) if task.label_choices else np.median(dev.labels)]
    options = [average, *(replace(average, prediction=np.broadcast_to(one, dev.labels.shape)) for one in labels)]
    # A correlation has no value for a constant answer, and is then judged against shuffled ones.
    shuffled = replace(
        task.perfect(dev.take(np.random.default_rng(0).permutation(len(dev)))),
        labels=dev.labels,
        weight=dev.weight,
        group=dev.group,
    )
    return min((rows for rows in options if _is_scored(scorer, rows)), key=scorer.value, default=shuffled)


def _is_scored(scorer: Scorer, rows: Rows) -> bool:
    with warnings.catch_warnings(action="ignore"), suppress(UndefinedError, InputError):
        return bool(np.isfinite(scorer.value(rows)))
    return False


def _summary(result: Improvement, changed: bool) -> str:
    rate, title, gain = result.is_rate, result.metric_title, result.gain
    before, after, estimate = (
        show(value, rate) for value in (result.before.value, result.after.value, result.estimate)
    )
    if not result.beats_constant:
        constant = show(result.constant, rate)
        return f"No system is clearly better than a constant answer, whose {title} is {constant}."
    if not changed:
        if not result.steps:
            why = "nothing is left to try" if result.stopped == "exhausted" else "no try could be finished in the time"
            return f"{result.best} stays the best, at {after} in {title}: {why}."
        return f"Dev confirmed no gain: {result.best} stays the best, at {after} in {title}."
    moved = f"{title[0].upper()}{title[1:]} on dev went from {before} to {after}"
    if gain.value < 0:
        return f"{moved}, the price of meeting the limits. Expect {estimate} on new rows."
    amount = show_gain(gain, rate)
    claim = f"a gain of {amount}" if gain.low > 0 else f"a gain of {amount}, which may be none"
    return f"{moved}. Allowing for a pick among {result.picked_from:,} runs, expect {estimate} on new rows: {claim}."
