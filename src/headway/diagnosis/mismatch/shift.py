"""Why is the loss higher on dev than on unseen rows like train's: a harder mix of rows, or a real change?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from headway.data.ordering import independent_units
from headway.data.rows import Rows, join
from headway.diagnosis.case import Z_CLEAR, Case, Pair
from headway.diagnosis.challenger import Challenger
from headway.diagnosis.mismatch.column_costs import MOST_COLUMNS, column_costs, cost_of_losing
from headway.diagnosis.mismatch.drift import EMPTY, shares_differ
from headway.diagnosis.mismatch.likeness import Likeness, difficulty, like_target, matching_shares, measure_likeness
from headway.diagnosis.mismatch.text_shift import by_passage, explain_text
from headway.diagnosis.result import Move
from headway.metrics.estimate import ZERO, Estimate
from headway.metrics.units import show
from headway.systems.folds import spread_over_folds
from headway.systems.quick import fit_quick

SAMPLE = 20_000


@dataclass(frozen=True)
class Shift:
    cost: Estimate  # the part of the step that is mismatch
    harder: float = 0.0  # the part that is dev's rows being harder
    kind: str | None = None
    detail: str = ""
    column_costs: tuple[tuple[str, float | None], ...] = ()
    evidence: tuple[str, ...] = ()


def explain_shift(
    case: Case, step: Estimate, source: Pair, target: Pair, moves: Sequence[Move], challenger: Challenger | None
) -> Shift:
    """`step` is the model's loss on the target less that on the source. `challenger` must be informative."""
    if case.task.has_sentences:
        return _in_text(case, by_passage(case, step, source.model, target.model), source.model, target.model)
    source, target = source.take(slice(SAMPLE)), target.take(slice(SAMPLE))
    lost = [move.column for move in moves if move.change == EMPTY]
    shares = _class_shares(case, step, source.model, target.model)
    if challenger is None or source.challenger is None or target.challenger is None:
        named = tuple((name, None) for name in lost or [move.column for move in moves[:MOST_COLUMNS]])
        kind = "lost_column" if lost else "class_shares" if shares else "inputs" if moves else None
        return Shift(step, kind=kind, detail=shares, column_costs=() if kind == "class_shares" else named)

    model, scorer = challenger.model, case.scorer
    if lost:  # measured on the same rows with and without, this is clear long before the step is
        paired = cost_of_losing(case, model, source.model, lost)
        if case.is_finding(paired) and not case.is_finding(step):
            step = paired.at_most(Estimate.exactly(step.high))
        if paired.value >= step.value / 4:
            return Shift(step, kind="lost_column", column_costs=tuple((name, step.value / len(lost)) for name in lost))
    if not step.exceeds(0, z=1.0):
        return Shift(step)

    case.progress("Comparing errors on like rows")
    reliance = model.reliance
    relevant = [name for name, share in reliance.items() if share >= 0.1 / len(reliance)]
    likeness = measure_likeness(source.model, target.model, relevant)
    suffered = scorer.loss(target.challenger) - scorer.loss(source.challenger)
    shift = Shift(step)
    if suffered.value > step.value / 4:  # harder rows would be harder for the challenger too
        other_signs = bool(likeness.unlike.any() or (shares and case.task.class_names))
        shift = _less_harder_rows(case, step, source, target, relevant, likeness, other_signs)
    if case.is_finding(step) and not case.is_finding(shift.cost):
        gain = _gain_from_target_rows(case, target, relevant)
        if case.is_finding(gain) and gain.value >= 0.7 * suffered.value:  # not harder, just missing from train
            cost, helped = gain.at_most(step), f"Training on rows like dev's gains a challenger {case.gap(gain.value)}."
            shift = Shift(cost, step.value - cost.value, evidence=(helped,))
    if not case.is_finding(shift.cost):
        return shift
    if shares:
        return replace(shift, kind="class_shares", detail=shares)
    return _with_columns(case, shift, source.model, target.model, moves, challenger, likeness, suffered.value)


def _in_text(case: Case, step: Estimate, source: Rows, target: Rows) -> Shift:
    """Words are hard for being new to the model, so none of the step is put down to harder rows."""
    if not case.is_finding(step):
        return Shift(step)
    kind, evidence = explain_text(case, source, target)
    shares = "" if kind == "new_words" else _class_shares(case, step, source, target)
    return Shift(step, kind="class_shares" if shares else kind, detail=shares, evidence=evidence)


def _less_harder_rows(
    case: Case, step: Estimate, source: Pair, target: Pair,
    columns: Sequence[str], likeness: Likeness, other_signs: bool,
) -> Shift:  # fmt: skip
    """Take off the part of the step that the source rows show too, once reweighted to the target's mix."""
    traits = [difficulty(case.task, source, target, columns)]
    answers = [
        pair.challenger.proba for pair in (source, target) if pair.challenger and pair.challenger.proba is not None
    ]
    if case.scorer.metric.higher_is_better and len(case.task.class_names) == 2:  # F1 and the like follow the base rate
        traits.append(np.vstack(answers)[:, 1])
    like = source.model.reweighted(like_target(likeness, traits, source.model, target.model))
    harder = case.scorer.excess(like, source.model)
    if harder.value < step.value / 10 or not harder.exceeds(0, z=1.645):
        return Shift(step)
    rest = (case.scorer.loss(target.model) - case.scorer.loss(like)).at_most(step)
    # No estimate of difficulty is perfect, so a harder mix always leaves some of the step unexplained.
    if rest.value < step.value * (0.25 if other_signs else 0.55):
        return Shift(ZERO, step.value if step.exceeds(0, z=2) else 0.0)
    evidence = f"Rows like train's, reweighted to dev's mix, would score {case.score(case.scorer.value(like))}."
    return Shift(rest, step.value - rest.value, evidence=(evidence,))


def _class_shares(case: Case, step: Estimate, source: Rows, target: Rows) -> str:
    """Describe the change in the labels' shares if it explains most of the step."""
    before, after = (case.task.strata(rows.labels, source.labels) for rows in (source, target))
    if not shares_differ(source, target, before, after):
        return ""
    reweighted = source.reweighted(matching_shares(before, source.weight, after, target.weight))
    explained = case.scorer.value(reweighted) - case.scorer.value(source)
    rest = case.scorer.loss(target) - case.scorer.loss(reweighted)
    if explained < 0.5 * step.value or (explained < 0.8 * step.value and rest.exceeds(0, Z_CLEAR)):
        return ""
    if not (names := case.task.class_names):
        means = [show(float(np.nanmean(rows.labels)), is_rate=False) for rows in (source, target)]
        return f"the mean label went from {means[0]} to {means[1]}"
    old, new = (np.bincount(codes, minlength=len(names)) / len(codes) for codes in (before, after))
    code = int((new - old).argmax())
    return f'"{names[code]}" went from {old[code]:.0%} to {new[code]:.0%} of the rows'


def _gain_from_target_rows(case: Case, target: Pair, columns: Sequence[str]) -> Estimate:
    """Return what the challenger gains on dev by also learning from other dev rows."""
    assert target.challenger is not None
    case.progress("Testing whether rows like dev's would help")
    fold = spread_over_folds(independent_units(target.model), 3)
    rows = join([target.model, case.splits["train"].head(10 * SAMPLE)])
    fold = np.concatenate([fold, np.full(len(rows) - len(fold), -1)])
    adapted = fit_quick(case.task, rows.with_features(columns), fold)
    return ZERO if adapted is None else case.scorer.excess(target.challenger.take(adapted.held), adapted.held_out)


def _with_columns(
    case: Case, shift: Shift, source: Rows, target: Rows, moves: Sequence[Move],
    challenger: Challenger, likeness: Likeness, suffered: float,
) -> Shift:  # fmt: skip
    """Tell a change of the inputs from a change of the rule, and share the cost out among the columns."""
    case.progress("Costing the columns that moved")
    reliance = challenger.model.reliance
    suspects = {move.column: move.size * (reliance.get(move.column, 0) + 1e-9) for move in moves}
    jointly = likeness.separation > 0.5 + max(0.05, 1.2 / np.sqrt(min(len(source), len(target))))
    suspects = suspects or (reliance if jointly else {})
    names = sorted(suspects, key=lambda name: -suspects[name])[:MOST_COLUMNS]
    costs = column_costs(case, challenger.model, source, target, [name for name in names if name in reliance])
    costly = {name: cost.value for name, cost in costs.items() if cost.exceeds(0, z=2) and cost.value > suffered / 20}
    if costly:
        scale = shift.cost.value / max(sum(costly.values()), suffered)
        ranked = sorted(costly, key=lambda name: -costly[name])
        kind = (
            "many_inputs"
            if len(moves) > MOST_COLUMNS and costly[ranked[0]] * scale < shift.cost.value / 4
            else "inputs"
        )
        return replace(shift, kind=kind, column_costs=tuple((name, costly[name] * scale) for name in ranked))
    hurt = suffered > shift.cost.value / 4
    if jointly or (moves and not hurt):
        kind = "many_inputs" if len(moves) > MOST_COLUMNS else "inputs"
        return replace(shift, kind=kind, column_costs=tuple((name, None) for name in names if moves))
    return replace(shift, kind="rule" if hurt else None)
