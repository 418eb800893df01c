"""Ranking what the checks found into one answer."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import ceil, floor, log10

from headway.data.predictions import Predictions
from headway.data.progress import unsaid
from headway.data.splits import main_split, split_title
from headway.diagnosis.case import Z_CLEAR, Case, Lead, Report, noting, skipping
from headway.diagnosis.causes import TITLES
from headway.diagnosis.checks import Results, run_checks
from headway.diagnosis.content.galleries import with_examples
from headway.diagnosis.content.sight import PLAIN_SIGHT, Sight
from headway.diagnosis.humans.ladder import Humans, two_by_three
from headway.diagnosis.labels.audit import Audit
from headway.diagnosis.labels.listing import list_suspects
from headway.diagnosis.labels.noise import suspected_rates
from headway.diagnosis.later_rungs import later_gaps
from headway.diagnosis.opening import open_case
from headway.diagnosis.per_class import class_scores, never_predicted
from headway.diagnosis.result import Diagnosis, Finding, Need, Rung
from headway.diagnosis.runs.results import rung_of
from headway.metrics.catalogue import METRICS
from headway.metrics.estimate import Z95, Estimate
from headway.metrics.metric import Metric
from headway.metrics.scorer import Scorer, UndefinedError
lazy from headway.diagnosis.census.census import Census
lazy from headway.diagnosis.content.looking import look


def diagnose_predictions(
    predictions: Predictions,
    metric: Metric,
    humans: Humans,
    min_cost: float | None = None,
    suspects: bool = False,
    progress: Callable[[str], None] = unsaid,
    audit: Audit | None = None,
    sight: Sight = PLAIN_SIGHT,
    census: Census | None = None,
) -> Diagnosis:
    """`min_cost` is a difference between two values of the metric. With a `census`, the rows are a sample."""
    case, report = open_case(predictions, metric, humans, min_cost, progress, census)
    case = replace(case, folded=predictions.folded, audit=audit, sight=sight)
    looked, main = case, main_split(predictions.splits)
    if content := case.sight.columns(case.splits[main].features):
        looked, seen = look(case, content)
        report += seen
    try:
        results = run_checks(looked)
    except UndefinedError as error:  # on the part of a split that the challenger was judged on
        results = run_checks(looked, use_features=False)
        report += skipping("challenger", f"Too few rows: {error}.")
    tally = census.classes[main] if census else None
    classes = class_scores(case.task, case.splits[main], tally) if main != "test" else ()
    report += Report(cautions=never_predicted(classes, split_title(main))) + results.report

    listed = None
    if suspects:
        progress("Ranking the labels")
        listed, notes = list_suspects(
            predictions, looked.splits if content else {}, results.challenger, suspected_rates(report)
        )
        report += noting(*notes, *["The suspects cover only the sample."] * (census is not None))
    found = [lead for lead in report.leads if lead.proven or case.is_finding(lead.cost)]
    findings = tuple(lead.as_finding() for lead in sorted(found, key=_rank))
    needs = (*report.needs, *(() if findings else _more_rows(case, report.leads, main)))
    verdict = findings[0].cause if findings else "undetermined" if needs else "none"
    diagnosis = Diagnosis(
        task=case.task.name,
        metric=metric.name,
        verdict=verdict,
        summary=_summary(case, findings, needs, results),
        findings=findings,
        rungs=_rungs(case, results),
        gaps=_gaps(case, results),
        settle=needs,
        cautions=report.cautions,
        notes=(*predictions.notes, *report.notes),
        skipped=report.skipped,
        drift=results.mismatch.moves,
        classes=classes,
        roles=predictions.roles,
        ignored=predictions.ignored,
        positive=case.task.positive_name,
        min_cost=case.min_cost,
        higher_is_better=metric.higher_is_better,
        is_rate=metric.is_rate,
        task_title=case.task.describe(),
        metric_title=metric.title,
        analysed=results.analysis.split,
        slices=results.analysis.slices,
        confusions=results.analysis.confusions,
        calibration=results.analysis.calibration,
        label_errors=results.analysis.label_errors,
        human=humans.measured,
        two_by_three=two_by_three(case, predictions, humans),
        row_name=case.task.row_name,
        other_scores=_other_scores(case, main),
        suspects=listed,
    )
    return with_examples(diagnosis, predictions, content, results) if content else diagnosis


def _rank(lead: Lead) -> tuple[bool, float, int]:
    return lead.cause != "leakage", -float(f"{lead.cost.value:.9g}"), list(TITLES).index(lead.cause)


def _more_rows(case: Case, leads: Sequence[Lead], main: str) -> list[Need]:
    """For each split, the rows that would show its widest open gap to be either real or not large."""
    wanted: dict[str, tuple[int, Lead]] = {}
    # Two models that agree on a handful of rows have shown nothing, however narrow their paired interval is.
    doubt = case.losses[main] - Estimate.exactly(case.losses[main].value)
    for lead in [*leads, *([Lead("variance", doubt, "", main)] if leads else [])]:
        cost = lead.cost
        if cost.high <= case.large:
            continue
        above, below = cost.high - cost.value, max(cost.value - cost.low, (cost.high - cost.value) / 2)
        ways = [(above / (case.large - cost.value)) ** 2] if cost.value < case.large else []
        if case.matters(cost.value):  # with four chances in five, if the gap is as large as it looks
            ways.append((below / Z95 * (Z_CLEAR + 0.84) / cost.value) ** 2)
        more = case.size(lead.split) * (max(min(ways, default=4), 1.5) - 1)
        step = 10 ** max(floor(log10(max(more, 1))) - 1, 1)
        wanted[lead.split] = max(
            wanted.get(lead.split, (0, lead)), (ceil(more / step) * step, lead), key=lambda w: w[0]
        )
    return [
        Need(
            "rows",
            f"These rows cannot rule out {TITLES[lead.cause]} of up to {case.gap(lead.cost.high)}. About {rows:,} more "
            f"{split_title(split)} {case.task.row_name}s, with the other splits grown in step, would settle it.",
            split,
            rows,
        )
        for split, (rows, lead) in sorted(wanted.items(), key=lambda item: -item[1][1].cost.high)
    ]


def _summary(case: Case, findings: Sequence[Finding], needs: Sequence[Need], results: Results) -> str:
    if findings:
        first, title = findings[0], case.scorer.metric.title
        amount = f"{case.gap(first.cost)} {'of' if case.scorer.metric.is_rate else 'in'} {title}"
        if first.cause == "leakage":
            return f"Leakage makes this model look better than it is, by {amount}."
        if first.suspected:
            return f"Wrong labels are suspected, and may account for {amount}."
        if first.cause == "label_noise":
            return f"Wrong labels, counted in a review, account for {amount}."
        return f"{TITLES[first.cause].capitalize()} holds this model back most: it costs {amount}."
    if needs and needs[0].need == "human" and (step := results.floor.unsized):
        return (
            f"Variance is the suspect: the model loses {case.gap(step)} on rows that it has not seen. How much of that "
            "can be won back is undetermined: there is no floor to measure against."
        )
    if needs:
        lack = {
            "rows": "there are too few rows", "human": "there is no floor to measure against",
            "train": "there are no train rows", "train_dev": "there are no train-dev rows",
            "dev": "there are no held-out rows", "clean_split": "the splits overlap",
        }  # fmt: skip
        return f"What holds this model back is undetermined: {lack[needs[0].need]}."
    if results.floor.loss is None or results.floor.passed:
        return "Nothing large can be gained: the model makes no mistakes on these rows."
    if results.floor.source == "human":
        return f"Nothing large can be gained against human level ({case.score(results.floor.loss.value)})."
    return "Nothing large can be gained against a challenger trained on the same features."


def _rungs(case: Case, results: Results) -> dict[str, Rung]:
    def rung(loss: Estimate) -> Rung:
        return Rung.of(case.scorer.metric.from_loss(loss))

    rungs = {split: replace(rung(loss), n=case.size(split)) for split, loss in case.losses.items()}
    if results.floor.loss is None:
        return rungs
    target = None if case.human_target is None else rung(case.human_target).value
    lowest = replace(
        rung(results.floor.loss), source=results.floor.source, passed=results.floor.passed or None, target=target
    )
    return {"floor": lowest, **rungs}


def _other_scores(case: Case, main: str) -> dict[str, Rung]:
    others = [METRICS[name] for name in case.task.headline_metrics if name != case.scorer.metric.name]
    scorers, rows = [Scorer(case.task, metric) for metric in others], case.splits[main]
    return {s.metric.name: rung_of(s, rows) for s in scorers if s.is_defined(rows)}


def _gaps(case: Case, results: Results) -> dict[str, Estimate]:
    gaps = dict(results.floor.gaps)
    if "train_dev" in case.losses and "dev" in case.losses:
        gaps["data_mismatch"] = case.losses["dev"] - case.losses["train_dev"]
    elif results.mismatch.found:
        gaps |= {lead.cause: lead.cost for lead in results.mismatch.report.leads if lead.cause == "data_mismatch"}
    return gaps | later_gaps(case)
