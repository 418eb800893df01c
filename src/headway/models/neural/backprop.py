"""The gradient of a `multilayer` network, worked out directly.

Autograd takes longer over a small network than the arithmetic does, and would tie a large one to torch's usual matrix
product. Each step here returns its output, and the way back: from the slope in its output to that in its input.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import torch
from torch import Tensor, nn

from headway.models.neural.network import Standardise, parts_of
from headway.models.neural.onednn import product

Back = Callable[[Tensor], Tensor]
Step = Callable[[Tensor], tuple[Tensor, Back]]
_aten = torch.ops.aten


class Backprop:
    """For a module in training mode, all of which is trained. Unless it `is_lowest`, others need its input's slope."""

    def __init__(self, module: nn.Module, is_lowest: bool = True) -> None:
        parts = parts_of(module)
        first = next((part for part in parts if is_lowest and not isinstance(part, Standardise)), None)
        self._steps = [_step(part, part is first) for part in parts]
        self._ways_back: list[Back] = []

    def forward(self, values: Tensor) -> Tensor:
        self._ways_back.clear()
        for step in self._steps:
            values, back = step(values)
            self._ways_back.append(back)
        return values

    def backward(self, slope: Tensor) -> Tensor:
        """Set every parameter's `.grad`, from the slope of the loss in the latest outputs, and pass the slope on."""
        while self._ways_back:
            slope = self._ways_back.pop()(slope)
        return slope


def flushed(slope: Tensor) -> Tensor:
    """Make 0 of the slopes that would lead to denormal numbers, which are slow."""
    return torch.hardshrink(slope, 1e-20)


def _step(part: nn.Module, is_first: bool) -> Step:
    if isinstance(part, Standardise):  # before any weights, so that nothing goes back through it
        return lambda inputs: (part(inputs), lambda slope: slope)
    if isinstance(part, nn.Linear):
        return _linear(part, is_first)
    if isinstance(part, nn.BatchNorm1d):
        return partial(_batch_norm, part)
    if isinstance(part, nn.Dropout):
        return _dropout(part.p)
    return partial(_activation, *_ACTIVATIONS[type(part)])


def _linear(part: nn.Linear, is_first: bool) -> Step:
    own_weight, own_bias = part.weight, part.bias
    weight, bias = own_weight.detach(), own_bias.detach()
    turned = weight.t()

    def step(inputs: Tensor) -> tuple[Tensor, Back]:
        def back(slope: Tensor) -> Tensor:
            own_weight.grad, own_bias.grad = product(slope.t(), inputs.t()), slope.sum(0)
            return slope if is_first else product(slope, turned)

        return product(inputs, weight, bias), back

    return step


def _batch_norm(part: nn.BatchNorm1d, inputs: Tensor) -> tuple[Tensor, Back]:
    weight, running = part.weight.detach(), (part.running_mean, part.running_var)
    assert part.num_batches_tracked is not None and part.momentum is not None
    # A plain average at first, so that a short fit does not answer by the figures that the layer was made with.
    share = max(part.momentum, 1 / int(part.num_batches_tracked.add_(1)))
    outputs, *statistics = torch.native_batch_norm(inputs, weight, part.bias.detach(), *running, True, share, part.eps)

    def back(slope: Tensor) -> Tensor:
        slope, part.weight.grad, part.bias.grad = _aten.native_batch_norm_backward.default(
            slope, inputs, weight, *running, *statistics, True, part.eps, [True] * 3
        )
        return slope

    return outputs, back


def _dropout(share: float) -> Step:
    """One random number decides four units, since drawing one for each would take as long as the layer does."""
    dropped = min(round(share * 2**16), 2**16 - 1)

    @lru_cache(maxsize=2)  # an epoch's batches have two sizes
    def room(shape: torch.Size, device: torch.device, dtype: torch.dtype) -> tuple[Tensor, Tensor, Tensor]:
        bits = torch.empty(-(-shape.numel() // 4), dtype=torch.int64, device=device)
        return bits, bits.view(torch.int16)[: shape.numel()].view(shape), torch.empty(shape, dtype=dtype, device=device)

    def step(inputs: Tensor) -> tuple[Tensor, Back]:
        bits, draws, kept = room(inputs.shape, inputs.device, inputs.dtype)
        bits.random_(-(2**63), None)
        kept.copy_(draws).ge_(dropped - 2**15).mul_(1 / (1 - dropped / 2**16))
        return inputs * kept, kept.mul

    return step


def _activation(forward: Back, backward: Callable[..., Tensor], inputs: Tensor) -> tuple[Tensor, Back]:
    outputs = forward(inputs)
    return outputs, lambda slope: backward(slope, inputs, outputs)


_ACTIVATIONS: dict[type, tuple[Back, Any]] = {
    nn.ReLU: (torch.relu_, lambda slope, x, y: _aten.threshold_backward.default(slope, y, 0)),
    nn.LeakyReLU: (nn.functional.leaky_relu, lambda slope, x, y: _aten.leaky_relu_backward(slope, x, 0.01, False)),
    nn.GELU: (nn.functional.gelu, lambda slope, x, y: _aten.gelu_backward.default(slope, x)),
    nn.Tanh: (torch.tanh, lambda slope, x, y: _aten.tanh_backward.default(slope, y)),
    nn.Sigmoid: (torch.sigmoid, lambda slope, x, y: _aten.sigmoid_backward.default(slope, y)),
    nn.Identity: (lambda x: x, lambda slope, x, y: slope),
}
