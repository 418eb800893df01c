"""After the verdict: where the errors are, on the held-out rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from headway.data.arrays import Booleans, Integers
from headway.data.errors import shorten
from headway.data.ordering import independent_units
from headway.data.rows import Rows
from headway.diagnosis.calibration import Calibration, check_calibration, foretold_loss
from headway.diagnosis.case import Case, Pair, Report, skipping
from headway.diagnosis.confusions import Confusion, commonest_confusions
from headway.diagnosis.content.clusters import dense_losses, what_unites
from headway.diagnosis.labels.confirmed import as_summary
from headway.diagnosis.labels.errors import LabelSummary, label_errors
from headway.diagnosis.labels.judge import better_judge
from headway.diagnosis.result import Cluster
from headway.diagnosis.slices.conditions import all_met
from headway.diagnosis.slices.finder import FALSE_ALARMS, Losses, described, find
from headway.diagnosis.slices.slice import Slice, in_metric_units
from headway.diagnosis.slices.standing import is_new, standing_slices
from headway.systems.perceived import is_perceived

_FEWEST = 50  # rows from which to estimate a rate of wrong labels
_MOST_CLUSTERS = 5


@dataclass(frozen=True)
class Analysis:
    report: Report
    split: str | None = None
    slices: tuple[Slice, ...] = ()
    confusions: tuple[Confusion, ...] = ()
    calibration: Calibration | None = None
    label_errors: LabelSummary | None = None
    clusters: tuple[tuple[Cluster, Rows], ...] = ()  # each with its wrong rows, the most central first
    doubted: Rows | None = None  # the rows with flagged labels, the most suspect first, as a judge answers them


def analyse_errors(case: Case, pairs: dict[str, Pair], dev_differs: bool, suspected: Mapping[str, float]) -> Analysis:
    """`pairs` has a challenger's answers only if it is informative."""
    if not pairs:
        return Analysis(skipping("error_analysis", "It needs dev or train-dev rows."))
    case.progress("Looking for where the errors are")
    split = list(pairs)[-1]
    rows, report = pairs[split].model, Report()
    if not case.scorer.is_defined(rows):  # a class so rare that the rows looked into lack it
        return Analysis(skipping("error_analysis", "A sample of the rows has labels of only one kind."))
    if not rows.features.width:
        report += skipping("slices", "It needs features.")
    calibration = check_calibration(case.task, rows)
    if rows.proba is None and case.task.class_names:
        report += skipping("calibration", "It needs proba_<class> columns.")

    # On data unlike its own, a model is confidently wrong whatever the labels are worth.
    labelled = "train_dev" if dev_differs else split
    judged = pairs.get(labelled)
    judge = judged and better_judge(case.task, judged.model, judged.challenger)
    errors, doubted = None, None
    if judge and len(judge) >= _FEWEST:
        found = label_errors(case.task, judge, suspected.get(labelled))
        errors, doubted = found.without_rows(), found.flagged_rows(judge)
    if case.audit is not None and case.audit.split != "train":
        errors = as_summary(case, case.audit, errors)
    losses = _losses(case, pairs[split])
    slices, confusions = _slices(case, rows, losses), commonest_confusions(case.scorer, rows)
    return Analysis(report, split, slices, confusions, calibration, errors, _clusters(case, rows, losses), doubted)


def _losses(case: Case, pair: Pair) -> Losses:
    task, rows = case.task, pair.model
    rival = None if pair.challenger is None else task.row_loss(pair.challenger)
    units = None if rows.group is None else rows.units()
    return Losses(task.row_loss(rows), rows.weight, units, foretold_loss(task, rows), rival)


def _clusters(case: Case, rows: Rows, losses: Losses) -> tuple[tuple[Cluster, Rows], ...]:
    columns, found, light = list(filter(is_perceived, rows.features)), [], rows.with_features(())
    if columns and losses.units is None:  # an item that is there several times is one piece of evidence
        losses = replace(losses, units=np.unique(independent_units(rows), return_inverse=True)[1])
    for cells in columns:
        for members in dense_losses(cells, losses, FALSE_ALARMS / 2 / len(columns)):
            inside = np.isin(np.arange(len(rows)), members)
            if (one := described((), inside, losses)) is None:
                continue
            one = _in_metric_units(case, one, light, inside)
            summary = what_unites(cells, inside) + _usual_label(case, light, members)
            figures = (one.size, one.error, one.low, one.high, one.rest, one.ceiling, one.gain, one.kind)
            wrong = members[losses.loss[members] > losses.loss.mean()]
            found.append((Cluster(cells.name, summary, *figures, ()), light.take(wrong)))
    return tuple(sorted(found, key=lambda pair: -pair[0].gain)[:_MOST_CLUSTERS])


def _usual_label(case: Case, rows: Rows, members: Integers) -> str:
    if not case.task.class_names or (counts := np.bincount(rows.labels[members])).max() < 0.6 * len(members):
        return ""
    name = shorten(case.task.class_names[counts.argmax()], 24)
    return f', {"all" if counts.max() == len(members) else "most"} labelled "{name}"'


def _slices(case: Case, rows: Rows, losses: Losses) -> tuple[Slice, ...]:
    traits = case.task.standing_traits(rows)
    standing = standing_slices(traits, rows.features.columns, losses)
    searched = find(rows.features, losses, depth=3, top=10)
    asked = replace(rows, features=rows.features.with_columns(*traits))
    found = [*standing, *(one for one in searched if is_new(one, standing, asked.features))]
    return tuple(_in_metric_units(case, one, rows, all_met(one.conditions, asked.features)) for one in found)


def _in_metric_units(case: Case, found: Slice, rows: Rows, inside: Booleans) -> Slice:
    rows, power = rows.with_features(()), case.scorer.metric.power
    whole, mended = case.scorer.value(rows), case.scorer.value_or_best(case.task.mended(rows, inside))
    losses = case.task.row_loss(rows) ** power
    ours, theirs = (float(np.average(losses[part], weights=rows.weight[part])) for part in (inside, ~inside))
    return in_metric_units(found, whole, mended, theirs / ours, power)
