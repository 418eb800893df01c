"""A plain multilayer network."""

import copy
import math
from collections import OrderedDict
from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from headway.data.errors import InputError

ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "relu": nn.ReLU,
    "leaky_relu": nn.LeakyReLU,
    "gelu": nn.GELU,
    "tanh": nn.Tanh,
    "logistic": nn.Sigmoid,
    "identity": nn.Identity,
}


class Standardise(nn.Module):
    """Shifts and scales each input by figures that training does not change."""

    mean: Tensor
    scale: Tensor

    def __init__(self, mean: Tensor, scale: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", mean)
        self.register_buffer("scale", scale)

    def forward(self, inputs: Tensor) -> Tensor:
        return (inputs - self.mean) / self.scale


def multilayer(
    inputs: int,
    hidden: Sequence[int],
    outputs: int | None,
    *,
    activation: str = "relu",
    dropout: float = 0.0,
    batch_norm: bool = False,
    init: str | float = "glorot",
) -> nn.Sequential:
    """Return the blocks `hidden1`, `hidden2`, ... and, unless `outputs` is None, the linear layer `output`.

    A block is a Sequential of `linear`, `norm` if asked for, `activation`, and `dropout` if asked for. The weights come
    from torch's own random numbers, so call this inside `seeded`.
    """
    widths = [int(width) for width in (inputs, *hidden)]
    blocks: OrderedDict[str, nn.Module] = OrderedDict()
    for place, (before, after) in enumerate(pairwise(widths), 1):
        parts: OrderedDict[str, nn.Module] = OrderedDict(linear=linear(before, after, init, activation))
        if batch_norm:
            parts["norm"] = nn.BatchNorm1d(after)
        parts["activation"] = ACTIVATIONS[activation]()
        if dropout:
            parts["dropout"] = nn.Dropout(dropout)
        blocks[f"hidden{place}"] = nn.Sequential(parts)
    if outputs is not None:
        blocks["output"] = linear(widths[-1], outputs, init, "identity")
    return nn.Sequential(blocks)


def linear(inputs: int, outputs: int, init: str | float = "glorot", activation: str = "identity") -> nn.Linear:
    """`init` is "glorot", "he", "lecun", "orthogonal", or the standard deviation of normal weights."""
    layer = nn.Linear(inputs, outputs)
    if init == "orthogonal":
        nn.init.orthogonal_(layer.weight, math.sqrt(2) if activation.endswith(("relu", "gelu")) else 1.0)
    elif isinstance(init, str):
        variance = {"glorot": 2 / (inputs + outputs), "he": 2 / inputs, "lecun": 1 / inputs}[init]
        nn.init.uniform_(layer.weight, -math.sqrt(3 * variance), math.sqrt(3 * variance))
    else:
        nn.init.normal_(layer.weight, std=init)
    return layer


def parts_of(module: nn.Module) -> list[nn.Module]:
    """What a Sequential applies, in order, however it is nested."""
    return [part for child in module for part in parts_of(child)] if isinstance(module, nn.Sequential) else [module]


def copied(module: nn.Module) -> nn.Module:
    """Return a copy of a user's module, in evaluation mode."""
    if any(nn.parameter.is_lazy(value) or value.is_meta for value in module.parameters()):
        raise InputError("The module's weights have no values yet. Load them, or pass a row through a lazy module.")
    # Torch refuses to copy a tensor that was worked out from weights, such as one that the older weight norm keeps.
    kept = (value for part in module.modules() for value in vars(part).values() if isinstance(value, Tensor))
    copies = {id(value): value.detach().clone() for value in kept if not value.is_leaf}
    try:
        return copy.deepcopy(module, copies).eval()
    except (RuntimeError, TypeError) as error:
        raise InputError(f"The module cannot be copied ({cause_of(error)}). Take that part out of it.") from error


def cause_of(error: Exception) -> str:
    """Torch's messages run to many lines."""
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__


def outputs_of(module: Callable[[Tensor], Tensor], inputs: Tensor, chunk: int = 4096) -> Tensor:
    """Apply a module to many rows, a chunk at a time and with no gradient."""
    with torch.no_grad():
        return torch.cat([module(rows) for rows in torch.split(inputs, chunk)])
