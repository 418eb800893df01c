"""After the verdict: where the errors are, on the held-out rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from headway.data.rows import Rows
from headway.diagnosis.calibration import Calibration, check_calibration, foretold_loss
from headway.diagnosis.case import Case, Pair, Report, skipping
from headway.diagnosis.confusions import Confusion, commonest_confusions
from headway.diagnosis.labels.confirmed import as_summary
from headway.diagnosis.labels.errors import LabelSummary, label_errors
from headway.diagnosis.labels.judge import better_judge
from headway.diagnosis.slices.conditions import all_met
from headway.diagnosis.slices.finder import Losses, find
from headway.diagnosis.slices.slice import Slice
from headway.diagnosis.slices.standing import is_new, standing_slices

_FEWEST = 50  # rows from which to estimate a rate of wrong labels


@dataclass(frozen=True)
class Analysis:
    report: Report
    split: str | None = None
    slices: tuple[Slice, ...] = ()
    confusions: tuple[Confusion, ...] = ()
    calibration: Calibration | None = None
    label_errors: LabelSummary | None = None


def analyse_errors(case: Case, pairs: dict[str, Pair], dev_differs: bool, suspected: Mapping[str, float]) -> Analysis:
    """`pairs` has a challenger's answers only if it is informative."""
    if not pairs:
        return Analysis(skipping("error_analysis", "It needs dev or train-dev rows."))
    case.progress("Looking for where the errors are")
    split = list(pairs)[-1]
    rows, report = pairs[split].model, Report()
    if not rows.features.width:
        report += skipping("slices", "It needs features.")
    calibration = check_calibration(case.task, rows)
    if rows.proba is None and case.task.class_names:
        report += skipping("calibration", "It needs proba_<class> columns.")

    # On data unlike its own, a model is confidently wrong whatever the labels are worth.
    labelled = "train_dev" if dev_differs else split
    judged = pairs.get(labelled)
    judge = judged and better_judge(case.task, judged.model, judged.challenger)
    errors = (
        label_errors(case.task, judge, suspected.get(labelled)).without_rows()
        if judge and len(judge) >= _FEWEST
        else None
    )
    if case.audit is not None and case.audit.split != "train":
        errors = as_summary(case, case.audit, errors)
    return Analysis(
        report, split, _slices(case, pairs[split]), commonest_confusions(case.scorer, rows), calibration, errors
    )


def _slices(case: Case, pair: Pair) -> tuple[Slice, ...]:
    task, rows = case.task, pair.model
    rival = None if pair.challenger is None else task.row_loss(pair.challenger)
    units = None if rows.group is None else rows.units()
    losses = Losses(task.row_loss(rows), rows.weight, units, foretold_loss(task, rows), rival)
    traits = task.standing_traits(rows)
    standing = standing_slices(traits, rows.features.columns, losses)
    searched = find(rows.features, losses, depth=3, top=10)
    asked = replace(rows, features=rows.features.with_columns(*traits))
    found = [*standing, *(one for one in searched if is_new(one, standing, asked.features))]
    return tuple(_in_metric_units(case, one, asked) for one in found)


def _in_metric_units(case: Case, found: Slice, rows: Rows) -> Slice:
    """The search goes by each row's own loss; what can be gained is a matter of the metric."""
    inside, power = all_met(found.conditions, rows.features), case.scorer.metric.power
    rows = rows.with_features(())
    whole, mended = case.scorer.value(rows), case.scorer.value_or_best(case.task.mended(rows, inside))
    losses = case.task.row_loss(rows) ** power
    ours, theirs = (float(np.average(losses[part], weights=rows.weight[part])) for part in (inside, ~inside))
    levelled = (mended**power + (whole**power - mended**power) * min(theirs / ours, 1)) ** (1 / power)
    return replace(found, ceiling=max(whole - mended, 0.0), gain=max(float(whole - levelled), 0.0))
