"""A user's X and y as tensors, and a network's outputs in the user's terms."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import torch
from scipy.sparse import issparse
from sklearn.metrics import accuracy_score, r2_score
from torch import Tensor, nn

from headway.data.arrays import LARGEST, Array, Booleans, Floats
from headway.data.errors import InputError, listing, shorten
from headway.models.transfer.anatomy import flat
from headway.models.transfer.lessons import ByRows
from headway.models.transfer.rows import as_array
from headway.models.transfer.targets import Classes, Labels, Target, Values

TASKS: dict[str, type[Target]] = {kind.task: kind for kind in (Classes, Labels, Values)}
_HANDFUL, _FEW_CLASSES = 5, 20


def feeder(X: Any, module: nn.Module) -> ByRows:
    """Return batches of X where the module is. Whole numbers stay whole only for a module that looks them up."""
    first = next(module.parameters())
    looks_up = X.dtype.kind in "iu" and any(
        isinstance(part, nn.Embedding | nn.EmbeddingBag) for part in module.modules()
    )
    device, kind = first.device, torch.int64 if looks_up else first.dtype

    def batch(rows: Tensor) -> Tensor:
        cells = X[rows.numpy()]
        return torch.from_numpy(cells.toarray() if issparse(cells) else cells).to(device, kind)

    return batch


def through(module: nn.Module, X: Any) -> ByRows:
    feed = feeder(X, module)
    return lambda rows: flat(module(feed(rows)), len(rows))


def sample(X: Any, module: nn.Module) -> Tensor:
    """A few rows to try the module on."""
    return feeder(X, module)(torch.arange(min(X.shape[0], 2)))


@dataclass(frozen=True)
class Reading:
    """What the outputs for one task mean."""

    task: str
    classes: Array | None  # None unless the task is classification
    shape: tuple[int, ...]  # of one row's answer

    @staticmethod
    def of(y: Any, task: str = "auto", name: str = "y") -> Reading:
        cells, known = cells_of(y, name)
        if not known.any():
            raise InputError(f"{name} has no answers: every one is missing.")
        present = _plain(cells[known], name)
        task = _task_of(cells, present, name) if task == "auto" else task
        if task != Classes.task:
            return Reading(task, None, cells.shape[1:])
        if cells.ndim > 1:
            raise InputError(f"{name} has several columns, so it cannot hold classes. Use MultiTaskNetwork.")
        if len(classes := np.unique(present)) < 2:
            raise InputError(f"{name} has only 1 class, {shorten(classes[0])}. At least two classes are needed.")
        return Reading(task, classes, ())

    def target(self, y: Any, weights: Floats, name: str = "y") -> Target:
        numbers = self.numbers(y, name)
        if len(numbers) != len(weights):
            raise InputError(
                f"X and {name} have inconsistent numbers of samples: {len(weights):,} and {len(numbers):,}."
            )
        if self.classes is not None:
            return Target.of_classes(np.nan_to_num(numbers, nan=-1).astype(int), len(self.classes), weights)
        return (Target.of_labels if self.task == Labels.task else Target.of_values)(numbers, weights)

    def numbers(self, y: Any, name: str = "y") -> Floats:
        """Return the values, or the classes' places, with NaN where they are missing."""
        cells, known = cells_of(y, name)
        if cells.shape[1:] != self.shape:
            raise InputError(f"Each row of {name} has the shape {cells.shape[1:]}, where {self.shape} is needed.")
        numbers, present = np.full(cells.shape, np.nan), _plain(cells[known], name)
        if self.classes is not None:
            places = {label: place for place, label in enumerate(self.classes.tolist())}
            if strange := set(present.tolist()) - places.keys():
                raise InputError(
                    f"{name} has the class {shorten(repr(min(strange)))}, but the network's are {listing(places)}."
                )
            numbers[known] = [places[label] for label in present.tolist()]
        elif present.dtype.kind not in "biuf" or (abs(present.astype(float)) > LARGEST).any():
            raise InputError(f"{name} must hold numbers within {LARGEST:g} for the task {self.task!r}.")
        elif self.task == Labels.task and not np.isin(present, (0, 1)).all():
            raise InputError(f"{name} must hold only 0 and 1 for the task {self.task!r}.")
        else:
            numbers[known] = present
        return numbers

    def proba(self, outputs: Tensor) -> Floats:
        return TASKS[self.task].answers(outputs)

    def predictions(self, outputs: Tensor) -> Array:
        answers = TASKS[self.task].answers(outputs)
        if self.classes is not None:
            return self.classes[answers.argmax(axis=1)]
        return ((answers > 0.5).astype(int) if self.task == Labels.task else answers).reshape(-1, *self.shape)

    def score(self, outputs: Tensor, y: Any, weights: Floats, name: str = "y") -> float:
        """Accuracy over the answers that are known; for values, R² averaged over the columns."""
        cells, known = cells_of(y, name)
        if len(cells) != len(outputs):
            raise InputError(f"X and {name} have inconsistent numbers of samples: {len(outputs):,} and {len(cells):,}.")
        measure = r2_score if self.task == Values.task else accuracy_score
        columns = (each.reshape(len(cells), -1).T for each in (cells, self.predictions(outputs), known))
        scores = [
            measure(_plain(truth[rows], name), guess[rows], sample_weight=weights[rows])
            for truth, guess, rows in zip(*columns, strict=True)
            if rows.any()
        ]
        return float(np.mean(scores)) if scores else np.nan


def cells_of(y: Any, name: str = "y") -> tuple[Array, Booleans]:
    """Return the answers, and which of them are not None or NaN."""
    if y is None:
        raise InputError(f"This estimator requires {name} to be passed, but the target {name} is None.")
    # NumPy would turn a NaN among strings into the class "nan".
    cells = np.array(y, object) if isinstance(y, list | tuple) else np.asarray(as_array(y))
    cells = cells[:, 0] if cells.shape[1:] == (1,) else cells
    if cells.ndim not in (1, 2) or not cells.size:
        raise InputError(f"{name} must be a column or a table of answers, not of the shape {cells.shape}.")
    if cells.dtype != object:
        return cells, cells == cells
    # A missing cell is None, or is not plainly equal to itself: NaN, and the NA of pandas.
    return cells, np.reshape([cell is not None and _is_true(cell == cell) for cell in cells.flat], cells.shape)


def joined(y: Any, more: Any) -> Array:
    return np.concatenate([cells_of(each)[0].astype(object) for each in (y, more)])


def _plain(present: Array, name: str) -> Array:
    """Give objects the type that they all have."""
    if present.dtype != object:
        return present
    if not any(all(isinstance(cell, kind) for cell in present) for kind in (str, Real | np.bool_)):
        raise InputError(f"{name} mixes kinds of answers. Make them all text, or all numbers.")
    return np.array(present.tolist())


def _task_of(cells: Array, present: Array, name: str) -> str:
    if present.dtype.kind not in "biuf":
        return Classes.task
    if cells.ndim == 2:
        return Labels.task if np.isin(present, (0, 1)).all() else Values.task
    distinct = np.unique(present).astype(float)
    if (distinct != np.round(distinct)).any() or not np.isfinite(distinct).all():
        return Values.task
    span, is_repeated = distinct[-1] - distinct[0], len(distinct) <= len(present) / 2
    is_numbered = distinct[0] in (0, 1) and span == len(distinct) - 1
    are_few = len(distinct) <= _FEW_CLASSES and (is_repeated or span < 100)
    are_scattered = not is_repeated and len(distinct) > _HANDFUL and span >= 2 * len(distinct)  # as a few ages are
    if is_numbered or (are_few and not are_scattered):
        return Classes.task
    if is_repeated or are_few:
        raise InputError(
            f"{name} holds {len(distinct):,} different whole numbers, which may be classes or amounts. "
            "Say that the task is 'classification' or 'regression'."
        )
    return Values.task


def _is_true(outcome: Any) -> bool:
    return outcome is True or outcome is np.True_
