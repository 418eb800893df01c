"""Human level on the ladder: general data and target data, side by side."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from headway.data.annotations import Annotations
from headway.data.classes import find_class
from headway.data.errors import InputError, listing
from headway.data.header import key
from headway.data.numbers import as_text
from headway.data.predictions import Predictions
from headway.data.splits import split_named
from headway.data.streaming.chunks import Stream
from headway.diagnosis.case import Case
from headway.diagnosis.humans.level import FEWEST, HumanLevel, Level, Panel
from headway.diagnosis.result import Rung
from headway.diagnosis.runs.results import rung_of
from headway.metrics.estimate import Estimate
from headway.metrics.metric import Metric
from headway.metrics.scorer import Scorer, UndefinedError

_GENERAL = ("train", "train_dev")


@dataclass(frozen=True)
class Humans:
    """Human scores, as values of the metric. `target` is None unless it is known to differ."""

    general: Estimate | None = None
    target: Estimate | None = None
    measured: HumanLevel | None = None
    cells: tuple[Level | None, Level | None] = (None, None)  # as measured on general and on target items


def from_annotations(
    votes: Annotations, predictions: Predictions, metric: Metric, stream: Stream | None = None
) -> Humans:
    """With a `stream`, the predictions are a sample of it."""
    task = predictions.task
    if not task.class_names or metric.needs_proba:
        raise InputError(
            "--annotations needs classification, and a metric of answers such as error or f1. Use --human."
        )
    if metric.needs_spans:
        raise InputError(
            "--annotations holds votes on single tokens, which make no spans. Use --human, or --metric error."
        )
    codes = [find_class(name, task.class_names) for name in votes.classes]
    if unknown := [name for name, code in zip(votes.classes, codes, strict=True) if code is None]:
        raise InputError(
            f"The annotations use {listing(unknown)}, but the classes are {listing(task.class_names, 8)}. "
            "Write both with the same names, and leave a skipped label empty."
        )
    panel = Panel.of(votes, Scorer(task, metric), np.array(codes))
    measured, side = panel.summed_up(), _sides(votes, predictions, stream)
    general, target = (panel.level(side == name) for name in ("general", "target"))
    if general and target and (_estimate(general) - _estimate(target)).excludes_zero():
        return Humans(_estimate(general), _estimate(target), measured, (general, target))
    return Humans(_estimate(measured.floor) if measured.floor else None, None, measured, (general, target))


def _estimate(level: Level) -> Estimate:
    return Estimate(level.value, level.low, level.high)


def _sides(votes: Annotations, predictions: Predictions, stream: Stream | None) -> np.ndarray:
    """Place each item by its source if that is telling, else by the split of the row with its id."""
    side = np.full(len(votes.ids), "", dtype=object)
    if predictions.places is not None and "id" in predictions.places:
        found = stream.splits_of(votes.ids) if stream else {}
        for split, rows in predictions.splits.items():
            assert rows.origin is not None
            here = as_text(votes.ids).is_in(predictions.places["id"].gather(rows.origin).implode()).to_numpy()
            here = here | found.get(split, False)
            name = "general" if split in _GENERAL else "target"
            side[here] = np.where(np.isin(side[here], ["", name]), name, "both")
    if votes.source is not None:
        targets = _target_sources(predictions)
        for source in votes.source.drop_nulls().unique():
            named = split_named(source)
            if key(source) in ("general", "target") or named or targets:
                is_target = key(source) == "target" or source in targets or named not in (None, *_GENERAL)
                side[votes.source.eq_missing(source).to_numpy()] = "target" if is_target else "general"
    return side


def _source_column(predictions: Predictions) -> str | None:
    return next((name for name in predictions.roles["feature"] if key(name) == "source"), None)


def _target_sources(predictions: Predictions) -> list[str]:
    """The values that dev has in a column called `source`, if train has others too."""
    column, splits = _source_column(predictions), predictions.splits
    if column is None or "dev" not in splits or "train" not in splits:
        return []
    dev, train = (as_text(splits[split].features[column]).drop_nulls().unique() for split in ("dev", "train"))
    return [] if train.is_in(dev.implode()).all() else dev.to_list()


def two_by_three(case: Case, predictions: Predictions, humans: Humans) -> dict[str, dict[str, Rung | None]]:
    """People, rows trained on and rows not trained on, for general data and for target data."""
    if humans.general is None and humans.target is None:
        return {}
    metric = case.scorer.metric

    def cell(split: str, chosen: pl.Series | None = None) -> Rung | None:
        if split not in case.splits or (chosen is not None and chosen.sum() < FEWEST):
            return None
        if chosen is None:
            return Rung.of(metric.from_loss(case.losses[split]), n=case.size(split))
        rows = case.splits[split].take(chosen.to_numpy())
        try:
            return rung_of(case.scorer, rows)
        except UndefinedError:
            return None

    def person(level: Level | None, given: Estimate | None) -> Rung | None:
        return Rung.of(_estimate(level), level.n) if level else Rung.of(given) if given else None

    trained = [cell("train"), None]
    if "train" in case.splits and (targets := _target_sources(predictions)) and (column := _source_column(predictions)):
        is_target = as_text(case.splits["train"].features[column]).is_in(targets).fill_null(False)
        trained = [cell("train", ~is_target), cell("train", is_target)]
    return {
        "general": {
            "human": person(humans.cells[0], None if humans.cells[1] else humans.general),
            "trained_on": trained[0],
            "not_trained_on": cell("train_dev"),
        },
        "target": {
            "human": person(humans.cells[1], humans.target),
            "trained_on": trained[1],
            "not_trained_on": cell("dev"),
        },
    }
