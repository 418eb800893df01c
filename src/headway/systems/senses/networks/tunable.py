"""A backbone whose upper layers are being trained, and one that has been."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode

from headway.data.arrays import Array, Floats
from headway.systems.senses.networks.network import Network, piece_shares

KEPT_BYTES = 1_000_000_000  # of the frozen layers' outputs; the rest are worked out at each use
_MOST_GROUPS = 12  # whose activations are held for one step; beyond that they are worked out twice


class Tunable:
    """Takes rows through a network, which is read at its first depth. The layers below `cut` run once for each row."""

    def __init__(self, network: Network, cut: int, item: Callable[[int], Any], blank: Floats) -> None:
        """`item` gives a row's decoded item, or None; then `blank` is its embedding."""
        self._network, self._cut, self._item = network, cut, item
        self._blank = torch.from_numpy(blank).to(network.device)
        self._states: dict[int, list[tuple[int, Tensor]]] = {}  # each piece's length and state
        self._room = KEPT_BYTES
        self._weights = {
            name: value
            for name, value in network.layers.named_parameters()
            if cut <= int(name.partition(".")[0]) < network.depths[0]
        }
        self._before = {name: value.detach().clone() for name, value in self._weights.items()}
        for value in self._weights.values():
            value.requires_grad_()

    def __call__(self, rows: Tensor) -> Tensor:
        network = self._network.eval()  # batch norm keeps the statistics of far more data than there is here
        with network.precision():
            items = self._below(rows.tolist())
            pieces = [piece for item in items for piece in item]
            groups, vectors = network.groups([length for length, _ in pieces]), dict[int, Tensor]()
            for places in groups:
                states = [pieces[place][1] for place in places]
                is_large = len(groups) > _MOST_GROUPS and torch.is_grad_enabled()
                found = checkpoint(self._above, states, use_reentrant=False) if is_large else self._above(states)
                vectors |= zip(places, found, strict=True)
        in_order, embedded = (vectors[place] for place in range(len(pieces))), []
        for item in items:
            parts = [float(share) * next(in_order) for share in piece_shares([length for length, _ in item])]
            embedded.append(sum(parts[1:], parts[0]) if parts else self._blank)
        return torch.stack(embedded)

    def shifts(self) -> dict[str, Array]:
        """How far each weight that training changed has moved."""
        moved = {name: (value.detach() - self._before[name]).half() for name, value in self._weights.items()}
        return {name: shift.cpu().numpy() for name, shift in moved.items() if shift.any()}

    def _above(self, states: Sequence[Tensor]) -> Tensor:
        return self._network.above(states, self._cut, self._network.depths[:1])[0]

    def _below(self, rows: list[int]) -> list[list[tuple[int, Tensor]]]:
        decoded = {row: self._item(row) for row in rows if row not in self._states}
        items = {row: [] if item is None else self._network.reader.prepare(item) for row, item in decoded.items()}
        pieces, states = [piece for item in items.values() for piece in item], dict[int, Tensor]()
        for places, batch in self._network.batches(pieces):
            with torch.no_grad():
                states |= zip(places, (state.clone() for state in self._network.below(batch, self._cut)), strict=True)
        in_order = (states[place] for place in range(len(pieces)))
        new = {row: [(len(piece), next(in_order)) for piece in item] for row, item in items.items()}
        for row, item in new.items():
            if (size := sum(state.nbytes for _, state in item)) <= self._room:
                self._states[row], self._room = item, self._room - size
        return [new[row] if row in new else self._states[row] for row in rows]


def operations(network: Network, items: Sequence[Any]) -> float:
    """The mean count of arithmetic that one layer does for one of these decoded items. Unlike a time, it repeats."""
    pieces = [piece for item in items for piece in network.reader.prepare(item)]
    with torch.no_grad(), network.precision(), FlopCounterMode(display=False) as counter:
        for _, batch in network.batches(pieces):
            network.above(network.below(batch, 0), 0, network.depths)
    return counter.get_total_flops() / len(items) / network.depths[0]


def shifted(network: Network, shifts: Mapping[str, Array]) -> Network:
    for name, shift in shifts.items():
        network.layers.get_parameter(name).add_(torch.tensor(np.asarray(shift), device=network.device))
    return network.settled()
