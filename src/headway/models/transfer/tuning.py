"""Fine-tuning: new layers learn on frozen features, and then as many old ones join in as the data can bear."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from headway.data.arrays import Integers
from headway.models.neural.loop import Group, History, Plan, seeded
from headway.models.neural.network import outputs_of
from headway.models.transfer.lessons import CHUNK, ByRows, Lesson, gains, new_head, paced, remembered
from headway.models.transfer.targets import Target

_FEW_ROWS, _MANY_ROWS = 30, 3000  # up to which nothing is unfrozen, and from which everything is
_HEAD_RATE, _HEAD_STEPS, _HEAD_L2 = 3e-3, 600, 1e-3
_LEAST_HEAD_RATE = 3e-4  # while old layers learn too


@dataclass(frozen=True)
class Tuning:
    hidden: Sequence[int] = ()  # the widths of the new layers before the last
    unfreeze: int | str = "auto"  # how many old layers learn
    most: int | None = None  # of them, under "auto"
    plan: Plan = field(default_factory=lambda: Plan(rate=1e-4, epochs=10, batch_size=32, patience=3))  # for those
    weight_penalty: float = 0.0
    output_penalty: float = 0.0
    further: bool = False  # whether "auto" also tries twice the depth
    refit: bool = False  # whether the held rows are learnt too, once they have chosen


@dataclass(frozen=True)
class Tuned:
    head: nn.Sequential
    unfrozen: int
    tried: dict[int, float]  # the held-out squared error at each depth; empty if no rows were held out
    history: History  # of the last stage that was kept


def most_unfrozen(rows: int, layers: int) -> int:
    """How many layers so many labelled rows can train. The share rises with the logarithm of the rows."""
    share = math.log(max(rows, 1) / _FEW_ROWS) / math.log(_MANY_ROWS / _FEW_ROWS)
    return math.ceil(layers * min(max(share, 0), 1))


def tune(
    body: nn.Module,
    layers: Sequence[nn.Module],
    encode: ByRows,
    target: Target,
    held: Integers,
    tuning: Tuning,
    features: Tensor | None = None,
) -> Tuned:
    """Fit a head on the body, and change the last of the body's `layers` in place.

    `encode` takes rows through the body, and `features` are what it now gives for all of them, if that is known. With
    "auto", layers stay changed only if the rows `held` out gain by more than a standard error.
    """
    plan, held = tuning.plan, np.asarray(held, np.int64)
    rows = np.setdiff1d(target.known(), held)
    frozen = outputs_of(encode, torch.arange(len(target)), CHUNK) if features is None else features
    frozen = frozen.to(next(body.eval().parameters()).device)
    with seeded(plan.seed):
        head = new_head(frozen[torch.from_numpy(rows)], tuning.hidden, target)
    first = Lesson(head, lambda batch: head(frozen[batch]), target)
    first_plan = paced(Plan(rate=_HEAD_RATE, l2=_HEAD_L2, seed=plan.seed), len(rows), _HEAD_STEPS)
    depths = _depths(tuning, len(rows), len(layers), can_confirm=len(held) > 1)
    changing = nn.ModuleList([head, *layers[len(layers) - max(depths, default=0) :]])

    def deeper(depth: int) -> Lesson:
        opened = nn.ModuleList(layers[len(layers) - depth :])
        old = tethered(opened) if tuning.weight_penalty or tuning.output_penalty else list(opened.parameters())
        groups = [Group(old), Group(list(head.parameters()), max(_LEAST_HEAD_RATE / plan.rate, 1))]
        before = outputs_of(head, frozen) if tuning.output_penalty else frozen
        penalty = tether(dict.fromkeys(old, tuning.weight_penalty), target, before, tuning.output_penalty)
        return Lesson(nn.ModuleList([body, head]), lambda batch: head(encode(batch)), target, groups, penalty)

    to_start = remembered(changing)
    learnt, unfrozen = {0: first.learn(first_plan, held)}, 0
    misses = {0: first.misses(held)} if len(held) else {}
    to_frozen = to_best = remembered(changing)
    for depth in depths:
        to_frozen()
        learnt[depth] = (lesson := deeper(depth)).learn(plan, held)
        if len(held):
            misses[depth] = lesson.misses(held)
        if tuning.unfreeze != "auto" or gains(misses[unfrozen], misses[depth], 1):
            unfrozen, to_best = depth, remembered(changing)
    to_best()
    if tuning.refit and len(held):
        to_start()
        first.repeat(first_plan, learnt[0])
        if unfrozen:
            deeper(unfrozen).repeat(plan, learnt[unfrozen])
    return Tuned(
        head, unfrozen, {depth: float(each.mean()) for depth, each in misses.items()}, learnt[unfrozen].history
    )


def tethered(module: nn.Module) -> list[Tensor]:
    """The weights that learn under a penalty. Batch norm stays frozen, since no penalty could hold its statistics."""
    parts = (part for part in module.modules() if not hasattr(part, "running_mean"))
    return [value for part in parts for value in part.parameters(recurse=False)]


def tether(
    weight_penalties: Mapping[Tensor, float], target: Target, before: Tensor, output_penalty: float
) -> Callable[[Tensor, Tensor], Tensor]:
    """Return the penalty on leaving the weights as they are now, and the outputs `before`, for a `Lesson`."""
    anchors = [(value, value.detach().clone(), price) for value, price in weight_penalties.items() if price]

    def penalty(outputs: Tensor, rows: Tensor) -> Tensor:
        total = output_penalty * target.drift(outputs, before[rows]) if output_penalty else outputs.new_zeros(())
        return sum((price / 2 * (value - start).square().sum() for value, start, price in anchors), total)

    return penalty


def _depths(tuning: Tuning, rows: int, layers: int, can_confirm: bool) -> list[int]:
    if not isinstance(tuning.unfreeze, str):
        return [depth] if (depth := min(tuning.unfreeze, layers)) else []
    most = layers if tuning.most is None else min(tuning.most, layers)
    depth = min(most_unfrozen(rows, layers), most) if can_confirm else 0
    return sorted({depth, min(2 * depth, most) if tuning.further else depth} - {0})
