"""A trained multilayer network as plain arrays, which answers in NumPy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from scipy.special import expit, ndtr
lazy from torch import nn

from headway.data.arrays import Floats
from headway.data.errors import InputError
lazy from headway.models.neural.network import ACTIVATIONS, Standardise, parts_of

_CELLS = 2_000_000  # rows by units that are held at one time
_ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "relu": lambda x: np.maximum(x, 0, out=x),
    "leaky_relu": lambda x: np.maximum(x, 0.01 * x),
    "gelu": lambda x: x * ndtr(x),
    "tanh": np.tanh,
    "logistic": lambda x: expit(x),  # naming it here would load SciPy
    "identity": lambda x: x,
}


@dataclass(frozen=True)
class Layers:
    weights: list[Floats]  # each (inputs, outputs)
    biases: list[Floats]
    activations: list[str]  # after each

    def raw(self, matrix: Any) -> Floats:
        """The last layer's outputs, for a dense or a sparse matrix, as precise as the weights are."""
        step, outputs = _CELLS // max(max(weight.shape) for weight in self.weights) + 32, []
        for start in range(0, max(matrix.shape[0], 1), step):
            values = matrix[start : start + step].astype(self.weights[0].dtype, copy=False)
            for weight, bias, activation in zip(self.weights, self.biases, self.activations, strict=True):
                values = _ACTIVATIONS[activation](values @ weight + bias)
            outputs.append(values)
        return np.concatenate(outputs, dtype=float)


def layers_of(module: nn.Module, dtype: type = np.float64) -> Layers:
    """Read the parts of a `multilayer`, however they are nested. Standardising and batch norm go into the weights."""

    def array(values: Any) -> Floats:
        return values.detach().cpu().numpy().astype(float)

    names: dict[Any, str] = {kind: name for name, kind in ACTIVATIONS.items()}
    weights, biases, activations = list[Floats](), list[Floats](), list[str]()
    pending: list[Standardise] = []
    for part in parts_of(module):
        is_open = bool(activations) and activations[-1] == "identity" and not pending
        if isinstance(part, Standardise):
            pending.append(part)
        elif isinstance(part, nn.Linear):
            weight = array(part.weight).T
            bias = np.zeros(weight.shape[1]) if part.bias is None else array(part.bias)
            while pending:
                weight = weight / array((before := pending.pop()).scale).reshape(-1, 1)
                bias = bias - np.broadcast_to(array(before.mean), len(weight)) @ weight
            weights.append(weight)
            biases.append(bias)
            activations.append("identity")
        elif isinstance(part, nn.BatchNorm1d) and is_open:
            factor = array(part.weight) / np.sqrt(array(part.running_var) + part.eps)
            weights[-1] = weights[-1] * factor
            biases[-1] = (biases[-1] - array(part.running_mean)) * factor + array(part.bias)
        elif type(part) in names and is_open:
            activations[-1] = names[type(part)]
        elif not isinstance(part, nn.Dropout | nn.Identity):
            raise InputError(f"A plain multilayer network cannot have a {type(part).__name__} there.")
    for after in pending:  # such as a head that answers in its labels' own units
        if not activations or activations[-1] != "identity":
            raise InputError("A plain multilayer network cannot end by standardising an activation.")
        scale = array(after.scale)
        weights[-1], biases[-1] = weights[-1] / scale, (biases[-1] - array(after.mean)) / scale
    return Layers([np.ascontiguousarray(w, dtype) for w in weights], [b.astype(dtype) for b in biases], activations)
