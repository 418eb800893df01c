"""Telling variance from mismatch when there is no train-dev rung."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from headway.diagnosis.case import Z_CLEAR, Case, Pair, Report, noting
from headway.diagnosis.challenger import Challenger
from headway.diagnosis.mismatch.drift import EMPTY
from headway.diagnosis.mismatch.likeness import measure_likeness
from headway.diagnosis.mismatch.outcome import Mismatch, reported, weighed
from headway.diagnosis.mismatch.shift import SAMPLE, explain_shift
from headway.diagnosis.result import Move, Need
from headway.metrics.estimate import ZERO, Estimate

_ASSUMED = "With no train-dev rows, the step from train to dev is taken to be variance"
_INCLUDES = "With no train-dev rows, this mismatch includes any variance."
_NEED = Need(
    "train_dev",
    "Dev's inputs differ from train's, so the step between them may be variance or mismatch. "
    "Hold some training rows out as train_dev to tell which.",
)


def without_train_dev(case: Case, dev: Pair, moves: Sequence[Move], challenger: Challenger | None) -> Mismatch:
    """The challenger's held-out train rows stand in for the missing rung."""
    scorer, step = case.scorer, case.losses["dev"] - case.losses["train"]
    if challenger is None or dev.challenger is None or challenger.own.challenger is None:
        return _without_challenger(case, step, dev, moves)

    own = challenger.own.challenger
    # The train rung itself can stand in if the model has not memorised its rows, or if the step has plainly
    # thrown its answers off: overfitting scatters them, but does not push them one way.
    memorised = scorer.excess(own, challenger.own.model).exceeds(case.min_cost, z=0)
    if moves and (not memorised or _is_pushed_aside(case, challenger.own, dev)):
        step = step.at_most(case.losses["dev"] - Estimate.exactly(scorer.value(own)))
        shift = weighed(case, step, Pair(own, own) if memorised else challenger.own, dev, moves, challenger)
        result = reported(case, shift, moves, dev, "on train", case.losses["train"].value)
        explained = result.found or shift.harder > 0
        report = result.report + (noting(_INCLUDES) if result.found else Report())
        return replace(
            result, report=report, offset=Estimate.exactly(step.value * explained), hides_variance=result.found
        )

    suffered = scorer.loss(dev.challenger) - scorer.loss(own)
    shift = weighed(case, suffered, Pair(own, own), Pair(dev.challenger, dev.challenger), moves, challenger)
    hides = case.is_finding(shift.cost) and shift.kind in ("inputs", "many_inputs", "lost_column")
    general = max(scorer.value(own), case.losses["train"].value)
    room = case.losses["dev"] - Estimate.exactly(general + shift.harder)
    # Another model may suffer far more from changed inputs than the challenger does.
    cost = (
        shift.cost + Estimate.exactly(room.value - shift.cost.value)
        if hides or room.value < shift.cost.value
        else shift.cost
    )
    scale = cost.value / shift.cost.value if shift.cost.value > 0 else 1
    costs = tuple((name, None if part is None else part * scale) for name, part in shift.column_costs)
    result = reported(
        case,
        replace(shift, cost=cost, column_costs=costs),
        moves,
        dev,
        "for a challenger on unseen train rows",
        scorer.value(own),
    )
    explained = result.found or shift.harder > 0
    note = (
        _INCLUDES if hides and result.found
        else "With no train-dev rows, a challenger's unseen train rows were used to tell variance from mismatch."
    )  # fmt: skip
    offset = Estimate.exactly(cost.value * result.found + shift.harder) if explained else ZERO
    return replace(result, report=result.report + noting(note), offset=offset, hides_variance=hides and result.found)


def _is_pushed_aside(case: Case, train: Pair, dev: Pair) -> bool:
    """Tell whether the model's answers, beside the challenger's, lean another way on dev than on train."""
    if case.task.has_sentences:  # there overfitting does lean: unseen words all get the same few tags
        return False
    leanings = []
    for pair in (train, dev):
        assert pair.challenger is not None
        codes = [case.task.strata(rows.prediction, train.model.labels) for rows in (pair.model, pair.challenger)]
        leanings.append(codes)
    size = max(int(codes.max()) for pair in leanings for codes in pair) + 1
    lean = [
        (np.bincount(ours, minlength=size) - np.bincount(theirs, minlength=size)) / len(ours)
        for ours, theirs in leanings
    ]
    luck = np.sqrt(sum(np.mean(ours != theirs) / len(ours) for ours, theirs in leanings))
    return bool(np.abs(lean[1] - lean[0]).sum() / 2 > max(0.04, (2.5 + np.sqrt(size) / 2) * luck))


def _without_challenger(case: Case, step: Estimate, dev: Pair, moves: Sequence[Move]) -> Mismatch:
    train = case.splits["train"]
    offset = (case.human_target - case.human).at_least(0) if case.human and case.human_target else ZERO
    if not moves or not case.is_finding(step - offset):
        why = "its features look like train's" if train.features.width and not moves else "nothing shows otherwise"
        return Mismatch(noting(f"{_ASSUMED}: {why}."), tuple(moves), offset=offset)

    # Dev's own rows can still tell, if some of them are like train's: does the model do well on those?
    rows = dev.model.head(SAMPLE)
    likeness = measure_likeness(train.head(SAMPLE), rows, [move.column for move in moves])
    familiar = likeness.target <= sorted(likeness.source)[len(likeness.source) * 3 // 4]
    lost = any(move.change == EMPTY for move in moves)
    if familiar.all():
        return Mismatch(noting(f"{_ASSUMED}: dev's rows cannot be told from train's."), tuple(moves), offset=offset)
    if (
        familiar.sum() >= 30
        and case.scorer.is_defined(rows.take(familiar))
        and case.scorer.is_defined(rows.take(~familiar))
    ):
        usual = case.scorer.loss(rows.take(familiar))
        cost = (case.scorer.loss(rows.take(~familiar)) - usual).times(1 - familiar.mean()).at_most(step - offset)
        if not cost.exceeds(0, Z_CLEAR):
            note = f"{_ASSUMED}: the model does no better on the dev rows that are most like train's."
            return Mismatch(noting(note), tuple(moves), offset=offset)
        basis, value = "on the dev rows most like train's", usual.value
    elif lost:
        cost, basis, value = step - offset, "on train", case.losses["train"].value
    else:
        return Mismatch(Report(needs=(_NEED,)), tuple(moves), hides_variance=True)
    shift = explain_shift(case, cost, Pair(train), dev, moves, None)
    result = reported(case, shift, moves, dev, basis, value)
    return replace(result, offset=offset + Estimate.exactly(cost.value * result.found))
