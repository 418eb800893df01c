"""A transformer that runs on tokens laid end to end, so that none of its work goes on padding."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import torch
from torch import Tensor, nn
from torch.nn import functional

from headway.systems.senses.networks.network import Dense, Network, pooled


class Norm(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor, epsilon: float) -> None:
        super().__init__()
        self.weight, self.bias, self.epsilon = nn.Parameter(weight), nn.Parameter(bias), epsilon

    def forward(self, x: Tensor) -> Tensor:
        return functional.layer_norm(x, self.weight.shape, self.weight, self.bias, self.epsilon)


def runs(tokens: Tensor, lengths: Sequence[int]) -> Iterator[Tensor]:
    """Yield (pieces, length, width) for each run of pieces of one length."""
    shapes = [(len(list(same)), length) for length, same in groupby(lengths)]
    for part, shape in zip(torch.split(tokens, [count * length for count, length in shapes]), shapes, strict=True):
        yield torch.unflatten(part, 0, shape)


def _attention(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None) -> Tensor:
    if not (queries.is_cpu and queries.dtype == torch.bfloat16):
        return functional.scaled_dot_product_attention(queries, keys, values, bias)
    # On a CPU, the fused kernel is slower in bfloat16 than in float32, and plain products are twice as fast.
    scores = (queries * queries.shape[-1] ** -0.5) @ keys.mT
    return (scores if bias is None else scores + bias).softmax(-1) @ values


class Layer(nn.Module):
    """The stream of tokens stays in float32, whatever the precision of the products."""

    def __init__(self, denses: Sequence[Dense], norms: Sequence[Norm], heads: int, norm_first: bool) -> None:
        super().__init__()
        self.ask, self.mix, self.widen, self.narrow = denses  # `ask` gives queries, keys and values
        self.first_norm, self.second_norm = norms
        self.heads, self.norm_first = heads, norm_first

    def forward(self, x: Tensor, lengths: Sequence[int], bias: Tensor | None, first_only: bool = False) -> Tensor:
        """(tokens, width) again; or (pieces, width), where only the first token of each will be read."""
        attended = self._attend(self.first_norm(x) if self.norm_first else x, lengths, bias, 1 if first_only else None)
        if first_only:
            x = torch.cat([run[:, 0] for run in runs(x, lengths)])
        if self.norm_first:
            x = self.mix.onto(x, attended)
            return self.narrow.onto(x, self.widen.gelu(self.second_norm(x)))
        x = self.first_norm(self.mix.onto(x, attended))
        return self.second_norm(self.narrow.onto(x, self.widen.gelu(x)))

    def _attend(self, x: Tensor, lengths: Sequence[int], bias: Tensor | None, asking: int | None) -> Tensor:
        parts = []
        for run in runs(self.ask(x), lengths):
            queries, keys, values = torch.unflatten(run, 2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
            queries = queries[:, :, :asking]  # (pieces, heads, tokens, -1)
            mask = None if bias is None else bias[None, :, : queries.shape[2], : keys.shape[2]]
            attended = _attention(queries, keys, values, mask)
            parts.append(attended.transpose(1, 2).reshape(-1, x.shape[1]))
        return parts[0] if len(parts) == 1 else torch.cat(parts)


class Packed(Network):
    """A family adds the stem, which turns pieces into tokens."""

    pooling: str
    read = slice(None)  # the tokens that are pooled
    last_norm: nn.Module
    bias: Tensor | None  # (heads, tokens, tokens), added to the attention of every layer

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("bias", None)

    def stem(self, pieces: Sequence[Tensor]) -> tuple[Tensor, list[int]]:
        raise NotImplementedError

    def below(self, pieces: Sequence[Tensor], layer: int) -> list[Tensor]:
        x, lengths = self.stem(pieces)
        for index in range(layer):
            x = self.layers[index](x, lengths, self.bias)
        return list(torch.split(x, lengths))

    def above(self, states: Sequence[Tensor], layer: int, depths: Sequence[int]) -> list[Tensor]:
        x, lengths, found = torch.cat(list(states)), [len(state) for state in states], {}
        for depth in range(layer, max(depths) + 1):
            if depth > layer:
                first_only = depth == max(depths) and self.pooling == "first"
                x = self.layers[depth - 1](x, lengths, self.bias, first_only)
                lengths = [1] * len(lengths) if first_only else lengths
            if depth in depths:
                normed = (self.last_norm(run[:, self.read]) for run in runs(x, lengths))
                found[depth] = torch.cat([pooled(run, self.pooling) for run in normed])
        return [found[depth] for depth in depths]
