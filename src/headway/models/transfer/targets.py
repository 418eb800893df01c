"""What a network is asked to answer, and how its outputs are judged."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from headway.data.arrays import Floats, Integers
from headway.models.neural.examples import Examples
from headway.models.neural.network import Standardise


class Judge(Protocol):
    """A `Target`, or several side by side."""

    def known(self) -> Integers: ...
    def strata(self) -> Integers: ...
    def loss(self, outputs: Tensor, rows: Tensor) -> Tensor: ...
    def misses(self, outputs: Tensor, rows: Tensor) -> Tensor: ...


@dataclass(frozen=True)
class Target(ABC):
    """Tensors stay on the CPU. A cell whose answer is missing has the weight 0, and the others average 1."""

    values: Tensor  # (rows, cells)
    weights: Tensor  # (rows, cells)
    width: int  # of a new head's outputs
    task: ClassVar[str]

    @staticmethod
    def of_classes(codes: Integers, count: int, weights: Floats | None = None) -> Target:
        """A code of -1 is missing."""
        values, known = _known(np.where(codes < 0, np.nan, codes), weights)
        return Classes(values.long(), known, count)

    @staticmethod
    def of_labels(labels: Floats, weights: Floats | None = None) -> Target:
        """`labels` is (rows, labels) of 0, 1 and NaN."""
        values, known = _known(labels, weights)
        return Labels(values, known, values.shape[1])

    @staticmethod
    def of_values(numbers: Floats, weights: Floats | None = None) -> Target:
        values, known = _known(numbers, weights)
        shares = known.double() / known.sum(0).clamp(min=1e-30)
        centre = (shares * values).sum(0)
        spread = (shares * (values - centre) ** 2).sum(0).sqrt()
        spread = torch.where(spread > 1e-6 * centre.abs(), spread, 1)
        return Values(values, known, values.shape[1], centre.float(), spread.float())

    def __len__(self) -> int:
        return len(self.values)

    def known(self) -> Integers:
        """The rows that there is something to learn from."""
        return np.flatnonzero(self.weights.any(dim=1).numpy())

    def loss(self, outputs: Tensor, rows: Tensor) -> Tensor:
        values, weights = self.values[rows].to(outputs.device), self.weights[rows].to(outputs.device)
        return (self._losses(outputs, values) * weights).mean()

    def misses(self, outputs: Tensor, rows: Tensor) -> Tensor:
        """Each row's squared error. Unlike the log loss, it is not ruled by a few answers that were too sure."""
        return (self._squares(outputs.cpu(), self.values[rows]) * self.weights[rows]).mean(dim=1)

    def strata(self) -> Integers:
        return np.zeros(len(self), np.intp)

    def takes(self, width: int) -> bool:
        """Whether a network with so many outputs can answer this."""
        return width == self.width

    def ending(self) -> list[nn.Module]:
        """What follows a new head, to bring its outputs to the target's units."""
        return []

    @staticmethod
    @abstractmethod
    def answers(outputs: Tensor) -> Floats:
        """Return probabilities, or values."""

    @abstractmethod
    def drift(self, outputs: Tensor, before: Tensor) -> Tensor:
        """How far the outputs have moved, in the units of the loss."""

    @abstractmethod
    def _losses(self, outputs: Tensor, values: Tensor) -> Tensor: ...

    @abstractmethod
    def _squares(self, outputs: Tensor, values: Tensor) -> Tensor: ...


class Classes(Target):
    """Two classes may also have one output: the log odds of the second."""

    task = "classification"

    def strata(self) -> Integers:
        return self.values[:, 0].numpy()

    def takes(self, width: int) -> bool:
        return max(width, 2) == self.width

    @staticmethod
    def answers(outputs: Tensor) -> Floats:
        return _log_shares(outputs.detach().cpu().double()).exp().numpy()

    def drift(self, outputs: Tensor, before: Tensor) -> Tensor:
        return functional.kl_div(_log_shares(outputs), _log_shares(before), reduction="batchmean", log_target=True)

    def _losses(self, outputs: Tensor, values: Tensor) -> Tensor:
        return -_log_shares(outputs).gather(1, values)

    def _squares(self, outputs: Tensor, values: Tensor) -> Tensor:
        misses = _log_shares(outputs).exp() - functional.one_hot(values[:, 0], self.width)
        return misses.square().sum(dim=1, keepdim=True)


class Labels(Target):
    task = "multilabel"

    @staticmethod
    def answers(outputs: Tensor) -> Floats:
        return outputs.detach().cpu().double().sigmoid().numpy()

    def drift(self, outputs: Tensor, before: Tensor) -> Tensor:
        return (self._losses(outputs, before.sigmoid()) - self._losses(before, before.sigmoid())).mean()

    def _losses(self, outputs: Tensor, values: Tensor) -> Tensor:
        return functional.softplus(outputs) - outputs * values

    def _squares(self, outputs: Tensor, values: Tensor) -> Tensor:
        return 2 * (outputs.sigmoid() - values) ** 2


@dataclass(frozen=True)
class Values(Target):
    """Outputs are in the target's own units, and errors in its standard deviations."""

    centre: Tensor
    spread: Tensor
    task = "regression"

    def ending(self) -> list[nn.Module]:
        return [Standardise(-self.centre / self.spread, 1 / self.spread)]

    @staticmethod
    def answers(outputs: Tensor) -> Floats:
        return outputs.detach().cpu().double().numpy()

    def drift(self, outputs: Tensor, before: Tensor) -> Tensor:
        return self._losses(outputs, before).mean()

    def _losses(self, outputs: Tensor, values: Tensor) -> Tensor:
        return ((outputs - values) / self.spread.to(outputs.device)) ** 2 / 2

    _squares = _losses


def held_rows(target: Judge, share: float, seed: int) -> Integers:
    """Choose rows to hold out, evenly over the classes, but never the last row of one."""
    rows = target.known()
    strata = target.strata()[rows]
    if not share or len(np.unique(strata)) == len(rows):
        return rows[:0]
    examples = Examples(rows, strata[:, None].astype(float), np.ones(len(rows)), "softmax", 1)
    return examples.split(share, np.random.default_rng(seed))[1].matrix


def _known(cells: Floats, weights: Floats | None) -> tuple[Tensor, Tensor]:
    cells = np.asarray(cells, float).reshape(len(cells), -1)
    known = ~np.isnan(cells) * (1.0 if weights is None else weights[:, None])
    known = known / known[known > 0].mean() if known.any() else known
    return torch.tensor(np.nan_to_num(cells), dtype=torch.float32), torch.tensor(known, dtype=torch.float32)


def _log_shares(outputs: Tensor) -> Tensor:
    return (outputs if outputs.shape[1] > 1 else functional.pad(outputs, (1, 0))).log_softmax(dim=1)
