"""`headway.pipeline_ceilings`."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any

from headway.data.errors import InputError
from headway.data.grading import graded
from headway.data.inputs import as_units, as_weights
from headway.data.tasks.regression import Regression
from headway.diagnosis.pipelines import PipelineCeilings, rank_stages
from headway.metrics.catalogue import choose_metric
from headway.metrics.scorer import Scorer, UndefinedError


def pipeline_ceilings(
    stages: Mapping[str, tuple[Callable[[Any], Any], Any]],
    inputs: Any,
    metric: str | Callable[..., float] | None = None,
    *,
    weight: Any = None,
    groups: Any = None,
) -> PipelineCeilings:
    """Rank the stages of a pipeline by what perfecting each would gain.

    One stage after another is given its true output, and the rise in the final score is its ceiling.

    Args:
        stages: In order, `{name: (function, true_outputs)}`. Each function takes the whole output of the stage
            before it. The last stage's true outputs are the labels.
        inputs: What the first function takes.
        metric: As for `diagnose`. By default error, or RMSE if the labels or the answers have fractions.
        weight: How much each row counts.
        groups: Rows with the same value are not independent.
    """
    pairs = list(stages.values()) if isinstance(stages, Mapping) else []
    if not pairs or not all(isinstance(pair, tuple | list) and len(pair) == 2 and callable(pair[0]) for pair in pairs):
        raise InputError("Give the stages in order, as {name: (function, true_outputs)}.")
    finals = []
    for perfect, start in enumerate([inputs, *(truth for _, truth in pairs)]):
        output = deepcopy(start)  # a stage may change its input in place
        for function, _ in pairs[perfect:]:
            output = function(output)
        finals.append(output)
    task, answers = graded(pairs[-1][1], finals, True if metric in Regression().metrics else None)
    count = len(answers[0])
    weights = as_weights(weight, count)
    units = None if groups is None else as_units(groups, "groups", count)
    answers = [replace(rows, weight=weights, group=units) for rows in answers]
    try:
        return rank_stages(Scorer(task, choose_metric(metric, task, answers[0])), list(stages), answers)
    except UndefinedError as error:
        raise InputError(f"The pipeline cannot be scored: {error}.") from error
