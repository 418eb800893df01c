"""Matrix products in float32 by oneDNN, without autograd.

MKL, behind PyTorch's usual product, leaves AVX-512 unused on AMD's processors. oneDNN is then twice as fast.
"""

import torch
from torch import Tensor, nn

HAS_ONEDNN = torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
_LEAST_WORK, _LEAST_SIDE = 1_500_000, 32  # of a product that repays the cost of calling oneDNN


def product(rows: Tensor, columns: Tensor, bias: Tensor | None = None) -> Tensor:
    """`rows @ columns.T + bias`, by whichever way is quicker."""
    (height, depth), width = rows.shape, columns.shape[0]
    is_large = height * depth * width >= _LEAST_WORK and min(height, depth, width) >= _LEAST_SIDE
    if is_large and HAS_ONEDNN and rows.is_cpu:
        return torch.ops.mkldnn._linear_pointwise.default(rows, columns, bias, "none", [], "")
    return nn.functional.linear(rows, columns, bias)


class Fixed(nn.Module):
    """A linear layer whose weights are laid out once for batches of about so many rows, and not at each use."""

    def __init__(self, weight: Tensor, bias: Tensor, rows: int) -> None:
        super().__init__()
        self._weight, self._bias = torch.ops.mkldnn._reorder_linear_weight(weight.detach(), rows), bias.detach()

    def forward(self, rows: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise.default(rows, self._weight, self._bias, "none", [], "")

    def gelu(self, rows: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise.default(rows, self._weight, self._bias, "gelu", [], "none")

    def onto(self, stream: Tensor, rows: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise.binary(rows, stream, self._weight, self._bias, "add")
