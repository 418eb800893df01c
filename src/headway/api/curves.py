"""`headway.learning_curve` and `headway.compare_curves`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
lazy from sklearn.base import is_classifier, is_regressor

from headway.data.classes import find_class
from headway.data.errors import InputError
from headway.data.grading import graded
from headway.data.inputs import as_units
from headway.data.progress import unsaid
from headway.data.rows import Rows
from headway.diagnosis.curves.contest import Contest, compare
from headway.diagnosis.curves.curve import LearningCurve, fit_curve
from headway.metrics.catalogue import choose_metric
from headway.metrics.scorer import Scorer, UndefinedError
from headway.systems.resampling import outputs_by_size, plan_sizes

MetricChoice = str | Callable[..., float] | None
Progress = Callable[[str], None] | None


def learning_curve(
    estimator: Any,
    X: Any,
    y: Any,
    metric: MetricChoice = None,
    *,
    groups: Any = None,
    seed: int = 0,
    progress: Progress = None,
) -> LearningCurve:
    """Say what more training data would buy.

    Copies of `estimator`, which needs `fit` and `predict`, are trained at six sizes in each of five folds.
    Rows with the same value in `groups` stay together.
    """
    return _curves([estimator], X, y, metric, groups, seed, progress)[0][0]


def compare_curves(
    pipeline: Any, end_to_end: Any, X: Any, y: Any, metric: MetricChoice = None,
    *, groups: Any = None, seed: int = 0, progress: Progress = None,
) -> Contest:  # fmt: skip
    """Say which of two estimators wins now, and about where their learning curves cross.

    Both are trained and judged on the same rows. A stage that has data of its own goes in already trained.
    """
    curves, largest, scorer = _curves([pipeline, end_to_end], X, y, metric, groups, seed, progress)
    return compare(curves[0], curves[1], scorer.excess(largest[1], largest[0]))


def _curves(
    estimators: Sequence[Any], inputs: Any, y: Any, metric: MetricChoice, groups: Any, seed: int, progress: Progress
) -> tuple[list[LearningCurve], list[Rows], Scorer]:
    """Return each estimator's curve, and its answers at the largest size."""
    labels = np.asarray(y)
    if (count := inputs.shape[0] if hasattr(inputs, "shape") else len(inputs)) != len(labels):
        raise InputError(f"X has {count:,} rows, but y has {len(labels):,}.")
    amounts = _is_regressor(estimators[0])
    task, (truth,) = graded(labels, [labels], amounts)
    units = None if groups is None else as_units(groups, "groups", len(labels))
    plan = plan_sizes(task.strata(truth.labels, truth.labels), units, seed)
    # Tried on perfect answers first, so that a wrong name is refused before any training.
    needs_proba = choose_metric(metric, task, task.perfect(truth)).needs_proba

    report = progress or unsaid
    outputs = [
        one for estimator in estimators for one in outputs_by_size(estimator, inputs, labels, plan, needs_proba, report)
    ]
    task, answers = graded(labels, [one.prediction for one in outputs], amounts)
    if needs_proba:
        columns = np.argsort([find_class(str(value), task.class_names) or 0 for value in np.unique(labels)])
        answers = [
            replace(rows, proba=one.proba[:, columns])
            for rows, one in zip(answers, outputs, strict=True)
            if one.proba is not None
        ]
    answers = [replace(rows, group=units) for rows in answers]
    scorer, each = Scorer(task, choose_metric(metric, task, answers[-1])), len(plan.sizes)
    try:
        curves = [
            fit_curve(scorer, plan.sizes, answers[i : i + each], plan.fold, len(labels))
            for i in range(0, len(answers), each)
        ]
    except UndefinedError as error:
        raise InputError(f"These rows cannot be scored: {error}.") from error
    return curves, answers[each - 1 :: each], scorer


def _is_regressor(estimator: Any) -> bool | None:
    """None for an estimator that does not say."""
    if not hasattr(estimator, "__sklearn_tags__"):
        return None
    return True if is_regressor(estimator) else False if is_classifier(estimator) else None
