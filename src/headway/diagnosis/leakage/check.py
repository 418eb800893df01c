"""Does an overlap between train and the held-out rows flatter the model?"""

from collections.abc import Mapping

import numpy as np

from headway.data.arrays import Booleans
from headway.data.errors import counted
from headway.data.rows import Rows
from headway.data.splits import split_title
from headway.diagnosis.case import Case, Lead, Pair, Report, noting
from headway.diagnosis.leakage.copies import copied_share
from headway.diagnosis.leakage.overlap import Overlap
from headway.diagnosis.result import Caution, Need
from headway.metrics.estimate import Estimate
from headway.metrics.scorer import UndefinedError
from headway.systems.folds import FOLDS
from headway.systems.quick import fit_quick

ENOUGH = 20  # rows to compare with
_WHAT = {
    "copies": "are copies of train rows",
    "near_copies": "are near copies of train rows",
    "ids": "have the id and the label of a train row",
    "groups": "belong to groups that are also in train",
}


def judge_overlap(case: Case, overlap: Overlap, held: Pair, origin: Mapping[str, Booleans]) -> Report:
    """`held` is the rows that `overlap` describes, and `origin` marks those of each split."""
    shares = {
        split: float(overlap.linked[rows & overlap.examined].mean())
        for split, rows in origin.items()
        if (rows & overlap.examined).any()
    }
    split = max(shares, key=lambda split: shares[split] * (2 if split == "dev" else 1))
    share = shares[split]
    fact = f"{share:.{0 if share >= 0.01 else 2}%} of the {split_title(split)} rows {_WHAT[overlap.kind]}"
    try:
        advantage, evidence = _advantage(case, overlap, held)
    except UndefinedError:
        advantage, evidence = None, ""
    if advantage is None:
        if not overlap.certain and share < 0.5:
            return Report()
        unknown = Caution("overlap", f"{fact}. What that is worth to the model cannot be measured here.")
        need = Need("clean_split", f"{fact}, so no rung below train can be trusted. Split again without the overlap.")
        return Report(cautions=(unknown,), needs=(need,) if share >= 0.5 else ())

    examined = origin[split] & overlap.examined
    cost = _on_all_rows(case, advantage, held.model.take(examined), overlap.linked[examined])
    proven = overlap.certain and (overlap.kind != "groups" or cost.exceeds(0, z=1.645))
    if case.is_finding(cost) or (proven and case.matters(cost.value)):
        honest = case.score(case.losses[split].value + cost.value)
        summary = f"{fact}, and the model does better on them: on new rows expect {honest}."
        return Report((Lead("leakage", cost, summary, split, (evidence,), kind=overlap.kind, rate=share, proven=True),))
    if overlap.certain:
        return Report(cautions=(Caution("overlap", f"{fact}. This model gains little from them; another might."),))
    chance = f"{fact}, but the model gains nothing clear from them: they count as chance repeats."
    return noting(chance) if share >= 0.02 else Report()


def _advantage(case: Case, overlap: Overlap, held: Pair) -> tuple[Estimate | None, str]:
    """How much better the model does on linked rows than it would if it had never seen their counterparts."""
    scorer = case.scorer
    clean, unseen = held.take(overlap.examined & ~overlap.linked), held.take(overlap.unseen)
    linked = held.model.take(overlap.linked)
    size = counted(len(linked), case.task.row_name)
    evidence = f"The model scores {case.score(scorer.value(linked))} on those {size}"
    if len(clean.model) >= ENOUGH:
        evidence += f" and {case.score(scorer.value(clean.model))} on the other {len(clean.model):,}"
    if unseen.challenger is None or len(unseen.model) < ENOUGH:
        enough = len(clean.model) >= ENOUGH
        return scorer.loss(clean.model) - scorer.loss(linked) if enough else None, evidence + "."

    # Linked rows may simply be easy, and the challenger may simply be weaker: the other rows show how much.
    evidence += (
        f"; a challenger that never saw their counterparts scores {case.score(scorer.value(unseen.challenger))}."
    )
    lead = scorer.excess(unseen.challenger, unseen.model)
    if clean.challenger is not None and len(clean.model) >= ENOUGH:
        advantage = lead - scorer.excess(clean.challenger, clean.model)
        # A repeat that a challenger gets right unseen was no secret, however the model came by it.
        return advantage if overlap.certain else advantage.at_most(lead), evidence
    return _against_exposed(case, unseen, lead) if overlap.kind == "groups" else lead, evidence


def _against_exposed(case: Case, unseen: Pair, lead: Estimate) -> Estimate | None:
    """With every group in both splits, a second challenger that does see the groups shows what they give away."""
    train, scorer = case.splits["train"], case.scorer
    exposed = fit_quick(case.task, train, np.arange(len(train)) % FOLDS)
    if exposed is None or unseen.challenger is None:
        return None
    answers = exposed.answer(unseen.model)
    if scorer.value(answers) > (scorer.value(unseen.model) + scorer.value(case.task.constant(unseen.model))) / 2:
        return None  # the features hold too little of what the model knows
    gain = scorer.excess(unseen.challenger, answers)
    return lead if case.is_finding(gain) and gain.value > lead.value / 3 else gain.at_most(lead)


def _on_all_rows(case: Case, advantage: Estimate, rows: Rows, linked: Booleans) -> Estimate:
    """Turn an advantage on the linked rows into one on the whole split."""
    power, share = case.scorer.metric.power, float(np.average(linked, weights=rows.weight))
    if power == 1:
        return advantage.times(share)
    whole, part = case.scorer.value(rows), case.scorer.value(rows.take(linked))

    def cost(gain: float) -> float:
        raised = whole**power + share * (max(part + gain, 0) ** power - part**power)
        return float(max(raised, 0) ** (1 / power) - whole)

    return Estimate(cost(advantage.value), cost(advantage.low), cost(advantage.high))


def check_test_copies(case: Case) -> Report:
    """Count the test rows that are in train, by their features alone."""
    if "train" not in case.splits or "test" not in case.splits:
        return Report()
    share = copied_share(case.all_of("train"), case.all_of("test"), case.census.kin if case.census else None)
    summary = f"{share:.1%} of the test rows are copies of train rows, so the test score may be too good."
    return Report(cautions=(Caution("overlap", summary),) if share else ())
