"""Supervised training on some rows, stopped by others."""

import math
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from headway.data.arrays import Floats, Integers
from headway.data.errors import InputError
from headway.models.neural.examples import input_scaling
from headway.models.neural.loop import Group, History, Plan, train
from headway.models.neural.network import Standardise, multilayer, outputs_of
from headway.models.transfer.targets import Judge, Target

ByRows = Callable[[Tensor], Tensor]  # takes the numbers of rows: int64, on the CPU
_LEAST_EPOCHS = 10
CHUNK = 256  # rows that go through a network at a time, where there is no gradient


class Learnt(NamedTuple):
    history: History
    epochs: int  # the most that did the held rows no clear harm


@dataclass(frozen=True)
class Lesson:
    """`forward` gives the outputs of `module` for rows of the target. `penalty` takes those outputs and rows."""

    module: nn.Module
    forward: ByRows
    target: Judge
    groups: Sequence[Group] | None = None
    penalty: Callable[[Tensor, Tensor], Tensor] | None = None

    def misses(self, rows: Integers) -> Tensor:
        places = torch.from_numpy(rows)
        return self.target.misses(outputs_of(self.forward, places, CHUNK), places)

    def learn(self, plan: Plan, held: Integers) -> Learnt:
        """Train on the other rows, and keep the weights that are best on those held out, if there are any."""
        rows, misses = torch.from_numpy(np.setdiff1d(self.target.known(), held)), list[Tensor]()

        def batch_loss(batch: Tensor, progress: float) -> Tensor:
            outputs = self.forward(batch := rows[batch])
            loss = self.target.loss(outputs, batch)
            return loss if self.penalty is None else loss + self.penalty(outputs, batch)

        def judge() -> Tensor:
            misses.append(self.misses(held))
            return misses[-1].mean()

        history = train(
            self.module, len(rows), batch_loss, plan, groups=self.groups, held_out=judge if len(held) else None
        )
        best = checked(history).kept_epoch
        # A few rows often put their best epoch far too early, so it takes clear harm to stop short.
        sound = [
            epoch for epoch, each in enumerate(misses) if each.isfinite().all() and not gains(each, misses[best], 2)
        ]
        return Learnt(history, max(sound, default=best))

    def repeat(self, plan: Plan, learnt: Learnt) -> None:
        """Train on every row, for as long as was sound when some were held out."""
        if learnt.epochs:
            self.learn(replace(plan, epochs=learnt.epochs, patience=None), np.zeros(0, np.intp))

    def settle(self, plan: Plan, held: Integers, refit: bool) -> History:
        """Learn; and with `refit`, start again so that the rows that were held out are learnt too."""
        restore = remembered(self.module)
        learnt = self.learn(plan, held)
        if refit and len(held):
            restore()
            self.repeat(plan, learnt)
        return learnt.history


def gains(before: Tensor, after: Tensor, errors: float) -> bool:
    """Whether the same rows' misses fell by more than so many standard errors."""
    return len(before) > 1 and bool((before - after).mean() > errors * (before - after).std() / len(before) ** 0.5)


def checked(history: History) -> History:
    if history.diverged and not history.kept_epoch:
        raise InputError("The loss became infinite or NaN in the first epoch. Lower the learning rate, or scale X.")
    return history


def remembered(module: nn.Module) -> Callable[[], object]:
    """Return a function that puts the module's weights and statistics back as they are now."""
    state = {name: value.clone() for name, value in module.state_dict().items()}
    return lambda: module.load_state_dict(state)


def paced(plan: Plan, rows: int, steps: int) -> Plan:
    """Give the plan about so many steps, and patience for a sixth of them: a few rows make a very short epoch."""
    epochs = max(math.ceil(steps / plan.batches(rows)), _LEAST_EPOCHS)
    return replace(plan, epochs=epochs, patience=max(epochs // 6, 3))


def input_scaler(X: Any, weights: Floats | None = None) -> Standardise:
    """As a multilayer perceptron scales its inputs. Rows of several dimensions are taken flat."""
    rows = X.shape[0]
    weights = np.ones(rows) if weights is None else weights
    cells = X.reshape(rows, -1).astype(np.result_type(X.dtype, np.float32), copy=False)
    return Standardise(*map(torch.from_numpy, input_scaling(cells, weights)))


def standardiser(features: Tensor) -> Standardise:
    """For a layer's activations. A unit that seldom fires is not blown up."""
    variance = features.var(dim=0, correction=0)
    scale = (variance + variance.mean()).sqrt()
    return Standardise(features.mean(dim=0), torch.where(scale > 0, scale, 1))


def new_head(features: Tensor, hidden: Sequence[int], target: Target) -> nn.Sequential:
    """Return `normalise`, a `multilayer` whose outputs start at zero, and for values `units`. Call it in `seeded`."""
    layers = multilayer(features.shape[1], hidden, target.width)
    for value in layers[-1].parameters():
        nn.init.zeros_(value)
    parts = [("normalise", standardiser(features)), *layers.named_children()]
    head = nn.Sequential(OrderedDict(parts + [("units", part) for part in target.ending()]))
    return head.to(features.device, features.dtype)
