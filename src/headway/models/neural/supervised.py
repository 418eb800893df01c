"""Training a multilayer perceptron on labelled rows."""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from headway.data.arrays import Floats
from headway.models.neural.backprop import Backprop, flushed
from headway.models.neural.design import Design, hidden_widths, plan_of
from headway.models.neural.examples import Examples, input_scaling, row_chunks
from headway.models.neural.faults import Training, examine
from headway.models.neural.loop import seeded, train
from headway.models.neural.network import Standardise, multilayer


def new_network(design: Design, inputs: int, outputs: int, seed: int) -> nn.Sequential:
    """A `multilayer`, after the layer `normalise` if the design has one. `adapt` fits that to the data."""
    with seeded(seed):
        network = multilayer(
            inputs, hidden_widths(design, inputs, outputs), outputs,
            activation=design.activation, dropout=design.dropout, batch_norm=design.batch_norm, init=design.init,
        )  # fmt: skip
    first = [("normalise", Standardise(torch.zeros(inputs), torch.ones(inputs)))] if design.normalise else []
    return nn.Sequential(OrderedDict([*first, *network.named_children()])).float()


def adapt(network: nn.Sequential, examples: Examples) -> None:
    """Fit the layer `normalise`. A column that never varies teaches nothing, so its weights start and stay at 0."""
    if isinstance(first := network[0], Standardise):
        is_idle = np.ptp(examples.matrix, axis=0) == 0 if examples.is_dense else abs(examples.matrix).sum(axis=0) == 0
        next(network.parameters()).data[:, torch.from_numpy(np.ravel(is_idle))] = 0
        first.mean, first.scale = map(torch.from_numpy, input_scaling(examples.matrix, examples.weight))


def fit_network(
    network: nn.Sequential, design: Design, examples: Examples, held: Examples | None, *, seed: int,
    device: torch.device, is_new: bool, tell: Callable[[int, float], None] = lambda epoch, loss: None,
) -> Training:  # fmt: skip
    """Train in place, and leave the network on the CPU. It stops early by `held`, if that is given."""
    plan = plan_of(design, len(examples), float(examples.weight.mean()), seed)
    centre: Floats = np.zeros(1)
    spread: Floats = np.ones(1)
    if examples.loss == "squared":
        centre, spread = examples.target_moments()
        spread = np.where(spread > 1e-12 * abs(centre), spread, 1)
        examples, held = _rescaled(examples, centre, spread), held and _rescaled(held, centre, spread)
    first = network[0] if isinstance(network[0], Standardise) else None
    rows, judged = _Table(examples, first, device), held and _Table(held, first, device)
    with _in_standard_units(network.get_submodule("output"), centre, spread, is_new):
        body = nn.Sequential(OrderedDict(list(network.named_children())[first is not None :])).to(device)
        backprop = Backprop(body)

        def batch_loss(batch: Tensor, progress: float) -> Tensor:
            loss, slope = rows.loss(backprop.forward, batch)
            backprop.backward(slope)
            return loss

        held_out = partial(judged.mean_loss, body) if judged else None
        history = train(body, len(examples), batch_loss, plan, held_out=held_out, tell=tell)
        network.cpu().eval()
    return examine(history, design, examples)


def _rescaled(examples: Examples, centre: Floats, spread: Floats) -> Examples:
    return replace(examples, targets=(examples.targets - centre) / spread)


@contextmanager
def _in_standard_units(output: nn.Module, centre: Floats, spread: Floats, is_new: bool) -> Iterator[None]:
    """Outside, the last layer answers in the targets' own units."""
    assert isinstance(output, nn.Linear)
    shift, scale = torch.from_numpy(centre).float(), torch.from_numpy(spread).float()
    if not is_new:
        output.weight.data.div_(scale[:, None])
        output.bias.data.sub_(shift).div_(scale)
    yield
    output.weight.data.mul_(scale[:, None])
    output.bias.data.mul_(scale).add_(shift)


def scaled_feeder(matrix: Any, first: Standardise | None, device: torch.device) -> Callable[[Tensor], Tensor]:
    """Return batches that `first` has been applied to, in float32.

    Dense rows are scaled once, and kept on the device. Sparse ones stay put, and are filled out by the batch.
    """
    mean, scale = (
        (0, np.ones(1, np.float32)) if first is None else (first.mean.cpu().numpy(), first.scale.cpu().numpy())
    )

    def filled_out(batch: Tensor) -> Tensor:
        rows = matrix[batch.cpu().numpy()].astype(np.float32).toarray()
        return torch.from_numpy(rows if first is None else (rows - mean) / scale).to(device)

    if not isinstance(matrix, np.ndarray):
        return filled_out
    cells = np.empty(matrix.shape, np.float32)
    for rows in row_chunks(matrix):
        cells[rows] = (matrix[rows] - mean) / scale
    inputs = torch.from_numpy(cells).to(device)
    return lambda batch: inputs.index_select(0, batch.to(device))


class _Table:
    """Examples as a network on the device takes them."""

    def __init__(self, examples: Examples, first: Standardise | None, device: torch.device) -> None:
        self._device, self._chunks, self._loss = device, row_chunks(examples.matrix), _LOSSES[examples.loss]
        self._inputs = scaled_feeder(examples.matrix, first, device)
        kind = torch.int64 if examples.loss == "softmax" else torch.float32
        weights = examples.cell_weights / examples.weight.mean()
        self._targets = torch.from_numpy(np.nan_to_num(examples.targets)).to(device, kind)
        self._weights = torch.from_numpy(weights).to(device, torch.float32)

    def loss(self, forward: Callable[[Tensor], Tensor], batch: Tensor) -> tuple[Tensor, Tensor]:
        """Return the mean loss of these rows, and its slope in the network's outputs."""
        batch = batch.to(self._device)
        losses, slope = self._loss(forward(self._inputs(batch)), self._targets.index_select(0, batch))
        weights = self._weights.index_select(0, batch).div_(len(batch))
        return losses.mul_(weights).sum(), flushed(slope.mul_(weights))

    def mean_loss(self, body: nn.Module) -> float:
        batches = torch.split(torch.arange(len(self._weights)), min(self._chunks[0].stop, 4096))
        return sum(float(self.loss(body, rows)[0]) * len(rows) for rows in batches) / len(self._weights)


def _softmax(outputs: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
    logs = outputs.log_softmax(1)
    own = logs.gather(1, classes)
    return -own, logs.exp_().scatter_(1, classes, own.expm1())


def _logistic(outputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    return nn.functional.softplus(outputs).sub_(outputs * targets), outputs.sigmoid().sub_(targets)


def _squared(outputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    misses = outputs - targets
    return misses.square().div_(2), misses


_LOSSES = {"softmax": _softmax, "logistic": _logistic, "squared": _squared}
