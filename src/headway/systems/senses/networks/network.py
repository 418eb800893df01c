"""What every backbone offers: a stack of layers that can be run from any of them, and read at a few depths."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from headway.data.arrays import Array, Floats, offsets
from headway.models.neural.onednn import HAS_ONEDNN, Fixed
from headway.systems.senses.networks.readers import Reader


class Dense(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(weight.flatten(1)), nn.Parameter(bias)

    def forward(self, x: Tensor) -> Tensor:  # (tokens, width)
        if not (HAS_ONEDNN and x.is_cpu and not torch.is_autocast_enabled("cpu")):
            return nn.functional.linear(x, self.weight, self.bias)
        # With autograd, only a convolution reaches oneDNN in float32. On one thread it must also have a stride, which
        # skips nothing in a picture that is one row high.
        row = x[None, None].permute(0, 3, 1, 2)  # (1, width, 1, tokens), channels last
        return nn.functional.conv2d(row, self.weight[:, :, None, None], self.bias, (2, 1))[0, :, 0].T

    def gelu(self, x: Tensor) -> Tensor:
        """In place: fresh memory for the widest tensor costs more than the arithmetic."""
        return torch.ops.aten.gelu_(self(x))

    def onto(self, stream: Tensor, x: Tensor) -> Tensor:
        return stream + self(x)


class Network(nn.Module):
    reader: Reader
    layers: nn.ModuleList
    depths: Sequence[int]  # how many layers lie below each embedding, the best default first
    widths: Sequence[int]  # of each embedding
    budget: int  # the total length of the pieces that go through together
    may_narrow = True
    is_narrow: bool  # whether products are taken in bfloat16

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def precision(self) -> AbstractContextManager[object]:
        """`below` and `above` are called inside this."""
        return torch.autocast(self.device.type, torch.bfloat16) if self.is_narrow else nullcontext()

    def settled(self) -> Self:
        """Round the weights or lay them out once, and not at each use. They can no longer be trained."""
        may_fix = HAS_ONEDNN and self.device.type == "cpu"
        for name, part in list(self.named_modules()):
            if self.is_narrow and isinstance(part, Dense | nn.Linear | nn.Conv2d):
                part.bfloat16()
            elif may_fix and isinstance(part, Dense):
                self.set_submodule(name, Fixed(part.weight, part.bias, self.budget))
        return self

    def below(self, pieces: Sequence[Tensor], layer: int) -> list[Tensor]:
        """Return, for each piece, what `above` needs to go on from this layer."""
        raise NotImplementedError

    def above(self, states: Sequence[Tensor], layer: int, depths: Sequence[int]) -> list[Tensor]:
        """Return float32 (pieces, width) for each depth."""
        raise NotImplementedError

    def groups(self, lengths: Sequence[int]) -> list[list[int]]:
        """The places of pieces of like length, as many as go through together."""
        groups, room = list[list[int]](), 0
        for place in sorted(range(len(lengths)), key=lengths.__getitem__):
            if lengths[place] > room:
                groups.append([])
                room = self.budget * (1 if self.device.type == "cpu" else 8)
            groups[-1].append(place)
            room -= lengths[place]
        return groups

    def batches(self, pieces: Sequence[Array]) -> Iterator[tuple[list[int], list[Tensor]]]:
        """Yield each group's places, and its pieces on the network's device."""
        device = self.device
        for places in self.groups([len(piece) for piece in pieces]):
            yield places, [torch.from_numpy(pieces[place]).to(device) for place in places]

    @torch.inference_mode()
    def embed(self, items: Sequence[Sequence[Array]]) -> list[Floats]:
        """Return (items, width) for each depth. An item's pieces count by their length."""
        pieces = [piece for item in items for piece in item]
        order, parts = list[int](), []
        for places, batch in self.batches(pieces):
            order += places
            with self.precision():
                parts.append(self.above(self.below(batch, 0), 0, self.depths))
        shares = np.concatenate([piece_shares([len(piece) for piece in item]) for item in items])[:, None]
        starts = offsets(np.array([len(item) for item in items]))[:-1]
        by_depth = (torch.cat(depth).cpu().numpy()[np.argsort(order)] for depth in zip(*parts, strict=True))
        return [np.add.reduceat(vectors * shares, starts) for vectors in by_depth]


def piece_shares(lengths: Sequence[int]) -> Floats:
    return np.array(lengths, np.float32) / sum(lengths)


def pooled(tokens: Tensor, way: str) -> Tensor:
    """(pieces, tokens, width) as (pieces, width)."""
    match way:
        case "first":
            return tokens[:, 0]
        case "last":
            return tokens[:, -1]
        case "max":
            return tokens.amax(1)
        case _:
            return tokens.mean(1)
