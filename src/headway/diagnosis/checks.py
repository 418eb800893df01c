"""Running the checks in the order in which they depend on one another."""

from dataclasses import dataclass, replace

import numpy as np

from headway.data.rows import Rows, join
from headway.diagnosis.analysis import Analysis, analyse_errors
from headway.diagnosis.case import HELD_OUT, Case, Pair, Report, join_pairs, noting, skipping
from headway.diagnosis.challenger import Challenger, is_informative, train_challenger
from headway.diagnosis.floor.check import check_floor, unseen_loss
from headway.diagnosis.floor.gaps import Floor
from headway.diagnosis.labels.confirmed import audited, without_suspicion
from headway.diagnosis.labels.noise import check_noise, suspected_rates
from headway.diagnosis.labels.skew import check_skew
from headway.diagnosis.later_rungs import check_later_rungs
from headway.diagnosis.leakage.check import ENOUGH, check_test_copies, judge_overlap
from headway.diagnosis.leakage.copies import find_overlap
from headway.diagnosis.leakage.giveaway import find_giveaways
from headway.diagnosis.leakage.overlap import Overlap
from headway.diagnosis.mismatch.check import check_mismatch
from headway.diagnosis.mismatch.outcome import Mismatch
from headway.metrics.estimate import ZERO, Estimate
from headway.metrics.scorer import UndefinedError
lazy from headway.diagnosis.census.recount import recounted
lazy from headway.diagnosis.leakage.remakes import remakes_in_folds

_SAMPLE = 100_000  # rows of each held-out split that the checks look into; the rungs use all


@dataclass(frozen=True)
class Results:
    report: Report
    floor: Floor
    mismatch: Mismatch
    analysis: Analysis
    challenger: Challenger | None  # if it is informative
    copies: tuple[Rows, Rows] | None  # held-out rows, and the train rows that they are copies of


def run_checks(case: Case, use_features: bool = True) -> Results:
    held = {split: case.splits[split].head(_SAMPLE) for split in HELD_OUT if split in case.splits}
    searchable = [rows for split, rows in case.splits.items() if split in ("train", *HELD_OUT)]
    giveaways = find_giveaways(case.task, searchable[0]) if searchable else []
    report = Report(cautions=tuple(giveaway.as_caution() for giveaway in giveaways[:3]))

    overlap = copies = None
    if case.folded:
        report += skipping("leakage", "The folds keep groups and copies together.")
        if content := case.sight.columns(case.all_of("dev").features):
            remade, copies = remakes_in_folds(case, content)
            report += remade
    elif "train" not in case.splits or not held:
        report += skipping("leakage", "It needs train rows, and dev or train-dev rows.")
    elif not searchable[0].features.width and searchable[0].group is None and searchable[0].identity is None:
        report += skipping("leakage", "It needs features, ids or --group.")
    else:
        case.progress("Looking for copies across the splits")
        train, both = case.all_of("train"), join(list(held.values()))
        looked, kin = case.splits["train"] if case.whole else None, case.census.kin if case.census else None
        overlap = find_overlap(train, both, case.sight, looked, kin)
        if overlap is not None and overlap.original is not None:
            copied = np.flatnonzero((overlap.original >= 0) & (overlap.original < len(train)))[::-1]  # dev's come first
            copies = both.with_features(()).take(copied), train.with_features(()).take(overlap.original[copied])

    barred = [giveaway.column for giveaway in giveaways if giveaway.recoding]
    hidden = overlap.hidden[: len(case.splits["train"])] if overlap else None
    challenger = train_challenger(case, held, hidden, barred) if use_features else None
    pairs = {split: challenger.pair(split, rows) if challenger else Pair(rows) for split, rows in held.items()}
    given = case
    if overlap is not None:  # leakage spoils every other number, so it goes first
        case, pairs, leakage = _without_leak(case, pairs, overlap, challenger)
        report += leakage
        copies = copies if leakage.leads or leakage.cautions else None
    judged = next((rows for split, rows in case.splits.items() if split != "train"), case.splits.get("train"))
    informative = challenger if challenger and judged and is_informative(case, challenger, judged) else None

    mismatch = check_mismatch(case, pairs, informative)
    noise, noise_cost = _noise(case, pairs, informative, mismatch)
    if noise.leads and (in_dev := [lead for lead in mismatch.report.leads if lead.cause == "label_noise"]):
        noise = Report((replace(noise.leads[0], cost=noise_cost + in_dev[0].cost),))
        mismatch = replace(mismatch, report=Report())
    if case.audit is not None:
        mismatch = replace(mismatch, report=without_suspicion(mismatch.report, case.audit))
        noise, noise_cost = audited(case, case.audit, noise, noise_cost)
    floor = check_floor(case, pairs, challenger, informative is not None, mismatch, noise_cost)
    report += floor.report + mismatch.report + noise + check_later_rungs(case, informative) + check_test_copies(case)
    if not (mismatch.found or noise.leads or any(lead.cause == "leakage" for lead in report.leads)):
        skew = check_skew(case, pairs["dev"].model if "dev" in pairs else None)
        report += skew if case.audit is None else without_suspicion(skew, case.audit)
    dev_differs = mismatch.found and any(lead.cause == "data_mismatch" for lead in mismatch.report.leads)
    trusted = pairs if informative else {split: Pair(pair.model) for split, pair in pairs.items()}
    analysis = analyse_errors(case, trusted, dev_differs, suspected_rates(report))
    if (split := analysis.split) and case is given and _is_sampled(case, split):
        analysis = recounted(case, analysis, held[split])
    return Results(report + analysis.report, floor, mismatch, analysis, informative, copies)


def _is_sampled(case: Case, split: str) -> bool:
    held = len(case.all_of(split))
    return held > _SAMPLE or (case.census is not None and case.census.sizes[split] > held)


def _without_leak(
    case: Case, pairs: dict[str, Pair], overlap: Overlap, challenger: Challenger | None
) -> tuple[Case, dict[str, Pair], Report]:
    """Judge the overlap. If it is a leak, the other checks see only the rows that are free of it."""
    held, clean = join_pairs(list(pairs.values())), overlap.examined & ~overlap.linked
    judged = held.model.take(clean) if clean.sum() >= ENOUGH else held.model
    consult = challenger is not None and (
        is_informative(case, challenger, judged)
        or (judged is held.model and (challenger.model.learnt > 0.1 or overlap.kind == "groups"))
    )
    names = np.repeat(list(pairs), [len(pair.model) for pair in pairs.values()])
    report = judge_overlap(
        case, overlap, held if consult else Pair(held.model), {split: names == split for split in pairs}
    )
    masks = [clean[names == split] for split in pairs]
    if not report.leads or min(mask.sum() for mask in masks) < ENOUGH:
        return case, pairs, report
    kept = {split: pair.take(mask) for (split, pair), mask in zip(pairs.items(), masks, strict=True)}
    splits = {split: pair.model for split, pair in kept.items()}
    try:
        losses = {split: case.scorer.loss(rows) for split, rows in splits.items()}
    except UndefinedError:
        return case, pairs, report
    cleaned = replace(case, splits={**case.splits, **splits}, losses={**case.losses, **losses})
    return (cleaned, kept, report + noting("The other findings rest on the held-out rows that are free of the leak."))


def _noise(
    case: Case, pairs: dict[str, Pair], challenger: Challenger | None, mismatch: Mismatch
) -> tuple[Report, Estimate]:
    """Return the report, and what suspected noise adds to the loss on rows like train's."""
    general = [pairs["train_dev"]] if "train_dev" in pairs else []
    if challenger is not None and not case.folded:
        general.insert(0, challenger.own)
    report = check_noise(case, general, pairs.get("dev"), mismatch.found, challenger is not None, bool(mismatch.moves))
    unseen = unseen_loss(case, mismatch)
    if not report.leads:
        return report, ZERO
    lead = report.leads[0]
    if unseen is not None and lead.split == "train":
        lead = replace(lead, cost=lead.cost.at_most(unseen.loss))
    elif unseen is not None:  # fixing labels cannot take the model past the human figure, nor past perfection
        worst = max(unseen.loss, case.losses.get("train", ZERO), key=lambda loss: loss.value)
        lead = replace(lead, cost=lead.cost.at_most(worst - (case.human or ZERO)))
    return (Report((lead,)), lead.cost) if case.is_finding(lead.cost) else (Report(), ZERO)
