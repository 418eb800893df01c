"""Putting a measured rate of wrong labels in the place of a suspected one."""

from dataclasses import replace

from headway.diagnosis.case import Case, Lead, Report, noting
from headway.diagnosis.labels.audit import Audit
from headway.diagnosis.labels.errors import LabelSummary, is_worth_fixing
from headway.diagnosis.labels.noise import covered_splits
from headway.metrics.estimate import ZERO, Estimate
from headway.metrics.units import show_estimate


def without_suspicion(report: Report, audit: Audit) -> Report:
    others = [lead for lead in report.leads if lead.cause != "label_noise" or audit.split not in covered_splits(lead)]
    return replace(report, leads=tuple(others))


def audited(case: Case, audit: Audit, suspicion: Report, suspected_cost: Estimate) -> tuple[Report, Estimate]:
    """Return the report on noise, and what noise adds to the loss."""
    report, cost = without_suspicion(replace(suspicion, skipped=()), audit), audit.cost
    kind = "train_only" if audit.split == "train" else None
    if audit.split == "train" and (replaced := [lead for lead in suspicion.leads if lead not in report.leads]):
        # A model may have learnt its wrong training labels by heart, so its score on them shows no cost.
        lead, kind = replaced[0], replaced[0].kind
        cost = audit.rate.times(lead.cost.value / max(lead.rate or 0, audit.rate.value, lead.cost.value / 2, 1e-9))
        cost = cost.at_most(lead.cost) if audit.n_wrong else ZERO
    if not case.is_finding(cost):
        return report + noting(_finding(audit)), suspected_cost if report.leads else ZERO
    evidence = (f"{audit.n_wrong} of {audit.n} reviewed labels were wrong; each counts by its chance of being drawn.",)
    lead = Lead(
        "label_noise", cost, _finding(audit), audit.split, evidence, kind=kind, rate=audit.rate.value, measured=True
    )
    return report + Report((lead,)), cost


def as_summary(case: Case, audit: Audit, suspected: LabelSummary | None) -> LabelSummary:
    worth = audit.n_wrong > 0 and is_worth_fixing(audit.cost.value, case.losses[audit.split].value)
    advice = "They are worth fixing" if worth else "That is not urgent"
    summary = f"{_finding(audit)} {advice} at this level of error."
    flagged, pattern = (suspected.n_flagged, suspected.pattern) if suspected else (0, None)
    return LabelSummary(
        audit.rate.value, audit.rate.high, len(case.all_of(audit.split)), flagged, pattern, worth, summary
    )


def _finding(audit: Audit) -> str:
    rate = show_estimate(audit.rate, True)
    return f"A review of {audit.n:,} rows measured {rate} of the {audit.split} labels as wrong."
