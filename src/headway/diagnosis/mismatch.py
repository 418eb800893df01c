"""Does dev differ from train in a way that costs the model?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from headway.data.errors import counted, listing
from headway.diagnosis.case import Z_CLEAR, Case, Lead, Pair, Report, noting, skipping
from headway.diagnosis.challenger import Challenger
from headway.diagnosis.drift import EMPTY, moved_columns
from headway.diagnosis.labels.noise import noise_lead
from headway.diagnosis.labels.plateau import find_plateau, is_patternless
from headway.diagnosis.likeness import measure_likeness
from headway.diagnosis.result import Caution, Move, Need
from headway.diagnosis.shift import SAMPLE, Shift, explain_shift
from headway.diagnosis.unseen_classes import unseen_classes
from headway.metrics.estimate import ZERO, Estimate

_ASSUMED = "With no train-dev rows, the step from train to dev is taken to be variance"
_INCLUDES = "With no train-dev rows, this mismatch includes any variance."
_NEED = Need(
    "train_dev",
    "Dev's inputs differ from train's, so the step between them may be variance or mismatch. "
    "Hold some training rows out as train_dev to tell which.",
)


@dataclass(frozen=True)
class Mismatch:
    report: Report
    moves: tuple[Move, ...] = ()
    found: bool = False
    offset: Estimate = ZERO  # with no train-dev: how much of the step from train to dev is not variance
    hides_variance: bool = False  # with no train-dev: variance cannot be told from it


def check_mismatch(case: Case, pairs: dict[str, Pair], challenger: Challenger | None) -> Mismatch:
    """`challenger` is None unless it is informative."""
    home = next((split for split in ("train", "train_dev") if split in case.splits), None)
    if home is None or "dev" not in case.splits:
        return Mismatch(skipping("data_mismatch", "It needs dev rows, and train or train-dev rows."))
    moves = moved_columns(case.splits[home], case.splits["dev"])
    if "train_dev" in case.splits:
        step = case.losses["dev"] - case.losses["train_dev"]
        shift = _explained(case, step, pairs["train_dev"], pairs["dev"], moves, challenger)
        result = _reported(case, shift, moves, pairs["dev"], "on train-dev", case.losses["train_dev"].value)
    else:
        result = _without_train_dev(case, pairs["dev"], moves, challenger)

    result = _with_easier_target(case, result)
    unseen = unseen_classes(case)
    if unseen is not None and case.matters(unseen.cost.value):
        result = _with_unseen(result, unseen)
    elif unseen is not None:
        result = replace(result, report=result.report + Report(cautions=(Caution("unseen_class", unseen.summary),)))
    named = {column for lead in result.report.leads if result.found for column in lead.columns}
    lost = tuple(move.column for move in moves if move.change == EMPTY and move.column not in named)
    caution = Caution("lost_column", f"{listing(lost)}: filled in train, but empty throughout dev.", lost)
    return replace(result, report=result.report + Report(cautions=(caution,) if lost else ()))


def _explained(
    case: Case, step: Estimate, source: Pair, dev: Pair, moves: Sequence[Move], challenger: Challenger | None
) -> Shift:
    if case.human is not None and case.human_target is not None:  # people show how much harder dev is
        harder = (case.human_target - case.human).at_least(0)
        cost = (step - harder).at_most(case.losses["dev"] - case.human_target)
    elif case.human_target is not None:
        cost = step.at_most(case.losses["dev"] - case.human_target)
    else:
        return explain_shift(case, step, source, dev, moves, challenger) if step.high > case.min_cost else Shift(step)
    shift = explain_shift(case, step, source, dev, moves, challenger) if case.is_finding(cost) else Shift(cost)
    return replace(shift, cost=cost, harder=step.value - cost.value, evidence=())


def _without_train_dev(case: Case, dev: Pair, moves: Sequence[Move], challenger: Challenger | None) -> Mismatch:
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
        shift = _explained(case, step, Pair(own, own) if memorised else challenger.own, dev, moves, challenger)
        result = _reported(case, shift, moves, dev, "on train", case.losses["train"].value)
        explained = result.found or shift.harder > 0
        report = result.report + (noting(_INCLUDES) if result.found else Report())
        return replace(
            result, report=report, offset=Estimate.exactly(step.value * explained), hides_variance=result.found
        )

    suffered = scorer.loss(dev.challenger) - scorer.loss(own)
    shift = _explained(case, suffered, Pair(own, own), Pair(dev.challenger, dev.challenger), moves, challenger)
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
    result = _reported(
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
    if familiar.sum() >= 30:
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
    result = _reported(case, shift, moves, dev, basis, value)
    return replace(result, offset=offset + Estimate.exactly(cost.value * result.found))


def _reported(case: Case, shift: Shift, moves: Sequence[Move], dev: Pair, basis: str, before: float) -> Mismatch:
    found = case.is_finding(shift.cost)
    costs = dict(shift.column_costs) if found else {}
    moves = sorted((replace(move, cost=costs.get(move.column)) for move in moves), key=lambda move: -(move.cost or 0))
    if found and shift.kind == "rule" and dev.challenger is not None:
        plateau = find_plateau(case.task, dev.challenger)
        if plateau is not None and is_patternless(case.task, dev.challenger):
            lead = replace(noise_lead(case, plateau, dev.challenger, "dev_only"), cost=shift.cost)
            return Mismatch(Report((lead,)), tuple(moves), found=True)

    notes = []
    if case.matters(shift.harder):
        notes.append(f"Dev's rows are simply harder, which explains {case.gap(shift.harder)} and is no mismatch.")
    if moves and not found:
        names = listing([move.column for move in moves], 2)
        notes.append(f"{counted(len(moves), 'column')} moved between train and dev ({names}), at no clear cost.")
    if found and shift.kind is None and case.human_target is None:
        notes.append("Dev may instead be harder for anyone. A human figure for it (--human-target) would tell.")
    markers = [move for move in moves if move.size > 0.95 and dev.model.features[move.column].dtype == pl.String]
    changes = {move.column: move.change for move in moves}
    evidence = (
        f"Dev scores {case.score(case.losses['dev'].value)}, against {case.score(before)} {basis}.",
        *shift.evidence,
        *(f"{move.column} marks dev's rows: {move.change}." for move in markers[:1] if move.column not in costs),
        *(
            f"{name}: {changes.get(name, 'no longer fits the other columns')}"
            + ("." if cost is None else f"; costs about {case.gap(cost)}.")
            for name, cost in shift.column_costs[:5]
        ),
    )
    lead = Lead("data_mismatch", shift.cost, _summary(shift, moves), "dev", evidence, tuple(costs), shift.kind)
    return Mismatch(Report((lead,), notes=tuple(notes)), tuple(moves), found)


def _summary(shift: Shift, moves: Sequence[Move]) -> str:
    names = [name for name, _ in shift.column_costs]
    columns, dearest = listing(names, 2), listing(names[:3])
    return {
        "lost_column": f"Dev has lost {columns}: filled in train, empty throughout dev.",
        "class_shares": f"The shares of the labels changed: {shift.detail}.",
        "inputs": f"The inputs changed between train and dev{', most of all ' * bool(dearest)}{dearest}.",
        "many_inputs": f"The inputs changed throughout: {len(moves):,} columns moved and share the cost.",
        "rule": "The rule itself changed: rows that look alike have other labels in dev than in train.",
    }.get(shift.kind or "", "The model does worse on dev than on unseen rows like train's.")


def _with_easier_target(case: Case, result: Mismatch) -> Mismatch:
    """Where people find dev's data easier, a model that does not is as far behind as one that got worse."""
    if case.human is None or case.human_target is None or case.human_target.value >= case.human.value or result.found:
        return result
    dev, ease = case.losses["dev"], case.human - case.human_target
    cost = (dev - case.losses["train_dev"] + ease) if "train_dev" in case.losses else ease
    cost = cost.at_most(dev - case.human_target)
    summary = (
        f"People do better on data like dev's ({case.score(case.human_target.value)}) than on train's "
        f"({case.score(case.human.value)}), and the model does not keep up."
    )
    lead = Lead("data_mismatch", cost, summary, "dev", kind="easier_target")
    return replace(result, report=replace(result.report, leads=(lead,))) if case.is_finding(cost) else result


def _with_unseen(result: Mismatch, unseen: Lead) -> Mismatch:
    """Make one finding of the two, named after the classes unless most of the cost lies elsewhere."""
    other = next((lead for lead in result.report.leads if result.found), None)
    if other is not None and other.cost.value > 2 * unseen.cost.value:
        lead = replace(other, summary=f"{other.summary} {unseen.summary}")
    else:
        dearer = other is not None and other.cost.value > unseen.cost.high
        lead = replace(
            unseen, cost=other.cost if other and dearer else unseen.cost, evidence=other.evidence[:1] if other else ()
        )
    offset = result.offset if result.offset.value > lead.cost.value else Estimate.exactly(lead.cost.value)
    return replace(result, report=Report((lead,)), found=True, offset=offset)
