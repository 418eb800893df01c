"""The metrics by name."""

from dataclasses import replace
from functools import partial
from typing import Any

from headway.data.errors import InputError, listing
from headway.data.header import key
from headway.data.rows import Rows
from headway.data.tasks.base import Task
from headway.metrics import confusion, means, ranking
from headway.metrics.costs import cost_matrix
from headway.metrics.custom import custom_metric
from headway.metrics.metric import Metric

_score = partial(Metric, higher_is_better=True, best=1.0)
_LEANS = {"precision": confusion.PRECISION, "recall": confusion.RECALL, "F1": confusion.F1}
_TABLE = [
    Metric("error", "error", means.error),
    _score("accuracy", "accuracy", means.error),
    Metric("balanced_error", "balanced error", confusion.balanced_error, follows_threshold=True),
    *(
        _score(
            f"{title.lower()}_{average}".removesuffix("_usual"),
            f"{average} {title}".removeprefix("usual "),
            partial(confusion.f_measure, lean=lean, average=average),
            follows_threshold=True,
        )
        for title, lean in _LEANS.items()
        for average in ("usual", "micro", "macro")
    ),
    *(
        _score(
            f"span_{title.lower()}",
            f"span {title}",
            partial(confusion.span_measure, lean=lean),
            needs_spans=True,
            follows_threshold=True,
        )
        for title, lean in _LEANS.items()
    ),
    Metric("log_loss", "log loss", means.log_loss, is_rate=False, needs_proba=True),
    _score("roc_auc", "ROC AUC", ranking.roc_auc, needs_proba=True, ranks=True),
    _score("average_precision", "average precision", ranking.average_precision, needs_proba=True, ranks=True),
    Metric("cost", "cost per row", means.error, is_rate=False, follows_threshold=True),
    Metric("mae", "MAE", means.absolute_error, is_rate=False),
    Metric("rmse", "RMSE", means.squared_error, is_rate=False, power=2),
    _score("r2", "R²", means.unexplained_variance, is_rate=False),
]
METRICS = {metric.name: metric for metric in _TABLE}
_ALIASES = {
    "auc": "roc_auc", "ap": "average_precision", "logloss": "log_loss", "r²": "r2", "f1_binary": "f1",
    "micro_f1": "f1_micro", "macro_f1": "f1_macro", "error_rate": "error",
}  # fmt: skip


def choose_metric(wanted: Any, task: Task, rows: Rows, costs: Any = None, encoding: str | None = None) -> Metric:
    """Return the metric for a name or a function, or the task's default. A function is tried out on `rows`."""
    if callable(wanted) and costs is None:
        return custom_metric(wanted, task, rows)
    name = key(str(wanted or (task.metrics[0] if costs is None else "cost")))
    name = task.metric_named(_ALIASES.get(name, name))
    if name not in task.metrics:
        lacks_spans = task.has_sentences and name in METRICS and METRICS[name].needs_spans
        why = ", unless its tags mark spans as B-PER and O do" * lacks_spans
        raise InputError(f'"{name}" is not a metric for {task.name}{why}. Choose from {listing(task.metrics, 20)}.')
    if (name == "cost") != (costs is not None):
        raise InputError("--metric cost and --costs FILE go together. Give both, or --costs alone.")
    if costs is None:
        return METRICS[name]
    prices = cost_matrix(costs, task.class_names, encoding)
    return replace(METRICS[name], read=partial(means.cost, prices), prices=prices)
