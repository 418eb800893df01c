"""What a source's outputs mean, where they are kept."""

from typing import Any

import numpy as np
import torch
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from torch import nn
lazy from scipy.optimize import linear_sum_assignment

from headway.data.errors import InputError, listing
from headway.models.neural.network import outputs_of
from headway.models.transfer.anatomy import flat, network_of, tried
from headway.models.transfer.estimator import OneTask
from headway.models.transfer.lessons import CHUNK
from headway.models.transfer.reading import Reading, cells_of, sample, through
from headway.models.transfer.targets import Classes, Labels, Values

_MOST_ROWS = 2000  # on which the order of the classes is checked


def reading_of(source: Any) -> Reading | None:
    """What a fitted estimator's outputs mean. A bare module does not say."""
    if isinstance(source, OneTask):
        return source.reading_
    if isinstance(source, BaseEstimator) and is_regressor(source):
        return Reading(Values.task, None, (source.n_outputs_,) if source.n_outputs_ > 1 else ())
    if not (isinstance(source, BaseEstimator) and is_classifier(source)):
        return None
    if getattr(source, "multilabel_", False):
        return Reading(Labels.task, None, source.classes_.shape)
    return Reading("classification", source.classes_, ())


def kept_reading(source: Any, X: Any, y: Any, task: str) -> Reading:
    """How to read y for outputs that are kept. A bare module's classes are its outputs' places, if y fits those."""
    if (reading := reading_of(source)) is not None:
        return reading
    module, (cells, known) = network_of(source), cells_of(y)
    places = np.arange(max(flat(tried(module, sample(X, module))).shape[1], 2))
    if task in ("auto", "classification") and cells.ndim == 1 and set(cells[known].tolist()) <= set(places.tolist()):
        return Reading("classification", places, ())
    reading = Reading.of(y, task)
    if reading.classes is not None and len(reading.classes) == len(places) and len(cells) == X.shape[0]:
        _check_order(module, X, y, reading)
    return reading


def _check_order(module: nn.Module, X: Any, y: Any, reading: Reading) -> None:
    """Classes go to the outputs in sorted order. Refuse that where the module's own answers clearly show another."""
    assert reading.classes is not None
    numbers, count = reading.numbers(y), len(reading.classes)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(numbers)))[:_MOST_ROWS]
    answers = Classes.answers(outputs_of(through(module, X), torch.from_numpy(rows), CHUNK)).argmax(axis=1)
    truth, met = numbers[rows].astype(int), np.zeros((count, count))
    np.add.at(met, (answers, truth), 1)
    order = linear_sum_assignment(met + np.eye(count) / (count + 1), maximize=True)[1]  # ties keep the sorted order
    is_right, would_be = answers == truth, order[answers] == truth
    won, lost = np.count_nonzero(would_be & ~is_right), np.count_nonzero(is_right & ~would_be)
    if would_be.mean() > 0.5 and won > 4 * lost and won - lost > 3 * np.sqrt(won + lost):
        raise InputError(
            f"The module's outputs seem to stand for {listing(reading.classes[order].tolist(), 12)}, in that order: it "
            f"then gets {would_be.mean():.0%} of these rows right, against {is_right.mean():.0%} in sorted order. "
            "Give y as the places of the outputs, from 0, or use FineTuner for new outputs."
        )
