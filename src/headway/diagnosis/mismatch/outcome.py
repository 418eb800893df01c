"""Weighing a step against human level, and putting its explanation into words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from headway.data.errors import counted, listing
from headway.diagnosis.case import Case, Lead, Pair, Report
from headway.diagnosis.challenger import Challenger
from headway.diagnosis.labels.noise import noise_lead
from headway.diagnosis.labels.plateau import find_plateau, is_patternless
from headway.diagnosis.mismatch.shift import Shift, explain_shift
from headway.diagnosis.result import Move
from headway.metrics.estimate import ZERO, Estimate


@dataclass(frozen=True)
class Mismatch:
    report: Report
    moves: tuple[Move, ...] = ()
    found: bool = False
    offset: Estimate = ZERO  # with no train-dev: how much of the step from train to dev is not variance
    hides_variance: bool = False  # with no train-dev: variance cannot be told from it


def weighed(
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


def reported(case: Case, shift: Shift, moves: Sequence[Move], dev: Pair, basis: str, before: float) -> Mismatch:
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
    changes = {move.column: move.detail or move.change for move in moves}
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
    if shift.kind == "inputs" and (seen := next((m for m in moves if m.detail and m.column in costs), None)):
        alone = f"The {seen.column} column changed between train and dev."
        summary = f"{alone if len(costs) == 1 else lead.summary} In dev, {seen.change}."
        lead = replace(lead, summary=summary, advice="content")
    return Mismatch(Report((lead,), notes=tuple(notes)), tuple(moves), found)


def _summary(shift: Shift, moves: Sequence[Move]) -> str:
    names = [name for name, _ in shift.column_costs]
    columns, dearest = listing(names, 2), listing(names[:3])
    return {
        "lost_column": f"Dev has lost {columns}: filled in train, empty throughout dev.",
        "class_shares": f"The shares of the labels changed: {shift.detail}.",
        "inputs": f"The inputs changed between train and dev{', most of all ' * bool(dearest)}{dearest}.",
        "many_inputs": f"The inputs changed throughout: {len(moves):,} columns moved and share the cost.",
        "new_words": "Dev is another kind of text than train: the tagger fails on words that it never met.",
        "rule": "The rule itself changed: rows that look alike have other labels in dev than in train.",
    }.get(shift.kind or "", "The model does worse on dev than on unseen rows like train's.")
