"""What happened while a network was trained, as plain data."""

from dataclasses import dataclass
from typing import Literal

Ending = Literal["converged", "out_of_epochs", "diverged"]


@dataclass(frozen=True)
class History:
    """Each series has a value for each epoch, and only the last epoch of a run that diverged may not be finite."""

    first_loss: float  # on the first batch, before any step
    peak_loss: float  # on any one batch
    loss: tuple[float, ...]  # the mean over the epoch's batches, without the L1 and L2 penalties
    held_out: tuple[float, ...]  # empty if no rows were held out
    layers: tuple[str, ...]  # the trained modules that hold weights, by name, in the module's order
    first_gradients: tuple[float, ...]  # for each layer, on the first batch
    gradients: tuple[tuple[float, ...], ...]  # (epochs, layers): the norm, before penalties and clipping
    weights: tuple[tuple[float, ...], ...]  # (epochs, layers): the norm, as the epoch ended
    kept_epoch: int  # whose weights the module was left with, from 1; 0 is those that it came with
    ending: Ending

    @property
    def converged(self) -> bool:
        return self.ending == "converged"

    @property
    def diverged(self) -> bool:
        return self.ending == "diverged"
