"""Scoring the rungs, and settling how large a cost must be to matter."""

from collections.abc import Callable
from dataclasses import replace

from headway.data.errors import InputError
from headway.data.predictions import Predictions
from headway.data.splits import main_split, split_title
from headway.diagnosis.case import Case, Report, noting, skipping
from headway.diagnosis.humans.ladder import Humans
from headway.metrics.metric import Metric
from headway.metrics.scorer import Scorer, UndefinedError
lazy from headway.diagnosis.census.census import Census


def open_case(
    predictions: Predictions, metric: Metric, humans: Humans,
    min_cost: float | None, progress: Callable[[str], None], census: Census | None = None,
) -> tuple[Case, Report]:  # fmt: skip
    progress("Scoring the rungs")
    scorer, main = Scorer(predictions.task, metric), main_split(predictions.splits)
    losses, report = {}, noting(*census.notes if census else ())
    for split, rows in predictions.splits.items():
        try:
            losses[split] = (census and census.losses.get(split)) or scorer.loss(rows)
        except UndefinedError as error:
            if split == main:
                raise InputError(
                    f"The {split_title(split)} rows cannot be scored: {error}. Choose another --metric."
                ) from error
            report += skipping(split, f"The {split_title(split)} rows were left out: {error}.")
    min_cost = losses[main].value / 20 if min_cost is None else min_cost
    no_skill = scorer.value_or_best(predictions.task.constant(predictions.splits[main].head(20_000)))
    large = max(0.4 * losses[main].value, 0.03 * no_skill, min_cost)
    general, target = (value and metric.to_loss(value) for value in (humans.general, humans.target))
    given, train = predictions.splits, predictions.splits.get("train")
    splits = {  # under S-fold validation, dev's rows are train's
        split: replace(
            given[split], features=predictions.task.traits(given[split], given[split] if predictions.folded else train)
        )
        for split in losses
    }
    return Case(scorer, splits, losses, general, target, min_cost, large, progress, census=census), report
