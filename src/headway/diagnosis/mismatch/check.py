"""The step down to dev, with whatever else sets dev apart: new classes, lost columns, an easier target."""

from dataclasses import replace

from headway.data.errors import listing
from headway.diagnosis.case import Case, Lead, Pair, Report, skipping
from headway.diagnosis.challenger import Challenger
from headway.diagnosis.mismatch.drift import EMPTY, moved_columns
from headway.diagnosis.mismatch.outcome import Mismatch, reported, weighed
from headway.diagnosis.mismatch.unseen_classes import unseen_classes
from headway.diagnosis.mismatch.without_train_dev import without_train_dev
from headway.diagnosis.result import Caution
from headway.metrics.estimate import Estimate


def check_mismatch(case: Case, pairs: dict[str, Pair], challenger: Challenger | None) -> Mismatch:
    """`challenger` is None unless it is informative."""
    if case.folded:
        return Mismatch(skipping("data_mismatch", "Train and dev are the same rows, taking turns."))
    home = next((split for split in ("train", "train_dev") if split in case.splits), None)
    if home is None or "dev" not in case.splits:
        return Mismatch(skipping("data_mismatch", "It needs dev rows, and train or train-dev rows."))
    moves = moved_columns(case.splits[home], case.splits["dev"])
    if "train_dev" in case.splits:
        step = case.losses["dev"] - case.losses["train_dev"]
        shift = weighed(case, step, pairs["train_dev"], pairs["dev"], moves, challenger)
        result = reported(case, shift, moves, pairs["dev"], "on train-dev", case.losses["train_dev"].value)
    else:
        result = without_train_dev(case, pairs["dev"], moves, challenger)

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
